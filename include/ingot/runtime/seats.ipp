// The functions that seats.hpp declares.
#pragma once

#include "context.hpp"
#include "seats.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline]] INGOT_BODY const seat_pointer& seat_of(buffer& memory) {
  if (!memory.seat || memory.seat->memory != &memory) memory.seat = std::make_shared<variable_seat>(&memory);
  return memory.seat;
}

[[gnu::noinline]] INGOT_BODY seat_pointer seat_on_leaving(buffer* memory) noexcept {
  recording* const capture = this_thread().capture;
  if (memory == nullptr) return nullptr;
  const bool known = memory->seat && (memory->seat.use_count() > 1 || memory->seat->is_watched);
  if (!known && capture == nullptr) return nullptr;
  const std::lock_guard lock(ordering().mutex);
  if (capture != nullptr) capture->note_departure(seat_of(*memory), *memory);
  return seat_of(*memory);
}

[[gnu::noinline]] INGOT_BODY void occupy(const seat_pointer& seat, buffer* memory) noexcept {
  if (!seat) return;
  const std::lock_guard lock(ordering().mutex);
  if (memory != nullptr) {
    if (memory->seat && memory->seat->memory == memory) memory->seat->memory = nullptr;
    memory->seat = seat;
  }
  seat->memory = memory;
}

}  // namespace ingot::inline INGOT_ABI::detail
