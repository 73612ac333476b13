// `pad`, `overlay`, `correlate`, loops and stepped draws: NumPy's values, and the errors. The cases reuse statements,
// to keep the build short.
#include <algorithm>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("pad gives NumPy's values, in borders wider than the operand too") {
  const auto v = counting<int>(3), one = array<int, 1>::from({9}), none = counting<int>(0);
  const auto all_modes = [](const auto& x, index_t before, index_t after) {
    return values(stack(pad(x, {before, after}, pad_mode::edge), pad(x, {before, after}, pad_mode::reflect),
                        pad(x, {before, after}, pad_mode::symmetric), pad(x, {before, after}, pad_mode::wrap)));
  };
  CHECK(all_modes(v, 7, 5) == ints{0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2, 2,  //
                                   1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1,  //
                                   0, 0, 1, 2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0, 1,  //
                                   2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1});
  CHECK(all_modes(v, 0, 0) == ints{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2});
  CHECK(all_modes(one, 2, 3) == ints(24, 9));
  CHECK(all_modes(none, 0, 0).empty());

  const auto a = counting<int>(2, 3), empty = counting<int>(0, 1);
  CHECK(values(pad(a, {{1, 0}, {0, 2}}, pad_value(7))) == ints{7, 7, 7, 7, 7, 0, 1, 2, 7, 7, 3, 4, 5, 7, 7});
  CHECK(values(pad(a, {{0, 2}, {1, 0}}, axis<-1, 0>, pad_value(-1.5))) ==
        ints{-1, -1, -1, -1, -1, 0, 1, 2, -1, -1, 3, 4, 5, -1, -1});
  CHECK(values(pad(empty, {1, 0}, pad_value(4))) == ints{4, 4});
  CHECK(pad(a, 2).shape() == shape{6, 7});
  CHECK(pad(a, {1, 3}, axis<0, 1>, pad_mode::reflect).shape() == shape{6, 7});
  CHECK(pad(a, 1, axis<-1>).shape() == shape{2, 5});
  CHECK(pad(a(0, 0), 1).shape() == shape{});
}

TEST_CASE("pad refuses what NumPy does") {
  const auto a = counting<std::int8_t>(2, 3);
  CHECK_THAT(message_of<value_error>([&] { return pad(a, {1, -1}).size(); }), ContainsSubstring("negative"));
  CHECK_THAT(message_of<value_error>([&] { return pad(a, {{1, 1}, {1, 1}, {1, 1}}).size(); }),
             ContainsSubstring("3 pairs of widths were given for 2 axes"));
  CHECK_THAT(message_of<value_error>([&] { return pad(a(slice(0, 0)), 1, pad_mode::wrap).size(); }),
             ContainsSubstring("axis 0 of shape (0, 3) is empty"));
  CHECK_THAT(message_of<value_error>([&] { return pad(a, 1, pad_value(300)).size(); }),
             ContainsSubstring("out of range"));
  CHECK_THAT(message_of<shape_error>([&] { return pad(a, ~std::size_t{0}).size(); }), ContainsSubstring("2^59"));
  CHECK_THAT(message_of<shape_error>([&] { return pad(a, index_t{1} << 40).size(); }), ContainsSubstring("2^59"));
}

TEST_CASE("overlay leaves what an assignment to the part would") {
  const auto a = counting<float>(3, 4);
  const auto v = array<int, 1>::from({20, 30});
  CHECK(values(overlay(overlay(a, -1, -1), v, newaxis, ellipsis, slice(_, _, -2))) ==
        floats{0, 30, 2, 20, 4, 30, 6, 20, -1, 30, -1, 20});
  CHECK(values(overlay(overlay(a, v, slice(1, _), 2), a(2), 0)) == floats{8, 9, 10, 11, 4, 5, 20, 7, 8, 9, 30, 11});
  STATIC_CHECK(std::is_same_v<decltype(overlay(counting<half>(2), counting<double>(2)))::value_type, half>);

  CHECK(message_of<shape_error>([&] { return overlay(a, v, 0).size(); }) ==
        "overlay: shape (2,) does not broadcast to the shape (4,) of the part that it replaces");
  CHECK_THAT(message_of<index_error>([&] { return overlay(a, 0, _, 4).size(); }), ContainsSubstring("out of range"));
  CHECK_THAT(message_of<value_error>([&] { return overlay(v, index_t{1} << 40, 0).size(); }),
             ContainsSubstring("out of range"));
}

TEST_CASE("correlate gives NumPy's values and types") {
  const auto a = counting<std::int8_t>(2, 2, 3);
  const auto w = array<std::int8_t, 2>::from({{1, 0}, {-1, 30}});
  STATIC_CHECK(std::is_same_v<decltype(correlate(a, w))::value_type, std::int8_t>);
  STATIC_CHECK(std::is_same_v<decltype(correlate(a > 0, w > 0))::value_type, bool>);
  STATIC_CHECK(std::is_same_v<decltype(correlate(a, counting<float>(2)))::value_type, float>);
  CHECK(correlate(a, w).shape() == shape{2, 1, 2});
  CHECK(values(correlate(a, w)) == std::vector<std::int8_t>{117, 147 - 256, 297 - 256, 327 - 256});

  CHECK_THAT(message_of<shape_error>([&] { return correlate(w, a(0)).size(); }),
             ContainsSubstring("weights of shape (2, 3) do not fit in shape (2, 2)"));
  CHECK_THAT(message_of<value_error>([&] { return correlate(a, w(slice(0, 0))).size(); }), ContainsSubstring("empty"));
}

TEST_CASE("while_loop tests first, and reads its flag again after each round") {
  auto count = array<std::int64_t, 0>::from(0);
  int calls = 0;
  const auto advance = [&] { ++calls, count += 1; };
  while_loop(count < 5, advance);
  CHECK(count.item() == 5);
  while_loop(count < 5, advance);
  CHECK(calls == 5);

  auto busy = array<bool, 0>::from(true);
  while_loop(busy, [&] { advance(), busy = count < 8; });
  CHECK(calls == 8);
}

TEST_CASE("a draw follows its generator's step whenever it is evaluated") {
  auto step = array<std::int64_t, 0>::from(0);
  random_generator plain(11), stepped(11, step);
  STATIC_CHECK(std::is_same_v<decltype(plain.uniform<double>(1)), decltype(stepped.uniform<double>(1))>);
  const auto first = stepped.uniform<double>(64), second = stepped.uniform<double>(64);
  const doubles at_zero = values(first);
  CHECK(at_zero == values(plain.uniform<double>(64)));

  doubles all;
  for (const std::int64_t value : longs{0, 1, 2, -1, std::int64_t{1} << 32}) {
    copy(step, host_array<std::int64_t, 0>::from(value));
    for (const doubles& drawn : {values(first), values(second)}) all.insert(all.end(), drawn.begin(), drawn.end());
  }
  std::sort(all.begin(), all.end());
  CHECK(std::adjacent_find(all.begin(), all.end()) == all.end());

  // On the host too, wherever the step lives, and after the array and the generator have gone.
  const auto orphan = [] {
    return random_generator(11, array<std::int64_t, 0>::from(1LL << 32)).uniform<double>(64);
  }();
  CHECK(values(orphan) == values(first));
  CHECK(to_vector(orphan) == values(first));
}

}  // namespace
}  // namespace test
