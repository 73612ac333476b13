// The log of writes against a time for every element.
#include <catch2/catch_test_macros.hpp>
#include <ingot/core/write_log.hpp>
#include <random>

namespace ingot::detail {
namespace {

element_set run_of(index_t first, index_t count, index_t step) {
  element_set elements{4 * first, 4};
  elements.add_axis(count, 4 * step);
  return elements;
}

}  // namespace

TEST_CASE("a log finds exactly the elements that were written after a time") {
  std::mt19937 random(3);
  const auto below = [&](index_t end) { return static_cast<index_t>(random() % static_cast<unsigned>(end)); };
  for (int trial = 0; trial < 200; ++trial) {
    write_log log;
    tick written[200]{}, now = 0;
    for (int march = 0; march < 60; ++march) {
      const index_t first = 60 + below(40), count = 1 + below(3), step = 1 + below(4), move = below(21) - 10;
      for (index_t k = 0, writes = 1 + below(5), pace = 1 + below(2); k < writes; ++k) {
        log.add(run_of(first + k * move, count, step), now += pace);
        for (index_t i = 0; i < count; ++i) written[first + k * move + i * step] = now;
      }
      const index_t start = 20 + below(120), spacing = 1 + below(9);
      const tick since = below(now + 1);
      REQUIRE(log.meets(run_of(start, 2, spacing), since) ==
              (written[start] > since || written[start + spacing] > since));
    }
  }
}

TEST_CASE("a log stays short over many rows and many steps") {
  write_log rows, walls;
  tick now = 0;
  for (index_t row = 0; row < 10'000; ++row) rows.add(run_of(row * 8, 8, 1), ++now);
  CHECK(rows.entries() == 1);
  for (int step = 0; step < 10'000; ++step) {
    for (const index_t row : {0, 99, 7}) walls.add(run_of(row * 8, 8, 1), ++now);
  }
  CHECK(walls.entries() < 64);
}

}  // namespace ingot::detail
