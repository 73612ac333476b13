// The floating-point types of one byte, against their definitions.
#include <catch2/catch_template_test_macros.hpp>
#include <ingot/fp8.hpp>
#include <sstream>

#include "support/arrays.hpp"

namespace test {
namespace {

static_assert(std::is_same_v<detail::promote_t<float8_e4m3, float8_e5m2>, float>);
static_assert(std::is_same_v<detail::promote_t<float8_e5m2, bfloat16>, bfloat16>);
static_assert(std::is_same_v<detail::promote_t<float8_e4m3, std::int8_t>, half>);
static_assert(std::is_same_v<decltype(array<float8_e4m3, 1>() * 2.0)::value_type, float8_e4m3>);

TEMPLATE_TEST_CASE("8-bit floats round to the nearest value, with ties to even, and overflow", "", float8_e4m3,
                   float8_e5m2) {
  constexpr bool e4m3 = std::is_same_v<TestType, float8_e4m3>;
  constexpr int steps = e4m3 ? 8 : 4, past = e4m3 ? 127 : 124;  // In a binade, and the code of an overflow.
  const auto value_of = [](int code) {
    return std::ldexp(code < steps ? 2 * code : steps + code % steps, code / steps - (e4m3 ? 10 : 17));
  };
  const double most = value_of(past - 1), overflow = e4m3 ? NAN : INFINITY;
  doubles given, rounded, saturated;
  const auto add = [&](double x, int code) {
    for (const int sign : {1, -1}) {
      given.push_back(sign * x);
      rounded.push_back(sign * (code == past ? overflow : value_of(code)));
      saturated.push_back(sign * std::min(most, value_of(code)));
    }
  };
  for (int code = 0; code < past; ++code) {
    const double middle = (value_of(code) + value_of(code + 1)) / 2;
    add(value_of(code), code);
    add(std::nextafter(middle, 0), code);
    add(middle, code + code % 2);
    add(std::nextafter(middle, 1e9), code + 1);
  }
  add(INFINITY, past);
  for (doubles* all : {&given, &rounded, &saturated}) all->push_back(NAN);

  const auto x = array<double, 1>::from(given);
  const auto [plain, limited] = eval(cast<TestType>(x), saturate_cast<TestType>(x));
  CHECK_CLOSE(values(plain), rounded, 0);
  CHECK_CLOSE(values(limited), saturated, 0);
}

TEST_CASE("8-bit floats compute in float, and print their shortest digits") {
  const auto x = array<float8_e4m3, 1>::from(floats{0, 0.1F, 448, -3});
  const auto [half_again, next] = eval(x * x / 448 + x * -0.5, nextafter(x, -5));
  CHECK_CLOSE(values(half_again), {0, -0.05078125, 224, 1.5}, 0);
  CHECK_CLOSE(values(next), {-0x1p-9, 0.09375, 416, -3.25}, 0);
  std::ostringstream out;
  out << x(slice(0, 2));
  CHECK(out.str() == "[0.  0.1]");
}

}  // namespace
}  // namespace test
