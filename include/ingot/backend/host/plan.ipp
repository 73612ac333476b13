// Planning a launch on the host: along which variable the lanes lie, and how the work is cut into tasks. Only shapes
// and strides decide, so that results do not depend on the number of threads.
#pragma once

#include "../../schedule/launch_plan.hpp"
#include "../../schedule/match.hpp"
#include "launch.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// About a tenth of a millisecond, in instructions times elements. No thread starts for less.
inline constexpr double host_task_work = 1 << 19;

inline constexpr int all_passes = -1;

/// A way to lay the lanes in one arrangement, with its cost in cycles for each outer index.
struct lane_choice {
  int axis = 0;
  double cost = 0;
  int reused_axis = -1;  // Along which an operand whose lanes lie far apart meets the same cache lines again.
  bool adjacent = true;  // Whether every operand's lanes lie side by side, or are one element.
};

/// How often an operand is touched for each outer index.
inline double touches_of(const launch_plan& plan, const statement_tables& tables, const operand_entry& operand) {
  const scope_entry& scope = tables.scopes[operand.scope];
  const index_t in_loops = scope.is_loop() ? scope.product(tables.outer_rank + tables.inner_rank, scope.rank) : 1;
  return static_cast<double>(in_loops) * static_cast<double>(plan.staged ? plan.passes[operand.pass].inner.size : 1);
}

/// The best among the first `axes` of the outer variables or of the `inner` ones, for the operands of one pass or of
/// all.
[[gnu::cold]] inline lane_choice choose_lanes(const launch_plan& plan, const statement_tables& tables,
                                              const arrangement& space, bool inner, int pass, int width,
                                              int axes = max_rank) {
  constexpr double vector_overhead = 40;  // Of an operand and the operations that come with it.
  constexpr double ramps_overhead = 100;  // The same, if a gather rearranges its lanes.
  constexpr index_t cache_line = 64;
  lane_choice best;
  for (int axis = 0; axis < smallest(axes, at_least_one(space.rank)); ++axis) {
    const index_t extent = space.rank == 0 ? 1 : largest<index_t>(1, space.extent[axis]);
    const double vectors = static_cast<double>(divide_up(extent, width)) / static_cast<double>(extent);
    lane_choice tried{axis};
    for (const operand_entry& operand : tables.operands) {
      if (!operand.used || !operand.in_memory() || operand.role == operand_entry::use::result) continue;
      if (pass != all_passes && operand.pass != pass) continue;
      const bool moves = space.rank > 0 && has_bit(operand.levels, inner ? 1 : 0);
      const index_t step = moves ? operand.distance(space.variable[axis]) : 0;
      const double access = step <= operand.element_bytes ? 0 : step <= cache_line ? 1 : 2;
      tried.adjacent = tried.adjacent && access == 0;
      const double weight = operand.role == operand_entry::use::read ? 1 : 1.5;
      const bool rearranged = moves && has_bit(operand.scattered, space.variable[axis]);
      const double overhead = vectors * (rearranged ? ramps_overhead : vector_overhead);
      tried.cost += touches_of(plan, tables, operand) * (overhead + access * weight);
      for (int other = 0; other < space.rank && step > cache_line; ++other) {
        const index_t own = operand.distance(space.variable[other]);
        if (own != 0 && own < cache_line) tried.reused_axis = other;
      }
    }
    if (axis == 0 || tried.cost < best.cost) best = tried;
  }
  return best;
}

inline void lay_lanes(arrangement& space, lane_choice choice, int width) {
  constexpr int most_lanes_apart = 256;  // Each may hold a cache line.
  if (!choice.adjacent) width = smallest(width, most_lanes_apart);
  if (choice.reused_axis >= 0) {
    swap_axes(space, 0, choice.reused_axis);
    if (choice.axis == 0) choice.axis = choice.reused_axis;
  }
  lay_adjacent(space, width, choice.axis);
}

/// Whether neighbouring outer vectors lie closer in memory than neighbouring inner ones.
inline bool is_dense_outside(const statement_tables& tables, const launch_plan& plan) {
  index_t lead = 0;
  for (const operand_entry& operand : tables.operands) {
    if (!operand.swept() || !has_bit(operand.levels, 0) || plan.outer.rank == 0) continue;
    const arrangement& inner = plan.passes[operand.pass].inner;
    const index_t outside = operand.distance(plan.outer.variable[0]);
    if (inner.rank > 0 && outside != 0) lead += outside < operand.distance(inner.variable[0]) ? 1 : -1;
  }
  return lead > 0;
}

