// The algorithms and matmul, each against a direct call of CUB or cuBLAS on the same data. Ingot's times include
// allocating its result and workspace; the direct calls have theirs ready. Fails if a result is wrong.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <cub/device/device_scan.cuh>
#include <functional>
#include <ingot/algorithm.hpp>
#include <ingot/linalg.hpp>

#include "support/kernel_count.hpp"

namespace {

using namespace ingot;
using floats = device_array<float, 1>;
using integers = device_array<index_t, 1>;
using call = std::function<void()>;

constexpr int count = 1 << 27;
constexpr int sort_count = 1 << 26;
constexpr int scatter_count = 10'000'000;

random_generator rng(1);

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

floats normal(index_t length) { return rng.normal<float>(length); }
integers below(int high, index_t length) { return rng.integers<index_t>(0, high, length); }

double microseconds_each(const call& run, int calls) {
  event start;
  event stop;
  run();
  start.record();
  for (int i = 0; i < calls; ++i) run();
  stop.record();
  return 1e3 * elapsed_ms(start, stop) / calls;
}

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Times a batch of calls in each iteration, and reports the median. A direct call's batches alternate with Ingot's, so
/// that both see the same clock speeds. `target` is the most that their ratio should be.
void measure(benchmark::State& state, int calls, const call& ours, const call& direct = {}, double target = 0) {
  std::vector<double> our_times;
  std::vector<double> direct_times;
  while (state.KeepRunning()) {
    state.SetIterationTime(our_times.emplace_back(microseconds_each(ours, calls)) / 1e6);
    if (direct) direct_times.push_back(microseconds_each(direct, calls));
  }
  state.counters["us"] = median(our_times);
  if (!direct) return;
  state.counters["direct_us"] = median(direct_times);
  state.counters["ratio"] = median(our_times) / median(direct_times);
  state.counters["target"] = target;
}

/// Runs `algorithm(room, bytes)` once, and returns a call that runs it again in the same workspace.
template <class Algorithm>
call prepared(const Algorithm& algorithm) {
  std::size_t size = 0;
  require(algorithm(nullptr, size) == cudaSuccess, "CUB failed");
  device_array<std::uint8_t, 1> room(size);
  call run = [algorithm, size, owner = room(), data = room.data()] {
    std::size_t bytes = size;
    require(algorithm(data, bytes) == cudaSuccess, "CUB failed");
  };
  run();
  return run;
}

/// Requires the first `length` values of two results to agree, to a fraction of the largest. It compares every 127th.
template <class T, int N>
void require_same(const device_array<T, N>& ours, const device_array<T, N>& direct, index_t length, double fraction) {
  const auto sample = [&](const device_array<T, N>& all) {
    return to_vector(device_view<const T, 1>(reshape(all, -1))(slice(length - 1, _, -127)));
  };
  require(ours.size() == length, "a result has the wrong size");
  const std::vector<T> got = sample(ours);
  const std::vector<T> expected = sample(direct);
  double largest = 0;
  for (const T x : expected) largest = std::max(largest, std::abs(static_cast<double>(x)));
  for (std::size_t i = 0; i < got.size(); ++i) {
    require(std::abs(static_cast<double>(got[i]) - static_cast<double>(expected[i])) <= fraction * largest,
            "a result differs from the direct call's");
  }
}

void sort_float(benchmark::State& state) {
  const floats x = normal(sort_count);
  floats out(sort_count);
  const call direct = prepared([from = x.data(), to = out.data()](void* room, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(room, bytes, from, to, sort_count);
  });
  require_same(sort(x), out, sort_count, 0);
  measure(state, 5, [&] { static_cast<void>(sort(x)); }, direct, 1.1);
}

struct is_positive {
  INGOT_FN bool operator()(float x) const { return x > 0; }
};

/// `select(room, bytes, from, to, found)` keeps the same values of `x` as the mask does.
template <class Mask, class Select>
void measure_compress(benchmark::State& state, const floats& x, const Mask& mask, const Select& select) {
  floats out(count);
  device_array<int, 0> found;
  int kept = 0;
  const call queue = prepared([&, from = x.data(), to = out.data(), n = found.data()](void* room, std::size_t& bytes) {
    return select(room, bytes, from, to, n);
  });
  const call direct = [&, n = found.data()] {
    queue();
    require(cudaMemcpy(&kept, n, sizeof(kept), cudaMemcpyDeviceToHost) == cudaSuccess, "cudaMemcpy failed");
  };
  direct();
  require_same(compress(x, mask), out, kept, 0);
  measure(state, 10, [&] { static_cast<void>(compress(x, mask)); }, direct, 1.1);
}

template <class Flags>
auto flagged(Flags flags) {
  return [=](void* room, std::size_t& bytes, const float* from, float* to, int* found) {
    return cub::DeviceSelect::Flagged(room, bytes, from, flags, to, found, count);
  };
}

void compress_by_own_value(benchmark::State& state) {
  const floats x = normal(count);
  measure_compress(state, x, x > 0, [](void* room, std::size_t& bytes, const float* from, float* to, int* found) {
    return cub::DeviceSelect::If(room, bytes, from, to, found, count, is_positive{});
  });
}

void compress_by_stored_mask(benchmark::State& state) {
  const device_array<bool, 1> mask = normal(count) > 0;
  measure_compress(state, normal(count), mask, flagged(mask.data()));
}

void compress_by_other_array(benchmark::State& state) {
  const floats y = normal(count);
  measure_compress(state, normal(count), y > 0, flagged(thrust::make_transform_iterator(y.data(), is_positive{})));
}

template <class T>
void measure_cumsum(benchmark::State& state, const device_array<T, 1>& x, double tolerance, double target) {
  device_array<T, 1> out(count);
  const call direct = prepared([from = x.data(), to = out.data()](void* room, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(room, bytes, from, to, count);
  });
  require_same(cumsum(x), out, count, tolerance);
  measure(state, 10, [&] { static_cast<void>(cumsum(x)); }, direct, target);
}
void cumsum_int64(benchmark::State& state) { measure_cumsum(state, below(1000, count), 0, 1.1); }
void cumsum_float(benchmark::State& state) { measure_cumsum(state, normal(count), 1e-4, 1.6); }

/// index_add.py times PyTorch on the same problem.
void scatter_add_float(benchmark::State& state) {
  std::vector<float> expected(static_cast<std::size_t>(state.range(0)));
  floats sums = floats::from(expected);
  const integers bins = below(static_cast<int>(state.range(0)), scatter_count);
  scatter_add(sums, bins, floats::from(std::vector<float>(scatter_count, 1)));
  for (const index_t bin : to_vector(bins)) ++expected[static_cast<std::size_t>(bin)];
  require(to_vector(sums) == expected, "scatter_add miscounts");
  const floats addends = normal(scatter_count);
  measure(state, 20, [&] { scatter_add(sums, bins, addends); });
}

/// A square matrix times its transpose.
template <class T>
void measure_matmul(benchmark::State& state, int n, cudaDataType type, matmul_precision precision) {
  device_array<T, 2> a(n, n);
  assign(reshape(a, -1), normal(index_t{n} * n));
  device_array<T, 2> out(n, n);
  cublasHandle_t handle = nullptr;
  require(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cuBLAS failed");
  const auto compute = precision == matmul_precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  const call direct = [=, from = std::as_const(a).data(), to = out.data()] {
    const float one = 1;
    const float zero = 0;
    require(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, from, type, n, from, type, n, &zero, to, type,
                         n, compute, CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS,
            "cuBLAS failed");
  };
  direct();
  require_same(matmul(a, transpose(a), precision), out, a.size(), sizeof(T) == 2 ? 1e-2 : 1e-5);
  measure(state, 5, [&] { static_cast<void>(matmul(a, transpose(a), precision)); }, direct, 1.03);
  cublasDestroy(handle);
}
void matmul_float(benchmark::State& state) { measure_matmul<float>(state, 4096, CUDA_R_32F, matmul_precision::full); }
void matmul_tf32(benchmark::State& state) { measure_matmul<float>(state, 4096, CUDA_R_32F, matmul_precision::tf32); }
void matmul_bfloat16(benchmark::State& state) {
  measure_matmul<bfloat16>(state, 8192, CUDA_R_16BF, matmul_precision::full);
}

void monte_carlo_pi(benchmark::State& state) {
  constexpr index_t samples = index_t{1} << 34;
  const auto pi = 4 * mean(square(rng.uniform<float>(samples)) + square(rng.uniform<float>(samples)) < 1);
  device_array<double, 0> estimate;
  const test::queued_work queued = test::captured_work([&] { estimate = pi; });
  require(queued.kernels == 1 && queued.bytes_held == 0, "Monte Carlo pi is not one kernel with no array");
  measure(state, 1, [&] { estimate = pi; });
  state.counters["error"] = estimate.item() - 3.141592653589793;
  require(std::abs(state.counters["error"]) < 1e-4, "Monte Carlo pi is more than 8 deviations out");
}

void in_batches(benchmark::Benchmark* entry) { entry->Iterations(9)->UseManualTime()->Unit(benchmark::kMicrosecond); }

BENCHMARK(sort_float)->Apply(in_batches);
BENCHMARK(compress_by_own_value)->Apply(in_batches);
BENCHMARK(compress_by_stored_mask)->Apply(in_batches);
BENCHMARK(compress_by_other_array)->Apply(in_batches);
BENCHMARK(cumsum_int64)->Apply(in_batches);
BENCHMARK(cumsum_float)->Apply(in_batches);
BENCHMARK(scatter_add_float)->Arg(2)->Arg(1'000'000)->Apply(in_batches);
BENCHMARK(matmul_float)->Apply(in_batches);
BENCHMARK(matmul_tf32)->Apply(in_batches);
BENCHMARK(matmul_bfloat16)->Apply(in_batches);
BENCHMARK(monte_carlo_pi)->Apply(in_batches);

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::AddCustomContext("gpu", device_info().name);
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
