// A reduction over segments as the host's loops and the GPU's kernels see it. The operand is a matrix, whose columns
// are all of its axes but the first.
#pragma once

#include "reader.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Offsets, with the rules that they must keep.
template <class Function>
struct segment_offsets {
  Function function;
  index_t segments, rows;
  bool refuses_empty;
  const char* operation;

  INGOT_INLINE index_t operator()(index_t place) const {
    position<scalar_style, 1> at;
    at.coordinate[0] = place;
    return static_cast<index_t>(function(at));
  }

  /// An offset is not blamed for following one that is out of range.
  INGOT_INLINE bad_offset check(index_t place) const {
    const index_t own = (*this)(place);
    if (own < 0 || own > rows) return {bad_offset::kind::out_of_range, operation, place, own, rows};
    const index_t before = place == 0 ? -1 : (*this)(place - 1);
    if (own < before && before <= rows) return {bad_offset::kind::falls, operation, place, own, before};
    return {own == before && refuses_empty ? bad_offset::kind::empty : bad_offset::kind::none, operation, place, own,
            before};
  }
};

/// Where the states of segments end up.
template <class Reducer, class Offsets>
struct segment_results {
  using state = typename Reducer::state;
  using type = compute_t<typename Reducer::value_type>;

  Reducer reducer;
  Offsets offsets;
  type* data;
  index_t columns;

  INGOT_INLINE void finish(index_t segment, index_t column, const state& folded) const {
    if constexpr (requires { Reducer::needs_count; }) {
      const auto count = static_cast<double>(offsets(segment + 1) - offsets(segment));
      data[segment * columns + column] = reducer.finish(folded, count);
    } else {
      data[segment * columns + column] = reducer.finish(folded);
    }
  }
};

/// The values that are folded. `Brief` code may run on a vector of rows, so that several loads are under way at once.
template <class Function, int N, bool Brief>
struct segment_values {
  using type = typename Function::type;
  using point = position<scalar_style, N>;
  static constexpr bool brief = Brief, one_column = N == 1;

  Function function;
  unraveller<N> order;

  INGOT_INLINE point column_at(index_t column) const {
    point at;
    order.split(column, at.coordinate);
    return at;
  }

  INGOT_INLINE type operator()(point column, index_t row) const {
    column.coordinate[0] = row;
    return function(column);
  }

  /// `count` rows from `row` on, as far apart as the function was told when it was bound.
  template <int Lanes>
  INGOT_INLINE auto rows_from(const point& column, index_t row, int count) const {
    position<style<1, Lanes, 0>, N> at;
    at.template extend<N>(column);
    at.coordinate[0] = row;
    at.lane_count = count;
    return function.vector_at(at);
  }
};

template <class Reducer, class T>
INGOT_INLINE void accumulate_one(const Reducer& reducer, typename Reducer::state& state, T value) {
  reducer.accumulate(state, chunk<T, 1>{{value}, {true}});
}

}  // namespace ingot::inline INGOT_ABI::detail
