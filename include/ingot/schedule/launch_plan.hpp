// A launch as the planners see it: its shape, and how its threads step over a statement's variables.
#pragma once

#include "arrange.hpp"
#include "plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct pass_plan : pass_entry {
  arrangement inner;

  /// A pass over one element, as that of an operand with `keepdims`' shape, takes it singly and so suits any vectors.
  bool has_rows() const { return spans && inner.size != 1; }
};

struct launch_plan : launch_config {
  int root = 0;
  kernel_kind kernel = map_strided;
  sharing terms = sharing::by_use;  // Of the kernel's program.
  arrangement outer;
  table<pass_plan, 3> passes;
  table<int, 8> partials;     // For each scope, its `task_control::partials`.
  bool components = false;    // The lanes are the components, which `outer` leaves out.
  bool as_hinted = false;     // Of the operands that vary over the inner variables, only the hinted have components.
  bool outer_first = false;   // Neighbouring threads have neighbouring outer vectors, not inner ones.
  bool crossed = false;       // Warps lie along both levels, as if some operand were dense along the other.
  bool transposing = false;   // What is read is dense along the outer variables, and a destination along the inner.
  bool abreast = false;       // A thread's rows are neighbours, so that it can store them at once.
  int iterations_ahead = 0;   // How far its scans fetch ahead.
  int loop_length = 0;        // As in `pass_control`.
  int aligning_operand = -1;  // If the rows are peeled, the operand by whose alignment.

  /// Each pass of such a map has the outer variables in its own `inner`, and takes the threads after the one before.
  bool has_regions() const { return !staged && passes.size() > 1; }
};

/// Where every planner starts: the variables of the launch that `set_up_launch` has marked for `root`, sorted and
/// merged.
INGOT_COMPACT inline launch_plan blank_plan(const statement_tables& tables, int root, bool staged) {
  launch_plan plan;
  plan.staged = staged;
  plan.root = root;
  plan.outer = arrange_outer(tables, root, false);
  for (int p = 0; p < tables.passes.size(); ++p) {
    const scope_entry& leader = tables.scopes[tables.passes[p].leader];
    const bool region = !staged && tables.passes.size() > 1;
    plan.passes.add() = {tables.passes[p], region ? arrange_outer(tables, tables.passes[p].leader, false)
                                                  : arrange(tables, p, leader.extent, leader.first_own, leader.rank)};
  }
  plan.partials.assign(tables.scopes.size(), 0);
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail
