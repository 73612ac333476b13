// Which elements of each value a statement needs, so that what it stores or evaluates first is computed only there.
//
//   auto g = heavy(u);                              // 100 elements, of which 10 to 21 are needed
//   y = g(slice(10, 20)) + g(slice(12, 22));
#pragma once

#include "values.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A value's extents, and along each axis a range that holds all the indices that are read. Only an empty axis has an
/// empty range, since an idle thread may read the nearest element.
struct value_box {
  int rank;
  unsigned scanned;  // The axes, from the last, along which some scan in it runs. It is computed along all of those.
  bool is_needed;
  index_t extents[max_rank], begin[max_rank], end[max_rank];

  /// Those that are needed, which may be too many for an integer.
  double elements() const {
    double count = 1;
    for (int a = 0; a < rank; ++a) count *= static_cast<double>(end[a] - begin[a]);
    return count;
  }

  void take_in_scans() {
    for (int a = 0; a < rank; ++a) {
      if (has_bit(scanned, rank - 1 - a)) begin[a] = 0, end[a] = extents[a];
    }
  }

  /// The elements that a destination takes. With no `origin`, they start at 0.
  static value_box window(int rank, const index_t* origin, const index_t* extents) {
    value_box made{rank, 0, true, {}, {}, {}};
    for (int a = 0; a < rank; ++a) {
      made.begin[a] = origin != nullptr ? origin[a] : 0;
      made.end[a] = made.begin[a] + extents[a];
    }
    return made;
  }
};

class value_bounds {
 public:
  bool is_known() const { return boxes_.size() != 0; }
  const value_box& operator[](int value) const { return boxes_[value]; }

  /// Finds the extents of the first `count` values, of which nothing is needed yet.
  INGOT_COMPACT void measure(const value_graph& values, int count) {
    boxes_.assign(count, value_box{});
    for (int v = 0; v < count; ++v) {
      if (values[v].step != nullptr) measure(values, v, *values[v].step, boxes_[v]);
    }
  }

  /// Needs the elements of a root that a destination takes.
  void need(int root, int rank, const index_t* origin, const index_t* extents) {
    need_last_axes(root, value_box::window(rank, origin, extents));
  }

  /// Takes what is needed from the roots down to the leaves.
  INGOT_COMPACT void spread(const value_graph& values) {
    for (int v = boxes_.size() - 1; v >= 0; --v) {
      value_box& own = boxes_[v];
      if (!own.is_needed) continue;
      own.take_in_scans();
      for (int k = 0; k < values[v].step->arity; ++k) need_last_axes(values.arg(v, k), read_by(values, v, own, k));
    }
  }

  /// What a box of value `v` reads of its `k`th operand. It may have more axes than that, and reach past its ends.
  value_box read_by(const value_graph& values, int v, const value_box& own, int k) const {
    const step_facts& step = *values[v].step;
    const bool broadcasts =
        step.kind == step_kind::apply || step.kind == step_kind::scan || (step.kind == step_kind::gather && k > 0);
    return broadcasts ? own : below(step, values[v].payload, own, boxes_[values.arg(v, k)]);
  }

 private:
  void measure(const value_graph& values, int v, const step_facts& step, value_box& own) const {
    if (step.kind >= step_kind::segments) {
      own.rank = values.extents_of(v, own.extents);
    } else if (step.kind == step_kind::apply || step.kind == step_kind::gather) {
      // A gather has the extents of its coordinates.
      own.rank = step.rank;
      for (int k = 0; k < step.arity && step.kind == step_kind::apply; ++k)
        own.rank = largest(own.rank, boxes_[values.arg(v, k)].rank);
      for (index_t& extent : own.extents) extent = 1;
      for (int k = step.kind == step_kind::gather ? 1 : 0; k < step.arity; ++k) {
        const value_box& operand = boxes_[values.arg(v, k)];
        for (int a = 0; a < operand.rank; ++a) {
          if (operand.extents[a] != 1) own.extents[a + own.rank - operand.rank] = operand.extents[a];
        }
      }
    } else {
      own.rank = step.rank;
      const index_t* extents = step.kind == step_kind::leaf ? values[v].extents() : values[v].payload;
      for (int a = 0; a < own.rank; ++a) own.extents[a] = extents[a];
    }
    own.scanned = scanned_axes(values, v, step, own.rank);
  }

  /// The scans under a gather or segments are materialised.
  unsigned scanned_axes(const value_graph& values, int v, const step_facts& step, int rank) const {
    if (step.kind == step_kind::segments) return low_bits(rank);
    unsigned mask = step.kind == step_kind::scan ? 1U << (rank - 1 - std::countr_zero(step.axes)) : 0;
    if (step.kind != step_kind::view && step.kind != step_kind::reduce) {
      for (int k = step.kind == step_kind::gather ? 1 : 0; k < step.arity; ++k)
        mask |= boxes_[values.arg(v, k)].scanned;
      return mask;
    }
    const value_box& operand = boxes_[values.arg(v, 0)];
    for (int a = 0, kept = 0; a < operand.rank; ++a) {
      const unsigned own = step.kind == step_kind::view ? mask_at(step.follows, a)
                           : has_bit(step.axes, a)      ? 0
                                                        : 1U << kept++;
      for (int r = 0; r < rank && has_bit(operand.scanned, operand.rank - 1 - a); ++r)
        mask |= has_bit(own, r) ? 1U << (rank - 1 - r) : 0;
    }
    return mask;
  }

  /// What a view, a gather, a reduction or segments read of their first operand.
  static value_box below(const step_facts& step, const index_t* payload, const value_box& own, value_box operand) {
    for (int a = 0, kept = 0; a < operand.rank; ++a) {
      index_t &begin = operand.begin[a] = 0, &end = operand.end[a] = operand.extents[a];
      if (step.kind == step_kind::reduce && !has_bit(step.axes, a)) {
        begin = own.begin[kept], end = own.end[kept++];
      } else if (step.kind == step_kind::gather && mask_at(step.follows, a) != 0) {
        const int r = std::countr_zero(mask_at(step.follows, a));
        const index_t start = has_bit(step.checked, a) ? payload[operand.rank] : 0;
        begin = own.begin[r] - start, end = own.end[r] - start;
      } else if (step.kind == step_kind::view) {
        const index_t* steps = payload + own.rank + operand.rank + index_t{a} * own.rank;
        begin = payload[own.rank + a], end = begin + 1;
        for (int r = 0; r < own.rank; ++r) {
          if (own.extents[r] <= 1) continue;
          const index_t first = steps[r] * own.begin[r], last = steps[r] * (own.end[r] - 1);
          begin += smallest(first, last), end += largest(first, last);
        }
      }
    }
    return operand;
  }

  void need_last_axes(int value, const value_box& wanted) {
    value_box& own = boxes_[value];
    INGOT_ASSERT(own.rank <= wanted.rank);
    for (int a = 0, w = wanted.rank - own.rank; a < own.rank; ++a, ++w) {
      const index_t begin = largest<index_t>(0, smallest(wanted.begin[w], own.extents[a] - 1));
      const index_t end = smallest(largest(wanted.end[w], begin + 1), own.extents[a]);
      own.begin[a] = own.is_needed ? smallest(own.begin[a], begin) : begin;
      own.end[a] = own.is_needed ? largest(own.end[a], end) : end;
    }
    own.is_needed = true;
  }

  table<value_box, 1> boxes_;
};

}  // namespace ingot::inline INGOT_ABI::detail
