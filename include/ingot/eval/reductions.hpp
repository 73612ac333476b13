// The code of reductions. A value is computed ahead of the instructions that use it: by a team in a stage if it lives
// at level 0, and otherwise by a loop in the thread.
#pragma once

#include "../scalar/reducers.hpp"
#include "instructions.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Reducer, class States>
INGOT_INLINE void reset(const Reducer& reducer, States& states) {
  INGOT_UNROLL
  for (int k = 0; k < States::rows * States::lanes; ++k)
    states.value[k / States::lanes][k % States::lanes] = reducer.identity();
}

/// Adds a vector to the states. Each takes `Rows` rows and `Lanes` lanes of it as one chunk.
template <int Rows, int Lanes, class Reducer, class States, class T, int R, int L, class Position>
INGOT_INLINE void accumulate(const Reducer& reducer, States& states, const vector<T, R, L>& values,
                             const Position& at) {
  if constexpr (adds_up<Reducer, T> && Position::style::whole && Lanes > 1 && L > 1) {
    vector<T, R, 1> sums;  // A row is valid or not as a whole.
    INGOT_UNROLL
    for (int row = 0; row < R; ++row) sums.value[row][0] = detail::fold_tree<0, L>(values.value[row], plus_op{});
    detail::accumulate<Rows, 1>(reducer, states, sums, at);
  } else {
    INGOT_UNROLL
    for (int s = 0; s < States::rows * States::lanes; ++s) {
      chunk<T, Rows * Lanes> part;
      INGOT_UNROLL
      for (int k = 0; k < Rows * Lanes; ++k) {
        const int row = Rows > 1 ? k / Lanes : s / States::lanes;
        const int lane = Lanes > 1 ? k % Lanes : s % States::lanes;
        part.value[k] = values.at(row, lane);
        part.valid[k] = (Rows == 1 || at.row_valid(row)) && (Lanes == 1 || at.lane_valid(lane));
      }
      reducer.accumulate(states.value[s / States::lanes][s % States::lanes], part);
    }
  }
}

/// The values that a sum adds up in their own precision before it takes them into its state, as NumPy does.
inline constexpr int run_length = 16;

/// Adds a tile's valid rows to a run for each lane.
template <class Run, class Values, class Position>
INGOT_INLINE void add_rows(Run& run, const Values& values, const Position& at) {
  INGOT_UNROLL
  for (int k = 0; k < Position::style::rows * Run::lanes; ++k) {
    if (at.row_valid(k / Run::lanes)) run.value[0][k % Run::lanes] += values.at(k / Run::lanes, k % Run::lanes);
  }
}

/// A tile whose invalid rows repeat the first, as reducers expect.
template <class Values, class Position>
INGOT_INLINE Values with_valid_rows(Values values, const Position& at) {
  INGOT_UNROLL
  for (int k = Values::lanes; k < Values::rows * Values::lanes; ++k) {
    if (!at.row_valid(k / Values::lanes))
      values.value[k / Values::lanes][k % Values::lanes] = values.value[0][k % Values::lanes];
  }
  return values;
}

template <class Out, int Reduction>
struct result_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char*, const Team&) {
    INGOT_DETAIL_VALUE(Out, all) = detail::field_at<Reduction>(here.results);
  }
};

/// What loops and staged reductions have in common. `Ranks` includes its own variables. It may turn out to have the
/// value of one of the `Earlier` reductions.
template <class Result, class Reducer, level_ranks Ranks, int Control, int Operation, int Memory, int... Earlier>
struct reduction_code {
  using result = Result;
  using reducer_type = Reducer;
  static constexpr int id = Result::id;
  static constexpr level_ranks ranks = Ranks;
  template <class Style>
  using states = vector_for<typename Reducer::state, Style, Result::levels>;

  static INGOT_INLINE const task_control& control(const char* arguments) {
    return detail::argument<task_control>(arguments, Control);
  }
  static INGOT_INLINE const Reducer& reducer(const char* arguments) {
    return detail::argument<Reducer>(arguments, Operation);
  }
  static INGOT_INLINE const auto& memory(const char* arguments) {
    return detail::argument<affine<Result::levels, Ranks>>(arguments, Memory);
  }

  /// Whether it folds its values in this launch.
  template <class Style>
  static INGOT_INLINE bool computes(const char* arguments) {
    return (Style::specialised && sizeof...(Earlier) == 0) || control(arguments).source == id + 1;
  }

  /// Sets a vector from its own states, from memory, or from an equal reduction.
  template <class Vector, class States, class Position, class Results>
  static INGOT_INLINE void conclude(Vector& own, const States& folded, const char* arguments, const Position& at,
                                    [[maybe_unused]] const Results& results) {
    using style = typename Position::style;
    if (computes<style>(arguments)) {
      INGOT_UNROLL
      for (int k = 0; k < States::rows * States::lanes; ++k) {
        own.value[k / States::lanes][k % States::lanes] =
            reducer(arguments).finish(folded.value[k / States::lanes][k % States::lanes]);
      }
    } else if constexpr (!style::specialised) {
      if (control(arguments).source == task_control::memory)
        own = detail::load<typename Result::type, false>(memory(arguments), at);
    }
    ((control(arguments).source == Earlier + 1 ? void(own = detail::field_at<Earlier>(results)) : void()), ...);
  }
};

