// How a scalar function becomes a function of expressions: promotion, weak scalars, and the rules for result types.
#pragma once

#include "../scalar/arithmetic.hpp"
#include "expression.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Arrays, class Scalars, class... X>
struct operand_promotion;
template <class Arrays, class Scalars>
struct operand_promotion<Arrays, Scalars> : std::type_identity<weak_promote_t<Arrays, Scalars>> {};
template <class Arrays, class Scalars, expression X, class... Rest>
struct operand_promotion<Arrays, Scalars, X, Rest...>
    : operand_promotion<promote_t<Arrays, value_of<X>>, Scalars, Rest...> {};
template <class Arrays, class Scalars, host_value X, class... Rest>
struct operand_promotion<Arrays, Scalars, X, Rest...>
    : operand_promotion<Arrays,
                        std::conditional_t<kind_of<X> == kind_of<Scalars> && !is_integer<X>, promote_t<Scalars, X>,
                                           weak_promote_t<Scalars, X>>,
                        Rest...> {};

/// The type to which some operands promote, with host scalars weak.
template <class... X>
using common_t = typename operand_promotion<bool, bool, std::remove_cvref_t<X>...>::type;

/// Converts a host scalar to an element type. An integer that does not fit throws `value_error`, as in NumPy 2.
template <class T, class Scalar>
compute_t<T> scalar_as(const char* operation, Scalar value) {
  const auto converted = detail::convert<compute_t<T>>(value);
  if constexpr (is_integer<T> && is_integer<Scalar>) {
    if (!scalar::equal(converted, value))
      fail<value_error>(operation, ": ", value, " is out of range for ", type_name<T>());
  }
  return converted;
}

/// An operand's node, or a reference to it. A host scalar becomes a `T`.
template <class T, class X>
decltype(auto) operand_node([[maybe_unused]] const char* operation, X&& x) {
  if constexpr (!expression<X>) {
    return scalar_node<T>(detail::scalar_as<T>(operation, x));
  } else if constexpr (known_dense<X>) {
    return borrowed_dense_leaf(detail::node_in(x));
  } else if constexpr (leaf_operand<X>) {
    return detail::node_in(x);
  } else if constexpr (is_named_term<X> || std::is_const_v<X>) {
    return detail::node_of(std::forward<X>(x));
  } else {
    return expiring_node<typename X::node_type::values_type, typename X::node_type::graph>(internals::node(x));
  }
}

/// Rounds to `T`, and hands on the result in the type in which `T` computes.
template <class T>
struct cast_op {
  template <class From>
  INGOT_INLINE compute_t<T> operator()(From x) const {
    return detail::convert<compute_t<T>>(detail::convert<T>(x));
  }
  bool operator==(const cast_op&) const = default;
};

template <class X>
inline constexpr bool is_unrounded = false;
template <expression X>
inline constexpr bool is_unrounded<X> = is_narrow_float<value_of<X>> && !leaf_operand<X>;

/// An operand as it would be stored, for whatever tests it: a product of halves can be finite only as a float.
template <class X>
decltype(auto) as_stored(X&& x) {
  if constexpr (is_unrounded<X>) {
    return detail::apply_expression<value_of<X>>("cast", cast_op<value_of<X>>{}, detail::node_of(std::forward<X>(x)));
  } else {
    return std::forward<X>(x);
  }
}

// A function derives from a rule, which maps the promoted type to the `input` in which it computes and that to its
// `output`.

struct keeps_type {
  template <class Promoted>
  using input = Promoted;
  template <class Input>
  using output = Input;
};

/// NumPy has no bool version of these, and uses int8.
struct counts_bool : keeps_type {
  template <class Promoted>
  using input = std::conditional_t<std::is_same_v<Promoted, bool>, std::int8_t, Promoted>;
};

struct rounds_bool : keeps_type {
  template <class Promoted>
  using input = std::conditional_t<std::is_same_v<Promoted, bool>, half, Promoted>;
};

struct gives_inexact : keeps_type {
  template <class Promoted>
  using input = inexact_t<Promoted>;
};

struct gives_quotient : keeps_type {
  template <class Promoted>
  using input = quotient_t<Promoted>;
};

struct gives_real : keeps_type {
  template <class Input>
  using output = real_t<Input>;
};

/// It sees its operands as they would be stored.
struct classifies : keeps_type {};

struct gives_bool : classifies {
  template <class Input>
  using output = bool;
};

struct takes_bool : classifies {
  template <class Promoted>
  using input = bool;
};

struct integers_only {};
struct not_for_bool {};
struct not_for_complex {};
struct slow {};  // As those that give inexact results and quotients are.

template <class Rule, class... Limits>
struct rule : Rule, Limits... {};

/// A function of the library, which converts its operands to `Input`.
template <class Function, class Input>
struct builtin_op {
  static constexpr bool costly = std::is_base_of_v<gives_inexact, Function> ||
                                 std::is_base_of_v<gives_quotient, Function> || std::is_base_of_v<slow, Function>;
  static constexpr bool quick = !costly;
  static constexpr bool multiplies = requires { requires Function::multiplies; };

  template <class... Args>
  INGOT_INLINE auto operator()(Args... args) const {
    return Function::compute(detail::convert<Input>(args)...);
  }

  bool operator==(const builtin_op&) const = default;
};

/// Fits anywhere, so that no second error follows the one that refused an operation.
template <class T = bool>
auto refused_expression() {
  return detail::as_expression(detail::make_view(scalar_node<T>(), detail::index_map(shape<0>{})));
}

template <class Function, class... X>
struct function_input : std::type_identity<typename Function::template input<common_t<X...>>> {};
/// NumPy makes each array inexact before it promotes them, so `hypot` of int8 and uint8 is half rather than float.
template <std::derived_from<gives_inexact> Function, expression X, expression Y>
struct function_input<Function, X, Y> : std::type_identity<promote_t<inexact_t<value_of<X>>, inexact_t<value_of<Y>>>> {
};

