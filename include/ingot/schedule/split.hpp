// Whether a statement is quicker with its costly terms stored first than with each computed at every use.
#pragma once

#include "../runtime/submission.hpp"
#include "lower.hpp"

namespace ingot::inline INGOT_ABI::detail {

// Times are in a thread's instructions, at the rate of a whole GPU. The `split` benchmarks show both sides of the
// choice.
inline constexpr double instructions_a_byte = 8;
inline constexpr double instructions_a_launch = 2e8;

/// A larger temporary would surprise someone whose arrays are smaller.
inline constexpr double free_temporary_bytes = 16 << 20;

struct term_weight {
  double cost = 0;
  double array_bytes = 0;  // Of the largest that it reads.
};

// NOLINTNEXTLINE(misc-no-recursion)
INGOT_COMPACT inline void weigh(const value_graph& values, int value, term_weight& sum) {
  const step_facts& step = *values[value].step;
  sum.cost += step.cost;
  if (step.kind == step_kind::leaf)
    sum.array_bytes = largest(sum.array_bytes, values.size_of(value) * step.element_bytes);
  for (int k = 0; k < step.arity; ++k) weigh(values, values.arg(value, k), sum);
}

/// The bytes that a lowered statement has to move.
INGOT_COMPACT inline double bytes_of(const statement_tables& tables) {
  access_list accesses;
  accesses.extend(tables.operands.size());
  std::size_t count = 0;
  for (const operand_entry& operand : tables.operands) {
    if (operand.in_memory() && operand.owner != nullptr)
      count = merge_access(accesses.begin(), count, {operand.owner, operand.span, false});
  }
  double bytes = 0;
  for (const access& use : std::span(accesses.begin(), count))
    bytes += static_cast<double>(use.bytes.end - use.bytes.begin);
  return bytes;
}

/// `tables` holds the split form, before anything has been evaluated. Fused, the terms are free as long as the
/// statement waits for memory.
INGOT_COMPACT inline bool gains_by_splitting(const statement& run, const compiled_statement& split,
                                             const statement_tables& tables) {
  double fused = 0, stored = 0, temporary_bytes = 0, array_bytes = 0;
  for (const node_entry& node : tables.nodes) {
    if (split.sites[node.site].role != reduction_role::repeated) continue;
    const operand_entry& use = tables.operands[node.operand];
    const scope_entry& scope = tables.scopes[use.scope];
    term_weight term;
    weigh(run.values, node.value, term);
    const int variables = smallest(split.sites[node.site].variables, use.gathered ? scope.first_own : scope.rank);
    fused += term.cost * static_cast<double>(scope.product(0, variables));

    const node_entry* first = tables.nodes.begin();
    for (; first->value != node.value || split.sites[first->site].role != reduction_role::repeated; ++first)
      INGOT_ASSERT(first != &node);
    if (first != &node) continue;
    const double size = run.values.size_of(node.value);
    array_bytes += term.array_bytes;
    temporary_bytes += size * use.element_bytes;
    stored += instructions_a_launch + size * largest(term.cost, 2 * instructions_a_byte * use.element_bytes);
  }
  const double bytes = bytes_of(tables);
  return temporary_bytes <= largest(bytes + array_bytes, free_temporary_bytes) &&
         fused > stored + 0.75 * instructions_a_byte * (bytes + temporary_bytes);
}

}  // namespace ingot::inline INGOT_ABI::detail
