// A back end for host arrays that plans for a modelled GPU, and runs the code of the chosen kernel thread by thread.
#pragma once

#include <ingot/backend/cuda/kernels/map.hpp>
#include <ingot/eval/rounds.hpp>

#include "emulated_team.hpp"

namespace test {

inline gpu_model emulated_gpu;

/// As kernels.hpp, with no more bytes of arguments than a kernel is given.
template <class Style, class Program>
void emulate_kernel(const detail::launch_config& plan, const char* bytes) {
  using code = detail::program_code<Program>;
  detail::argument_bytes<Program::facts.bytes, Program::facts.alignment> arguments;
  std::memcpy(arguments.bytes, bytes, sizeof(arguments.bytes));
  const code program{arguments.bytes};
  if constexpr (code::staged) {
    if (!code::any_loop || Style::specialised) REQUIRE(plan.team.helper_bits == 0);
    if (Style::persistent && plan.team.blocks > 1) REQUIRE(plan.team.how == detail::exchange::cluster);
    run_teams(plan, program.outer().total, [&](emulated_team& team) {
      if constexpr (code::in_rounds) {
        REQUIRE(plan.team.blocks == 1);
        std::vector<detail::sum_cell> cells(static_cast<std::size_t>(plan.rounds.cells), {{~0U, ~0U, ~0U, ~0U}});
        detail::run_rounds<Style>(program, team, plan.rounds, cells.data(), 1, [](int) {});
      } else {
        detail::run_stages<Style>(program, team.outer_number(), team, detail::indices_below<code::stages>{});
      }
    });
  } else {
    const auto map = detail::map_arguments::of(plan);
    const auto threads = static_cast<unsigned>(plan.shape.threads);
    for (auto block = static_cast<unsigned>(plan.shape.grid); block-- > 0;) {
      for (unsigned thread = 0; thread < threads; ++thread) detail::run_map_thread<Style>(program, map, block, thread);
    }
  }
}

/// It has the kernels that `cuda_backend<Build>` has.
template <detail::build Build = detail::build::full>
struct emulating_backend {
  static constexpr bool on_device = false;
  using space = host_space;
  template <class T>
  using copier = emulating_backend<Build != detail::build::full || sizeof(T) >= 4 ? detail::build::general : Build>;
  using kernel = void (*)(const detail::launch_config&, const char*);

  template <class Kernels, detail::kernel_kind... V>
  static void* entries() {
    static kernel all[] = {kernel_for<Kernels, V>()...};
    return static_cast<void*>(all);
  }

  template <class Statement>
  static constexpr detail::statement_kernels kernels = detail::kernels_of<emulating_backend, Statement, Build>();

  static detail::launch_plan plan(const detail::launch_plan& blank, const detail::statement_tables& tables,
                                  const void* all, int, detail::binding& matched) {
    modelled_target target(emulated_gpu);
    detail::launch_plan made = checked_plan(target, emulated_gpu, blank, tables, all, matched);
    made.function = static_cast<const void*>(static_cast<kernel*>(target.kernels->entries()) + made.kernel);
    return made;
  }
  static index_t capacity(int, bool) { return emulated_gpu.number(); }
  // NOLINTNEXTLINE(readability-non-const-parameter)
  static void start(const detail::launch_config& config, char* arguments, detail::access_list&, int) {
    (*static_cast<const kernel*>(config.function))(config, arguments);
  }

  static constexpr detail::backend_calls calls{true, plan, capacity, start};

 private:
  template <class Kernels, detail::kernel_kind V>
  static kernel kernel_for() {
    if constexpr (Kernels::template is_compiled<V>()) {
      return emulate_kernel<detail::style_of<Kernels, V>, typename Kernels::template program<V>>;
    } else {
      return nullptr;
    }
  }
};

}  // namespace test
