// The host's sorts, on keys that take each of its ways and levels.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <ingot/algorithm.hpp>
#include <random>

#include "support/arrays.hpp"

namespace test {
namespace {

TEMPLATE_TEST_CASE("integers of very different sizes sort stably at any length", "", std::int8_t, std::int64_t) {
  std::mt19937_64 random(4);
  for (const index_t length : {1, 2, 17, 64, 65, 128, 129, 5000}) {
    std::vector<TestType> all(static_cast<std::size_t>(length));
    for (TestType& own : all) {
      const auto bits = static_cast<std::int64_t>(random());
      own = static_cast<TestType>(bits >> random() % 64);
    }
    const auto x = array<TestType, 1>::from(all);
    const auto falls = [&](index_t a, index_t b) { return x.at(a) > x.at(b); };
    CAPTURE(length);
    CHECK((values(argsort(x, descending)) == detail::stable_order(length, falls)));
    std::sort(all.begin(), all.end());
    CHECK((values(sort(x)) == all));
  }
}

}  // namespace
}  // namespace test
