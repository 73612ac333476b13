// Stores for warps whose threads lie along what they read, when the destination lies the other way. Each thread then
// has a run of neighbouring elements, and the warp trades them through shared memory so that it writes whole sectors.
// A scan's threads have such runs too, and also load them this way.
#pragma once

#include <cstring>

#include "../core/meta.hpp"
#include "position.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A thread's place in shared memory.
template <int Bytes>
struct alignas(16) transpose_cell {
  unsigned word[Bytes / 4];
  char* address;
  index_t count;
};

/// The bytes of a run in the cells of a kernel, and of a whole cell.
INGOT_FN constexpr int run_bytes(bool scans) { return scans ? 64 : 32; }
INGOT_FN constexpr int cell_bytes(bool scans) { return run_bytes(scans) + 16; }

#ifdef __CUDACC__

template <class T>
__device__ __forceinline__ T* shared_at(int offset) {
  extern __shared__ uint4 ingot_shared[];
  return reinterpret_cast<T*>(reinterpret_cast<char*>(ingot_shared) + offset);
}

template <class T, int Run, class Cell>
INGOT_OUT_OF_LINE void store_cells(transpose_place cells, Cell own) {
  const unsigned element = threadIdx.x % Run;
  *detail::shared_at<Cell>(cells.own) = own;
  __syncwarp();
  const Cell* cell = detail::shared_at<Cell>(cells.warp) + threadIdx.x % 32 / Run;
  INGOT_UNROLL
  for (int k = 0; k < Run; ++k, cell += 32 / Run) {
    T* to = reinterpret_cast<T*>(cell->address) + element;
    if constexpr (sizeof(T) > 1) __builtin_assume(__isGlobal(to));
    const T value = reinterpret_cast<const T*>(cell->word)[element];
    if (static_cast<int>(element) < static_cast<int>(cell->count)) *to = value;
  }
  __syncwarp();
}

/// The other way round. What lies past a thread's count comes back as zeros.
template <class T, int Run, class Cell>
__device__ __forceinline__ void load_cells(transpose_place cells, char* address, int count, T* values) {
  const unsigned element = threadIdx.x % Run;
  Cell* own = detail::shared_at<Cell>(cells.own);
  own->address = address;
  own->count = count;
  __syncwarp();
  Cell* cell = detail::shared_at<Cell>(cells.warp) + threadIdx.x % 32 / Run;
  T loaded[Run]{};
  INGOT_UNROLL
  for (int k = 0; k < Run; ++k) {
    const Cell& other = cell[k * (32 / Run)];
    const T* from = reinterpret_cast<const T*>(other.address) + element;
    if (static_cast<int>(element) < static_cast<int>(other.count)) loaded[k] = *from;
  }
  INGOT_UNROLL
  for (int k = 0; k < Run; ++k) reinterpret_cast<T*>(cell[k * (32 / Run)].word)[element] = loaded[k];
  __syncwarp();
  const Cell whole = *own;
  std::memcpy(static_cast<void*>(values), whole.word, Run * sizeof(T));
}

#endif

/// Loads a thread's first `count` values from `address`. Its whole warp must be there, so this is for scans.
template <class T, int Count>
INGOT_INLINE void load_transposed([[maybe_unused]] transpose_place cells, [[maybe_unused]] char* address,
                                  [[maybe_unused]] int count, [[maybe_unused]] T (&values)[Count]) {
#ifdef __CUDA_ARCH__
  constexpr int run = smallest<int>(Count, run_bytes(true) / sizeof(T));
  INGOT_UNROLL
  for (int first = 0; first < Count; first += run) {
    detail::load_cells<T, run, transpose_cell<run_bytes(true)>>(cells, address + first * sizeof(T), count - first,
                                                                values + first);
  }
#endif
}

/// A warp of a scan whose runs are all aligned and whole trades them 16 bytes at a time. Says whether it has.
template <class T, int Lanes>
INGOT_INLINE bool store_transposed_vectors([[maybe_unused]] transpose_place cells, [[maybe_unused]] char* address,
                                           [[maybe_unused]] int count, [[maybe_unused]] const T (&values)[Lanes]) {
#ifdef __CUDA_ARCH__
  constexpr int bytes = smallest<int>(sizeof(values), run_bytes(true));
  if constexpr (bytes >= 32) {
    const int length = count * int{sizeof(T)};
    if (__any_sync(~0U, (reinterpret_cast<index_t>(address) | length) % 16 != 0)) return false;
    INGOT_UNROLL
    for (int first = 0; first < int{sizeof(values)}; first += bytes) {
      transpose_cell<run_bytes(true)> own{{}, address + first, (length - first) / 16};
      std::memcpy(own.word, reinterpret_cast<const char*>(values) + first, bytes);
      detail::store_cells<uint4, bytes / 16>(cells, own);
    }
    return true;
  }
#endif
  return false;
}

/// Stores a thread's first `count` values at `address`, or returns false if its whole warp is not there.
template <bool Scans = false, class T, int Lanes>
INGOT_INLINE bool store_transposed([[maybe_unused]] transpose_place cells, [[maybe_unused]] char* address,
                                   [[maybe_unused]] int count, [[maybe_unused]] const T (&values)[Lanes]) {
#ifdef __CUDA_ARCH__
  constexpr int run = smallest<int>(Lanes, run_bytes(Scans) / sizeof(T));
  static_assert(sizeof(transpose_cell<run_bytes(Scans)>) == cell_bytes(Scans));
  if constexpr (Scans) {
    if (detail::store_transposed_vectors(cells, address, count, values)) return true;
  } else if (__activemask() != ~0U) {
    return false;
  }
  INGOT_UNROLL
  for (int first = 0; first < Lanes; first += run) {
    transpose_cell<run_bytes(Scans)> own{{}, address + first * sizeof(T), count - first};
    std::memcpy(own.word, static_cast<const void*>(values + first), run * sizeof(T));
    detail::store_cells<T, run>(cells, own);
  }
  return true;
#else
  return false;
#endif
}

}  // namespace ingot::inline INGOT_ABI::detail
