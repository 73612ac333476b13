// What optional headers do around each of the host's waits for a device.
#pragma once

#include <atomic>

#include "check.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A stream, an event, or with neither all of a device.
struct wait_target {
  int device;
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
};

struct wait_hooks {
  /// Set by ingot/nccl.hpp. Polls while the wait might never end, and throws if a peer has failed.
  std::atomic<void (*)(const char* operation, const wait_target& target)> before = nullptr;
  /// Set by ingot/dlpack.hpp. Gives back the tensors whose work has finished.
  std::atomic<void (*)() noexcept> after = nullptr;
};

INGOT_PROCESS_WIDE inline constinit wait_hooks hooks_of_waits;

/// Lives around any CUDA call that blocks the host. The ordering mutex is not held.
class watched_wait {
 public:
  watched_wait(const char* operation, const wait_target& target) {
    if (const auto before = hooks_of_waits.before.load()) before(operation, target);
  }
  ~watched_wait() {
    if (const auto after = hooks_of_waits.after.load()) after();
  }
  watched_wait(const watched_wait&) = delete;
  watched_wait& operator=(const watched_wait&) = delete;
};

}  // namespace ingot::inline INGOT_ABI::detail
