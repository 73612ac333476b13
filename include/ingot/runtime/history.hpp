// The reads and writes of one allocation that may still be in flight, and the waits that follow from them.
#pragma once

#include <memory>
#include <vector>

#include "../core/config.hpp"

namespace ingot::inline INGOT_ABI::detail {

class timeline;

/// A moment on a timeline: the number of the first event that is recorded after it.
using moment = std::uint64_t;

/// The moment of work that the caller has yet to queue. It is fixed when another stream takes over.
inline constexpr moment open_moment = ~moment{0};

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
  ~history();

  std::vector<use>& uses() { return uses_; }

  /// Makes `line` wait for the uses that conflict with a new one.
  void order(timeline& line, byte_range bytes, bool write);

  /// Remembers a use that `order` has cleared, and forgets those that waiting for it would cover.
  void add(const std::shared_ptr<timeline>& line, moment at, byte_range bytes, bool write);

  /// Remembers a use, and forgets none.
  void append(const std::shared_ptr<timeline>& line, moment at, byte_range bytes, bool write);

  /// Forgets the uses on a stream up to a moment.
  void forget_through(const timeline& line, moment at);

  /// Forgets the uses on all of a device's streams.
  void forget_device(int device);

  /// Forgets what the GPU has finished, and says whether that was everything.
  bool settle();

 private:
  static constexpr std::size_t least_limit = 64;

  /// Leaves a gap, for `close_gaps`.
  static void forget(use& earlier) noexcept;

  void close_gaps() noexcept;

  // Keeps a loop over many rows or streams linear. Merging old uses can only add waits, never lose one.
  void shorten();

  std::vector<use> uses_;
  std::size_t limit_ = least_limit;
};

}  // namespace ingot::inline INGOT_ABI::detail
