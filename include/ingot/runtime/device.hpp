// Counting, describing and choosing GPUs.
#pragma once

#include <string>

#include "cuda_error.hpp"

namespace ingot::inline INGOT_ABI {

/// The number of usable GPUs: 0, without throwing, when there is no GPU or driver. `system_report` says why.
int device_count() noexcept;

/// The calling thread's device, on which new arrays and streams are made.
int current_device();

namespace detail {

inline constexpr int max_devices = 64;

int checked_device(const char* operation, int device);

}  // namespace detail

/// Makes a device current, and restores the device and the context before it when the scope ends. Throws `device_error`
/// if there is none of that number.
class [[nodiscard]] device_guard {
 public:
  [[nodiscard]] explicit device_guard(int device);
  ~device_guard();
  device_guard(const device_guard&) = delete;
  device_guard& operator=(const device_guard&) = delete;

 private:
  int previous_;
  void* context_;
};

/// A GPU's `name`, compute capability `major.minor`, number of `multiprocessors` and memory.
struct device_properties {
  std::string name;
  int major = 0;  ///< The compute capability is `major.minor`.
  int minor = 0;
  int multiprocessors = 0;
  std::size_t memory = 0;  ///< In bytes.
};

/// Describes a GPU. Throws `device_error` if there is none of that number.
device_properties device_info(int device = current_device());

}  // namespace ingot::inline INGOT_ABI
