// The host back end: the GPU's schedules and programs, as loops over wide vectors.
#pragma once

#include "../../run/compiled.hpp"
#include "stages.hpp"
#include "threads.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The first that fits runs.
struct host_routines {
  host_routine merged, sure;
  bool scans;
};

launch_plan plan_for_host(const launch_plan& blank, const statement_tables& tables, const void* kernels, int device,
                          binding& matched);

/// Waits for the copies of page-locked operands that are in flight.
void wait_for_operands(const access_list& accesses);

void run_on_host(const launch_config& config, const char* arguments, task_runner* run_tasks);

struct host_backend {
  static constexpr bool on_device = false;
  using space = host_space;
  template <class T>
  using copier = host_backend;

  template <class Statement>
  static constexpr host_routines kernels = [] {
    host_routines all{{}, detail::routine_of<sure_program<Statement>>(), Statement::facts.scans};
    if constexpr (Statement::facts.staged && !Statement::small) {
      if constexpr (merged_program<Statement>::facts.fits) all.merged = detail::routine_of<merged_program<Statement>>();
    }
    return all;
  }();

  static index_t capacity(int, bool) { return 1; }

  // NOLINTNEXTLINE(readability-non-const-parameter)
  static void start(const launch_config& config, char* arguments, access_list& accesses, int) {
    wait_for_operands(accesses);
    run_on_host(config, arguments, host_task_runner);
  }

  static constexpr backend_calls calls{false, plan_for_host, capacity, start};
};

}  // namespace ingot::inline INGOT_ABI::detail
