// The words for a status of CUDA's: the cause, and the remedy.
#pragma once

#include <cstdlib>

#include "check.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::cold]] inline std::string missing_image_advice() {
  int device = 0;
  int major = 0;
  int minor = 0;
  if (!succeeded(cudaGetDevice(&device)) ||
      !succeeded(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device)) ||
      !succeeded(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device))) {
    return text("The program holds no code for this GPU. Rebuild it with -arch=native.");
  }
  return text("The program holds no code for this GPU, whose compute capability is ", major, ".", minor,
              ". Rebuild it with -arch=sm_", major, minor, " (in CMake, CMAKE_CUDA_ARCHITECTURES=", major, minor, ").");
}

/// The cause of a status that comes from how CUDA is installed or the program was built, and the way out. Otherwise
/// empty.
[[gnu::cold]] inline std::string setup_advice(cudaError_t status) {
  switch (status) {
    case cudaErrorInsufficientDriver:
      return text(driver_version() == 0
                      ? "No NVIDIA driver is loaded. Install one (the toolkit does not include it); start "
                        "a container with --gpus all."
                      : "The driver is older than the runtime. Update the driver, or build with an older "
                        "toolkit.");
    case cudaErrorStubLibrary:
      return text(
          "The toolkit's stub libcuda.so was loaded in place of the driver. Take the stubs directory out of "
          "LD_LIBRARY_PATH.");
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return text(
          "libcuda.so does not match the driver's kernel module. Reboot if the driver was just updated; otherwise "
          "take cuda-compat and other copies of libcuda.so off the library path.");
    case cudaErrorNoDevice:
      if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {  // NOLINT(concurrency-mt-unsafe)
        return text("CUDA_VISIBLE_DEVICES is \"", visible, "\", which hides every GPU. Unset it, or name a GPU in it.");
      }
      return text("The driver finds no GPU. Check that nvidia-smi lists one; start a container with --gpus all.");
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction: return missing_image_advice();
    case cudaErrorUnsupportedPtxVersion:
      return text(
          "The driver cannot compile PTX from a newer toolkit. Update the driver, or build for this GPU with "
          "-arch=native.");
    default: return {};
  }
}

/// What CUDA's own text for a status leaves out, or nothing.
[[gnu::cold]] inline std::string advice(cudaError_t status) {
  if (const std::string cause = setup_advice(status); !cause.empty()) {
    const int driver = driver_version();
    return text(cause.c_str(), " The program uses runtime ", version_text(CUDART_VERSION).c_str(),
                driver == 0 ? "" : "; the driver supports CUDA up to ", driver == 0 ? "" : version_text(driver).c_str(),
                ".");
  }
  switch (status) {
    case cudaErrorStreamCaptureImplicit:
      return text(
          "The legacy default stream cannot be used while a blocking stream captures. Put a stream_guard on the "
          "capturing stream.");
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
      return text(
          "An earlier kernel failed, and CUDA stays unusable until the process ends. compute-sanitizer finds it.");
    default: return {};
  }
}

[[gnu::noinline, gnu::cold]] INGOT_BODY void fail_cuda(cudaError_t status, const char* operation) {
  succeeded(status);
  const std::string more = advice(status);
  const std::string message = labelled(operation, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status),
                                       ").", more.empty() ? "" : " ", more.c_str());
  if (status == cudaErrorMemoryAllocation) throw out_of_memory(message);
  throw cuda_error(status, message);
}

}  // namespace ingot::inline INGOT_ABI::detail
