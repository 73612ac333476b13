// The planner for statements with no reduction: which kernel, and along which axis its vectors lie.
#pragma once

#include "conditions.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The axis along which an operand takes the shortest steps, if it takes any.
inline int densest_axis(const operand_entry& operand, const arrangement& space) {
  int best = 0;
  for (int k = 1; k < space.rank; ++k) {
    const index_t step = operand.distance(space.variable[k]);
    const index_t least = operand.distance(space.variable[best]);
    if (step != 0 && (least == 0 || step < least)) best = k;
  }
  return best;
}

/// Makes the destination's densest axis axis 0. If an operand moves along that but is denser along another, makes that
/// axis 1 and returns true.
inline bool find_crossing(const statement_tables& tables, arrangement& space) {
  for (const operand_entry& operand : tables.operands) {
    if (operand.role != operand_entry::use::write || !moves_with(operand, outer_level)) continue;
    swap_axes(space, 0, densest_axis(operand, space));
    break;
  }
  for (const operand_entry& operand : tables.operands) {
    if (operand.same_strides || !operand.in_memory() || !moves_with(operand, outer_level) ||
        operand.distance(space.variable[0]) == 0)
      continue;
    if (const int own = densest_axis(operand, space); own != 0) {
      swap_axes(space, 1, own);
      return true;
    }
  }
  return false;
}

/// Numbers tiles instead of vectors. If there is room a warp is 16 by 2, or 8 by 4 for wide elements, so that it
/// writes whole sectors and touches few cache lines either way.
inline void lay_tiles(launch_plan& plan, const statement_tables& tables, int lanes, const tuning& tune) {
  arrangement& space = plan.outer;
  const int block_bits = bits_for(tune.block_threads);
  const int wanted =
      largest(bits_for(tune.tile_width * lanes / 4), block_bits - bits_for(divide_up(space.extent[1], lanes)));
  const int bits = smallest(wanted, bits_for(space.extent[0]));
  const index_t rows = index_t{1} << (block_bits - bits);
  const int warp_bits = tables.last_destination().element_bytes > 4 ? 3 : 4;
  plan.tiles = {space.extent[0], space.extent[1], bits, smallest(bits, largest(warp_bits, bits + 5 - block_bits))};
  lay_singly(space);
  space.steps[0] = divide_up(space.extent[0], index_t{1} << bits);
  space.steps[1] = divide_up(space.extent[1], rows * lanes);
  space.lanes = {1, rows};
}

/// A stencil in three dimensions is bound by the L2 cache, unless a block holds neighbours along all of them. Its
/// warps start where the destination's sectors do.
inline void lay_bricks(launch_plan& plan, const statement_tables& tables, int lanes, const tuning& tune) {
  arrangement& space = plan.outer;
  const operand_entry& written = tables.last_destination();
  const auto shift = static_cast<int>(written.base % 32 / written.element_bytes);
  plan.tiles = {space.extent[0], space.extent[1], bits_for(tune.brick_width), 5, shift, true};
  lay_adjacent(space, lanes, 2);
  space.steps[0] = divide_up(space.extent[0] + shift, tune.brick_width);
  space.steps[1] = divide_up(space.extent[1], tune.block_threads / tune.brick_width);
}

/// A large operand that is read again for each step of the slowest axis, as a field is for each of its channels, would
/// have left the cache by then. So the blocks take those steps in turn.
inline void interleave_blocks(launch_plan& plan, const statement_tables& tables, const tuning& tune) {
  const arrangement& space = plan.outer;
  if (space.rank < 2 || space.steps[space.rank - 1] > plan.shape.grid / 16) return;
  for (const operand_entry& operand : tables.operands) {
    if (operand.span.end - operand.span.begin > tune.reused_bytes && operand.in_memory() &&
        moves_with(operand, outer_level) && operand.distance(space.variable[space.rank - 1]) == 0)
      plan.interleaved = space.steps[space.rank - 1];
  }
  plan.shape.grid = divide_up(plan.shape.grid, plan.interleaved) * plan.interleaved;
}

