// How the blocks of a cluster come to one result. Each sends its own to a table in every block, and waits on a barrier
// that counts the bytes. A cluster's own barrier would empty the L1 cache, which the next stage needs.
#pragma once

#include "../plan/tuning.hpp"
#include "block.hpp"

namespace ingot::inline INGOT_ABI::detail {

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

inline constexpr unsigned most_cluster_blocks = gpu_tuning.cluster_blocks;

/// Finds this block's place, and returns once every block of the cluster can receive.
__device__ __forceinline__ void open_cluster([[maybe_unused]] unsigned& number, [[maybe_unused]] unsigned& block) {
#if __CUDA_ARCH__ >= 900
  number = __clusterIdx().x;
  block = __clusterRelativeBlockRank();
  if (threadIdx.x == 0) {
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1; mbarrier.init.shared.b64 [%0 + 8], 1; "
        "fence.mbarrier_init.release.cluster;" ::"r"(detail::shared_address(detail::shared_at<char>(0)))
        : "memory");
  }
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();
#endif
}

/// The `round`th exchange of a launch, in which this is block `block` of `blocks`.
template <class Reducer, class State>
INGOT_OUT_OF_LINE State combine_cluster([[maybe_unused]] Reducer reducer, State own, [[maybe_unused]] unsigned round,
                                        [[maybe_unused]] int table, [[maybe_unused]] unsigned block,
                                        [[maybe_unused]] unsigned blocks, [[maybe_unused]] unsigned outer,
                                        [[maybe_unused]] unsigned outers, [[maybe_unused]] unsigned receiver) {
#if __CUDA_ARCH__ >= 900
  constexpr int count = (sizeof(State) + 3) / 4;
  const unsigned barrier = detail::shared_address(detail::shared_at<std::uint64_t>(0) + round % 2);
  const unsigned* cells = detail::shared_at<unsigned>(table) + outer * blocks * count;
  __syncthreads();  // All have read the table of the round before, which may be refilled once this one is sent.
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(outers * blocks * count * 4)
                 : "memory");
  }
  if (receiver < blocks) {
    unsigned word[count]{};
    std::memcpy(word, &own, sizeof(State));
    INGOT_UNROLL
    for (int k = 0; k < count; ++k) {
      asm volatile(
          "{ .reg .b32 cell, barrier; mapa.shared::cluster.u32 cell, %0, %2; mapa.shared::cluster.u32 barrier, %1, %2; "
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [cell], %3, [barrier]; }" ::"r"(
              detail::shared_address(cells + block * count + k)),
          "r"(barrier), "r"(receiver), "r"(word[k])
          : "memory");
    }
  }
  for (unsigned full = 0; full == 0;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(full)
                 : "r"(barrier), "r"(round / 2 % 2)
                 : "memory");
  }
  const auto sent_by = [&](unsigned from) {
    unsigned word[count];
    INGOT_UNROLL
    for (int k = 0; k < count; ++k) word[k] = cells[from * count + k];
    State state;
    std::memcpy(static_cast<void*>(&state), word, sizeof(State));
    return state;
  };
  own = sent_by(0);
  if constexpr (count <= 2) {
    INGOT_UNROLL
    for (unsigned from = 1; from < most_cluster_blocks; ++from) {
      if (from < blocks) own = reducer.combine(own, sent_by(from));
    }
  } else {
    INGOT_NO_UNROLL
    for (unsigned from = 1; from < blocks; ++from) own = reducer.combine(own, sent_by(from));
  }
#endif
  return own;
}

}  // namespace ingot::inline INGOT_ABI::detail
