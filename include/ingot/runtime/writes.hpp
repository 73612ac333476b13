// Tells an expression whether the elements that it reads have been written since it was made.
#pragma once

#include <cstring>

#include "context.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Needs the ordering mutex.
inline partial_writes& parts_of_watch(write_watch& watch) {
  if (!watch.parts) watch.parts = std::make_unique<partial_writes>();
  watch.parts->log.forget_through(largest(watch.since.load(), watch.whole_at.load()));
  return *watch.parts;
}

/// Threads that write different elements may get here in either order.
inline void advance_to(std::atomic<tick>& latest, tick now) {
  for (tick known = latest.load(); known < now && !latest.compare_exchange_weak(known, now);) continue;
}

/// Notes a write of some distinct elements. Strides count elements. A write that is `queued` may be only recorded.
[[gnu::noinline]] inline void note_write(buffer* memory, const void* first, index_t element_bytes, int rank,
                                         const index_t* extents, const index_t* strides, bool queued) {
  recording* const capture = queued ? this_thread().capture : nullptr;
  if (memory == nullptr || (capture == nullptr && !memory->watch.has_readers())) return;
  index_t bytes = element_bytes;
  for (int a = 0; a < rank; ++a) bytes *= extents[a];
  if (bytes == 0) return;
  write_watch& watch = memory->watch;
  const tick now = write_clock.fetch_add(1, std::memory_order_relaxed) + 1;
  if (capture == nullptr && bytes == static_cast<index_t>(memory->bytes)) {
    watch.whole_at.store(now, std::memory_order_relaxed);
    return watch.any_at.store(now, std::memory_order_relaxed);
  }
  element_set written{reinterpret_cast<index_t>(first), element_bytes};
  for (int a = 0; a < rank; ++a) written.add_axis(extents[a], strides[a] * element_bytes);
  if (capture != nullptr) return capture->note_write(*memory, written, now);
  const std::lock_guard lock(ordering().mutex);
  parts_of_watch(watch).log.add(written, now);
  advance_to(watch.any_at, now);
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

/// Notes that the caller has a reference to a host element, through which it may write.
[[gnu::noinline]] inline void note_lending(buffer& memory, const void* element, std::size_t bytes) {
  INGOT_ASSERT(bytes <= sizeof(lent_element::value));
  const std::lock_guard lock(ordering().mutex);
  partial_writes& parts = parts_of_watch(memory.watch);
  lent_element& oldest = parts.lent[parts.next_lent++ % std::size(parts.lent)];
  if (has_changed(oldest)) parts.log.add(elements_of(oldest), oldest.at);
  oldest = {element, bytes, ++write_clock};
  std::memcpy(oldest.value, element, bytes);
  advance_to(memory.watch.any_at, oldest.at);
}

/// Whether any of some elements has been written after a time, outside a capture.
[[gnu::noinline]] inline bool was_written(buffer& memory, const element_set& read, tick since) {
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
