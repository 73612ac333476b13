// What `=` does to an array that something else refers to, and what a statement that throws leaves behind.
#include "support/arrays.hpp"

namespace test {

TEST_CASE("assigning an array of the same shape changes the elements that views and expressions see") {
  auto a = counting<float>(2, 3);
  const auto row = a(1);
  const auto current = live(a);
  a = array<float, 2>::from({{6, 7, 8}, {9, 10, 11}});
  CHECK(values(row) == floats{9, 10, 11});

  auto named = counting<float>(2, 3);
  a = std::move(named);
  CHECK(values(row) == floats{3, 4, 5});
  CHECK(values(current) == floats{0, 1, 2, 3, 4, 5});
  CHECK(named.size() == 0);  // NOLINT(bugprone-use-after-move)

  a = counting<float>(3, 3);
  CHECK(a.shape() == shape{3, 3});
  CHECK(values(row) == floats{3, 4, 5});
}

TEST_CASE("an array that nothing refers to takes a temporary's memory, and swap always exchanges it") {
  auto a = counting<float>(4), b = counting<float>(4);
  const float* const memory = b.data();
  a = std::move(b);
  CHECK(a.data() == memory);

  auto c = counting<float>(4);
  const auto all = a(ellipsis);
  swap(a, c);
  CHECK((c.data() == memory && all.data() == memory));
  std::swap(a, c);
  CHECK(a.data() == memory);
}

TEST_CASE("a loop's flag follows an array that its body replaces") {
  auto x = counting<float>(4);
  int rounds = 0;
  while_loop(max(x) < 10, [&] {
    REQUIRE(++rounds <= 2);
    x = eval(x * 2);
  });
  CHECK(values(x) == floats{0, 4, 8, 12});
}

#ifndef __CUDACC__
TEST_CASE("on the host, a bad index leaves the destination as it was") {
  const auto a = counting<float>(4);
  auto y = array<float, 1>::from({7, 7, 7});
  CHECK_THROWS_AS(y = a(array<int, 1>::from({1, 9, 2})), index_error);
  CHECK(values(y) == floats{7, 7, 7});
  y = a(array<int, 1>::from({1, 3, 2}));
  CHECK(values(y) == floats{1, 3, 2});
}
#endif

}  // namespace test
