#include <catch2/generators/catch_generators.hpp>
#include <ingot/algorithm.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

using picks = array<int, 1>;

TEST_CASE("scatter_add adds once for each time an index occurs") {
  auto a = counting<float>(2, 3);
  scatter_add(a, picks::from({2, -1, 0}), counting<float>(3) + 1, axis<1>);
  CHECK(values(a) == floats{3, 1, 5, 6, 4, 8});
  CHECK(message_of<shape_error>([&] { scatter_add(a, picks::from({0, 1}), counting<float>(3) + 1, axis<1>); }) ==
        "scatter_add: the values' shape (3,) does not broadcast to (2, 2)");
}

TEST_CASE("scatter_add keeps subnormal values and sums") {
  const float least = std::numeric_limits<float>::denorm_min();
  const float normal = std::numeric_limits<float>::min();
  const auto add = [](array<float, 2>& sums, const ints& at, const floats& addends) {
    scatter_add(sums, picks::from(at), array<float, 1>::from(addends) + 0, axis<1>);
  };
  auto a = array<float, 2>::from({{0, 1e-40F, 1.5F * normal, 1e-40F, -0.0F}});
  add(a, {0, 1, 2, 3, 4}, {1e-40F, 0, -normal, normal, 0});
  CHECK(values(a) == floats{1e-40F, 1e-40F, 0.5F * normal, normal + 1e-40F, 0});
  CHECK(!std::signbit(values(a).back()));

  const std::size_t count = on_device ? GENERATE(100'000U, 1'000'000U) : 100;  // With and without private sums.
  auto total = array<float, 2>::from({{0}});
  add(total, ints(count, 0), floats(count, least));
  CHECK(values(total) == floats{static_cast<float>(count) * least});
}

TEST_CASE("scatter_add is right for few sums and for many") {
  const index_t count = on_device ? 3'000'000 : 3000;
  const auto bins = GENERATE(1, 2, 300, 3000);
  auto sums = array<std::int64_t, 2>::from(longs(2 * static_cast<std::size_t>(bins), 5), bins, 2);
  scatter_add(sums(_, 1), arange<int>(count) % bins, -3);
  longs expected;
  for (int k = 0; k < bins; ++k) expected.insert(expected.end(), {5, 5 - 3 * count / bins});
  CHECK(values(sums) == expected);
}

TEST_CASE("scatter_add wraps narrow integers, and takes indices from a reduction") {
  auto counts = array<std::int8_t, 1>::from({100, 0, -1});
  const auto scores = array<float, 2>::from({{3, 1, 2}, {0, 1, 2}, {9, 8, 7}});
  scatter_add(counts, argmax(scores, axis<1>), 20);
  CHECK(values(counts) == std::vector<std::int8_t>{-116, 0, 19});
}

TEST_CASE("a scatter reads before it writes") {
  auto a = picks::from({1, 2, 0});
  scatter_add(a, a, a);
  CHECK(values(a) == ints{1, 3, 2});
  a = picks::from({1, 2, 0});
  put(a, a, a);
  CHECK(values(a) == ints{0, 1, 2});
}

TEST_CASE("a scatter to a bad index leaves its neighbours alone and becomes index_error") {
  auto all = counting<int>(6);
  const auto bad = GENERATE(2, -3, std::numeric_limits<int>::max());
  const auto indices = picks::from({bad});
  CHECK_THROWS_AS((scatter_add(all(slice(2, 4)), indices, indices), values(all)), index_error);
  CHECK_THROWS_AS((put(all(slice(2, 4)), indices, indices), values(all)), index_error);
  CHECK_THROWS_AS((put(all(slice(0, 0)), indices, indices), values(all)), index_error);
  CHECK(values(all) == ints{0, 1, 2, 3, 4, 5});
}

TEST_CASE("put repeats its values, and the last of equal indices wins") {
  const int size = GENERATE(7, 1'000'000);
  const int count = on_device ? 100'000 : 1000;
  const ints given{10, 20, 30};
  ints indices;
  ints expected(static_cast<std::size_t>(size));
  auto a = picks::from(expected);
  for (int k = 0; k < count; ++k) {
    indices.push_back(k % (count / 10) * 7919 % size);
    expected[static_cast<std::size_t>(size - 1 - indices.back())] = given[static_cast<std::size_t>(k % 3)];
  }
  put(flip(a), picks::from(indices), picks::from(given));
  put(flip(a), picks::from(indices), picks(0));
  CHECK((values(a) == expected));
}

}  // namespace
}  // namespace test
