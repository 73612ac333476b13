// The few least candidates of each line, in one pass on the GPU. A warp keeps its best so far in registers, in order,
// and turns away all that do not beat the last of them. Those that do wait in shared memory until there are 32.
#pragma once

#include "job.hpp"
#include "order.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int best_slots = 4;  // For each lane.
inline constexpr int most_best = 32 * best_slots;

/// Sorts each `width` lanes, whose candidates are a bitonic sequence.
template <class Key>
__device__ __forceinline__ candidate<Key> merge_lanes(candidate<Key> own, int width, bool rising) {
  INGOT_UNROLL
  for (int gap = width / 2; gap > 0; gap /= 2) {
    const candidate<Key> other{__shfl_xor_sync(whole_warp, own.key, gap), __shfl_xor_sync(whole_warp, own.tag, gap)};
    const bool wants_less = ((static_cast<int>(threadIdx.x) & gap) == 0) == rising;
    if ((other < own) == wants_less) own = other;
  }
  return own;
}

/// A warp's best `k` or more candidates. Number `i` is in slot `i / 32` of lane `i % 32`.
template <class Key>
struct best_list {
  candidate<Key> slots[best_slots];
  Key limit = 0;     // That of the `k`th,
  bool open = true;  // unless there is none yet.

  __device__ __forceinline__ best_list() {
    INGOT_UNROLL
    for (int s = 0; s < best_slots; ++s) slots[s] = candidate<Key>::none();
  }

  /// For a candidate that would lose a tie to all those merged so far.
  __device__ __forceinline__ bool admits(Key key) const { return open | (key < limit); }

  /// Takes one more from each lane. They are put in falling order, so that against a rising slot the lesser of each
  /// pair are the 32 least, and both halves are bitonic. The greater go on to the next slot.
  __device__ __forceinline__ void merge(candidate<Key> more, int k) {
    INGOT_UNROLL
    for (int bits = 1; bits <= 5; ++bits)
      more = detail::merge_lanes(more, 1 << bits, (threadIdx.x % 32 >> bits & 1U) != 0);
    INGOT_UNROLL
    for (int s = 0; s < best_slots; ++s) {
      if (32 * s >= k) continue;
      const candidate<Key> held = slots[s];
      const bool replaces = more < held;
      slots[s] =
          detail::merge_lanes(candidate<Key>{replaces ? more.key : held.key, replaces ? more.tag : held.tag}, 32, true);
      if (s + 1 < best_slots && 32 * (s + 1) < k) {
        if (replaces) more = held;
        more = detail::merge_lanes(more, 32, false);
      } else {
        limit = __shfl_sync(whole_warp, slots[s].key, (k - 1) % 32);
        open = __shfl_sync(whole_warp, slots[s].tag, (k - 1) % 32) == candidate<Key>::none().tag;
      }
    }
  }
};

#pragma GCC visibility push(hidden)
/// A warp for each part. Among the candidates of a line, `source` has equal keys in the order of their indices. The
/// best of a whole line go to `out`, and those of a part to `partial`.
template <class Source, class Output, class Key>
__global__ void __launch_bounds__(algorithm_threads, Source::resident_blocks)
    best_kernel(const __grid_constant__ Source source, line_parts parts, int k, Output out, candidate<Key>* partial) {
  constexpr int warps = algorithm_threads / 32, batch = 4, room = 32 * (batch + 1);
  __shared__ Key waiting_keys[warps][room];
  __shared__ index_t waiting_tags[warps][room];
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const auto warp = static_cast<int>(threadIdx.x / 32);
  const index_t task = index_t{blockIdx.x} * warps + warp;
  if (task >= parts.tasks()) return;
  const index_t part = task / parts.line_count, line = task - part * parts.line_count;
  const int size = parts.size_of(part);
  const auto start = source.start(line);

  best_list<Key> best;
  int waiting = 0;
  for (int first = 0; first < size; first += 32 * batch) {
    index_t places[batch];
    INGOT_UNROLL
    for (int b = 0; b < batch; ++b) places[b] = part * parts.size + smallest(first + 32 * b + lane, size - 1);
    candidate<Key> next[batch];
    source.read(start, places, next);
    bool any = false;
    INGOT_UNROLL
    for (int b = 0; b < batch; ++b) any |= best.admits(next[b].key);
    if (__any_sync(whole_warp, any) != 0) {
      INGOT_UNROLL
      for (int b = 0; b < batch; ++b) {
        const bool admitted = first + 32 * b + lane < size && best.admits(next[b].key);
        const unsigned votes = __ballot_sync(whole_warp, admitted);
        if (admitted) {
          const int place = waiting + __popc(votes & low_bits(lane));
          waiting_keys[warp][place] = next[b].key;
          waiting_tags[warp][place] = next[b].tag;
        }
        waiting += __popc(votes);
      }
    }
    while (waiting >= (first + 32 * batch < size ? 32 : 1)) {
      const int taken = smallest(waiting, 32);
      waiting -= taken;
      candidate<Key> more = candidate<Key>::none();
      __syncwarp();
      if (lane < taken) more = {waiting_keys[warp][waiting + lane], waiting_tags[warp][waiting + lane]};
      __syncwarp();
      best.merge(more, k);
    }
  }

  INGOT_UNROLL
  for (int s = 0; s < best_slots; ++s) {
    const int i = 32 * s + lane;
    if (i < k && parts.count == 1) out.write(line, i, best.slots[s]);
    if (i < k && parts.count > 1) partial[(line * parts.count + part) * k + i] = best.slots[s];
  }
}
#pragma GCC visibility pop

template <class Key>
struct candidate_rows {
  static constexpr int resident_blocks = 4;

  const candidate<Key>* data;
  index_t length;

  __device__ const candidate<Key>* start(index_t line) const { return data + line * length; }
  template <int C>
  __device__ void read(const candidate<Key>* row, const index_t (&j)[C], candidate<Key> (&out)[C]) const {
    INGOT_UNROLL
    for (int c = 0; c < C; ++c) out[c] = row[j[c]];
  }
};

/// Writes the least `k` of each line, where `k` is at most `most_best`. Lines that are too few to fill the GPU are cut
/// into parts, whose best are then a shorter line.
template <class Key, class Backend, class Source, class Output>
// NOLINTNEXTLINE(misc-no-recursion)
void keep_best(job<Backend>& work, const Source& source, index_t line_count, index_t length, int k, const Output& out) {
  constexpr index_t warps_each = Source::resident_blocks * algorithm_threads / 32, least_part = 2048;
  const auto parts = line_parts::of(line_count, length, warps_each * work.multiprocessors(), least_part);
  auto* partial = parts.count > 1 ? work.template temporary<candidate<Key>>(parts.tasks() * k) : nullptr;
  work.launch(best_kernel<Source, Output, Key>, divide_up(parts.tasks(), algorithm_threads / 32), 0, source, parts, k,
              out, partial);
  if (parts.count > 1)
    detail::keep_best<Key>(work, candidate_rows<Key>{partial, parts.count * k}, line_count, parts.count * k, k, out);
}

}  // namespace ingot::inline INGOT_ABI::detail
