// A back end that only plans, as for a GPU, and checks what each kernel relies on. It touches no element.
#pragma once

#include <algorithm>
#include <span>

#include "gpu_model.hpp"
#include "support/arrays.hpp"

namespace test {

/// How many positions the steps of a level and their valid lanes and rows come to.
inline index_t positions_in(const detail::arrangement& space, int vector) {
  if (space.rank == 0) return 1;
  index_t count = vector;
  for (int k = 0; k < space.rank; ++k) {
    const index_t many = std::min(space.last.edge, space.steps[k]);
    count *= k != space.last.axis ? space.steps[k] : many * space.last.many + (space.steps[k] - many) * space.last.few;
  }
  return count + space.left_over;
}

inline constexpr detail::scratch_limits scratch{2048, 112 << 10};

/// What the CUDA runtime would refuse.
inline void check_launches(const detail::launch_config& launch, int most_threads, const gpu_model& gpu) {
  const detail::launch_shape& shape = launch.shape;
  REQUIRE(shape.threads >= 32);
  REQUIRE(shape.threads <= most_threads);
  REQUIRE(shape.shared_bytes <= (launch.rounds.count != 0 ? gpu.most_shared_on_request() : 48 << 10));
  REQUIRE(shape.cluster <= (gpu.has_clusters() ? 8 : 1));
  REQUIRE(shape.grid % shape.cluster == 0);
  REQUIRE(gpu.resident_blocks(most_threads, shape.threads, shape.shared_bytes) > 0);
}

/// Neither threads nor prefetches may outnumber the elements by more than a constant factor, nor may a loop repeat.
inline void check_work(const detail::launch_config& launch, const detail::statement_tables& tables) {
  double elements = 0;
  for (int s = 0; s < tables.scopes.size(); ++s) {
    const detail::scope_entry& scope = tables.scopes[s];
    if (!tables.runs(s)) continue;
    elements += static_cast<double>(scope.distinct_values()) * static_cast<double>(scope.own_size());
    if (scope.is_loop()) REQUIRE(scope.repeats() <= 8);
  }
  const auto blocks = static_cast<double>(launch.shape.grid);
  REQUIRE(blocks * launch.shape.threads <= 64 * elements + 8192);
  for (const auto& stream : std::span(launch.ahead.streams, static_cast<std::size_t>(launch.ahead.count))) {
    const auto requests = static_cast<double>(detail::divide_up(stream.bytes, stream.part_step));
    REQUIRE(requests <= 16);
    REQUIRE(blocks * requests * static_cast<double>(stream.share >> detail::prefetch_plan::fraction_bits) <=
            2 * static_cast<double>(stream.bytes));
  }
}

inline void check_teams(const detail::launch_plan& plan, const detail::kernel_family& family) {
  using detail::exchange;
  const detail::team_layout& team = plan.team;
  const auto kernel = family.members[plan.kernel];
  REQUIRE((plan.teams() * std::max(plan.rounds.count, 1)) << team.outer_bits >= plan.outer.total());
  if (team.how == exchange::barrier) REQUIRE((family.has_phases || family.scans != 0));
  if (team.how == exchange::cluster) REQUIRE(team.blocks <= 1 << team.member_bits);
  if (plan.exchange_bytes() != 0)
    REQUIRE(plan.teams() * (team.how == exchange::barrier ? 3 : 1) <= 2 * scratch.counters);
  REQUIRE(positions_in(plan.outer, 1) == plan.outer.size);
  for (const detail::pass_plan& pass : plan.passes) {
    if (!pass.spans) continue;
    const bool vectors = is_vectorised(plan.kernel) && vectorises_inner(plan.kernel);
    REQUIRE(positions_in(pass.inner, vectors ? kernel.lanes : 1) == pass.inner.size);
    if (is_persistent(plan.kernel)) REQUIRE(pass.inner.total() <= index_t{team.blocks} << team.member_bits);
  }
}

inline void check_prefetch(const detail::prefetch_plan& ahead, const detail::statement_tables& tables) {
  for (const auto& stream : std::span(ahead.streams, static_cast<std::size_t>(ahead.count))) {
    REQUIRE(std::ranges::any_of(tables.operands, [&](const detail::operand_entry& operand) {
      return operand.span.holds({stream.begin, stream.begin + stream.bytes});
    }));
  }
}

inline detail::launch_plan checked_plan(modelled_target& target, const gpu_model& gpu, const detail::launch_plan& blank,
                                        const detail::statement_tables& tables, const void* kernels,
                                        detail::binding& matched) {
  const auto& all = *static_cast<const detail::statement_kernels*>(kernels);
  detail::launch_plan plan = choose_kernel(blank, tables, matched, all, target, scratch);
  const detail::kernel_family& family = target.kernels->family;
  REQUIRE(family.has(plan.kernel));
  REQUIRE(matched.program == target.kernels->programs[plan.kernel]);
  if (target.kernels->fit == &detail::fit_rounds && plan.rounds.count == 0) return plan;
  if (family.staged) {
    check_teams(plan, family);
  } else if (plan.tiles.width == 0) {
    REQUIRE(positions_in(plan.outer, 1) == plan.outer.size);
  }
  if (is_vectorised(plan.kernel) || is_specialised(plan.kernel)) REQUIRE(plan.outer.total() <= detail::index32_limit);
  check_launches(plan, family.members[plan.kernel].threads, gpu);
  check_prefetch(plan.ahead, tables);
  check_work(plan, tables);
  return plan;
}

/// Its kernels do nothing.
template <detail::build Build = detail::build::full>
struct planning_backend {
  static constexpr bool on_device = false;
  using space = host_space;
  template <class T>
  using copier = planning_backend;

  static inline gpu_model gpu;

  template <class Kernels, detail::kernel_kind...>
  static void* entries() {
    return nullptr;
  }

  template <class Statement>
  static constexpr detail::statement_kernels kernels = detail::kernels_of<planning_backend, Statement, Build>();

  static detail::launch_plan plan(const detail::launch_plan& blank, const detail::statement_tables& tables,
                                  const void* all, int, detail::binding& matched) {
    modelled_target target(gpu);
    return checked_plan(target, gpu, blank, tables, all, matched);
  }
  static index_t capacity(int, bool) { return gpu.number(); }
  static void start(const detail::launch_config&, char*, detail::access_list&, int) {}

  static constexpr detail::backend_calls calls{true, plan, capacity, start};
};

/// Plans, as `assign(outputs(...), e...)` would on a GPU, and adds the plans to a dry run.
template <class Backend = planning_backend<>, class... D, class... E>
void plan_for_gpu(detail::dry_run& dry, detail::output_list<D...> to, E&... e) {
  to.template take<Backend>(&dry, e...);
}

}  // namespace test