INGOT_COMPACT inline void lay_strided(launch_plan& plan, const statement_tables& tables, const kernel_family& family,
                                      const tuning& tune) {
  arrangement& space = plan.outer;
  const int lanes = family.members[plan.kernel].lanes;
  if (space.rank > 1 && find_crossing(tables, space) && 2 * space.extent[1] >= lanes &&
      space.extent[0] * space.extent[1] >= tune.tiled_plane) {
    lay_tiles(plan, tables, lanes, tune);
  } else if (space.rank > 2 && (family.stencils || tables.operands.size() >= tune.brick_operands) &&
             4 * space.extent[0] >= 7 * tune.brick_width && smallest(space.extent[1], space.extent[2]) >= 4 * lanes) {
    lay_bricks(plan, tables, lanes, tune);
  } else if (space.rank > 1 && space.extent[0] >= tune.stencil_width && space.extent[1] >= 4 * lanes) {
    lay_adjacent(space, lanes, 1);  // Neighbouring rows of a stencil then meet in one thread's cache lines.
  } else {
    lay_singly(space);
    spread_lanes(space, lanes, roomy_axis(space, lanes));
  }
}

/// Moves the lanes to an axis along which a kernel may have them, if they are not on one and there is room.
inline bool try_lane_bit(launch_plan& plan, const statement_tables& tables, kernel_family::member kernel) {
  arrangement& space = plan.outer;
  if (may_lay_lanes(tables, space, space.lanes.axis, kernel.lane_bit)) return true;
  if (plan.tiles.width != 0 && !plan.tiles.deep) return false;
  for (int axis = space.rank - 1; axis >= 0; --axis) {
    if (2 * space.extent[axis] < kernel.lanes || !may_lay_lanes(tables, space, axis, kernel.lane_bit)) continue;
    plan.tiles = {};
    lay_adjacent(space, kernel.lanes, axis);
    if (axis == 0) {
      lay_singly(space);
      spread_lanes(space, kernel.lanes, 0);
    }
    return true;
  }
  return false;
}

/// Takes a vectorised kernel, if the layout allows one that the statement has.
inline bool try_vectorised_map(launch_plan& plan, const statement_tables& tables, const kernel_family& family) {
  const bool may_specialise = family.has(map_vectorised_specialised);
  const int lanes = family.members[may_specialise ? map_vectorised_specialised : map_vectorised].lanes;
  if (lanes == 0 || !can_vectorise(tables, plan.outer, outer_level, lanes)) return false;
  if (family.members[map_strided_specialised].lane_bit != 0 && scatters_along_vectors(tables, plan.outer)) return false;
  if (family.has(map_strided_specialised) && gathers_unaligned(tables, plan.outer)) return false;
  const bool broadcasts = (may_specialise || family.copies) && broadcasts_along_vectors(tables, plan.outer);
  if (broadcasts && family.copies) return false;
  plan.kernel = may_specialise && !broadcasts ? map_vectorised_specialised : map_vectorised;
  lay_adjacent(plan.outer, lanes, 0);
  return family.has(plan.kernel) && may_lay_lanes(tables, plan.outer, 0, family.members[plan.kernel].lane_bit) &&
         fits_index32(tables, plan);
}

inline bool try_specialised_map(launch_plan& plan, const statement_tables& tables, const kernel_family& family,
                                const tuning& tune) {
  plan.kernel = map_strided_specialised;
  if (!family.has(plan.kernel)) return false;
  lay_strided(plan, tables, family, tune);
  return try_lane_bit(plan, tables, family.members[plan.kernel]) && fits_index32(tables, plan);
}

INGOT_COMPACT inline void lay_regions(launch_plan& plan, int lanes, const tuning& tune) {
  index_t threads = 0;
  for (pass_plan& region : plan.passes) {
    lay_singly(region.inner);
    spread_lanes(region.inner, lanes, roomy_axis(region.inner, lanes));
    threads += region.inner.total();
  }
  plan.outer = plan.passes[0].inner;
  plan.shape.grid = divide_up(threads, tune.block_threads);
}

INGOT_COMPACT inline void plan_map(launch_plan& plan, const statement_tables& tables, const kernel_family& family,
                                   const tuning& tune) {
  if (plan.has_regions()) return lay_regions(plan, family.members[map_strided].lanes, tune);
  if (!try_vectorised_map(plan, tables, family) && !try_specialised_map(plan, tables, family, tune)) {
    plan.kernel = map_strided;
    plan.tiles = {};
    lay_strided(plan, tables, family, tune);
  }
  plan.shape.grid = plan.tiles.width != 0 ? plan.outer.total() : divide_up(plan.outer.total(), tune.block_threads);
  if (plan.tiles.width == 0 && plan.shape.grid > tune.reused_bytes / (16 * tune.block_threads))
    interleave_blocks(plan, tables, tune);
}

}  // namespace ingot::inline INGOT_ABI::detail
