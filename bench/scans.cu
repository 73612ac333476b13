// Programs that carry a value along an axis, and scans over every line length in both layouts.
#include <cuda/std/tuple>

#include "harness.hpp"

namespace bench {

/// Implicit vertical advection, as weather models have it.
void scans_tridiagonal(benchmark::State& state) {
  constexpr index_t side = 256, levels = 160;
  const auto wind = input<double>(side + 1, side, levels + 1);
  const auto u = input<double>(side, side, levels), stage = input<double>(side, side, levels);
  const auto tendency = input<double>(side, side, levels), forcing = input<double>(side, side, levels);
  auto x = output<double>(side, side, levels);
  const auto run = [&] {
    const slice i(0, -1);
    const auto lower = -0.125 * (wind(i + 1, _, i) + wind(i, _, i));
    const auto upper = 0.125 * (wind(i + 1, _, i + 1) + wind(i, _, i + 1));
    x = solve_tridiagonal(lower, 3 - lower - upper, upper, 3 * u + tendency + forcing - 0.5 * stage, axis<2>);
  };
  const double *w = wind.data(), *pu = u.data(), *ps = stage.data(), *pt = tendency.data(), *pf = forcing.data();
  const double* got = x.data();
  const auto wrong = [=] __device__(index_t i) {
    const index_t k = i % levels, at = i / levels * (levels + 1) + k, next = side * (levels + 1);
    const double lower = -0.125 * (w[at + next] + w[at]), upper = 0.125 * (w[at + next + 1] + w[at + 1]);
    return differs(
        (k > 0 ? lower * got[i - 1] : 0) + (3 - lower - upper) * got[i] + (k + 1 < levels ? upper * got[i + 1] : 0),
        3 * pu[i] + pt[i] + pf[i] - 0.5 * ps[i]);
  };
  measure(state, {48.0 * static_cast<double>(x.size()), run, [&] { return sum_of(x.size(), wrong); }, false});
}

/// Peaceman and Rachford's method, on a sine mode, which each step scales by a known factor.
void scans_alternating_directions(benchmark::State& state) {
  constexpr index_t n = 200;
  constexpr int steps = 100;
  constexpr double r = 0.5, angle = 3.14159265358979323846 / (n - 1);
  const device_array<double, 2> start = sin(arange<double>(n) * angle)(_, newaxis) * sin(arange<double>(n) * angle);
  auto u = start, v = start;
  const auto run = [&] {
    const slice i(1, -1);
    copy(u, start);
    for (int step = 0; step < steps; ++step) {
      v(i, i) = solve_tridiagonal(-r, 1 + 2 * r, -r, r * (u(i, i - 1) + u(i, i + 1)) + (1 - 2 * r) * u(i, i), axis<0>);
      u(i, i) = solve_tridiagonal(-r, 1 + 2 * r, -r, r * (v(i - 1, i) + v(i + 1, i)) + (1 - 2 * r) * v(i, i), axis<1>);
    }
  };
  const double rate = 2 * r * (1 - std::cos(angle)), decay = std::pow((1 - rate) / (1 + rate), 2 * steps);
  const double *first = start.data(), *got = u.data();
  const auto wrong = [=] __device__(index_t i) { return differs(got[i], decay * first[i], 1); };
  measure(state, {0, run, [&] { return sum_of(u.size(), wrong); }, false});
}

using history = cuda::std::tuple<double, double, double>;  // The last two results, and the last input.

struct second_order {
  double now, before;

  INGOT_FN history operator()(history s, double x) const {
    const auto [y1, y2, x1] = s;
    return {now * x + before * x1 + 0.8 * y1 - 0.2 * y2, y1, x};
  }
};

__global__ void filter_lines(const double* in, double* out, index_t lines, index_t length, index_t apart,
                             index_t step) {
  const index_t line = index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (line >= lines) return;
  history ahead{}, back{};
  for (index_t k = 0, at = line * apart; k < length; ++k, at += step)
    out[at] = cuda::std::get<0>(ahead = second_order{0.2, 0.1}(ahead, in[at]));
  for (index_t k = 0, at = line * apart + (length - 1) * step; k < length; ++k, at -= step)
    out[at] += cuda::std::get<0>(back = second_order{0, 0.1}(back, in[at]));
}

void scans_deriche(benchmark::State& state) {
  constexpr index_t rows = 7680, columns = 4320;
  const auto image = input<double>(rows, columns);
  auto half_way = output<double>(rows, columns), y = output<double>(rows, columns), truth = y;
  const auto both_ways = [](const auto& x, auto along) {
    return get<0>(recurrence(second_order{0.2, 0.1}, history{}, x, along)) +
           get<0>(recurrence(second_order{0, 0.1}, history{}, x, along, reversed));
  };
  const auto run = [&] {
    half_way = both_ways(image, axis<1>);
    y = both_ways(half_way, axis<0>);
  };
  filter_lines<<<rows / 32, 32, 0, current_stream()>>>(image.data(), half_way.data(), rows, columns, columns, 1);
  filter_lines<<<columns / 32, 32, 0, current_stream()>>>(half_way.data(), truth.data(), columns, rows, 1, columns);
  const double *got = y.data(), *wanted = truth.data();
  const auto wrong = [=] __device__(index_t i) { return differs(got[i], wanted[i]); };
  measure(state, {32.0 * rows * columns, run, [&] { return sum_of(y.size(), wrong); }, false});
}

void scans_moving_average(benchmark::State& state) {
  constexpr index_t days = 2520, series = 8192;
  const auto x = input<float>(days, series);
  auto y = output<float>(days, series);
  const auto run = [&] { y = linear_recurrence(0.94F, 0.06F * x, axis<0>); };
  const float *px = x.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t i) {
    return differs(got[i], (i < series ? 0 : double{0.94F} * got[i - series]) + double{0.06F} * px[i]);
  };
  measure(state, {8.0 * days * series, run, [&] { return sum_of(y.size(), wrong); }});
}

