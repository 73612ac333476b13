// A back end that only plans, as for a GPU, and checks what each kernel relies on. It touches no element.
#pragma once

#include <ingot/backend/cuda/tuning.hpp>
#include <ingot/fusion/plan_lookahead.hpp>
#include <ingot/fusion/plan_map.hpp>
#include <ingot/fusion/plan_teams.hpp>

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

inline void check_teams(const detail::launch_plan& plan, const detail::ledger& book,
                        const detail::kernel_family& family, const detail::kernel_limits& limits) {
  using detail::exchange;
  const detail::team_layout& team = plan.team;
  const auto kernel = family.members[plan.kernel];
  REQUIRE(team.threads() >= 32);
  REQUIRE(team.threads() <= kernel.threads);
  REQUIRE(plan.teams() << team.slot_bits >= plan.outer.total());
  if (team.how == exchange::cluster) REQUIRE((limits.clusters && team.blocks <= std::min(8, 1 << team.lane_bits)));
  if (team.how == exchange::barrier) REQUIRE((limits.cooperative && plan.grid <= limits.resident_blocks));
  if (plan.exchange_bytes() != 0) REQUIRE(plan.teams() <= limits.counters);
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

  static inline detail::kernel_limits limits{4 * 132, true, true, 2048, 112 << 10};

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
    if (family.staged) {
      choose_staged_kernel(plan, book, family, limits.clusters, detail::gpu_tuning);
      plan_teams(plan, book, family, limits, detail::gpu_tuning);
      check_teams(plan, book, family, limits);
    } else {
      plan_map(plan, book, family, detail::gpu_tuning);
      if (plan.tiles.width == 0) REQUIRE(positions_in(plan.outer, 1) == plan.outer.size);
    }
    REQUIRE(family.has(plan.kernel));
    if (is_packed(plan.kernel) || is_assured(plan.kernel)) REQUIRE(plan.outer.total() <= detail::narrow_limit);
    check_lookahead(plan_lookahead(plan, book, limits.resident_blocks, detail::gpu_tuning), book);
  }
};

/// Plans, as `assign(outputs(...), e...)` would on a GPU, and adds the plans to a dry run.
template <class... D, class... E>
void plan_for_gpu(detail::dry_run& dry, detail::output_list<D...> to, E&... e) {
  detail::statement run(detail::host_device, &dry);
  [&]<int... K>(detail::indices<K...>) {
    detail::execute<planning_backend>(
        run, "",
        detail::make_output(detail::source_node < void, sizeof...(E) == 1 > (e),
                            detail::internals::ref(detail::field_at<K>(to.destinations)))...);
  }(detail::indices_below<sizeof...(E)>{});
}

}  // namespace test
