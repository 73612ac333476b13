// The tasks of one stage: what a thread evaluates, folds and stores at one position.
//
// A `Team` says which inner vectors are the thread's (`member` of `members`), whether it stores (`writes`, `leads`),
// and joins the states of its threads (`combine`, `combine_helpers`, `scan`). Its blocks may hand over to others
// between stages (`skips`) and between the iterations of a scan (`first_iteration`, `takes_one_iteration`).
#pragma once

#include "code.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A team of one thread.
struct lone_team {
  INGOT_INLINE unsigned member() const { return 0; }
  INGOT_INLINE unsigned members() const { return 1; }
  INGOT_INLINE transpose_place cells() const { return {}; }
  INGOT_INLINE int helper() const { return 0; }
  INGOT_INLINE int helpers() const { return 1; }
  INGOT_INLINE bool writes() const { return true; }
  INGOT_INLINE bool leads() const { return true; }
  INGOT_INLINE bool skips() const { return false; }
  INGOT_INLINE index_t first_iteration() const { return 0; }
  INGOT_INLINE bool takes_one_iteration() const { return false; }
  template <class Reducer, class States>
  INGOT_INLINE void combine_helpers(const Reducer&, States&) const {}
  template <class Scanner, class State>
  INGOT_INLINE State scan(const Scanner&, const State&, State& carried, scan_id) const {
    return carried;
  }
  template <class Reductions>
  INGOT_INLINE bool combine(Reductions&) const {
    return true;
  }
};

/// The tasks of one stage, with the states of the reductions among them.
template <class Code, class Style, class Tasks>
class stage;
template <class Code, class Style, class... Tasks>
class stage<Code, Style, type_list<Tasks...>> {
  struct all_states : field<Tasks::id, typename Tasks::template states<Style>>... {};
  template <class Task>
  static constexpr bool in_runs = [] {
    if constexpr (Style::tiled && Task::reduces) {
      return adds_up<typename Task::reducer_type, typename Task::body::root::type>;
    } else {
      return false;
    }
  }();
  template <class Task>
  using run_of = vector<typename Task::body::root::type, 1, Style::lanes>;
  struct all_runs : field<Tasks::id, std::conditional_t<in_runs<Tasks>, run_of<Tasks>, nothing>>... {};
  template <class Visited>
  struct all_values : field<Tasks::id, typename Tasks::template values<Visited>>... {};

 public:
  static constexpr bool reduces = (Tasks::reduces || ...);

  INGOT_INLINE explicit stage(const char* arguments) : arguments_(arguments) { restart(); }

  /// Evaluates the tasks of a pass at one position. Nothing is stored until everything has been read.
  template <class Frame, class Team>
  INGOT_INLINE void visit(int pass, Frame& here, const Team& team) {
    all_values<typename Frame::style> values INGOT_SET_BEFORE_USE;
    (evaluate<Tasks>(pass, here, values, team), ...);
    if (team.writes()) (write<Tasks>(pass, here.at, values, team), ...);
  }

  /// The same, with terms that last no longer.
  template <class Position, class Results, class Team>
  INGOT_INLINE void visit(int pass, const Position& at, Results& results, const Team& team) {
    frame<Position, Results, typename Code::slots> here(at, results);
    visit(pass, here, team);
  }

  INGOT_INLINE void restart() { (start<Tasks>(), ...); }

  /// A tile's sums reach their states only here.
  template <class Position>
  INGOT_INLINE void end_runs([[maybe_unused]] const Position& at) {
    (end_run<Tasks>(at), ...);
  }

  /// Calls `action(reducer, states, control)` for each reduction that this launch computes.
  template <class Action>
  INGOT_INLINE void for_each_reduction([[maybe_unused]] const Action& action) {
    (act<Tasks>(action), ...);
  }

  template <class Position, class Results>
  INGOT_INLINE void conclude([[maybe_unused]] const Position& at, [[maybe_unused]] Results& results,
                             [[maybe_unused]] bool leads) const {
    (conclude_task<Tasks>(at, results, leads), ...);
  }

