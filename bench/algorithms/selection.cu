// Three programs that select, each checked on the host. A time is the median of the batches, and `target` is what it
// should be at most on an H100. Fails if a result is wrong.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <functional>
#include <ingot/algorithm.hpp>
#include <numeric>

#include "support/kernel_count.hpp"

namespace {

using namespace ingot;
using matrix = device_array<float, 2>;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

void measure(benchmark::State& state, double target, const std::function<void()>& run) {
  constexpr int calls = 20;
  std::vector<double> times;
  event start;
  event stop;
  while (state.KeepRunning()) {
    run();
    start.record();
    for (int i = 0; i < calls; ++i) run();
    stop.record();
    state.SetIterationTime(times.emplace_back(elapsed_ms(start, stop) / calls) / 1e3);
  }
  std::sort(times.begin(), times.end());
  state.counters["ms"] = times[times.size() / 2];
  state.counters["target"] = target;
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

void median_of_rows(benchmark::State& state) {
  constexpr int rows = 8192, length = 4096;
  const matrix x = random_generator(2).normal<float>(rows, length);
  const std::vector<float> got = to_vector(median(x, axis<1>));
  for (int r = 0; r < rows; r += 31) {
    std::vector<float> row = to_vector(x(r));
    std::sort(row.begin(), row.end());
    require(got.data()[r] == (row[length / 2 - 1] + row[length / 2]) / 2, "a median is wrong");
  }
  measure(state, 0.5, [&] { static_cast<void>(median(x, axis<1>)); });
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

}  // namespace
