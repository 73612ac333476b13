// The test double's calls of the driver, which are looked up by name. None sets the last error.
#include <cuda.h>

#include <string_view>
#include <utility>

#include "machine.hpp"

namespace fake {
namespace {

cudaError_t get_context(const context** current) {
  *current = caller.current;
  return cudaSuccess;
}

cudaError_t set_context(const context* next) {
  caller.bind(next);
  return cudaSuccess;
}

cudaError_t context_of(cudaStream_t stream, const context** owner) {
  *owner = locked()->context_of(stream);
  return *owner != nullptr ? cudaSuccess : cudaErrorDeviceUninitialized;
}

cudaError_t device_handle(int* handle, int device) {
  *handle = device;
  return cudaSuccess;
}

cudaError_t primary_state(int device, unsigned*, int* active) {
  *active = has_context(device) ? 1 : 0;
  return cudaSuccess;
}

cudaError_t retain_primary(const context** primary, int device) {
  const context* const before = caller.current;
  locked()->bind_primary(device);
  *primary = caller.current;
  caller.bind(before);
  return cudaSuccess;
}

cudaError_t stream_is_capturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return caller.current != nullptr ? locked()->capture_status(stream, status) : cudaErrorDeviceUninitialized;
}

cudaError_t exchange_capture_mode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, caller.mode);
  return cudaSuccess;
}

cudaError_t green_context_of(cudaStream_t stream, const context** green) {
  const cudaError_t status = context_of(stream, green);
  if (status == cudaSuccess && (*green)->share == 0) *green = nullptr;
  return status;
}

#if CUDA_VERSION >= 12040
cudaError_t resource_of(const context* green, CUdevResource* found, CUdevResourceType kind) {
  found->sm.smCount = static_cast<unsigned>(green->share);
  return kind == CU_DEV_RESOURCE_TYPE_SM ? cudaSuccess : cudaErrorInvalidValue;
}
#endif

/// Gives a function the driver's return type.
template <auto Function>
struct entry;
template <class... Parameters, cudaError_t (*Function)(Parameters...)>
struct entry<Function> {
  static int call(Parameters... arguments) { return Function(arguments...); }
  static void* address() { return reinterpret_cast<void*>(&call); }
};

void* entry_point(std::string_view name) {
  if (!locked()->options.has_driver_calls) return nullptr;
  if (name == "cuCtxGetCurrent") return entry<get_context>::address();
  if (name == "cuCtxSetCurrent") return entry<set_context>::address();
  if (name == "cuStreamGetCtx") return entry<context_of>::address();
  if (name == "cuDeviceGet") return entry<device_handle>::address();
  if (name == "cuDevicePrimaryCtxGetState") return entry<primary_state>::address();
  if (name == "cuDevicePrimaryCtxRetain") return entry<retain_primary>::address();
  if (name == "cuStreamIsCapturing") return entry<stream_is_capturing>::address();
  if (name == "cuThreadExchangeStreamCaptureMode") return entry<exchange_capture_mode>::address();
  if (name == "cuStreamGetGreenCtx") return entry<green_context_of>::address();
#if CUDA_VERSION >= 12040
  if (name == "cuGreenCtxGetDevResource") return entry<resource_of>::address();
#endif
  return nullptr;
}

}  // namespace
}  // namespace fake

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** address, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
#endif
  *address = fake::entry_point(name);
  return cudaSuccess;
}
