// `stencil` against `pad`, and `iterate` against the plain loop.
#include <ingot/stencil.hpp>
#include <random>

#include "support/arrays.hpp"

using namespace test;

namespace {

array<int, 2> noise(std::mt19937& random, index_t rows, index_t columns) {
  ints all(static_cast<std::size_t>(rows * columns));
  for (int& each : all) each = static_cast<int>(random() % 1000);
  return array<int, 2>::from(all, rows, columns);
}

/// Gives each neighbour a weight of its own.
struct weigh {
  template <int R>
  INGOT_FN int operator()(const stencil_reader<int, 2, R>& u) const {
    int sum = 0;
    for (int a = -R; a <= R; ++a) {
      for (int b = -R; b <= R; ++b) sum += (30 + 5 * a + b) * u(a, b);
    }
    return sum % 1009;
  }
};

ints weighed(const array<int, 2>& padded, int radius) {
  const host_array<int, 2> u = host_array<int, 2>::from(values(padded), padded.shape());
  ints all;
  for (index_t y = radius; y < u.extent(0) - radius; ++y) {
    for (index_t x = radius; x < u.extent(1) - radius; ++x) {
      int sum = 0;
      for (int a = -radius; a <= radius; ++a) {
        for (int b = -radius; b <= radius; ++b) sum += (30 + 5 * a + b) * u.at(y + a, x + b);
      }
      all.push_back(sum % 1009);
    }
  }
  return all;
}

}  // namespace

TEST_CASE("a stencil reads what pad would put there") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 25; ++trial) {
    const array<int, 2> u = noise(random, 1 + trial / 5, 1 + trial % 5);
    array<int, 2> padded = pad(pad(u, 2, axis<0>, pad_mode::reflect), 2, axis<1>, pad_mode::wrap);
    CHECK(values(elementwise(weigh{}, stencil<2>(u, pad_mode::reflect, pad_mode::wrap))) == weighed(padded, 2));
    CHECK(values(elementwise(weigh{}, stencil<2>(padded))) == weighed(padded, 2));
  }
}

TEST_CASE("long rows have their borders too, dense or not, and when they are rolled") {
  std::mt19937 random(4);
  for (const index_t columns : {4, 5, 255, 258, 515}) {
    const array<int, 2> u = noise(random, 6, columns), turned = transpose(u);
    const array<int, 2> padded = pad(pad(u, 2, axis<0>, pad_value(3)), 2, axis<1>, pad_mode::reflect);
    for (const view<const int, 2>& same : {u(_, _), transpose(turned)}) {
      const auto weights = elementwise(weigh{}, stencil<2>(same, pad_value(3), pad_mode::reflect));
      CHECK(values(weights) == weighed(padded, 2));
      if constexpr (!on_device) CHECK(values(roll(roll(weights, 3, axis<1>), -3, axis<1>)) == weighed(padded, 2));
    }
  }
}

TEST_CASE("a stencil of a formula has the borders of a stencil of an array") {
  const auto u = array<int, 2>::from({{1, 2}, {3, 4}});
  const std::pair rows(pad_value(7), pad_mode::symmetric);
  const std::pair columns(pad_mode::edge, pad_value(9));
  const ints expected = weighed(array<int, 2>::from({{7, 7, 7, 9}, {1, 1, 2, 9}, {3, 3, 4, 9}, {3, 3, 4, 9}}), 1);
  CHECK(values(elementwise(weigh{}, stencil(u, rows, columns))) == expected);
  const auto of_formula = elementwise(weigh{}, stencil(abs(u), rows, columns));
  CHECK(values(of_formula) == expected);
  CHECK(explain(of_formula).kernels == 1);
  CHECK(max(elementwise(weigh{}, stencil(u, rows, columns))).item() == std::ranges::max(expected));
}

