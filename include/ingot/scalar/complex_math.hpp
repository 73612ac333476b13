// Complex functions with NumPy's branch cuts and special values. libcu++'s own lose digits: its square root of -1 has a
// real part. The inverse functions follow Kahan, "Branch cuts for complex elementary functions" (1987).
#pragma once

#include "math.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T>
struct complex_math {
  using real = typename T::value_type;

  static INGOT_INLINE T multiply(T a, T b) {
    return T(times(a.real(), b.real()) - times(a.imag(), b.imag()),
             times(a.real(), b.imag()) + times(a.imag(), b.real()));
  }

  static INGOT_INLINE real times(real a, real b) { return scalar::multiply_alone(a, b); }

  /// Smith's method, which does not square the divisor.
  static INGOT_FN T divide(T a, T b) {
    if (std::fabs(b.real()) >= std::fabs(b.imag())) {
      if (b.real() == 0) return T(a.real() / std::fabs(b.real()), a.imag() / std::fabs(b.real()));
      const real ratio = b.imag() / b.real();
      const real scale = 1 / (b.real() + times(b.imag(), ratio));
      return T(times(a.real() + times(a.imag(), ratio), scale), times(a.imag() - times(a.real(), ratio), scale));
    }
    const real ratio = b.real() / b.imag();
    const real scale = 1 / (b.imag() + times(b.real(), ratio));
    return T(times(times(a.real(), ratio) + a.imag(), scale), times(times(a.imag(), ratio) - a.real(), scale));
  }

  static INGOT_FN T reciprocal(T z) {
    const bool wide = std::fabs(z.imag()) <= std::fabs(z.real());
    const real ratio = wide ? z.imag() / z.real() : z.real() / z.imag();
    const real divisor = wide ? z.real() + z.imag() * ratio : z.real() * ratio + z.imag();
    return wide ? T(1 / divisor, -ratio / divisor) : T(ratio / divisor, -1 / divisor);
  }

  static INGOT_FN T sign(T z) {
    const bool far_x = scalar::is_infinite(z.real());
    const bool far_y = scalar::is_infinite(z.imag());
    if (far_x != far_y) return far_x ? T(std::copysign(one, z.real()), 0) : T(0, std::copysign(one, z.imag()));
    const real length = scalar::absolute(z);
    return length == 0 ? T(0, 0) : T(z.real() / length, z.imag() / length);
  }

  /// Unlike `maximum` and `minimum`, it looks at a limit's imaginary part only to break a tie, even if that is NaN.
  static INGOT_FN T clip(T z, T low, T high) {
    const auto below = [](T a, T b) { return a.real() == b.real() ? a.imag() < b.imag() : a.real() < b.real(); };
    const T raised = scalar::is_nan(z) || below(low, z) ? z : low;
    return scalar::is_nan(raised) || below(raised, high) ? raised : high;
  }

  static INGOT_FN T power(T base, T exponent) {
    const real n = exponent.real();
    if (exponent == T(0, 0)) return T(1, 0);
    if (base == T(0, 0)) return n > 0 ? T(0, 0) : T(+nan, +nan);
    if (exponent.imag() != 0 || n != std::trunc(n) || std::fabs(n) >= 100) return exp(exponent * log(base));
    if (n == 1) return base;
    if (n == 2 || n == 3) return multiply(base, n == 2 ? base : multiply(base, base));
    T result(1, 0);
    for (auto rest = static_cast<unsigned>(std::fabs(n)); rest != 0; rest >>= 1U) {
      if ((rest & 1U) != 0) result = multiply(result, base);
      base = multiply(base, base);
    }
    return n < 0 ? divide(T(1, 0), result) : result;
  }

  static INGOT_FN T sqrt(T z) {
    const real y = z.imag();
    if (scalar::is_infinite(y)) return T(std::fabs(y), y);
    if (z == T(0, 0)) return T(0, y);
    const real size = span(z);
    const real root_scale = size > large ? real{0.5} : size < small ? large : one;
    const real x = std::fabs(z.real()) * root_scale * root_scale;
    const real major = std::sqrt((x + std::hypot(x, y * root_scale * root_scale)) / 2) / root_scale;
    const real minor = std::fabs(y) / (2 * major);
    return z.real() < 0 ? T(minor, std::copysign(major, y)) : T(major, std::copysign(minor, y));
  }

  static INGOT_FN T exp(T z) {
    if (z.imag() == 0) return T(std::exp(z.real()), z.imag());
    if (scalar::is_infinite(z.real()) && !scalar::is_finite(z.imag()))
      return z.real() < 0 ? T(0, 0) : T(z.real(), +nan);
    return scaled_exp(z.real(), std::cos(z.imag()), std::sin(z.imag()));
  }
  static INGOT_FN T exp2(T z) { return exp(z * +ln2); }
  static INGOT_FN T expm1(T z) {
    const real half_sine = std::sin(z.imag() / 2);
    return T(std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
             std::exp(z.real()) * std::sin(z.imag()));
  }

  static INGOT_FN T log(T z) { return T(log_length(z), std::atan2(z.imag(), z.real())); }
  static INGOT_FN T log1p(T z) {
    const T moved(z.real() + 1, z.imag());
    if (!(span(z) < real{0.25})) return log(moved);
    return T(std::log1p(z.real() * (z.real() + 2) + z.imag() * z.imag()) / 2, std::atan2(moved.imag(), moved.real()));
  }
  static INGOT_FN T log2(T z) { return log(z) * static_cast<real>(1.4426950408889634074); }
  static INGOT_FN T log10(T z) { return log(z) * static_cast<real>(0.43429448190325182765); }

  static INGOT_FN T sinh(T z) {
    const real x = z.real();
    const real y = z.imag();
    if (y == 0) return T(std::sinh(x), y);
    if (!scalar::is_finite(y)) return T(x == 0 || scalar::is_infinite(x) ? x : +nan, +nan);
    if (std::fabs(x) > flat) return scaled_exp(std::fabs(x), std::copysign(one, x) * std::cos(y) / 2, std::sin(y) / 2);
    return T(std::sinh(x) * std::cos(y), std::cosh(x) * std::sin(y));
  }

  static INGOT_FN T cosh(T z) {
    const real x = z.real();
    const real y = z.imag();
    if (y == 0) return T(std::cosh(x), std::copysign(one, x) * y);
    if (!scalar::is_finite(y)) return T(scalar::is_infinite(x) ? std::fabs(x) : +nan, x == 0 ? x : +nan);
    if (std::fabs(x) > flat) return scaled_exp(std::fabs(x), std::cos(y) / 2, std::copysign(one, x) * std::sin(y) / 2);
    return T(std::cosh(x) * std::cos(y), std::sinh(x) * std::sin(y));
  }

  static INGOT_FN T tanh(T z) {
    const real x = z.real();
    const real y = z.imag();
    if (y == 0) return T(std::tanh(x), y);
    if (!scalar::is_finite(y)) return scalar::is_infinite(x) ? T(std::copysign(one, x), 0) : T(x == 0 ? x : +nan, +nan);
    if (std::fabs(x) > flat)
      return T(std::copysign(one, x), 4 * std::sin(y) * std::cos(y) * std::exp(-2 * std::fabs(x)));
    const real tangent = std::tan(y);
    const real sine = std::sinh(x);
    const real secant_squared = 1 + tangent * tangent;
    const real divisor = 1 + secant_squared * sine * sine;
    return T(secant_squared * std::cosh(x) * sine / divisor, tangent / divisor);
  }

  static INGOT_FN T sin(T z) { return mirrored(sinh(mirrored(z))); }
  static INGOT_FN T cos(T z) { return cosh(T(-z.imag(), z.real())); }
  static INGOT_FN T tan(T z) { return mirrored(tanh(mirrored(z))); }

  static INGOT_FN T asin(T z) {
    const real x = z.real();
    const real y = z.imag();
    if (span(z) > large) return T(std::atan2(x, std::fabs(y)), std::copysign(log_length(z) + ln2, y));
    if (x == 0) return T(x, std::asinh(y));
    const T below = sqrt(T(1 - x, -y));
    const T above = sqrt(T(1 + x, y));
    return T(std::atan2(x, multiply(below, above).real()),
             std::copysign(std::asinh(multiply(scalar::conjugate(below), above).imag()), y));
  }

  static INGOT_FN T acos(T z) {
    const real x = z.real();
    const real y = z.imag();
    if (span(z) > large) return T(std::atan2(std::fabs(y), x), std::copysign(log_length(z) + ln2, -y));
    if (x == 0) return T(+half_pi, -std::asinh(y));
    const T below = sqrt(T(1 - x, -y));
    const T above = sqrt(T(1 + x, y));
    return T(2 * std::atan2(below.real(), above.real()),
             std::copysign(std::asinh(multiply(scalar::conjugate(above), below).imag()), -y));
  }

  static INGOT_FN T atanh(T z) {
    const real x = std::fabs(z.real());
    const real y = z.imag();
    if (span(z) > large) {
      const real along = scalar::is_infinite(z) ? 0 : reciprocal(z).real();
      return T(std::copysign(along, z.real()), scalar::is_nan(y) ? y : std::copysign(half_pi, y));
    }
    if (x == 0) return T(z.real(), std::atan(y));
    const real along = x == 1 && std::fabs(y) < small ? (ln2 - std::log(std::fabs(y))) / 2
                                                      : std::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return T(std::copysign(along, z.real()), std::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
  }

  static INGOT_FN T atan(T z) { return mirrored(atanh(mirrored(z))); }
  static INGOT_FN T asinh(T z) { return mirrored(asin(mirrored(z))); }
  static INGOT_FN T acosh(T z) {
    const T turned = acos(z);
    return T(std::fabs(turned.imag()), std::copysign(turned.real(), z.imag()));
  }

 private:
  // A kernel cannot bind a reference to these, so a unary plus copies them where a callee would.
  static constexpr real one = 1;
  static constexpr real nan = std::numeric_limits<real>::quiet_NaN();
  static constexpr real ln2 = scalar::ln2<real>;
  static constexpr real half_pi = static_cast<real>(1.57079632679489661923);
  static constexpr real small = std::numeric_limits<real>::epsilon();
  static constexpr real large = 1 / small;  // Beside it, 1 is lost.
  static constexpr real flat = 22;          // Past it, `exp(-x)` is lost beside `exp(x)`.

  static INGOT_INLINE T mirrored(T z) { return T(z.imag(), z.real()); }

  /// The larger magnitude of the two parts, ignoring a NaN.
  static INGOT_INLINE real span(T z) { return std::fmax(std::fabs(z.real()), std::fabs(z.imag())); }

  /// `exp(x) * (c, s)`, also where `exp(x)` alone would overflow.
  static INGOT_FN T scaled_exp(real x, real c, real s) {
    const real first = std::exp(x > flat ? x / 2 : x);
    const real second = x > flat ? first : one;
    return T(first * c * second, first * s * second);
  }

  static INGOT_FN real log_length(T z) {
    const real major = span(z);
    if (major > large) return std::log(scalar::absolute(z / real{2})) + ln2;
    if (major < small) return std::log(scalar::absolute(z * +large)) - std::log(large);
    if (major < real{0.5} || major > 2 || scalar::is_nan(z)) return std::log(scalar::absolute(z));
    const real minor = std::fmin(std::fabs(z.real()), std::fabs(z.imag()));
    return std::log1p((major - 1) * (major + 1) + minor * minor) / 2;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
