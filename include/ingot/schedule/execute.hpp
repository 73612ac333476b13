// Runs a statement on a back end: first the reductions that do not fit its kernel, then the kernel, then any copies
// out of the temporaries that overlaps forced.
#pragma once

#include "cache.hpp"
#include "detour.hpp"
#include "held.hpp"
#include "regions.hpp"
#include "split.hpp"

namespace ingot::inline INGOT_ABI::detail {

// NOLINTBEGIN(misc-no-recursion)
inline void execute(statement& run, const compiled_statement& code, const int* values, const destination* to,
                    const char* reason, const signature* whole = nullptr);

[[gnu::cold]] inline void evaluate_first(statement& run, const compiled_statement& code,
                                         const reduction_request& wanted) {
  if (run.find(wanted.value) != nullptr) return;
  const value_graph::value reduction = run.values[wanted.value];
  index_t extents[max_rank], strides[max_rank];
  const destination to = dense_temporary(
      run, run.values.extents_of(wanted.value, extents), extents, strides, reduction.step->element_bytes,
      reduction.step->name != nullptr ? reduction.step->name : "a term", wanted.reason);
  if (const auto& first = code.evaluator_of(code.sites[wanted.site]); first.run != nullptr) {
    first.run(run, wanted.value, to);
  } else {
    execute(run, first.code(), &wanted.value, &to, "fills the temporary");
  }
  run.in_memory.add() = {wanted.value, to.owner};
}

/// A sum has other bits when other threads add it up. So where the user's kernel needs one that also feeds a minimum or
/// maximum that is evaluated first, both read it from memory.
[[gnu::cold]] inline void evaluate_common_sums(statement& run, const compiled_statement& code,
                                               const statement_tables& user, int extreme) {
  table<bool, 64> inside;
  inside.assign(extreme + 1, false);
  inside[extreme] = true;
  for (int value = extreme; value >= 0; --value) {
    if (!inside[value]) continue;
    const step_facts& step = *run.values[value].step;
    const scope_entry* common = user.scopes.begin();
    while (common != user.scopes.end() && !(common->value == value && common->needed && step.rounds)) ++common;
    if (common != user.scopes.end() && value != extreme) {
      evaluate_first(run, code, {user.nodes[common->node].site, value, because::same_bits});
    } else if (step.kind != step_kind::segments) {
      for (int k = 0; k < step.arity; ++k) inside[run.values.arg(value, k)] = true;
    }
  }
}

/// Evaluates what lowering asked for. Minima and maxima go last, so that they find the sums inside them already there.
[[gnu::cold, gnu::noinline]] inline void fulfil(statement& run, const compiled_statement& code,
                                                const statement_tables& user, const request_list& requests) {
  for (const bool last : {false, true}) {
    for (const reduction_request& wanted : requests) {
      if (run.values[wanted.value].step->pins_bits != last || run.find(wanted.value) != nullptr) continue;
      if (last) evaluate_common_sums(run, code, user, wanted.value);
      evaluate_first(run, code, wanted);
    }
  }
}

inline launch_plan plan_launch(const statement& run, const compiled_statement& code, statement_tables& tables, int root,
                               binding& matched) {
  schedule(tables, root);
  launch_plan plan =
      code.backend->plan(blank_plan(tables, root, code.staged), tables, code.kernels, run.device, matched);
  plan.terms = matched.program->mode;
  return plan;
}

/// A launch that is all of its statement gets that statement's `signature`, and is kept for the next one.
INGOT_COMPACT inline void start_launch(statement& run, const compiled_statement& code, const statement_tables& tables,
                                       const launch_plan& plan, const binding& matched, const char* reason,
                                       const signature* whole = nullptr) {
  if (run.dry != nullptr) return run.dry->note_launch(tables, plan, code.backend->has_threads, reason);

  argument_buffer arguments;
  argument_writer writer(run, code, tables, plan);
  writer.write(arguments.bytes, matched);
  access_list accesses;
  list_accesses(accesses, tables);
  const std::span<const char> used(arguments.bytes, static_cast<std::size_t>(matched.program->bytes));
  if (run.held != nullptr) return run.held->add(*code.backend, plan, used, accesses);
  if (whole != nullptr) cache_turn(*code.cache).keep(*whole, run.values, tables, plan, used, writer.fields(), accesses);
  code.backend->start(plan, arguments.bytes, accesses, run.device);
}

INGOT_COMPACT inline void launch(statement& run, const compiled_statement& code, statement_tables& tables, int root,
                                 const char* reason, const signature* whole = nullptr) {
  binding matched;
  start_launch(run, code, tables, plan_launch(run, code, tables, root, matched), matched, reason, whole);
}

/// Whether each launch fits the program that has the stages in it.
[[gnu::cold]] inline bool stages_fit(const compiled_statement& code, statement_tables& tables) {
  for (int s = 0; s < tables.scopes.size(); ++s) {
    const scope_entry& scope = tables.scopes[s];
    if (scope.launch != s && !(scope.is_staged() && scope.stored && scope.needed)) continue;
    schedule(tables, s);
    if (binding tried; !match(tried, code.staged_program, tables, s)) return false;
  }
  return true;
}

/// Marks as stored, and lists, the staged reductions that get launches of their own: those that an extent of 1
/// broadcasts to many teams, or all if their program does not fit. Each comes after those inside it. Teams do not meet
/// for these, so overlaps can only be judged afterwards.
INGOT_COMPACT inline void take_out_reductions(const compiled_statement& code, statement_tables& tables,
                                              table<int, 8>& taken) {
  for (scope_entry& scope : tables.scopes) {
    if (scope.is_staged() && scope.needed && scope.repeats() > tolerated_repeats) scope.stored = true;
  }
  const bool all = code.staged_program != nullptr && !stages_fit(code, tables);
  for (const node_entry& node : tables.nodes) {
    if (node.scope < 0) continue;
    scope_entry& scope = tables.scopes[node.scope];
    if (!scope.is_staged() || !scope.needed || !(all || scope.stored)) continue;
    scope.stored = true;
    taken.add() = node.scope;
  }
  if (taken.size() != 0) mark_needed(tables);
}

/// Evaluates those with the statement's own kernels.
[[gnu::cold, gnu::noinline]] inline void store_reductions(statement& run, const compiled_statement& code,
                                                          statement_tables& tables, const table<int, 8>& taken) {
  for (const int* s = taken.begin(); s != taken.end(); ++s) {
    const scope_entry& scope = tables.scopes[*s];
    operand_entry& result = tables.operands[scope.first_operand];
    index_t bytes = result.element_bytes;
    for (int v = scope.first_own - 1; v >= 0; --v) {
      result.stride[v] = has_bit(scope.varies, v) ? bytes : 0;
      bytes *= has_bit(scope.varies, v) ? scope.extent[v] : 1;
    }
    for (const int* earlier = taken.begin(); earlier != s; ++earlier) {
      const scope_entry& other = tables.scopes[*earlier];
      if (tables.nodes[other.node].number == tables.nodes[scope.node].number &&
          same_extents(other, scope, 0, scope.first_own))
        result.owner = tables.operands[other.first_operand].owner;
    }
    const bool computed = result.owner != nullptr;
    if (!computed)
      result.owner =
          run.temporary(bytes, scope.name, scope.repeats() > tolerated_repeats ? because::broadcast : because::crowded);
    result.base = result.owner->whole().begin;
    tables.measure(result);
    if (!computed) launch(run, code, tables, *s, "fills the temporary");
  }
}

INGOT_COMPACT inline void lower_outputs(const statement& run, const compiled_statement& code, const int* values,
                                        const destination* to, statement_tables& tables, request_list& requests) {
  lowering target(run, code, tables, requests);
  for (int o = 0, d = 0; o < code.output_count; d += code.outputs[o++].destinations)
    target.add_output(code.outputs[o], values[o], to + d);
}

[[gnu::cold, gnu::noinline]] inline bool should_split(const statement& run, const compiled_statement& split,
                                                      const int* values, const destination* to) {
  statement_tables tables;
  request_list requests;
  lower_outputs(run, split, values, to, tables, requests);
  return gains_by_splitting(run, split, tables);
}

/// Writes some values, one for each output, to the destinations of all the outputs.
[[gnu::cold]] inline void execute(statement& run, const compiled_statement& code, const int* values,
                                  const destination* to, const char* reason, const signature* whole) {
  if (code.split_form != nullptr && should_split(run, code.split_form(), values, to))
    return execute(run, code.split_form(), values, to, reason);
  for (const two_way_form* two_way = code.two_way;; two_way = nullptr) {
    statement_tables tables;
    request_list requests;
    lower_outputs(run, code, values, to, tables, requests);
    refuse_overlapping_outputs(tables);
    if (two_way != nullptr && two_way->run(run, *two_way, values, to)) return;
    mark_needed(tables);
    if (requests.size() != 0) {
      fulfil(run, code, tables, requests);
      continue;
    }

    table<int, 8> taken;
    if (code.staged) take_out_reductions(code, tables, taken);
    table<bool, 8> blocked;
    bool in_place = true;
    const bool shields = run.shields_destinations && code.copies[0] != nullptr;
    for (const operand_entry& operand : tables.operands) {
      if (operand.role != operand_entry::use::write) continue;
      const bool shielded = shields && !to[blocked.size()].is_new;
      in_place &= !(blocked.add() = shielded || needs_temporary(tables, operand));
    }
    if (!in_place && !shields && copy_operands(execute, run, code, tables, blocked)) continue;
    if (!in_place) return execute_by_detour(execute, run, code, values, to, blocked, reason);
    if (taken.size() != 0) store_reductions(run, code, tables, taken);
    if (!code.staged && count_launches(tables) > 1) join_regions(tables);
    const bool several = count_launches(tables) > 1;
    if (several || !run.temporaries.empty()) whole = nullptr;
    held_launches all(run, several);
    for (const int s : tables.outputs) {
      if (tables.scopes[s].launch == s)
        launch(run, code, tables, s, std::exchange(reason, "for outputs of an unrelated shape"), whole);
    }
    return all.start();
  }
}
// NOLINTEND(misc-no-recursion)

}  // namespace ingot::inline INGOT_ABI::detail
