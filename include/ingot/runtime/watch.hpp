// Tells an expression whether the elements that it reads have been written since it was made.
#pragma once

#include <cstring>

#include "context.hpp"

namespace ingot::inline INGOT_ABI::detail {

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

/// Needs the ordering mutex.
INGOT_COMPACT inline partial_writes& parts_of_watch(write_watch& watch) {
  if (!watch.parts) watch.parts = std::make_unique<partial_writes>();
  watch.parts->log.forget_through(largest(watch.since.load(), watch.whole_at.load()));
  return *watch.parts;
}

/// Threads that write different elements may get here in either order.
inline void advance_to(std::atomic<tick>& latest, tick now) {
  for (tick known = latest.load(); known < now && !latest.compare_exchange_weak(known, now);) continue;
}

/// Notes all that a launch of a graph writes to some memory.
inline void note_writes(buffer& memory, const std::shared_ptr<const write_log>& all) {
  if (recording* const capture = this_thread().capture) return capture->note_writes(memory, all, ++write_clock);
  if (!memory.watch.has_readers()) return;
  const tick now = ++write_clock;
  const std::lock_guard lock(ordering().mutex);
  parts_of_watch(memory.watch).log.add(all, now);
  advance_to(memory.watch.any_at, now);
}

inline element_set elements_of(const lent_element& lent) {
  return {reinterpret_cast<index_t>(lent.address), static_cast<index_t>(lent.bytes)};
}

inline bool has_changed(const lent_element& lent) {
  return lent.address != nullptr && std::memcmp(lent.address, lent.value, lent.bytes) != 0;
}

/// Whether any of some elements has been written after a time, outside a capture.
INGOT_COMPACT inline bool was_written(buffer& memory, const element_set& read, tick since) {
  if (memory.watch.any_at <= since) return false;
  if (memory.watch.whole_at > since) return true;
  const std::lock_guard lock(ordering().mutex);
  const partial_writes& parts = parts_of_watch(memory.watch);
  for (const lent_element& lent : parts.lent) {
    if (lent.at > since && elements_of(lent).meets(read) && has_changed(lent)) return true;
  }
  return parts.log.meets(read, since);
}

[[noreturn, gnu::cold]] inline void refuse_outdated_expression(const char* when) {
  fail<value_error>(when, ". Write eval(e) where it is made, to keep the old values, or live(e), to read the new ones");
}

/// Holds memory, as one more of its readers.
class watcher {
 public:
  explicit watcher(buffer& memory) : memory_(memory.shared_from_this()) { memory.watch.add_reader(); }
  watcher(watcher&&) noexcept = default;
  watcher& operator=(watcher&&) = delete;
  ~watcher() {
    if (memory_) memory_->watch.drop_reader();
  }

  buffer& operator*() const { return *memory_; }

 private:
  std::shared_ptr<buffer> memory_;
};

}  // namespace ingot::inline INGOT_ABI::detail
