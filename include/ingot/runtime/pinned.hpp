// Page-locked host memory. Freed blocks are kept, since `cudaFreeHost` waits for the whole GPU.
#pragma once

#include <memory>
#include <vector>

#include "waits.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Guarded by the ordering mutex, and never destroyed.
INGOT_PROCESS_WIDE inline std::vector<retired_memory>& spare_pinned() {
  static auto* const blocks = new std::vector<retired_memory>;
  return *blocks;
}

/// Gives spare blocks that no copy still uses back to the system, if together they pass `allowance` bytes.
inline void trim_pinned(std::size_t allowance) {
  const outside_capture allowed;
  std::vector<retired_memory>& spare = spare_pinned();
  std::unique_lock lock(ordering().mutex);
  std::size_t total = 0;
  for (const retired_memory& block : spare) total += block.bytes;
  if (total <= allowance) return;
  const on_device here(device_with_context());
  for (std::size_t i = 0; i < spare.size();) {
    if (!spare[i].past.settle()) {
      ++i;
      continue;
    }
    std::swap(spare[i], spare.back());
    retired_memory idle = std::move(spare.back());
    spare.pop_back();
    lock.unlock();
    const cudaError_t status = cudaFreeHost(idle.data);
    lock.lock();
    if (status != cudaSuccess) spare.push_back(std::move(idle));
    check(status, "cudaFreeHost");
  }
}

class pinned_buffer : public buffer {
 public:
  explicit pinned_buffer(std::size_t size) {
    ordered = true;
    if (size == 0 || reuse(size)) return;
    const on_device here(device_with_context());
    const outside_capture allowed;
    trim_pinned(std::size_t{1} << 30);
    cudaError_t status = cudaHostAlloc(&data, size, cudaHostAllocPortable);
    if (status == cudaErrorMemoryAllocation) {
      succeeded(status);
      trim_pinned(0);
      status = cudaHostAlloc(&data, size, cudaHostAllocPortable);
    }
    check(status, text("pinned: allocating ", size, " bytes of page-locked memory").c_str());
    bytes = size;
  }

  pinned_buffer(const pinned_buffer&) = delete;
  pinned_buffer& operator=(const pinned_buffer&) = delete;
  ~pinned_buffer() {
    if (data == nullptr) return;
    quietly([&] {
      const std::lock_guard lock(ordering().mutex);
      spare_pinned().push_back({data, bytes, nullptr, std::move(past)});
      // Without an event, nothing could ever tell that a copy has finished.
      for (history::use& use : spare_pinned().back().past.uses()) use.line->event_after(use.at);
    });
  }

 private:
  bool reuse(std::size_t size) {
    const std::lock_guard lock(ordering().mutex);
    std::vector<retired_memory>& spare = spare_pinned();
    for (auto block = spare.begin(); block != spare.end(); ++block) {
      if (block->bytes < size || block->bytes / 2 > size || !block->past.settle()) continue;
      data = block->data;
      bytes = block->bytes;
      spare.erase(block);
      return true;
    }
    return false;
  }
};

/// Blocks until the host may read or write some bytes of page-locked memory.
[[gnu::noinline]] inline void wait_for_host_access(buffer& memory, byte_range bytes, bool write) {
  for (bool may_have_failed = false;; may_have_failed = true) {
    history::use pending{};
    cudaEvent_t event = nullptr;
    {
      const std::lock_guard lock(ordering().mutex);
      if (!memory.doubts.empty()) follow_doubts(memory), may_have_failed = true;
      for (history::use& use : memory.past.uses()) {
        if (!use.conflicts(bytes, write)) continue;
        event = use.line->event_after(use.at);
        pending = use;
        break;
      }
    }
    if (!pending.line) return may_have_failed ? report_faults() : void();
    const outside_capture allowed;
    if (event != nullptr) {
      const watched_wait watched("host access to pinned memory", {.device = pending.line->device(), .event = event});
      check(cudaEventSynchronize(event), "host access to pinned memory");
    }
    const std::lock_guard lock(ordering().mutex);
    memory.past.forget_through(*pending.line, pending.at);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
