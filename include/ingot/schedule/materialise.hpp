// Schedules the reductions, scans and segments that a statement's kernel cannot compute.
#pragma once

#include "build.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::cold]] inline void materialise(scheduler& state, const compiled_statement& code,
                                      const reduction_request& wanted) {
  if (state.find(wanted.value) != nullptr) return;
  const auto& first = code.evaluator_of(code.sites[wanted.site]);
  state.store(wanted.value, wanted.reason, [&](const destination& to) {
    if (first.call == nullptr) return add_statement(state, first.code(), &wanted.value, &to, "fills the temporary");
    access_list results;
    results.add() = {to.owner, to.owner->whole(), true};
    state.add_launch("", results).call = first.call;
    state.add_payload(0, wanted.value, nullptr);
  });
}

/// A sum has other bits when other threads add it up. So where the user's kernel needs one that also feeds a minimum or
/// maximum that is materialised, both read it from memory.
[[gnu::cold]] inline void evaluate_common_sums(scheduler& state, const compiled_statement& code,
                                               const statement_tables& user, int extreme) {
  table<bool, 64> inside;
  inside.assign(extreme + 1, false);
  inside[extreme] = true;
  for (int value = extreme; value >= 0; --value) {
    if (!inside[value]) continue;
    const step_facts& step = *(*state.values)[value].step;
    const scope_entry* common = user.scopes.begin();
    while (common != user.scopes.end() && !(common->value == value && common->needed && step.rounds)) ++common;
    if (common != user.scopes.end() && value != extreme) {
      materialise(state, code, {user.nodes[common->node].site, value, because::same_bits});
    } else if (step.kind != step_kind::segments) {
      for (int k = 0; k < step.arity; ++k) inside[state.values->arg(value, k)] = true;
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
