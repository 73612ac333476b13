// Radix selection on the GPU: the key of some rank in each row, and the elements up to that rank. A pass counts the
// next byte of the keys that are still in question, and so learns that byte of the wanted one.
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "job.hpp"
#include "line_parts.hpp"
#include "order.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int digit_values = 256;
static_assert(digit_values == algorithm_threads, "A thread looks after each digit");

/// Rows that lie one after the other, with a block for each part.
template <class T>
struct ranked_rows {
  const T* data;
  line_parts parts;
  ranking<T> order;

  template <class Backend>
  static ranked_rows of(job<Backend>& work, const T* data, index_t line_count, index_t length, ranking<T> order) {
    constexpr index_t blocks_each = 4, least_part = 8192;
    return {data, line_parts::of(line_count, length, blocks_each * work.multiprocessors(), least_part), order};
  }

  __device__ index_t line() const { return blockIdx.x % static_cast<unsigned>(parts.line_count); }
  __device__ index_t part() const { return blockIdx.x / static_cast<unsigned>(parts.line_count); }
  __device__ const T* first() const { return data + line() * parts.length + part() * parts.size; }
};

/// Calls `visit(element, number)` for a thread's share of some elements, with several loads in flight.
template <class T, class Visit>
__device__ __forceinline__ void visit_share(const T* from, int size, const Visit& visit) {
  constexpr int batch = 8;
  for (auto first = static_cast<int>(threadIdx.x); first < size; first += batch * algorithm_threads) {
    T loaded[batch];
    INGOT_UNROLL
    for (int b = 0; b < batch; ++b) loaded[b] = from[smallest(first + b * algorithm_threads, size - 1)];
    INGOT_UNROLL
    for (int b = 0; b < batch; ++b) {
      if (first + b * algorithm_threads < size) visit(loaded[b], first + b * algorithm_threads);
    }
  }
}

/// The least key from some bound on, the least past another, and the greatest of all.
template <class Key>
struct key_extremes {
  Key key, next, greatest;

  struct join {
    __device__ key_extremes operator()(const key_extremes& a, const key_extremes& b) const {
      return {smallest(a.key, b.key), smallest(a.next, b.next), largest(a.greatest, b.greatest)};
    }
  };
};

/// A block with a whole row makes all the passes, on a copy in shared memory if it `keeps` one. Otherwise there is a
/// launch for each byte and one to finish: it retraces the `done` passes from their zeroed and then summed `tallies`,
/// and adds its part of the next. The passes stop once a single element is in question.
template <class T>
INGOT_LIBRARY_LOCAL __global__ void __launch_bounds__(algorithm_threads)
    select_kernel(ranked_rows<T> rows, index_t rank, bool keeps, int done, unsigned long long* tallies,
                  order_statistic* out) {
  using key = radix_key_t<T>;
  using scan = cub::BlockScan<index_t, algorithm_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using reduce = cub::BlockReduce<key_extremes<key>, algorithm_threads>;
  constexpr int passes = sizeof(T);
  extern __shared__ uint4 select_room[];
  __shared__ typename scan::TempStorage scan_room;
  __shared__ typename reduce::TempStorage reduce_room;
  __shared__ unsigned counts[digit_values];
  __shared__ index_t chosen[3];  // A digit, the elements before those with it, and those with it.

  const bool split = rows.parts.count > 1;
  const int size = rows.parts.size_of(rows.part());
  const T* from = rows.first();
  if (keeps) {
    auto* kept = reinterpret_cast<T*>(select_room);
    detail::visit_share(from, size, [&](T x, int i) { kept[i] = x; });
    from = kept;
  }

  // In question are the `among` keys from `low` on that differ from it only in their last `shift` bits.
  key low = 0;
  int shift = 8 * passes;
  index_t among = 0;
  for (int pass = 0; pass < passes && among != 1; ++pass) {
    shift -= 8;
    const index_t own = (rows.line() * passes + pass) * digit_values + threadIdx.x;
    index_t tally = 0;
    if (pass < done) {
      tally = static_cast<index_t>(tallies[own]);
    } else {
      counts[threadIdx.x] = 0;
      __syncthreads();
      detail::visit_share(from, size, [&](T x, int) {
        const key digit = (rows.order.key_of(x) - low) >> shift;
        if (digit < digit_values) atomicAdd(&counts[digit], 1U);
      });
      __syncthreads();
      tally = counts[threadIdx.x];
      if (split && tally != 0) atomicAdd(&tallies[own], static_cast<unsigned long long>(tally));
      if (split) return;
    }
    index_t before = 0;
    scan(scan_room).ExclusiveSum(tally, before);
    if (before <= rank && rank < before + tally) {
      chosen[0] = threadIdx.x;
      chosen[1] = before;
      chosen[2] = tally;
    }
    __syncthreads();
    low |= static_cast<key>(chosen[0]) << shift;
    rank -= chosen[1];
    among = chosen[2];
    __syncthreads();
  }
  if (split && done < passes) return;

  // All the keys in question are equal now. If one of them has the next rank too, that is the next key.
  const key high = low + ((key{1} << shift) - 1);
  const bool repeats = rank + 1 < among;
  key_extremes<key> seen{~key{0}, ~key{0}, 0};
  detail::visit_share(from, size, [&](T x, int) {
    const key own = rows.order.key_of(x);
    if (own >= low) seen.key = smallest(seen.key, own);
    if (own > high) seen.next = smallest(seen.next, own);
    seen.greatest = largest(seen.greatest, own);
  });
  seen = reduce(reduce_room).Reduce(seen, typename key_extremes<key>::join{});
  if (threadIdx.x != 0) return;
  const auto found = order_statistic::of(seen.key, repeats ? seen.key : seen.next, seen.greatest, rank);
  order_statistic& all = out[rows.line()];
  if (split) {
    atomicMax(&all.inverted_key, found.inverted_key);
    atomicMax(&all.inverted_next, found.inverted_next);
    atomicMax(&all.greatest, found.greatest);
    if (rows.part() == 0) all.earlier_ties = rank;
  } else {
    all = found;
  }
}

