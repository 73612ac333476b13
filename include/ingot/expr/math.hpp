// NumPy's elementwise functions.
#pragma once

#include "../scalar/math.hpp"
#include "function.hpp"
#include "require.hpp"

namespace ingot::inline INGOT_ABI {

/// The magnitude, which is real for a complex operand.
INGOT_DETAIL_UNARY(abs, scalar::absolute(x), gives_real)
/// -1, 0 or 1, and NaN for NaN. Of a complex number, `x / abs(x)`. Not for bool.
INGOT_DETAIL_UNARY(sign, scalar::sign(x), classifies, not_for_bool)
/// `floor` rounds down, `ceil` up and `trunc` towards 0, in the operand's type. Not for complex numbers.
INGOT_DETAIL_UNARY(floor, scalar::floor(x), keeps_type, not_for_complex)
INGOT_DETAIL_UNARY(ceil, scalar::ceil(x), keeps_type, not_for_complex)
INGOT_DETAIL_UNARY(trunc, scalar::trunc(x), keeps_type, not_for_complex)
/// The nearest whole number, with ties to even. `round` keeps an integer type, and `rint` gives floating point.
INGOT_DETAIL_UNARY(round, scalar::rint(x), rounds_bool)
INGOT_DETAIL_UNARY(rint, scalar::rint(x), gives_inexact)
/// The parts `real` and `imag`, as read-only expressions. The second is 0 for a real operand.
INGOT_DETAIL_UNARY(real, scalar::real_part(x), gives_real)
INGOT_DETAIL_UNARY(imag, scalar::imaginary_part(x), gives_real)
/// The complex conjugate.
INGOT_DETAIL_UNARY(conj, scalar::conjugate(x), counts_bool)
/// `1 / x` in the operand's type, so an integer's truncates, and is 0 for 0.
INGOT_DETAIL_UNARY(reciprocal, scalar::reciprocal(x), counts_bool)
/// The real cube root. Not for complex numbers.
INGOT_DETAIL_UNARY(cbrt, std::cbrt(x), gives_inexact, not_for_complex)
/// The square root: NaN for a negative real number.
INGOT_DETAIL_UNARY(sqrt, scalar::sqrt(x), gives_inexact)
/// `1 / sqrt(x)`. Not for complex numbers.
INGOT_DETAIL_UNARY(rsqrt, scalar::reciprocal_root(x), gives_inexact, not_for_complex)
/// `exp` is e to the `x`, `exp2` is 2 to the `x`, and `expm1` is `exp(x) - 1`, accurate near 0.
INGOT_DETAIL_UNARY(exp, scalar::exp(x), gives_inexact)
INGOT_DETAIL_UNARY(exp2, scalar::exp2(x), gives_inexact)
INGOT_DETAIL_UNARY(expm1, scalar::expm1(x), gives_inexact)
/// Logarithms: `log` is natural, `log1p` is `log(1 + x)`, accurate near 0, and `log2` and `log10` have those bases.
INGOT_DETAIL_UNARY(log, scalar::log(x), gives_inexact)
INGOT_DETAIL_UNARY(log1p, scalar::log1p(x), gives_inexact)
INGOT_DETAIL_UNARY(log2, scalar::log2(x), gives_inexact)
INGOT_DETAIL_UNARY(log10, scalar::log10(x), gives_inexact)
/// `sin`, `cos` and `tan` of radians, and their inverses `asin`, `acos` and `atan`.
INGOT_DETAIL_UNARY(sin, scalar::sin(x), gives_inexact)
INGOT_DETAIL_UNARY(cos, scalar::cos(x), gives_inexact)
INGOT_DETAIL_UNARY(tan, scalar::tan(x), gives_inexact)
INGOT_DETAIL_UNARY(asin, scalar::asin(x), gives_inexact)
INGOT_DETAIL_UNARY(acos, scalar::acos(x), gives_inexact)
INGOT_DETAIL_UNARY(atan, scalar::atan(x), gives_inexact)
/// `sinh`, `cosh` and `tanh`, and their inverses `asinh`, `acosh` and `atanh`.
INGOT_DETAIL_UNARY(sinh, scalar::sinh(x), gives_inexact)
INGOT_DETAIL_UNARY(cosh, scalar::cosh(x), gives_inexact)
INGOT_DETAIL_UNARY(tanh, scalar::tanh(x), gives_inexact)
INGOT_DETAIL_UNARY(asinh, scalar::asinh(x), gives_inexact)
INGOT_DETAIL_UNARY(acosh, scalar::acosh(x), gives_inexact)
INGOT_DETAIL_UNARY(atanh, scalar::atanh(x), gives_inexact)
/// The error function, and `erfc`, which is `1 - erf(x)` without cancellation. Not for complex numbers.
INGOT_DETAIL_UNARY(erf, real_math::erf(x), gives_inexact, not_for_complex)
INGOT_DETAIL_UNARY(erfc, real_math::erfc(x), gives_inexact, not_for_complex)
/// `isnan`, `isfinite` and `isinf` test the value as it would be stored, and give bool.
INGOT_DETAIL_UNARY(isnan, scalar::is_nan(x), gives_bool)
INGOT_DETAIL_UNARY(isfinite, scalar::is_finite(x), gives_bool)
INGOT_DETAIL_UNARY(isinf, scalar::is_infinite(x), gives_bool)
/// Whether the sign bit is set, as it is in -0. Not for complex numbers.
INGOT_DETAIL_UNARY(signbit, scalar::sign_bit(x), gives_bool, not_for_complex)
/// Python's `x // y`: the quotient, rounded down. Not for complex numbers.
INGOT_DETAIL_BINARY(floor_divide, scalar::floored_quotient(x, y), counts_bool, not_for_complex)
/// C's remainder, which has the sign of `x`. Not for complex numbers.
INGOT_DETAIL_BINARY(fmod, scalar::truncated_remainder(x, y), counts_bool, not_for_complex)
/// `minimum` is the lesser of each pair and `maximum` the greater. A NaN wins.
INGOT_DETAIL_BINARY(minimum, scalar::extreme<false>(x, y), keeps_type)
INGOT_DETAIL_BINARY(maximum, scalar::extreme<true>(x, y), keeps_type)
/// The angle from -pi to pi whose tangent is `x / y`, in the quadrant that their signs give. Not for complex numbers.
INGOT_DETAIL_BINARY(atan2, real_math::atan2(x, y), gives_inexact, not_for_complex)
/// `sqrt(x * x + y * y)`, without overflow in the squares. Not for complex numbers.
INGOT_DETAIL_BINARY(hypot, scalar::hypot(x, y), gives_inexact, not_for_complex)
/// The magnitude of `x` with the sign of `y`. Not for complex numbers.
INGOT_DETAIL_BINARY(copysign, std::copysign(x, y), gives_inexact, not_for_complex)
/// `log(exp(x) + exp(y))`, without overflow. Not for complex numbers.
INGOT_DETAIL_BINARY(logaddexp, scalar::log_add_exp(x, y), gives_inexact, not_for_complex)

namespace detail {

struct pow_fn : rule<counts_bool, slow> {
  template <class T>
  static INGOT_INLINE T compute(T x, T y) {
    return scalar::power(x, y);
  }
};

template <class X>
concept signed_expression = expression<X> && std::is_signed_v<value_of<X>>;

/// `builtin`, with an integer's exponent checked: a scalar here, and an array of a signed type by the kernel.
template <class Function>
struct exponentiation {
  template <class X, class Y>
  static auto apply(const char* name, X&& x, Y&& y) {
    constexpr bool of_integers = std::is_integral_v<input_t<Function, X, Y>>;
    [[maybe_unused]] constexpr const char* problem =
        "pow: an integer cannot be raised to a negative integer power; cast the base to a floating-point type";
    if constexpr (of_integers && !expression<Y>) {
      if (scalar::is_negative(y) && x.size() != 0) fail<value_error>(problem);
    }
    if constexpr (of_integers && signed_expression<Y>) {
      return builtin<Function>::apply(name, std::forward<X>(x),
                                      detail::required<is_not_negative>(problem, std::forward<Y>(y)));
    } else {
      return builtin<Function>::apply(name, std::forward<X>(x), std::forward<Y>(y));
    }
  }
};

}  // namespace detail

/// `x` to the power `y`. `pow(x, 0.5)` follows IEEE 754: inf at -inf, and 0 at -0. An integer to a negative integer
/// power is a `value_error`: at once for a scalar `y`, and otherwise no later than the next wait.
INGOT_DETAIL_BINARY_NAME(pow, pow, exponentiation)

// NumPy's older names.
#define INGOT_DETAIL_ALIAS(alias, name)     \
  template <expression X>                   \
  auto alias(X&& x) {                       \
    return ingot::name(std::forward<X>(x)); \
  }
/// `absolute` is `abs`, and `conjugate` is `conj`.
INGOT_DETAIL_ALIAS(absolute, abs)
INGOT_DETAIL_ALIAS(conjugate, conj)
/// `arcsin`, `arccos`, `arctan`, `arcsinh`, `arccosh` and `arctanh` are `asin` to `atanh`.
INGOT_DETAIL_ALIAS(arcsin, asin)
INGOT_DETAIL_ALIAS(arccos, acos)
INGOT_DETAIL_ALIAS(arctan, atan)
INGOT_DETAIL_ALIAS(arcsinh, asinh)
INGOT_DETAIL_ALIAS(arccosh, acosh)
INGOT_DETAIL_ALIAS(arctanh, atanh)
#undef INGOT_DETAIL_ALIAS
/// `arctan2` is `atan2`, and `power` is `pow`.
INGOT_DETAIL_BINARY_NAME(arctan2, atan2, builtin)
INGOT_DETAIL_BINARY_NAME(power, pow, exponentiation)

namespace detail {

struct square_fn : counts_bool {
  static constexpr bool multiplies = true;
  template <class T>
  static INGOT_INLINE T compute(T x) {
    return scalar::multiply_alone(x, x);
  }
};

struct fma_fn : rule<keeps_type, not_for_bool> {
  template <class T>
  static INGOT_INLINE T compute(T a, T b, T c) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::fma(a, b, c);
    } else {
      return scalar::add(scalar::multiply(a, b), c);
    }
  }
};

