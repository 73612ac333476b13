// The type that users hold an expression in, and the way from any operand to its node.
#pragma once

#include <concepts>
#include <utility>

#include "nesting.hpp"

namespace ingot::inline INGOT_ABI {

/// The base of arrays, views and expressions, through which their operators are found. Not for users to derive from.
struct expression_tag {};

/// An array, a view or a lazy expression.
template <class E>
concept expression = std::derived_from<std::remove_cvref_t<E>, expression_tag>;

namespace detail {

template <class T, int N, class Space>
class view;  // array/view.hpp

/// Evaluates a node with one element and waits for it. array/transfer.hpp defines it.
template <class Node>
typename Node::value_type read_item(const Node& node);

template <class X>
concept host_scalar = is_element<std::remove_cvref_t<X>>;
template <class X>
concept operand = expression<X> || host_scalar<X>;
/// Operands of which one at least is Ingot's, so that nobody else's calls can match.
template <class... X>
concept operands = (operand<X> && ...) && (expression<X> || ...);
/// An array or a view.
template <class X>
concept stored = expression<X> && is_leaf<typename std::remove_cvref_t<X>::node_type>;

template <class X>
using value_of = typename std::remove_cvref_t<X>::value_type;
template <class X>
using space_of = typename std::remove_cvref_t<X>::node_type::space;
template <class X>
inline constexpr int rank_of = std::remove_cvref_t<X>::rank;

/// The element type of a view of `X`: const for a const array and for a view of const.
template <class X>
using element_of = typename std::remove_cvref_t<X>::template element_when<std::is_const_v<std::remove_reference_t<X>>>;

/// The library's way past the private parts of its own public types.
struct internals {
  template <class X>
  static auto&& node(X&& x) {
    return std::forward<X>(x).node_;
  }
  template <class X>
  static auto& ref(X& x) {
    return x.node_.ref;
  }
  template <class X, class Node>
  static X make(Node&& node) {
    return X(std::forward<Node>(node), internals{});
  }
  template <class X, class Build>
  static X build(const Build& build_node) {
    return X(internals{}, build_node);
  }
};

/// A reference to an operand's node. An array is shared rather than moved from, even when it is an rvalue.
template <expression X>
auto&& node_in(X&& x) {
  if constexpr (stored<X>) {
    if (rank_of<X> == 0 && !internals::ref(x).owner) fail<value_error>("a rank-0 operand is empty or was moved from");
    return std::as_const(internals::node(x));
  } else {
    return internals::node(std::forward<X>(x));
  }
}

/// An operand's node as it stands.
template <expression X>
typename std::remove_cvref_t<X>::node_type plain_node(X&& x) {
  return detail::node_in(std::forward<X>(x));
}

template <class X>
inline constexpr bool is_named_term =
    std::is_lvalue_reference_v<X> && worth_sharing<typename std::remove_cvref_t<X>::node_type>;

/// An operand's node, marked as shared if it has a name.
template <expression X>
auto node_of(X&& x) {
  if constexpr (is_named_term<X>) {
    return shared_node<typename std::remove_cvref_t<X>::node_type>{{{detail::node_in(x)}}};
  } else {
    return detail::plain_node(std::forward<X>(x));
  }
}

/// What arrays, views and expressions have in common.
template <class Node>
class expression_base : public expression_tag {
 public:
  using node_type = Node;
  using value_type = typename Node::value_type;
  static constexpr int rank = Node::rank;

  ingot::shape<rank> shape() const { return node_.extents(); }
  index_t size() const { return shape().elements(); }

  /// The extent of an axis; a negative one counts from the end. Throws `index_error` if there is no such axis.
  index_t extent(int which) const {
    if (which < -rank || which >= rank) fail<index_error>("extent: shape ", shape(), " has no axis ", which);
    return shape()[which < 0 ? which + rank : which];
  }

  /// The only element, or `shape_error`. Waits for the GPU.
  value_type item() const {
    if (size() != 1) fail<shape_error>("item: shape ", shape(), " does not hold exactly one element");
    return detail::read_item(node_);
  }

  explicit operator bool() const {
    static_assert(never<Node>, "Ingot: an array is not a condition; use any(e).item(), all(e).item() or e.item()");
    return false;
  }

 protected:
  friend struct internals;
  expression_base() = default;
  explicit expression_base(Node&& node) : node_(std::move(node)) {}
  template <class Build>
  expression_base(internals, const Build& build_node) : node_(build_node()) {}

  Node node_;
};

template <class Node>
class lazy_expression;

template <class Node>
lazy_expression<Node> as_expression(Node node) {
  return internals::make<lazy_expression<Node>>(std::move(node));
}

/// An `apply_node` that is built where it stays, since moving a node moves every leaf in it.
template <class T, class Op, class... Args>
auto apply_expression(const char* operation, Op op, Args&&... args) {
  return internals::build<lazy_expression<apply_node<Op, T, std::remove_cvref_t<Args>...>>>(
      [&] { return detail::make_apply<T>(operation, std::move(op), std::forward<Args>(args)...); });
}

/// Rearranges an operand: a view of an array or view, and an expression of an expression.
template <bool Writable = true, expression X, class Map>
auto rearranged(X&& x, const Map& map) {
  if constexpr (stored<X>) {
    auto ref = internals::ref(x).through(map);
    using element = std::conditional_t<Writable, element_of<X>, const value_of<X>>;
    using result = view<element, decltype(map.extents)::rank, space_of<X>>;
    return internals::make<result>(typename result::node_type{std::move(ref)});
  } else {
    return detail::as_expression(detail::make_view(detail::plain_node(std::forward<X>(x)), map));
  }
}

/// A formula that has not run. It owns its operands, and reads their values when it is evaluated.
template <class Node>
class [[nodiscard]] lazy_expression : public expression_base<Node> {
  // Measured as it is built, since measuring it from the root would nest as deeply as it does.
  static_assert(nesting<Node>::depth > 0);

 public:
  lazy_expression(const lazy_expression&) = default;
  lazy_expression(lazy_expression&&) noexcept(std::is_nothrow_move_constructible_v<Node>) = default;
  lazy_expression& operator=(const lazy_expression&) & = default;
  lazy_expression& operator=(lazy_expression&&) & noexcept(std::is_nothrow_move_assignable_v<Node>) = default;
  ~lazy_expression() = default;

  template <class X>
  void operator=(X&&) && {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(never<X>, "Ingot: a lazy expression is read-only; assign to an array or a view");
  }

  template <class... Index>
  auto operator()(const Index&... index) const& {
    return detail::rearranged(*this, detail::index_map(this->shape(), index...));
  }
  template <class... Index>
  auto operator()(const Index&... index) && {
    return detail::rearranged(std::move(*this), detail::index_map(this->shape(), index...));
  }

 private:
  friend struct internals;
  lazy_expression(Node&& node, internals) : expression_base<Node>(std::move(node)) {}
  template <class Build>
  lazy_expression(internals key, const Build& build_node) : expression_base<Node>(key, build_node) {}
};

}  // namespace detail

/// An array or view as a read-only expression, on which `reshape` never needs a copy.
template <expression E>
auto lazy(E&& e) {
  if constexpr (detail::stored<E>) {
    return detail::as_expression(detail::make_view(detail::plain_node(e), detail::index_map(e.shape())));
  } else {
    return std::remove_cvref_t<E>(std::forward<E>(e));
  }
}

}  // namespace ingot::inline INGOT_ABI