/// For each row, the key that has `rank` lesser or earlier ones.
template <class Backend, class T>
const order_statistic* select_rank(job<Backend>& work, const ranked_rows<T>& rows, index_t rank) {
  constexpr index_t passes = sizeof(T), most_kept_bytes = 44 << 10;
  const line_parts& parts = rows.parts;
  if (parts.count == 1) {
    const index_t bytes = parts.length * index_t{sizeof(T)};
    const bool keeps = bytes <= most_kept_bytes;
    auto* out = work.template temporary<order_statistic>(parts.line_count);
    work.launch(select_kernel<T>, parts.tasks(), keeps ? bytes : 0, rows, rank, keeps, 0, nullptr, out);
    return out;
  }
  auto* out = work.template zeroed<order_statistic>(shape{parts.line_count}).data;
  auto* tallies = work.template zeroed<unsigned long long>(shape{parts.line_count * passes * digit_values}).data;
  for (int done = 0; done <= passes; ++done)
    work.launch(select_kernel<T>, parts.tasks(), 0, rows, rank, false, done, tallies, out);
  return out;
}

/// How many elements are below a key, and how many equal it.
struct key_census {
  index_t below, equal;
};

/// Copies the `k` least of each row, of which `last` has the greatest key, so that equal keys keep their order. If
/// `keys` is null it only takes the `census` of each part, from which the parts after it learn where to write.
template <class T>
INGOT_LIBRARY_LOCAL __global__ void __launch_bounds__(algorithm_threads)
    collect_kernel(ranked_rows<T> rows, const order_statistic* last, index_t k, key_census* census,
                   radix_key_t<T>* keys, index_t* tags) {
  using key = radix_key_t<T>;
  using scan = cub::BlockScan<unsigned, algorithm_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  constexpr int batch = 4;
  constexpr unsigned one_equal = 1U << 16U;  // A tile's two counts share a word.
  __shared__ typename scan::TempStorage scan_room;

  const index_t line = rows.line(), part = rows.part();
  const int size = rows.parts.size_of(part);
  const T* from = rows.first();
  const auto limit = last[line].key<key>();
  const index_t all_below = k - 1 - last[line].earlier_ties;
  key_census passed{0, 0};
  for (index_t p = 0; p < part && keys != nullptr; ++p) {
    passed.below += census[line * rows.parts.count + p].below;
    passed.equal += census[line * rows.parts.count + p].equal;
  }

  for (int tile = 0; tile < size; tile += batch * algorithm_threads) {
    const int first = tile + batch * static_cast<int>(threadIdx.x);
    candidate<key> own[batch];
    unsigned marks[batch], sum = 0, before = 0, total = 0;
    INGOT_UNROLL
    for (int b = 0; b < batch; ++b) {
      own[b] = rows.order.candidate_of(from[smallest(first + b, size - 1)], part * rows.parts.size + first + b);
      marks[b] = first + b >= size || own[b].key > limit ? 0 : own[b].key == limit ? one_equal : 1;
      sum += marks[b];
    }
    scan(scan_room).ExclusiveSum(sum, before, total);
    INGOT_UNROLL
    for (int b = 0; b < batch; ++b) {
      const index_t place =
          marks[b] == 1 ? passed.below + before % one_equal : all_below + passed.equal + before / one_equal;
      if (keys != nullptr && marks[b] != 0 && place < k) {
        keys[line * k + place] = own[b].key;
        tags[line * k + place] = own[b].tag;
      }
      before += marks[b];
    }
    passed.below += total % one_equal;
    passed.equal += total / one_equal;
    __syncthreads();
  }
  if (keys == nullptr && threadIdx.x == 0) census[line * rows.parts.count + part] = passed;
}

/// Fills `k` keys and tags for each row with its least candidates, in an order that a stable sort by key completes.
template <class Backend, class T>
void collect_least(job<Backend>& work, const ranked_rows<T>& rows, index_t k, radix_key_t<T>* keys, index_t* tags) {
  const order_statistic* last = detail::select_rank(work, rows, k - 1);
  key_census* census = nullptr;
  if (rows.parts.count > 1) {
    census = work.template temporary<key_census>(rows.parts.tasks());
    work.launch(collect_kernel<T>, rows.parts.tasks(), 0, rows, last, k, census, nullptr, nullptr);
  }
  work.launch(collect_kernel<T>, rows.parts.tasks(), 0, rows, last, k, census, keys, tags);
}

}  // namespace ingot::inline INGOT_ABI::detail
