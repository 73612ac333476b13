// Calls of cuSOLVER: each device's handles, on the current stream and with a workspace from the pool.
#pragma once

#include <cusolverDn.h>

#include <mutex>
#include <vector>

#include "../algorithm/library.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

inline void check_cusolver(const char* operation, cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  const char* meaning = status == CUSOLVER_STATUS_ALLOC_FAILED       ? "it is out of memory"
                        : status == CUSOLVER_STATUS_NOT_INITIALIZED  ? "it could not start"
                        : status == CUSOLVER_STATUS_INVALID_VALUE    ? "a size is past its limits"
                        : status == CUSOLVER_STATUS_ARCH_MISMATCH    ? "it does not support this GPU"
                        : status == CUSOLVER_STATUS_NOT_SUPPORTED    ? "it does not support this call"
                        : status == CUSOLVER_STATUS_EXECUTION_FAILED ? "a kernel failed"
                                                                     : "an internal error";
  const std::string message =
      labelled(operation, ": cuSOLVER reports status ", static_cast<int>(status), ": ", meaning);
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) throw out_of_memory(message);
  throw cuda_error(status == CUSOLVER_STATUS_NOT_SUPPORTED ? cudaErrorNotSupported : cudaErrorUnknown, message);
}

/// What one thread needs for a call. It is never destroyed, since the runtime may go first.
struct cusolver_handles {
  cusolverDnHandle_t handle = nullptr;
  cusolverDnParams_t params = nullptr;
  cusolver_handles* next_idle = nullptr;

  /// Makes those that are missing, on the current device.
  void complete(const char* operation) {
    if (params != nullptr) return;
    if (handle == nullptr) check_cusolver(operation, cusolverDnCreate(&handle));
    check_cusolver(operation, cusolverDnSetDeterministicMode(handle, CUSOLVER_DETERMINISTIC_RESULTS));
    check_cusolver(operation, cusolverDnCreateParams(&params));
  }
};

struct idle_cusolvers {
  std::mutex mutex;
  cusolver_handles* first = nullptr;
};

INGOT_PROCESS_WIDE inline idle_cusolvers& idle_cusolvers_of(int device) {
  static std::array<idle_cusolvers, max_devices> lists;
  return lists.at(static_cast<std::size_t>(device));
}

/// Handles that no other thread uses meanwhile. Some routines wait for the GPU, so a lock would hold up other threads.
class cusolver_loan {
 public:
  explicit cusolver_loan(int device) : idle_(idle_cusolvers_of(device)) {
    const std::lock_guard lock(idle_.mutex);
    lent_ = idle_.first != nullptr ? std::exchange(idle_.first, idle_.first->next_idle) : new cusolver_handles;
  }
  ~cusolver_loan() {
    const std::lock_guard lock(idle_.mutex);
    lent_->next_idle = std::exchange(idle_.first, lent_);
  }
  cusolver_loan(const cusolver_loan&) = delete;
  cusolver_loan& operator=(const cusolver_loan&) = delete;

  cusolver_handles& handles() const { return *lent_; }

 private:
  idle_cusolvers& idle_;
  cusolver_handles* lent_;
};

/// Calls `use(handles)`, with handles that queue on the current stream.
template <class Backend, class Use>
void with_cusolver(job<Backend>& work, const char* operation, const Use& use) {
  const submission queue(work.device());
  const outside_capture allowed;
  const cusolver_loan loan(work.device());
  loan.handles().complete(operation);
  check_cusolver(operation, cusolverDnSetStream(loan.handles().handle, library_stream(queue.stream())));
  use(std::as_const(loan.handles()));
}

/// A call's handles and workspaces.
struct cusolver_call : cusolver_handles {
  std::size_t device_bytes = 0, host_bytes = 0;
  void* device = nullptr;
  void* host = nullptr;
};

/// Host memory that work queued on a stream may use. cuSOLVER does not promise to be done with it on return.
class host_workspace {
 public:
  host_workspace(std::size_t bytes, cudaStream_t stream) : memory_(bytes), stream_(stream) {}
  /// An error that this wait meets comes from a kernel, and so lasts until the next.
  ~host_workspace() {
    if (!memory_.empty()) succeeded(cudaStreamSynchronize(stream_));
  }
  host_workspace(const host_workspace&) = delete;
  host_workspace& operator=(const host_workspace&) = delete;

  void* data() { return memory_.data(); }

 private:
  std::vector<char> memory_;
  cudaStream_t stream_;
};

/// Calls `measure(call)`, which returns a status, for the sizes of the workspaces. Then queues `run(call)` as one step.
template <class Backend, class Measure, class Run>
void call_cusolver(job<Backend>& work, const char* operation, const Measure& measure, const Run& run) {
  solvers::with_cusolver(work, operation, [&](const cusolver_handles& handles) {
    cusolver_call call{handles};
    check_cusolver(operation, measure(call));
    if (call.host_bytes != 0) work.will_wait(operation);
    call.device = detail::library_workspace(work, call.device_bytes);
    work.enqueue([&](cudaStream_t stream) {
      host_workspace on_host(call.host_bytes, stream);
      call.host = on_host.data();
      run(std::as_const(call));
    });
  });
}

}  // namespace ingot::inline INGOT_ABI::detail::solvers
