// The two ways round an overlap: a copy of the operands that would be overwritten, or a temporary for the destination.
#pragma once

#include "../compile/cost.hpp"
#include "overlaps.hpp"
#include "scheduler.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An operand to copy, with the rank of the statement that copies one of the destinations.
struct operand_copy {
  int value, destination;
  index_t extents[max_rank], strides[max_rank];
};

/// Gives a leaf the rank of a statement that copies, if it has that one's type and no more axes that matter. Returns
/// the size of the copy, or -1.
[[gnu::cold]] inline index_t fit_leaf(operand_copy& out, const value_graph::value& leaf, const step_facts& copied) {
  if (leaf.step->element_type != copied.element_type || leaf.step->split) return -1;
  index_t bytes = copied.element_bytes;
  int left = copied.rank;
  for (int a = leaf.step->rank - 1; a >= 0; --a) {
    if (leaf.extents()[a] == 1) continue;
    if (left-- == 0 || __builtin_mul_overflow(bytes, leaf.extents()[a], &bytes)) return -1;
    out.extents[left] = leaf.extents()[a];
    out.strides[left] = leaf.strides()[a];
  }
  for (; left-- > 0; out.strides[left] = 0) out.extents[left] = 1;
  return bytes;
}

/// The arrays that the `blocked` destinations overlap, or none if a temporary is quicker than copying them. The copies
/// take the destinations' statements, so that no more are compiled.
INGOT_COMPACT inline table<operand_copy, 2> operands_to_copy(const value_graph& values, const compiled_statement& code,
                                                             const statement_tables& tables,
                                                             const table<bool, 8>& blocked) {
  table<operand_copy, 2> all;
  double gain = 0;
  int d = -1;
  for (const operand_entry& write : tables.operands) {
    if (write.role != operand_entry::use::write || !blocked[++d]) continue;
    const scope_entry& output = tables.scopes[write.scope];
    gain += static_cast<double>(output.product(0, output.rank) * write.element_bytes + copy_launch_bytes);
    for (const node_entry& node : tables.nodes) {
      if (node.operand < 0 || !conflict(tables, tables.operands[node.operand], write)) continue;
      const operand_copy* known = all.begin();
      while (known != all.end() && known->value != node.value) ++known;
      if (known != all.end()) continue;
      operand_copy& next = all.add();
      next.value = node.value;
      next.destination = d;
      const index_t bytes = fit_leaf(next, values[node.value], *code.copies[d]().steps[0].facts);
      if (bytes < 0) return {};
      gain -= static_cast<double>(bytes) + copy_launch_bytes;
    }
  }
  if (gain <= 0) all.truncate(0);
  return all;
}

/// For each destination, whether it cannot be written in place. With `shields` only an expendable one can, since the
/// host must leave them as they were if an index is bad.
inline table<bool, 8> blocked_destinations(const statement_tables& tables, const destination* to, bool shields) {
  table<bool, 8> blocked;
  for (const operand_entry& operand : tables.operands) {
    if (operand.role != operand_entry::use::write) continue;
    const bool shielded = shields && !to[blocked.size()].expendable;
    blocked.add() = shielded || needs_temporary(tables, operand);
  }
  return blocked;
}

}  // namespace ingot::inline INGOT_ABI::detail
