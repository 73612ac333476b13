// Whether time and memory grow no faster than the work: each operation at its usual size, then at ten times that.
#include <cstdint>
#include <ingot/algorithm/scan.hpp>  // All of algorithm.hpp would add CUB's sorts to the time that this takes to compile.
#include <ingot/runtime/context.hpp>
#include <string>

#include "harness.hpp"

namespace bench {
namespace {

/// The most device memory that a run holds beyond what was in use before it. The pool counts Ingot's own scratch too.
double peak_bytes(const std::function<void()>& run) {
  trim_memory();
  cudaMemPool_t pool = detail::state_of(current_device()).pool;
  std::uint64_t before = 0;
  std::uint64_t peak = 0;
  detail::check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &peak), "resetting the pool's peak");
  detail::check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &before), "reading the pool's use");
  run();
  synchronize();
  detail::check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &peak), "reading the pool's peak");
  return static_cast<double>(std::max(peak, before) - before);
}

/// Measures a trial, and reports as `extra_bytes` what it holds beyond its operands and its result. `result_bytes` is
/// for a result that the first run allocates.
void measure_with_memory(benchmark::State& state, const trial& work, double result_bytes = 0) {
  state.counters["extra_bytes"] = peak_bytes(work.run) - result_bytes;
  measure(state, work);
}

}  // namespace

void scaled_triad(benchmark::State& state, index_t n) {
  const auto b = input<float>(n), c = input<float>(n);
  auto a = output<float>(n);
  const float *pa = a.data(), *pb = b.data(), *pc = c.data();
  const auto wrong = [=] __device__(index_t i) { return differs(pa[i], pb[i] + 0.4 * pc[i]); };
  measure_with_memory(state,
                      {12.0 * static_cast<double>(n), [&] { a = b + 0.4 * c; }, [&] { return sum_of(n, wrong); }});
}

double sum_of_first(index_t count, const float* values) {
  return sum_of(count, [=] __device__(index_t i) { return values[i]; });
}

void scaled_sum(benchmark::State& state, index_t n) {
  const auto x = input<float>(n);
  device_array<float, 0> total;
  const auto wrong = [&] { return differs(total.item(), sum_of_first(n, x.data())); };
  measure_with_memory(state, {4.0 * static_cast<double>(n), [&] { total = sum(x); }, wrong});
}

void scaled_softmax(benchmark::State& state, index_t n) {
  constexpr index_t columns = 4096;
  const auto x = input<float>(n / columns, columns);
  auto p = output<float>(n / columns, columns);
  const float *px = x.data(), *pp = p.data();
  const auto sums = sums_of(n / columns, columns,
                            [=] __device__(index_t r, index_t c) { return std::exp(double{px[r * columns + c]}); });
  const double* psums = sums.data();
  const auto wrong = [=] __device__(index_t i) { return differs(pp[i], std::exp(double{px[i]}) / psums[i / columns]); };
  measure_with_memory(
      state, {8.0 * static_cast<double>(n), [&] { p = softmax(x, axis<1>); }, [&] { return sum_of(n, wrong); }});
}

void scaled_cumsum(benchmark::State& state, index_t n) {
  const auto x = input<float>(n);
  device_array<float, 1> sums;
  const auto wrong_at = [&](index_t i) { return differs(sums(i).item(), sum_of_first(i + 1, x.data())); };
  const auto wrong = [&] { return wrong_at(n / 3) + wrong_at(n - 1); };
  const double bytes = 4.0 * static_cast<double>(n);
  measure_with_memory(state, {2 * bytes, [&] { sums = cumsum(x); }, wrong, false}, bytes);
}

void scaled_upload(benchmark::State& state, index_t n) {
  const auto x = input<float>(n);
  auto host = pinned<float>(n);
  copy(host, x);
  auto y = output<float>(n);
  const float *px = x.data(), *py = y.data();
  const auto wrong = [=] __device__(index_t i) { return py[i] != px[i]; };
  measure_with_memory(state,
                      {4.0 * static_cast<double>(n), [&] { copy(y, host); }, [&] { return sum_of(n, wrong); }, false});
}

namespace {

/// Registers `scaling/NAME/1` and `scaling/NAME/10`. If both run, the second reports how time and extra memory grew,
/// each over the growth of the work: 1 is in step with it, and 0.1 is no growth.
void register_scaling(const std::string& name, void (*operation)(benchmark::State&, index_t), index_t usual_size) {
  const auto run = [=, usual = benchmark::UserCounters()](benchmark::State& state) mutable {
    const index_t factor = state.range(0);
    try {
      operation(state, factor * usual_size);
    } catch (const out_of_memory& failure) {
      state.SkipWithMessage(failure.what());
    }
    trim_memory();
    if (state.skipped()) return;
    if (factor == 1) usual = state.counters;
    if (factor == 1 || usual.empty()) return;
    const auto growth = [&](const char* counter, double least) {
      return std::max<double>(state.counters[counter], least) / std::max<double>(usual[counter], least) /
             static_cast<double>(factor);
    };
    state.counters["time_over_work"] = growth("ms", 0);
    state.counters["memory_over_work"] = growth("extra_bytes", 1);
  };
  benchmark::RegisterBenchmark("scaling/" + name, run)->Arg(1)->Arg(10)->Apply(in_batches);
}

[[maybe_unused]] const bool registered = [] {
  register_scaling("triad", scaled_triad, 1 << 28);
  register_scaling("sum", scaled_sum, 1 << 28);
  register_scaling("softmax", scaled_softmax, 1 << 28);
  register_scaling("cumsum", scaled_cumsum, 1 << 27);
  register_scaling("upload", scaled_upload, 1 << 25);
  return true;
}();

}  // namespace
}  // namespace bench
