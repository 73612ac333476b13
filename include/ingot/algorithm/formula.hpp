// Elementwise expressions in forms that cost CUB's kernels no index arithmetic: as a function of the position, if their
// arrays are all contiguous, or as a function of the element, if there is only one array, as in `compress(a, a > 0)`.
#pragma once

#include "job.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a node is built from nothing but scalar functions, constants and leaves: of type `Leaf`, unless that is
/// void.
template <class Node, class Leaf = void>
inline constexpr bool is_formula = std::is_void_v<Leaf> ? is_leaf<Node> : std::is_same_v<Node, Leaf>;
template <class T, class Leaf>
inline constexpr bool is_formula<scalar_node<T>, Leaf> = true;
template <class Arg, class Leaf>
inline constexpr bool is_formula<shared_node<Arg>, Leaf> = is_formula<Arg, Leaf>;
template <class Op, class T, class... Args, class Leaf>
inline constexpr bool is_formula<apply_node<Op, T, Args...>, Leaf> = (is_formula<Args, Leaf> && ...);

template <class Node, class Test>
bool every_leaf(const Node& node, const Test& holds) {
  bool all = true;
  if constexpr (is_leaf<Node>) all = holds(node.ref);
  detail::for_each_field(node.args, [&](const auto& arg) { all = all && detail::every_leaf(arg, holds); });
  return all;
}

/// Whether each array in an expression holds its element for a row-major position at that position.
template <class E>
bool is_dense(const E& e) {
  return detail::every_leaf(internals::node(e),
                            [&](const auto& leaf) { return leaf.contiguous() && leaf.extents.elements() == e.size(); });
}

struct element_term {
  template <class T>
  INGOT_INLINE compute_t<T> operator()(T x) const {
    return detail::convert<compute_t<T>>(x);
  }
};

template <class T>
struct constant_term {
  using type = T;

  T value;

  template <class X>
  INGOT_INLINE T operator()(X) const {
    return value;
  }
};

template <class Op, class T, class... Terms>
struct applied_term {
  using type = T;

  Op op;
  record<Terms...> terms;

  template <class X>
  INGOT_INLINE T operator()(X x) const {
    return apply(x, indices_below<sizeof...(Terms)>{});
  }
  template <class X, int... K>
  INGOT_INLINE T apply(X x, indices<K...>) const {
    return detail::convert<T>(op(detail::field_at<K>(terms)(x)...));
  }
};

/// Turns a formula into a function for the GPU, in which `term_for(elements)` stands for each leaf.
template <class TermFor>
struct formula_builder {
  static constexpr bool on_device = true;
  static constexpr bool exact = false;

  TermFor term_for;

  template <class T, int N, class Space>
  auto build(const leaf_node<T, N, Space>& node) {
    return term_for(node.ref);
  }
  template <class T>
  constant_term<compute_t<T>> build(const scalar_node<T>& node) {
    return {node.constant.value};
  }
  template <class Arg>
  auto build(const shared_node<Arg>& node) {
    return build(detail::field_at<0>(node.args));
  }
  template <class Op, class T, class... Args>
  auto build(const apply_node<Op, T, Args...>& node) {
    return build_apply<compute_t<T>>(node, indices_below<sizeof...(Args)>{});
  }

 private:
  template <class Op>
  auto lowered(const Op& op) {
    return detail::lowered_for(*this, op);
  }

  template <class T, class Node, int... K>
  auto build_apply(const Node& node, indices<K...>) {
    using result = applied_term<decltype(lowered(node.op)), T, decltype(build(detail::field_at<K>(node.args)))...>;
    return result{lowered(node.op), {{build(detail::field_at<K>(node.args))}...}};
  }
};

/// A formula of one array as a function of that array's element.
template <class E>
auto function_of_element(const E& e) {
  const auto element = [](const auto&) { return element_term{}; };
  return formula_builder<decltype(element)>{element}.build(internals::node(e));
}

/// A reader of a dense formula.
template <class Backend, class E>
auto dense_reader(job<Backend>& work, const E& e) {
  const auto load = [&]<class T, int N>(const strided<T, N>& leaf) { return pointer_reader<T>{work.use(leaf, false)}; };
  return formula_builder<decltype(load)>{load}.build(internals::node(e));
}

}  // namespace ingot::inline INGOT_ABI::detail
