// The GPU's teams on the host: the same threads get the same work, and meet where those of `gpu_team` do.
#pragma once

#include <cstring>
#include <map>

#include "fibers.hpp"
#include "planner.hpp"

namespace test {

/// What the threads of one outer vector share. Those of two never need each other, so they run one after another.
struct team_commons {
  const detail::launch_config& plan;
  const detail::launch_shape& shape;
  std::vector<char>& partials;
  index_t team;
  int outer;

  int cells = 1 << (plan.team.member_bits + plan.team.helper_bits);         // In each block.
  index_t last_turn = plan.scan_count != 0 ? turns() - 1 : team % turns();  // To arrive.
  std::vector<meeting> blocks{static_cast<std::size_t>(plan.team.blocks), meeting(cells)};
  meeting everyone{is_cluster() ? plan.team.blocks * cells : 0};
  std::vector<meeting> members{
      plan.team.helper_bits == 0 ? 0 : static_cast<std::size_t>(plan.team.blocks) << plan.team.member_bits,
      meeting(1 << plan.team.helper_bits)};
  int opened = 0;                                            // Barriers.
  std::map<std::pair<int, int>, std::vector<char>> lines{};  // The state of each pass and scan after the blocks so far.

  /// Only then do the blocks run at once.
  bool is_cluster() const { return plan.team.how == detail::exchange::cluster; }
  index_t turns() const { return plan.team.how == detail::exchange::barrier ? plan.team.turns : plan.team.blocks; }

  /// Where grid.hpp keeps a block's partial result. The one after the last block's holds the team's.
  char* partial(int block, int offset, std::size_t bytes) const {
    const index_t cell = ((team * (plan.team.blocks + 1) + block) << plan.team.outer_bits) + outer;
    if (offset + static_cast<int>(bytes) > plan.partial_bytes) FAIL_CHECK("a partial result overlaps the next");
    return partials.data() + cell * plan.partial_bytes + offset;
  }

  /// Whether block.hpp and cluster.hpp would have the shared memory for a state.
  void check_room(std::size_t state_bytes) const {
    const auto bytes = static_cast<int>(state_bytes);
    const int room = plan.team.member_mask() > 31 ? shape.threads * bytes : 0;
    const int table = shape.cluster > 1 ? (shape.cluster << plan.team.outer_bits) * ((bytes + 3) & ~3) : 0;
    const int end = detail::barriers_bytes + 2 * (shape.buffer_bytes + shape.table_bytes);
    if (room > shape.buffer_bytes || table > shape.table_bytes || (room + table != 0 && end > shape.shared_bytes))
      FAIL_CHECK("a state of " << bytes << " bytes does not fit the shared memory");
  }
};

inline bool is_flat(const detail::team_layout& layout, int phase) {
  return layout.flat_outers != 0 && phase + 1 == layout.phases;
}

/// One thread's view of its team.
class emulated_team {
 public:
  emulated_team(team_commons& commons, int phase, index_t turn, int thread)
      : commons_(commons),
        layout_(commons.plan.team),
        blocks_(is_flat(layout_, phase) ? static_cast<int>(layout_.flat_blocks) : layout_.blocks),
        block_(static_cast<int>(turn % blocks_)),
        turn_(turn),
        phase_(phase),
        behind_(phase),
        member_((thread & static_cast<int>(layout_.member_mask())) >> layout_.member_shift),
        helper_(thread & (helpers() - 1)),
        seat_(member_ << layout_.helper_bits | helper_),
        fellows_(helpers() > 1 ? &commons.members[member()] : nullptr),
        own_block_(commons.blocks[static_cast<std::size_t>(block_ % layout_.blocks)]) {}

  index_t outer_number() const { return (commons_.team << layout_.outer_bits) + commons_.outer; }
  unsigned member() const { return static_cast<unsigned>((block_ << layout_.member_bits) + member_); }
  unsigned members() const { return static_cast<unsigned>(blocks_ << layout_.member_bits); }
  int helper() const { return helper_; }
  int helpers() const { return 1 << layout_.helper_bits; }
  /// Only device code stores through shared memory.
  static detail::transpose_place cells() { return {}; }
  bool leads() const { return block_ == 0 && seat_ == 0; }
  bool skips() const { return behind_ > 0; }
  bool takes_one_iteration() const { return blocks_ > 1; }
  index_t first_iteration() const { return takes_one_iteration() ? turn_ / blocks_ : 0; }

