// A rank's rows of one field of a rule, with a deep halo on each side, as the elements of a plain array.
#pragma once

#include "../stencil/fields.hpp"
#include "array.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Calls `visit(rows, start)` for each run of rows that stands at some positions on a circle of `period` rows, and
/// which starts at the position `start`.
inline void for_each_run(row_range positions, index_t period, callback<row_range, index_t> visit) {
  while (!positions.empty()) {
    const index_t first = scalar::floored_remainder(positions.begin, period);
    const index_t count = smallest(positions.count(), period - first);
    visit({first, first + count}, positions.begin);
    positions.begin += count;
  }
}

/// It is the field's own memory, unless it crosses a periodic end. Then it is a copy.
template <class T, int N, class Place>
class slab {
 public:
  slab() = default;

  /// The `positions` are along axis 0 of the `whole` field.
  slab(const strided<T, N>& whole, row_range positions, dry_run* dry) : whole_(whole), positions_(positions) {
    if (!is_copy()) {
      elements = rows_of(whole, positions);
      return;
    }
    shape<N> extents = whole.extents;
    extents[0] = positions.count();
    const std::size_t bytes = elements.bytes_for(extents);
    if (dry != nullptr) dry->note_temporary(bytes, "a slab", "joins the rows at the two periodic ends");
    elements = elements.over(dry != nullptr ? dry->imaginary(bytes, whole.device()) : allocate(bytes, whole.device()),
                             extents);
  }

  strided<T, N> elements;

  /// These copy some positions from the field and to it, where the slab is a copy.
  void load(row_range positions) const { copy(positions, false); }
  void store(row_range positions) const { copy(positions, true); }

 private:
  static strided<T, N> rows_of(const strided<T, N>& all, row_range rows) {
    return all.through(detail::index_map(all.extents, slice(rows.begin, rows.end)));
  }

  bool is_copy() const { return positions_.begin < 0 || positions_.end > whole_.extents[0]; }

  void copy(row_range positions, bool back) const {
    if (!is_copy()) return;
    for_each_run(positions, whole_.extents[0], [&](row_range rows, index_t start) {
      const auto home = detail::as_view_in<Place>(rows_of(whole_, rows));
      const auto own = detail::as_view_in<Place>(rows_of(elements, rows.moved(start - positions_.begin - rows.begin)));
      ingot::assign(back ? home : own, back ? own : home);
    });
  }

  strided<T, N> whole_;
  row_range positions_;
};

}  // namespace ingot::inline INGOT_ABI::detail
