// The parts of running a statement in its two-way form.
#pragma once

#include "execute.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The partial sums of one output. Until the sweep is planned they lie nowhere, and all the rows share them.
struct partial_sums {
  index_t strides[max_rank];
  index_t row_size;
  buffer* memory;
};

/// Reduces the `rows` of partial sums to the destination of the reduction `value`.
[[gnu::cold]] inline void finish_sums(statement& run, const compiled_statement& finisher, int value,
                                      const partial_sums& sums, index_t rows, const destination& to) {
  const value_graph::value reduction = run.values[value];
  const int rank = reduction.step->rank;
  table<index_t, 40> tape;
  const auto add_extents = [&] {
    for (int a = 0; a < rank; ++a)
      tape.add() = a == 0 ? rows : has_bit(reduction.step->axes, a) ? 1 : reduction.payload[a];
  };
  tape.add() = reinterpret_cast<index_t>(reduction.step);
  add_extents();
  for (int k = rank; k < reduction.step->words; ++k) tape.add() = reduction.payload[k];
  tape.add() = reinterpret_cast<index_t>(finisher.steps[0].facts);
  tape.add() = reinterpret_cast<index_t>(sums.memory);
  tape.add() = reinterpret_cast<index_t>(sums.memory->data);
  add_extents();
  for (int a = 0; a < rank; ++a) tape.add() = a == 0 ? sums.row_size : sums.strides[a];
  tape.add() = always_current;
  const int root = run.values.read(tape.begin(), false);
  execute(run, finisher, &root, &to, "adds up the partial sums");
}

/// Whether a lowered sweep is one launch that needs nothing done first.
[[gnu::cold]] inline bool runs_alone(const compiled_statement& code, statement_tables& tables) {
  mark_needed(tables);
  table<int, 8> taken;
  take_out_reductions(code, tables, taken);
  for (const int s : tables.outputs) {
    if (tables.scopes[s].launch != tables.outputs[0]) return false;
  }
  for (const operand_entry& operand : tables.operands) {
    if (operand.role == operand_entry::use::write && needs_temporary(tables, operand)) return false;
  }
  return taken.size() == 0;
}

}  // namespace ingot::inline INGOT_ABI::detail
