// What is known of an NCCL communicator's health, and the polling that keeps a wait from hanging on a failed peer.
//
// NCCL's kernels spin until their peers arrive, and after an abort they end with whatever they had. So each wait for a
// device polls that device's watches, and a watch that has seen a failure makes every later wait throw.
#pragma once

#include <nccl.h>

#if NCCL_VERSION_CODE < 21400
#error "Ingot needs NCCL 2.14 or later"
#endif

#include <bit>
#include <chrono>
#include <deque>
#include <thread>
#include <tuple>
#include <unordered_set>

#include "communicator.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The state of a communicator. A non-blocking one is first given time to finish what it has begun on the host.
inline ncclResult_t settled_state(ncclComm_t comm) {
  for (ncclResult_t state = ncclSuccess;; std::this_thread::yield()) {
    if (const ncclResult_t status = ncclCommGetAsyncError(comm, &state); status != ncclSuccess) return status;
    if (state != ncclInProgress) return state;
  }
}

/// An error counts as finished, and is left to the wait that follows.
inline bool has_finished(const wait_target& target) {
  if (target.stream == nullptr && target.event == nullptr) return false;
  const cudaError_t status = target.event != nullptr ? cudaEventQuery(target.event) : cudaStreamQuery(target.stream);
  return succeeded(status) || status != cudaErrorNotReady;
}

/// Of all the communicators of this process.
INGOT_PROCESS_WIDE inline std::atomic<std::uint64_t> ballots_cast{0};

/// The caller may destroy the communicator at any time, which NCCL delays while it has work in flight or a graph holds
/// some. Only then does a wait ask NCCL anything.
class nccl_watch : public std::enable_shared_from_this<nccl_watch> {
 public:
  /// The communicator's GPU is current.
  nccl_watch(ncclComm_t comm, int ranks) : comm_(comm), gpu_(current_device()), ranks_(ranks) {
    if (ranks == 1) return;
    side_ = make_timeline(gpu_);
    slots_ = std::make_unique<pinned_buffer>(most_ahead * sizeof(slot));
  }

  /// Notes the collective that a stream has just been given.
  void follow(cudaStream_t stream, bool capturing) {
    if (ranks_ == 1) return;
    if (!capturing) return last_.record(stream);
    auto hold = std::make_unique<graph_hold>(shared_from_this());
    cudaUserObject_t object = nullptr;
    const auto release = [](void* held) { delete static_cast<graph_hold*>(held); };
    detail::check(cudaUserObjectCreate(&object, hold.get(), release, 1, cudaUserObjectNoDestructorSync), "capture");
    std::ignore = hold.release();
    const cudaError_t status =
        cudaGraphRetainUserObject(capture_point_of(stream).graph, object, 1, cudaGraphUserObjectMove);
    if (status != cudaSuccess) succeeded(cudaUserObjectRelease(object, 1));
    detail::check(status, "capture");
    detail::check(cudaEventRecordWithFlags(last_.native(), stream, cudaEventRecordExternal), "capture");
  }

  /// Throws if the communicator has failed, or if an NCCL call that returned `status` has.
  void check(const char* operation, ncclResult_t status = ncclSuccess) {
    {
      const std::lock_guard lock(mutex_);
      report(operation);
      if (aborted_) fail<communication_error>(operation, ": the communicator was aborted");
    }
    if (status == ncclSuccess || status == ncclInProgress) status = settled_state(comm_);
    const std::lock_guard lock(mutex_);
    note(status);
    report(operation);
  }

  /// Throws if the ranks' calls differ. A call that is new waits for the answer, since NCCL might otherwise block
  /// to connect to a rank that will not come. Any other does so only if it `waits`, as a captured one must.
  void agree(const char* operation, const std::string& call, bool waits) {
    if (ranks_ == 1) return;
    ballot own = ballot::for_call(call);
    own.ahead = !waits && agreed_.contains(own.fingerprint) ? 1 : 0;
    cast(operation, call, own);
    if (own.ahead != 0) return;
    if (const std::string why = await_ballots(operation); !why.empty()) fail<communication_error>(why);
    if (agreed_.size() == most_remembered) agreed_.clear();
    agreed_.insert(own.fingerprint);
  }

  /// Tells the other ranks that this one will not make the call.
  void refuse(const char* operation, int rank) {
    if (ranks_ == 1) return;
    cast(operation, operation, ballot::refusal_by(rank));
    await_ballots(operation);
  }

  void abort() {
    {
      const on_device here(gpu_);
      const outside_capture allowed;
      const std::lock_guard lock(mutex_);
      if (std::exchange(aborted_, true)) return;
      if (failure_.empty() && (!ballots_are_over() || !collectives_are_over())) failure_ = cut_short;
    }
    ncclCommAbort(comm_);
  }

  /// Throws if the communicator has failed, and otherwise says whether it has work in flight. Its device is current.
  bool poll(const char* operation) {
    const std::lock_guard lock(mutex_);
    const bool voted = ballots_are_over();
    const bool busy = !voted || !collectives_are_over();
    count_ballots(voted);
    if ((busy || graphs_ > 0) && !aborted_ && failure_.empty()) {
      ncclResult_t state = ncclSuccess;
      const ncclResult_t status = ncclCommGetAsyncError(comm_, &state);
      note(status != ncclSuccess ? status : state);
    }
    report(operation);
    return busy;
  }

  int gpu() const { return gpu_; }

  bool is_aborted() {
    const std::lock_guard lock(mutex_);
    return aborted_;
  }
  bool has_failed() {
    const std::lock_guard lock(mutex_);
    return !failure_.empty();
  }

  /// Whether no wait has anything left to learn from it. Its device is current.
  bool is_spent() {
    const std::lock_guard lock(mutex_);
    return (failure_.empty() ? uncounted_.empty() : reported_) && ballots_are_over() && collectives_are_over();
  }

 private:
  /// Well under the depth of CUDA's queue of launches, where the host would block with nothing polling.
  static constexpr std::size_t most_ahead = 64;
  static constexpr std::size_t most_remembered = 4096;
  static constexpr std::uint64_t unwritten = ~std::uint64_t{0};
  static constexpr const char* cut_short = "it was aborted with a collective in flight";

  /// NCCL reads and writes it in place, in page-locked memory.
  struct slot {
    ballot own;
    std::uint64_t total[ballot::words];
  };

  /// It lives until a graph and its launches are over. It is never the last owner, since CUDA allows no calls then.
  struct graph_hold {
    explicit graph_hold(std::shared_ptr<nccl_watch> held) : watch(std::move(held)) { ++watch->graphs_; }
    ~graph_hold() { --watch->graphs_; }
    graph_hold(const graph_hold&) = delete;
    graph_hold& operator=(const graph_hold&) = delete;

    std::shared_ptr<nccl_watch> watch;
  };

  struct cast_ballot {
    std::string call;
    slot* place;
  };

  /// Ballots run on a stream of their own, beside the caller's kernels. NCCL orders a communicator's calls itself.
  void cast(const char* operation, const std::string& call, ballot own) {
    const on_device here(gpu_);
    const outside_capture allowed;
    if (uncounted() == most_ahead) await_ballots(operation);
    slot* const place = static_cast<slot*>(slots_->data) + casts_++ % most_ahead;
    own.serial = ++ballots_cast;
    place->own = own;
    for (std::uint64_t& word : place->total) word = unwritten;
    check(operation,
          ncclAllReduce(&place->own, place->total, ballot::words, ncclUint64, ncclSum, comm_, side_->stream()));
    const std::lock_guard lock(mutex_);
    uncounted_.push_back({call, place});
  }

  std::size_t uncounted() {
    const std::lock_guard lock(mutex_);
    count_ballots(false);
    return uncounted_.size();
  }

  /// Returns the objection to the last ballot's call.
  std::string await_ballots(const char* operation) {
    const on_device here(gpu_);
    const outside_capture allowed;
    for (; uncounted() != 0; std::this_thread::yield()) poll(operation);
    const std::lock_guard lock(mutex_);
    report(operation);
    return objection_;
  }

  // The rest need `mutex_`.

  bool ballots_are_over() const { return uncounted_.empty() || has_finished({gpu_, side_->stream()}); }

  bool collectives_are_over() const { return has_finished({.device = gpu_, .event = last_.native()}); }

