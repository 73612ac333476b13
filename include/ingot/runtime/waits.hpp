// The host's waits for a stream and for a device.
#pragma once

#include "faults.hpp"
#include "watched_wait.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline]] inline void wait_for_stream(const char* operation, const timeline& line) {
  const on_device here(line.device());
  forbid_capture(operation, line.stream());
  const outside_capture allowed;
  const watched_wait watched(operation, {.device = line.device(), .stream = line.stream()});
  check(cudaStreamSynchronize(line.stream()), operation);
  report_faults(&line);
}

/// Waits for every stream of the current device, once other threads have ended their captures on it.
inline void wait_for_device(const char* operation, device_state& state) {
  const on_device here(state.device);
  forbid_capture(operation, current_queue(state.device).line->stream());
  const watched_wait watched(operation, {.device = state.device});
  const std::lock_guard no_captures(state.captures);
  check(cudaDeviceSynchronize(), operation);
}

}  // namespace ingot::inline INGOT_ABI::detail
