// Freeing memory inside the caller's own capture, which may have forks that Ingot cannot see joined.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "buffer.hpp"
#include "timeline.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A stream of Ingot's that takes part in one of the caller's captures at a time, and makes its frees. On a stream of
/// the caller's, a free might come after that stream's join, or after the stream has been given back. The follower lets
/// go of each node that it adds, so it needs no join itself. Every member function needs the ordering mutex, and the
/// device current.
class capture_follower {
 public:
  explicit capture_follower(int device) : line_(make_lasting_timeline(device)) {}

  capture_follower* next = nullptr;  // Of the same device.

  /// The capture that it joined last.
  unsigned long long capture() const { return capture_; }
  bool is_idle() const { return !is_capturing(line_->stream()); }
  bool still_follows(unsigned long long capture) const { return capture == capture_ && !is_idle(); }

  [[gnu::cold]] void join(cudaStream_t capturing, unsigned long long capture) {
    cudaEvent_t fork = nullptr;
    check(cudaEventCreateWithFlags(&fork, cudaEventDisableTiming), "cudaEventCreate");
    cudaError_t status = cudaEventRecord(fork, capturing);
    if (status == cudaSuccess) status = cudaStreamWaitEvent(line_->stream(), fork, 0);
    succeeded(cudaEventDestroy(fork));
    check(status, "joining a capture");
    capture_ = capture;
    for (frees* list = frees_; list != nullptr; list = list->next) list->nodes.clear();
    let_go();
  }

  /// Puts a stream after the frees of what it allocated, so that its next allocation can reuse that memory.
  [[gnu::cold]] void prepare_allocation(cudaStream_t stream) {
    std::vector<cudaGraphNode_t>& nodes = frees_of(stream);
    if (nodes.empty()) return;
    std::vector<cudaGraphNode_t> taken;
    taken.swap(nodes);
    remove_repeats(taken);
    follow_nodes(stream, taken.data(), taken.size(), cudaStreamAddCaptureDependencies);
  }

  /// Calls `free(stream)` to follow all that `users` have captured.
  template <class Free>
  [[gnu::cold]] void free_after(const graph_users& users, const Free& free) {
    const capture_point own = capture_point_of(line_->stream());
    if (!own.is_in(capture_)) return;  // The capture has failed, so its memory will never exist.
    std::vector<cudaGraphNode_t> uses = last_nodes(users, own.graph);
    follow_nodes(line_->stream(), uses.data(), uses.size(), cudaStreamSetCaptureDependencies);
    free(line_->stream());
    const capture_point freed = capture_point_of(line_->stream());
    append_nodes(frees_of(users.lines[0]->stream()), freed.last.data(), freed.last.size());
    let_go();
  }

 private:
  /// The frees of what one stream allocated, which it does not follow yet. An empty list can serve any stream.
  struct frees {
    cudaStream_t stream;
    std::vector<cudaGraphNode_t> nodes;
    frees* next;
  };

  [[gnu::noinline, gnu::cold]] std::vector<cudaGraphNode_t>& frees_of(cudaStream_t stream) {
    frees* unused = nullptr;
    for (frees* list = frees_; list != nullptr; list = list->next) {
      if (list->stream == stream) return list->nodes;
      if (list->nodes.empty()) unused = list;
    }
    if (unused == nullptr) unused = frees_ = new frees{stream, {}, frees_};
    unused->stream = stream;
    return unused->nodes;
  }

  [[gnu::noinline, gnu::cold]] static void remove_repeats(std::vector<cudaGraphNode_t>& nodes) {
    if (nodes.empty()) return;
    // Unlike `std::sort`, this leaves nothing to compile.
    std::qsort(static_cast<void*>(nodes.data()), nodes.size(), sizeof(cudaGraphNode_t),
               [](const void* a, const void* b) {
                 const auto left = reinterpret_cast<std::uintptr_t>(*static_cast<const cudaGraphNode_t*>(a));
                 const auto right = reinterpret_cast<std::uintptr_t>(*static_cast<const cudaGraphNode_t*>(b));
                 return left < right ? -1 : static_cast<int>(left > right);
               });
    std::size_t count = 1;
    for (std::size_t i = 1; i < nodes.size(); ++i) {
      if (nodes[i] != nodes[count - 1]) nodes[count++] = nodes[i];
    }
    while (nodes.size() > count) nodes.pop_back();
  }

  [[gnu::cold]] std::vector<cudaGraphNode_t> last_nodes(const graph_users& users, cudaGraph_t graph) const {
    if (users.unknown) return all_nodes(graph);
    std::vector<cudaGraphNode_t> nodes;
    for (const std::shared_ptr<timeline>& user : users.lines) {
      const capture_point point = user->last_capture_point();
      if (!point.is_in(capture_)) return all_nodes(graph);
      append_nodes(nodes, point.last.data(), point.last.size());
    }
    remove_repeats(nodes);
    return nodes;
  }

  [[gnu::noinline, gnu::cold]] static std::vector<cudaGraphNode_t> all_nodes(cudaGraph_t graph) {
    std::size_t count = 0;
    check(cudaGraphGetNodes(graph, nullptr, &count), "cudaGraphGetNodes");
    std::vector<cudaGraphNode_t> nodes(count);
    check(cudaGraphGetNodes(graph, nodes.data(), &count), "cudaGraphGetNodes");
    return nodes;
  }

  void let_go() { follow_nodes(line_->stream(), nullptr, 0, cudaStreamSetCaptureDependencies); }

  std::shared_ptr<timeline> line_;
  unsigned long long capture_ = ~0ULL;
  frees* frees_ = nullptr;
};

/// A device's followers: as many as there have been captures at once. They are never destroyed.
class capture_followers {
 public:
  /// The one in the capture of a stream, which joins it if need be.
  [[gnu::cold]] capture_follower& of(const timeline& capturing) {
    const unsigned long long capture = capture_point_of(capturing.stream()).id;
    for (capture_follower* follower = first_; follower != nullptr; follower = follower->next) {
      if (follower->capture() == capture) return *follower;
    }
    capture_follower** link = &first_;
    while (*link != nullptr && !(*link)->is_idle()) link = &(*link)->next;
    if (*link == nullptr) *link = new capture_follower(capturing.device());
    (*link)->join(capturing.stream(), capture);
    return **link;
  }

 private:
  capture_follower* first_ = nullptr;
};

}  // namespace ingot::inline INGOT_ABI::detail
