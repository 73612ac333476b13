// The few least candidates of each line, in one pass by warps.
//
// They come from a *source*: `start(line)` finds a line, and `read(start, j, count, out)` gives `count` candidates, a
// warp's width apart from index `j` on. An *output* takes them by `write(line, rank, candidate)`.
#pragma once

#include "line_parts.hpp"
#include "order.hpp"
#include "warps.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int best_slots = 4;  // For each lane.
inline constexpr int most_best = warp_lanes * best_slots;

/// Lines that are no longer than a warp is wide lie side by side in it. Each lane has one candidate, and finds its rank
/// by counting the lesser ones.
template <class Key, class Source, class Output>
struct short_lines_task {
  using shared = nothing;
  static constexpr int resident_blocks = Source::resident_blocks;
  /// A warp's rounds are under way together, unless each has loops to compile.
  static constexpr int rounds = requires { requires Source::folds; } ? 1 : 4;

  Source source;
  index_t line_count;
  int length, k;
  Output out;

  INGOT_INLINE int lines_in_round() const { return warp_lanes / length; }
  index_t tasks() const { return divide_up(line_count, index_t{rounds} * lines_in_round()); }

  template <class Warp>
  INGOT_INLINE void operator()(const Warp& warp, index_t task, shared&) const {
    const int own_line = warp.lane / length, j = warp.lane - own_line * length;
    const index_t step = lines_in_round(), first = own_line < step ? task * rounds * step + own_line : line_count;
    candidate<Key> own[rounds][1]{};
    int rank[rounds]{};
    INGOT_UNROLL
    for (int r = 0; r < rounds; ++r)
      source.read(source.start(smallest(first + r * step, line_count - 1)), j, 1, own[r]);
    INGOT_NO_UNROLL
    for (int i = 0; i < length; ++i) {
      INGOT_UNROLL
      for (int r = 0; r < rounds; ++r) {
        const Key other = warp.from(own[r][0].key, warp.lane - j + i);
        rank[r] += (other < own[r][0].key) | ((other == own[r][0].key) & (i < j));
      }
    }
    INGOT_UNROLL
    for (int r = 0; r < rounds; ++r) {
      const index_t line = first + r * step;
      if (line < line_count && rank[r] < k) out.write(line, rank[r], own[r][0]);
    }
  }
};

/// Sorts each `width` lanes, whose candidates are a bitonic sequence.
template <class Warp, class Key>
INGOT_INLINE candidate<Key> merge_lanes(const Warp& warp, candidate<Key> own, int width, bool rising) {
  INGOT_UNROLL
  for (int gap = width / 2; gap > 0; gap /= 2) {
    const candidate<Key> other{warp.across(own.key, gap), warp.across(own.tag, gap)};
    const bool wants_less = ((warp.lane & gap) == 0) == rising;
    if ((other < own) == wants_less) own = other;
  }
  return own;
}

/// A warp's best `k` or more candidates. Number `i` is in slot `i / 32` of lane `i % 32`.
template <class Key>
struct best_list {
  candidate<Key> slots[best_slots];
  candidate<Key> limit = candidate<Key>::none();  // The `k`th.

  INGOT_INLINE best_list() {
    INGOT_UNROLL
    for (int s = 0; s < best_slots; ++s) slots[s] = candidate<Key>::none();
  }

  /// Takes one more from each lane. They are put in falling order, so that against a rising slot the lesser of each
  /// pair are the 32 least, and both halves are bitonic. The greater go on to the next slot.
  template <class Warp>
  INGOT_INLINE void merge(const Warp& warp, candidate<Key> more, int k) {
    INGOT_UNROLL
    for (int width = 2; width <= warp_lanes; width *= 2)
      more = detail::merge_lanes(warp, more, width, (warp.lane & width) != 0);
    INGOT_UNROLL
    for (int s = 0; s < best_slots; ++s) {
      if (warp_lanes * s >= k) continue;
      const candidate<Key> held = slots[s];
      const bool replaces = more < held;
      slots[s] = detail::merge_lanes(
          warp, candidate<Key>{replaces ? more.key : held.key, replaces ? more.tag : held.tag}, warp_lanes, true);
      if (s + 1 < best_slots && warp_lanes * (s + 1) < k) {
        if (replaces) more = held;
        more = detail::merge_lanes(warp, more, warp_lanes, false);
      } else {
        limit = {warp.from(slots[s].key, k - 1), warp.from(slots[s].tag, k - 1)};
      }
    }
  }
};

/// Numbers from 0 in steps of the golden section, so that the first few are already spread over the range.
class scattered_order {
 public:
  explicit scattered_order(index_t most)
      : mask_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(most))) - 1),
        step_(static_cast<int>(0.618 * mask_) | 1) {}

  /// In `count` calls it gives each number below `count`, which is at most `most`.
  INGOT_INLINE int next(int count) {
    while (at_ >= count) at_ = (at_ + step_) & mask_;
    const int number = at_;
    at_ = (at_ + step_) & mask_;
    return number;
  }

 private:
  int mask_, step_;  // An odd step reaches every number below a power of two.
  int at_ = 0;
};