 private:
  template <class Task>
  INGOT_INLINE bool runs_in([[maybe_unused]] int pass) const {
    if constexpr (Style::persistent && Task::reduces) {
      return Task::template computes<Style>(arguments_);
    } else if constexpr (sizeof...(Tasks) == 1 || Style::persistent) {
      return true;
    } else {
      return Task::control(arguments_).pass == pass;
    }
  }

  template <class Task>
  INGOT_INLINE void start() {
    if constexpr (Task::reduces) detail::reset(Task::reducer(arguments_), detail::field_at<Task::id>(states_));
  }

  template <class Task, class Position>
  INGOT_INLINE void end_run([[maybe_unused]] const Position& at) {
    if constexpr (in_runs<Task>) {
      auto& run = detail::field_at<Task::id>(runs_);
      detail::accumulate<1, 1>(Task::reducer(arguments_), detail::field_at<Task::id>(states_), run, at);
      run = {};
    }
  }

  template <class Task, class Frame, class Values, class Team>
  INGOT_INLINE void evaluate(int pass, Frame& here, [[maybe_unused]] Values& values, const Team& team) {
    if (!runs_in<Task>(pass)) return;
    if constexpr (in_runs<Task>) {
      detail::add_rows(detail::field_at<Task::id>(runs_), Task::body::evaluate(here, arguments_, team), here.at);
    } else if constexpr (Style::tiled && Task::reduces) {
      const auto tile = detail::with_valid_rows(Task::body::evaluate(here, arguments_, team), here.at);
      if (here.at.row_valid(0))
        detail::accumulate<Frame::style::rows, 1>(Task::reducer(arguments_), detail::field_at<Task::id>(states_), tile,
                                                  here.at);
    } else if constexpr (Task::reduces) {
      detail::accumulate<Frame::style::rows_for(2), Frame::style::lanes_for(2)>(
          Task::reducer(arguments_), detail::field_at<Task::id>(states_), Task::body::evaluate(here, arguments_, team),
          here.at);
    } else {
      detail::field_at<Task::id>(values) = Task::body::evaluate(here, arguments_, team);
    }
  }

  template <class Task, class Position, class Values, class Team>
  INGOT_INLINE void write([[maybe_unused]] int pass, [[maybe_unused]] const Position& at,
                          [[maybe_unused]] const Values& values, [[maybe_unused]] const Team& team) const {
    if constexpr (!Task::reduces) {
      if (runs_in<Task>(pass)) Task::write(arguments_, at, detail::field_at<Task::id>(values), team);
    }
  }

  template <class Task, class Action>
  INGOT_INLINE void act([[maybe_unused]] const Action& action) {
    if constexpr (Task::reduces) {
      if (Task::template computes<Style>(arguments_))
        action(Task::reducer(arguments_), detail::field_at<Task::id>(states_), Task::control(arguments_));
    }
  }

  template <class Task, class Position, class Results>
  INGOT_INLINE void conclude_task([[maybe_unused]] const Position& at, [[maybe_unused]] Results& results,
                                  [[maybe_unused]] bool leads) const {
    if constexpr (Task::reduces) {
      auto& own = detail::field_at<Task::id>(results);
      Task::conclude(own, detail::field_at<Task::id>(states_), arguments_, at, results);
      if constexpr (Style::tiled) {  // Later stages rely on an invalid lane repeating a valid one.
        INGOT_UNROLL
        for (int lane = 1; lane < Style::lanes_for(Task::result::levels); ++lane)
          own.value[0][lane] = at.lane_valid(lane) ? own.value[0][lane] : own.value[0][0];
      }
      if constexpr (!Style::specialised) {
        if (Task::control(arguments_).stored != 0 && leads)
          detail::store<typename Task::result::type, false>(Task::memory(arguments_), at, own);
      }
    }
  }

  const char* arguments_;
  all_states states_;
  all_runs runs_{};
};

}  // namespace ingot::inline INGOT_ABI::detail
