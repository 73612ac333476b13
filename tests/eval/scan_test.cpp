// Scans over random extents, layouts and overlaps, against plain loops, with each kind of team.
#include "support/coverage.hpp"

namespace test {
namespace {

using enum detail::kernel_kind;

/// Calls `statement` with two extents, and checks that its trials shared lines among threads and blocks, or never did.
template <class T, class Statement>
void scan_at_random(unsigned seed, bool parallel, const Statement& statement) {
  dice random(seed);
  coverage seen(40);
  for (int trial = 0; trial < (on_device ? 150 : 300); ++trial) {
    arena<T> memory(random, random.one_in(2));
    auto n = random.extents<2>(on_device ? 400'000 : trial < 40 ? 1000 : 20'000, 1);
    if (trial % 8 == 1) n[1] = 1 + trial / 8 % (detail::few_rows + 1);
    if (trial >= 40 && trial % 20 == 0) n = {1 + random.below(3), (on_device ? 400'000 : 24'000) + random.below(9)};
    if (on_device && trial % 50 == 49) n = {1 + trial / 50, 2'000'000 + random.below(9)};  // Groups of blocks.
    statement(random, memory, seen, n[0], n[1]);
  }
  CHECK(seen.missing({line_scan}, {exchange::none}) == "");
  CHECK(seen.missing({line_scan}, {exchange::barrier}).empty() == parallel);
  CHECK((parallel ? seen.member_bits.size() > 6 : seen.member_bits == std::set{0}));
}

TEST_CASE("running sums match plain loops, in place too") {
  scan_at_random<float>(1, true, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
    const auto x = memory.place(std::array{m, n});
    const auto y = memory.place(std::array{random.one_in(4) ? 1 : m, random.one_in(4) ? 1 : n});
    const auto out = random.one_in(3) ? memory.overlapping(x) : memory.place(std::array{m, n});
    const auto expect = [&] {
      memory.fill(0.125);
      for (index_t i = 0; i < m; ++i) {
        double total = 0;
        for (index_t j = 0; j < n; ++j) {
          if (j < y.extent[1]) total += memory.before[y(i, j)];
          memory.expected[out(i, j)] = total + memory.before[x(i, j)];
        }
      }
    };
    seen.check(memory, expect, 1e-6, outputs(memory[out]), cumulative_sum(memory[y], axis<1>) + memory[x]);
    CHECK(explain(memory[out], cumulative_sum(memory[y], axis<1>) + memory[x]).kernels <= 2);
  });
}

/// By the code of the GPU's kernel, wherever the test runs.
floats running_sums(const floats& terms) {
  const auto x = array<float, 1>::from(terms);
  array<float, 1> out(x.shape());
#ifdef __CUDACC__
  out = cumulative_sum(x, axis<0>);
#else
  emulated_gpu = {};
  outputs(out).take<emulating_backend<>>(nullptr, cumulative_sum(x, axis<0>));
#endif
  return to_vector(out);
}

TEST_CASE("a running sum of floats does not stall, fall, or move at a zero") {
  dice random(5);
  floats terms(20'000);
  for (float& term : terms) term = random.one_in(2) ? 0 : static_cast<float>(random.below(1000)) / 7;
  terms[9000] = 3e9F;
  const floats sums = running_sums(terms);
  double exact = terms[0];
  for (std::size_t k = 1; k < terms.size(); ++k) {
    exact += terms[k];
    REQUIRE(std::abs(sums[k] - exact) <= 3e-7 * exact);
    REQUIRE((terms[k] == 0 ? sums[k] == sums[k - 1] : sums[k] >= sums[k - 1]));
  }
}

TEST_CASE("a running sum of floats overflows only where the line's does, and keeps NaN and the sign of zero") {
  floats terms(100, -0.0F);
  terms[15] = -3e38F;
  terms[16] = terms[17] = 3e38F;
  terms[40] = INFINITY;
  terms[70] = -INFINITY;
  const floats sums = running_sums(terms);
  CHECK((sums[14] == 0 && std::signbit(sums[14])));
  CHECK(floats{sums[15], sums[16], sums[17], sums[39], sums[40], sums[69]} ==
        floats{-3e38F, 0, 3e38F, 3e38F, INFINITY, INFINITY});
  CHECK((std::isnan(sums[70]) && std::isnan(sums[99])));
}

/// Composes two maps `t -> a * t + b` modulo 251, each vectorised as `a * 256 + b`. It does not commute.
struct compose {
  INGOT_FN int operator()(int f, int g) const {
    return f / 256 * (g / 256) % 251 * 256 + (f % 256 * (g / 256) + g % 256) % 251;
  }
};

TEST_CASE("a reversed scan that does not commute matches plain loops, with a reduction before and after it") {
  scan_at_random<int>(2, true, [](dice&, auto& memory, coverage& seen, index_t m, index_t n) {
    const auto x = memory.place(std::array{n, m}), out = memory.place(std::array{n, m});
    const auto totals = memory.place(std::array{m});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < m; ++i) {
        const auto at = [&](index_t j) { return static_cast<int>(memory.before[x(j, i)]); };
        int top = 0, running = 256;
        for (index_t j = 0; j < n; ++j) top = std::max(top, at(j));
        memory.expected[totals(i)] = 0;
        for (index_t j = n - 1; j >= 0; --j) {
          running = compose{}(running, (at(j) + 1) * 256 + top);
          memory.expected[out(j, i)] = running;
          memory.expected[totals(i)] += running % 256;
        }
      }
    };
    const auto v = memory[x];
    const auto maps = scan((v + 1) * 256 + max(v, axis<0>), 256, compose{}, axis<0>, reversed);
    seen.check(memory, expect, 0, outputs(memory[out], memory[totals]), maps, sum(maps % 256, axis<0>));
  });
}

