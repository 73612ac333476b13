// The transforms and solvers, each against direct calls of cuFFT, cuSOLVER or cuBLAS on the same data. Ingot's times
// include allocating its results and workspace. The direct calls have theirs ready, but copy an input that the library
// would overwrite, and scale an inverse transform. Fails if the results differ.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <ingot/fft.hpp>
#include <ingot/linalg.hpp>

namespace {

using namespace ingot;
using matrix = device_array<double, 2>;
using column = device_array<double, 1>;
using call = std::function<void()>;

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
constexpr cublasFillMode_t upper = CUBLAS_FILL_MODE_UPPER;

random_generator rng(1);
cublasHandle_t blas = nullptr;
cusolverDnHandle_t solver = nullptr;

/// Takes the status of any of the libraries.
void ok(int status, int line = __builtin_LINE()) {
  if (status != 0) throw std::runtime_error(detail::text("status ", status, " at line ", line));
}

/// Symmetric and positive definite, so that both sides see one matrix whatever the order of its elements.
matrix symmetric(index_t n) {
  const matrix u = rng.uniform<double>(n, n);
  return (u + transpose(u)) / (2 * n) + 2 * eye<double>(n);
}

column random_column(index_t n) { return rng.uniform<double>(n); }

template <class T>
void copy_elements(T* to, const T* from, index_t count) {
  ok(cudaMemcpyAsync(to, from, static_cast<std::size_t>(count) * sizeof(T), cudaMemcpyDeviceToDevice, nullptr));
}

/// Compares the first values of two results.
template <class T, int N, int M>
void require_same(const device_array<T, N>& ours, const device_array<T, M>& direct, index_t count = 4096) {
  using real = detail::real_t<T>;
  const auto first = [&](const T* data) {
    std::vector<real> values(static_cast<std::size_t>(std::min(count, ours.size())));
    ok(cudaMemcpy(values.data(), data, values.size() * sizeof(real), cudaMemcpyDeviceToHost));
    return values;
  };
  const std::vector<real> found = first(ours.data());
  const std::vector<real> expected = first(direct.data());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!(std::abs(found[i] - expected[i]) <= (sizeof(real) == 4 ? 1e-2 : 1e-9) * (1 + std::abs(expected[i]))))
      throw std::runtime_error(detail::text("value ", i, " is ", found[i], " instead of ", expected[i]));
  }
}

/// Reports the median times. The two sides' batches of calls alternate, so that both see the same clock speeds.
template <class Ours>
void measure(benchmark::State& state, int calls, const Ours& ours, const call& direct) {
  const call sides[] = {[&] { static_cast<void>(ours()); }, direct};
  std::vector<double> times[2];
  event start;
  event stop;
  while (state.KeepRunning()) {
    for (const int side : {0, 1}) {
      start.record();
      for (int i = 0; i < calls; ++i) sides[side]();
      stop.record();
      times[side].push_back(static_cast<double>(elapsed_ms(start, stop)) / calls);
    }
    state.SetIterationTime(times[0].back() / 1e3);
  }
  for (std::vector<double>& list : times) std::sort(list.begin(), list.end());
  const std::size_t middle = times[0].size() / 2;
  state.counters["ms"] = times[0][middle];
  state.counters["direct_ms"] = times[1][middle];
  state.counters["ratio"] = times[0][middle] / times[1][middle];
}

/// A matrix and a right side, with all that the direct calls write.
struct problem {
  explicit problem(int order) : n(order), a(symmetric(n)), b(random_column(n)), factors(n, n), x(n), integers(n + 1) {}

  void reserve(int elements) { room = (workspace = column(room_size = std::max(elements, 1))).data(); }
  void load_matrix() const { copy_elements(f, source, index_t{n} * n); }
  void load_side() const { copy_elements(solution, side, n); }

  void prepare_lu() {
    ok(cusolverDnDgetrf_bufferSize(solver, n, n, f, n, &room_size));
    reserve(room_size);
  }
  void factor_lu() const {
    load_matrix();
    ok(cusolverDnDgetrf(solver, n, n, f, n, room, pivots, info));
  }
  void solve_lu(double* sides, int count) const {
    ok(cusolverDnDgetrs(solver, CUBLAS_OP_N, n, count, f, n, pivots, sides, n, info));
  }

  int n;
  const matrix a;
  const column b;
  matrix factors;
  column x, workspace;
  device_array<int, 1> integers;
  const double* source = a.data();
  const double* side = b.data();
  double* f = factors.data();
  double* solution = x.data();
  int* info = integers.data();
  int* pivots = info + 1;
  double* room = nullptr;
  int room_size = 0;
};

