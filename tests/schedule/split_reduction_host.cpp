// Statements that reduce along rows and sum down columns, on the emulator against plain loops.
#include "support/coverage.hpp"

namespace test {
namespace {

using enum detail::kernel_kind;

/// Calls `statement` with extents that mostly fill the GPU for several rounds. Returns the kernels that took rounds.
template <class T, class Statement>
auto sweep_at_random(unsigned seed, const Statement& statement) {
  constexpr int trials = 11;
  constexpr index_t lengths[] = {64, 203, 1024, 1501, 17000, 4200, 777, 8, 16, 300, 12};
  dice random(seed);
  coverage seen(trials);
  seen.shrink_gpus();
  for (int trial = 0; trial < trials; ++trial) {
    const index_t n = lengths[trial];
    const index_t m = 100'000 / n + random.below(9);
    arena<T> memory(random, trial != 9);
    memory.keep_row_major();
    statement(random, memory, seen, trial == trials - 1 ? random.below(3) : m, n);
  }
  return seen.in_rounds;
}

TEST_CASE("a matrix times vectors from both sides is one sweep") {
  const auto kernels = sweep_at_random<double>(1, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
    const auto a = memory.place(std::array{m, n});
    const auto p = memory.place(std::array{n}), r = memory.place(std::array{random.one_in(5) ? 1 : m});
    const auto rows = memory.place(std::array{m}), columns = random.one_in(3) ? p : memory.place(std::array{n});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t j = 0; j < n; ++j) memory.expected[columns(j)] = 0;
      for (index_t i = 0; i < m; ++i) {
        memory.expected[rows(i)] = 0;
        for (index_t j = 0; j < n; ++j) {
          memory.expected[rows(i)] += memory.before[a(i, j)] * memory.before[p(j)];
          memory.expected[columns(j)] += memory.before[a(i, j)] * memory.before[r(i)];
        }
      }
    };
    const auto v = memory[a];
    seen.check(memory, expect, 0, outputs(memory[rows], memory[columns]), sum(v * memory[p], axis<1>),
               sum(v * memory[r](_, newaxis), axis<0>));
  });
  CHECK(kernels == std::set<std::pair<int, bool>>{{inner_vectorised, false}, {inner_vectorised, true}});
}

TEST_CASE("columns are summed beside a row's stages and stores, in place too") {
  const auto kernels = sweep_at_random<float>(2, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
    const auto x = memory.place(std::array{m, n});
    const auto out = random.one_in(2) ? x : random.one_in(4) ? memory.overlapping(x) : memory.place(std::array{m, n});
    const auto sums = memory.place(std::array{n});
    const auto means = memory.place(std::array{index_t{2}, n});
    const auto expect = [&] {
      memory.fill(1);
      doubles total(static_cast<std::size_t>(n)), plain = total;
      for (index_t i = 0; i < m; ++i) {
        double top = 0;
        for (index_t j = 0; j < n; ++j) top = std::max(top, memory.before[x(i, j)]);
        for (index_t j = 0; j < n; ++j) {
          total[static_cast<std::size_t>(j)] += memory.expected[out(i, j)] = top - memory.before[x(i, j)];
          plain[static_cast<std::size_t>(j)] += memory.before[x(i, j)];
        }
      }
      for (index_t j = 0; j < n; ++j) {
        memory.expected[sums(j)] = total[static_cast<std::size_t>(j)];
        memory.expected[means(0, j)] = memory.expected[means(1, j)] =
            plain[static_cast<std::size_t>(j)] / static_cast<double>(m);
      }
    };
    const auto v = memory[x];
    const auto gap = max(v, axis<1>, keepdims) - v;
    const auto average = mean(v, axis<0>);
    seen.check(memory, expect, 1e-6, outputs(memory[sums], memory[out], memory[means]), sum(gap, axis<0>), gap,
               average);
  });
  CHECK(kernels.contains({inner_vectorised_persistent, false}));
  CHECK(kernels.contains({inner_vectorised_persistent, true}));
  CHECK(kernels.contains({inner_vectorised, false}));
}

TEST_CASE("a sum over several leading axes of 2-byte values holds a row's sum") {
  const auto kernels = sweep_at_random<bfloat16>(3, [](dice&, auto& memory, coverage& seen, index_t m, index_t n) {
    const index_t batch = 3, time = m / 2;
    const auto x = memory.place(std::array{batch, time, n});
    const auto out = memory.place(std::array{n});
    const auto expect = [&] {
      memory.fill(0.125);
      for (index_t j = 0; j < n; ++j) memory.expected[out(j)] = 0;
      for (index_t i = 0; i < batch * time; ++i) {
        double total = 0;
        for (index_t j = 0; j < n; ++j) total += memory.before[x(i / time, i % time, j)];
        for (index_t j = 0; j < n; ++j) memory.expected[out(j)] += total * memory.before[x(i / time, i % time, j)];
      }
    };
    const auto v = memory[x];
    seen.check(memory, expect, 8e-3, outputs(memory[out]), sum(v * sum(v, axis<2>, keepdims), axis<0, 1>));
  });
  CHECK(kernels.contains({inner_vectorised_persistent, false}));
  CHECK(kernels.contains({inner_vectorised_persistent, true}));
}

}  // namespace
}  // namespace test
