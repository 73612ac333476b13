// Counting, describing and choosing GPUs.
#pragma once

#include <atomic>
#include <string>

#include "driver.hpp"

namespace ingot::inline INGOT_ABI {

/// The number of usable GPUs: 0, without throwing, when there is no GPU or driver. `system_report` says why.
inline int device_count() noexcept {
  int count = 0;
  return detail::succeeded(cudaGetDeviceCount(&count)) ? count : 0;
}

/// The calling thread's device, on which new arrays and streams are made.
[[gnu::noinline]] inline int current_device() {
  int device = 0;
  detail::check(cudaGetDevice(&device), "current_device");
  return device;
}

namespace detail {

inline constexpr int max_devices = 64;

[[gnu::noinline]] inline int checked_device(const char* operation, int device) {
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

/// Makes a device's primary context current. `cudaSetDevice` would also change where the thread goes once it has no
/// context, and changing that back would make a context on a device that the program may never use.
[[gnu::noinline]] inline void set_device(const char* operation, int device) {
  static std::atomic<void*> primaries[max_devices];
  const driver_calls& call = driver();
  void* context = primaries[device].load(std::memory_order_acquire);
  if (int handle = 0; context == nullptr && call.knows_contexts() && call.device_handle(&handle, device) == 0 &&
                      call.retain_primary(&context, handle) == 0)
    primaries[device].store(context, std::memory_order_release);
  if (context == nullptr || call.set_context(context) != 0) check(cudaSetDevice(device), operation);
}

/// Goes back to what `current_device` and `current_context` gave.
[[gnu::noinline]] inline void restore_device(int device, void* context) noexcept {
  if (runtime_is_gone()) return;
  const bool restored = driver().knows_contexts() && driver().set_context(context) == 0;
  if (restored && context != nullptr) return;
  // With no context, the runtime goes by the thread's last `cudaSetDevice`, which may have been inside the guard.
  if (int now = 0; !restored || !succeeded(cudaGetDevice(&now)) || now != device) succeeded(cudaSetDevice(device));
}

/// A cheaper `device_guard` for a valid device, around code that does not change the device itself. Nearly every call
/// of the runtime needs one, since it makes a context on the runtime's current device if the thread has none.
class on_device {
 public:
  [[gnu::noinline]] explicit on_device(int device) : previous_(current_device()), switched_(previous_ != device) {
    if (!switched_) return;
    context_ = current_context();
    set_device("cudaSetDevice", device);
  }
  ~on_device() {
    if (switched_) restore_device(previous_, context_);
  }
  on_device(const on_device&) = delete;
  on_device& operator=(const on_device&) = delete;

 private:
  int previous_;
  bool switched_;
  void* context_ = nullptr;
};

/// For a destructor: calls `release`, which must not throw, with a device current if that can be arranged.
template <class Release>
void release_on(int device, const Release& release) noexcept {
  try {
    const on_device here(device);
    release();
  } catch (...) {
    release();
  }
}

/// For a call that any context can serve: the current device, unless it has no context and another has.
inline int device_with_context() {
  const int current = current_device();
  if (current_context() != nullptr || !lacks_context(current)) return current;
  for (int device = 0, count = device_count(); device < count; ++device) {
    if (!lacks_context(device)) return device;
  }
  return current;
}

}  // namespace detail

/// Makes a device current, and restores the device and the context before it when the scope ends. Throws `device_error`
/// if there is none of that number.
class [[nodiscard]] device_guard {
 public:
  [[nodiscard]] explicit device_guard(int device) : previous_(current_device()), context_(detail::current_context()) {
    if (device != previous_) detail::set_device("device_guard", detail::checked_device("device_guard", device));
  }
  ~device_guard() { detail::restore_device(previous_, context_); }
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
inline device_properties device_info(int device = current_device()) {
  cudaDeviceProp all{};
  detail::check(cudaGetDeviceProperties(&all, detail::checked_device("device_info", device)), "device_info");
  return {all.name, all.major, all.minor, all.multiProcessorCount, all.totalGlobalMem};
}

}  // namespace ingot::inline INGOT_ABI
