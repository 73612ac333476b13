// The numbers by which the planner decides. Each group names the benchmarks of bench/ that it moves, and each number
// what it trades.
#pragma once

#include "family.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr tuning gpu_tuning{
    // All benchmarks; for the next two, softmax_128k and sweep/softmax.
    .block_threads = 256,       // Smaller blocks share less, and larger ones fill a multiprocessor less evenly.
    .wide_block_threads = 512,  // A team that reads a long row again keeps more of it, at fewer registers a thread.
    .cluster_blocks = 8,        // The most that every GPU with clusters allows.
    .line_bytes = 128,          // A longer stride costs no more cache lines.

    // everyday_fir, everyday_convolution and everyday_radial_bins. Tiles save loads, and scatter a warp's.
    .tiled_reuse = 4,   // They repay that if each element is read this often,
    .tiled_outer = 32,  // for this many results,
    .tiled_inner = 5,   // of this many values along one axis, or of any along two.

    // norms3, softmax_32, and the sweep at rows of up to 64. One thread for several outer indices has nothing to
    // combine, but scatters its accesses.
    .short_inner = 8,      // It takes fewer values than this in any layout,
    .brief_row = 64,       // up to this many along memory if it cannot take vectors,
    .brief_crossed = 32,   // this many if other operands lie the other way,
    .brief_column = 16,    // and this many across memory.
    .narrow_column = 512,  // Threads read a few columns this short quicker alone than in a team.

    // sweep/*/offset, and sweep/softmax/*/transposed at short rows.
    .peeled_vectors = 8,  // From this many vectors on, a row repays taking its ends singly.
    .abreast_row = 16,    // A thread stores neighbours of a row this short at once, rather than leave them to its warp.

    // column_mean, standardize and sweep/*/transposed. More outer vectors in a block use whole cache lines, and leave
    // fewer threads to each.
    .vectorised_outers = 16,   // When it reads them once,
    .cached_outers = 8,        // when they must stay in the cache,
    .crossed_outers = 8,       // when other operands are dense along the inner variables,
    .narrow_outers = 4,        // when the columns are few,
    .transposing_outers = 16,  // and when only the destination is.
    .transposing_blocks = 4,   // A transposing team that could have more blocks than this gains by a barrier.

    // rmse, channel_stats, sweep/row_sum and sweep/column_sum. More threads and blocks fill the GPU, and have more to
    // combine.
    .lone_iterations = 5,       // On a full GPU, one thread takes this many steps sooner than a team would combine.
    .least_row_members = 2,     // A thread alone would write half a sector at a time.
    .waves = 4,                 // A grid this many times what is resident ends with little idle time.
    .long_iterations = 4,       // After this many iterations, the cost of combining no longer shows.
    .balanced_iterations = 16,  // After this many, neither does the cost of a block's partial results.

    // layernorm, softmax_128k, sweep/softmax, and the trial's channel_softmax and cross_entropy. Fewer iterations keep
    // a row in the cache, and take larger teams.
    .kept_iterations = 2,          // The L1 cache holds what the resident threads read in this many iterations.
    .kept_strided_iterations = 4,  // A strided iteration reads half as much.
    .kept_wide_iterations = 8,     // Wide states cost more to combine than a row costs to read from the L2 cache.
    .kept_column_rows = 16,        // So do vectors across the rows, whose every lane has a state.
    .kept_read_iterations = 4,     // The cache holds more if no stores pass through it.
    .iterations_to_split = 4,      // An exchange between blocks takes as long as this many iterations.
    .flat_elements = 2 << 20,      // From this size on, a flat phase repays a barrier where a cluster would do.
    .persistent_column = 128,      // A longer one leaves a block too few columns to write whole sectors.
    .small_pass = 1024,            // One block finishes a pass of this size sooner than a barrier would let all.

    // corners_conjugate_gradients.
    .brief_iterations = 8,  // The next kernel starts beside blocks that take no more, and holds its place meanwhile.

    // kmeans_assign and nbody; no benchmark has helpers.
    .values_per_helper = 8,  // The least share of a loop that repays a thread's shuffles.
    .loop_members = 4,       // A warp over pairs is 4 by 8, to touch few cache lines on either side.
    .brief_loop = 512,       // Up to here, runs added up in single precision round about as much as NumPy's blocks.

    // softmax_4k and sweep/softmax.
    .solo_threads = 512,     // A larger persistent team is a cluster, whose blocks fit the GPU better but exchange.
    .cluster_threads = 128,  // Along a row, blocks this small leave few threads idle.

    // The trial's both_products and layernorm_backward. More rounds have fewer partial sums to store and add up.
    .least_rounds = 4,        // With fewer, a second sweep from the L2 cache costs less.
    .most_rounds = 128,       // A partial sum is as long as NumPy's blocks, in the values' own precision.
    .summing_iterations = 4,  // More have less to combine in each round, and take more cells.
    .round_bytes = 10 << 20,  // A larger round, fetched ahead, would push the one before out of the L2 cache.

    // scan_sweep.
    .split_outers = 32,      // The fewest lines side by side. More use whole cache lines, and have more to exchange.
    .scanning_percent = 75,  // An iteration has this share of the resident blocks. More have more totals to read.
    .most_scanning_blocks = 256,  // In 16 groups of 16, each lane of a warp has one total to wait for.
    .ungrouped_totals = 64,       // A block reads more than this many in groups, which takes a second wait.
    .direct_bytes = 16,           // A thread stores a line of this size itself, and trades a longer one with its warp.
    .most_iterations_ahead = 4,   // A few threads take this many while memory answers. Many would fill the L2 cache.
    .cleared_words = 8,  // A thread clears this much of the messages. Less takes more blocks, which must all arrive.

    // transpose_add, jacobi2d and heat3d. Wider tiles write longer runs, and read shorter ones or share fewer
    // neighbours.
    .tile_width = 32,
    .tiled_plane = 640,   // A smaller matrix would leave much of its tile empty, and shares cache lines without one.
    .stencil_width = 64,  // From this row length on, a thread's lanes go down the columns.
    .brick_width = 64,    // In three dimensions a block is a brick this wide,
    .brick_operands = 6,  // if it has this many operands.

    // sweep/add_row and sweep/add_column; then softmax_4k, layernorm and black_scholes. Fetching further ahead hides
    // more latency, and evicts more before it is read.
    .reused_bytes = 2 << 20,    // A larger operand has left the L2 cache when a map comes back to it.
    .ahead_bytes = 2 << 20,     // What memory delivers in about its latency.
    .fetched_bytes = 16 << 20,  // The L2 cache keeps this much for the resident blocks until they read it.
};

}  // namespace ingot::inline INGOT_ABI::detail
