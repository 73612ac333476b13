// Elementwise functions of signal and image processing, and those that bring values into a range.
#pragma once

#include <optional>

#include "math.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class T>
inline constexpr T half_turn = static_cast<T>(3.141592653589793238462643383279502884L);

template <bool ToDegrees>
struct angle_unit_fn : rule<gives_inexact, not_for_complex> {
  template <class T>
  static INGOT_INLINE T compute(T x) {
    return scalar::multiply_alone(x, ToDegrees ? 180 / half_turn<T> : half_turn<T> / 180);
  }
};

struct sinc_fn : gives_quotient {
  template <class T>
  static INGOT_INLINE T compute(T x) {
    const T y = scalar::multiply(x, detail::convert<T>(+half_turn<real_t<T>>));
    return y == T{} ? T{1} : scalar::divide(scalar::sin(y), y);
  }
};

struct expit_fn : rule<gives_quotient, not_for_complex> {
  template <class T>
  static INGOT_INLINE T compute(T x) {
    return 1 / (1 + std::exp(-x));
  }
};

struct heaviside_fn : rule<gives_inexact, not_for_complex> {
  template <class T>
  static INGOT_INLINE T compute(T x, T at_zero) {
    return x > 0 ? T{1} : x < 0 ? T{0} : x == 0 ? at_zero : x;
  }
};

template <class Real>
struct nan_to_num_op {
  bitwise<Real> nan, above, below;

  template <class T>
  INGOT_INLINE T operator()(T x) const {
    if constexpr (is_complex<T>) {
      return T((*this)(x.real()), (*this)(x.imag()));
    } else {
      return scalar::is_finite(x) ? x : x > 0 ? above.value : x < 0 ? below.value : nan.value;
    }
  }
  bool operator==(const nan_to_num_op&) const = default;
};

template <class T>
struct saturate_op {
  template <class From>
  INGOT_INLINE compute_t<T> operator()(From x) const {
    if constexpr (is_floating<T>) {
      using wide = std::conditional_t<fits_float<From> && sizeof(T) <= 4, float, double>;
      constexpr wide most = float_format<T>::most;
      const auto y = static_cast<wide>(x);
      return cast_op<T>{}(y > most ? most : y < -most ? -most : y);
    } else {
      constexpr T least = scalar::lowest<T>, most = scalar::highest<T>;
      if constexpr (std::is_floating_point_v<From>) {
        const From y = std::rint(x);  // As a `From`, `most` is exact or one too many.
        return y >= static_cast<From>(most)    ? most
               : y <= static_cast<From>(least) ? least
               : scalar::is_nan(y)             ? T{0}
                                               : static_cast<T>(y);
      } else {
        return scalar::less(most, +x) ? most : scalar::less(+x, least) ? least : static_cast<T>(x);
      }
    }
  }
  bool operator==(const saturate_op&) const = default;
};

}  // namespace detail

/// Degrees as radians.
template <expression X, detail::absent... None>
auto deg2rad(const X& x, None...) {
  return detail::call_operation<detail::builtin<detail::angle_unit_fn<false>>>("deg2rad", x);
}

/// Radians as degrees.
template <expression X, detail::absent... None>
auto rad2deg(const X& x, None...) {
  return detail::call_operation<detail::builtin<detail::angle_unit_fn<true>>>("rad2deg", x);
}

/// `sin(pi * x) / (pi * x)`, and 1 at 0.
template <expression X, detail::absent... None>
auto sinc(const X& x, None...) {
  return detail::call_operation<detail::builtin<detail::sinc_fn>>("sinc", x);
}

/// SciPy's logistic function, `1 / (1 + exp(-x))`.
template <expression X, detail::absent... None>
auto expit(const X& x, None...) {
  return detail::call_operation<detail::builtin<detail::expit_fn>>("expit", x);
}

/// The same as `expit`.
template <expression X, detail::absent... None>
auto sigmoid(const X& x, None...) {
  return ingot::expit(x);
}

/// 0 where `x` is negative, 1 where it is positive, and `at_zero` where it is 0.
template <class X, class Y, detail::absent... None>
  requires detail::operands<X, Y>
auto heaviside(const X& x, const Y& at_zero, None...) {
  return detail::call_operation<detail::builtin<detail::heaviside_fn>>("heaviside", detail::as_stored(x), at_zero);
}

/// Replaces NaN, by default with 0, and the infinities, by default with the largest finite values of the type.
template <expression X>
auto nan_to_num(const X& x, [[maybe_unused]] double nan, [[maybe_unused]] std::optional<double> posinf = {},
                [[maybe_unused]] std::optional<double> neginf = {}) {
  static_assert(detail::check_numbers<detail::value_of<X>>());
  using real = detail::real_t<detail::value_of<X>>;
  if constexpr (std::is_integral_v<real>) {
    return ingot::lazy(x);
  } else {
    constexpr double most = detail::float_format<real>::most;
    constexpr detail::cast_op<real> rounded;
    const detail::nan_to_num_op<detail::compute_t<real>> op{
        {rounded(nan)}, {rounded(posinf.value_or(most))}, {rounded(neginf.value_or(-most))}};
    return detail::apply_expression<detail::value_of<X>>("nan_to_num", op, detail::node_of(detail::as_stored(x)));
  }
}
template <expression X, detail::absent... None>
auto nan_to_num(const X& x, None...) {
  return ingot::nan_to_num(x, 0.0);
}

/// The finite value of `T` that is nearest to each element, with ties to even, as OpenCV's function of this name gives.
/// NaN becomes the integer 0, and stays NaN in a floating-point type.
template <class T, expression X, detail::absent... None>
auto saturate_cast(const X& x, None...) {
  constexpr bool takes = (detail::is_integer<T> || detail::is_floating<T>) && !detail::is_complex<detail::value_of<X>>;
  static_assert(takes, "Ingot: saturate_cast takes real values to an integer or a floating-point type; else use cast");
  if constexpr (takes) {
    return detail::apply_expression<T>("saturate_cast", detail::saturate_op<T>{}, detail::node_of(x));
  } else {
    return detail::refused_expression();
  }
}

}  // namespace ingot::inline INGOT_ABI
