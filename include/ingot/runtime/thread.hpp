// The calling thread's guards and capture, and what arrays ask about its current streams.
#pragma once

#include <memory>
#include <span>

#include "../core/meta.hpp"
#include "buffer.hpp"
#include "cuda_error.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct queue;
class recording;
struct thread_faults;

struct guard_frame {
  std::shared_ptr<queue> chosen;
  guard_frame* outer;
};

/// Plain pointers, so that it is still valid when global arrays are destroyed.
struct thread_state {
  guard_frame* guards = nullptr;
  recording* capture = nullptr;
  thread_faults* faults = nullptr;
};

INGOT_PROCESS_WIDE inline thread_state& this_thread() {
  static thread_local thread_state state;
  return state;
}

/// Whether this thread's work is only being recorded, by `capture` or by the caller's own.
bool is_recording();
bool is_recording_on(int device);

/// Refuses an operation that would wait for a device, if its current stream is being captured. No device is the host's.
void forbid_capture_on(int device, const char* operation);

/// Waits for a device's current stream.
void wait_for_current_stream(int device, const char* operation);

/// Calls `work` with a device current, and with its current stream, ordered as a statement that makes some accesses.
void queue_in_order(int device, std::span<const access> accesses, callback<cudaStream_t> work);

/// The multiprocessors that a device's current stream may use.
int multiprocessors_on(int device);

/// Clears the way for code outside Ingot to use some memory: on the current stream, or on the host right now.
void hand_to_caller(const access& use);

/// Throws the faults that have been raised so far by this thread's work, or by that which wrote some memory.
void report_doubts(buffer& memory);

/// Tells a capture that a view goes from some elements of `memory` to others, each known by a hash, or that it dies.
void note_rebinding(const void* view, buffer* memory, std::uint64_t from, std::uint64_t to);
void forget_view(const void* view) noexcept;

}  // namespace ingot::inline INGOT_ABI::detail
