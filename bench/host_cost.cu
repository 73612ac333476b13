// The host's time to build, plan and order a statement: what queuing it costs beyond a raw launch.
#include <chrono>

#include "harness.hpp"

namespace bench {

extern thread_local long allocations;

__global__ void raw_triad(float* a, const float* b, const float* c) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  a[i] = b[i] + 0.4F * c[i];
}

/// Few enough calls that the stream's queue never fills, which would make the host wait for the GPU.
template <class Call>
double microseconds_each(const Call& call) {
  constexpr int calls = 200;
  synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < calls; ++k) call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls;
}

template <class Statement>
void compare_with_raw_launch(benchmark::State& state, const Statement& statement) {
  auto a = output<float>(1024);
  const auto b = input<float>(1024);
  const auto raw = [to = a.data(), from = b.data()] { raw_triad<<<4, 256>>>(to, from, from); };
  std::vector<double> own, bare;
  long allocated = 0;
  statement();
  while (state.KeepRunning()) {
    const long before = allocations;
    const double time = microseconds_each(statement);
    allocated += allocations - before;
    state.SetIterationTime(own.emplace_back(time) / 1e6);
    bare.push_back(microseconds_each(raw));
  }
  state.counters["us"] = median(own);
  state.counters["raw_us"] = median(bare);
  state.counters["allocations"] = static_cast<double>(allocated);
}

void host_cost_triad(benchmark::State& state) {
  const auto b = input<float>(1024), c = input<float>(1024);
  auto a = output<float>(1024);
  compare_with_raw_launch(state, [&] { a = b + 0.4 * c; });
}

void host_cost_five_points(benchmark::State& state) {
  const auto a = input<float>(34, 34);
  auto b = output<float>(34, 34);
  const slice i(1, -1);
  compare_with_raw_launch(state,
                          [&] { b(i, i) = 0.2 * (a(i, i) + a(i - 1, i) + a(i + 1, i) + a(i, i - 1) + a(i, i + 1)); });
}

void host_cost_stencil(benchmark::State& state) {
  const auto a = input<float>(36, 36);
  auto b = output<float>(36, 36);
  const slice i(2, -2);
  const auto row = [&](index_t k) { return a(i + k, i - 2) + a(i + k, i - 1) + a(i + k, i + 1) + a(i + k, i + 2); };
  compare_with_raw_launch(state, [&] { b(i, i) = 0.05 * (row(-2) + row(-1) + row(0) + row(1) + row(2)); });
}

BENCHMARK(host_cost_triad)->Iterations(51)->UseManualTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(host_cost_five_points)->Iterations(51)->UseManualTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(host_cost_stencil)->Iterations(51)->UseManualTime()->Unit(benchmark::kMicrosecond);

}  // namespace bench
