// What runs in one launch: which reductions are computed, and which tasks share a pass.
#pragma once

#include "tables.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The most times that a reduction's value may be computed again for the elements it is broadcast to.
inline constexpr index_t tolerated_repeats = 8;

/// Whether a loop is better off as a statement of its own, where a team shares each result. At most a warp shares a
/// loop, in single accesses. So few results leave the GPU idle, and a loop that reads each element only once gets at
/// best half the speed of memory.
inline bool is_starved(const statement_tables& tables, const scope_entry& loop) {
  const index_t results = loop.distinct_values();
  const index_t values = loop.own_size();
  if (results < 4096 && values > 1024) return true;
  const bool soon_over = values <= 512 && results <= (1 << 18) / largest<index_t>(values, 1);
  if (results == 0 || values <= 32 || soon_over) return false;
  for (int k = loop.first_operand; k < loop.last_operand; ++k) {
    const operand_entry& operand = tables.operands[k];
    const bool streams = operand.in_memory() && operand.role == operand_entry::use::read &&
                         (operand.span.end - operand.span.begin) / operand.element_bytes / results >= values / 2;
    if (streams) return true;
  }
  return false;
}

inline bool same_extents(const scope_entry& a, const scope_entry& b, int begin, int end) {
  for (int v = begin; v < end; ++v) {
    if (a.extent[v] != b.extent[v]) return false;
  }
  return true;
}

inline constexpr int all_launches = -1;

/// Marks the scopes that a launch reaches and runs. Its `root` is its first output, or the one reduction that it
/// computes into memory.
INGOT_COMPACT inline void mark_scopes(statement_tables& tables, int root) {
  for (int s = 0; s < tables.scopes.size(); ++s) {
    scope_entry& scope = tables.scopes[s];
    const bool wanted = root == all_launches ? scope.launch >= 0 : scope.launch == root;
    scope.reached = scope.runs = s == root || (scope.what == scope_entry::kind::output && wanted);
  }
  if (tables.scopes.size() == tables.outputs.size()) return;
  for (node_entry& node : tables.nodes) node.live = false;
  for (const scope_entry& scope : tables.scopes) {
    if (scope.runs) tables.nodes[scope.body].live = true;
  }
  for (int n = tables.nodes.size() - 1; n >= 0; --n) {
    const node_entry& node = tables.nodes[n];
    if (!node.live) continue;
    if (node.scope >= 0) {
      scope_entry& scope = tables.scopes[node.scope];
      scope.reached = true;
      scope.runs = !scope.stored;
      if (scope.stored) continue;
    }
    for (int k = 0; k < node.arity; ++k) tables.nodes[tables.arg(n, k)].live = true;
  }
}

inline void mark_needed(statement_tables& tables) {
  mark_scopes(tables, all_launches);
  for (scope_entry& scope : tables.scopes) scope.needed = scope.runs;
}

/// The first task that runs in the same stage over the same extents.
inline int leader_of(const statement_tables& tables, int s) {
  const scope_entry& own = tables.scopes[s];
  for (int t = 0; t < s; ++t) {
    const scope_entry& other = tables.scopes[t];
    if (other.is_task() && tables.runs(t) && other.stage == own.stage && same_extents(own, other, 0, own.rank))
      return t;
  }
  return s;
}

/// Replaces the leader in each task's `pass` by the number of a pass. Passes are in stage order.
inline void number_passes(statement_tables& tables) {
  tables.passes.truncate(0);
  for (int s = 0; s < tables.scopes.size(); ++s) {
    const scope_entry& task = tables.scopes[s];
    if (task.pass != s) continue;
    int at = tables.passes.size();
    for (tables.passes.add(); at > 0 && tables.passes[at - 1].stage > task.stage; --at) {
      tables.passes[at].leader = tables.passes[at - 1].leader;
      tables.passes[at].stage = tables.passes[at - 1].stage;
    }
    tables.passes[at].leader = s;
    tables.passes[at].stage = task.stage;
  }
  for (scope_entry& task : tables.scopes) {
    if (task.pass < 0) continue;
    int p = 0;
    while (tables.passes[p].leader != task.pass) ++p;
    task.pass = p;
    tables.passes[p].spans = task.spans;
  }
}

inline void mark_uses(statement_tables& tables) {
  for (operand_entry& operand : tables.operands) {
    const scope_entry& scope = tables.scopes[operand.scope];
    operand.used =
        operand.role != operand_entry::use::result ? tables.runs(operand.scope) : scope.stored && scope.reached;
    operand.pass = tables.scopes[scope.task].pass;
  }
}

/// Sets up the launch that starts with output `root`, or the one that computes only the reduction `root`, into memory.
INGOT_COMPACT inline void set_up_launch(statement_tables& tables, int root) {
  mark_scopes(tables, root);
  for (int s = 0; s < tables.scopes.size(); ++s)
    tables.scopes[s].pass = tables.scopes[s].is_task() && tables.runs(s) ? leader_of(tables, s) : -1;
  number_passes(tables);
  mark_uses(tables);
}

}  // namespace ingot::inline INGOT_ABI::detail