/// A warp takes a part of a line in batches. It keeps its best so far in registers, and turns away all that do not beat
/// the last of them. Those that do wait in shared memory until there are 32.
///
/// Read from end to end, values that keep improving would all be merged. So the last batch comes first, and the others
/// in a scattered order. The best of a whole line go to `out`, and those of a part to `partial`.
template <class Key, class Source, class Output>
struct long_lines_task {
  static constexpr int resident_blocks = Source::resident_blocks, items = 4, batch = items * warp_lanes;
  struct shared {
    Key keys[batch + warp_lanes];
    index_t tags[batch + warp_lanes];
  };

  Source source;
  line_parts parts;
  int k;
  Output out;
  candidate<Key>* partial;
  scattered_order batches{divide_up(parts.size, batch)};

  template <class Warp>
  INGOT_INLINE void operator()(const Warp& warp, index_t task, shared& queue) const {
    const index_t part = task / parts.line_count, line = task - part * parts.line_count;
    const int size = parts.size_of(part), last_begin = largest(size - batch, 0);
    const int earlier = (last_begin + batch - 1) / batch;
    // Every batch has this many for a lane to read, since the last overlaps the one before it.
    const int count = smallest(largest((size - warp.lane + warp_lanes - 1) / warp_lanes, 1), int{items});
    const index_t first = part * parts.size + smallest(warp.lane, size - 1);
    const auto start = source.start(line);

    best_list<Key> best;
    scattered_order order = batches;
    int waiting = 0;
    for (int left = earlier, begin = last_begin, end = size;; --left) {
      candidate<Key> next[items];
      source.read(start, first + begin, count, next);
      bool close = false;
      INGOT_UNROLL
      for (int c = 0; c < items; ++c) close |= next[c].key <= best.limit.key;
      if (warp.any(close)) {
        INGOT_UNROLL
        for (int c = 0; c < items; ++c) {
          const bool admitted = (begin + c * warp_lanes + warp.lane < end) & (next[c] < best.limit);
          const vote_count votes = warp.count(admitted);
          if (admitted) {
            queue.keys[waiting + votes.before] = next[c].key;
            queue.tags[waiting + votes.before] = next[c].tag;
          }
          waiting += votes.total;
        }
      }
      while (waiting >= (left > 0 ? warp_lanes : 1)) {
        const int taken = smallest(waiting, int{warp_lanes});
        waiting -= taken;
        candidate<Key> more = candidate<Key>::none();
        warp.barrier();
        if (warp.lane < taken) more = {queue.keys[waiting + warp.lane], queue.tags[waiting + warp.lane]};
        warp.barrier();
        best.merge(warp, more, k);
      }
      if (left == 0) break;
      begin = batch * order.next(earlier);
      end = last_begin;
    }

    INGOT_UNROLL
    for (int s = 0; s < best_slots; ++s) {
      const int i = warp_lanes * s + warp.lane;
      if (i < k && parts.count == 1) out.write(line, i, best.slots[s]);
      if (i < k && parts.count > 1) partial[(line * parts.count + part) * k + i] = best.slots[s];
    }
  }
};

/// The source of the candidates that parts have left.
template <class Key>
struct candidate_rows {
  static constexpr int resident_blocks = 4;

  const candidate<Key>* data;
  index_t length;

  INGOT_INLINE const candidate<Key>* start(index_t line) const { return data + line * length; }
  template <int C>
  INGOT_INLINE void read(const candidate<Key>* row, index_t j, int count, candidate<Key> (&out)[C]) const {
    INGOT_UNROLL
    for (int c = 0; c < C; ++c) out[c] = row[j + (c < count ? c * warp_lanes : 0)];
  }
};

/// Lines that are too few to fill the GPU are cut into parts, whose best are then a shorter line.
template <class Warps, class Key, class Backend, class Source, class Output>
// NOLINTNEXTLINE(misc-no-recursion)
void keep_best_of_parts(job<Backend>& work, const Source& source, index_t line_count, index_t length, int k,
                        const Output& out) {
  constexpr index_t warps_each = Source::resident_blocks * algorithm_threads / warp_lanes, least_part = 2048;
  const auto parts = line_parts::of(line_count, length, warps_each * Warps::multiprocessors(work), least_part);
  auto* partial = parts.count > 1 ? work.template temporary<candidate<Key>>(parts.tasks() * k) : nullptr;
  Warps::launch(work, parts.tasks(), long_lines_task<Key, Source, Output>{source, parts, k, out, partial});
  if (parts.count == 1) return;
  const candidate_rows<Key> left{partial, parts.count * k};
  detail::keep_best_of_parts<Warps, Key>(work, left, line_count, left.length, k, out);
}

/// Writes the least `k` of each line, where `k` is from 1 to `most_best`.
template <class Warps, class Key, class Backend, class Source, class Output>
void keep_best(job<Backend>& work, const Source& source, index_t line_count, index_t length, int k, const Output& out) {
  if (length > warp_lanes) return detail::keep_best_of_parts<Warps, Key>(work, source, line_count, length, k, out);
  const short_lines_task<Key, Source, Output> task{source, line_count, static_cast<int>(length), k, out};
  Warps::launch(work, task.tasks(), task);
}

}  // namespace ingot::inline INGOT_ABI::detail
