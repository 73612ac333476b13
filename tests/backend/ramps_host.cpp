// That the ramps of each coordinate function are its values.
#include <ingot/stencil.hpp>
#include <random>

#include "support/arrays.hpp"

namespace test {
namespace {

/// Tries vectors of any start, step and length among the indices below `extent`. Returns how many became ramps.
template <class Op>
int check_ramps(const Op& op, index_t extent, std::mt19937& random) {
  const auto below = [&](index_t end) { return std::uniform_int_distribution<index_t>(0, end - 1)(random); };
  int found = 0;
  for (int trial = 0; trial < 8; ++trial) {
    const index_t first = below(extent), step = 1 + below(3);
    const auto count = static_cast<int>(1 + below(detail::divide_up(extent - first, step)));
    detail::lane_ramps in, out;
    in.set(first, step, count);
    out.set(op, in);
    if (out.size() == 0) continue;
    ++found;
    longs lanes(static_cast<std::size_t>(count)), expected;
    out.write_to(lanes.data());
    for (int k = 0; k < count; ++k) expected.push_back(op(first + k * step));
    REQUIRE(lanes == expected);
    for (const detail::lane_ramp& own : out) REQUIRE((own.first < 0) == (own.at(own.end - 1) < 0));
  }
  return found;
}

TEST_CASE("a coordinate function's ramps hold its values, and mostly there are few enough") {
  using namespace detail;
  std::mt19937 random(3);
  int found[13]{};
  constexpr int rounds = 100;
  for (int round = 0; round < rounds; ++round) {
    const auto below = [&](index_t end) { return std::uniform_int_distribution<index_t>(0, end - 1)(random); };
    const index_t n = 1 + below(round % 4 == 0 ? 3 : 40), before = below(50), padded = before + n + below(50);
    const index_t stride = 1 + below(2) * below(30), step = 1 + below(2) * below(3), count = divide_up(n, step);
    CAPTURE(n, before, padded, stride, step);
    int* next = found;
    const auto check = [&](const auto& op, index_t extent) { *next++ += check_ramps(op, extent, random); };
    check(rotate_op{below(n), n}, n);
    check(unravel_op{divider::by(stride), divider::by(n)}, padded);
    check(within_part_op{before, before + n - 1}, padded);
    check(within_range_op{before, n - 1}, padded);
    check(within_slice_op::of({before, count - 1, step}), padded);
    check(within_slice_op::of({before + n - 1, count, -step}), padded);
    check(clamp_op::of(n, before), padded);
    check(wrap_op::of(n, before), padded);
    check(mirror_op<false>::of(n, before), padded);
    check(mirror_op<true>::of(n, before), padded);
    check(neighbour_op<-1>{n - 1}, n);
    check(neighbour_op<1>{n - 1}, n);
    check(padded_index_op<2, border::constant, border::edge>{n}, n + 4);
  }
  for (const int own : found) CHECK(own > 4 * rounds);
}

TEST_CASE("borders, shifts and indices nest across the ends of vectors") {
  for (const index_t n : {3, 250, 700}) {
    const array<index_t, 1> x = arange<index_t>(n) + 1, scattered = arange<index_t>(n) * 7 % n;
    longs expected(5, 0);
    for (index_t k = 0; k < 2 * n; ++k) {
      const index_t from = (k + 2) % (2 * n);
      expected.push_back(1 + (from < n ? from : (from - n) * 7 % n));
    }
    expected.resize(expected.size() + 20);
    CHECK(values(pad(roll(concatenate(x, x(scattered)), -2, axis<0>), {5, 20})) == expected);
    for (index_t k = 0; k < n; ++k) expected[static_cast<std::size_t>(k)] = 1 + (std::min(k + 2, n - 1) + 1) % n;
    expected.resize(static_cast<std::size_t>(n));
    CHECK(values(pad(roll(x, -1, axis<0>), 2, pad_mode::edge)(slice(4, _))) == expected);
  }
}

}  // namespace
}  // namespace test
