// Fills in a program's arguments from its binding and a plan.
#pragma once

#include "../runtime/submission.hpp"
#include "launch_plan.hpp"
#include "match.hpp"
#include "scheduler.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The memory that the scheduled launch touches.
INGOT_COMPACT inline void list_accesses(access_list& accesses, const statement_tables& tables) {
  accesses.extend(tables.operands.size());
  std::size_t count = 0;
  for (const operand_entry& operand : tables.operands) {
    if (!operand.used) continue;
    const bool write = operand.role != operand_entry::use::read && tables.runs(operand.scope);
    count = merge_access(accesses.begin(), count, {operand.owner, operand.span, write});
  }
  accesses.truncate(static_cast<int>(count));
}

/// Writes those of a schedule's last launch.
class argument_writer {
 public:
  /// A reader's variables are not in the plan. Its lanes lie `reader_spacing` apart along the first of them, or
  /// along its lines.
  argument_writer(scheduler& state, const compiled_statement& code, const statement_tables& tables,
                  const launch_plan& plan, index_t reader_spacing = 0)
      : state_(state), code_(code), tables_(tables), plan_(plan), reader_spacing_(reader_spacing) {}

  INGOT_COMPACT void write(char* out, const binding& matched) {
    const program_view& program = *matched.program;
    INGOT_ASSERT(program.fixed_bytes <= program.bytes && program.bytes <= max_program_bytes);
    first_ = out;
    std::memset(out, 0, static_cast<std::size_t>(program.bytes));
    for (int t = 0; t < program.task_count; ++t)
      put(out + program.instructions[program.tasks[t]].control_at, task_control{task_control::none, -1, 0, 0});
    for (const bound_instruction& bound : matched.bound)
      write_instruction(out + bound.base, program.instructions[bound.instruction], bound,
                        program.mode == sharing::rolled);
    write_walk(out + program.outer_at, plan_.outer, tables_.outer_rank);
    for (int p = 0; p < plan_.passes.size() && plan_.has_regions(); ++p)
      write_walk(out + program.outer_at + index_t{p} * walk_bytes(tables_.outer_rank), plan_.passes[p].inner,
                 tables_.outer_rank);
    if (code_.staged) write_passes(out, program);
  }

 private:
  template <class T>
  static void put(char* to, const T& value) {
    static_assert(std::has_unique_object_representations_v<T>, "padding would bring bytes of the stack along");
    std::memcpy(to, &value, sizeof(T));
  }

  void write_instruction(char* out, const instruction& own, const bound_instruction& bound, bool rolled) {
    if (own.op == opcode::store) return write_store(out, own, bound);
    if (bound.node < 0) return put(out + own.instances_at, instance_list{bound.control, bound.extra});
    const site& at = code_.sites[own.site];
    const node_entry& node = tables_.nodes[bound.node];
    const lowered_step& step = code_.steps[at.step];
    switch (own.op) {
      case opcode::load:
      case opcode::index:
      case opcode::stored:
        write_affine(out + own.affine_at, node.operand, at.variables);
        if (at.roles.gathered) write_indirect(out + own.affine_at, tables_.operands[node.operand], at);
        return;
      case opcode::scan:
      case opcode::constant: return write_operation(out + own.operation_at, node, step);
      case opcode::apply:
        write_operation(out + own.operation_at, node, step);
        if (own.control_at < 0) return;
        return put(out + own.control_at,
                   int{statement_tables::same_place(operand_of(bound.node, 0), operand_of(bound.node, 1))});
      case opcode::loop:
      case opcode::reduce:
        if (rolled && own.op == opcode::loop) put(out, bound.extra);
        write_operation(out + own.operation_at, node, step);
        return write_reduction(out, own, bound, at);
      default:
        if (rolled && own.op == opcode::fill) put(out, bound.extra);
        if (own.control_at >= 0) put(out + own.control_at, bound.control);
    }
  }

  INGOT_COMPACT void write_operation(const char* out, const node_entry& node, const lowered_step& step) {
    if (step.write == nullptr && step.facts->kind != step_kind::constant) return;
    state_.add_payload(static_cast<int>(out - first_), node.value, &step);
  }

