// How each thread of a team learns the state that the pieces before its own leave. The layout fixes every order of
// combining, so results repeat.
#pragma once

#include "grid.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The states of the pieces before a thread's or a block's own, and of all of them.
template <class State>
struct prefix {
  State before, total;
};

template <class State>
__device__ __forceinline__ State shuffled(State own, unsigned distance) {
  unsigned word[(sizeof(State) + 3) / 4]{};
  std::memcpy(word, &own, sizeof(State));
  INGOT_UNROLL
  for (unsigned& part : word) part = __shfl_xor_sync(~0U, part, static_cast<int>(distance));
  std::memcpy(static_cast<void*>(&own), word, sizeof(State));
  return own;
}

/// Among the lanes of a slot in one block. `turn` is as in `combine_block`.
template <class Scanner, class State>
__device__ __forceinline__ prefix<State> scan_block(const team_arguments& team, int& turn, const Scanner& scanner,
                                                    State own) {
  prefix<State> so_far{scanner.identity(), own};
  __syncwarp();
  INGOT_NO_UNROLL
  for (unsigned distance = team.in_warp & -team.in_warp; (distance & team.in_warp) != 0; distance *= 2) {
    const State other = detail::shuffled(so_far.total, distance);
    const bool later = (threadIdx.x & distance) != 0;
    if (later) so_far.before = scanner.combine(other, so_far.before);
    so_far.total = scanner.combine(later ? other : so_far.total, later ? so_far.total : other);
  }
  const unsigned warps = team.across_warps;
  if (warps == 0) return so_far;
  turn = team.room_bytes - turn;
  State* room = detail::shared_at<State>(barriers_bytes + turn);
  room[threadIdx.x] = so_far.total;
  __syncthreads();
  room += threadIdx.x & ~warps;
  so_far.total = room[0];
  const unsigned step = warps & -warps;
  INGOT_NO_UNROLL
  for (unsigned warp = step; warp <= warps; warp += step) {
    if (warp == (threadIdx.x & warps)) so_far.before = scanner.combine(so_far.total, so_far.before);
    so_far.total = scanner.combine(so_far.total, room[warp]);
  }
  return so_far;
}

/// Among the blocks of a team, in its `round`th exchange. Each leaves its total, waits for all, and reads all. The two
/// sets of totals take turns, since a block may be leaving its next while another still reads.
template <class Scanner, class State>
INGOT_OUT_OF_LINE prefix<State> scan_grid(const team_arguments& team, Scanner scanner, State own, unsigned round) {
  const auto blocks = static_cast<unsigned>(team.layout.blocks);
  const unsigned number = blockIdx.x / blocks, block = blockIdx.x - number * blocks;
  const index_t set = (index_t{round % 2} * gridDim.x + number * blocks) << team.layout.slot_bits;
  State* totals = reinterpret_cast<State*>(team.totals + set * team.scan_bytes) + team.slot() * blocks;
  if (team.lane() == 0) totals[block] = own;
  if (detail::arrive_last(team, number)) detail::open_barrier(team, number);

  const unsigned share = (blocks + (1U << team.layout.lane_bits) - 1) >> team.layout.lane_bits;
  const unsigned first = team.lane() * share;
  prefix<State> part{scanner.identity(), scanner.identity()};
  for (unsigned k = first; k < smallest(first + share, blocks); ++k) {
    part.total = scanner.combine(part.total, totals[k]);
    if (k < block) part.before = part.total;
  }
  int turn = 0;
  part.before = detail::scan_block(team, turn, scanner, part.before).total;
  part.total = detail::scan_block(team, turn, scanner, part.total).total;
  __syncthreads();  // The rooms are free again, whichever has the next turn.
  return part;
}

}  // namespace ingot::inline INGOT_ABI::detail
