// Copies of contiguous bytes between any two places, ordered like any other statement.
#pragma once

#include "../runtime/profiler.hpp"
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

/// Runs on the current stream of the destination's device, or else of the source's. Waits if one side is pageable. On a
/// device the two ranges must not overlap.
void move_bytes(buffer& to, void* destination, buffer& from, const void* source, std::size_t bytes);

/// The same, as a range in a profiler.
inline void copy_bytes(buffer& to, void* destination, buffer& from, const void* source, std::size_t bytes) {
  if (to.device == host_device && from.device == host_device) return move_bytes(to, destination, from, source, bytes);
  [[maybe_unused]] const profiler_range name("ingot copy of ", bytes, " bytes");
  move_bytes(to, destination, from, source, bytes);
}

/// The same into a variable.
inline void read_bytes(void* value, buffer& from, const void* source, std::size_t bytes) {
  buffer local;
  local.data = value;
  copy_bytes(local, value, from, source, bytes);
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
  return {borrow_buffer(device, std::move(lender)), const_cast<T*>(data), extents, strides};
}

}  // namespace ingot::inline INGOT_ABI::detail
