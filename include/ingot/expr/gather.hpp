// Rearrangements that compute where each element comes from: `roll`, `reshape`, `take` and `take_along_axis`.
#pragma once

#include "../core/divider.hpp"
#include "../core/fault.hpp"
#include "../core/ramp.hpp"
#include "../scalar/arithmetic.hpp"
#include "expression.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// As `gather_step` describes it.
template <mask_list Follows, unsigned Checked, int N, class Source, class... Coordinates>
auto gathered(const shape<N>& extents, index_t start, Source source, Coordinates... coordinates) {
  static_assert(sizeof...(Coordinates) == Source::rank);
  using value = typename Source::value_type;
  using space = typename common_space<typename Source::space, typename Coordinates::space...>::type;
  using step = gather_step<compute_t<value>, Source::rank, N, Follows, Checked>;
  using made = step_on<traits_from<value, space, open_extents<N, low_bits(N)>>, step, 0, Source, Coordinates...>;
  typename made::node node(extents);
  tape_writer out = detail::begin_tape<made::boxed_words, made::keepers>(node.values, step::facts);
  out.put(source.extents());
  out.put(shape<1>(start));
  detail::write_node(out, std::move(source));
  (detail::write_node(out, std::move(coordinates)), ...);
  return detail::as_expression(std::move(node));
}

/// For a source of some rank: each axis but the `computed` ones follows the result's, or past those one `further` on.
constexpr mask_list followed_axes(int rank, unsigned computed, int further = 0) {
  mask_list follows = 0;
  for (int a = 0; a < rank; ++a)
    follows |= has_bit(computed, a) ? 0 : mask_for(a, 1U << ((computed & low_bits(a)) != 0 ? a + further : a));
  return follows;
}

/// Each element's own index along one axis.
template <int Axis, int N>
index_node<N, 1U << Axis> coordinate(const shape<N>& extents) {
  return index_node<N, 1U << Axis>(extents);
}

struct rotate_op {
  index_t shift, extent;  // 0 <= shift < extent

  INGOT_INLINE index_t operator()(index_t i) const { return i < shift ? i - shift + extent : i - shift; }
  INGOT_INLINE int index32(int i) const {
    const int back = i - static_cast<int>(shift);
    return back < 0 ? back + static_cast<int>(extent) : back;
  }
  ramp ramp_from(index_t i) const { return {extent - (*this)(i), 1}; }
  bool operator==(const rotate_op&) const = default;
};

/// One coordinate of a row-major position.
struct unravel_op {
  divider stride, extent;

  INGOT_INLINE index_t operator()(index_t position) const {
    const index_t steps = stride.quotient(position);
    return steps - extent.quotient(steps) * extent.divisor;
  }
  INGOT_INLINE int index32(int position) const {
    const unsigned steps = stride.quotient32(static_cast<unsigned>(position));
    return static_cast<int>(steps - extent.quotient32(steps) * static_cast<unsigned>(extent.divisor));
  }
  ramp ramp_from(index_t position) const {
    if (stride.divisor == 1) return {extent.divisor - (*this)(position), 1};
    return {(stride.quotient(position) + 1) * stride.divisor - position, 0};
  }
  bool operator==(const unravel_op&) const = default;
};

/// Counts an index from the front. One out of range is reported, and becomes -1, which a gather does not read.
struct check_index_op {
  /// What a thread with no work gets, since its reductions hold no real index.
  static constexpr index_t when_idle = -1;

  index_t extent;
  index_fault* fault = nullptr;

  template <class Index>
  INGOT_INLINE index_t operator()(Index index) const {
    const auto i = static_cast<index_t>(index);  // NOLINT(bugprone-signed-char-misuse)
    if (!scalar::less(index, -extent) && scalar::less(index, extent)) return i < 0 ? i + extent : i;
    fault->raise(i, extent);
    return -1;
  }

  template <class Target>
  check_index_op lowered(Target& target) const {
    return {extent, target.fault};
  }
  bool operator==(const check_index_op&) const = default;
};

template <class Node>
auto checked_indices(Node indices, index_t extent) {
  static_assert(is_integer<typename Node::value_type>,
                "Ingot: indices must be integers; for a bool mask use where or compress");
  return detail::make_apply<index_t>("indices", check_index_op{extent}, std::move(indices));
}

