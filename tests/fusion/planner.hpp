// A back end that only plans, as for a GPU, and checks what each kernel relies on. It touches no element.
#pragma once

#include <ingot/backend/cuda/tuning.hpp>

#include "gpu_model.hpp"
#include "support/arrays.hpp"

namespace test {

/// How many positions the steps of a level and their valid lanes and rows come to.
inline index_t positions_in(const detail::arrangement& space, int pack) {
  if (space.rank == 0) return 1;
  index_t count = pack;
  for (int k = 0; k < space.rank; ++k) {
    const index_t many = std::min(space.last.edge, space.steps[k]);
    count *= k != space.last.axis ? space.steps[k] : many * space.last.many + (space.steps[k] - many) * space.last.few;
  }
  return count + space.left_over;
}

inline constexpr detail::scratch_limits scratch{2048, 112 << 10};

/// What the CUDA runtime would refuse.
inline void check_launches(const detail::launch_shape& shape, int most_threads, const gpu_model& gpu) {
  REQUIRE(shape.threads >= 32);
  REQUIRE(shape.threads <= most_threads);
  REQUIRE(shape.shared_bytes <= 48 << 10);
  REQUIRE(shape.cluster <= (gpu.has_clusters() ? 8 : 1));
  REQUIRE(shape.grid % shape.cluster == 0);
  const int resident = gpu.resident_blocks(most_threads, shape.threads, shape.shared_bytes);
  REQUIRE(resident > 0);
  if (shape.cooperative) REQUIRE((gpu.cooperative && shape.grid <= index_t{resident} * gpu.multiprocessors));
}

/// Neither threads nor prefetches may outnumber the elements by more than a constant factor, nor may a loop repeat.
inline void check_work(const detail::fitted_launch& launch, const detail::ledger& book) {
  double elements = 0;
  for (int s = 0; s < book.scopes.size(); ++s) {
    const detail::scope_entry& scope = book.scopes[s];
    if (!book.runs(s)) continue;
    elements += static_cast<double>(scope.distinct_values()) * static_cast<double>(scope.own_size());
    if (scope.is_loop()) REQUIRE(scope.repeats() <= 8);
  }
  const auto blocks = static_cast<double>(launch.shape.grid);
  REQUIRE(blocks * launch.shape.threads <= 64 * elements + 8192);
  for (const auto& stream : std::span(launch.ahead.streams, static_cast<std::size_t>(launch.ahead.count))) {
    const auto requests = static_cast<double>(detail::divide_up(stream.bytes, stream.part_step));
    REQUIRE(requests <= 16);
    REQUIRE(blocks * requests * static_cast<double>(stream.share >> detail::lookahead::fraction_bits) <=
            2 * static_cast<double>(stream.bytes));
  }
}

inline void check_teams(const detail::launch_plan& plan, const detail::ledger& book,
                        const detail::kernel_family& family) {
  using detail::exchange;
  const detail::team_layout& team = plan.team;
  const auto kernel = family.members[plan.kernel];
  REQUIRE(plan.teams() << team.slot_bits >= plan.outer.total());
  if (team.how == exchange::cluster) REQUIRE(team.blocks <= 1 << team.lane_bits);
  if (plan.exchange_bytes() != 0) REQUIRE(plan.teams() <= scratch.counters);
  REQUIRE(positions_in(plan.outer, 1) == plan.outer.size);
  for (const detail::pass_entry& pass : book.passes) {
    if (!pass.spans) continue;
    const bool packs = is_packed(plan.kernel) && packs_inner(plan.kernel);
    REQUIRE(positions_in(pass.inner, packs ? kernel.lanes : 1) == pass.inner.size);
    if (is_assured(plan.kernel) && !family.loops) REQUIRE(pass.inner.total() <= index_t{team.blocks} << team.lane_bits);
  }
}

inline void check_lookahead(const detail::lookahead& ahead, const detail::ledger& book) {
  for (const auto& stream : std::span(ahead.streams, static_cast<std::size_t>(ahead.count))) {
    REQUIRE(std::ranges::any_of(book.operands, [&](const detail::operand_entry& operand) {
      return operand.span.holds({stream.begin, stream.begin + stream.bytes});
    }));
  }
}

struct planning_backend {
  static constexpr bool on_device = false;
  using space = detail::host_space;

  static inline gpu_model gpu;

  template <class Program>
  static void launch(void* program, detail::statement& run, detail::ledger& book, detail::launch_plan& plan,
                     const char*) {
    // On the heap, AddressSanitizer sees the number of a pass that does not exist.
    std::vector<detail::pass_entry> passes(book.passes.begin(), book.passes.end());
    detail::ledger own = book;
    own.passes = detail::table(passes.data());
    while (own.passes.size() < book.passes.size()) own.passes.add();

    plan_and_check(plan, own, detail::kernel_styles<Program>::family);
    static_cast<Program*>(program)->bind(own, plan);
    run.dry->plans.push_back(plan);
  }

 private:
  static void plan_and_check(detail::launch_plan& plan, detail::ledger& book, const detail::kernel_family& family) {
    modelled_target target(gpu, family);
    detail::fitted_launch launch;
    if (family.staged) {
      launch = fit_staged(plan, book, family, target, scratch, detail::gpu_tuning);
      check_teams(plan, book, family);
    } else {
      plan_map(plan, book, family, detail::gpu_tuning);
      launch = fit_map(plan, book, family, target, detail::gpu_tuning);
      if (plan.tiles.width == 0) REQUIRE(positions_in(plan.outer, 1) == plan.outer.size);
    }
    REQUIRE(family.has(plan.kernel));
    if (is_packed(plan.kernel) || is_assured(plan.kernel)) REQUIRE(plan.outer.total() <= detail::narrow_limit);
    check_launches(launch.shape, family.members[plan.kernel].threads, gpu);
    check_lookahead(launch.ahead, book);
    check_work(launch, book);
  }
};

/// Plans, as `assign(outputs(...), e...)` would on a GPU, and adds the plans to a dry run.
template <class Backend = planning_backend, class... D, class... E>
void plan_for_gpu(detail::dry_run& dry, detail::output_list<D...> to, E&... e) {
  detail::statement run(detail::host_device, &dry);
  [&]<int... K>(detail::indices<K...>) {
    detail::execute<Backend>(run, "",
                             detail::make_output(detail::source_node < void, sizeof...(E) == 1 > (e),
                                                 detail::internals::ref(detail::field_at<K>(to.destinations)))...);
  }(detail::indices_below<sizeof...(E)>{});
}

}  // namespace test
