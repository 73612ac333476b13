// The functions that transfer.hpp declares.
#pragma once

#include <cstring>

#include "../runtime/pinned.hpp"
#include "../runtime/submission.hpp"
#include "transfer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a copy with host memory can stay in flight after the call. Wrapped memory that is page-locked can, as its
/// owner orders it.
inline bool is_page_locked(const buffer& memory, const void* pointer) {
  if (memory.ordered || memory.data != nullptr) return memory.ordered;
  const outside_capture allowed;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "copy");
  return attributes.type == cudaMemoryTypeHost;
}

[[gnu::noinline]] INGOT_BODY void move_bytes(buffer& to, void* destination, buffer& from, const void* source,
                                             std::size_t bytes) {
  const auto range = [&](const void* start) {
    return byte_range{reinterpret_cast<index_t>(start), reinterpret_cast<index_t>(start) + static_cast<index_t>(bytes)};
  };
  const access uses[] = {{&to, range(destination), true}, {&from, range(source), false}};
  const auto note_written = [&](bool queued) {
    const auto count = static_cast<index_t>(bytes);
    const index_t stride = 1;
    note_write(&to, destination, 1, 1, &count, &stride, queued);
  };
  if (to.device == host_device && from.device == host_device) {
    for (const access& use : uses) {
      if (use.memory->ordered) wait_for_host_access(*use.memory, use.bytes, use.write);
    }
    std::memmove(destination, source, bytes);
    return note_written(false);
  }

  const int device = to.device != host_device ? to.device : from.device;
  submission queue(device);
  const bool waits = (to.device == host_device && !is_page_locked(to, destination)) ||
                     (from.device == host_device && !is_page_locked(from, source));
  const bool peers = to.device != from.device && to.device != host_device && from.device != host_device;
  if (waits) forbid_capture("a copy with pageable host memory", queue.stream());
  if (peers) open_peer_access(from.device, to.device);
  queue.run(uses, [&](cudaStream_t stream) {
    // A copy with pageable memory blocks inside CUDA, where nothing could poll.
    if (waits) const watched_wait watched("copy", {.device = device, .stream = stream});
    // Only the peer form can stage pool memory between devices that cannot reach each other, but no graph can hold it.
    check(peers && !queue.capturing() ? cudaMemcpyPeerAsync(destination, to.device, source, from.device, bytes, stream)
                                      : cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream),
          "copy");
  });
  note_written(true);
  if (waits) queue.wait("copy");
}

}  // namespace ingot::inline INGOT_ABI::detail
