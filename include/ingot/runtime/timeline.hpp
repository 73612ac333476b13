// What Ingot remembers of a stream, so that another stream can wait for a moment in its past.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "capture_point.hpp"
#include "history.hpp"
#include "on_device.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The state behind all ordering. It is never destroyed, since global arrays die after any other global might.
struct ordering_state {
  std::mutex mutex;         // Guards every timeline and every history.
  std::mutex making_state;  // Held while a device's state is made.
  std::atomic<std::uint64_t> timelines_made = 0;
  std::atomic<int> timelines_in_use = 0;
  int legacy_in_use = 0;  // Those of them that are legacy streams.
  std::uint64_t statements_since_legacy = 0;

  /// A legacy stream never ends, but a program often sets its arrays up there and then leaves it for good.
  int active_timelines() const { return timelines_in_use - (statements_since_legacy > 256 ? legacy_in_use : 0); }
};

[[gnu::noinline, gnu::cold]] inline ordering_state* make_ordering_state() { return new ordering_state; }

INGOT_PROCESS_WIDE inline ordering_state& ordering() {
  static auto* const state = make_ordering_state();
  return *state;
}

/// Whether a blocking stream is capturing, which any use of the current legacy stream would spoil.
inline bool legacy_stream_is_barred() {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  // The runtime says yes with an error, which would replace one that the application has yet to read.
  if (driver().is_capturing != nullptr) {
    const int answer = driver().is_capturing(cudaStreamLegacy, &status);
    if (answer == cudaSuccess || answer == cudaErrorStreamCaptureImplicit) return answer != cudaSuccess;
  }
  const cudaError_t answer = cudaStreamIsCapturing(cudaStreamLegacy, &status);
  if (answer != cudaErrorStreamCaptureImplicit) check(answer, "cudaStreamIsCapturing");
  return !succeeded(answer);
}

/// Makes a device's primary context current until the scope ends.
class in_primary_context {
 public:
  [[gnu::noinline, gnu::cold]] explicit in_primary_context(int device) : restores_(device) {
    set_device("cudaSetDevice", device);
  }

 private:
  device_guard restores_;
};

/// A stream and its latest events. Apart from construction, every member function needs the ordering mutex.
class timeline {
 public:
  enum class origin { legacy, owned, borrowed };

  /// Takes a stream that stays the caller's. A green context has a legacy stream of its own, which no other is ordered
  /// with.
  timeline(int device, cudaStream_t stream, void* green = nullptr)
      : device_(device),
        stream_(stream),
        origin_(stream == cudaStreamLegacy ? origin::legacy : origin::borrowed),
        green_(green) {}

