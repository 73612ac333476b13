// `pad`: an operand with a border, which is a constant or comes from the operand's own elements.
#pragma once

#include <cstdlib>
#include <initializer_list>

#include "region.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

enum class border : std::uint8_t { constant, edge, reflect, symmetric, wrap };

template <border Kind>
struct pad_mode_t {};

}  // namespace detail

/// What `pad` puts around `1 2 3`.
namespace pad_mode {
/// `0 0 | 1 2 3 | 0 0`. `pad_value` gives another constant.
inline constexpr detail::pad_mode_t<detail::border::constant> constant{};
/// `1 1 | 1 2 3 | 3 3`
inline constexpr detail::pad_mode_t<detail::border::edge> edge{};
/// `3 2 | 1 2 3 | 2 1`
inline constexpr detail::pad_mode_t<detail::border::reflect> reflect{};
/// `2 1 | 1 2 3 | 3 2`
inline constexpr detail::pad_mode_t<detail::border::symmetric> symmetric{};
/// `2 3 | 1 2 3 | 1 2`
inline constexpr detail::pad_mode_t<detail::border::wrap> wrap{};
}  // namespace pad_mode

/// The constant `value` with which `pad` fills a border. It is converted to the operand's type, as by `full`.
template <detail::host_value T>
struct pad_value {
  constexpr explicit pad_value(T constant) : value(constant) {}
  T value;
};

namespace detail {

struct margin {
  constexpr margin() = default;
  template <std::integral Before, std::integral After>
  constexpr margin(Before first, After last) : before(detail::to_index(first)), after(detail::to_index(last)) {}

  index_t before = 0, after = 0;
};

/// NumPy's `pad_width`: `2`, `{1, 3}` or `{{1, 3}, {0, 2}}`.
class pad_widths {
 public:
  template <std::integral Width>
  pad_widths(Width width) : each_{{width, width}} {}
  template <std::integral Before, std::integral After>
  pad_widths(Before before, After after) : each_{{before, after}} {}
  pad_widths(std::initializer_list<margin> each) : count_(each.size()) {
    for (std::size_t k = 0; k < count_ && k < max_rank; ++k) each_[k] = each.begin()[k];
  }

  /// Those of number `k` among some padded axes, or `value_error`.
  margin of(std::size_t k, std::size_t axes) const {
    if (count_ != 1 && count_ != axes)
      fail<value_error>("pad: ", count_, " pairs of widths were given for ", axes, " axes; give one, or one for each");
    const margin own = each_[count_ == 1 ? 0 : k];
    if (own.before < 0 || own.after < 0)
      fail<value_error>("pad: a width cannot be negative, but they are ", own.before, " and ", own.after);
    if (own.before > most_elements || own.after > most_elements)
      fail<shape_error>("pad: widths of ", own.before, " and ", own.after, " are past the limit of 2^59 elements");
    return own;
  }

 private:
  margin each_[max_rank];
  std::size_t count_ = 1;
};

// Each of these takes an index of the padded axis to one of the source's, and is made from the source's extent and the
// width before it. The narrow forms take no remainder, so they are for borders thinner than their source.

struct clamp_op {
  static constexpr bool in_order = true;

  index_t before, last;

  static clamp_op of(index_t extent, index_t before) { return {before, extent - 1}; }

  INGOT_INLINE index_t operator()(index_t i) const { return clamped(i - before, last); }
  INGOT_INLINE int index32(int i) const { return clamped(i - static_cast<int>(before), static_cast<int>(last)); }
  ramp ramp_from(index_t i) const {
    if (i < before) return {before - i, 0};
    return i < before + last ? ramp{before + last + 1 - i, 1} : ramp{ramp::endless, 0};
  }
  bool operator==(const clamp_op&) const = default;

 private:
  template <class Integer>
  static INGOT_INLINE Integer clamped(Integer i, Integer most) {
    const Integer below = i < most ? i : most;
    return below > 0 ? below : 0;
  }
};

/// With `Repeats`, the mirrors stand beside the outermost elements rather than on them.
template <bool Repeats>
struct mirror_op {
  static constexpr bool in_order = true;

