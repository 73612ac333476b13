// The host's threads, which are OpenMP's in a program that is built with it.
#pragma once

#include <atomic>
#include <exception>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "../../core/error.hpp"
#include "../../core/meta.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

INGOT_PROCESS_WIDE inline std::atomic<int>& chosen_host_threads() {
  static std::atomic<int> count = 0;
  return count;
}

/// Calls `task(k)` for each `k` below `count`.
using task_runner = void(index_t count, callback<index_t> task);

inline void run_in_turn(index_t count, callback<index_t> task) {
  for (index_t k = 0; k < count; ++k) task(k);
}

#ifdef _OPENMP
/// OpenMP orders the start and the end of its threads' work itself, but ThreadSanitizer cannot see that.
inline void meet_threads() {
  static std::atomic<unsigned> meetings = 0;
  meetings.fetch_add(1, std::memory_order_acq_rel);
}

/// Tasks that threads take in order.
class task_queue {
 public:
  task_queue(index_t count, callback<index_t> task) : count_(count), task_(task) {}

  [[gnu::noinline]] void work() noexcept {
    meet_threads();
    for (index_t k = next_++; k < count_; k = next_++) {
      try {
        task_(k);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
        next_ = count_;
      }
    }
    meet_threads();
  }

  /// Throws what a task threw first.
  void finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  index_t count_;
  callback<index_t> task_;
  std::exception_ptr failure_;
  std::atomic<index_t> next_ = 0;
  std::atomic<bool> failed_ = false;
};

__attribute__((noinline, no_sanitize("thread"))) inline void work_together(task_queue* queue, int threads) {
#pragma omp parallel num_threads(threads)
  queue->work();
}

inline void run_on_threads(index_t count, callback<index_t> task) {
  const int chosen = chosen_host_threads().load(std::memory_order_relaxed);
  const index_t threads = smallest<index_t>(count, chosen != 0 ? chosen : omp_get_max_threads());
  if (threads <= 1) return run_in_turn(count, task);
  task_queue queue(count, task);
  meet_threads();
  work_together(&queue, static_cast<int>(threads));
  meet_threads();
  queue.finish();
}

constexpr task_runner* host_task_runner = run_on_threads;
#else
constexpr task_runner* host_task_runner = run_in_turn;
#endif

}  // namespace detail

/// The most threads that a statement on host arrays may use, in a program that is built with OpenMP. With 0, as at the
/// start, that is OpenMP's own number. Results do not depend on it. A negative count throws `value_error`.
inline void set_host_threads(int count) {
  if (count < 0) detail::fail<value_error>("set_host_threads: the count is ", count, ", but cannot be negative");
  detail::chosen_host_threads().store(count, std::memory_order_relaxed);
}

}  // namespace ingot::inline INGOT_ABI
