// One statement run again and again, with whatever a kept launch could remember wrongly changed in between.
#include <thread>

#include "support/arena.hpp"

namespace test {
namespace {

TEST_CASE("a repeated statement takes each run's arrays and constants") {
  auto a = counting<float>(8), b = counting<float>(8);
  floats expected = values(a);
  for (int step = 1; step <= 5; ++step) {
    b = a * 2 + step;
    std::swap(a, b);
    for (float& x : expected) x = x * 2 + static_cast<float>(step);
    REQUIRE(values(a) == expected);
  }
}

TEST_CASE("a repeated statement takes each run's functions, reducers and draws") {
  const auto x = counting<float>(4);
  array<float, 1> y(4);
  array<float, 0> spread(shape<0>{});
  for (const int k : {0, 1, 2, 1}) {
    y = elementwise([k] INGOT_FN(float v) { return v + static_cast<float>(k); }, x);
    CHECK(values(y)[3] == static_cast<float>(3 + k));
    spread = var(x, ddof(k));
    CHECK_CLOSE(values(spread), {5.0 / (4 - k)}, 1e-6);
  }
  random_generator rng(7);
  std::vector<floats> draws(2);
  for (floats& drawn : draws) drawn = values(y = rng.uniform<float>(4));
  CHECK(draws[0] != draws[1]);
}

TEST_CASE("a repeated statement sees when its terms stop being equal") {
  const auto x = counting<float>(6), z = counting<float>(6);
  array<float, 1> y(6);
  const auto run = [&](const array<float, 1>& other, float shift) {
    auto first = exp2(x + 1.F), second = exp2(other + shift);
    y = first * second + first;
    return values(y)[1];
  };
  for (int round = 0; round < 2; ++round) {
    CHECK(run(x, 1) == 20);
    CHECK(run(x, 2) == 36);
    CHECK(run(z, 1) == 20);
  }
}

TEST_CASE("a repeated statement sees when its operands start to overlap") {
  constexpr index_t size = 5000, far = 64 * 100;
  const auto wrapped = [](array<int, 1>& all, index_t start) {
#ifdef __CUDACC__
    return wrap_device(all.data() + start, shape{size});
#else
    return wrap_host(all.data() + start, shape{size});
#endif
  };
  for (const bool wrap : {false, true}) {
    for (const index_t distance : {far, index_t{64}, index_t{0}, far, index_t{64}}) {
      auto all = counting<int>(far + size);
      const auto part = [&](index_t start) { return wrap ? wrapped(all, start) : all(slice(start, start + size)); };
      assign(part(distance), part(0) + 1);
      CHECK(values(all)[static_cast<std::size_t>(distance + size - 1)] == size);
    }
  }
}

TEST_CASE("a repeated statement follows rows of every alignment, and more shapes than are kept") {
  const auto x = counting<int>(70, 301);
  array<std::int64_t, 1> totals(70);
  for (const bool shrinks : {false, false, true, true}) {
    longs expected;
    for (index_t row = 0; row < 70; ++row) {
      const index_t count = shrinks ? 301 - 3 * row : 301;
      totals(row) = sum(x(row, slice(0, count)));
      expected.push_back(count * row * 301 + count * (count - 1) / 2);
    }
    REQUIRE(values(totals) == expected);
  }
}

TEST_CASE("threads that run one statement at once each get their own results") {
  const auto x = counting<int>(16);
  std::vector<ints> results(4);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      array<int, 1> y = x;
      for (int step = 0; step < 500; ++step) y = y + t;
      results[static_cast<std::size_t>(t)] = values(y);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int t = 0; t < 4; ++t) CHECK(results[static_cast<std::size_t>(t)][15] == 15 + 500 * t);
}

}  // namespace
}  // namespace test
