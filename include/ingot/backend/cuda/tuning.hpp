// Every number that was chosen for speed: those of the planner, and the packs of a statement's kernels.
#pragma once

#include "../../fusion/program.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr tuning gpu_tuning{
    .block_threads = 256,
    .wide_block_threads = 512,  // For a team that reads a long row again.
    .cluster_blocks = 8,        // What every GPU with clusters allows.
    .line_bytes = 128,
    .short_inner = 8,      // One thread reduces fewer values than this alone, for several outer indices at once.
    .brief_row = 64,       // A thread that cannot take packs takes several outer indices, up to this many along memory,
    .brief_crossed = 32,   // this many if other operands lie the other way,
    .brief_column = 16,    // and this many across memory.
    .peeled_packs = 8,     // From this many packs on, a row repays taking its ends singly.
    .abreast_row = 16,     // A thread stores neighbours of a row this short at once.
    .packed_slots = 16,    // Neighbouring outer packs in a block, when it reads them once,
    .cached_slots = 8,     // and when they must stay in the cache,
    .crossed_slots = 8,    // and when other operands are dense along the inner variables,
    .turned_slots = 16,    // and when only the destination is.
    .turned_blocks = 4,    // A turned team that could have more blocks than this gains by a barrier.
    .lone_trips = 5,       // On a full GPU, one thread takes this many steps sooner than a team would combine.
    .least_row_lanes = 4,  // With two, a thread writes a sector at a time, which costs the L2 cache as much as a line.
    .waves = 4,            // A grid this many times what is resident ends with little idle time.
    .long_trips = 4,       // After this many trips, the cost of combining no longer shows.
    .balanced_trips = 16,  // After this many, neither does the cost of a block's partial results.
    .kept_trips = 2,       // The L1 cache holds what the resident threads read in this many trips.
    .kept_strided_trips = 4,  // A strided trip reads half as much.
    .kept_wide_trips = 8,     // Wide states cost more to combine than a row costs to read from the L2 cache.
    .trips_to_split = 4,      // An exchange between blocks takes as long as this many trips.
    .small_pass = 1024,       // One block finishes a pass of this size sooner than a barrier would let all.
    .values_per_helper = 8,   // The least share of a loop that is worth a thread.
    .loop_lanes = 4,          // A warp over pairs is 4 by 8, to touch few cache lines on either side.
    .brief_loop = 128,        // Eight runs of sixteen values round no more than one block of NumPy does.
    .solo_threads = 512,  // A resident team larger than this is a cluster of small blocks, which fit the GPU better.
    .tile_width = 32,
    .stencil_width = 64,        // From this row length on, a thread's lanes go down the columns.
    .brick_width = 64,          // In three dimensions a block is a brick this wide,
    .brick_operands = 6,        // if it has this many operands.
    .reused_bytes = 2 << 20,    // A larger operand has left the L2 cache when a map comes back to it.
    .ahead_bytes = 2 << 20,     // What memory delivers in about its latency.
    .fetched_bytes = 16 << 20,  // The L2 cache keeps this much for the resident blocks until they read it.
};

/// The size of a kernel's arguments, less what the skeletons add.
inline constexpr std::size_t max_program_bytes = 32764 - 256;

/// The styles of a program's kernels. One with no lanes is not compiled.
template <class Program>
struct kernel_styles {
  static constexpr tally total = Program::total;
  static constexpr bool staged = Program::stages::staged;
  static constexpr bool has_components = total.any_loop && Program::components != 0;

  /// 16 bytes of the narrowest element, but no more than 32 of the widest.
  static constexpr int packed_lanes(int level) {
    if (total.any_loop || has_bit(total.gathers, level) || total.widest(level) == 0) return 0;
    const int most = !staged || level == 1 ? 16 : Program::stages::widest_state > 16 ? 4 : 8;
    return smallest(16 / total.narrowest(level), 32 / total.widest(level), most);
  }

