// Where a stream stands in a capture, in one spelling for CUDA 12 and 13.
#pragma once

#include <span>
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

struct capture_point {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;  // No two captures of a process have the same.
  cudaGraph_t graph = nullptr;
  std::vector<cudaGraphNode_t> last;  // What the stream's next node will follow.

  bool is_in(unsigned long long capture) const { return status == cudaStreamCaptureStatusActive && id == capture; }
};

inline capture_point capture_point_of(cudaStream_t stream) {
  capture_point point;
  if (stream == cudaStreamLegacy) return point;
  const cudaGraphNode_t* last = nullptr;
  std::size_t count = 0;
#if CUDART_VERSION >= 13000
  const cudaGraphEdgeData* edges = nullptr;  // Not asking is an error where an edge is not of the plain kind.
  check(cudaStreamGetCaptureInfo(stream, &point.status, &point.id, &point.graph, &last, &edges, &count),
        "cudaStreamGetCaptureInfo");
#else
  check(cudaStreamGetCaptureInfo(stream, &point.status, &point.id, &point.graph, &last, &count),
        "cudaStreamGetCaptureInfo");
#endif
  if (point.status == cudaStreamCaptureStatusActive) point.last.assign(last, last + count);
  return point;
}

/// Makes a capturing stream's next node follow `nodes`, as well as or instead of what it would have.
inline void follow_nodes(cudaStream_t stream, std::span<cudaGraphNode_t> nodes,
                         cudaStreamUpdateCaptureDependenciesFlags how) {
#if CUDART_VERSION >= 13000
  const cudaError_t status = cudaStreamUpdateCaptureDependencies(stream, nodes.data(), nullptr, nodes.size(), how);
#else
  const cudaError_t status = cudaStreamUpdateCaptureDependencies(stream, nodes.data(), nodes.size(), how);
#endif
  check(status, "cudaStreamUpdateCaptureDependencies");
}

}  // namespace ingot::inline INGOT_ABI::detail
