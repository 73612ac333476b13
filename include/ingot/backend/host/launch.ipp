// The functions that launch.hpp declares.
#pragma once

#include "../../runtime/pinned.hpp"
#include "../../schedule/launch_plan.hpp"
#include "../../schedule/match.hpp"
#include "launch.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::cold]] INGOT_BODY launch_plan plan_for_host(const launch_plan& blank, const statement_tables& tables,
                                                   const void* kernels, int, binding& matched) {
  const auto& all = *static_cast<const host_routines*>(kernels);
  const host_routine& chosen = match(matched, all.merged.program, tables, blank.root) ? all.merged : all.sure;
  [[maybe_unused]] const bool fits = match(matched, chosen.program, tables, blank.root);
  INGOT_ASSERT(fits);
  launch_plan plan = blank;
  plan.function = &chosen;
  plan.kernel = plan.staged ? inner_strided : outer_strided;
  lay_singly(plan.outer);
  if (!plan.staged) lay_adjacent(plan.outer, host_lanes, 0);
  for (pass_plan& pass : plan.passes) {
    lay_singly(pass.inner);
    if (plan.has_regions() || (plan.staged && pass.spans)) lay_adjacent(pass.inner, host_lanes, 0);
    if (all.scans) std::swap(pass.inner.lanes, pass.inner.rows);
  }
  return plan;
}

INGOT_BODY void wait_for_operands(const access_list& accesses) {
  for (const access& use : accesses) {
    if (use.memory->ordered) wait_for_host_access(*use.memory, use.bytes, use.write);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
