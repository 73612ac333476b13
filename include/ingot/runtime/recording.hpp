// The memory of a graph that `capture` is recording. Its size stays linear, and the time to track it nearly so.
#pragma once

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "pool.hpp"
#include "replay.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A template, so that only a file that calls `capture` compiles its containers.
template <class Buffer = buffer, class Access = access>
class graph_recording final : public checked_recording<Buffer> {
 public:
  graph_recording(std::shared_ptr<timeline> captured, std::shared_ptr<timeline> current)
      : checked_recording<Buffer>(std::move(captured), std::move(current), nullptr) {}

  /// The graph runs in order, so what only it still holds can serve a later statement.
  std::shared_ptr<Buffer> allocate(std::size_t bytes, purpose use) override {
    const auto make = [&](std::size_t size) { return make_device_buffer(size, this->outer, use); };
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

  void hold(const Access& use) override {
    if (use.memory == nullptr) return;
    if (introduce(use.memory, false)) held_.push_back(use.memory->shared_from_this());
    if (!use.bytes.empty()) accesses_.push_back(use);
  }

  /// The reads and writes, with those that touch made one.
  std::vector<Access> merged_accesses() const {
    std::multimap<std::tuple<std::size_t, bool, decltype(Access::bytes.begin)>, Access> sorted;
    for (const Access& use : accesses_)
      sorted.insert({{known_.at(use.memory).number, use.write, use.bytes.begin}, use});
    std::vector<Access> merged;
    for (const auto& [key, next] : sorted) {
      Access* last = merged.empty() ? nullptr : &merged.back();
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
  std::vector<std::shared_ptr<Buffer>> buffers() const {
    std::vector<std::shared_ptr<Buffer>> all = held_;
    for (const loans& some : lent_) all.insert(all.end(), some.blocks.begin(), some.blocks.end());
    for (const auto& [bytes, block] : idle_) all.push_back(block);
    return all;
  }

  /// Ends the recording.
  replay_conditions conditions() {
    replay_conditions made{{}, std::move(this->reads_), {}};
    for (const auto& [memory, log] : this->logs_) {
      if (touches(memory)) made.written.push_back({memory, log});
    }
    const std::vector<std::shared_ptr<Buffer>> all = buffers();
    const std::lock_guard lock(ordering().mutex);
    for (const std::shared_ptr<Buffer>& memory : all) made.arrays.push_back({seat_of(*memory), memory.get()});
    return made;
  }

 private:
  struct known_buffer {
    std::size_t number;  // As they came, so that a launch waits in one order.
    bool is_own;
  };

  bool is_own(const Buffer* memory) const override { return touches(memory) && known_.at(memory).is_own; }
  bool touches(const Buffer* memory) const override { return known_.contains(memory); }

  /// Blocks within a factor of two in size, which may still be in use.
  struct loans {
    std::vector<std::shared_ptr<Buffer>> blocks;
    std::size_t credit = 0;
  };

  static std::size_t class_of(std::size_t bytes) { return static_cast<std::size_t>(std::bit_width(bytes)); }

  // Each allocation pays for looking at a few blocks. A long list is searched less often, and grows by a small
  // fraction in between.
  void collect(loans& some) {
    some.credit += 32;
    if (some.credit < some.blocks.size()) return;
    some.credit = 0;
    std::erase_if(some.blocks, [&](const std::shared_ptr<Buffer>& block) {
      if (block.use_count() > 1) return false;
      idle_.emplace(block->bytes, block);
      return true;
    });
  }

  bool introduce(const Buffer* memory, bool own) {
    return known_.try_emplace(memory, known_buffer{known_.size(), own}).second;
  }

  std::shared_ptr<Buffer> lend(std::shared_ptr<Buffer> block) {
    introduce(block.get(), true);
    lent_[class_of(block->bytes)].blocks.push_back(block);
    return block;
  }

  std::vector<Access> accesses_;
  std::map<const Buffer*, known_buffer> known_;
  std::vector<std::shared_ptr<Buffer>> held_;  // What was not allocated here.
  std::array<loans, 66> lent_;
  std::multimap<std::size_t, std::shared_ptr<Buffer>> idle_;
};

}  // namespace ingot::inline INGOT_ABI::detail
