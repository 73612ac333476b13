// Living in someone else's program: its pending error, its green context, and its long or forked captures.
#include <cuda.h>

#include <functional>
#include <ingot/algorithm.hpp>
#include <ingot/runtime/context.hpp>

#include "support.hpp"

namespace test {
namespace {

using integers = device_array<int, 1>;

integers copies_of(int value, index_t count) {
  return integers::from(std::vector<int>(static_cast<std::size_t>(count), value));
}

/// Fails, as an application's call might, and leaves the error unread.
void leave_an_error() {
  void* unused = nullptr;
  REQUIRE(cudaMalloc(&unused, std::size_t{1} << 50) == cudaErrorMemoryAllocation);
}

void normalise(device_array<double, 1>& x) { x = x / sum(x); }

#if CUDA_VERSION >= 12050
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  Function* function = nullptr;
  detail::look_up(function, name, 12050);
  if (function == nullptr) SKIP("the driver has no green contexts");
  REQUIRE(function(arguments...) == CUDA_SUCCESS);
}
#define CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

/// About 16 multiprocessors of device 0, current until the scope ends.
class green_part {
 public:
  green_part() {
    must(cudaSetDevice(0));
    CUdevResource whole{};
    CUdevResourceDesc description = nullptr;
    unsigned parts = 1;
    CALL_DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    if (whole.sm.smCount <= 16) SKIP("the GPU is too small to split");
    CALL_DRIVER(cuDevSmResourceSplitByCount, &share_, &parts, &whole, nullptr, 0U, 16U);
    CALL_DRIVER(cuDevResourceGenerateDesc, &description, &share_, 1U);
    CALL_DRIVER(cuGreenCtxCreate, &green_, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    CALL_DRIVER(cuCtxFromGreenCtx, &context_, green_);
    CALL_DRIVER(cuCtxSetCurrent, context_);
    detail::look_up(destroy_, "cuGreenCtxDestroy", 12050);
  }
  ~green_part() {
    cudaDeviceSynchronize();
    cudaSetDevice(0);
    destroy_(green_);
  }
  green_part(const green_part&) = delete;
  green_part& operator=(const green_part&) = delete;

  int multiprocessors() const { return static_cast<int>(share_.sm.smCount); }
  bool is_current() const {
    CUcontext current = nullptr;
    CALL_DRIVER(cuCtxGetCurrent, &current);
    return current == context_;
  }

 private:
  CUdevResource share_{};
  CUgreenCtx green_ = nullptr;
  CUcontext context_ = nullptr;
  decltype(cuGreenCtxDestroy)* destroy_ = nullptr;
};
#endif

}  // namespace

TEST_CASE("an algorithm reports the application's pending error rather than erasing it") {
  constexpr int count = 100000;
  const integers steps = cumsum(copies_of(1, count)), falling = flip(steps);
  const std::function<bool()> algorithms[] = {[&] { return compress(steps, steps > 10).size() == count - 10; },
                                              [&] { return sort(falling)(0).item() == 1; },
                                              [&] { return argsort(falling)(0).item() == count - 1; }};
  for (const auto& is_right : algorithms) {
    leave_an_error();
    CHECK_THAT(message_of<cuda_error>(is_right), ContainsSubstring("an earlier CUDA call"));
    CHECK(is_right());
  }
}

TEST_CASE("statements, copies and graphs leave the application's error pending") {
  leave_an_error();
  const raw_stream s;
  bytes of_legacy_stream = filled(1);
  const stream_guard use(s);
  auto x = device_array<double, 1>::from(std::vector<double>(4, 3));
  capture([&] { normalise(x); }).launch();
  raw_graph(s, [&] { drop(of_legacy_stream), normalise(x); }).launch();
  CHECK(x(0).item() == 0.25);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

TEST_CASE("a capture of statements with growing temporaries holds little memory") {
  constexpr index_t most = 4000;
  auto x = device_array<double, 1>::from(std::vector<double>(most, 1));
  std::vector<double> expected(most, 1);
  for (std::size_t n = 1; n <= most; ++n) {
    const std::vector<double> old = expected;
    for (std::size_t i = 0; i < n; ++i) expected[i] += old[n - 1 - i] / 1024;
  }
  const std::size_t before = memory_info().in_use;
  const graph steps = capture([&] {
    for (index_t n = 1; n <= most; ++n) {
      auto head = x(slice(0, n));
      head += 0x1p-10 * flip(head);
    }
  });
  CHECK(memory_info().in_use - before <= 8 * most * sizeof(double));
  steps.launch();
  CHECK((to_vector(x) == expected));
}

TEST_CASE("reductions run on a fork of the caller's capture") {
  constexpr index_t count = 1 << 22;
  const raw_stream trunk;
  const raw_stream side;
  const stream_guard use(trunk);
  const auto x = device_array<double, 1>::from(std::vector<double>(count, 3));
  device_array<double, 1> y(count);
  const raw_graph own(trunk, [&] {
    follow(side, trunk);
    auto made = on(side, [&] {
      device_array<double, 1> shares = x;
      normalise(shares);
      return shares;
    });
    follow(trunk, side);
    normalise(made);
    y = made;
  });
  for (int launch = 0; launch < 3; ++launch) {
    y = x;
    own.launch();
    CHECK(y(count - 1).item() == 1.0 / count);
  }
}

#if CUDA_VERSION >= 12050
TEST_CASE("a green context stays current, and may be destroyed before the rest of the program") {
  const auto work = [] {
    constexpr index_t count = 1 << 22;
    auto x = device_array<double, 1>::from(std::vector<double>(count, 3));
    const raw_stream s;
    on(s, [&] {
      normalise(x);
      const raw_graph own(s, [&] { normalise(x); });
      own.launch();
      own.launch();
    });
    normalise(x);
    return x(0).item() == 1.0 / count;
  };
  {
    const green_part part;
    const stream s;
    CHECK(on(s, [&] { return part.is_current(); }));
    CHECK(part.is_current());
    static_cast<void>(device_guard(0));
    CHECK(part.is_current());
    for (cudaStream_t each : {s.native(), cudaStreamLegacy, cudaStreamPerThread}) {
      CHECK(detail::multiprocessors_of(each, 0) == part.multiprocessors());
    }
    CHECK(work());
    CHECK(part.is_current());
  }
  CHECK(work());
}

TEST_CASE("arrays are ordered between the default streams of the primary context and a green one") {
  bytes x = filled(0);
  bytes y = filled(0);
  const green_part part;
  const auto in_primary = [](const auto& action) {
    const device_guard back(0);
    must(cudaSetDevice(0));
    action();
  };
  in_primary([&] { delay(), fill(x, 1); });
  REQUIRE(part.is_current());
  delay();
  y = x;
  in_primary([&] { CHECK(holds(y, 1)); });
}
#endif

}  // namespace test