struct clip_fn : keeps_type {
  template <class T>
  static INGOT_INLINE T compute(T x, T low, T high) {
    if constexpr (is_complex<T>) {
      return complex_math<T>::clip(x, low, high);
    } else {
      return scalar::extreme<false>(scalar::extreme<true>(x, low), high);
    }
  }
};

/// A limit of `clip`. An integer scalar past the range of an integer `T` on its own side limits nothing.
template <class T, bool Upper, class X>
decltype(auto) clip_limit(X&& x) {
  if constexpr (is_integer<T> && is_integer<std::remove_cvref_t<X>>) {
    constexpr T end = Upper ? scalar::highest<T> : scalar::lowest<T>;
    return (Upper ? scalar::less(end, x) : scalar::less(x, end)) ? T{end} : detail::scalar_as<T>("clip", x);
  } else {
    return std::forward<X>(x);
  }
}

/// `Stored` is the type whose neighbours count, which for half is not the one that it computes in.
template <class Stored>
struct nextafter_fn : rule<gives_inexact, not_for_complex> {
  template <class T>
  static INGOT_INLINE T compute(T x, T y) {
    return detail::convert<T>(scalar::next_after(detail::convert<Stored>(x), detail::convert<Stored>(y)));
  }
};

template <class T>
struct isclose_op {
  bitwise<real_t<T>> relative, absolute;
  bool equal_nan;

