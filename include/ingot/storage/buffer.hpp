// The buffers that own or borrow memory in either space.
#pragma once

#include <memory>

#include "../core/spaces.hpp"
#include "../runtime/buffer.hpp"
#include "../runtime/device.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The space of scalars and generators, which run wherever their destination lives.
struct any_space {};

/// The space of what takes several ranks to evaluate, which ingot/distributed.hpp defines. Unless it is `Split` among
/// them, each rank gets all of it.
template <class Place, bool Split>
struct across;

template <class Space>
struct space_facts {
  using place = Space;
  static constexpr bool shared = false, split = false;
};
template <class Place, bool Split>
struct space_facts<across<Place, Split>> {
  using place = Place;
  static constexpr bool shared = true, split = Split;
};
template <class Space>
using place_of = typename space_facts<Space>::place;

template <class... Spaces>
struct common_space {
  static constexpr bool host = (std::is_same_v<place_of<Spaces>, host_space> || ...);
  static constexpr bool device = (std::is_same_v<place_of<Spaces>, device_space> || ...);
  static constexpr bool shared = (space_facts<Spaces>::shared || ...), split = (space_facts<Spaces>::split || ...);
  static_assert(!(host && device), "Ingot: host and device operands cannot be mixed; use to_device or to_host first");
  using place = std::conditional_t<host, host_space, std::conditional_t<device, device_space, any_space>>;
  using type = std::conditional_t<shared, across<place, split>, place>;
};

/// Allocates on a device, or in pageable memory for `host_device`.
std::shared_ptr<buffer> allocate(std::size_t bytes, int device);

std::shared_ptr<buffer> allocate_pinned(std::size_t bytes);

/// The caller's memory. `lender`, if any, is released with the last view.
std::shared_ptr<buffer> borrow_buffer(int device, std::shared_ptr<void> lender);

/// Where a new array of a space goes.
template <class Space>
int default_device() {
  return std::is_same_v<place_of<Space>, host_space> ? host_device : current_device();
}

/// The device that holds the caller's memory, or `value_error` if a kernel could not address it.
int device_of_pointer(const char* operation, const void* pointer);

}  // namespace ingot::inline INGOT_ABI::detail
