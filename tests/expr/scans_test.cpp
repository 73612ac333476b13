// What each scan and recurrence gives, and when it shares a kernel with its neighbours.
#include <algorithm>
#include <cuda/std/tuple>
#include <ingot/complex.hpp>
#include <limits>

#include "support/arrays.hpp"

namespace test {
namespace {

using pair = cuda::std::tuple<double, double>;

bool same(const doubles& a, const doubles& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

TEST_CASE("cumulative functions run along either axis, from either end") {
  const auto x = array<int, 2>::from(ints{3, 1, 4, -1, 5, -9}, 2, 3);
  static_assert(std::is_same_v<decltype(cumulative_sum(x, axis<0>))::value_type, std::int64_t>);
  CHECK(values(cumulative_sum(x, axis<0>)) == longs{3, 1, 4, 2, 6, -5});
  CHECK(values(cumulative_prod(x, axis<-1>, reversed)) == longs{12, 4, 4, 45, -45, -9});
  CHECK(values(cumulative_min(x, axis<1>)) == ints{3, 1, 1, -1, -1, -9});
  CHECK(values(cumulative_sum(x(slice(0, 0)), axis<0>)).empty());
}

TEST_CASE("a scan of floats keeps NaN, infinities and the sign of zero as NumPy does") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN(), infinity = HUGE_VAL;
  const auto x = array<double, 1>::from(doubles{-infinity, 1000, 1000, infinity, nan, 1}, 6);
  CHECK_CLOSE(values(cumulative_logsumexp(x, axis<0>)), {-infinity, 1000, 1000 + std::log(2.0), infinity, nan, nan},
              1e-15);
  CHECK_CLOSE(values(cumulative_max(x, axis<0>)), {-infinity, 1000, 1000, infinity, nan, nan}, 0);
  CHECK(std::signbit(values(cumulative_sum(array<double, 1>::from(doubles{-0.0, -0.0}, 2), axis<0>))[1]));
}

TEST_CASE("a growing linear recurrence stays finite while its values are 0") {
  constexpr index_t n = 100'000;
  array<double, 1> b(n);
  b = where(arange<int>(n) == n - 3, 1.0, 0.0);
  const doubles y = values(linear_recurrence(2.0, b, axis<0>));
  CHECK(doubles(y.end() - 4, y.end()) == doubles{0, 1, 2, 4});
}

TEST_CASE("a linear recurrence is not spoilt where a stretch of its factors overflows or underflows") {
  constexpr std::size_t n = 100'000;
  const auto check = [](const auto& factor, const auto& term) {
    doubles a(n), b(n), expected(n);
    double y = 0;
    for (std::size_t i = 0; i < n; ++i) expected[i] = y = (a[i] = factor(i)) * y + (b[i] = term(i));
    CHECK(same(values(linear_recurrence(array<double, 1>::from(a), array<double, 1>::from(b), axis<0>)), expected));
  };
  const auto starting = [](double first) { return [=](std::size_t i) { return i == 0 ? first : 0; }; };
  check([](auto) { return 0.5; }, starting(HUGE_VAL));
  check([](auto) { return -1e-200; }, starting(HUGE_VAL));
  check([](auto i) { return i == 70'000 ? 0 : 0.5; }, starting(HUGE_VAL));
  check([](auto) { return 0.5; }, [](auto i) { return i == 0 ? HUGE_VAL : i == 70'000 ? -HUGE_VAL : 0; });
  check([](auto i) { return i / 1900 % 2 == 0 ? 2 : 0.5; }, starting(0x1p-950));
  check([](auto) { return 2.0; }, [](auto i) { return i == 0 ? 0x1p100 : i < 2000 ? 0 : -1; });

  array<float, 1> b(n);
  b = where(arange<int>(n) == 0, HUGE_VALF, 1.0F);
  CHECK(values(linear_recurrence(0.5F, b, axis<0>)) == floats(n, HUGE_VALF));
}

TEST_CASE("a product overflows or underflows only if its result does") {
  floats halves(100'000);
  for (std::size_t i = 0; i < halves.size(); ++i) halves[i] = static_cast<float>(i) / 2;
  const auto x = array<float, 1>::from(halves);
  CHECK(values(prod(x(slice(0, 100)))) == floats{0});
  CHECK(values(prod(x(slice(1, 100)))) == floats{HUGE_VALF});
  CHECK(values(cumulative_prod(x, axis<0>)) == floats(halves.size(), 0));

  // Neighbours cancel, and every other value does not.
  doubles swings(100'001, 0x1p-1000), running(swings.size(), -0x3p-1000);
  for (std::size_t i = 1; i < swings.size(); i += 2) std::tie(swings[i], running[i]) = std::pair(0x1p1000, -3);
  swings[0] = running[0];
  const auto y = array<double, 1>::from(swings);
  CHECK(values(cumulative_prod(y, axis<0>)) == running);
  CHECK(values(prod(y, segments(array<int, 1>::from(ints{0, 100'000, 100'001})))) == doubles{-3, 0x1p-1000});
  CHECK(values(cumulative_prod(array<double, 1>::from(doubles{0x1p-1074, 0.25, 0x1p1023, 0x1p1023, 0x1p54, 0x1p-1000}),
                               axis<0>)) == doubles{0x1p-1074, 0, 0x1p-53, 0x1p970, HUGE_VAL, 0x1p24});

  using number = complex<double>;
  const std::vector<number> turns{{0, 0x1p900}, {0, 0x1p900}, {0x1p-900, 0}, {0, 0x1p-900}};
  CHECK(values(prod(array<number, 1>::from(turns))) == std::vector{number(0, -1)});
}

TEST_CASE("scans share a kernel with reductions along their axis") {
  const auto x = counting<float>(2, 3);
  const auto shares = cumulative_sum(x, axis<1>) / sum(x, axis<1>, keepdims);
  CHECK(explain(shares).str().starts_with("1 kernel, 2 passes, 0 temporaries"));
  CHECK_CLOSE(values(shares), {0, 1.0 / 3, 1, 0.25, 7.0 / 12, 1}, 1e-7);

  // Only the mean of each line is stored.
  const auto average = sum(mean(cumulative_sum(x, axis<1>), axis<1>));
  CHECK(explain(average).temporary_bytes == 2 * sizeof(float));
  CHECK_CLOSE(values(average), {26.0 / 3}, 1e-7);
}

TEST_CASE("a scan that is not read whole and in its own direction takes a temporary") {
  const auto x = counting<float>(2, 3);
  const auto sums = cumulative_sum(x, axis<1>);
  const auto mixed = cumulative_sum(flip(sums, axis<1>) + sums(_, slice(2, 3)), axis<1>, reversed) + sums;
  CHECK(explain(mixed).temporaries == 1);
  CHECK(explain(mixed).str().find("is not read along its own axis") != std::string::npos);
  CHECK(values(mixed) == floats{13, 8, 6, 61, 41, 27});
}

struct second_order {
  INGOT_FN pair operator()(pair state, double x) const {
    return {x + cuda::std::get<0>(state) + 2 * cuda::std::get<1>(state), cuda::std::get<0>(state)};
  }
};

TEST_CASE("a recurrence of tuples gives all its members, or one") {
  const auto x = counting<double>(4);
  const auto ahead = recurrence(second_order{}, pair(1, 0), x, axis<0>);
  const auto [now, before] = eval(ahead);
  CHECK(to_vector(now) == doubles{1, 4, 8, 19});
  CHECK(to_vector(before) == doubles{1, 1, 4, 8});
  const auto back = recurrence(second_order{}, pair(0, 0), x * 1.0, axis<0>, reversed);
  CHECK(values(get<1>(ahead) + get<0>(back)) == doubles{23, 13, 9, 11});
}

struct halves {
  INGOT_FN cuda::std::tuple<int, float> operator()(int x) const { return {x / 2, static_cast<float>(x % 2)}; }
};

TEST_CASE("get takes a member of an elementwise function") {
  CHECK(values(get<1>(elementwise(halves{}, counting<int>(3))) + 1) == floats{1, 2, 1});
}

TEST_CASE("a tridiagonal solution satisfies its system, whatever lies outside the matrix") {
  constexpr index_t n = 37, count = 5;
  doubles below(n), above(n), right(n * count);
  for (std::size_t i = 0; i < n; ++i) {
    below[i] = i == 0 ? NAN : std::sin(static_cast<double>(i));
    above[i] = i == n - 1 ? NAN : std::cos(static_cast<double>(i));
  }
  for (std::size_t k = 0; k < right.size(); ++k) right[k] = static_cast<double>(k % 11);
  const auto lower = array<double, 1>::from(below, n), upper = array<double, 1>::from(above, n);
  const doubles x = values(solve_tridiagonal(lower, 3.0, upper, array<double, 2>::from(right, count, n), axis<1>));
  doubles product(x.size());
  for (std::size_t k = 0; k < x.size(); ++k) {
    const std::size_t i = k % n;
    product[k] = (i == 0 ? 0 : below[i] * x[k - 1]) + 3 * x[k] + (i == n - 1 ? 0 : above[i] * x[k + 1]);
  }
  CHECK_CLOSE(product, right, 1e-14);
  CHECK_THROWS_AS(solve_tridiagonal(lower, 3.0, upper, array<double, 2>(n, count), axis<1>), shape_error);
}

TEST_CASE("tridiagonal systems pivot where they must, and report a singular one") {
  // The same operand types as above, since each combination is compiled anew.
  const auto solved = [](const doubles& below, double diagonal, const doubles& above, const doubles& right) {
    const index_t n = std::ssize(below);
    return values(solve_tridiagonal(array<double, 1>::from(below, n), diagonal, array<double, 1>::from(above, n),
                                    array<double, 2>::from(right, std::ssize(right) / n, n), axis<1>));
  };
  CHECK_CLOSE(solved({NAN, 1}, 1e-20, {1, NAN}, {1, 2, 3, 4}), {2, 1, 4, 3}, 1e-15);
  CHECK_CLOSE(solved({NAN, 1, 2, 3}, 0, {4, 5, 6, NAN}, {8, 16, 28, 9}), {1, 2, 3, 4}, 1e-15);
  CHECK_CLOSE(solved({0, 1, 1, 1, 1}, 1, {1, 1, 1, 2, 0}, {3, 6, 9, 17, 9}), {1, 2, 3, 4, 5}, 1e-15);
  CHECK_CLOSE(solved({0, 1}, 3, {1, 0}, {NAN, 1, 4, 4}), {NAN, NAN, 1, 1}, 1e-15);
  const auto failure = [&](const auto&... system) { return message_of<linalg_error>([&] { solved(system...); }); };
  const auto sides = array<float, 1>::from({1, 2});
  CHECK_CLOSE(values(solve_tridiagonal(1, 1e-8, 1, sides, axis<0>)), {2, 1}, 1e-6);
  CHECK_THROWS_AS(values(solve_tridiagonal(1, 1, 1, sides, axis<0>)), linalg_error);
  CHECK(failure(doubles{0}, 0.0, doubles{0}, doubles{1}) == "solve_tridiagonal: the matrix is singular");
  CHECK(failure(doubles{0, 0, 1}, 0.0, doubles{1, 1, 0}, doubles{1, 2, 3}).ends_with("is singular"));
  CHECK(failure(doubles{0, 1, 1}, 0.0, doubles{1, 1, 0}, doubles{1, 2, 3}).ends_with("is singular"));
}

}  // namespace
}  // namespace test
