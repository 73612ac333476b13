// `overlay`: an operand with one indexed part replaced, as an assignment to that part would leave it.
#pragma once

#include "region.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// An index's place among those that a slice picks, and negative for one that it does not.
struct within_slice_op {
  index_t start, sign, count;
  divider step;

  static within_slice_op of(slice_range range) {
    return {range.start, range.step < 0 ? -1 : 1, range.count, divider::by(magnitude(range.step))};
  }

  INGOT_INLINE index_t operator()(index_t i) const {
    const index_t distance = (i - start) * sign;
    if (distance < 0) return -1;
    const index_t place = step.quotient(distance);
    return place < count && place * step.divisor == distance ? place : -1;
  }
  /// A negative distance is large as an unsigned number, and so no multiple of the step that the slice reaches.
  INGOT_INLINE int index32(int i) const {
    const auto distance = static_cast<unsigned>((i - static_cast<int>(start)) * static_cast<int>(sign));
    const unsigned place = step.quotient32(distance);
    const bool picked = place < static_cast<unsigned>(count) && place * static_cast<unsigned>(step.divisor) == distance;
    return picked ? static_cast<int>(place & 0x7FFFFFFFU) : -1;
  }
  ramp ramp_from(index_t i) const {
    const index_t span = (count - 1) * step.divisor, least = sign > 0 ? start : start - span;
    if (i < least) return {least - i, 0};
    if (i > least + span) return {ramp::endless, 0};
    return {step.divisor == 1 ? least + count - i : 1, sign};
  }
  bool operator==(const within_slice_op&) const = default;
};

/// How some indices cut an operand of rank `N`, and how a value of rank `M` lies in the part that they pick.
template <int N, int M, class... Index>
struct overlay_pattern {
  using indexing = index_pattern<N, Index...>;

  /// The part's axis that moves along one of the operand's, or -1 for an integer.
  static constexpr int part_axis(int a) {
    const unsigned mask = mask_at(indexing::value.follows, a);
    return mask == 0 ? -1 : std::countr_zero(mask);
  }

  /// The same among the value's axes, which is also negative where it has none.
  static constexpr int value_axis(int a) { return part_axis(a) < 0 ? -1 : part_axis(a) + M - indexing::rank; }

  template <class Test>
  static constexpr unsigned axes_where(Test test) {
    unsigned mask = 0;
    for (int a = 0; a < N; ++a) mask |= test(a) ? 1U << a : 0;
    return mask;
  }

  static constexpr unsigned cut =
      axes_where([](int a) { return part_axis(a) < 0 || !has_bit(indexing::value.whole, part_axis(a)); });
  static constexpr unsigned sliced = cut & axes_where([](int a) { return part_axis(a) >= 0; });
  static constexpr unsigned spanned = axes_where([](int a) { return value_axis(a) >= 0; });

  /// Gives the value the operand's axes.
  static constexpr map_pattern value = [] {
    map_pattern pattern{.unit = low_bits(N) & ~spanned};
    for (int a = 0; a < N; ++a) {
      if (has_bit(spanned, a)) pattern.link(value_axis(a), a, false);
    }
    return pattern;
  }();

  /// The elements that the indices pick from one of the operand's axes.
  static slice_range range(const affine_map<N, indexing::rank>& part, int a) {
    const int r = part_axis(a);
    return r < 0 ? slice_range{part.origin[a], 1, 1} : slice_range{part.origin[a], part.extents[r], part.step(a, r)};
  }
};

template <class Pattern, int Axis, int N, int R>
auto overlay_coordinate(const shape<N>& extents, const affine_map<N, R>& part) {
  const slice_range range = Pattern::range(part, Axis);
  if constexpr (has_bit(Pattern::sliced, Axis)) {
    return detail::mapped_coordinate<Axis, Pattern::cut>("overlay", extents, within_slice_op::of(range));
  } else {
    return detail::mapped_coordinate<Axis, Pattern::cut>("overlay", extents, within_range_op{range.start, 1});
  }
}

/// A value in the type `T`, rounded as storing it would.
template <class T, class X>
auto overlay_value(X&& x) {
  if constexpr (!expression<X>) {
    static_cast<void>(detail::scalar_as<T>("overlay", x));
    return scalar_node<T>(cast_op<T>{}(x));
  } else if constexpr (std::is_same_v<value_of<X>, T>) {
    return detail::node_of(std::forward<X>(x));
  } else {
    return detail::make_apply<T>("overlay", cast_op<T>{}, detail::node_of(std::forward<X>(x)));
  }
}

/// A value at its place in the operand. A gather computes it only for vectors that reach into the part. A slice's step
/// is known only at run time, so an axis of the value that lies along one has a computed coordinate.
template <class Pattern, class Node, int N, int R, int... A>
auto placed_value(Node node, [[maybe_unused]] const shape<N>& extents, [[maybe_unused]] const affine_map<N, R>& part,
                  indices<A...>) {
  if constexpr (Node::rank == 0) {
    return node;
  } else {
    const shape<Node::rank> own = node.extents();
    auto map = detail::map_from<N, Pattern>(own);
    for (int a = 0; a < N; ++a) {
      const int m = Pattern::value_axis(a);
      if (m >= 0) map.link(m, a, {0, Pattern::range(part, a).count, own[m] == 1 ? 0 : 1});
    }
    return detail::node_of(detail::gathered<detail::followed_axes(N, Pattern::sliced & Pattern::spanned), Pattern::cut>(
        extents, 0, detail::make_view(std::move(node), map), detail::overlay_coordinate<Pattern, A>(extents, part)...));
  }
}

}  // namespace detail

/// `e` with `e(index...)` replaced by `value`, lazily. The value broadcasts to that part and takes `e`'s type, as in an
/// assignment. Throws `shape_error` if it does not fit, and `index_error` for an integer out of range.
template <expression E, detail::any_operand X, class... Index>
auto overlay(E&& e, X&& value, const Index&... index) {
  using type = detail::value_of<E>;
  constexpr int n = detail::rank_of<E>;
  if constexpr (expression<X>) {
    static_assert(detail::rank_of<X> <= detail::index_pattern<n, Index...>::rank,
                  "Ingot: overlay's value has a higher rank than the part that it replaces; index or reduce it first");
    static_assert(detail::kind_of<detail::value_of<X>> <= detail::kind_of<type>,
                  "Ingot: overlay would lower the kind of the values, as float to int does; use cast<T>(...)");
  } else {
    static_assert(detail::kind_of<std::remove_cvref_t<X>> <= detail::kind_of<type>,
                  "Ingot: overlay would lower the kind of the value, as float to int does; convert it first");
  }
  const shape<n> extents = e.shape();
  const auto part = detail::index_map(extents, index...);
  auto node = detail::overlay_value<type>(std::forward<X>(value));
  if (!detail::broadcasts_to(node.extents(), part.extents)) {
    detail::fail<shape_error>("overlay: shape ", node.extents(), " does not broadcast to the shape ", part.extents,
                              " of the part that it replaces");
  }
  using pattern = detail::overlay_pattern<n, decltype(node)::rank, Index...>;
  return [&]<int... A>(detail::indices<A...>) {
    return detail::apply_expression<type>(
        "overlay", detail::choose_inside_op<detail::compute_t<type>>{}, detail::node_of(std::forward<E>(e)),
        detail::placed_value<pattern>(std::move(node), extents, part, detail::indices_below<n>{}),
        detail::overlay_coordinate<pattern, A>(extents, part)...);
  }(detail::axes_in<pattern::cut>());
}

}  // namespace ingot::inline INGOT_ABI
