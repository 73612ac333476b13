// Statements whose first choice of plan would race, not launch, or leave the GPU idle.
#include <algorithm>

#include "support/arrays.hpp"
#ifndef __CUDACC__
#include "support/emulator.hpp"
#endif

namespace test {
namespace {

template <class T>
array<T, 2> filled(T value, index_t rows, index_t columns) {
  return array<T, 2>::from(std::vector<T>(static_cast<std::size_t>(rows * columns), value), rows, columns);
}

bool all_are(const floats& got, float expected) {
  return std::ranges::all_of(got, [&](float value) { return value == expected; });
}

TEST_CASE("an output that another reads waits for it, though its own reduction is materialised") {
  const index_t columns = on_device ? 100000 : 100;
  const auto x = filled(0.0F, 1000, columns);
  const auto w = filled(25.0F, 1, 4);
  auto m = array<float, 1>::from(floats(1000, 1));
  array<float, 2> y(1000, columns);
  assign(outputs(y, m), x + m(_, newaxis), sum(w, axis<1>));
  CHECK(all_are(to_vector(y), 1));
  CHECK(all_are(to_vector(m), 100));
}

TEST_CASE("columns of an odd width are standardised") {
  const index_t rows = on_device ? 4096 : 64;
  const auto x = counting<float>(rows, 1001);
  const floats y = values((x - mean(x, axis<0>)) / sqrt(var(x, axis<0>)));
  const auto n = static_cast<double>(rows);
  doubles expected;
  for (index_t i = 0; i < rows; ++i)
    expected.insert(expected.end(), 1001, (static_cast<double>(i) - (n - 1) / 2) / std::sqrt((n * n - 1) / 12));
  CHECK_CLOSE(y, expected, 1e-5);
}

TEST_CASE("a gradient is applied and cleared in one statement") {
  for (const std::size_t n : {1000U, 16384U, 65536U}) {
    auto w = array<float, 1>::from(floats(n, 5));
    auto g = array<float, 1>::from(floats(n, 2));
    assign(outputs(w, g), w - g / max(g), 0.0F);
    CHECK(all_are(to_vector(w), 4));
    CHECK(all_are(to_vector(g), 0));
  }
}

TEST_CASE("sums are stored across the order in which they are read") {
  for (const index_t rows : {64, 67}) {
    doubles expected;
    for (index_t column = 0; column < 40; ++column) {
      for (index_t row = 0; row < rows; ++row) expected.push_back(static_cast<double>(row * 360 + column * 3 + 120));
    }
    CHECK_CLOSE(values(transpose(sum(counting<float>(rows, 3, 40), axis<1>))), expected, 0);
  }
}

TEST_CASE("rows past the end repeat the same row in every operand, also in one that is broadcast along the vectors") {
  for (const index_t rows : {3, 5, 7}) {
    const auto x = counting<float>(rows, 64), column = counting<float>(rows, 1);
    array<float, 1> least(64);
    const auto e = min(x - 64 * broadcast_to(column, rows, 64), axis<0>);
#ifdef __CUDACC__
    least = e;
#else
    outputs(least).take<emulating_backend<>>(nullptr, e);
#endif
    CHECK(to_vector(least) == to_vector(x(0)));
  }
}

TEST_CASE("a reduction of long reductions takes two kernels, and of short ones one") {
  const auto kernels = [](index_t rows, index_t columns) {
    const auto x = filled(0.5F, rows, columns);
    const auto top = max(sum(roll(x, 1, axis<1>), axis<1>));
    CHECK(top.item() == static_cast<float>(columns) / 2);
    return explain(top).kernels;
  };
  CHECK(kernels(4, 65536) == 2);
  CHECK(kernels(1100, 1100) == 2);
  CHECK(kernels(500, 500) == 1);
  CHECK(kernels(40000, 30) == 1);
}

}  // namespace
}  // namespace test
