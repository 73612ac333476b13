// The few calls of the CUDA driver that the runtime has no form of. They are looked up, so nobody links libcuda.
#pragma once

#include "check.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Spelled out here to keep <cuda.h> and its macros from users. Each returns 0 for success, leaves `cudaGetLastError`
/// alone, and is null if the driver lacks it.
struct driver_calls {
  /// The layout of `CUdevResource`.
  struct alignas(8) resource {
    static constexpr int of_multiprocessors = 1;

    unsigned char header[96];
    unsigned multiprocessors;
    unsigned char rest[44];
  };

  int (*green_context_of)(cudaStream_t stream, void** green) = nullptr;
  int (*resource_of)(void* green, resource* found, int kind) = nullptr;
};

/// The signatures are those of CUDA 12.4.
template <class Function>
void look_up(Function*& function, const char* name) noexcept {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status = cudaGetDriverEntryPointByVersion(name, &address, 12040, cudaEnableLegacyStream, nullptr);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream, nullptr);
#endif
  function = succeeded(status) ? reinterpret_cast<Function*>(address) : nullptr;
}

inline const driver_calls& driver() noexcept {
  static const driver_calls calls = [] {
    driver_calls found;
    look_up(found.green_context_of, "cuStreamGetGreenCtx");
    look_up(found.resource_of, "cuGreenCtxGetDevResource");
    return found;
  }();
  return calls;
}

/// The multiprocessors of a stream's green context, or 0 if it has none. A default stream has the current context.
inline int green_multiprocessors(cudaStream_t stream) noexcept {
  const driver_calls& call = driver();
  if (call.green_context_of == nullptr || call.resource_of == nullptr) return 0;
  void* green = nullptr;
  if (call.green_context_of(stream, &green) != 0 || green == nullptr) return 0;
  driver_calls::resource share{};
  if (call.resource_of(green, &share, driver_calls::resource::of_multiprocessors) != 0) return 0;
  return static_cast<int>(share.multiprocessors);
}

}  // namespace ingot::inline INGOT_ABI::detail
