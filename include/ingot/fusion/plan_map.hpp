// The planner for statements with no reduction: which kernel, and along which axis its packs lie.
#pragma once

#include "assurance.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The axis along which an operand takes the shortest steps, if it takes any.
inline int densest_axis(const operand_entry& operand, const arrangement& space) {
  int best = 0;
  for (int k = 1; k < space.rank; ++k) {
    const index_t step = magnitude(operand.stride[space.variable[k]]);
    const index_t least = magnitude(operand.stride[space.variable[best]]);
    if (step != 0 && (least == 0 || step < least)) best = k;
  }
  return best;
}

inline void swap_axes(arrangement& space, int a, int b) {
  std::swap(space.variable[a], space.variable[b]);
  std::swap(space.extent[a], space.extent[b]);
}

/// Makes the destination's densest axis axis 0. If an operand moves along that but is denser along another, makes that
/// axis 1 and returns true.
inline bool find_crossing(const ledger& book, arrangement& space) {
  for (const operand_entry& operand : book.operands) {
    if (operand.role != operand_entry::use::write || !moves_with(book, operand, outer_level)) continue;
    swap_axes(space, 0, densest_axis(operand, space));
    break;
  }
  for (const operand_entry& operand : book.operands) {
    if (!operand.in_memory() || !moves_with(book, operand, outer_level) || operand.stride[space.variable[0]] == 0)
      continue;
    if (const int own = densest_axis(operand, space); own != 0) {
      swap_axes(space, 1, own);
      return true;
    }
  }
  return false;
}

/// Numbers tiles instead of packs. A warp is 8 by 4 if there is room, so that it touches few cache lines either way.
inline void lay_tiles(launch_plan& plan, int lanes, const tuning& tune) {
  arrangement& space = plan.outer;
  const int block_bits = bits_for(tune.block_threads);
  const int wanted =
      largest(bits_for(tune.tile_width * lanes / 4), block_bits - bits_for(divide_up(space.extent[1], lanes)));
  const int bits = smallest(wanted, bits_for(space.extent[0]));
  const index_t rows = index_t{1} << (block_bits - bits);
  plan.tiles = {space.extent[0], space.extent[1], bits, smallest(bits, largest(tune.xb, bits + 5 - block_bits))};
  lay_singly(space);
  space.steps[0] = divide_up(space.extent[0], index_t{1} << bits);
  space.steps[1] = divide_up(space.extent[1], rows * lanes);
  space.lanes = {1, rows};
}

/// A stencil in three dimensions is bound by the L2 cache, unless a block holds neighbours along all of them. Its
/// warps start where the destination's sectors do.
inline void lay_bricks(launch_plan& plan, const ledger& book, int lanes, const tuning& tune) {
  arrangement& space = plan.outer;
  const operand_entry& written = book.operands[book.operands.size() - 1];
  const auto shift = static_cast<int>(written.base % 32 / written.element_bytes);
  plan.tiles = {space.extent[0], space.extent[1], bits_for(tune.brick_width), 5, shift, true};
  lay_adjacent(space, lanes, 2);
  space.steps[0] = divide_up(space.extent[0] + shift, tune.brick_width);
  space.steps[1] = divide_up(space.extent[1], tune.block_threads / tune.brick_width);
}

/// Whether a large operand is read again for each index of axis 1, as a field is for each of its channels. It
/// comes from far away each time, unless one thread takes several of those.
inline bool rereads(const ledger& book, const arrangement& space, const tuning& tune) {
  for (const operand_entry& operand : book.operands) {
    if (operand.span.end - operand.span.begin > tune.reused_bytes && operand.element_bytes >= 4 && space.rank > 1 &&
        moves_with(book, operand, outer_level) && operand.stride[space.variable[0]] == operand.element_bytes &&
        operand.stride[space.variable[1]] == 0)
      return space.extent[1] > 2;
  }
  return false;
}

inline void lay_strided(launch_plan& plan, const ledger& book, int lanes, const tuning& tune) {
  arrangement& space = plan.outer;
  if (space.rank > 1 && find_crossing(book, space) && 2 * space.extent[1] >= lanes) {
    lay_tiles(plan, lanes, tune);
  } else if (space.rank > 2 && book.operands.size() >= tune.brick_operands &&
             4 * space.extent[0] >= 7 * tune.brick_width && smallest(space.extent[1], space.extent[2]) >= 4 * lanes) {
    lay_bricks(plan, book, lanes, tune);
  } else if (space.rank > 1 && space.extent[0] >= tune.stencil_width && space.extent[1] >= 4 * lanes) {
    lay_adjacent(space, lanes, 1);  // Neighbouring rows of a stencil then meet in one thread's cache lines.
  } else {
    lay_singly(space);
    spread_lanes(space, lanes, rereads(book, space, tune) ? 1 : roomy_axis(space, lanes));
  }
}

/// Takes a packed kernel, if the layout allows one that the statement has.
inline bool try_packed_map(launch_plan& plan, const ledger& book, const kernel_family& family, bool assurable) {
  const bool may_assure = assurable && family.has(outer_packed_assured);
  const int lanes = family.members[may_assure ? outer_packed_assured : outer_packed].lanes;
  if (lanes == 0 || !can_pack(book, plan.outer, outer_level, lanes)) return false;
  plan.kernel = may_assure && !broadcasts_along_packs(book, plan.outer) ? outer_packed_assured : outer_packed;
  lay_adjacent(plan.outer, lanes, 0);
  return family.has(plan.kernel) && is_narrow(book, plan);
}

inline void plan_map(launch_plan& plan, const ledger& book, const kernel_family& family, const tuning& tune) {
  const bool assurable = twins_agree(book, true);
  if (rereads(book, plan.outer, tune) || !try_packed_map(plan, book, family, assurable)) {
    lay_strided(plan, book, family.members[outer_strided].lanes, tune);
    plan.kernel = outer_strided_assured;
    if (!assurable || !family.has(plan.kernel) || !is_narrow(book, plan)) plan.kernel = outer_strided;
  }
  plan.grid = plan.tiles.width != 0 ? plan.outer.total() : divide_up(plan.outer.total(), tune.block_threads);
}

}  // namespace ingot::inline INGOT_ABI::detail
