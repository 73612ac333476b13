// The type that users hold an expression in, and the way from any operand to its node.
#pragma once

#include <concepts>
#include <utility>

#include "age.hpp"
#include "compose.hpp"

namespace ingot::inline INGOT_ABI {

/// The base of arrays, views and expressions, through which their operators are found. Not for users to derive from.
struct expression_tag {};

/// An array, a view or a lazy expression.
template <class E>
concept expression = std::derived_from<std::remove_cvref_t<E>, expression_tag>;

namespace detail {

/// Evaluates a node with one element and waits for it. array/transfer.hpp defines it.
template <class Node>
typename Node::value_type read_item(const Node& node);

template <class X>
concept host_scalar = is_number<std::remove_cvref_t<X>>;
/// A number, or a value of a custom type.
template <class X>
concept host_value = is_element<std::remove_cvref_t<X>>;
/// Such as `std::complex`.
template <class Z>
concept foreign_complex = !is_number<std::remove_const_t<Z>> && complex_like<Z>;
template <class X>
concept operand = expression<X> || host_scalar<X>;
/// Operands of which one at least is Ingot's, so that nobody else's calls can match.
template <class... X>
concept operands = (operand<X> && ...) && (expression<X> || ...);
/// The same two, for what only moves values or hands them to the user's function.
template <class X>
concept any_operand = expression<X> || host_value<X>;
template <class... X>
concept any_operands = (any_operand<X> && ...) && (expression<X> || ...);
/// No argument. A trailing pack of these, after `const` references and no defaults, makes a function lose to any
/// template of its name that the user's program has, such as a `sigmoid` or a `cross` of its own.
template <class X>
concept absent = never<X>;
/// An array or a view, which may be distributed.
template <class X>
concept leaf_operand = expression<X> && is_leaf<typename std::remove_cvref_t<X>::node_type>;
/// An array or a view with all its elements here. Code that is not a statement takes a distributed one for lazy.
template <class X>
concept stored = leaf_operand<X> && !space_facts<typename std::remove_cvref_t<X>::node_type::space>::shared;

/// A device array, or a view of a whole block, whose layout spares its statements some kernels.
template <class X>
concept known_dense = stored<X> && requires { requires std::remove_cvref_t<X>::spares_kernels; };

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
  template <class Array, class Elements>
  static void adopt(Array& array, Elements elements) {
    array.adopt(std::move(elements));
  }
  template <class X, class Node>
  static X make(Node&& node) {
    return X(std::forward<Node>(node), internals{});
  }
};

/// A reference to an operand's node. An array is shared rather than moved from, even when it is an rvalue.
template <expression X>
auto&& node_in(X&& x) {
  if constexpr (leaf_operand<X>) {
    if (rank_of<X> == 0 && !internals::ref(x).owner) fail<value_error>("a rank-0 operand is empty or was moved from");
    return std::as_const(internals::node(x));
  } else {
    return internals::node(std::forward<X>(x));
  }
}

template <class X>
inline constexpr bool is_named_term = false;
template <expression X>
inline constexpr bool is_named_term<X&> = !leaf_operand<X>;

/// An operand's node. That of a named formula only refers to it.
template <expression X>
auto node_of(X&& x) {
  if constexpr (is_named_term<X>) {
    using node = typename std::remove_cvref_t<X>::node_type;
    return borrowed_node<typename node::values_type, typename graph_as_term<typename node::graph>::type>(
        internals::node(x));
  } else if constexpr (known_dense<X>) {
    return dense_leaf_node(detail::node_in(x));
  } else {
    return typename std::remove_cvref_t<X>::node_type(detail::node_in(std::forward<X>(x)));
  }
}

/// The base from which `device_array a = x + y` deduces its arguments, since compilers apply no guide to an alias.
template <class T, int N>
struct expression_of : expression_tag {};

/// What arrays, views and expressions have in common.
template <class Node>
class expression_base : public expression_of<typename Node::value_type, Node::rank> {
 public:
  using node_type = Node;
  /// The element type, and the number of axes as `rank`.
  using value_type = typename Node::value_type;
  static constexpr int rank = Node::rank;

  /// The extents.
  ingot::shape<rank> shape() const { return node_.extents(); }
  /// The number of elements.
  index_t size() const { return shape().elements(); }

