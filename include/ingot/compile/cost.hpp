// The one measure by which work is fused or stored: instructions of a thread, at the rate of a whole GPU.
//
// The `split` benchmarks show both sides of each choice.
#pragma once

#include "../expr/steps.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Moving a byte to or from memory. A kernel takes the longest of its traffic, its instructions and its loads.
inline constexpr int byte_cost = 8;
/// A load that the cache serves, with its address.
inline constexpr int load_cost = 4;
/// The cache's own time for that load. A warp's spans two lines as a rule, and the cache gives one a cycle.
inline constexpr int cache_cost = 8;
/// A launch with a temporary of its own.
inline constexpr double launch_cost = 2e8;
/// A launch that copies, as the bytes that a copy moves in that time.
inline constexpr index_t copy_launch_bytes = 4 << 20;

/// What the traffic of the least map hides, so that repeating as much is free.
inline constexpr int hidden_cost = 72;

/// Of a step without its operands. A gather pays for each coordinate that it computes or checks.
constexpr int own_cost(const step_facts& step) {
  int cost = step.cost;
  for (int a = 0; a + 1 < step.arity && step.kind == step_kind::gather; ++a)
    cost += mask_at(step.follows, a) == 0 || has_bit(step.checked, a) ? 2 : 0;
  return cost;
}

// What types do not know: the elements of a window along one axis and along several, and of a reduction.
inline constexpr int assumed_window = 9, assumed_patch = 25, assumed_count = 16;

/// How many places a view takes each element to. In a window, an axis of the operand moves with two of the view's.
constexpr int window_size(const step_facts& view) {
  int sliding = 0;
  for (int a = 0; a < max_rank; ++a) sliding += std::popcount(mask_at(view.follows, a)) > 1 ? 1 : 0;
  return sliding == 0 ? 1 : sliding == 1 ? assumed_window : assumed_patch;
}

/// A larger temporary would surprise someone whose arrays are smaller.
inline constexpr double free_temporary_bytes = 16 << 20;

}  // namespace ingot::inline INGOT_ABI::detail
