// What a launch asks of the device, and the search for a plan that asks no more than the device has.
#pragma once

#include "../../../eval/transpose.hpp"
#include "lines.hpp"
#include "map.hpp"
#include "prefetch.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The shared memory that every GPU gives a block unasked.
inline constexpr int most_shared_bytes = 48 << 10;

/// What most blocks with reductions take.
inline int shared_bytes_of_buffers(int threads, const kernel_family& family) {
  return family.staged ? smallest(barriers_bytes + 2 * threads * family.state_bytes, most_shared_bytes) : 0;
}

/// The cells only make stores quicker, so they are left out if they do not fit.
inline launch_shape shape_of(const launch_plan& plan, const kernel_family& family) {
  if (!family.staged) return {plan.shape.grid, family.members[plan.kernel].threads};
  const team_layout& team = plan.team;
  const bool cluster = team.how == exchange::cluster;
  launch_shape out{plan.shape.grid, team.threads(), cluster ? team.blocks : 1};
  if (team.member_mask() > 31) out.buffer_bytes = out.threads * family.state_bytes;
  if (cluster) out.table_bytes = (team.blocks << team.outer_bits) * ((family.state_bytes + 3) & ~3);
  const int pair_bytes = out.buffer_bytes + out.table_bytes;
  const int cells_start = (barriers_bytes + 2 * pair_bytes + 15) & ~15;
  const bool scans = plan.kernel == line_scan;
  const int cells_end = cells_start + out.threads * cell_bytes(scans);
  if (plan.transposing && (scans || vectorises_inner(plan.kernel)) && cells_end <= most_shared_bytes)
    out.transpose_buffer = cells_start;
  out.shared_bytes = out.transpose_buffer != 0                          ? cells_end
                     : pair_bytes != 0 || team.how == exchange::barrier ? cells_start
                                                                        : 0;
  return out;
}

/// What the planner asks about the device and a statement's kernels.
struct launch_target {
  int multiprocessors;  // Those that the stream may use.
  bool whole_device;    // Part of one may have no room for a cluster.
  const kernel_set* kernels = nullptr;

  bool has(kernel_kind kernel) const { return kernels->programs[kernel] != nullptr; }
  /// Whether a kernel was compiled for clusters and prefetches. This loads it.
  virtual bool is_hopper(kernel_kind kernel) = 0;
  /// On one multiprocessor.
  virtual int resident_blocks(kernel_kind kernel, int threads, int shared_bytes) = 0;
  /// For one block. Asking for its `resident_blocks` lets a kernel have it.
  virtual int most_shared_on_request() = 0;

 protected:
  launch_target(int share, bool whole) : multiprocessors(share), whole_device(whole) {}
  ~launch_target() = default;
};

inline bool fits(const launch_plan& plan, const kernel_family& family) {
  return plan.shape.threads <= family.members[plan.kernel].threads && plan.shape.shared_bytes <= most_shared_bytes;
}

[[gnu::cold]] INGOT_BODY launch_plan fit_map(const launch_plan& blank, const statement_tables& tables,
                                             const kernel_family& family, launch_target& target, scratch_limits,
                                             const tuning& tune) {
  launch_plan plan = blank;
  plan_map(plan, tables, family, tune);
  plan.shape = shape_of(plan, family);
  if (plan.shape.grid > target.multiprocessors && target.has(plan.kernel) && target.is_hopper(plan.kernel)) {
    const index_t resident = target.resident_blocks(plan.kernel, tune.block_threads, 0);
    plan.ahead = plan_prefetch(plan, tables, resident * target.multiprocessors, tune, family.stencils);
  }
  return plan;
}

/// Plans a statement with scans. While the plan does not fit, it gives up half its threads.
[[gnu::cold]] INGOT_BODY launch_plan fit_scan(const launch_plan& blank, const statement_tables& tables,
                                              const kernel_family& family, launch_target& target,
                                              scratch_limits scratch, const tuning& preferred) {
  tuning tune = preferred;
  const int resident =
      target.resident_blocks(line_scan, tune.block_threads, shared_bytes_of_buffers(tune.block_threads, family));
  const kernel_limits limits{resident * target.multiprocessors, false, scratch.counters, scratch.partial_bytes};
  for (;; tune.block_threads /= 2) {
    launch_plan plan = blank;
    lay_lines(plan, tables, family.members[line_scan].rows, tune);
    place_partials(plan, tables, 1);
    size_scan_teams(plan, tables, family, limits, tune);
    plan.iterations_ahead = iterations_ahead(plan, tables, family.members[line_scan].rows,
                                             index_t{limits.resident_blocks} * tune.block_threads, tune);
    plan.shape = shape_of(plan, family);
    if (!fits(plan, family)) continue;
    if (!plan.outer_first && target.is_hopper(line_scan))
      plan.ahead =
          plan_prefetch(plan, tables, limits.resident_blocks * preferred.block_threads / plan.shape.threads, tune);
    return plan;
  }
}

/// Plans a statement with reductions. Whenever the plan does not fit, it gives up what the plan had too much of: the
/// specialised kernel, wide blocks, clusters, and then half its threads. A block of one warp needs no shared memory, so
/// the search ends.
[[gnu::cold]] INGOT_BODY launch_plan fit_staged(const launch_plan& blank, const statement_tables& tables,
                                                const kernel_family& offered, launch_target& target,
                                                scratch_limits scratch, const tuning& preferred) {
  kernel_family family = offered;
  tuning tune = preferred;
  if (!family.stores_inner) tune.kept_iterations = tune.kept_read_iterations;
  const int usual_threads = tune.block_threads;
  kernel_limits limits{0, target.whole_device && family.sweeps_twice, scratch.counters, scratch.partial_bytes};
  for (;;) {
    launch_plan plan = blank;
    // Only a loaded kernel says whether it has clusters, and one that will not run is not worth loading.
    choose_staged_kernel(plan, tables, family, limits.clusters, tune);
    const bool hopper = target.is_hopper(plan.kernel);
    if (limits.clusters && !hopper) {
      limits.clusters = false;
      continue;
    }
    const int buffers = shared_bytes_of_buffers(usual_threads, family);
    limits.resident_blocks = target.resident_blocks(plan.kernel, usual_threads, buffers) * target.multiprocessors;
    plan_teams(plan, tables, family, limits, tune);

    plan.shape = shape_of(plan, family);
    if (fits(plan, family)) {
      if (hopper)
        plan.ahead = plan_prefetch(plan, tables, limits.resident_blocks * usual_threads / plan.shape.threads, tune);
      return plan;
    }
    if (is_specialised(plan.kernel)) {
      family.members[plan.kernel].lanes = 0;
    } else if (tune.wide_block_threads > tune.block_threads) {
      tune.wide_block_threads = tune.block_threads;
    } else if (limits.clusters) {
      limits.clusters = false;
    } else {
      tune.wide_block_threads = tune.block_threads /= 2;
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
