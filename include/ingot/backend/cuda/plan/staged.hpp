// The planner for statements with reductions: which kernel, and along which axes its rows and lanes lie.
#pragma once

#include <utility>

#include "conditions.hpp"
#include "peel.hpp"
#include "tiles.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The pass with the most positions among those that read along the inner variables, or pass 0 if there is none.
inline int longest_pass(const launch_plan& plan) {
  int best = 0;
  for (int p = 1; p < plan.passes.size(); ++p) {
    const pass_plan& pass = plan.passes[p];
    if (pass.spans && (!plan.passes[best].spans || pass.inner.size > plan.passes[best].inner.size)) best = p;
  }
  return best;
}

/// The bytes of cache lines that a step along a variable costs the operands that `counts` picks.
template <class Filter>
index_t step_cost(const statement_tables& tables, int variable, const tuning& tune, const Filter& counts) {
  index_t cost = 0;
  for (const operand_entry& operand : tables.operands) {
    if (operand.in_memory() && variable < operand.rank && counts(operand)) {
      cost += smallest<index_t>(operand.distance(variable), tune.line_bytes);
    }
  }
  return cost;
}

/// Makes the outer axis along which all the passes touch the fewest cache lines the fastest, if that halves them. The
/// axes start out in the order of the largest strides, which may be those of results that are touched only once.
inline void follow_the_passes(arrangement& outer, const statement_tables& tables, index_t inner_size,
                              const tuning& tune) {
  const auto cost = [&](int axis) {
    const auto swept = [](const operand_entry& operand) { return operand.swept(); };
    const auto once = [](const operand_entry& operand) { return operand.used && !operand.swept(); };
    return step_cost(tables, outer.variable[axis], tune, swept) * smallest<index_t>(inner_size, tune.line_bytes) +
           step_cost(tables, outer.variable[axis], tune, once);
  };
  for (int axis = 1; axis < outer.rank; ++axis) {
    if (outer.extent[axis] >= tune.short_inner && 2 * cost(axis) < cost(0)) swap_axes(outer, 0, axis);
  }
}

/// The outer axis past the fastest along which the results are neighbours, or 0.
inline int axis_of_results(const arrangement& outer, const statement_tables& tables) {
  const operand_entry& written = tables.last_destination();
  for (int axis = 1; axis < outer.rank && written.used; ++axis) {
    if (written.stride[outer.variable[axis]] == written.element_bytes) return axis;
  }
  return 0;
}

inline bool vectors_fill(const statement_tables& tables, const arrangement& space, int pass, int lanes) {
  return lanes > 0 && can_vectorise(tables, space, pass, lanes) && space.extent[0] % lanes == 0;
}

/// Numbers the steps of every level for the chosen kernel. A thread's inner steps are a multiple of `threads` apart, so
/// that each iteration of a team is full.
INGOT_COMPACT inline void lay_levels(launch_plan& plan, const statement_tables& tables, kernel_family::member kernel,
                                     index_t threads) {
  const bool inner = vectorises_inner(plan.kernel);
  lay_singly(plan.outer);
  if (plan.kernel == outer_vectorised) {
    lay_adjacent(plan.outer, kernel.lanes, 0);
  } else if (!inner && !plan.components) {
    if (const int axis = axis_of_results(plan.outer, tables);
        axis != 0 && plan.outer.extent[axis] >= 4 * kernel.lanes) {
      lay_adjacent(plan.outer, kernel.lanes, axis);  // A thread then stores its lanes at once.
    } else {
      spread_lanes(plan.outer, kernel.lanes, roomy_axis(plan.outer, kernel.lanes));
    }
  }
  for (pass_plan& pass : plan.passes) {
    arrangement& space = pass.inner;
    lay_singly(space);
    if (!pass.spans) continue;
    const bool transposing = plan.transposing && inner;
    if (inner && is_vectorised(plan.kernel) && space.size == 1) {
      space.left_over = 1;
      continue;
    }
    if (plan.aligning_operand >= 0) {
      lay_peeled(space, tables, tables.operands[plan.aligning_operand], kernel.lanes);
    } else if (inner && (is_vectorised(plan.kernel) || transposing)) {
      lay_adjacent(space, kernel.lanes, 0);
    }
    if (transposing) continue;
    if (plan.abreast && space.rank == 1 && space.size % kernel.rows == 0) {
      lay_adjacent(space, kernel.rows, 0);
      std::swap(space.lanes, space.rows);
      continue;
    }

    const bool by_lanes = inner && !is_vectorised(plan.kernel);
    const int count = by_lanes ? kernel.lanes : kernel.rows;
    (by_lanes ? space.lanes : space.rows) =
        lay_spread(space, count, roomy_axis(space, count), space.rank == 1 ? threads : 1);
  }
}

