// The planner for the sweep of a split reduction: teams within one block, and as many blocks as are resident.
#pragma once

#include "fit.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Counts the cells that a thread's partial sums take, and notes the size of a team's row in each destination.
inline index_t place_sums(launch_plan& plan, const statement_tables& tables, kernel_family::member kernel) {
  const index_t threads = index_t{1} << plan.team.member_bits;
  index_t cells = 0;
  for (const operand_entry& operand : tables.operands) {
    if (operand.role != operand_entry::use::partial) continue;
    const arrangement& space = plan.passes[operand.pass].inner;
    const int rows = space.last.edge > 0 ? space.last.many : space.last.few;
    cells += divide_up(space.total(), threads) * rows *
                 divide_up(index_t{kernel.lanes} * operand.element_bytes, round_plan::cell_bytes) +
             divide_up(space.left_over, threads);
    plan.partials[operand.scope] = static_cast<int>(space.size * operand.element_bytes);
  }
  return cells;
}

/// Returns a plan with no rounds if the rows are not vectorised, too long for the shared memory, or too few.
[[gnu::cold]] INGOT_BODY launch_plan fit_rounds(const launch_plan& blank, const statement_tables& tables,
                                                const kernel_family& family, launch_target& target, scratch_limits,
                                                const tuning& preferred) {
  launch_plan refused = blank, plan = blank;
  refused.kernel = inner_vectorised;
  tuning tune = preferred;
  choose_staged_kernel(plan, tables, family, false, tune);
  if (!target.has(plan.kernel) || plan.outer_first || (plan.aligning_operand >= 0 && plan.outer.rank > 1))
    return refused;

  const kernel_family::member kernel = family.members[plan.kernel];
  tune.long_iterations = tune.kept_iterations = family.sweeps_twice ? 1 : tune.summing_iterations;
  if (plan.passes[longest_pass(plan)].inner.total() > index_t{tune.long_iterations} * tune.block_threads)
    tune.block_threads = tune.wide_block_threads;
  tune.wide_block_threads = tune.block_threads;
  plan_teams(plan, tables, family, {target.multiprocessors, false, 0, 0}, tune);
  plan.shape = shape_of(plan, family);
  const index_t cells = place_sums(plan, tables, kernel);
  const int first_cell = (plan.shape.shared_bytes + 15) & ~15;
  const index_t shared_bytes = first_cell + cells * plan.shape.threads * round_plan::cell_bytes;
  if (shared_bytes > target.most_shared_on_request()) return refused;
  plan.shape.shared_bytes = static_cast<int>(shared_bytes);

  const index_t resident = index_t{target.resident_blocks(plan.kernel, plan.shape.threads, plan.shape.shared_bytes)} *
                           target.multiprocessors;
  if (resident == 0 || plan.shape.grid < tune.least_rounds * resident) return refused;
  tune.fetched_bytes = tune.round_bytes;
  if (target.is_hopper(plan.kernel)) plan.ahead = plan_prefetch(plan, tables, resident, tune);
  // A team's peeled rows must all start at the same place in a vector.
  const index_t unit = plan.aligning_operand >= 0 ? largest(1, kernel.lanes >> plan.team.outer_bits) : 1;
  const index_t waves = divide_up(plan.shape.grid, resident * tune.most_rounds);
  const index_t grid = largest(unit, waves * resident / unit * unit);
  plan.rounds = {static_cast<int>(divide_up(plan.shape.grid, grid)), static_cast<int>(grid << plan.team.outer_bits),
                 static_cast<int>(cells), first_cell};
  plan.shape.grid = grid;
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail
