// The code of a scan: a thread takes its piece of a line on from the state that the pieces before it have left.
#pragma once

#include "instructions.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Which scan of a program asks its team, and how often it has before.
struct scan_trip {
  int scan;
  unsigned number;
  bool starts;  // It is the first of a pass.
};

template <class Out, class Scanner, int Operation, int Number, bool Reversed, class... Args>
struct scan_code {
  using out = Out;
  using state = typename Scanner::state;
  struct progress {
    state carried;  // After the last trip of the thread's block.
    unsigned trips;
  };
  /// It is among the thread's results.
  using carry = variable<Out::id, progress, 0>;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team& team) {
    const auto& scanner = detail::argument<Scanner>(arguments, Operation);
    auto& [carried, trips] = detail::field_at<Out::id>(here.results).value[0][0];
    if (here.at.starts) carried = scanner.identity();
    int begin = 0, end = here.at.row_count;
    if (scanner.single) {  // A line of one element is broadcast along the pass, and counts once.
      const int count = here.at.starts && team.lane() == 0 && end > 0 ? 1 : 0;
      begin = Reversed ? end - count : 0;
      end = begin + count;
    }

    state running = carried;
    if constexpr (Scanner::associative) {
      if (team.lanes() > 1) {
        state own = scanner.identity();
        take_rows(scanner, own, begin, end, INGOT_DETAIL_VALUE(Out, all), INGOT_DETAIL_VALUE(Args, all)...);
        running = team.scan(scanner, own, carried, {Number, trips++, here.at.starts});
      }
    }
    take_rows(scanner, running, begin, end, INGOT_DETAIL_VALUE(Out, all), INGOT_DETAIL_VALUE(Args, all)...);
    if (!Scanner::associative || team.lanes() == 1) carried = running;
  }

 private:
  template <class Pack, class... Packs>
  static INGOT_INLINE void take_rows(const Scanner& scanner, state& running, int begin, int end, Pack& results,
                                     const Packs&... inputs) {
    INGOT_UNROLL
    for (int k = 0; k < Pack::rows; ++k) {
      const int row = Reversed ? Pack::rows - 1 - k : k;
      if ((!Reversed || row >= begin) && row < end) scanner.step(running, inputs.at(row, 0)...);
      results.value[row][0] = scanner.finish(running);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
