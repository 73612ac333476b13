// What one thread of the GPU does for a program: a map's vector, or its share of a team's stages.
#pragma once

#include "tasks.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Computes and stores one vector of a map.
template <class Code, class Style, int Variables>
INGOT_INLINE void run_map(const Code& program, const position<Style, Variables>& at, int region = 0) {
  typename Code::template results<Style> results;
  stage<Code, Style, typename Code::template tasks_in<0>>(program.arguments).visit(region, at, results, lone_team{});
}

/// The style of one outer vector, which is also that of the outputs that do not vary over the inner variables.
template <class Style>
using outer_style = std::conditional_t<
    Style::lane_level == 1, typename Style::template one_row<1, 0, promise::specialised>,
    typename Style::template one_row<Style::lanes, Style::lane_level, promise::vectorised | promise::specialised>>;

/// Where a thread starts in the inner variables of an outer position.
template <class Style, class Code, class Outer, class Team>
INGOT_INLINE auto inner_position([[maybe_unused]] const Code& program, const Outer& outer, const Team& team) {
  position<Style, Code::outer_rank + Code::inner_rank> at;
  at.template extend<Code::outer_rank>(outer);
  at.cells = team.cells();
  if constexpr (Style::peels) {
    at.first_lane = program.head(Code::outer_rank);
    INGOT_UNROLL
    for (int v = 0; v < Code::outer_rank; ++v)
      at.first_lane += static_cast<unsigned>(outer.coordinate[v]) * program.head(v);
    at.first_lane %= Style::lanes;
  }
  return at;
}

/// Visits the elements of a peeled row that lie before and after its vectors.
template <class Code, class Tasks, class Style, int Variables, class Results, class Team>
INGOT_INLINE void visit_ends(const Code& program, Tasks& tasks, int pass, const position<Style, Variables>& vectors,
                             Results& results, const Team& team) {
  const walk<Code::inner_rank>& inner = program.inner(pass);
  if (inner.left_over == 0) return;
  position<typename Style::template one_row<1, 1, promise::vectorised | promise::specialised>, Variables> at{};
  at.template extend<Code::outer_rank>(vectors);
  INGOT_NO_UNROLL
  for (at.first_lane = team.member(); at.first_lane < inner.left_over; at.first_lane += team.members()) {
    at.coordinate[Code::outer_rank] = at.first_lane < vectors.first_lane ? 0 : inner.vectors;
    tasks.visit(pass, at, results, team);
  }
}

/// Visits a thread's tiles in the only pass of its kernel.
template <class Code, class Tasks, class Position, class Results, class Team>
INGOT_INLINE void visit_tiles(const Code& program, Tasks& tasks, Position at, Results& results, const Team& team) {
  const walk<Code::inner_rank>& inner = program.inner(0);
  const auto total = static_cast<unsigned>(inner.total);
  INGOT_NO_UNROLL
  for (unsigned number = team.member(); number < total; tasks.end_runs(at)) {
    const unsigned end = smallest(total, number + run_length / Position::style::rows * team.members());
    INGOT_NO_UNROLL
    do {
      inner.split(number, at.coordinate + Code::outer_rank);
      at.row_count = inner.template valid_at<unsigned>(at.coordinate + Code::outer_rank);
      tasks.visit(0, at, results, team);
    } while ((number += team.members()) < end);
  }
}

/// Visits a thread's pieces of its line in one pass, in the direction of the scans.
template <class Code, class Tasks, class Position, class Results, class Team>
INGOT_INLINE void visit_pieces(const Code& program, Tasks& tasks, int pass, Position at, bool has_work,
                               Results& results, const Team& team) {
  const walk<Code::inner_rank>& inner = program.inner(pass);
  const auto members = static_cast<int>(team.members());
  const int ahead = members * program.passes().iterations_ahead;
  at.pass = pass;
  at.starts = true;
  INGOT_NO_UNROLL
  for (index_t first = team.first_iteration() * members; first < inner.total; first += members, at.starts = false) {
    const index_t turn = first + team.member();
    const bool used = has_work && turn < inner.total;
    inner.split(!used ? 0 : Code::reversed ? inner.total - 1 - turn : turn, at.coordinate + Code::outer_rank);
    at.row_count = used ? inner.template valid_at<index_t>(at.coordinate + Code::outer_rank) : 0;
    if constexpr (requires { team.keep_step(); }) team.keep_step();
    at.ahead = used && inner.rank == 1 && turn + ahead < inner.total - 1 ? (Code::reversed ? -ahead : ahead) : 0;
    tasks.visit(pass, at, results, team);
    tasks.end_runs(at);
    if (team.takes_one_iteration()) break;
  }
}

