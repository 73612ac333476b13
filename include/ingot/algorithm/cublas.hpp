// Calls of cuBLAS: each device's handle, on the current stream and with a workspace from the pool.
#pragma once

#include <cublas_v2.h>

#include <mutex>

#include "library.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline void check_cublas(const char* operation, cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = text(operation, ": cuBLAS reports: ", cublasGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw out_of_memory(message);
  throw cuda_error(status == CUBLAS_STATUS_NOT_SUPPORTED ? cudaErrorNotSupported : cudaErrorUnknown, message);
}

/// A device's handle, which one thread uses at a time. It is never destroyed, since the runtime may go first.
struct cublas_state {
  std::mutex mutex;
  cublasHandle_t handle = nullptr;
};

INGOT_PROCESS_WIDE inline cublas_state& cublas_of(int device) {
  static std::array<cublas_state, max_devices> states;
  return states.at(static_cast<std::size_t>(device));
}

template <class T>
inline constexpr cudaDataType cublas_type = std::is_same_v<T, half>       ? CUDA_R_16F
                                            : std::is_same_v<T, bfloat16> ? CUDA_R_16BF
                                            : is_complex<T>               ? (sizeof(T) == 8 ? CUDA_C_32F : CUDA_C_64F)
                                                                          : (sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F);

/// Queues `calls(handle)` as one step of a job.
template <class Backend, class Calls>
void call_cublas(job<Backend>& work, const char* operation, const Calls& calls) {
  constexpr std::size_t workspace_bytes = 32 << 20;  // What cuBLAS recommends for Hopper, which wants the most.
  void* workspace = detail::library_workspace(work, workspace_bytes);
  work.enqueue([&](cudaStream_t stream) {
    cublas_state& state = cublas_of(work.device());
    const std::lock_guard lock(state.mutex);
    if (state.handle == nullptr) {
      const outside_capture allowed;
      check_cublas(operation, cublasCreate(&state.handle));
      check_cublas(operation, cublasSetMathMode(state.handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    }
    check_cublas(operation, cublasSetStream(state.handle, stream));
    check_cublas(operation, cublasSetWorkspace(state.handle, workspace, workspace_bytes));
    calls(state.handle);
  });
}

}  // namespace ingot::inline INGOT_ABI::detail
