// A description of the CUDA set-up, for people to read.
#pragma once

#include <initializer_list>
#include <string>

#include "../core/error.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

std::string describe_system(const std::string& compiler, std::initializer_list<int> architectures);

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