  index_t before, turn;  // An index and its image in the far mirror add up to `turn`.
  divider period;

  static mirror_op of(index_t extent, index_t before) {
    const index_t period = Repeats ? 2 * extent : 2 * extent - 2;
    return {before, Repeats ? period - 1 : period, divider::by(period)};
  }

  INGOT_INLINE index_t operator()(index_t i) const {
    const index_t distance = i >= before ? i - before : before - i - (Repeats ? 1 : 0);
    const index_t place = distance - period.quotient(distance) * period.divisor;
    return place < turn - place ? place : turn - place;
  }
  INGOT_INLINE int index32(int i) const {
    const int offset = i - static_cast<int>(before);
    const auto place = static_cast<unsigned>(Repeats ? offset ^ (offset >> 31) : std::abs(offset));
    const unsigned image = static_cast<unsigned>(turn) - place;
    return static_cast<int>(place < image ? place : image);
  }
  ramp ramp_from(index_t i) const {
    const index_t place = (*this)(i), step = (*this)(i + 1) - place;
    return {1 + (step > 0 ? turn / 2 - place : step < 0 ? place : 0), step};
  }
  bool operator==(const mirror_op&) const = default;
};

struct wrap_op {
  static constexpr bool in_order = true;

  index_t shift;  // The width before the source, less whole periods.
  divider period;

  static wrap_op of(index_t extent, index_t before) {
    const divider period = divider::by(extent);
    return {before % period.divisor, period};
  }

  INGOT_INLINE index_t operator()(index_t i) const {
    const index_t place = i - period.quotient(i) * period.divisor - shift;
    return place < 0 ? place + period.divisor : place;
  }
  /// A negative place is the larger as an unsigned number.
  INGOT_INLINE int index32(int i) const {
    const unsigned place = static_cast<unsigned>(i) - static_cast<unsigned>(shift);
    const auto extent = static_cast<unsigned>(period.divisor);
    const unsigned raised = place < place + extent ? place : place + extent;
    return static_cast<int>(raised < place - extent ? raised : place - extent);
  }
  ramp ramp_from(index_t i) const { return {period.divisor - (*this)(i), 1}; }
  bool operator==(const wrap_op&) const = default;
};

template <border Kind>
using border_op =
    std::conditional_t<Kind == border::edge, clamp_op,
                       std::conditional_t<Kind == border::wrap, wrap_op, mirror_op<Kind == border::symmetric>>>;

/// Where a source lies in its padded shape.
template <int N>
struct padding {
  shape<N> from, to, before;

  template <int... Axes>
  static padding of(const shape<N>& extents, [[maybe_unused]] const pad_widths& widths, axis_t<Axes...>) {
    padding made{extents, extents, {}};
    [[maybe_unused]] std::size_t k = 0;
    (made.widen(detail::normal_axis<Axes, N>(), widths.of(k++, sizeof...(Axes))), ...);
    detail::checked("pad", made.to);
    return made;
  }

  void widen(int a, margin own) {
    before[a] = own.before;
    to[a] += own.before + own.after;
  }

  template <int Axis, unsigned Padded>
  auto inside() const {
    return detail::mapped_coordinate<Axis, Padded>("pad", to, within_range_op{before[Axis], from[Axis]});
  }
};

template <int N, unsigned Padded>
struct widening_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern;
    for (int a = 0; a < N; ++a) pattern.link(a, a, !has_bit(Padded, a));
    return pattern;
  }();
};

/// The gather's source is a view that reaches past the operand on every padded axis, so its strides stay plain. The
/// coordinates only say where it may be read.
template <unsigned Padded, class Node, int... A>
auto pad_node(Node node, const padding<Node::rank>& sizes, pad_mode_t<border::constant>, indices<A...>) {
  constexpr int n = Node::rank;
  auto map = detail::map_from<n, widening_pattern<n, Padded>>(sizes.from);
  (map.link(A, A, {-sizes.before[A], sizes.to[A], 1}), ...);
  return detail::gathered<detail::followed_axes(n, 0), Padded>(sizes.to, 0, detail::make_view(std::move(node), map),
                                                               sizes.template inside<A, Padded>()...);
}

