// How blocks anywhere in a grid come to one result: each leaves its own in global memory, and the last to arrive
// combines them in the order of their numbers. This is rare work, so it stays out of line, where kernels share it.
//
// Other kernels may hold any part of the GPU for any time, so a block only ever waits for blocks that started before
// it. A team that needs a result in all its blocks is therefore launched once for each *phase*, and a block learns its
// work from a ticket that it draws as it starts. For `y = x / sum(x)` and a team of three blocks:
//
//   tickets 0, 1, 2   phase 0: add up a share of x, leave the partial sum, and end. The last one opens the barrier
//   tickets 3, 4, 5   phase 1: wait for that, take the sum in place of the first stage, and write a share of y
//
// Teams down the columns would write parts of sectors, which takes memory twice as long. So their last phase may be
// *flat*: the threads of all the teams take its elements in the order of memory. Those teams share their tickets and
// barriers.
#pragma once

#include "block.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The blocks' partial results for this thread's outer vector. The one after the last block's holds the team's.
template <class States>
class partial_results {
 public:
  __device__ __forceinline__ partial_results(const team_arguments& team, unsigned number, unsigned outer, int offset)
      : step_(static_cast<unsigned>(team.partial_bytes) << team.layout.outer_bits),
        blocks_(static_cast<unsigned>(team.layout.blocks)),
        first_(team.partials + index_t{number * (blocks_ + 1)} * step_ + (outer * team.partial_bytes + offset)) {}

  __device__ __forceinline__ unsigned blocks() const { return blocks_; }
  __device__ __forceinline__ States& operator[](unsigned block) const {
    return *detail::pointer_to<States>(first_ + index_t{block} * step_);
  }

 private:
  unsigned step_, blocks_;
  char* first_;
};

/// The team's result, which the last block makes. It takes no reference to the kernel's arguments, since reading
/// through one would wait for memory while the whole GPU does.
template <class States, class Reducer>
INGOT_OUT_OF_LINE States gather_partials(partial_results<States> partials, block_members team, Reducer reducer) {
  const unsigned blocks = partials.blocks();
  States states;
  detail::reset(reducer, states);
  // The whole grid may be waiting, so several loads are in flight at once.
  constexpr unsigned batch = sizeof(States) <= 32 ? 4 : 2;
  const unsigned members = 1U << __popc(team.in_warp | team.across_warps);
  INGOT_NO_UNROLL
  for (unsigned block = team.member(); block < blocks; block += batch * members) {
    States next[batch];
    INGOT_UNROLL
    for (unsigned j = 0; j < batch; ++j) next[j] = partials[smallest(block + j * members, blocks - 1)];
    INGOT_UNROLL
    for (unsigned j = 0; j < batch; ++j) {
      if (block + j * members >= blocks) break;
      INGOT_UNROLL
      for (int k = 0; k < States::lanes; ++k)
        states.value[0][k] = reducer.combine(states.value[0][k], next[j].value[0][k]);
    }
  }
  int turn = 0;
  __syncwarp();
  detail::combine_block<States::lanes == 1>(team, turn, reducer, states);
  __syncthreads();  // The buffers are free again, whichever has the next turn.
  return states;
}

/// Says whether this block is the last of `count` in its team to arrive.
__device__ __forceinline__ bool arrive_last(const team_arguments& team, unsigned number, unsigned count) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    // Teams of several blocks are fewer than 2^30. A 64-bit offset would hold two more registers all through the pass.
    const unsigned offset = number * unsigned{sizeof(unsigned)};
    unsigned before;  // The counter wraps to 0, ready for the next use.
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(reinterpret_cast<char*>(team.counters) + offset), "r"(count - 1)
                 : "memory");
    last = before == count - 1;
  }
  return __syncthreads_or(static_cast<int>(last)) != 0;
}

__device__ __forceinline__ unsigned* opened_barriers(const team_arguments& team, unsigned number) {
  return team.counters + team.teams + number;
}

__device__ __forceinline__ void open_barrier(const team_arguments& team, unsigned number) {
  if (threadIdx.x != 0) return;
  __threadfence();
  atomicAdd(detail::opened_barriers(team, number), 1U);
}

/// What a ticket tells a block to do: one iteration of one of a team's blocks, or all its iterations if it has no
/// scans.
struct alignas(16) block_turn {
  static constexpr int clearing = -1;

  unsigned number;
  int phase;
  unsigned iteration, block;
};
static_assert(sizeof(block_turn) <= barriers_bytes);

/// It lies where a cluster would have its barriers.
__device__ __forceinline__ block_turn& own_turn() { return *detail::shared_at<block_turn>(0); }

/// Draws a ticket, and returns once the phases before it are over.
template <bool Scans>
__device__ __forceinline__ block_turn take_turn(const team_arguments& team, bool flat) {
  if (threadIdx.x == 0) {
    const team_layout& layout = team.layout;
    const unsigned number = flat ? 0 : blockIdx.x % team.teams, clearers = Scans ? layout.clearers : 0;
    const unsigned sharing = flat ? team.teams : 1;
    const auto turns = static_cast<unsigned>(layout.turns) * sharing, blocks = static_cast<unsigned>(layout.blocks);
    unsigned* barriers = detail::opened_barriers(team, number);
    const volatile unsigned* watched = barriers;
    unsigned opened = *watched;
    const unsigned ticket = atomicInc(barriers + team.teams, clearers + layout.phases * turns - 1);
    block_turn own{number, block_turn::clearing, 0, ticket};
    if (!Scans || ticket >= clearers) {
      const unsigned phase = (ticket - clearers) / turns, turn = (ticket - clearers) % turns;
      own = {number, static_cast<int>(phase), Scans ? turn / blocks : 0, Scans ? turn % blocks : turn};
      if (flat && own.phase + 1 < layout.phases) own = {turn % sharing, own.phase, 0, turn / sharing};
      const unsigned needed = phase * sharing + (Scans ? 1 : 0);
      for (; opened < needed; opened = *watched) __nanosleep(100);
      if (phase != 0) __threadfence();  // Messages need none, since they pass by the L1 cache.
      // The blocks of the last phase count on, so that the last of them leaves 0.
      if (own.phase + 1 == layout.phases) atomicInc(barriers, needed + turns - 1);
    }
    detail::own_turn() = own;
  }
  __syncthreads();
  return detail::own_turn();
}

}  // namespace ingot::inline INGOT_ABI::detail
