// Calls of cuFFT: each device's plans, run on the current stream and with a workspace from the pool.
#pragma once

#include <cufft.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "../runtime/callers_graph.hpp"
#include "../runtime/submission.hpp"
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
  const std::string message = labelled(operation, ": cuFFT reports status ", static_cast<int>(status), ": ", meaning);
  if (status == CUFFT_ALLOC_FAILED) throw out_of_memory(message);
  throw cuda_error(unsupported ? cudaErrorNotSupported : cudaErrorUnknown, message);
}

/// A plan with no workspace of its own, so that any stream can use it. Its device is current.
class plan {
 public:
  plan(const char* operation, const problem& wanted) : task(wanted), table_bytes(wanted.convolution_bytes()) {
    check_cufft(operation, cufftCreate(&handle_));
    const cufftResult status = prepare();
    if (status != CUFFT_SUCCESS) cufftDestroy(handle_);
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
  const index_t table_bytes;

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

/// A device's plans. One is *idle* while no call and no graph shares it, and only those are ever dropped.
class plan_cache {
 public:
  static constexpr index_t most_plans = 64;
  static constexpr index_t most_bytes = index_t{1} << 30;
  static constexpr index_t always_kept = 2;  // A transform and its inverse, however large.

  /// The caches are never destroyed, since the runtime may go first.
  INGOT_PROCESS_WIDE static plan_cache& of(int device) {
    static auto* const caches = new std::array<plan_cache, max_devices>;
    return caches->at(static_cast<std::size_t>(device));
  }

  /// The device is current.
  std::shared_ptr<plan> get(const char* operation, const problem& task, device_state& state, bool capturing) {
    if (std::shared_ptr<plan> known = find(task)) return known;
    std::unique_lock no_captures(state.captures, std::defer_lock);
    // cuFFT's wait would spoil every capture on the device, and the driver crashes over a spoilt loop.
    if (task.convolution_bytes() != 0) {
      if (capturing) {
        fail<device_error>(operation,
                           ": cuFFT cannot plan a length with a prime factor over 127 inside a capture; run the same "
                           "transform once before it");
      }
      no_captures.lock();
    }
    auto made = std::make_shared<plan>(operation, task);
    state.drop_library_caches = [](int device) { of(device).shrink(0); };
    {
      const std::lock_guard lock(mutex_);
      plans_.insert(plans_.begin(), made);
    }
    if (!capturing) shrink(most_plans);
    return made;
  }

 private:
  std::shared_ptr<plan> find(const problem& task) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(plans_.begin(), plans_.end(), [&](const auto& p) { return p->task == task; });
    if (found == plans_.end()) return nullptr;
    std::rotate(plans_.begin(), found, found + 1);
    return plans_.front();
  }

  /// Keeps the idle plans that were used last: up to `most` of them, and up to `most_bytes`.
  void shrink(index_t most) {
    const outside_capture allowed;
    std::vector<std::shared_ptr<plan>> dropped;  // Destroying them waits for the GPU, so that follows the lock.
    const std::lock_guard lock(mutex_);
    index_t count = 0;
    index_t bytes = 0;
    for (std::shared_ptr<plan>& known : plans_) {
      if (known.use_count() > 1 && &known != &plans_.front()) continue;  // The newest counts, as it will soon be idle.
      ++count;
      bytes += known->table_bytes;
      const bool fits = count <= most && (count <= always_kept || bytes <= most_bytes);
      if (!fits && known.use_count() == 1) dropped.push_back(std::move(known));
    }
    std::erase(plans_, nullptr);
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<plan>> plans_;  // The last used comes first.
};

/// Has the graph that `stream` is capturing share a plan, whose tables its kernels read.
template <class Backend>
void share_with_graph(job<Backend>& work, cudaStream_t stream, const std::shared_ptr<plan>& shared) {
  const std::shared_ptr<buffer> share = borrow_buffer(work.device(), shared);
  if (this_thread().capture == nullptr)
    return detail::leave_with_callers_graph(std::vector{share}, *make_timeline(work.device()), stream);
  work.use(strided<char, 0>{share, reinterpret_cast<char*>(shared.get()), {}, {}}, false);  // It keeps what it reads.
}

template <class Backend>
struct cufft {
  /// Queues a transform `repeats` times, on data that lie `pitch` elements further each time.
  template <class From, class To>
  static void run(job<Backend>& work, const char* operation, const problem& task, bool inverse, From* from, To* to,
                  index_t repeats = 1, index_t pitch = 0) {
    const submission queue(work.device());
    const outside_capture allowed;
    const std::shared_ptr<plan> chosen =
        plan_cache::of(work.device()).get(operation, task, state_of(work.device()), queue.capturing());
    if (queue.capturing()) fourier::share_with_graph(work, queue.stream(), chosen);
    void* workspace = detail::library_workspace(work, chosen->workspace_bytes());
    work.enqueue([&](cudaStream_t stream) {
      for (index_t k = 0; k < repeats; ++k)
        chosen->run(operation, inverse, from + k * pitch, to + k * pitch, workspace, stream);
    });
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::fourier
