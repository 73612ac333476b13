// Recording a loop as a conditional node of a graph. All that launches or walks is a template, so that only a file with
// a loop compiles it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "callers_graph.hpp"
#include "loop.hpp"
#include "loop_body.hpp"
#include "recording.hpp"
#include "submission.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// What a loop's body uses. Its memory comes from, and ends up with, the recording around it.
template <class Buffer = buffer>
class body_recording final : public checked_recording<Buffer> {
 public:
  body_recording(recording& around, const access& flag)
      : checked_recording<Buffer>(make_timeline(around.outer->device()), around.outer, &around), flag_(flag) {
    this->faults = around.faults;
    this->is_loop_body = true;
  }

  std::shared_ptr<Buffer> allocate(std::size_t bytes, purpose use) override {
    std::shared_ptr<Buffer> made = this->around_->allocate(bytes, use);
    met_.try_emplace(made.get());
    return made;
  }

  /// The next round reads what was there before the loop again, so its memory must not serve a temporary.
  void hold(const access& use) override {
    if (use.memory == nullptr) return;
    this->around_->hold(use);
    if (!touches(use.memory)) met_.try_emplace(use.memory, use.memory->shared_from_this());
    writes_flag_ = writes_flag_ || (use.write && use.memory == flag_.memory && use.bytes.meets(flag_.bytes));
  }

  /// A child graph may hold no loop, so one goes between two pieces.
  void add_loop(callback<> calls) override {
    nodes->end_piece();
    try {
      nodes->append(calls);
    } catch (...) {
      quietly([&] { nodes->begin_piece(); });
      throw;
    }
    nodes->begin_piece();
  }

  loop_body* nodes = nullptr;

  /// Refuses a body that would work as a loop on the host, but not with its addresses frozen.
  void check_rounds() const {
    this->check_repeatable("while_loop");
    if (flag_.memory->ordered && !writes_flag_)
      fail<value_error>("while_loop: the body never writes to the flag's memory, so the loop could not end");
  }

 private:
  bool is_own(const Buffer* memory) const override { return touches(memory) && !met_.at(memory); }
  bool touches(const Buffer* memory) const override { return met_.contains(memory); }

  access flag_;
  bool writes_flag_ = false;
  std::map<const Buffer*, std::shared_ptr<Buffer>> met_;  // Null for what the body allocated.
};

/// Puts a loop after what a stream has captured, and returns its empty body.
inline cudaGraph_t append_loop(cudaStream_t stream, cudaGraphConditionalHandle condition) {
  const capture_point at = capture_point_of(stream);
  cudaGraphNodeParams parameters = {};
  parameters.type = cudaGraphNodeTypeConditional;
  parameters.conditional.handle = condition;
  parameters.conditional.type = cudaGraphCondTypeWhile;
  parameters.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  check(cudaGraphAddNode(&node, at.graph, at.last.data(), nullptr, at.last.size(), &parameters), "while_loop");
#else
  check(cudaGraphAddNode(&node, at.graph, at.last.data(), at.last.size(), &parameters), "while_loop");
#endif
  follow_nodes(stream, &node, 1, cudaStreamSetCaptureDependencies);
  return parameters.conditional.phGraph_out[0];
}

/// Adds a loop to what `stream` is capturing. What a body queued before it threw runs once, as it would in a plain
/// loop.
template <class Buffer>
void record_loop_in(recording& around, cudaStream_t stream, const access& flag, loop_test test, callback<> body) {
  body_recording<Buffer> notes(around, flag);
  cudaStream_t inner = notes.target.line->stream();
  around.hold(flag);
  cudaGraphConditionalHandle condition = 0;
  cudaGraph_t empty_body = nullptr;
  around.add_loop([&] {
    check(cudaGraphConditionalHandleCreate(&condition, capture_point_of(stream).graph, 0, 0), "while_loop");
    test(stream, condition, true);
    empty_body = append_loop(stream, condition);
  });
  around.has_loop = true;
  loop_body nodes(empty_body, inner);
  notes.nodes = &nodes;
  recording* const before = std::exchange(this_thread().capture, &notes);
  try {
    nodes.begin_piece();
    body();
    notes.check_rounds();
    nodes.end_piece();
    nodes.append([&] { test(inner, condition, true); });
  } catch (...) {
    this_thread().capture = before;
    quietly([&] { nodes.end_piece(); });
    quietly([&] { nodes.append([&] { test(inner, condition, false); }); });
    throw;
  }
  this_thread().capture = before;
}

/// A body may hold no graph allocations, so its memory is real, and passes to the caller's graph. What the caller's
/// capture allocated stays its own to free.
template <class Recording>
void hand_to_capture(Recording& notes, submission& outside) {
  auto held = notes.buffers();
  std::erase_if(held, [](const auto& used) { return used->of_graph(); });
  outside.run(notes.merged_accesses(), [](cudaStream_t) {});
  notes.conditions().note_launch();
  detail::leave_with_callers_graph(std::move(held), *notes.outer, outside.stream());
}

template <class Buffer>
void record_loop(const access& flag, loop_test test, callback<> body) {
  const int device = flag.memory->device;
  submission outside(device);
  if (driver_version() < 12040)
    fail<device_error>("while_loop: a loop in a graph needs a driver for CUDA 12.4 or later");
  const outside_capture allowed;
  if (recording* around = this_thread().capture)
    return detail::record_loop_in<Buffer>(*around, outside.stream(), flag, test, body);

  const std::shared_ptr<timeline> allocator = make_timeline(device);
  graph_recording<Buffer> notes(allocator, allocator);
  try {
    detail::record_loop_in<Buffer>(notes, outside.stream(), flag, test, body);
  } catch (...) {
    quietly([&] { detail::hand_to_capture(notes, outside); });
    throw;
  }
  detail::hand_to_capture(notes, outside);
}

#ifdef INGOT_DETAIL_PREBUILDING
template void record_loop<>(const access&, loop_test, callback<>);
#endif

}  // namespace ingot::inline INGOT_ABI::detail