/// `Count` is the number of values that it folds, if the types know it. `Factors` are those of the body's root, if
/// that is a product which the compiler may not contract.
template <class Reduction, class Body, class Slots, index_t Count, int Steps, class... Factors>
struct loop_code {
  using out = no_value<Reduction::id>;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values&, Frame& here, const char* arguments, const Team& team) {
    fold(detail::field_at<Reduction::id>(here.results), here.at, here.results, arguments, team);
  }

  template <class Frame, class Team>
  static INGOT_INLINE auto evaluate(Frame& here, const char* arguments, const Team& team) {
    vector_in<typename Reduction::result, typename Frame::style> own{};
    fold(own, here.at, here.results, arguments, team);
    return own;
  }

 private:
  static constexpr unsigned levels = Reduction::result::levels;
  static constexpr int level = depth_of(levels) - 1;
  static constexpr int first_own = variables_below(Reduction::ranks, level + 1);
  static constexpr int own_rank = rank_at(Reduction::ranks, level + 1);
  using input = typename Body::root::type;

  // The specialised kernel, whose loops are brief, adds up the runs in the values' own precision too.
  static constexpr bool in_runs = adds_up<typename Reduction::reducer_type, input>;
  static constexpr int run_length = in_runs ? detail::run_length : 1;

  template <class Vector, class Style, int Variables, class Results, class Team>
  static INGOT_INLINE void fold(Vector& own, const position<Style, Variables>& outside, Results& results,
                                const char* arguments, const Team& team) {
    constexpr index_t length = Count == unknown && Style::loop_length != 0 ? Style::loop_length : Count;
    constexpr bool helped = level == 1 && !Style::specialised && (length == unknown || length > 32);
    const auto& reducer = Reduction::reducer(arguments);
    typename Reduction::template states<Style> states;
    detail::reset(reducer, states);
    if (Reduction::template computes<Style>(arguments)) {
      position<Style, first_own + own_rank> at;
      at.template extend<first_own>(outside);
      using counter = std::conditional_t<Style::specialised, int, index_t>;
      constexpr int unrolled = length > 0 && length <= run_length ? length : Style::specialised && in_runs ? 4 : 1;
      const auto count =
          static_cast<counter>(length == unknown ? detail::argument<walk<own_rank>>(arguments, Steps).total : length);
      const counter stride = helped ? team.helpers() : 1;
      constexpr bool brief = Style::specialised && in_runs;
      [[maybe_unused]] auto runs = empty_run<Style>();
      INGOT_NO_UNROLL
      for (counter number = helped ? team.helper() : 0; number < count;) {
        const counter end =
            length != unknown && length <= run_length ? count : smallest(count, number + run_length * stride);
        auto run = empty_run<Style>();
        if constexpr (unrolled > 1) {
          INGOT_NO_UNROLL
          for (; number + unrolled <= end; number += unrolled) {
            INGOT_UNROLL
            for (int k = 0; k < unrolled; ++k) step(index_t{number} + k, run, at, results, arguments, team);
          }
        }
        if constexpr (unrolled != length) {
          INGOT_NO_UNROLL
          for (; number < end; number += stride) step(number, run, at, results, arguments, team);
        } else if constexpr (length == 1) {
          step(number++, run, at, results, arguments, team);
        }
        if constexpr (brief) {
          add_to_run(runs, run);
        } else {
          detail::accumulate<1, 1>(reducer, states, run, at);
        }
      }
      if constexpr (brief) detail::accumulate<1, 1>(reducer, states, runs, at);
      if constexpr (helped) team.combine_helpers(reducer, states);
    }
    Reduction::conclude(own, states, arguments, outside, results);
  }

  template <class Style>
  static INGOT_INLINE auto empty_run() {
    vector_for<input, Style, levels> run{};
    if constexpr (in_runs) {
      INGOT_UNROLL
      for (int k = 0; k < run.rows * run.lanes; ++k)
        run.value[k / run.lanes][k % run.lanes] = -0.0F;  // Adding it is free.
    }
    return run;
  }

  template <class Run, class Position, class Results, class Team>
  static INGOT_INLINE void step(index_t number, Run& run, Position& at, Results& results, const char* arguments,
                                const Team& team) {
    using Frame = frame<Position, Results, Slots>;
    detail::argument<walk<own_rank>>(arguments, Steps).split(number, at.coordinate + first_own);
    Frame here(at, results);
    if constexpr (in_runs && sizeof...(Factors) > 0) {
      typename Body::template values<typename Frame::style> all;
      Body::run(all, here, arguments, team);
      add_products(run, INGOT_DETAIL_VALUE(Factors, all)...);
    } else {
      add_to_run(run, Body::evaluate(here, arguments, team));
    }
  }

  /// Spelled out, a multiply-add has the same bits in every occurrence, which the compiler's own would not promise.
  template <class Run, class Left, class Right>
  static INGOT_INLINE void add_products(Run& run, const Left& left, const Right& right) {
    INGOT_UNROLL
    for (int k = 0; k < Run::rows * Run::lanes; ++k) {
      const int row = k / Run::lanes, lane = k % Run::lanes;
      run.value[row][lane] = std::fma(left.at(row, lane), right.at(row, lane), run.value[row][lane]);
    }
  }

  template <class Run, class Values>
  static INGOT_INLINE void add_to_run(Run& run, const Values& values) {
    INGOT_UNROLL
    for (int k = 0; k < Run::rows * Run::lanes; ++k) {
      auto& total = run.value[k / Run::lanes][k % Run::lanes];
      if constexpr (in_runs) {
        total += values.at(k / Run::lanes, k % Run::lanes);
      } else {
        total = values.at(k / Run::lanes, k % Run::lanes);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
