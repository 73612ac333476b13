// Where a stream stands in a capture, in one spelling for CUDA 12 and 13.
#pragma once

#include <vector>

#include "check.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The stream's device is current, here and below.
inline bool is_capturing(cudaStream_t stream) {
  if (stream == cudaStreamLegacy) return false;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// The one way in which lists of nodes grow, since each of a vector's ways is compiled anew.
[[gnu::noinline, gnu::cold]] inline void append_nodes(std::vector<cudaGraphNode_t>& list, const cudaGraphNode_t* nodes,
                                                      std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) list.push_back(nodes[i]);
}

struct capture_point {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;  // No two captures of a process have the same.
  cudaGraph_t graph = nullptr;
  std::vector<cudaGraphNode_t> last;  // What the stream's next node will follow.

  bool is_in(unsigned long long capture) const { return status == cudaStreamCaptureStatusActive && id == capture; }
};

[[gnu::noinline, gnu::cold]] inline capture_point capture_point_of(cudaStream_t stream) {
  capture_point point;
  if (stream == cudaStreamLegacy) return point;
  const cudaGraphNode_t* last = nullptr;
  std::size_t count = 0;
  const cudaGraphEdgeData* edges = nullptr;  // Not asking is an error where an edge is not of the plain kind.
#if CUDART_VERSION >= 13000
  const auto get_info = cudaStreamGetCaptureInfo;
#else
  const auto get_info = cudaStreamGetCaptureInfo_v3;
#endif
  check(get_info(stream, &point.status, &point.id, &point.graph, &last, &edges, &count), "cudaStreamGetCaptureInfo");
  if (point.status == cudaStreamCaptureStatusActive) append_nodes(point.last, last, count);
  return point;
}

/// Makes a capturing stream's next node follow `nodes`, as well as or instead of what it would have.
inline void follow_nodes(cudaStream_t stream, cudaGraphNode_t* nodes, std::size_t count,
                         cudaStreamUpdateCaptureDependenciesFlags how) {
#if CUDART_VERSION >= 13000
  const cudaError_t status = cudaStreamUpdateCaptureDependencies(stream, nodes, nullptr, count, how);
#else
  const cudaError_t status = cudaStreamUpdateCaptureDependencies(stream, nodes, count, how);
#endif
  check(status, "cudaStreamUpdateCaptureDependencies");
}

}  // namespace ingot::inline INGOT_ABI::detail
