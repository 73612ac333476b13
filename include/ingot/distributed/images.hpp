// Where the coordinate functions of `roll`, `pad`, `overlay`, `concatenate` and `reshape` take a range of indices.
//
//   roll(u, 1) on 8 rows takes 0:3 to 7:8 and 0:2. An index that a function marks as outside has no image.
#pragma once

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

template <class... Op>
bool add_image_among(row_set& out, const step_facts& step, const index_t* payload, row_range in) {
  return ((&step == &apply_step<Op, index_t, 1, false>::facts &&
           (detail::add_image(out, detail::from_words<Op>(payload), in), true)) ||
          ...);
}

/// Adds what a step makes of a range that is not empty. False if it is no function that is known here.
inline bool add_image(row_set& out, const step_facts& step, const index_t* payload, row_range in) {
  return add_image_among<rotate_op, wrap_op, unravel_op, clamp_op, mirror_op<false>, mirror_op<true>, within_range_op,
                         within_part_op, within_slice_op>(out, step, payload, in);
}

}  // namespace ingot::inline INGOT_ABI::detail
