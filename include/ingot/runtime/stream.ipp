// The functions that stream.hpp declares.
#pragma once

#include "stream.hpp"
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

INGOT_BODY stream::stream() : queue_(std::make_shared<detail::queue>(detail::make_timeline(current_device()))) {
  const std::lock_guard lock(detail::ordering().mutex);
  queue_->line->now();
}

INGOT_BODY cudaStream_t stream::native() const { return valid()->line->stream(); }

INGOT_BODY int stream::device() const { return valid()->line->device(); }

INGOT_BODY void stream::synchronize() const { detail::wait_for_stream("synchronize", *valid()->line); }

INGOT_BODY cudaStream_t stream_view::native() const { return line_->stream(); }

INGOT_BODY int stream_view::device() const { return line_->device(); }

INGOT_BODY void stream_view::synchronize() const { detail::wait_for_stream("synchronize", *line_); }

INGOT_BODY stream_view current_stream(int device) {
  return stream_view(detail::current_queue(detail::checked_device("current_stream", device)).line);
}

INGOT_BODY stream_guard::stream_guard(cudaStream_t s)
    : stream_guard(borrow(s, detail::device_of_stream("stream_guard", s))) {}

INGOT_BODY stream_guard::~stream_guard() {
  // A guard in a `std::optional` can end before one that was made after it.
  detail::guard_frame** link = &detail::this_thread().guards;
  while (*link != nullptr && *link != &frame_) link = &(*link)->outer;
  if (*link != nullptr) *link = frame_.outer;
}

INGOT_BODY stream_guard::stream_guard(std::shared_ptr<detail::queue> chosen)
    : device_(chosen->line->device()), frame_{std::move(chosen), detail::this_thread().guards} {
  const detail::recording* capture = detail::this_thread().capture;
  if (capture != nullptr && capture->target.line->stream() != frame_.chosen->line->stream()) {
    detail::fail<device_error>(
        "stream_guard: inside capture, work on another stream would not be recorded; remove the guard, and queue "
        "your own kernels on current_stream()");
  }
  detail::this_thread().guards = &frame_;
}

INGOT_BODY std::shared_ptr<detail::queue> stream_guard::borrow(cudaStream_t s, int device) {
  if (detail::is_legacy(s)) return {std::shared_ptr<void>(), &detail::legacy_queue(device)};
  return std::make_shared<detail::queue>(detail::borrow_timeline(device, s));
}

INGOT_BODY void synchronize() {
  const int device = current_device();
  detail::wait_for_device("synchronize", detail::state_of(device));
  detail::report_faults(nullptr, device);
}

INGOT_BODY event::event() : device_(current_device()) {
  const detail::on_device here(device_);
  detail::check(cudaEventCreate(&event_), "event");
}

INGOT_BODY event::~event() {
  if (event_ != nullptr) detail::release_on(device_, [&] { detail::succeeded(cudaEventDestroy(event_)); });
}

INGOT_BODY void event::record(cudaStream_t s) {
  const detail::on_device here(device_);
  detail::check(cudaEventRecord(native(), s), "event::record");
}

INGOT_BODY void event::wait(cudaStream_t s) const { wait_on(detail::device_of_stream("event::wait", s), s); }

INGOT_BODY void event::synchronize() const {
  detail::forbid_capture("event::synchronize", current_stream());
  const detail::outside_capture allowed;
  const detail::watched_wait watched("event::synchronize", {.device = device_, .event = native()});
  detail::check(cudaEventSynchronize(native()), "event::synchronize");
  detail::report_faults();
}

INGOT_BODY float event::elapsed_ms(const event& other) const {
  synchronize();
  other.synchronize();
  const detail::on_device here(device_);
  float ms = 0;
  detail::check(cudaEventElapsedTime(&ms, native(), other.native()), "event::elapsed_ms");
  return ms < 0 ? -ms : ms;
}

INGOT_BODY void event::wait_on(int device, cudaStream_t s) const {
  const detail::on_device here(device);
  detail::check(cudaStreamWaitEvent(s, native(), 0), "event::wait");
}

}  // namespace ingot::inline INGOT_ABI
