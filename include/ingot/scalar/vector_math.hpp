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

/// A vector of at most `count` values. Its spare lanes repeat the first.
template <class Vector, class T>
inline Vector loaded(const T* in, int count) {
  Vector x;
  if (count * sizeof(T) >= sizeof(x)) {
    std::memcpy(&x, in, sizeof(x));
  } else {
    x = in[0] - Vector{};
    for (int k = 1; k < count; ++k) x[k] = in[k];
  }
  return x;
}

/// Applies a routine to `count` values of each operand.
template <class Vector, class T, class Routine, class... Operands>
inline void apply(Routine routine, T* out, int count, Operands... in) {
  constexpr int lanes = sizeof(Vector) / sizeof(T);
  for (; count >= lanes; count -= lanes, out += lanes, ((in += lanes), ...)) {
    const Vector x = routine(vectors::loaded<Vector>(in, lanes)...);
    std::memcpy(out, &x, sizeof(x));
  }
  if (count == 0) return;
  const Vector x = routine(vectors::loaded<Vector>(in, count)...);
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

#define INGOT_DETAIL_OVER_LANES(name)                                     \
  template <class T, class... Operands>                                   \
  [[gnu::noinline]] void name(T* out, int count, const Operands*... in) { \
    if constexpr (std::is_same_v<T, float>) {                             \
      vectors::apply<of_floats>(name##_floats, out, count, in...);        \
    } else {                                                              \
      vectors::apply<of_doubles>(name##_doubles, out, count, in...);      \
    }                                                                     \
  }
#define INGOT_DETAIL_ROUTINE(bytes, floats, doubles, name)                                     \
  INGOT_PROCESS_WIDE of_floats name##_floats(of_floats) __asm__("_ZGV" floats "v_" #name "f"); \
  INGOT_PROCESS_WIDE of_doubles name##_doubles(of_doubles) __asm__("_ZGV" doubles "v_" #name); \
  INGOT_DETAIL_OVER_LANES(name)
#define INGOT_DETAIL_BINARY_ROUTINE(bytes, floats, doubles, name)                                           \
  INGOT_PROCESS_WIDE of_floats name##_floats(of_floats, of_floats) __asm__("_ZGV" floats "vv_" #name "f");  \
  INGOT_PROCESS_WIDE of_doubles name##_doubles(of_doubles, of_doubles) __asm__("_ZGV" doubles "vv_" #name); \
  INGOT_DETAIL_OVER_LANES(name)
INGOT_DETAIL_VECTORS(INGOT_DETAIL_BINARY_ROUTINE, pow)
INGOT_DETAIL_VECTORS(INGOT_DETAIL_BINARY_ROUTINE, atan2)
#define INGOT_DETAIL_DECLARE(name) INGOT_DETAIL_VECTORS(INGOT_DETAIL_ROUTINE, name)
INGOT_DETAIL_EACH_VECTOR_FUNCTION(INGOT_DETAIL_DECLARE)
INGOT_DETAIL_EACH_INSTRUCTION(INGOT_DETAIL_OVER_LANES)
#undef INGOT_DETAIL_DECLARE
#undef INGOT_DETAIL_BINARY_ROUTINE
#undef INGOT_DETAIL_ROUTINE
#undef INGOT_DETAIL_OVER_LANES
#undef INGOT_DETAIL_VECTORS

/// `chosen` in the lanes for which a comparison holds, and `other` in the rest.
template <class Mask, class Vector>
Vector blend(Mask holds, Vector chosen, Vector other) {
  return __builtin_bit_cast(Vector,
                            (__builtin_bit_cast(Mask, chosen) & holds) | (__builtin_bit_cast(Mask, other) & ~holds));
}

/// Below `limit` the exponential is 0, as it is under every mask of a softmax, and its routine leaves its fast path.
template <class Vector, class T>
void exp_above(T limit, Vector (*routine)(Vector), T* out, const T* in, int count) {
  const auto spared = [&](Vector x) {
    return vectors::blend(x < limit, Vector{}, routine(vectors::blend(x < limit, Vector{}, x)));
  };
  vectors::apply<Vector>(spared, out, count, in);
}
[[gnu::noinline]] inline void exp(float* out, int count, const float* in) {
  vectors::exp_above(-104.0F, exp_floats, out, in, count);
}
[[gnu::noinline]] inline void exp(double* out, int count, const double* in) {
  vectors::exp_above(-746.0, exp_doubles, out, in, count);
}

/// As in NumPy, first and second powers are exact.
template <class Vector, class T>
void pow_with(Vector (*routine)(Vector, Vector), T* out, int count, const T* bases, const T* exponents) {
  const auto mended = [&](Vector x, Vector y) {
    return vectors::blend(y == T{1}, x, vectors::blend(y == T{2}, x * x, routine(x, y)));
  };
  vectors::apply<Vector>(mended, out, count, bases, exponents);
}
[[gnu::noinline]] inline void pow(float* out, int count, const float* bases, const float* exponents) {
  vectors::pow_with(pow_floats, out, count, bases, exponents);
}
[[gnu::noinline]] inline void pow(double* out, int count, const double* bases, const double* exponents) {
  vectors::pow_with(pow_doubles, out, count, bases, exponents);
}

}  // namespace ingot::inline INGOT_ABI::detail::vectors
#endif

/// The functions of single real values, on the host and on the GPU.
namespace ingot::inline INGOT_ABI::detail::real_math {

#ifdef INGOT_DETAIL_VECTOR_MATH
#define INGOT_DETAIL_OF_ONE(name)         \
  template <class T, class... Second>     \
  INGOT_INLINE T name(T x, Second... y) { \
    vectors::name(&x, 1, &x, &y...);      \
    return x;                             \
  }
#else
#define INGOT_DETAIL_OF_ONE(name) using std::name;
#endif
INGOT_DETAIL_EACH_VECTOR_FUNCTION(INGOT_DETAIL_OF_ONE)
INGOT_DETAIL_OF_ONE(pow)
INGOT_DETAIL_OF_ONE(atan2)
#undef INGOT_DETAIL_OF_ONE
using std::exp2, std::log10, std::log2, std::sqrt;

}  // namespace ingot::inline INGOT_ABI::detail::real_math
