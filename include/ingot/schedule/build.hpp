// Schedules a statement: what it needs in memory first, its kernel, and the copies that overlaps force.
#pragma once

#include "launches.hpp"
#include "materialise_overlap.hpp"

namespace ingot::inline INGOT_ABI::detail {

// NOLINTBEGIN(misc-no-recursion)
/// Writes some values, one for each output, to the destinations of all the outputs.
inline void add_statement(scheduler& state, const compiled_statement& code, const int* values, const destination* to,
                          const char* reason, bool shields = false);

/// Has `lower(lowering)` fill in some tables, once all that they read is in memory.
INGOT_COMPACT inline void lower_whole(scheduler& state, const compiled_statement& code, statement_tables& tables,
                                      callback<lowering&> lower) {
  for (;; tables = {}) {
    request_list requests;
    lowering target(state, code, tables, requests);
    lower(target);
    mark_needed(tables);
    if (requests.size() == 0) return;
    code.fulfil(state, code, tables, requests);
  }
}

[[gnu::cold]] inline void add_copy(scheduler& state, const compiled_statement& copier, const dense_array& from,
                                   const destination& to, const char* reason) {
  const int value = state.values->add_leaf(*copier.steps[0].facts);
  state.in_memory.add() = {value, from};
  add_statement(state, copier, &value, &to, reason);
}

INGOT_COMPACT inline void copy_operand(scheduler& state, const compiled_statement& copier, const operand_copy& wanted) {
  const value_graph::value leaf = (*state.values)[wanted.value];
  const step_facts& copied = *copier.steps[0].facts;
  index_t payload[2 + 2 * max_rank] = {leaf.payload[0], leaf.address()};
  for (int a = 0; a < copied.rank; ++a)
    payload[2 + a] = wanted.extents[a], payload[2 + copied.rank + a] = wanted.strides[a];
  const int source = state.values->add_leaf(copied, payload);
  dense_array copy = state.add_array(copied.rank, wanted.extents, copied.element_bytes, "an operand",
                                     "would be overwritten before it is read");
  const destination to = copy.as_destination();
  add_statement(state, copier, &source, &to, "copies the operand");
  copy.lay_out(leaf.step->rank, leaf.extents());
  state.in_memory.add() = {wanted.value, copy};
}

/// Writes the `blocked` destinations to temporaries, and then copies those.
INGOT_COMPACT inline void materialise_overlap(scheduler& state, const compiled_statement& code, const int* values,
                                              const destination* to, const table<bool, 8>& blocked, const char* reason,
                                              bool shields) {
  table<destination, 8> used;
  table<dense_array, 2> arrays;
  arrays.extend(blocked.size());
  for (int o = 0; o < code.output_count; ++o) {
    for (int k = 0; k < code.outputs[o].destinations; ++k) {
      const int d = used.size();
      used.add() = to[d];
      if (!blocked[d]) continue;
      arrays[d] =
          state.add_array(code.outputs[o].rank, to[d].extents, to[d].element_bytes, "the destination",
                          shields ? "must stay as it is if an index is bad" : "overlaps what is still to be read");
      used[d] = arrays[d].as_destination(to[d].origin);
    }
  }
  add_statement(state, code, values, used.begin(), reason);
  for (int d = 0; d < used.size(); ++d) {
    destination own = to[d];
    own.origin = nullptr;
    if (blocked[d]) add_copy(state, code.copies[d](), arrays[d], own, "copies the temporary to the destination");
  }
}

[[gnu::cold]] inline void add_statement(scheduler& state, const compiled_statement& code, const int* values,
                                        const destination* to, const char* reason, bool shields) {
  refuse_overlapping_outputs(code, to);
  const bool may_sweep = code.split_reduction != nullptr && to->origin == nullptr;
  if (may_sweep && code.split_reduction->add(state, *code.split_reduction, values, to)) return;
  statement_tables tables;
  lower_whole(state, code, tables, [&](lowering& target) {
    for (int o = 0, d = 0; o < code.output_count; d += code.outputs[o++].destinations)
      target.add_output(code.outputs[o], values[o], to + d);
  });
  taken_reductions taken;
  if (code.staged) take_out_reductions(code, tables, taken);

  const table<bool, 8> blocked = blocked_destinations(tables, to, shields);
  bool in_place = true;
  for (const bool own : blocked) in_place = in_place && !own;
  if (in_place) return add_launches(state, code, tables, taken, reason);

  table<operand_copy, 2> copies;
  if (!shields) copies = operands_to_copy(*state.values, code, tables, blocked);
  if (copies.size() == 0) return materialise_overlap(state, code, values, to, blocked, reason, shields);
  for (const operand_copy& wanted : copies) copy_operand(state, code.copies[wanted.destination](), wanted);
  add_statement(state, code, values, to, reason);
}
// NOLINTEND(misc-no-recursion)

/// A section over a stack is a statement with an output for each part.
INGOT_COMPACT inline void add_section(scheduler& state, const compiled_section& section, const int* values,
                                      const destination* to, const char* reason, bool shields = false) {
  const compiled_statement& code = section.code();
  if (section.stack.parts == 0) return add_statement(state, code, values, to, reason, shields);
  struct window {
    index_t origin[max_rank], extents[max_rank];
  };
  const int rank = code.outputs[0].rank, along = rank - 1 - section.stack.axis;
  table<window, 4> windows;
  table<destination, 4> parts;
  table<int, 8> same;
  windows.extend(section.stack.parts);
  same.assign(section.stack.parts, *values);
  for (int k = 0; k < section.stack.parts; ++k) {
    window& own = windows[k];
    for (int a = 0; a < rank; ++a)
      own.origin[a] = to->origin != nullptr ? to->origin[a] : 0, own.extents[a] = to->extents[a];
    const index_t place = k - std::exchange(own.origin[along], k);
    own.extents[along] = place >= 0 && place < to->extents[along] ? 1 : 0;
    const index_t offset =
        to->data == nullptr ? 0 : own.extents[along] * place * to->strides[along] * to->element_bytes;
    parts.add() = {
        to->owner, static_cast<char*>(to->data) + offset, own.extents, to->strides, to->element_bytes, to->expendable,
        own.origin};
  }
  add_statement(state, code, same.begin(), parts.begin(), reason, shields);
}

/// Schedules the formula that a scheduler has been given.
INGOT_COMPACT inline void add_formula(scheduler& state) {
  const compiled_formula& formula = *state.formula;
  const bool shields = state.device == host_device && state.values->can_fault();
  const compiled_form& chosen = formula.add_stored_terms != nullptr ? formula.add_stored_terms(state) : formula.lean;
  add_section(state, chosen.last, state.roots, state.destinations, "", shields);
  share_memory(state.out, state.first_anchor);
}

}  // namespace ingot::inline INGOT_ABI::detail
