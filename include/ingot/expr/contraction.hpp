// Products of vectors and tensors as lazy formulas: `trace`, `vecdot`, `cross` and `tensordot`.
#pragma once

#include "gather.hpp"
#include "rearrange.hpp"
#include "reductions.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Adds up the last `Count` axes in the operand's own type, as NumPy's products do.
template <int Count, class E>
auto add_up_last(E&& e) {
  using T = value_of<E>;
  using reducer = std::conditional_t<std::is_same_v<T, bool>, fold_reducer<bool, extreme_join<true>>, sum_reducer<T>>;
  if constexpr (Count == 0) {
    return ingot::lazy(std::forward<E>(e));
  } else {
    constexpr unsigned axes = low_bits(Count) << (rank_of<E> - Count);
    return detail::as_expression(detail::make_reduction<axes>(reducer{}, detail::node_of(std::forward<E>(e))));
  }
}

/// An operand among `M` axes, with each of its own at one of the `Places`.
template <int M, int... Places, class E>
auto placed(const E& e) {
  return detail::rearranged(e, detail::map_from<M, placing_pattern<M, Places...>>(e.shape()));
}

/// An operand of `tensordot`: the axes in `Summed` come last, and the others in order from `First`.
template <int M, int First, int... Summed, class E, int... A>
auto placed_for_product(const E& e, indices<A...>) {
  constexpr unsigned summed = detail::axis_mask<E::rank, Summed...>();
  [[maybe_unused]] constexpr auto place = [](int a) {
    int found = First + a - std::popcount(summed & low_bits(a));
    [[maybe_unused]] int k = M - static_cast<int>(sizeof...(Summed));
    ((found = detail::normal_axis<Summed, E::rank>() == a ? k : found, ++k), ...);
    return found;
  };
  return detail::placed<M, place(A)...>(e);
}

}  // namespace detail

/// The sum of `diagonal` with the same arguments.
template <expression E, int Row, int Column, detail::absent... None>
auto trace(const E& e, index_t offset, axis_t<Row, Column> axes, None...) {
  return ingot::sum(ingot::diagonal(e, offset, axes), axis<-1>);
}
template <expression E, int Row, int Column, detail::absent... None>
auto trace(const E& e, axis_t<Row, Column> axes, None...) {
  return ingot::trace(e, 0, axes);
}
template <expression E, detail::absent... None>
auto trace(const E& e, index_t offset, None...) {
  return ingot::trace(e, offset, axis<0, 1>);
}
template <expression E, detail::absent... None>
auto trace(const E& e, None...) {
  return ingot::trace(e, 0, axis<0, 1>);
}

/// The sum of `conj(a) * b` along one axis of each, by default the last. The other axes broadcast. Throws `shape_error`
/// if the vectors' lengths differ.
template <expression A, expression B, int Axis, detail::absent... None>
auto vecdot(const A& a, const B& b, axis_t<Axis> along, None...) {
  auto left = ingot::moveaxis(a, along, axis<-1>);
  auto right = ingot::moveaxis(b, along, axis<-1>);
  if (left.extent(-1) != right.extent(-1))
    detail::fail<shape_error>("vecdot: shapes ", a.shape(), " and ", b.shape(), " differ in the summed axis");
  if constexpr (detail::is_complex<detail::value_of<A>>) {
    return detail::add_up_last<1>(ingot::conj(std::move(left)) * std::move(right));
  } else {
    return detail::add_up_last<1>(std::move(left) * std::move(right));
  }
}
template <expression A, expression B, detail::absent... None>
auto vecdot(const A& a, const B& b, None...) {
  return ingot::vecdot(a, b, axis<-1>);
}

/// The cross product of vectors that lie along one axis of each operand and of the result, by default the last. The
/// other axes broadcast. Throws `shape_error` unless the vectors have three components.
template <expression A, expression B, int Axis, detail::absent... None>
auto cross(const A& a, const B& b, axis_t<Axis> along, None...) {
  const auto ahead = [&](const auto& e, int by) {
    return ingot::roll(ingot::moveaxis(e, along, axis<-1>), -by, axis<-1>);
  };
  if (a.extent(Axis) != 3 || b.extent(Axis) != 3)
    detail::fail<shape_error>("cross: shapes ", a.shape(), " and ", b.shape(), " must both have 3 along axis ", Axis);
  return ingot::moveaxis(ahead(a, 1) * ahead(b, 2) - ahead(a, 2) * ahead(b, 1), axis<-1>, along);
}
template <expression A, expression B, detail::absent... None>
auto cross(const A& a, const B& b, None...) {
  return ingot::cross(a, b, axis<-1>);
}

/// The sum of products over pairs of axes, one from each list. The other axes of `a` and then those of `b` remain.
/// Throws `shape_error` if a pair's extents differ. It is a fused reduction; for large matrices use `matmul`.
template <expression A, expression B, int... OfA, int... OfB, detail::absent... None>
auto tensordot(const A& a, const B& b, axis_t<OfA...>, axis_t<OfB...>, None...) {
  constexpr int pairs = sizeof...(OfA), all = A::rank + B::rank - pairs;
  static_assert(pairs == sizeof...(OfB), "Ingot: tensordot needs as many axes of one operand as of the other");
  static_assert(all <= max_rank, "Ingot: the result's axes and the summed ones must be 8 at most");
  if constexpr (pairs == sizeof...(OfB) && all <= max_rank) {
    if (((a.shape()[detail::normal_axis<OfA, A::rank>()] != b.shape()[detail::normal_axis<OfB, B::rank>()]) || ...))
      detail::fail<shape_error>("tensordot: shapes ", a.shape(), " and ", b.shape(), " differ in a summed axis");
    return detail::add_up_last<pairs>(
        detail::placed_for_product<all, 0, OfA...>(a, detail::indices_below<A::rank>{}) *
        detail::placed_for_product<all, A::rank - pairs, OfB...>(b, detail::indices_below<B::rank>{}));
  } else {
    return detail::refused_expression();
  }
}

/// The same over the last `Count` axes of `a` and the first of `b`: `tensordot<1>(a, b)` is a matrix product.
template <int Count = 2, expression A, expression B, detail::absent... None>
auto tensordot(const A& a, const B& b, None...) {
  return [&]<int... K>(detail::indices<K...>) {
    return ingot::tensordot(a, b, axis<(K - Count)...>, axis<K...>);
  }(detail::indices_below<Count>{});
}

}  // namespace ingot::inline INGOT_ABI
