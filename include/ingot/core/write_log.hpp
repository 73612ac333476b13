// Which elements of an allocation were written, and when. Writes that march through memory share an entry.
#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include "assert.hpp"
#include "meta.hpp"
#include "overlap.hpp"
#include "tick.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Some elements, as a `footprint` that has its own extents and strides. There is room for one axis more than an
/// array's.
struct element_set {
  index_t address = 0;
  index_t element_bytes = 0;
  int rank = 0;
  index_t extents[max_rank + 1]{};
  index_t strides[max_rank + 1]{};

  void add_axis(index_t extent, index_t stride) {
    INGOT_ASSERT(extent > 0 && rank <= max_rank);
    if (extent == 1 || stride == 0) return;
    extents[rank] = extent;
    strides[rank++] = stride;
  }

  bool meets(const element_set& other) const {
    return lowest() < other.end() && other.lowest() < end() && may_overlap(layout(), other.layout(), thorough_search);
  }

  bool operator==(const element_set&) const = default;

 private:
  footprint layout() const { return {address, element_bytes, rank, extents, strides}; }

  index_t reach(index_t direction) const {
    index_t sum = 0;
    for (int a = 0; a < rank; ++a) sum += strides[a] * direction > 0 ? (extents[a] - 1) * strides[a] : 0;
    return sum;
  }
  index_t lowest() const { return address + reach(-1); }
  index_t end() const { return address + reach(1) + element_bytes; }
};

class write_log {
 public:
  void add(const element_set& written, tick at) {
    latest_ = largest(latest_, at);
    for (std::size_t back = 1; back <= recent && back <= runs_.size(); ++back) {
      if (runs_[runs_.size() - back].absorb(written, at)) return;
    }
    if (runs_.size() >= limit_) drop_repeats();
    runs_.push_back({written, at});
  }

  /// Adds all the writes of a graph, at the time of its launch.
  void add(const std::shared_ptr<const write_log>& all, tick at) {
    latest_ = largest(latest_, at);
    for (launch& earlier : launches_) {
      if (earlier.writes == all) return void(earlier.at = at);
    }
    launches_.push_back({all, at});
  }

  /// Whether any of some elements was written after a time.
  INGOT_COMPACT bool meets(const element_set& read, tick since) const {  // NOLINT(misc-no-recursion)
    if (latest_ <= since) return false;
    for (const run& writes : runs_) {
      if (writes.last() > since && writes.after(since).meets(read)) return true;
    }
    for (const launch& earlier : launches_) {
      if (earlier.at > since && earlier.writes->meets(read, 0)) return true;
    }
    return false;
  }

  void forget_through(tick at) {
    if (at <= forgotten_) return;
    forgotten_ = at;
    std::erase_if(runs_, [&](const run& writes) { return writes.last() <= at; });
    std::erase_if(launches_, [&](const launch& earlier) { return earlier.at <= at; });
  }

  std::size_t entries() const { return runs_.size() + launches_.size(); }

 private:
  static constexpr std::size_t recent = 8;  // A loop seldom writes more parts of one array in a round.
  static constexpr std::size_t least_limit = 32;

  /// Writes of one shape, each `step` bytes and `pace` ticks after the one before.
  struct run {
    element_set first;
    tick at;
    index_t count = 1, step = 0;
    tick pace = 1;

    tick last() const { return at + (count - 1) * pace; }

    bool has_elements_of(const run& other) const {
      return first == other.first && count == other.count && step == other.step;
    }

    bool absorb(element_set written, tick now) {
      const index_t distance = written.address - first.address;
      written.address = first.address;
      if (!(written == first) || now <= last()) return false;
      if (count == 1 && distance == 0) {
        at = now;
        return true;
      }
      if (distance == 0) return false;
      if (count == 1) step = distance, pace = now - at;
      const bool continues = distance == count * step && now == at + count * pace;
      count += continues ? 1 : 0;
      return continues;
    }

    element_set after(tick since) const {
      const index_t skipped = since < at ? 0 : (since - at) / pace + 1;
      element_set all = first;
      all.address += skipped * step;
      all.add_axis(count - skipped, step);
      return all;
    }
  };

  struct launch {
    std::shared_ptr<const write_log> writes;
    tick at;
  };

  /// Keeps a time loop's log from growing: of equal runs, only the last matters.
  [[gnu::cold]] void drop_repeats() {
    // Unlike `std::sort`, this leaves nothing to compile.
    std::qsort(runs_.data(), runs_.size(), sizeof(run), [](const void* left, const void* right) {
      const run &a = *static_cast<const run*>(left), &b = *static_cast<const run*>(right);
      for (const index_t gap : {a.first.address - b.first.address, a.count - b.count, a.step - b.step,
                                a.first.extents[0] - b.first.extents[0], a.first.strides[0] - b.first.strides[0]}) {
        if (gap != 0) return gap < 0 ? -1 : 1;
      }
      return a.at == b.at ? 0 : a.at < b.at ? -1 : 1;
    });
    std::size_t kept = 0;
    for (std::size_t k = 0; k < runs_.size(); ++k) {
      if (k + 1 == runs_.size() || !runs_[k].has_elements_of(runs_[k + 1])) runs_[kept++] = runs_[k];
    }
    while (runs_.size() > kept) runs_.pop_back();
    limit_ = 2 * kept + least_limit;
  }

  std::size_t limit_ = least_limit;
  std::vector<run> runs_;
  std::vector<launch> launches_;
  tick latest_ = 0, forgotten_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