/// The type to which a function converts its operands.
template <class Function, class... X>
using input_t = typename function_input<Function, std::remove_cvref_t<X>...>::type;

template <class X>
inline constexpr bool has_custom_elements = false;
template <expression X>
inline constexpr bool has_custom_elements<X> = is_custom<value_of<X>>;

/// Its result has the operand's type, so that assigning it back is no second error.
template <class First, class... Rest>
auto refused_arithmetic() {
  if constexpr (has_custom_elements<First>) {
    [[maybe_unused]] constexpr bool numbers = detail::check_numbers<value_of<First>>();
    return detail::refused_expression<value_of<First>>();
  } else {
    return detail::refused_arithmetic<Rest...>();
  }
}

template <class Function>
struct builtin {
  template <class... X>
  static auto apply(const char* name, X&&... x);
  template <class... X>
    requires(has_custom_elements<X> || ...)
  static auto apply(const char*, X&&...) {
    return detail::refused_arithmetic<X...>();
  }
};

template <class Function>
template <class... X>
auto builtin<Function>::apply(const char* name, X&&... x) {
  using input = input_t<Function, X...>;
  constexpr bool not_integer = std::is_base_of_v<integers_only, Function> && !std::is_integral_v<input>;
  constexpr bool is_bool = std::is_base_of_v<not_for_bool, Function> && std::is_same_v<input, bool>;
  constexpr bool not_real = std::is_base_of_v<not_for_complex, Function> && is_complex<input>;
  static_assert(!not_integer, "Ingot: bitwise operations need integer or bool operands with a common integer type");
  static_assert(!is_bool, "Ingot: this operation is not defined for bool; use ^ or !, or cast to an integer first");
  static_assert(!not_real, "Ingot: this operation is not defined for complex numbers");
  if constexpr (not_integer || is_bool || not_real) {
    return detail::refused_expression();
  } else if constexpr (std::is_base_of_v<classifies, Function>) {
    return detail::apply_expression<typename Function::template output<input>>(
        name, builtin_op<Function, compute_t<input>>{},
        detail::operand_node<input>(name, detail::as_stored(std::forward<X>(x)))...);
  } else {
    return detail::apply_expression<typename Function::template output<input>>(
        name, builtin_op<Function, compute_t<input>>{}, detail::operand_node<input>(name, std::forward<X>(x))...);
  }
}

/// Integers are compared by their true values, so no scalar is out of range. Anything else is rounded to `Promoted`
/// first.
template <class Function, class Promoted>
struct compare_op {
  template <class A, class B>
  INGOT_INLINE bool operator()(A a, B b) const {
    if constexpr (is_integer<A> && is_integer<B>) {
      return Function::compute(a, b);
    } else {
      return Function::compute(cast_op<Promoted>{}(a), cast_op<Promoted>{}(b));
    }
  }
  bool operator==(const compare_op&) const = default;
};

template <class Promoted, class X>
decltype(auto) compared_node(const char* name, X&& x) {
  using own = std::remove_cvref_t<X>;
  if constexpr (expression<X> || is_integer<Promoted>) {
    return detail::operand_node<own>(name, std::forward<X>(x));
  } else {
    return scalar_node<Promoted>(cast_op<Promoted>{}(x));
  }
}

template <class Function>
struct comparison {
  template <class A, class B>
  static auto apply(const char* name, A&& a, B&& b) {
    if constexpr (has_custom_elements<A> || has_custom_elements<B>) {
      static_cast<void>(detail::refused_arithmetic<A, B>());
      return detail::refused_expression();
    } else {
      using promoted = common_t<A, B>;
      return detail::apply_expression<bool>(name, compare_op<Function, promoted>{},
                                            detail::compared_node<promoted>(name, std::forward<A>(a)),
                                            detail::compared_node<promoted>(name, std::forward<B>(b)));
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail

// Stamp out a public function of one or two operands. `formula` computes one element from `x`, or from `x` and `y`, of
// type `T`. NOLINTBEGIN(bugprone-macro-parentheses)
#define INGOT_DETAIL_UNARY(name, formula, ...)                                                     \
  namespace detail {                                                                               \
  struct name##_fn : rule<__VA_ARGS__> {                                                           \
    template <class T>                                                                             \
    static INGOT_INLINE output<T> compute([[maybe_unused]] T x) {                                  \
      return static_cast<output<T>>(formula);                                                      \
    }                                                                                              \
  };                                                                                               \
  }                                                                                                \
  template <expression X>                                                                          \
  auto name(X&& x) {                                                                               \
    return detail::call_operation<detail::builtin<detail::name##_fn>>(#name, static_cast<X&&>(x)); \
  }

#define INGOT_DETAIL_BINARY_NAME(name, function, call)                                                 \
  template <class X, class Y>                                                                          \
    requires detail::operands<X, Y>                                                                    \
  auto name(X&& x, Y&& y) {                                                                            \
    return detail::call_operation<detail::call<detail::function##_fn>>(#function, static_cast<X&&>(x), \
                                                                       static_cast<Y&&>(y));           \
  }

#define INGOT_DETAIL_BINARY(name, formula, ...)       \
  namespace detail {                                  \
  struct name##_fn : rule<__VA_ARGS__> {              \
    template <class T>                                \
    static INGOT_INLINE output<T> compute(T x, T y) { \
      return static_cast<output<T>>(formula);         \
    }                                                 \
  };                                                  \
  }                                                   \
  INGOT_DETAIL_BINARY_NAME(name, name, builtin)
// NOLINTEND(bugprone-macro-parentheses)