/// Visits a thread's vectors in one pass.
template <int Stage, class Counter, class Code, class Tasks, class Position, class Results, class Team>
INGOT_INLINE void visit_vectors(const Code& program, Tasks& tasks, int pass, Position at, Results& results,
                                const Team& team) {
  using own_style = typename Position::style;
  using step = std::make_unsigned_t<Counter>;
  const walk<Code::inner_rank>& inner = program.inner(pass);
  const auto total = static_cast<step>(inner.total);
  // Every other stage goes backwards, to start with what the caches still hold.
  constexpr bool backwards = Stage % 2 == 1 && Stage <= Code::last_pass;
  step number = team.member();
  if (backwards && number < total) number += (total - 1 - number) / team.members() * team.members();
  INGOT_NO_UNROLL
  for (; number < total; number = backwards ? number - team.members() : number + team.members()) {
    index_t* coordinate = at.coordinate + Code::outer_rank;
    inner.split(static_cast<Counter>(number), coordinate);
    if constexpr (own_style::rows > 1) {
      at.row_count = inner.template valid_at<Counter>(coordinate);
    } else if constexpr (own_style::lane_level == 1) {
      at.lane_count = inner.template valid_at<Counter>(coordinate);
    }
    if constexpr (own_style::lane_level == component_level) {
      // As constants, these two save a third of the work.
      if (at.row_count == own_style::rows && program.passes().as_hinted != 0) {
        auto full = at;
        full.row_count = own_style::rows;
        full.as_hinted = true;
        tasks.visit(pass, full, results, team);
        continue;
      }
    }
    tasks.visit(pass, at, results, team);
  }
  if constexpr (own_style::peels) detail::visit_ends(program, tasks, pass, at, results, team);
}

/// The same, with a body for the length of the launch's loops if there is one. The compiler then keeps the coordinates
/// of a thread's own points in registers.
template <int Stage, class Style, int Length = shortest_unrolled_loop, class Code, class Tasks, class Outer,
          class Results, class Team>
INGOT_INLINE void visit_pairs(const Code& program, Tasks& tasks, int pass, const Outer& outer, Results& results,
                              const Team& team) {
  constexpr int length = Length <= longest_unrolled_loop ? Length : 0;
  if (length == 0 || program.passes().loop_length == length) {
    const auto at = detail::inner_position<typename Style::template with_loops_of<length>>(program, outer, team);
    detail::visit_vectors<Stage, unsigned>(program, tasks, pass, at, results, team);
  } else if constexpr (length != 0) {
    detail::visit_pairs<Stage, Style, Length + 1>(program, tasks, pass, outer, results, team);
  }
}

