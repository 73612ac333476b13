// Reductions that read each element many times, against plain loops. Each case fails unless it reaches its tiled
// kernel.
#include "support/coverage.hpp"

namespace test {
namespace {

constexpr int trials = on_device ? 100 : small_trials;

TEST_CASE("products of matrices match plain loops, in tiles") {
  dice random(1);
  coverage seen;
  for (int trial = 0; trial < trials; ++trial) {
    arena<float> memory(random, random.one_in(2));
    const index_t most = on_device ? 200 : 20;
    const index_t rows = 1 + random.below(most), columns = 1 + random.below(most), depth = 1 + random.below(most);
    const auto a = memory.place(std::array{rows, depth});
    const auto b = memory.place(std::array{columns, depth});
    const auto out = memory.place(std::array{rows, columns});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < rows * columns; ++i) {
        double total = 0;
        for (index_t k = 0; k < depth; ++k)
          total += memory.before[a(i / columns, k)] * memory.before[b(i % columns, k)];
        memory.expected[out(i / columns, i % columns)] = total;
      }
    };
    seen.check(memory, expect, 0, outputs(memory[out]), sum(memory[a](_, newaxis) * memory[b], axis<2>));
  }
  CHECK(seen.missing({detail::outer_tiled}, {exchange::none}) == "");
}

TEST_CASE("small filters match plain loops, with their tiles along either axis") {
  dice random(3);
  coverage seen;
  for (int trial = 0; trial < trials; ++trial) {
    arena<float> memory(random, random.one_in(2));
    const index_t most = on_device ? 300 : 20;
    const index_t rows = 1 + random.below(most), columns = 1 + random.below(most);
    const index_t high = 1 + random.below(random.one_in(2) ? 3 : 9), wide = 2 + random.below(random.one_in(2) ? 3 : 9);
    const auto image = memory.place(std::array{rows + high - 1, columns + wide - 1});
    const auto weights = memory.place(std::array{high, wide});
    const auto out = memory.place(std::array{rows, columns});
    const auto expect = [&] {
      memory.fill(1);
      for (index_t i = 0; i < rows * columns; ++i) {
        double total = 0;
        for (index_t y = 0; y < high; ++y) {
          for (index_t x = 0; x < wide; ++x)
            total += memory.before[image(i / columns + y, i % columns + x)] * memory.before[weights(y, x)];
        }
        memory.expected[out(i / columns, i % columns)] = total;
      }
    };
    seen.check(memory, expect, 0, outputs(memory[out]), correlate(memory[image], memory[weights]));
  }
  CHECK(seen.missing({detail::outer_windows}, {exchange::none}) == "");
}

// The lanes of a tile that lie past the last result add up other elements, and must not be taken for bad indices.
TEST_CASE("sums of windows match plain loops and serve as indices, in diagonal tiles") {
  dice random(2);
  coverage seen;
  for (int trial = 0; trial < trials; ++trial) {
    arena<int> memory(random, random.one_in(2));
    const index_t count = 20 + random.below(on_device ? 5000 : 100), width = 3 + random.below(20);
    const auto x = memory.place(std::array{count + width - 1});
    const auto table = memory.place(std::array{index_t{2}});
    const auto out = memory.place(std::array{count});
    const auto expect = [&] {
      memory.fill(1);
      // Any `width` neighbours add up to 1, and most other sets of them to something far larger.
      for (index_t i = 0; i < x.extent[0]; ++i)
        memory.before[x(i)] = i % width == 0 ? static_cast<double>(1 - 100 * (width - 1)) : 100;
      memory.upload();
      for (index_t i = 0; i < count; ++i) memory.expected[out(i)] = memory.before[table(1)];
    };
    seen.check(memory, expect, 0, outputs(memory[out]),
               take(memory[table], sum(sliding_window_view(memory[x], {width}), axis<1>)));
  }
  CHECK(seen.missing({detail::outer_windows}, {exchange::none}) == "");
}

}  // namespace
}  // namespace test
