// How each thread of a team learns the state that the pieces before its own leave. The layout fixes every order of
// combining, so results repeat.
#pragma once

#include "../../../eval/scans.hpp"
#include "../plan/tuning.hpp"
#include "grid.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The states of the pieces before a thread's own, and of all of them.
template <class State>
struct prefix {
  State before, total;
};

/// The state of another thread of the warp.
template <class State>
__device__ __forceinline__ State state_of(unsigned thread, State own) {
  unsigned word[(sizeof(State) + 3) / 4]{};
  std::memcpy(word, &own, sizeof(State));
  INGOT_UNROLL
  for (unsigned& part : word) part = __shfl_sync(~0U, part, static_cast<int>(thread));
  std::memcpy(static_cast<void*>(&own), word, sizeof(State));
  return own;
}

/// The state of a warp's threads up to and including this one, among each `Count` of them.
template <unsigned Count, class Scanner, class State>
__device__ __forceinline__ State scan_warp(const Scanner& scanner, State own) {
  INGOT_UNROLL
  for (unsigned distance = 1; distance < Count; distance *= 2) {
    const State other = detail::state_of(threadIdx.x - distance, own);
    if (threadIdx.x % Count >= distance) own = scanner.combine(other, own);
  }
  return own;
}

/// Among the lanes of a slot in one warp, and in those whose numbers differ in `warps`. `turn` is as in
/// `combine_block`. Whole warps take a shorter way, for which a wide state would need too much code.
template <class Scanner, class State>
__device__ __forceinline__ prefix<State> scan_block(const team_arguments& team, unsigned warps, int& turn,
                                                    const Scanner& scanner, State own) {
  const bool quick = sizeof(State) <= 8 && team.in_warp == 31;
  prefix<State> so_far{scanner.identity(), own};
  __syncwarp();
  if (quick) {
    own = detail::scan_warp<32>(scanner, own);
    const State before = detail::state_of(threadIdx.x - 1, own);
    so_far = {threadIdx.x % 32 == 0 ? so_far.before : before, detail::state_of(31, own)};
  }
  INGOT_NO_UNROLL
  for (unsigned distance = team.in_warp & -team.in_warp; !quick && (distance & team.in_warp) != 0; distance *= 2) {
    const State other = detail::state_of(threadIdx.x ^ distance, so_far.total);
    const bool later = (threadIdx.x & distance) != 0;
    if (later) so_far.before = scanner.combine(other, so_far.before);
    so_far.total = scanner.combine(later ? other : so_far.total, later ? so_far.total : other);
  }
  if (warps == 0) return so_far;
  turn = team.room_bytes - turn;
  State* room = detail::shared_at<State>(barriers_bytes + turn);
  room[threadIdx.x] = so_far.total;
  __syncthreads();
  room += threadIdx.x & ~warps;
  if (quick) {
    own = detail::scan_warp<gpu_tuning.block_threads / 32>(scanner, room[threadIdx.x << 5U & warps]);
    const unsigned warp = (threadIdx.x & warps) >> 5U;
    const State before = detail::state_of(warp - 1, own);
    return {warp == 0 ? so_far.before : scanner.combine(before, so_far.before), detail::state_of(warps >> 5U, own)};
  }
  so_far.total = room[0];
  const unsigned step = warps & -warps;
  INGOT_NO_UNROLL
  for (unsigned warp = step; warp <= warps; warp += step) {
    if (warp == (threadIdx.x & warps)) so_far.before = scanner.combine(so_far.total, so_far.before);
    so_far.total = scanner.combine(so_far.total, room[warp]);
  }
  return so_far;
}

/// Totals travel as messages: each word beside its trip's number, so that it needs no fence. A scan has three sets of
/// them, since a block may be two trips ahead of one that still reads. A set has a message from each block of a team,
/// and then one from each group of blocks.
class mailbox {
 public:
  __device__ __forceinline__ mailbox(const team_arguments& team, scan_trip trip)
      : team_(team), first_((index_t{blockIdx.x / team.layout.blocks} * team.scans + trip.scan) * 3) {}

  template <class State>
  __device__ __forceinline__ void send(unsigned trip, unsigned sender, State total) const {
    unsigned word[(sizeof(State) + 3) / 4]{};
    std::memcpy(word, &total, sizeof(State));
    volatile std::uint64_t* to = at(trip, sender);
    INGOT_UNROLL
    for (unsigned w = 0; w < sizeof(word) / 4 && team_.lane() == 0; ++w)
      to[w << team_.layout.slot_bits] = std::uint64_t{trip + 1} << 32U | word[w];
  }

