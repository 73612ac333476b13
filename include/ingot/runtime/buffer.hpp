// An allocation, with all that Ingot remembers of its use.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "../core/tick.hpp"
#include "history.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The device of memory that the CPU addresses.
inline constexpr int host_device = -1;

struct partial_writes;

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

/// The streams that have used memory of the caller's graph. Guarded by the ordering mutex.
struct graph_users {
  std::vector<std::shared_ptr<timeline>> lines;  // The first made the allocation.
  bool unknown = false;  // The pointer was taken with no guard, so any stream of the capture may have used it.

  void add(const std::shared_ptr<timeline>& line);
};

struct buffer;
struct distribution;
struct fault_span;

/// An array variable, as a graph or a live expression knows it. It moves with the array, and a `swap` leaves it behind.
struct variable_seat {
  explicit variable_seat(const buffer* held) : memory(held) {}

  std::atomic<const buffer*> memory;
  std::atomic<bool> is_watched = false;  // A live expression has read its memory.
};

/// Memory that arrays, views, expressions and graphs share. A derived type gives it back.
struct buffer : std::enable_shared_from_this<buffer> {
  buffer();
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;
  ~buffer();

  void* data = nullptr;
  std::size_t bytes = 0;
  int device = host_device;
  bool ordered = false;  // False for pageable memory, and for wrapped memory, which its owner orders.
  write_watch watch;
  distribution* across_ranks = nullptr;  // Only ingot/distributed.hpp sets and reads it.

  // The rest is guarded by the ordering mutex.
  history past;
  graph_users users;
  std::shared_ptr<variable_seat> seat;  // Null until a capture or `live` meets it. Void unless it names this memory.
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
