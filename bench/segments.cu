// Sums over segments, and sparse matrices in CSR form times a vector, with rows of like lengths and of very unlike
// ones.
#include <random>

#include "harness.hpp"

namespace bench {

/// The lengths are from 0 to twice the argument.
void segments_sum(benchmark::State& state) {
  constexpr int rows = 1 << 27;
  const auto longest = static_cast<int>(2 * state.range(0));
  std::minstd_rand random(2);  // NOLINT(bugprone-random-generator-seed)
  std::vector<int> offsets{0};
  while (offsets.back() + longest <= rows)
    offsets.push_back(offsets.back() + static_cast<int>(random()) % (longest + 1));
  const index_t count = std::ssize(offsets) - 1;
  const auto starts = device_array<int, 1>::from(offsets, count + 1);
  const auto x = input<float>(rows);
  auto y = output<float>(count);
  const int* start = starts.data();
  const float *px = x.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t s) {
    double truth = 0;
    for (index_t k = start[s]; k < start[s + 1]; ++k) truth += px[k];
    return differs(got[s], truth);
  };
  const auto run = [&] { y = sum(x, segments(starts)); };
  measure(state, {4.0 * rows + 8.0 * static_cast<double>(count), run, [&] { return sum_of(count, wrong); }, false});
}

/// Row `r` has `length_of(r)` entries, in random columns of 2 million.
void sparse_product(benchmark::State& state, index_t rows, const std::function<int(index_t)>& length_of) {
  constexpr int width = 2'000'000;
  std::vector<int> offsets{0};
  for (index_t r = 0; r < rows; ++r) offsets.push_back(offsets.back() + length_of(r));
  const index_t entries = offsets.back();
  const auto row_starts = device_array<int, 1>::from(offsets, rows + 1);
  const device_array<int, 1> columns = random_generator(7).integers<int>(0, width, entries);
  const auto values = input<double>(entries), x = input<double>(width);
  auto y = output<double>(rows);
  const auto run = [&] { y = sum(values * take(x, columns), segments(row_starts)); };

  const int *starts = row_starts.data(), *column = columns.data();
  const double *a = values.data(), *px = x.data(), *got = y.data();
  const auto term = [=] __device__(index_t k) { return a[k] * px[column[k]]; };
  // One thread would take too long over the longest row.
  index_t longest = 0;
  const auto length = [&](index_t r) {
    return offsets[static_cast<std::size_t>(r) + 1] - offsets[static_cast<std::size_t>(r)];
  };
  for (index_t r = 1; r < rows; ++r) longest = length(r) > length(longest) ? r : longest;
  const double longest_sum = sum_of(length(longest), [=] __device__(index_t k) { return term(starts[longest] + k); });
  const auto wrong = [=] __device__(index_t r) {
    if (r == longest) return differs(got[r], longest_sum);
    double truth = 0;
    for (index_t k = starts[r]; k < starts[r + 1]; ++k) truth += term(k);
    return differs(got[r], truth);
  };
  const auto bytes = static_cast<double>(12 * entries + 12 * rows + 8 * x.size());
  measure(state, {bytes, run, [&] { return sum_of(rows, wrong); }, false});
}

void segments_sparse_product(benchmark::State& state) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  sparse_product(state, 2'000'000, [&](index_t) { return static_cast<int>(random() % 55); });
}

/// As many entries. One row has half of them, and seven rows in eight have none.
void segments_skewed_product(benchmark::State& state) {
  constexpr index_t rows = 4'000'000;
  sparse_product(state, rows, [](index_t r) { return r == rows / 3 ? 27'000'000 : r % 8 == 0 ? 54 : 0; });
}

INGOT_BENCHMARK(segments_sum)->Arg(64)->Arg(1000);
INGOT_BENCHMARK(segments_sparse_product);
INGOT_BENCHMARK(segments_skewed_product);

}  // namespace bench