template <unsigned Padded, class Node, class Value, int... A>
auto pad_node(Node node, const padding<Node::rank>& sizes, const pad_value<Value>& fill, indices<A...> all) {
  using value = typename Node::value_type;
  static_cast<void>(detail::scalar_as<value>("pad", fill.value));
  return [&]<int... P>(indices<P...>) {
    return detail::apply_expression<value>(
        "pad", choose_inside_op<compute_t<value>>{}, scalar_node<value>(cast_op<value>{}(fill.value)),
        detail::node_of(detail::pad_node<Padded>(std::move(node), sizes, pad_mode::constant, all)),
        sizes.template inside<P, Padded>()...);
  }(detail::axes_in<Padded>());
}

template <unsigned Padded, class Node, border Kind, int... A>
  requires(Kind != border::constant)
auto pad_node(Node node, const padding<Node::rank>& sizes, pad_mode_t<Kind>, indices<A...>) {
  bool wide = false;
  for (int a = 0; a < Node::rank; ++a) {
    wide = wide || largest(sizes.before[a], sizes.to[a] - sizes.from[a] - sizes.before[a]) >= sizes.from[a];
    if (sizes.from[a] == 0 && sizes.to[a] != 0)
      fail<value_error>("pad: axis ", a, " of shape ", sizes.from, " is empty, so only a constant can extend it");
  }
  return detail::gathered<detail::followed_axes(Node::rank, Padded), 0>(
      sizes.to, wide && Kind != border::edge ? not_index32 : 0, std::move(node),
      detail::mapped_coordinate<A, Padded>("pad", sizes.to, border_op<Kind>::of(sizes.from[A], sizes.before[A]))...);
}

template <class Mode>
inline constexpr bool is_pad_mode = false;
template <border Kind>
inline constexpr bool is_pad_mode<pad_mode_t<Kind>> = true;
template <class T>
inline constexpr bool is_pad_mode<pad_value<T>> = true;

}  // namespace detail

/// Adds a border along some axes, lazily. As in NumPy, `widths` is one number for every side, `{before, after}` for
/// every axis, or such a pair for each: `{{1, 3}, {0, 2}}`. `mode` is one of `pad_mode` or a `pad_value`; by default
/// the border is 0. Throws `value_error` for a negative width, or for an empty axis that a mode would have to read.
template <expression E, int... Axes, class Mode = detail::pad_mode_t<detail::border::constant>>
auto pad(E&& e, const detail::pad_widths& widths, axis_t<Axes...> axes, const Mode& mode = {}) {
  static_assert(detail::is_pad_mode<Mode>,
                "Ingot: pad ends with a mode, such as pad_mode::edge, or with a constant as pad_value(c)");
  constexpr int n = detail::rank_of<E>;
  if constexpr (!detail::is_pad_mode<Mode> || sizeof...(Axes) == 0) {
    return ingot::lazy(std::forward<E>(e));
  } else {
    const auto sizes = detail::padding<n>::of(e.shape(), widths, axes);
    return detail::pad_node<detail::axis_mask<n, Axes...>()>(detail::node_of(std::forward<E>(e)), sizes, mode,
                                                             detail::indices_below<n>{});
  }
}

/// The same along every axis.
template <expression E, class Mode = detail::pad_mode_t<detail::border::constant>>
auto pad(E&& e, const detail::pad_widths& widths, const Mode& mode = {}) {
  return [&]<int... A>(detail::indices<A...>) {
    return ingot::pad(std::forward<E>(e), widths, axis<A...>, mode);
  }(detail::indices_below<detail::rank_of<E>>{});
}

}  // namespace ingot::inline INGOT_ABI
