// The GPU as the machine that takes several steps of a rule in a launch.
#pragma once

#include "../array/assign.hpp"
#include "tiles.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The machine for arrays of a space, or void.
template <class Space>
struct step_machine_in : std::type_identity<void> {};

#ifdef __CUDACC__
struct gpu_block {
  index_t number;
  int thread;

  INGOT_INLINE void barrier() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }
  template <class T, int Count>
  INGOT_INLINE void from_left(T (&values)[Count]) const {
    shuffle<true>(values);
  }
  template <class T, int Count>
  INGOT_INLINE void from_right(T (&values)[Count]) const {
    shuffle<false>(values);
  }

 private:
  template <bool Up, class T, int Count>
  static INGOT_INLINE void shuffle([[maybe_unused]] T (&values)[Count]) {
#ifdef __CUDA_ARCH__
    INGOT_UNROLL
    for (int k = 0; k < Count; ++k) {
      unsigned parts[(sizeof(T) + 3) / 4]{};
      std::memcpy(parts, static_cast<const void*>(values + k), sizeof(T));
      INGOT_UNROLL
      for (unsigned& part : parts) part = Up ? __shfl_up_sync(~0U, part, 1) : __shfl_down_sync(~0U, part, 1);
      std::memcpy(static_cast<void*>(values + k), parts, sizeof(T));
    }
#endif
  }
};

#pragma GCC visibility push(hidden)
/// Its bounds leave a thread 128 registers.
template <class Rule, class Shape>
__global__ void __launch_bounds__(Shape::threads, 512 / Shape::threads)
    steps_kernel(const __grid_constant__ step_arguments<Rule, true> arguments) {
  extern __shared__ __align__(16) char rims_of_tile[];
  detail::wait_for_earlier_kernels(Rule::radius > 0 && Shape::levels == 0);
  detail::run_steps<Rule, Shape>(arguments, gpu_block{blockIdx.x, static_cast<int>(threadIdx.x)}, rims_of_tile);
}

struct gpu_step_machine {
  static constexpr bool on_device = true;
  static constexpr step_tuning tuning{};
  using backend = cuda_backend<this_build>;
  using spare_backend = cuda_backend<build::general>;  // For statements that tiles seldom leave.

  template <class Job>
  static index_t multiprocessors(const Job& work) {
    return work.multiprocessors();
  }

  /// Launches with the arguments that `next(k)` gives for each `k` below `count`.
  template <class Rule, class Shape, class Job, class Next>
  static void launch(Job& work, index_t blocks, index_t count, const Next& next) {
    constexpr int shared_bytes = tile_thread<Rule, Shape, gpu_block, true>::shared_bytes;
    static_assert(shared_bytes <= tuning.shared_bytes);
    static kernel_entry entry{reinterpret_cast<const void*>(&steps_kernel<Rule, Shape>)};
    work.enqueue([&](cudaStream_t stream) {
      const bool dependent = can_start_early(entry, work.device());
      for (index_t k = 0; k < count; ++k) {
        void* arguments[] = {&next(k)};
        launch_kernel(entry.function, {blocks, Shape::threads, 1, shared_bytes}, dependent, arguments, stream);
      }
    });
  }
};
#pragma GCC visibility pop

template <>
struct step_machine_in<device_space> : std::type_identity<gpu_step_machine> {};
#endif

}  // namespace ingot::inline INGOT_ABI::detail
