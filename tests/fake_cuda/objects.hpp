// What the test double's handles point to.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "fake_cuda.hpp"

namespace fake {

/// For each stream's number, how many of its pieces of work come before some point.
using vector_clock = std::map<int, long>;

struct touch {
  const char* begin;
  const char* end;
  bool write;
};

inline touch touching(const void* start, std::size_t bytes, bool write) {
  return {static_cast<const char*>(start), static_cast<const char*>(start) + bytes, write};
}

struct work {
  std::vector<touch> touches = {};
  std::function<void()> run = [] {};
  const void* allocates = nullptr;
  const void* frees = nullptr;
  cudaGraphNodeType type = cudaGraphNodeTypeKernel;  // Copies and fills pass for kernels.
};

struct context {
  int device;
  int share = 0;  // The multiprocessors of a green context.
  bool exists = false;
};

using node_list = std::vector<cudaGraphNode_t>;

}  // namespace fake

// The runtime's headers declare these types and leave them incomplete.
struct CUgraphNode_st {
  fake::work what;
  fake::node_list after;
};
struct CUgraph_st {
  std::list<CUgraphNode_st> nodes = {};    // Each comes after those that it follows.
  std::vector<cudaStream_t> streams = {};  // While it is captured. The first began the capture.
  unsigned long long id = 0;
  std::vector<std::shared_ptr<void>> objects = {};  // Its user objects and its loops' conditions.
};
struct CUgraphExec_st : CUgraph_st {};
struct CUevent_st {
  int device;
  fake::vector_clock after = {};
  CUgraph_st* capture = nullptr;
  fake::node_list last = {};
};
struct CUmemPoolHandle_st {
  int device;
  std::size_t used = 0;
  std::multiset<std::size_t> spare = {};  // Only a request of the same size can take one, so trimming matters.
  std::set<int> granted = {};
};
struct CUstream_st {
  int number;
  int device;
  bool blocking;
  const fake::context* owner = nullptr;  // Null for a default stream, which has the current context.
  fake::vector_clock after = {};
  CUgraph_st* capture = nullptr;
  fake::node_list last = {};
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id captured_by = {};
};

namespace fake {

/// Some nodes, and all that they follow.
inline std::set<cudaGraphNode_t> with_ancestors(node_list open) {
  std::set<cudaGraphNode_t> found;
  while (!open.empty()) {
    cudaGraphNode_t node = open.back();
    open.pop_back();
    if (found.insert(node).second) open.insert(open.end(), node->after.begin(), node->after.end());
  }
  return found;
}

}  // namespace fake
