// Tiles: the packs of a reduction that reads each element many times, as those over windows and over all pairs do. A
// thread's lanes are different results and its rows neighbouring terms, and most operands hold one line of such a tile.
#pragma once

#include "access.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Loads `Count` neighbours, a power of two, in one access.
template <class T, int Count>
INGOT_INLINE void load_group(compute_t<T>* out, char* address) {
  const auto all = *detail::pointer_to<const words<sizeof(T) * Count>>(address);
  INGOT_UNROLL
  for (int k = 0; k < Count; ++k) out[k] = detail::lane_of<T>(all, k);
}

/// Whether groups of four are aligned in every tile. A test of the thread's own address would split its warp.
template <class T, class Affine>
INGOT_INLINE bool aligns_groups(const Affine& from, index_t lane_step) {
  auto addresses = static_cast<unsigned>(reinterpret_cast<index_t>(from.base) | lane_step);
  INGOT_UNROLL
  for (int v = 0; v < Affine::variables; ++v) addresses |= static_cast<unsigned>(from.stride[v]);
  return addresses % alignof(words<4 * sizeof(T)>) == 0;
}

/// Loads the first `Lanes` lanes of a tile, and repeats them in any others. Neighbours share one address.
template <class T, int Lanes, class Tile, class Affine, class Position>
INGOT_INLINE void load_lanes(Tile& out, const Affine& from, const Position& at) {
  compute_t<T> lines[Lanes][Tile::rows];
  if (static_cast<int>(from.row_step) != sizeof(T)) {
    INGOT_UNROLL
    for (int k = 0; k < Lanes * Tile::rows; ++k)
      lines[k / Tile::rows][k % Tile::rows] = detail::load_one<T>(from.at(at, k % Tile::rows, k / Tile::rows));
  } else if (detail::aligns_groups<T>(from, Lanes > 1 ? from.lane_step : 0) && at.row_count % 4 == 0) {
    INGOT_UNROLL
    for (int k = 0; k < Lanes * Tile::rows; k += 4) {
      const int lane = k / Tile::rows, row = k % Tile::rows;
      detail::load_group<T, 4>(&lines[lane][row], from.at(at, 0, lane) + at.row_or_first(row) * sizeof(T));
    }
  } else {
    INGOT_UNROLL
    for (int k = 0; k < Lanes * Tile::rows; ++k) {
      const int lane = k / Tile::rows, row = k % Tile::rows;
      lines[lane][row] = at.row_valid(row) ? detail::load_one<T>(from.at(at, 0, lane), row) : compute_t<T>{};
    }
  }
  INGOT_UNROLL
  for (int k = 0; k < Tile::rows * Tile::lanes; ++k)
    out.value[k / Tile::lanes][k % Tile::lanes] = lines[k % Tile::lanes % Lanes][k / Tile::lanes];
}

/// Loads a window that slides by one row from each lane to the next.
template <class T, class Tile, class Affine, class Position>
INGOT_INLINE void load_diagonals(Tile& out, const Affine& from, const Position& at) {
  static_assert(Tile::lanes == 4 && Tile::rows % 4 == 0);
  compute_t<T> line[Tile::rows + 3];
  char* first = from.at(at, 0, 0);
  if (static_cast<int>(from.row_step) == sizeof(T) && detail::aligns_groups<T>(from, 0) &&
      at.row_count + at.lane_count == Tile::rows + Tile::lanes) {
    INGOT_UNROLL
    for (int k = 0; k < Tile::rows; k += 4) detail::load_group<T, 4>(line + k, first + k * index_t{sizeof(T)});
    detail::load_group<T, 2>(line + Tile::rows, first + Tile::rows * sizeof(T));
    line[Tile::rows + 2] = detail::load_one<T>(first, Tile::rows + 2);
  } else {
    INGOT_UNROLL
    for (int k = 0; k < Tile::rows + 3; ++k) line[k] = detail::load_one<T>(from.at(at, k, 0));
  }
  INGOT_UNROLL
  for (int k = 0; k < Tile::rows * Tile::lanes; ++k)
    out.value[k / Tile::lanes][k % Tile::lanes] = line[k / Tile::lanes + k % Tile::lanes];
}

template <class T, unsigned Levels, level_ranks Ranks, class Style, int Variables>
INGOT_INLINE auto load_tile(const affine<Levels, Ranks>& from, const position<Style, Variables>& at) {
  pack_for<compute_t<T>, Style, Levels> out;
  if constexpr (!has_bit(Levels, 0)) {
    detail::load_lanes<T, 1>(out, from, at);
  } else if (at.diagonal) {
    detail::load_diagonals<T>(out, from, at);
  } else if (static_cast<int>(from.lane_step) == 0) {
    detail::load_lanes<T, 1>(out, from, at);
  } else {
    detail::load_lanes<T, Style::lanes>(out, from, at);
  }
  return out;
}

}  // namespace ingot::inline INGOT_ABI::detail
