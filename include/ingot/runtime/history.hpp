// The reads and writes of one allocation that may still be in flight, and the waits that follow from them.
#pragma once

#include <memory>
#include <vector>

#include "follower.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The addresses `[begin, end)`.
struct byte_range {
  index_t begin = 0;
  index_t end = 0;

  bool empty() const { return begin >= end; }
  bool meets(byte_range other) const { return begin < other.end && other.begin < end; }
  bool touches(byte_range other) const { return begin <= other.end && other.begin <= end; }
  bool holds(byte_range other) const { return begin <= other.begin && other.end <= end; }
  byte_range hull(byte_range other) const {
    return {begin < other.begin ? begin : other.begin, end > other.end ? end : other.end};
  }
};

/// Every member function needs the ordering mutex.
class history {
 public:
  struct use {
    std::shared_ptr<timeline> line;
    moment at;
    byte_range bytes;
    bool write;

    bool conflicts(byte_range other, bool other_writes) const { return (write || other_writes) && bytes.meets(other); }
  };

  history() = default;
  history(history&&) noexcept = default;
  history& operator=(history&&) noexcept = default;
  [[gnu::noinline]] ~history() = default;

  std::vector<use>& uses() { return uses_; }

  /// Makes `line` wait for the uses that conflict with a new one.
  void order(timeline& line, byte_range bytes, bool write) {
    for (use& earlier : uses_) {
      if (earlier.conflicts(bytes, write)) line.wait_for(*earlier.line, earlier.at);
    }
  }

  /// Remembers a use that `order` has cleared, and forgets those that waiting for it would cover.
  [[gnu::noinline]] void add(const std::shared_ptr<timeline>& line, moment at, byte_range bytes, bool write) {
    const auto covered = [&](const use& earlier) {
      return bytes.holds(earlier.bytes) && (earlier.line == line ? earlier.at <= at && write >= earlier.write : write);
    };
    // Reusing an entry spares the steady state of one stream any reference counting.
    bool kept = false;
    bool gaps = false;
    for (use& earlier : uses_) {
      if (!covered(earlier)) continue;
      if (kept || earlier.line != line) {
        forget(earlier);
        gaps = true;
      } else {
        earlier.at = at;
        earlier.bytes = bytes;
        earlier.write = write;
        kept = true;
      }
    }
    if (gaps) close_gaps();
    if (!kept) append(line, at, bytes, write);
    if (uses_.size() > limit_) shorten();
  }

  /// Remembers a use, and forgets none.
  [[gnu::noinline]] void append(const std::shared_ptr<timeline>& line, moment at, byte_range bytes, bool write) {
    uses_.push_back({line, at, bytes, write});
  }

  /// Forgets the uses on a stream up to a moment.
  void forget_through(const timeline& line, moment at) {
    for (use& earlier : uses_) {
      if (earlier.line.get() == &line && earlier.at <= at) forget(earlier);
    }
    close_gaps();
  }

  /// Forgets the uses on all of a device's streams.
  void forget_device(int device) {
    for (use& earlier : uses_) {
      if (earlier.line->device() == device) forget(earlier);
    }
    close_gaps();
  }

  /// Forgets what the GPU has finished, and says whether that was everything.
  [[gnu::cold]] bool settle() {
    try {
      for (use& earlier : uses_) {
        if (earlier.line->has_passed(earlier.at)) forget(earlier);
      }
    } catch (...) {
      close_gaps();
      throw;
    }
    close_gaps();
    return uses_.empty();
  }

 private:
  static constexpr std::size_t least_limit = 64;

  /// Leaves a gap, for `close_gaps`.
  [[gnu::noinline]] static void forget(use& earlier) noexcept { earlier.line.reset(); }

  [[gnu::noinline]] void close_gaps() noexcept {
    std::size_t count = 0;
    for (use& earlier : uses_) {
      if (!earlier.line) continue;
      use& place = uses_[count++];
      place.line.swap(earlier.line);
      place.at = earlier.at;
      place.bytes = earlier.bytes;
      place.write = earlier.write;
    }
    while (uses_.size() > count) uses_.pop_back();
  }

  // Keeps a loop over many rows or streams linear. Merging old uses can only add waits, never lose one.
  [[gnu::noinline, gnu::cold]] void shorten() {
    settle();
    for (std::size_t i = 0; i < uses_.size() / 2; ++i) {
      for (std::size_t j = 0; j < i && uses_[i].line; ++j) {
        if (uses_[j].line != uses_[i].line || uses_[j].write != uses_[i].write) continue;
        uses_[j].bytes = uses_[j].bytes.hull(uses_[i].bytes);
        if (uses_[i].at > uses_[j].at) uses_[j].at = uses_[i].at;
        forget(uses_[i]);
      }
    }
    close_gaps();
    limit_ = uses_.size() + least_limit / 2;
  }

  std::vector<use> uses_;
  std::size_t limit_ = least_limit;
};

}  // namespace ingot::inline INGOT_ABI::detail
