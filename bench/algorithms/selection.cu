// Programs that select, and covariances, each checked on the host. A time is the median of the batches. `target` is the
// most that `ms` should be on an H100, or where there is a peer, the most for `ratio`. Fails if a result is wrong.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <functional>
#include <ingot/algorithm.hpp>
#include <ingot/linalg.hpp>
#include <numeric>

#include "support/kernel_count.hpp"

namespace {

using namespace ingot;
using matrix = device_array<float, 2>;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

double batch_ms(const std::function<void()>& run) {
  constexpr int calls = 20;
  event start;
  event stop;
  run();
  start.record();
  for (int i = 0; i < calls; ++i) run();
  stop.record();
  return elapsed_ms(start, stop) / calls;
}

double middle_of(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void measure(benchmark::State& state, double target, const std::function<void()>& run,
             const std::function<void()>& peer = nullptr) {
  std::vector<double> times, peer_times;
  while (state.KeepRunning()) {
    state.SetIterationTime(times.emplace_back(batch_ms(run)) / 1e3);
    if (peer) peer_times.push_back(batch_ms(peer));
  }
  state.counters["ms"] = middle_of(times);
  state.counters["target"] = target;
  if (!peer) return;
  state.counters["peer_ms"] = middle_of(peer_times);
  state.counters["ratio"] = middle_of(times) / middle_of(peer_times);
}

/// The indices of the `k` least costs, in order.
std::vector<index_t> least(const std::vector<double>& costs, int k) {
  std::vector<index_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](index_t a, index_t b) {
    return std::pair(costs.data()[a], a) < std::pair(costs.data()[b], b);
  });
  order.resize(static_cast<std::size_t>(k));
  return order;
}

/// A token for each row of logits, from the softmax of its best 50, by adding Gumbel noise and taking the largest.
void sample_top_50(benchmark::State& state) {
  constexpr int rows = 64, vocabulary = 128'256, k = 50;
  constexpr float temperature = 0.8F;
  random_generator rng(1);
  const matrix logits = 3 * rng.normal<float>(rows, vocabulary);
  const auto uniform = rng.uniform<float>(rows, k);
  device_array<index_t, 2> tokens(rows, 1);
  const auto sample = [&] {
    const auto [values, indices] = topk(logits, k, axis<1>);
    tokens = take_along_axis(indices, argmax(values / temperature - log(-log(uniform)), axis<1>, keepdims), axis<1>);
  };

  sample();
  const auto given = to_host(logits);
  const host_array<float, 2> draws = uniform;
  const auto got = to_host(tokens);
  for (int r = 0; r < rows; ++r) {
    std::vector<double> costs(vocabulary);
    for (int j = 0; j < vocabulary; ++j) costs.data()[j] = -given.at(r, j);
    const std::vector<index_t> best = least(costs, k);
    std::vector<double> noisy(k);
    for (int i = 0; i < k; ++i)
      noisy.data()[i] = costs.data()[best.data()[i]] / temperature + std::log(-std::log(double{draws.at(r, i)}));
    require(got.at(r, 0) == best.data()[least(noisy, 1)[0]], "a sampled token is wrong");
  }
  measure(state, 0.12, sample);
}

void check_medians(const matrix& x) {
  const index_t rows = x.extent(0), length = x.extent(1);
  const std::vector<float> got = to_vector(median(x, axis<1>));
  for (index_t r = rows - 1; r >= 0; r -= rows / 300 + 1) {
    std::vector<float> row = to_vector(x(r));
    std::sort(row.begin(), row.end());
    require(got.data()[r] == (row.data()[(length - 1) / 2] + row.data()[length / 2]) / 2, "a median is wrong");
  }
}

void median_of_rows(benchmark::State& state) {
  const matrix x = random_generator(2).normal<float>(8192, 4096);
  check_medians(x);
  measure(state, 0.5, [&] { static_cast<void>(median(x, axis<1>)); });
}

constexpr index_t elements = index_t{1} << 25;

/// The peer is a copy, which moves twice the bytes. The target is 15% of its speed.
void median_over_copy(benchmark::State& state) {
  const matrix x = random_generator(2).normal<float>(elements / state.range(0), state.range(0));
  matrix y(x.shape());
  check_medians(x);
  measure(state, 0.5 / 0.15, [&] { static_cast<void>(median(x, axis<1>)); }, [&] { y = x; });
  state.counters["share"] = 0.5 / state.counters["ratio"];
}

void check_largest(const matrix& x, int k) {
  const auto [values, indices] = topk(x, k);
  for (index_t r = x.extent(0) - 1; r >= 0; r -= x.extent(0) / 100 + 1) {
    const std::vector<float> row = to_vector(x(r)), got = to_vector(values(r));
    std::vector<double> costs(row.size());
    std::transform(row.begin(), row.end(), costs.begin(), std::negate<>());
    const std::vector<index_t> best = least(costs, k);
    require(to_vector(indices(r)) == best, "an index of topk is wrong");
    for (int i = 0; i < k; ++i) require(got.data()[i] == row.data()[best.data()[i]], "a value of topk is wrong");
  }
}

