// The host back end against plain loops, at shapes that reach each way to lay lanes and to cut up the work.
#include <algorithm>

#include "support/arrays.hpp"

namespace test {
namespace {

using grid = view<const int, 2>;

/// Row-major, column-major and stepped operands, with values that repeat.
template <class Check>
void for_each_layout(const Check& check) {
  for (const auto& [rows, columns] : {shape{1, 1}, shape{3, 257}, shape{515, 5}, shape{70, 300}, shape{2, 150001}}) {
    array<int, 2> all(rows, 2 * columns), turned(columns, rows);
    unsigned state = 7;
    for (array<int, 2>* own : {&all, &turned}) {
      for (int& x : *own) x = static_cast<int>((state = state * 1664525U + 1013904223U) >> 22U);
    }
    CAPTURE(rows, columns);
    check(grid(all(_, slice(_, columns))));
    check(grid(all(slice(_, _, -1), slice(_, _, 2))));
    check(grid(transpose(turned)));
  }
}

TEST_CASE("reductions, scans and shifts agree with loops, wherever the lanes lie") {
  for_each_layout([](const grid& x) {
    const auto [rows, columns] = x.shape();
    const ints flat = values(x);
    longs centred, firsts, running;
    ints shifted;
    for (index_t i = 0; i < rows; ++i) {
      const auto row = flat.begin() + i * columns;
      std::int64_t total = 0;
      for (index_t j = 0; j < columns; ++j) running.push_back(total += row[j]);
      for (index_t j = 0; j < columns; ++j) {
        centred.push_back(row[j] - total);
        shifted.push_back(row[(j + 2) % columns]);
      }
      firsts.push_back(std::max_element(row, row + columns) - row);
    }
    CHECK((values(x - sum(x, axis<1>, keepdims)) == centred));
    CHECK((values(argmax(x, axis<1>)) == firsts));
    CHECK(argmin(x).item() == std::min_element(flat.begin(), flat.end()) - flat.begin());
    CHECK((values(cumulative_sum(x, axis<1>)) == running));
    CHECK((values(roll(x, -2, axis<1>)) == shifted));
  });
}

TEST_CASE("terms that take turns in one slot keep their own values") {
  const auto a = array<int, 2>::from({{1, 2, 3}, {4, 5, 6}}), b = array<int, 2>::from({{1, 4, 9}, {16, 25, 36}});
  const auto part = [&](int j, int k) { return a(_, j) * b(_, k) - a(_, k) * b(_, j); };
  CHECK(values(stack(part(1, 2), part(2, 0), part(0, 1), axis<1>)) == ints{6, -6, 2, 30, -48, 20});
}

TEST_CASE("any and all test their values before they join them") {
  const auto x = array<float, 1>::from({0.5F, 256, -0.25F});
  CHECK(all(x).item());
  CHECK(any(x(slice(0, 2))).item());
}

TEST_CASE("outputs that swap arrays read both first") {
  auto a = counting<float>(600), b = eval(-a);
  assign(outputs(a, b), b, a);
  CHECK(a.at(599) == -599);
  CHECK(b.at(599) == 599);
}

TEST_CASE("a variance down columns takes any number of rows") {
  for (index_t rows = 1; rows < 11; ++rows) {
    const auto steps = static_cast<double>(rows * rows - 1) / 12;
    const array<double, 2> x = arange<double>(rows)(_, newaxis) * arange<double>(300) + 1e6;
    CHECK_CLOSE(values(var(x, axis<0>)), values(square(arange<double>(300)) * steps), 1e-12);
  }
}

}  // namespace
}  // namespace test
