// The test double's calls for kernels, with the limits of compute capability 8.6.
#include <span>

#include "machine.hpp"

using fake::caller;
using fake::enter;
using fake::machine;

namespace {

constexpr std::size_t shared_by_default = 48 << 10;
constexpr std::size_t shared_on_request = 99 << 10;
constexpr std::size_t shared_of_multiprocessor = 100 << 10;
constexpr std::size_t shared_reserved_by_block = 1 << 10;
constexpr std::size_t resident_threads = 1024;  // As for a kernel of 64 registers.
constexpr std::size_t most_resident_blocks = 16;

std::size_t dynamic_shared_limit(const machine& m, const void* kernel) {
  const auto raised = m.shared_limits.find({kernel, caller.device});
  return raised != m.shared_limits.end() ? raised->second : shared_by_default - m.options.static_shared_bytes;
}

/// Zero if a block cannot run at all.
std::size_t occupancy(const machine& m, const void* kernel, std::size_t threads, std::size_t shared) {
  if (threads == 0 || threads > m.options.kernel_threads || shared > dynamic_shared_limit(m, kernel)) return 0;
  return std::min({most_resident_blocks, resident_threads / ((threads + 31) / 32 * 32),
                   shared_of_multiprocessor / (shared + m.options.static_shared_bytes + shared_reserved_by_block)});
}

std::size_t volume(dim3 extents) { return std::size_t{extents.x} * extents.y * extents.z; }

cudaError_t launch(machine& m, const cudaLaunchConfig_t& config, const void* kernel) {
  CUstream_st& s = m.resolve(config.stream);
  m.require(s.device == caller.device, "a kernel is launched on a stream of another device");
  const dim3 grid = config.gridDim;
  const std::size_t resident = occupancy(m, kernel, volume(config.blockDim), config.dynamicSmemBytes);
  if (resident == 0 || config.blockDim.z > 64) return cudaErrorInvalidValue;
  if (volume(grid) == 0 || grid.x > 0x7fffffff || grid.y > 65535 || grid.z > 65535) return cudaErrorInvalidValue;
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == cudaLaunchAttributeClusterDimension) return cudaErrorInvalidClusterSize;
    m.require(attribute.id != cudaLaunchAttributeCooperative, "a kernel needs all its blocks to run at once");
  }
  m.enqueue(s, {});
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return enter(__func__, nullptr, [&](machine& m) {
    m.note_unsafe_call();
    attributes->ptxVersion = 86;
    attributes->maxThreadsPerBlock = static_cast<int>(m.options.kernel_threads);
    attributes->sharedSizeBytes = m.options.static_shared_bytes;
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(dynamic_shared_limit(m, kernel));
    return m.options.has_kernel_image ? cudaSuccess : cudaErrorNoKernelImageForDevice;
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return enter(__func__, nullptr, [&](machine& m) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    const auto bytes = static_cast<std::size_t>(value);
    if (bytes > shared_on_request - m.options.static_shared_bytes) return cudaErrorInvalidValue;
    m.shared_limits[{kernel, caller.device}] = bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          std::size_t shared) {
  return enter(__func__, nullptr, [&](machine& m) {
    *blocks = static_cast<int>(occupancy(m, kernel, static_cast<std::size_t>(threads), shared));
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void**) {
  return enter(__func__, config->stream, [&](machine& m) { return launch(m, *config, kernel); });
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void**, std::size_t shared,
                             cudaStream_t stream) {
  return enter(__func__, stream,
               [&](machine& m) { return launch(m, {grid, block, shared, stream, nullptr, 0}, kernel); });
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
// NOLINTEND(bugprone-reserved-identifier)
