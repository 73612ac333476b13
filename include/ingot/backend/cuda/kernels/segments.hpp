// The three kernels of a reduction over segments, in the words of plan/segments.hpp. The order in which they combine
// states depends only on the plan and the offsets.
#pragma once

#include "../../../eval/segments.hpp"
#include "../plan/segments.hpp"
#include "shuffle.hpp"

#ifdef __CUDACC__
namespace ingot::inline INGOT_ABI::detail {

/// Shared memory runs no constructors.
template <class T, int Count>
struct shared_array {
  alignas(T) unsigned char bytes[sizeof(T) * Count];

  __device__ __forceinline__ T& operator[](int k) { return reinterpret_cast<T*>(bytes)[k]; }
};

/// What some walkers leave of a column: the state of the segment that is still open, and whether any ended before it.
template <class State>
struct open_segment {
  State state;
  bool closed_one;

  template <class Reducer>
  __device__ __forceinline__ State after(const Reducer& reducer, const State& earlier) const {
    return closed_one ? state : reducer.combine(earlier, state);
  }
};

/// Returns the state of the segment that is open where a thread's walker starts, and moves `carried` from the start of
/// the tile to its end. The whole block must call it, and meet again before the next call.
template <class Reducer, class State, class Room>
__device__ __forceinline__ State join_walkers(const Reducer& reducer, open_segment<State> own, State& carried,
                                              int width, Room& of_warps) {
  const int lane = static_cast<int>(threadIdx.x % 32), warp = static_cast<int>(threadIdx.x / 32);
  const int column = lane & (width - 1);
  INGOT_NO_UNROLL
  for (int distance = width; distance < 32; distance *= 2) {
    const open_segment<State> before = detail::held_by_lane(own, lane - distance);
    if (lane >= distance) own = {own.after(reducer, before.state), own.closed_one || before.closed_one};
  }
  if (lane >= 32 - width) of_warps[warp * width + column] = own;
  const open_segment<State> before = detail::held_by_lane(own, lane - width);
  __syncthreads();
  State found = carried;
  INGOT_NO_UNROLL
  for (int w = 0; w < segment_threads / 32; ++w) {
    if (w == warp) found = carried;
    carried = of_warps[w * width + column].after(reducer, carried);
  }
  return lane >= width ? before.after(reducer, found) : found;
}

/// Computes a column of a tile. Neighbouring threads take neighbouring elements.
template <class Values, class Room>
__device__ __forceinline__ void stage_values(const Values& values, const typename Values::point& column,
                                             index_t first_row, int rows, int width_bits, Room& staged) {
  constexpr int items = walker_items<typename Values::type>;
  constexpr int lanes = !Values::brief ? 1 : items > 8 ? (items + 1) / 2 : items;  // More would spill.
  const int walkers = segment_threads >> width_bits;
  INGOT_NO_UNROLL
  for (int first = static_cast<int>(threadIdx.x); first >> width_bits < rows; first += lanes * segment_threads) {
    const int row = first >> width_bits, count = smallest(lanes, (rows - row + walkers - 1) / walkers);
    const auto found = values.template rows_from<lanes>(column, first_row + row, count);
    INGOT_UNROLL
    for (int k = 0; k < lanes; ++k) {
      if (k < count) staged[first + k * segment_threads] = found.at(0, k);
    }
  }
}

/// The rows that a walker folds at once.
template <class T>
inline constexpr int walker_chunk = smallest(walker_items<T>, 8);

template <class Reducer, class T>
__device__ __forceinline__ void accumulate_rows(const Reducer& reducer, typename Reducer::state& state, const T* first,
                                                int step, int count) {
  chunk<T, walker_chunk<T>> rows;
  INGOT_UNROLL
  for (int k = 0; k < walker_chunk<T>; ++k) {
    rows.valid[k] = k == 0 || k < count;
    rows.value[k] = rows.valid[k] ? first[k * step] : first[0];
  }
  reducer.accumulate(state, rows);
}

/// With no least number, the assembler saves registers by waiting for each load before it starts the next.
template <class Values, class State>
constexpr int least_folding_blocks() {
  if (!Values::brief || sizeof(State) > 16) return 0;
#if __CUDA_ARCH__ >= 800
  return 5;
#else
  return 4;  // All that fit.
#endif
}

// A pragma, since the attribute would be an error for an argument that holds a type of internal linkage.
#pragma GCC visibility push(hidden)

/// Checks the offsets, and finds where each tile starts. It has a thread for each offset and each start.
template <class Offsets>
__global__ void __launch_bounds__(segment_threads)
    cut_path_kernel(const __grid_constant__ Offsets offsets, const segment_plan plan, index_fault* fault) {
  const index_t number = index_t{blockIdx.x} * segment_threads + threadIdx.x;
  if (number <= offsets.segments) {
    const bad_offset found = offsets.check(number);
    if (found.what != bad_offset::kind::none && atomicExch(plan.spoilt, 1) == 0) fault->offsets.raise(found);
  }
  if (number > plan.tiles) return;
  const auto within = [&](index_t place) { return smallest(largest<index_t>(offsets(place), 0), offsets.rows); };
  const index_t first = within(0), rows = largest<index_t>(0, within(offsets.segments) - first);
  const index_t items = smallest(number * plan.tile_items, rows + offsets.segments);
  const index_t ends =
      detail::ends_among(items, offsets.segments, rows, [&](index_t segment) { return within(segment + 1) - first; });
  plan.starts[number] = {ends, first + items - ends};
}

/// Finishes each segment but the first that ends in a part. After a bad offset it only fills the results with zeros.
template <class Values, class Results>
__global__ void __launch_bounds__(segment_threads, least_folding_blocks<Values, typename Results::state>())
    fold_tiles_kernel(const __grid_constant__ Values values, const __grid_constant__ Results results,
                      const segment_plan plan) {
  using state = typename Results::state;
  constexpr int items = walker_items<typename Values::type>;
  __shared__ shared_array<typename Values::type, items * segment_threads> staged;
  __shared__ shared_array<open_segment<state>, segment_threads / (Values::one_column ? 32 : 1)> of_warps;
  __shared__ std::uint16_t ends[items * segment_threads];  // In rows from the start of the tile.

  const auto& reducer = results.reducer;
  const int thread = static_cast<int>(threadIdx.x);
  const int width_bits = Values::one_column ? 0 : plan.width_bits, width = 1 << width_bits;
  if (*plan.spoilt != 0) {
    for (index_t k = index_t{blockIdx.x} * segment_threads + thread; k < results.offsets.segments * results.columns;
         k += index_t{gridDim.x} * segment_threads)
      results.data[k] = {};
    return;
  }

  const int walker = thread >> width_bits, across = thread & (width - 1);
  const auto groups = static_cast<unsigned>(plan.groups);
  const index_t part = blockIdx.x / groups, column = index_t{blockIdx.x % groups} * width + across;
  const bool live = column < results.columns;  // The other threads only keep in step.
  const auto place = values.column_at(live ? column : 0);
  path_point to = plan.starts[plan.first_tile(part)], beyond = plan.starts[plan.first_tile(part) + 1];
  const index_t head_segment = to.segment;
  state carried = reducer.identity();
  for (index_t tile = plan.first_tile(part); tile < plan.first_tile(part + 1); ++tile) {
    const path_point from = to;
    to = beyond;
    beyond = plan.starts[smallest(tile + 2, plan.tiles)];
    const auto segments = static_cast<int>(to.segment - from.segment), rows = static_cast<int>(to.row - from.row);
    if (segments + rows == 0) break;
    // The first end is on its way while the values load.
    const auto end_of = [&](int s) { return s < segments ? results.offsets(from.segment + s + 1) : 0; };
    index_t own_end = end_of(thread);
    if (live) detail::stage_values(values, place, from.row, rows, width_bits, staged);
    INGOT_NO_UNROLL
    for (int s = thread; s < segments; own_end = end_of(s += segment_threads))
      ends[s] = static_cast<std::uint16_t>(own_end - from.row);
    __syncthreads();

    const int begin = smallest(walker * items, segments + rows), end = smallest(begin + items, segments + rows);
    const int first = detail::ends_among(begin, segments, rows, [&](int s) { return ends[s]; });
    state head = reducer.identity(), open = head;
    int segment = first;
    INGOT_NO_UNROLL
    for (int row = begin - first; row + segment < end;) {
      const int stop = smallest<int>(end - segment, segment == segments ? rows : ends[segment]);
      const int count = smallest(stop - row, walker_chunk<typename Values::type>);
      if (live && count > 0) detail::accumulate_rows(reducer, open, &staged[row * width + across], width, count);
      row += count;
      if (row < stop || row + segment == end) continue;
      if (segment == first) {
        head = open;
      } else if (live) {
        results.finish(from.segment + segment, column, open);
      }
      open = reducer.identity();
      ++segment;
    }

    const state earlier =
        detail::join_walkers(reducer, open_segment<state>{open, segment != first}, carried, width, of_warps);
    if (live && segment != first) {
      head = reducer.combine(earlier, head);
      if (from.segment + first == head_segment) {
        static_cast<state*>(plan.heads)[column * plan.parts + part] = head;
      } else {
        results.finish(from.segment + first, column, head);
      }
    }
  }
  if (live && walker == 0) static_cast<state*>(plan.tails)[column * plan.parts + part] = carried;
}

/// Finishes the first segment that ends in each part, from its head and the tails of the parts that it crosses. It has
/// a thread for each column and part, whose warp helps if those tails are many.
template <class Results>
__global__ void __launch_bounds__(segment_threads)
    join_parts_kernel(const __grid_constant__ Results results, const segment_plan plan) {
  using state = typename Results::state;
  constexpr int few_tails = 4;
  if (*plan.spoilt != 0) return;
  const auto& reducer = results.reducer;
  const index_t number = index_t{blockIdx.x} * segment_threads + threadIdx.x;
  const index_t column = number / plan.parts, part = number - column * plan.parts;
  const index_t segment = plan.starts[plan.first_tile(part)].segment;
  const bool ends = column < results.columns && plan.starts[plan.first_tile(part + 1)].segment > segment;
  int crossed = 0;
  if (ends) {
    const index_t first_item = results.offsets(segment) - plan.starts[0].row + segment;
    crossed = static_cast<int>(part - first_item / (plan.tiles_a_part * plan.tile_items));
  }

  const auto* tails = static_cast<const state*>(plan.tails);
  const int lane = static_cast<int>(threadIdx.x % 32);
  state total = reducer.identity();
  for (unsigned waiting = __ballot_sync(~0U, crossed > few_tails); waiting != 0; waiting &= waiting - 1) {
    const int owner = __ffs(static_cast<int>(waiting)) - 1, count = detail::held_by_lane(crossed, owner);
    const state* first = tails + (number - lane + owner - count);
    state share = reducer.identity();
#pragma unroll 4
    for (int k = lane; k < count; k += 32) share = reducer.combine(share, first[k]);
    INGOT_NO_UNROLL
    for (int distance = 1; distance < 32; distance *= 2)
      share = reducer.combine(share, detail::held_by_lane(share, lane ^ distance));
    if (lane == owner) total = share;
  }
  if (!ends) return;
  INGOT_NO_UNROLL
  for (int k = crossed > few_tails ? 0 : crossed; k > 0; --k) total = reducer.combine(total, tails[number - k]);
  results.finish(segment, column, reducer.combine(total, static_cast<const state*>(plan.heads)[number]));
}

#pragma GCC visibility pop

}  // namespace ingot::inline INGOT_ABI::detail
#endif