/// The roles, as a mask, of the operands that are dense along one level and jump along the other.
INGOT_COMPACT inline unsigned dense_along(const launch_plan& plan, const statement_tables& tables, bool outer) {
  unsigned roles = 0;
  for (const operand_entry& operand : tables.operands) {
    if (!operand.swept() || !has_bit(operand.levels, 0)) continue;
    const arrangement& inner = plan.passes[operand.pass].inner;
    if (plan.outer.rank == 0 || inner.rank == 0) continue;
    const index_t along = operand.distance((outer ? plan.outer : inner).variable[0]);
    const index_t across = operand.distance((outer ? inner : plan.outer).variable[0]);
    if (along == operand.element_bytes && across >= 4 * along) roles |= 1U << static_cast<int>(operand.role);
  }
  return roles;
}

/// Whether a warp soon leaves the fastest axis for the next, as it would the coordinates of one set of points.
inline bool is_narrow(const arrangement& space, const tuning& tune) {
  return space.rank > 1 && space.extent[0] > 0 && space.extent[0] < tune.short_inner;
}

/// The neighbouring outer indices in a block whose warps lie across them.
inline int crossed_outers(const launch_plan& plan, const tuning& tune) {
  if (plan.transposing) return tune.transposing_outers;
  const bool loops = plan.kernel == outer_loops || plan.kernel == all_pairs;
  return !loops && is_narrow(plan.outer, tune) ? tune.narrow_outers : tune.crossed_outers;
}

/// The number of values that each loop folds, if that is one brief length, or else 0.
inline int common_loop_length(const statement_tables& tables, const tuning& tune) {
  index_t length = 0;
  for (const scope_entry& scope : tables.scopes) {
    if (!scope.is_loop()) continue;
    if (scope.own_size() == 0 || scope.own_size() > tune.brief_loop || (length != 0 && scope.own_size() != length))
      return 0;
    length = scope.own_size();
  }
  return static_cast<int>(length);
}

/// Rows and lanes along different levels make a tile, whose positions share the loads of a loop.
INGOT_COMPACT inline void choose_loop_kernel(launch_plan& plan, const statement_tables& tables,
                                             const kernel_family& family, const tuning& tune) {
  plan.crossed = true;
  plan.kernel = outer_loops;
  if (!family.has(all_pairs)) return;
  launch_plan tried = plan;
  tried.kernel = all_pairs;
  tried.loop_length = common_loop_length(tables, tune);
  tried.components = family.components;
  if (tried.components) tried.outer = arrange_outer(tables, plan.root, true);
  tried.as_hinted = tried.components && is_as_hinted(tables);
  lay_levels(tried, tables, family.members[tried.kernel], 1);
  if (can_specialise_loops(tables, tried, family.pair_level, tune)) plan = tried;
}

/// Whether over a quarter of a team's threads would have no step, since they are a power of two.
inline bool leaves_many_idle(index_t steps) { return 4 * steps <= index_t{3} << bits_for(steps); }

/// Changes to a kernel that keeps its terms in registers, if one iteration of a block or a cluster covers the inner
/// variables.
INGOT_COMPACT inline bool try_persistent(launch_plan& plan, const statement_tables& tables, kernel_kind wanted,
                                         const kernel_family& family, int most_blocks, const tuning& tune) {
  const kernel_family::member kernel = family.members[wanted];
  const arrangement& inner = plan.passes[0].inner;
  const kernel_kind general = std::exchange(plan.kernel, wanted);
  const index_t members = kernel.threads / (plan.outer_first ? crossed_outers(plan, tune) : 1) * index_t{most_blocks};
  if (kernel.lanes != 0 && inner.size <= (members * kernel.rows + 2) * kernel.lanes &&
      can_persist(plan, is_vectorised(wanted) && !family.common_row) &&
      !(is_vectorised(wanted) && family.common_row &&
        (plan.aligning_operand >= 0 || broadcasts_common_row(tables, plan)))) {
    lay_levels(plan, tables, kernel, 1);
    // With nothing to store, instructions set the pace, and idle threads or a cluster cost more than the cache does.
    const bool reads_again = wanted == inner_vectorised_persistent && !family.stores_inner && inner.total() > 32 &&
                             (inner.total() > tune.solo_threads || leaves_many_idle(inner.total()));
    if (inner.total() <= members && !(reads_again && family.has(general)) && fits_index32(tables, plan)) return true;
  }
  plan.kernel = general;
  return false;
}

