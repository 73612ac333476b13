// Kinds of statement on which fixed costs and instructions weigh more than memory does.
#include "harness.hpp"

namespace bench {
namespace {

constexpr int block_threads = 256, most_blocks = 1024;

/// The vectors of conjugate gradients on a grid with a border of zeros.
struct gradients {
  index_t side;
  double *x, *r, *p, *ap;
  double *curvature, *squares, *next_squares;
  double* partials;
  unsigned* arrived;

  template <class Visit>
  __device__ void for_each_cell(const Visit& visit) const {
    const auto n = static_cast<unsigned>(side);
    for (unsigned k = blockIdx.x * block_threads + threadIdx.x; k < n * n; k += gridDim.x * block_threads)
      visit(index_t{k / n + 1} * (side + 2) + k % n + 1);
  }

  __device__ double laplacian(const double* u, index_t k) const {
    return 4 * u[k] - u[k - 1] - u[k + 1] - u[k - side - 2] - u[k + side + 2];
  }

  /// The last block to arrive adds up the blocks' sums.
  __device__ void add_up(double own, double* total) const {
    own = block_sum(own);
    bool last = false;
    if (threadIdx.x == 0) {
      partials[blockIdx.x] = own;
      __threadfence();
      last = atomicInc(arrived, gridDim.x - 1) == gridDim.x - 1;
    }
    if (__syncthreads_or(static_cast<int>(last)) == 0) return;
    own = 0;
    for (unsigned k = threadIdx.x; k < gridDim.x; k += block_threads) own += __ldcg(partials + k);
    own = block_sum(own);
    if (threadIdx.x == 0) *total = own;
  }

  static __device__ double block_sum(double own) {
    __shared__ double of_warps[block_threads / 32];
    for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0U, own, distance);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = own;
    __syncthreads();
    own = 0;
    for (const double part : of_warps) own += part;
    return own;
  }
};

__global__ void apply_kernel(gradients g) {
  double own = 0;
  g.for_each_cell([&](index_t k) { own += g.p[k] * (g.ap[k] = g.laplacian(g.p, k)); });
  g.add_up(own, g.curvature);
}

__global__ void update_kernel(gradients g) {
  const double step = *g.squares / *g.curvature;
  double own = 0;
  g.for_each_cell([&](index_t k) {
    g.x[k] += step * g.p[k];
    const double residual = g.r[k] -= step * g.ap[k];
    own += residual * residual;
  });
  g.add_up(own, g.next_squares);
}

__global__ void turn_kernel(gradients g) {
  const double kept = *g.next_squares / *g.squares;
  g.for_each_cell([&](index_t k) { g.p[k] = g.r[k] + kept * g.p[k]; });
}

}  // namespace

/// 200 iterations in a graph, as three statements or as three plain kernels.
void corners_conjugate_gradients(benchmark::State& state) {
  const index_t side = state.range(0);
  const bool plain = state.range(1) != 0;
  const slice i(1, -1);
  device_array<double, 2> b = zeros<double>(side + 2, side + 2), x = b, r = b, p = b, ap = b;
  b(i, i) = input<double>(side, side);
  auto curvature = output<double>(), even = output<double>(), odd = output<double>();
  auto partials = output<double>(most_blocks);
  device_array<unsigned, 1> arrived = zeros<unsigned>(1);
  const gradients first{side,        x.data(),   r.data(),        p.data(),      ap.data(), curvature.data(),
                        even.data(), odd.data(), partials.data(), arrived.data()};
  const auto blocks = static_cast<unsigned>(std::min<index_t>(side * side / block_threads, most_blocks));

  const auto iterate = [&](device_array<double, 0>& squares, device_array<double, 0>& next) {
    if (plain) {
      gradients own = first;
      if (&squares == &odd) std::swap(own.squares, own.next_squares);
      for (auto* kernel : {apply_kernel, update_kernel, turn_kernel})
        kernel<<<blocks, block_threads, 0, current_stream()>>>(own);
      return;
    }
    const auto applied = 4 * p(i, i) - p(i, i - 1) - p(i, i + 1) - p(i - 1, i) - p(i + 1, i);
    assign(outputs(ap(i, i), curvature), applied, sum(p(i, i) * applied));
    const auto residual = r - squares / curvature * ap;
    assign(outputs(x, r, next), x + squares / curvature * p, residual, sum(residual * residual));
    p = r + next / squares * p;
  };
  const graph solve = capture([&] {
    assign(outputs(x, r, p, even), 0 * b, b, b, sum(b * b));
    for (int k = 0; k < 100; ++k) iterate(even, odd), iterate(odd, even);
  });

  const double* pb = b.data();
  const auto wrong = [=] __device__(index_t cell) {
    const index_t k = (cell / side + 1) * (side + 2) + cell % side + 1;
    return first.x[k] == 0 ||
           differs(first.r[k], pb[k] - first.laplacian(first.x, k), static_cast<double>(side * side));
  };
  measure(state, {0, [&] { solve.launch(); }, [&] { return sum_of(side * side, wrong); }, false});
}
BENCHMARK(corners_conjugate_gradients)
    ->ArgNames({"side", "plain"})
    ->ArgsProduct({{256, 1024}, {0, 1}})
    ->Apply(in_batches);

