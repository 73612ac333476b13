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

}  // namespace ingot::inline INGOT_ABI
