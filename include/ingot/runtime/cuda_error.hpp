// The exceptions for CUDA's failures.
#pragma once

#include <cuda_runtime_api.h>

#include "../core/error.hpp"

namespace ingot::inline INGOT_ABI {

/// A call to the CUDA runtime failed.
class INGOT_PROCESS_WIDE cuda_error : public error {
 public:
  cuda_error(cudaError_t code, const std::string& message) : error(message), code_(code) {}
  /// The status that the call returned.
  cudaError_t code() const noexcept { return code_; }

 private:
  cudaError_t code_;
};

/// An allocation failed even after the pool was trimmed. The program can go on.
class INGOT_PROCESS_WIDE out_of_memory : public cuda_error {
 public:
  explicit out_of_memory(const std::string& message) : cuda_error(cudaErrorMemoryAllocation, message) {}
};

namespace detail {

[[noreturn]] void fail_cuda(cudaError_t status, const char* operation);

inline void check(cudaError_t status, const char* operation) {
  if (status != cudaSuccess) fail_cuda(status, operation);
}

/// Throws an error that the application had yet to read and that is now erased, since CUDA cannot put one back.
inline void report_displaced_error(cudaError_t pending) {
  check(pending, "an earlier CUDA call or launch of the program failed, and cudaGetLastError was not called");
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
