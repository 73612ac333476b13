// The controls of a test double that is linked in place of the CUDA runtime.
//
// Its GPUs are as lazy as CUDA allows: queued work runs only when the host waits for it, so a missing wait gives wrong
// values every time. Copies and fills move real bytes, and kernels do nothing. A race between streams, a use after a
// free, the wrong current device and whatever would spoil a capture are violations, which end the program.
//
// Where the real runtime answers with an error, so does the double, and the error stays pending for the thread: a
// launch beyond the limits of compute capability 8.6, an unjoined capture, a graph whose memory is still allocated, and
// a copy from a pool that has not granted access. It cannot see which memory a kernel's arguments point to.
//
// The handle of a loop's condition is the address of a byte, so that a copy can stand for the kernel that sets it.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <vector>

namespace fake {

inline constexpr int device_count = 2;
inline constexpr int multiprocessors = 16;

struct setup {
  int driver_version = CUDART_VERSION;
  cudaError_t start_up = cudaSuccess;  ///< What every call that needs a GPU returns.
  bool has_kernel_image = true;
  bool peers_reach_each_other = true;
  std::size_t capacity = std::size_t{1} << 26;  ///< The bytes of each device.
  std::size_t kernel_threads = 1024;            ///< The launch bound of every kernel.
  std::size_t static_shared_bytes = 0;          ///< Of every kernel.
  bool has_driver_calls = true;                 ///< Whether the driver's own functions can be looked up.
};

/// Changes the machine until the scope ends.
class scoped_setup {
 public:
  explicit scoped_setup(const setup& wanted);
  ~scoped_setup();
  scoped_setup(const scoped_setup&) = delete;
  scoped_setup& operator=(const scoped_setup&) = delete;
};

/// Whether anything has made a device's primary context.
bool has_context(int device);

/// The calling thread's context, or null.
const void* current_context();

struct context;

/// Makes current a part of the current device, and destroys it when the scope ends.
class green_context {
 public:
  explicit green_context(int share);
  ~green_context();
  green_context(const green_context&) = delete;
  green_context& operator=(const green_context&) = delete;

 private:
  context* own_;
  const context* previous_;
};

struct call {
  std::string name;
  int device;           ///< The current one.
  cudaStream_t stream;  ///< Null if the call takes none.
};

/// The calls that an action makes, in order.
std::vector<call> calls_of(const std::function<void()>& action);

/// The violations that an action commits, which then do not end the program.
std::vector<std::string> violations_of(const std::function<void()>& action);

/// Runs an action whose call number `number`, counted from 0, fails. Returns that call's name, or nothing if the action
/// made fewer. A call that releases a handle takes effect even so, since its caller could do nothing about it. Calls
/// named `spared` are not counted.
std::string with_failing_call(int number, const std::function<void()>& action, const std::string& spared = "");

/// What has been made and not yet released.
struct census {
  int device_blocks = 0;
  int pinned_blocks = 0;
  int pools = 0;
  int streams = 0;
  int events = 0;
  int graphs = 0;

  bool operator==(const census&) const = default;
};
census alive();

}  // namespace fake
