// Sorting and merging variables by stride, so that any layout that could take the fast path does.
#pragma once

#include "tables.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The rows or the lanes of a thread: `spacing` apart along an axis, along which each step moves by `scale`.
struct spread {
  int axis = 0;
  index_t spacing = 0;
  index_t scale = 1;
};

/// The variables of one level, fastest first, with those of extent 1 dropped and those that continue each other merged.
struct arrangement {
  int rank = 0;
  int variable[max_rank];
  index_t extent[max_rank];
  index_t size = 1;

  // How threads step over it.
  index_t steps[max_rank];
  spread lanes, rows;
  remainder_steps last;
  int left_over =
      0;  // The elements of a peeled row that are in no vector, or the only one of a vectorised kernel's pass.

  index_t total() const {
    index_t product = left_over == 0 || rank > 0 ? 1 : 0;
    for (int k = 0; k < rank; ++k) product *= steps[k];
    return product;
  }
};

inline constexpr int outer_level = -1;

/// Whether an operand's address depends on the outer variables of this launch, or on the inner ones of a pass.
inline bool moves_with(const operand_entry& operand, int pass) {
  return has_bit(operand.levels, pass == outer_level ? 0 : 1) && operand.used &&
         (pass == outer_level || operand.pass == pass);
}

/// Arranges the variables `[begin, end)`, whose extents are in `extent`.
INGOT_COMPACT inline arrangement arrange(const statement_tables& tables, int pass, const index_t* extent, int begin,
                                         int end) {
  arrangement out;
  int order[max_rank];
  index_t cost[max_rank];
  int count = 0;
  for (int v = end - 1; v >= begin; --v) {
    if (__builtin_mul_overflow(out.size, extent[v], &out.size))
      fail<shape_error>("a statement has more than 2^63 positions");
    if (extent[v] == 1) continue;
    index_t sum = 0;
    for (const operand_entry& operand : tables.operands) {
      if (end - begin == 1) break;
      if (!operand.same_strides && operand.in_memory() && moves_with(operand, pass)) sum += operand.distance(v);
    }
    int at = count++;
    for (; at > 0 && cost[at - 1] > sum; --at) {
      order[at] = order[at - 1];
      cost[at] = cost[at - 1];
    }
    order[at] = v;
    cost[at] = sum;
  }

  for (int k = 0; k < count; ++k) {
    const int last = out.rank - 1;
    bool continues = last >= 0;
    for (const operand_entry& operand : tables.operands) {
      if (!continues) break;
      if (!operand.same_strides && moves_with(operand, pass)) {
        continues = operand.stride[order[k]] == operand.stride[out.variable[last]] * out.extent[last];
      }
    }
    if (continues) {
      out.extent[last] *= extent[order[k]];
    } else {
      out.variable[out.rank] = order[k];
      out.extent[out.rank++] = extent[order[k]];
    }
  }
  return out;
}

/// Arranges the outer variables of the launch that `schedule` has set up for `root`.
/// With `components`, the last outer variable is left to the lanes.
inline arrangement arrange_outer(const statement_tables& tables, int root, bool components) {
  const scope_entry& first = tables.scopes[root];
  index_t extent[max_rank];
  for (int v = 0; v < tables.outer_rank; ++v) extent[v] = has_bit(first.varies, v) ? first.extent[v] : 1;
  return arrange(tables, outer_level, extent, 0, tables.outer_rank - (components ? 1 : 0));
}

inline void swap_axes(arrangement& space, int a, int b) {
  std::swap(space.variable[a], space.variable[b]);
  std::swap(space.extent[a], space.extent[b]);
}

/// One element a step.
inline void lay_singly(arrangement& space) {
  for (int k = 0; k < space.rank; ++k) space.steps[k] = space.extent[k];
  space.lanes = space.rows = {};
  space.last = {};
  space.left_over = 0;
}

/// Vectors of neighbouring elements along an axis.
inline void lay_adjacent(arrangement& space, int lanes, int axis) {
  lay_singly(space);
  if (space.rank == 0) return;
  const index_t extent = space.extent[axis];
  space.steps[axis] = divide_up(extent, lanes);
  space.lanes = {axis, 1, lanes};
  space.last = {extent / lanes, axis, lanes, static_cast<int>(extent % lanes)};
}

/// Gives a thread up to `count` steps along an axis at once, far apart, so that neighbouring threads stay on
/// neighbouring steps. Their distance is a multiple of `threads`.
inline spread lay_spread(arrangement& space, int count, int axis, index_t threads) {
  if (space.rank == 0 || space.steps[axis] == 0) return {};
  const index_t all = space.steps[axis];
  const index_t apart = smallest(all, divide_up(divide_up(all, count), threads) * threads);
  space.steps[axis] = apart;
  space.last = {all % apart, axis, static_cast<int>(all / apart) + 1, static_cast<int>(all / apart)};
  return {axis, apart};
}

/// Whole warps along a long axis, so that an aligned array stays aligned in every lane.
inline void spread_lanes(arrangement& space, int lanes, int axis) {
  space.lanes = lay_spread(space, lanes, axis, space.rank > 0 && space.steps[axis] >= 1024 * lanes ? 32 : 1);
}

/// The axis along which `count` steps at once leave the fewest of them empty, and do not scatter a warp's accesses.
inline int roomy_axis(const arrangement& space, int count) {
  int best = 0;
  double least = 0;
  for (int k = 0; k < space.rank; ++k) {
    const index_t apart = divide_up(space.steps[k], count);
    const double empty = static_cast<double>(apart * count) / static_cast<double>(largest<index_t>(1, space.steps[k]));
    const double cost = (empty < 1.05 ? 1 : empty) * (k == 0 && apart < 32 ? 1.5 : 1);
    if (k == 0 || cost < least) {
      best = k;
      least = cost;
    }
  }
  return best;
}

/// Whether every operand that moves with a level can be read or written along its fastest variable in aligned vectors.
/// Those under a gather see to their own alignment, and may be scattered unless they outnumber the rest: neighbouring
/// threads are then a vector apart, so each of their single accesses touches more cache lines.
INGOT_COMPACT inline bool can_vectorise(const statement_tables& tables, const arrangement& space, int pass, int lanes) {
  if (space.rank == 0 || space.extent[0] < lanes) return false;
  const int fastest = space.variable[0];
  int lead = 0;
  for (const operand_entry& operand : tables.operands) {
    if (!operand.in_memory() || operand.role == operand_entry::use::result || !moves_with(operand, pass)) continue;
    if (has_bit(operand.scattered, fastest)) --lead;
    if (has_bit(operand.scattered, fastest) || operand.stride[fastest] == 0) continue;
    if (operand.stride[fastest] != operand.element_bytes) return false;
    ++lead;
    if (operand.gathered) continue;
    index_t addresses = operand.base;
    for (int k = 1; k < space.rank; ++k) addresses |= operand.stride[space.variable[k]];
    const int begin = pass == outer_level ? tables.outer_rank : 0;
    const int end = pass == outer_level ? operand.rank : tables.outer_rank;
    for (int v = begin; v < end; ++v) addresses |= operand.stride[v];
    if ((addresses & (widest_access(lanes * operand.element_bytes) - 1)) != 0) return false;
  }
  return lead >= 0;
}

}  // namespace ingot::inline INGOT_ABI::detail
