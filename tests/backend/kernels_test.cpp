// A family of graphs over random extents, layouts and overlaps, against plain loops. Each case also checks which
// kernels and teams its trials reached. The host emulates those of the GPU.
#include "support/coverage.hpp"

namespace test {
namespace {

using enum detail::kernel_kind;

/// The host plans more trials than the GPU runs, and runs few of them.
constexpr int trials(int on_gpu) { return on_device ? on_gpu : 900; }

/// The most elements in a trial. On the host it grows, so that each kind of plan first comes with about its least data.
index_t budget(int trial) {
  constexpr index_t most = 300'000;
  if (on_device) return most;
  return std::min(most, static_cast<index_t>(2000 * std::exp2(std::max(trial - small_trials, 0) / 100.0)));
}

template <class T>
void check_maps() {
  dice random(1);
  coverage seen;
  for (int trial = 0; trial < trials(300); ++trial) {
    arena<T> memory(random, random.one_in(3));
    const auto n = random.extents<3>(budget(trial));
    const auto x = memory.place(n);
    const auto y = memory.place(std::array{random.one_in(3) ? 1 : n[1], random.one_in(3) ? 1 : n[2]});
    const bool same = random.one_in(2);
    const auto other = same ? x : memory.place(n);
    const auto out = random.one_in(4) ? memory.overlapping(x) : memory.place(n);
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < n[0] * n[1] * n[2]; ++i) {
        const index_t a = i / (n[1] * n[2]), b = i / n[2] % n[1], c = i % n[2];
        memory.expected[out(a, b, c)] =
            memory.before[x(a, b, c)] + memory.before[other(a, b, c)] + memory.before[y(b, c)];
      }
    };
    const auto v = memory[x];
    auto first = +v, second = +(same ? v : memory[other]);
    seen.check(memory, expect, 0, outputs(memory[out]), first + second + (first - first) + memory[y]);
  }
  coverage few_operands;  // They have no specialised kernel.
  for (int trial = 0; trial < 30; ++trial) {
    arena<T> memory(random, false);
    const auto n = random.extents<2>(2000);
    const auto x = memory.place(n), out = memory.place(n);
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < n[0] * n[1]; ++i)
        memory.expected[out(i / n[1], i % n[1])] = memory.before[x(i / n[1], i % n[1])] + 1;
    };
    few_operands.check(memory, expect, 0, outputs(memory[out]), memory[x] + 1);
  }
  CHECK(few_operands.missing({map_strided}, {exchange::none}) == "");
  CHECK(seen.missing({map_vectorised, map_vectorised_specialised, map_strided_specialised}, {exchange::none}) == "");
  CHECK(seen.tiles);
  CHECK(seen.temporaries);
}

TEST_CASE("maps of floats match plain loops") { check_maps<float>(); }
TEST_CASE("maps of bytes match plain loops") { check_maps<std::uint8_t>(); }

TEST_CASE("outputs of unrelated shapes match plain loops, and share a kernel unless they overlap") {
  dice random(11);
  coverage seen;
  for (int trial = 0; trial < small_trials; ++trial) {
    arena<float> memory(random, random.one_in(3));
    const auto n = random.extents<3>(on_device ? 100'000 : 1500);
    const std::array<index_t, 1> m{1 + random.below(700)};
    const auto x = memory.place(std::array{n[0], n[1]}), plane = memory.place(std::array{n[0], n[1]});
    const auto y = memory.place(m), line = trial % 3 == 0 ? memory.overlapping(y) : memory.place(m);
    const auto block = memory.place(std::array{n[2], m[0] % 5, index_t{1}});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < n[0] * n[1]; ++i)
        memory.expected[plane(i / n[1], i % n[1])] = memory.before[x(i / n[1], i % n[1])] + memory.before[y(0)] + 1;
      for (index_t i = 0; i < m[0]; ++i) memory.expected[line(i)] = memory.before[y((i + 1) % m[0])] + 1;
      for (index_t i = 0; i < n[2] * (m[0] % 5); ++i)
        memory.expected[block(i % n[2], i / n[2], 0)] = memory.before[y(0)] + 1;
    };
    const auto raised = memory[y] + 1;
    const auto first = raised(0);
    const auto all = outputs(memory[plane], memory[line], memory[block]);
    seen.check(memory, expect, 0, all, memory[x] + first, roll(raised, -1, axis<0>), first);
    if (trial % 3 != 0) CHECK(explain(all, memory[x] + first, roll(raised, -1, axis<0>), first).kernels == 1);
  }
}

