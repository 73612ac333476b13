// Keeping DLPack's memory until the work that either side has queued on it is over.
//
// A deleter is called when the host has finished with a tensor, which says nothing of the GPU. What cannot be settled
// then is put on a list, which each wait and each exchange of a tensor goes through.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "../runtime/stream.hpp"
#include "../runtime/submission.hpp"
#include "../storage/strided.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An imported tensor that no view refers to any more. Dropping `lease` calls its deleter.
struct used_import {
  std::shared_ptr<void> lease;
  history past;

  /// Whether its work is over. Where CUDA has failed or gone, it is.
  bool settle() noexcept try {
    if (past.uses().empty()) return true;
    const outside_capture allowed;
    const std::lock_guard lock(ordering().mutex);
    bool over = true;
    for (history::use& use : past.uses()) {
      timeline& line = *use.line;
      const on_device here(line.device());
      if (line.has_passed(use.at) || (line.accepts_work() && succeeded(cudaStreamQuery(line.stream())))) continue;
      if (line.can_mark(use.at)) line.event_after(use.at);  // So that later work on the stream does not count.
      over = false;
    }
    return over;
  } catch (...) {
    return true;
  }
};

/// Exported device memory whose deleter has run.
struct used_export {
  std::shared_ptr<buffer> owner;
  byte_range bytes;
  bool writable = false;

  /// Orders the memory after all that the device has queued, since the consumer may have destroyed its stream by now.
  /// Returns false while that would spoil a capture.
  bool settle() noexcept try {
    device_state& state = state_of(owner->device);
    const on_device here(state.device);
    if (submission(state.device).capturing() || legacy_stream_is_barred()) return false;
    const std::unique_lock no_captures(state.captures, std::try_to_lock);
    if (!no_captures) return false;
    const in_primary_context primary(state.device);
    const outside_capture allowed;
    static const auto record_context =
        reinterpret_cast<int (*)(void*, cudaEvent_t)>(driver_function("cuCtxRecordEvent", 12050));
    const event queued;
    if (record_context == nullptr || record_context(current_context(), queued.native()) != 0)
      return succeeded(cudaDeviceSynchronize());
    const std::lock_guard lock(ordering().mutex);
    if (!state.cleaner) state.cleaner = make_lasting_timeline(state.device);
    check(cudaStreamWaitEvent(state.cleaner->stream(), queued.native(), 0), "cudaStreamWaitEvent");
    owner->past.append(state.cleaner, state.cleaner->now(), bytes, writable);
    state.cleaner->finish_statement(true);
    return true;
  } catch (...) {
    return false;
  }
};

/// The loans of one kind that are still to be settled. It is never destroyed: a producer's deleter may be gone by then.
template <class Loan>
class INGOT_PROCESS_WIDE open_loans {
 public:
  static void add(Loan loan);

  static void settle() noexcept {
    std::list<Loan> taken;
    all().move(all().loans_, taken);
    taken.remove_if([](Loan& loan) { return loan.settle(); });  // Deleters run with no lock held.
    all().move(taken, all().loans_);
  }

 private:
  static open_loans& all() {
    static auto* const only = new open_loans;
    return *only;
  }

  void move(std::list<Loan>& from, std::list<Loan>& to) {
    const std::lock_guard lock(mutex_);
    to.splice(to.end(), from);
  }

  std::mutex mutex_;
  std::list<Loan> loans_;
};

inline void settle_loans() noexcept {
  open_loans<used_export>::settle();  // First, since what was exported may have been imported.
  open_loans<used_import>::settle();
}

template <class Loan>
void open_loans<Loan>::add(Loan loan) {
  hooks_of_waits.after = &settle_loans;
  const std::lock_guard lock(all().mutex_);
  all().loans_.push_back(std::move(loan));
}

/// Another library's memory. Where work on it can be in flight, it has a history as an array's has.
struct imported_buffer : buffer {
  /// With its address known and no history, it counts as pageable, so that a copy is over when its call returns.
  imported_buffer(void* first, int place, bool page_locked) {
    device = place;
    ordered = place != host_device || page_locked;
    if (!ordered) data = first;
  }
  imported_buffer(const imported_buffer&) = delete;
  imported_buffer& operator=(const imported_buffer&) = delete;
  ~imported_buffer() {
    used_import loan{std::move(lease), std::move(past)};
    if (!loan.settle()) quietly([&] { open_loans<used_import>::add(std::move(loan)); });
  }

  std::shared_ptr<void> lease;
};

/// Ingot's hold on memory that it has exported.
class export_lease {
 public:
  /// The consumer works on the current stream, or with `any_stream` on whichever it likes.
  export_lease(std::shared_ptr<buffer> owner, byte_range bytes, bool writable, bool any_stream)
      : loan_{std::move(owner), bytes, writable} {
    if (bytes.empty() || !loan_.owner || !loan_.owner->ordered || loan_.owner->device == host_device) return;
    const int device = loan_.owner->device;
    in_flight_ = !submission(device).capturing();  // In a capture the consumer's work is only recorded.
    if (const auto& line = current_queue(device).line; !any_stream && line->stream() == cudaStreamLegacy)
      legacy_ = line;
    settle_loans();
  }
  export_lease(const export_lease&) = delete;
  export_lease& operator=(const export_lease&) = delete;

  /// A deleter may run in the middle of a capture that Ingot cannot see. Memory that nothing else refers to is in no
  /// hurry, and is left to a later call of Ingot's.
  ~export_lease() {
    if (!in_flight_) return;
    quietly([&] {
      if (legacy_) {
        const std::lock_guard lock(ordering().mutex);
        loan_.owner->past.append(legacy_, open_moment, loan_.bytes, loan_.writable);
      } else if (loan_.owner.use_count() == 1 || !loan_.settle()) {
        open_loans<used_export>::add(std::move(loan_));
      }
    });
  }

 private:
  used_export loan_;
  bool in_flight_ = false;
  std::shared_ptr<timeline> legacy_;  // The consumer's stream, if it is the one that cannot be destroyed.
};

}  // namespace ingot::inline INGOT_ABI::detail
