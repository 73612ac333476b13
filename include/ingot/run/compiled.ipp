// The functions that compiled.hpp declares.
#pragma once

#include "../runtime/writes.hpp"
#include "../schedule/materialise.hpp"
#include "../schedule/sections.hpp"
#include "../schedule/split_reduction.hpp"
#include "cache.hpp"
#include "compiled.hpp"
#include "start.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The values of some tapes, which are read only if they are wanted.
class tape_values {
 public:
  tape_values(const compiled_formula& code, const index_t* const* tapes) : code_(code), tapes_(tapes) {}

  void sign(signature& own) {
    if (code_.may_repeat) {
      read();
      own.add_values(values_, roots_);
    } else {
      for (int k = 0; k < code_.output_count; ++k) own.add_tape(tapes_[k]);
    }
  }

  void hand_to(scheduler& state, const destination* to) {
    read();
    state.formula = &code_;
    state.values = &values_;
    state.roots = roots_.begin();
    state.destinations = to;
  }

 private:
  void read() {
    while (roots_.size() < code_.output_count) {
      const int root = values_.read(tapes_[roots_.size()], code_.may_repeat);
      roots_.add() = root;
    }
  }

  const compiled_formula& code_;
  const index_t* const* tapes_;
  value_graph values_;
  table<int, 8> roots_;
};

INGOT_COMPACT inline void schedule_and_start(const compiled_formula& code, tape_values& values, const destination* to,
                                             signature& own, statement& run) {
  schedule list;
  {
    scheduler state(list, own, run.device, run.dry);
    values.hand_to(state, to);
    add_formula(state);
  }
  if (run.dry != nullptr) return run.dry->note_schedule(*run.dry, list, own, run);
  cache_turn(*code.cache).keep(own, list);
  start_schedule(list, own, run);
}

[[gnu::noinline]] INGOT_BODY void run_compiled(const compiled_formula& code, int device, dry_run* dry,
                                               const index_t* const* tapes, const destination* to) {
  statement run(device, dry);
  for (int k = 0; k < code.output_count; ++k) check_age(tapes[k], device != host_device && dry == nullptr);
  code.for_each_destination(to, [&](const destination& own, int rank, int) {
    run.written.add() = span_of(reinterpret_cast<index_t>(own.data), own.element_bytes, own.extents, own.strides, rank,
                                own.element_bytes);
  });
  tape_values values(code, tapes);
  signature own;
  values.sign(own);
  own.finish(code, to, device);
  const cache_turn::loan kept = dry == nullptr ? cache_turn(*code.cache).find(own) : nullptr;
  kept ? start_schedule(*kept, own, run) : schedule_and_start(code, values, to, own, run);
  if (dry != nullptr) return;
  code.for_each_destination(to, [&](const destination& out, int rank, int) {
    note_write(out.owner, out.data, out.element_bytes, rank, out.extents, out.strides, device != host_device);
  });
}

[[gnu::cold]] [[gnu::noinline]] INGOT_BODY bool bind_reader(statement& run, const compiled_statement& code,
                                                            const program_view& program, const index_t* tape,
                                                            const index_t* extents, index_t spacing, char* arguments,
                                                            access_list& accesses, index_t longest_loop) {
  check_age(tape, run.device != host_device && run.dry == nullptr);
  const output_facts read{code.sites[code.outputs[0].site].rank, 0, 1, 0, false};
  const compiled_formula formula{&read, 1, code.may_repeat, false, nullptr, nullptr, {}};
  const destination nowhere{nullptr, nullptr, extents, nullptr, 0};
  tape_values values(formula, &tape);
  signature own;
  values.sign(own);
  schedule list;
  {
    scheduler state(list, own, run.device, run.dry);
    values.hand_to(state, &nowhere);
    statement_tables tables;
    if (program.total.any_loop) {
      request_list unmet;
      lowering(state, code, tables, unmet).add_reader(*state.roots, extents);
      for (const scope_entry& scope : tables.scopes) {
        if (scope.is_loop() && (scope.stored || scope.own_size() > longest_loop)) return false;
      }
      tables = {};
    }
    lower_whole(state, code, tables, [&](lowering& target) { target.add_reader(*state.roots, extents); });
    set_up_launch(tables, 0);
    binding matched;
    [[maybe_unused]] const bool fits = match(matched, &program, tables, 0);
    INGOT_ASSERT(fits);
    add_planned(state, code, tables, blank_plan(tables, 0, false), matched, "", spacing);
    share_memory(list, state.first_anchor);
  }
  const schedule::launch& reader = list.launches[list.launches.size() - 1];
  copy_arguments(arguments, list.arguments.begin(), reader);
  if (run.dry != nullptr) {
    run.dry->note_schedule(*run.dry, list, own, run);
    return true;
  }
  start_schedule(list, own, run);
  fill_in(list, reader, own, run, arguments);
  list_accesses(accesses, list, reader, own);
  return true;
}

