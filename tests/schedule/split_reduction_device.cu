// Sums along rows and down columns in one sweep, at sizes that fill a GPU. The values are small integers, so the
// answers are exactly those of each direction taken by a statement of its own.
#include "support/arrays.hpp"

namespace test {
namespace {

template <class T>
array<T, 2> integers(index_t columns) {
  const index_t rows = 40'000'000 / columns + 3;
  return eval(cast<T>((arange<index_t>(rows)(_, newaxis) * 7919 + arange<index_t>(columns) * 104'729) % 65'521 % 4));
}

bool takes_rounds(const explanation& plan) { return plan.steps.find(" rounds") != std::string::npos; }

TEST_CASE("a matrix times vectors from both sides is one sweep") {
  for (const index_t columns : {16, 203, 1024, 4201, 7000}) {
    const auto a = integers<double>(columns);
    const array<double, 1> r = eval(a(_, 1)), p = eval(a(2));
    array<double, 1> across(a.extent(0)), down = p;
    const auto right = sum(a * down, axis<1>);
    const auto left = sum(a * r(_, newaxis), axis<0>);
    const explanation plan = explain(outputs(across, down), right, left);
    INFO(columns << " columns: " << plan);
    CHECK(takes_rounds(plan));
    CHECK(plan.kernels == 2);
    assign(outputs(across, down), right, left);
    CHECK(all(across == eval(sum(a * p, axis<1>))).item());
    CHECK(all(down == eval(left)).item());
  }
}

TEST_CASE("columns are summed beside a row's stages and stores, in place and in a graph") {
  for (const index_t columns : {64, 777, 4096, 5003, 17001}) {
    auto x = integers<bfloat16>(columns);
    const auto weight = eval(x(1));
    array<float, 1> sums(columns), means(columns);
    const auto gap = live(max(x * weight, axis<1>, keepdims) - x * weight);
    const auto gaps = eval(gap);
    const array<float, 1> true_sums = eval(sum(cast<float>(gaps), axis<0>));
    const array<float, 1> true_means = eval(sum(cast<float>(x), axis<0>) / static_cast<float>(x.extent(0)));
    const explanation plan = explain(outputs(sums, x, means), sum(gap, axis<0>), gap, mean(x, axis<0>));
    INFO(columns << " columns: " << plan);
    CHECK(takes_rounds(plan));
    capture([&] { assign(outputs(sums, x, means), sum(gap, axis<0>), gap, mean(x, axis<0>)); }).launch();
    CHECK(all(x == gaps).item());
    CHECK(all(sums == true_sums).item());
    CHECK(max(abs(means - true_means)).item() < 1e-6);
  }
}

TEST_CASE("a split reduction whose outputs overlap is refused, and writes nothing") {
  const auto a = integers<double>(256);
  const array<double, 1> r = eval(a(_, 1)), p = eval(a(2));
  array<double, 1> out = r;
  CHECK_THROWS_AS(assign(outputs(out, out(slice(0, 256))), sum(a * p, axis<1>), sum(a * r(_, newaxis), axis<0>)),
                  value_error);
  CHECK(all(out == r).item());
}

}  // namespace
}  // namespace test
