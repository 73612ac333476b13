// The test double's calls for streams, events and graphs.
#include <algorithm>
#include <span>
#include <utility>

#include "machine.hpp"

using fake::caller;
using fake::enter;
using fake::machine;

namespace {

template <class T>
cudaError_t release(const char* name, fake::handles<T> machine::* kind, T* handle) {
  const auto body = [&](machine& m) {
    m.require((m.*kind).holds(handle), "a handle is destroyed twice");
    if constexpr (std::is_base_of_v<CUgraph_st, T>) {
      m.note_unsafe_call();
      handle->objects.clear();
    }
    (m.*kind).release(handle);
  };
  return enter(name, nullptr, body, fake::on_failure::takes_effect);
}

CUevent_st& live(machine& m, cudaEvent_t event) {
  m.require(m.events.holds(event), "an event is used after it was destroyed");
  return *event;
}

const fake::vector_clock& mark_of(machine& m, cudaEvent_t event) {
  m.require(live(m, event).capture == nullptr, "an event of a capture is used outside it");
  return event->after;
}

void add_nodes(fake::node_list& to, std::span<const cudaGraphNode_t> nodes) {
  for (cudaGraphNode_t node : nodes) {
    if (std::ranges::find(to, node) == to.end()) to.push_back(node);
  }
}

void capture_info(const CUstream_st& s, cudaStreamCaptureStatus* status, unsigned long long* id, cudaGraph_t* graph,
                  const cudaGraphNode_t** last, std::size_t* count) {
  *status = s.capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  if (s.capture == nullptr) return;
  if (id != nullptr) *id = s.capture->id;
  if (graph != nullptr) *graph = s.capture;
  if (last != nullptr) *last = s.last.data();
  if (count != nullptr) *count = s.last.size();
}

cudaError_t update_dependencies(CUstream_st& s, std::span<const cudaGraphNode_t> nodes, unsigned how) {
  if (s.capture == nullptr) return cudaErrorIllegalState;
  if (how == cudaStreamSetCaptureDependencies) s.last.clear();
  add_nodes(s.last, nodes);
  return cudaSuccess;
}

CUstream_st& not_capturing(machine& m, cudaStream_t stream) {
  CUstream_st& s = m.resolve(stream);
  m.require(s.capture == nullptr, "a wait or a graph launch on a capturing stream");
  return s;
}

}  // namespace

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return enter(__func__, nullptr, [&](machine& m) {
    *stream = m.streams.make(m.new_stream(flags != cudaStreamNonBlocking, caller.current));
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return release(__func__, &machine::streams, stream); }

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return enter(__func__, stream, [&](machine& m) {
    *device = not_capturing(m, stream).device;
    return m.options.driver_version < 12080 ? cudaErrorCallRequiresNewerDriver : cudaSuccess;
  });
}
#endif

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    m.note_unsafe_call();
    m.run_until(m.head(not_capturing(m, stream)));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    m.note_unsafe_call();
    return m.has_run(m.head(not_capturing(m, stream))) ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  return enter(__func__, stream, [&](machine& m) {
    m.enqueue(m.resolve(stream), {.run = [=] { function(argument); }, .type = cudaGraphNodeTypeHost});
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return enter(__func__, nullptr, [&](machine& m) { *event = m.events.make({caller.device}); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return release(__func__, &machine::events, event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    CUstream_st& s = m.resolve(stream);
    m.require(live(m, event).device == s.device, "an event is recorded on a stream of another device");
    event->capture = s.capture;
    event->last = s.last;
    if (s.capture == nullptr) event->after = m.head(s);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return enter(__func__, stream, [&](machine& m) {
    CUgraph_st* graph = live(m, event).capture;
    if (graph == nullptr || graph->streams.empty()) return m.merge(m.head(not_capturing(m, stream)), mark_of(m, event));
    CUstream_st& s = m.resolve(stream);
    m.require(!m.is_legacy(s) && (s.capture == nullptr || s.capture == graph), "a stream cannot join this capture");
    if (s.capture == nullptr) {
      s.capture = graph;
      s.mode = graph->streams.front()->mode;
      s.captured_by = graph->streams.front()->captured_by;
      graph->streams.push_back(&s);
    }
    add_nodes(s.last, event->last);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    return m.has_run(mark_of(m, event)) ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    m.run_until(mark_of(m, event));
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t stop) {
  return enter(__func__, nullptr, [&](machine& m) {
    *ms = 1;
    return m.has_run(mark_of(m, start)) && m.has_run(mark_of(m, stop)) ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  if (const fake::locked m; caller.current == nullptr) m->bind_primary(caller.device);
  std::swap(*mode, caller.mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return enter(__func__, stream, [&](machine& m) { return m.capture_status(stream, status); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return enter(__func__, stream, [&](machine& m) {
    CUstream_st& s = not_capturing(m, stream);
    m.require(!m.is_legacy(s), "the legacy stream cannot capture");
    s.capture = m.graphs.make({.streams = {&s}, .id = ++m.captures_begun});
    s.mode = mode;
    s.captured_by = std::this_thread::get_id();
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto body = [&](machine& m) {
    const CUstream_st& origin = m.resolve(stream);
    *graph = origin.capture;
    m.require(*graph != nullptr && (*graph)->streams.front() == &origin, "the stream did not begin a capture");
    const std::set<cudaGraphNode_t> joined = fake::with_ancestors(origin.last);
    bool all_joined = true;
    for (CUstream_st* s : std::exchange((*graph)->streams, {})) {
      for (cudaGraphNode_t node : std::exchange(s->last, {})) all_joined = all_joined && joined.contains(node);
      s->capture = nullptr;
    }
    if (!all_joined) m.graphs.release(std::exchange(*graph, nullptr));
    return all_joined ? cudaSuccess : cudaErrorStreamCaptureUnjoined;
  };
  return enter(__func__, stream, body, fake::on_failure::takes_effect);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** last, const cudaGraphEdgeData**,
                                     std::size_t* count) {
#else
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** last, std::size_t* count) {
#endif
  return enter(__func__, stream, [&](machine& m) { capture_info(m.resolve(stream), status, id, graph, last, count); });
}

#if CUDART_VERSION >= 13000
cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes, const cudaGraphEdgeData*,
                                                std::size_t count, unsigned how) {
#else
cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes, std::size_t count,
                                                unsigned how) {
#endif
  return enter(__func__, stream,
               [&](machine& m) { return update_dependencies(m.resolve(stream), {nodes, count}, how); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return enter(__func__, nullptr, [&](machine&) {
    *count = nodes == nullptr ? graph->nodes.size() : std::min(*count, graph->nodes.size());
    auto next = graph->nodes.begin();
    for (std::size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = &*next++;
  });
}

// The child's nodes become a chain of the parent's.
cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* added, cudaGraph_t parent, const cudaGraphNode_t* after,
                                       std::size_t count, cudaGraph_t child) {
  return enter(__func__, nullptr, [&](machine& m) {
    for (const CUgraphNode_st& node : child->nodes)
      m.require(node.what.type != cudaGraphNodeTypeConditional, "a graph with a loop cannot be a child");
    *added = &parent->nodes.emplace_back(CUgraphNode_st{{}, {after, after + count}});
    for (const CUgraphNode_st& node : child->nodes)
      *added = &parent->nodes.emplace_back(CUgraphNode_st{node.what, {*added}});
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return enter(__func__, nullptr, [&](machine& m) { *executable = m.executables.make({*graph}); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return enter(__func__, stream, [&](machine& m) {
    m.require(m.executables.holds(executable), "a graph is launched after it was destroyed");
    for (const CUgraphNode_st& node : executable->nodes) {
      if (node.what.allocates != nullptr && m.find(node.what.allocates)->left_by_launch) return cudaErrorInvalidValue;
    }
    for (const CUgraphNode_st& node : executable->nodes) {
      if (node.what.allocates != nullptr) m.find(node.what.allocates)->left_by_launch = true;
      if (node.what.frees != nullptr) m.find(node.what.frees)->left_by_launch = false;
      m.enqueue(not_capturing(m, stream), node.what);
    }
    if (!executable->objects.empty()) m.enqueue(not_capturing(m, stream), {.run = [kept = executable->objects] {}});
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return release(__func__, &machine::graphs, graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return release(__func__, &machine::executables, graph); }