void triangular_solve(benchmark::State& state) {
  const problem p(16'000);
  const call direct = [&] {
    p.load_side();
    ok(cublasDtrsv(blas, upper, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, p.n, p.source, p.n, p.solution, 1));
  };
  const auto ours = [&] { return solve_triangular(p.a, p.b, triangle::lower); };
  direct();
  require_same(ours(), p.x, p.n);
  measure(state, 5, ours, direct);
}

void solve_one(benchmark::State& state) {
  problem p(static_cast<int>(state.range(0)));
  p.prepare_lu();
  const call direct = [&] {
    p.factor_lu();
    p.load_side();
    p.solve_lu(p.solution, 1);
  };
  const auto ours = [&] { return solve(p.a, p.b); };
  direct();
  require_same(ours(), p.x);
  measure(state, 3, ours, direct);
}

void solve_factored(benchmark::State& state) {
  problem p(8192);
  p.prepare_lu();
  p.factor_lu();
  const call direct = [&] {
    p.load_side();
    p.solve_lu(p.solution, 1);
  };
  const auto factors = lu_factor(p.a);
  const auto ours = [&] { return lu_solve(factors, p.b); };
  direct();
  require_same(ours(), p.x);
  measure(state, 5, ours, direct);
}

void inverse(benchmark::State& state) {
  problem p(4096);
  p.prepare_lu();
  const matrix identity = eye<double>(p.n);
  matrix result(p.n, p.n);
  const call direct = [&, from = identity.data(), to = result.data()] {
    p.factor_lu();
    copy_elements(to, from, result.size());
    p.solve_lu(to, p.n);
  };
  const auto ours = [&] { return inv(p.a); };
  direct();
  require_same(ours(), result);
  measure(state, 2, ours, direct);
}

void solve_batch(benchmark::State& state) {
  constexpr int count = 1 << 15;
  const auto n = static_cast<int>(state.range(0));
  const device_array<double, 3> a = broadcast_to(symmetric(n), count, n, n);
  const column b = random_column(count * n);
  device_array<double, 3> factors(a.shape());
  column x(b.size());
  device_array<int, 1> integers(count * (n + 1));
  double* f = factors.data();
  double* solutions = x.data();
  std::vector<std::intptr_t> addresses;
  addresses.reserve(2 * count);
  for (index_t k = 0; k < 2 * count; ++k)
    addresses.push_back(reinterpret_cast<std::intptr_t>(k < count ? f + k * n * n : solutions + (k - count) * n));
  const auto list = device_array<std::intptr_t, 1>::from(addresses);
  const call direct = [&, starts = reinterpret_cast<double* const*>(list.data()), info = integers.data(),
                       source = a.data(), sides = b.data()] {
    int bad_argument = 0;
    copy_elements(f, source, a.size());
    copy_elements(solutions, sides, b.size());
    ok(cublasDgetrfBatched(blas, n, starts, n, info + count, info, count));
    ok(cublasDgetrsBatched(blas, CUBLAS_OP_N, n, 1, starts, n, info + count, starts + count, n, &bad_argument, count));
  };
  const auto ours = [&] { return solve(a, reshape(b, count, n, 1)); };
  direct();
  require_same(ours(), x);
  measure(state, 5, ours, direct);
}

/// Row-major, the lower factor is cuSOLVER's upper one. The argument says whether the direct call makes its lower one.
void cholesky_one(benchmark::State& state) {
  problem p(8192);
  const cublasFillMode_t part = state.range(0) != 0 ? lower : upper;
  ok(cusolverDnDpotrf_bufferSize(solver, part, p.n, p.f, p.n, &p.room_size));
  p.reserve(p.room_size);
  const call direct = [&] {
    p.load_matrix();
    ok(cusolverDnDpotrf(solver, part, p.n, p.f, p.n, p.room, p.room_size, p.info));
  };
  const auto ours = [&] { return cholesky(p.a); };
  direct();
  require_same(ours(), p.factors, 1);
  measure(state, 3, ours, direct);
}

void qr_one(benchmark::State& state) {
  problem p(4096);
  matrix r(p.n, p.n);
  int sizes[2]{};
  ok(cusolverDnDgeqrf_bufferSize(solver, p.n, p.n, p.f, p.n, sizes));
  ok(cusolverDnDorgqr_bufferSize(solver, p.n, p.n, p.n, p.f, p.n, p.solution, sizes + 1));
  p.reserve(std::max(sizes[0], sizes[1]));
  const call direct = [&, kept = r.data()] {
    p.load_matrix();
    ok(cusolverDnDgeqrf(solver, p.n, p.n, p.f, p.n, p.solution, p.room, p.room_size, p.info));
    copy_elements(kept, p.f, r.size());
    ok(cusolverDnDorgqr(solver, p.n, p.n, p.n, p.f, p.n, p.solution, p.room, p.room_size, p.info));
  };
  const auto ours = [&] { return qr(p.a); };
  direct();
  require_same(std::get<1>(ours()), r, 1);
  measure(state, 1, ours, direct);
}

void eigh_one(benchmark::State& state) {
  problem p(2048);
  constexpr cusolverEigMode_t vectors = CUSOLVER_EIG_MODE_VECTOR;
  ok(cusolverDnDsyevd_bufferSize(solver, vectors, lower, p.n, p.f, p.n, p.solution, &p.room_size));
  p.reserve(p.room_size);
  const call direct = [&] {
    p.load_matrix();
    ok(cusolverDnDsyevd(solver, vectors, lower, p.n, p.f, p.n, p.solution, p.room, p.room_size, p.info));
  };
  const auto ours = [&] { return eigh(p.a); };
  direct();
  require_same(std::get<0>(ours()), p.x);
  measure(state, 1, ours, direct);
}

void svd_one(benchmark::State& state) {
  problem p(1024);
  matrix vectors(2 * p.n, p.n);
  ok(cusolverDnDgesvd_bufferSize(solver, p.n, p.n, &p.room_size));
  p.reserve(p.room_size);
  const call direct = [&, u = vectors.data()] {
    p.load_matrix();
    ok(cusolverDnDgesvd(solver, 'A', 'A', p.n, p.n, p.f, p.n, p.solution, u, p.n, u + p.a.size(), p.n, p.room,
                        p.room_size, nullptr, p.info));
  };
  const auto ours = [&] { return svd(p.a); };
  direct();
  require_same(std::get<1>(ours()), p.x);
  measure(state, 1, ours, direct);
}

using spectrum = device_array<complex<float>, 2>;

cufftComplex* native(const spectrum& z) {
  return reinterpret_cast<cufftComplex*>(const_cast<complex<float>*>(z.data()));
}

/// Along each row. The argument says whether it is the inverse.
void fft_rows(benchmark::State& state) {
  constexpr int rows = 16'384;
  constexpr int n = 4096;
  const bool inverted = state.range(0) != 0;
  const spectrum z = rng.uniform<float>(rows, n);
  const spectrum out(rows, n);
  cufftHandle plan = 0;
  ok(cufftPlan1d(&plan, n, CUFFT_C2C, rows));
  const call direct = [&, from = native(z), to = native(out)] {
    const float scale = 1.0F / n;
    ok(cufftExecC2C(plan, from, to, inverted ? CUFFT_INVERSE : CUFFT_FORWARD));
    if (inverted) ok(cublasCsscal(blas, rows * n, &scale, to, 1));
  };
  const auto ours = [&] { return inverted ? ifft(z) : fft(z); };
  direct();
  require_same(ours(), out);
  measure(state, 10, ours, direct);
  cufftDestroy(plan);
}

/// Of a real image, or with an argument of 1 back to it.
void fft_image(benchmark::State& state) {
  constexpr int n = 8192;
  const bool inverted = state.range(0) != 0;
  device_array<float, 2> image = rng.uniform<float>(n, n);
  const spectrum z = rfftn(image);
  const spectrum copy(z.shape());
  cufftHandle plan = 0;
  ok(cufftPlan2d(&plan, n, n, inverted ? CUFFT_C2R : CUFFT_R2C));
  const call direct = [&, values = image.data(), source = native(z), frequencies = native(copy)] {
    if (!inverted) return ok(cufftExecR2C(plan, values, frequencies));
    const float scale = 1.0F / n / n;
    copy_elements(frequencies, source, z.size());
    ok(cufftExecC2R(plan, frequencies, values));
    ok(cublasSscal(blas, n * n, &scale, values, 1));
  };
  direct();
  if (inverted) {
    require_same(irfftn(z), image);
    measure(state, 10, [&] { return irfftn(z); }, direct);
  } else {
    require_same(z, copy);
    measure(state, 10, [&] { return rfftn(image); }, direct);
  }
  cufftDestroy(plan);
}

void in_batches(benchmark::Benchmark* entry) { entry->Iterations(5)->UseManualTime()->Unit(benchmark::kMillisecond); }

BENCHMARK(triangular_solve)->Apply(in_batches);
BENCHMARK(solve_one)->Arg(512)->Arg(4096)->Apply(in_batches);
BENCHMARK(solve_factored)->Apply(in_batches);
BENCHMARK(inverse)->Apply(in_batches);
BENCHMARK(solve_batch)->Arg(8)->Arg(32)->Apply(in_batches);
BENCHMARK(cholesky_one)->Arg(0)->Arg(1)->Apply(in_batches);
BENCHMARK(qr_one)->Apply(in_batches);
BENCHMARK(eigh_one)->Apply(in_batches);
BENCHMARK(svd_one)->Apply(in_batches);
BENCHMARK(fft_rows)->Arg(0)->Arg(1)->Apply(in_batches);
BENCHMARK(fft_image)->Arg(0)->Arg(1)->Apply(in_batches);

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::AddCustomContext("gpu", device_info().name);
  ok(cublasCreate(&blas));
  ok(cusolverDnCreate(&solver));
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
