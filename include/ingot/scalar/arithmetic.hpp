// Scalar arithmetic with NumPy's results where C++ leaves them undefined or defines them otherwise.
#pragma once

#include <cmath>
#include <limits>

#include "../core/dtype.hpp"

namespace ingot::inline INGOT_ABI::detail::scalar {

/// An unsigned type in which arithmetic on `T` wraps instead of overflowing.
template <class T>
using wrapping_t = std::conditional_t<(sizeof(T) > 4), std::uint64_t, std::uint32_t>;

template <class T>
INGOT_INLINE wrapping_t<T> bits(T x) {
  return static_cast<wrapping_t<T>>(x);  // NOLINT(bugprone-signed-char-misuse)
}

// Constants, since a kernel cannot call numeric_limits.
template <class T>
inline constexpr T highest =
    std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
template <class T>
inline constexpr T lowest = std::is_floating_point_v<T> ? static_cast<T>(-highest<T>) : std::numeric_limits<T>::min();

template <class T>
INGOT_INLINE bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class T>
INGOT_INLINE bool is_finite(T x) {
  if constexpr (is_complex<T>) {
    return scalar::is_finite(x.real()) && scalar::is_finite(x.imag());
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::fabs(x) < highest<T>;
  } else {
    return true;
  }
}

template <class T>
INGOT_INLINE bool is_infinite(T x) {
  if constexpr (is_complex<T>) {
    return scalar::is_infinite(x.real()) || scalar::is_infinite(x.imag());
  } else {
    return !scalar::is_finite(x) && !scalar::is_nan(x);
  }
}

template <class T>
INGOT_INLINE bool is_negative([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>) {
    return x < 0;
  } else {
    return false;
  }
}

template <class T>
INGOT_INLINE T add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(scalar::bits(a) + scalar::bits(b));
  } else {
    return a + b;
  }
}

template <class T>
INGOT_INLINE T subtract(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(scalar::bits(a) - scalar::bits(b));
  } else {
    return a - b;
  }
}

template <class T>
INGOT_INLINE T multiply(T a, T b) {
  if constexpr (std::is_same_v<T, bool>) {
    return a && b;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(scalar::bits(a) * scalar::bits(b));
  } else if constexpr (is_complex<T>) {
    return complex_math<T>::multiply(a, b);
  } else {
    return a * b;
  }
}

template <class T>
INGOT_INLINE T divide(T a, T b) {
  if constexpr (is_complex<T>) {
    return complex_math<T>::divide(a, b);
  } else {
    return a / b;
  }
}

/// Hides where a value came from, so that no multiply-add contracts across it.
template <class T>
INGOT_INLINE T sealed(T x) {
  if constexpr (is_complex<T>) {
    return T(scalar::sealed(x.real()), scalar::sealed(x.imag()));
#ifdef __CUDA_ARCH__
  } else if constexpr (std::is_same_v<T, float>) {
    return __fadd_rn(x, -0.0F);
  } else if constexpr (std::is_same_v<T, double>) {
    return __dadd_rn(x, -0.0);
#elif defined(__x86_64__) && (defined(__FMA__) || defined(__FMA4__))
  } else if constexpr (std::is_floating_point_v<T>) {
    asm("" : "+x"(x));
    return x;
#elif !defined(__x86_64__)  // Without those instructions, nothing can contract.
  } else if constexpr (std::is_floating_point_v<T>) {
    const volatile T rounded = x;
    return rounded;
#endif
  } else {
    return x;
  }
}

/// A product, a sum and a difference that are always rounded on their own. On the GPU they cost no extra instruction.
template <class T>
INGOT_INLINE T multiply_alone(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    return __fmul_rn(a, b);
  } else if constexpr (std::is_same_v<T, double>) {
    return __dmul_rn(a, b);
  } else {
    return scalar::multiply(a, b);
  }
#else
  return scalar::sealed(scalar::multiply(a, b));
#endif
}

template <class T>
INGOT_INLINE T add_alone(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    return __fadd_rn(a, b);
  } else if constexpr (std::is_same_v<T, double>) {
    return __dadd_rn(a, b);
  } else
#endif
    return scalar::add(a, b);
}

template <class T>
INGOT_INLINE T subtract_alone(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return scalar::add_alone(a, -b);
  } else {
    return scalar::subtract(a, b);
  }
}

template <class T>
INGOT_INLINE T negate(T x) {
#ifdef __CUDA_ARCH__
  // When a 16-bit negation or absolute value is widened, ptxas forgets that -32768 wraps.
  if constexpr (std::is_same_v<T, std::int16_t>) {
    int wide;
    asm("neg.s32 %0, %1;" : "=r"(wide) : "r"(int{x}));
    return static_cast<T>(wide);
  } else if constexpr (std::is_integral_v<T>) {
#else
  if constexpr (std::is_integral_v<T>) {
#endif
    return scalar::subtract(T{0}, x);
  } else {
    return -x;
  }
}

/// `a < b` on the true values, whatever the signedness. Complex numbers order by real part, then imaginary.
template <class A, class B>
INGOT_INLINE bool less(A a, B b) {
  if constexpr (is_complex<A>) {
    return (a.real() < b.real() && !scalar::is_nan(a.imag()) && !scalar::is_nan(b.imag())) ||
           (a.real() == b.real() && a.imag() < b.imag());
  } else if constexpr (std::is_signed_v<A> == std::is_signed_v<B>) {
    return a < b;
  } else {
    return scalar::is_negative(a) ||
           (!scalar::is_negative(b) && static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b));
  }
}

