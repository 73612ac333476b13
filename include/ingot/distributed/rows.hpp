// Ranges and sets of rows, and which of a view's rows lie in a rank's share.
#pragma once

#include <algorithm>
#include <compare>
#include <utility>
#include <vector>

#include "../core/divider.hpp"
#include "../core/meta.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The indices `[begin, end)`.
struct row_range {
  index_t begin = 0, end = 0;

  bool empty() const { return begin >= end; }
  index_t count() const { return empty() ? 0 : end - begin; }
  row_range within(row_range other) const { return {largest(begin, other.begin), smallest(end, other.end)}; }
  row_range moved(index_t by) const { return {begin + by, end + by}; }
  auto operator<=>(const row_range&) const = default;
};

/// Indices, as rising ranges that neither touch nor are empty.
class row_set {
 public:
  row_set() = default;
  explicit row_set(row_range only) { add(only); }

  auto begin() const { return ranges_.begin(); }
  auto end() const { return ranges_.end(); }
  bool empty() const { return ranges_.empty(); }

  row_range hull() const { return empty() ? row_range{} : row_range{ranges_.front().begin, ranges_.back().end}; }

  index_t count() const {
    index_t sum = 0;
    for (const row_range own : ranges_) sum += own.count();
    return sum;
  }

  void add(row_range more) {
    if (more.empty()) return;
    const auto first = std::ranges::lower_bound(ranges_, more.begin, {}, &row_range::end);
    auto last = first;
    for (; last != ranges_.end() && last->begin <= more.end; ++last)
      more = {smallest(more.begin, last->begin), largest(more.end, last->end)};
    ranges_.insert(ranges_.erase(first, last), more);
  }

  void add(const row_set& more) {
    for (const row_range own : more) add(own);
  }

  void remove(row_range gone) {
    if (gone.empty()) return;
    const auto first = std::ranges::upper_bound(ranges_, gone.begin, {}, &row_range::end);
    const auto last = std::ranges::lower_bound(ranges_, gone.end, {}, &row_range::begin);
    if (first >= last) return;
    const row_range before{first->begin, gone.begin}, after{gone.end, std::prev(last)->end};
    ranges_.erase(first, last);
    add(before), add(after);
  }

  /// Calls `visit` with each part of a range that the set lacks.
  template <class Visit>
  void for_each_gap(row_range among, const Visit& visit) const {
    for (const row_range own : ranges_) {
      if (const row_range gap = among.within({among.begin, own.begin}); !gap.empty()) visit(gap);
      among.begin = largest(among.begin, own.end);
    }
    if (!among.empty()) visit(among);
  }

 private:
  std::vector<row_range> ranges_;
};

/// Index `i` below `count` goes with row `first + i * step` of an array.
struct row_map {
  index_t first, step, count;

  /// The indices whose rows are among some.
  row_range indices_of(row_range rows) const {
    if (step == 0) return {0, first >= rows.begin && first < rows.end ? count : 0};
    const row_range distance = step > 0 ? rows.moved(-first) : row_range{first - rows.end + 1, first - rows.begin + 1};
    const auto reaching = [&](index_t far) {
      return smallest(divide_up(largest<index_t>(far, 0), magnitude(step)), count);
    };
    return {reaching(distance.begin), reaching(distance.end)};
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
