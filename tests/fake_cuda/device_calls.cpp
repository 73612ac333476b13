// The test double's calls for errors, devices and kernels.
#include <cstring>
#include <utility>

#include "machine.hpp"

using fake::caller;
using fake::enter;
using fake::machine;

cudaError_t cudaPeekAtLastError() { return caller.last_error; }
cudaError_t cudaGetLastError() { return std::exchange(caller.last_error, cudaSuccess); }
const char* cudaGetErrorName(cudaError_t) { return "cudaError"; }
const char* cudaGetErrorString(cudaError_t) { return "the call failed"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = fake::locked()->options.driver_version;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char*, void** address, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
#else
cudaError_t cudaGetDriverEntryPoint(const char*, void** address, unsigned long long, cudaDriverEntryPointQueryResult*) {
#endif
  *address = nullptr;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return enter(__func__, nullptr, [&](machine&) { *count = fake::device_count; });
}

cudaError_t cudaGetDevice(int* device) {
  return enter(__func__, nullptr, [&](machine&) { *device = caller.device; });
}

cudaError_t cudaSetDevice(int device) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.require(device >= 0 && device < fake::device_count, "there is no such device");
    caller.device = device;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  return enter(__func__, nullptr, [&](machine&) {
    *value = attribute == cudaDevAttrMultiProcessorCount      ? 16
             : attribute == cudaDevAttrComputeCapabilityMajor ? 8
             : attribute == cudaDevAttrComputeCapabilityMinor ? 6
                                                              : 1;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return enter(__func__, nullptr, [&](machine& m) {
    std::strcpy(properties->name, "Test double");
    properties->major = 8;
    properties->minor = 6;
    properties->multiProcessorCount = 16;
    properties->totalGlobalMem = m.options.capacity;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* possible, int, int) {
  return enter(__func__, nullptr, [&](machine& m) { *possible = m.options.peers_reach_each_other ? 1 : 0; });
}

cudaError_t cudaDeviceSynchronize() {
  return enter(__func__, nullptr, [](machine& m) {
    m.require(!m.any_capture([](const CUstream_st& s) { return s.device == caller.device; }),
              "a wait for the device spoils a capture");
    m.run_device(caller.device);
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    attributes->ptxVersion = 86;
    attributes->maxThreadsPerBlock = 1024;
    return m.options.has_kernel_image ? cudaSuccess : cudaErrorNoKernelImageForDevice;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void*, int, std::size_t) {
  return enter(__func__, nullptr, [&](machine&) { *blocks = 4; });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void*, void**) {
  return enter(__func__, config->stream, [&](machine& m) {
    CUstream_st& s = m.resolve(config->stream);
    m.require(s.device == caller.device, "a kernel is launched on a stream of another device");
    m.enqueue(s, {});
  });
}

// What nvcc's generated code refers to. It registers kernels before main, and Ingot launches none through a stub.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
char __cudaInitModule(void**) { return 0; }
cudaError_t __cudaPopCallConfiguration() { std::abort(); }
cudaError_t __cudaGetKernel() { std::abort(); }
cudaError_t __cudaLaunchKernel() { std::abort(); }
}
cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, std::size_t, cudaStream_t) { std::abort(); }
// NOLINTEND(bugprone-reserved-identifier)
