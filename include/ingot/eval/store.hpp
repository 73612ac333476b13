// How a thread stores a vector, in each kind of access.
#pragma once

#include "tile.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Stores a piece of a line. The whole warp is here, if it has cells.
template <class T, class Affine, class Position, class Values>
INGOT_INLINE void store_piece(const Affine& to, const Position& at, const Values& values) {
  constexpr int rows = Position::style::rows;
  stored_t<T> rounded[rows];
  INGOT_UNROLL
  for (int row = 0; row < rows; ++row) rounded[row] = detail::convert<stored_t<T>>(values.at(row, 0));
  char* address = to.at(at, 0, 0);
  const bool adjacent = detail::has_adjacent_rows<T>(to, at);
  if constexpr (is_number<T>) {
    if (adjacent && at.cells.own != 0 && detail::store_transposed<true>(at.cells, address, at.row_count, rounded))
      return;
  }
  if (adjacent && detail::aligns_groups<T>(to, 0) && at.row_count % 4 == 0) {
    INGOT_UNROLL
    for (int row = 0; row < rows; row += 4) {
      const stored_t<T> group[] = {rounded[row], rounded[row + 1], rounded[row + 2], rounded[row + 3]};
      if (at.row_valid(row)) detail::store_vectorised(address + row * index_t{sizeof(T)}, group);
    }
    return;
  }
  INGOT_UNROLL
  for (int row = 0; row < rows; ++row, address = detail::moved(address, to.row_step)) {
    if (at.row_valid(row)) detail::store_one<T>(address, rounded[row]);
  }
}

/// Stores a thread's rows, which its lanes of outer indices each have side by side, if they are whole and aligned.
template <class T, class Affine, class Position, class Values>
INGOT_INLINE bool store_rows_vectorised(const Affine& to, const Position& at, const Values& values) {
  using style = typename Position::style;
  const auto addresses = reinterpret_cast<index_t>(to.at(at, 0, 0)) | to.lane_step;
  if (to.row_step != sizeof(T) || at.row_count != style::rows ||
      addresses % alignof(words<sizeof(T) * style::rows>) != 0)
    return false;
  INGOT_UNROLL
  for (int lane = 0; lane < style::lanes; ++lane) {
    stored_t<T> rounded[style::rows];
    INGOT_UNROLL
    for (int row = 0; row < style::rows; ++row) rounded[row] = detail::convert<stored_t<T>>(values.at(row, lane));
    if (at.lane_valid(lane)) detail::store_vectorised(to.at(at, 0, lane), rounded);
  }
  return true;
}

/// Stores a row whose lanes the planner has not aligned. Some kernels look whether they can still do so at once.
template <class T, int Lanes, unsigned Levels, level_ranks Ranks, class Style, int Variables>
INGOT_INLINE void store_singly(const affine<Levels, Ranks>& to, const position<Style, Variables>& at, int row,
                               const stored_t<T> (&values)[Lanes]) {
  if constexpr (Style::specialised && Style::lane_level == 0 && !has_bit(Levels, 1) && rank_at(Ranks, 1) > 0 &&
                (Lanes == 4 || (Style::diagonal && Lanes > 1))) {
    char* first = to.at(at, 0, 0);
    const bool aligned = reinterpret_cast<std::uintptr_t>(first) % alignof(words<sizeof(values)>) == 0;
    if (to.lane_step == sizeof(T) && at.lane_count == Lanes && aligned) return detail::store_vectorised(first, values);
  } else if constexpr (Style::lane_level == 1 && Lanes > 1 && is_number<T>) {
    const int count = at.row_valid(0) ? at.lane_count : 0;
    if (at.cells.own != 0 && to.lane_step == sizeof(T) &&
        detail::store_transposed(at.cells, to.at(at, 0, 0), count, values))
      return;
  }
  INGOT_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) {
    if (at.valid(row, lane)) detail::store_one<T>(to.at(at, row, lane), values[lane]);
  }
}

template <class T, bool MayVectorise, unsigned Levels, level_ranks Ranks, class Style, int Variables, class Values>
INGOT_INLINE void store(const affine<Levels, Ranks>& to, const position<Style, Variables>& at, const Values& values) {
  constexpr access_kind kind = access_for<T, Style, Levels, MayVectorise>;
  if constexpr (kind == access_kind::tiled) {
    detail::store_piece<T>(to, at, values);
  } else {
    constexpr int rows = Style::rows_for(Levels), lanes = Style::lanes_for(Levels);
    if constexpr (Style::persistent && Style::lane_level == 0 && rows > 1 && lanes > 1) {
      if (detail::store_rows_vectorised<T>(to, at, values)) return;
    }
    INGOT_UNROLL
    for (int row = 0; row < rows; ++row) {
      stored_t<T> rounded[lanes];
      INGOT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) rounded[lane] = detail::convert<stored_t<T>>(values.at(row, lane));
      if constexpr (kind == access_kind::vectorised) {
        if (at.row_valid(row)) detail::store_vectorised(to.at(at, row, 0), rounded);
      } else {
        detail::store_singly<T>(to, at, row, rounded);
      }
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
