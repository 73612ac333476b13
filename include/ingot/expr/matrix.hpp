// Formulas over neighbours, pairs and triangles of elements: `diff`, `outer`, `tril` and `triu`.
#pragma once

#include "gather.hpp"
#include "operators.hpp"
#include "rearrange.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <bool Lower>
struct triangle_op {
  index_t offset;

  template <class T>
  INGOT_INLINE T operator()(T x, index_t row, index_t column) const {
    return (Lower ? column - row <= offset : column - row >= offset) ? x : T{};
  }
  bool operator==(const triangle_op&) const = default;
};

template <bool Lower, class E>
auto triangle(E&& e, index_t offset) {
  static_assert(rank_of<E> >= 1, "Ingot: tril and triu need an operand with at least one axis");
  const shape<2> matrix{e.extent(rank_of<E> == 1 ? -1 : -2), e.extent(-1)};
  return detail::apply_expression<value_of<E>>(Lower ? "tril" : "triu", triangle_op<Lower>{offset},
                                               detail::node_of(std::forward<E>(e)), detail::coordinate<0>(matrix),
                                               detail::coordinate<1>(matrix));
}

}  // namespace detail

/// Each element less the one before it along an axis, `Order` times over: `diff<2>(e)`. For bool, whether they differ.
template <int Order = 1, expression E, int Axis = -1>
auto diff(const E& e, axis_t<Axis> along = {}) {
  static_assert(Order >= 0, "Ingot: the order of diff cannot be negative");
  if constexpr (Order <= 0) {
    return ingot::lazy(e);
  } else {
    constexpr int a = detail::normal_axis<Axis, E::rank>();
    auto later = detail::sliced<a>(e, slice(1, _));
    auto earlier = detail::sliced<a>(e, slice(_, -1));
    if constexpr (std::is_same_v<detail::value_of<E>, bool>) {
      return ingot::diff<Order - 1>(std::move(later) != std::move(earlier), along);
    } else {
      return ingot::diff<Order - 1>(std::move(later) - std::move(earlier), along);
    }
  }
}

/// The matrix of each element of `a` times each of `b`.
template <expression A, expression B>
auto outer(A&& a, B&& b) {
  return ingot::ravel(std::forward<A>(a))(_, newaxis) * ingot::ravel(std::forward<B>(b));
}

/// Zeroes what lies above (`tril`) or below (`triu`) the diagonal that is `offset` above the main one of the last two
/// axes.
template <expression E>
auto tril(E&& e, index_t offset = 0) {
  return detail::triangle<true>(std::forward<E>(e), offset);
}
template <expression E>
auto triu(E&& e, index_t offset = 0) {
  return detail::triangle<false>(std::forward<E>(e), offset);
}

}  // namespace ingot::inline INGOT_ABI
