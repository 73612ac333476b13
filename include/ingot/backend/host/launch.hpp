// The host back end: the evaluators and stages of the GPU, in plain loops on the calling thread.
#pragma once

#include "../../fusion/stages.hpp"
#include "../../fusion/statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int host_lanes = 8;

/// Lays out the packs, and waits for copies that still use page-locked operands. False for a dry run.
inline bool prepare_host_launch(statement& run, ledger& book, launch_plan& plan, bool staged, int lanes,
                                const char* reason) {
  plan.kernel = staged ? inner_strided : outer_strided;
  lay_singly(plan.outer);
  if (!staged) lay_adjacent(plan.outer, lanes, 0);
  for (pass_entry& pass : book.passes) {
    lay_singly(pass.inner);
    if (staged && pass.spans) lay_adjacent(pass.inner, lanes, 0);
  }
  if (run.dry != nullptr) {
    run.dry->note_launch(book, plan, staged, false, reason);
    return false;
  }
  for (const access& use : std::span(book.accesses, list_accesses(book))) {
    if (use.memory->ordered) wait_for_host_access(*use.memory, use.bytes, use.write);
  }
  return true;
}

struct host_backend {
  static constexpr bool on_device = false;
  using space = host_space;

  template <class Program>
  static void launch(void* lowered, statement& run, ledger& book, launch_plan& plan, const char* reason) {
    constexpr bool staged = Program::stages::staged;
    using host_style = style<1, host_lanes, staged ? 1 : 0>;
    if (!prepare_host_launch(run, book, plan, staged, host_style::lanes, reason)) return;
    Program& program = *static_cast<Program*>(lowered);
    program.bind(book, plan);
    for (index_t number = 0; number < program.outer.total; ++number) {
      if constexpr (staged) {
        lone_team team;
        detail::run_stages<host_style>(program, number, team, indices_below<Program::stages::count>{});
      } else {
        position<host_style, Program::outer_rank> at{};
        program.outer.split(number, at.coordinate);
        at.lane_count = program.outer.template valid_at<index_t>(at.coordinate);
        detail::run_map(program, at);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
