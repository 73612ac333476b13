// The planner for reductions that read each element many times: whether they take tiles, and along which two axes.
#pragma once

#include "conditions.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// How many positions read each element of the operand that is read the least often.
inline double least_reuse(const statement_tables& tables, const launch_plan& plan) {
  index_t most = 1;
  for (const operand_entry& operand : tables.operands) {
    if (operand.swept()) most = largest(most, (operand.span.end - operand.span.begin) / operand.element_bytes);
  }
  return static_cast<double>(plan.outer.size) * static_cast<double>(plan.passes[0].inner.size) /
         static_cast<double>(most);
}

/// A tile with its lanes along an outer axis and its rows along an inner one.
struct tile_choice {
  int lane_axis = 0, row_axis = 0;
  bool diagonal = false;
  double cycles = 0;  // About what a valid element costs a multiprocessor, or 0 if there is no such kernel.

  kernel_kind kernel() const { return diagonal ? outer_windows : outer_tiled; }
};

/// Whether a window slides along both variables. A gather's source must stay put, or its edges would not hold.
inline bool is_diagonal(const statement_tables& tables, int lane_variable, int row_variable) {
  bool slides = false;
  for (const operand_entry& operand : tables.operands) {
    if (!operand.used || (operand.levels & 3U) != 3U) continue;
    const index_t step = operand.stride[row_variable];
    if (step != operand.stride[lane_variable] || (operand.gathered && step != 0)) return false;
    slides = slides || step != 0;
  }
  return slides;
}

/// The bits of an operand's strides outside a tile, which say whether all its tiles are aligned alike.
inline index_t steps_between_tiles(const operand_entry& operand, int lane_variable, int row_variable) {
  index_t bits = 0;
  for (int v = 0; v < operand.rank; ++v) bits |= v == lane_variable || v == row_variable ? 0 : operand.distance(v);
  return bits;
}

/// Neighbouring threads are along outer axis 0. A load takes a cycle, two if it has an address of its own, or one for
/// every two cache lines that it touches.
INGOT_COMPACT inline tile_choice weigh_tile(const statement_tables& tables, const launch_plan& plan,
                                            const kernel_family& family, int lane_axis, int row_axis,
                                            const tuning& tune) {
  const arrangement &outer = plan.outer, &inner = plan.passes[0].inner;
  const int lane_variable = outer.variable[lane_axis], row_variable = inner.variable[row_axis];
  const bool diagonal = family.has(outer_windows) && is_diagonal(tables, lane_variable, row_variable);
  tile_choice tile{lane_axis, row_axis, diagonal, 24};
  if (!family.has(tile.kernel())) return {};
  kernel_family::member kernel = family.members[tile.kernel()];
  if (diagonal && inner.extent[row_axis] <= few_rows) kernel.rows = few_rows;
  const index_t threads = smallest<index_t>(32, divide_up(outer.extent[0], lane_axis == 0 ? kernel.lanes : 1));
  for (const operand_entry& operand : tables.operands) {
    if (!operand.swept()) continue;
    const bool one_line = !has_bit(operand.levels, 0) || (!operand.gathered && operand.stride[lane_variable] == 0);
    double loads = one_line ? kernel.rows : tile.diagonal ? kernel.rows + kernel.lanes - 1 : kernel.rows * kernel.lanes;
    const index_t apart = operand.distance(outer.variable[0]) * (lane_axis == 0 && tile.diagonal ? kernel.lanes : 1);
    const bool adjacent = !operand.gathered && operand.stride[row_variable] == operand.element_bytes;
    // A wide tile's threads are far apart, so it gains by vectors only if all its loads are such.
    const bool wide = kernel.lanes > 4;
    const index_t steps = apart | (wide ? steps_between_tiles(operand, lane_variable, row_variable) : 0);
    if (adjacent && inner.extent[row_axis] >= (wide ? 8 : 4) && steps / operand.element_bytes % 4 == 0) loads /= 3;
    const index_t lines = smallest<index_t>(apart, tune.line_bytes) * threads / tune.line_bytes;
    tile.cycles += loads * static_cast<double>(largest<index_t>(adjacent ? 1 : 2, lines / 2));
  }
  const auto emptiness = [](index_t extent, int count) {
    return static_cast<double>(divide_up(extent, count) * count) / static_cast<double>(extent);
  };
  tile.cycles *= emptiness(outer.extent[lane_axis], kernel.lanes) * emptiness(inner.extent[row_axis], kernel.rows) /
                 (kernel.rows * kernel.lanes);
  return tile;
}

/// Takes a tiled kernel, if the launch is one pass that reuses enough.
INGOT_COMPACT inline bool try_tiles(launch_plan& plan, const statement_tables& tables, const kernel_family& family,
                                    const tuning& tune) {
  const bool few_values = plan.passes[0].inner.size < tune.tiled_inner && plan.passes[0].inner.rank < 2;
  if (plan.outer.size < tune.tiled_outer || few_values || (plan.passes.size() > 1 && plan.passes[1].spans))
    return false;
  const double reuse = least_reuse(tables, plan);
  if (reuse < 1.5) return false;
  tile_choice best;
  for (int lane_axis = 0; lane_axis < plan.outer.rank; ++lane_axis) {
    for (int row_axis = 0; row_axis < plan.passes[0].inner.rank; ++row_axis) {
      const tile_choice tile = weigh_tile(tables, plan, family, lane_axis, row_axis, tune);
      if (best.cycles == 0 || (tile.cycles != 0 && tile.cycles < best.cycles)) best = tile;
    }
  }
  if (best.cycles == 0 || (!best.diagonal && reuse < tune.tiled_reuse)) return false;

  launch_plan tiled = plan;
  tiled.kernel = best.kernel();
  const kernel_family::member kernel = family.members[tiled.kernel];
  tiled.outer_first = true;
  lay_adjacent(tiled.outer, kernel.lanes, best.lane_axis);
  if (best.lane_axis == 0 && !best.diagonal) {
    lay_singly(tiled.outer);
    spread_lanes(tiled.outer, kernel.lanes, 0);
  }
  for (pass_plan& pass : tiled.passes) lay_singly(pass.inner);
  arrangement& inner = tiled.passes[0].inner;
  lay_adjacent(inner, kernel.rows, best.row_axis);
  std::swap(inner.lanes, inner.rows);
  if (!fits_index32(tables, tiled)) return false;
  plan = tiled;
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail
