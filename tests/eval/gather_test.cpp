// Rolls, joins and takes over random extents and layouts, against plain loops, in each kind of kernel.
#include "support/coverage.hpp"

namespace test {
namespace {

using enum detail::kernel_kind;

/// Calls `statement` with two extents, and checks the kernels that it reached on the modelled GPUs.
template <class T, class Statement>
void gather_at_random(unsigned seed, std::initializer_list<detail::kernel_kind> kernels, const Statement& statement) {
  dice random(seed);
  constexpr int small = 150;
  coverage seen(small);
  for (int trial = 0; trial < small + 30; ++trial) {
    arena<T> memory(random, !random.one_in(3));
    const auto n = trial >= small ? std::array<index_t, 2>{2, 40'000 + random.below(2)}  // Too long to be persistent.
                                  : random.extents<2>(on_device ? 100'000 : 1500, 1);
    statement(random, memory, seen, n[0], n[1]);
  }
  for (const detail::kernel_kind kernel : kernels) {
    INFO("kernel " << int{kernel});
    CHECK((on_device || seen.missing({kernel}, {exchange::none}).empty() ||
           seen.missing({kernel}, {exchange::barrier}).empty()));
  }
}

index_t wrapped(index_t i, index_t extent) { return (i % extent + extent) % extent; }

/// A place to cut an axis: at either end, after whole vectors, or anywhere.
index_t cut_of(dice& random, index_t extent) {
  const index_t any = random.below(extent + 1);
  return random.one_in(8) ? extent * random.below(2) : random.one_in(2) ? any / 16 * 16 : any;
}

TEST_CASE("rolls match plain loops, in place too") {
  gather_at_random<float>(
      1, {map_vectorised, map_strided_specialised},
      [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
        const auto x = memory.place(std::array{m, n}), y = memory.place(std::array{random.one_in(3) ? 1 : m, n});
        const auto out = random.one_in(5) ? memory.overlapping(x) : memory.place(std::array{m, n});
        const index_t down = random.below(2 * m) - m, across = random.below(2 * n) - n;
        const bool rows_only = random.one_in(3);  // Only then can it take vectors.
        const auto expect = [&] {
          memory.fill(1);
          for (index_t k = 0; k < m * n; ++k) {
            const index_t i = k / n, j = k % n;
            memory.expected[out(i, j)] =
                memory.before[x(wrapped(i - down, m), j)] + memory.before[y(wrapped(i - down, m), j)] +
                (rows_only ? 0 : memory.before[x(wrapped(i - 1, m), n - 1 - wrapped(j - across, n))]);
          }
        };
        const auto v = memory[x];
        if (rows_only) return seen.check(memory, expect, 0, outputs(memory[out]), roll(v + memory[y], down, axis<0>));
        seen.check(memory, expect, 0, outputs(memory[out]),
                   roll(v + memory[y], down, axis<0>) + roll(flip(roll(v, 1, axis<0>), axis<1>), across, axis<1>));
      });
}

TEST_CASE("joins of 2-byte parts match plain loops, and read nothing outside a part") {
  gather_at_random<bfloat16>(
      2, {map_vectorised, map_strided_specialised},
      [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
        const index_t top = cut_of(random, m), left = cut_of(random, n);
        const auto a = memory.place(std::array{top, left}), b = memory.place(std::array{top, n - left});
        const auto c = memory.place(std::array{m - top, n});
        const auto row = memory.place(std::array{n - left});
        const auto out = memory.place(std::array{m, n});
        const auto expect = [&] {
          memory.fill(1);
          for (index_t k = 0; k < m * n; ++k) {
            const index_t i = k / n, j = k % n;
            memory.expected[out(i, j)] = i >= top   ? memory.before[c(i - top, j)]
                                         : j < left ? memory.before[a(i, j)] + 1
                                                    : memory.before[b(i, j - left)] - memory.before[row(j - left)];
          }
        };
        seen.check(memory, expect, 0, outputs(memory[out]),
                   concatenate(concatenate(memory[a] + 1, memory[b] - memory[row], axis<1>), memory[c]));
      });
}

/// Zero would stop the host.
struct share_of {
  INGOT_FN int operator()(int x) const { return 640 / x; }
};

TEST_CASE("a part's indices and functions are left alone outside it") {
  gather_at_random<int>(3, {map_strided_specialised},
                        [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
                          const index_t left = cut_of(random, n);
                          const auto chosen = memory.place(std::array{m, left});
                          const auto table = memory.place(std::array{index_t{64}});
                          const auto rest = memory.place(std::array{m, n - left}), out = memory.place(std::array{m, n});
                          const auto expect = [&] {
                            memory.fill(1);
                            for (double& value : memory.before)
                              value = value + 1;  // A lane that was not read would hold 0.
                            memory.upload();
                            for (index_t k = 0; k < m * n; ++k) {
                              const index_t i = k / n, j = k % n;
                              memory.expected[out(i, j)] =
                                  j < left ? memory.before[table(static_cast<index_t>(memory.before[chosen(i, j)]) - 1)]
                                           : std::floor(640 / memory.before[rest(i, j - left)]);
                            }
                          };
                          seen.check(memory, expect, 0, outputs(memory[out]),
                                     concatenate(take(memory[table], memory[chosen] - 65, axis<0>),
                                                 elementwise(share_of{}, memory[rest]), axis<1>));
                        });
}

TEST_CASE("gathered rows and elements match plain loops") {
  gather_at_random<int>(
      4, {map_vectorised, map_strided_specialised},
      [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
        const auto table = memory.place(std::array{index_t{64}, n}), out = memory.place(std::array{m, n});
        const auto chosen = memory.place(std::array{m, random.one_in(2) ? 1 : n});
        const auto expect = [&] {
          memory.fill(1);
          for (index_t k = 0; k < m * n; ++k) {
            const index_t i = k / n, j = k % n;
            const auto row = static_cast<index_t>(memory.before[chosen(i, j)]);
            memory.expected[out(i, j)] = memory.before[table(row, j)] + static_cast<double>(row * 1000 + j);
          }
        };
        const auto numbered = memory[table] + arange<int>(64)(_, newaxis) * 1000 + arange<int>(n);
        seen.check(memory, expect, 0, outputs(memory[out]), take_along_axis(numbered, memory[chosen], axis<0>));
      });
}

TEST_CASE("gathered columns match plain loops, when the lanes lie down them") {
  gather_at_random<int>(
      9, {map_strided_specialised}, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
        if (random.one_in(2)) n = 1;
        const auto table = memory.place(std::array{m, index_t{64}}), out = memory.place(std::array{m, n});
        const auto chosen = memory.place(std::array{n});
        const auto expect = [&] {
          memory.fill(1);
          for (index_t k = 0; k < m * n; ++k)
            memory.expected[out(k / n, k % n)] =
                memory.before[table(k / n, static_cast<index_t>(memory.before[chosen(k % n)]))];
        };
        seen.check(memory, expect, 0, outputs(memory[out]), take(memory[table], memory[chosen], axis<1>));
      });
}

TEST_CASE("gathers in the passes of a team match plain loops") {
  gather_at_random<float>(
      5, {inner_vectorised, inner_strided, outer_vectorised, inner_vectorised_persistent, outer_persistent},
      [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
        const index_t left = cut_of(random, n), down = random.below(m);
        const auto a = memory.place(std::array{m, left}), b = memory.place(std::array{m, n - left});
        const auto out = memory.place(std::array{m, n});
        const auto expect = [&] {
          memory.fill(1);
          for (index_t i = 0; i < m; ++i) {
            const auto joined = [&](index_t j) {
              return memory.before[j < left ? a(i, j) : b(wrapped(i - down, m), j - left)];
            };
            double top = 0;
            for (index_t j = 0; j < n; ++j) top = std::max(top, joined(j));
            for (index_t j = 0; j < n; ++j) memory.expected[out(i, j)] = joined(j) - top;
          }
        };
        const auto joined = concatenate(memory[a], roll(memory[b], down, axis<0>), axis<1>);
        seen.check(memory, expect, 0, outputs(memory[out]), joined - max(joined, axis<1>, keepdims));
      });
}

TEST_CASE("indices that all the rows share may be broadcast, or out of step with the rows' vectors") {
  gather_at_random<int>(7, {inner_vectorised, inner_vectorised_persistent},
                        [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
                          memory.keep_row_major();
                          const auto table = memory.place(std::array{m, index_t{64}});
                          const auto chosen = memory.place(std::array{random.one_in(4) ? 1 : n});
                          const auto x = memory.place(std::array{m, n}), out = memory.place(std::array{m, n});
                          const auto expect = [&] {
                            memory.fill(1);
                            for (index_t i = 0; i < m; ++i) {
                              double total = 0;
                              for (index_t j = 0; j < n; ++j)
                                total += memory.before[table(i, static_cast<index_t>(memory.before[chosen(j)]))] +
                                         memory.before[x(i, j)];
                              for (index_t j = 0; j < n; ++j)
                                memory.expected[out(i, j)] = memory.before[x(i, j)] - total;
                            }
                          };
                          const auto v = memory[x];
                          const auto picked = take(memory[table], broadcast_to(memory[chosen], n), axis<1>);
                          seen.check(memory, expect, 0, outputs(memory[out]), v - sum(picked + v, axis<1>, keepdims));
                        });
}

TEST_CASE("windows over a roll, reshaped, match plain loops") {
  gather_at_random<int>(6, {inner_strided}, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
    const auto x = memory.place(std::array{m, n});
    const index_t width = 1 + random.below(std::min<index_t>(m * n, 9)), shift = random.below(m * n);
    const auto out = memory.place(std::array{m * n - width + 1});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t k = 0; k + width <= m * n; ++k) {
        memory.expected[out(k)] = 0;
        for (index_t w = 0; w < width; ++w) {
          const index_t from = wrapped(k + w - shift, m * n);
          memory.expected[out(k)] = std::max(memory.expected[out(k)], memory.before[x(from / n, from % n)]);
        }
      }
    };
    const auto windows = sliding_window_view(roll(ravel(memory[x]), shift, axis<0>), width, axis<0>);
    seen.check(memory, expect, 0, outputs(memory[out]), max(windows, axis<1>));
  });
}

TEST_CASE("coordinates past 2^32 are not cut short in a small result") {
  constexpr index_t huge = index_t{1} << 33, count = 64;
  dice random(7);
  arena<std::int64_t> memory(random, true);
  const auto out = memory.place(std::array{count});
  coverage seen;
  const auto check = [&](auto&& e, index_t first, index_t later, index_t from) {
    const auto expect = [&] {
      memory.fill(1);
      for (index_t k = 0; k < count; ++k)
        memory.expected[out(k)] = static_cast<double>(k < from ? first + k : later + k - from);
    };
    seen.check(memory, expect, 0, outputs(memory[out]), e);
  };
  const auto all = arange<index_t>(huge);
  check(roll(all, 5, axis<0>)(slice(0, count)), huge - 5, 0, 5);
  const auto joined = concatenate(all, arange<index_t>(count));
  check(joined(slice(0, count)), 0, 0, count);
  check(joined(slice(huge - 8, huge - 8 + count)), huge - 8, 0, 8);
  check(ravel(reshape(all, 1 << 17, 1 << 16))(slice(huge - count, huge)), huge - count, 0, count);
}

}  // namespace
}  // namespace test
