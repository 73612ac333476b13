// The functions that graph.hpp declares.
#pragma once

#include <span>

#include "graph.hpp"
#include "recording.hpp"
#include "submission.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct graph_body {
  explicit graph_body(int id) : device(id) {}
  graph_body(const graph_body&) = delete;
  graph_body& operator=(const graph_body&) = delete;
  ~graph_body() {
    release_on(device, [&] {
      const outside_capture allowed;
      if (executable != nullptr) succeeded(cudaGraphExecDestroy(executable));
      if (nodes != nullptr) succeeded(cudaGraphDestroy(nodes));
    });
  }

  int device;
  bool has_loop = false;
  cudaGraph_t nodes = nullptr;
  cudaGraphExec_t executable = nullptr;
  std::span<const access> accesses;
  std::shared_ptr<void> held;  // The list of accesses, and the memory that they touch.
  replay_conditions conditions;
  graph_faults faults;
  mutable std::mutex launching;
};

// CUDA cannot capture the launch of a graph, but a capture can take it as a child.
inline void append_to_capture(const graph_body& recorded, cudaStream_t stream) {
  if (recorded.has_loop) {
    fail<device_error>(
        "graph::launch: CUDA cannot put a graph with a while_loop inside another; call while_loop in this capture");
  }
  const capture_point parent = capture_point_of(stream);
  cudaGraphNode_t child = nullptr;
  const cudaError_t status =
      cudaGraphAddChildGraphNode(&child, parent.graph, parent.last.data(), parent.last.size(), recorded.nodes);
  if (status == cudaErrorNotSupported && !succeeded(status)) {
    fail<device_error>(
        "graph::launch: CUDA cannot put a graph that allocates, as cuSOLVER does for a large matrix, inside another; "
        "queue its statements in this capture");
  }
  check(status, "graph::launch");
  follow_nodes(stream, &child, 1, cudaStreamSetCaptureDependencies);
}

INGOT_BODY void launch_graph(const graph_body& recorded) {
  submission queue(recorded.device);
  recorded.conditions.check();
  adopt_fault_channels(recorded.faults.all);
  const std::lock_guard one_at_a_time(recorded.launching);  // CUDA's graph objects are not safe between threads.
  queue.run(recorded.accesses, [&](cudaStream_t stream) {
    if (queue.capturing()) return append_to_capture(recorded, stream);
    check(cudaGraphLaunch(recorded.executable, stream), "graph::launch");
  });
  recorded.conditions.note_launch();
}

INGOT_BODY cudaGraph_t nodes_of(const graph_body& recorded) { return recorded.nodes; }

template <class Buffer>
std::shared_ptr<const graph_body> record_graph(callback<> statements) {
  const int device = current_device();
  const on_device here(device);
  const std::shared_ptr<timeline>& outer = current_queue(device).line;
  if (is_capturing(outer->stream())) fail<device_error>("capture: the current stream is already capturing");
  auto made = std::make_shared<graph_body>(device);
  graph_recording<Buffer> notes(make_timeline(device), outer);
  notes.faults = &made->faults;
  cudaStream_t stream = notes.target.line->stream();

  std::shared_lock capturing(state_of(device).captures);
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capture");
  this_thread().capture = &notes;
  try {
    statements();
    notes.check_repeatable("capture");
  } catch (...) {
    this_thread().capture = nullptr;
    succeeded(cudaStreamEndCapture(stream, &made->nodes));
    throw;
  }
  this_thread().capture = nullptr;
  check(cudaStreamEndCapture(stream, &made->nodes), "capture");
  capturing.unlock();
  const outside_capture allowed;
  check(cudaGraphInstantiateWithFlags(&made->executable, made->nodes, 0), "capture");

  auto held = std::pair(notes.merged_accesses(), notes.buffers());
  auto kept = std::make_shared<decltype(held)>(std::move(held));
  made->accesses = kept->first;
  made->conditions = notes.conditions();
  made->has_loop = notes.has_loop;
  made->held = std::move(kept);
  return made;
}

#ifdef INGOT_DETAIL_PREBUILDING
template std::shared_ptr<const graph_body> record_graph<>(callback<>);
#endif

}  // namespace ingot::inline INGOT_ABI::detail
