// A team of GPU threads: which of a statement's work is each one's, and how they come to one result.
#pragma once

#include "cluster.hpp"
#include "grid.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The team of a resident kernel is one block or one cluster.
template <class Style, bool HasLoops>
class gpu_team {
 public:
  __device__ __forceinline__ explicit gpu_team(const team_arguments& arguments)
      : arguments_(arguments), layout_(arguments.layout), blocks_(static_cast<unsigned>(layout_.blocks)) {
    if (blocks_ == 1) return;
    if (Style::resident || layout_.how == exchange::cluster) {
      detail::open_cluster(number_, block_);
    } else {
      number_ = blockIdx.x / blocks_;
      block_ = blockIdx.x - number_ * blocks_;
    }
  }

  __device__ __forceinline__ index_t outer_number() const {
    return (index_t{number_} << layout_.slot_bits) + arguments_.slot();
  }

  __device__ __forceinline__ unsigned lane() const { return (block_ << layout_.lane_bits) + arguments_.lane(); }
  __device__ __forceinline__ unsigned lanes() const { return blocks_ << layout_.lane_bits; }
  __device__ __forceinline__ int helper() const {
    return HasLoops ? static_cast<int>(threadIdx.x) & (helpers() - 1) : 0;
  }
  __device__ __forceinline__ int helpers() const { return HasLoops ? 1 << layout_.helper_bits : 1; }
  /// The lanes of one slot sit together, since their runs continue each other.
  __device__ __forceinline__ seating seats() const {
    if (arguments_.turn_room == 0) return {};
    const int slot_bits = smallest(layout_.slot_bits, 5);
    const unsigned seat = (threadIdx.x << (5 - slot_bits) | threadIdx.x % 32 >> slot_bits) % 32;
    const unsigned warp = arguments_.turn_room + (threadIdx.x & ~31U) * sizeof(turn_seat);
    return {static_cast<int>(warp + seat * sizeof(turn_seat)), static_cast<int>(warp)};
  }
  __device__ __forceinline__ bool leads() const { return block_ == 0 && leads_block(); }

  /// One of a lane's helpers stores, once all of them have read.
  __device__ __forceinline__ bool writes() const {
    if (helpers() > 1) __syncwarp(fellow_helpers());
    return helper() == 0;
  }

  template <class Reducer, class States>
  __device__ __forceinline__ void combine_helpers(const Reducer& reducer, States& states) const {
    detail::butterfly(reducer, states, fellow_helpers(), static_cast<unsigned>(helpers() - 1));
  }

  /// Leaves the team's result in every thread's states. False means that another block carries on alone.
  template <class Stage>
  __device__ __forceinline__ bool combine(Stage& stage) {
    __syncwarp();
    stage.for_each_reduction([&](const auto& reduction, auto& states) {
      detail::combine_block<Style::lane_level == 1>(arguments_, room_, reduction.reducer, states, blocks_ > 1);
    });
    if (blocks_ == 1) return true;
    if constexpr (!Style::resident) {
      if (layout_.how != exchange::cluster) return combine_in_grid(stage);
    }
    stage.for_each_reduction([&](const auto& reduction, auto& states) {
      INGOT_UNROLL
      for (auto& own : states.value[0]) {
        const int table =
            barriers_bytes + 2 * arguments_.room_bytes + static_cast<int>(round_ % 2) * arguments_.table_bytes;
        own = detail::combine_cluster(reduction.reducer, own, round_++, table, block_, blocks_, arguments_.slot(),
                                      1U << layout_.slot_bits, helper() == 0 ? arguments_.lane() : blocks_);
      }
    });
    return true;
  }

 private:
  __device__ __forceinline__ bool leads_block() const { return arguments_.lane() == 0 && helper() == 0; }
  __device__ __forceinline__ unsigned fellow_helpers() const {
    return ~0U >> (32 - helpers()) << (threadIdx.x % 32 - helper());
  }

  template <class Stage>
  __device__ __forceinline__ bool combine_in_grid(Stage& stage) {
    stage.for_each_reduction([&](const auto& reduction, auto& states) {
      if (leads_block()) detail::leave_partial(arguments_, reduction.partials, block_, states);
    });
    const bool last = detail::arrive_last(arguments_, number_);
    const bool ticket = layout_.how == exchange::ticket;
    if (ticket && !last) return false;
    stage.for_each_reduction([&]<class States>(const auto& reduction, States& states) {
      states = detail::gather_partials<States>(arguments_, reduction.partials, reduction.reducer, last);
    });
    if (ticket) {
      block_ = 0;
      blocks_ = 1;
    } else if (last) {
      detail::open_barrier(arguments_, number_);
    }
    return true;
  }

  const team_arguments& arguments_;
  const team_layout& layout_;
  unsigned blocks_;
  unsigned number_ = blockIdx.x;
  unsigned block_ = 0;
  unsigned round_ = 0;
  int room_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