  /// Makes a non-blocking stream, which lives as long as anything remembers it.
  explicit timeline(int device) : device_(device), origin_(origin::owned) {
    const on_device here(device);
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "stream");
  }

  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  [[gnu::noinline, gnu::cold]] ~timeline() {
    if (used_ && !closed_) --ordering().timelines_in_use;
    if (origin_ != origin::owned && events_[1] == nullptr) return;  // That is the first event to be made.
    release_on(device_, [&] {
      for (cudaEvent_t event : events_) {
        if (event != nullptr) succeeded(cudaEventDestroy(event));
      }
      if (origin_ == origin::owned) succeeded(cudaStreamDestroy(stream_));
    });
  }

  int device() const { return device_; }
  cudaStream_t stream() const { return stream_; }

  /// Asks that `last_capture_point` still have an answer once the stream has been given back.
  void keep_capture_point() { keeps_capture_point_ = true; }
  [[gnu::noinline, gnu::cold]] capture_point last_capture_point() const {
    return closed_ ? closed_at_ : capture_point_of(stream_);
  }

  /// Whether this thread may queue work on the stream now, and have it run. The device is current.
  bool accepts_work() const {
    if (origin_ == origin::legacy && green_ != current_green_context()) return false;
    return !closed_ && stream_ != cudaStreamPerThread && can_record();
  }

  /// The moment after all that has been queued.
  moment now() {
    ordering_state& all = ordering();
    if (!used_) ++all.timelines_in_use;
    if (!used_ && origin_ == origin::legacy) ++all.legacy_in_use;
    all.statements_since_legacy = origin_ == origin::legacy ? 0 : all.statements_since_legacy + 1;
    used_ = true;
    return recorded_ + 1;
  }

  /// Ends a statement. An event now keeps a later wait from also covering whatever is queued in between. None is spent
  /// while nobody could wait: no second stream is in use, and the host has no part in the statement's memory.
  [[gnu::noinline]] void finish_statement(bool host_may_wait) noexcept {
    // The work is queued, so this must not throw. A missing event is recorded when it is needed.
    if (host_may_wait || origin_ == origin::borrowed || green_ != nullptr || ordering().active_timelines() > 1)
      quietly([&] { record(stream_); });
  }

  /// Ends the use of the stream, which its owner may then destroy. From here on only the events are used.
  [[gnu::noinline, gnu::cold]] void close() noexcept {
    if (keeps_capture_point_) {
      quietly([&] {
        const on_device here(device_);
        closed_at_ = last_capture_point();
      });
    }
    if (!used_) closed_ = true;
    if (closed_) return;
    --ordering().timelines_in_use;
    try {
      if (!is_being_captured()) record(stream_);
    } catch (...) {  // With no event to stand for the last work, that work has to be over.
      succeeded(cudaStreamSynchronize(stream_));
    }
    closed_ = true;
  }

  /// Whether `event_after` can succeed.
  bool can_mark(moment at) const { return at <= recorded_ || out_of_reach() || can_record(); }

  /// The earliest event that is known to follow `at`, or null if nothing was ever recorded. Fixes an open moment.
  [[gnu::noinline]] cudaEvent_t event_after(moment& at) {
    if (at > recorded_) {
      if (!can_mark(at)) {
        fail<device_error>("an array was last used on a stream that is now capturing; end the capture first");
      }
      if (!out_of_reach()) record(stand_in());
      at = recorded_;
    }
    return events_[(recorded_ - at < ring ? at : recorded_ + 1) % ring];
  }

  /// Whether the GPU has passed `at`, as far as can be told without recording an event.
  [[gnu::noinline, gnu::cold]] bool has_passed(moment at) {
    if (at > recorded_ && !closed_) return false;
    const outside_capture allowed;
    cudaEvent_t event = event_after(at);
    return event == nullptr || succeeded(cudaEventQuery(event));
  }

  /// Makes this stream wait for a moment on another, unless it already has.
  void wait_for(timeline& other, moment& at) {
    if (&other != this) wait_for_another(other, at);
  }

 private:
  static constexpr moment ring = 32;

  struct awaited {
    std::uint64_t id = 0;
    moment at = 0;
  };

  [[gnu::noinline]] void wait_for_another(timeline& other, moment& at) {
    awaited& known = awaited_[other.id_ % awaited_.size()];
    if (known.id == other.id_ && at <= known.at) return;
    if (cudaEvent_t event = other.event_after(at)) check(cudaStreamWaitEvent(stream_, event, 0), "cudaStreamWaitEvent");
    known = {other.id_, at};
  }

  // Only its own thread can name a per-thread stream, but the legacy stream follows all of them.
  cudaStream_t stand_in() const { return stream_ == cudaStreamPerThread ? cudaStreamLegacy : stream_; }

  // A green context that is not current may have been destroyed.
  [[gnu::noinline]] bool out_of_reach() const {
    return closed_ || (green_ != nullptr && (runtime_is_gone() || green_ != current_green_context()));
  }

  /// Whether the stream's handle now means a green context's legacy stream instead. The device is current.
  bool is_hidden() const {
    return origin_ == origin::legacy && green_ == nullptr && current_green_context() != nullptr;
  }

  bool is_being_captured() const {
    const on_device here(device_);
    return is_capturing(stream_);
  }

  [[gnu::noinline]] bool can_record() const {
    const on_device here(device_);
    if (!is_hidden()) return can_record_here();
    const in_primary_context primary(device_);
    return can_record_here();
  }

  [[gnu::noinline]] bool can_record_here() const {
    return !(stand_in() == cudaStreamLegacy ? legacy_stream_is_barred() : is_capturing(stream_));
  }

  [[gnu::noinline]] void record(cudaStream_t stream) {
    const on_device here(device_);
    if (!is_hidden()) return record_here(stream);
    const in_primary_context primary(device_);
    record_here(stream);
  }

  [[gnu::noinline]] void record_here(cudaStream_t stream) {
    cudaEvent_t& event = events_[(recorded_ + 1) % ring];
    if (event == nullptr) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
    check(cudaEventRecord(event, stream), "cudaEventRecord");
    ++recorded_;
  }

  int device_;
  cudaStream_t stream_ = nullptr;
  origin origin_;
  void* green_ = nullptr;  // The green context whose legacy stream this is.
  bool used_ = false;
  bool closed_ = false;
  bool keeps_capture_point_ = false;
  capture_point closed_at_;
  std::uint64_t id_ = ++ordering().timelines_made;
  moment recorded_ = 0;
  std::array<cudaEvent_t, ring> events_{};
  std::array<awaited, 64> awaited_{};
};

[[gnu::noinline, gnu::cold]] inline std::shared_ptr<timeline> make_timeline(int device) {
  return std::make_shared<timeline>(device);
}

[[gnu::noinline]] inline std::shared_ptr<timeline> borrow_timeline(int device, cudaStream_t stream,
                                                                   void* green = nullptr) {
  return std::make_shared<timeline>(device, stream, green);
}

/// A stream that Ingot keeps for good. It is of the primary context, since the caller may destroy any other.
[[gnu::cold]] inline std::shared_ptr<timeline> make_lasting_timeline(int device) {
  const in_primary_context primary(device);
  return make_timeline(device);
}

}  // namespace ingot::inline INGOT_ABI::detail
