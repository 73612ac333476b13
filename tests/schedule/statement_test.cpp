// What a statement promises: reads before writes, terms computed once, and no reduction repeated.
#include "support/arrays.hpp"

namespace test {
namespace {

constexpr index_t racing = on_device ? 1 << 24 : 1 << 8;

TEST_CASE("reads come before writes") {
  auto a = counting<int>(5);
  a(_) = a(slice(_, _, -1));
  CHECK(values(a) == ints{4, 3, 2, 1, 0});

  auto long_one = counting<int>(racing);
  ints shifted = values(long_one);
  shifted.insert(shifted.begin(), 0);
  shifted.pop_back();
  long_one(slice(1, _)) = long_one(slice(_, -1));
  CHECK((values(long_one) == shifted));

  auto square = counting<int>(2, 2);
  square = transpose(square);
  CHECK(values(square) == ints{0, 2, 1, 3});
}

TEST_CASE("disjoint parts of one array need no temporary") {
  auto p = counting<int>(100, 4);
  CHECK(explain(p(_, 0), p(_, 1)).temporaries == 0);
  CHECK(explain(p(0), p(1)).temporaries == 0);
  CHECK(explain(p, p).temporaries == 0);
  CHECK(explain(p(slice(0, _, 2)), p(slice(1, _, 2))).temporaries == 0);
  CHECK(explain(p(_, slice(0, 2)), p(slice(_, _, -1), slice(2, 4))).temporaries == 0);

  const explanation shift = explain(p(slice(1, _)), p(slice(_, -1)));
  CHECK(shift.kernels == 2);
  CHECK(shift.temporaries == 1);
  CHECK(shift.temporary_bytes == 99 * 4 * sizeof(int));
  CHECK(shift.steps.find("overlaps") != std::string::npos);
  CHECK(values(p) == values(counting<int>(100, 4)));
}

TEST_CASE("an overlap costs a copy of the smaller side") {
  constexpr index_t n = 1100, k = 7;
  auto d = counting<int>(n, n);
  const auto relaxed = d - d(_, k, newaxis) - d(k);
  const explanation told = explain(d, relaxed);
  CHECK(told.kernels == 3);
  CHECK(told.temporary_bytes == 2 * n * sizeof(int));
  d = relaxed;
  CHECK(values(d) == ints(n * n, -(k * n + k)));

  // Two more launches would cost a small array more than its copy.
  auto small = counting<int>(9, 9);
  CHECK(explain(small, small - small(_, k, newaxis) - small(k)).temporary_bytes == 81 * sizeof(int));

  // The operand runs backwards.
  auto x = counting<int>(2, 3);
  x = x - x(_, 1, newaxis)(slice(_, _, -1)) - counting<int>(3);
  CHECK(values(x) == ints{-4, -4, -4, 2, 2, 2});
}

TEST_CASE("outputs read the old values, and must not overlap") {
  auto a = counting<int>(4);
  auto b = array<int, 1>::from({9, 8, 7, 6});
  assign(outputs(a, b), b, a);
  CHECK(values(a) == ints{9, 8, 7, 6});
  CHECK(values(b) == ints{0, 1, 2, 3});

  CHECK_THROWS_AS(assign(outputs(a(slice(0, 3)), a(slice(1, 4))), b(slice(1, _)), b(slice(1, _))), value_error);
  CHECK_THROWS_AS(assign(outputs(a, b(slice(1, _))), b, b), shape_error);
#ifdef __CUDACC__
  CHECK_THROWS_AS(assign(wrap_device(a.data(), shape{1'000'000}, {0}), b(slice(0, 1))), value_error);
#else
  CHECK_THROWS_AS(assign(wrap_host(a.data(), shape{1'000'000}, {0}), b(slice(0, 1))), value_error);
#endif
  CHECK(values(a) == ints{9, 8, 7, 6});
}

/// Passes values through, and counts how often it is called.
class tally {
 public:
  struct function {
    unsigned long long* calls;
    INGOT_FN float operator()(float x) const {
#ifdef __CUDA_ARCH__
      atomicAdd(calls, 1);
#else
      ++*calls;
#endif
      return x;
    }
  };

  template <class E>
  auto of(E&& e) {
    return elementwise(function{calls_.data()}, std::forward<E>(e));
  }
  index_t calls() const { return static_cast<index_t>(calls_.item()); }

