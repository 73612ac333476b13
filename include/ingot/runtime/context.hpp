// Where work goes: the state of each device, and the calling thread's guards and capture.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "../core/write_log.hpp"
#include "follower.hpp"
#include "memory.hpp"
#include "thread.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A stream with the scratch memory that its reductions share.
struct queue {
  explicit queue(std::shared_ptr<timeline> stream) : line(std::move(stream)) {}
  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;
  [[gnu::noinline, gnu::cold]] ~queue() {
    scratch.reset();
    const std::lock_guard lock(ordering().mutex);
    line->close();
  }

  const std::shared_ptr<timeline> line;
  std::shared_ptr<buffer> scratch;  // Guarded by the ordering mutex.
};

/// Device memory that nothing refers to any more.
struct retired_memory {
  void* data;
  std::size_t bytes;
  std::shared_ptr<memory_resource> resource;
  history past;
};

/// What a graph of the caller's has let go of, on a thread that may not free it.
struct abandoned_memory {
  abandoned_memory() = default;
  abandoned_memory(const abandoned_memory&) = delete;
  abandoned_memory& operator=(const abandoned_memory&) = delete;
  virtual ~abandoned_memory() = default;

  abandoned_memory* next = nullptr;
};

/// The legacy stream of a green context that has been current.
struct green_queue {
  void* green;
  queue legacy;
  green_queue* next;
};

struct device_state {
  explicit device_state(int id)
      : device(id),
        multiprocessors(device_attribute(cudaDevAttrMultiProcessorCount, id)),
        legacy(borrow_timeline(id, cudaStreamLegacy)) {}

  const int device;
  const int multiprocessors;
  queue legacy;
  std::atomic<std::size_t> bytes_in_use = 0;
  std::atomic<abandoned_memory*> abandoned = nullptr;
  std::atomic<void (*)(int device)> drop_library_caches = nullptr;  // Frees the plans of cuFFT that nothing uses.
  std::shared_mutex captures;  // Each `capture` shares it. A wait for the whole device would spoil them all.

  std::mutex green_mutex;
  green_queue* green_queues = nullptr;

  // The rest is guarded by the ordering mutex.
  cudaMemPool_t pool = nullptr;
  std::uint64_t peers_asked = 0;
  std::shared_ptr<memory_resource> resource;
  std::shared_ptr<timeline> cleaner;     // Frees what several streams used, so that none of them waits for the others.
  std::vector<retired_memory> deferred;  // Last used on a stream that was capturing when they died.
  capture_followers followers;
};

/// The states made so far. They are never destroyed.
INGOT_PROCESS_WIDE inline std::array<std::atomic<device_state*>, max_devices>& device_states() {
  static std::array<std::atomic<device_state*>, max_devices> states{};
  return states;
}

[[gnu::noinline, gnu::cold]] inline device_state& make_state(int device) {
  std::atomic<device_state*>& slot = device_states().at(static_cast<std::size_t>(device));
  const std::lock_guard lock(ordering().making_state);
  if (slot == nullptr) slot = new device_state(device);
  return *slot;
}

inline device_state& state_of(int device) {
  device_state* state = device_states().at(static_cast<std::size_t>(device)).load(std::memory_order_acquire);
  return state != nullptr ? *state : make_state(device);
}

/// The multiprocessors that work on a stream may use: its green context's share, or else all of the device's. The
/// device is current, and the stream may be capturing.
inline int multiprocessors_of(cudaStream_t stream, int device) {
  const int share = green_multiprocessors(stream);
  return share != 0 ? share : state_of(device).multiprocessors;
}

/// Whose memory it is. Ingot's own never comes from the caller's resource, and does not count as in use.
enum class purpose { array, internal };

struct fault_channel;

/// Where a graph's kernels note a bad index.
struct graph_faults {
  std::vector<std::shared_ptr<fault_channel>> own;  // One for each label.
  std::vector<std::shared_ptr<fault_channel>> all;  // With those of the graphs that it launches.
};

/// What `capture`, or a loop in a graph, collects while its function runs.
class recording {
 public:
  recording(std::shared_ptr<timeline> captured, std::shared_ptr<timeline> current)
      : target(std::move(captured)), outer(std::move(current)) {}
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;
  virtual ~recording() = default;

  /// Memory for a new array or temporary. It is real at once, and the graph holds it.
  virtual std::shared_ptr<buffer> allocate(std::size_t bytes, purpose use) = 0;

  /// Notes a read or write, and keeps its memory alive.
  virtual void hold(const access& use) = 0;

  /// The writes that have been recorded for some memory.
  virtual void note_write(buffer& memory, const element_set& written, tick at) = 0;
  virtual void note_writes(buffer& memory, const std::shared_ptr<const write_log>& all, tick at) = 0;

  /// Notes that an expression of some age reads some elements. False if a recorded write has outdated it.
  virtual bool note_read(buffer& memory, const element_set& read, tick made) = 0;

  /// Notes that an array is about to give up its memory.
  virtual void note_departure(const std::shared_ptr<variable_seat>& seat, buffer& memory) = 0;

  /// Notes that a view goes from some elements of `memory` to others, each known by a hash, or that it dies.
  virtual void note_rebinding(const void* view, buffer* memory, std::uint64_t from, std::uint64_t to) = 0;
  virtual void forget_view(const void* view) = 0;

  /// Makes the calls that put a loop's node after what has been captured.
  virtual void add_loop(callback<> calls) { calls(); }

  graph_faults* faults = nullptr;  // Null in a loop that belongs to the caller's own graph.
  const tick start = ++write_clock;
  bool has_loop = false;
  bool is_loop_body = false;
  queue target;
  const std::shared_ptr<timeline> outer;  // The stream that was current, on which the capture's allocations are made.
};

[[gnu::noinline, gnu::cold]] inline queue& green_legacy_queue(device_state& state, void* green) {
  const std::lock_guard lock(state.green_mutex);
  for (green_queue* known = state.green_queues; known != nullptr; known = known->next) {
    if (known->green == green) return known->legacy;
  }
  state.green_queues =
      new green_queue{green, queue(borrow_timeline(state.device, cudaStreamLegacy, green)), state.green_queues};
  return state.green_queues->legacy;
}

/// What `cudaStreamLegacy` means for this thread's work on a device.
inline queue& legacy_queue(int device) {
  device_state& state = state_of(device);
  void* green = current_green_context();
  return green == nullptr || current_device() != device ? state.legacy : green_legacy_queue(state, green);
}

/// What this thread's guards have chosen for a device.
[[gnu::noinline]] inline queue& guarded_queue(int device) {
  for (const guard_frame* frame = this_thread().guards; frame != nullptr; frame = frame->outer) {
    if (frame->chosen->line->device() == device) return *frame->chosen;
  }
  return legacy_queue(device);
}

inline queue& current_queue(int device) {
  recording* capture = this_thread().capture;
  if (capture == nullptr) return guarded_queue(device);
  const int captured = capture->target.line->device();
  if (device != captured) fail<device_error>("capture: the graph is for device ", captured, ", not device ", device);
  return capture->target;
}

/// Refuses, before CUDA sees it and spoils the capture, an operation that would wait.
[[gnu::noinline]] inline void forbid_capture(const char* operation, cudaStream_t stream) {
  if (this_thread().capture != nullptr || is_capturing(stream)) {
    fail<device_error>(operation, ": cannot wait for the GPU inside a capture, where nothing runs; call it afterwards");
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