TEST_CASE("a linear recurrence of a running maximum matches plain loops") {
  scan_at_random<double>(3, true, [](dice&, auto& memory, coverage& seen, index_t m, index_t n) {
    const auto x = memory.place(std::array{m, n}), a = memory.place(std::array{index_t{1}, n});
    const auto deepest = memory.place(std::array{m});
    const auto expect = [&] {
      memory.fill(1.0 / 64);
      for (index_t i = 0; i < m; ++i) {
        double top = 0, y = 0, most = 0;
        for (index_t j = 0; j < n; ++j) {
          top = std::max(top, memory.before[x(i, j)]);
          y = memory.before[a(0, j)] * y + (top - memory.before[x(i, j)]);
          most = std::max(most, y);
        }
        memory.expected[deepest(i)] = most;
      }
    };
    const auto v = memory[x];
    seen.check(memory, expect, 1e-13, outputs(memory[deepest]),
               max(linear_recurrence(memory[a](0), cumulative_max(v, axis<1>) - v, axis<1>), axis<1>));
  });
}

struct scramble {
  INGOT_FN std::uint8_t operator()(std::uint8_t state, std::uint8_t x) const {
    return static_cast<std::uint8_t>(state * state + x);
  }
};

TEST_CASE("a recurrence of bytes from an array of first states matches plain loops") {
  scan_at_random<std::uint8_t>(4, false, [](dice&, auto& memory, coverage& seen, index_t m, index_t n) {
    const auto x = memory.place(std::array{m, n}), out = memory.place(std::array{m, n});
    const auto first = memory.place(std::array{m});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < m; ++i) {
        auto state = static_cast<std::uint8_t>(memory.before[first(i)]);
        for (index_t j = 0; j < n; ++j)
          memory.expected[out(i, j)] = state = scramble{}(state, static_cast<std::uint8_t>(memory.before[x(i, j)]));
      }
    };
    seen.check(memory, expect, 0, outputs(memory[out]), recurrence(scramble{}, memory[first], memory[x], axis<1>));
  });
}

TEST_CASE("passes far longer than a recurrence's get teams of their own, whatever overlaps") {
  dice random(5);
  coverage seen(40);
  for (int trial = 0; trial < (on_device ? 150 : 300); ++trial) {
    arena<std::uint8_t> memory(random, random.one_in(2));
    const auto [m, n] = random.extents<2>(on_device ? 400'000 : trial < 40 ? 2000 : 20'000, 1);
    const index_t length = std::min(n, 1 + random.below(20));
    const auto x = memory.place(std::array{m, length}), y = memory.place(std::array{m, n});
    auto start_of_y = y;
    start_of_y.extent[1] = length;
    const auto states = trial % 3 == 0 ? start_of_y : memory.place(std::array{m, length});
    const auto out = trial % 3 == 1 ? memory.overlapping(y) : memory.place(std::array{m, n});
    const auto expect = [&, rows = m, columns = n] {
      memory.fill(1);
      for (index_t i = 0; i < rows; ++i) {
        std::uint8_t state = 0, top = 0;
        for (index_t j = 0; j < columns; ++j)
          state = std::max(state, static_cast<std::uint8_t>(memory.before[y(i, j)]));
        for (index_t j = 0; j < length; ++j) {
          memory.expected[states(i, j)] = state = scramble{}(state, static_cast<std::uint8_t>(memory.before[x(i, j)]));
          top = std::max(top, state);
        }
        for (index_t j = 0; j < columns; ++j)
          memory.expected[out(i, j)] = static_cast<std::uint8_t>(static_cast<int>(memory.before[y(i, j)]) + top);
      }
    };
    const auto scrambled = recurrence(scramble{}, max(memory[y], axis<1>), memory[x], axis<1>);
    seen.check(memory, expect, 0, outputs(memory[states], memory[out]), scrambled,
               memory[y] + max(scrambled, axis<1>, keepdims));
  }
  CHECK(seen.missing({line_scan}, {exchange::none, exchange::barrier}) == "");
  CHECK(seen.member_bits.size() > 3);
}

TEST_CASE("a recurrence shares its kernel with passes of about its own length") {
  const array<std::uint8_t, 1> line(100), twice(200), large(100'000);
  const auto top = max(recurrence(scramble{}, std::uint8_t{1}, line, axis<0>));
  CHECK(explain(twice + top).kernels == 1);
  const explanation plan = explain(large + top);
  CHECK(plan.kernels == 2);
  CHECK(plan.steps.find("the one thread of a recurrence") != std::string::npos);
}

}  // namespace
}  // namespace test
