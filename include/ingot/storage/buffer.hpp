// The two places where memory lives, and the buffers that own or borrow it.
#pragma once

#include <memory>
#include <new>

#include "../runtime/pinned.hpp"
#include "../runtime/pool.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct host_space {};
struct device_space {};
/// The space of scalars and generators, which run wherever their destination lives.
struct any_space {};

template <class... Spaces>
struct common_space {
  static constexpr bool host = (std::is_same_v<Spaces, host_space> || ...);
  static constexpr bool device = (std::is_same_v<Spaces, device_space> || ...);
  static_assert(!(host && device), "Ingot: host and device operands cannot be mixed; use to_device or to_host first");
  using type = std::conditional_t<host, host_space, std::conditional_t<device, device_space, any_space>>;
};

class host_buffer : public buffer {
 public:
  explicit host_buffer(std::size_t size) {
    if (size == 0) return;
    data = ::operator new(size, alignment, std::nothrow);
    if (data == nullptr) fail<out_of_memory>("out of memory on the host: asked for ", size, " bytes");
    bytes = size;
  }
  host_buffer(const host_buffer&) = delete;
  host_buffer& operator=(const host_buffer&) = delete;
  ~host_buffer() { ::operator delete(data, alignment); }

 private:
  static constexpr std::align_val_t alignment{64};
};

/// The caller's memory. `lender`, if any, is released with the last view.
struct borrowed_buffer : buffer {
  borrowed_buffer(int place, std::shared_ptr<void> keep_alive) : lender(std::move(keep_alive)) { device = place; }
  std::shared_ptr<void> lender;
};

/// Allocates on a device, or in pageable memory for `host_device`.
#ifdef INGOT_PREBUILT
std::shared_ptr<buffer> allocate(std::size_t bytes, int device);
#else
INGOT_ENTRY std::shared_ptr<buffer> allocate(std::size_t bytes, int device) {
  return device == host_device ? std::make_shared<host_buffer>(bytes) : allocate_device(bytes, device);
}
#endif

/// Where a new array of a space goes.
template <class Space>
int default_device() {
  return std::is_same_v<Space, host_space> ? host_device : current_device();
}

/// The device that holds the caller's memory, or `value_error` if a kernel could not address it.
inline int device_of_pointer(const char* operation, const void* pointer) {
  if (pointer == nullptr) return current_device();
  const outside_capture allowed;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), operation);
  if (attributes.type == cudaMemoryTypeUnregistered) {
    fail<value_error>(operation, ": the pointer is to pageable host memory; use wrap_host or to_device");
  }
  return attributes.type == cudaMemoryTypeDevice ? attributes.device : current_device();
}

}  // namespace ingot::inline INGOT_ABI::detail
