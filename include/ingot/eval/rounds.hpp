// The sweep of a split reduction. A team takes one outer index in each round. Its threads meet the same columns every
// time, so each keeps its partial sums in cells of its own, and stores them in the last round.
#pragma once

#include "stages.hpp"

namespace ingot::inline INGOT_ABI::detail {

using sum_cell = words<round_plan::cell_bytes>;

template <class Team>
struct team_in_rounds : Team {
  sum_cell* first_cell;
  unsigned cells_apart;
  mutable sum_cell* next_cell = nullptr;
  bool last_round = false;

  /// Adds a vector to the thread's next cells. Each team has a row of `row_bytes` in the destination.
  template <class T, class Affine, class Position, class Values>
  INGOT_INLINE void add_to_sums(const Affine& to, int row_bytes, const Position& at, const Values& values) const {
    constexpr int lanes = Position::style::lanes, in_cell = sizeof(sum_cell) / sizeof(T);
    INGOT_UNROLL
    for (int row = 0; row < Position::style::rows; ++row) {
      if (!at.row_valid(row)) continue;
      INGOT_UNROLL
      for (int first = 0; first < lanes; first += in_cell, next_cell += cells_apart) {
        T sums[in_cell];
        sum_cell cell = *next_cell;
        std::memcpy(sums, &cell, sizeof(cell));
        INGOT_UNROLL
        for (int k = 0; k < smallest(in_cell, lanes); ++k) sums[k] += values.at(row, first + k);
        std::memcpy(&cell, sums, sizeof(cell));
        *next_cell = cell;
      }
    }
    if (!last_round) return;
    constexpr int cells_a_row = (lanes + in_cell - 1) / in_cell;
    const sum_cell* cell = next_cell;
    INGOT_NO_UNROLL
    for (int row = Position::style::rows; row-- > 0;) {
      if (!at.row_valid(row)) continue;
      T* out = detail::pointer_to<T>(to.at(at, row, 0) + Team::outer_number() * row_bytes);
      cell -= cells_a_row * cells_apart;
      INGOT_UNROLL
      for (int lane = 0; lane < lanes; ++lane)
        out[lane] = reinterpret_cast<const T*>(cell + lane / in_cell * cells_apart)[lane % in_cell];
    }
  }
};

/// Rounds count down, so that all the teams that have any work have some in the last. `fetch(round)` is told of each in
/// the one before.
template <class Style, class Code, class Team, class Fetch>
INGOT_INLINE void run_rounds(const Code& program, const Team& plain, const round_plan& rounds, sum_cell* first_cell,
                             unsigned cells_apart, const Fetch& fetch) {
  team_in_rounds<Team> team{plain, first_cell, cells_apart};
  INGOT_NO_UNROLL
  for (int k = 0; k < rounds.cells; ++k) first_cell[k * cells_apart] = {};
  INGOT_NO_UNROLL
  for (int round = rounds.count; round-- > 0;) {
    if (round > 0) fetch(round - 1);
    team.next_cell = first_cell;
    team.last_round = round == 0;
    detail::run_stages<Style>(program, plain.outer_number() + index_t{round} * rounds.teams, team,
                              indices_below<Code::stages>{});
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
