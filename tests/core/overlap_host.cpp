// The overlap test against the sets of bytes that it reasons about.
#include <catch2/catch_test_macros.hpp>
#include <ingot/core/overlap.hpp>
#include <random>
#include <set>

namespace {

using ingot::index_t;

struct random_view {
  explicit random_view(std::mt19937& random)
      : element(index_t{1} << random() % 3), address(element * static_cast<index_t>(random() % 40)) {
    for (int a = 0; a < 3; ++a) {
      extent[a] = 1 + static_cast<index_t>(random() % 4);
      stride[a] = element * (static_cast<index_t>(random() % 31) - 15);
    }
    for (index_t i = 0; i < size(); ++i) {
      const index_t first = address + i % extent[0] * stride[0] + i / extent[0] % extent[1] * stride[1] +
                            i / extent[0] / extent[1] * stride[2];
      for (index_t k = 0; k < element; ++k) bytes.insert(first + k);
    }
  }

  index_t size() const { return extent[0] * extent[1] * extent[2]; }
  ingot::detail::footprint footprint() const { return {address, element, 3, extent, stride}; }

  index_t element, address, extent[3]{}, stride[3]{};
  std::set<index_t> bytes;
};

TEST_CASE("the overlap test is exact when it may search, and never misses an overlap when it may not") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const random_view a(random), b(random);
    bool shared = false;
    for (const index_t byte : a.bytes) shared = shared || b.bytes.contains(byte);
    REQUIRE(may_overlap(a.footprint(), b.footprint(), ingot::detail::thorough_search) == shared);
    REQUIRE(may_overlap(a.footprint(), b.footprint(), 1) >= shared);
    REQUIRE(overlaps_itself(a.footprint()) == (static_cast<index_t>(a.bytes.size()) < a.size() * a.element));
  }
}

}  // namespace
