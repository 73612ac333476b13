// The host's operations on vectors, against the same on single values and against the standard library.
#include <catch2/catch_template_test_macros.hpp>
#include <random>

#include "support/arrays.hpp"

namespace test {
namespace {

template <class T>
bool same_bits(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

/// Special values, whole numbers, and numbers of any size and sign.
template <class T>
std::vector<T> assorted(int count) {
  using limits = std::numeric_limits<T>;
  std::vector<T> all = {0,
                        limits::denorm_min(),
                        limits::min(),
                        T(0.1),
                        1,
                        2,
                        3,
                        10,
                        limits::max(),
                        limits::infinity(),
                        limits::quiet_NaN()};
  std::mt19937 random(5);
  std::uniform_real_distribution<T> fraction(1, 2);
  for (int k = 0; k < count; ++k) {
    const int reach = k % 4 == 0 ? limits::max_exponent - 1 : 30;
    all.push_back(std::ldexp(fraction(random), std::uniform_int_distribution(-reach, reach)(random)));
  }
  for (const T x : std::vector<T>(all)) all.push_back(-x);
  return all;
}

/// How many elements of a table of all pairs of some values `holds` rejects.
template <class T, class Table, class Holds>
int wrong_pairs(const std::vector<T>& all, const Table& table, const Holds& holds) {
  const auto y = array<T, 1>::from(all);
  const auto results = values(table(y(_, newaxis), y));
  int wrong = 0;
  for (std::size_t k = 0; k < results.size(); ++k)
    wrong += holds(results[k], all[k / all.size()], all[k % all.size()]) ? 0 : 1;
  return wrong;
}

template <class T>
bool is_within(T found, long double exact, int ulps) {
  using limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  return same_bits(found, rounded) ||
         std::abs(found - exact) <=
             static_cast<T>(ulps) * (limits::epsilon() * std::abs(rounded) + limits::denorm_min());
}

TEST_CASE("a function has the same bits in a vector as alone, and is accurate") {
  const array<float, 1> x = linspace<float>(-110, 88, 1003);
  const floats together = values(exp(x));
  for (index_t k = 0; k < x.size(); ++k) {
    const float one = exp(x(k)).item();
    const double exact = std::exp(static_cast<double>(x.at(k)));
    REQUIRE(one == together[static_cast<std::size_t>(k)]);
    REQUIRE(one == detail::scalar::exp(x.at(k)));  // As an algorithm reads it.
    REQUIRE(std::abs(one - exact) <= 4 * 0x1p-23 * exact + 0x1p-149);
  }
  const floats edges = values(exp(array<float, 1>::from({-INFINITY, NAN, INFINITY, 0})));
  CHECK_CLOSE(edges, doubles{0, NAN, INFINITY, 1}, 0);
}

TEMPLATE_TEST_CASE("so have the functions of two values", "", float, double) {
  using T = TestType;
  const auto all = assorted<T>(40);
  CHECK(wrong_pairs(
            all, [](const auto& x, const auto& y) { return pow(x, y); },
            [](T found, T x, T y) {
              return same_bits(found, detail::scalar::power(x, y)) &&
                     is_within(found, std::pow(static_cast<long double>(x), y), 1) && (y != 1 || same_bits(found, x)) &&
                     (y != 2 || same_bits(found, x * x));
            }) == 0);
  CHECK(wrong_pairs(
            all, [](const auto& x, const auto& y) { return atan2(x, y); },
            [](T found, T x, T y) {
              return same_bits(found, detail::real_math::atan2(x, y)) &&
                     is_within(found, std::atan2(static_cast<long double>(x), y), 4);
            }) == 0);
  CHECK(wrong_pairs(
            all, [](const auto& x, const auto& y) { return hypot(x, y); },
            [](T found, T x, T y) { return is_within(found, std::hypot(static_cast<long double>(x), y), 1); }) == 0);
  CHECK(values(pow(T{10}, arange<std::int8_t>(5))) == std::vector<T>{1, 10, 100, 1000, 10000});
}

TEMPLATE_TEST_CASE("a remainder by fma is the library's, also beside a multiple of the divisor", "", float, double) {
  const auto all = assorted<TestType>(60);
  int wrong = 0;
  for (const TestType x : all) {
    for (const TestType y : all) {
      const TestType multiple = std::trunc(x) * y;
      for (const TestType a : {x, multiple, std::nextafter(multiple, TestType{0})})
        wrong += same_bits(detail::scalar::fmod_by_fma(a, y), std::fmod(a, y)) ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("integers divide in vectors as they do alone", "", std::int8_t, std::uint16_t, int) {
  using T = TestType;
  std::vector<T> all;
  std::mt19937 random(6);
  for (int k = -9; k < 10; ++k) {
    for (const T near :
         {T{0}, std::numeric_limits<T>::min(), static_cast<T>(random()), static_cast<T>(random() >> 16U)})
      all.push_back(detail::scalar::add(near, static_cast<T>(k)));
  }
  CHECK(wrong_pairs(
            all, [](const auto& x, const auto& y) { return floor_divide(x, y); },
            [](T found, T x, T y) { return found == detail::scalar::floored_quotient(x, y); }) == 0);
  CHECK(wrong_pairs(
            all, [](const auto& x, const auto& y) { return x % y; },
            [](T found, T x, T y) { return found == detail::scalar::floored_remainder(x, y); }) == 0);
}

TEST_CASE("a draw in vectors has the values of its single elements") {
  const auto agrees = [](const auto& draw, const auto& single) {
    const auto together = values(draw);
    for (index_t k = 0; k < draw.size(); ++k) REQUIRE(together[static_cast<std::size_t>(k)] == single(k));
  };
  const detail::random_draw first{7, 0};
  agrees(random_generator(7).normal<float>(301), detail::normal_op<float>{first});
  agrees(random_generator(7).normal<double>(301), detail::normal_op<double>{first});
  agrees(random_generator(7).integers<int>(5, 15, 301), detail::integers_op<int>{first, 5, 9});
}

}  // namespace
}  // namespace test
