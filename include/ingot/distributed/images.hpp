// Where the coordinate functions of `roll`, `pad`, `overlay`, `concatenate`, `reshape`, `gradient` and `stencil`
// take a range of indices.
//
//   roll(u, 1) on 8 rows takes 0:3 to 7:8 and 0:2. An index that a function marks as outside has no image.
#pragma once

#include "../expr/gradient.hpp"
#include "../expr/join.hpp"
#include "../expr/overlay.hpp"
#include "../expr/pad.hpp"
#include "rows.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Adds the `count` indices from `start` on a circle of `period`.
inline void add_arc(row_set& out, index_t start, index_t count, index_t period) {
  const index_t end = start + smallest(count, period);
  out.add({start, smallest(end, period)});
  out.add({0, end - period});
}

// No range that these are given is empty.

inline void add_image(row_set& out, const rotate_op& op, row_range in) {
  add_arc(out, op(in.begin), in.count(), op.extent);
}

inline void add_image(row_set& out, const wrap_op& op, row_range in) {
  add_arc(out, op(in.begin), in.count(), op.period.divisor);
}

inline void add_image(row_set& out, const unravel_op& op, row_range in) {
  add_arc(out, op(in.begin), op.stride.quotient(in.end - 1) - op.stride.quotient(in.begin) + 1, op.extent.divisor);
}

inline void add_image(row_set& out, const clamp_op& op, row_range in) { out.add({op(in.begin), op(in.end - 1) + 1}); }

/// The image has no gap. It reaches an end of the source wherever the range passes a mirror.
template <bool Repeats>
void add_image(row_set& out, const mirror_op<Repeats>& op, row_range in) {
  const index_t period = op.period.divisor, last = op.turn / 2;
  const auto passes = [&](index_t place) {
    return scalar::floored_remainder(op.before + place - in.begin, period) < in.count();
  };
  const index_t a = op(in.begin), b = op(in.end - 1);
  out.add({passes(0) ? 0 : smallest(a, b), (passes(last) ? last : largest(a, b)) + 1});
}

inline void add_image(row_set& out, const within_range_op& op, row_range in) {
  out.add(in.within({op.start, op.start + op.count}));
}

inline void add_image(row_set& out, const within_part_op& op, row_range in) {
  out.add(in.within({op.start, op.end}).moved(-op.start));
}

inline void add_image(row_set& out, const within_slice_op& op, row_range in) {
  out.add(row_map{op.start, op.sign * op.step.divisor, op.count}.indices_of(in));
}

template <int By>
void add_image(row_set& out, const neighbour_op<By>& op, row_range in) {
  out.add({op(in.begin), op(in.end - 1) + 1});
}

/// Adds the elements that stand at some positions of axis `a` of a stencil's operand, which reach past its ends by no
/// more than the radius.
inline void add_bordered(row_set& out, const step_facts& step, const index_t* extents, int a, row_range positions) {
  const row_range all{0, extents[a]};
  const index_t before = -positions.begin, after = positions.end - all.end;
  const bool wraps = has_bit(step.wrapped, a);
  out.add(positions.within(all));
  if (before > 0) out.add(all.within({0, before + 1})), out.add(all.within({all.end - (wraps ? before : 0), all.end}));
  if (after > 0) out.add(all.within({all.end - after - 1, all.end})), out.add(all.within({0, wraps ? after : 0}));
}

template <class... Op>
struct functions_with_images {
  template <class One>
  static bool is(const step_facts& step) {
    return &step == &apply_step<One, index_t, 1, false>::facts;
  }

  static bool have(const step_facts& step) { return (is<Op>(step) || ...); }

  static void add(row_set& out, const step_facts& step, const index_t* payload, row_range in) {
    ((is<Op>(step) ? detail::add_image(out, detail::from_words<Op>(payload), in) : void()), ...);
  }
};
using known_functions =
    functions_with_images<rotate_op, wrap_op, unravel_op, clamp_op, mirror_op<false>, mirror_op<true>, within_range_op,
                          within_part_op, within_slice_op, neighbour_op<-1>, neighbour_op<1>>;

/// Whether a step is a coordinate function that is known here.
inline bool has_image(const step_facts& step) {
  return step.arity == 1 && (step.radius >= 0 || known_functions::have(step));
}

/// Adds what such a step makes of a range that is not empty.
inline void add_image(row_set& out, const step_facts& step, const index_t* payload, row_range in) {
  if (step.radius >= 0) return add_bordered(out, step, payload, 0, in.moved(-step.radius));
  known_functions::add(out, step, payload, in);
}

}  // namespace ingot::inline INGOT_ABI::detail
