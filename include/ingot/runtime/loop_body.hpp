// The graph of a loop's body, which is put together from pieces.
#pragma once

#include <memory>
#include <vector>

#include "../core/meta.hpp"
#include "capture_point.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Throws `device_error` for a node that CUDA would refuse later, with no word of why.
template <class Node = cudaGraphNode_t>
void check_loop_body(cudaGraph_t body) {  // NOLINT(misc-no-recursion)
  std::size_t count = 0;
  check(cudaGraphGetNodes(body, nullptr, &count), "while_loop");
  std::vector<Node> nodes(count);
  if (count > 0) check(cudaGraphGetNodes(body, nodes.data(), &count), "while_loop");
  for (Node node : nodes) {
    cudaGraphNodeType type{};
    check(cudaGraphNodeGetType(node, &type), "while_loop");
    if (type == cudaGraphNodeTypeGraph) {
      cudaGraph_t child = nullptr;
      check(cudaGraphChildGraphNodeGetGraph(node, &child), "while_loop");
      detail::check_loop_body<Node>(child);
    } else if (type != cudaGraphNodeTypeKernel && type != cudaGraphNodeTypeMemcpy && type != cudaGraphNodeTypeMemset &&
               type != cudaGraphNodeTypeEmpty) {
      const bool allocates = type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree;
      fail<device_error>(
          "while_loop: CUDA allows only kernels, copies and fills in a loop on the GPU, but the body has ",
          type == cudaGraphNodeTypeHost ? "a host function"
          : allocates ? "a stream-ordered allocation or free, such as cuSOLVER makes for a large matrix; run the loop "
                        "outside a capture"
                      : "an event or another kind of node");
    }
  }
}

/// When a capture is spoiled, as by a wait, CUDA destroys its graph. If that belongs to a loop's node, the driver later
/// crashes. So the caller's code is captured into graphs of its own, which become children of the body.
class loop_body {
 public:
  loop_body(cudaGraph_t nodes, cudaStream_t stream) : nodes_(nodes), stream_(stream) {}

  void begin_piece() {
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "while_loop");
    open_ = true;
  }

  void end_piece() {
    if (!std::exchange(open_, false)) return;
    cudaGraph_t piece = nullptr;
    check(cudaStreamEndCapture(stream_, &piece), "while_loop");
    const auto destroy = [](cudaGraph_t own) { succeeded(cudaGraphDestroy(own)); };
    const std::unique_ptr<std::remove_pointer_t<cudaGraph_t>, decltype(destroy)> owner(piece);
    detail::check_loop_body(piece);
    std::size_t count = 0;
    check(cudaGraphGetNodes(piece, nullptr, &count), "while_loop");
    if (count == 0) return;
    cudaGraphNode_t child = nullptr;
    check(cudaGraphAddChildGraphNode(&child, nodes_, last_.data(), last_.size(), piece), "while_loop");
    last_ = {child};
  }

  /// Captures Ingot's own calls into the body itself, between two pieces.
  void append(callback<> calls) {
    check(cudaStreamBeginCaptureToGraph(stream_, nodes_, last_.data(), nullptr, last_.size(),
                                        cudaStreamCaptureModeThreadLocal),
          "while_loop");
    cudaGraph_t same = nullptr;
    try {
      calls();
      last_ = capture_point_of(stream_).last;
    } catch (...) {
      succeeded(cudaStreamEndCapture(stream_, &same));
      throw;
    }
    check(cudaStreamEndCapture(stream_, &same), "while_loop");
  }

 private:
  cudaGraph_t nodes_;
  cudaStream_t stream_;
  std::vector<cudaGraphNode_t> last_;
  bool open_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail
