// The test double's calls for errors and devices.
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

cudaError_t cudaGetDeviceCount(int* count) {
  return enter(__func__, nullptr, [&](machine&) { *count = fake::device_count; });
}

cudaError_t cudaGetDevice(int* device) {
  return enter(__func__, nullptr, [&](machine&) { *device = caller.device; });
}

cudaError_t cudaSetDevice(int device) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.require(device >= 0 && device < fake::device_count, "there is no such device");
    caller.chosen = device;
    m.bind_primary(device);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  return enter(__func__, nullptr, [&](machine&) {
    switch (attribute) {
      case cudaDevAttrMultiProcessorCount: *value = fake::multiprocessors; break;
      case cudaDevAttrComputeCapabilityMajor: *value = 8; break;
      case cudaDevAttrComputeCapabilityMinor: *value = 6; break;
      case cudaDevAttrMaxThreadsPerBlock: *value = 1024; break;
      case cudaDevAttrMaxSharedMemoryPerBlock: *value = 48 << 10; break;
      case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = 99 << 10; break;
      case cudaDevAttrClusterLaunch: *value = 0; break;
      default: *value = 1;
    }
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return enter(__func__, nullptr, [&](machine& m) {
    std::strcpy(properties->name, "Test double");
    properties->major = 8;
    properties->minor = 6;
    properties->multiProcessorCount = fake::multiprocessors;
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