  /// The extent of an axis; a negative one counts from the end. Throws `index_error` if there is no such axis.
  index_t extent(int which) const {
    if (which < -rank || which >= rank) fail<index_error>("extent: shape ", shape(), " has no axis ", which);
    return shape()[which < 0 ? which + rank : which];
  }

  /// The only element, or `shape_error`. Waits for the GPU.
  value_type item() const {
    require_one_element();
    return detail::read_item(node_);
  }

  /// A compile error: write `any(e).item()`, `all(e).item()` or `e.item()`.
  explicit operator bool() const {
    static_assert(never<Node>, "Ingot: an array is not a condition; use any(e).item(), all(e).item() or e.item()");
    return false;
  }

  /// A compile error: index with parentheses.
  template <class Index>
  int operator[](const Index&) const {
    static_assert(never<Index>, "Ingot: index with parentheses, as in a(0) and a(i, j)");
    return 0;
  }

 protected:
  friend struct internals;
  expression_base() = default;
  explicit expression_base(Node&& node) : node_(std::move(node)) {}
  expression_base(internals, const ingot::shape<rank>& extents) : node_(extents) {}

  void require_one_element() const {
    if (size() != 1) fail<shape_error>("item: shape ", shape(), " does not hold exactly one element");
  }

  Node node_;
};

template <class Recorded, class Graph>
auto as_expression(formula<Recorded, Graph> node) {
  return lazy_expression<typename formula_of<Recorded, Graph>::type>(internals{}, static_cast<Recorded&&>(node));
}

template <class Recorded>
class outline;

/// As `make_apply`, but built where it stays, since moving a formula moves all its tape.
template <class T, class Op, class... Args>
auto apply_expression(const char* operation, const Op& op, Args&&... args) {
  using made = apply_on<T, Op, std::remove_cvref_t<Args>...>;
  // Under an alias, its type would take all of `made` along to wherever it is used.
  lazy_expression<typename made::node> result(internals{},
                                              detail::broadcast<made::values::rank>(operation, args.extents()...));
  tape_writer out = detail::begin_tape<made::boxed_words, made::keepers>(
      internals::node(static_cast<outline<typename made::values>&>(result)).values, made::step::facts);
  out.put_object(op);
  (detail::write_node(out, static_cast<Args&&>(args)), ...);
  return result;
}

/// Rearranges an operand: a view of an array or view, and an expression of an expression.
template <bool Writable = true, expression X, class Map>
auto rearranged(X&& x, const Map& map) {
  if constexpr (stored<X>) {
    auto ref = internals::ref(x).through(map);
    using element = std::conditional_t<Writable, element_of<X>, const value_of<X>>;
    using result = basic_view<element, decltype(map.extents)::rank, space_of<X>>;
    return internals::make<result>(typename result::node_type{std::move(ref)});
  } else {
    return detail::as_expression(detail::make_view(detail::node_of(std::forward<X>(x)), map));
  }
}

/// What `x(index...)` is if there is an array among the indices. array/subscript.hpp defines it.
template <class... Index>
struct array_subscript;

template <class X, class... Index>
auto subscripted(X&& x, const Index&... index) {
  if constexpr ((expression<Index> || ...)) {
    return array_subscript<Index...>::of(std::forward<X>(x), index...);
  } else {
    return detail::rearranged(std::forward<X>(x), detail::index_map(x.shape(), index...));
  }
}

/// A lazy expression with a hole for its graph.
template <class Recorded>
class outline : public expression_base<formula<Recorded, hole>> {
 public:
  outline(internals, Recorded&& values)
      : expression_base<formula<Recorded, hole>>(formula<Recorded, hole>(std::move(values))) {}
  outline(internals key, const ingot::shape<Recorded::rank>& extents)
      : expression_base<formula<Recorded, hole>>(key, extents) {}
};

/// A formula that has not run. It owns its operands. Evaluating it after they were written throws `value_error`.
template <class Recorded, class Graph>
class [[nodiscard]] lazy_expression<formula<Recorded, Graph>> : public outline<Recorded> {
 public:
  using node_type = formula<Recorded, Graph>;

