// The functions that memory.hpp declares.
#pragma once

#include "memory.hpp"
#include "pinned.hpp"
#include "pool.hpp"

namespace ingot::inline INGOT_ABI {

INGOT_BODY memory_usage memory_info(int device) {
  const detail::on_device here(detail::checked_device("memory_info", device));
  const detail::outside_capture allowed;
  detail::device_state& state = detail::state_of(device);
  memory_usage usage{.in_use = state.bytes_in_use, .pooled = detail::pooled_bytes(state)};
  detail::check(cudaMemGetInfo(&usage.free, &usage.total), "memory_info");
  return usage;
}

INGOT_BODY void trim_memory(int device) {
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
  if (const auto drop = state.drop_library_caches.load()) drop(device);
  detail::release_pooled(state);
}

INGOT_BODY void trim_memory() {
  for (const std::atomic<detail::device_state*>& slot : detail::device_states()) {
    const detail::device_state* state = slot.load();
    if (state != nullptr && !detail::lacks_context(state->device)) trim_memory(state->device);
  }
  detail::trim_pinned(0);
}

INGOT_BODY std::shared_ptr<memory_resource> set_memory_resource(int device, std::shared_ptr<memory_resource> resource) {
  detail::device_state& state = detail::state_of(detail::checked_device("set_memory_resource", device));
  const std::lock_guard lock(detail::ordering().mutex);
  state.resource.swap(resource);
  return resource;
}

}  // namespace ingot::inline INGOT_ABI
