// Small programs that are bound by gathers, windows or overlaps, each written from its mathematics.
#include "harness.hpp"

namespace bench {

__global__ void relax_through(int* d, index_t n, index_t k) {
  const index_t at = index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at < n * n) d[at] = ::min(d[at], d[at / n * n + k] + d[k * n + at % n]);
}

void everyday_floyd_warshall(benchmark::State& state) {
  constexpr index_t n = 2800;
  const device_array<int, 2> lengths = cast<int>((input<float>(n, n) - 0.5) * 10000) + 1;
  auto d = lengths, plain = lengths;
  const auto run = [&] {
    copy(d, lengths);
    for (index_t k = 0; k < n; ++k) d = minimum(d, d(_, k, newaxis) + d(k));
  };
  // No length is negative, so a step leaves its own row and column as they are.
  for (index_t k = 0; k < n; ++k) relax_through<<<(n * n + 255) / 256, 256, 0, current_stream()>>>(plain.data(), n, k);
  const int *got = d.data(), *truth = plain.data();
  const auto wrong = [=] __device__(index_t i) { return got[i] != truth[i]; };
  measure(state, {0, run, [&] { return sum_of(n * n, wrong); }, false});
}

void everyday_radial_bins(benchmark::State& state) {
  constexpr index_t n = 1'000'000, bins = 1000;
  const auto radius = input<double>(n), value = input<double>(n);
  const device_array<double, 1> edges = linspace<double>(0.5, 1.5, bins + 1);
  auto means = output<double>(bins);
  const auto run = [&] {
    auto inside = (edges(slice(0, -1), newaxis) <= radius) & (radius < edges(slice(1, _), newaxis));
    means = sum(where(inside, value, 0), axis<1>) / sum(inside, axis<1>);
  };
  const double *r = radius.data(), *v = value.data(), *e = edges.data(), *got = means.data();
  const auto totals = sums_of(2 * bins, n, [=] __device__(index_t g, index_t i) {
    return e[g / 2] <= r[i] && r[i] < e[g / 2 + 1] ? (g % 2 == 0 ? v[i] : 1) : 0;
  });
  const double* t = totals.data();
  const auto wrong = [=] __device__(index_t b) { return differs(got[b], t[2 * b] / t[2 * b + 1]); };
  measure(state, {0, run, [&] { return sum_of(bins, wrong); }});
}

void everyday_convolution(benchmark::State& state) {
  constexpr index_t images = 8, side = 256, colours = 3, width = 20, filters = 16, kept = side - width + 1;
  const auto x = input<float>(images, side, side, colours), w = input<float>(width, width, colours, filters);
  auto y = output<float>(images, kept, kept, filters);
  const auto run = [&] {
    const auto windows = sliding_window_view(sliding_window_view(x, width, axis<1>), width, axis<2>);
    y = sum(windows(ellipsis, newaxis) * transpose(w, axis<2, 0, 1, 3>), axis<3, 4, 5>);
  };
  const float *px = x.data(), *pw = w.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t i) {
    const index_t at = i / filters, corner = (at / (kept * kept) * side + at / kept % kept) * side + at % kept;
    double truth = 0;
    for (index_t k = 0; k < width * width * colours; ++k)
      truth += double{px[(corner + k / (width * colours) * side) * colours + k % (width * colours)]} *
               pw[k * filters + i % filters];
    return differs(got[i], truth);
  };
  measure(state, {0, run, [&] { return sum_of(y.size(), wrong); }});
}

void everyday_fir(benchmark::State& state) {
  constexpr index_t n = 1 << 25, length = 64;
  const auto x = input<float>(n), taps = input<float>(length);
  auto y = output<float>(n - length + 1);
  const auto run = [&] { y = sum(sliding_window_view(x, length, axis<0>) * taps, axis<1>); };
  const float *px = x.data(), *pt = taps.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t i) {
    double truth = 0;
    for (index_t k = 0; k < length; ++k) truth += double{px[i + k]} * pt[k];
    return differs(got[i], truth);
  };
  measure(state, {8.0 * n, run, [&] { return sum_of(y.size(), wrong); }});
}

constexpr index_t planes = 48, height = 1080, width = 1920;

/// A plane's value at a point that is not in its last row or column.
__device__ double bilinear(const float* plane, double down, double across) {
  const auto row = static_cast<index_t>(down), column = static_cast<index_t>(across);
  const float* corner = plane + row * width + column;
  const double s = down - static_cast<double>(row), t = across - static_cast<double>(column);
  return (1 - s) * ((1 - t) * corner[0] + t * corner[1]) + s * ((1 - t) * corner[width] + t * corner[width + 1]);
}

void everyday_resize(benchmark::State& state) {
  constexpr index_t rows = height * 2 / 3, columns = width * 2 / 3;
  const auto x = input<float>(planes, height, width);
  auto y = output<float>(planes, rows, columns);
  const auto run = [&] {
    auto down = arange<float>(rows) * 1.5 + 0.25, across = arange<float>(columns) * 1.5 + 0.25;
    auto row = cast<int>(down), column = cast<int>(across);
    auto s = (down - floor(down))(_, newaxis);
    auto t = across - floor(across);
    auto wide = (1 - t) * take(x, column, axis<2>) + t * take(x, column + 1, axis<2>);
    y = (1 - s) * take(wide, row, axis<1>) + s * take(wide, row + 1, axis<1>);
  };
  const float *px = x.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t i) {
    const auto at = [](index_t k) { return static_cast<double>(k) * 1.5 + 0.25; };
    return differs(got[i],
                   bilinear(px + i / (rows * columns) * height * width, at(i / columns % rows), at(i % columns)));
  };
  measure(state, {4.0 * static_cast<double>(x.size() + y.size()), run, [&] { return sum_of(y.size(), wrong); }});
}

void everyday_warp(benchmark::State& state) {
  const auto x = input<float>(planes, height * width);
  const device_array<float, 2> down = arange<float>(height)(_, newaxis) * 0.99 + input<float>(height, width);
  const device_array<float, 2> across = arange<float>(width) * 0.99 + input<float>(height, width);
  auto y = output<float>(planes, height, width);
  const auto run = [&] {
    auto s = down - floor(down), t = across - floor(across);
    auto corner = cast<int>(down) * width + cast<int>(across);
    const auto at = [&](index_t offset) { return take(x, corner + offset, axis<1>); };
    y = (1 - s) * ((1 - t) * at(0) + t * at(1)) + s * ((1 - t) * at(width) + t * at(width + 1));
  };
  const float *px = x.data(), *pd = down.data(), *pa = across.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t i) {
    const index_t point = i % (height * width);
    return differs(got[i], bilinear(px + (i - point), pd[point], pa[point]));
  };
  measure(state, {8.0 * static_cast<double>(x.size()), run, [&] { return sum_of(y.size(), wrong); }});
}

INGOT_BENCHMARK(everyday_floyd_warshall);
INGOT_BENCHMARK(everyday_radial_bins);
INGOT_BENCHMARK(everyday_convolution);
INGOT_BENCHMARK(everyday_fir);
INGOT_BENCHMARK(everyday_resize);
INGOT_BENCHMARK(everyday_warp);

}  // namespace bench
