// What a launch asks of the device, and the search for a plan that asks no more than the device has.
#pragma once

#include "../../../eval/transpose.hpp"
#include "map.hpp"
#include "prefetch.hpp"
#include "teams.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The shared memory that every GPU gives a block unasked.
inline constexpr int most_shared_bytes = 48 << 10;

/// Shared memory holds two barriers, two rooms and two tables. Each pair takes turns, so that one wait serves both to
/// fill this one and to free the other.
inline constexpr int barriers_bytes = 16;

struct launch_shape {
  index_t grid = 1;
  int threads = 0;
  int cluster = 1;           // Blocks.
  bool cooperative = false;  // All the blocks must be resident at once.
  int shared_bytes = 0;

  int room_bytes = 0;        // A state for every thread.
  int table_bytes = 0;       // A state for every slot of every block of a cluster.
  int transpose_buffer = 0;  // Where the cells of transpose.hpp start, after all those, or 0.
};

/// What most blocks with reductions take.
inline int shared_bytes_of_rooms(int threads, const kernel_family& family) {
  return family.staged ? smallest(barriers_bytes + 2 * threads * family.state_bytes, most_shared_bytes) : 0;
}

/// The cells only make stores quicker, so they are left out if they do not fit.
inline launch_shape shape_of(const launch_plan& plan, const kernel_family& family) {
  if (!family.staged) return {plan.grid, family.members[plan.kernel].threads};
  const team_layout& team = plan.team;
  const bool cluster = team.how == exchange::cluster;
  launch_shape out{plan.grid, team.threads(), cluster ? team.blocks : 1, team.how == exchange::barrier};
  if (team.lane_mask() > 31) out.room_bytes = out.threads * family.state_bytes;
  if (cluster) out.table_bytes = (team.blocks << team.slot_bits) * ((family.state_bytes + 3) & ~3);
  const int pair_bytes = out.room_bytes + out.table_bytes;
  const int cells_start = (barriers_bytes + 2 * pair_bytes + 15) & ~15;
  const int cells_end = cells_start + out.threads * int{sizeof(transpose_cell)};
  if (plan.transposing && packs_inner(plan.kernel) && cells_end <= most_shared_bytes)
    out.transpose_buffer = cells_start;
  out.shared_bytes = out.transpose_buffer != 0 ? cells_end : pair_bytes != 0 ? cells_start : 0;
  return out;
}

struct launch_target;
struct fitted_launch;

/// The scratch memory that a stream keeps for its kernels.
struct scratch_limits {
  int counters, partial_bytes;
};

/// Some kernels with their programs, which are null for those that are not compiled.
struct kernel_set {
  kernel_family family;
  const program_view* programs[variant_count]{};
  void* (*entries)() = nullptr;  // What the back end keeps for each.
  /// One of the two planners below, so that a file of maps does not compile the other.
  fitted_launch (*fit)(launch_plan&, statement_tables&, const kernel_family&, launch_target&, scratch_limits,
                       const tuning&) = nullptr;
};

/// What the planner asks about the device and a statement's kernels.
struct launch_target {
  int multiprocessors;  // Those that the stream may use.
  bool whole_device;    // Part of one may have no room for a cluster.
  bool cooperative;
  const kernel_set* kernels = nullptr;

  bool has(variant kernel) const { return kernels->programs[kernel] != nullptr; }
  /// Whether a kernel was compiled for clusters and prefetches. This loads it.
  virtual bool is_hopper(variant kernel) = 0;
  /// On one multiprocessor.
  virtual int resident_blocks(variant kernel, int threads, int shared_bytes) = 0;

 protected:
  launch_target(int share, bool whole, bool can_cooperate)
      : multiprocessors(share), whole_device(whole), cooperative(can_cooperate) {}
  ~launch_target() = default;
};

inline bool fits(const launch_shape& shape, variant kernel, const kernel_family& family, launch_target& target) {
  if (shape.threads > family.members[kernel].threads || shape.shared_bytes > most_shared_bytes) return false;
  return !shape.cooperative ||
         shape.grid <=
             index_t{target.resident_blocks(kernel, shape.threads, shape.shared_bytes)} * target.multiprocessors;
}

struct fitted_launch {
  launch_shape shape;
  prefetch_plan ahead;
};

inline fitted_launch fit_map(launch_plan& plan, statement_tables& tables, const kernel_family& family,
                             launch_target& target, scratch_limits, const tuning& tune) {
  plan_map(plan, tables, family, tune);
  fitted_launch out{shape_of(plan, family), {}};
  if (plan.grid <= target.multiprocessors || !target.has(plan.kernel)) return out;
  const index_t resident = index_t{target.resident_blocks(plan.kernel, tune.block_threads, 0)} * target.multiprocessors;
  if (target.is_hopper(plan.kernel)) out.ahead = plan_prefetch(plan, tables, resident, tune);
  return out;
}

/// Plans a statement with reductions. Whenever the plan does not fit, it gives up what the plan had too much of: blocks
/// that wait for each other, the specialised kernel, wide blocks, clusters, and then half its threads. A block of one
/// warp needs no shared memory, so the search ends.
INGOT_COMPACT inline fitted_launch fit_staged(launch_plan& plan, statement_tables& tables, const kernel_family& offered,
                                              launch_target& target, scratch_limits scratch, const tuning& preferred) {
  kernel_family family = offered;
  tuning tune = preferred;
  const launch_plan blank = plan;
  const int usual_threads = tune.block_threads;
  kernel_limits limits{0, target.whole_device, target.cooperative, scratch.counters, scratch.partial_bytes};
  int most_resident = std::numeric_limits<int>::max();
  for (;; plan = blank) {
    // Only a loaded kernel says whether it has clusters, and one that will not run is not worth loading.
    choose_staged_kernel(plan, tables, family, limits.clusters, tune);
    const bool hopper = target.is_hopper(plan.kernel);
    if (limits.clusters && !hopper) {
      limits.clusters = false;
      continue;
    }
    const int rooms = shared_bytes_of_rooms(usual_threads, family);
    const int resident = smallest(most_resident, target.resident_blocks(plan.kernel, usual_threads, rooms));
    limits.resident_blocks = resident * target.multiprocessors;
    plan_teams(plan, tables, family, limits, tune);

    fitted_launch out{shape_of(plan, family), {}};
    if (fits(out.shape, plan.kernel, family, target)) {
      if (hopper)
        out.ahead = plan_prefetch(plan, tables, limits.resident_blocks * usual_threads / out.shape.threads, tune);
      return out;
    }
    if (out.shape.cooperative && resident > 1) {
      most_resident = resident - 1;
    } else if (out.shape.cooperative) {
      limits.cooperative = false;
    } else if (is_specialised(plan.kernel)) {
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