inline bool writes_apart(const statement_tables& tables) {
  for (const operand_entry& write : tables.operands) {
    for (const operand_entry& read : tables.operands) {
      if (write.role == operand_entry::use::write && read.role == operand_entry::use::read && read.in_memory() &&
          write.span.meets(read.span))
        return false;
    }
  }
  return true;
}

[[gnu::cold]] inline void lay_stages(launch_plan& plan, const statement_tables& tables, int width, bool scans) {
  constexpr double pass_overhead = 60;  // To start and to fold the lanes.
  table<lane_choice, 4> inner;
  double across = 0;
  for (int p = 0; p < plan.passes.size(); ++p) {
    inner.add() = choose_lanes(plan, tables, plan.passes[p].inner, true, p, width, scans ? 1 : max_rank);
    across += inner[p].cost + pass_overhead;
  }
  const lane_choice outer = choose_lanes(plan, tables, plan.outer, false, all_passes, width);
  host_layout& layout = plan.on_host;
  layout.across = plan.outer.rank == 0 || across < outer.cost;
  const bool dense_outside = is_dense_outside(tables, plan);
  layout.across ? lay_singly(plan.outer) : lay_lanes(plan.outer, outer, width);
  for (int p = 0; p < plan.passes.size(); ++p) {
    if (scans) inner[p].reused_axis = -1;
    arrangement& space = plan.passes[p].inner;
    layout.across&& plan.passes[p].spans ? lay_lanes(space, inner[p], width) : lay_singly(space);
  }
  layout.outer_vectors = plan.outer.total();
  if (dense_outside) layout.group = static_cast<int>(smallest<index_t>(plan.outer.steps[0], layout.across ? 64 : 16));
  plan.kernel = layout.across ? inner_strided : map_strided;
}

[[gnu::cold]] inline void cut_into_tasks(launch_plan& plan, const statement_tables& tables, int instructions,
                                         bool scans) {
  constexpr index_t most_tasks = 1024, enough_groups = 64;
  double positions = 0;
  for (const scope_entry& scope : tables.scopes) {
    if (scope.reached && scope.what != scope_entry::kind::gather)
      positions = largest(positions, static_cast<double>(scope.product(0, scope.rank)));
  }
  const auto wanted =
      static_cast<index_t>(smallest<double>(positions * instructions / host_task_work, double{most_tasks}));
  host_layout& layout = plan.on_host;
  layout.tasks = largest<index_t>(1, plan.staged ? smallest(wanted, layout.groups()) : wanted);
  if (!plan.staged || scans || layout.groups() * 2 > smallest(wanted, enough_groups)) return;
  index_t steps = 1;
  for (const pass_plan& pass : plan.passes) steps = largest(steps, pass.inner.total());
  // A part must be long beside the merging of its states.
  layout.parts = largest<index_t>(1, smallest(smallest(wanted, enough_groups) / layout.groups(), steps / 64));
}

[[gnu::cold]] INGOT_BODY launch_plan plan_for_host(const launch_plan& blank, const statement_tables& tables,
                                                   const void* kernels, int, binding& matched) {
  const auto& all = *static_cast<const host_routines*>(kernels);
  const host_routine& chosen = match(matched, all.merged.program, tables, blank.root) ? all.merged : all.sure;
  [[maybe_unused]] const bool fits = match(matched, chosen.program, tables, blank.root);
  INGOT_ASSERT(fits);
  launch_plan plan = blank;
  plan.function = &chosen;
  plan.on_host.apart = writes_apart(tables);
  if (plan.staged) {
    lay_stages(plan, tables, chosen.width, all.scans);
  } else {
    const auto lay = [&](arrangement& space, int region) {
      lay_lanes(space, choose_lanes(plan, tables, space, false, region, chosen.width), chosen.width);
    };
    lay(plan.outer, plan.has_regions() ? 0 : all_passes);
    for (int p = 0; p < plan.passes.size(); ++p)
      plan.has_regions() ? lay(plan.passes[p].inner, p) : lay_singly(plan.passes[p].inner);
  }
  cut_into_tasks(plan, tables, chosen.program->instruction_count, all.scans);
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail
