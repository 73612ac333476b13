// Rearrangements, masks and histograms against NumPy, and the scalars and narrow sums that other libraries got wrong.
#include <ingot/algorithm.hpp>

#include "cases.hpp"

namespace test {
namespace {

template <class T, int N>
array<T, N> operand(const char* key) {
  return operand_from<T, N>(answers("operations").at(key));
}

template <class E>
void check(const std::string& key, const E& e) {
  CHECK(difference(answers("operations").at(key), array<typename E::value_type, E::rank>(e)) == std::string());
}

TEST_CASE("rearranged expressions give NumPy's answers") {
  const auto a = operand<index_t, 3>("a");
  check("flip_diagonal", diagonal(flip(a + 1, axis<0, 2>), -1, axis<2, 1>));
  check("windows", sliding_window_view(a * 2, {2, 3}, axis<2, 1>));
  check("concatenate_stack", concatenate(stack(a(0), -a(1), axis<1>), swapaxes(a(slice(1, _)), axis<0, 1>), axis<-1>));
  check("reshape_roll", roll(reshape(transpose(a) - 1, 6, -1), 3, axis<1>));
  check("take_along_axis", take_along_axis(a, a(slice(0, 1), slice(0, 2)) % 4 - 2, axis<1>));
  check("diff_triangles", tril(diff<2>(a), 1) - triu(outer(a(0, _, 0), a(1, 0, slice(0, 3))), -1));
}

TEST_CASE("complex numbers go through generators, rearrangements and reductions") {
  const auto a = operand<index_t, 3>("a");
  const array<complex<double>, 1> z = linspace<complex<double>>({3, 4}, {-1, 2}, 5);
  check("complex_formula", triu(z * complex<double>(0, 2) + a(0, 0)) + dot(z, conj(z)) * norm(z(slice(0, 1))));
}

TEST_CASE("masks, put and bincount give NumPy's answers") {
  const auto a = operand<index_t, 3>("a");
  check("compress_leading", compress(a, a(_, _, 0) > 8));
  check("compress_axis", compress(a, a(0, 0) > 3, axis<2>));
  auto written = a;
  put(transpose(written), a(0) - 5, a(1, 1, slice(0, 3)));
  check("put", written);
  using flat = array<index_t, 1>;
  check("bincount", bincount(flat::from(to_vector(a)), 25));
  const longs all = to_vector(a);
  check("bincount_weighted",
        bincount(flat::from(std::span(all).first(20)), flat::from(std::span(all).subspan(20, 20))));
  CHECK(bincount(flat(0)).size() == 0);
  CHECK(message_of<value_error>([] { static_cast<void>(bincount(flat::from({3, -2}))); }) ==
        "bincount: a value is -2, which is no bin's number");
  CHECK_THROWS_AS(bincount(flat::from({1}), flat::from({1, 2})), shape_error);
}

TEST_CASE("histograms give NumPy's counts and edges") {
  using samples = array<float, 1>;
  const auto x = operand<float, 1>("x");
  const auto odd = operand<float, 1>("odd");
  const auto check_both = [](const std::string& key, const auto& result) {
    check(key, result.counts);
    check(key + ".edges", result.edges);
  };
  check_both("histogram", histogram(x));
  check_both("histogram_constant", histogram(samples::from({0}), 4));
  check_both("histogram_empty", histogram(samples(0), 2));
  check_both("histogram_range", histogram(odd, 5, {0, 1}));
  check_both("histogram_edges", histogram(odd, samples::from({-1, 0.2F, 0.2F, 1.5F}), x));
  CHECK_THROWS_AS(histogram(x, 0), value_error);
  CHECK_THROWS_AS(histogram(x, 2, {1, 0}), value_error);
}

TEST_CASE("host scalars are weak, and must fit") {
  const auto bytes = array<std::uint8_t, 1>::from({200});
  CHECK(values(bytes + 100) == std::vector<std::uint8_t>{44});
  CHECK_THROWS_AS(bytes + 300, value_error);
  CHECK(values(clip(bytes, -1, 300)) == std::vector<std::uint8_t>{200});
  CHECK(values(array<int, 1>::from({7}) / array<int, 1>::from({2})) == doubles{3.5});
}

TEST_CASE("narrow sums and scans do not stall") {
  const auto halves = [](auto... extents) {
    return array<half, sizeof...(extents)>::from(std::vector((1U * ... * extents), half(1.0F)), extents...);
  };
  CHECK_CLOSE(values(sum(halves(3000U, 2U), axis<0>)), {3000, 3000}, 0);
  CHECK(static_cast<float>(values(cumsum(halves(4096U))).back()) == 4096);
}

TEST_CASE("bfloat16, which NumPy lacks, steps and rounds in its own precision") {
  const auto x = array<bfloat16, 1>::from(floats{1, 0, -2});
  CHECK_CLOSE(values(nextafter(x, 5)), {1 + 0x1p-7, 0x1p-133, -2 + 0x1p-7}, 0);
  CHECK(allclose(x, x * 1.01, 0.02).item());
  CHECK(!allclose(x, x * 1.01).item());
}

}  // namespace
}  // namespace test
