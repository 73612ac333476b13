// The test double's calls for pools, pinned memory and copies.
#include <cstring>
#include <numeric>
#include <utility>

#include "machine.hpp"

using fake::caller;
using fake::enter;
using fake::machine;
using fake::touching;

namespace {

std::size_t reserved(const CUmemPoolHandle_st& pool) {
  return std::accumulate(pool.spare.begin(), pool.spare.end(), pool.used);
}

std::size_t available(const machine& m, int device) {
  std::size_t left = m.options.capacity;
  for (const CUmemPoolHandle_st* pool : m.pools.live()) left -= pool->device == device ? reserved(*pool) : 0;
  return left;
}

int device_of(machine& m, const void* pointer) {
  const fake::block* memory = m.find(pointer);
  return memory != nullptr ? memory->device : -1;
}

/// Pool memory is for its own device, and for those that the pool has granted access.
bool may_access(machine& m, int device, const void* pointer) {
  const fake::block* memory = m.find(pointer);
  if (memory == nullptr || memory->pool == nullptr || memory->device == device) return true;
  return memory->pool->granted.contains(device);
}

void queue_copy(machine& m, void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  CUstream_st& s = m.resolve(stream);
  m.require(s.device == device_of(m, to) || s.device == device_of(m, from), "a copy is on a stream of another device");
  m.enqueue(s, {{touching(to, bytes, true), touching(from, bytes, false)}, [=] { std::memcpy(to, from, bytes); }});
}

}  // namespace

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return enter(__func__, nullptr, [&](machine& m) {
    *free = available(m, caller.device);
    *total = m.options.capacity;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    *pool = m.pools.make({properties->location.id});
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return enter(__func__, nullptr, [&](machine& m) { m.pools.release(pool); }, fake::on_failure::takes_effect);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) {
  return enter(__func__, nullptr, [](machine&) {});
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return enter(__func__, nullptr, [&](machine&) {
    *static_cast<std::uint64_t*>(value) = attribute == cudaMemPoolAttrUsedMemCurrent ? pool->used : reserved(*pool);
  });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* grants, std::size_t) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.require(m.options.peers_reach_each_other && grants->location.id != pool->device, "no such peer access");
    if (grants->flags == cudaMemAccessFlagsProtNone) {
      pool->granted.erase(grants->location.id);
    } else {
      pool->granted.insert(grants->location.id);
    }
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    pool->spare.clear();
  });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    CUstream_st& s = m.resolve(stream);
    m.require(s.device == pool->device, "an allocation is on a stream of another device");
    if (s.capture != nullptr) {
      *pointer = m.allocate(bytes, s.device);
      m.find(*pointer)->of_graph = s.capture;
      m.enqueue(s, {.touches = {touching(*pointer, bytes, true)}, .allocates = *pointer});
      return cudaSuccess;
    }
    m.note_unsafe_call();
    if (!pool->spare.extract(bytes) && bytes > available(m, s.device)) {
      if (bytes <= m.options.capacity) pool->spare.insert(available(m, s.device));  // As a real pool does.
      return cudaErrorMemoryAllocation;
    }
    pool->used += bytes;
    *pointer = m.allocate(bytes, s.device);
    m.find(*pointer)->pool = pool;
    m.enqueue(s, {{touching(*pointer, bytes, true)}});
    return cudaSuccess;
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    CUstream_st& s = m.resolve(stream);
    fake::block& memory = *m.find(pointer);
    const std::size_t bytes = memory.bytes;
    m.require(s.device == memory.device && caller.device == memory.device, "a free is made on another device");
    m.require(s.capture == nullptr || memory.of_graph == s.capture, "a capture frees memory that is not its own");
    if (s.capture == nullptr) m.note_unsafe_call();
    if (s.capture == nullptr && memory.of_graph != nullptr && !std::exchange(memory.left_by_launch, false))
      return cudaErrorInvalidValue;
    m.require(!memory.freed, "memory is freed twice");
    const auto give_back = [pool = memory.pool, bytes] {
      if (pool == nullptr) return;
      pool->used -= bytes;
      pool->spare.insert(bytes);
    };
    m.enqueue(s, {.touches = {touching(pointer, bytes, true)}, .run = give_back, .frees = pointer});
    memory.freed = true;
    return cudaSuccess;
  });
}

cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    if (bytes > m.options.capacity) return cudaErrorMemoryAllocation;
    *pointer = m.allocate(bytes, -1);
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    fake::block& memory = *m.find(pointer);
    m.require(!memory.freed, "memory is freed twice");
    m.require(!m.in_flight(touching(pointer, memory.bytes, true)), "pinned memory is freed while it is in use");
    memory.freed = true;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return enter(__func__, nullptr, [&](machine& m) {
    attributes->device = device_of(m, pointer);
    attributes->type = m.find(pointer) == nullptr ? cudaMemoryTypeUnregistered
                       : attributes->device < 0   ? cudaMemoryTypeHost
                                                  : cudaMemoryTypeDevice;
  });
}

cudaError_t cudaMemsetAsync(void* pointer, int value, std::size_t bytes, cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    CUstream_st& s = m.resolve(stream);
    m.require(s.device == device_of(m, pointer), "a fill is on a stream of another device");
    m.enqueue(s, {{touching(pointer, bytes, true)}, [=] { std::memset(pointer, value, bytes); }});
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    const int device = m.resolve(stream).device;
    if (!may_access(m, device, to) || !may_access(m, device, from)) return cudaErrorInvalidValue;
    queue_copy(m, to, from, bytes, stream);
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
                                cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    m.require(device_of(m, to) == to_device && device_of(m, from) == from_device, "a peer copy names other devices");
    m.require(m.resolve(stream).capture == nullptr, "a peer copy cannot be captured");
    queue_copy(m, to, from, bytes, stream);
  });
}
