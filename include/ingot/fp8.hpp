// Floating-point element types of one byte. Like `half` they compute in `float`, and round at `cast` and at the store.
#pragma once

#include "core/config.hpp"  // First, for its message about C++20.

#include <cuda_fp8.h>

#include "ingot.hpp"

namespace ingot::inline INGOT_ABI {

/// Four significant bits, up to 448. It has no infinity, so what rounds past that is NaN; see `saturate_cast`.
using float8_e4m3 = ::__nv_fp8_e4m3;

/// Three significant bits, up to 57344, and infinities.
using float8_e5m2 = ::__nv_fp8_e5m2;

namespace detail {

template <>
inline constexpr bool is_float8<float8_e4m3> = true;
template <>
inline constexpr bool is_float8<float8_e5m2> = true;

template <class T, __nv_fp8_interpretation_t Kind>
struct float8_conversions {
  /// The GPU's instruction saturates. In both formats the code after the largest value is that of an overflow.
  template <class From>
  static INGOT_INLINE T narrow(From x) {
    T out;
    if constexpr (std::is_same_v<From, float>) {
      out.__x = __nv_cvt_float_to_fp8(x, __NV_SATFINITE, Kind);
    } else {
      out.__x = __nv_cvt_double_to_fp8(x, __NV_SATFINITE, Kind);
    }
    if (Kind == __NV_E4M3 ? std::fabs(x) > 464 : std::fabs(x) >= 61440) ++out.__x;  // Ties go to the even code.
    return out;
  }

  static INGOT_INLINE float widen(T x) { return __half2float(half(__nv_cvt_fp8_to_halfraw(x.__x, Kind))); }
};

template <>
struct float_format<float8_e4m3> : float8_conversions<float8_e4m3, __NV_E4M3> {
  static constexpr const char* name = "float8_e4m3fn";
  static constexpr int digits = 4;
  static constexpr float most = 448;
};

template <>
struct float_format<float8_e5m2> : float8_conversions<float8_e5m2, __NV_E5M2> {
  static constexpr const char* name = "float8_e5m2";
  static constexpr int digits = 3;
  static constexpr float most = 57344;
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
