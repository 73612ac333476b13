// Products whose range has no end. Threads multiply in groups, and a group may overflow or underflow where the whole
// product does not: 0 * (1e200 * 1e200) would be NaN.
//
// So a product is a double, real or complex, times 2^(768 * scale), and the double stays between 2^-384 and 2^384. Two
// of those multiply safely, and one step of the scale brings the result back. Steps are exact, so a product that stays
// in range has the bits of a plain one.
#pragma once

#include "math.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Floating-point values run in double, and are rounded as each is given out.
template <class T>
using running_t = typename std::conditional_t<std::is_integral_v<T>, std::type_identity<T>,
                                              decltype(detail::promotion<T, double>())>::type;

/// It counts exactly up to 2^24, and then stalls where an `int` would wrap.
using scale_t = float;

/// `x` times 2^(768 * `step`), for a step of -1, 0 or 1.
template <class T>
INGOT_INLINE T stepped(T x, int step) {
  if constexpr (is_complex<T>) {
    return T(detail::stepped(x.real(), step), detail::stepped(x.imag(), step));
  } else {
    return x * (step > 0 ? 0x1p768 : step < 0 ? 0x1p-768 : 1.0);
  }
}

template <class T>
INGOT_INLINE double largest_part(T x) {
  if constexpr (is_complex<T>) {
    return std::fmax(std::fabs(x.real()), std::fabs(x.imag()));
  } else {
    return std::fabs(x);
  }
}

template <class T>
INGOT_INLINE bool needs_rescaling(T x) {
  return detail::largest_part(x) > 0x1p384 || detail::largest_part(x) < 0x1p-384;
}

/// Brings `x` between 2^-384 and 2^384, unless it is 0 or not finite, and makes up for that in `scale`.
template <class T>
INGOT_INLINE T rescaled(T x, scale_t& scale) {
  const bool large = detail::largest_part(x) > 0x1p384, small = detail::largest_part(x) < 0x1p-384;
  scale += large ? 1.0F : small ? -1.0F : 0.0F;
  return detail::stepped(x, large ? -1 : small ? 1 : 0);
}

/// The plain value. Two steps take any rescaled `x` out of range.
template <class T>
INGOT_INLINE T unscaled(T x, scale_t scale) {
  return detail::stepped(detail::stepped(x, scale > 0 ? 1 : scale < 0 ? -1 : 0), scale > 1 ? 1 : scale < -1 ? -1 : 0);
}

/// How many factors a product may take before it must be rescaled. That is safe for floats.
inline constexpr int unscaled_factors = 4;

/// Takes a factor into a product. A double has a far wider range than a float, and is rescaled at once.
template <class Wide, class From>
INGOT_INLINE void multiply_scaled(Wide& product, [[maybe_unused]] scale_t& scale, From x) {
  if constexpr (std::is_same_v<real_t<From>, double>) {
    const Wide factor = detail::rescaled(detail::convert<Wide>(x), scale);
    product = detail::rescaled(scalar::multiply(product, factor), scale);
  } else {
    product = scalar::multiply(product, detail::convert<Wide>(x));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
