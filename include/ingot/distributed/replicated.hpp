// Giving every rank all of an operand.
#pragma once

#include "array.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Place>
struct gather_rows {
  template <class Node, class T, int N>
  void operator()(const Node& operand, const strided<T, N>& result, collective_run& run) const {
    const auto copy = [&](slice own, result_place place, part_visitor visit) {
      const auto part = detail::node_rows(operand, own);
      const destination to{place.memory, place.address(), part.extents().data(), result.strides.data(), sizeof(T)};
      detail::visit_statement<Place, store_step<N, 0, T>>(part, &to, visit);
    };
    const operand_rows rows(operand.values.words, N, result.extents.data(),
                            {"replicated", &type_tag<decltype(copy)>, true, copy}, run, result.device());
    const index_t row_bytes = result.extents.elements() / largest<index_t>(result.extents[0], 1) * index_t{sizeof(T)};
    rows.gather([&](index_t) { return result.owner.get(); }, [&](row_range own) { return own.count() * row_bytes; });
  }
};

}  // namespace detail

/// All of `e` on every rank, lazily. A statement that reads it has each rank compute its rows, and then gathers them,
/// however many they are. The room for that lives as long as the expression.
template <expression E>
auto replicated(E&& e) {
  using space = detail::space_facts<detail::space_of<E>>;
  if constexpr (!space::split || detail::rank_of<E> == 0) {
    return ingot::lazy(std::forward<E>(e));
  } else {
    using T = detail::value_of<E>;
    const auto extents = e.shape();
    auto leaf = detail::deferred_leaf<T, typename space::place>(detail::owned_node(detail::node_of(std::forward<E>(e))),
                                                                extents, detail::gather_rows<typename space::place>{});
    return detail::as_expression(detail::undated(detail::owned_node(std::move(leaf))));
  }
}

}  // namespace ingot::inline INGOT_ABI
