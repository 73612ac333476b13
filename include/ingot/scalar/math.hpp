// Mathematical functions of one value, for every kind of element that NumPy gives them to.
#pragma once

#include <cmath>
#include <cstring>

#include "arithmetic.hpp"
#include "vector_math.hpp"

namespace ingot::inline INGOT_ABI::detail::scalar {

template <class T>
inline constexpr T ln2 = static_cast<T>(0.693147180559945309417232121458176568L);

#define INGOT_DETAIL_ANALYTIC(name)    \
  template <class T>                   \
  INGOT_INLINE T name(T x) {           \
    if constexpr (is_complex<T>) {     \
      return complex_math<T>::name(x); \
    } else {                           \
      return real_math::name(x);       \
    }                                  \
  }
INGOT_DETAIL_ANALYTIC(sqrt)
INGOT_DETAIL_ANALYTIC(exp)
INGOT_DETAIL_ANALYTIC(exp2)
INGOT_DETAIL_ANALYTIC(expm1)
INGOT_DETAIL_ANALYTIC(log)
INGOT_DETAIL_ANALYTIC(log1p)
INGOT_DETAIL_ANALYTIC(log2)
INGOT_DETAIL_ANALYTIC(log10)
INGOT_DETAIL_ANALYTIC(sin)
INGOT_DETAIL_ANALYTIC(cos)
INGOT_DETAIL_ANALYTIC(tan)
INGOT_DETAIL_ANALYTIC(asin)
INGOT_DETAIL_ANALYTIC(acos)
INGOT_DETAIL_ANALYTIC(atan)
INGOT_DETAIL_ANALYTIC(sinh)
INGOT_DETAIL_ANALYTIC(cosh)
INGOT_DETAIL_ANALYTIC(tanh)
INGOT_DETAIL_ANALYTIC(asinh)
INGOT_DETAIL_ANALYTIC(acosh)
INGOT_DETAIL_ANALYTIC(atanh)
#undef INGOT_DETAIL_ANALYTIC

// Integers are whole already, and might not survive a trip through floating point.
#define INGOT_DETAIL_ROUNDING(name)                       \
  template <class T>                                      \
  INGOT_INLINE T name(T x) {                              \
    if constexpr (std::is_integral_v<T>) {                \
      return x;                                           \
    } else if constexpr (is_complex<T>) {                 \
      return T(std::name(x.real()), std::name(x.imag())); \
    } else {                                              \
      return std::name(x);                                \
    }                                                     \
  }
INGOT_DETAIL_ROUNDING(floor)
INGOT_DETAIL_ROUNDING(ceil)
INGOT_DETAIL_ROUNDING(trunc)
INGOT_DETAIL_ROUNDING(rint)
#undef INGOT_DETAIL_ROUNDING

template <class T>
INGOT_INLINE real_t<T> real_part(T x) {
  if constexpr (is_complex<T>) {
    return x.real();
  } else {
    return x;
  }
}

template <class T>
INGOT_INLINE real_t<T> imaginary_part([[maybe_unused]] T x) {
  if constexpr (is_complex<T>) {
    return x.imag();
  } else {
    return T{};
  }
}

template <class T>
INGOT_INLINE T conjugate(T x) {
  if constexpr (is_complex<T>) {
    return T(x.real(), -x.imag());
  } else {
    return x;
  }
}

template <class T>
INGOT_INLINE T power(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::integer_power(x, y);
  } else if constexpr (is_complex<T>) {
    return complex_math<T>::power(x, y);
  } else {
    // NumPy squares exactly, and a square is by far the commonest power.
    return y == T{2} ? x * x : real_math::pow(x, y);
  }
}

/// Of an integer it truncates, and leaves 0 for 0.
template <class T>
INGOT_INLINE T reciprocal(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x == 1 || (std::is_signed_v<T> && x == static_cast<T>(-1)) ? x : T{0};
  } else if constexpr (is_complex<T>) {
    return complex_math<T>::reciprocal(x);
  } else {
    return 1 / x;
  }
}

template <class T>
INGOT_INLINE T reciprocal_root(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    return ::rsqrtf(x);
  } else {
    return ::rsqrt(x);
  }
#else
  return 1 / std::sqrt(x);
#endif
}

template <class T>
INGOT_INLINE T sign(T x) {
  if constexpr (is_complex<T>) {
    return complex_math<T>::sign(x);
  } else {
    return x > 0 ? T{1} : scalar::is_negative(x) ? static_cast<T>(-1) : x == 0 ? T{0} : x;
  }
}

template <class T>
INGOT_INLINE bool sign_bit(T x) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::is_negative(x);
  } else {
    return std::signbit(x);
  }
}

template <class T>
INGOT_INLINE T log_add_exp(T x, T y) {
  if (x == y) return x + ln2<T>;  // Equal infinities have no difference.
  return (x > y ? x : y) + std::log1p(std::exp(-std::fabs(x - y)));
}

template <class T>
INGOT_INLINE T next_after(T from, T towards) {
  if constexpr (is_narrow_float<T>) {
    const auto x = detail::convert<float>(from);
    const auto y = detail::convert<float>(towards);
    if (scalar::is_nan(x)) return from;
    if (scalar::is_nan(y) || x == y) return towards;
    constexpr int sign = 1 << (8 * sizeof(T) - 1);
    unsigned_of_size<sizeof(T)> word = 0;
    std::memcpy(&word, &from, sizeof(word));
    word = static_cast<decltype(word)>(x == 0 ? (y < 0 ? sign + 1 : 1) : (x < y) == (x > 0) ? word + 1 : word - 1);
    std::memcpy(static_cast<void*>(&from), &word, sizeof(word));
    return from;
  } else {
    return std::nextafter(from, towards);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::scalar
