// Where NumPy raises for the values in an array, so does Ingot by the next wait, and nowhere else.
#include <algorithm>

#include <ingot/algorithm.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

using samples = array<float, 1>;

/// The message of the `value_error` that making and reading an operand throws, or nothing.
template <class Make>
std::string refusal(const Make& make) {
  return message_of<value_error>([&] { static_cast<void>(values(make())); });
}

TEST_CASE("an integer has no negative power") {
  using integers = array<int, 1>;
  const auto a = integers::from({1, 2, 3});
  CHECK(message_of<value_error>([&] { static_cast<void>(pow(a, -1)); }).starts_with("pow: an integer cannot"));
  CHECK_THROWS_AS(power(a > 0, -2), value_error);
  CHECK(pow(integers(0), -1).size() == 0);
  CHECK_NOTHROW(pow(a, -1.0));

  // The border reads an exponent of 0 - 1, were it computed.
  const auto bordered = [&](const integers& b) { return pad(pow(a, b - 1), 1); };
  CHECK(refusal([&] { return bordered(integers::from({1, 0, 1})); }).starts_with("pow: an integer cannot"));
  CHECK(values(bordered(integers::from({1, 4, 3}))) == ints{0, 1, 8, 9, 0});
}

TEST_CASE("only an integer power with an array of signed exponents can fault") {
  const auto checks = [](const auto& e) {
    const auto& table = detail::structure_of<typename std::remove_cvref_t<decltype(e)>::node_type::graph>::table;
    return std::any_of(table.steps, table.steps + table.step_count,
                       [](const auto& step) { return step.facts->can_fault; });
  };
  const array<int, 1> a(3);
  CHECK(checks(pow(2, a)));
  CHECK(!checks(pow(a, 3)));
  CHECK(!checks(pow(a, array<std::uint8_t, 1>(3))));
  CHECK(!checks(pow(samples(3), a)));
}

TEST_CASE("a row of NaN has no index") {
  const auto picked = [](const floats& given) {
    const auto x = array<float, 2>::from(given, 2, 3);
    return take_along_axis(x, nanargmax(x, axis<1>, keepdims));
  };
  CHECK(refusal([&] { return picked({1, nan, 2, nan, nan, nan}); }).starts_with("nanargmax: every value"));
  CHECK(values(picked({1, nan, 2, nan, 5, nan})) == floats{2, 5});
  CHECK(refusal([] { return nanargmin(samples::from({nan})); }).starts_with("nanargmin: every value"));
}

TEST_CASE("weights that add up to 0 give no average") {
  const auto x = samples::from({1, 2, 3});
  CHECK(refusal([&] { return average(x, samples::from({1, -2, 1})); }).starts_with("average: the weights add up to 0"));
  CHECK(values(average(x, samples::from({0, 0, 2}))) == floats{3});
}

TEST_CASE("a histogram needs edges that rise") {
  const auto x = samples::from({1, 3, 5});
  for (const floats& edges : {floats{0, 5, 2, 6}, floats{0, 1, nan}})
    CHECK(refusal([&] { return histogram(x, samples::from(edges)).counts; }).starts_with("histogram: the edges fall"));
  CHECK(values(histogram(x, samples::from({-infinity, 2, 2, infinity})).counts) == longs{1, 0, 2});

  for (const floats& given : {floats{1, nan, 2}, floats{1, infinity}, floats{-3e38F, 3e38F}, floats{1e8F, 1e8F + 8}})
    CHECK(refusal([&] { return histogram(samples::from(given)).counts; }).starts_with("histogram: the range is"));
  CHECK(values(histogram(samples::from({1, nan, 2}), 2, {1, 2}).counts) == longs{1, 1});
}

TEST_CASE("a bin keeps small weights beside a large one") {
  floats weights(1001, 1);
  weights[0] = 1 << 24;
  const auto w = samples::from(weights);
  CHECK(values(histogram(w, 1, {0, 1 << 24}, w).counts) == floats{(1 << 24) + 1000});
}

}  // namespace
}  // namespace test
