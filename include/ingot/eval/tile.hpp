// Tiles: the vectors of a reduction that reads each element many times, as those over windows and over all pairs do. A
// thread's lanes are different results and its rows neighbouring terms, and most operands hold one line of such a tile.
#pragma once

#include "access.hpp"
#include "transpose.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Loads `Count` neighbours, a power of two, in one access.
template <class T, int Count>
INGOT_INLINE void load_group(compute_t<T>* out, char* address) {
  const auto all = *detail::pointer_to<const words<sizeof(T) * Count>>(address);
  INGOT_UNROLL
  for (int k = 0; k < Count; ++k) out[k] = detail::lane_of<T>(all, k);
}

/// A copy that the compiler takes for a new value. It would otherwise keep what it derives from the old one, such as a
/// piece in double precision or every address of a tile, in more registers than a thread has.
template <class T>
INGOT_INLINE T disguised(T value) {
#ifdef __CUDA_ARCH__
  unsigned word[sizeof(T) / 4];
  std::memcpy(word, &value, sizeof(T));
  INGOT_UNROLL
  for (unsigned& own : word) asm volatile("" : "+r"(own));
  std::memcpy(static_cast<void*>(&value), word, sizeof(T));
#endif
  return value;
}

template <class T, class Affine, class Position>
INGOT_INLINE bool has_adjacent_rows(const Affine& own, const Position&) {
  return static_cast<std::make_signed_t<typename Position::style::counter>>(own.row_step) == index_t{sizeof(T)};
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
  constexpr bool scans = Position::style::scans;
  const bool adjacent = detail::has_adjacent_rows<T>(from, at);
  const bool aligned = detail::aligns_groups<T>(from, Lanes > 1 ? from.lane_step : 0);
  if (adjacent && aligned && at.row_count % 4 == 0 && at.row_valid(0)) {
    INGOT_UNROLL
    for (int k = 0; k < Lanes * Tile::rows; k += 4) {
      const int lane = k / Tile::rows, row = k % Tile::rows;
      detail::load_group<T, 4>(&lines[lane][row], from.at(at, 0, lane) + at.row_or_first(row) * sizeof(T));
    }
  } else if (scans && is_number<T> && Affine::depth == 2 && adjacent && !aligned && at.cells.own != 0) {
    stored_t<raw_t<T>> run[Tile::rows]{};
    if constexpr (scans && is_number<T>) detail::load_transposed(at.cells, from.at(at, 0, 0), at.row_count, run);
    INGOT_UNROLL
    for (int row = 0; row < Tile::rows; ++row) lines[0][row] = detail::convert<compute_t<T>>(run[row]);
  } else if (!adjacent) {
    INGOT_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      char* address = from.at(at, 0, lane);
      INGOT_UNROLL
      for (int row = 0; row < Tile::rows; ++row, address = detail::moved(address, from.row_step))
        lines[lane][row] = at.row_valid(row) ? detail::load_one<T>(address) : compute_t<T>{};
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
  static_assert(Tile::lanes % 4 == 0 && Tile::rows % 4 == 0);
  constexpr int length = Tile::rows + Tile::lanes - 1;
  compute_t<T> line[length]{};
  char* first = from.at(at, 0, 0);
  const bool adjacent = detail::has_adjacent_rows<T>(from, at);
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  const int count = at.row_count + at.lane_count - 1;
  if (adjacent && address % alignof(words<4 * sizeof(T)>) == 0 && count == length) {
    INGOT_UNROLL
    for (int k = 0; k < length - 3; k += 4) detail::load_group<T, 4>(line + k, first + k * index_t{sizeof(T)});
    detail::load_group<T, 2>(line + length - 3, first + (length - 3) * sizeof(T));
    line[length - 1] = detail::load_one<T>(first, length - 1);
  } else if (adjacent && address % alignof(words<2 * sizeof(T)>) == 0 && count % 2 == 0) {  // An odd window.
    INGOT_UNROLL
    for (int k = 0; k < length - 1; k += 2) {
      if (k == 0 || k < count) detail::load_group<T, 2>(line + k, first + k * index_t{sizeof(T)});
    }
  } else {
    INGOT_UNROLL
    for (int k = 0; k < length; ++k) line[k] = detail::load_one<T>(from.at(at, k, 0));
  }
  INGOT_UNROLL
  for (int k = 0; k < Tile::rows * Tile::lanes; ++k)
    out.value[k / Tile::lanes][k % Tile::lanes] = line[k / Tile::lanes + k % Tile::lanes];
}

/// Has the L2 cache fetch the thread's next piece of a line, while this one waits for the pieces before it.
template <class T, unsigned Levels, level_ranks Ranks, class Position>
INGOT_INLINE void fetch_next_piece([[maybe_unused]] const affine<Levels, Ranks>& from,
                                   [[maybe_unused]] const Position& at) {
#ifdef __CUDA_ARCH__
  if (at.ahead == 0) return;
  constexpr int rows = Position::style::rows;
  char* address = from.at(at, 0, 0) + at.ahead * from.stride[variables_below(Ranks, 1)];
  const auto fetch = [](char* own) { asm volatile("prefetch.global.L2 [%0];" ::"l"(own)); };
  if (detail::has_adjacent_rows<T>(from, at)) {
    INGOT_UNROLL
    for (int k = 0; k < rows * int{sizeof(T)}; k += 32) fetch(address + k);
  } else if (magnitude(from.row_step) >= 32) {  // Closer rows would ask for each sector many times.
    INGOT_UNROLL
    for (int row = 0; row < rows; ++row, address += from.row_step) fetch(address);
  }
#endif
}

template <class T, class Tile, unsigned Levels, level_ranks Ranks, class Style, int Variables>
INGOT_INLINE void load_tile(Tile& out, const affine<Levels, Ranks>& from, const position<Style, Variables>& at) {
  if constexpr (Style::scans || !has_bit(Levels, 0)) {
    detail::load_lanes<T, 1>(out, from, at);
    if constexpr (Style::scans && depth_of(Levels) == 2) detail::fetch_next_piece<T>(from, at);
  } else if constexpr (Style::diagonal) {
    detail::load_diagonals<T>(out, from, at);
  } else if (static_cast<int>(from.lane_step) == 0) {
    detail::load_lanes<T, 1>(out, from, at);
  } else {
    auto fresh = at;
    fresh.lane_count = detail::disguised(at.lane_count);
    detail::load_lanes<T, Style::lanes>(out, from, fresh);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
