// How each thread of a team learns the state that the pieces before its own leave. The layout fixes every order of
// combining, so results repeat.
//
// Where several blocks share a line, each iteration of each is a block of the launch, and they start in the line's
// order (see grid.hpp). So all that one waits for comes from blocks that have started.
#pragma once

#include "../../../eval/scans.hpp"
#include "../plan/tuning.hpp"
#include "grid.hpp"
#include "shuffle.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The states of the pieces before a thread's own, and of all of them.
template <class State>
struct prefix {
  State before, total;
};

/// The state of a warp's threads up to and including this one, among each `Count` of them.
template <unsigned Count, class Scanner, class State>
__device__ __forceinline__ State scan_warp(const Scanner& scanner, State own) {
  const auto take = [&](unsigned distance) {
    const State other = detail::held_by_lane(own, threadIdx.x - distance);
    if (threadIdx.x % Count >= distance) own = scanner.combine(other, own);
  };
  if constexpr (sizeof(State) <= 8) {
    INGOT_UNROLL
    for (unsigned distance = 1; distance < Count; distance *= 2) take(distance);
  } else {  // Unrolled, it would be too much code.
    INGOT_NO_UNROLL
    for (unsigned distance = 1; distance < Count; distance *= 2) take(distance);
  }
  return own;
}

/// Among the members of an outer vector in one warp, and in those whose numbers differ in `warps`. `turn` is as in
/// `combine_block`. Whole warps take a shorter way.
template <class Scanner, class State>
__device__ __forceinline__ prefix<State> scan_block(const team_arguments& team, unsigned warps, int& turn,
                                                    const Scanner& scanner, State own) {
  const bool quick = team.in_warp == 31;
  prefix<State> so_far{scanner.identity(), own};
  __syncwarp();
  if (quick) {
    own = detail::scan_warp<32>(scanner, own);
    const State before = detail::held_by_lane(own, threadIdx.x - 1);
    so_far = {threadIdx.x % 32 == 0 ? so_far.before : before, detail::held_by_lane(own, 31)};
  }
  INGOT_NO_UNROLL
  for (unsigned distance = team.in_warp & -team.in_warp; !quick && (distance & team.in_warp) != 0; distance *= 2) {
    // Copies, since a choice between references would put the states in local memory.
    State earlier = so_far.total, later = detail::held_by_lane(so_far.total, threadIdx.x ^ distance);
    if ((threadIdx.x & distance) != 0) {
      earlier = later;
      later = so_far.total;
      so_far.before = scanner.combine(earlier, so_far.before);
    }
    so_far.total = scanner.combine(earlier, later);
  }
  if (warps == 0) return so_far;
  turn = team.buffer_bytes - turn;
  State* shared = detail::shared_at<State>(barriers_bytes + turn);
  shared[threadIdx.x] = so_far.total;
  __syncthreads();
  shared += threadIdx.x & ~warps;
  if (quick) {
    own = detail::scan_warp<gpu_tuning.block_threads / 32>(scanner, shared[threadIdx.x << 5U & warps]);
    const unsigned warp = (threadIdx.x & warps) >> 5U;
    const State before = detail::held_by_lane(own, warp - 1);
    return {warp == 0 ? so_far.before : scanner.combine(before, so_far.before), detail::held_by_lane(own, warps >> 5U)};
  }
  so_far.total = shared[0];
  const unsigned step = warps & -warps;
  INGOT_NO_UNROLL
  for (unsigned warp = step; warp <= warps; warp += step) {
    if (warp == (threadIdx.x & warps)) so_far.before = scanner.combine(so_far.total, so_far.before);
    so_far.total = scanner.combine(so_far.total, shared[warp]);
  }
  return so_far;
}

/// States travel as messages: each word beside its iteration's number, so that it needs no fence. A team first has a
/// message from each block for each 16 bytes of its partial results, and then the `scan_messages` of each scan in each
/// pass. The same word of all of them lies together, since every block reads them, and each sector more would queue.
class mailbox {
 public:
  __device__ __forceinline__ mailbox(const team_arguments& team, unsigned number) : team_(team), number_(number) {}

  __device__ __forceinline__ unsigned of_partial(int offset) const { return offset / 16 * team_.layout.blocks; }
  __device__ __forceinline__ unsigned of_scan(scan_id id) const {
    return of_partial(team_.partial_bytes) + (id.pass * team_.scans + id.scan) * team_.layout.scan_messages();
  }

  template <class State>
  __device__ __forceinline__ void send(unsigned iteration, unsigned message, State total) const {
    unsigned word[(sizeof(State) + 3) / 4]{};
    std::memcpy(word, &total, sizeof(State));
    volatile std::uint64_t* to = at(message);
    INGOT_UNROLL
    for (unsigned w = 0; w < sizeof(word) / 4 && team_.member() == 0; ++w)
      to[w * team_.word_step] = std::uint64_t{iteration + 1} << 32U | word[w];
  }

  /// Waits until the message is there.
  template <class State>
  __device__ __forceinline__ State receive(unsigned iteration, unsigned message, State total) const {
    unsigned word[(sizeof(State) + 3) / 4];
    const volatile std::uint64_t* from = at(message);
    for (bool missing = true; missing;) {
      missing = false;
      INGOT_UNROLL
      for (unsigned w = 0; w < sizeof(word) / 4; ++w) {
        const std::uint64_t got = from[w * team_.word_step];
        word[w] = static_cast<unsigned>(got);
        missing |= static_cast<unsigned>(got >> 32U) != iteration + 1;
      }
    }
    std::memcpy(static_cast<void*>(&total), word, sizeof(State));
    return total;
  }