 private:
  array<unsigned long long, 0> calls_ = array<unsigned long long, 0>::from(0);
};

TEST_CASE("a named term is computed once, across outputs too") {
  const auto x = counting<float>(1001);
  tally count;
  auto t = count.of(x);
  auto u = t * t + t;
  const auto [first, second] = eval(u - t, where(x > 1, u, t));
  CHECK(count.calls() == 1001);
  CHECK(first(3).item() == 9);
  CHECK(second(3).item() == 12);
}

TEST_CASE("terms of one type stay different, whatever the order in which they come") {
  const auto x = counting<float>(4);
  const auto y = array<float, 1>::from({10, 20, 30, 40});
  auto a = x + 1;
  auto b = y + 1;
  auto c = x + 2;
  auto ab = a * b;
  auto ca = c * a;
  CHECK(values(ab + ca + a + ab + b + c) == floats{38, 116, 236, 398});
}

TEST_CASE("a term is not reused at another index") {
  const auto x = counting<float>(4);
  auto t = x * x;
  auto head = t(slice(_, -1));
  auto tail = t(slice(1, _));
  CHECK(values(tail - head + head * roll(t, 1)(slice(1, _))) == floats{1, 4, 21});
}

TEST_CASE("a term inside a slice is computed once for that slice") {
  const auto x = counting<float>(1001);
  tally count;
  auto t = count.of(x);
  auto u = t * t + t;
  const auto step = eval(u(slice(1, _)) - u(slice(_, -1)));
  CHECK(count.calls() == 2000);
  CHECK(step(999).item() == 2000);
}

/// Three terms of one type, equal or not in every way, in and out of a slice and of the reductions and gathers in it.
template <class Formula>
void check_terms_in_slices(const Formula& formula) {
  const auto x = counting<int>(16, 4), y = eval(x + 100);
  const auto z = counting<int>(16);
  const auto combined = [&](const auto& a, const auto& b, const auto& c) {
    const auto cube = z * z * z;
    const auto map = values(a + (b + x + roll(c - b + c, 1, axis<1>) + cube(_, newaxis) * b)(slice(_, _)) + a);
    const auto rows = values(cast<int>(max(a, axis<1>) + (sum(b - c, axis<1>) + cube)(slice(_, _)) + min(a, axis<1>)));
    return std::pair(map, rows);
  };
  for (unsigned choice = 0; choice < 8; ++choice) {
    const auto term = [&](int k) { return formula(detail::has_bit(choice, k) ? x : y); };
    const auto a = values(term(0)), b = values(term(1)), c = values(term(2));
    ints map, rows;
    for (std::size_t r = 0; r < 16; ++r) {
      const auto cube = static_cast<int>(r * r * r);
      rows.push_back(a[4 * r + 3] + cube + a[4 * r]);
      for (std::size_t i = 4 * r; i < 4 * r + 4; ++i) {
        const std::size_t left = 4 * r + (i + 3) % 4;
        map.push_back(2 * a[i] + b[i] + static_cast<int>(i) + 2 * c[left] - b[left] + cube * b[i]);
        rows.back() += b[i] - c[i];
      }
    }
    CHECK(combined(term(0), term(1), term(2)) == std::pair(map, rows));
  }
}

TEST_CASE("terms of one type stay different inside slices") {
  check_terms_in_slices([](const auto& x) { return x + 1; });
  check_terms_in_slices([](const auto& x) { return x * x + 1; });
}

TEST_CASE("the least of some sums of products equals one of them exactly") {
  const auto points = eval(sin(counting<float>(256, 7))), centres = eval(cos(counting<float>(33, 7)));
  auto d = points(_, newaxis, _) - centres;
  auto distance = sum(d * d, axis<2>);
  CHECK(values(any(distance == min(distance, axis<1>, keepdims), axis<1>)) == std::vector<bool>(256, true));
}

TEST_CASE("a broadcast reduction is computed once") {
  constexpr index_t n = 64;
  const auto x = counting<float>(n, n);
  array<float, 2> out(n, n);
  for (const index_t rows : {n, index_t{1}}) {
    tally count;
    auto total = sum(count.of(x(slice(0, rows))), axis<1>, keepdims);
    CHECK(explain(out, (x - total) * total).kernels == (rows == 1 ? 2 : 1));
    out = (x - total) * total;
    CHECK(count.calls() == rows * n);
    CHECK(out(0, 16).item() == -2000 * 2016);
  }
}

TEST_CASE("reductions along different axes take a small temporary, and explain says why") {
  const auto x = counting<float>(3, 50);
  auto e = x - mean(x, axis<0>) - mean(x, axis<1>, keepdims);
  const explanation told = explain(e);
  CHECK(told.kernels == 2);
  CHECK(told.temporaries == 1);
  CHECK(told.temporary_bytes <= 50 * sizeof(float));
  CHECK(told.str().find("mean is broadcast along other axes") != std::string::npos);
  CHECK_CLOSE(values(e), doubles(150, -74.5), 1e-6);
}

TEST_CASE("a reduction under an index mapping is materialised") {
  auto e = roll(sum(counting<float>(3, 2), axis<1>), 1);
  CHECK(explain(e).kernels == 2);
  CHECK(values(e) == floats{9, 1, 5});
}

TEST_CASE("a reduction can index an array, and threads beyond the last row report no fault") {
  const auto table = counting<int>(100);
  for (const index_t columns : {4, 100}) {
    auto x = counting<int>(9, columns);
    x -= take(table, argmax(x, axis<1>), axis<0>)(_, newaxis);
    CHECK(to_vector(x(8)).back() == 8 * columns);
  }
}

TEST_CASE("a pairwise term is never stored") {
  const auto position = array<float, 2>::from({{0, 0, 0}, {1, 0, 0}, {0, 2, 0}});
  auto p = with_extent<1, 3>(position);
  auto d = p(newaxis, _, _) - p(_, newaxis, _);
  auto pull = sum(d * sum(d * d, axis<2>, keepdims), axis<1>);
  const explanation told = explain(pull);
  CHECK(told.kernels == 1);
  CHECK(told.temporaries == 0);
  CHECK(values(pull) == floats{1, 8, 0, -6, 10, 0, 5, -18, 0});
}

}  // namespace
}  // namespace test
