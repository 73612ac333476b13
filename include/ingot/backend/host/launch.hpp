// The host back end: the instructions and stages of the GPU, in plain loops on the calling thread.
#pragma once

#include "../../eval/stages.hpp"
#include "../../schedule/compiled.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int host_lanes = 8;

template <class Program>
void run_on_host(const char* arguments) {
  using code = program_code<Program>;
  using host_style = style<1, host_lanes, code::staged ? 1 : 0>;
  const code program{arguments};
  for (index_t number = 0; number < program.outer().total; ++number) {
    if constexpr (code::staged) {
      lone_team team;
      detail::run_stages<host_style>(program, number, team, indices_below<code::stages>{});
    } else {
      position<host_style, code::outer_rank> at{};
      program.outer().split(number, at.coordinate);
      at.lane_count = program.outer().template valid_at<index_t>(at.coordinate);
      detail::run_map(program, at);
    }
  }
}

struct host_backend {
  static constexpr bool on_device = false;
  using space = host_space;
  template <class T>
  using copier = host_backend;

  struct routine {
    const program_view* program = nullptr;
    void (*run)(const char* arguments) = nullptr;
  };
  /// The first that fits runs.
  struct routines {
    routine merged, sure;
  };

  template <class Statement>
  static constexpr routines kernels = [] {
    routines all{{}, {&sure_program<Statement>::view, &run_on_host<sure_program<Statement>>}};
    if constexpr (Statement::facts.staged && !Statement::small) {
      using merged = merged_program<Statement>;
      if constexpr (merged::facts.fits) all.merged = {&merged::view, &run_on_host<merged>};
    }
    return all;
  }();

  INGOT_COMPACT static void launch(statement& run, const compiled_statement& code, statement_tables& tables,
                                   launch_plan& plan, const char* reason) {
    const auto& all = *static_cast<const routines*>(code.kernels);
    binding matched;
    const routine& chosen = match(matched, all.merged.program, tables, plan.root) ? all.merged : all.sure;
    match(matched, chosen.program, tables, plan.root);
    plan.terms = chosen.program->mode;
    plan.kernel = code.staged ? inner_strided : outer_strided;
    lay_singly(plan.outer);
    if (!code.staged) lay_adjacent(plan.outer, host_lanes, 0);
    for (pass_entry& pass : tables.passes) {
      lay_singly(pass.inner);
      if (code.staged && pass.spans) lay_adjacent(pass.inner, host_lanes, 0);
    }
    if (run.dry != nullptr) return run.dry->note_launch(tables, plan, code.staged, false, reason);

    list_accesses(tables);
    for (const access& use : tables.accesses) {
      if (use.memory->ordered)
        wait_for_host_access(*use.memory, use.bytes, use.write);  // For copies of page-locked operands.
    }
    argument_buffer arguments;
    argument_writer(run, code, tables, plan).write(arguments.bytes, matched);
    chosen.run(arguments.bytes);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