/// With a strike of 0, the option is worth the mean of the expected prices.
void scans_asian_option(benchmark::State& state) {
  constexpr index_t paths = 1 << 20, days = 252;
  constexpr float growth = 0.05F / days, deviation = 0.0126F;
  random_generator rng(7);
  auto price = output<float>();
  float strike = 0;
  const auto run = [&] {
    const float drift = growth - deviation * deviation / 2;
    auto path = 100 * exp(cumulative_sum(drift + deviation * rng.normal<float>(paths, days), axis<1>));
    price = mean(maximum(mean(path, axis<1>) - strike, 0));
  };
  const auto count_wrong = [&] {
    strike = 100;
    const double truth = 100 * std::exp(double{growth}) * std::expm1(0.05) / std::expm1(double{growth}) / days;
    return std::abs(price.item() - truth) < 0.06 ? 0.0 : 1.0;  // Five standard errors.
  };
  measure(state, {0, run, count_wrong, false});
}

struct smooth {
  INGOT_FN float operator()(float state, float x) const { return std::fmax(0.5F * state, x); }
};

/// `across` puts the lines side by side in memory.
void scan_point(benchmark::State& state, bool serial, bool across, index_t length) {
  const index_t lines = (index_t{1} << 27) / length, n = lines * length, step = across ? lines : 1;
  const auto in = input<float>(n);
  auto out = output<float>(n);
  const auto as_lines = [&](auto& flat) {
    return across ? transpose(reshape(flat, length, lines)) : reshape(flat, lines, length);
  };
  const auto run = [&] {
    if (serial) return assign(as_lines(out), recurrence(smooth{}, 0.0F, as_lines(in), axis<1>));
    assign(as_lines(out), cumulative_sum(as_lines(in), axis<1>));
  };
  const float *x = in.data(), *y = out.data();
  const auto totals = sums_of(
      lines, length, [=] __device__(index_t g, index_t k) { return double{x[(across ? g : g * length) + k * step]}; });
  const double* total = totals.data();
  const auto wrong = [=] __device__(index_t i) {
    const index_t k = across ? i / lines : i % length;
    const float before = k == 0 ? 0 : y[i - step];
    if (serial) return y[i] != smooth{}(before, x[i]);
    return differs(y[i], double{before} + x[i]) ||
           (k == length - 1 && differs(y[i], total[across ? i % lines : i / length]));
  };
  measure(state, {8.0 * static_cast<double>(n), run, [&] { return sum_of(n, wrong); }, true, 2});
}

void scans_cumsum(benchmark::State& state) { scan_point(state, false, false, 1 << 27); }

void scans_short_lines(benchmark::State& state) { scan_point(state, false, state.range(1) != 0, state.range(0)); }

void scans_three_columns(benchmark::State& state) { scan_point(state, false, true, (1 << 27) / 3); }

bool register_scan_sweep() {
  for (const int kind : {0, 1, 2, 3}) {
    const bool serial = kind >= 2, across = kind % 2 == 1;
    for (const index_t length :
         {4, 9, 16, 64, 100, 256, 1001, 1024, 4096, 1 << 14, 50257, 1 << 18, 1 << 20, 1 << 22, 1 << 24}) {
      if (serial && length > 1024) break;  // Too few lines to fill the GPU.
      const std::string name =
          detail::text("scan_sweep/", serial ? "serial/" : "sum/", across ? "across/" : "along/", length);
      benchmark::RegisterBenchmark(name, scan_point, serial, across, length)->Apply(in_batches)->Iterations(3);
    }
  }
  return true;
}

[[maybe_unused]] const bool scans_registered = register_scan_sweep();

INGOT_BENCHMARK(scans_tridiagonal);
INGOT_BENCHMARK(scans_alternating_directions);
INGOT_BENCHMARK(scans_deriche);
INGOT_BENCHMARK(scans_moving_average);
INGOT_BENCHMARK(scans_asian_option);
INGOT_BENCHMARK(scans_cumsum);
INGOT_BENCHMARK(scans_short_lines)->ArgNames({"length", "across"})->ArgsProduct({{2, 3}, {0, 1}});
INGOT_BENCHMARK(scans_three_columns);

}  // namespace bench