  /// Waits until the message is there.
  template <class State>
  __device__ __forceinline__ State receive(unsigned trip, unsigned sender, State total) const {
    unsigned word[(sizeof(State) + 3) / 4];
    const volatile std::uint64_t* from = at(trip, sender);
    for (bool missing = true; missing;) {
      missing = false;
      INGOT_UNROLL
      for (unsigned w = 0; w < sizeof(word) / 4; ++w) {
        const std::uint64_t got = from[w << team_.layout.slot_bits];
        word[w] = static_cast<unsigned>(got);
        missing |= static_cast<unsigned>(got >> 32U) != trip + 1;
      }
    }
    std::memcpy(static_cast<void*>(&total), word, sizeof(State));
    return total;
  }

 private:
  __device__ __forceinline__ std::uint64_t* at(unsigned trip, unsigned sender) const {
    const index_t message = (first_ + trip % 3) * 2 * team_.layout.blocks + sender;
    std::uint64_t* own = team_.totals + (message * team_.state_words << team_.layout.slot_bits) + team_.slot();
    __builtin_assume(__isGlobal(own));
    return own;
  }

  const team_arguments& team_;
  index_t first_;
};

/// Clears a team's messages, and returns once all its blocks have.
__device__ __forceinline__ void open_messages(const team_arguments& team, unsigned number) {
  const index_t share = index_t{team.scans} * 3 * 2 * team.state_words << team.layout.slot_bits;
  for (index_t k = threadIdx.x; k < share; k += blockDim.x) team.totals[blockIdx.x * share + k] = 0;
  if (detail::arrive_last(team, number)) detail::open_barrier(team, number);
}

/// Tells the team a block's total, and returns the state of the pieces since its last ones. In order, those are of the
/// later blocks of its group and the later groups in the trip before, and of the earlier groups and the earlier blocks
/// of its group in this one. A group's last block first adds up the group. The readers are as in `scan_block`.
template <class Scanner, class State>
__device__ __forceinline__ State read_totals(const team_arguments& team, unsigned warps, int& turn,
                                             const Scanner& scanner, State own, scan_trip trip) {
  const int reader_bits = __popc(team.in_warp | warps);
  const mailbox mail(team, trip);
  const auto blocks = static_cast<unsigned>(team.layout.blocks), block = blockIdx.x % blocks;
  const int bits = team.layout.group_bits;
  const unsigned group = block >> bits, groups = ((blocks - 1) >> bits) + 1;
  const unsigned first = group << bits, end = smallest(first + (1U << bits), blocks);
  // Where each of the four kinds ends, among the places in that order.
  const unsigned later_blocks = end - 1 - block, later_groups = later_blocks + groups - 1 - group;
  const unsigned earlier_groups = later_groups + group, places = earlier_groups + block - first;
  mail.send(trip.number, block, own);

  State since = own;
  INGOT_NO_UNROLL
  for (int round = block + 1 == end && groups > 1 ? 0 : 1; round < 2; ++round) {
    const unsigned from = round == 0 ? earlier_groups : trip.number == 0 ? later_groups : 0;
    const unsigned share = (places - from + low_bits(reader_bits)) >> reader_bits;
    since = scanner.identity();
    INGOT_NO_UNROLL
    for (unsigned k = 0, place = from + team.lane() * share; k < share && place < places; ++k, ++place) {
      const bool old = place < later_groups;
      const unsigned sender = place < later_blocks     ? block + 1 + place
                              : old                    ? blocks + group + 1 + place - later_blocks
                              : place < earlier_groups ? blocks + place - later_groups
                                                       : first + place - earlier_groups;
      // A first trip waits for the one before all the same, so as not to overwrite what is unread.
      const State other = mail.receive(trip.number - (old ? 1 : 0), sender, own);
      if (!(old && trip.starts)) since = scanner.combine(since, other);
    }
    since = detail::scan_block(team, warps, turn, scanner, since).total;
    if (round == 0) mail.send(trip.number, blocks + group, scanner.combine(since, own));
  }
  return since;
}

/// The same for every thread. A whole warp of lanes reads for the others, which spares them the work.
template <class Scanner, class State>
__device__ __forceinline__ State look_back(const team_arguments& team, int& turn, const Scanner& scanner, State own,
                                           scan_trip trip) {
  const unsigned idle = team.in_warp == 31 ? team.across_warps : 0;
  if ((threadIdx.x & idle) == 0) own = detail::read_totals(team, team.across_warps & ~idle, turn, scanner, own, trip);
  if (idle == 0) return own;
  turn = team.room_bytes - turn;
  State* room = detail::shared_at<State>(barriers_bytes + turn);
  room[threadIdx.x] = own;
  __syncthreads();
  return room[threadIdx.x & ~idle];
}

}  // namespace ingot::inline INGOT_ABI::detail
