// Which array variable holds which memory, so that a graph can tell when its arrays have been replaced or swapped.
#pragma once

#include "context.hpp"

namespace ingot::inline INGOT_ABI::detail {

using seat_pointer = std::shared_ptr<variable_seat>;

/// The seat of the variable that holds some memory, made now if it has none. Needs the ordering mutex.
inline const seat_pointer& seat_of(buffer& memory) {
  if (!memory.seat || memory.seat->memory != &memory) memory.seat = std::make_shared<variable_seat>(&memory);
  return memory.seat;
}

/// The seat that an array has as its memory leaves it: null, unless a graph knows or is getting to know that memory.
inline seat_pointer seat_on_leaving(buffer* memory) noexcept {
  recording* const capture = this_thread().capture;
  if (memory == nullptr || (capture == nullptr && (!memory->seat || memory->seat.use_count() == 1))) return nullptr;
  const std::lock_guard lock(ordering().mutex);
  if (capture != nullptr) capture->note_departure(seat_of(*memory), *memory);
  return seat_of(*memory);
}

/// Gives a variable's seat other memory, or none. With no seat, the variable takes over that of the memory.
inline void occupy(const seat_pointer& seat, buffer* memory) noexcept {
  if (!seat) return;
  const std::lock_guard lock(ordering().mutex);
  if (memory != nullptr) {
    if (memory->seat && memory->seat->memory == memory) memory->seat->memory = nullptr;
    memory->seat = seat;
  }
  seat->memory = memory;
}

}  // namespace ingot::inline INGOT_ABI::detail
