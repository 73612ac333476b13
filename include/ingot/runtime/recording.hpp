// The memory of a graph that `capture` is recording. Its size, and the time to keep track of it, stay linear.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "history.hpp"

namespace ingot::inline INGOT_ABI::detail {

class recorded_memory {
 public:
  /// Memory for a new array or temporary. The graph runs in order, so what only it still holds can serve a later
  /// statement. Otherwise `make(size)` allocates.
  template <class Make>
  std::shared_ptr<buffer> allocate(std::size_t bytes, const Make& make) {
    if (bytes == 0) return make(bytes);
    const std::size_t middle = class_of(bytes);
    for (std::size_t c = middle - 1; c <= middle + 1; ++c) collect(lent_[c]);

    const auto fit = idle_.lower_bound(bytes);
    // A small array that lives on must not tie up a large block.
    if (fit != idle_.end() && fit->first / 2 <= bytes) return lend(std::move(idle_.extract(fit).mapped()));
    // Temporaries that keep growing get room to grow, so that their blocks form a geometric series.
    const std::size_t outgrown = fit == idle_.begin() ? 0 : std::prev(fit)->first;
    if (const std::size_t roomy = outgrown + outgrown / 2; roomy > bytes) {
      try {
        return lend(make(roomy));
      } catch (const out_of_memory&) {  // NOLINT(bugprone-empty-catch): the exact size may still fit.
      }
    }
    return lend(make(bytes));
  }

  /// Notes a read or write, and keeps its memory alive.
  void hold(const access& use) {
    if (use.memory == nullptr) return;
    if (introduce(use.memory)) held_.push_back(use.memory->shared_from_this());
    if (!use.bytes.empty()) accesses_.push_back(use);
  }

  /// The reads and writes, with those that touch made one.
  std::vector<access> merged_accesses() {
    const auto key = [&](const access& a) { return std::tuple(known_.at(a.memory), a.write, a.bytes.begin); };
    std::sort(accesses_.begin(), accesses_.end(), [&](const access& a, const access& b) { return key(a) < key(b); });
    std::vector<access> merged;
    for (const access& next : accesses_) {
      access* last = merged.empty() ? nullptr : &merged.back();
      if (last != nullptr && last->memory == next.memory && last->write == next.write &&
          last->bytes.touches(next.bytes)) {
        last->bytes = last->bytes.hull(next.bytes);
      } else {
        merged.push_back(next);
      }
    }
    return merged;
  }

  /// All that the graph must keep alive.
  std::vector<std::shared_ptr<buffer>> buffers() const {
    std::vector<std::shared_ptr<buffer>> all = held_;
    for (const loans& some : lent_) all.insert(all.end(), some.blocks.begin(), some.blocks.end());
    for (const auto& [bytes, block] : idle_) all.push_back(block);
    return all;
  }

 private:
  /// Blocks within a factor of two in size, which may still be in use.
  struct loans {
    std::vector<std::shared_ptr<buffer>> blocks;
    std::size_t credit = 0;
  };

  static std::size_t class_of(std::size_t bytes) { return static_cast<std::size_t>(std::bit_width(bytes)); }

  // Each allocation pays for looking at a few blocks. A long list is searched less often, and grows by a small
  // fraction in between.
  void collect(loans& some) {
    some.credit += 32;
    if (some.credit < some.blocks.size()) return;
    some.credit = 0;
    std::erase_if(some.blocks, [&](const std::shared_ptr<buffer>& block) {
      if (block.use_count() > 1) return false;
      idle_.emplace(block->bytes, block);
      return true;
    });
  }

  bool introduce(const buffer* memory) { return known_.try_emplace(memory, known_.size()).second; }

  std::shared_ptr<buffer> lend(std::shared_ptr<buffer> block) {
    introduce(block.get());
    lent_[class_of(block->bytes)].blocks.push_back(block);
    return block;
  }

  std::vector<access> accesses_;
  std::unordered_map<const buffer*, std::size_t> known_;  // Numbered as they came, so that a launch waits in one order.
  std::vector<std::shared_ptr<buffer>> held_;             // What was not allocated here.
  std::array<loans, 66> lent_;
  std::multimap<std::size_t, std::shared_ptr<buffer>> idle_;
};

}  // namespace ingot::inline INGOT_ABI::detail
