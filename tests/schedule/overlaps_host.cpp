// Whether a statement is safe in place, by brute force. The host runs in order, so its results cannot show a race.
#include <algorithm>
#include <map>
#include <set>

#include "support/arena.hpp"
#include "support/planner.hpp"

namespace test {
namespace {

/// One access to one element. A GPU orders launches, the stretches between a team's meetings, and the read and the
/// write of one position in one pass. It orders nothing else.
struct event {
  int launch;
  index_t team;
  int meetings, pass;
  index_t position;

  bool precedes(const event& write) const {
    if (launch != write.launch) return launch < write.launch;
    return team == write.team && (meetings < write.meetings || (pass == write.pass && position == write.position));
  }
  auto operator<=>(const event&) const = default;
};

constexpr index_t first_address = index_t{1} << 44;
constexpr index_t array_room = 4096;  // Elements.

struct listing_backend : planning_backend<> {
  template <class T>
  using copier = listing_backend;

  static inline int launches = 0, scans = 0;
  static inline std::map<index_t, std::set<event>> reads, writes;

  static detail::launch_plan plan(const detail::launch_plan& blank, const detail::statement_tables& tables,
                                  const void* all, int device, detail::binding& matched) {
    for (const detail::operand_entry& operand : tables.operands) {
      const bool temporary = operand.base >= 2 * first_address;
      if (operand.used && operand.in_memory() && !temporary) list(tables, tables.scopes[blank.root], operand);
    }
    ++launches;
    scans += static_cast<const detail::statement_kernels*>(all)->usual.family.scans;
    return planning_backend<>::plan(blank, tables, all, device, matched);
  }
  static constexpr detail::backend_calls calls{true, plan, capacity, start};

  static int races() {
    int count = 0;
    for (const auto& [address, written] : writes) {
      count += written.size() > 1 ? 1 : 0;
      for (const event& read : reads[address]) count += read.precedes(*written.begin()) ? 0 : 1;
    }
    return count;
  }

 private:
  static int meetings_before(const detail::statement_tables& tables, int stage) {
    std::set<int> stages;
    for (int s = 0; s < tables.scopes.size(); ++s) {
      if (tables.scopes[s].is_staged() && tables.runs(s) && tables.scopes[s].stage < stage)
        stages.insert(tables.scopes[s].stage);
    }
    return static_cast<int>(stages.size());
  }

  static void list(const detail::statement_tables& tables, const detail::scope_entry& root,
                   const detail::operand_entry& operand) {
    const detail::scope_entry& scope = tables.scopes[operand.scope];
    const detail::scope_entry& task = tables.scopes[scope.task];
    const int meetings = meetings_before(tables, task.stage);
    auto& all = operand.role == detail::operand_entry::use::read ? reads : writes;
    for (index_t number = 0; number < scope.product(0, operand.rank); ++number) {
      event at{launches, 0, meetings, task.pass, 0};
      index_t address = operand.base;
      index_t rest = number;
      for (int v = 0; v < operand.rank; rest /= scope.extent[v++]) {
        const index_t coordinate = rest % scope.extent[v];
        address += coordinate * operand.stride[v];
        index_t& place = v < tables.outer_rank ? at.team : at.position;
        if (v < task.rank) place = place * scope.extent[v] + coordinate;
      }
      if (!operand.span.meets({address, address + 1})) continue;
      if (!operand.gathered) {
        all[address].insert(at);
      } else {  // Any position of any team may gather it.
        for (at.position = -1, at.team = 0; at.team < root.product(0, tables.outer_rank); ++at.team)
          all[address].insert(at);
      }
    }
  }
};

/// Calls `statement` for small random extents. Its `place` gives views that often lie on or across each other.
template <class Statement>
void list_at_random(unsigned seed, const Statement& statement) {
  dice random(seed);
  int in_place = 0;
  int diverted = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    constexpr index_t sizes[] = {1, 2, 3, 9, 10};
    const std::array n{sizes[random.below(5)], sizes[random.below(5)], sizes[random.below(3)]};
    const auto place = [&](auto... extents) {
      const index_t offset = random.below(3) * array_room + (random.one_in(10) ? 1 : 0);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return wrap_host(reinterpret_cast<float*>(first_address + offset * 4), shape{index_t{extents}...});
    };
    const auto broadcast = [&](index_t extent) { return random.one_in(3) ? 1 : extent; };
    listing_backend::reads.clear();
    listing_backend::writes.clear();
    detail::dry_run dry;
    try {
      statement(dry, place, broadcast, n);
    } catch (const value_error&) {
      continue;  // The outputs overlap each other.
    }
    INFO("trial " << trial << " of shape " << shape(n) << '\n' << dry.told);
    REQUIRE(listing_backend::races() == 0);
    const bool overlaps = std::ranges::any_of(
        listing_backend::writes, [](const auto& written) { return !listing_backend::reads[written.first].empty(); });
    if (dry.told.steps.find("the destination") != std::string::npos) {
      ++diverted;
    } else if (overlaps) {
      ++in_place;
    }
  }
  CHECK(in_place >= 20);
  CHECK(diverted >= 20);
}

TEST_CASE("no output overwrites what another position still reads") {
  list_at_random(1, [](auto& dry, auto place, auto broadcast, auto n) {
    auto shifted = place(n[0], broadcast(n[1])) + place(broadcast(n[0]))(_, newaxis);
    auto total = sum(place(broadcast(n[0]), n[2]), axis<1>);
    plan_for_gpu<listing_backend>(dry, outputs(place(n[0], n[1]), place(n[0])), shifted, total);
  });
  list_at_random(2, [](auto& dry, auto place, auto broadcast, auto n) {
    auto centred = place(broadcast(n[0]), n[1]) - mean(place(broadcast(n[0]), broadcast(n[1])), axis<1>, keepdims);
    auto top = max(centred, axis<1>) + place(broadcast(n[0]));
    plan_for_gpu<listing_backend>(dry, outputs(place(n[0], n[1]), place(n[0])), centred, top);
  });
}

TEST_CASE("no output overwrites what a loop, a gather or another launch still reads") {
  list_at_random(3, [](auto& dry, auto place, auto broadcast, auto n) {
    auto nearest = min(sum(place(broadcast(n[0]), 1, n[2]) * place(n[1], broadcast(n[2])), axis<2>), axis<1>);
    auto rolled = roll(place(n[1]), 1, axis<0>) + place(broadcast(n[1]));
    plan_for_gpu<listing_backend>(dry, outputs(place(n[0]), place(n[1])), nearest, rolled);
  });
}

TEST_CASE("no output overwrites what a scan still reads") {
  listing_backend::scans = 0;
  list_at_random(4, [](auto& dry, auto place, auto broadcast, auto n) {
    auto running = cumulative_sum(place(broadcast(n[0]), n[1]), axis<1>, reversed) * place(n[0], broadcast(n[1]));
    auto share = running / sum(place(broadcast(n[0]), broadcast(n[1])), axis<1>, keepdims);
    auto top = max(running, axis<1>) + place(broadcast(n[0]));
    plan_for_gpu<listing_backend>(dry, outputs(place(n[0], n[1]), place(n[0])), share, top);
  });
  CHECK(listing_backend::scans >= 100);
}

}  // namespace
}  // namespace test
