// A description of the CUDA set-up, for people to read.
#pragma once

#include <initializer_list>
#include <string>

#include "device.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

inline std::string describe_gpus() {
  int count = 0;
  try {
    check(cudaGetDeviceCount(&count), "none");
    std::string out = text("GPUs:          ", count, "\n");
    for (int d = 0; d < count; ++d) {
      const device_properties gpu = device_info(d);
      out += text("  ", d, ": ", gpu.name, ", compute capability ", gpu.major, ".", gpu.minor, ", ", gpu.memory >> 20,
                  " MiB\n");
    }
    return out;
  } catch (const error& failure) {
    return text("GPUs:          ", failure.what(), "\n");
  }
}

inline std::string describe_system(const std::string& compiler, std::initializer_list<int> architectures) {
  const int driver = driver_version();
  int runtime = CUDART_VERSION;
  succeeded(cudaRuntimeGetVersion(&runtime));
  std::string built;
  for (int architecture : architectures) built += text(built.empty() ? "sm_" : ", sm_", architecture / 10);
  return text("Ingot:         ", INGOT_VERSION_MAJOR, ".", INGOT_VERSION_MINOR, ".", INGOT_VERSION_PATCH,
              "\nDriver:        ", driver == 0 ? "none" : text("supports CUDA up to ", version_text(driver)),
              "\nRuntime:       CUDA ", version_text(runtime), "\nCompiler:      ", compiler,
              "\nArchitectures: ", built.empty() ? "none" : built, "\n", describe_gpus());
}

}  // namespace detail

/// The CUDA versions of the driver, the runtime and the compiler, the architectures that the calling file was built
/// for, and the GPUs found or the reason why there are none. Never throws for a missing GPU.
static inline std::string system_report() {  // Internal linkage, because each file may be built differently.
#ifdef __NVCC__
  return detail::describe_system(detail::text("nvcc ", __CUDACC_VER_MAJOR__, ".", __CUDACC_VER_MINOR__),
                                 {__CUDA_ARCH_LIST__});
#else
  return detail::describe_system("not nvcc: " __VERSION__, {});
#endif
}

}  // namespace ingot::inline INGOT_ABI
