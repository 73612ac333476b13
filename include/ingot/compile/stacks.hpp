// Follows the axis of a `stack` up through the steps that keep it whole.
#pragma once

#include "structure.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The axis, counted from the last, along which a section is an output for each part of its stacks.
struct stacking {
  int parts = 0;  // Or 0.
  int axis = 0;
};

/// The axis of a view's or a gather's operand that is the same as one of its own, or -1. Both count from the last.
constexpr int same_axis_below(const step_facts& step, int operand_rank, int axis) {
  const unsigned own = 1U << (step.rank - 1 - axis);
  for (int a = 0; a < operand_rank; ++a) {
    const bool same = step.kind == step_kind::view ? (step.whole & own) != 0 : !has_bit(step.checked, a);
    if (mask_at(step.follows, a) == own && same) return operand_rank - 1 - a;
  }
  return -1;
}

template <int Size>
constexpr stacking stacking_at(const structure<Size>& from, int stack) {
  const step_facts& first = from.step_of(from.arg_of(stack));
  return {from.step_of(stack).arity, first.rank - 1 - std::countr_zero(first.checked)};
}

/// Finds for each node up to `root` the first stack whose axis reaches it, other than through a stored term.
template <int Size>
constexpr void trace_stacks(const structure<Size>& from, const bool* stored, int root, stacking* found) {
  for (int n = 0; n <= root; ++n) {
    const step_facts& step = from.step_of(n);
    if (stored[n] && n != root) continue;
    if (step.stacks) found[n] = detail::stacking_at(from, n);
    const bool pointwise = step.kind == step_kind::apply || step.kind == step_kind::term;
    for (int k = 0; k < step.arity && pointwise && found[n].parts == 0; ++k) found[n] = found[from.arg_of(n, k)];
    if (step.kind != step_kind::view && step.kind != step_kind::gather) continue;
    const stacking below = found[from.arg_of(n)];
    for (int axis = 0; axis < step.rank && below.parts != 0; ++axis) {
      if (same_axis_below(step, from.nodes[from.arg_of(n)].rank, axis) == below.axis) found[n] = {below.parts, axis};
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
