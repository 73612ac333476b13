// The ends of the ranges that the manual states: the most elements, and the least numbers.
#include <ingot/algorithm.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

constexpr index_t most = index_t{1} << 59;

TEST_CASE("an expression may have 2^59 elements, and more is a shape_error") {
  CHECK(zeros<float>(most / 4, 4).size() == most);
  CHECK(arange<index_t>(most).size() == most);
  CHECK_THROWS_AS(zeros<float>(most + 1), shape_error);
  CHECK_THROWS_AS(arange<index_t>(most + 1), shape_error);
  CHECK_THROWS_AS(arange<double>(0, 1, 1e-300), shape_error);
  CHECK_THROWS_AS(arange<double>(std::nan("")), value_error);
  CHECK_THROWS_AS(linspace<double>(0, 1, most + 1), shape_error);
  CHECK_THROWS_AS(linspace<double>(0, 1, std::numeric_limits<index_t>::min()), shape_error);
  CHECK_THROWS_AS(bincount(array<index_t, 1>::from({most})), shape_error);
  CHECK_THROWS_AS(histogram(array<double, 1>(0), std::numeric_limits<index_t>::max(), {0, 1}), shape_error);
}

TEST_CASE("evenly spaced values are NumPy's where the step underflows") {
  constexpr double u = std::numeric_limits<double>::denorm_min();
  const doubles expected{0, 0, u, u, 2 * u, 2 * u, 2 * u, 3 * u, 3 * u};
  CHECK(values(linspace<double>(0, 3 * u, 9)) == expected);
  CHECK(values(linspace<double>(0, 3 * u, 8, false)) == doubles(expected.begin(), expected.end() - 1));
  CHECK_THROWS_AS(histogram(array<double, 1>(0), 8, {0, 3 * u}), value_error);
}

}  // namespace
}  // namespace test
