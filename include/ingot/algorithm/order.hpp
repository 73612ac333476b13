// NumPy's sorting order, as a comparison and as unsigned keys for a radix sort.
#pragma once

#include <cstring>

#include "../scalar/arithmetic.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Complex numbers come in this order: no NaN, a NaN imaginary part, a NaN real part, both.
template <class T>
INGOT_INLINE unsigned nan_class(T z) {
  return (scalar::is_nan(z.real()) ? 2U : 0U) + (scalar::is_nan(z.imag()) ? 1U : 0U);
}

/// A strict weak order in which NaN comes last and the two zeros are equal.
template <class A, class B>
INGOT_INLINE bool sorts_before(A a, B b) {
  if constexpr (is_narrow_float<A>) {
    return detail::sorts_before(detail::convert<float>(a), detail::convert<float>(b));
  } else if constexpr (is_complex<A>) {
    if (detail::nan_class(a) != detail::nan_class(b)) return detail::nan_class(a) < detail::nan_class(b);
    return detail::sorts_before(a.real(), b.real()) ||
           (!detail::sorts_before(b.real(), a.real()) && detail::sorts_before(a.imag(), b.imag()));
  } else {
    return scalar::less(a, b) || (scalar::is_nan(b) && !scalar::is_nan(a));
  }
}

template <class T>
using radix_key_t = std::conditional_t<(sizeof(real_t<T>) > 4), std::uint64_t, std::uint32_t>;

/// A number of `8 * sizeof(T)` bits that orders real values as `sorts_before` does.
template <class T>
INGOT_INLINE radix_key_t<T> radix_key(T x) {
  using word = unsigned_of_size<sizeof(T)>;
  constexpr auto top = static_cast<word>(word{1} << (8 * sizeof(T) - 1));
  word bits = 0;
  std::memcpy(&bits, &x, sizeof(T));
  if constexpr (std::is_integral_v<T>) {
    return std::is_signed_v<T> ? static_cast<word>(bits ^ top) : bits;
  } else {
    const auto value = detail::convert<compute_t<T>>(x);
    return static_cast<word>(scalar::is_nan(value) ? ~word{0} : value < 0 ? ~bits : bits | top);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
