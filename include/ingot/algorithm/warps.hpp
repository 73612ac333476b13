// Work that is cut into tasks for single warps. A task is host-and-device code that reaches the other lanes only
// through its `warp`, so that tests can run it without a GPU.
#pragma once

#include "job.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int warp_lanes = 32;

/// The lanes that said yes: those before this one, and all.
struct vote_count {
  int before, total;
};

/// What launches a job's tasks, or void.
template <bool OnDevice>
struct warps_of : std::type_identity<void> {};

#ifdef __CUDACC__
/// All the lanes must make the same calls.
struct gpu_warp {
  int lane;

  /// The value that lane `other`, modulo their number, passes.
  template <class Word>
  __device__ __forceinline__ Word from(Word own, int other) const {
    return __shfl_sync(~0U, own, other);
  }
  /// That of the lane whose number differs in the bits of `mask`.
  template <class Word>
  __device__ __forceinline__ Word across(Word own, int mask) const {
    return __shfl_xor_sync(~0U, own, mask);
  }
  __device__ __forceinline__ bool any(bool yes) const { return __any_sync(~0U, yes) != 0; }
  __device__ __forceinline__ vote_count count(bool yes) const {
    const unsigned votes = __ballot_sync(~0U, yes);
    return {__popc(votes & low_bits(lane)), __popc(votes)};
  }
  __device__ __forceinline__ void barrier() const { __syncwarp(); }
};

#pragma GCC visibility push(hidden)
template <class Task>
__global__ void __launch_bounds__(algorithm_threads, Task::resident_blocks)
    warp_kernel(index_t count, const __grid_constant__ Task task) {
  __shared__ typename Task::shared rooms[algorithm_threads / warp_lanes];
  const index_t number = thread_number() / warp_lanes;
  if (number < count)
    task(gpu_warp{static_cast<int>(threadIdx.x % warp_lanes)}, number, rooms[threadIdx.x / warp_lanes]);
}
#pragma GCC visibility pop

struct gpu_warps {
  template <class Backend>
  static index_t multiprocessors(const job<Backend>& work) {
    return work.multiprocessors();
  }

  /// Has a warp call `task(warp, number, shared)` for each `number` below `count`. The task's type names that of its
  /// `shared` memory, and the `resident_blocks` that must fit a multiprocessor, of which fewer leave more registers.
  template <class Backend, class Task>
  static void launch(job<Backend>& work, index_t count, const Task& task) {
    work.launch(warp_kernel<Task>, divide_up(count, algorithm_threads / warp_lanes), 0, count, task);
  }
};

template <>
struct warps_of<true> : std::type_identity<gpu_warps> {};
#endif

}  // namespace ingot::inline INGOT_ABI::detail
