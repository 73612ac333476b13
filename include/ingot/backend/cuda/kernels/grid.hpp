// How blocks anywhere in a grid come to one result: each leaves its own in global memory, and the last to arrive
// combines them in the order of their numbers. This is rare work, so it stays out of line, where kernels share it.
#pragma once

#include "block.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A block's partial result for this thread's slot. The one after the last block's holds the team's.
template <class States>
__device__ __forceinline__ States& partial(const team_arguments& team, int offset, unsigned block) {
  const unsigned set = blockIdx.x / team.layout.blocks * (team.layout.blocks + 1) + block;
  const index_t cell = (set << team.layout.slot_bits) + team.slot();
  return *reinterpret_cast<States*>(team.partials + cell * team.partial_bytes + offset);
}

template <class States>
INGOT_OUT_OF_LINE void leave_partial(const team_arguments& team, int offset, unsigned block, States states) {
  detail::partial<States>(team, offset, block) = states;
}

/// The team's result. The `last` block makes it, and at a barrier leaves it where the others then find it.
template <class States, class Reducer>
INGOT_OUT_OF_LINE States gather_partials(const team_arguments& team, int offset, Reducer reducer, bool last) {
  const auto blocks = static_cast<unsigned>(team.layout.blocks);
  if (!last) return detail::partial<States>(team, offset, blocks);
  States states;
  detail::reset(reducer, states);
  // The whole grid may be waiting, so several loads are in flight at once.
  constexpr unsigned batch = sizeof(States) <= 32 ? 4 : 2;
  const unsigned lanes = 1U << team.layout.lane_bits;
  INGOT_NO_UNROLL
  for (unsigned block = team.lane(); block < blocks; block += batch * lanes) {
    States next[batch];
    INGOT_UNROLL
    for (unsigned j = 0; j < batch; ++j)
      next[j] = detail::partial<States>(team, offset, smallest(block + j * lanes, blocks - 1));
    INGOT_UNROLL
    for (unsigned j = 0; j < batch; ++j) {
      if (block + j * lanes >= blocks) break;
      INGOT_UNROLL
      for (int k = 0; k < States::lanes; ++k)
        states.value[0][k] = reducer.combine(states.value[0][k], next[j].value[0][k]);
    }
  }
  int turn = 0;
  __syncwarp();
  detail::combine_block<false>(team, turn, reducer, states);
  if (team.layout.how == exchange::barrier && team.lane() == 0) detail::partial<States>(team, offset, blocks) = states;
  __syncthreads();  // The rooms are free again, whichever has the next turn.
  return states;
}

/// Says whether this block is the last of its team to arrive. At a barrier, the others return once it has opened.
__device__ __forceinline__ bool arrive_last(const team_arguments& team, unsigned number) {
  const bool waits = team.layout.how == exchange::barrier;
  const auto final_ticket = static_cast<unsigned>(team.layout.blocks - 1);
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    unsigned* arrived = team.counters + 2 * index_t{number};
    const volatile unsigned* opened = arrived + 1;
    const unsigned before = waits ? *opened : 0;
    __threadfence();
    last = atomicInc(arrived, final_ticket) == final_ticket;  // It wraps to 0, ready for the next launch.
    while (!last && waits && *opened == before) __nanosleep(100);
    if (last || waits) __threadfence();
  }
  return __syncthreads_or(static_cast<int>(last)) != 0;
}

__device__ __forceinline__ void open_barrier(const team_arguments& team, unsigned number) {
  if (threadIdx.x != 0) return;
  __threadfence();
  atomicAdd(team.counters + 2 * index_t{number} + 1, 1U);
}

}  // namespace ingot::inline INGOT_ABI::detail
