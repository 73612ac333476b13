// A kernel in which a team of threads works on each matrix of a batch.
//
// A routine is called as `routine(team, k, room)` by every thread of the team of matrix `k`. It hands out work with
// `team.each(count, action)`, after which all the threads see what that wrote. Outside `each`, they only read.
#pragma once

#include <bit>

#include "../algorithm/job.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

#ifdef __CUDACC__
/// Some neighbouring lanes of a warp, or else a whole block.
struct matrix_team {
  int size;

  /// Calls `test(i)` for each `i` below `count`, and says whether any gave true.
  template <class Test>
  __device__ __forceinline__ bool any(index_t count, const Test& test) const {
    wait();  // Another thread may still be reading what `test` will overwrite.
    bool found = false;
    for (int i = static_cast<int>(threadIdx.x) & (size - 1); i < count; i += size) found = test(i) || found;
    if (size > warpSize) return __syncthreads_or(found) != 0;
    wait();
    return __any_sync(lanes(), found) != 0;
  }

  template <class Action>
  __device__ __forceinline__ void each(index_t count, const Action& action) const {
    wait();
    for (int i = static_cast<int>(threadIdx.x) & (size - 1); i < count; i += size) action(i);
    wait();
  }

 private:
  __device__ __forceinline__ unsigned lanes() const {
    return ~0U >> (32 - size) << (static_cast<int>(threadIdx.x) & (32 - size));
  }
  __device__ __forceinline__ void wait() const { size > warpSize ? __syncthreads() : __syncwarp(lanes()); }
};

#pragma GCC visibility push(hidden)
template <class Routine>
__global__ void __launch_bounds__(algorithm_threads)
    each_matrix_kernel(index_t count, matrix_team team, int room_bytes, const __grid_constant__ Routine routine) {
  extern __shared__ __align__(16) char matrix_rooms[];
  const int own = static_cast<int>(threadIdx.x) / team.size;
  const index_t teams = static_cast<int>(blockDim.x) / team.size;
  for (index_t k = blockIdx.x * teams + own; k < count; k += gridDim.x * teams)
    routine(team, k, matrix_rooms + own * room_bytes);
}
#pragma GCC visibility pop

/// Queues a routine for `count` matrices, with up to `width` threads at work on each. Each team has `room_bytes` of
/// shared memory, aligned to 16.
template <class Backend, class Routine>
void for_each_matrix(job<Backend>& work, index_t count, index_t width, index_t room_bytes, Routine routine) {
  constexpr index_t most_blocks = index_t{1} << 30;
  constexpr int room_of_any_block = 48 << 10;
  matrix_team team{static_cast<int>(std::bit_ceil(static_cast<unsigned>(smallest(width, index_t{algorithm_threads}))))};
  auto room = static_cast<int>(divide_up(room_bytes, 16) * 16);
  // The smaller the blocks, the more of them fit a multiprocessor's shared memory.
  const int threads = team.size > 32 ? team.size : room == 0 ? algorithm_threads : 32;
  const int teams = threads / team.size;
  const launch_shape blocks{smallest(divide_up(count, teams), most_blocks), threads, 1, teams * room};
  const auto* kernel = reinterpret_cast<const void*>(&each_matrix_kernel<Routine>);
  void* arguments[] = {&count, &team, &room, &routine};
  work.enqueue([&](cudaStream_t stream) {
    if (teams * room > room_of_any_block) {
      constexpr int room_on_request = 64 << 10;  // The most that compute capability 7.5 has.
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room_on_request),
            "cudaFuncSetAttribute");
    }
    Backend::launch(kernel, blocks, false, arguments, stream);
  });
}
#endif

}  // namespace ingot::inline INGOT_ABI::detail::solvers
