// Device memory: a stream-ordered pool for each device, and frees that follow every use.
#pragma once

#include <limits>
#include <memory>
#include <new>

#include "waits.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The pool is Ingot's own, so that keeping freed memory changes nothing for the application's default pool.
/// Needs the ordering mutex.
[[gnu::cold]] inline cudaMemPool_t pool_of(device_state& state) {
  if (state.pool != nullptr) return state.pool;
  if (device_attribute(cudaDevAttrMemoryPoolsSupported, state.device) == 0) {
    fail<device_error>("device ", state.device, " has no stream-ordered memory pools, which Ingot needs");
  }
  const outside_capture allowed;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, state.device};
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t keep_all = std::numeric_limits<std::uint64_t>::max();
  const cudaError_t status = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
  if (status != cudaSuccess) succeeded(cudaMemPoolDestroy(pool));
  check(status, "cudaMemPoolSetAttribute");
  return state.pool = pool;
}

/// The bytes that the pool holds and nothing uses.
[[gnu::cold]] inline std::size_t pooled_bytes(device_state& state) {
  const std::lock_guard lock(ordering().mutex);
  if (state.pool == nullptr) return 0;
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  check(cudaMemPoolGetAttribute(state.pool, cudaMemPoolAttrReservedMemCurrent, &reserved), "cudaMemPoolGetAttribute");
  check(cudaMemPoolGetAttribute(state.pool, cudaMemPoolAttrUsedMemCurrent, &used), "cudaMemPoolGetAttribute");
  return reserved > used ? reserved - used : 0;
}

/// A stream that follows every use of some memory, or null while a capture stands in the way. Needs the ordering mutex.
[[gnu::cold]] inline cudaStream_t stream_after(device_state& state, history& past) {
  timeline* only = past.uses().empty() ? nullptr : past.uses().front().line.get();
  for (const history::use& use : past.uses()) {
    if (use.line.get() != only) only = nullptr;
  }
  if (only != nullptr && only->device() == state.device && only->accepts_work()) return only->stream();
  for (const history::use& use : past.uses()) {
    if (!use.line->can_mark(use.at)) return nullptr;
  }
  if (!state.cleaner) state.cleaner = make_lasting_timeline(state.device);
  for (history::use& use : past.uses()) state.cleaner->wait_for(*use.line, use.at);
  return state.cleaner->stream();
}

inline void free_on(cudaStream_t stream, const retired_memory& memory) {
  if (memory.resource) return memory.resource->deallocate(memory.data, memory.bytes, stream);
  check(cudaFreeAsync(memory.data, stream), "cudaFreeAsync");
}

/// Frees memory after its last use. If that cannot be arranged now, a later allocation or trim tries again.
[[gnu::cold]] inline void retire(device_state& state, retired_memory memory) {
  // The lock spans the free, since a borrowed stream may be given back and destroyed as soon as it is released.
  const std::lock_guard lock(ordering().mutex);
  bool freed = false;
  quietly([&] {
    const on_device here(state.device);
    const outside_capture allowed;
    if (cudaStream_t stream = stream_after(state, memory.past)) {
      free_on(stream, memory);
      freed = true;
    }
  });
  if (!freed) state.deferred.push_back(std::move(memory));
}

[[gnu::cold]] inline void retire_deferred(device_state& state) {
  for (abandoned_memory* next = state.abandoned.exchange(nullptr); next != nullptr;)
    delete std::exchange(next, next->next);
  std::vector<retired_memory> waiting;
  {
    const std::lock_guard lock(ordering().mutex);
    waiting.swap(state.deferred);
  }
  for (retired_memory& memory : waiting) retire(state, std::move(memory));
}

/// Returns to the driver what the pool does not use. Memory counts as used until a wait has shown that it was freed.
[[gnu::cold]] inline void release_pooled(device_state& state) {
  const outside_capture allowed;
  const std::lock_guard lock(ordering().mutex);
  if (state.pool != nullptr) check(cudaMemPoolTrimTo(state.pool, 0), "cudaMemPoolTrimTo");
}

/// Makes what room it can after an allocation has failed. The device is current.
[[gnu::cold]] inline void reclaim_memory(device_state& state) {
  // While some stream captures, the device cannot be waited for; what is already idle can still go.
  if (this_thread().capture == nullptr && !is_capturing(current_queue(state.device).line->stream())) {
    const watched_wait watched("waiting for memory to be freed", {.device = state.device});
    const std::unique_lock no_captures(state.captures, std::try_to_lock);
    if (no_captures) check(cudaDeviceSynchronize(), "waiting for memory to be freed");
    if (const auto drop = state.drop_library_caches.load()) drop(state.device);
  }
  release_pooled(state);
}

class device_buffer : public buffer {
 public:
  device_buffer(std::size_t size, const std::shared_ptr<timeline>& line, purpose use)
      : state_(state_of(line->device())), counted_(use == purpose::array ? size : 0) {
    device = line->device();
    ordered = true;
    if (size == 0) return;
    const on_device here(device);
    const outside_capture allowed;
    if (is_capturing(line->stream())) enter_capture(line);
    if (!request(size, line->stream())) {
      reclaim_memory(state_);
      if (!request(size, line->stream())) fail_to_allocate(size);
    }
    bytes = size;
    state_.bytes_in_use += counted_;
    if (of_graph()) return;
    // Other streams may use the memory only once this one has reached the allocation.
    const std::lock_guard lock(ordering().mutex);
    past.add(line, line->now(), whole(), true);
    line->finish_statement(false);
  }

