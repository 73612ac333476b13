// cov and corrcoef against NumPy's answers.
#include <catch2/generators/catch_generators.hpp>
#include <ingot/complex.hpp>
#include <ingot/linalg.hpp>
#include <random>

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

TEST_CASE("cov and corrcoef agree with their definitions, whether or not a BLAS adds up the products") {
  const auto [rows, count] = GENERATE(table<index_t, index_t>({{16, 50}, {17, 50}, {70, 33}, {20, 2}}));
  CAPTURE(rows, count);
  std::minstd_rand next(1);
  floats given(static_cast<std::size_t>(rows * count));
  for (float& x : given) x = static_cast<float>(next() % 100'000) / 1024;
  doubles centred(given.begin(), given.end()), products(static_cast<std::size_t>(rows * rows));
  for (index_t i = 0; i < rows * count; ++i) {
    for (index_t k = 0; k < count; ++k)
      centred.data()[i] -= double{given.data()[i / count * count + k]} / static_cast<double>(count);
  }
  for (index_t i = 0; i < rows * rows; ++i) {
    for (index_t k = 0; k < count; ++k)
      products.data()[i] += centred.data()[i / rows * count + k] * centred.data()[i % rows * count + k];
  }
  doubles covariances, coefficients;
  for (index_t i = 0; i < rows * rows; ++i) {
    const double first = products.data()[i / rows * (rows + 1)], second = products.data()[i % rows * (rows + 1)];
    covariances.push_back(products.data()[i] / static_cast<double>(count - 1));
    coefficients.push_back(products.data()[i] / std::sqrt(first * second));
  }
  const auto a = array<float, 2>::from(given, rows, count);
  CHECK_CLOSE(values(cov(a)), covariances, 1e-11);
  CHECK_CLOSE(values(corrcoef(a)), coefficients, 1e-11);
}

TEST_CASE("cov and corrcoef give NaN where the data say nothing, and refuse rows of two lengths") {
  CHECK_CLOSE(values(cov(counting<float>(2, 1))), {nan, nan, nan, nan}, 0);
  CHECK_CLOSE(values(cov(counting<float>(20, 1))), doubles(400, nan), 0);
  CHECK_CLOSE(values(cov(array<float, 2>(20, 0))), doubles(400, nan), 0);
  CHECK(corrcoef(array<float, 2>(0, 3)).shape() == shape{0, 0});
  CHECK_CLOSE(values(corrcoef(array<float, 2>::from({{1, 1}, {1, 3}}))), {nan, nan, nan, 1}, 1e-15);
  CHECK(message_of<shape_error>([] { static_cast<void>(cov(array<float, 1>(3), array<float, 1>(4))); }) ==
        "cov: one operand has 3 observations and the other 4");
}

#ifndef __CUDACC__  // Two more statements would cost compile time.
TEST_CASE("cov and corrcoef conjugate the second of two complex variables") {
  using z = complex<double>;
  std::vector<z> given{z(1, 2), z(3, -1), z(0, 1), z(2, 0), z(1, 1), z(4, -2)};
  const std::size_t rows = GENERATE(2U, 20U);
  given.resize(3 * rows, z(1, 1));
  const auto a = array<z, 2>::from(given, rows, 3);
  const z between = cov(a).at(0, 1), scaled = corrcoef(a).at(1, 0);
  CHECK_CLOSE(doubles{between.real(), between.imag(), scaled.real(), scaled.imag()},
              {-10 / 3.0, -1, -5 / 7.0, 3 / 14.0}, 1e-15);
}
#endif

}  // namespace
}  // namespace test
