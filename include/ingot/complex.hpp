// Complex numbers as an element type.
#pragma once

#include "core/config.hpp"  // First, for its message about C++20.

#include <cuda/std/complex>

#include "ingot.hpp"
#include "scalar/complex_math.hpp"

namespace ingot::inline INGOT_ABI {

/// `T` is float or double.
template <class T>
using complex = ::cuda::std::complex<T>;

namespace detail {

template <>
inline constexpr bool is_complex<complex<float>> = true;
template <>
inline constexpr bool is_complex<complex<double>> = true;

template <class Real>
struct complex_of : std::type_identity<complex<Real>> {};

struct angle_fn : gives_real {
  template <class Promoted>
  using input = std::conditional_t<std::is_same_v<Promoted, bool>, double, inexact_t<Promoted>>;
  template <class T>
  static INGOT_INLINE real_t<T> compute(T x) {
    return std::atan2(scalar::imaginary_part(x), scalar::real_part(x));
  }
};

}  // namespace detail

/// The argument in radians, from -pi to pi.
template <expression X>
auto angle(X&& x) {
  return detail::call_operation<detail::builtin<detail::angle_fn>>("angle", std::forward<X>(x));
}

}  // namespace ingot::inline INGOT_ABI
