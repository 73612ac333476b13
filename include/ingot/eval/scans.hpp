// The code of a scan: a thread takes its piece of a line on from the state that the pieces before it have left.
#pragma once

#include "../scalar/scaled.hpp"
#include "instructions.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Which scan of a program asks its team, and in which pass.
struct scan_id {
  int scan, pass;
};

/// Only a piece of 4-byte values can have a wider form.
template <class Vector>
INGOT_INLINE Vector disguised_piece(const Vector& values) {
  if constexpr (Vector::rows > 1 && sizeof(values.value[0][0]) == 4) return detail::disguised(values);
  return values;
}

template <class Out, class Scanner, int Operation, int Number, bool Reversed, class... Args>
struct scan_code {
  using out = Out;
  using state = typename Scanner::state;
  /// The state after the last iteration of the thread's block. It is among the thread's results.
  using carry = variable<Out::id, state, 0>;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team& team) {
    const auto& scanner = detail::argument<Scanner>(arguments, Operation);
    state& carried = detail::field_at<Out::id>(here.results).value[0][0];
    if (here.at.starts) carried = scanner.identity();
    auto& results = INGOT_DETAIL_VALUE(Out, all);
    const int count = here.at.row_count;
    state running = carried;
    if (scanner.single) {  // A line of one element is broadcast along the pass, and counts once.
      if (count > 0) scanner.step(running, INGOT_DETAIL_VALUE(Args, all).at(0, 0)...);
      INGOT_UNROLL
      for (auto& row : results.value) row[0] = scanner.finish(running);
      return;
    }
    if constexpr (requires { typename Scanner::template terms<1>; }) {
      add_floats(scanner, carried, here.at, team, results, INGOT_DETAIL_VALUE(Args, all)...);
    } else {
      if constexpr (Scanner::associative) {
        if (team.members() > 1) {
          state own = scanner.identity();
          take_rows<true>(scanner, own, count, results, detail::disguised_piece(INGOT_DETAIL_VALUE(Args, all))...);
          running = team.scan(scanner, own, carried, {Number, here.at.pass});
        }
      }
      take_rows<false>(scanner, running, count, results, INGOT_DETAIL_VALUE(Args, all)...);
      results = detail::disguised_piece(results);
      if (!Scanner::associative || team.members() == 1) carried = running;
    }
  }

 private:
  template <class Position, class Team, class Vector, class Inputs>
  static INGOT_INLINE void add_floats(const Scanner& scanner, double& carried, const Position& at, const Team& team,
                                      Vector& results, const Inputs& inputs) {
    float values[Vector::rows], sums[Vector::rows];
    INGOT_UNROLL
    for (int k = 0; k < Vector::rows; ++k) {
      const int row = Reversed ? Vector::rows - 1 - k : k;
      values[k] = !skips || row < at.row_count ? inputs.at(row, 0) : -0.0F;
    }
    const typename Scanner::template terms<Vector::rows> terms(values);
    const double before = team.members() > 1 ? team.scan(scanner, terms.total(), carried, {Number, at.pass}) : carried;
    if (team.members() == 1) carried += terms.total();
    terms.continue_from(before, sums);
    INGOT_UNROLL
    for (int k = 0; k < Vector::rows; ++k) results.value[Reversed ? Vector::rows - 1 - k : k][0] = sums[k];
  }

  /// Invalid rows lie past the end of a line, so going forwards they can harm only a step that divides or is the
  /// user's.
  static constexpr bool skips = Reversed || !Scanner::associative || requires(Scanner own) { own.function; };

  template <bool Summarises, class Vector, class... Vectors>
  static INGOT_INLINE void take_rows(const Scanner& scanner, state& running, int count, Vector& results,
                                     const Vectors&... inputs) {
    INGOT_UNROLL
    for (int k = 0; k < Vector::rows; ++k) {
      const int row = Reversed ? Vector::rows - 1 - k : k;
      if (!skips || row < count) {
        scanner.step(running, inputs.at(row, 0)...);
        if constexpr (Summarises) scanner.summarise(running, inputs.at(row, 0)...);
      }
      if ((k + 1) % unscaled_factors == 0 || k + 1 == Vector::rows) scanner.settle(running);
      results.value[row][0] = scanner.finish(running);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