  device_buffer(const device_buffer&) = delete;
  device_buffer& operator=(const device_buffer&) = delete;
  ~device_buffer() {
    if (data == nullptr) return;
    state_.bytes_in_use -= counted_;
    quietly([&] {
      retired_memory memory{data, bytes, std::move(resource_), std::move(past)};
      if (of_graph()) return free_captured(memory);
      retire(state_, std::move(memory));
    });
  }

 private:
  [[gnu::cold]] void enter_capture(const std::shared_ptr<timeline>& line) {
    const std::lock_guard lock(ordering().mutex);
    follower_ = &state_.followers.of(*line);
    follower_->prepare_allocation(line->stream());
    capture_ = follower_->capture();
    users.add(line);
  }

  [[gnu::cold]] bool request(std::size_t size, cudaStream_t stream) {
    cudaMemPool_t pool = nullptr;
    bool backlog = false;
    {
      const std::lock_guard lock(ordering().mutex);
      if (counted_ != 0) resource_ = state_.resource;
      if (!resource_) pool = pool_of(state_);
      // Retrying all through a capture would be quadratic.
      backlog = !of_graph() && (!state_.deferred.empty() || state_.abandoned != nullptr);
    }
    if (backlog) retire_deferred(state_);
    if (resource_) {
      try {
        data = resource_->allocate(size, stream);
      } catch (const std::bad_alloc&) {
        return false;
      }
      return data != nullptr;
    }
    const cudaError_t pending = cudaPeekAtLastError();
    const cudaError_t status = cudaMallocFromPoolAsync(&data, size, pool, stream);
    if (status == cudaErrorMemoryAllocation) {
      succeeded(status);
      report_displaced_error(pending == status ? cudaSuccess : pending);  // A second try would hide the loss.
      return false;
    }
    check(status, "cudaMallocFromPoolAsync");
    return true;
  }

  [[noreturn, gnu::cold]] void fail_to_allocate(std::size_t size) const {
    release_pooled(state_);  // A pool that fails keeps all that it had gathered, which leaves nothing for anyone else.
    std::size_t available = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "cudaMemGetInfo");
    fail<out_of_memory>("out of memory on device ", device, ": asked for ", size, " bytes, with ", available, " of ",
                        total, " free, ", pooled_bytes(state_), " pooled and ", state_.bytes_in_use.load(),
                        " in arrays. Release arrays, or work in smaller pieces.");
  }

  // What was allocated in the caller's capture belongs to the caller's graph, and is freed there if it still can be.
  // Afterwards it exists only if that graph has run, so a free that fails is not tried again.
  [[gnu::cold]] void free_captured(retired_memory& memory) {
    const std::lock_guard lock(ordering().mutex);
    const on_device here(device);
    const outside_capture allowed;
    if (follower_->still_follows(capture_)) {
      // The caller's own kernels may have used the memory on the current stream.
      const std::shared_ptr<timeline>& current = guarded_queue(device).line;
      if (current->last_capture_point().is_in(capture_)) users.add(current);
      return follower_->free_after(users, [&](cudaStream_t stream) { free_on(stream, memory); });
    }
    memory.past.append(users.lines[0], open_moment, whole(), true);
    if (cudaStream_t stream = stream_after(state_, memory.past)) free_on(stream, memory);
  }

  device_state& state_;
  std::size_t counted_;
  std::shared_ptr<memory_resource> resource_;
  capture_follower* follower_ = nullptr;
  unsigned long long capture_ = 0;
};

[[gnu::noinline]] inline std::shared_ptr<buffer> make_device_buffer(std::size_t bytes,
                                                                    const std::shared_ptr<timeline>& line,
                                                                    purpose use) {
  return std::make_shared<device_buffer>(bytes, line, use);
}

/// Ingot's own memory, whose first bytes are zeroed on the stream that allocates it.
[[gnu::cold]] inline std::shared_ptr<buffer> make_zeroed_buffer(std::size_t bytes, std::size_t zeroed,
                                                                const std::shared_ptr<timeline>& line) {
  std::shared_ptr<buffer> made = make_device_buffer(bytes, line, purpose::internal);
  const outside_capture allowed;
  check(cudaMemsetAsync(made->data, 0, zeroed, line->stream()), "cudaMemsetAsync");
  if (made->of_graph()) return made;
  const std::lock_guard lock(ordering().mutex);
  made->past.add(line, line->now(), made->whole(), true);
  line->finish_statement(false);
  return made;
}

/// Allocates on a device's current stream. Under `capture` the memory is real at once, and the graph holds it.
inline std::shared_ptr<buffer> allocate_device(std::size_t bytes, int device, purpose use = purpose::array) {
  const queue& current = current_queue(device);
  recording* capture = this_thread().capture;
  return capture == nullptr ? make_device_buffer(bytes, current.line, use) : capture->allocate(bytes, use);
}

/// Lets copies between two devices go directly where the hardware allows. Otherwise CUDA stages them through the host.
[[gnu::noinline]] inline void open_peer_access(int owner, int reader) {
  device_state& state = state_of(owner);
  const std::lock_guard lock(ordering().mutex);
  const std::uint64_t bit = std::uint64_t{1} << reader;
  if ((state.peers_asked & bit) != 0) return;
  int possible = 0;
  check(cudaDeviceCanAccessPeer(&possible, reader, owner), "cudaDeviceCanAccessPeer");
  if (possible != 0) {
    const outside_capture allowed;
    const cudaMemAccessDesc grant{{cudaMemLocationTypeDevice, reader}, cudaMemAccessFlagsProtReadWrite};
    check(cudaMemPoolSetAccess(pool_of(state), &grant, 1), "cudaMemPoolSetAccess");
  }
  state.peers_asked |= bit;
}

}  // namespace ingot::inline INGOT_ABI::detail
