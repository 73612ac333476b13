// The functions that device.hpp declares.
#pragma once

#include "device.hpp"
#include "on_device.hpp"

namespace ingot::inline INGOT_ABI {

INGOT_BODY int device_count() noexcept {
  int count = 0;
  return detail::succeeded(cudaGetDeviceCount(&count)) ? count : 0;
}

[[gnu::noinline]] INGOT_BODY int current_device() {
  int device = 0;
  detail::check(cudaGetDevice(&device), "current_device");
  return device;
}

[[gnu::noinline]] INGOT_BODY int detail::checked_device(const char* operation, int device) {
  int count = 0;
  check(cudaGetDeviceCount(&count), operation);
  if (count > max_devices) count = max_devices;
  if (device < 0 || device >= count) {
    fail<device_error>(operation, ": there is no device ", device, "; the devices are 0 to ", count - 1);
  }
  return device;
}

INGOT_BODY device_guard::device_guard(int device) : previous_(current_device()), context_(detail::current_context()) {
  if (device != previous_) detail::set_device("device_guard", detail::checked_device("device_guard", device));
}

INGOT_BODY device_guard::~device_guard() { detail::restore_device(previous_, context_); }

INGOT_BODY device_properties device_info(int device) {
  cudaDeviceProp all{};
  detail::check(cudaGetDeviceProperties(&all, detail::checked_device("device_info", device)), "device_info");
  return {all.name, all.major, all.minor, all.multiProcessorCount, all.totalGlobalMem};
}

}  // namespace ingot::inline INGOT_ABI
