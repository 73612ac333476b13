// Calls of CUDA's that may fail without an exception.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "cuda_error.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline, gnu::cold]] inline void clear_error(cudaError_t status) noexcept {
  if (cudaPeekAtLastError() == status) cudaGetLastError();
}

/// Says whether a call succeeded, and keeps a failure out of the application's `cudaGetLastError`.
inline bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) clear_error(status);
  return status == cudaSuccess;
}

[[gnu::cold]] inline std::string version_text(int version) { return text(version / 1000, ".", version % 1000 / 10); }

/// The newest CUDA version that the driver supports, or 0 when there is no driver.
inline int driver_version() {
  int version = 0;
  return succeeded(cudaDriverGetVersion(&version)) ? version : 0;
}

/// Runs clean-up for a destructor, which has nobody to tell. After `main` the runtime may already be gone.
template <class Action>
void quietly(Action&& action) noexcept {
  try {
    action();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
