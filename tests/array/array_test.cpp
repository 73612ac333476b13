// Arrays and views: making, copying, indexing, moving and printing them.
#include <sstream>

#include "support/arrays.hpp"

namespace test {
namespace {

using vector = array<int, 1>;
using matrix = array<int, 2>;

template <class E>
std::string printed(const E& e) {
  std::ostringstream out;
  out << e;
  return out.str();
}

static_assert(std::is_nothrow_move_constructible_v<matrix> && std::is_move_assignable_v<matrix>);
static_assert(std::is_convertible_v<matrix&, view<int, 2>> && std::is_convertible_v<const matrix&, view<const int, 2>>);
static_assert(!std::is_convertible_v<const matrix&, view<int, 2>> &&
              !std::is_convertible_v<view<const int, 2>, view<int, 2>>);
static_assert(std::is_same_v<decltype(std::declval<const matrix&>()(0)), view<const int, 1>>);
static_assert(
    std::is_same_v<decltype(device_array(std::declval<device_array<float, 2>&>() + 1)), device_array<float, 2>>);
static_assert(std::is_same_v<decltype(host_array(std::declval<host_array<int, 1>&>())), host_array<int, 1>>);

TEST_CASE("an array has the shape it was given") {
  const matrix a(3, 4);
  CHECK(a.shape() == shape{3, 4});
  CHECK(a.strides() == shape{4, 1});
  CHECK(a.size() == 12);
  CHECK(a.extent(-1) == 4);
  CHECK(a.device() == (on_device ? current_device() : -1));
  CHECK(matrix(a.shape()).shape() == a.shape());
  CHECK(matrix().size() == 0);
  CHECK(array<int, 0>().size() == 1);
  CHECK_THROWS_AS(a.extent(2), index_error);
  CHECK_THROWS_AS(matrix(3, -1), shape_error);
  CHECK_THROWS_AS(matrix(index_t{1} << 40, index_t{1} << 40), shape_error);
}

TEST_CASE("from takes nested lists and ranges") {
  const auto nested = matrix::from({{1, 2, 3}, {4, 5, 6}});
  CHECK(nested.shape() == shape{2, 3});
  CHECK(values(nested) == ints{1, 2, 3, 4, 5, 6});
  CHECK(matrix::from(ints{1, 2, 3, 4, 5, 6}, -1, 2).shape() == shape{3, 2});
  CHECK(values(array<double, 1>::from(ints{1, 2})) == doubles{1, 2});
  CHECK(values(vector::from({7})) == ints{7});
  CHECK(array<int, 0>::from(7).item() == 7);
  CHECK_THROWS_AS(matrix::from({{1, 2}, {3}}), shape_error);
  CHECK_THROWS_AS(matrix::from(ints{1, 2, 3}, 2, 2), shape_error);
}

TEST_CASE("arrays are values, while views hold memory") {
  vector a = vector::from({1, 2, 3});
  const view<int, 1> old = a;
  vector b = a;
  b(0) = 9;
  CHECK(values(a) == ints{1, 2, 3});

  a = b;
  CHECK(values(old) == ints{9, 2, 3});
  const vector shorter = vector::from({5, 6});
  a = shorter;
  CHECK(values(a) == ints{5, 6});
  CHECK(values(old) == ints{9, 2, 3});

  const int* memory = a.data();
  swap(a, b);
  CHECK(b.data() == memory);
  const vector moved = std::move(b);
  CHECK(moved.data() == memory);
  b = a + 1;  // NOLINT(bugprone-use-after-move): a moved-from array takes the shape.
  CHECK(values(b) == ints{10, 3, 4});
}

TEST_CASE("assigning an expression broadcasts and never reshapes") {
  matrix a = counting<int>(2, 3);
  a = vector::from({1, 2, 3}) + 1;
  CHECK(values(a) == ints{2, 3, 4, 2, 3, 4});
  CHECK(message_of<shape_error>([&] { a = vector::from({1, 2}) + 1; }) ==
        "assign: shape (2,) does not broadcast to the destination's shape (2, 3)");
  CHECK(message_of<shape_error>([&] { a = a(_, slice(1, _)) + 1; }).ends_with("assign it eval(e)"));
  CHECK(message_of<shape_error>([] { static_cast<void>(matrix(3, 4) + matrix(5, 4)); }) ==
        "add: shapes (3, 4) and (5, 4) do not broadcast");
  CHECK_THROWS_AS(a = std::int64_t{1} << 40, value_error);
  CHECK(values(a) == ints{2, 3, 4, 2, 3, 4});
}

TEST_CASE("indexing follows NumPy") {
  const matrix a = counting<int>(3, 4);
  const slice inner(1, -1);
  CHECK(a(2, -1).item() == 11);
  CHECK(values(a(1)) == ints{4, 5, 6, 7});
  CHECK(values(a(_, 0)) == ints{0, 4, 8});
  CHECK(values(a(inner, slice(2, _))) == ints{6, 7});
  CHECK(values(a(slice(_, _, -2), slice(-100, 100, 3))) == ints{8, 11, 0, 3});
  CHECK(values(a(inner + 1, inner - 1)) == ints{8, 9});
  CHECK(a(ellipsis, newaxis).shape() == shape{3, 4, 1});
  CHECK(a(slice(2, 1)).shape() == shape{0, 4});
  CHECK(values(transpose(a)(1)) == ints{1, 5, 9});
  CHECK(transpose(a(newaxis), axis<2, 0, 1>).shape() == shape{4, 1, 3});
  CHECK(message_of<index_error>([&] { a(3); }) == "index 3 is out of range for axis 0 of extent 3");
  CHECK_THROWS_AS(a(inner + 2), index_error);
  CHECK_THROWS_AS(a(slice(0, 1, 0)), value_error);
  CHECK_THROWS_AS(a.item(), shape_error);
}

TEST_CASE("reshape gives a view or refuses, and of a lazy view always works") {
  matrix a = counting<int>(4, 4);
  reshape(a, 2, -1)(1, 0) = -1;
  CHECK(a(2, 0).item() == -1);
  CHECK(values(reshape(a(_, slice(_, _, 2)), 8)) == ints{0, 2, 4, 6, -1, 10, 12, 14});
  CHECK_THROWS_AS(reshape(transpose(a), 16), shape_error);
  CHECK_THROWS_AS(reshape(a, 5, -1), shape_error);
  CHECK(values(reshape(lazy(transpose(a)), 16)(slice(0, 5))) == ints{0, 4, -1, 12, 1});
}

TEST_CASE("a named view rebinds, and an indexed one writes") {
  matrix a = counting<int>(2, 2);
  view<int, 1> row = a(0);
  row = a(1);
  CHECK(values(a) == ints{0, 1, 2, 3});
  row(ellipsis) = 7;
  row += 1;
  a(0) += 1;
  CHECK(values(a) == ints{1, 2, 8, 8});
  a(1, _) = a(0, _);
  assign(a(_, 0), 0);
  CHECK(values(a) == ints{0, 2, 0, 2});
}

TEST_CASE("a view keeps its array's memory alive") {
  const view<int, 1> tail = vector::from({1, 2, 3})(slice(1, _));
  const vector other = vector::from({7, 7, 7});
  CHECK(values(tail) == ints{2, 3});
}

TEST_CASE("wrapped memory is used where it lies") {
  vector memory = counting<int>(6);
  const auto wrap = [](int* data, const shape<2>& strides) {
#ifdef __CUDACC__
    return wrap_device(data, shape{2, 3}, strides);
#else
    return wrap_host(data, shape{2, 3}, strides);
#endif
  };
  CHECK(values(wrap(memory.data(), {1, 2})) == ints{0, 2, 4, 1, 3, 5});
  wrap(memory.data(), {1, 2})(1) = 0;
  CHECK(values(memory) == ints{0, 0, 2, 0, 4, 0});
  CHECK_THROWS_AS(wrap(nullptr, {3, 1}), value_error);
}

TEST_CASE("transfers keep shapes and values") {
  const matrix a = counting<int>(2, 3);
  host_array<int, 2> h = to_host(transpose(a));
  CHECK(h.shape() == shape{3, 2});
  CHECK(h.at(-1, 0) == 2);
  CHECK_THROWS_AS(h.at(3, 0), index_error);
  h.at(0, 0) = 9;
  matrix b(2, 3);
  copy(transpose(b), h);
  CHECK(to_vector(b) == ints{9, 1, 2, 3, 4, 5});
  copy(h(_, 1), a(0));
  CHECK(to_vector(h) == ints{9, 0, 1, 1, 2, 2});
  CHECK(to_vector(matrix(0, 3)).empty());
  if (on_device) {
    CHECK(to_vector(to_device(h(_, 0))) == ints{9, 1, 2});
    CHECK(to_vector(to_device(std::vector{true, false})) == std::vector{true, false});
    CHECK(to_vector(a.to(0)) == to_vector(a));
    CHECK_THROWS_AS(a.to(device_count()), device_error);
  }
}

TEST_CASE("printing looks like NumPy's") {
  CHECK(printed(counting<int>(2, 3)) == "[[0 1 2]\n [3 4 5]]");
  CHECK(printed(counting<int>(2, 3)(_, 1)) == "[1 4]");
  CHECK(printed(counting<int>(3) + 1) == "[1 2 3]");
  CHECK(printed(counting<int>(2000)) == "[   0    1    2 ... 1997 1998 1999]");
  CHECK(printed(array<float, 1>::from({0.5F, 2})) == "[0.5 2. ]");
  CHECK(printed(matrix(0, 3)) == "[]");
}

}  // namespace
}  // namespace test
