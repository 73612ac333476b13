// Making a device current for a few calls of CUDA's.
#pragma once

#include <atomic>

#include "device.hpp"
#include "driver.hpp"

namespace ingot::inline INGOT_ABI::detail {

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

}  // namespace ingot::inline INGOT_ABI::detail
