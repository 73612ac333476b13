// Freeing memory inside the caller's own capture, which may have forks that Ingot cannot see joined.
#pragma once

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "timeline.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The streams that have used memory of the caller's graph. Guarded by the ordering mutex.
struct graph_users {
  std::vector<std::shared_ptr<timeline>> lines;  // The first made the allocation.
  bool unknown = false;  // The pointer was taken with no guard, so any stream of the capture may have used it.

  void add(const std::shared_ptr<timeline>& line) {
    const auto recent = lines.end() - std::min<std::ptrdiff_t>(std::ssize(lines), 8);
    if (std::find(recent, lines.end(), line) != lines.end()) return;
    line->keep_capture_point();
    lines.push_back(line);
  }
};

/// A stream of Ingot's that takes part in one of the caller's captures at a time, and makes its frees. On a stream of
/// the caller's, a free might come after that stream's join, or after the stream has been given back. The follower lets
/// go of each node that it adds, so it needs no join itself. Every member function needs the ordering mutex, and the
/// device current.
class capture_follower {
 public:
  explicit capture_follower(int device) : line_(make_lasting_timeline(device)) {}

  /// The capture that it joined last.
  unsigned long long capture() const { return capture_; }
  bool is_idle() const { return !is_capturing(line_->stream()); }
  bool still_follows(unsigned long long capture) const { return capture == capture_ && !is_idle(); }

  void join(cudaStream_t capturing, unsigned long long capture) {
    cudaEvent_t fork = nullptr;
    check(cudaEventCreateWithFlags(&fork, cudaEventDisableTiming), "cudaEventCreate");
    cudaError_t status = cudaEventRecord(fork, capturing);
    if (status == cudaSuccess) status = cudaStreamWaitEvent(line_->stream(), fork, 0);
    succeeded(cudaEventDestroy(fork));
    check(status, "joining a capture");
    capture_ = capture;
    frees_.clear();
    let_go();
  }

  /// Puts a stream after the frees of what it allocated, so that its next allocation can reuse that memory.
  void prepare_allocation(cudaStream_t stream) {
    if (auto found = frees_.extract(stream)) {
      remove_repeats(found.mapped());
      follow_nodes(stream, found.mapped(), cudaStreamAddCaptureDependencies);
    }
  }

  /// Calls `free(stream)` to follow all that `users` have captured.
  template <class Free>
  void free_after(const graph_users& users, const Free& free) {
    const capture_point own = capture_point_of(line_->stream());
    if (!own.is_in(capture_)) return;  // The capture has failed, so its memory will never exist.
    std::vector<cudaGraphNode_t> uses = last_nodes(users, own.graph);
    follow_nodes(line_->stream(), uses, cudaStreamSetCaptureDependencies);
    free(line_->stream());
    std::vector<cudaGraphNode_t>& frees = frees_[users.lines.front()->stream()];
    for (cudaGraphNode_t node : capture_point_of(line_->stream()).last) frees.push_back(node);
    let_go();
  }

 private:
  static void remove_repeats(std::vector<cudaGraphNode_t>& nodes) {
    std::sort(nodes.begin(), nodes.end(), std::less<>());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  }

  std::vector<cudaGraphNode_t> last_nodes(const graph_users& users, cudaGraph_t graph) const {
    if (users.unknown) return all_nodes(graph);
    std::vector<cudaGraphNode_t> nodes;
    for (const std::shared_ptr<timeline>& user : users.lines) {
      const capture_point point = user->last_capture_point();
      if (!point.is_in(capture_)) return all_nodes(graph);
      nodes.insert(nodes.end(), point.last.begin(), point.last.end());
    }
    remove_repeats(nodes);
    return nodes;
  }

  static std::vector<cudaGraphNode_t> all_nodes(cudaGraph_t graph) {
    std::size_t count = 0;
    check(cudaGraphGetNodes(graph, nullptr, &count), "cudaGraphGetNodes");
    std::vector<cudaGraphNode_t> nodes(count);
    check(cudaGraphGetNodes(graph, nodes.data(), &count), "cudaGraphGetNodes");
    return nodes;
  }

  void let_go() { follow_nodes(line_->stream(), {}, cudaStreamSetCaptureDependencies); }

  std::shared_ptr<timeline> line_;
  unsigned long long capture_ = ~0ULL;
  std::unordered_map<cudaStream_t, std::vector<cudaGraphNode_t>> frees_;  // By the stream that allocated.
};

/// A device's followers: as many as there have been captures at once.
class capture_followers {
 public:
  /// The one in the capture of a stream, which joins it if need be.
  capture_follower& of(const timeline& capturing) {
    const unsigned long long capture = capture_point_of(capturing.stream()).id;
    for (const auto& follower : all_) {
      if (follower->capture() == capture) return *follower;
    }
    const auto idle = std::find_if(all_.begin(), all_.end(), [](const auto& follower) { return follower->is_idle(); });
    capture_follower& chosen =
        idle != all_.end() ? **idle : *all_.emplace_back(std::make_unique<capture_follower>(capturing.device()));
    chosen.join(capturing.stream(), capture);
    return chosen;
  }

 private:
  std::vector<std::unique_ptr<capture_follower>> all_;
};

}  // namespace ingot::inline INGOT_ABI::detail
