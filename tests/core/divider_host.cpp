// Division by multiplication against the real thing.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <ingot/core/divider.hpp>
#include <limits>
#include <random>

TEST_CASE("a divider divides exactly, at every magnitude") {
  using ingot::index_t;
  constexpr index_t most = std::numeric_limits<index_t>::max();
  std::mt19937_64 random(1);
  const auto draw = [&] { return static_cast<index_t>(random() >> (1 + random() % 63)); };
  for (int trial = 0; trial < 2000; ++trial) {
    const index_t divisor = draw() / 2 + 1;
    const auto divider = ingot::detail::divider::by(divisor);
    for (const index_t n : {index_t{0}, divisor - 1, divisor, draw(), most / divisor * divisor - 1, most})
      REQUIRE(divider.quotient(n) == n / divisor);
  }
}

TEST_CASE("a divider divides what fits an int in 32 bits") {
  constexpr unsigned most = std::numeric_limits<int>::max();
  std::mt19937_64 random(2);
  const auto draw = [&] { return static_cast<unsigned>(random() >> (33 + random() % 31)); };
  for (int trial = 0; trial < 2000; ++trial) {
    const unsigned divisor = trial == 0 ? most : std::max(draw(), 1U);
    const auto divider = ingot::detail::divider::by(divisor);
    for (const unsigned n : {0U, divisor - 1, divisor, draw(), most / divisor * divisor - 1, most})
      REQUIRE(divider.quotient32(n) == n / divisor);
  }
}
