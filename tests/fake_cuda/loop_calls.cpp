// The test double's calls for loops in graphs, and for the objects that graphs own.
#include "machine.hpp"

using fake::enter;
using fake::machine;

struct CUuserObject_st {
  std::shared_ptr<void> owned;
};

namespace {

struct loop_state {
  char condition = 0;  // First, so that it has the state's address.
  CUgraph_st* body = nullptr;
};

loop_state* state_of(cudaGraphConditionalHandle handle) {
  return reinterpret_cast<loop_state*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph, unsigned,
                                             unsigned) {
  return enter(__func__, nullptr, [&](machine&) {
    *handle =
        reinterpret_cast<cudaGraphConditionalHandle>(graph->objects.emplace_back(std::make_shared<loop_state>()).get());
  });
}

#if CUDART_VERSION >= 13000
cudaError_t cudaGraphAddNode(cudaGraphNode_t* added, cudaGraph_t graph, const cudaGraphNode_t* after,
                             const cudaGraphEdgeData*, std::size_t count, cudaGraphNodeParams* parameters) {
#else
cudaError_t cudaGraphAddNode(cudaGraphNode_t* added, cudaGraph_t graph, const cudaGraphNode_t* after, std::size_t count,
                             cudaGraphNodeParams* parameters) {
#endif
  return enter(__func__, nullptr, [&](machine& m) {
    cudaConditionalNodeParams& wanted = parameters->conditional;
    m.require(
        parameters->type == cudaGraphNodeTypeConditional && wanted.type == cudaGraphCondTypeWhile && wanted.size == 1,
        "only loops can be added as nodes");
    loop_state* loop = state_of(wanted.handle);
    m.require(loop->body == nullptr, "a condition serves two nodes");
    loop->body = m.graphs.make({});
    m.graphs.release(loop->body);  // It is the node's, and nobody may destroy it.
    wanted.phGraph_out = &loop->body;
    const auto run = [loop] {
      while (loop->condition != 0) {
        for (const CUgraphNode_st& node : loop->body->nodes) node.what.run();
      }
    };
    *added = &graph->nodes.emplace_back(
        CUgraphNode_st{{.run = run, .type = cudaGraphNodeTypeConditional}, {after, after + count}});
  });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t*,
                                          const cudaGraphEdgeData*, std::size_t, cudaStreamCaptureMode mode) {
  return enter(__func__, stream, [&](machine& m) {
    CUstream_st& s = m.resolve(stream);
    m.require(s.capture == nullptr && !m.is_legacy(s), "this stream cannot begin a capture");
    graph->streams = {&s};
    graph->id = ++m.captures_begun;
    s.capture = graph;
    s.mode = mode;
    s.captured_by = std::this_thread::get_id();
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return enter(__func__, nullptr, [&](machine&) {
    const fake::work& what = node->what;
    *type = what.allocates != nullptr ? cudaGraphNodeTypeMemAlloc
            : what.frees != nullptr   ? cudaGraphNodeTypeMemFree
                                      : what.type;
  });
}

// A child's nodes become its parent's, so no node has one.
cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t, cudaGraph_t*) {
  return enter(__func__, nullptr, [](machine&) { return cudaErrorInvalidValue; });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, cudaHostFn_t destroy, unsigned, unsigned) {
  return enter(__func__, nullptr, [&](machine&) { *object = new CUuserObject_st{{pointer, destroy}}; });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned, unsigned flags) {
  return enter(__func__, nullptr, [&](machine&) {
    graph->objects.push_back(object->owned);
    if (flags == cudaGraphUserObjectMove) delete object;
  });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned) {
  return enter(__func__, nullptr, [&](machine&) { delete object; }, fake::on_failure::takes_effect);
}
