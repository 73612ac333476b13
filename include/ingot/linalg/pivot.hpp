// The arithmetic of choosing a pivot and dividing by it.
#pragma once

#include "../scalar/arithmetic.hpp"
#include "../scalar/math.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// The size by which LAPACK compares pivots: for a complex number, the sum of those of its parts.
template <class T>
INGOT_INLINE real_t<T> magnitude(T x) {
  if constexpr (is_complex<T>) {
    return std::fabs(x.real()) + std::fabs(x.imag());
  } else {
    return std::fabs(x);
  }
}

/// `x / pivot`, also for a complex pivot whose reciprocal overflows.
template <class T>
INGOT_INLINE T over_pivot(T x, T pivot) {
  if constexpr (is_complex<T>) {
    const real_t<T> size = solvers::magnitude(pivot);
    if (size < 1) return scalar::divide(x / size, pivot / size);
  }
  return scalar::divide(x, pivot);
}

}  // namespace ingot::inline INGOT_ABI::detail::solvers
