// A formula rounds every product, so its bits are NumPy's on the host and on the GPU.
#include <catch2/catch_template_test_macros.hpp>
#include <random>

#include "support/arrays.hpp"

namespace test {

TEMPLATE_TEST_CASE("products are rounded before they are added, unless fma says otherwise", "", float, double) {
  using T = TestType;
  std::mt19937 random(1);
  std::vector<T> given(3000), rounded, errors;
  for (T& x : given) x = std::uniform_real_distribution<T>(1, 2)(random);
  for (const T x : given) {
    const volatile T product = x * x;
    rounded.push_back(product - x);
    errors.push_back(std::fma(x, x, -product));
  }
  const auto x = array<T, 1>::from(given), y = array<T, 1>::from(given);
  const auto [root, difference, error] = eval(sqrt(x * x - square(y)), x * y - x, fma(x, y, -(x * y)));
  CHECK(values(root) == std::vector<T>(given.size(), 0));
  CHECK(values(difference) == rounded);
  CHECK(values(error) == errors);
}

TEST_CASE("the cross product of a vector with itself is 0") {
  const auto v = array<float, 2>::from({{0.1F, 0.7F, 1.3F}, {3.3F, 0.9F, 1e-3F}});
  CHECK(values(cross(v, v)) == floats(6, 0));
}

}  // namespace test
