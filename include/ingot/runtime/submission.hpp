// The one way in which work reaches a stream: ordered after what it conflicts with, and remembered afterwards.
#pragma once

#include <span>

#include "pool.hpp"
#include "profiler.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Adds an access to a list, widening an entry that it touches instead where there is one. Returns the new length.
inline std::size_t merge_access(access* list, std::size_t count, const access& next) {
  if (next.memory == nullptr || next.bytes.empty()) return count;
  for (access& known : std::span(list, count)) {
    if (known.memory == next.memory && known.write == next.write && known.bytes.touches(next.bytes)) {
      known.bytes = known.bytes.hull(next.bytes);
      return count;
    }
  }
  list[count] = next;
  return count + 1;
}

/// A device's current stream, with that device current.
class submission {
 public:
  /// Zeroed counters first, then room for partial results. Kernels leave the counters ready for the next one.
  static constexpr std::size_t counter_bytes = 16 << 10;
  static constexpr std::size_t scratch_bytes = 128 << 10;

  [[gnu::noinline]] explicit submission(int device)
      : here_(device),
        queue_(current_queue(device)),
        capture_(this_thread().capture),
        foreign_capture_(capture_ == nullptr && is_capturing(stream())) {}

  cudaStream_t stream() const { return queue_.line->stream(); }

  /// Whether work is only recorded, by `capture` or by the caller's own.
  bool capturing() const { return capture_ != nullptr || foreign_capture_; }

  /// Calls `enqueue(stream)` after the work that conflicts with `accesses`.
  template <class Enqueue>
  void run(std::span<const access> accesses, Enqueue&& enqueue) {
    order(accesses);
    try {
      enqueue(stream());
    } catch (...) {
      quietly([&] { remember(accesses, false); });  // Part of the work may have been queued.
      throw;
    }
    remember(accesses, false);
  }

  /// Orders the work that the caller will queue on the stream by itself.
  void hand_over(const access& use) {
    order({&use, 1});
    remember({&use, 1}, true);
  }

  void wait(const char* operation) const { wait_for_stream(operation, *queue_.line); }

  /// The stream's scratch memory. A graph gets its own, since it may be launched on any stream.
  [[gnu::noinline]] std::shared_ptr<buffer> scratch() {
    if (!foreign_capture_) {
      const std::lock_guard lock(ordering().mutex);
      if (queue_.scratch) return queue_.scratch;
    }
    const std::shared_ptr<timeline>& line = capture_ != nullptr ? capture_->outer : queue_.line;
    std::shared_ptr<buffer> made = make_zeroed_buffer(scratch_bytes, counter_bytes, line);
    if (foreign_capture_) return made;
    const std::lock_guard lock(ordering().mutex);
    if (!queue_.scratch) queue_.scratch = made;
    return made;
  }

 private:
  [[gnu::noinline]] void order(std::span<const access> accesses) {
    if (capturing()) return;
    const std::lock_guard lock(ordering().mutex);
    for (const access& use : accesses) {
      if (use.memory->ordered) use.memory->past.order(*queue_.line, use.bytes, use.write);
    }
  }

  [[gnu::noinline]] void remember(std::span<const access> accesses, bool open) {
    if (capture_ != nullptr) {
      for (const access& use : accesses) capture_->hold(use);
      return;
    }
    const std::lock_guard lock(ordering().mutex);
    if (foreign_capture_) {
      for (const access& use : accesses) {
        if (use.memory->of_graph()) use.memory->users.add(queue_.line);
      }
      return;
    }
    const moment now = queue_.line->now();
    pass_on_doubts(accesses, queue_.line, open ? open_moment : now);
    bool pinned = false;
    for (const access& use : accesses) {
      if (!use.memory->ordered) continue;
      if (use.memory->of_graph()) use.memory->users.unknown = true;
      use.memory->past.add(queue_.line, open ? open_moment : now, use.bytes, use.write);
      pinned = pinned || use.memory->device == host_device;
    }
    if (!open) queue_.line->finish_statement(pinned);
  }

  on_device here_;
  queue& queue_;
  recording* capture_;
  bool foreign_capture_;  // The caller's own capture, in which ordering and lifetimes are the caller's.
};

}  // namespace ingot::inline INGOT_ABI::detail
