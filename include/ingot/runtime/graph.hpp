// Recording statements once and launching them as one CUDA graph.
#pragma once

#include <memory>
#include <utility>

#include "cuda_error.hpp"
#include "profiler.hpp"
#include "thread.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

struct graph_body;

/// A template, so that only a file that captures compiles its containers.
template <class Buffer = buffer>
std::shared_ptr<const graph_body> record_graph(callback<> statements);
void launch_graph(const graph_body& recorded);
cudaGraph_t nodes_of(const graph_body& recorded);

}  // namespace detail

/// Statements that `capture` recorded. It keeps alive the arrays that they touch; copies share all of it.
class graph {
 public:
  /// Runs the statements again, ordered as one statement on the current stream of the graph's device. Does not wait.
  /// Throws `value_error` if one of its arrays has since been swapped or given another shape, or if an expression from
  /// before the capture is out of date. Inside a capture, throws `device_error` if the graph has a `while_loop`.
  void launch() const {
    if (!body_) detail::fail<value_error>("graph::launch: this graph is empty; get one from capture");
    [[maybe_unused]] const detail::profiler_range range("ingot graph");
    detail::launch_graph(*body_);
  }

  /// The recorded nodes, which stay the graph's.
  cudaGraph_t native() const { return body_ ? detail::nodes_of(*body_) : nullptr; }

 private:
  template <class Function>
  friend graph capture(Function&& statements);

  std::shared_ptr<const detail::graph_body> body_;
};

/// Calls `statements` and records, in order, what it queues for the current device. Nothing runs until `launch`,
/// which does what another call would, with host scalars and pointers frozen. Throws `value_error` if it could not:
/// when swaps do not cancel, an array changes its shape, or the function writes the operands of an expression from
/// outside. Whatever would wait inside throws `device_error`.
template <class Function>
[[nodiscard]] graph capture(Function&& statements) {
  graph result;
  result.body_ = detail::record_graph([&] { std::forward<Function>(statements)(); });
  return result;
}

}  // namespace ingot::inline INGOT_ABI
