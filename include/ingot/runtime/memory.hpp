// Asking about device memory, giving it back, and plugging in another allocator.
#pragma once

#include "pinned.hpp"
#include "pool.hpp"

namespace ingot::inline INGOT_ABI {

/// How a device's `total` memory is used, in bytes.
struct memory_usage {
  std::size_t total = 0;
  std::size_t free = 0;    ///< What the driver can still hand out, to anyone.
  std::size_t in_use = 0;  ///< Held by Ingot's arrays, views, expressions and graphs.
  std::size_t pooled = 0;  ///< Kept for later arrays. `trim_memory` returns it.
};

/// The use of a device's memory now. Does not wait.
inline memory_usage memory_info(int device = current_device()) {
  const detail::on_device here(detail::checked_device("memory_info", device));
  const detail::outside_capture allowed;
  detail::device_state& state = detail::state_of(device);
  memory_usage usage{.in_use = state.bytes_in_use, .pooled = detail::pooled_bytes(state)};
  detail::check(cudaMemGetInfo(&usage.free, &usage.total), "memory_info");
  return usage;
}

/// Returns a device's pooled memory to the driver. Waits for the device.
inline void trim_memory(int device) {
  const detail::on_device here(detail::checked_device("trim_memory", device));
  detail::queue& current = detail::current_queue(device);
  detail::forbid_capture("trim_memory", current.line->stream());
  detail::device_state& state = detail::state_of(device);
  for (detail::queue* owner : {&current, &state.legacy}) {
    std::shared_ptr<detail::buffer> scratch;  // Dies after the lock, which freeing it takes again.
    const std::lock_guard lock(detail::ordering().mutex);
    scratch.swap(owner->scratch);
  }
  detail::retire_deferred(state);
  detail::wait_for_device("trim_memory", state);
  detail::release_pooled(state);
}

/// Trims every device that Ingot has used, and the spare page-locked memory.
inline void trim_memory() {
  for (const std::atomic<detail::device_state*>& slot : detail::device_states()) {
    const detail::device_state* state = slot.load();
    if (state != nullptr && !detail::lacks_context(state->device)) trim_memory(state->device);
  }
  detail::trim_pinned(0);
}

/// Takes a device's later arrays and temporaries from `resource`, or from Ingot's pool again if it is null, and returns
/// the resource before it. Existing memory goes back to where it came from. A resource must not call Ingot.
inline std::shared_ptr<memory_resource> set_memory_resource(int device, std::shared_ptr<memory_resource> resource) {
  detail::device_state& state = detail::state_of(detail::checked_device("set_memory_resource", device));
  const std::lock_guard lock(detail::ordering().mutex);
  state.resource.swap(resource);
  return resource;
}

}  // namespace ingot::inline INGOT_ABI
