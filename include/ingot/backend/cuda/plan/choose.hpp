// The choice among a statement's kernels: by the layout of its operands, and by whether its terms fit their programs.
#pragma once

#include "../../../schedule/match.hpp"
#include "fit.hpp"
#include "styles.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Leaves out the kernels whose promises this launch does not keep, or whose bets it loses.
inline kernel_family allowed_kernels(const kernel_set& set, binding& matched, const statement_tables& tables,
                                     int root) {
  kernel_family family = set.family;
  const program_view* refused = nullptr;
  for (int k = 0; k < kernel_kinds; ++k) {
    const auto v = static_cast<kernel_kind>(k);
    if (!family.has(v) || (!is_specialised(v) && !(v == map_vectorised && family.copies))) continue;
    const bool fits = set.programs[v] != refused && match(matched, set.programs[v], tables, root) &&
                      (matched.complete || !is_specialised(v));
    if (!fits) refused = set.programs[v];
    if (!fits || (is_persistent(v) && !matched.persists)) family.members[v].lanes = 0;
  }
  return family;
}

/// Plans a launch, and binds the program of its kernel. `target.kernels` is then the set that the kernel is in.
INGOT_COMPACT inline launch_plan choose_kernel(const launch_plan& blank, const statement_tables& tables,
                                               binding& matched, const statement_kernels& all, launch_target& target,
                                               scratch_limits scratch) {
  for (target.kernels = all.usual.entries != nullptr ? &all.usual : &all.rolled;; target.kernels = &all.rolled) {
    const kernel_family family = allowed_kernels(*target.kernels, matched, tables, blank.root);
    launch_plan plan = target.kernels->fit(blank, tables, family, target, scratch, gpu_tuning);
    INGOT_ASSERT(family.has(plan.kernel) || plan.kernel == inner_vectorised);  // That is how rounds are refused.
    if (match(matched, target.kernels->programs[plan.kernel], tables, plan.root)) return plan;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
