// Operands that a function reads anywhere.
#include "support/arrays.hpp"

namespace test {
namespace {

struct look_up {
  template <class Image>
  INGOT_FN float operator()(Image image, int row, int column) const {
    return image(row, image.extent(1) - 1 - column);
  }
};

void mirror(view<float, 2> out, view<const float, 2> image, view<int, 2> rows, view<int, 1> columns) {
  out(ellipsis) = elementwise(look_up{}, whole(image), rows, columns);
}

TEST_CASE("a function reads a whole operand, with any strides, before the statement writes") {
  auto rows = counting<int>(2, 1);
  auto columns = counting<int>(3);
  array<float, 2> out(2, 3);
  const auto image = counting<float>(2, 3), other = counting<float>(4, 6);

  mirror(out, image, rows, columns);
  CHECK(values(out) == floats{2, 1, 0, 5, 4, 3});
  mirror(out, matrix_transpose(other)(slice(_, _, -2)), rows, columns);
  CHECK(values(out) == floats{23, 17, 11, 21, 15, 9});
  mirror(out, other(slice(2, _)), rows, columns);
  CHECK(values(out) == floats{17, 16, 15, 23, 22, 21});
  mirror(out, other, rows, columns);
  CHECK(values(out) == floats{5, 4, 3, 11, 10, 9});
  mirror(out, other(slice(0, 2)), rows, columns);  // The plan for rows 2 and 3 above serves again.
  CHECK(values(out) == floats{5, 4, 3, 11, 10, 9});

  mirror(out, out, rows, columns);
  CHECK(values(out) == floats{3, 4, 5, 9, 10, 11});

  // Here the operand is copied, and so has other strides.
  auto large = counting<float>(40, 3);
  auto zeros = array<int, 2>::from(ints(40), 40, 1);
  mirror(large, large(slice(1, 2), slice(_, _, -1)), zeros, columns);
  CHECK(values(large(39)) == floats{3, 4, 5});
  mirror(large, large(slice(0, 1)), zeros, columns);
  CHECK(values(large(39)) == floats{5, 4, 3});
}

struct less_first {
  INGOT_FN float operator()(float x, const whole_reader<float, 1>& all) const { return x - all(0); }
};

TEST_CASE("one array is read both whole and by element, under a gather and a reduction") {
  const auto x = array<float, 1>::from({3, 5, 10});
  const auto all = whole(x);
  const auto rise = elementwise(less_first{}, x, all);
  CHECK(values(roll(rise, 1) * sum(elementwise(less_first{}, 2 * x, all))) == floats{189, 0, 54});
}

TEST_CASE("a read outside a whole operand is an index_error") {
  array<float, 2> out(2, 3);
  auto rows = counting<int>(2, 1);
  auto columns = counting<int>(3);
  for (const shape<2> extents : {shape{1, 3}, shape{2, 2}, shape{0, 0}}) {
    const auto read = [&] {
      mirror(out, counting<float>(extents[0], extents[1]), rows, columns);
      return values(out);
    };
    CHECK_THROWS_AS(read(), index_error);
  }
}

}  // namespace
}  // namespace test
