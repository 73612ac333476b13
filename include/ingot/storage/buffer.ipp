// The functions that buffer.hpp declares.
#pragma once

#include <sys/mman.h>

#include <new>

#include "../runtime/pinned.hpp"
#include "../runtime/pool.hpp"
#include "buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

class host_buffer : public buffer {
 public:
  explicit host_buffer(std::size_t size) {
    if (size == 0) return;
    data = ::operator new(size, alignment, std::nothrow);
    if (data == nullptr) fail<out_of_memory>("out of memory on the host: asked for ", size, " bytes");
    bytes = size;
    // As NumPy does, since the faults of small pages take longer than a statement does to fill them.
    constexpr std::size_t page = 4096, large = 4 << 20;
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % page;
    if (size >= large) madvise(static_cast<char*>(data) + skipped, size - skipped, MADV_HUGEPAGE);
  }
  host_buffer(const host_buffer&) = delete;
  host_buffer& operator=(const host_buffer&) = delete;
  ~host_buffer() { ::operator delete(data, alignment); }

 private:
  static constexpr std::align_val_t alignment{128};  // All that an element can ask for.
};

struct borrowed_buffer : buffer {
  borrowed_buffer(int place, std::shared_ptr<void> keep_alive) : lender(std::move(keep_alive)) { device = place; }
  std::shared_ptr<void> lender;
};

[[gnu::noinline]] INGOT_BODY std::shared_ptr<buffer> allocate(std::size_t bytes, int device) {
  return device == host_device ? std::make_shared<host_buffer>(bytes) : allocate_device(bytes, device);
}

INGOT_BODY std::shared_ptr<buffer> allocate_pinned(std::size_t bytes) { return std::make_shared<pinned_buffer>(bytes); }

INGOT_BODY std::shared_ptr<buffer> borrow_buffer(int device, std::shared_ptr<void> lender) {
  return std::make_shared<borrowed_buffer>(device, std::move(lender));
}

INGOT_BODY int device_of_pointer(const char* operation, const void* pointer) {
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
