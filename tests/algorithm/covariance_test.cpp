// cov and corrcoef against NumPy's answers.
#include <catch2/generators/catch_generators.hpp>
#include <ingot/algorithm/covariance.hpp>
#include <ingot/complex.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

TEST_CASE("cov and corrcoef take rows as variables, and lose nothing to an offset") {
  const float offset = GENERATE(0.0F, 1e7F);
  floats given{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8};
  for (float& x : given) x += offset;
  const auto a = array<float, 2>::from(given, 3, 4);
  const array<double, 2> all = cov(a);
  CHECK(all.shape() == shape{3, 3});
  CHECK_CLOSE(values(all), {2.25, -23 / 6.0, -5 / 12.0, -23 / 6.0, 25 / 3.0, -11 / 6.0, -5 / 12.0, -11 / 6.0, 4.25},
              1e-15);
  const double r = -0.8852704127574261, s = -0.13474201390907387, t = -0.30806161848616215;
  CHECK_CLOSE(values(corrcoef(a)), {1, r, s, r, 1, t, s, t, 1}, 1e-15);
  CHECK_CLOSE(values(cov(a(0), a(1), ddof{0})), {1.6875, -2.875, -2.875, 6.25}, 1e-15);
  CHECK_CLOSE(values(corrcoef(a(0), a(slice(1, 3)))), {1, r, s, r, 1, t, s, t, 1}, 1e-15);
  const array<double, 0> variance = cov(a(0));
  CHECK(variance.item() == 2.25);
  CHECK(corrcoef(a(0)).item() == 1);
}

TEST_CASE("cov and corrcoef give NaN where the data say nothing, and refuse rows of two lengths") {
  CHECK_CLOSE(values(cov(counting<float>(2, 1))), {nan, nan, nan, nan}, 0);
  CHECK_CLOSE(values(cov(array<float, 2>(1, 0))), {nan}, 0);
  CHECK(corrcoef(array<float, 2>(0, 3)).shape() == shape{0, 0});
  CHECK_CLOSE(values(corrcoef(array<float, 2>::from({{1, 1}, {1, 3}}))), {nan, nan, nan, 1}, 1e-15);
  CHECK(message_of<shape_error>([] { static_cast<void>(cov(array<float, 1>(3), array<float, 1>(4))); }) ==
        "cov: one operand has 3 observations and the other 4");
}

#ifndef __CUDACC__  // Two more statements would cost compile time.
TEST_CASE("cov and corrcoef conjugate the second of two complex variables") {
  using z = complex<double>;
  const auto a = array<z, 2>::from({{z(1, 2), z(3, -1), z(0, 1)}, {z(2, 0), z(1, 1), z(4, -2)}});
  const z between = cov(a).at(0, 1), scaled = corrcoef(a).at(1, 0);
  CHECK_CLOSE(doubles{between.real(), between.imag(), scaled.real(), scaled.imag()},
              {-10 / 3.0, -1, -5 / 7.0, 3 / 14.0}, 1e-15);
}
#endif

}  // namespace
}  // namespace test
