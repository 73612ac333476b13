// Recording statements once and launching them as one CUDA graph.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "recording.hpp"
#include "submission.hpp"

namespace ingot::inline INGOT_ABI {

/// Statements that `capture` recorded. It keeps alive the arrays that they touch; copies share all of it.
class graph {
 public:
  /// Runs the statements again, ordered as one statement on the current stream of the graph's device. Does not wait.
  /// Throws `value_error` if one of its arrays has since been swapped or given another shape, or if an expression from
  /// before the capture is out of date. Inside a capture, throws `device_error` if the graph has a `while_loop`.
  void launch() const {
    if (!body_) detail::fail<value_error>("graph::launch: this graph is empty; get one from capture");
    [[maybe_unused]] const detail::profiler_range range("ingot graph");
    detail::submission queue(body_->device);
    body_->conditions.check();
    detail::adopt_fault_channels(body_->faults.all);
    const std::lock_guard one_at_a_time(body_->launching);  // CUDA's graph objects are not safe between threads.
    queue.run(body_->accesses, [&](cudaStream_t stream) {
      if (queue.capturing()) return append_to_capture(stream);
      detail::check(cudaGraphLaunch(body_->executable, stream), "graph::launch");
    });
    body_->conditions.note_launch();
  }

  /// The recorded nodes, which stay the graph's.
  cudaGraph_t native() const { return body_ ? body_->nodes : nullptr; }

 private:
  template <class Function>
  friend graph capture(Function&& statements);

  struct body {
    explicit body(int id) : device(id) {}
    body(const body&) = delete;
    body& operator=(const body&) = delete;
    ~body() {
      detail::release_on(device, [&] {
        const detail::outside_capture allowed;
        if (executable != nullptr) detail::succeeded(cudaGraphExecDestroy(executable));
        if (nodes != nullptr) detail::succeeded(cudaGraphDestroy(nodes));
      });
    }

    int device;
    bool has_loop = false;
    cudaGraph_t nodes = nullptr;
    cudaGraphExec_t executable = nullptr;
    std::span<const detail::access> accesses;
    std::shared_ptr<void> held;  // The list of accesses, and the memory that they touch.
    detail::replay_conditions conditions;
    detail::graph_faults faults;
    mutable std::mutex launching;
  };

  // CUDA cannot capture the launch of a graph, but a capture can take it as a child.
  void append_to_capture(cudaStream_t stream) const {
    if (body_->has_loop) {
      detail::fail<device_error>(
          "graph::launch: CUDA cannot put a graph with a while_loop inside another; call while_loop in this capture");
    }
    const detail::capture_point parent = detail::capture_point_of(stream);
    cudaGraphNode_t child = nullptr;
    const cudaError_t status =
        cudaGraphAddChildGraphNode(&child, parent.graph, parent.last.data(), parent.last.size(), body_->nodes);
    if (status == cudaErrorNotSupported && !detail::succeeded(status)) {
      detail::fail<device_error>(
          "graph::launch: CUDA cannot put a graph that allocates, as cuSOLVER does for a large matrix, inside another; "
          "queue its statements in this capture");
    }
    detail::check(status, "graph::launch");
    detail::follow_nodes(stream, &child, 1, cudaStreamSetCaptureDependencies);
  }

  template <class Function, class Recording = detail::graph_recording<>>
  void record(Function&& statements) {
    const int device = current_device();
    const detail::on_device here(device);
    const std::shared_ptr<detail::timeline>& outer = detail::current_queue(device).line;
    if (detail::is_capturing(outer->stream()))
      detail::fail<device_error>("capture: the current stream is already capturing");
    auto made = std::make_shared<body>(device);
    Recording notes(detail::make_timeline(device), outer);
    notes.faults = &made->faults;
    cudaStream_t stream = notes.target.line->stream();

    std::shared_lock capturing(detail::state_of(device).captures);
    detail::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capture");
    detail::this_thread().capture = &notes;
    try {
      std::forward<Function>(statements)();
      notes.check_repeatable("capture");
    } catch (...) {
      detail::this_thread().capture = nullptr;
      detail::succeeded(cudaStreamEndCapture(stream, &made->nodes));
      throw;
    }
    detail::this_thread().capture = nullptr;
    detail::check(cudaStreamEndCapture(stream, &made->nodes), "capture");
    capturing.unlock();
    const detail::outside_capture allowed;
    detail::check(cudaGraphInstantiateWithFlags(&made->executable, made->nodes, 0), "capture");

    auto held = std::pair(notes.merged_accesses(), notes.buffers());
    auto kept = std::make_shared<decltype(held)>(std::move(held));
    made->accesses = kept->first;
    made->conditions = notes.conditions();
    made->has_loop = notes.has_loop;
    made->held = std::move(kept);
    body_ = std::move(made);
  }

  std::shared_ptr<const body> body_;
};

/// Calls `statements` and records, in order, what it queues for the current device. Nothing runs until `launch`,
/// which does what another call would, with host scalars and pointers frozen. Throws `value_error` if it could not:
/// when swaps do not cancel, an array changes its shape, or the function writes the operands of an expression from
/// outside. Whatever would wait inside throws `device_error`.
template <class Function>
[[nodiscard]] graph capture(Function&& statements) {
  graph result;
  result.record(std::forward<Function>(statements));
  return result;
}

}  // namespace ingot::inline INGOT_ABI
