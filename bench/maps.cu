// The workloads with no reduction.
#include <cuda/std/tuple>

#include "harness.hpp"

namespace bench {

void triad_of(benchmark::State& state, index_t n) {
  const auto b = input<float>(n), c = input<float>(n);
  auto a = output<float>(n);
  const float *pa = a.data(), *pb = b.data(), *pc = c.data();
  const auto wrong = [=] __device__(index_t i) { return differs(pa[i], pb[i] + 0.4 * pc[i]); };
  measure(state, {12.0 * static_cast<double>(n), [&] { a = b + 0.4 * c; }, [&] { return sum_of(n, wrong); }});
}
void triad(benchmark::State& state) { triad_of(state, 1 << 28); }
void tiny_triad(benchmark::State& state) { triad_of(state, 1024); }
INGOT_BENCHMARK(triad);
INGOT_BENCHMARK(tiny_triad);

constexpr double rate = 0.02, volatility = 0.3;

template <class Real>
struct option_prices {
  INGOT_FN cuda::std::tuple<Real, Real> operator()(Real s, Real k, Real t) const {
    const Real spread = Real(volatility) * std::sqrt(t);
    const Real d1 = (std::log(s / k) + Real(rate + 0.5 * volatility * volatility) * t) / spread;
    const Real n1 = Real(0.5) * (1 + std::erf(d1 * Real(0.70710678)));
    const Real n2 = Real(0.5) * (1 + std::erf((d1 - spread) * Real(0.70710678)));
    const Real strike = k * std::exp(Real(-rate) * t);
    return {s * n1 - strike * n2, strike * (1 - n2) - s * (1 - n1)};
  }
};

void price_options(benchmark::State& state, bool as_function) {
  constexpr index_t n = 1 << 27;
  const auto s = input<float>(n), k = input<float>(n), t = input<float>(n);
  auto call = output<float>(n), put = output<float>(n);
  const auto run = [&] {
    if (as_function) return assign(outputs(call, put), elementwise(option_prices<float>{}, s, k, t));
    auto spread = volatility * sqrt(t);
    auto d1 = (log(s / k) + (rate + 0.5 * volatility * volatility) * t) / spread;
    auto d2 = d1 - spread;
    auto n1 = 0.5 * (1 + erf(d1 * 0.70710678));
    auto n2 = 0.5 * (1 + erf(d2 * 0.70710678));
    auto strike = k * exp(-rate * t);
    assign(outputs(call, put), s * n1 - strike * n2, strike * (1 - n2) - s * (1 - n1));
  };
  const float *ps = s.data(), *pk = k.data(), *pt = t.data(), *pcall = call.data(), *pput = put.data();
  const auto wrong = [=] __device__(index_t i) {
    const auto [true_call, true_put] = option_prices<double>{}(ps[i], pk[i], pt[i]);
    return differs(pcall[i], true_call, 1) || differs(pput[i], true_put, 1);
  };
  measure(state, {20.0 * n, run, [&] { return sum_of(n, wrong); }});
}
void black_scholes(benchmark::State& state) { price_options(state, false); }
void black_scholes_elementwise(benchmark::State& state) { price_options(state, true); }
INGOT_BENCHMARK(black_scholes);
INGOT_BENCHMARK(black_scholes_elementwise);

void adam(benchmark::State& state) {
  constexpr index_t n = 1 << 27;
  const auto p0 = input<float>(n), g = input<float>(n), m0 = input<float>(n), v0 = input<float>(n);
  auto p = p0, m = m0, v = v0;
  const auto run = [&] {
    auto m_next = 0.9 * m + 0.1 * g;
    auto v_next = 0.999 * v + 0.001 * g * g;
    assign(outputs(p, m, v), p - 0.001 * m_next / (sqrt(v_next) + 1e-8), m_next, v_next);
  };
  const float *pp0 = p0.data(), *pg = g.data(), *pm0 = m0.data(), *pv0 = v0.data(), *pp = p.data(), *pm = m.data(),
              *pv = v.data();
  const auto wrong = [=] __device__(index_t i) {
    const double mean = 0.9 * pm0[i] + 0.1 * pg[i], squares = 0.999 * pv0[i] + 0.001 * pg[i] * pg[i];
    return differs(pm[i], mean) || differs(pv[i], squares) ||
           differs(pp[i], pp0[i] - 0.001 * mean / (std::sqrt(squares) + 1e-8));
  };
  measure(state, {28.0 * n, run, [&] { return sum_of(n, wrong); }});
}
INGOT_BENCHMARK(adam);

void bias_gelu(benchmark::State& state) {
  constexpr index_t rows = 65536, columns = 8192;
  const auto x = input<bfloat16>(rows, columns);
  const auto bias = input<bfloat16>(columns);
  auto y = output<bfloat16>(rows, columns);
  const auto run = [&] {
    auto h = x + bias;
    y = 0.5 * h * (1 + tanh(0.79788456 * (h + 0.044715 * h * h * h)));
  };
  const bfloat16 *px = x.data(), *pbias = bias.data(), *py = y.data();
  const auto wrong = [=] __device__(index_t i) {
    const double h = static_cast<double>(px[i]) + static_cast<double>(pbias[i % columns]);
    return differs(py[i], 0.5 * h * (1 + std::tanh(0.79788456 * (h + 0.044715 * h * h * h))));
  };
  measure(state, {4.0 * rows * columns, run, [&] { return sum_of(rows * columns, wrong); }});
}
INGOT_BENCHMARK(bias_gelu);

void jacobi2d(benchmark::State& state) {
  constexpr index_t n = 16384, m = n - 2;
  const auto a = input<float>(n, n);
  auto b = output<float>(n, n);
  const slice i(1, -1);
  const auto run = [&] { b(i, i) = 0.2 * (a(i, i) + a(i, i - 1) + a(i, i + 1) + a(i + 1, i) + a(i - 1, i)); };
  const float *pa = a.data(), *pb = b.data();
  const auto wrong = [=] __device__(index_t k) {
    const index_t at = (k / m + 1) * n + k % m + 1;
    return differs(pb[at], 0.2 * (double{pa[at]} + pa[at - 1] + pa[at + 1] + pa[at + n] + pa[at - n]));
  };
  measure(state, {8.0 * n * n, run, [&] { return sum_of(m * m, wrong); }});
}
INGOT_BENCHMARK(jacobi2d);

void heat3d(benchmark::State& state) {
  constexpr index_t n = 512, m = n - 2;
  const auto a = input<double>(n, n, n);
  auto b = output<double>(n, n, n);
  const slice i(1, -1);
  const auto run = [&] {
    auto around = a(i + 1, i, i) + a(i - 1, i, i) + a(i, i + 1, i) + a(i, i - 1, i) + a(i, i, i + 1) + a(i, i, i - 1);
    b(i, i, i) = 0.25 * a(i, i, i) + 0.125 * around;
  };
  const double *pa = a.data(), *pb = b.data();
  const auto wrong = [=] __device__(index_t k) {
    const index_t at = ((k / m / m + 1) * n + k / m % m + 1) * n + k % m + 1;
    return differs(pb[at], 0.25 * pa[at] + 0.125 * (pa[at + n * n] + pa[at - n * n] + pa[at + n] + pa[at - n] +
                                                    pa[at + 1] + pa[at - 1]));
  };
  measure(state, {16.0 * n * n * n, run, [&] { return sum_of(m * m * m, wrong); }});
}
INGOT_BENCHMARK(heat3d);

void transpose_add(benchmark::State& state) {
  constexpr index_t n = 16384;
  const auto a = input<float>(n, n), b = input<float>(n, n);
  auto c = output<float>(n, n);
  const float *pa = a.data(), *pb = b.data(), *pc = c.data();
  const auto wrong = [=] __device__(index_t i) { return pc[i] != pa[i] + pb[i % n * n + i / n]; };
  measure(state, {12.0 * n * n, [&] { c = a + transpose(b); }, [&] { return sum_of(n * n, wrong); }});
}
INGOT_BENCHMARK(transpose_add);

}  // namespace bench
