// How many threads and blocks make a team.
#pragma once

#include <limits>

#include "staged.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Long loops are shared by neighbouring threads if they run along memory, or if there are few of them. The choice
/// looks at the whole statement, so that a loop has the same bits in each of its launches.
inline int choose_helper_bits(const statement_tables& tables, const tuning& tune) {
  int bits = 0;
  for (int s = 0; s < tables.scopes.size(); ++s) {
    const scope_entry& loop = tables.scopes[s];
    if (!loop.is_loop() || loop.level != 1 || loop.own_size() <= 32 || !loop.needed) continue;
    const auto inside = [&](const operand_entry& operand) {
      return operand.scope == s && operand.role == operand_entry::use::read;
    };
    const index_t own = step_cost(tables, loop.first_own, tune, inside);
    bool densest = true;
    for (int v = 0; v < loop.first_own; ++v)
      densest = densest && (loop.extent[v] == 1 || own < step_cost(tables, v, tune, inside));
    if (densest || loop.product(0, loop.first_own) < largest<index_t>(loop.own_size(), tune.small_pass)) {
      bits = largest(bits, smallest(5, bits_for(loop.own_size() / tune.values_per_helper)));
    }
  }
  return bits;
}

/// What a launch has to do, in the terms that size its teams.
struct workload {
  index_t steps = 1;     // How often one thread alone would go round the longest pass.
  index_t elements = 0;  // Of the largest pass, for all the outer indices.
  index_t loop = 1;      // The longest loop at each of those steps.
  int phases = 1;        // One more for each stage of reductions that a large pass follows, which needs the whole team.
  bool sweeps_again = false;
  bool combines = false;
  bool ends_with_stores = false;  // Its last phase has nothing to combine.

  workload(const statement_tables& tables, const launch_plan& plan, const tuning& tune) {
    unsigned combining = 0;  // The stages with reductions.
    for (int s = 0; s < tables.scopes.size(); ++s) {
      const scope_entry& scope = tables.scopes[s];
      if (!tables.runs(s)) continue;
      if (scope.is_staged()) combining |= 1U << scope.stage;
      if (scope.is_loop()) loop = largest(loop, scope.own_size());
    }
    for (const pass_plan& pass : plan.passes) steps = largest(steps, pass.inner.total());
    elements = plan.outer.size * plan.passes[longest_pass(plan)].inner.size;
    for (const pass_plan& pass : plan.passes) {
      const bool large = pass.inner.size > tune.small_pass / loop || 2 * pass.inner.total() > steps;
      if (pass.inner.size > 1 && large) phases = 1 + std::popcount(combining & low_bits(pass.stage));
    }
    sweeps_again = phases > 1;
    combines = combining != 0;
    ends_with_stores = sweeps_again && phases > std::popcount(combining);
  }
};

/// Gives each warp several outer vectors and several members.
inline void mix_warps(launch_plan& plan, int outer_bits) {
  plan.outer_first = plan.team.member_bits > 3 || (plan.transposing && vectorises_inner(plan.kernel));
  if (plan.outer_first) plan.team.outer_bits = largest(outer_bits, 5 - plan.team.member_bits - plan.team.helper_bits);
}

/// The iterations that a thread may take over what its team reads again.
inline int kept_iterations(const launch_plan& plan, kernel_family::member kernel, const tuning& tune) {
  return plan.kernel == outer_vectorised ? tune.kept_column_rows / kernel.rows : tune.kept_iterations;
}

/// Divides a block among outer vectors and members.
inline void shape_block(launch_plan& plan, const workload& work, kernel_family::member kernel,
                        const kernel_limits& limits, const tuning& tune) {
  team_layout& team = plan.team;
  const index_t outer = plan.outer.total();
  const int free_bits = bits_for(tune.block_threads) - team.helper_bits;
  // Along the outer variables, enough neighbouring outer vectors to use whole cache lines.
  const int wanted_outers = plan.crossed                                          ? crossed_outers(plan, tune)
                            : !is_vectorised(plan.kernel)                         ? 32 >> team.helper_bits
                            : work.sweeps_again && outer > tune.vectorised_outers ? tune.cached_outers
                                                                                  : tune.vectorised_outers;
  const int least_outer_bits =
      plan.outer_first || plan.crossed ? smallest(bits_for(outer), bits_for(wanted_outers), free_bits) : 0;
  const bool full = outer >= index_t{limits.resident_blocks} * tune.block_threads && !plan.crossed;
  const bool alone =
      plan.outer_first && !vectorises_inner(plan.kernel) && work.steps <= (full ? tune.lone_iterations : 2);
  team.member_bits = alone ? 0 : smallest(bits_for(work.steps), free_bits - least_outer_bits);

  // Fewer members have less to combine, as long as the GPU stays full, a warp's accesses stay together, and what a team
  // reads again stays in the cache.
  const index_t plenty = index_t{tune.waves} * limits.resident_blocks * tune.block_threads >> team.helper_bits;
  const int least_members = work.loop > 1                                          ? tune.loop_members
                            : plan.crossed                                         ? 32
                            : plan.kernel == outer_vectorised && work.sweeps_again ? 32 / kernel.lanes
                            : plan.outer_first                                     ? 1
                            : is_vectorised(plan.kernel)                           ? 8
                                                                                   : 16;
  const int most_iterations = work.sweeps_again ? kept_iterations(plan, kernel, tune) : tune.long_iterations;
  const bool any_iterations = !work.sweeps_again && (plan.outer_first || work.loop > 1);
  while (team.member_bits > bits_for(least_members) && outer >= plenty >> (team.member_bits - 1) &&
         (any_iterations || divide_up(work.steps, index_t{1} << (team.member_bits - 1)) <= most_iterations)) {
    --team.member_bits;
  }
  while (outer >> (free_bits - team.member_bits) >= std::numeric_limits<int>::max() / tune.cluster_blocks &&
         team.member_bits > 0)
    --team.member_bits;

  // Small blocks, where full ones would leave most multiprocessors without any.
  team.outer_bits = free_bits - team.member_bits;
  while (team.outer_bits > least_outer_bits && team.threads() > 32 &&
         outer >> team.outer_bits < limits.resident_blocks / 4)
    --team.outer_bits;

  if (plan.crossed && !alone) mix_warps(plan, least_outer_bits);
}

