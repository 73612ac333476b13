// The host's mathematical functions of many values at once: on x86-64, the vector routines of glibc 2.35 and later. A
// single value takes the same routine, so that it has the same bits wherever it is computed.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "../core/config.hpp"

// Those in other bases are left out, since only the scalar routines are exact at the powers of their base.
#define INGOT_DETAIL_EACH_VECTOR_FUNCTION(action)                                                                   \
  action(exp) action(expm1) action(log) action(log1p) action(sin) action(cos) action(tan) action(asin) action(acos) \
      action(atan) action(sinh) action(cosh) action(tanh) action(asinh) action(acosh) action(atanh) action(erf)     \
          action(erfc)

#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235 && !defined(__CUDA_ARCH__)
#define INGOT_DETAIL_VECTOR_MATH

// The vector ABI names a routine by its instruction set and its number of lanes.
#if defined(__AVX512F__)
#define INGOT_DETAIL_VECTORS(action, ...) action(64, "eN16", "eN8", __VA_ARGS__)
#elif defined(__AVX2__)
#define INGOT_DETAIL_VECTORS(action, ...) action(32, "dN8", "dN4", __VA_ARGS__)
#else
#define INGOT_DETAIL_VECTORS(action, ...) action(16, "bN4", "bN2", __VA_ARGS__)
#endif

namespace ingot::inline INGOT_ABI::detail::vectors {

#define INGOT_DETAIL_TYPES(bytes, ...)                         \
  using of_floats = float __attribute__((vector_size(bytes))); \
  using of_doubles = double __attribute__((vector_size(bytes)));
INGOT_DETAIL_VECTORS(INGOT_DETAIL_TYPES, )
#undef INGOT_DETAIL_TYPES

/// Applies a routine to `count` values. The spare lanes of the last vector repeat its first.
template <class Vector, class T, class Routine>
inline void apply(Routine routine, T* out, const T* in, int count) {
  constexpr int lanes = sizeof(Vector) / sizeof(T);
  Vector x;
  for (; count >= lanes; count -= lanes, in += lanes, out += lanes) {
    std::memcpy(&x, in, sizeof(x));
    x = routine(x);
    std::memcpy(out, &x, sizeof(x));
  }
  if (count == 0) return;
  x = in[0] - Vector{};
  for (int k = 1; k < count; ++k) x[k] = in[k];
  x = routine(x);
  for (int k = 0; k < count; ++k) out[k] = x[k];
}

// Single instructions, which a compiler will not use on vectors while it keeps errno and the exception flags.
#define INGOT_DETAIL_INSTRUCTION(name, before, after) \
  inline of_floats name##_floats(of_floats x) {       \
    asm(before "ps " after " %0, %0" : "+v"(x));      \
    return x;                                         \
  }                                                   \
  inline of_doubles name##_doubles(of_doubles x) {    \
    asm(before "pd " after " %0, %0" : "+v"(x));      \
    return x;                                         \
  }
#if defined(__AVX512F__)
#define INGOT_DETAIL_ROUND "vrndscale"
#elif defined(__AVX2__)
#define INGOT_DETAIL_ROUND "vround"
#endif
#ifdef INGOT_DETAIL_ROUND
#define INGOT_DETAIL_EACH_INSTRUCTION(action) \
  action(sqrt) action(rsqrt) action(floor) action(ceil) action(trunc) action(rint) action(round)
