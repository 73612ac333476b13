// Costly terms that a statement would repeat: when they are stored first, and that the answers are the same.
#include "support/arena.hpp"

namespace test {
namespace {

double heavy(double x) { return std::exp(std::sin(x)) / (2 + std::cos(x)) + std::pow(x + 1, 0.3) * std::tanh(x); }

template <expression E>
auto heavy(const E& x) {
  return exp(sin(x)) / (2 + cos(x)) + pow(x + 1, 0.3) * tanh(x);
}

bool is_split(const explanation& plan) {
  return plan.kernels == 2 && plan.temporaries == 1 && plan.steps.find("than to store") != std::string::npos;
}

TEST_CASE("a costly term that is broadcast is stored first if the statement is large, in place too") {
  for (const index_t rows : {0, 3, 1500}) {
    constexpr index_t columns = 1001;
    dice random(1);
    arena<double> memory(random, false);
    const auto x = memory.place(std::array{rows, columns});
    const auto scale = memory.place(std::array{index_t{1}});
    const auto row = memory.place(std::array{2 * columns});
    memory.fill(0.125);
    for (index_t j = 0; j < columns; ++j) {
      const double factor = heavy(memory.before[row(2 * j)] * memory.before[scale(0)] + static_cast<double>(j));
      for (index_t i = 0; i < rows; ++i) memory.expected[x(i, j)] = memory.before[x(i, j)] * factor;
    }
    const auto v = memory[x];
    const auto factors = heavy(memory[row](slice(_, _, 2)) * memory[scale] + arange<double>(columns));
    const explanation plan = explain(v, v * factors);
    INFO(plan);
    CHECK(is_split(plan) == (rows > 3));
    CHECK(plan.temporary_bytes == (rows > 3 ? 8 * columns : 0));
    assign(v, v * factors);
    CHECK(memory.mismatch(1e-12) == "");
  }
}

TEST_CASE("a costly term under a window is stored first, before its operand is overwritten") {
  constexpr index_t length = 20'000, taps = 64, count = length - taps + 1;
  dice random(2);
  arena<double> memory(random, true);
  const auto x = memory.place(std::array{length});
  memory.fill(0.125);
  doubles terms;
  for (index_t i = 0; i < length; ++i) terms.push_back(heavy(memory.before[x(i)]));
  for (index_t i = 0; i < count; ++i)
    memory.expected[x(i)] = std::accumulate(terms.begin() + i, terms.begin() + i + taps, 0.0);
  const auto v = memory[x];
  const auto sums = sum(sliding_window_view(heavy(v), taps, axis<0>), axis<1>);
  CHECK(is_split(explain(v(slice(0, count)), sums)));
  assign(v(slice(0, count)), sums);
  CHECK(memory.mismatch(1e-12) == "");
}

TEST_CASE("a filter of a filter stores the first, if the image is large") {
  const array<float, 2> weights = counting<float>(5, 5);
  for (const index_t n : {12, 300}) {
    const array<float, 2> u = remainder(counting<float>(n, n), 7);
    const explanation plan = explain(correlate(correlate(u, weights), weights));
    INFO(plan);
    CHECK(is_split(plan) == (n > 12));
    const array<float, 2> first = correlate(u, weights);
    CHECK((to_vector(eval(correlate(correlate(u, weights), weights))) == to_vector(eval(correlate(first, weights)))));
  }
}

TEST_CASE("a stencil of a costly term is split, and what memory hides or nothing repeats is not") {
  const array<float, 2> u(4096, 4096);
  array<float, 2> y(4096, 4096);
  const slice i(1, -1);
  const auto h = heavy(u);
  CHECK(is_split(explain(y(i, i), h(i + 1, i) + h(i - 1, i) + h(i, i + 1) + h(i, i - 1) - 4 * h(i, i))));
  const auto light = exp(sin(u)) / (u + 2);
  CHECK(is_split(explain(y(i, i), light(i + 1, i) + light(i - 1, i) + light(i, i + 1) + light(i, i - 1))));
  CHECK(explain(y, h + u).kernels == 1);
  CHECK(explain(y, u * exp(u(0))).kernels == 1);
}

TEST_CASE("a scheme stores its one Laplacian rather than the two fluxes that read it") {
  constexpr index_t n = 1500;
  const array<float, 2> u = sin(counting<float>(n + 4, n + 4));
  const slice i(1, -1), ahead(1, _), behind(_, -1);
  const auto inner = u(i, i);
  const auto limited = [](const auto& flux, const auto& slope) { return where(flux * slope > 0, 0, flux); };
  const auto outflow = [&](const auto& lap) {
    const auto fx = limited(lap(ahead, i) - lap(behind, i), inner(ahead, i) - inner(behind, i));
    const auto fy = limited(lap(i, ahead) - lap(i, behind), inner(i, ahead) - inner(i, behind));
    return fx(ahead) - fx(behind) + fy(_, ahead) - fy(_, behind);
  };
  const auto lap = 4 * inner - (u(i + 1, i) + u(i - 1, i) + u(i, i + 1) + u(i, i - 1));
  array<float, 2> y(n, n);
  const explanation plan = explain(y, outflow(lap));
  INFO(plan);
  CHECK(is_split(plan));
  y = outflow(lap);
  const array<float, 2> stored = lap;
  CHECK((to_vector(y) == to_vector(eval(outflow(stored)))));
}

}  // namespace
}  // namespace test
