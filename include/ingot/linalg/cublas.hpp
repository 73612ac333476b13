// Calls of cuBLAS: each device's handle, on the current stream and with a workspace from the pool.
#pragma once

#include <cublas_v2.h>

#include <mutex>

#include "../algorithm/library.hpp"
#include "gemm.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline void check_cublas(const char* operation, cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = labelled(operation, ": cuBLAS reports: ", cublasGetStatusString(status));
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

template <>
struct blas_of<device_space> {
  static constexpr index_t largest_number = most_elements;
  template <class T>
  static constexpr bool takes = !std::is_integral_v<T> && !is_float8<T>;
  template <class T>
  using operand = T;
  template <class T, class Result>
  static constexpr bool writes = std::is_same_v<Result, T> || std::is_same_v<Result, compute_t<T>>;

  template <class Job, class Calls>
  static void multiply(Job& work, bool use_tf32, const Calls& for_each_call) {
    detail::call_cublas(work, "matmul", [&](cublasHandle_t handle) {
      for_each_call([&](const auto& call) { check_cublas("matmul", start(handle, call, use_tf32)); });
    });
  }

 private:
  template <class T, class Result>
  static cublasStatus_t start(cublasHandle_t handle, const gemm_call<T, Result>& call, bool use_tf32) {
    const cublasComputeType_t precision = sizeof(real_t<T>) == 8               ? CUBLAS_COMPUTE_64F
                                          : use_tf32 && sizeof(real_t<T>) == 4 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                               : CUBLAS_COMPUTE_32F;
    const auto way = [](const gemm_layout& layout) { return layout.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    const auto& [rows, columns, depth, count, alpha, beta, a, b, c] = call;
    if (count == 1) {
      return cublasGemmEx_64(handle, way(a.layout), way(b.layout), rows, columns, depth, &alpha, a.data, cublas_type<T>,
                             a.layout.leading, b.data, cublas_type<T>, b.layout.leading, &beta, c.data,
                             cublas_type<Result>, c.layout.leading, precision, CUBLAS_GEMM_DEFAULT);
    }
    return cublasGemmStridedBatchedEx_64(handle, way(a.layout), way(b.layout), rows, columns, depth, &alpha, a.data,
                                         cublas_type<T>, a.layout.leading, a.apart, b.data, cublas_type<T>,
                                         b.layout.leading, b.apart, &beta, c.data, cublas_type<Result>,
                                         c.layout.leading, c.apart, count, precision, CUBLAS_GEMM_DEFAULT);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
