// The double refuses what the real runtime refuses, with the same status.
#include "fake_cuda.hpp"
#include "runtime/support.hpp"

namespace test {
namespace {

constexpr char some_kernel = 0;

cudaError_t try_launch(dim3 grid, dim3 block, std::size_t shared = 0) {
  const cudaLaunchConfig_t config{grid, block, shared, cudaStreamLegacy, nullptr, 0};
  return cudaLaunchKernelExC(&config, &some_kernel, nullptr);
}

cudaMemPool_t make_pool(int device) {
  cudaMemPoolProps properties{};
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t pool = nullptr;
  must(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

/// An open capture, in which a fork has allocated.
struct allocating_fork {
  raw_stream trunk;
  raw_stream side;
  cudaMemPool_t pool = make_pool(0);
  void* memory = nullptr;
  cudaGraph_t nodes = nullptr;

  allocating_fork() {
    must(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeRelaxed));
    follow(side, trunk);
    must(cudaMallocFromPoolAsync(&memory, 16, pool, side));
  }

  cudaError_t second_launch() {
    cudaGraphExec_t executable = nullptr;
    must(cudaStreamEndCapture(trunk, &nodes));
    must(cudaGraphInstantiateWithFlags(&executable, nodes, 0));
    must(cudaGraphLaunch(executable, trunk));
    return cudaGraphLaunch(executable, trunk);
  }
};

}  // namespace

TEST_CASE("the double refuses too many threads or blocks") {
  CHECK(try_launch(1, 1024) == cudaSuccess);
  CHECK(try_launch(1, 1025) == cudaErrorInvalidValue);
  CHECK(try_launch(1, dim3(32, 33)) == cudaErrorInvalidValue);
  CHECK(try_launch(0, 32) == cudaErrorInvalidValue);
  CHECK(try_launch(dim3(1, 65536), 32) == cudaErrorInvalidValue);
  const fake::scoped_setup bounded({.kernel_threads = 256});
  CHECK(try_launch(1, 256) == cudaSuccess);
  CHECK(try_launch(1, 257) == cudaErrorInvalidValue);
  CHECK(cudaLaunchKernel(&some_kernel, 1, 257, nullptr, 0, cudaStreamLegacy) == cudaErrorInvalidValue);
}

TEST_CASE("the double refuses more shared memory than a kernel has asked for") {
  const fake::scoped_setup with_static({.static_shared_bytes = 1 << 10});
  CHECK(try_launch(1, 32, 47 << 10) == cudaSuccess);
  CHECK(try_launch(1, 32, (47 << 10) + 1) == cudaErrorInvalidValue);
  const auto ask = [](int count) {
    return cudaFuncSetAttribute(&some_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, count);
  };
  CHECK(ask(99 << 10) == cudaErrorInvalidValue);
  CHECK(ask(98 << 10) == cudaSuccess);
  CHECK(try_launch(1, 32, 98 << 10) == cudaSuccess);
  const device_guard second(1);
  CHECK(try_launch(1, 32, 98 << 10) == cudaErrorInvalidValue);
}

TEST_CASE("the double refuses access to a pool that has not granted it") {
  cudaMemPool_t pool = make_pool(0);
  void* here = nullptr;
  must(cudaMallocFromPoolAsync(&here, size, pool, cudaStreamLegacy));
  synchronize();
  const device_guard second(1);
  bytes there(size);
  const auto fetch = [&] { return cudaMemcpyAsync(there.data(), here, size, cudaMemcpyDefault, cudaStreamLegacy); };
  CHECK(fetch() == cudaErrorInvalidValue);
  const cudaMemAccessDesc grant{{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
  must(cudaMemPoolSetAccess(pool, &grant, 1));
  CHECK(fetch() == cudaSuccess);
}

TEST_CASE("a captured copy between devices has the access that it needs") {
  const bytes here = filled(3);
  const device_guard second(1);
  bytes there = filled(0);
  capture([&] { copy(there, here); }).launch();
  CHECK(holds(there, 3));
}

TEST_CASE_METHOD(allocating_fork, "the double takes a captured free that follows the join") {
  follow(trunk, side);
  must(cudaFreeAsync(memory, trunk));
  CHECK(second_launch() == cudaSuccess);
}

TEST_CASE_METHOD(allocating_fork, "the double refuses a captured free that is not joined") {
  follow(trunk, side);
  must(cudaFreeAsync(memory, side));
  CHECK(cudaStreamEndCapture(trunk, &nodes) == cudaErrorStreamCaptureUnjoined);
  CHECK(nodes == nullptr);
}

TEST_CASE_METHOD(allocating_fork, "the double refuses a free from outside the capture, and then a second launch") {
  const raw_stream outside;
  CHECK(cudaFreeAsync(memory, outside) == cudaErrorInvalidValue);
  follow(trunk, side);
  CHECK(second_launch() == cudaErrorInvalidValue);
}

TEST_CASE_METHOD(allocating_fork, "the double notices a captured free that overtakes another stream") {
  CHECK(fake::violations_of([&] { cudaFreeAsync(memory, trunk); }) ==
        std::vector<std::string>{"a captured free does not follow every use"});
  follow(trunk, side);
  must(cudaStreamEndCapture(trunk, &nodes));
}

TEST_CASE("the double keeps an error pending for its thread until it is read") {
  REQUIRE(try_launch(1, 1025) == cudaErrorInvalidValue);
  CHECK(try_launch(1, 32) == cudaSuccess);
  event unfinished;
  unfinished.record();
  CHECK(cudaEventQuery(unfinished.native()) == cudaErrorNotReady);
  cudaError_t elsewhere = cudaErrorUnknown;
  std::thread([&] { elsewhere = cudaGetLastError(); }).join();
  CHECK(elsewhere == cudaSuccess);
  CHECK(cudaPeekAtLastError() == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaSuccess);
}

}  // namespace test