/// Whether the threads of a kernel that has a flat phase lie along the only outer axis.
inline bool runs_down_columns(const launch_plan& plan, const kernel_family& family) {
  return plan.outer_first && !plan.crossed && plan.outer.rank == 1 && !family.loops &&
         (plan.kernel == inner_strided || plan.kernel == outer_vectorised);
}

/// Gives a team more blocks, if that fills the GPU or keeps what it reads again in the cache.
inline void add_blocks(launch_plan& plan, const workload& work, const kernel_family& family,
                       const kernel_limits& limits, const tuning& tune) {
  team_layout& team = plan.team;
  const kernel_family::member kernel = family.members[plan.kernel];
  const index_t teams = divide_up(plan.outer.total(), index_t{1} << team.outer_bits);
  const index_t iterations = divide_up(work.steps, index_t{1} << team.member_bits);
  const index_t to_fill = smallest(iterations, limits.resident_blocks / teams);
  const bool worth_splitting = iterations > tune.iterations_to_split / work.loop && teams <= limits.counters;
  const int most_clustered = !limits.clusters   ? 2
                             : plan.transposing ? tune.transposing_blocks
                                                : 2 * tune.cluster_blocks;
  const bool ragged = plan.outer.total() % (1 << team.outer_bits) != 0;
  const bool flattens = work.ends_with_stores && runs_down_columns(plan, family);
  const bool repays_barrier = flattens && (ragged || to_fill > 1) && work.elements >= tune.flat_elements;
  const auto set = [&](exchange how, index_t blocks) {
    team.blocks = static_cast<int>(blocks);
    team.how = blocks > 1 && work.combines ? how : exchange::none;
  };

  if (!work.sweeps_again) {
    const index_t to_balance =
        smallest(iterations / tune.long_iterations, divide_up(index_t{tune.waves} * limits.resident_blocks, teams));
    // Several waves of blocks even out the multiprocessors, if each block still has enough to do.
    const index_t in_waves = index_t{tune.waves} * limits.resident_blocks / teams;
    const bool even = !plan.outer_first && in_waves * tune.balanced_iterations <= iterations &&
                      (teams * (in_waves + 1) * plan.partial_bytes << team.outer_bits) <= limits.partial_bytes;
    if (worth_splitting)
      set(exchange::ticket, largest<index_t>(1, to_fill <= 1 ? to_balance : even ? in_waves : to_fill));
  } else if (worth_splitting && limits.allows_barriers(teams) && (to_fill > most_clustered || repays_barrier)) {
    set(exchange::barrier, largest<index_t>(to_fill, 2));
    team.phases = work.phases;
    team.turns = team.blocks;
    if (flattens && ragged) {
      team.flat_outers = static_cast<unsigned>(plan.outer.total());
      team.flat_blocks = static_cast<unsigned>((teams * team.blocks << team.outer_bits) / plan.outer.total());
    }
  } else if (iterations > 1) {
    // Where there are teams enough, each keeps more in its cache before it takes more threads.
    const int kept = family.wide_states()         ? tune.kept_wide_iterations
                     : is_vectorised(plan.kernel) ? kept_iterations(plan, kernel, tune)
                                                  : tune.kept_strided_iterations;
    const index_t blocks = divide_up(iterations, teams >= limits.resident_blocks ? kept : 1);
    const bool widen = team.threads() == tune.block_threads && blocks > 1 &&
                       (blocks == 2 || blocks > tune.cluster_blocks || !limits.clusters);
    const int more_bits = widen ? bits_for(tune.wide_block_threads / tune.block_threads) : 0;
    team.member_bits += more_bits;
    // One of a block's members tells each block of the cluster its result.
    const index_t most = limits.clusters ? smallest(tune.cluster_blocks, 1 << team.member_bits) : 1;
    set(exchange::cluster, smallest(most, divide_up(blocks, index_t{1} << more_bits)));
  }
  plan.shape.grid = teams * team.launched_blocks();
}

