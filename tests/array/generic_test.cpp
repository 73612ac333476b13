// What C++ programs expect around the formulas: code for both spaces, ranges, bindings, labels and stream formats.
#include <cuda/std/tuple>
#include <iomanip>
#include <numeric>
#include <span>
#include <sstream>

#include "support/arrays.hpp"

namespace test {
namespace {

template <class T, int N, class Space>
basic_array<T, N, Space> doubled(basic_view<const T, N, Space> x) {
  return x + x;
}

template <class T, int N, class Space>
index_t rows_of(const basic_array<T, N, Space>& x) {
  return x.extent(0);
}

TEST_CASE("one template serves both spaces") {
  auto a = counting<int>(2, 3);
  CHECK(values(doubled(as_const_view(a))) == ints{0, 2, 4, 6, 8, 10});
  CHECK(values(doubled(as_const_view(a(_, slice(1, 2))))) == ints{2, 8});
  CHECK(rows_of(a) == 2);
  CHECK(rows_of(host_array<float, 1>(7)) == 7);

  const auto here = eval<tested_space>(arange<int>(3));
  const auto [first, second] = eval<host_space>(arange<int>(2), ones<float>(1));
  STATIC_CHECK(std::is_same_v<decltype(here), const array<int, 1>>);
  STATIC_CHECK(std::is_same_v<decltype(second), const host_array<float, 1>>);
  CHECK(values(here) == ints{0, 1, 2});
  CHECK(values(first) == ints{0, 1});
}

TEST_CASE("resize gives another shape, and leaves views with the old memory") {
  auto a = counting<int>(2, 3);
  const view<int, 2> old = a;
  a.resize(2, 3);
  CHECK(a.data() == old.data());
  a.resize(shape{4, 1});
  a = 7;
  CHECK(values(a) == ints{7, 7, 7, 7});
  CHECK(values(old) == ints{0, 1, 2, 3, 4, 5});
  CHECK_THROWS_AS(a.resize(-1, 2), shape_error);
  CHECK(a.shape() == shape{4, 1});
}

TEST_CASE("a shape comes from a range of its length") {
  CHECK(shape<2>(std::vector<std::size_t>{3, 4}) == shape{3, 4});
  CHECK(shape<0>(ints{}) == shape<0>{});
  CHECK(message_of<shape_error>([] { static_cast<void>(shape<2>(ints{1, 2, 3})); }) ==
        "shape: a range of 3 numbers is no shape of rank 2");
  CHECK_THROWS_AS(shape<2>(ints{1}), shape_error);
}

TEST_CASE("braces hold the extents of a member") {
  struct solver {
    std::size_t n = 3;
    array<float, 2> u{n, n};
    array<int, 3> counts{2, n, 1};
  };
  CHECK(solver().u.shape() == shape{3, 3});
  CHECK(solver().counts.shape() == shape{2, 3, 1});
}

TEST_CASE("a host array is a contiguous range") {
  host_array<float, 2> h(2, 2);
  std::iota(h.begin(), h.end(), 1.0F);
  for (float& x : h) x *= 2;
  const std::span all(h);
  CHECK(floats(all.begin(), all.end()) == floats{2, 4, 6, 8});
  STATIC_CHECK(std::is_same_v<decltype(std::span(std::as_const(h))), std::span<const float>>);
  STATIC_CHECK_FALSE(std::ranges::range<device_array<float, 1>>);
  CHECK(std::span(std::as_const(h)).size() == 4);
  const host_array<int, 1> none;
  CHECK(none.begin() == none.end());
}

struct halves {
  INGOT_FN auto operator()(int x) const { return cuda::std::tuple<int, int>{x / 2, x % 2}; }
};

TEST_CASE("structured bindings name the members of an expression of tuples") {
  auto [quotient, rest] = elementwise(halves{}, counting<int>(4));
  array<int, 1> a, b;
  assign(outputs(a, b), quotient, rest);
  CHECK(values(a) == ints{0, 0, 1, 1});
  CHECK(values(b) == ints{0, 1, 0, 1});
  CHECK(explain(outputs(a, b), quotient, rest).str().find("terms reused") != std::string::npos);
}

TEST_CASE("errors start with the labels under which the work was queued") {
  const auto x = counting<float>(4);
  const auto picks = array<int, 1>::from({1, 9});
  array<float, 1> y(2);
  {
    const label step("step");
    const label part(std::string("advection"));
    CHECK(message_of<shape_error>([&] { y = x + 1; }).starts_with("step/advection: assign: "));
  }
  CHECK(message_of<shape_error>([&] { y = x + 1; }).starts_with("assign: "));

  for (int round = 0; round < 300; ++round) {  // More names than a thread keeps.
    const std::string name = "round " + std::to_string(round);
    const std::string message = message_of<index_error>([&] {
      {
        const label scope(name);
        y = x(picks);
      }
      const label later("output");
      static_cast<void>(values(y));
    });
    REQUIRE(message.starts_with(name + ": an array of indices holds 9"));
  }
}

TEST_CASE("printing follows the stream's precision and notation") {
  const auto a = array<double, 1>::from({3.14159265358979, -200.5, NAN});
  const auto printed = [&](const auto&... manipulators) {
    std::ostringstream out;
    (out << ... << manipulators);
    return out.str();
  };
  CHECK(printed(a) == "[   3.14159265 -200.5                  nan]");
  CHECK(printed(std::setprecision(4), a) == "[ 3.142 -200.5    nan]");
  CHECK(printed(std::fixed, std::setprecision(2), a) == "[   3.14 -200.50     nan]");
  CHECK(printed(std::scientific, std::setprecision(1), a) == "[ 3.1e+00 -2.0e+02      nan]");
  CHECK(printed(std::setprecision(15), a(0)) == "3.14159265358979");
  CHECK(printed(std::fixed, counting<int>(2)) == "[0 1]");
}

}  // namespace
}  // namespace test
