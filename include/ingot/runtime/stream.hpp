// Streams, the guard that chooses one, and events.
#pragma once

#include <memory>
#include <utility>

#include "waits.hpp"

namespace ingot::inline INGOT_ABI {

namespace detail {

inline bool is_legacy(cudaStream_t s) { return s == nullptr || s == cudaStreamLegacy; }

/// The device of the caller's stream, or the current one where CUDA cannot tell.
inline int device_of_stream(const char* operation, cudaStream_t s) {
  int device = current_device();
  if (is_legacy(s) || s == cudaStreamPerThread) return device;
  // Asking the runtime would give a thread that has no context one on its current device.
  const driver_calls& call = driver();
  void* context = nullptr;
  if (call.knows_contexts() && current_context() == nullptr && call.context_of(s, &context) == 0 &&
      call.set_context(context) == 0) {
    const cudaError_t status = cudaGetDevice(&device);
    call.set_context(nullptr);
    check(status, operation);
    return device;
  }
#if CUDART_VERSION >= 12080
  if (driver_version() >= 12080 && !is_capturing(s)) check(cudaStreamGetDevice(s, &device), operation);
#endif
  return device;
}

}  // namespace detail

/// A non-blocking stream on the current device. Work that is queued on it may outlive it.
class stream {
 public:
  stream() : queue_(std::make_shared<detail::queue>(detail::make_timeline(current_device()))) {
    const std::lock_guard lock(detail::ordering().mutex);
    queue_->line->now();
  }
  stream(stream&&) noexcept = default;
  stream& operator=(stream&&) noexcept = default;

  /// CUDA's handle, which stays the stream's, and its `device`.
  cudaStream_t native() const { return valid()->line->stream(); }
  int device() const { return valid()->line->device(); }

  /// Waits for all that is queued.
  void synchronize() const { detail::wait_for_stream("synchronize", *valid()->line); }

 private:
  friend class stream_guard;

  const std::shared_ptr<detail::queue>& valid() const {
    if (!queue_) detail::fail<value_error>("stream: this stream was moved from");
    return queue_;
  }

  std::shared_ptr<detail::queue> queue_;
};

/// A stream that Ingot or the caller owns. It converts to `cudaStream_t`, and has the `native`, `device` and
/// `synchronize` of a `stream`.
class stream_view {
 public:
  operator cudaStream_t() const { return native(); }
  cudaStream_t native() const { return line_->stream(); }
  int device() const { return line_->device(); }
  void synchronize() const { detail::wait_for_stream("synchronize", *line_); }

 private:
  friend stream_view current_stream(int device);
  explicit stream_view(std::shared_ptr<detail::timeline> line) : line_(std::move(line)) {}

  std::shared_ptr<detail::timeline> line_;
};

/// The stream on which this thread's statements for a device run: the legacy default stream unless a guard chose
/// another.
inline stream_view current_stream(int device) {
  return stream_view(detail::current_queue(detail::checked_device("current_stream", device)).line);
}
inline stream_view current_stream() { return current_stream(current_device()); }

/// Makes a stream and its device current until the scope ends. Inside `capture`, where work on any other stream would
/// run at once and never again, it throws `device_error` unless the stream is `current_stream()`.
class [[nodiscard]] stream_guard {
 public:
  [[nodiscard]] explicit stream_guard(const stream& s) : stream_guard(s.valid()) {}

  /// Borrows a stream, which need only outlive the guard. Null means the legacy default stream. With a toolkit or
  /// driver before CUDA 12.8, or while the stream is capturing, it must belong to the current device.
  [[nodiscard]] explicit stream_guard(cudaStream_t s)
      : stream_guard(borrow(s, detail::device_of_stream("stream_guard", s))) {}
  [[nodiscard]] explicit stream_guard(const stream_view& s) : stream_guard(borrow(s, s.device())) {}

  ~stream_guard() {
    // A guard in a `std::optional` can end before one that was made after it.
    detail::guard_frame** link = &detail::this_thread().guards;
    while (*link != nullptr && *link != &frame_) link = &(*link)->outer;
    if (*link != nullptr) *link = frame_.outer;
  }
  stream_guard(const stream_guard&) = delete;
  stream_guard& operator=(const stream_guard&) = delete;