  const operand_entry& operand_of(int node, int k) const {
    return tables_.operands[tables_.nodes[tables_.arg(node, k)].operand];
  }

  void write_store(char* out, const instruction& own, const bound_instruction& bound) {
    const output_site& output = code_.outputs[own.site];
    const scope_entry& scope = tables_.scopes[bound.node];
    const int variables = variables_below(code_.sites[output.site].roles.ranks, depth_of(output.levels));
    put(out + own.control_at, task_control{bound.control, scope.pass, plan_.partials[bound.node], 0});
    for (int k = 0; k < output.destinations; ++k)
      write_affine(out + own.affine_at + index_t{k} * affine_bytes(variables), scope.first_operand + k, variables);
  }

  INGOT_COMPACT void write_reduction(char* out, const instruction& own, const bound_instruction& bound,
                                     const site& at) {
    const int number = tables_.nodes[bound.node].scope;
    const scope_entry& scope = tables_.scopes[number];
    const bool computes = bound.control == bound.instruction + 1;
    put(out + own.control_at,
        task_control{bound.control, computes ? scope.pass : -1, plan_.partials[number], int{computes && scope.stored}});
    if (scope.stored) write_affine(out + own.affine_at, scope.first_operand, at.variables);
    if (own.op != opcode::loop) return;
    arrangement space;
    space.rank = scope.rank - scope.first_own;
    for (int k = 0; k < space.rank; ++k) space.steps[k] = scope.extent[scope.first_own + k];
    write_walk(out + own.walk_at, space, space.rank);
  }

  INGOT_COMPACT static void write_walk(char* out, const arrangement& space, int rank) {
    static_assert(std::has_unique_object_representations_v<walk<max_rank>>);
    walk<max_rank> steps;
    steps.total = space.total();
    steps.last = space.last;
    steps.rank = space.rank;
    steps.left_over = static_cast<unsigned>(space.left_over);
    steps.vectors =
        space.left_over == 0 ? 0 : static_cast<unsigned>((space.size - space.left_over) / space.lanes.scale);
    for (int k = 0; k < at_least_one(rank - 1); ++k)
      steps.steps[k] = divider::by(k + 1 < space.rank ? space.steps[k] : 1);
    std::memcpy(out, &steps, static_cast<std::size_t>(walk_bytes(rank)));
  }

  INGOT_COMPACT void write_passes(char* out, const program_view& program) const {
    for (int p = 0; p < plan_.passes.size(); ++p)
      write_walk(out + program.inner_at + index_t{p} * walk_bytes(tables_.inner_rank), plan_.passes[p].inner,
                 tables_.inner_rank);
    for (int stage = 0, p = 0; stage < code_.stages; ++stage) {
      while (p < plan_.passes.size() && plan_.passes[p].stage == stage) ++p;
      put(out + program.stage_ends_at + index_t{4} * stage, p);
    }
    pass_control passes{0, int{plan_.as_hinted}, plan_.iterations_ahead, plan_.loop_length};
    for (const scope_entry& scope : tables_.scopes) {
      if (scope.is_staged() && scope.runs) passes.combining |= 1U << scope.stage;
    }
    put(out + program.passes_at, passes);
    if (plan_.aligning_operand < 0) return;

    // How each peeled row's start follows from the outer variables.
    const operand_entry& operand = tables_.operands[plan_.aligning_operand];
    const auto put_head = [&](int k, index_t bytes) {
      put(out + program.heads_at + index_t{4} * k,
          static_cast<unsigned>(-(bytes % planned_alignment) / operand.element_bytes));
    };
    for (int k = 0; k < plan_.outer.rank; ++k) put_head(k, operand.stride[plan_.outer.variable[k]]);
    put_head(tables_.outer_rank, operand.base);
  }