template <class A, class B>
INGOT_INLINE bool equal(A a, B b) {
  if constexpr (std::is_signed_v<A> == std::is_signed_v<B>) {
    return a == b;
  } else {
    return !scalar::is_negative(a) && !scalar::is_negative(b) &&
           static_cast<std::uint64_t>(a) == static_cast<std::uint64_t>(b);
  }
}

/// The larger or smaller of two values, and NaN if either is.
template <bool Larger, class T>
INGOT_INLINE T extreme(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) {
    float result;
    if constexpr (Larger) {
      asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    } else {
      asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    }
    return result;
  } else
#elif !defined(__CUDA_ARCH__)
  if constexpr (std::is_floating_point_v<T>) {
    const T ordered = (Larger ? b < a : a < b) ? a : b;  // With no branch, so that it can be in vectors.
    return scalar::is_nan(a) ? a : ordered;
  } else
#endif
    return scalar::is_nan(a) || (Larger ? scalar::less(b, a) : scalar::less(a, b)) ? a : b;
}

/// `std::fmod`, several times as fast where a processor has the instruction. The quotient is right, or one too large
/// where the division rounded up to it, and both remainders are exact.
template <class T>
T fmod_by_fma(T a, T b) {
  const T quotient = std::trunc(std::fabs(a / b)), rest = std::fma(-quotient, std::fabs(b), std::fabs(a));
  if (!(quotient * std::numeric_limits<T>::epsilon() < 1 && std::fabs(rest) < std::fabs(b))) return std::fmod(a, b);
  return std::copysign(rest < 0 ? rest + std::fabs(b) : rest, a);
}

/// The remainder with the dividend's sign. An integer divided by 0 leaves 0.
template <class T>
INGOT_INLINE T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1)) ? T{0} : static_cast<T>(a % b);
  } else {
#if defined(__FMA__) && !defined(__CUDA_ARCH__)
    return scalar::fmod_by_fma(a, b);
#else
    return std::fmod(a, b);
#endif
  }
}

/// The remainder with the divisor's sign.
template <class T>
INGOT_INLINE T floored_remainder(T a, T b) {
  const T rest = scalar::truncated_remainder(a, b);
  if constexpr (std::is_integral_v<T>) {
    return rest != 0 && scalar::is_negative(rest) != scalar::is_negative(b) ? static_cast<T>(rest + b) : rest;
  } else {
    if (rest == 0) return std::copysign(T{0}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
}

/// The quotient that goes with `floored_remainder`.
template <class T>
INGOT_INLINE T floored_quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return scalar::negate(a);
    const bool round_down = a % b != 0 && scalar::is_negative(a) != scalar::is_negative(b);
    return static_cast<T>(a / b - (round_down ? 1 : 0));
  } else {
    if (b == 0) return a / b;
    // `floor(a / b)` would be one too many whenever the division rounds up to a whole number.
    const T rest = scalar::truncated_remainder(a, b);
    const T nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? T{1} : T{0});
    if (nearly == 0) return std::copysign(T{0}, a / b);
    const T below = std::floor(nearly);
    return nearly - below > T{0.5} ? below + 1 : below;
  }
}

/// Wraps on overflow. `pow` refuses a negative exponent.
template <class T>
INGOT_INLINE T integer_power(T base, T exponent) {
  T result = 1;
  for (auto rest = scalar::bits(exponent); rest != 0; rest >>= 1U) {
    if ((rest & 1U) != 0) result = scalar::multiply(result, base);
    base = scalar::multiply(base, base);
  }
  return result;
}

/// Shifts by a negative count, or by the width or more, shift everything out.
template <class T>
INGOT_INLINE T shift_left(T x, T count) {
  return scalar::bits(count) < 8 * sizeof(T) ? static_cast<T>(scalar::bits(x) << count) : T{0};
}
template <class T>
INGOT_INLINE T shift_right(T x, T count) {
  return static_cast<T>(scalar::bits(count) < 8 * sizeof(T) ? x >> count
                        : scalar::is_negative(x)            ? static_cast<T>(-1)
                                                            : T{0});
}

template <class T>
INGOT_INLINE T hypot(T x, T y) {
#ifdef __CUDA_ARCH__
  // CUDA's rounds up a leg beside which the other is lost, and so takes the largest double to infinity.
  if constexpr (std::is_same_v<T, double>) {
    if (std::fabs(y) < std::fabs(x) * 0x1p-27) return std::fabs(x);
    if (std::fabs(x) < std::fabs(y) * 0x1p-27) return std::fabs(y);
  }
#else
  // Where the squares neither overflow nor lose bits, this is within an ulp, at a fifth of the library's cost.
  const double squares = scalar::multiply_alone<double>(x, x) + scalar::multiply_alone<double>(y, y);
  if (squares > 0x1p-960 && squares < highest<double>) return static_cast<T>(std::sqrt(squares));
#endif
  return std::hypot(x, y);
}

template <class T>
INGOT_INLINE real_t<T> absolute(T x) {
  if constexpr (is_complex<T>) {
    return scalar::hypot(x.real(), x.imag());
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::fabs(x);
  } else {
    return scalar::is_negative(x) ? scalar::negate(x) : x;
  }
}

template <class T>
INGOT_INLINE real_t<T> absolute_square(T x) {
  if constexpr (is_complex<T>) {
    return x.real() * x.real() + x.imag() * x.imag();
  } else {
    return x * x;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::scalar
