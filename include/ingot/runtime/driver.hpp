// Calls of the CUDA driver, for what the runtime cannot do, or does only by making a context or setting the thread's
// last error. They are looked up, so nobody links libcuda.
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

  int (*get_context)(void** context) = nullptr;
  int (*set_context)(void* context) = nullptr;
  int (*context_of)(cudaStream_t stream, void** context) = nullptr;
  int (*device_handle)(int* handle, int device) = nullptr;
  int (*primary_state)(int handle, unsigned* flags, int* active) = nullptr;
  int (*retain_primary)(void** context, int handle) = nullptr;
  int (*is_capturing)(cudaStream_t stream, cudaStreamCaptureStatus* status) = nullptr;
  int (*exchange_capture_mode)(cudaStreamCaptureMode* mode) = nullptr;
  int (*green_context_of)(cudaStream_t stream, void** green) = nullptr;
  int (*resource_of)(void* green, resource* found, int kind) = nullptr;

  bool knows_contexts() const {
    return get_context && set_context && context_of && device_handle && primary_state && retain_primary;
  }
};

/// Finds a function with the signature that it had in CUDA `version`.
[[gnu::noinline, gnu::cold]] inline void* driver_function(const char* name, int version) noexcept {
  if (driver_version() < version) return nullptr;
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &address, static_cast<unsigned>(version), cudaEnableLegacyStream, nullptr);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream, nullptr);
#endif
  return succeeded(status) ? address : nullptr;
}

template <class Function>
void look_up(Function*& function, const char* name, int version) noexcept {
  function = reinterpret_cast<Function*>(driver_function(name, version));
}

[[gnu::noinline, gnu::cold]] inline driver_calls find_driver_calls() noexcept {
  driver_calls found;
  look_up(found.get_context, "cuCtxGetCurrent", 12000);
  look_up(found.set_context, "cuCtxSetCurrent", 12000);
  look_up(found.context_of, "cuStreamGetCtx", 12000);
  look_up(found.device_handle, "cuDeviceGet", 12000);
  look_up(found.primary_state, "cuDevicePrimaryCtxGetState", 12000);
  look_up(found.retain_primary, "cuDevicePrimaryCtxRetain", 12000);
  look_up(found.is_capturing, "cuStreamIsCapturing", 12000);
  look_up(found.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode", 12000);
  look_up(found.green_context_of, "cuStreamGetGreenCtx", 12040);
  look_up(found.resource_of, "cuGreenCtxGetDevResource", 12040);
  return found;
}

inline const driver_calls& driver() noexcept {
  static const driver_calls calls = find_driver_calls();
  return calls;
}

/// After `main` the runtime may have gone, and may have unloaded the driver. What a destructor can reach asks first.
inline bool runtime_is_gone() noexcept {
  int device = 0;
  const cudaError_t status = cudaGetDevice(&device);
  return !succeeded(status) && status == cudaErrorCudartUnloading;
}

/// The calling thread's context, or null if it has none or the driver cannot tell.
[[gnu::noinline]] inline void* current_context() noexcept {
  void* context = nullptr;
  return driver().knows_contexts() && driver().get_context(&context) == 0 ? context : nullptr;
}

/// Whether `cudaSetDevice` would have to make a context, which takes hundreds of megabytes of the device.
[[gnu::noinline, gnu::cold]] inline bool lacks_context(int device) noexcept {
  const driver_calls& call = driver();
  int handle = 0;
  unsigned flags = 0;
  int active = 0;
  return call.knows_contexts() && call.device_handle(&handle, device) == 0 &&
         call.primary_state(handle, &flags, &active) == 0 && active == 0;
}

/// A stream's green context, or null if it has none. A default stream has the current context.
[[gnu::noinline]] inline void* green_context_of(cudaStream_t stream) noexcept {
  const driver_calls& call = driver();
  void* green = nullptr;
  if (call.green_context_of == nullptr) return nullptr;
  // The driver names no green context for a per-thread stream, even while one is current.
  if (stream != nullptr && stream != cudaStreamLegacy && stream != cudaStreamPerThread)
    return call.green_context_of(stream, &green) == 0 ? green : nullptr;

  thread_local const void* primary = nullptr;
  const void* context = current_context();
  // A question about the legacy stream would spoil the capture of any blocking stream.
  cudaStreamCaptureStatus status{};
  if (context == nullptr || context == primary || call.is_capturing(cudaStreamLegacy, &status) != 0) return nullptr;
  if (call.green_context_of(cudaStreamLegacy, &green) != 0) return nullptr;
  if (green == nullptr) primary = context;
  return green;
}

inline void* current_green_context() noexcept { return green_context_of(cudaStreamLegacy); }

/// The multiprocessors of a stream's green context, or 0 if it has none.
inline int green_multiprocessors(cudaStream_t stream) noexcept {
  const driver_calls& call = driver();
  void* green = green_context_of(stream);
  if (green == nullptr || call.resource_of == nullptr) return 0;
  driver_calls::resource share{};
  if (call.resource_of(green, &share, driver_calls::resource::of_multiprocessors) != 0) return 0;
  return static_cast<int>(share.multiprocessors);
}

/// Lets this thread allocate, create and query while some stream is capturing.
class outside_capture {
 public:
  [[gnu::noinline]] outside_capture() noexcept : exchanged_(!runtime_is_gone() && exchange()) {}
  ~outside_capture() {
    if (exchanged_) exchange();
  }
  outside_capture(const outside_capture&) = delete;
  outside_capture& operator=(const outside_capture&) = delete;

 private:
  // The runtime's form makes a context on the current device.
  [[gnu::noinline]] bool exchange() noexcept {
    const auto call = driver().exchange_capture_mode;
    return call != nullptr ? call(&mode_) == 0 : succeeded(cudaThreadExchangeStreamCaptureMode(&mode_));
  }

  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool exchanged_;
};

}  // namespace ingot::inline INGOT_ABI::detail
