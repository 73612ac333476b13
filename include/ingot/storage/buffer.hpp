// The buffers that own or borrow memory in either space.
#pragma once

#include <memory>

#include "../core/spaces.hpp"
#include "../runtime/buffer.hpp"
#include "../runtime/device.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The space of scalars and generators, which run wherever their destination lives.
struct any_space {};

template <class... Spaces>
struct common_space {
  static constexpr bool host = (std::is_same_v<Spaces, host_space> || ...);
  static constexpr bool device = (std::is_same_v<Spaces, device_space> || ...);
  static_assert(!(host && device), "Ingot: host and device operands cannot be mixed; use to_device or to_host first");
  using type = std::conditional_t<host, host_space, std::conditional_t<device, device_space, any_space>>;
};

/// Allocates on a device, or in pageable memory for `host_device`.
std::shared_ptr<buffer> allocate(std::size_t bytes, int device);

std::shared_ptr<buffer> allocate_pinned(std::size_t bytes);

/// The caller's memory. `lender`, if any, is released with the last view.
std::shared_ptr<buffer> borrow_buffer(int device, std::shared_ptr<void> lender);

/// Where a new array of a space goes.
template <class Space>
int default_device() {
  return std::is_same_v<Space, host_space> ? host_device : current_device();
}

/// The device that holds the caller's memory, or `value_error` if a kernel could not address it.
int device_of_pointer(const char* operation, const void* pointer);

}  // namespace ingot::inline INGOT_ABI::detail