INGOT_DETAIL_INSTRUCTION(floor, INGOT_DETAIL_ROUND, "$9,")
INGOT_DETAIL_INSTRUCTION(ceil, INGOT_DETAIL_ROUND, "$10,")
INGOT_DETAIL_INSTRUCTION(trunc, INGOT_DETAIL_ROUND, "$11,")
INGOT_DETAIL_INSTRUCTION(rint, INGOT_DETAIL_ROUND, "$12,")
INGOT_DETAIL_INSTRUCTION(round, INGOT_DETAIL_ROUND, "$12,")
#undef INGOT_DETAIL_ROUND
#else
#define INGOT_DETAIL_EACH_INSTRUCTION(action) action(sqrt) action(rsqrt)
#endif
#ifdef __AVX__
INGOT_DETAIL_INSTRUCTION(sqrt, "vsqrt", "")
#else
INGOT_DETAIL_INSTRUCTION(sqrt, "sqrt", "")
#endif
#undef INGOT_DETAIL_INSTRUCTION
inline of_floats rsqrt_floats(of_floats x) { return 1 / sqrt_floats(x); }
inline of_doubles rsqrt_doubles(of_doubles x) { return 1 / sqrt_doubles(x); }

#define INGOT_DETAIL_OVER_LANES(name)                             \
  template <class T>                                              \
  [[gnu::noinline]] void name(T* out, const T* in, int count) {   \
    if constexpr (std::is_same_v<T, float>) {                     \
      vectors::apply<of_floats>(name##_floats, out, in, count);   \
    } else {                                                      \
      vectors::apply<of_doubles>(name##_doubles, out, in, count); \
    }                                                             \
  }
#define INGOT_DETAIL_ROUTINE(bytes, floats, doubles, name)                                     \
  INGOT_PROCESS_WIDE of_floats name##_floats(of_floats) __asm__("_ZGV" floats "v_" #name "f"); \
  INGOT_PROCESS_WIDE of_doubles name##_doubles(of_doubles) __asm__("_ZGV" doubles "v_" #name); \
  INGOT_DETAIL_OVER_LANES(name)
#define INGOT_DETAIL_DECLARE(name) INGOT_DETAIL_VECTORS(INGOT_DETAIL_ROUTINE, name)
INGOT_DETAIL_EACH_VECTOR_FUNCTION(INGOT_DETAIL_DECLARE)
INGOT_DETAIL_EACH_INSTRUCTION(INGOT_DETAIL_OVER_LANES)
#undef INGOT_DETAIL_DECLARE
#undef INGOT_DETAIL_ROUTINE
#undef INGOT_DETAIL_OVER_LANES
#undef INGOT_DETAIL_VECTORS

/// Below `limit` the exponential is 0, as it is under every mask of a softmax, and its routine leaves its fast path.
template <class Vector, class T>
void exp_above(T limit, Vector (*routine)(Vector), T* out, const T* in, int count) {
  const auto spared = [&](Vector x) {
    const auto kept = ~(x < limit);
    const auto masked = [&](Vector values) {
      return __builtin_bit_cast(Vector, __builtin_bit_cast(decltype(kept), values) & kept);
    };
    return masked(routine(masked(x)));
  };
  vectors::apply<Vector>(spared, out, in, count);
}
[[gnu::noinline]] inline void exp(float* out, const float* in, int count) {
  vectors::exp_above(-104.0F, exp_floats, out, in, count);
}
[[gnu::noinline]] inline void exp(double* out, const double* in, int count) {
  vectors::exp_above(-746.0, exp_doubles, out, in, count);
}

}  // namespace ingot::inline INGOT_ABI::detail::vectors
#endif

/// The functions of one real value, on the host and on the GPU.
namespace ingot::inline INGOT_ABI::detail::real_math {

#ifdef INGOT_DETAIL_VECTOR_MATH
#define INGOT_DETAIL_OF_ONE(name) \
  template <class T>              \
  INGOT_INLINE T name(T x) {      \
    vectors::name(&x, &x, 1);     \
    return x;                     \
  }
#else
#define INGOT_DETAIL_OF_ONE(name) using std::name;
#endif
INGOT_DETAIL_EACH_VECTOR_FUNCTION(INGOT_DETAIL_OF_ONE)
#undef INGOT_DETAIL_OF_ONE
using std::exp2, std::log10, std::log2, std::sqrt;

}  // namespace ingot::inline INGOT_ABI::detail::real_math