  lazy_expression(internals key, Recorded&& values) : outline<Recorded>(key, static_cast<Recorded&&>(values)) {}
  lazy_expression(internals key, const ingot::shape<Recorded::rank>& extents) : outline<Recorded>(key, extents) {}
  lazy_expression(const lazy_expression&) = default;
  lazy_expression(lazy_expression&&) noexcept = default;
  lazy_expression& operator=(const lazy_expression&) & = default;
  lazy_expression& operator=(lazy_expression&&) & noexcept = default;
  ~lazy_expression() = default;

  /// A compile error, since an expression has no elements to write.
  template <class X>
  void operator=(X&&) && {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(never<X>,
                  "Ingot: a lazy expression is read-only; assign to an array or a view, or at indices use put");
  }
  template <operand X>
    requires(!std::is_base_of_v<lazy_expression, std::remove_cvref_t<X>>)
  void operator=(const X&) & {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(never<X>, "Ingot: this variable is a formula, not an array; make it one with auto t = eval(...)");
  }

  /// The only element, or `shape_error`. Waits for the GPU.
  typename Recorded::value_type item() const {
    this->require_one_element();
    return detail::read_item(node_type(this->node_));
  }

  /// Indexes as an array does, and gives an expression.
  template <class... Index>
  auto operator()(const Index&... index) const& {
    return detail::subscripted(*this, index...);
  }
  template <class... Index>
  auto operator()(const Index&... index) && {
    return detail::subscripted(std::move(*this), index...);
  }
};

/// An operand as its outline if it is lazy, and the graph that then fills the hole.
template <class X>
struct outlined {
  using type = X&&;
  using filling = type_list<>;
  static constexpr bool is_long = false;
};
template <class Recorded, class Graph>
struct outlined<lazy_expression<formula<Recorded, Graph>>> {
  using type = outline<Recorded>&&;
  using filling = type_list<Graph>;
  static constexpr bool is_long = detail::is_long<Graph>;
};
template <class Recorded, class Graph>
struct outlined<const lazy_expression<formula<Recorded, Graph>>> : outlined<lazy_expression<formula<Recorded, Graph>>> {
  using type = const outline<Recorded>&;
};
template <class Recorded, class Graph>
struct outlined<lazy_expression<formula<Recorded, Graph>>&> {
  using type = const outline<Recorded>&;
  using filling = type_list<typename graph_as_term<Graph>::type>;
  static constexpr bool is_long = detail::is_long<Graph>;
};
template <class Node>
struct outlined<const lazy_expression<Node>&> : outlined<lazy_expression<Node>&> {};

/// The expression that an operation makes of some operands, from the one that it makes of their outlines.
template <class Outlined, class Fillings>
struct grafted;
template <class Recorded, class Steps, int N, class... Fillings>
struct grafted<lazy_expression<formula<Recorded, graph<body<Steps, indices<>, N>, type_list<>, 0>>>,
               type_list<Fillings...>> : formula_of<Recorded, typename graft<empty_graph, Steps, Fillings...>::type> {};

/// Calls `Operation::apply`, with no template of the long operands' types but this one.
template <class Operation, class... X>
auto call_operation(const char* name, X&&... x) {
  if constexpr ((outlined<X>::is_long || ...)) {
    auto made = Operation::apply(name, static_cast<typename outlined<X>::type>(x)...);
    using result = typename grafted<decltype(made), joined<typename outlined<X>::filling...>>::type;
    return lazy_expression<result>(internals{}, internals::node(std::move(made)));
  } else {
    return Operation::apply(name, static_cast<X&&>(x)...);
  }
}

}  // namespace detail

/// An array or view as a read-only expression, on which `reshape` never needs a copy.
template <expression E>
auto lazy(E&& e) {
  if constexpr (detail::leaf_operand<E>) {
    return detail::as_expression(detail::make_view(detail::node_of(e), detail::index_map(e.shape())));
  } else {
    return std::remove_cvref_t<E>(std::forward<E>(e));
  }
}

/// `e`, reading its operands as they are at each use, also inside larger expressions. Any other expression throws
/// `value_error` if it is used after elements that it reads were written. This one does so while one of its arrays is
/// swapped, or once it has been given another shape.
template <expression E>
auto live(E&& e) {
  auto made = ingot::lazy(std::forward<E>(e));
  detail::make_live(detail::internals::node(made).values, detail::bound_to::variable);
  return made;
}

}  // namespace ingot::inline INGOT_ABI
