// From a lowered statement to its launches: one for each shape of output, after any reductions that its teams cannot
// share.
#pragma once

#include "arguments.hpp"
#include "lower.hpp"
#include "regions.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline launch_plan plan_launch(const scheduler& state, const compiled_statement& code, statement_tables& tables,
                               int root, binding& matched) {
  set_up_launch(tables, root);
  launch_plan plan =
      code.backend->plan(blank_plan(tables, root, code.staged), tables, code.kernels, state.device, matched);
  plan.terms = matched.program->mode;
  return plan;
}

INGOT_COMPACT inline void add_launch(scheduler& state, const compiled_statement& code, statement_tables& tables,
                                     int root, const char* reason) {
  binding matched;
  add_planned(state, code, tables, plan_launch(state, code, tables, root, matched), matched, reason);
}

/// Whether each launch fits the program that has the stages in it.
[[gnu::cold]] inline bool stages_fit(const compiled_statement& code, statement_tables& tables) {
  for (int s = 0; s < tables.scopes.size(); ++s) {
    const scope_entry& scope = tables.scopes[s];
    if (scope.launch != s && !(scope.is_staged() && scope.stored && scope.needed)) continue;
    set_up_launch(tables, s);
    if (binding tried; !match(tried, code.staged_program, tables, s)) return false;
  }
  return true;
}

/// The staged reductions that get launches of their own, each after those inside it.
struct taken_reductions {
  table<int, 8> scopes;
  const char* reason_for_all = nullptr;  // If there is one.
};

/// Whether some task with no scan is so much longer than those with one that it repays a launch with larger teams.
inline bool outlasts_scans(const statement_tables& tables) {
  constexpr index_t launch_in_elements = 128;  // Of one thread.
  index_t with_scan = 0, without = 0;
  for (const scope_entry& scope : tables.scopes) {
    index_t& longest = scope.scans ? with_scan : without;
    if (scope.is_task() && scope.needed) longest = largest(longest, scope.own_size());
  }
  return without / 2 - launch_in_elements > with_scan;
}

/// Leaves no launch with outputs that scan and outputs that do not.
inline void launch_scans_apart(statement_tables& tables) {
  for (int s = 0; s < tables.scopes.size(); ++s) {
    scope_entry& own = tables.scopes[s];
    if (own.what != scope_entry::kind::output) {
      own.launch = tables.scopes[own.task].launch;
    } else if (own.launch >= 0) {
      own.launch = s;
      for (const int other : tables.outputs) {
        const scope_entry& first = tables.scopes[other];
        if (other < s && first.launch == other && first.scans == own.scans &&
            same_extents(own, first, 0, tables.outer_rank))
          own.launch = other;
      }
    }
  }
}

/// Marks those as stored: the ones that an extent of 1 broadcasts to many teams, or all if their program does not fit
/// or a recurrence would hold them up. Teams do not meet for these, so overlaps can only be judged afterwards.
INGOT_COMPACT inline void take_out_reductions(const compiled_statement& code, statement_tables& tables,
                                              taken_reductions& taken) {
  for (scope_entry& scope : tables.scopes) {
    if (scope.is_staged() && scope.needed && scope.repeats() > tolerated_repeats) scope.stored = true;
  }
  if (code.serial && outlasts_scans(tables)) {
    launch_scans_apart(tables);
    taken.reason_for_all = because::serial;
  } else if (code.staged_program != nullptr && !stages_fit(code, tables)) {
    taken.reason_for_all = because::crowded;
  }
  for (const node_entry& node : tables.nodes) {
    if (node.scope < 0) continue;
    scope_entry& scope = tables.scopes[node.scope];
    if (!scope.is_staged() || !scope.needed || (taken.reason_for_all == nullptr && !scope.stored)) continue;
    scope.stored = true;
    taken.scopes.add() = node.scope;
  }
  if (taken.scopes.size() != 0) mark_needed(tables);
}

/// Evaluates those with the statement's own kernels.
[[gnu::cold, gnu::noinline]] inline void store_reductions(scheduler& state, const compiled_statement& code,
                                                          statement_tables& tables, const taken_reductions& taken) {
  for (const int* s = taken.scopes.begin(); s != taken.scopes.end(); ++s) {
    const scope_entry& scope = tables.scopes[*s];
    operand_entry& result = tables.operands[scope.first_operand];
    index_t bytes = result.element_bytes;
    for (int v = scope.first_own - 1; v >= 0; --v) {
      result.stride[v] = has_bit(scope.varies, v) ? bytes : 0;
      bytes *= has_bit(scope.varies, v) ? scope.extent[v] : 1;
    }
    for (const int* earlier = taken.scopes.begin(); earlier != s; ++earlier) {
      const scope_entry& other = tables.scopes[*earlier];
      if (tables.nodes[other.node].number == tables.nodes[scope.node].number &&
          same_extents(other, scope, 0, scope.first_own))
        result.owner = tables.operands[other.first_operand].owner;
    }
    const bool computed = result.owner != nullptr;
    if (!computed)
      result.owner = state.add_temporary(
          bytes, scope.name, scope.repeats() > tolerated_repeats ? because::broadcast : taken.reason_for_all);
    result.base = result.owner->whole().begin;
    tables.measure(result);
    if (!computed) add_launch(state, code, tables, *s, "fills the temporary");
  }
}

/// Adds the launches of a statement that needs nothing else done first.
INGOT_COMPACT inline void add_launches(scheduler& state, const compiled_statement& code, statement_tables& tables,
                                       const taken_reductions& taken, const char* reason) {
  if (taken.scopes.size() != 0) store_reductions(state, code, tables, taken);
  if (!code.staged && count_launches(tables) > 1) join_regions(tables);
  for (const int s : tables.outputs) {
    if (tables.scopes[s].launch == s)
      add_launch(state, code, tables, s, std::exchange(reason, "for outputs of an unrelated shape"));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