template <int Stage, class Style, class Code, class Outer, class Results, class Team>
INGOT_INLINE bool run_stage(const Code& program, const Outer& outer, bool has_work, Results& results, Team& team) {
  using own_style = std::conditional_t<(Stage <= Code::last_pass), Style, outer_style<Style>>;
  using shorter = typename Style::template with_rows<few_rows>;
  stage<Code, own_style, typename Code::template tasks_in<Stage>> tasks(program.arguments);

  INGOT_NO_UNROLL
  for (int pass = Stage == 0 ? 0 : program.stage_end(Stage == 0 ? 0 : Stage - 1);
       (has_work || own_style::scans) && !team.skips() && pass < program.stage_end(Stage); ++pass) {
    [[maybe_unused]] const auto at = detail::inner_position<own_style>(program, outer, team);
    if constexpr (Code::unrolls_loops && Style::specialised && Style::lane_level == 0 && Stage <= Code::last_pass) {
      detail::visit_pairs<Stage, Style>(program, tasks, pass, outer, results, team);
    } else if constexpr (own_style::scans) {
      if (Style::rows > few_rows && team.members() == 1 && program.inner(pass).last.has_at_most(few_rows)) {
        if constexpr (Style::rows > few_rows) {
          const auto alone = detail::inner_position<shorter>(program, outer, lone_team{});
          detail::visit_pieces(program, tasks, pass, alone, has_work, results, lone_team{});
        }
      } else {
        detail::visit_pieces(program, tasks, pass, at, has_work, results, team);
      }
    } else if constexpr (!own_style::tiled) {
      detail::visit_vectors<Stage, typename Style::counter>(program, tasks, pass, at, results, team);
    } else if (Style::diagonal && Style::rows > few_rows && program.inner(0).last.has_at_most(few_rows)) {
      if constexpr (Style::diagonal && Style::rows > few_rows)
        detail::visit_tiles(program, tasks, detail::inner_position<shorter>(program, outer, team), results, team);
    } else {
      detail::visit_tiles(program, tasks, at, results, team);
    }
  }

  if constexpr (tasks.reduces) {
    if ((Style::specialised || has_bit(program.passes().combining, Stage)) && !team.combine(tasks)) return false;
    tasks.conclude(outer, results, has_work && team.leads());
  }
  return true;
}

/// A stage of a persistent kernel, whose one pass is one iteration.
template <int Stage, class Style, class Code, class Outer, class Frame, class Team>
INGOT_INLINE void run_persistent_stage(const Code& program, const Outer& outer, bool has_work, Frame& here,
                                       Team& team) {
  if constexpr (Stage > Code::last_pass) {
    detail::run_stage<Stage, Style>(program, outer, has_work, here.results, team);
  } else {
    stage<Code, Style, typename Code::template tasks_in<Stage>> tasks(program.arguments);
    // A last pass over one element has no vector, only that element left over.
    constexpr bool may_lack_vectors = Style::peels && !Code::common_row && Stage == Code::last_pass;
    if (!may_lack_vectors || static_cast<int>(program.inner(Stage).total) != 0) tasks.visit(Stage, here, team);
    if (tasks.reduces && here.at.row_count == 0) tasks.restart();
    if constexpr (Style::peels && !Code::common_row) {
      if (has_work) detail::visit_ends(program, tasks, Stage, here.at, here.results, team);
    }
    if constexpr (tasks.reduces) {
      team.combine(tasks);
      tasks.conclude(outer, here.results, false);
    }
  }
}

/// Takes a thread through all the stages for outer vector `number`. Past the last vector it only keeps its team
/// company.
template <class Style, class Code, class Team, int... Stage>
INGOT_INLINE void run_stages(const Code& program, index_t number, Team& team, indices<Stage...>) {
  static_assert(sizeof...(Stage) <= 32,
                "Ingot: this expression has too many dependent reductions for one kernel; store one with eval");
  const bool has_work = number < program.outer().total;
  position<outer_style<Style>, Code::outer_rank> outer;
  using counter = typename Style::counter;
  program.outer().split(static_cast<counter>(has_work ? number : 0), outer.coordinate);
  if constexpr (Style::lane_level == 0) outer.lane_count = program.outer().template valid_at<counter>(outer.coordinate);
  typename Code::template results<Style> results;
  if constexpr (Style::persistent) {
    const walk<Code::inner_rank>& inner = program.inner(0);
    const bool used = has_work && team.member() < static_cast<counter>(inner.total);
    auto at = detail::inner_position<Style>(program, outer, team);
    inner.split(used ? team.member() : 0, at.coordinate + Code::outer_rank);
    const int valid = inner.template valid_at<counter>(at.coordinate + Code::outer_rank);
    at.row_count = !used ? 0 : Style::rows > 1 ? valid : 1;
    if constexpr (Style::rows == 1) at.lane_count = valid;
    frame<decltype(at), decltype(results), typename Code::slots> here(at, results);
    (detail::run_persistent_stage<Stage, Style>(program, outer, has_work, here, team), ...);
  } else {
    static_cast<void>((detail::run_stage<Stage, Style>(program, outer, has_work, results, team) && ...));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
