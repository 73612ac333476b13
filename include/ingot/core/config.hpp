// The version, the index type, and the annotations that differ between compilers.
#pragma once

#if __cplusplus < 202002L
#error "Ingot needs C++20: compile with -std=c++20"
#include <Ingot needs C++20>  // A missing header is fatal, which spares the reader pages of syntax errors.
#endif

#include <cstddef>
#include <cstdint>

/// The release is `INGOT_VERSION_MAJOR.INGOT_VERSION_MINOR.INGOT_VERSION_PATCH`.
#define INGOT_VERSION_MAJOR 0
#define INGOT_VERSION_MINOR 3
#define INGOT_VERSION_PATCH 0

// The inline namespace that lets two versions of Ingot share a process.
#define INGOT_ABI v0_3_0

#ifdef __CUDACC__
/// Marks a function that may run on the host and on the GPU.
#define INGOT_FN __host__ __device__
#else
#define INGOT_FN
#endif

// Evaluators only become registers when all of them are inlined and unrolled. The host compiler decides for itself.
#ifdef __CUDA_ARCH__
#define INGOT_INLINE __host__ __device__ __forceinline__
#define INGOT_UNROLL _Pragma("unroll")
#define INGOT_NO_UNROLL _Pragma("unroll 1")
#define INGOT_SET_BEFORE_USE
#else
#define INGOT_INLINE INGOT_FN inline
#define INGOT_UNROLL
#define INGOT_NO_UNROLL
// GCC warns of a value that is read under the same condition as it is written.
#define INGOT_SET_BEFORE_USE = {}
#endif

// Rare device code that kernels share. Compiled separately, it could take more registers than its callers may have.
#ifdef __CUDACC_RDC__
#define INGOT_OUT_OF_LINE __device__ __forceinline__
#else
#define INGOT_OUT_OF_LINE __device__ __noinline__
#endif

// Host code that every file with a statement compiles, and that a repeated statement seldom runs. Optimised for size,
// it compiles in half the time.
#define INGOT_COMPACT [[gnu::noinline, gnu::cold]]

// A loop over a host vector's lanes. All statements share it, and it is SIMD code even at -O2. As a function of its
// own, it also keeps a product from contracting with the sum that follows.
#if defined(__clang__) || defined(__CUDA_ARCH__)
#define INGOT_LANE_LOOP [[gnu::noinline]]
#else
#define INGOT_LANE_LOOP __attribute__((noinline, optimize("tree-loop-vectorize", "vect-cost-model=dynamic")))
#endif

// Starts the definition, in an .ipp file, of a function that a header only declares. It stays inline in prebuilt.hpp,
// so that files built with and without INGOT_PREBUILT link together.
#ifdef INGOT_DETAIL_PREBUILDING
#define INGOT_BODY [[gnu::used]] inline
#else
#define INGOT_BODY inline
#endif

// State that all the shared libraries of a process must agree on, and code that each must keep to itself.
#define INGOT_PROCESS_WIDE __attribute__((visibility("default")))
#define INGOT_LIBRARY_LOCAL __attribute__((visibility("hidden")))

namespace ingot {
inline namespace INGOT_ABI {

/// The type of extents, indices and strides.
using index_t = std::int64_t;

/// The most axes that an array can have.
inline constexpr int max_rank = 8;

}  // namespace INGOT_ABI
}  // namespace ingot
