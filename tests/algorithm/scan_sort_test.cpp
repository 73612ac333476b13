// Scans, sorts and compaction at the sizes where the GPU changes method. tests/conformance has NumPy's own answers.
#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <ingot/algorithm.hpp>
#include <numeric>
#include <random>

#include "support/arrays.hpp"

namespace test {
namespace {

constexpr index_t many = on_device ? 700'001 : 3001;

/// Small whole numbers, whose sums are exact. `with_specials` mixes in both zeros and both NaNs.
floats noise(index_t count, bool with_specials) {
  std::minstd_rand next(1);
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float specials[] = {0.0F, -0.0F, nan, -nan};
  floats all(static_cast<std::size_t>(count));
  for (float& x : all)
    x = with_specials && next() % 8 == 0 ? specials[next() % 4] : static_cast<float>(next() % 201) - 100;
  return all;
}

bool before(float a, float b) { return a < b || (std::isnan(b) && !std::isnan(a)); }
bool same(float a, float b) { return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b); }

/// Calls `visit` with the positions of each line along the middle axis.
template <class Visit>
void for_each_line(const shape<3>& extents, const Visit& visit) {
  std::vector<std::size_t> line(static_cast<std::size_t>(extents[1]));
  for (index_t n = 0; n < extents[0] * extents[2]; ++n) {
    index_t k = 0;
    for (std::size_t& at : line)
      at = static_cast<std::size_t>((n / extents[2] * extents[1] + k++) * extents[2] + n % extents[2]);
    visit(line);
  }
}

auto line_shapes() {
  return Catch::Generators::values<shape<3>>({{1, many, 1},
                                              {3, many / 3, 1},
                                              {2, many / 6, 3},
                                              {many / 100, 100, 1},
                                              {many / 600, 600, 1},
                                              {many / 5, 5, 1},
                                              {1, 5, many / 5},
                                              {3, 2048, 1},
                                              {2, 2049, 2},
                                              {5, 1, 1},
                                              {0, 4, 2},
                                              {4, 0, 2}});
}

struct doubled {
  INGOT_FN float operator()(float x) const { return 2 * x; }
};

TEST_CASE("cumsum is right along lines of any length and spacing") {
  const shape<3> extents = GENERATE(line_shapes());
  CAPTURE(extents.str());
  floats expected = noise(extents.elements(), false);
  const auto a = array<float, 3>::from(expected, extents);
  for_each_line(extents, [&](const auto& line) {
    float total = 0;
    for (const std::size_t at : line) expected[at] = total += 2 * expected[at];
  });
  CHECK((values(cumsum(elementwise(doubled{}, a), axis<1>)) == expected));
}

TEST_CASE("a floating-point cumsum is accurate and repeats bit for bit") {
  const auto tenths = array<float, 1>::from(floats(250'000, 0.1F));
  const floats first = values(cumsum(tenths));
  // A GPU's thread adds up to 16 floats as floats. NumPy's loop is off by 2e-3.
  CHECK_CLOSE(doubles{first.back() / (250'000 * double{0.1F})}, {1.0}, on_device ? 1e-7 : 2e-8);
  for (int run = 1; run < (on_device ? 100 : 2); ++run) CHECK((values(cumsum(tenths)) == first));
}

TEST_CASE("an integer cumsum widens to 64 bits") {
  const auto a = array<int, 1>::from(ints(many, -2'000'000'000));
  longs expected(many, -2'000'000'000);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  CHECK((values(cumsum(a)) == expected));
}

TEST_CASE("sort and argsort are stable and take NaN as largest, either way along lines of any length and spacing") {
  const shape<3> extents = GENERATE(line_shapes());
  const bool falling = GENERATE(false, true);
  CAPTURE(extents.str(), falling);
  const floats given = noise(extents.elements(), true);
  const auto a = array<float, 3>::from(given, extents);
  const floats sorted = values(falling ? sort(a, axis<1>, descending) : sort(a, axis<1>));
  const longs order = values(falling ? argsort(a, axis<1>, descending) : argsort(a, axis<1>));
  const auto precedes = [&](float x, float y) { return falling ? before(y, x) : before(x, y); };
  // Indices that rise strictly by value and then by themselves are distinct, so they are the one stable order.
  index_t wrong = 0;
  for_each_line(extents, [&](const auto& line) {
    for (std::size_t k = 0; k < line.size(); ++k) {
      const std::size_t at = line[k];
      if (!same(sorted[at], given[line.at(static_cast<std::size_t>(order[at]))])) ++wrong;
      if (k == 0 || precedes(sorted[line[k - 1]], sorted[at])) continue;
      if (precedes(sorted[at], sorted[line[k - 1]]) || order[at] <= order[line[k - 1]]) ++wrong;
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE("one line sorts with NaN of either sign as largest, and unique keeps one of each value") {
  const bool with_specials = GENERATE(false, true);
  floats expected = noise(GENERATE(as<index_t>{}, 0, 1, 100, many), with_specials);
  const auto a = array<float, 1>::from(expected);
  std::stable_sort(expected.begin(), expected.end(), [](float x, float y) { return before(y, x); });
  CHECK(std::ranges::equal(values(sort(a, descending)), expected, same));
  std::stable_sort(expected.begin(), expected.end(), before);
  CHECK(std::ranges::equal(values(sort(a)), expected, same));
  expected.erase(std::unique(expected.begin(), expected.end(), [](float x, float y) { return !before(x, y); }),
                 expected.end());
  CHECK(std::ranges::equal(values(unique(a)), expected, same));
}

TEST_CASE("unique_counts and unique_inverse describe each run of equal values, and keep each NaN apart") {
  const floats given = noise(GENERATE(as<index_t>{}, 0, 1, many), true);
  const auto a = array<float, 2>::from(given, 1, given.size());
  std::vector<std::size_t> order(given.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto i, auto j) { return before(given[i], given[j]); });
  floats distinct;
  longs counts, inverse(given.size());
  for (const std::size_t i : order) {
    if (distinct.empty() || distinct.back() != given[i]) distinct.push_back(given[i]);
    counts.resize(distinct.size());
    ++counts.back();
    inverse[i] = std::ssize(distinct) - 1;
  }
  const auto counted = unique_counts(a);
  CHECK(std::ranges::equal(values(counted.values), distinct, same));
  CHECK((values(counted.counts) == counts));
  const auto numbered = unique_inverse(a);
  CHECK(std::ranges::equal(values(numbered.values), distinct, same));
  CHECK(numbered.inverse_indices.shape() == a.shape());
  CHECK((values(numbered.inverse_indices) == inverse));
}

TEST_CASE("isin compares by value across types, and never finds a NaN") {
  using bools = std::vector<bool>;
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const auto among = array<float, 2>::from({{7, nan, -0.0F}, {2.5F, 7, -4}});
  const auto found = isin(array<float, 2>::from({{0, nan, 7}, {8, -4, -5}}), among);
  CHECK(found.shape() == shape{2, 3});
  CHECK(values(found) == bools{true, false, true, false, true, false});
  const auto whole = array<int, 1>::from({2, 7, -4});
  CHECK(values(isin(whole, among)) == bools{false, true, true});
  CHECK(values(isin(whole, array<float, 2>(0, 2))) == bools{false, false, false});
  CHECK(isin(array<int, 1>(0), among).size() == 0);
#ifndef __CUDACC__  // Another radix sort would cost compile time.
  CHECK(values(isin(whole, array<std::uint64_t, 1>::from({~std::uint64_t{3}, 2}))) == bools{true, false, false});
#endif
}

TEST_CASE("compress keeps the order, whether it keeps all, some or none, by its own values or by another array's") {
  const float limit = GENERATE(-101.0F, 0.0F, 99.0F, 100.0F);
  const floats given = noise(many, false);
  const floats reversed(given.rbegin(), given.rend());
  floats by_own;
  floats by_other;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] > limit) by_own.push_back(given[i]);
    if (reversed[i] > limit) by_other.push_back(given[i]);
  }
  const auto a = array<float, 1>::from(given);
  const auto masked = [&](const array<float, 1>& from, const view<const float, 1>& keys) {
    const auto twice = elementwise(doubled{}, keys);
    return compress(from, twice - keys > limit);
  };
  CHECK((values(masked(a, a)) == by_own));
  CHECK((values(masked(a, array<float, 1>::from(reversed))) == by_other));
  CHECK((values(masked(a, flip(a))) == by_other));
  const array<float, 1> three(3);
  const array<float, 1> two(2);
  CHECK(message_of<shape_error>([&] { static_cast<void>(masked(three, two)); }) ==
        "compress: a mask of shape (2,) does not fit shape (3,)");
}

#ifdef __CUDACC__
TEST_CASE("scans and sorts run in a graph, and compaction refuses to") {
  auto a = array<float, 1>::from({3, 1, 2});
  array<float, 1> out(3);
  graph steps = capture([&] {
    const auto sums = cumsum(sort(a));
    out(ellipsis) = sums;  // A kernel, since initcheck judges a graph's copies before the graph has run.
  });
  const auto next = array<float, 1>::from({6, 5, 4});
  a = next;
  steps.launch();
  CHECK(values(out) == floats{4, 9, 15});
  CHECK_THROWS_AS(capture([&] { out = unique(a); }), device_error);
}
#endif

}  // namespace
}  // namespace test