/// Minima and maxima go last, so that they find the sums inside them already there.
[[gnu::cold]] INGOT_BODY void fulfil_requests(scheduler& state, const compiled_statement& code,
                                              const statement_tables& user, const request_list& requests) {
  for (const bool last : {false, true}) {
    for (const reduction_request& wanted : requests) {
      if ((*state.values)[wanted.value].step->pins_bits != last || state.find(wanted.value) != nullptr) continue;
      if (last) evaluate_common_sums(state, code, user, wanted.value);
      materialise(state, code, wanted);
    }
  }
}

[[gnu::cold]] [[gnu::noinline]] INGOT_BODY const compiled_form& add_stored_terms(scheduler& state) {
  const compiled_formula& formula = *state.formula;
  bool writes = false;
  formula.for_each_destination(state.destinations, [&](const destination& to, int rank, int) {
    writes = writes || !span_of(0, 1, to.extents, to.strides, rank, 1).empty();
  });
  if (!writes) return formula.lean;
  const compiled_form& chosen = quicker_form(state);
  for (const stored_value& own : section_finder(*state.values, formula, chosen).find(state.roots)) {
    if (state.find(own.value) != nullptr) continue;
    state.store(own.value, because::repeated, [&](const destination& to) {
      add_section(state, *own.section, &own.value, &to, "fills the temporary");
    });
  }
  return chosen;
}

[[gnu::cold]] INGOT_BODY const compiled_form& form_for(const compiled_formula& code, const index_t* const* tapes,
                                                       const destination* to) {
  tape_values values(code, tapes);
  schedule list;
  references none;
  scheduler state(list, none, host_device, nullptr);
  values.hand_to(state, to);
  return quicker_form(state);
}

[[gnu::cold]] [[gnu::noinline]] INGOT_BODY bool add_split_reduction(scheduler& state, const split_reduction_form& form,
                                                                    const int* values, const destination* to) {
  const compiled_statement& code = form.sweep();
  statement_tables tables;
  request_list requests;
  table<partial_sums, 4> sums;
  sums.extend(code.output_count);
  lowering target(state, code, tables, requests);
  for (int o = 0, d = 0; o < code.output_count; d += code.outputs[o++].destinations) {
    if (!code.outputs[o].partial) {
      target.add_output(code.outputs[o], values[o], to + d);
      continue;
    }
    const value_graph::value reduction = (*state.values)[values[o]];
    sums[o].row_size = 1;
    for (int a = reduction.step->rank; a-- > 0;) {
      sums[o].strides[a] = has_bit(reduction.step->axes, a) ? 0 : sums[o].row_size;
      if (sums[o].strides[a] != 0) sums[o].row_size *= reduction.payload[a];
    }
    const destination nowhere{nullptr, nullptr, reduction.payload, sums[o].strides, reduction.step->element_bytes};
    target.add_output(code.outputs[o], state.values->arg(values[o], 0), &nowhere);
  }
  if (requests.size() != 0 || !runs_alone(code, tables)) return false;
  binding matched;
  const launch_plan plan = plan_launch(state, code, tables, tables.outputs[0], matched);
  if (plan.rounds.count == 0) return false;

  const index_t rows = smallest<index_t>(plan.rounds.teams, plan.outer.size);
  for (int o = 0; o < code.output_count; ++o) {
    if (!code.outputs[o].partial) continue;
    operand_entry& own = tables.operands[tables.scopes[tables.outputs[o]].first_operand];
    const index_t bytes = rows * sums[o].row_size * own.element_bytes;
    own.owner = sums[o].memory =
        state.add_temporary(bytes, (*state.values)[values[o]].step->name, because::split_reduction);
    own.base = own.owner->whole().begin;
    own.span = {own.base, own.base + bytes};
  }
  add_planned(state, code, tables, plan, matched, "");
  for (int o = 0, d = 0; o < code.output_count; d += code.outputs[o++].destinations) {
    if (code.outputs[o].partial) finish_sums(state, form.finishers[o](), values[o], sums[o], rows, to[d]);
  }
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail
