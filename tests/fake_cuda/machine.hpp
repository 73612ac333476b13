// The state of the test double: streams with vector clocks, the work that has not run yet, and memory.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>

#include "objects.hpp"

namespace fake {

struct block {
  std::unique_ptr<char[]> storage;  // Kept after a free, so that no address is used twice.
  std::size_t bytes;
  int device;  // -1 for pinned memory.
  cudaMemPool_t pool = nullptr;
  const CUgraph_st* of_graph = nullptr;
  bool freed = false;
  bool left_by_launch = false;  // A graph has allocated it, and nothing has freed it since.
};

struct thread_state {
  int device = 0;  // That of the context, or else the one chosen.
  int chosen = 0;  // By the last `cudaSetDevice`.
  const context* current = nullptr;
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  CUstream_st* own_stream[device_count] = {};

  void bind(const context* next) {
    current = next;
    device = next != nullptr ? next->device : chosen;
  }
};
inline thread_local thread_state caller;

/// Objects of one kind. Their addresses are never used again, so that a stale handle is always noticed.
template <class T>
class handles {
 public:
  T* make(T value) { return *live_.insert(&all_.emplace_back(std::move(value))).first; }
  bool holds(T* handle) const { return live_.contains(handle); }
  void release(T* handle) { live_.erase(handle); }
  const std::set<T*>& live() const { return live_; }
  int size() const { return static_cast<int>(live_.size()); }

 private:
  std::list<T> all_;
  std::set<T*> live_;
};

class machine {
 public:
  std::mutex mutex;
  setup options;
  bool unloaded = false;
  std::vector<call>* log = nullptr;
  std::vector<std::string>* violations = nullptr;
  int calls_until_failure = -1;
  std::string spared_call;
  std::string failed_call;

  handles<CUstream_st> streams;
  handles<CUevent_st> events;
  handles<CUgraph_st> graphs;
  handles<CUgraphExec_st> executables;
  handles<CUmemPoolHandle_st> pools;
  std::map<const char*, block> blocks;
  context primary[device_count] = {{0}, {1}};
  std::list<context> green;
  std::map<std::pair<const void*, int>, std::size_t> shared_limits;  // By kernel and device.
  unsigned long long captures_begun = 0;

  void require(bool rule, const char* broken) {
    if (rule) return;
    if (violations != nullptr) return violations->push_back(broken);
    std::fprintf(stderr, "Misuse of the CUDA runtime: %s\n", broken);
    std::abort();
  }

  void bind_primary(int device) {
    primary[device].exists = true;
    caller.bind(&primary[device]);
  }

  CUstream_st new_stream(bool blocking, const context* owner = nullptr) {
    return {streams_made_++, caller.device, blocking, owner};
  }

  CUstream_st& resolve(cudaStream_t handle) {
    if (handle == nullptr || handle == cudaStreamLegacy) {
      if (caller.current == nullptr || caller.current->share == 0) return legacy_[caller.device];
      // A green context has its own, which the primary context's does not order.
      if (!green_legacy_.contains(caller.current)) green_legacy_.emplace(caller.current, new_stream(false));
      return green_legacy_.at(caller.current);
    }
    if (handle == cudaStreamPerThread) {
      CUstream_st*& own = caller.own_stream[caller.device];
      if (own == nullptr) own = per_thread_.make(new_stream(true));
      return *own;
    }
    require(streams.holds(handle), "a stream is used after it was destroyed");
    require(handle->owner->exists, "a stream is used after its context was destroyed");
    return *handle;
  }

  const context* context_of(cudaStream_t handle) {
    const context* owner = resolve(handle).owner;
    return owner != nullptr ? owner : caller.current;
  }

  bool is_legacy(const CUstream_st& s) const { return s.number < device_count; }

  template <class Test>
  bool any_capture(const Test& test) const {
    const auto matches = [&](const CUstream_st* s) { return s->capture != nullptr && test(*s); };
    return std::ranges::any_of(streams.live(), matches) || std::ranges::any_of(per_thread_.live(), matches);
  }

  bool bars(const CUstream_st& s) const {
    return is_legacy(s) && any_capture([&](const CUstream_st& c) { return c.blocking && c.device == s.device; });
  }

  cudaError_t capture_status(cudaStream_t handle, cudaStreamCaptureStatus* status) {
    const CUstream_st& s = resolve(handle);
    *status = s.capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return bars(s) ? cudaErrorStreamCaptureImplicit : cudaSuccess;
  }

  /// For the calls that CUDA refuses during a capture, unless the thread has relaxed its mode.
  void note_unsafe_call() {
    const auto forbids = [](const CUstream_st& s) {
      if (s.captured_by == std::this_thread::get_id()) return s.mode != cudaStreamCaptureModeRelaxed;
      return s.mode == cudaStreamCaptureModeGlobal && caller.mode == cudaStreamCaptureModeGlobal;
    };
    require(caller.mode == cudaStreamCaptureModeRelaxed || !any_capture(forbids), "an unsafe call spoils a capture");
  }

  void merge(vector_clock& into, const vector_clock& from) {
    for (const auto& [number, count] : from) into[number] = std::max(into[number], count);
    std::erase_if(into, [&](const auto& entry) { return entry.second <= finished_[entry.first]; });
  }

  /// What new work on a stream would follow.
  vector_clock& head(CUstream_st& s) {
    require(!bars(s), "the legacy stream is used while a blocking stream captures");
    if (is_legacy(s)) merge(s.after, blocking_work_[s.device]);
    if (s.blocking) merge(s.after, legacy_[s.device].after);
    return s.after;
  }

  block* find(const void* pointer) {
    auto found = blocks.upper_bound(static_cast<const char*>(pointer));
    if (found == blocks.begin()) return nullptr;
    --found;
    return pointer < found->first + found->second.bytes ? &found->second : nullptr;
  }

  void* allocate(std::size_t bytes, int device) {
    auto memory = std::make_unique_for_overwrite<char[]>(bytes);
    char* start = memory.get();
    std::fill_n(start, std::min<std::size_t>(bytes, 4096), '?');  // Pages that nothing touches cost nothing.
    blocks.emplace(start, block{std::move(memory), bytes, device});
    return start;
  }

  void enqueue(CUstream_st& s, work next) {
    if (s.capture != nullptr) return record(s, std::move(next));
    vector_clock& after = head(s);
    for (const touch& mine : next.touches) {
      const block* memory = find(mine.begin);
      require(memory == nullptr || !memory->freed || memory->of_graph, "memory is used after it was freed");
      for (const queued& other : pending_)
        require(covers(after, other) || !conflicts(other.what, mine), "two streams race");
    }
    const long count = after[s.number] = ++queued_[s.number];
    if (s.blocking) merge(blocking_work_[s.device], after);
    clock_of_[s.number] = after;
    pending_.push_back({s.number, count, s.device, std::move(next)});
  }

  bool in_flight(const touch& memory) const {
    return std::ranges::any_of(pending_, [&](const queued& q) { return conflicts(q.what, memory); });
  }

  bool has_run(const vector_clock& point) const {
    return std::ranges::none_of(pending_, [&](const queued& q) { return covers(point, q); });
  }

  /// Runs what comes before a point, and nothing else.
  void run_until(const vector_clock& point) {
    pending_.remove_if([&](const queued& q) {
      if (!covers(point, q)) return false;
      q.what.run();
      finished_[q.stream] = q.count;
      return true;
    });
  }

  /// Runs a device's work, and what it waits for on the others.
  void run_device(int device) {
    vector_clock point;
    for (const queued& q : pending_) {
      if (q.device == device) merge(point, clock_of_[q.stream]);
    }
    run_until(point);
  }

 private:
  struct queued {
    int stream;
    long count;
    int device;
    work what;
  };

  void record(CUstream_st& s, work next) {
    CUgraph_st& graph = *s.capture;
    if (graph.streams.size() > 1) {
      const std::set<cudaGraphNode_t> earlier = with_ancestors(s.last);
      const bool ordered = std::ranges::all_of(graph.nodes, [&](CUgraphNode_st& node) {
        return earlier.contains(&node) ||
               std::ranges::none_of(next.touches, [&](const touch& mine) { return conflicts(node.what, mine); });
      });
      require(ordered, next.frees != nullptr ? "a captured free does not follow every use" : "two streams race");
    }
    s.last = {&graph.nodes.emplace_back(CUgraphNode_st{std::move(next), s.last})};
  }

  static bool covers(const vector_clock& point, const queued& q) {
    const auto found = point.find(q.stream);
    return found != point.end() && found->second >= q.count;
  }

  static bool conflicts(const work& other, const touch& mine) {
    return std::ranges::any_of(other.touches, [&](const touch& theirs) {
      return (mine.write || theirs.write) && mine.begin < theirs.end && theirs.begin < mine.end;
    });
  }

  CUstream_st legacy_[device_count] = {{0, 0, false}, {1, 1, false}};
  vector_clock blocking_work_[device_count];
  std::map<const context*, CUstream_st> green_legacy_;
  handles<CUstream_st> per_thread_;
  int streams_made_ = device_count;
  vector_clock queued_;
  vector_clock finished_;
  std::map<int, vector_clock> clock_of_;  // Of each stream's latest work.
  std::list<queued> pending_;
};

extern "C" {
void AnnotateIgnoreSyncBegin(const char*, int);
void AnnotateIgnoreSyncEnd(const char*, int);
void AnnotateIgnoreWritesBegin(const char*, int);
void AnnotateIgnoreWritesEnd(const char*, int);
}

/// The machine, locked. ThreadSanitizer sees none of it, or this lock would hide the races of its callers.
class locked {
 public:
  locked() {
    AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    static machine* const only = start();
    machine_ = only;
    machine_->mutex.lock();
  }
  ~locked() {
    machine_->mutex.unlock();
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
  }
  locked(const locked&) = delete;
  locked& operator=(const locked&) = delete;

  machine& operator*() const { return *machine_; }
  machine* operator->() const { return machine_; }

 private:
  // Like the real runtime, it is gone before the globals that were made ahead of its first use.
  static machine* start() {
    std::atexit([] { locked()->unloaded = true; });
    return new machine;
  }

  machine* machine_;
};

/// Whether a call gives a thread that has no context the primary one of its device. The exceptions are CUDA 13.0's.
inline bool needs_context(std::string_view name) {
  constexpr std::string_view exceptions[] = {
      "cudaGetDevice",           "cudaGetDeviceCount",      "cudaSetDevice",       "cudaDeviceGetAttribute",
      "cudaGetDeviceProperties", "cudaDeviceCanAccessPeer", "cudaStreamGetDevice", "cudaEventQuery",
      "cudaEventSynchronize",    "cudaPointerGetAttributes"};
  return std::ranges::find(exceptions, name) == std::end(exceptions);
}

enum class on_failure { nothing_happens, takes_effect };

/// One call of the runtime. `body` takes the machine, and may return a status.
template <class Body>
cudaError_t enter(const char* name, cudaStream_t stream, const Body& body,
                  on_failure rule = on_failure::nothing_happens) {
  const locked m;
  if (m->unloaded) return caller.last_error = cudaErrorCudartUnloading;
  if (m->options.start_up != cudaSuccess) return caller.last_error = m->options.start_up;
  if (caller.current == nullptr && needs_context(name)) m->bind_primary(caller.device);
  if (m->log != nullptr) m->log->push_back({name, caller.device, stream});
  const bool counts = m->calls_until_failure >= 0 && m->spared_call != name;
  const bool fails = counts && m->calls_until_failure == 0;
  if (counts) --m->calls_until_failure;
  if (fails) m->failed_call = name;
  cudaError_t status = cudaSuccess;
  if (!fails || rule == on_failure::takes_effect) {
    if constexpr (std::is_void_v<decltype(body(*m))>) {
      body(*m);
    } else {
      status = body(*m);
    }
  }
  if (fails) status = cudaErrorUnknown;
  if (status != cudaSuccess && status != cudaErrorNotReady) caller.last_error = status;
  return status;
}

}  // namespace fake
