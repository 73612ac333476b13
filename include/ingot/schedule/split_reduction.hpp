// The parts of running a statement as a split reduction.
#pragma once

#include "build.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The partial sums of one output. Until the sweep is planned they lie nowhere, and all the rows share them.
struct partial_sums {
  index_t strides[max_rank];
  index_t row_size;
  buffer* memory;
};

/// Reduces the `rows` of partial sums to the destination of the reduction `value`.
[[gnu::cold]] inline void finish_sums(scheduler& state, const compiled_statement& finisher, int value,
                                      const partial_sums& sums, index_t rows, const destination& to) {
  const value_graph::value reduction = (*state.values)[value];
  index_t extents[max_rank];
  for (int a = 0; a < reduction.step->rank; ++a)
    extents[a] = a == 0 ? rows : has_bit(reduction.step->axes, a) ? 1 : reduction.payload[a];
  dense_array array{0, reduction.step->element_bytes, sums.memory, sums.memory->whole().begin, {}, {}};
  array.lay_out(reduction.step->rank, extents);
  const int leaf = state.values->add_leaf(*finisher.steps[0].facts);
  state.in_memory.add() = {leaf, array};
  const int root = state.values->add_reduction(value, extents, leaf);
  add_statement(state, finisher, &root, &to, "adds up the partial sums");
}

/// Whether a lowered sweep is one launch that needs nothing done first.
[[gnu::cold]] inline bool runs_alone(const compiled_statement& code, statement_tables& tables) {
  mark_needed(tables);
  taken_reductions taken;
  take_out_reductions(code, tables, taken);
  for (const int s : tables.outputs) {
    if (tables.scopes[s].launch != tables.outputs[0]) return false;
  }
  for (const operand_entry& operand : tables.operands) {
    if (operand.role == operand_entry::use::write && needs_temporary(tables, operand)) return false;
  }
  return taken.scopes.size() == 0;
}

}  // namespace ingot::inline INGOT_ABI::detail
