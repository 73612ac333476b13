// Faster ways to the same bits on the GPU. Correctly rounded division and roots branch around rare operands for each
// value. A shortcut only notes that it met one, so a vector has one branch, and equal divisors share their reciprocal.
#pragma once

#include "../expr/math.hpp"
#include "../expr/operators.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// `compute(holds, operands...)` gives what `Op` gives, unless it clears `holds`. For such a vector, `carefully` gives
/// each value. It spares zeros and infinities, of which masks make many, the long way round.
template <class Op>
struct shortcut {
  static constexpr bool exists = false;
};

#ifdef __CUDA_ARCH__

/// A Newton step on the reciprocal, and one on the quotient, whose remainder is exact unless it underflows. An
/// overflow, or a divisor that is not normal, ends as NaN or 0.
template <>
struct shortcut<builtin_op<divide_fn, float>> {
  static constexpr bool exists = true;
  using type = float;

  static __device__ __forceinline__ float compute(bool& holds, float a, float b) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
    inverse = __fmaf_rn(inverse, __fmaf_rn(-b, inverse, 1), inverse);
    const float rough = __fmul_rn(a, inverse);
    const float quotient = __fmaf_rn(__fmaf_rn(-b, rough, a), inverse, rough);
    holds &= std::fabs(quotient) >= __fmaf_rn(std::fabs(inverse), 0x1p-100F, 0x1p-120F);
    return quotient;
  }

  /// Over a finite divisor other than 0, they come out as they would of a product.
  static __device__ __forceinline__ float carefully(float a, float b) {
    const bool trivial = (a == 0 || !std::isfinite(a)) && b != 0 && std::isfinite(b);
    return trivial ? __fmul_rn(a, b) : a / b;
  }
};

/// A zero or an infinity is divided by way of a stand-in, whose quotient over any finite divisor is neither.
template <>
struct shortcut<builtin_op<divide_fn, double>> {
  static constexpr bool exists = true;
  using type = double;

  static __device__ __forceinline__ double compute(bool&, double a, double b) {
    const bool trivial = a == 0 || std::isinf(a);
    const double quotient = (trivial ? 0x1p-51 : a) / b;
    return trivial ? __dmul_rn(a, quotient) : quotient;
  }

  static __device__ __forceinline__ double carefully(double a, double b) { return a / b; }
};

/// One Newton step from the reciprocal root. What is not positive, finite and normal ends as NaN.
template <>
struct shortcut<builtin_op<sqrt_fn, float>> {
  static constexpr bool exists = true;
  using type = float;

  static __device__ __forceinline__ float compute(bool& holds, float x) {
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    float rough;
    asm("mul.rn.ftz.f32 %0, %1, %2;" : "=f"(rough) : "f"(x), "f"(inverse));
    const float root = __fmaf_rn(__fmaf_rn(-rough, rough, x), __fmul_rn(inverse, 0.5F), rough);
    holds &= root >= 0x1p-50F;
    return root;
  }

  static __device__ __forceinline__ float carefully(float x) { return x == 0 ? x : std::sqrt(x); }
};

#endif

}  // namespace ingot::inline INGOT_ABI::detail
