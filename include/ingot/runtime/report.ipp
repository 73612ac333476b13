// The functions that report.hpp declares.
#pragma once

#include "on_device.hpp"
#include "report.hpp"

namespace ingot::inline INGOT_ABI::detail {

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

INGOT_BODY std::string describe_system(const std::string& compiler, std::initializer_list<int> architectures) {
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

}  // namespace ingot::inline INGOT_ABI::detail
