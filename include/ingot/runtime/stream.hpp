// Streams, the guard that chooses one, and events.
#pragma once

#include <memory>
#include <utility>

#include "device.hpp"
#include "thread.hpp"

namespace ingot::inline INGOT_ABI {

/// A non-blocking stream on the current device. Work that is queued on it may outlive it.
class stream {
 public:
  stream();
  stream(stream&&) noexcept = default;
  stream& operator=(stream&&) noexcept = default;

  /// CUDA's handle, which stays the stream's, and its `device`.
  cudaStream_t native() const;
  int device() const;

  /// Waits for all that is queued.
  void synchronize() const;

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
  cudaStream_t native() const;
  int device() const;
  void synchronize() const;

 private:
  friend stream_view current_stream(int device);
  explicit stream_view(std::shared_ptr<detail::timeline> line) : line_(std::move(line)) {}

  std::shared_ptr<detail::timeline> line_;
};

/// The stream on which this thread's statements for a device run: the legacy default stream unless a guard chose
/// another.
stream_view current_stream(int device);
inline stream_view current_stream() { return current_stream(current_device()); }

/// Makes a stream and its device current until the scope ends. Inside `capture`, where work on any other stream would
/// run at once and never again, it throws `device_error` unless the stream is `current_stream()`.
class [[nodiscard]] stream_guard {
 public:
  [[nodiscard]] explicit stream_guard(const stream& s) : stream_guard(s.valid()) {}

  /// Borrows a stream, which need only outlive the guard. Null means the legacy default stream. With a toolkit or
  /// driver before CUDA 12.8, or while the stream is capturing, it must belong to the current device.
  [[nodiscard]] explicit stream_guard(cudaStream_t s);
  [[nodiscard]] explicit stream_guard(const stream_view& s) : stream_guard(borrow(s, s.device())) {}

  ~stream_guard();
  stream_guard(const stream_guard&) = delete;
  stream_guard& operator=(const stream_guard&) = delete;

 private:
  explicit stream_guard(std::shared_ptr<detail::queue> chosen);

  static std::shared_ptr<detail::queue> borrow(cudaStream_t s, int device);

  device_guard device_;  // First, so that the stream's device is still current when the stream is given back.
  detail::guard_frame frame_;
};

/// Waits for every stream of the current device, and for any `capture` that another thread has begun on it.
void synchronize();

/// A point in a stream of the current device, to wait for or to time. Arrays need none to be ordered.
class event {
 public:
  event();
  event(event&& other) noexcept : device_(other.device_), event_(std::exchange(other.event_, nullptr)) {}
  event& operator=(event&& other) noexcept {
    event taken(std::move(other));
    std::swap(device_, taken.device_);
    std::swap(event_, taken.event_);
    return *this;
  }
  ~event();

  /// CUDA's handle, which stays the event's.
  cudaEvent_t native() const { return event_; }

  /// Marks the end of what is queued on a stream; by default on the current stream of the event's device.
  void record() { record(current_stream(device_)); }
  void record(const stream& s) { record(s.native()); }
  void record(cudaStream_t s);

  /// Makes later work on a stream, by default the current one, wait for the mark. The host does not wait.
  void wait() const { wait(current_stream()); }
  void wait(const stream& s) const { wait_on(s.device(), s.native()); }
  void wait(const stream_view& s) const { wait_on(s.device(), s.native()); }
  void wait(cudaStream_t s) const;

  /// Makes the host wait for the mark.
  void synchronize() const;

  /// The milliseconds between this mark and another, in either order. Waits for both.
  float elapsed_ms(const event& other) const;

 private:
  void wait_on(int device, cudaStream_t s) const;

  int device_;
  cudaEvent_t event_ = nullptr;
};

/// `start.elapsed_ms(stop)`.
inline float elapsed_ms(const event& start, const event& stop) { return start.elapsed_ms(stop); }

}  // namespace ingot::inline INGOT_ABI
