// The evaluator of a reduction. Its value is computed ahead of the expression that uses it: by a team in a stage if it
// lives at level 0, and otherwise by a loop in the thread.
#pragma once

#include "../expr/reducers.hpp"
#include "evaluators.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Scope, class Style>
struct result_pack : std::type_identity<nothing> {};
template <class Scope, class Style>
  requires requires { typename Scope::state; }
struct result_pack<Scope, Style> : std::type_identity<pack_for<typename Scope::type, Style, Scope::levels>> {};

/// The values of a statement's reductions, by scope number.
template <class Scopes, class Style>
struct result_set;
template <class... Scopes, class Style>
struct result_set<type_list<Scopes...>, Style> : record<typename result_pack<Scopes, Style>::type...> {
  /// The scopes that could hold the same value as scope `Id`, and are computed before it.
  template <int Id, int... J>
  static indices_where<(J < Id && std::is_same_v<Scopes, type_at<Id, type_list<Scopes...>>>)...> twins_among(
      indices<J...>);
  template <int Id>
  using twins = decltype(twins_among<Id>(indices_below<sizeof...(Scopes)>{}));

  /// Where scope `Id` gets its value in this launch.
  template <int Id>
  static INGOT_INLINE int source_of(int planned) {
    return Style::assured ? least(twins<Id>{}, Id) : planned;
  }

 private:
  template <int... J>
  static INGOT_FN constexpr int least(indices<J...>, int last) {
    return smallest(last, J...);
  }
};

template <class Reducer, class States>
INGOT_INLINE void reset(const Reducer& reducer, States& states) {
  INGOT_UNROLL
  for (int k = 0; k < States::rows * States::lanes; ++k)
    states.value[k / States::lanes][k % States::lanes] = reducer.identity();
}

