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

TEST_CASE("put_along_axis broadcasts its indices and values, and the last of equal indices wins") {
  auto a = array<int, 2>::from(ints(6), 2, 3);
  put_along_axis(a, array<int, 2>::from({{2, -3, 2}}), array<int, 2>::from({{1, 2, 3}, {4, 5, 6}}));
  CHECK(values(a) == ints{2, 0, 3, 5, 0, 6});
  put_along_axis(transpose(a), array<int, 2>::from({{1, 0}}), 9, axis<0>);
  CHECK(values(a) == ints{2, 9, 3, 9, 0, 6});
  put_along_axis(a, array<int, 2>::from({{1, 2, 0}}), a);
  CHECK(values(a) == ints{3, 2, 9, 6, 9, 0});
  put_along_axis(a, array<int, 2>(2, 0), array<int, 2>(1, 1));

  CHECK(message_of<shape_error>([&] { put_along_axis(a, array<int, 2>(3, 1), a); }) ==
        "put_along_axis: shapes (2, 3) and (3, 1) do not broadcast");
  CHECK(message_of<shape_error>([&] { put_along_axis(a, array<int, 2>(2, 2), a); }) ==
        "put_along_axis: the values' shape (2, 3) does not broadcast to (2, 2)");
  CHECK_THROWS_AS((put_along_axis(a, array<int, 2>::from({{3, -4, 9}}), a), values(a)), index_error);
  CHECK(values(a) == ints{3, 2, 9, 6, 9, 0});
}

TEST_CASE("fill_diagonal repeats its values, and wraps in a tall matrix if asked") {
  const auto cycle = array<int, 1>::from({1, 2, 3});
  const auto filled = [&](auto extents, bool wrap) {
    auto a = array<int, extents.rank>::from(ints(static_cast<std::size_t>(extents.elements())), extents);
    fill_diagonal(a, cycle, wrap);
    return values(a);
  };
  CHECK(filled(shape{5, 2}, false) == ints{1, 0, 0, 2, 0, 0, 0, 0, 0, 0});
  CHECK(filled(shape{5, 2}, true) == ints{1, 0, 0, 2, 0, 0, 3, 0, 0, 1});
  CHECK(filled(shape{2, 5}, true) == ints{1, 0, 0, 0, 0, 0, 2, 0, 0, 0});
  CHECK(filled(shape{2, 2, 2}, false) == ints{1, 0, 0, 0, 0, 0, 0, 2});
  CHECK(filled(shape{3, 0}, true).empty());
  CHECK(message_of<shape_error>([&] { filled(shape{2, 2, 3}, false); }) ==
        "fill_diagonal: the extents of shape (2, 2, 3) must all be equal");

  auto a = counting<int>(2, 3);
  fill_diagonal(flip(a, axis<1>), -1);
  CHECK(values(a) == ints{0, 1, -1, 3, -1, 5});
}

}  // namespace
}  // namespace test
