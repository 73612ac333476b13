// A team of GPU threads: which of a statement's work is each one's, and how they come to one result.
#pragma once

#include "cluster.hpp"
#include "scan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The team of a persistent kernel is one block or one cluster. Only a kernel that sweeps twice has `Clusters`.
template <class Style, bool HasLoops, bool Clusters, bool Phases, bool OneBlock>
class gpu_team {
  static constexpr bool has_phases = Style::scans || (Phases && !Style::persistent && !OneBlock);
  static constexpr bool may_flatten =
      has_phases && !HasLoops && !Style::specialised && !Style::scans && Style::vectorised == (Style::lane_level == 0);

 public:
  __device__ __forceinline__ explicit gpu_team(const team_arguments& arguments)
      : arguments_(arguments),
        layout_(arguments.layout),
        blocks_(OneBlock ? 1 : static_cast<unsigned>(layout_.blocks)) {
    if (blocks_ == 1 || (Style::persistent && !Clusters)) return;
    if (Clusters && (Style::persistent || layout_.how == exchange::cluster)) {
      detail::open_cluster(number_, block_);
    } else if (has_phases && (Style::scans || layout_.how == exchange::barrier)) {
      const block_turn own = detail::take_turn<Style::scans>(arguments_, ends_flat());
      number_ = own.number;
      block_ = own.block;
      behind_ = own.phase;
      if (ends_flat() && own.phase + 1 == layout_.phases) flatten();
    } else {
      number_ = blockIdx.x / blocks_;
      block_ = blockIdx.x - number_ * blocks_;
    }
  }

  /// Clears the team's messages and returns true, if that is all this block is for.
  __device__ __forceinline__ bool clears() const {
    if (!Style::scans || behind_ != block_turn::clearing) return false;
    mailbox(arguments_, number_).clear(block_);
    return true;
  }

  /// Whether the stage belongs to an earlier phase, so that only its results are wanted.
  __device__ __forceinline__ bool skips() const { return has_phases && behind_ > 0; }
  __device__ __forceinline__ bool takes_one_iteration() const { return blocks_ > 1; }
  __device__ __forceinline__ index_t first_iteration() const {
    return takes_one_iteration() ? detail::own_turn().iteration : 0;
  }

  __device__ __forceinline__ index_t outer_number() const { return (index_t{number_} << layout_.outer_bits) + outer(); }

  __device__ __forceinline__ unsigned member() const { return (block_ << layout_.member_bits) + member_in_block(); }
  __device__ __forceinline__ unsigned members() const { return blocks_ << layout_.member_bits; }
  __device__ __forceinline__ int helper() const {
    return HasLoops ? static_cast<int>(threadIdx.x) & (helpers() - 1) : 0;
  }
  __device__ __forceinline__ int helpers() const { return HasLoops ? 1 << layout_.helper_bits : 1; }
  /// The members of one outer vector sit together, since their runs continue each other.
  __device__ __forceinline__ transpose_place cells() const {
    if (arguments_.transpose_buffer == 0) return {};
    constexpr unsigned bytes = cell_bytes(Style::scans);
    const int outer_bits = Style::scans ? 0 : smallest(layout_.outer_bits, 5);
    const unsigned cell = (threadIdx.x << (5 - outer_bits) | threadIdx.x % 32 >> outer_bits) % 32;
    const unsigned warp = arguments_.transpose_buffer + (threadIdx.x & ~31U) * bytes;
    return {static_cast<int>(warp + cell * bytes), static_cast<int>(warp)};
  }
  __device__ __forceinline__ bool leads() const { return block_ == 0 && leads_block(); }

  /// One of a member's helpers stores, once all of them have read.
  __device__ __forceinline__ bool writes() const {
    if (helpers() > 1) __syncwarp(fellow_helpers());
    return helper() == 0;
  }

  template <class Reducer, class States>
  __device__ __forceinline__ void combine_helpers(const Reducer& reducer, States& states) const {
    detail::butterfly(reducer, states, fellow_helpers(), static_cast<unsigned>(helpers() - 1));
  }

  /// Warps that lie side by side in memory write parts of the same sectors, which must meet in the cache.
  __device__ __forceinline__ void keep_step() const {
    if (layout_.outer_shift == 0 && layout_.outer_bits > 5) __syncthreads();
  }

  /// Returns the state before the thread's own piece, and moves `carried` past those of its block.
  template <class Scanner, class State>
  __device__ __forceinline__ State scan(const Scanner& scanner, const State& own, State& carried, scan_id id) const {
    const prefix<State> members = detail::scan_block(arguments_, arguments_.across_warps, turn_, scanner, own);
    if (blocks_ > 1) carried = detail::look_back(arguments_, turn_, scanner, members.total, id);
    const State before = scanner.combine(carried, members.before);
    carried = scanner.combine(carried, members.total);
    return before;
  }

