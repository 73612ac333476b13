// What is kept for each compiled kernel.
#pragma once

#include <atomic>

#include "../../runtime/device.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A kernel, and what each device has said about it.
struct INGOT_LIBRARY_LOCAL kernel_entry {
  struct alignas(4) facts {        // Less aligned, Clang would call libatomic for it.
    std::int16_t resident_blocks;  // Of the usual size, on one multiprocessor; 0 until the device has been asked.
    std::int16_t ptx_version;      // Of the code that was loaded, which may be older than the GPU.
  };

  const void* function;
  std::atomic<facts> known[max_devices]{};
};

}  // namespace ingot::inline INGOT_ABI::detail
