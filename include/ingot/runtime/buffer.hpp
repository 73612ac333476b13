// An allocation, with all that Ingot remembers of its use.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "../core/write_log.hpp"
#include "history.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The device of memory that the CPU addresses.
inline constexpr int host_device = -1;

/// It advances with each write to memory that an expression reads, and at the start of each capture.
INGOT_PROCESS_WIDE inline constinit std::atomic<tick> write_clock = 1;

/// An element that `at` has handed out, which shows a write only by a change of its value.
struct lent_element {
  const void* address = nullptr;
  std::size_t bytes = 0;
  tick at = 0;
  unsigned char value[16]{};
};

/// Guarded by the ordering mutex.
struct partial_writes {
  write_log log;
  lent_element lent[4];
  unsigned next_lent = 0;
};

/// The writes that the expressions which read an allocation have to know of. With no such expression, none is kept.
struct write_watch {
  std::atomic<int> readers = 0;
  std::atomic<tick> since = 0;     // No reader is older.
  std::atomic<tick> any_at = 0;    // The last write.
  std::atomic<tick> whole_at = 0;  // The last write of every byte.
  std::unique_ptr<partial_writes> parts;

  void add_reader() {
    const tick now = write_clock.load(std::memory_order_relaxed);
    if (readers.fetch_add(1, std::memory_order_relaxed) == 0) since.store(now, std::memory_order_relaxed);
  }
  void drop_reader() { readers.fetch_sub(1, std::memory_order_relaxed); }
  bool has_readers() const { return readers.load(std::memory_order_relaxed) != 0; }
};

struct buffer;
struct fault_span;

/// An array variable, as a graph knows it. It moves with the array, and a `swap` leaves it behind.
struct variable_seat {
  explicit variable_seat(const buffer* held) : memory(held) {}

  std::atomic<const buffer*> memory;
};

/// Memory that arrays, views, expressions and graphs share. A derived type gives it back.
struct buffer : std::enable_shared_from_this<buffer> {
  buffer() = default;
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;
  [[gnu::noinline]] ~buffer() = default;

  void* data = nullptr;
  std::size_t bytes = 0;
  int device = host_device;
  bool ordered = false;  // False for pageable memory, and for wrapped memory, which its owner orders.
  write_watch watch;

  // The rest is guarded by the ordering mutex.
  history past;
  graph_users users;
  std::shared_ptr<variable_seat> seat;              // Null until a capture meets it. Void unless it names this memory.
  std::vector<std::shared_ptr<fault_span>> doubts;  // The work that wrote it, if that may have met a bad index.

  /// Whether it was allocated in the caller's own capture.
  bool of_graph() const { return !users.lines.empty(); }

  byte_range whole() const {
    const auto begin = reinterpret_cast<index_t>(data);
    return {begin, begin + static_cast<index_t>(bytes)};
  }
};

/// One read or write by a statement.
struct access {
  buffer* memory;
  byte_range bytes;
  bool write;
};

}  // namespace ingot::inline INGOT_ABI::detail
