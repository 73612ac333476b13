// The GPU's teams on the host: the same threads get the same work, and meet where those of `gpu_team` do.
#pragma once

#include <cstring>

#include "fibers.hpp"
#include "planner.hpp"

namespace test {

/// What the threads of one slot share. Slots never need each other, so they run one after another.
struct slot_commons {
  const detail::launch_config& plan;
  const detail::launch_shape& shape;
  std::vector<char>& partials;
  index_t team;
  int slot;

  int cells = 1 << (plan.team.lane_bits + plan.team.helper_bits);  // In each block.
  int last_block = static_cast<int>(team % plan.team.blocks);      // To take a ticket.
  std::vector<meeting> blocks{static_cast<std::size_t>(plan.team.blocks), meeting(cells)};
  meeting everyone{waits() ? plan.team.blocks * cells : 0};
  std::vector<meeting> lanes{
      plan.team.helper_bits == 0 ? 0 : static_cast<std::size_t>(plan.team.blocks) << plan.team.lane_bits,
      meeting(1 << plan.team.helper_bits)};

  /// Whether the blocks must run at once.
  bool waits() const {
    return plan.team.how == detail::exchange::cluster || plan.team.how == detail::exchange::barrier;
  }

  /// Where grid.hpp keeps a block's partial result. The one after the last block's holds the team's.
  char* partial(int block, int offset, std::size_t bytes) const {
    const index_t cell = ((team * (plan.team.blocks + 1) + block) << plan.team.slot_bits) + slot;
    if (offset + static_cast<int>(bytes) > plan.partial_bytes) FAIL_CHECK("a partial result overlaps the next");
    return partials.data() + cell * plan.partial_bytes + offset;
  }

  /// Whether block.hpp and cluster.hpp would have the shared memory for a state.
  void check_room(std::size_t state_bytes) const {
    const auto bytes = static_cast<int>(state_bytes);
    const int room = plan.team.lane_mask() > 31 ? shape.threads * bytes : 0;
    const int table = shape.cluster > 1 ? (shape.cluster << plan.team.slot_bits) * ((bytes + 3) & ~3) : 0;
    const int end = detail::barriers_bytes + 2 * (shape.room_bytes + shape.table_bytes);
    if (room > shape.room_bytes || table > shape.table_bytes || (room + table != 0 && end > shape.shared_bytes))
      FAIL_CHECK("a state of " << bytes << " bytes does not fit the shared memory");
  }
};

/// One thread's view of its team.
class emulated_team {
 public:
  emulated_team(slot_commons& commons, int block, int thread)
      : commons_(commons),
        layout_(commons.plan.team),
        blocks_(layout_.blocks),
        block_(block),
        lane_((thread & static_cast<int>(layout_.lane_mask())) >> layout_.lane_shift),
        helper_(thread & (helpers() - 1)),
        seat_(lane_ << layout_.helper_bits | helper_),
        fellows_(helpers() > 1 ? &commons.lanes[lane()] : nullptr),
        own_block_(commons.blocks[static_cast<std::size_t>(block)]) {}

  index_t outer_number() const { return (commons_.team << layout_.slot_bits) + commons_.slot; }
  unsigned lane() const { return static_cast<unsigned>((block_ << layout_.lane_bits) + lane_); }
  unsigned lanes() const { return static_cast<unsigned>(blocks_ << layout_.lane_bits); }
  int helper() const { return helper_; }
  int helpers() const { return 1 << layout_.helper_bits; }
  /// Only device code stores through shared memory.
  static detail::transpose_place cells() { return {}; }
  bool leads() const { return block_ == 0 && seat_ == 0; }

  bool writes() const {
    if (fellows_ != nullptr) fellows_->attend(helper_);
    return helper_ == 0;
  }

  template <class Reducer, class States>
  void combine_helpers(const Reducer& reducer, States& states) const {
    if (fellows_ != nullptr && fellows_->attend(helper_, &states)) share<States>(reducer, *fellows_, 1);
  }

