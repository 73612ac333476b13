// Copies of contiguous bytes between any two places, ordered like any other statement.
#pragma once

#include <cstring>

#include "strided.hpp"

// Without nvcc only contiguous device memory can move. The two versions must not share a name, or the linker picks one.
#ifdef __CUDACC__
#define INGOT_DETAIL_COMPILER with_kernels
#else
#define INGOT_DETAIL_COMPILER without_kernels
#endif

namespace ingot::inline INGOT_ABI::detail {

inline namespace INGOT_DETAIL_COMPILER {
/// As a default template argument, it keeps the two versions of a member function apart.
struct this_compiler {};
}  // namespace INGOT_DETAIL_COMPILER

/// Whether a copy with host memory can stay in flight after the call. Wrapped memory that is page-locked can, as its
/// owner orders it.
inline bool is_page_locked(const buffer& memory, const void* pointer) {
  if (memory.ordered || memory.data != nullptr) return memory.ordered;
  const outside_capture allowed;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "copy");
  return attributes.type == cudaMemoryTypeHost;
}

/// Runs on the current stream of the destination's device, or else of the source's. Waits if one side is pageable. On a
/// device the two ranges must not overlap.
[[gnu::noinline]] inline void copy_bytes(buffer& to, void* destination, buffer& from, const void* source,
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

  [[maybe_unused]] const profiler_range name("ingot copy of ", bytes, " bytes");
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

/// Other programs take any byte but 0 as true, while a C++ `bool` must be 0 or 1. Leaves other types alone.
template <class T>
void normalise_bools([[maybe_unused]] T* on_host, [[maybe_unused]] index_t count) {
  if constexpr (std::is_same_v<T, bool>) {
    auto* const bytes = reinterpret_cast<unsigned char*>(on_host);
    for (index_t i = 0; i < count; ++i) bytes[i] = bytes[i] != 0;
  }
}

/// Both are contiguous and of one size.
template <class T, int N, int M>
void copy_contiguous(const strided<T, N>& to, const strided<T, M>& from) {
  if (const auto count = static_cast<std::size_t>(from.extents.elements()); count != 0) {
    copy_bytes(*to.owner, to.data, *from.owner, from.data, count * sizeof(T));
    // Any other memory may still have the copy in flight.
    const bool own_pageable = to.device() == host_device && to.owner->data != nullptr && !to.owner->ordered;
    if (own_pageable) detail::normalise_bools(to.data, from.extents.elements());
  }
}

/// A copy of contiguous elements in new memory on a device, or on the host for `host_device`.
template <class T, int N>
strided<T, N> duplicate(const strided<T, N>& from, int device) {
  const auto made = strided<T, N>::allocate(from.extents, device);
  detail::copy_contiguous(made, from);
  return made;
}

/// The caller's elements, which it keeps alive.
template <class T, int N>
strided<T, N> borrow(const T* data, const shape<N>& extents, const shape<N>& strides, int device,
                     std::shared_ptr<void> lender = nullptr) {
  return {std::make_shared<borrowed_buffer>(device, std::move(lender)), const_cast<T*>(data), extents, strides};
}

}  // namespace ingot::inline INGOT_ABI::detail
