// The functions that compiled.hpp declares.
#pragma once

#include "../runtime/writes.hpp"
#include "compiled.hpp"
#include "two_way.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline]] INGOT_BODY void run_compiled(const compiled_statement& code, int device, dry_run* dry,
                                               const index_t* const* tapes, const destination* to) {
  statement run(device, dry);
  for (int k = 0; k < code.output_count; ++k) check_age(tapes[k], device != host_device && dry == nullptr);
  for_each_destination(code, to, [&](const destination& own, int rank) {
    run.written.add() = span_of(reinterpret_cast<index_t>(own.data), own.element_bytes, own.extents, own.strides, rank,
                                own.element_bytes);
  });
  table<int, 8> values;
  const auto read = [&] {
    while (values.size() < code.output_count) {
      const int root = run.values.read(tapes[values.size()], code.may_repeat);
      values.add() = root;
    }
  };
  signature own;
  if (code.may_repeat) {
    read();
    own.add_values(run.values, values);
  } else {
    for (int k = 0; k < code.output_count; ++k) own.add_tape(tapes[k]);
  }
  own.finish(code, to, device);
  launch_config config;
  argument_buffer arguments;
  access_list accesses;
  if (dry == nullptr && cache_turn(*code.cache).find(own, run, config, arguments.bytes, accesses)) {
    code.backend->start(config, arguments.bytes, accesses, device);
  } else {
    read();
    run.shields_destinations = device == host_device && run.values.can_fault();
    execute(run, code, values.begin(), to, "", run.shields_destinations ? nullptr : &own);
  }
  run.host_fault.report();
  if (dry != nullptr) return;
  for_each_destination(code, to, [&](const destination& out, int rank) {
    note_write(out.owner, out.data, out.element_bytes, rank, out.extents, out.strides, device != host_device);
  });
}

[[gnu::cold]] [[gnu::noinline]] INGOT_BODY void bind_reader(statement& run, const compiled_statement& code,
                                                            const program_view& program, const index_t* tape,
                                                            const index_t* extents, index_t spacing, char* arguments,
                                                            access_list& accesses) {
  check_age(tape, run.device != host_device && run.dry == nullptr);
  const int value = run.values.read(tape, code.may_repeat);
  for (;;) {
    statement_tables tables;
    request_list requests;
    lowering(run, code, tables, requests).add_reader(value, extents);
    mark_needed(tables);
    if (requests.size() != 0) {
      fulfil(run, code, tables, requests);
      continue;
    }
    schedule(tables, 0);
    binding matched;
    [[maybe_unused]] const bool fits = match(matched, &program, tables, 0);
    INGOT_ASSERT(fits);
    argument_writer(run, code, tables, blank_plan(tables, 0, false), spacing).write(arguments, matched);
    list_accesses(accesses, tables);
    run.values.clear();  // They point into the tape.
    run.in_memory.truncate(0);
    return;
  }
}

[[gnu::cold]] [[gnu::noinline]] INGOT_BODY bool run_two_way(statement& run, const two_way_form& form, const int* values,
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
  held_launches all(run);
  start_launch(run, code, tables, plan, matched, "");
  for (int o = 0, d = 0; o < code.output_count; d += code.outputs[o++].destinations) {
    if (code.outputs[o].partial) finish_sums(run, form.finishers[o](), values[o], sums[o], rows, to[d]);
  }
  all.start();
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail
