// Maps, reductions, scans, transfers and the other algorithms on more elements than 32 bits can count. Plain kernels
// make the inputs and check every result, so that an index which wraps in Ingot cannot wrap in the check too.
#include <unistd.h>

#include <cstring>
#include <ingot/algorithm.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

using std::uint64_t;
using std::uint8_t;

constexpr index_t rows = 65540, columns = 65536, n = rows * columns;  // The last four rows lie past element 2^32.

// A prime, so that elements 2^31 or 2^32 apart differ.
constexpr index_t period = 251;

INGOT_FN uint8_t pattern(index_t i) { return static_cast<uint8_t>(i % period); }

/// The sum of the pattern's first `count` values.
INGOT_FN uint64_t pattern_sum(index_t count) {
  const index_t rest = count % period;
  return static_cast<uint64_t>(((count - rest) * (period - 1) + rest * (rest - 1)) / 2);
}
INGOT_FN uint64_t row_sum(index_t row) { return pattern_sum((row + 1) * columns) - pattern_sum(row * columns); }

constexpr unsigned blocks = 2048, threads = 256;

__global__ void write_pattern(uint8_t* out) {
  for (index_t i = blockIdx.x * threads + threadIdx.x; i < n; i += blocks * threads) out[i] = pattern(i);
}

template <class T, class Expected>
__global__ void count_wrong(const T* got, index_t count, Expected expected, uint64_t* total) {
  unsigned long long own = 0;
  for (index_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) own += got[i] != expected(i);
  if (own != 0) atomicAdd(reinterpret_cast<unsigned long long*>(total), own);
}

array<uint8_t, 2> patterned() {
  array<uint8_t, 2> made(rows, columns);
  write_pattern<<<blocks, threads, 0, current_stream()>>>(made.data());
  detail::check(cudaGetLastError(), "write_pattern");
  return made;
}

/// Counts the elements that differ from `expected(position)`. Then spoils them all, so that the next result in this
/// memory cannot pass by leaving some unwritten.
template <class T, int N, class Expected>
uint64_t wrong(array<T, N> got, const Expected& expected) {
  auto total = array<uint64_t, 0>::from(0);
  count_wrong<<<blocks, threads, 0, current_stream()>>>(got.data(), got.size(), expected, total.data());
  detail::check(cudaGetLastError(), "count_wrong");
  detail::check(cudaMemsetAsync(got.data(), 0xFF, static_cast<std::size_t>(got.size()) * sizeof(T), current_stream()),
                "cudaMemsetAsync");
  return total.item();
}

void need_device_memory(std::size_t gib) {
  trim_memory();
  if (memory_info().free < gib << 30) SKIP("needs " << gib << " GiB of free device memory");
}

TEST_CASE("maps reach past element 2^32", "[large]") {
  need_device_memory(13);
  const auto a = patterned();
  const auto plus_one = [] __device__(index_t i) { return pattern(i) + 1; };
  const auto mirrored = [] __device__(index_t i) { return pattern(n - 1 - i) + 1; };
  const auto transposed = [] __device__(index_t i) { return pattern(i % rows * columns + i / rows) + 1; };
  const auto rolled = [] __device__(index_t i) { return pattern((i + n - 5) % n); };
  const auto incremented = [](const view<const uint8_t, 2>& v) { return eval(v + 1); };
  CHECK(wrong(incremented(a), plus_one) == 0);
  CHECK(wrong(incremented(flip(a, axis<0, 1>)), mirrored) == 0);
  CHECK(wrong(incremented(transpose(a)), transposed) == 0);
  CHECK(wrong(eval(cast<uint8_t>(arange<index_t>(n) % period + 1)), plus_one) == 0);
  CHECK(wrong(eval(roll(reshape(a, -1), 5, axis<0>)), rolled) == 0);
}

TEST_CASE("reductions reach past element 2^32", "[large]") {
  need_device_memory(9);
  const auto a = patterned();
  const auto across = [] __device__(index_t row) { return row_sum(row); };
  const auto down = [] __device__(index_t column) {
    uint64_t total = 0;
    for (index_t i = column; i < n; i += columns) total += pattern(i);
    return total;
  };
  const auto mixed = [] __device__(index_t i) { return static_cast<uint8_t>(pattern(i) ^ row_sum(i / columns)); };
  CHECK(sum(a).item() == pattern_sum(n));
  CHECK(wrong(eval(sum(a, axis<1>)), across) == 0);
  CHECK(wrong(eval(sum(a, axis<0>)), down) == 0);
  CHECK(wrong(eval(a ^ cast<uint8_t>(sum(a, axis<1>, keepdims))), mixed) == 0);
}

TEST_CASE("scans reach past element 2^32", "[large]") {
  need_device_memory(38);
  const auto a = patterned();
  const auto through = [] __device__(index_t i) { return pattern_sum(i + 1); };
  const auto across = [] __device__(index_t i) { return pattern_sum(i + 1) - pattern_sum(i - i % columns); };
  CHECK(wrong(cumsum(a), through) == 0);
  CHECK(wrong(cumsum(a, axis<1>), across) == 0);

  auto columnwise = cumsum(a, axis<0>);
  const uint64_t* sums = columnwise.data();
  const auto down = [sums] __device__(index_t i) { return (i < columns ? 0 : sums[i - columns]) + pattern(i); };
  CHECK(wrong(std::move(columnwise), down) == 0);
}

struct add_bytes {
  INGOT_FN uint8_t operator()(uint8_t state, uint8_t x) const { return static_cast<uint8_t>(state + x); }
};

TEST_CASE("recurrences and segments reach past element 2^32", "[large]") {
  need_device_memory(9);
  const auto a = patterned();
  const auto across = [] __device__(index_t i) {
    return static_cast<uint8_t>(pattern_sum(i + 1) - pattern_sum(i - i % columns));
  };
  CHECK(wrong(eval(recurrence(add_bytes{}, uint8_t{0}, a, axis<1>)), across) == 0);

  const auto of_rows = [] __device__(index_t row) { return row_sum(row); };
  CHECK(wrong(eval(sum(reshape(a, -1), segments(arange<index_t>(rows + 1) * columns))), of_rows) == 0);
}

TEST_CASE("transfers reach past element 2^32", "[large]") {
  need_device_memory(13);
  if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < 4 * n) SKIP("needs 16 GiB of host memory");
  const auto a = patterned();
  const auto same = [] __device__(index_t i) { return pattern(i); };
  const auto mirrored = [] __device__(index_t i) { return pattern(n - 1 - i); };
  const auto has_pattern = [](const host_array<uint8_t, 2>& h) {
    for (index_t i = 0; i < period; ++i) {
      if (h.at(0, i) != pattern(i)) return false;
    }
    return std::memcmp(h.data(), h.data() + period, n - period) == 0;
  };

  SECTION("within a device") { CHECK(wrong(a.to(current_device()), same) == 0); }
  SECTION("through pageable memory") {
    const auto h = to_host(a);
    CHECK(has_pattern(h));
    CHECK(wrong(to_device(h), same) == 0);
  }
  SECTION("through pinned memory, whole and with strides") {
    auto h = pinned<uint8_t>(a.shape());
    copy(h, a);
    CHECK(has_pattern(h));
    array<uint8_t, 2> back(a.shape());
    copy(back, flip(h, axis<0, 1>));
    CHECK(wrong(std::move(back), mirrored) == 0);
    copy(flip(h, axis<0, 1>), a);
    CHECK(wrong(to_device(h), mirrored) == 0);
  }
}

TEST_CASE("the other algorithms reach past element 2^32", "[large]") {
  need_device_memory(42);
  using bytes = std::vector<uint8_t>;
  array<uint8_t, 1> a = zeros<uint8_t>(n);
  const auto places = array<index_t, 1>::from({1, (index_t{1} << 31) + 5, n - 3});
  put(a, places, array<uint8_t, 1>::from({9, 7, 5}));
  CHECK(values(compress(a, a > 0)) == bytes{9, 7, 5});
  CHECK(values(flatnonzero(a)) == values(places));
  CHECK(values(bincount(a)) == longs{n - 3, 0, 0, 0, 0, 1, 0, 1, 0, 1});
  const auto sorted = sort(a);
  CHECK(values(sorted(slice(-4, _))) == bytes{0, 5, 7, 9});
  CHECK(searchsorted(sorted, 6).item() == n - 2);
}

}  // namespace
}  // namespace test