  bool writes() const {
    if (fellows_ != nullptr) fellows_->attend(helper_);
    return helper_ == 0;
  }

  template <class Reducer, class States>
  void combine_helpers(const Reducer& reducer, States& states) const {
    if (fellows_ != nullptr && fellows_->attend(helper_, &states)) share<States>(reducer, *fellows_, 1);
  }

  template <class Scanner, class State>
  State scan(const Scanner& scanner, State own, State& carried, detail::scan_id id) const {
    std::pair<State, State> mine{own, carried};
    if (own_block_.attend(seat_, &mine)) {
      commons_.check_room(sizeof(State));
      if (blocks_ > 1 && static_cast<int>(sizeof(State)) > 4 * commons_.plan.state_words) FAIL_CHECK("totals overlap");
      if (blocks_ > 1 && id.scan >= commons_.plan.scan_count) FAIL_CHECK("a scan has no messages");
      std::vector<char>& line = commons_.lines[{id.pass, id.scan}];
      State running = carried;
      if (blocks_ > 1 && turn_ > 0) std::memcpy(static_cast<void*>(&running), &line.at(0), sizeof(State));
      for (void* other : own_block_.brought()) {
        State& piece = static_cast<std::pair<State, State>*>(other)->first;
        running = scanner.combine(running, std::exchange(piece, State(running)));
      }
      for (void* other : own_block_.brought()) static_cast<std::pair<State, State>*>(other)->second = running;
      line.resize(sizeof(State));
      std::memcpy(line.data(), &running, sizeof(State));
    }
    carried = mine.second;
    return mine.first;
  }

  template <class Stage>
  bool combine(Stage& stage) {
    if (skips()) {
      stage.for_each_reduction([&]<class States>(const auto&, States& states, const detail::task_control& control) {
        states = partial<States>(layout_.blocks, control.partials);
      });
      --behind_;
      return true;
    }
    if (is_flat(layout_, phase_)) FAIL("a flat phase has something to combine");
    const bool in_grid = blocks_ > 1 && !commons_.is_cluster();
    stage.for_each_reduction([&](const auto& reducer, auto& states, const detail::task_control& control) {
      combine_block(reducer, states, control.partials, in_grid);
    });
    if (blocks_ == 1) return true;
    if (in_grid && turn_ != commons_.last_turn) return false;
    stage.for_each_reduction([&](const auto& reducer, auto& states, const detail::task_control& control) {
      combine_blocks(reducer, states, control.partials);
    });
    if (phase_ + 1 < layout_.phases) {
      commons_.opened = phase_ + 1;
      return false;
    }
    if (in_grid) {
      block_ = 0;
      blocks_ = 1;
    }
    return true;
  }

 private:
  template <class States>
  States& partial(int block, int offset) const {
    return *reinterpret_cast<States*>(commons_.partial(block, offset, sizeof(States)));
  }

  template <class Reducer, class States>
  void combine_block(const Reducer& reducer, States& states, int offset, bool leaves_partial) const {
    if (!own_block_.attend(seat_, &states)) return;
    commons_.check_room(sizeof(typename Reducer::state));
    share<States>(reducer, own_block_, helpers());
    if (!leaves_partial) return;
    if (first_iteration() > 0) add(reducer, states, partial<States>(block_, offset));
    partial<States>(block_, offset) = states;
  }

  template <class Reducer, class States>
  void combine_blocks(const Reducer& reducer, States& states, int offset) const {
    if (commons_.is_cluster()) {
      if (commons_.everyone.attend(block_ * commons_.cells + seat_, &states))
        share<States>(reducer, commons_.everyone, commons_.cells);
      return;
    }
    if (!own_block_.attend(seat_, &states)) return;
    States total = partial<States>(0, offset);
    for (int block = 1; block < blocks_; ++block) add(reducer, total, partial<States>(block, offset));
    partial<States>(blocks_, offset) = total;
    for (void* own : own_block_.brought()) *static_cast<States*>(own) = total;
  }