template <int Axis, unsigned Rolled, int N>
auto rolled_coordinate(const shape<N>& extents, const shape<N>& shifts) {
  if constexpr (has_bit(Rolled, Axis)) {
    const rotate_op op{scalar::floored_remainder(shifts[Axis], extents[Axis]), extents[Axis]};
    return detail::make_apply<index_t>("roll", op, detail::coordinate<Axis>(extents));
  } else {
    return detail::coordinate<Axis>(extents);
  }
}

template <unsigned Rolled, class Node, int... A>
auto roll_node(Node node, [[maybe_unused]] const shape<Node::rank>& shifts, indices<A...>) {
  const shape<Node::rank> extents = node.extents();
  return detail::gathered<detail::followed_axes(Node::rank, Rolled), 0>(
      extents, 0, std::move(node), detail::rolled_coordinate<A, Rolled>(extents, shifts)...);
}

template <class Node, int M, int... A>
auto reshape_node(Node node, const shape<M>& to, indices<A...>) {
  [[maybe_unused]] const shape<Node::rank> from = node.extents();
  [[maybe_unused]] const shape<Node::rank> strides = detail::row_major_strides(from);
  return detail::gathered<0, 0>(
      to, 0, std::move(node),
      detail::make_apply<index_t>("reshape", unravel_op{divider::by(strides[A]), divider::by(from[A])},
                                  index_node<M, low_bits(M)>(to))...);
}

/// The coordinate on source axis `A` when the axes of `chosen` take the place of source axis `Axis`.
template <int A, int Axis, int M, class Chosen>
auto taken_coordinate(const shape<M>& extents, const Chosen& chosen, index_t source_extent) {
  if constexpr (A == Axis) {
    const auto map = detail::spread_map<M, low_bits(Chosen::rank) << Axis>(chosen.extents());
    return detail::checked_indices(detail::make_view(chosen, map), source_extent);
  } else {
    return detail::coordinate<(A < Axis ? A : A + Chosen::rank - 1)>(extents);
  }
}

template <int Axis, int N, int M>
shape<N - 1 + M> taken_shape(const char* operation, const shape<N>& from, const shape<M>& chosen) {
  shape<N - 1 + M> to;
  for (int r = 0; r < to.rank; ++r) to[r] = r < Axis ? from[r] : r < Axis + M ? chosen[r - Axis] : from[r - M + 1];
  return detail::checked(operation, to);
}

template <int Axis, class Node, class Chosen, int... A>
auto take_node(Node node, const Chosen& chosen, indices<A...>) {
  const shape<Node::rank> from = node.extents();
  const auto to = detail::taken_shape<Axis>("take", from, chosen.extents());
  return detail::gathered<detail::followed_axes(Node::rank, 1U << Axis, Chosen::rank - 1), 1U << Axis>(
      to, 0, std::move(node), detail::taken_coordinate<A, Axis>(to, chosen, from[Axis])...);
}

/// `along` on axis `Axis`, and each element's own index on the others.
template <int A, int Axis, int N, class Along>
auto coordinate_or(const shape<N>& extents, [[maybe_unused]] const Along& along) {
  if constexpr (A == Axis) {
    return along;
  } else {
    return detail::coordinate<A>(extents);
  }
}

/// A gather that moves elements along one axis only, where its coordinate is checked. If it `Shifts`, that coordinate
/// is the index less `start` wherever it is not negative.
template <int Axis, bool Shifts = false, class Node, class Along, int... A>
auto gather_along(const shape<Node::rank>& to, Node node, const Along& along, indices<A...>, index_t start = 0) {
  const shape<Node::rank> from = node.extents();
  return detail::gathered<detail::followed_axes(Node::rank, Shifts ? 0 : 1U << Axis), 1U << Axis>(
      to, start, std::move(node), detail::coordinate_or<A, Axis>(from, along)...);
}

}  // namespace detail

