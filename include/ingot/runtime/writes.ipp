// The functions that writes.hpp declares.
#pragma once

#include "watch.hpp"
#include "writes.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline]] INGOT_BODY void note_write(buffer* memory, const void* first, index_t element_bytes, int rank,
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

[[gnu::noinline]] INGOT_BODY void note_lending(buffer& memory, const void* element, std::size_t bytes) {
  INGOT_ASSERT(bytes <= sizeof(lent_element::value));
  const std::lock_guard lock(ordering().mutex);
  partial_writes& parts = parts_of_watch(memory.watch);
  lent_element& oldest = parts.lent[parts.next_lent++ % std::size(parts.lent)];
  if (has_changed(oldest)) parts.log.add(elements_of(oldest), oldest.at);
  oldest = {element, bytes, ++write_clock};
  std::memcpy(oldest.value, element, bytes);
  advance_to(memory.watch.any_at, oldest.at);
}

}  // namespace ingot::inline INGOT_ABI::detail