/// Adds a pack to the states. Each takes `Rows` rows and `Lanes` lanes of it as one chunk.
template <int Rows, int Lanes, class Reducer, class States, class T, int R, int L, class Position>
INGOT_INLINE void accumulate(const Reducer& reducer, States& states, const pack<T, R, L>& values, const Position& at) {
  if constexpr (adds_up<Reducer, T> && Position::style::whole && Lanes > 1 && L > 1) {
    pack<T, R, 1> sums;  // A row is valid or not as a whole.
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

/// An unnamed product, on the GPU, in a statement that keeps the compiler from contracting it.
template <class Evaluator>
inline constexpr bool is_uncontracted_product = false;
#ifdef __CUDA_ARCH__
template <class T, class A, class B>
inline constexpr bool is_uncontracted_product<apply_evaluator<builtin_op<multiply_fn, T, true>, T, A, B>> =
    std::is_same_v<typename A::type, T> && std::is_same_v<typename B::type, T>;
#endif

/// Runs the loops in an evaluator whose values live at `Level`, innermost first.
template <int Level, int First, class Evaluator, class Position, class Results, class Team>
INGOT_INLINE void run_loops(const Evaluator& e, const Position& at, Results& results, const Team& team);

template <int Level, int First, class Evaluator, class Position, class Results, class Team, int... K>
INGOT_INLINE void run_loops_in_args(const Evaluator& e, const Position& at, Results& results, const Team& team,
                                    indices<K...>) {
  (detail::run_loops<Level, First + Evaluator::scopes_before(K)>(detail::field_at<K>(e.args), at, results, team), ...);
}

template <int Level, int First, class Evaluator, class Position, class Results, class Team>
INGOT_INLINE void run_loops([[maybe_unused]] const Evaluator& e, [[maybe_unused]] const Position& at,
                            [[maybe_unused]] Results& results, [[maybe_unused]] const Team& team) {
  if constexpr (has_bit(Evaluator::total.loops, Level)) {
    detail::run_loops_in_args<Level, First + Evaluator::is_scope>(e, at, results, team,
                                                                  typename Evaluator::arg_indices{});
    if constexpr (Evaluator::is_scope) {
      if constexpr (Evaluator::level == Level) e.template loop<First>(at, results, team);
    }
  }
}

/// `Ranks` includes its own variables. `Count` is the number of values that it folds, if the types know it.
template <class Reducer, class Body, unsigned Levels, level_ranks Ranks, index_t Count>
struct reduce_evaluator : composite<Body> {
  using type = compute_t<typename Reducer::value_type>;
  using state = typename Reducer::state;
  using body_type = Body;
  using scopes = joined<type_list<reduce_evaluator>, typename Body::scopes>;
  using slots = type_list<>;
  static constexpr bool is_scope = true;
  static constexpr unsigned levels = Levels;
  static constexpr int level = largest(0, depth_of(Levels) - 1);
  static constexpr int first_own = variables_below(Ranks, level + 1);
  static constexpr int own_rank = rank_at(Ranks, level + 1);
  static constexpr tally total = [] {
    tally out = Body::total + tally{.operands = 1, .operations = 1, .any_loop = level > 0};
    out.stage += level == 0 ? 1 : 0;
    out.sweeps = 0;
    out.loops = (out.loops | 1U << level) & low_bits(level + 1) & ~1U;
    return out;
  }();

  Reducer reducer;
  form<Levels, Ranks> memory;
  int source;
  int pass;
  int partials;
  bool stored;
  std::conditional_t<(level > 0), walk<own_rank>, nothing> steps;

  void bind(binder& from) {
    const scope_entry& scope = from.next_scope();
    source = scope.source;
    pass = scope.pass;
    partials = scope.partials;
    stored = scope.stored;
    if constexpr (level > 0) {
      steps.rank = own_rank;
      steps.total = scope.own_size();
      for (int k = 0; k + 1 < own_rank; ++k) steps.steps[k] = divider::by(scope.extent[first_own + k]);
    }
    from.next_operand(memory);
    this->bind_args(from);
  }

  INGOT_INLINE const Body& body() const { return detail::field_at<0>(this->args); }

  template <int First, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    return detail::field_at<First>(here.results);
  }

  /// Sets its result from its own states, from memory, or from an equal reduction.
  template <int Id, class States, class Position, class Results>
  INGOT_INLINE void conclude(const States& states, const Position& at, Results& results) const {
    auto& result = detail::field_at<Id>(results);
    const int from = Results::template source_of<Id>(source);
    if (from == Id) {
      INGOT_UNROLL
      for (int k = 0; k < States::rows * States::lanes; ++k) {
        result.value[k / States::lanes][k % States::lanes] =
            reducer.finish(states.value[k / States::lanes][k % States::lanes]);
      }
    } else if (from == source_memory) {
      result = detail::load<type, false>(memory, at);
    }
    copy_twin<Id>(from, results, typename Results::template twins<Id>{});
  }

  template <int Id, class Results, int... J>
  static INGOT_INLINE void copy_twin([[maybe_unused]] int from, [[maybe_unused]] Results& results, indices<J...>) {
    ((from == J ? void(detail::field_at<Id>(results) = detail::field_at<J>(results)) : void()), ...);
  }

  template <int Id, class Style, int Variables, class Results, class Team>
  INGOT_INLINE void loop(const position<Style, Variables>& outside, Results& results, const Team& team) const {
    constexpr bool helped = level == 1 && !Style::assured && (Count == unknown || Count > 32);
    pack_for<state, Style, Levels> states;
    detail::reset(reducer, states);
    if (Results::template source_of<Id>(source) == Id) {
      position<Style, first_own + own_rank> at;
      at.template extend<first_own>(outside);
      using counter = std::conditional_t<Style::assured, int, index_t>;
      constexpr int unrolled = Count > 0 && Count <= run_length ? Count : Style::assured && in_runs ? 4 : 1;
      const auto count = static_cast<counter>(Count == unknown ? steps.total : Count);
      const counter stride = helped ? team.helpers() : 1;
      constexpr bool brief = Style::assured && in_runs;
      [[maybe_unused]] auto runs = empty_run<Style>();
      INGOT_NO_UNROLL
      for (counter number = helped ? team.helper() : 0; number < count;) {
        const counter end =
            Count != unknown && Count <= run_length ? count : smallest(count, number + run_length * stride);
        auto run = empty_run<Style>();
        if constexpr (unrolled > 1) {
          INGOT_NO_UNROLL
          for (; number + unrolled <= end; number += unrolled) {
            INGOT_UNROLL
            for (int k = 0; k < unrolled; ++k) step<Id>(index_t{number} + k, run, at, results, team);
          }
        }
        INGOT_NO_UNROLL
        for (; number < end; number += stride) step<Id>(number, run, at, results, team);
        if constexpr (brief) {
          add_to_run(runs, run);
        } else {
          detail::accumulate<1, 1>(reducer, states, run, at);
        }
      }
      if constexpr (brief) detail::accumulate<1, 1>(reducer, states, runs, at);
      if constexpr (helped) team.combine_helpers(reducer, states);
    }
    conclude<Id>(states, outside, results);
  }

 private:
  // A loop adds up short runs in the values' own precision, as NumPy does. The assured kernel, whose loops are brief,
  // adds up the runs in it too.
  static constexpr bool in_runs = adds_up<Reducer, typename Body::type>;
  static constexpr int run_length = in_runs ? 16 : 1;
  template <class Style>
  static INGOT_INLINE auto empty_run() {
    pack_for<typename Body::type, Style, Levels> run{};
    if constexpr (in_runs) {
      INGOT_UNROLL
      for (int k = 0; k < run.rows * run.lanes; ++k)
        run.value[k / run.lanes][k % run.lanes] = -0.0F;  // Adding it is free.
    }
    return run;
  }

  template <int Id, class Run, class Position, class Results, class Team>
  INGOT_INLINE void step(index_t number, Run& run, Position& at, Results& results, const Team& team) const {
    steps.split(number, at.coordinate + first_own);
    detail::run_loops<level + 1, Id + 1>(body(), at, results, team);
    frame<Position, Results, typename Body::slots> here(at, results);
    if constexpr (in_runs && is_uncontracted_product<Body>) {
      // Spelled out, a multiply-add has the same bits in every occurrence, which the compiler's own would not promise.
      const auto factors = detail::evaluate_args<Id + 1>(body(), here, indices<0, 1>{});
      INGOT_UNROLL
      for (int k = 0; k < Run::rows * Run::lanes; ++k) {
        const int row = k / Run::lanes, lane = k % Run::lanes;
        run.value[row][lane] = std::fma(detail::field_at<0>(factors).at(row, lane),
                                        detail::field_at<1>(factors).at(row, lane), run.value[row][lane]);
      }
    } else {
      add_to_run(run, body().template evaluate<Id + 1>(here));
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
