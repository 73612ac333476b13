// Statements whose blocks wait for each other must finish in whatever room another kernel leaves them.
#include <ingot/runtime/on_device.hpp>
#include <thread>

#include "support/arrays.hpp"

namespace test {
namespace {

struct signals {
  volatile int started, done, gave_up;
};

/// Stays until it is told to go, or for a few seconds.
__global__ void occupy(signals* shared) {
  if (blockIdx.x + 1 == gridDim.x) shared->started = 1;
  for (const long long start = clock64(); shared->done == 0 && shared->gave_up == 0; __nanosleep(100'000)) {
    if (clock64() - start > 4'000'000'000) shared->gave_up = 1;
  }
}

__global__ void dismiss(signals* shared) { shared->done = 1; }

/// Runs a statement that writes `out`: alone, and beside a kernel that ends only after it.
template <class Statement>
void check_beside_a_kernel(array<float, 1>& out, const Statement& statement) {
  const stream own, other;
  const stream_guard on_own(own);
  signals* shared = nullptr;
  detail::check(cudaMallocHost(&shared, sizeof(signals)), "cudaMallocHost");
  const std::unique_ptr<signals, decltype(&cudaFreeHost)> owner(shared, cudaFreeHost);

  // CUDA may wait for the whole device when it loads a kernel, so each of them runs once beforehand.
  dismiss<<<1, 1, 0, own.native()>>>(shared);
  out = 0;
  statement();
  const floats alone = to_vector(out);

  // With all the shared memory that it can have, each block takes a multiprocessor for itself.
  const int bytes = detail::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, current_device());
  detail::check(cudaFuncSetAttribute(occupy, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                "asking for shared memory");
  for (const int blocks : {1, device_info().multiprocessors - 1}) {
    INFO("beside " << blocks << " blocks");
    out = 0;
    shared->started = 0;
    shared->done = 0;
    shared->gave_up = 0;
    occupy<<<static_cast<unsigned>(blocks), 1, static_cast<std::size_t>(bytes), other.native()>>>(shared);
    while (shared->started == 0 && cudaStreamQuery(other.native()) == cudaErrorNotReady) std::this_thread::yield();
    REQUIRE(int{shared->started} == 1);
    statement();
    dismiss<<<1, 1, 0, own.native()>>>(shared);
    detail::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    REQUIRE(int{shared->gave_up} == 0);
    CHECK((to_vector(out) == alone));
  }
}

TEST_CASE("scans and broadcast reductions finish beside a kernel that awaits them, with the same bits") {
  constexpr index_t n = 1 << 23;
  floats wave(n);
  for (std::size_t i = 0; i < wave.size(); ++i) wave[i] = std::exp(20 * std::sin(static_cast<float>(i)));
  const auto x = array<float, 1>::from(wave);
  array<float, 1> out(n);
  check_beside_a_kernel(out, [&] { out = x / sum(x); });
  check_beside_a_kernel(out, [&] { out = cumulative_sum(x, axis<0>); });
  check_beside_a_kernel(out, [&] {
    const auto running = cumulative_sum(reshape(x, -1, 64), axis<0>);
    assign(reshape(out, -1, 64), running - mean(running, axis<0>));
  });
}

}  // namespace
}  // namespace test