/// Down the columns, a block takes up to a warp of them if it has room, so that it writes whole sectors.
inline int persistent_outer_bits(const launch_plan& plan, const workload& work, const tuning& tune) {
  const int usual = smallest(bits_for(crossed_outers(plan, tune)), bits_for(plan.outer.total()));
  if (plan.crossed || plan.kernel != inner_strided_persistent) return usual;
  return largest(usual,
                 smallest(5, bits_for(plan.outer.extent[0]), bits_for(tune.solo_threads) - bits_for(work.steps)));
}

/// A member for every step: in one block if they nearly fill it, or else in the smallest blocks that a cluster can
/// hold.
inline void shape_persistent_team(launch_plan& plan, const workload& work, kernel_family::member kernel,
                                  const kernel_limits& limits, const tuning& tune) {
  team_layout& team = plan.team;
  const int outer_bits = plan.outer_first ? persistent_outer_bits(plan, work, tune) : 0;
  const index_t threads = work.steps << outer_bits, most_threads = kernel.threads;
  const bool solo =
      !limits.clusters || threads <= tune.solo_threads || (threads <= most_threads && !leaves_many_idle(threads));
  team.member_bits = solo ? bits_for(work.steps)
                          : largest(bits_for(plan.outer_first ? tune.block_threads : tune.cluster_threads) - outer_bits,
                                    bits_for(divide_up(work.steps, tune.cluster_blocks)));
  if (plan.kernel == inner_vectorised_persistent && plan.passes[0].inner.size > 2 * index_t{kernel.lanes})
    team.member_bits = largest(team.member_bits, bits_for(tune.least_row_members));
  team.blocks = static_cast<int>(divide_up(work.steps, index_t{1} << team.member_bits));
  team.how = team.blocks > 1 ? exchange::cluster : exchange::none;
  // Large blocks fetch ahead in large pieces, but few of them would leave multiprocessors without any.
  const bool large = solo && is_vectorised(plan.kernel) && team.member_bits >= 2 && !leaves_many_idle(work.steps) &&
                     plan.outer.total() * work.steps > index_t{limits.resident_blocks} * tune.block_threads;
  team.outer_bits = largest(0, bits_for(large ? tune.wide_block_threads : tune.block_threads) - team.member_bits);
  if (outer_bits > bits_for(crossed_outers(plan, tune))) {
    team.outer_bits = largest(team.outer_bits, outer_bits);
  } else if (plan.outer_first) {
    mix_warps(plan, outer_bits);
  }
  plan.shape.grid = divide_up(plan.outer.total(), index_t{1} << team.outer_bits) * team.blocks;
}

/// Places each reduction's partial results, of which an outer vector has `lanes`.
inline void place_partials(launch_plan& plan, const statement_tables& tables, int lanes) {
  for (int s = 0; s < tables.scopes.size(); ++s) {
    const scope_entry& scope = tables.scopes[s];
    if (!scope.is_staged() || !tables.runs(s)) continue;
    plan.partials[s] = plan.partial_bytes;
    plan.partial_bytes += (scope.state_bytes * lanes + 15) / 16 * 16;
  }
}

/// Sizes the teams of the kernel that `choose_staged_kernel` picked.
INGOT_COMPACT inline void plan_teams(launch_plan& plan, const statement_tables& tables, const kernel_family& family,
                                     const kernel_limits& limits, const tuning& tune) {
  const kernel_family::member kernel = family.members[plan.kernel];
  place_partials(plan, tables, vectorises_inner(plan.kernel) ? 1 : kernel.lanes);

  const workload work(tables, plan, tune);
  team_layout& team = plan.team;
  team.helper_bits = is_specialised(plan.kernel) ? 0 : choose_helper_bits(tables, tune);
  if (is_persistent(plan.kernel)) {
    shape_persistent_team(plan, work, kernel, limits, tune);
  } else {
    shape_block(plan, work, kernel, limits, tune);
    add_blocks(plan, work, family, limits, tune);
    INGOT_ASSERT(team.how != exchange::barrier || family.has_phases);
  }
  team.brief = plan.shape.grid <= limits.resident_blocks &&
               work.steps <= (index_t{team.blocks} * tune.brief_iterations << team.member_bits) / work.loop;
  team.member_shift = team.helper_bits + (plan.outer_first ? team.outer_bits : 0);
  team.outer_shift = team.helper_bits + (plan.outer_first ? 0 : team.member_bits);
  if (!takes_tiles(plan.kernel)) lay_levels(plan, tables, kernel, index_t{team.blocks} << team.member_bits);
}

}  // namespace ingot::inline INGOT_ABI::detail