TEST_CASE("a stencil in three dimensions matches plain loops") {
  dice random(8);
  coverage seen(2);
  for (int trial = 0; trial < 24; ++trial) {
    arena<double> memory(random, true);
    std::array n{15 + random.below(8), 15 + random.below(8), 226 + random.below(64)};
    if (trial % 2 == 0) std::swap(n[1], n[2]);
    const auto x = memory.place(n);
    auto out = memory.place(n);
    out.offset += trial % 4;
    const auto expect = [&] {
      memory.fill(1);
      for (index_t k = 0; k < (n[0] - 1) * (n[1] - 1) * (n[2] - 1); ++k) {
        const index_t a = k / (n[2] - 1) / (n[1] - 1), b = k / (n[2] - 1) % (n[1] - 1), c = k % (n[2] - 1);
        memory.expected[out(a, b, c)] = memory.before[x(a + 1, b, c)] +
                                        memory.before[x(a, b + 1, c)] * memory.before[x(a, b, c + 1)] -
                                        memory.before[x(a, b, c)] - memory.before[x(a + 1, b + 1, c + 1)];
      }
    };
    const slice i(0, -1);
    const auto v = memory[x];
    seen.check(memory, expect, 0, outputs(memory[out](i, i, i)),
               v(i + 1, i, i) + v(i, i + 1, i) * v(i, i, i + 1) - v(i, i, i) - v(i + 1, i + 1, i + 1));
  }
  CHECK(seen.bricks);
  CHECK(seen.shifted);
}

TEST_CASE("a large field broadcast over its channels matches plain loops") {
  dice random(9);
  coverage seen(0);
  for (int trial = 0; trial < 8; ++trial) {
    arena<float> memory(random, !on_device || trial % 2 == 0);
    const std::array n{2 + random.below(on_device ? 4 : 1), 600'000 + random.below(4) * (trial % 4 == 0 ? 4 : 1)};
    const auto x = memory.place(n), out = memory.place(n);
    const auto field = memory.place(std::array{n[1]});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < n[0] * n[1]; ++i)
        memory.expected[out(i / n[1], i % n[1])] =
            memory.before[x(i / n[1], i % n[1])] * memory.before[field(i % n[1])];
    };
    seen.check(memory, expect, 0, outputs(memory[out]), memory[x] * memory[field]);
  }
  CHECK(seen.interleaved);
}

TEST_CASE("statistics over two axes match plain loops") {
  dice random(2);
  coverage seen;
  for (int trial = 0; trial < trials(300); ++trial) {
    arena<float> memory(random, random.one_in(2));
    const auto n = random.extents<3>(budget(trial), 1);
    const auto x = memory.place(n);
    const auto spread = memory.place(std::array{n[1]});
    const auto peak = memory.place(std::array{n[1]});
    const auto expect = [&] {
      memory.fill(0.125);
      const index_t count = n[0] * n[2];
      for (index_t b = 0; b < n[1]; ++b) {
        double total = 0, squares = 0, best = -1;
        for (index_t i = 0; i < count; ++i) {
          const double value = memory.before[x(i / n[2], b, i % n[2])];
          total += value;
          squares += value * value;
          if (value > best) memory.expected[peak(b)] = static_cast<double>(i);
          best = std::max(best, value);
        }
        memory.expected[spread(b)] =
            (squares - total * total / static_cast<double>(count)) / static_cast<double>(count);
      }
    };
    seen.check(memory, expect, 1e-6, outputs(memory[spread], memory[peak]), var(memory[x], axis<0, 2>),
               argmax(memory[x], axis<0, 2>));
  }
  CHECK(seen.missing({outer_persistent}, {exchange::none}) == "");
  CHECK(seen.missing({outer_vectorised, inner_vectorised, inner_strided}, {exchange::none, exchange::ticket}) == "");
}

