// The steps of a job that call CUB.
#pragma once

#include "job.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// CUB takes the thread's pending error for its own, fails, and may cache the failure. It clears the error too.
inline void clear_error_for_cub() { report_displaced_error(cudaGetLastError()); }

template <class Backend, class Step>
void enqueue_cub(job<Backend>& work, const Step& step) {
  work.enqueue([&](cudaStream_t stream) {
    clear_error_for_cub();
    step(stream);
  });
}

/// Calls `algorithm(room, bytes, stream)` as CUB wants: once to learn the size of its workspace, and once to run.
template <class Backend, class Algorithm>
void call_cub(job<Backend>& work, const char* operation, const Algorithm& algorithm) {
  std::size_t bytes = 0;
  detail::queue_in_order(work.device(), {}, [&](cudaStream_t stream) {
    clear_error_for_cub();
    check(algorithm(nullptr, bytes, stream), operation);
  });
  char* room = work.template temporary<char>(largest<index_t>(1, static_cast<index_t>(bytes)));
  detail::enqueue_cub(work, [&](cudaStream_t stream) { check(algorithm(room, bytes, stream), operation); });
}

}  // namespace ingot::inline INGOT_ABI::detail