  /// One clearer's share. The last of them opens the team's first barrier.
  __device__ __forceinline__ void clear(unsigned clearer) const {
    const auto clearers = static_cast<unsigned>(team_.layout.clearers),
               words = static_cast<unsigned>(team_.message_words);
    INGOT_NO_UNROLL
    for (unsigned k = clearer * blockDim.x + threadIdx.x; k < words; k += clearers * blockDim.x)
      team_.totals[number_ * words + k] = 0;
    if (detail::arrive_last(team_, number_, clearers)) detail::open_barrier(team_, number_);
  }

 private:
  __device__ __forceinline__ std::uint64_t* at(unsigned message) const {
    std::uint64_t* own =
        team_.totals + (number_ * team_.message_words + (message << team_.layout.outer_bits) + team_.outer());
    __builtin_assume(__isGlobal(own));
    return own;
  }

  const team_arguments& team_;
  unsigned number_;
};

/// Tells the team a block's total, and returns the state of all the pieces before its own. In order, that is the state
/// which its iteration before left, the totals of the later blocks of its group and of the later groups in that
/// iteration, and those of the earlier groups and of the earlier blocks of its group in this one. A group's last block
/// first adds up the group. The readers are as in `scan_block`.
///
/// A scan's messages are those states, and then three sets with a total for each block and each group. A block sends
/// only once its iteration before has read, by when all have read the set that it overwrites.
template <class Scanner, class State>
__device__ __forceinline__ State read_totals(const team_arguments& team, unsigned warps, int& turn,
                                             const Scanner& scanner, State own, scan_id id, const block_turn& where) {
  const int reader_bits = __popc(team.in_warp | warps);
  const mailbox mail(team, where.number);
  const auto blocks = static_cast<unsigned>(team.layout.blocks), groups = static_cast<unsigned>(team.layout.groups());
  const int bits = team.layout.group_bits;
  const unsigned iteration = where.iteration, block = where.block, group = block >> bits;
  const unsigned first = group << bits, end = smallest(first + (1U << bits), blocks);
  // Where each of the four kinds of total ends, among the places in that order. The state has place 0.
  const unsigned later_blocks = end - block, later_groups = later_blocks + groups - 1 - group;
  const unsigned earlier_groups = later_groups + group, places = earlier_groups + block - first;
  const unsigned states = mail.of_scan(id);
  const auto set_of = [&](unsigned number) { return states + blocks + number % 3 * (blocks + groups); };
  if (iteration != 0) mail.receive(iteration - 1, states + block, 0U);
  mail.send(iteration, set_of(iteration) + block, own);

  State since = own;
  INGOT_NO_UNROLL
  for (int round = block + 1 == end && groups > 1 ? 0 : 1; round < 2; ++round) {
    const unsigned from = round == 0 ? earlier_groups : iteration == 0 ? later_groups : 0;
    const unsigned share = (places - from + low_bits(reader_bits)) >> reader_bits;
    since = scanner.identity();
    INGOT_NO_UNROLL
    for (unsigned k = 0, place = from + team.member() * share; k < share && place < places; ++k, ++place) {
      const bool old = place < later_groups;
      const unsigned sender = place < later_blocks     ? block + place
                              : old                    ? blocks + group + 1 + place - later_blocks
                              : place < earlier_groups ? blocks + place - later_groups
                                                       : first + place - earlier_groups;
      const unsigned sent = iteration - (old ? 1 : 0);
      since = scanner.combine(since, mail.receive(sent, (place == 0 ? states : set_of(sent)) + sender, own));
    }
    since = detail::scan_block(team, warps, turn, scanner, since).total;
    mail.send(iteration, round == 0 ? set_of(iteration) + blocks + group : states + block, scanner.combine(since, own));
  }
  return since;
}

/// The same for every thread. A whole warp of members reads for the others, which spares them the work.
template <class Scanner, class State>
__device__ __forceinline__ State look_back(const team_arguments& team, int& turn, const Scanner& scanner, State own,
                                           scan_id id) {
  const unsigned idle = team.in_warp == 31 ? team.across_warps : 0;
  if ((threadIdx.x & idle) == 0)
    own = detail::read_totals(team, team.across_warps & ~idle, turn, scanner, own, id, block_turn(detail::own_turn()));
  if (idle == 0) return own;
  turn = team.buffer_bytes - turn;
  State* shared = detail::shared_at<State>(barriers_bytes + turn);
  shared[threadIdx.x] = own;
  __syncthreads();
  return shared[threadIdx.x & ~idle];
}

/// Adds to a block's partial result that of its earlier iterations, and unless it is the `last`, leaves it for the
/// next.
template <class Reducer, class State>
__device__ __forceinline__ State relay_partial(const team_arguments& team, int offset, const Reducer& reducer,
                                               State own, bool last) {
  const block_turn where = detail::own_turn();
  const mailbox mail(team, where.number);
  const unsigned message = mail.of_partial(offset) + where.block;
  if (where.iteration != 0) own = reducer.combine(mail.receive(where.iteration - 1, message, own), own);
  if (!last) mail.send(where.iteration, message, own);
  return own;
}

}  // namespace ingot::inline INGOT_ABI::detail
