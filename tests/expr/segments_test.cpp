// Reductions over segments: what they give, what they refuse, and random offsets against plain loops.
#include <algorithm>
#include <numeric>
#include <random>

#include "support/arrays.hpp"

namespace test {
namespace {

using vector = array<double, 1>;
using indices = array<int, 1>;

auto product(const vector& entries, const vector& x, const indices& columns, const indices& starts) {
  return sum(entries * take(x, columns), segments(starts));
}

auto best_rows(const view<const float, 2>& x, const indices& starts) { return argmax(x, segments(starts)); }

auto variances(const view<const float, 2>& x, const indices& starts) { return var(x, segments(starts), ddof{1}); }

TEST_CASE("a sparse product explains its temporary, and may overwrite what it reads") {
  const auto entries = vector::from({1, 2, 3, 4});
  const auto columns = indices::from({2, 0, 1, 2}), starts = indices::from({0, 2, 2, 4});
  auto x = vector::from({1, 10, 100});
  const auto told = explain(product(entries, x, columns, starts));
  CHECK(told.str().find("temporary of 24 bytes: sum is over segments") != std::string::npos);
  x = product(entries, x, columns, starts);
  CHECK(values(x) == doubles{102, 0, 430});

  const auto outside = indices::from({0, 3, 0, 0});
  CHECK_THROWS_AS(values(product(entries, x, outside, starts)), index_error);
}

TEST_CASE("there may be no rows, no segments or no columns, but there must be an offset") {
  const vector none(0);
  CHECK(values(product(none, none, indices(0), indices::from({0, 0, 0}))) == doubles{0, 0});
  CHECK(values(variances(counting<float>(3, 2), indices::from(ints{1}))).empty());
  CHECK(values(variances(counting<float>(3, 0), indices::from({0, 3}))).empty());
  CHECK_THROWS_AS(segments(indices(0)), shape_error);
}

TEST_CASE("bad offsets surface as index_error, and the next statement works") {
  const auto x = counting<float>(5, 2);
  const auto complaint = [&](const ints& offsets) {
    return message_of<index_error>([&] { values(best_rows(x, indices::from(offsets))); });
  };
  CHECK(complaint({-1, 2, 5}) ==
        "argmax: offset 0 of the segments is -1, which is out of range for an axis of extent 5");
  CHECK(complaint({0, 2, 6}).find("offset 2 of the segments is 6, which is out of range") != std::string::npos);
  CHECK(complaint({0, 2'000'000'000, 5}).find("offset 1 of the segments is 2000000000") != std::string::npos);
  CHECK(complaint({0, 3, 2, 5}) == "argmax: offset 2 of the segments is 2, which is less than the one before, 3");
  CHECK(complaint({0, 2, 2, 5}) == "argmax: segment 1 is empty, so there is no value to pick");
  CHECK(values(best_rows(x, indices::from({1, 2, 4}))) == longs{1, 1, 3, 3});
}

/// Doubles it five times, which makes a formula too long to run on a vector of rows.
auto times_32(const vector& x) {
  const auto a = x + x;
  const auto b = a + a;
  const auto c = b + b;
  const auto d = c + c;
  return d + d;
}

TEST_CASE("the values and the offsets may be formulas, and the result part of one") {
  constexpr index_t n = 6000;
  const auto x = counting<double>(n);
  const auto means = mean(times_32(x) - max(x), segments(arange<int>(3) * 2500 + 1));
  CHECK(values(means + (n - 1)) == doubles{32 * 1250.5, 32 * 3750.5});
}

/// Runs of segments of one kind: empty, short, about a warp's share of a tile, and across a few tiles or many.
ints random_offsets(std::mt19937& random, int tile, int shortest) {
  const auto below = [&](int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); };
  ints offsets{below(2) * below(tile)};
  const auto add = [&](int count, int longest) {
    for (int k = 0; k < count; ++k) offsets.push_back(offsets.back() + std::max(shortest, below(longest + 1)));
  };
  for (int runs = 1 + below(6); runs > 0; --runs) {
    switch (below(6)) {
      case 0: add(1 + below(2 * tile), 0); break;
      case 1: add(1 + below(tile / 2), 3); break;
      case 2: add(1 + below(10), tile / 4); break;
      case 3: add(1 + below(2), 4 * tile); break;
      case 4: offsets.push_back(offsets.back() + tile - 1); break;  // With its end, as long as a tile.
      default: offsets.push_back(offsets.back() + (below(4) == 0 ? 35 : 6) * tile);
    }
  }
  return offsets;
}

template <class T>
std::vector<T> random_values(std::mt19937& random, index_t count, unsigned bound) {
  std::vector<T> all(static_cast<std::size_t>(count));
  for (T& value : all) value = static_cast<T>(random() % bound);
  return all;
}

template <class T>
int tile_for(index_t columns) {
  return detail::segment_plan::walkers_for(columns) * detail::walker_items<T>;
}

void check_product(std::mt19937& random, const ints& offsets, int spare_rows) {
  const int rows = offsets.back() + spare_rows;
  const doubles entries = random_values<double>(random, rows, 1000), x = random_values<double>(random, 50, 1000);
  const ints columns = random_values<int>(random, rows, 50);
  doubles expected(offsets.size() - 1);
  for (std::size_t s = 0; s < expected.size(); ++s) {
    for (auto k = static_cast<std::size_t>(offsets[s]); k < static_cast<std::size_t>(offsets[s + 1]); ++k)
      expected[s] += entries[k] * x[static_cast<std::size_t>(columns[k])];
  }
  CHECK_CLOSE(values(product(vector::from(entries), vector::from(x), indices::from(columns), indices::from(offsets))),
              expected, 0);
}

/// Calls `fold(column, first row)` for each segment and column, in row-major order.
template <class Fold>
doubles plain_folds(const floats& x, index_t columns, const ints& offsets, const Fold& fold) {
  doubles all, own;
  for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
    for (index_t c = 0; c < columns; ++c) {
      own.clear();
      for (index_t row = offsets[s]; row < offsets[s + 1]; ++row)
        own.push_back(x[static_cast<std::size_t>(row * columns + c)]);
      all.push_back(fold(own, offsets[s]));
    }
  }
  return all;
}

void check_variances(std::mt19937& random, const ints& offsets, int spare_rows, index_t columns) {
  const index_t rows = offsets.back() + spare_rows;
  const floats x = random_values<float>(random, rows * columns, 1000);
  const doubles expected = plain_folds(x, columns, offsets, [](const doubles& own, int) {
    const auto count = static_cast<double>(own.size());
    const double middle = std::accumulate(own.begin(), own.end(), 0.0) / count;
    double squares = 0;
    for (const double value : own) squares += (value - middle) * (value - middle);
    return squares / std::max(0.0, count - 1);
  });
  CHECK_CLOSE(values(variances(array<float, 2>::from(x, rows, columns), indices::from(offsets))), expected, 2e-7);
}

/// The operand is a flipped view, and has ties.
void check_best_rows(std::mt19937& random, const ints& offsets, index_t columns) {
  const index_t rows = offsets.back();
  floats x = random_values<float>(random, rows * columns, 3000);
  const doubles expected = plain_folds(x, columns, offsets, [](const doubles& own, int first) {
    return static_cast<double>(first + (std::ranges::max_element(own) - own.begin()));
  });
  std::ranges::reverse(x);
  const auto stored = array<float, 2>::from(x, rows, columns);
  CHECK_CLOSE(values(best_rows(flip(stored, axis<0, 1>), indices::from(offsets))), expected, 0);
}

// The host's loops have none of the paths that these look for.
constexpr int rounds = on_device ? 12 : 1;

TEST_CASE("random segments give what plain loops do") {
  std::mt19937 random(1);
  for (int round = 0; round < rounds; ++round) {
    for (const index_t columns : {1, 2, 3, 13, 32, 70}) {
      CAPTURE(round, columns);
      const int spare_rows = round % 3 == 1 ? 5000 : round % 3;
      check_product(random, random_offsets(random, tile_for<double>(1), 0), spare_rows);
      check_variances(random, random_offsets(random, tile_for<float>(columns), 0), spare_rows, columns);
      check_best_rows(random, random_offsets(random, tile_for<detail::indexed<float>>(columns), 1), columns);
    }
  }
}

#ifdef INGOT_DEVICE_TESTS
/// Random offsets until a block must take several tiles, and then as many rows again in one segment.
ints many_offsets(std::mt19937& random, index_t columns) {
  ints all{0};
  while (detail::segment_plan::of(2 * index_t{all.back()}, std::ssize(all), columns, detail::walker_items<float>)
             .tiles_a_part < 2) {
    const int start = all.back();
    for (const int offset : random_offsets(random, tile_for<float>(columns), 0)) all.push_back(start + offset);
  }
  all.push_back(2 * all.back());
  all.push_back(all.back() + 1);
  return all;
}

TEST_CASE("segments are right when a block takes several tiles") {
  std::mt19937 random(2);
  check_product(random, many_offsets(random, 1), 100'000);
  check_variances(random, many_offsets(random, 33), 0, 33);
}
#endif

#ifdef __CUDACC__
TEST_CASE("a captured product repeats bit for bit, and reads its offsets at each launch") {
  constexpr int n = 100'000;
  doubles waves(n);
  for (std::size_t k = 0; k < waves.size(); ++k) waves[k] = std::sin(static_cast<double>(k));
  const auto entries = vector::from(waves), x = vector::from(doubles{0.1});
  const auto columns = indices::from(ints(n)), later = indices::from({0, 70'001, n});
  auto starts = indices::from({0, 0, 0});
  vector y(2);
  const graph recorded = capture([&] { y = product(entries, x, columns, starts); });
  recorded.launch();
  CHECK(values(y) == doubles{0, 0});
  copy(starts, later);
  const doubles direct = values(product(entries, x, columns, starts));
  for (int run = 0; run < 5; ++run) {
    recorded.launch();
    CHECK(values(y) == direct);
  }
}
#endif

}  // namespace
}  // namespace test