  /// Leaves the team's result in every thread's states. False means that another block carries on alone.
  template <class Stage>
  __device__ __forceinline__ bool combine(Stage& stage) {
    __syncwarp();
    stage.for_each_reduction([&](const auto& reducer, auto& states, const task_control&) {
      if (!skips())
        detail::combine_block<Style::lane_level == 1 || Style::scans>(arguments_, turn_, reducer, states, blocks_ > 1);
    });
    if (blocks_ == 1) return true;
    if constexpr (!Style::persistent) {
      if (!Clusters || layout_.how != exchange::cluster) return combine_in_grid(stage);
    }
    if constexpr (Clusters) combine_in_cluster(stage);
    return true;
  }

 private:
  __device__ __forceinline__ bool ends_flat() const { return may_flatten && layout_.flat_outers != 0; }
  __device__ __forceinline__ unsigned seat() const { return may_flatten ? seat_ : threadIdx.x; }
  __device__ __forceinline__ unsigned outer() const { return arguments_.outer(seat()); }
  __device__ __forceinline__ unsigned member_in_block() const { return arguments_.member(seat()); }

  /// Each thread takes a seat in the block that has its place.
  __device__ __forceinline__ void flatten() {
    const flat_place place = layout_.place_of(block_ * blockDim.x + threadIdx.x);
    number_ = place.outer >> layout_.outer_bits;
    block_ = place.member >> layout_.member_bits;
    blocks_ = layout_.flat_blocks;
    seat_ = (place.member << layout_.outer_bits | (place.outer & low_bits(layout_.outer_bits))) & (blockDim.x - 1);
  }

  template <class Stage>
  __device__ __forceinline__ void combine_in_cluster(Stage& stage) {
    stage.for_each_reduction([&](const auto& reducer, auto& states, const task_control&) {
      INGOT_UNROLL
      for (auto& own : states.value[0]) {
        const int table =
            barriers_bytes + 2 * arguments_.buffer_bytes + static_cast<int>(round_ % 2) * arguments_.table_bytes;
        own = detail::combine_cluster(reducer, own, round_++, table, block_, blocks_, arguments_.outer(),
                                      1U << layout_.outer_bits, helper() == 0 ? arguments_.member() : blocks_);
      }
    });
  }

  __device__ __forceinline__ bool leads_block() const { return member_in_block() == 0 && helper() == 0; }
  __device__ __forceinline__ unsigned fellow_helpers() const {
    return ~0U >> (32 - helpers()) << (threadIdx.x % 32 - helper());
  }

  /// Leaves the block's partial results, and says whether it is the last of its phase to do so.
  template <class Stage>
  __device__ __forceinline__ bool hand_in(Stage& stage) {
    const bool last_iteration = !Style::scans || (first_iteration() + 1) * blocks_ + block_ >= layout_.turns;
    stage.for_each_reduction(
        [&]<class States>([[maybe_unused]] const auto& reducer, States& states, const task_control& control) {
          if (!leads_block()) return;
          if constexpr (Style::scans)
            states.value[0][0] =
                detail::relay_partial(arguments_, control.partials, reducer, states.value[0][0], last_iteration);
          if (last_iteration) partial_results<States>(arguments_, number_, outer(), control.partials)[block_] = states;
        });
    return last_iteration && detail::arrive_last(arguments_, number_, blocks_);
  }

  /// Whether the blocks of a later phase carry on from this one.
  __device__ __forceinline__ bool hands_over() const {
    return has_phases && layout_.how == exchange::barrier && detail::own_turn().phase + 1 < layout_.phases;
  }

  template <class Stage>
  __device__ __forceinline__ bool combine_in_grid(Stage& stage) {
    if (!skips() && !hand_in(stage)) return false;
    stage.for_each_reduction([&]<class States>(const auto& reducer, States& states, const task_control& control) {
      const partial_results<States> partials(arguments_, number_, outer(), control.partials);
      states = skips() ? partials[partials.blocks()] : detail::gather_partials(partials, arguments_, reducer);
      if (!skips() && hands_over() && arguments_.member() == 0) partials[partials.blocks()] = states;
    });
    if (skips()) {
      --behind_;
    } else if (hands_over()) {
      __syncthreads();  // The team's results are written.
      detail::open_barrier(arguments_, ends_flat() ? 0 : number_);
      return false;
    } else {
      block_ = 0;
      blocks_ = 1;
    }
    return true;
  }

  const team_arguments& arguments_;
  const team_layout& layout_;
  unsigned blocks_;
  unsigned number_ = blockIdx.x;
  unsigned block_ = 0;
  unsigned seat_ = threadIdx.x;
  unsigned round_ = 0;
  int behind_ = 0;  // The earlier phases whose results it has yet to take.
  mutable int turn_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
