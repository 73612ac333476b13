// The ways to plan and queue a kernel.
#pragma once

#include "../../schedule/code.hpp"
#include "kernel_entry.hpp"

namespace ingot::inline INGOT_ABI::detail {

// A shared library that links the static CUDA runtime is the only one that can load and launch its kernels.
#pragma GCC visibility push(hidden)

/// Every kernel of a statement or an algorithm starts here.
void launch_kernel(const void* function, const launch_shape& shape, bool dependent, void** arguments,
                   cudaStream_t stream);

/// Whether a kernel that waits for earlier ones by itself may be launched as `dependent` on the current device.
bool can_start_early(kernel_entry& kernel, int device);

// The `backend_calls` of the GPU.
index_t multiprocessors_for(int device, bool staged);
launch_plan plan_for_gpu(const launch_plan& blank, const statement_tables& tables, const void* kernels, int device,
                         binding& matched);
void start_on_gpu(const launch_config& config, char* program, access_list& accesses, int device);
void reserve_on_gpu(launch_config& config, operation_context& run);

#pragma GCC visibility pop

}  // namespace ingot::inline INGOT_ABI::detail
