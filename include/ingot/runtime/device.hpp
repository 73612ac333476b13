// Counting, describing and choosing GPUs.
#pragma once

#include <string>

#include "driver.hpp"

namespace ingot::inline INGOT_ABI {

/// The number of usable GPUs: 0, without throwing, when there is no GPU or driver. `system_report` says why.
inline int device_count() noexcept {
  int count = 0;
  return detail::succeeded(cudaGetDeviceCount(&count)) ? count : 0;
}

/// The calling thread's device, on which new arrays and streams are made.
inline int current_device() {
  int device = 0;
  detail::check(cudaGetDevice(&device), "current_device");
  return device;
}

namespace detail {

inline constexpr int max_devices = 64;

inline int checked_device(const char* operation, int device) {
  int count = 0;
  check(cudaGetDeviceCount(&count), operation);
  if (count > max_devices) count = max_devices;
  if (device < 0 || device >= count) {
    fail<device_error>(operation, ": there is no device ", device, "; the devices are 0 to ", count - 1);
  }
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "cudaDeviceGetAttribute");
  return value;
}

/// A cheaper `device_guard` for a valid device, around code that does not change the device itself.
class on_device {
 public:
  explicit on_device(int device) : previous_(current_device()), switched_(previous_ != device) {
    if (switched_) check(cudaSetDevice(device), "cudaSetDevice");
  }
  ~on_device() {
    if (switched_) succeeded(cudaSetDevice(previous_));
  }
  on_device(const on_device&) = delete;
  on_device& operator=(const on_device&) = delete;

 private:
  int previous_;
  bool switched_;
};

}  // namespace detail

/// Makes a device current, and restores the one before it when the scope ends. Throws `device_error` if there is none
/// of that number.
class [[nodiscard]] device_guard {
 public:
  [[nodiscard]] explicit device_guard(int device) : previous_(current_device()) {
    if (device != previous_)
      detail::check(cudaSetDevice(detail::checked_device("device_guard", device)), "device_guard");
  }
  ~device_guard() { detail::succeeded(cudaSetDevice(previous_)); }
  device_guard(const device_guard&) = delete;
  device_guard& operator=(const device_guard&) = delete;

 private:
  int previous_;
};

struct device_properties {
  std::string name;
  int major = 0;  ///< The compute capability is `major.minor`.
  int minor = 0;
  int multiprocessors = 0;
  std::size_t memory = 0;  ///< In bytes.
};

inline device_properties device_info(int device = current_device()) {
  cudaDeviceProp all{};
  detail::check(cudaGetDeviceProperties(&all, detail::checked_device("device_info", device)), "device_info");
  return {all.name, all.major, all.minor, all.multiProcessorCount, all.totalGlobalMem};
}

}  // namespace ingot::inline INGOT_ABI