  template <class Scanner, class State>
  State scan(const Scanner& scanner, State own, State& carried, detail::scan_trip) const {
    std::pair<State, State> mine{own, carried};
    meeting& all = blocks_ > 1 ? commons_.everyone : own_block_;
    if (all.attend(block_ * commons_.cells + seat_, &mine)) {
      commons_.check_room(sizeof(State));
      if (blocks_ > 1 && static_cast<int>(sizeof(State)) > 4 * commons_.plan.state_words) FAIL_CHECK("totals overlap");
      State running = carried;
      for (void* other : all.brought()) {
        State& piece = static_cast<std::pair<State, State>*>(other)->first;
        running = scanner.combine(running, std::exchange(piece, State(running)));
      }
      for (void* other : all.brought()) static_cast<std::pair<State, State>*>(other)->second = running;
    }
    carried = mine.second;
    return mine.first;
  }

  template <class Stage>
  bool combine(Stage& stage) {
    const bool cluster = layout_.how == detail::exchange::cluster;
    stage.for_each_reduction([&](const auto& reducer, auto& states, const detail::task_control& control) {
      combine_block(reducer, states, control.partials, blocks_ > 1 && !cluster);
    });
    if (blocks_ == 1) return true;
    const bool ticket = layout_.how == detail::exchange::ticket;
    if (ticket && block_ != commons_.last_block) return false;
    stage.for_each_reduction([&](const auto& reducer, auto& states, const detail::task_control& control) {
      combine_blocks(reducer, states, control.partials);
    });
    if (ticket) {
      block_ = 0;
      blocks_ = 1;
    }
    return true;
  }

 private:
  template <class Reducer, class States>
  void combine_block(const Reducer& reducer, States& states, int offset, bool leaves_partial) const {
    if (!own_block_.attend(seat_, &states)) return;
    commons_.check_room(sizeof(typename Reducer::state));
    share<States>(reducer, own_block_, helpers());
    if (leaves_partial) std::memcpy(commons_.partial(block_, offset, sizeof(States)), &states, sizeof(States));
  }

  template <class Reducer, class States>
  void combine_blocks(const Reducer& reducer, States& states, int offset) const {
    meeting& all = commons_.waits() ? commons_.everyone : own_block_;
    if (!all.attend(commons_.waits() ? block_ * commons_.cells + seat_ : seat_, &states)) return;
    if (layout_.how == detail::exchange::cluster) return share<States>(reducer, all, commons_.cells);
    const auto partial = [&](int block) {
      return reinterpret_cast<States*>(commons_.partial(block, offset, sizeof(States)));
    };
    States total = *partial(0);
    for (int block = 1; block < blocks_; ++block) add(reducer, total, *partial(block));
    if (commons_.waits()) *partial(blocks_) = total;
    for (void* own : all.brought()) *static_cast<States*>(own) = total;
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

  slot_commons& commons_;
  const detail::team_layout& layout_;
  int blocks_, block_;
  int lane_, helper_, seat_;
  meeting* fellows_;
  meeting& own_block_;
};

/// Calls `thread` for each thread of a launch. Odd slots start their threads from the last, and of the slots that
/// have no work, which are all alike, only the first runs.
inline void run_teams(const detail::launch_config& plan, index_t outer_packs,
                      const std::function<void(emulated_team&)>& thread) {
  const detail::launch_shape& shape = plan.shape;
  const detail::team_layout& layout = plan.team;
  const int slots = 1 << layout.slot_bits;
  std::vector<ints> threads_of(static_cast<std::size_t>(slots));
  for (int t = 0; t < shape.threads; ++t)
    threads_of[static_cast<std::size_t>(t >> layout.slot_shift & (slots - 1))].push_back(t);
  std::vector<char> partials(plan.exchange_bytes(), '\xFF');

  const index_t busy = std::min(shape.grid / layout.blocks * slots, outer_packs + 1);
  for (index_t number = 0; number < busy; ++number) {
    slot_commons commons{plan, shape, partials, number / slots, static_cast<int>(number % slots)};
    const int* threads = threads_of[static_cast<std::size_t>(commons.slot)].data();
    const int together = commons.waits() ? layout.blocks : 1;
    for (int first = 1; first <= layout.blocks; first += together) {
      fibers::all().run(together * commons.cells, number % 2 == 1, [&](int k) {
        emulated_team team(commons, (commons.last_block + first + k / commons.cells) % layout.blocks,
                           threads[k % commons.cells]);
        thread(team);
      });
    }
  }
}

}  // namespace test
