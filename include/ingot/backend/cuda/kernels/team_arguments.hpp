// What the host tells the teams of a kernel with stages.
#pragma once

#include "../../../schedule/plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The threads of a block that share out the inner variables.
struct block_members {
  unsigned in_warp, across_warps;  // The bits of a thread's index that number its member,
  int member_shift;                // and the lowest of them.
  int buffer_bytes;                // As in `launch_shape`.

#ifdef __CUDACC__
  __device__ __forceinline__ unsigned member(unsigned thread = threadIdx.x) const {
    return (thread & (in_warp | across_warps)) >> member_shift;
  }
#endif
};

struct team_arguments : block_members {
  team_layout layout;
  int table_bytes, transpose_buffer;  // As in `launch_shape`.
  int partial_bytes, scans;
  unsigned teams, word_step, message_words;  // As in `launch_config`.
  char* partials;
  std::uint64_t* totals;  // The messages of scan.hpp.
  unsigned* counters;     // Those of grid.hpp, which every launch leaves at 0.
  prefetch_plan ahead;
  round_plan rounds;

#ifdef __CUDACC__
  __device__ __forceinline__ unsigned outer(unsigned thread = threadIdx.x) const {
    return thread >> layout.outer_shift & low_bits(layout.outer_bits);
  }
#endif
};
static_assert(sizeof(team_arguments) <= max_skeleton_bytes);

}  // namespace ingot::inline INGOT_ABI::detail