TEST_CASE("a softmax matches plain loops, in place too") {
  dice random(3);
  coverage seen;
  for (int trial = 0; trial < trials(300); ++trial) {
    arena<float> memory(random, random.one_in(2));
    auto n = random.extents<2>(budget(trial) * (on_device && trial % 4 == 0 ? 4 : 1), 1);
    if (on_device ? trial % 16 == 0 : trial % 4 == 0 && trial >= small_trials)
      n = {on_device ? 17 + random.below(32) : 4, 8193 + random.below(9000)};
    const auto x = memory.place(n);
    const auto out = random.one_in(3) ? memory.overlapping(x) : memory.place(n);
    const auto expect = [&] {
      memory.fill(0.125);
      for (index_t r = 0; r < n[0]; ++r) {
        double total = 0;
        for (index_t c = 0; c < n[1]; ++c) total += std::exp(memory.before[x(r, c)]);
        for (index_t c = 0; c < n[1]; ++c)
          memory.expected[out(r, c)] = std::exp(memory.before[x(r, c)]) / total * static_cast<double>(n[1]);
      }
    };
    seen.check(memory, expect, 1e-6, outputs(memory[out]), softmax(memory[x], axis<1>) * n[1]);
  }
  CHECK(seen.missing({outer_vectorised, outer_persistent, inner_strided_persistent, inner_vectorised_persistent},
                     {exchange::none}) == "");
  CHECK(seen.missing({outer_vectorised, inner_strided}, {exchange::barrier}) == "");
  if (has_clusters())
    CHECK(seen.missing({outer_vectorised, inner_strided_persistent, inner_vectorised_persistent},
                       {exchange::cluster}) == "");
  CHECK(std::ranges::includes(seen.member_bits, std::set{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  CHECK((on_device || seen.member_bits.contains(10)));  // A GPU with clusters has no use for such blocks here.
  CHECK(seen.temporaries);
  CHECK((seen.peeled && seen.transposing && seen.abreast));
}

/// Each value's distance from the greatest in its row, in three stages, plus a row that all share or one of its own.
template <class T, int Rank>
void check_gaps() {
  dice random(10);
  coverage seen;
  for (int trial = 0; trial < trials(150); ++trial) {
    arena<T> memory(random, random.one_in(2));
    const auto n = random.extents<2>(budget(trial), 1);
    const auto x = memory.place(n), out = memory.place(n);
    const auto bias = memory.place(std::array{Rank == 1 || random.one_in(3) ? 1 : n[0], random.one_in(4) ? 1 : n[1]});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t r = 0; r < n[0]; ++r) {
        double most = 0;
        for (index_t c = 0; c < n[1]; ++c) most = std::max(most, memory.before[x(r, c)]);
        for (index_t c = 0; c < n[1]; ++c)
          memory.expected[out(r, c)] = most - memory.before[x(r, c)] + memory.before[bias(r, c)];
      }
    };
    auto raised = memory[x] - min(memory[x], axis<1>, keepdims);
    auto gap = max(raised, axis<1>, keepdims) - raised;
    if constexpr (Rank == 1) {
      seen.check(memory, expect, 0, outputs(memory[out]), gap + memory[bias](0));
    } else {
      seen.check(memory, expect, 0, outputs(memory[out]), gap + memory[bias]);
    }
  }
  CHECK((seen.peeled && seen.transposing && seen.abreast));
}

TEST_CASE("rows of bfloat16 with a bias each match plain loops") { check_gaps<bfloat16, 2>(); }
TEST_CASE("rows of doubles with one bias match plain loops") { check_gaps<double, 1>(); }

TEST_CASE("columns that are written after their reductions match plain loops, at any width") {
  dice random(11);
  coverage seen(9);
  const std::array<index_t, 10> widths{3, 12, 17, 20, 33, 100, 101, 300, 4099, 10'001};
  for (std::size_t trial = 0; trial < (on_device ? 30 : 24); ++trial) {
    arena<float> memory(random, trial % 3 != 0);
    memory.keep_row_major();
    const index_t width = widths[trial / 3];
    const std::array n{(on_device && trial % 3 != 1 ? 2'200'000 : 120'000) / width + random.below(9), width};
    const auto x = memory.place(n), out = random.one_in(3) ? x : memory.place(n);
    const auto spans = memory.place(std::array{width});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t c = 0; c < width; ++c) memory.before[x(random.below(n[0]), c)] = static_cast<double>(100 + c);
      memory.upload();
      for (index_t c = 0; c < width; ++c) {
        double least = 1e9;
        for (index_t r = 0; r < n[0]; ++r) least = std::min(least, memory.before[x(r, c)]);
        for (index_t r = 0; r < n[0]; ++r)
          memory.expected[out(r, c)] = static_cast<double>(100 + c) - memory.before[x(r, c)];
        memory.expected[spans(c)] = static_cast<double>(100 + c) - least;
      }
    };
    auto raised = memory[x] - min(memory[x], axis<0>);
    auto span = max(raised, axis<0>);
    seen.check(memory, expect, 0, outputs(memory[out], memory[spans]), span - raised, span);
  }
  CHECK(seen.flat ==
        std::set<std::pair<int, bool>>{
            {inner_strided, false}, {inner_strided, true}, {outer_vectorised, false}, {outer_vectorised, true}});
}

TEST_CASE("an update with a sum beside it matches plain loops, whatever is broadcast") {
  dice random(4);
  coverage seen;
  for (int trial = 0; trial < trials(300); ++trial) {
    arena<double> memory(random, random.one_in(2));
    auto n = random.extents<2>(budget(trial));
    // Long rows, in passes that differ in length.
    const bool uneven = on_device ? trial % 12 == 0 : trial % 4 == 0 && trial >= small_trials;
    if (uneven) n = {on_device ? 48 + random.below(16) : 2, 4096 + 16 * random.below(on_device ? 64 : 512)};
    const auto x = memory.place(n);
    const auto y = memory.place(std::array{random.one_in(3) ? 1 : n[0], uneven ? 64 : random.one_in(4) ? 1 : n[1]});
    const auto totals = memory.place(std::array{n[0]});
    const auto out = random.one_in(2) ? memory.overlapping(x) : memory.place(n);
    const auto expect = [&] {
      memory.fill(1);
      for (index_t r = 0; r < n[0]; ++r) {
        double of_y = 0, total = 0;
        for (index_t c = 0; c < y.extent[1]; ++c) of_y += memory.before[y(r, c)];
        for (index_t c = 0; c < n[1]; ++c) total += memory.expected[out(r, c)] = memory.before[x(r, c)] - of_y;
        memory.expected[totals(r)] = total;
      }
    };
    auto next = memory[x] - sum(memory[y], axis<1>, keepdims);
    seen.check(memory, expect, 0, outputs(memory[out], memory[totals]), next, sum(next, axis<1>));
  }
  CHECK(seen.missing({outer_persistent, inner_vectorised_persistent}, {exchange::none}) == "");
  if (has_clusters()) CHECK(seen.missing({inner_vectorised, inner_strided}, {exchange::cluster}) == "");
  CHECK(seen.missing({outer_vectorised, inner_vectorised, inner_strided}, {exchange::none, exchange::barrier}) == "");
}

TEST_CASE("a reduction inside another matches plain loops") {
  dice random(5);
  coverage seen;
  for (int trial = 0; trial < trials(300); ++trial) {
    arena<float> memory(random, random.one_in(2));
    auto n = random.extents<3>(budget(trial), 1);
    if (trial % 4 == 0) n = {8 + random.below(40), 1 + random.below(40), 1 + trial / 4 % 6};
    const auto points = memory.place(std::array{n[0], n[2]});
    const auto centres = memory.place(std::array{n[1], n[2]});
    const auto nearest = memory.place(std::array{n[0]});
    const auto expect = [&] {
      memory.fill(0.125);
      for (index_t p = 0; p < n[0]; ++p) {
        double least = HUGE_VAL;
        for (index_t k = 0; k < n[1]; ++k) {
          double distance = 0;
          for (index_t a = 0; a < n[2]; ++a)
            distance += std::pow(memory.before[points(p, a)] - memory.before[centres(k, a)], 2);
          least = std::min(least, distance);
        }
        memory.expected[nearest(p)] = least;
      }
    };
    auto d = memory[points](_, newaxis, _) - memory[centres];
    seen.check(memory, expect, 1e-6, outputs(memory[nearest]), min(sum(d * d, axis<2>), axis<1>));
  }
  CHECK(seen.missing({outer_loops, inner_strided}, {exchange::none, exchange::ticket}) == "");
  CHECK(std::ranges::includes(seen.loop_lengths, std::set{2, 3, 4, 5, 6}));
  CHECK(seen.missing({all_pairs}, {exchange::none}) == "");
  CHECK(seen.helper_bits == std::set{0, 2, 3, 4, 5});
}

TEST_CASE("sums over pairs of three components match plain loops") {
  dice random(7);
  coverage seen;
  for (int trial = 0; trial < trials(75); ++trial) {
    arena<float> memory(random, random.one_in(2));
    const auto n = random.extents<2>(budget(trial) / 4);
    const auto here = memory.place(std::array{n[0], index_t{3}});
    const auto there = memory.place(std::array{n[1], index_t{3}});
    const auto mass = memory.place(std::array{n[1], index_t{random.one_in(3) ? 3 : 1}});
    const auto pull = memory.place(std::array{n[0], index_t{3}});
    const auto expect = [&] {
      memory.fill(0.125);
      for (index_t i = 0; i < n[0] * 3; ++i) memory.expected[pull(i / 3, i % 3)] = 0;
      for (index_t pair = 0; pair < n[0] * n[1]; ++pair) {
        const index_t i = pair / n[1], j = pair % n[1];
        double d[3], squares = 1;
        for (int a = 0; a < 3; ++a)
          squares += std::pow(d[a] = memory.before[there(j, a)] + memory.before[here(i, a)], 2);
        for (int a = 0; a < 3; ++a) memory.expected[pull(i, a)] += memory.before[mass(j, a)] * d[a] / squares;
      }
    };
    auto d = with_extent<1, 3>(memory[there]) + with_extent<1, 3>(memory[here])(_, newaxis, _);
    seen.check(memory, expect, 1e-6, outputs(memory[pull]),
               sum(memory[mass] * d / (1 + sum(d * d, axis<2>, keepdims)), axis<1>));
  }
  CHECK(seen.as_hinted == std::set{false, true});
}

TEST_CASE("reductions along different axes, and a roll, match plain loops") {
  dice random(6);
  coverage seen;
  for (int trial = 0; trial < trials(150); ++trial) {
    arena<float> memory(random, random.one_in(2));
    const auto n = random.extents<2>(budget(trial), 1);
    const auto x = memory.place(n);
    const auto out = random.one_in(3) ? memory.overlapping(x) : memory.place(n);
    const index_t shift = random.below(n[1]);
    const auto expect = [&] {
      memory.fill(1);
      doubles of_row(static_cast<std::size_t>(n[0])), of_column(static_cast<std::size_t>(n[1]));
      for (index_t i = 0; i < n[0] * n[1]; ++i) {
        of_row.data()[i / n[1]] += memory.before[x(i / n[1], i % n[1])];
        of_column.data()[i % n[1]] += memory.before[x(i / n[1], i % n[1])];
      }
      for (index_t i = 0; i < n[0] * n[1]; ++i) {
        const index_t r = i / n[1], c = i % n[1];
        memory.expected[out(r, c)] = memory.before[x(r, (c + shift) % n[1])] + of_column.data()[c] + of_row.data()[r];
      }
    };
    const auto v = memory[x];
    seen.check(memory, expect, 1e-6, outputs(memory[out]),
               roll(v, -shift, axis<1>) + sum(v, axis<0>) + sum(v, axis<1>, keepdims));
  }
  CHECK(seen.temporaries);
}

}  // namespace
}  // namespace test
