// Asking about device memory, giving it back, and plugging in another allocator.
#pragma once

#include "pinned.hpp"
#include "pool.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

// What `cuda::mr` asks of a stream-ordered resource: from CCCL 3.1 on, and before it.
template <class R>
concept stream_first_resource = requires(R& r, void* p, std::size_t n, cudaStream_t s) {
  { r.allocate(s, n, n) } -> std::same_as<void*>;
  r.deallocate(s, p, n, n);
};
template <class R>
concept async_resource = requires(R& r, void* p, std::size_t n, cudaStream_t s) {
  { r.allocate_async(n, n, s) } -> std::same_as<void*>;
  r.deallocate_async(p, n, n, s);
};

template <class Resource>
class adapted_resource final : public memory_resource {
 public:
  explicit adapted_resource(Resource resource) : resource_(std::move(resource)) {}

  void* allocate(std::size_t bytes, cudaStream_t stream) override {
    if constexpr (stream_first_resource<Resource>) {
      return resource_.allocate(stream, bytes, alignment);
    } else {
      return resource_.allocate_async(bytes, alignment, stream);
    }
  }

  void deallocate(void* pointer, std::size_t bytes, cudaStream_t stream) override {
    if constexpr (stream_first_resource<Resource>) {
      resource_.deallocate(stream, pointer, bytes, alignment);
    } else {
      resource_.deallocate_async(pointer, bytes, alignment, stream);
    }
  }

 private:
  static constexpr std::size_t alignment = 256;  // That of `cudaMalloc`.
  Resource resource_;
};

}  // namespace detail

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
  if (const auto drop = state.drop_library_caches.load()) drop(device);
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

/// The same for a stream-ordered `cuda::mr` resource of device memory. Ingot keeps `resource` until the last of its
/// memory is back. To lend one that lives long enough, pass a reference such as `cuda::mr::async_resource_ref`.
template <class Resource>
  requires detail::stream_first_resource<Resource> || detail::async_resource<Resource>
std::shared_ptr<memory_resource> set_memory_resource(int device, Resource resource) {
  return ingot::set_memory_resource(device, std::make_shared<detail::adapted_resource<Resource>>(std::move(resource)));
}

}  // namespace ingot::inline INGOT_ABI