  void count_ballots(bool all_have_run) {
    for (; failure_.empty() && !uncounted_.empty(); uncounted_.pop_front()) {
      const auto& [call, place] = uncounted_.front();
      std::array<std::uint64_t, ballot::words> words{};
      bool complete = true;
      for (std::size_t i = 0; i < words.size(); ++i) {
        words[i] = std::atomic_ref(place->total[i]).load();
        complete = complete && words[i] != unwritten;
      }
      if (!complete && !all_have_run) return;
      const auto total = std::bit_cast<ballot>(words);
      // An aborted kernel writes nothing, or takes what the peers sent for an earlier call.
      const std::uint64_t others = total.serial - place->own.serial;
      if (!complete || others <= std::exchange(others_serial_, others)) {
        failure_ = text(cut_short, ", or was used inside your own ncclGroupStart");
        return;
      }
      objection_ = objection(call, place->own, total, ranks_);
      if (place->own.ahead != 0 || total.ahead != 0) failure_ = objection_;
    }
  }

  void note(ncclResult_t state) {
    if (failure_.empty() && state != ncclSuccess && state != ncclInProgress)
      failure_ = text(ncclGetErrorString(state), " (NCCL_DEBUG=WARN shows the cause)");
  }

  void report(const char* operation) {
    if (failure_.empty()) return;
    reported_ = true;
    fail<communication_error>(
        operation, ": the NCCL communicator has failed: ", failure_,
        ". Its results are lost; to go on, destroy its graphs, call its abort(), and destroy it.");
  }

  ncclComm_t comm_;
  int gpu_;
  int ranks_;
  std::shared_ptr<timeline> side_;
  std::unique_ptr<pinned_buffer> slots_;
  event last_;  // Follows the latest collective, also one from a graph.
  std::atomic<int> graphs_ = 0;
  std::size_t casts_ = 0;
  std::unordered_set<std::uint64_t> agreed_;

  std::mutex mutex_;  // Any thread's wait polls. It guards what follows, and is never held while NCCL may block.
  std::deque<cast_ballot> uncounted_;
  std::uint64_t others_serial_ = 0;
  std::string objection_;
  std::string failure_;
  bool reported_ = false;
  bool aborted_ = false;
};

/// The watches of a process. One outlives its communicators and graphs until it is spent.
class nccl_watches {
 public:
  static std::shared_ptr<nccl_watch> add(ncclComm_t comm, int device, int ranks) {
    const on_device here(device);
    const outside_capture allowed;
    auto made = std::make_shared<nccl_watch>(comm, ranks);
    hooks_of_waits.before = &poll_until;
    const std::lock_guard lock(all().mutex_);
    return all().watches_.emplace_back(std::move(made));
  }

 private:
  /// Between polls a wait spins on its target alone, and leaves the locks to other threads.
  static constexpr std::chrono::microseconds interval{100};

  INGOT_PROCESS_WIDE static nccl_watches& all() {
    static auto* const only = new nccl_watches;
    return *only;
  }

  std::vector<std::shared_ptr<nccl_watch>> of_device(int device) {
    const std::lock_guard lock(mutex_);
    std::erase_if(watches_, [&](const std::shared_ptr<nccl_watch>& watch) {
      return watch->gpu() == device && watch.use_count() == 1 && watch->is_spent();
    });
    std::vector<std::shared_ptr<nccl_watch>> found = watches_;
    std::erase_if(found, [&](const std::shared_ptr<nccl_watch>& watch) { return watch->gpu() != device; });
    return found;
  }

  /// Returns once the target has finished, or no collective can hold it up.
  static void poll_until(const char* operation, const wait_target& target) {
    using clock = std::chrono::steady_clock;
    const on_device here(target.device);
    const outside_capture allowed;
    const auto watches = all().of_device(target.device);
    if (watches.empty()) return;
    for (clock::time_point due = clock::now();; std::this_thread::yield()) {
      const bool finished = has_finished(target);  // First, so that the poll sees all that the target followed.
      if (!finished && clock::now() < due) continue;
      bool busy = false;
      for (const auto& watch : watches) busy = watch->poll(operation) || busy;
      if (finished || !busy) return;
      due = clock::now() + interval;
    }
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<nccl_watch>> watches_;
};

}  // namespace ingot::inline INGOT_ABI::detail