TEST_CASE("iterate repeats any statement as the plain loop does") {
  std::mt19937 random(2);
  const slice I(1, -1);
  for (int steps = 0; steps < 6; ++steps) {
    array<int, 2> u = noise(random, 4 + steps, 7), v = noise(random, 4 + steps, 7), u_plain = u, v_plain = v;
    const auto first = [&](const auto& a, const auto& b) { return a(I + 1, I) ^ b(I, I - 1); };
    const auto second = [&](const auto& a, const auto& b) { return a(I - 1, I + 1) + b(I + 1, I); };
    const auto named = first(u, v);
    u += 1, u_plain += 1;  // The right side is live.
    iterate(steps, outputs(u(I, I), v(I, I)), named, second(u, v));
    const auto named_plain = live(first(u_plain, v_plain));
    const auto other_plain = live(second(u_plain, v_plain));
    for (int k = 0; k < steps; ++k) assign(outputs(u_plain(I, I), v_plain(I, I)), named_plain, other_plain);
    CHECK(values(u) == values(u_plain));
    CHECK(values(v) == values(v_plain));
    if (steps > 1) CHECK(explain(steps, outputs(u(I, I), v(I, I)), named, second(u, v)).kernels == 1);
  }
}

TEST_CASE("iterate repeats a rule as the plain loop does") {
  std::mt19937 random(3);
  const std::pair rows(pad_value(7), pad_mode::symmetric);
  const std::pair columns(pad_mode::edge, pad_value(9));
  for (int trial = 0; trial < (on_device ? 40 : 4); ++trial) {
    const unsigned most = !on_device ? 12 : trial % 8 == 0 ? 3000 : 300;
    const auto height = static_cast<index_t>(1 + random() % most), width = static_cast<index_t>(1 + random() % most);
    const auto steps = static_cast<index_t>(random() % 40);
    array<int, 2> u = noise(random, height, width), plain = u;
    iterate(steps, u, elementwise(weigh{}, stencil(u, rows, columns)));
    for (index_t k = 0; k < steps; ++k) plain = elementwise(weigh{}, stencil(plain, rows, columns));
    CAPTURE(height, width, steps);
    CHECK((values(u) == values(plain)));
  }
}

TEST_CASE("stencil and iterate refuse bad input") {
  array<int, 1> line = counting<int>(4), other = counting<int>(5);
  const auto read_at = [] INGOT_FN(const stencil_reader<int, 1>& u, int offset) { return u(offset); };
  const auto shifted = [&](int offset) { return elementwise(read_at, stencil(line, pad_mode::wrap), offset); };
  CHECK_THROWS_AS(stencil<3>(line), shape_error);
  CHECK_THROWS_AS(stencil(counting<std::uint8_t>(4), pad_value(300)), value_error);
  CHECK_THROWS_AS(iterate(-1, line, shifted(1)), value_error);
  CHECK_THROWS_AS(iterate(0, other, shifted(1)), shape_error);
  CHECK_THROWS_AS(iterate(3, other, shifted(1)), shape_error);

  const auto old = shifted(1);
  iterate(3, line, shifted(1));
  CHECK(values(line) == ints{3, 0, 1, 2});
  CHECK_THROWS_AS(values(old), value_error);

  const auto too_far = [&] { iterate(2, line, shifted(2)), values(line); };
  CHECK(message_of<index_error>(too_far).find("past the radius") != std::string::npos);
}

#ifndef __CUDACC__
TEST_CASE("on the host, iterate takes no copy at each step, and a bad offset leaves the step before") {
  const auto count_to_3 = [](const stencil_reader<int, 1>& c) { return c(c(0) == 3 ? 2 : 0) + 1; };
  for (const index_t steps : {6, 7}) {
    array<int, 1> u = zeros<int>(700);
    const auto rule = elementwise(count_to_3, stencil(u, pad_mode::wrap));
    CHECK(explain(steps, u, rule).kernels == 1);
    CHECK_THROWS_AS(iterate(steps, u, rule), index_error);
    CHECK((values(u) == ints(700, 3)));
  }
}
#endif
