// What happens when the runtime fails: a broken set-up, too little memory, and each call in turn.
#include <algorithm>
#include <cstdlib>
#include <ingot/runtime/check.hpp>
#include <set>

#include "fake_cuda.hpp"
#include "runtime/support.hpp"
#include "statement.hpp"

namespace test {
namespace {

const std::string runtime_version = "runtime " + detail::version_text(CUDART_VERSION);

/// The message with which a machine refuses an array, which its report must hold too.
std::string complaint_of(const fake::setup& machine) {
  const fake::scoped_setup broken(machine);
  CHECK(device_count() == 0);
  const std::string message = message_of<cuda_error>([] { const bytes x(size); });
  CHECK_THAT(message, ContainsSubstring(runtime_version));
  CHECK_THAT(system_report(), ContainsSubstring(message.substr(message.find(':'))));
  CHECK(cudaGetLastError() == cudaSuccess);
  return message;
}

void use_everything() {
  const stream a;
  const stream_guard use_a(a);
  bytes x = to_device(pinned_with(1));
  const device_array<float, 1> values(1 << 20);
  device_array<float, 0> total;
  const graph inner = capture([&] { assign_sum(total, values); });
  const graph outer = capture([&] {
    inner.launch();
    x = bytes(x).to(0);
  });
  {
    const stream_guard per_thread(cudaStreamPerThread);
    outer.launch();
    assign_sum(total, values);
  }
  const bytes y = x.to(1);
  const stream_guard legacy(nullptr);
  auto back = pinned<std::uint8_t>(size);
  copy(back, y.to(0));
  event mark;
  mark.record();
  mark.synchronize();
  const bool arrived = holds(back, 1);  // Outside the assertion, which would catch the injected failure.
  REQUIRE(arrived);
  static_cast<void>(memory_info());
  trim_memory();
}

}  // namespace

TEST_CASE("a missing driver is explained") {
  CHECK_THAT(complaint_of({.driver_version = 0, .start_up = cudaErrorInsufficientDriver}),
             ContainsSubstring("No NVIDIA driver") && ContainsSubstring("Install one"));
}

TEST_CASE("a driver older than the runtime is explained") {
  CHECK_THAT(complaint_of({.driver_version = 11080, .start_up = cudaErrorInsufficientDriver}),
             ContainsSubstring("older than the runtime") && ContainsSubstring("up to 11.8") &&
                 ContainsSubstring("Update the driver"));
}

TEST_CASE("a stub or mismatched driver library is explained") {
  CHECK_THAT(complaint_of({.driver_version = 0, .start_up = cudaErrorStubLibrary}), ContainsSubstring("stubs"));
  CHECK_THAT(complaint_of({.start_up = cudaErrorSystemDriverMismatch}), ContainsSubstring("Reboot"));
}

TEST_CASE("hidden devices are told apart from absent ones") {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  CHECK_THAT(complaint_of({.start_up = cudaErrorNoDevice}),
             ContainsSubstring("CUDA_VISIBLE_DEVICES is \"\"") && ContainsSubstring("Unset it"));
  unsetenv("CUDA_VISIBLE_DEVICES");
  CHECK_THAT(complaint_of({.start_up = cudaErrorNoDevice}), ContainsSubstring("nvidia-smi"));
}

TEST_CASE("a missing kernel image is explained") {
  const fake::scoped_setup other_gpu({.has_kernel_image = false});
  const device_array<float, 1> values(16);
  device_array<float, 0> total;
  CHECK_THAT(message_of<cuda_error>([&] { assign_sum(total, values); }),
             ContainsSubstring("8.6") && ContainsSubstring("-arch=sm_86") && ContainsSubstring(runtime_version));
}

TEST_CASE("a statement of several launches starts none until all have their memory") {
  device_array<float, 1> other(7), totals(2);
  const device_array<float, 2> values(2, 1 << 20);
  const auto launches = [&](const auto& action) {
    return std::ranges::count(fake::calls_of(action), "cudaLaunchKernelExC", &fake::call::name);
  };
  {
    std::vector<bytes> ballast;
    for (std::size_t piece = memory_info().total; piece >= 1024; piece /= 2) {
      while (message_of<out_of_memory>([&] { ballast.emplace_back(piece); }).empty()) {
      }
    }
    CHECK(launches([&] { CHECK_THROWS_AS(increment_and_sum(other, totals, values), out_of_memory); }) == 0);
  }
  CHECK(launches([&] { increment_and_sum(other, totals, values); }) == 2);
}

TEST_CASE("when memory runs out, frees in flight are waited for and the pool is trimmed") {
  const std::size_t total = memory_info().total;
  {
    const stream other;
    const stream_guard use(other);
    const bytes most(total / 4 * 3);
  }
  const bytes half_of_it(total / 2);
  CHECK(memory_info().in_use == total / 2);
  CHECK(memory_info().free == total / 2);
}

TEST_CASE("a failed allocation leaves the rest of the memory to others") {
  const std::size_t total = memory_info().total;
  const bytes most(total / 4 * 3);
  CHECK_THAT(message_of<out_of_memory>([&] { const bytes more(total / 2); }),
             ContainsSubstring("with " + std::to_string(total / 4) + " of"));
  CHECK(memory_info().free == total / 4);
}

TEST_CASE("whichever call fails, nothing leaks and the program can go on") {
  const auto clean_up = [] {
    cudaSetDevice(0);
    trim_memory();
    return fake::alive();
  };
  std::set<std::string> failed;
  // The first pass meets the calls that are made once. It leaves all that Ingot keeps for good. A run can get past a
  // failed `cudaGetDevice`, and would make those calls before their turn to fail.
  fake::census kept;
  for (const bool first_pass : {true, false}) {
    for (int number = 0;; ++number) {
      const std::string name = fake::with_failing_call(
          number, [] { message_of<cuda_error>(use_everything); }, first_pass ? "cudaGetDevice" : "");
      if (name.empty()) break;
      INFO("call " << number << ", " << name);
      failed.insert(name);
      REQUIRE(cudaGetLastError() == cudaSuccess);
      REQUIRE((name == "cudaSetDevice" || current_device() == 0));
      const fake::census now = clean_up();
      REQUIRE(current_stream().native() == cudaStreamLegacy);
      REQUIRE(memory_info(0).in_use + memory_info(1).in_use == 0);
      REQUIRE(now.device_blocks + now.pinned_blocks + now.graphs == 0);
      REQUIRE((now.pools <= fake::device_count && now.streams <= fake::device_count));
      REQUIRE((first_pass || now == kept));
    }
    kept = clean_up();
  }
  for (const char* name : {"cudaMemPoolCreate", "cudaHostAlloc", "cudaFreeAsync", "cudaFreeHost", "cudaEventRecord",
                           "cudaLaunchKernelExC", "cudaStreamEndCapture", "cudaGraphLaunch", "cudaMemcpyPeerAsync"}) {
    CHECK(failed.contains(name));
  }
}

}  // namespace test
