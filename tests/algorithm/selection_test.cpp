// topk, quantiles and random picks, at the sizes where the GPU changes method.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <ingot/algorithm.hpp>
#include <numeric>
#include <random>

#include "samples.hpp"
#ifdef __CUDACC__
#include "support/kernel_count.hpp"
#else
#include <ingot/algorithm/bisection_kernels.hpp>

#include "emulated_warps.hpp"
#endif

namespace test::selection {
namespace {

constexpr index_t many = on_device ? 300'001 : 3001;

TEMPLATE_TEST_CASE("topk gives the start of a stable sort, for any k and lines of any length", "", float, double,
                   std::int8_t) {
  const auto [rows, length, k] = GENERATE(table<index_t, index_t, index_t>({{37, 1, 1},
                                                                            {9, 31, 31},
                                                                            {many / 100, 4, 2},
                                                                            {70, 7, 7},
                                                                            {19, 16, 5},
                                                                            {5, 32, 3},
                                                                            {5, 33, 32},
                                                                            {11, 129, 33},
                                                                            {3, 128, 128},
                                                                            {2, many / 6, 50},
                                                                            {1, many, 1},
                                                                            {1, many, 128},
                                                                            {3, 129, 129},
                                                                            {2, many / 25, 100},
                                                                            {2, many / 20, 150},
                                                                            {1, many, 2500},
                                                                            {2, many / 2, many / 100},
                                                                            {3, 5, 0},
                                                                            {0, 5, 2}}));
  const pattern kind = GENERATE(patterns());
  const shape<3> extents{rows, length, 1};
  CAPTURE(rows, length, k, kind);
  const doubles given = sample<TestType>(extents.elements(), kind);
  const auto a = array_of<TestType>(given, shape{rows, length});
  CHECK(topk_mismatch(topk(a, k), given, extents, k, true) == std::string());
  CHECK(topk_mismatch(topk(a, k, smallest), given, extents, k, false) == std::string());
}

TEST_CASE("topk takes any axis of a view with any strides") {
  const index_t k = GENERATE(7, 200);
  CAPTURE(k);
  const shape<3> extents{2, 300, 3};
  doubles given = sample<float>(extents.elements(), pattern::specials);
  const auto a = array_of<float>(given, extents);
  std::reverse(given.begin(), given.end());
  const auto got = topk(flip(a), k, axis<1>);
  CHECK(got.values.shape() == shape{2, k, 3});
  CHECK(topk_mismatch(got, given, extents, k, true) == std::string());
}

TEST_CASE("topk finds nearest neighbours, whether or not it stores their distances") {
  static constexpr index_t far = many / 30 + 100;
  const auto [queries, points, depth, k] = GENERATE(table<index_t, index_t, index_t, index_t>(
      {{5, far, 3, 8}, {5, far, 16, 40}, {5, far, 17, 8}, {5, far, 3, 130}, {5, far, 0, 2}, {far, 13, 3, 2}}));
  CAPTURE(queries, points, depth, k);
  const doubles coordinates = sample<float>((queries + points) * depth, pattern::ties);
  const auto all = array_of<float>(coordinates, shape{queries + points, depth});
  doubles distances(static_cast<std::size_t>(queries * points));
  for (index_t i = 0; i < queries * points * depth; ++i) {
    const index_t pair = i / depth;
    const double gap = coordinates.data()[pair / points * depth + i % depth] -
                       coordinates.data()[(queries + pair % points) * depth + i % depth];
    distances.data()[pair] += gap * gap;
  }
  const auto q = all(slice(0, queries)), s = all(slice(queries, _));
  const auto nearest = [&, k = k] { return topk(sum(square(q(_, newaxis) - s), axis<2>), k, axis<1>, smallest); };
  CHECK(topk_mismatch(nearest(), distances, {queries, points, 1}, k, false) == std::string());
#ifdef __CUDACC__
  const std::size_t held = captured_work([&] { static_cast<void>(nearest()); }).bytes_held;
  CHECK((held < distances.size() * sizeof(float)) == (depth <= 16 && k <= 128));
#endif
}

#ifndef __CUDACC__  // Fibers run the GPU's code here. On a GPU, each formula would cost compile time.
/// `topk` by the GPU's code.
template <int Axis = -1, class E>
auto topk_in_warps(const E& e, index_t k, bool largest = true) {
  return detail::best_along<Axis, E, emulated_warps>(e, k, largest);
}

TEST_CASE("warps find the start of a stable sort, in lines that share one, fill one, or are cut into parts") {
  std::minstd_rand next(2);
  for (unsigned trial = 0; trial < 60; ++trial) {
    const auto up_to = [&](index_t most) { return 1 + static_cast<index_t>(next()) % most; };
    const index_t length = trial < 34 ? trial + 1 : trial < 58 ? up_to(500) : 4096 + up_to(300);
    const shape<3> extents{trial < 34 ? up_to(150 / length + 1) : 1, length, trial % 4 == 0 ? 2 : 1};
    const index_t k = up_to(std::min<index_t>(length, trial % 3 == 0 ? detail::most_best : 8));
    const auto kind = static_cast<pattern>(next() % 6);
    const bool largest = next() % 2 == 0;
    CAPTURE(extents.str(), k, kind, largest);
    const doubles given = sample<float>(extents.elements(), kind);
    const auto got = topk_in_warps<1>(array_of<float>(given, extents), k, largest);
    CHECK(topk_mismatch(got, given, extents, k, largest) == std::string());
  }
}

TEST_CASE("a warp merges few of the values of a line that rises, falls or has a peak") {
  constexpr index_t length = 4000, barriers_in_merge = 2;
  const pattern kind = GENERATE(pattern::rising, pattern::peaked, pattern::constant);
  const bool largest = GENERATE(false, true);
  CAPTURE(kind, largest);
  const doubles given = sample<float>(length, kind);
  emulated_warp::barriers = 0;
  const auto got = topk_in_warps<1>(array_of<float>(given, shape{1, length, 1}), 8, largest);
  CHECK(topk_mismatch(got, given, {1, length, 1}, 8, largest) == std::string());
  CHECK(emulated_warp::barriers / barriers_in_merge <= length / detail::warp_lanes / 4);
}

TEMPLATE_TEST_CASE("teams of a warp's lanes find the keys that a sort gives", "", double, std::int8_t) {
  using key = detail::radix_key_t<TestType>;
  std::minstd_rand next(3);
  for (const index_t length : {1, 2, 8, 9, 32, 33, 128, 129, 257, 512, 513, 1024}) {
    const index_t rows = 2 + 70 / length;
    for (const index_t rank : {index_t{0}, static_cast<index_t>(next()) % length, length - 1}) {
      const auto kind = static_cast<pattern>(next() % 6);
      CAPTURE(length, rank, kind);
      doubles given = sample<TestType>(rows * length, kind);
      if (!std::is_integral_v<TestType> && kind == pattern::ties) given.back() = nan;  // Its key is the padding's.
      const auto a = array_of<TestType>(given, shape{rows, length});
      std::vector<key> keys, got, expected;
      for (const TestType x : values(a)) keys.push_back(detail::radix_key(x));
      for (key* row = keys.data(); row != keys.data() + keys.size(); row += length) {
        std::sort(row, row + length);
        expected.insert(expected.end(), {row[rank], rank + 1 < length ? row[rank + 1] : 0, row[length - 1]});
      }
      got.resize(expected.size());
      detail::job_for<decltype(a)> work(a);
      detail::bisect_rows<emulated_warps>(
          work, work.dense(a).data, rows, length, rank, [&](index_t line, const detail::order_statistic& found) {
            const key three[] = {found.key<key>(), rank + 1 < length ? found.next<key>() : 0,
                                 static_cast<key>(found.greatest)};
            std::ranges::copy(three, got.begin() + 3 * line);
          });
      CHECK(got == expected);
    }
  }
}

TEST_CASE("topk computes formulas around reductions as a statement does") {
  const auto t = array_of<double>(sample<double>(6 * 40 * 3, pattern::ties), shape{6, 40, 3});
  const auto row = array_of<double>(sample<double>(40, pattern::ties), shape{40});
  const auto check = [](const auto& e, const doubles& expected) {
    CHECK(topk_mismatch(topk(e, 9), expected, {e.size() / 40, 40, 1}, 9, true) == std::string());
    CHECK(topk_mismatch(topk_in_warps(e, 9), expected, {e.size() / 40, 40, 1}, 9, true) == std::string());
  };
  const doubles terms = values(t), offsets = values(row);
  doubles mixed, shifted, repeated, planes(40), tops, below_peak;
  for (std::size_t i = 0; i < terms.size() / 3; ++i) {
    const double* own = &terms[3 * i];
    const double top = std::max({own[0], own[1], own[2]}), total = own[0] + own[1] + own[2];
    mixed.push_back(top * top + offsets[i % 40] + total + 1);
    shifted.push_back(own[0] + 1);
    repeated.push_back(own[0] + terms[3 * (i % 40)] + terms[3 * (i % 40) + 1] + terms[3 * (i % 40) + 2]);
    planes[i % 40] += i < 80 ? total : 0;
    tops.push_back(top);
    below_peak.push_back(top + total);
  }
  for (std::size_t i = 0; i < tops.size(); ++i)
    below_peak[i] -= *std::max_element(&tops[i / 40 * 40], &tops[i / 40 * 40] + 40);
  const auto top = max(t, axis<2>);
  check(top * top + row + sum(with_extent<2, 3>(t), axis<2>) + 1, mixed);
  check(t(_, _, 0) + 1, shifted);
  check(t(_, _, 0) + sum(t(slice(0, 1)), axis<2>), repeated);
  check(sum(t(slice(0, 2)), axis<0, 2>), planes);
  check(top - max(top, axis<1>, keepdims) + sum(roll(t, 1, axis<2>), axis<2>), below_peak);
  const auto down = topk_in_warps<0>(top * top + row + sum(with_extent<2, 3>(t), axis<2>) + 1, 4);
  CHECK(topk_mismatch(down, mixed, {1, 6, 40}, 4, true) == std::string());
}

TEST_CASE("topk and median order half and bool") {
  const doubles given = sample<half>(200, pattern::specials);
  CHECK(topk_mismatch(topk(array_of<half>(given, shape{200}), 150), given, {1, 200, 1}, 150, true) == std::string());
  CHECK_CLOSE(values(median(array_of<half>({60000, -1, 64000, 65504}, shape{4}))), {62016}, 0);
  const auto flags = array<bool, 1>::from({false, true, false, true});
  CHECK(values(topk(flags, 3).indices) == longs{1, 3, 0});
  CHECK(median(flags).item() == 0.5);
}
#endif

TEMPLATE_TEST_CASE("median and quantile agree with a sort, in lines of any length", "", float, double, std::int8_t) {
  const auto [rows, length] = GENERATE(table<index_t, index_t>({{5, 1},
                                                                {300, 2},
                                                                {41, 9},
                                                                {11, 33},
                                                                {9, 256},
                                                                {9, 257},
                                                                {3, 1024},
                                                                {3, 1025},
                                                                {2, many / 25},
                                                                {2, many / 3},
                                                                {1, many},
                                                                {0, 300}}));
  const pattern kind = GENERATE(patterns());
  CAPTURE(rows, length, kind);
  const doubles given = sample<TestType>(rows * length, kind);
  const auto a = array_of<TestType>(given, shape{rows, length});
  std::vector<doubles> sorted;
  doubles middles;
  for (index_t n = 0; n < rows; ++n) {
    doubles& line = sorted.emplace_back(line_of(given, {rows, length, 1}, n));
    std::sort(line.begin(), line.end(), before);
    middles.push_back(std::isnan(line.back()) ? nan : (line.data()[(length - 1) / 2] + line.data()[length / 2]) / 2);
  }
  const double tolerance = std::is_same_v<TestType, float> ? 1e-5 : 1e-13;
  CHECK_CLOSE(values(median(a, axis<1>)), middles, tolerance / 100);
  for (const double q : {0.0, 0.3, 0.77, 1.0}) {
    CAPTURE(q);
    const double place = q * static_cast<double>(length - 1), share = place - std::floor(place);
    doubles expected;
    for (const doubles& line : sorted) {
      const auto rank = static_cast<std::size_t>(place);
      const double low = line[rank], high = line[std::min(rank + 1, line.size() - 1)];
      const double between = share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
      expected.push_back(std::isnan(line.back()) ? nan : between);
    }
    CHECK_CLOSE(values(quantile(a, q, axis<1>)), expected, tolerance);
  }
}

TEST_CASE("many quantiles of short lines, which are sorted, equal those taken one at a time") {
  const auto a = array_of<double>(sample<double>(index_t{7} * 45, GENERATE(patterns())), shape{7, 45});
  const std::initializer_list<double> shares{0, 0.1, 0.2, 0.3, 0.5, 0.6, 0.75, 0.9, 1};
  doubles expected;
  for (const double q : shares) std::ranges::copy(values(quantile(a, q, axis<1>)), std::back_inserter(expected));
  CHECK_CLOSE(values(quantile(a, shares, axis<1>)), expected, 0);
}

TEST_CASE("median, quantile and percentile give NumPy's answers over any axes") {
  const auto a = array<float, 2>::from({{3, 1, 4, 1}, {5, 9, 2, 6}, {5, 3, 5, 8}});
  CHECK(median(a).item() == 4.5F);
  CHECK(values(median(a, axis<0>)) == floats{5, 3, 4, 6});
  CHECK_CLOSE(values(percentile(a, 90, axis<0>)), {5, 7.8, 4.8, 7.6}, 1e-7);
  const array<double, 3> several = quantile(a, {0, 0.25, 1}, axis<-1>, keepdims);
  CHECK(several.shape() == shape{3, 3, 1});
  CHECK(values(several) == doubles{1, 2, 3, 1, 4.25, 4.5, 4, 9, 8});
  CHECK(values(percentile(a, {0, 100})) == doubles{1, 9});

  const auto t = array<float, 3>::from(
      floats{0, 1, 4, 9, 16, 8, 2, 15, 13, 13, 15, 2, 8, 16, 9, 4, 1, 0, 1, 4, 9, 16, 8, 2}, 2, 3, 4);
  const auto across = median(t, axis<0, 2>, keepdims);
  CHECK(across.shape() == shape{1, 3, 1});
  CHECK(values(across) == floats{6, 3, 11});
  CHECK_CLOSE(values(median(array<float, 2>(2, 0), axis<1>)), {nan, nan}, 0);
}

TEST_CASE("topk and quantile refuse what has no answer") {
  const array<float, 2> a(2, 3), empty(2, 0);
  const auto refusal = [](const auto& call) { return message_of<value_error>([&] { static_cast<void>(call()); }); };
  CHECK(refusal([&] { return topk(a, 4); }) == "topk: k is 4, but axis 1 of shape (2, 3) has 3 values");
  CHECK(refusal([&] { return topk(a, -1); }) == "topk: k is -1, but axis 1 of shape (2, 3) has 3 values");
  CHECK(refusal([&] { return quantile(a, 1.5); }) == "quantile: q is 1.500000, but must be from 0 to 1");
  CHECK(refusal([&] { return quantile(a, nan); }) == "quantile: q is nan, but must be from 0 to 1");
  CHECK(refusal([&] { return percentile(a, {50, -1}); }) == "percentile: q is -1.000000, but must be from 0 to 100");
  CHECK(refusal([&] { return quantile(empty, 0.5); }) ==
        "quantile: a reduced axis of shape (2, 0) is empty, so there is no value to pick");
}

/// The share of some picks that each number below `population` has.
doubles shares(const longs& picks, std::size_t population) {
  doubles found(population);
  for (const index_t pick : picks) found.at(static_cast<std::size_t>(pick)) += 1 / static_cast<double>(picks.size());
  return found;
}

TEST_CASE("permutation and choice without replacement follow the order of one uniform draw") {
  const index_t count = GENERATE(as<index_t>{}, 0, 1, many / 10);
  const doubles draws = values(random_generator(5).uniform<double>(count));
  longs expected(draws.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::sort(expected.begin(), expected.end(), [&](auto a, auto b) { return draws.data()[a] < draws.data()[b]; });
  CHECK((values(random_generator(5).permutation<array>(count)) == expected));
  CHECK((values(random_generator(5).permutation(counting<index_t>(count))) == expected));
  const auto most = random_generator(5).choice<array>(count, count / 2, without_replacement);
  CHECK((values(most) == longs(expected.rbegin(), expected.rbegin() + count / 2)));
}

TEST_CASE("choice picks in proportion to its weights") {
  random_generator rng(3);
  const auto weights = array<double, 1>::from({0, 1, 0, 5, 2, 0});
  const auto even = rng.choice<array>(4, shape{100, 200});
  CHECK(even.shape() == shape{100, 200});
  CHECK_CLOSE(shares(values(even), 4), {0.25, 0.25, 0.25, 0.25}, 0.01);
  const doubles found = shares(values(rng.choice(counting<index_t>(6), 20'000, weights)), 6);
  CHECK_CLOSE(found, {0, 0.125, 0, 0.625, 0.25, 0}, 0.01);
  CHECK(found[0] + found[2] + found[5] == 0);

  longs firsts, seconds;
  for (int trial = 0; trial < 1000; ++trial) {
    const longs picks = values(rng.choice(6, 3, weights, without_replacement));
    REQUIRE(std::ranges::is_permutation(picks, longs{1, 3, 4}));
    firsts.push_back(picks[0]);
    seconds.push_back(picks[1]);
  }
  CHECK_CLOSE(shares(firsts, 6), {0, 0.125, 0, 0.625, 0.25, 0}, 0.04);
  CHECK_CLOSE(shares(seconds, 6), {0, 0.25, 0, 0.2976, 0.4524, 0}, 0.04);
}

TEST_CASE("choice never picks an item of weight 0") {
  random_generator rng(3);
  const auto tiny = array<double, 1>::from({0.0, std::numeric_limits<double>::denorm_min(), 0.0});
  CHECK(values(rng.choice(3, 100, tiny)) == longs(100, 1));

  // No number of draws would find a step of one rounding, so this looks at the totals that they search.
  doubles weights(on_device ? 1'000'000 : 1000);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = std::max(0.0, std::sin(static_cast<double>(i)));
  const doubles totals = values(detail::running_weights(array<double, 1>::from(weights)));
  int wrong = 0;
  for (std::size_t i = 1; i < weights.size(); ++i)
    wrong += (weights[i] == 0 ? totals[i] == totals[i - 1] : totals[i] >= totals[i - 1]) ? 0 : 1;
  CHECK(wrong == 0);
  CHECK_CLOSE(doubles{totals.back()}, {std::accumulate(weights.begin(), weights.end(), 0.0)}, 1e-10);
}

TEST_CASE("choice refuses a population or weights that cannot give the picks") {
  random_generator rng(3);
  CHECK(rng.choice<array>(0, 0).size() == 0);
  CHECK_THROWS_AS(rng.permutation<array>(index_t{-1}), value_error);
  CHECK_THROWS_AS(rng.choice<array>(0, 1), value_error);
  CHECK_THROWS_AS(rng.choice<array>(3, -1), shape_error);
  CHECK(message_of<value_error>([&] { static_cast<void>(rng.choice<array>(3, 4, without_replacement)); }) ==
        "choice: cannot pick 4 of 3 without replacement");
  CHECK(message_of<shape_error>([&] { static_cast<void>(rng.choice(3, 1, array<double, 1>(2))); }) ==
        "choice: there are 2 weights for a population of 3");
  for (const doubles& bad : {doubles{3, -1}, doubles{1, nan}, doubles{inf, 1}, doubles{0, 0}}) {
    CAPTURE(bad);
    const auto weights = array<double, 1>::from(bad);
    CHECK_THROWS_AS(values(rng.choice(2, 1, weights)), index_error);
    CHECK_THROWS_AS(values(rng.choice(2, 1, weights, without_replacement)), index_error);
  }
  CHECK_THROWS_AS(values(rng.choice(2, 2, array<double, 1>::from({1, 0}), without_replacement)), index_error);
}

#ifdef __CUDACC__
TEST_CASE("selections and random picks run in a graph, any number of times") {
  array<double, 2> a(1, many);
  const auto weights = array<double, 1>::from({0, 1, 0});
  array<double, 2> few, more;
  array<double, 1> middle;
  array<index_t, 1> picks;
  graph steps = capture([&] {
    few = topk(a, 2).values;
    more = topk(a, 200).values;
    middle = median(a, axis<1>);
    picks = random_generator(1).choice(3, 2, weights);
  });
  for (const pattern kind : {pattern::spread, pattern::ties}) {
    doubles given = sample<double>(many, kind);
    const auto next = array_of<double>(given, a.shape());
    a = next;
    steps.launch();
    std::sort(given.rbegin(), given.rend());
    CHECK(values(few) == doubles(given.begin(), given.begin() + 2));
    CHECK(values(more) == doubles(given.begin(), given.begin() + 200));
    CHECK(values(middle) == doubles{given[many / 2]});
    CHECK(values(picks) == longs{1, 1});
  }
}
#endif

}  // namespace
}  // namespace test::selection
