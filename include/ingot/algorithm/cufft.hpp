// Calls of cuFFT: each device's plans, run on the current stream and with a workspace from the pool.
#pragma once

#include <cufft.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "fourier.hpp"

namespace ingot::inline INGOT_ABI::detail::fourier {

inline void check_cufft(const char* operation, cufftResult status) {
  if (status == CUFFT_SUCCESS) return;
  const bool unsupported = status == CUFFT_INVALID_SIZE || status == CUFFT_NOT_SUPPORTED;
  const char* meaning = status == CUFFT_ALLOC_FAILED   ? "it is out of memory; trim_memory returns what the pool holds"
                        : unsupported                  ? "it does not support this size"
                        : status == CUFFT_SETUP_FAILED ? "it could not start"
                        : status == CUFFT_EXEC_FAILED  ? "a kernel failed"
                                                       : "an internal error";
  const std::string message = text(operation, ": cuFFT reports status ", static_cast<int>(status), ": ", meaning);
  if (status == CUFFT_ALLOC_FAILED) throw out_of_memory(message);
  throw cuda_error(unsupported ? cudaErrorNotSupported : cudaErrorUnknown, message);
}

/// A plan with no workspace of its own, so that any stream can use it. Its device is current.
class plan {
 public:
  plan(const char* operation, const problem& wanted, bool capturing) : task(wanted) {
    check_cufft(operation, cufftCreate(&handle_));
    const cufftResult status = prepare();
    if (status != CUFFT_SUCCESS) cufftDestroy(handle_);
    if (status == CUFFT_INTERNAL_ERROR && capturing) {
      fail<device_error>(operation,
                         ": cuFFT cannot plan a length with a large prime factor inside a capture; run the "
                         "same transform once before it");
    }
    check_cufft(operation, status);
  }
  ~plan() { cufftDestroy(handle_); }
  plan(const plan&) = delete;
  plan& operator=(const plan&) = delete;

  std::size_t workspace_bytes() const { return workspace_bytes_; }

  void run(const char* operation, bool inverse, void* from, void* to, void* workspace, cudaStream_t stream) {
    const std::lock_guard lock(mutex_);
    check_cufft(operation, cufftSetStream(handle_, library_stream(stream)));
    check_cufft(operation, cufftSetWorkArea(handle_, workspace));
    check_cufft(operation,
                task.is_double
                    ? execute<double, cufftDoubleComplex>(cufftExecZ2Z, cufftExecD2Z, cufftExecZ2D, inverse, from, to)
                    : execute<float, cufftComplex>(cufftExecC2C, cufftExecR2C, cufftExecC2R, inverse, from, to));
  }

  const problem task;
  bool in_graph = false;  // A graph refers to its tables, and may outlive anything. Guarded by the cache's mutex.

 private:
  cufftResult prepare() {
    if (const cufftResult status = cufftSetAutoAllocation(handle_, 0); status != CUFFT_SUCCESS) return status;
    long long lengths[most_axes];
    long long inputs[most_axes];
    long long outputs[most_axes];
    long long input_count = 1;
    long long output_count = 1;
    for (int a = 0; a < task.rank; ++a) {
      lengths[a] = task.lengths[a];
      const long long half = a == task.rank - 1 ? lengths[a] / 2 + 1 : lengths[a];
      input_count *= inputs[a] = task.sides == domains::to_real ? half : lengths[a];
      output_count *= outputs[a] = task.sides == domains::from_real ? half : lengths[a];
    }
    // For a single transform any distance will do, and cuFFT is quickest when it is told of no layout at all.
    const spacing in{task.in.step, task.batch == 1 ? task.in.step * input_count : task.in.distance};
    const spacing out{task.out.step, task.batch == 1 ? task.out.step * output_count : task.out.distance};
    const bool plain = in == spacing{1, input_count} && out == spacing{1, output_count};
    const cufftType type = task.sides == domains::from_real ? (task.is_double ? CUFFT_D2Z : CUFFT_R2C)
                           : task.sides == domains::to_real ? (task.is_double ? CUFFT_Z2D : CUFFT_C2R)
                                                            : (task.is_double ? CUFFT_Z2Z : CUFFT_C2C);
    return cufftMakePlanMany64(handle_, task.rank, lengths, plain ? nullptr : inputs, in.step, in.distance,
                               plain ? nullptr : outputs, out.step, out.distance, type, task.batch, &workspace_bytes_);
  }

  template <class Real, class Complex>
  cufftResult execute(cufftResult (*both)(cufftHandle, Complex*, Complex*, int),
                      cufftResult (*from_real)(cufftHandle, Real*, Complex*),
                      cufftResult (*to_real)(cufftHandle, Complex*, Real*), bool inverse, void* from, void* to) {
    if (task.sides == domains::from_real)
      return from_real(handle_, static_cast<Real*>(from), static_cast<Complex*>(to));
    if (task.sides == domains::to_real) return to_real(handle_, static_cast<Complex*>(from), static_cast<Real*>(to));
    return both(handle_, static_cast<Complex*>(from), static_cast<Complex*>(to),
                inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
  }

  cufftHandle handle_{};
  std::size_t workspace_bytes_ = 0;
  std::mutex mutex_;
};

/// A device's plans, the last used at the back.
class plan_cache {
 public:
  static constexpr std::ptrdiff_t capacity = 64;  // Not counting those in graphs, which stay.

  std::shared_ptr<plan> get(const char* operation, const problem& task, bool capturing) {
    std::shared_ptr<plan> dropped;  // Destroying it may wait for the GPU, so that comes after the lock has gone.
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(plans_.rbegin(), plans_.rend(), [&](const auto& p) { return p->task == task; });
    if (found != plans_.rend()) {
      std::rotate(found.base() - 1, found.base(), plans_.end());
    } else {
      const auto may_go = [](const auto& p) { return !p->in_graph; };
      if (!capturing && std::count_if(plans_.begin(), plans_.end(), may_go) >= capacity) {
        const auto oldest = std::find_if(plans_.begin(), plans_.end(), may_go);
        dropped = std::move(*oldest);
        plans_.erase(oldest);
      }
      plans_.push_back(std::make_shared<plan>(operation, task, capturing));
    }
    if (capturing) plans_.back()->in_graph = true;
    return plans_.back();
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<plan>> plans_;
};

/// The caches are never destroyed, since the runtime may go first.
INGOT_PROCESS_WIDE inline plan_cache& plans_of(int device) {
  static auto* const caches = new std::array<plan_cache, max_devices>;
  return caches->at(static_cast<std::size_t>(device));
}

template <class Backend>
struct cufft {
  /// Queues a transform `repeats` times, on data that lie `pitch` elements further each time.
  template <class From, class To>
  static void run(job<Backend>& work, const char* operation, const problem& task, bool inverse, From* from, To* to,
                  index_t repeats = 1, index_t pitch = 0) {
    const submission queue(work.device());
    const outside_capture allowed;
    const std::shared_ptr<plan> chosen = plans_of(work.device()).get(operation, task, queue.capturing());
    void* workspace = detail::library_workspace(work, chosen->workspace_bytes());
    work.enqueue([&](cudaStream_t stream) {
      for (index_t k = 0; k < repeats; ++k)
        chosen->run(operation, inverse, from + k * pitch, to + k * pitch, workspace, stream);
    });
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::fourier
