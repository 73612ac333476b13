// Runs a statement in its two-way form, if its values allow.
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

/// False means that nothing has been done.
[[gnu::cold]] INGOT_ENTRY bool run_two_way(statement& run, const two_way_form& form, const int* values,
                                           const destination* to) {
  const compiled_statement& code = form.sweep();
  statement_tables tables;
  request_list requests;
  table<partial_sums, 4> sums;
  sums.extend(code.output_count);
  lowering target(run, code, tables, requests);
  for (int o = 0, d = 0; o < code.output_count; d += code.outputs[o++].destinations) {
    if (!code.outputs[o].partial) {
      target.add_output(code.outputs[o], values[o], to + d);
      continue;
    }
    const value_graph::value reduction = run.values[values[o]];
    sums[o].row_size = 1;
    for (int a = reduction.step->rank; a-- > 0;) {
      sums[o].strides[a] = has_bit(reduction.step->axes, a) ? 0 : sums[o].row_size;
      if (sums[o].strides[a] != 0) sums[o].row_size *= reduction.payload[a];
    }
    const destination nowhere{nullptr, nullptr, reduction.payload, sums[o].strides, reduction.step->element_bytes};
    target.add_output(code.outputs[o], run.values.arg(values[o], 0), &nowhere);
  }
  if (requests.size() != 0 || !runs_alone(code, tables)) return false;
  binding matched;
  const launch_plan plan = plan_launch(run, code, tables, tables.outputs[0], matched);
  if (plan.rounds.count == 0) return false;

  const index_t rows = smallest<index_t>(plan.rounds.teams, plan.outer.size);
  for (int o = 0; o < code.output_count; ++o) {
    if (!code.outputs[o].partial) continue;
    operand_entry& own = tables.operands[tables.scopes[tables.outputs[o]].first_operand];
    const index_t bytes = rows * sums[o].row_size * own.element_bytes;
    own.owner = sums[o].memory = run.temporary(bytes, run.values[values[o]].step->name, because::two_way);
    own.base = own.owner->whole().begin;
    own.span = {own.base, own.base + bytes};
  }
  start_launch(run, code, tables, plan, matched, "");
  for (int o = 0, d = 0; o < code.output_count; d += code.outputs[o++].destinations) {
    if (code.outputs[o].partial) finish_sums(run, form.finishers[o](), values[o], sums[o], rows, to[d]);
  }
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail
