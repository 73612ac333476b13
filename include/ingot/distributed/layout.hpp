// Which elements of a stored term a rank computes, and where in memory it puts them.
//
//   auto g = heavy(u);                                 // 1000 rows; the first of 4 ranks owns 0:250
//   v = roll(g, 1, axis<0>) - roll(g, -1, axis<0>);    // It computes 0:251 and 999:1000 of g, as two windows
//
// Kernels find an element by its global index, so the gap between two windows takes addresses, if not memory.
#pragma once

#include <array>

#include "../graph/bounds.hpp"
#include "../runtime/cuda_error.hpp"
#include "rows.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// For each axis of a value, the indices that are read.
using axis_sets = std::array<row_set, max_rank>;

/// The windows lie apart along one axis, and have all between the first and the last index that is read of the others.
class term_layout {
 public:
  /// Gaps of more bytes get no memory.
  static constexpr index_t negligible_gaps = index_t{1} << 20;

  term_layout(const value_box& term, int element_bytes, const axis_sets& read) : hull_(term), bytes_(element_bytes) {
    double least_used = 2;
    for (int a = 0; a < hull_.rank; ++a) {
      const row_set& own = read[static_cast<std::size_t>(a)];
      hull_.begin[a] = own.hull().begin, hull_.end[a] = own.hull().end;
      const double used = static_cast<double>(own.count()) / static_cast<double>(largest<index_t>(length(a), 1));
      if (used < least_used && !has_bit(term.scanned, term.rank - 1 - a)) least_used = used, cut_ = a;
    }
    if (hull_.elements() != 0) hull_.take_in_scans();
    if (hull_.elements() * element_bytes > 0x1p56) fail<out_of_memory>("out of memory: a term has over 2^56 bytes");
    ranges_ = least_used < 1 ? read[static_cast<std::size_t>(cut_)] : row_set({hull_.begin[cut_], hull_.end[cut_]});
    if (hull_.rank == 0) ranges_ = row_set({0, 1});  // A total is one window.
    is_sparse_ = hull_.elements() * element_bytes * (1 - least_used) > negligible_gaps;
    for (int a = hull_.rank - 1; a >= 0; --a) {
      if (a != cut_ || !is_sparse_) strides_[a] = std::exchange(elements_, elements_ * largest<index_t>(length(a), 1));
    }
    if (is_sparse_) strides_[cut_] = std::exchange(elements_, elements_ * length(cut_));
  }

  bool is_sparse() const { return is_sparse_; }
  const index_t* strides() const { return strides_; }

  /// With the gaps.
  index_t bytes() const { return elements_ * bytes_; }

  /// The offsets that need memory.
  row_set used_bytes() const {
    if (!is_sparse_) return row_set({0, bytes()});
    row_set used;
    for (const row_range own : ranges_) {
      const row_range slices = own.moved(-hull_.begin[cut_]);
      used.add({slices.begin * strides_[cut_] * bytes_, slices.end * strides_[cut_] * bytes_});
    }
    return used;
  }

  /// In bytes, of the element at some indices, which need not be there.
  index_t offset_of(const index_t* indices) const {
    index_t offset = 0;
    for (int a = 0; a < hull_.rank; ++a) offset += (indices[a] - hull_.begin[a]) * strides_[a] * bytes_;
    return offset;
  }

  /// Calls `visit(origin, extents)`.
  void for_each_window(callback<const index_t*, const index_t*> visit) const {
    index_t origin[max_rank], extents[max_rank];
    for (int a = 0; a < hull_.rank; ++a) origin[a] = hull_.begin[a], extents[a] = length(a);
    for (const row_range own : ranges_) {
      origin[cut_] = own.begin, extents[cut_] = own.count();
      visit(origin, extents);
    }
  }

 private:
  index_t length(int a) const { return hull_.end[a] - hull_.begin[a]; }

  value_box hull_;
  index_t bytes_, elements_ = 1;
  int cut_ = 0;
  row_set ranges_;  // Along that axis.
  bool is_sparse_;
  index_t strides_[max_rank]{};
};

}  // namespace ingot::inline INGOT_ABI::detail
