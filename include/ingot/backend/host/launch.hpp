// The host back end: the instructions and stages of the GPU, in plain loops on the calling thread.
#pragma once

#include "../../eval/stages.hpp"
#include "../../schedule/compiled.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int host_lanes = 8;

template <class Program>
void run_on_host(const char* arguments) {
  using code = program_code<Program>;
  using host_style =
      std::conditional_t<code::scans, scan_style<host_lanes>, style<1, host_lanes, code::staged ? 1 : 0>>;
  const code program{arguments};
  for (int region = 0; region < code::regions; ++region) {
    const auto& outer = program.outer(region);
    for (index_t number = 0; number < outer.total; ++number) {
      if constexpr (code::staged) {
        lone_team team;
        detail::run_stages<host_style>(program, number, team, indices_below<code::stages>{});
      } else {
        position<host_style, code::outer_rank> at{};
        outer.split(number, at.coordinate);
        at.lane_count = outer.template valid_at<index_t>(at.coordinate);
        detail::run_map(program, at, region);
      }
    }
  }
}

struct host_routine {
  const program_view* program = nullptr;
  void (*run)(const char* arguments) = nullptr;
};
/// The first that fits runs.
struct host_routines {
  host_routine merged, sure;
  bool scans;
};

launch_plan plan_for_host(const launch_plan& blank, const statement_tables& tables, const void* kernels, int device,
                          binding& matched);

/// Waits for the copies of page-locked operands that are in flight.
void wait_for_operands(const access_list& accesses);

struct host_backend {
  static constexpr bool on_device = false;
  using space = host_space;
  template <class T>
  using copier = host_backend;

  template <class Statement>
  static constexpr host_routines kernels = [] {
    host_routines all{
        {}, {&sure_program<Statement>::view, &run_on_host<sure_program<Statement>>}, Statement::facts.scans};
    if constexpr (Statement::facts.staged && !Statement::small) {
      using merged = merged_program<Statement>;
      if constexpr (merged::facts.fits) all.merged = {&merged::view, &run_on_host<merged>};
    }
    return all;
  }();

  static index_t capacity(int, bool) { return 1; }

  // NOLINTNEXTLINE(readability-non-const-parameter)
  static void start(const launch_config& config, char* arguments, access_list& accesses, int) {
    wait_for_operands(accesses);
    static_cast<const host_routine*>(config.function)->run(arguments);
  }

  static constexpr backend_calls calls{false, plan_for_host, capacity, start};
};

}  // namespace ingot::inline INGOT_ABI::detail