void topk_over_argsort(benchmark::State& state) {
  const auto k = static_cast<int>(state.range(1));
  const matrix x = random_generator(4).normal<float>(elements / state.range(0), state.range(0));
  check_largest(x, k);
  measure(state, 1, [&] { static_cast<void>(topk(x, k)); }, [&] { static_cast<void>(argsort(x)); });
}

enum class trend : std::uint8_t { rising, falling, peaked };

void topk_over_random(benchmark::State& state, trend kind) {
  const index_t length = state.range(0);
  const auto k = static_cast<int>(state.range(1));
  const index_t top = kind == trend::rising ? length : kind == trend::falling ? 0 : length / 3;
  const matrix random = random_generator(5).normal<float>(elements / length, length);
  matrix ordered(random.shape());
  ordered = cast<float>(length - abs(arange<index_t>(length) - top));
  check_largest(random, k);
  check_largest(ordered, k);
  measure(state, 2, [&] { static_cast<void>(topk(ordered, k)); }, [&] { static_cast<void>(topk(random, k)); });
}

void cov_over_matmul(benchmark::State& state) {
  const index_t samples = state.range(1);
  const device_array<double, 2> x = random_generator(6).normal<double>(state.range(0), samples);
  const auto by_matmul = [&] {
    const device_array<double, 2> centred = x - mean(x, axis<1>, keepdims);
    return eval(matmul(centred, transpose(centred)) / static_cast<double>(samples - 1));
  };
  const std::vector<double> got = to_vector(cov(x)), expected = to_vector(by_matmul());
  require(std::ranges::equal(got, expected, [](double a, double b) { return std::abs(a - b) <= 1e-12; }),
          "a covariance is wrong");
  measure(state, 1.2, [&] { static_cast<void>(cov(x)); }, [&] { static_cast<void>(by_matmul()); });
}

void nearest_eight(benchmark::State& state) {
  constexpr int queries = 2048, points = 32'768, k = 8;
  random_generator rng(3);
  const matrix q = rng.uniform<float>(queries, 3);
  const matrix s = rng.uniform<float>(points, 3);
  const auto nearest = [&] { return topk(sum(square(q(_, newaxis) - s), axis<2>), k, axis<1>, smallest); };
  const auto run = [&] { static_cast<void>(nearest()); };

  const auto [distances, neighbours] = nearest();
  const auto from = to_host(q), to = to_host(s), got = to_host(distances);
  const auto chosen = to_host(neighbours);
  for (int r = 0; r < queries; r += 17) {
    std::vector<double> exact(points);
    for (int j = 0; j < 3 * points; ++j)
      exact.data()[j / 3] += std::pow(double{from.at(r, j % 3)} - to.at(j / 3, j % 3), 2);
    const std::vector<index_t> best = least(exact, k);
    for (int i = 0; i < k; ++i) {
      const double truth = exact.data()[best.data()[i]];
      require(std::abs(got.at(r, i) - truth) <= 1e-6 * truth, "a distance is wrong");
      require(std::abs(exact.at(static_cast<std::size_t>(chosen.at(r, i))) - truth) <= 1e-6 * truth,
              "a neighbour is wrong");
    }
  }
  require(test::captured_work(run).bytes_held < std::size_t{queries} * points / 8, "the distances are stored");
  measure(state, 0.5, run);
}

void in_batches(benchmark::Benchmark* entry) { entry->Iterations(9)->UseManualTime()->Unit(benchmark::kMillisecond); }

BENCHMARK(sample_top_50)->Apply(in_batches);
BENCHMARK(median_of_rows)->Apply(in_batches);
BENCHMARK(nearest_eight)->Apply(in_batches);
BENCHMARK(median_over_copy)->ArgName("length")->Arg(9)->Arg(64)->Arg(257)->Arg(1000)->Arg(1025)->Apply(in_batches);
BENCHMARK(topk_over_argsort)->ArgNames({"length", "k"})->ArgsProduct({{4, 7, 16, 32, 33}, {1, 3}})->Apply(in_batches);

void over_trends(benchmark::Benchmark* entry) {
  in_batches(entry->ArgNames({"length", "k"})->ArgsProduct({{4096, 1 << 20}, {8, 100}}));
}

BENCHMARK_CAPTURE(topk_over_random, rising, trend::rising)->Apply(over_trends);
BENCHMARK_CAPTURE(topk_over_random, falling, trend::falling)->Apply(over_trends);
BENCHMARK_CAPTURE(topk_over_random, peaked, trend::peaked)->Apply(over_trends);
BENCHMARK(cov_over_matmul)
    ->ArgNames({"variables", "samples"})
    ->Args({1200, 1400})
    ->ArgsProduct({{8, 9}, {1'000'000}})
    ->Apply(in_batches);

}  // namespace