/// Beside `column_mean`, which reads the same matrix.
void corners_vector_times_matrix(benchmark::State& state) {
  constexpr index_t rows = 65536, columns = 4096;
  const auto a = input<float>(rows, columns);
  const auto v = input<float>(rows);
  auto y = output<float>(columns);
  const float *pa = a.data(), *pv = v.data(), *py = y.data();
  const auto sums =
      sums_of(columns, rows, [=] __device__(index_t c, index_t r) { return double{pv[r]} * pa[r * columns + c]; });
  const double* psums = sums.data();
  const auto wrong = [=] __device__(index_t c) { return differs(py[c], psums[c]); };
  const auto run = [&] { y = sum(v(_, newaxis) * a, axis<0>); };
  measure(state, {4.0 * rows * columns, run, [&] { return sum_of(columns, wrong); }});
}
INGOT_BENCHMARK(corners_vector_times_matrix);

void corners_small_filter(benchmark::State& state) {
  constexpr index_t side = 8192;
  const index_t taps = state.range(0), kept = side + 1 - taps;
  const auto image = input<float>(side, side), weights = input<float>(taps, taps);
  auto out = output<float>(kept, kept);
  const float *pimage = image.data(), *pweights = weights.data(), *pout = out.data();
  const auto wrong = [=] __device__(index_t k) {
    double truth = 0;
    for (index_t t = 0; t < taps * taps; ++t)
      truth += double{pweights[t]} * pimage[(k / kept + t / taps) * side + k % kept + t % taps];
    return differs(pout[k], truth);
  };
  const auto run = [&] { out = correlate(image, weights); };
  measure(state, {8.0 * side * side, run, [&] { return sum_of(kept * kept, wrong); }});
}
BENCHMARK(corners_small_filter)->Arg(3)->Arg(5)->Apply(in_batches);

/// Few widths are a whole number of sectors.
void corners_centre_columns(benchmark::State& state) {
  const index_t columns = state.range(0), rows = (index_t{1} << 27) / columns;
  const auto x = input<float>(rows, columns);
  auto y = output<float>(rows, columns);
  const float *px = x.data(), *py = y.data();
  const auto totals = sums_of(columns, rows, [=] __device__(index_t c, index_t r) { return px[r * columns + c]; });
  const double* t = totals.data();
  const auto wrong = [=] __device__(index_t k) {
    return differs(py[k], px[k] - t[k % columns] / static_cast<double>(rows), 1);
  };
  const auto run = [&] { y = x - mean(x, axis<0>); };
  measure(state, {12.0 * static_cast<double>(x.size()), run, [&] { return sum_of(y.size(), wrong); }});
}
BENCHMARK(corners_centre_columns)->Arg(33)->Arg(1001)->Apply(in_batches);

void corners_small_transposes(benchmark::State& state) {
  constexpr index_t count = 1 << 22, order = 5, cells = order * order;
  const auto x = input<float>(count, order, order);
  auto y = output<float>(count, order, order);
  const float *px = x.data(), *py = y.data();
  const auto wrong = [=] __device__(index_t k) {
    return py[k] != px[k / cells * cells + k % order * order + k % cells / order];
  };
  const auto run = [&] { y = matrix_transpose(x); };
  measure(state, {8.0 * count * cells, run, [&] { return sum_of(count * cells, wrong); }});
}
INGOT_BENCHMARK(corners_small_transposes);

}  // namespace bench
