// The planner for statements with scans: how many threads and blocks share a line.
#pragma once

#include "teams.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Puts neighbouring threads along the level that is denser in memory, and cuts each line into pieces.
INGOT_COMPACT inline void lay_lines(launch_plan& plan, const statement_tables& tables, int rows, const tuning& tune) {
  plan.kernel = line_scan;
  const int longest = longest_pass(plan);
  const arrangement& inner = plan.passes[longest].inner;
  follow_the_passes(plan.outer, tables, inner.size, tune);
  const auto swept = [](const operand_entry& operand) { return operand.swept(); };
  plan.outer_first =
      plan.outer.rank > 0 && (inner.rank == 0 || step_cost(tables, plan.outer.variable[0], tune, swept) <=
                                                     step_cost(tables, inner.variable[0], tune, swept));
  lay_singly(plan.outer);
  for (pass_plan& pass : plan.passes) {
    lay_singly(pass.inner);
    if (pass.spans) lay_adjacent(pass.inner, rows, 0);
    std::swap(pass.inner.lanes, pass.inner.rows);
  }
  for (const operand_entry& operand : tables.operands) {
    if (!operand.swept() || operand.gathered) continue;
    const arrangement& own = plan.passes[operand.pass].inner;
    if (own.rank > 0 && operand.stride[own.variable[0]] == operand.element_bytes &&
        own.extent[0] * operand.element_bytes > tune.direct_bytes)
      plan.transposing = true;
  }
}

/// Lets `blocks` blocks at a time share each line of a team.
inline void share_lines(launch_plan& plan, const statement_tables& tables, const kernel_family& family, int blocks,
                        const tuning& tune) {
  team_layout& team = plan.team;
  const workload work(tables, plan, tune);
  team.how = exchange::barrier;
  team.blocks = blocks;
  team.phases = work.phases;
  team.turns = divide_up(work.steps, index_t{1} << team.member_bits);
  const bool grouped = blocks << team.outer_bits > tune.ungrouped_totals;
  team.group_bits = grouped ? (bits_for(blocks) + 1) / 2 : bits_for(blocks);

  plan.scan_count = family.scans;
  plan.state_words = (family.state_bytes + 3) / 4;
  const int messages = plan.partial_bytes / 16 * blocks + plan.passes.size() * family.scans * team.scan_messages();
  plan.word_step = messages << team.outer_bits;
  team.clearers = static_cast<int>(divide_up(plan.message_words(), index_t{tune.cleared_words} * team.threads()));
}

/// A line gets the fewest threads that fill the GPU, since each more has states to exchange, but along memory a warp.
INGOT_COMPACT inline void size_scan_teams(launch_plan& plan, const statement_tables& tables,
                                          const kernel_family& family, const kernel_limits& limits,
                                          const tuning& tune) {
  team_layout& team = plan.team;
  bool serial = false;
  for (const scope_entry& scope : tables.scopes) serial = serial || (family.serial && scope.runs && scope.scans);
  const index_t lines = plan.outer.total(), pieces = serial ? 1 : plan.passes[longest_pass(plan)].inner.total();
  const int block_bits = bits_for(tune.block_threads);
  const index_t to_fill = index_t{limits.resident_blocks} * tune.block_threads / largest<index_t>(lines, 1);
  const int least_outer_bits = plan.outer_first ? bits_for(smallest<index_t>(lines, tune.split_outers)) : 0;
  // The bits of a power of two that does not exceed `to_fill`, so that there is no second wave of a few blocks.
  const int wanted = largest(bits_for(to_fill + 1) - 1, plan.outer_first ? 0 : 5);
  team.member_bits = largest(0, smallest(bits_for(pieces), wanted, block_bits - least_outer_bits));
  team.outer_bits = block_bits - team.member_bits;
  while (team.threads() > 32 && team.outer_bits > least_outer_bits &&
         lines >> team.outer_bits < limits.resident_blocks / 2)
    --team.outer_bits;
  team.member_shift = plan.outer_first ? team.outer_bits : 0;
  team.outer_shift = plan.outer_first ? 0 : team.member_bits;

  const index_t teams = divide_up(lines, index_t{1} << team.outer_bits);
  const index_t iterations = divide_up(pieces, index_t{1} << team.member_bits);
  const index_t resident = limits.resident_blocks / teams;
  if (resident > 1 && iterations > tune.iterations_to_split && limits.allows_barriers(teams)) {
    const index_t blocks =
        smallest(iterations, divide_up(resident * tune.scanning_percent, 100), index_t{tune.most_scanning_blocks});
    share_lines(plan, tables, family, static_cast<int>(blocks), tune);
  }
  plan.shape.grid = teams * team.launched_blocks();
}

/// How far a scan fetches ahead: not at all if what it reads stays in the L2 cache, if an iteration would fill that, or
/// if enough threads each have a line to themselves.
inline int iterations_ahead(const launch_plan& plan, const statement_tables& tables, int rows, index_t resident_threads,
                            const tuning& tune) {
  index_t all_bytes = 0, piece_bytes = 0;
  for (const operand_entry& operand : tables.operands) {
    if (!operand.swept() || operand.role != operand_entry::use::read) continue;
    all_bytes += operand.span.end - operand.span.begin;
    piece_bytes += index_t{rows} * operand.element_bytes;
  }
  const index_t threads = smallest(resident_threads, plan.teams() * plan.team.blocks * plan.team.threads());
  if (plan.team.member_bits == 0 && 3 * threads > resident_threads) return 0;
  if (all_bytes < tune.fetched_bytes || threads * piece_bytes > tune.fetched_bytes) return 0;
  return static_cast<int>(smallest<index_t>(resident_threads / threads, tune.most_iterations_ahead));
}

}  // namespace ingot::inline INGOT_ABI::detail
