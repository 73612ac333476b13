// The functions that thread.hpp declares.
#pragma once

#include "pinned.hpp"
#include "submission.hpp"
#include "thread.hpp"

namespace ingot::inline INGOT_ABI::detail {

INGOT_BODY bool is_recording() {
  const thread_state& own = this_thread();
  return own.capture != nullptr || (own.guards != nullptr && is_capturing(own.guards->chosen->line->stream()));
}

INGOT_BODY bool is_recording_on(int device) { return submission(device).capturing(); }

INGOT_BODY void forbid_capture_on(int device, const char* operation) {
  if (device != host_device) forbid_capture(operation, current_queue(device).line->stream());
}

INGOT_BODY void wait_for_current_stream(int device, const char* operation) { submission(device).wait(operation); }

INGOT_BODY void queue_in_order(int device, std::span<const access> accesses, callback<cudaStream_t> work) {
  submission(device).run(accesses, work);
}

INGOT_BODY int multiprocessors_on(int device) {
  const on_device here(device);
  return multiprocessors_of(current_queue(device).line->stream(), device);
}

[[gnu::noinline]] INGOT_BODY void hand_to_caller(const access& use) {
  if (use.memory->device == host_device) return wait_for_host_access(*use.memory, use.bytes, use.write);
  submission(use.memory->device).hand_over(use);
}

INGOT_BODY void report_doubts(buffer& memory) {
  {
    const std::lock_guard lock(ordering().mutex);
    follow_doubts(memory);
  }
  report_faults();
}

INGOT_BODY void note_rebinding(const void* view, buffer* memory, std::uint64_t from, std::uint64_t to) {
  this_thread().capture->note_rebinding(view, memory, from, to);
}

INGOT_BODY void forget_view(const void* view) noexcept {
  if (recording* const capture = this_thread().capture) capture->forget_view(view);
}

}  // namespace ingot::inline INGOT_ABI::detail