  /// An assured kernel is compiled where the general one would spend much of its time on questions.
  static constexpr bool exists(variant v) {
    if (packs_inner(v) ? !staged : staged && Program::outer_rank == 0) return false;
    if (total.any_loop) return v == outer_strided || v == inner_strided || v == outer_strided_assured;
    if (!staged && v == outer_strided_assured) return total.operands > 4 && total.gathers == 0;
    // A general pack holds two loads for each operand, and with many of those gains nothing on the strided kernel.
    if (!staged && v == outer_packed) return total.operands <= 32;
    if (!staged) return v == outer_strided || total.operands > 12 || total.terms > Program::slots::size;
    if (is_assured(v) && packs_inner(v)) return Program::stages::last_pass > 0;
    return v != outer_strided && v != outer_packed_assured;
  }

  static constexpr bool resident(variant v) { return is_assured(v) && staged && !total.any_loop; }

  static constexpr int lane_level(variant v) {
    return packs_inner(v) ? 1 : is_assured(v) && has_components ? component_level : 0;
  }

  static constexpr int lanes(variant v) {
    if (!exists(v)) return 0;
    if (is_packed(v)) return packed_lanes(packs_inner(v) ? 1 : 0);
    if (lane_level(v) == component_level) return Program::components;
    if (packs_inner(v) && !total.any_loop && Program::stages::first_sweeps <= 2)
      return total.widest(1) == 1 || total.widest(1) == 2 || (resident(v) && total.widest(1) == 4) ? 16 : 8;
    return !staged && total.widest(0) <= 2 && total.operations < 16 && total.widest(0) > 0 ? 8 : 4;
  }

  /// Enough loads in flight to hide the latency of memory, but no more than 16 values where they are read again.
  static constexpr int rows(variant v) {
    if (!staged || (packs_inner(v) && !is_packed(v))) return 1;
    if (total.any_loop) return !is_assured(v) ? 1 : has_components ? 8 : 4;
    if (resident(v)) return lanes(v) > 8 ? 2 : 4;
    // Wide states are combined once for all the rows, which repays the registers.
    if (v == outer_packed && Program::stages::widest_state > 16 && Program::stages::first_sweeps <= 2 &&
        total.widest(1) == 4)
      return 8;
    const bool few = lanes(v) > (Program::stages::last_pass > 0 ? 4 : 8) || lanes(v) * total.widest(1) > 16;
    return few || Program::stages::first_sweeps > 2 ? 2 : 4;
  }

  /// The largest block leaves a thread 64 registers, which only a small formula in single precision fits.
  static constexpr int threads(variant v) {
    const bool small =
        total.operations <= 24 && total.widest(1) == 4 && total.narrowest(1) == 4 && Program::stages::widest_state <= 8;
    return !staged ? gpu_tuning.block_threads
                   : gpu_tuning.wide_block_threads * (v == inner_packed_assured && small ? 2 : 1);
  }

  /// With no least number of blocks, the assembler saves registers at any price: it spills a few words, and waits for
  /// some loads before it starts others. One block leaves it free, and two allow 64 registers, which a light formula
  /// fits.
  static constexpr int least_blocks(variant v) {
    if (v == outer_packed || (v == inner_packed && total.common_row && Program::stages::last_pass > 0)) return 1;
    return !resident(v) && total.operations <= 6 && Program::stages::widest_state <= 8 && !total.any_loop ? 2 : 0;
  }

  template <variant V>
  using style_of = style<rows(V), lanes(V), lane_level(V), is_packed(V), is_assured(V), resident(V)>;

  static constexpr kernel_family family = [] {
    kernel_family all{staged, total.any_loop, Program::stages::widest_state, has_components, total.common_row, {}};
    for (int k = 0; k < variant_count; ++k) {
      const auto v = static_cast<variant>(k);
      all.members[v] = {rows(v), lanes(v), threads(v)};
    }
    return all;
  }();
};

}  // namespace ingot::inline INGOT_ABI::detail
