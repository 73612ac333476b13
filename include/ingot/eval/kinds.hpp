// The kinds of kernel, and what the planner promises the code of each.
#pragma once

#include <cstdint>

#include "../core/config.hpp"

namespace ingot::inline INGOT_ABI::detail {

using promises = unsigned;

namespace promise {
/// A vector's lanes are adjacent in every operand that is not broadcast along them, and aligned, except for what inner
/// vectors read.
inline constexpr promises vectorised = 1;
/// Steps fit an `int`, every task runs, and as a rule named terms of one structure are one value.
inline constexpr promises specialised = 2;
/// A thread has one position for all the stages, and keeps its terms in registers. One that the team has no use for has
/// no valid row.
inline constexpr promises persistent = 4;
/// A thread's rows are neighbours, as tile.hpp describes. An invalid row or lane may hold any value.
inline constexpr promises tiled = 8;
/// Its rows are a piece of a line. A team's threads take every iteration together, with or without a piece.
inline constexpr promises scans = 16;
/// In whatever varies over both the rows and the lanes of a tile, a row's step is a lane's.
inline constexpr promises diagonal = 32;
}  // namespace promise

enum kernel_kind : std::uint8_t {
  // With no reduction.
  map_strided,  // For any layout.
  map_vectorised,
  map_strided_specialised,
  map_vectorised_specialised,
  // Vectors lie along what is reduced, as in sums of rows.
  inner_strided,  // For any layout.
  inner_vectorised,
  inner_strided_persistent,  // For rows that are swept twice, and fit a team's registers.
  inner_vectorised_persistent,
  // Vectors lie across it, as in sums of columns.
  outer_vectorised,
  outer_persistent,  // For rows of a few values.
  outer_tiled,       // For products, which read each element many times.
  outer_windows,     // The same for windows, whose neighbours read the same ones.
  outer_loops,       // For a reduction inside another.
  all_pairs,         // The same, where the inner one is brief and its operands belong to one side or the other.
  // With scans.
  line_scan,
};

inline constexpr int kernel_kinds = line_scan + 1;

struct kernel_traits {
  const char* accesses;  // For `explain`.
  int lane_level;
  promises promised;
};

constexpr kernel_traits traits_of(kernel_kind kind) {
  using namespace promise;
  constexpr const char *singly = "single accesses (strided, unaligned or indexed)", *at_once = "vectorised accesses";
  switch (kind) {
    case map_strided:
    case outer_loops: return {singly, 0, 0};
    case map_vectorised:
    case outer_vectorised: return {at_once, 0, vectorised};
    case map_strided_specialised:
    case all_pairs: return {singly, 0, specialised};
    case map_vectorised_specialised: return {at_once, 0, vectorised | specialised};
    case inner_strided: return {singly, 1, 0};
    case inner_vectorised: return {at_once, 1, vectorised};
    case inner_strided_persistent: return {singly, 1, specialised | persistent};
    case inner_vectorised_persistent: return {at_once, 1, vectorised | specialised | persistent};
    case outer_persistent: return {singly, 0, specialised | persistent};
    case outer_tiled: return {"tiles that share loads", 0, specialised | tiled};
    case outer_windows: return {"tiles of sliding windows", 0, specialised | tiled | diagonal};
    case line_scan: break;
  }
  return {"scanning", 0, tiled | scans};
}

constexpr bool is_map(kernel_kind kind) { return kind < inner_strided; }
constexpr bool vectorises_inner(kernel_kind kind) { return traits_of(kind).lane_level == 1; }
constexpr bool is_vectorised(kernel_kind kind) { return (traits_of(kind).promised & promise::vectorised) != 0; }
constexpr bool is_specialised(kernel_kind kind) { return (traits_of(kind).promised & promise::specialised) != 0; }
constexpr bool takes_tiles(kernel_kind kind) { return kind == outer_tiled || kind == outer_windows; }
constexpr bool is_persistent(kernel_kind kind) { return (traits_of(kind).promised & promise::persistent) != 0; }

/// A window or a scan's line of no more values has a body of its own, since it would leave most of the rows idle.
inline constexpr int few_rows = 4;

/// The `all_pairs` kernel has a body for each of these lengths of its loops, since points have few coordinates.
inline constexpr int shortest_unrolled_loop = 2, longest_unrolled_loop = 5;

}  // namespace ingot::inline INGOT_ABI::detail