/// The same elements in row-major order under another shape, of which one extent may be -1. An array or view gives a
/// view, or throws `shape_error` if that would need a copy. An expression, such as `lazy(v)`, gives an expression.
template <expression E, int M>
auto reshape(E&& e, const shape<M>& extents) {
  const shape<M> to = detail::resolve_reshape(e.shape(), extents);
  if constexpr (detail::stored<E>) {
    using result = basic_view<detail::element_of<E>, M, detail::space_of<E>>;
    return detail::internals::make<result>(typename result::node_type{detail::node_of(e).ref.reshaped(to)});
  } else {
    return detail::reshape_node(detail::node_of(std::forward<E>(e)), to, detail::indices_below<detail::rank_of<E>>{});
  }
}
template <expression E, std::integral... Extents>
auto reshape(E&& e, Extents... extents) {
  return ingot::reshape(std::forward<E>(e), shape<sizeof...(Extents)>(extents...));
}

/// Moves the elements along some axes, each by its own shift; those that leave one end enter at the other.
template <expression E, int... Axes>
auto roll(E&& e, const shape<sizeof...(Axes)>& shifts, axis_t<Axes...>) {
  constexpr int n = detail::rank_of<E>;
  shape<n> by_axis;
  [[maybe_unused]] int k = 0;
  ((by_axis[detail::normal_axis<Axes, n>()] = shifts[k++]), ...);
  return detail::roll_node<detail::axis_mask<n, Axes...>()>(detail::node_of(std::forward<E>(e)), by_axis,
                                                            detail::indices_below<n>{});
}
template <expression E, std::integral Shift, int... Axes>
auto roll(E&& e, Shift shift, axis_t<Axes...> axes) {
  return ingot::roll(std::forward<E>(e), detail::filled<sizeof...(Axes)>(static_cast<index_t>(shift)), axes);
}

/// The elements in row-major order, as a read-only expression of rank 1.
template <expression E>
auto ravel(E&& e) {
  if constexpr (detail::rank_of<E> == 1) {
    return ingot::lazy(std::forward<E>(e));
  } else {
    const index_t count = e.size();
    return ingot::reshape(ingot::lazy(std::forward<E>(e)), count);
  }
}

/// Rolls the elements in row-major order, and keeps the shape.
template <expression E>
auto roll(E&& e, index_t shift) {
  const auto extents = e.shape();
  auto rolled = ingot::roll(ingot::ravel(std::forward<E>(e)), shift, axis<0>);
  if constexpr (detail::rank_of<E> == 1) {
    return rolled;
  } else {
    return ingot::reshape(std::move(rolled), extents);
  }
}

/// Picks along one axis, whose place the axes of `indices` take. Negative indices count from the end. One out of range
/// reads nothing, gives 0, and surfaces as `index_error` no later than the next wait.
template <expression E, expression Indices, int Axis>
auto take(E&& e, Indices&& indices, axis_t<Axis>) {
  constexpr int n = detail::rank_of<E>;
  return detail::take_node<detail::normal_axis<Axis, n>()>(
      detail::node_of(std::forward<E>(e)), detail::node_of(std::forward<Indices>(indices)), detail::indices_below<n>{});
}

/// Picks from the elements in row-major order.
template <expression E, expression Indices>
auto take(E&& e, Indices&& indices) {
  return ingot::take(ingot::ravel(std::forward<E>(e)), std::forward<Indices>(indices), axis<0>);
}

/// Picks along one axis with an index for each element of the result, as `argsort` gives them. On the other axes the
/// two broadcast, or `shape_error` is thrown. Bad indices are treated as by `take`.
template <expression E, expression Indices, int Axis = -1>
auto take_along_axis(E&& e, Indices&& indices, axis_t<Axis> = {}) {
  constexpr int n = detail::rank_of<E>;
  constexpr int a = detail::normal_axis<Axis, n>();
  static_assert(detail::rank_of<Indices> == n, "Ingot: take_along_axis needs indices of the operand's rank");
  shape<n> to = e.shape();
  const index_t extent = std::exchange(to[a], 1);
  if (!detail::stretch(to, indices.shape())) detail::fail_to_broadcast("take_along_axis", e.shape(), indices.shape());
  return detail::gather_along<a>(detail::checked("take_along_axis", to), detail::node_of(std::forward<E>(e)),
                                 detail::checked_indices(detail::node_of(std::forward<Indices>(indices)), extent),
                                 detail::indices_below<n>{});
}

}  // namespace ingot::inline INGOT_ABI
