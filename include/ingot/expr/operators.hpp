// The operators on expressions, each also under its name in the array API standard.
#pragma once

#include "function.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

// Each rounds on its own, as in NumPy. A contracted `x * x - x * x` would not be 0.
struct add_fn : keeps_type {
  template <class T>
  static INGOT_INLINE T compute(T x, T y) {
    return scalar::add_alone(x, y);
  }
};

struct subtract_fn : rule<keeps_type, not_for_bool> {
  template <class T>
  static INGOT_INLINE T compute(T x, T y) {
    return scalar::subtract_alone(x, y);
  }
};

struct multiply_fn : keeps_type {
  static constexpr bool multiplies = true;
  template <class T>
  static INGOT_INLINE T compute(T x, T y) {
    return scalar::multiply_alone(x, y);
  }
};

template <class T>
INGOT_INLINE T inverted(T x) {
  if constexpr (std::is_same_v<T, bool>) {
    return !x;
  } else {
    return static_cast<T>(~x);
  }
}

}  // namespace detail

#define INGOT_DETAIL_COMPARISON(name, formula)   \
  namespace detail {                             \
  struct name##_fn {                             \
    template <class X, class Y>                  \
    static INGOT_INLINE bool compute(X x, Y y) { \
      return formula;                            \
    }                                            \
  };                                             \
  }                                              \
  INGOT_DETAIL_BINARY_NAME(name, name, comparison)

/// `add`, `subtract` and `multiply` in the promoted type. Integers wrap around. Bool does not subtract.
INGOT_DETAIL_BINARY_NAME(add, add, builtin)
INGOT_DETAIL_BINARY_NAME(subtract, subtract, builtin)
INGOT_DETAIL_BINARY_NAME(multiply, multiply, builtin)
/// True division: integers give floating point.
INGOT_DETAIL_BINARY(divide, scalar::divide(x, y), gives_quotient)
/// Python's `x % y`, which has the sign of `y`. Not for complex numbers.
INGOT_DETAIL_BINARY(remainder, scalar::floored_remainder(x, y), counts_bool, not_for_complex)
/// `bitwise_and`, `bitwise_or` and `bitwise_xor` take integers and bool.
INGOT_DETAIL_BINARY(bitwise_and, (x & y), keeps_type, integers_only)
INGOT_DETAIL_BINARY(bitwise_or, x | y, keeps_type, integers_only)
INGOT_DETAIL_BINARY(bitwise_xor, x ^ y, keeps_type, integers_only)
/// `bitwise_left_shift` and `bitwise_right_shift` take integers. A count past the width shifts every bit out.
INGOT_DETAIL_BINARY(bitwise_left_shift, scalar::shift_left(x, y), counts_bool, integers_only)
INGOT_DETAIL_BINARY(bitwise_right_shift, scalar::shift_right(x, y), counts_bool, integers_only)
/// `logical_and`, `logical_or` and `logical_xor` take any value but 0 as true. Both operands are computed.
INGOT_DETAIL_BINARY(logical_and, (x && y), takes_bool)
INGOT_DETAIL_BINARY(logical_or, x || y, takes_bool)
INGOT_DETAIL_BINARY(logical_xor, x != y, takes_bool)
/// `positive` is `x`, and `negative` is `-x`. Not for bool.
INGOT_DETAIL_UNARY(positive, x, keeps_type, not_for_bool)
INGOT_DETAIL_UNARY(negative, scalar::negate(x), keeps_type, not_for_bool)
/// Flips every bit of an integer, and negates a bool.
INGOT_DETAIL_UNARY(bitwise_invert, detail::inverted(x), keeps_type, integers_only)
/// Whether the value is 0.
INGOT_DETAIL_UNARY(logical_not, !x, takes_bool)
/// `equal`, `not_equal`, `less`, `greater`, `less_equal` and `greater_equal` compare the values as they would be
/// stored.
INGOT_DETAIL_COMPARISON(equal, scalar::equal(x, y))
INGOT_DETAIL_COMPARISON(not_equal, !scalar::equal(x, y))
INGOT_DETAIL_COMPARISON(less, scalar::less(x, y))
INGOT_DETAIL_COMPARISON(greater, scalar::less(y, x))
INGOT_DETAIL_COMPARISON(less_equal, scalar::less(x, y) || scalar::equal(x, y))
INGOT_DETAIL_COMPARISON(greater_equal, scalar::less(y, x) || scalar::equal(x, y))
#undef INGOT_DETAIL_COMPARISON

/// `+`, `-`, `*`, `/` and `%` are `add`, `subtract`, `multiply`, `divide` and `remainder`.
INGOT_DETAIL_BINARY_NAME(operator+, add, builtin)
INGOT_DETAIL_BINARY_NAME(operator-, subtract, builtin)
INGOT_DETAIL_BINARY_NAME(operator*, multiply, builtin)
INGOT_DETAIL_BINARY_NAME(operator/, divide, builtin)
INGOT_DETAIL_BINARY_NAME(operator%, remainder, builtin)
/// `&`, `|`, `^`, `<<` and `>>` are the bitwise functions.
INGOT_DETAIL_BINARY_NAME(operator&, bitwise_and, builtin)
INGOT_DETAIL_BINARY_NAME(operator|, bitwise_or, builtin)
INGOT_DETAIL_BINARY_NAME(operator^, bitwise_xor, builtin)
INGOT_DETAIL_BINARY_NAME(operator<<, bitwise_left_shift, builtin)
INGOT_DETAIL_BINARY_NAME(operator>>, bitwise_right_shift, builtin)
/// `&&` and `||` are `logical_and` and `logical_or`, so they do not short-circuit.
INGOT_DETAIL_BINARY_NAME(operator&&, logical_and, builtin)
INGOT_DETAIL_BINARY_NAME(operator||, logical_or, builtin)
/// `==`, `!=`, `<`, `>`, `<=` and `>=` compare element by element, and give a bool expression.
INGOT_DETAIL_BINARY_NAME(operator==, equal, comparison)
INGOT_DETAIL_BINARY_NAME(operator!=, not_equal, comparison)
INGOT_DETAIL_BINARY_NAME(operator<, less, comparison)
INGOT_DETAIL_BINARY_NAME(operator>, greater, comparison)
INGOT_DETAIL_BINARY_NAME(operator<=, less_equal, comparison)
INGOT_DETAIL_BINARY_NAME(operator>=, greater_equal, comparison)

/// `+`, `-`, `~` and `!` are `positive`, `negative`, `bitwise_invert` and `logical_not`.
template <expression X>
auto operator+(X&& x) {
  return ingot::positive(std::forward<X>(x));
}
template <expression X>
auto operator-(X&& x) {
  return ingot::negative(std::forward<X>(x));
}
template <expression X>
auto operator~(X&& x) {
  return ingot::bitwise_invert(std::forward<X>(x));
}
template <expression X>
auto operator!(X&& x) {
  return ingot::logical_not(std::forward<X>(x));
}

}  // namespace ingot::inline INGOT_ABI
