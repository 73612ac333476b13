// Padding and overlays over random extents, widths and layouts, against plain loops, in each kind of kernel.
#include <algorithm>

#include "support/coverage.hpp"

namespace test {
namespace {

using detail::border;

/// Calls `statement` with two extents.
template <class Statement>
void edges_at_random(unsigned seed, const Statement& statement) {
  dice random(seed);
  constexpr int trials = 100;
  coverage seen(trials);
  for (int trial = 0; trial < trials; ++trial) {
    arena<float> memory(random, !random.one_in(3));
    const auto n = random.extents<2>(on_device ? 100'000 : 600, 1);
    statement(random, memory, seen, n[0], n[1]);
  }
}

/// None, whole vectors, a few, or several times a short axis.
index_t width_for(dice& random) {
  return random.one_in(3) ? 4 * random.below(4) : random.below(random.one_in(2) ? 3 : 12);
}

/// Walks out from the source one element at a time.
index_t source_of(border kind, index_t i, index_t extent) {
  if (kind == border::edge || extent == 1) return std::clamp<index_t>(i, 0, extent - 1);
  const index_t gap = kind == border::symmetric ? 1 : 0;
  while (i < 0 || i >= extent) {
    if (kind == border::wrap) {
      i += i < 0 ? extent : -extent;
    } else {
      i = i < 0 ? -i - gap : 2 * (extent - 1) + gap - i;
    }
  }
  return i;
}

TEST_CASE("nested pads in every mode match plain loops") {
  edges_at_random(1, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
    const index_t top = width_for(random), bottom = width_for(random), left = width_for(random);
    const index_t right = width_for(random), rim = random.below(3);
    const index_t rows = m + top + bottom + 2 * rim, columns = n + left + right + 2 * rim;
    const auto x = memory.place(std::array{m, n}), out = memory.place(std::array{rows, columns});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t k = 0; k < rows * columns; ++k) {
        const index_t i = k / columns - rim, j = k % columns - rim;
        const bool inside = i >= 0 && i < rows - 2 * rim && j >= 0 && j < columns - 2 * rim;
        const double mirrored =
            memory.before[x(source_of(border::reflect, i - top, m), source_of(border::symmetric, j - left, n))];
        const index_t row = source_of(border::wrap, i + rim - top, m + 2 * rim) - rim;
        const index_t column = source_of(border::edge, j + rim - left, n + 2 * rim) - rim;
        const bool framed = row >= 0 && row < m && column >= 0 && column < n;
        memory.expected[out(i + rim, j + rim)] =
            (inside ? mirrored : -3) + (framed ? 64 * memory.before[x(row, column)] : 0);
      }
    };
    const auto v = memory[x];
    seen.check(
        memory, expect, 0, outputs(memory[out]),
        pad(pad(pad(v, {top, bottom}, axis<0>, pad_mode::reflect), {left, right}, axis<1>, pad_mode::symmetric), rim,
            pad_value(-3)) +
            pad(pad(pad(64 * v, rim), {top, bottom}, axis<0>, pad_mode::wrap), {left, right}, axis<1>, pad_mode::edge));
  });
}

/// Any slice that is not empty, or now and then one that is.
detail::slice_range range_for(dice& random, index_t extent) {
  const index_t start = random.below(extent), step = (random.one_in(2) ? 1 : 1 + random.below(4));
  if (random.one_in(12)) return {start, 0, 1};
  if (random.one_in(3)) return {start, 1 + random.below(start / step + 1), -step};
  return {start, 1 + random.below((extent - 1 - start) / step + 1), step};
}

slice slice_of(detail::slice_range range) {
  const index_t stop = range.start + range.count * range.step;
  return stop < 0 ? slice(range.start, _, range.step) : slice(range.start, stop, range.step);
}

TEST_CASE("overlays on a stencil over a padded operand match plain loops, in place too") {
  edges_at_random(2, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
    const detail::slice_range down = range_for(random, m), across = range_for(random, n);
    const index_t wall = random.below(m);
    const auto x = memory.place(std::array{m, n});
    const auto patch = memory.place(std::array{random.one_in(4) ? 1 : down.count, across.count});
    const auto row = memory.place(std::array{n});
    const auto out = random.one_in(4) ? memory.overlapping(x) : memory.place(std::array{m, n});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t k = 0; k < m * n; ++k) {
        const index_t i = k / n, j = k % n;
        memory.expected[out(i, j)] =
            i == wall ? memory.before[row(j)]
                      : (i > 0 ? memory.before[x(i - 1, j)] : 0) - (j + 1 < n ? memory.before[x(i, j + 1)] : 0);
      }
      for (index_t k = 0; k < down.count * across.count; ++k) {
        const index_t i = k / across.count, j = k % across.count;
        memory.expected[out(down.start + i * down.step, across.start + j * across.step)] =
            memory.before[patch(i, j)] + 1;
      }
    };
    const slice I(1, -1);
    const auto p = pad(memory[x], 1);
    seen.check(memory, expect, 0, outputs(memory[out]),
               overlay(overlay(p(I - 1, I) - p(I, I + 1), memory[row], wall - m), memory[patch] + 1, slice_of(down),
                       slice_of(across)));
  });
}

TEST_CASE("a correlation with a padded operand matches plain loops") {
  edges_at_random(3, [](dice& random, auto& memory, coverage& seen, index_t m, index_t n) {
    const index_t reach = random.below(6), length = 2 * reach + 1;
    const auto x = memory.place(std::array{m, n}), out = memory.place(std::array{m, n});
    const auto taps = memory.place(std::array{length});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t k = 0; k < m * n; ++k) {
        double& total = memory.expected[out(k / n, k % n)] = 0;
        for (index_t t = 0; t < length; ++t)
          total += memory.before[taps(t)] * memory.before[x(k / n, source_of(border::reflect, k % n + t - reach, n))];
      }
    };
    seen.check(memory, expect, 0, outputs(memory[out]),
               correlate(pad(memory[x], reach, axis<1>, pad_mode::reflect), memory[taps]));
  });
}

template <class Op>
void check_index32_form(const Op& op, index_t extent) {
  dice random(4);
  for (int trial = 0; trial < 3000; ++trial) {
    const index_t near = random.below(std::min<index_t>(extent, 9));
    const index_t i = trial % 3 == 0 ? near : trial % 3 == 1 ? extent - 1 - near : random.below(extent);
    CAPTURE(i, extent);
    REQUIRE(std::max(op.index32(static_cast<int>(i)), -1) == op(i));
  }
}

TEST_CASE("32-bit coordinates equal the full ones, up to the longest axis that takes them") {
  constexpr index_t most = std::numeric_limits<int>::max();
  for (const index_t extent : longs{1, 2, 3, 1000, 1 << 30, (1 << 30) + 1, most - 2}) {
    for (const index_t before : {index_t{0}, (most - extent) / 2, most - extent}) {
      CAPTURE(extent, before);
      check_index32_form(detail::clamp_op::of(extent, before), most);
      const index_t thin = std::min(before, extent - 1), padded = std::min(most, thin + 2 * extent - 1);
      check_index32_form(detail::mirror_op<false>::of(extent, thin), padded);
      check_index32_form(detail::mirror_op<true>::of(extent, thin), padded);
      check_index32_form(detail::wrap_op::of(extent, thin), padded);
      check_index32_form(detail::within_range_op{before, extent}, most);
      check_index32_form(detail::within_slice_op::of({before, (extent + 2) / 3, 3}), most);
      check_index32_form(detail::within_slice_op::of({before + extent - 1, extent, -1}), most);
    }
  }
}

}  // namespace
}  // namespace test