  /// Combines in pairs the states that are `step` cells apart, and gives everyone the result.
  template <class States, class Reducer>
  static void share(const Reducer& reducer, const meeting& met, int step) {
    void* const* all = met.brought().data();
    const auto count = static_cast<int>(met.brought().size());
    for (; step < count; step *= 2) {
      for (int k = 0; k + step < count; k += 2 * step)
        add(reducer, *static_cast<States*>(all[k]), *static_cast<States*>(all[k + step]));
    }
    for (int k = 1; k < count; ++k) *static_cast<States*>(all[k]) = *static_cast<States*>(all[0]);
  }

  template <class Reducer, class States>
  static void add(const Reducer& reducer, States& total, const States& more) {
    for (int row = 0; row < States::rows; ++row) {
      for (int k = 0; k < States::lanes; ++k)
        total.value[row][k] = reducer.combine(total.value[row][k], more.value[row][k]);
    }
  }

  team_commons& commons_;
  const detail::team_layout& layout_;
  int blocks_, block_;
  index_t turn_;
  int phase_, behind_;
  int member_, helper_, seat_;
  meeting* fellows_;
  meeting& own_block_;
};

/// Its threads never meet, so each runs to its end.
inline void run_flat_phase(const detail::launch_config& plan, std::vector<char>& partials,
                           const std::function<void(emulated_team&)>& thread) {
  const detail::team_layout& layout = plan.team;
  std::map<unsigned, std::vector<unsigned>> members_of;
  for (index_t t = 0; t < plan.teams() * layout.turns * plan.shape.threads; ++t) {
    const detail::flat_place place = layout.place_of(static_cast<unsigned>(t));
    members_of[place.outer].push_back(place.member);
  }
  for (const auto& [outer, members] : members_of) {
    if (outer >> layout.outer_bits >= plan.teams()) FAIL("a thread of the flat phase has no team");
    team_commons commons{plan, plan.shape, partials, outer >> layout.outer_bits,
                         static_cast<int>(outer & detail::low_bits(layout.outer_bits))};
    for (const unsigned member : members) {
      emulated_team team(commons, layout.phases - 1, member >> layout.member_bits,
                         static_cast<int>(member << layout.member_shift));
      thread(team);
    }
  }
}

/// Calls `thread` for each thread of a launch. Odd outer vectors start their threads from the last, and of those that
/// have no work, which are all alike, only the first runs. Outside a cluster, each block ends before the next starts.
inline void run_teams(const detail::launch_config& plan, index_t outer_vectors,
                      const std::function<void(emulated_team&)>& thread) {
  const detail::launch_shape& shape = plan.shape;
  const detail::team_layout& layout = plan.team;
  const int outers = 1 << layout.outer_bits;
  std::vector<ints> threads_of(static_cast<std::size_t>(outers));
  for (int t = 0; t < shape.threads; ++t)
    threads_of[static_cast<std::size_t>(t >> layout.outer_shift & (outers - 1))].push_back(t);
  std::vector<char> partials(plan.exchange_bytes(), '\xFF');

  const index_t busy = std::min(plan.teams() * outers, outer_vectors + 1);
  for (index_t number = 0; number < busy; ++number) {
    team_commons commons{plan, shape, partials, number / outers, static_cast<int>(number % outers)};
    const int* threads = threads_of[static_cast<std::size_t>(commons.outer)].data();
    const int together = commons.is_cluster() ? layout.blocks : 1;
    for (int phase = 0; phase < layout.phases && !is_flat(layout, phase); ++phase) {
      if (commons.opened != phase) FAIL("a phase waits for a barrier that never opens");
      for (index_t first = 1; first <= commons.turns(); first += together) {
        fibers::all().run(together * commons.cells, number % 2 == 1, [&](int k) {
          emulated_team team(commons, phase, (commons.last_turn + first + k / commons.cells) % commons.turns(),
                             threads[k % commons.cells]);
          thread(team);
        });
      }
    }
  }
  if (layout.flat_outers != 0) run_flat_phase(plan, partials, thread);
}

}  // namespace test
