// Whether a launch keeps the promises on which a specialised kernel is compiled.
#pragma once

#include "../../../schedule/launch_plan.hpp"
#include "family.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr index_t index32_limit = std::numeric_limits<int>::max();

/// Whether the steps that an operand takes over a level fit an `int`, with `rows` those between a thread's rows too.
inline bool steps_fit_int(const operand_entry& operand, const arrangement& space, bool rows) {
  for (int k = 0; k < space.rank; ++k) {
    index_t apart = k == space.lanes.axis ? largest(space.lanes.spacing, space.lanes.scale) : 1;
    if (rows && k == space.rows.axis) apart = space.extent[k];  // Sizing the teams may yet move them apart.
    if (magnitude(operand.stride[space.variable[k]]) * apart > index32_limit) return false;
  }
  return true;
}

/// Whether the plan's kernel, which is vectorised or specialised, may count in 32 bits, a gather's coordinates too.
INGOT_COMPACT inline bool fits_index32(const statement_tables& tables, const launch_plan& plan) {
  const auto fits = [](const arrangement& space) {
    return space.total() <= index32_limit && space.size <= index32_limit * space.lanes.scale;
  };
  if (tables.wide || !fits(plan.outer)) return false;
  for (const pass_plan& pass : plan.passes) {
    if (pass.spans && !fits(pass.inner)) return false;
  }
  for (const scope_entry& scope : tables.scopes) {
    for (int v = scope.first_own; v < scope.rank && scope.what == scope_entry::kind::gather; ++v) {
      if (scope.extent[v] > index32_limit) return false;
    }
  }
  for (const operand_entry& operand : tables.operands) {
    if (operand.span.end - operand.span.begin <= index32_limit / 16 && !operand.gathered) continue;
    if (!operand.in_memory() && tables.gathers && operand.span.end >= index32_limit) return false;
    if (!operand.in_memory() || !operand.used) continue;
    if (has_bit(operand.levels, 0) && !steps_fit_int(operand, plan.outer, false)) return false;
    if (operand.swept() && !steps_fit_int(operand, plan.passes[operand.pass].inner, is_specialised(plan.kernel)))
      return false;
    const int planned = tables.outer_rank + tables.inner_rank;
    for (int v = operand.gathered ? smallest(planned, tables.scopes[operand.scope].first_own) : planned;
         v < operand.rank; ++v) {
      if (magnitude(operand.stride[v]) > index32_limit) return false;
    }
  }
  return true;
}

/// Whether the loops are brief and run along memory, as any components do, and each of their operands belongs to the
/// rows or to the lanes.
inline bool can_specialise_loops(const statement_tables& tables, const launch_plan& plan, int pair_level,
                                 const tuning& tune) {
  for (const scope_entry& scope : tables.scopes) {
    if (scope.is_loop() && scope.own_size() > tune.brief_loop) return false;
  }
  for (const operand_entry& operand : tables.operands) {
    const int depth = depth_of(operand.levels);
    if (!operand.in_memory() || !operand.used || operand.gathered) continue;
    if (plan.components && operand.role == operand_entry::use::read && has_bit(operand.levels, component_level)) {
      const index_t step = operand.stride[tables.outer_rank - 1];
      if (step != 0 && step != operand.element_bytes) return false;
    }
    if (depth <= 2) continue;
    int loop = operand.scope;
    while (tables.scopes[loop].level + 2 > depth) loop = tables.scopes[loop].home;
    const int own = tables.scopes[loop].first_own;
    if (operand.stride[own] != operand.element_bytes && tables.scopes[loop].extent[own] != 1) return false;
    const arrangement& inner = plan.passes[operand.pass].inner;
    const auto moves = [&](const arrangement& space, int axis) {
      return space.rank > 0 && operand.stride[space.variable[axis]] != 0;
    };
    if (plan.components || (operand.levels & 3U) != 3U) continue;
    if ((pair_level == 1 || moves(inner, inner.rows.axis)) &&
        (pair_level == 0 || moves(plan.outer, plan.outer.lanes.axis)))
      return false;
  }
  return fits_index32(tables, plan);
}

/// Whether the operands that vary over the inner variables have components just where the types know them to.
inline bool is_as_hinted(const statement_tables& tables) {
  for (const operand_entry& operand : tables.operands) {
    if (operand.in_memory() && !operand.gathered && operand.role != operand_entry::use::write &&
        has_bit(operand.levels, 1) && has_bit(operand.levels, component_level) &&
        (operand.stride[tables.outer_rank - 1] != 0) != has_bit(operand.levels, hinted_bit))
      return false;
  }
  return true;
}

/// Whether only the operands that a kernel lets vary over its lanes move along an outer axis. Under a gather, varying
/// by way of a coordinate does not count.
inline bool may_lay_lanes(const statement_tables& tables, const arrangement& outer, int axis, int lane_bit) {
  for (const operand_entry& operand : tables.operands) {
    const unsigned direct = operand.levels & (operand.gathered ? tables.scopes[operand.scope].followed_levels : ~0U);
    if (moves_with(operand, outer_level) && !has_bit(direct, lane_bit) && outer.rank > 0 &&
        operand.stride[outer.variable[axis]] != 0)
      return false;
  }
  return true;
}

/// Lanes along another axis then share a gather's coordinates, and leave its neighbours to neighbouring threads.
inline bool scatters_along_vectors(const statement_tables& tables, const arrangement& outer) {
  for (const operand_entry& operand : tables.operands) {
    if (operand.in_memory() && has_bit(operand.scattered, outer.variable[0])) return true;
  }
  return false;
}

/// A gather's vectors that are out of step with memory are single accesses, each of which waits for the one before.
inline bool gathers_unaligned(const statement_tables& tables, const arrangement& outer) {
  for (const operand_entry& operand : tables.operands) {
    if (operand.gathered && operand.element_bytes >= 4 && operand.stride[outer.variable[0]] != 0 &&
        operand.base % 16 != 0 && !operand.span.empty())
      return true;
  }
  return false;
}

inline bool broadcasts_along_vectors(const statement_tables& tables, const arrangement& outer) {
  for (const operand_entry& operand : tables.operands) {
    if (operand.in_memory() && !operand.gathered && moves_with(operand, outer_level) &&
        operand.stride[outer.variable[0]] == 0)
      return true;
  }
  return false;
}

/// Whether an operand that every team reads is broadcast along the inner vectors.
inline bool broadcasts_common_row(const statement_tables& tables, const launch_plan& plan) {
  for (const operand_entry& operand : tables.operands) {
    if (!operand.swept() || operand.gathered || has_bit(operand.levels, 0)) continue;
    const pass_plan& pass = plan.passes[operand.pass];
    if (pass.spans && pass.inner.rank > 0 && operand.stride[pass.inner.variable[0]] == 0) return true;
  }
  return false;
}

/// Whether each stage is one pass over the same positions. With `ends`, the last may be over one alone.
inline bool can_persist(const launch_plan& plan, bool ends) {
  const arrangement& first = plan.passes[0].inner;
  for (int p = 0; p < plan.passes.size(); ++p) {
    const pass_plan& pass = plan.passes[p];
    if (!pass.spans) continue;
    if (pass.stage != p) return false;
    if (ends && p > 0 && p + 1 == plan.passes.size() && pass.inner.size == 1) continue;
    if (pass.inner.rank != first.rank) return false;
    for (int k = 0; k < first.rank; ++k) {
      if (pass.inner.variable[k] != first.variable[k] || pass.inner.extent[k] != first.extent[k]) return false;
    }
  }
  return first.size > 0;
}

}  // namespace ingot::inline INGOT_ABI::detail