  template <class A, class B>
  INGOT_INLINE bool operator()(A a, B b) const {
    const T x = detail::convert<T>(a);
    const T y = detail::convert<T>(b);
    const real_t<T> allowed = absolute.value + relative.value * scalar::absolute(y);
    return (scalar::absolute(x - y) <= allowed && scalar::is_finite(y)) || x == y ||
           (equal_nan && scalar::is_nan(x) && scalar::is_nan(y));
  }
  bool operator==(const isclose_op&) const = default;
};

template <class T>
struct where_op {
  template <class Condition, class A, class B>
  INGOT_INLINE T operator()(Condition condition, A a, B b) const {
    return detail::convert<bool>(condition) ? detail::convert<T>(a) : detail::convert<T>(b);
  }
  bool operator==(const where_op&) const = default;
};

struct choice {
  template <class Condition, class A, class B>
  static auto apply(const char* name, Condition&& condition, A&& a, B&& b) {
    using result = common_t<A, B>;
    return detail::apply_expression<result>(
        name, where_op<compute_t<result>>{},
        detail::operand_node<bool>(name, detail::as_stored(std::forward<Condition>(condition))),
        detail::operand_node<result>(name, std::forward<A>(a)), detail::operand_node<result>(name, std::forward<B>(b)));
  }
};

}  // namespace detail

/// `x * x`, with `x` computed once.
template <expression X>
auto square(X&& x) {
  return detail::call_operation<detail::builtin<detail::square_fn>>("square", std::forward<X>(x));
}

/// `minimum(maximum(x, low), high)`.
template <class X, class Low, class High>
  requires detail::operands<X, Low, High>
auto clip(X&& x, Low&& low, High&& high) {
  using result = detail::common_t<X, Low, High>;
  return detail::call_operation<detail::builtin<detail::clip_fn>>(
      "clip", std::forward<X>(x), detail::clip_limit<result, false>(std::forward<Low>(low)),
      detail::clip_limit<result, true>(std::forward<High>(high)));
}

/// `a * b + c` in the promoted type, which for real numbers is rounded only once.
template <class A, class B, class C>
  requires detail::operands<A, B, C>
auto fma(A&& a, B&& b, C&& c) {
  return detail::call_operation<detail::builtin<detail::fma_fn>>("fma", std::forward<A>(a), std::forward<B>(b),
                                                                 std::forward<C>(c));
}

/// The value of the result type that follows `x` in the direction of `y`. Not for complex numbers.
template <class X, class Y>
  requires detail::operands<X, Y>
auto nextafter(X&& x, Y&& y) {
  using function = detail::nextafter_fn<detail::input_t<detail::gives_inexact, X, Y>>;
  return detail::call_operation<detail::builtin<function>>("nextafter", std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `|a - b| <= atol + rtol * |b|`, or the two are the same infinity.
template <class A, class B>
  requires detail::operands<A, B>
auto isclose(A&& a, B&& b, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) {
  using promoted = detail::quotient_t<detail::common_t<A, B>>;
  static_assert(detail::check_numbers<promoted>());
  using real_type = detail::real_t<detail::compute_t<promoted>>;
  const detail::isclose_op<detail::compute_t<promoted>> op{
      {static_cast<real_type>(rtol)}, {static_cast<real_type>(atol)}, equal_nan};
  return detail::apply_expression<bool>(
      "isclose", op, detail::compared_node<promoted>("isclose", detail::as_stored(std::forward<A>(a))),
      detail::compared_node<promoted>("isclose", detail::as_stored(std::forward<B>(b))));
}

/// `a` where the condition holds and `b` elsewhere. As in NumPy, both are computed everywhere.
template <class Condition, class A, class B>
  requires detail::any_operands<Condition, A, B>
auto where(Condition&& condition, A&& a, B&& b) {
  return detail::call_operation<detail::choice>("where", std::forward<Condition>(condition), std::forward<A>(a),
                                                std::forward<B>(b));
}

/// NumPy's `astype`. It rounds to `T` even in the middle of a fused expression.
template <class T, expression X>
auto cast(X&& x) {
  static_assert(detail::is_element<T>,
                "Ingot: cast needs an element type: bool, an integer, a floating-point or a complex type");
  if constexpr (std::is_same_v<T, bool> && detail::is_unrounded<X>) {
    return detail::apply_expression<T>("cast", detail::cast_op<T>{},
                                       detail::node_of(detail::as_stored(std::forward<X>(x))));
  } else {
    return detail::apply_expression<T>("cast", detail::cast_op<T>{}, detail::node_of(std::forward<X>(x)));
  }
}

}  // namespace ingot::inline INGOT_ABI
