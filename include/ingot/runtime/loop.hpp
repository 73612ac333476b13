// A loop inside a graph.
#pragma once

#include <cuda_runtime_api.h>

#include "thread.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// `test(stream, condition, goes_on)` queues the kernel that sets a loop's condition: to the flag, or to false.
using loop_test = callback<cudaStream_t, cudaGraphConditionalHandle, bool>;

/// Adds a loop to the capture, Ingot's or the caller's, that is under way on the current stream of the flag's device.
template <class Buffer = buffer>
void record_loop(const access& flag, loop_test test, callback<> body);

}  // namespace ingot::inline INGOT_ABI::detail
