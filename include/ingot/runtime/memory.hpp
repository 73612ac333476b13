// Asking about device memory, giving it back, and plugging in another allocator.
#pragma once

#include <concepts>
#include <memory>

#include "device.hpp"

namespace ingot::inline INGOT_ABI {

/// An allocator of device memory for `set_memory_resource`. Both calls are ordered on `stream`, as `cudaMallocAsync`
/// and `cudaFreeAsync` are, and are made with the resource's device current, from any thread.
class INGOT_PROCESS_WIDE memory_resource {
 public:
  virtual ~memory_resource() = default;
  /// Returns memory aligned to 16 bytes or more. When there is none, returns null or throws `std::bad_alloc`.
  virtual void* allocate(std::size_t bytes, cudaStream_t stream) = 0;
  /// Takes back what `allocate` gave for that many bytes. The stream may be another.
  virtual void deallocate(void* pointer, std::size_t bytes, cudaStream_t stream) = 0;
};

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
memory_usage memory_info(int device = current_device());

/// Returns a device's pooled memory to the driver. Waits for the device.
void trim_memory(int device);

/// Trims every device that Ingot has used, and the spare page-locked memory.
void trim_memory();

/// Takes a device's later arrays and temporaries from `resource`, or from Ingot's pool again if it is null, and returns
/// the resource before it. Existing memory goes back to where it came from. A resource must not call Ingot.
std::shared_ptr<memory_resource> set_memory_resource(int device, std::shared_ptr<memory_resource> resource);

/// The same for a stream-ordered `cuda::mr` resource of device memory. Ingot keeps `resource` until the last of its
/// memory is back. To lend one that lives long enough, pass a reference such as `cuda::mr::async_resource_ref`.
template <class Resource>
  requires detail::stream_first_resource<Resource> || detail::async_resource<Resource>
std::shared_ptr<memory_resource> set_memory_resource(int device, Resource resource) {
  return ingot::set_memory_resource(device, std::make_shared<detail::adapted_resource<Resource>>(std::move(resource)));
}

}  // namespace ingot::inline INGOT_ABI