/// Takes the vectorised kernel along the level that the threads follow, if the layout allows.
INGOT_COMPACT inline bool try_vectorised(launch_plan& plan, const statement_tables& tables, const kernel_family& family,
                                         const tuning& tune) {
  plan.kernel = plan.outer_first ? outer_vectorised : inner_vectorised;
  // A quick build has only the persistent one of the inner vectorised kernels.
  const kernel_family::member kernel =
      family.members[plan.outer_first || family.has(inner_vectorised) ? plan.kernel : inner_vectorised_persistent];
  const int lanes = kernel.lanes;
  if (!plan.outer_first && plan.passes[longest_pass(plan)].inner.size == 1) return false;
  bool vectors = plan.outer_first ? vectors_fill(tables, plan.outer, outer_level, lanes) : lanes > 0;
  for (int p = 0; p < plan.passes.size() && !plan.outer_first; ++p)
    vectors = vectors && (!plan.passes[p].has_rows() || vectors_fill(tables, plan.passes[p].inner, p, lanes));
  if (!vectors && !plan.outer_first && lanes > 1)
    plan.aligning_operand = find_aligning_operand(tables, plan, lanes, tune);
  if (vectors || plan.aligning_operand >= 0) {
    lay_levels(plan, tables, kernel, 1);
    if (fits_index32(tables, plan)) return true;
  }
  plan.aligning_operand = -1;
  return false;
}

/// A statement's loops may all be materialised, or belong to other outputs.
inline bool runs_loops(const statement_tables& tables) {
  for (int s = 0; s < tables.scopes.size(); ++s) {
    if (tables.scopes[s].is_loop() && tables.runs(s)) return true;
  }
  return false;
}

/// Whether a warp would touch fewer cache lines along the outer variables than along the inner ones.
INGOT_COMPACT inline bool is_outer_denser(const launch_plan& plan, const statement_tables& tables, bool loops,
                                          const tuning& tune) {
  const int longest = longest_pass(plan);
  const arrangement& inner = plan.passes[longest].inner;
  const auto cost = [&](int variable) {
    return step_cost(tables, variable, tune, [&](const operand_entry& operand) {
      return operand.used && depth_of(operand.levels) > 1 && operand.pass == longest;
    });
  };
  const bool jumps = !loops && inner.size > tune.brief_row && is_narrow(inner, tune);
  return cost(plan.outer.variable[0]) <
         cost(inner.variable[0]) + (jumps ? cost(inner.variable[1]) / inner.extent[0] : 0);
}

/// Puts neighbouring threads, and if it can their vectors, along the level that is denser in memory.
INGOT_COMPACT inline void choose_staged_kernel(launch_plan& plan, const statement_tables& tables,
                                               const kernel_family& family, bool clusters, const tuning& tune) {
  const arrangement& inner = plan.passes[longest_pass(plan)].inner;
  if (try_tiles(plan, tables, family, tune)) return;
  const bool loops = family.loops && runs_loops(tables);
  if (!loops) follow_the_passes(plan.outer, tables, inner.size, tune);
  const unsigned along_inner = dense_along(plan, tables, false);
  plan.crossed = along_inner != 0 && dense_along(plan, tables, true) != 0;
  plan.transposing = plan.crossed && !family.loops && along_inner == 1U << static_cast<int>(operand_entry::use::write);
  plan.outer_first = plan.outer.rank > 0 &&
                     (inner.size < tune.short_inner || plan.crossed || is_outer_denser(plan, tables, loops, tune));
  if (plan.outer_first && !loops && is_narrow(plan.outer, tune) &&
      inner.size > (family.stores_inner ? tune.brief_column : tune.narrow_column))
    plan.crossed = true;  // Its warps then lie along both levels, and so along memory.

  plan.aligning_operand = -1;
  if (!try_vectorised(plan, tables, family, tune)) plan.kernel = inner_strided;

  const bool many = plan.outer.size >= tune.short_inner;
  if (loops) {
    if (many && family.has(outer_loops)) choose_loop_kernel(plan, tables, family, tune);
  } else if (plan.kernel != outer_vectorised || (inner.size < tune.short_inner && plan.passes.size() > 2)) {
    const int most = plan.kernel == inner_vectorised ? family.members[inner_vectorised].lanes
                     : plan.crossed                  ? tune.brief_crossed
                     : plan.outer_first              ? tune.brief_column
                                                     : tune.brief_row;
    const bool brief = many && inner.size <= most;
    plan.abreast = brief && plan.passes.size() > 2 && (plan.transposing || inner.size <= tune.abreast_row);
    const kernel_kind persistent = brief                             ? outer_persistent
                                   : plan.kernel == inner_vectorised ? inner_vectorised_persistent
                                                                     : inner_strided_persistent;
    const int most_blocks = !clusters || family.wide_states() ? 1 : plan.transposing ? 2 : tune.cluster_blocks;
    const bool long_columns = plan.outer_first && !plan.crossed && plan.outer.rank == 1 && family.stores_inner &&
                              inner.size > tune.persistent_column && plan.outer.size * inner.size >= tune.flat_elements;
    if ((brief || (plan.kernel != outer_vectorised && !long_columns)) &&
        try_persistent(plan, tables, persistent, family, most_blocks, tune))
      return;
    plan.abreast = false;
  }
  if (!family.has(plan.kernel)) {
    plan.kernel = inner_strided;
    plan.aligning_operand = -1;
  }
  lay_levels(plan, tables, family.members[plan.kernel], 1);
}

}  // namespace ingot::inline INGOT_ABI::detail
