// How each thread of a team learns the state that the pieces before its own leave. The layout fixes every order of
// combining, so results repeat.
#pragma once

#include "../../../eval/scans.hpp"
#include "grid.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The states of the pieces before a thread's own, and of all of them.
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

/// A block's total for one trip, as messages: each word of it beside the trip's number, so that it needs no fence.
/// A scan has three sets of them, since a block may be two trips ahead of one that still reads.
__device__ __forceinline__ volatile std::uint64_t* messages(const team_arguments& team, unsigned number, int scan,
                                                            unsigned trip) {
  const index_t blocks = team.layout.blocks, set = (index_t{number} * team.scans + scan) * 3 + trip % 3;
  return team.totals + ((set << team.layout.slot_bits) + team.slot()) * blocks * team.state_words;
}

/// Clears a team's messages, and returns once all its blocks have.
__device__ __forceinline__ void open_messages(const team_arguments& team, unsigned number) {
  const index_t share = index_t{team.scans} * 3 * team.state_words << team.layout.slot_bits;
  for (index_t k = threadIdx.x; k < share; k += blockDim.x) team.totals[blockIdx.x * share + k] = 0;
  if (detail::arrive_last(team, number)) detail::open_barrier(team, number);
}

/// Tells the team a block's total, and returns the state of the pieces since its last ones: those of the later blocks
/// in the trip before, and of the earlier blocks in this one.
template <class Scanner, class State>
INGOT_OUT_OF_LINE State look_back(const team_arguments& team, Scanner scanner, State own, scan_trip trip) {
  constexpr int count = (sizeof(State) + 3) / 4;
  constexpr unsigned batch = count <= 2 ? 4 : 2;
  const auto blocks = static_cast<unsigned>(team.layout.blocks);
  const unsigned number = blockIdx.x / blocks, block = blockIdx.x - number * blocks;
  volatile std::uint64_t* now = detail::messages(team, number, trip.scan, trip.number);
  volatile std::uint64_t* before = detail::messages(team, number, trip.scan, trip.number + 2);
  unsigned word[count]{};
  std::memcpy(word, &own, sizeof(State));
  INGOT_UNROLL
  for (int w = 0; w < count && team.lane() == 0; ++w)
    now[block * count + w] = std::uint64_t{trip.number + 1} << 32U | word[w];

  // Places in that order. A first trip waits for the one before all the same, so as not to overwrite what is unread.
  const unsigned later = blocks - 1 - block,
                 share = (blocks - 2 + (1U << team.layout.lane_bits)) >> team.layout.lane_bits;
  const unsigned end = smallest((team.lane() + 1) * share, blocks - 1);
  State since = scanner.identity();
  INGOT_NO_UNROLL
  for (unsigned first = largest(team.lane() * share, trip.number == 0 ? later : 0); first < end; first += batch) {
    std::uint64_t got[batch][count];
    for (bool missing = true; missing;) {
      missing = false;
      INGOT_UNROLL
      for (unsigned k = 0; k < batch * count; ++k) {
        const unsigned place = smallest(first + k / count, end - 1);
        const bool old = place < later;
        got[k / count][k % count] =
            (old ? before + (block + 1 + place) * count : now + (place - later) * count)[k % count];
        missing |= static_cast<unsigned>(got[k / count][k % count] >> 32U) != trip.number + (old ? 0 : 1);
      }
    }
    INGOT_UNROLL
    for (unsigned k = 0; k < batch; ++k) {
      INGOT_UNROLL
      for (int w = 0; w < count; ++w) word[w] = static_cast<unsigned>(got[k][w]);
      std::memcpy(static_cast<void*>(&own), word, sizeof(State));
      if (first + k < end && !(trip.starts && first + k < later)) since = scanner.combine(since, own);
    }
  }
  int turn = 0;
  __syncthreads();  // Here and below, the rooms are then free, whichever has the next turn.
  since = detail::scan_block(team, turn, scanner, since).total;
  __syncthreads();
  return since;
}

}  // namespace ingot::inline INGOT_ABI::detail
