// A gather works out addresses that it never reads: beside an operand, or around one that has no elements and so no
// memory. The sanitizer ends this program if it does so by pointer arithmetic.
#include "support/emulator.hpp"

namespace test {
namespace {

/// Assigns a formula of `0, 1, ... 7` to those, on the host's own back end and in a GPU's vectors.
template <class Formula>
void check_in_place(const Formula& formula, const floats& expected) {
  auto a = counting<float>(8), b = counting<float>(8);
  assign(a(ellipsis), formula(a));
  CHECK(values(a) == expected);
  outputs(b(ellipsis)).template take<emulating_backend<>>(nullptr, formula(b));
  CHECK(values(b) == expected);
}

TEST_CASE("an overlay of a border takes no pointer outside its operands") {
  const auto bordered = [](const view<float, 1>& inside) {
    return [inside](const array<float, 1>& a) {
      return overlay(a, pad(inside, {2, 4 - inside.size()}, pad_value(9)), slice(1, 7));
    };
  };
  array<float, 1> none(0), three = counting<float>(3);
  check_in_place(bordered(none), {0, 9, 9, 9, 9, 9, 9, 7});
  check_in_place(bordered(three), {0, 9, 9, 0, 1, 2, 9, 7});
  check_in_place([](const array<float, 1>& a) { return overlay(a, pad(a(slice(0, 0)), 3), slice(1, 7)); },
                 {0, 0, 0, 0, 0, 0, 0, 7});
}

TEST_CASE("joins and takes of nothing take no pointer into it") {
  const array<float, 1> none(0);
  check_in_place([&](const array<float, 1>& a) { return concatenate(a(slice(4, _)), none, a(slice(_, 4))); },
                 {4, 5, 6, 7, 0, 1, 2, 3});
  CHECK_THROWS_AS(values(take(none, array<int, 1>::from({0}))), index_error);
}

TEST_CASE("reductions and views of nothing take no pointer into it") {
  array<float, 2> none(8, 0);
  check_in_place([&](const array<float, 1>& a) { return a + sum(flip(lazy(none)), axis<1>); },
                 {0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(values(flip(none)(3)).empty());
  const auto at_row = [](int row, const whole_reader<float, 2>& all) { return all(row, 0); };
  CHECK_THROWS_AS(values(elementwise(at_row, array<int, 1>::from({3}), whole(none))), index_error);
}

}  // namespace
}  // namespace test