 private:
  explicit stream_guard(std::shared_ptr<detail::queue> chosen)
      : device_(chosen->line->device()), frame_{std::move(chosen), detail::this_thread().guards} {
    const detail::recording* capture = detail::this_thread().capture;
    if (capture != nullptr && capture->target.line->stream() != frame_.chosen->line->stream()) {
      detail::fail<device_error>(
          "stream_guard: inside capture, work on another stream would not be recorded; remove the guard, and queue "
          "your own kernels on current_stream()");
    }
    detail::this_thread().guards = &frame_;
  }

  static std::shared_ptr<detail::queue> borrow(cudaStream_t s, int device) {
    if (detail::is_legacy(s)) return {std::shared_ptr<void>(), &detail::legacy_queue(device)};
    return std::make_shared<detail::queue>(detail::borrow_timeline(device, s));
  }

  device_guard device_;  // First, so that the stream's device is still current when the stream is given back.
  detail::guard_frame frame_;
};

/// Waits for every stream of the current device, and for any `capture` that another thread has begun on it.
inline void synchronize() {
  const int device = current_device();
  detail::wait_for_device("synchronize", detail::state_of(device));
  detail::report_faults(nullptr, device);
}

/// A point in a stream of the current device, to wait for or to time. Arrays need none to be ordered.
class event {
 public:
  event() : device_(current_device()) {
    const detail::on_device here(device_);
    detail::check(cudaEventCreate(&event_), "event");
  }
  event(event&& other) noexcept : device_(other.device_), event_(std::exchange(other.event_, nullptr)) {}
  event& operator=(event&& other) noexcept {
    event taken(std::move(other));
    std::swap(device_, taken.device_);
    std::swap(event_, taken.event_);
    return *this;
  }
  ~event() {
    if (event_ != nullptr) detail::release_on(device_, [&] { detail::succeeded(cudaEventDestroy(event_)); });
  }

  /// CUDA's handle, which stays the event's.
  cudaEvent_t native() const { return event_; }

  /// Marks the end of what is queued on a stream; by default on the current stream of the event's device.
  void record() { record(current_stream(device_)); }
  void record(const stream& s) { record(s.native()); }
  void record(cudaStream_t s) {
    const detail::on_device here(device_);
    detail::check(cudaEventRecord(native(), s), "event::record");
  }

  /// Makes later work on a stream, by default the current one, wait for the mark. The host does not wait.
  void wait() const { wait(current_stream()); }
  void wait(const stream& s) const { wait_on(s.device(), s.native()); }
  void wait(const stream_view& s) const { wait_on(s.device(), s.native()); }
  void wait(cudaStream_t s) const { wait_on(detail::device_of_stream("event::wait", s), s); }

  /// Makes the host wait for the mark.
  void synchronize() const {
    detail::forbid_capture("event::synchronize", current_stream());
    const detail::outside_capture allowed;
    const detail::watched_wait watched("event::synchronize", {.device = device_, .event = native()});
    detail::check(cudaEventSynchronize(native()), "event::synchronize");
    detail::report_faults();
  }

  /// The milliseconds between this mark and another, in either order. Waits for both.
  float elapsed_ms(const event& other) const {
    synchronize();
    other.synchronize();
    const detail::on_device here(device_);
    float ms = 0;
    detail::check(cudaEventElapsedTime(&ms, native(), other.native()), "event::elapsed_ms");
    return ms < 0 ? -ms : ms;
  }

 private:
  void wait_on(int device, cudaStream_t s) const {
    const detail::on_device here(device);
    detail::check(cudaStreamWaitEvent(s, native(), 0), "event::wait");
  }

  int device_;
  cudaEvent_t event_ = nullptr;
};

/// `start.elapsed_ms(stop)`.
inline float elapsed_ms(const event& start, const event& stop) { return start.elapsed_ms(stop); }

}  // namespace ingot::inline INGOT_ABI
