// The value of each reduction, on the inputs that break careless ones.
#include <cuda/std/utility>

#include "support/arrays.hpp"

namespace test {
namespace {

constexpr float nan = NAN;

struct gcd_of {
  INGOT_FN int operator()(int a, int b) const {
    while (b != 0) a = cuda::std::exchange(b, a % b);
    return a;
  }
};

TEST_CASE("every reduction has NumPy's value") {
  const auto a = array<int, 1>::from({4, 0, -6, 10});
  const auto [total, product, average, some, every, nonzero] =
      eval(sum(a), prod(a + 1), mean(a), any(a), all(a), count_nonzero(a));
  CHECK(total.item() == 8);
  CHECK(product.item() == -275);
  CHECK(average.item() == 2);
  CHECK(some.item());
  CHECK(!every.item());
  CHECK(nonzero.item() == 3);

  const auto [deviation, soft, length, inner, divisor] =
      eval(stddev(a, ddof{1}), logsumexp(a * 100), norm(a), dot(a, a), reduce(abs(a), 0, gcd_of{}));
  CHECK_CLOSE(doubles{deviation.item(), soft.item(), length.item()}, {std::sqrt(136.0 / 3), 1000, std::sqrt(152.0)},
              1e-14);
  CHECK(inner.item() == 152);
  CHECK(divisor.item() == 2);
}

TEST_CASE("axes are dropped or kept") {
  const array<float, 3> a(2, 3, 4);
  CHECK(sum(a).shape() == shape<0>{});
  CHECK(sum(a, axis<1>).shape() == shape{2, 4});
  CHECK(max(a, axis<0, -1>, keepdims).shape() == shape{1, 3, 1});
  CHECK(mean(a, keepdims).shape() == shape{1, 1, 1});
  CHECK_THROWS_AS(dot(a, a), shape_error);
  CHECK_THROWS_AS((with_extent<1, 4>(a)), shape_error);
}

auto extremes(const array<float, 2>& a) {
  return eval(min(a, axis<1>), max(a, axis<1>), argmin(a, axis<1>), argmax(a, axis<1>));
}
auto sums(const view<const float, 2>& a) { return eval(sum(a, axis<0>), mean(a, axis<0>)); }

TEST_CASE("NaN wins, and of equal values the first does") {
  const auto [low, high, first_low, first_high] =
      extremes(array<float, 2>::from({{1, nan, 3, nan, 0}, {2, 3, 0, 3, 3}, {1, 3, 1, 3, 1}}));
  CHECK_CLOSE(values(low), {nan, 0, 1}, 0);
  CHECK_CLOSE(values(high), {nan, 3, 3}, 0);
  CHECK(values(first_low) == longs{1, 2, 0});
  CHECK(values(first_high) == longs{1, 1, 1});
}

TEST_CASE("an empty axis sums to zero, averages to NaN, and has no minimum") {
  const array<float, 2> z(0, 2);
  CHECK(std::get<0>(extremes(z)).shape() == shape{0});
  CHECK_THROWS_AS(min(z, axis<0>), value_error);
  const auto [total, average] = sums(z);
  CHECK(values(total) == floats{0, 0});
  CHECK_CLOSE(values(average), {nan, nan}, 0);
}

TEST_CASE("a float sum does not stall at 2^24") {
  const auto one = array<float, 1>::from({1});
  const auto [total, average] = sums(broadcast_to(one, 20'000'000, on_device ? 2 : 1));
  CHECK(total(0).item() == 20'000'000);
  CHECK(average(-1).item() == 1);
}

TEST_CASE("narrow types add up in wide ones") {
  CHECK_CLOSE(values(sum(array<half, 2>::from(floats(6000, 1), 3000, 2), axis<0>)), {3000, 3000}, 0);
  CHECK(sum(array<std::uint8_t, 1>::from(ints(1000, 1))).item() == 1000);
}

TEST_CASE("a large mean costs a variance no digits") {
  CHECK(var(array<float, 1>::from({2281.5F, 2281.25F})).item() == 0.015625F);
}

TEST_CASE("a variance of floats is accurate wherever its outliers lie, and overflows as NumPy's does") {
  for (const std::size_t n : {20U, 1000U, 300'000U}) {
    for (const std::size_t outlier : {std::size_t{0}, n / 2, n - 1}) {
      floats x(n, 0.25F);
      x[outlier] = 1e6F;
      const auto count = static_cast<double>(n);
      const double expected = std::pow(1e6 - 0.25, 2) * (count - 1) / count / count;
      CHECK_CLOSE(doubles{var(array<float, 1>::from(x)).item() / expected}, {1.0}, 4e-7);
      x[outlier] = 1e30F;
      CHECK(var(array<float, 1>::from(x)).item() == INFINITY);
      x[outlier] = INFINITY;
      CHECK(std::isnan(var(array<float, 1>::from(x)).item()));
    }
    CHECK(var(array<float, 1>::from(floats(n, 3e38F))).item() == 0);
  }
}

TEST_CASE("a term has the same bits in a maximum and outside it") {
  const auto x = array<float, 1>::from(floats(4, -1e10F));
  auto e = exp(0.3F * x - max(0.3F * x));
  CHECK(values(e / sum(e)) == floats(4, 0.25F));
}

TEST_CASE("a sum repeats bit for bit") {
  const auto tenths = array<float, 2>::from(floats(250'000, 0.1F), -1, 1);
  const float first = std::get<0>(sums(tenths)).item();
  CHECK(first == 25'000);
  for (int run = 0; run < (on_device ? 100 : 2); ++run) REQUIRE(std::get<0>(sums(tenths)).item() == first);
}

}  // namespace
}  // namespace test
