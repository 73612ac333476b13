// Where a thread is in a statement's index space, and the vectors of values that it computes there.
#pragma once

#include "../compile/levels.hpp"
#include "../core/divider.hpp"
#include "kinds.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A thread computes `Rows` vectors of `Lanes` elements at a time. The rows differ in one inner variable, and the lanes
/// in one variable of `LaneLevel`. Only what has `LaneBit` in its mask varies over the lanes. Unless `LoopLength` is 0,
/// every loop folds that many values.
template <int Rows, int Lanes, int LaneLevel, promises Promises = 0, int LaneBit = LaneLevel, int LoopLength = 0>
struct style {
  static constexpr int rows = Rows;
  static constexpr int lanes = Lanes;
  static constexpr int lane_level = LaneLevel;
  static constexpr int loop_length = LoopLength;
  static constexpr bool vectorised = (Promises & promise::vectorised) != 0;
  static constexpr bool specialised = (Promises & promise::specialised) != 0;
  static constexpr bool persistent = (Promises & promise::persistent) != 0;
  static constexpr bool scans = (Promises & promise::scans) != 0;
  static constexpr bool tiled = (Promises & promise::tiled) != 0;
  static constexpr bool diagonal = (Promises & promise::diagonal) != 0;
  /// Coordinates, the numbers of steps and the strides of memory fit an `int`.
  static constexpr bool index32 = vectorised || specialised;
  static constexpr bool whole = vectorised || LaneLevel == component_level;  // Every lane is valid.

  /// The aligned vectors of a row may start some elements into it, and leave a few at either end to be taken singly.
  static constexpr bool peels = vectorised && LaneLevel == 1;

  using counter = std::conditional_t<index32, unsigned, index_t>;
  /// One row of another vector, in the same kernel.
  template <int OtherLanes, int Level, promises Kept>
  using one_row = style<1, OtherLanes, Level, Promises & Kept>;
  template <int OtherRows>
  using with_rows = style<OtherRows, Lanes, LaneLevel, Promises, LaneBit, LoopLength>;
  template <int Length>
  using with_loops_of = style<Rows, Lanes, LaneLevel, Promises, LaneBit, Length>;

  static INGOT_FN constexpr int rows_for(unsigned levels) { return has_bit(levels, 1) ? Rows : 1; }
  /// Whether the planner has aligned the vectors of something, even if they have one lane.
  static INGOT_FN constexpr bool aligns(unsigned levels) {
    return vectorised && has_bit(levels, LaneBit) && (Lanes > 1 || !peels);
  }
  static INGOT_FN constexpr int lanes_for(unsigned levels) { return has_bit(levels, LaneBit) ? Lanes : 1; }
};

using scalar_style = style<1, 1, 0>;

/// A value that is the same in every row, or in every lane, is kept and computed once.
template <class T, int Rows, int Lanes>
struct vector {
  static constexpr int rows = Rows;
  static constexpr int lanes = Lanes;

  T value[Rows][Lanes];

  INGOT_INLINE const T& at(int row, int lane) const { return value[Rows == 1 ? 0 : row][Lanes == 1 ? 0 : lane]; }
};

/// The vector of something that varies over `Levels`.
template <class T, class Style, unsigned Levels>
using vector_for = vector<T, Style::rows_for(Levels), Style::lanes_for(Levels)>;

/// Where in shared memory a thread's cell for transpose.hpp is, and the first of its warp, or 0 if it has none.
struct transpose_place {
  int own = 0, warp = 0;
};

/// The coordinates are those of row 0 and lane 0. An invalid row or lane repeats a valid one, so loads need no guard
/// and stay in the thread's own elements.
template <class Style, int Variables>
struct position {
  using style = Style;

  index_t coordinate[at_least_one(Variables)];
  int row_count = 1;
  int lane_count = 1;
  unsigned first_lane = 0;  // Moves it by this many lanes: to where a row is aligned, or to an element left over.
  bool as_hinted = false;   // Of the leaves that vary over the inner variables, only the hinted have components.
  bool starts = false;      // It is the thread's first iteration along a line,
  int pass = 0;             // in this pass.
  int ahead = 0;            // The steps to the thread's next piece of a line, if that is worth fetching.
  transpose_place cells{};

  /// Starts from the first `Count` variables of a position further out.
  template <int Count, class Outside>
  INGOT_INLINE void extend(const Outside& outside) {
    if constexpr (Count > 0) {
      INGOT_UNROLL
      for (int v = 0; v < Count; ++v) coordinate[v] = outside.coordinate[v];
    }
    row_count = outside.row_count;
    lane_count = outside.lane_count;
  }

  INGOT_INLINE bool row_valid(int row) const {
    return (row == 0 && !Style::persistent && !Style::scans) || row < row_count;
  }
  INGOT_INLINE bool lane_valid(int lane) const { return Style::whole || lane == 0 || lane < lane_count; }
  INGOT_INLINE bool valid(int row, int lane) const { return row_valid(row) && lane_valid(lane); }
  INGOT_INLINE unsigned row_or_first(int row) const { return row_valid(row) ? static_cast<unsigned>(row) : 0; }
  INGOT_INLINE unsigned lane_or_first(int lane) const { return lane_valid(lane) ? static_cast<unsigned>(lane) : 0; }
  INGOT_INLINE unsigned diagonal_or_last(int sum) const {
    return static_cast<unsigned>(sum < row_count + lane_count - 2 ? sum : row_count + lane_count - 2);
  }
};

/// How many of a step's rows or lanes are valid: `many` below `edge` along `axis`, and `few` from there on.
struct remainder_steps {
  index_t edge = 0;
  int axis = 0;
  int many = 1, few = 1;
  int unused = 0;  // In place of padding, as in `divider`.

  INGOT_INLINE bool has_at_most(int count) const { return edge == 0 && few <= count; }
};

/// Numbers the steps that threads take over one level, with variable 0 the fastest.
template <int Rank>
struct walk {
  index_t total;
  remainder_steps last;
  int rank;
  unsigned left_over;  // The elements of a peeled row that are in none of its `vectors`.
  unsigned vectors;
  int unused = 0;
  divider steps[at_least_one(Rank - 1)];

  /// An `unsigned` number promises that `total` fits an `int`.
  template <class Counter>
  INGOT_INLINE void split([[maybe_unused]] Counter number, [[maybe_unused]] index_t* coordinate) const {
    if constexpr (Rank > 1) {
      INGOT_UNROLL
      for (int k = 0; k < Rank - 1; ++k) {
        Counter rest = 0;
        if constexpr (std::is_same_v<Counter, unsigned>) {
          if (k + 1 < rank) rest = steps[k].quotient32(number);
        } else {
          if (k + 1 < rank) rest = steps[k].quotient(number);
        }
        coordinate[k] = number - rest * static_cast<Counter>(steps[k].divisor);
        number = rest;
      }
    }
    if constexpr (Rank > 0) coordinate[Rank - 1] = number;
  }

  template <class Counter>
  INGOT_INLINE int valid_at([[maybe_unused]] const index_t* coordinate) const {
    Counter along = 0;
    if constexpr (Rank > 0) {
      // A mask, since the compiler would turn a choice into an index, and move the coordinates out of registers.
      INGOT_UNROLL
      for (int k = 0; k < Rank; ++k)
        along |= static_cast<Counter>(coordinate[k] & -index_t{Rank == 1 || k == last.axis});
    }
    return along < static_cast<Counter>(last.edge) ? last.many : last.few;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