  INGOT_COMPACT void write_affine(char* out, int number, int variables) {
    const operand_entry& operand = tables_.operands[number];
    index_t words[3 + max_variables];  // An `affine`.
    words[0] = operand.in_memory() ? state_.add_address(static_cast<int>(out - first_), operand.owner, operand.base)
                                   : operand.base;
    const int along = code_.reads_lines ? code_.sites[code_.outputs[0].site].rank - 1 : 0;
    words[1] = along < variables ? operand.stride[along] * reader_spacing_ : 0;
    words[2] = 0;
    for (int v = 0; v < variables; ++v) words[3 + v] = operand.stride[v];
    if (operand.used) lay(operand, words[1], words[2], words + 3);
    std::memcpy(out, words, sizeof(index_t) * static_cast<unsigned>(3 + variables));
  }

  /// Adds to an `affine` what makes it a `gathered_affine`.
  INGOT_COMPACT void write_indirect(char* affine, const operand_entry& operand, const site& at) const {
    const bool inner = vectorises_inner(plan_.kernel);
    bool adjacent = is_vectorised(plan_.kernel) && has_bit(operand.levels, inner ? 1 : 0);
    if (adjacent) {
      const arrangement& space = inner ? plan_.passes[operand.pass].inner : plan_.outer;
      adjacent = space.rank > 0 && operand.stride[space.variable[0]] == operand.element_bytes &&
                 !has_bit(operand.scattered, space.variable[0]);
    }
    char* out = affine + affine_bytes(at.variables);
    put(out, index_t{adjacent});
    for (int k = 0; k < at.indirects; ++k)
      put(out + index_t{8} * (1 + k), operand.stride[tables_.scopes[operand.scope].first_own + k]);
  }

  /// Works out the steps that threads take in an operand.
  void lay(const operand_entry& operand, index_t& lane_step, index_t& row_step, index_t* stride) const {
    const auto permute = [&](const arrangement& space, index_t* own, int count) {
      for (int k = 0; k < count; ++k) own[k] = k < space.rank ? operand.stride[space.variable[k]] : 0;
      if (space.rank == 0) return;
      lane_step += own[space.lanes.axis] * space.lanes.spacing;
      own[space.lanes.axis] *= space.lanes.scale;
      row_step += own[space.rows.axis] * space.rows.spacing;
      own[space.rows.axis] *= space.rows.scale;
    };
    if (has_bit(operand.levels, 0))
      permute(plan_.has_regions() ? plan_.passes[operand.pass].inner : plan_.outer, stride, tables_.outer_rank);
    if (has_bit(operand.levels, 1))
      permute(plan_.passes[operand.pass].inner, stride + tables_.outer_rank, tables_.inner_rank);
    if (plan_.components && has_bit(operand.levels, 0)) lane_step = operand.stride[tables_.outer_rank - 1];
  }

  scheduler& state_;
  const compiled_statement& code_;
  const statement_tables& tables_;
  const launch_plan& plan_;
  index_t reader_spacing_;
  char* first_ = nullptr;
};

/// Adds the launch that `set_up_launch` has marked in some tables to a schedule.
INGOT_COMPACT inline void add_planned(scheduler& state, const compiled_statement& code, const statement_tables& tables,
                                      const launch_plan& plan, const binding& matched, const char* reason,
                                      index_t reader_spacing = 0) {
  if (state.listener != nullptr && code.backend != nullptr)
    state.listener->hear(*state.listener, tables, plan, code.backend->has_threads);
  access_list accesses;
  list_accesses(accesses, tables);
  schedule::launch& made = state.add_launch(reason, accesses);
  made.backend = code.backend;
  made.config = plan;
  for (int s = 0; s < plan.ahead.count; ++s) {
    index_t& begin = made.config.ahead.streams[s].begin;
    const access* use = accesses.begin();
    for (; !use->bytes.meets({begin, begin + 1}); ++use) INGOT_ASSERT(use + 1 != accesses.end());
    made.stream_anchors[s] = state.known.anchor_of(use->memory);
    begin -= state.known.anchors[made.stream_anchors[s]].address;
  }
  made.arguments.count = matched.program->bytes;
  char* arguments = &state.out.arguments[state.out.arguments.extend(made.arguments.count)];
  argument_writer(state, code, tables, plan, reader_spacing).write(arguments, matched);
}

}  // namespace ingot::inline INGOT_ABI::detail
