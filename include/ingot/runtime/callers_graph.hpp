// Real memory for a graph that the caller is capturing, which lives until CUDA lets go of that graph.
#pragma once

#include <tuple>

#include "context.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Buffer>
struct graph_memory final : abandoned_memory {
  graph_memory(device_state& owner, std::vector<std::shared_ptr<Buffer>> memory)
      : state(owner), held(std::move(memory)) {}

  /// CUDA calls it where no call of CUDA's is allowed.
  static void abandon(void* pointer) {
    auto* own = static_cast<graph_memory*>(pointer);
    std::atomic<abandoned_memory*>& first = own->state.abandoned;
    abandoned_memory* next = first.load();
    do {
      own->next = next;
    } while (!first.compare_exchange_weak(next, own));
  }

  device_state& state;
  std::vector<std::shared_ptr<Buffer>> held;
};

/// Hands memory that was allocated on `allocator` to the graph that a stream is capturing.
template <class Buffer>
void leave_with_callers_graph(std::vector<std::shared_ptr<Buffer>> held, const timeline& allocator,
                              cudaStream_t capturing) {
  auto memory = std::make_unique<graph_memory<Buffer>>(state_of(allocator.device()), std::move(held));
  const outside_capture allowed;
  // Nothing orders the caller's launch after the allocations, so they have to be over.
  check(cudaStreamSynchronize(allocator.stream()), "allocating for a graph");
  cudaGraph_t graph = capture_point_of(capturing).graph;
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(&object, memory.get(), &graph_memory<Buffer>::abandon, 1, cudaUserObjectNoDestructorSync),
        "cudaUserObjectCreate");
  std::ignore = memory.release();
  const cudaError_t status = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  if (status != cudaSuccess) succeeded(cudaUserObjectRelease(object, 1));
  check(status, "cudaGraphRetainUserObject");
}

}  // namespace ingot::inline INGOT_ABI::detail
