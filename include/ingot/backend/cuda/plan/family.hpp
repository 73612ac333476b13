// What the planner is given: a statement's kernels, what the device allows them, and the numbers by which to decide.
#pragma once

#include "../../../eval/kinds.hpp"
#include "../../../schedule/plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// What the planner needs to know of the kernels that a statement has.
struct kernel_family {
  struct member {
    int rows = 0;     // Along the inner variables.
    int lanes = 0;    // 0 if the statement has no such kernel.
    int threads = 0;  // The most in a block.
    int least_blocks = 0;
    int lane_level = 0;
    int lane_bit = 0;  // Only operands with this in their masks may move with the lanes.
  };
  bool staged = false;
  bool loops = false;
  int state_bytes = 0;      // Of the widest reduction that a team computes.
  bool components = false;  // They are the lanes of the specialised kernel.
  bool common_row = false;  // Peeled rows would be out of step with it, so the persistent kernel takes none.
  bool copies =
      false;  // The general vectorised map has them, and so no room for operands that are broadcast along its vectors.
  bool sweeps_twice = false;  // Otherwise its kernels have no code for clusters.
  int pair_level = -1;        // As in `program_totals`, for the specialised kernel.
  int scans = 0;
  bool serial = false;
  bool has_phases = false;  // Otherwise its kernels have no code for barriers.
  bool stencils = false;    // As in `program_totals`.
  bool stores_inner = false;
  member members[kernel_kinds];

  /// They cost too much to combine for a cluster whose threads take one iteration.
  bool wide_states() const { return state_bytes > 8; }
  constexpr bool has(kernel_kind v) const { return members[v].lanes > 0; }
};

/// Shared memory holds two barriers, two buffers and two tables. Each pair takes turns, so that one wait serves both to
/// fill this one and to free the other.
inline constexpr int barriers_bytes = 16;

struct launch_target;
struct tuning;

/// The scratch memory that a stream keeps for its kernels.
struct scratch_limits {
  int counters, partial_bytes;
};

using planner = launch_plan(const launch_plan& blank, const statement_tables&, const kernel_family&, launch_target&,
                            scratch_limits, const tuning&);

planner fit_map, fit_staged, fit_scan, fit_rounds;

/// Some kernels with their programs, which are null for those that are not compiled.
struct kernel_set {
  kernel_family family;
  const program_view* programs[kernel_kinds]{};
  void* (*entries)() = nullptr;  // What the back end keeps for each.
  /// One of the planners in fit.hpp, so that a file of maps does not compile the others.
  planner* fit = nullptr;
};

/// What the device allows one kernel.
struct kernel_limits {
  int resident_blocks;  // Of `tuning::block_threads` threads.
  bool clusters;
  int counters;       // The most teams that can have several blocks.
  int partial_bytes;  // Partial results of up to this size need no allocation.

  /// There is room for two counters a team, and barriers take three.
  bool allows_barriers(index_t teams) const { return 3 * teams <= 2 * index_t{counters}; }
};

/// The numbers by which the planner decides. tuning.hpp gives their values and reasons.
struct tuning {
  int block_threads, wide_block_threads, cluster_blocks;
  int line_bytes;
  int tiled_reuse, tiled_outer, tiled_inner;
  int short_inner, brief_row, brief_crossed, brief_column, narrow_column;
  int peeled_vectors, abreast_row;
  int vectorised_outers, cached_outers, crossed_outers, narrow_outers, transposing_outers, transposing_blocks;
  int lone_iterations, least_row_members;
  int waves, long_iterations, balanced_iterations, kept_iterations, kept_strided_iterations, kept_wide_iterations,
      kept_column_rows, kept_read_iterations, iterations_to_split;
  int flat_elements, persistent_column;
  int small_pass, brief_iterations;
  int values_per_helper, loop_members, brief_loop;
  int solo_threads, cluster_threads;
  int least_rounds, most_rounds, summing_iterations, round_bytes;
  int split_outers, scanning_percent, most_scanning_blocks, ungrouped_totals, direct_bytes, most_iterations_ahead,
      cleared_words;
  int tile_width, tiled_plane, stencil_width, brick_width, brick_operands;
  int reused_bytes, ahead_bytes, fetched_bytes;
};

}  // namespace ingot::inline INGOT_ABI::detail
