// Stencils with their edges, and a whole time loop in one graph.
#include <cmath>
#include <numbers>

#include "harness.hpp"

namespace bench {
namespace {

constexpr index_t side = 8192;
constexpr slice I(1, -1);

template <class Field>
auto five_points(const Field& u) {
  return 0.25F * (u(I + 1, I) + u(I - 1, I) + u(I, I + 1) + u(I, I - 1)) - u(I, I);
}

enum class outside { untouched, zero, nearest, mirrored, wrapped };

__device__ double value_at(const float* u, index_t i, index_t j, outside rule) {
  if (rule == outside::zero && (i < 0 || i >= side || j < 0 || j >= side)) return 0;
  const index_t first = rule == outside::wrapped ? side - 1 : rule == outside::mirrored ? 1 : 0;
  const auto inside = [&](index_t k) { return k < 0 ? first : k < side ? k : side - 1 - first; };
  return u[inside(i) * side + inside(j)];
}

using plane = device_array<float, 2>;

}  // namespace

void measure_stencil(benchmark::State& state, outside rule, void (*statement)(plane&, const plane&)) {
  const auto u = input<float>(side, side);
  auto y = output<float>(side, side);
  const float *pu = u.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t k) {
    const index_t i = k / side, j = k % side;
    if (rule == outside::untouched && (i == 0 || j == 0 || i == side - 1 || j == side - 1)) return !isnan(got[k]);
    const double around = value_at(pu, i + 1, j, rule) + value_at(pu, i - 1, j, rule) + value_at(pu, i, j + 1, rule) +
                          value_at(pu, i, j - 1, rule);
    return differs(got[k], 0.25 * around - pu[k], 1);
  };
  measure(state, {8.0 * side * side, [&] { statement(y, u); }, [&] { return sum_of(side * side, wrong); }});
}

void edges_stencil_interior(benchmark::State& state) {
  measure_stencil(state, outside::untouched, [](plane& y, const plane& u) { y(I, I) = five_points(u); });
}
void edges_stencil_zero(benchmark::State& state) {
  measure_stencil(state, outside::zero, [](plane& y, const plane& u) { y = five_points(pad(u, 1)); });
}
void edges_stencil_edge(benchmark::State& state) {
  measure_stencil(state, outside::nearest,
                  [](plane& y, const plane& u) { y = five_points(pad(u, 1, pad_mode::edge)); });
}
void edges_stencil_reflect(benchmark::State& state) {
  measure_stencil(state, outside::mirrored,
                  [](plane& y, const plane& u) { y = five_points(pad(u, 1, pad_mode::reflect)); });
}
void edges_stencil_wrap(benchmark::State& state) {
  measure_stencil(state, outside::wrapped,
                  [](plane& y, const plane& u) { y = five_points(pad(u, 1, pad_mode::wrap)); });
}

void edges_blur(benchmark::State& state) {
  constexpr index_t planes = 24, height = 1080, width = 1920, reach = 4;
  const auto x = input<float>(planes, height, width);
  const auto taps = input<float>(2 * reach + 1);
  auto across = output<float>(planes, height, width), y = output<float>(planes, height, width);
  const auto run = [&] {
    across = correlate(pad(x, reach, axis<2>, pad_mode::edge), taps);
    y = correlate(pad(across, reach, axis<1>, pad_mode::edge), taps(_, newaxis));
  };
  const float *px = x.data(), *pt = taps.data(), *got = y.data();
  const auto wrong = [=] __device__(index_t k) {
    const auto clamped = [](index_t i, index_t extent) { return i < 0 ? 0 : i < extent ? i : extent - 1; };
    const float* own = px + k / (height * width) * height * width;
    double truth = 0;
    for (index_t a = 0; a <= 2 * reach; ++a) {
      const float* row = own + clamped(k / width % height + a - reach, height) * width;
      for (index_t b = 0; b <= 2 * reach; ++b)
        truth += double{pt[a]} * pt[b] * row[clamped(k % width + b - reach, width)];
    }
    return differs(got[k], truth);
  };
  measure(state, {8.0 * static_cast<double>(x.size()), run, [&] { return sum_of(y.size(), wrong); }, false});
}

namespace channel {

constexpr index_t n = 101;
constexpr int sweeps = 50;
constexpr double viscosity = 0.1, push = 1, h = 2.0 / (n - 1), dt = 0.1 / ((n - 1) * (n - 1)), settled = 0.001;

/// A slight ripple with no mean, which gives the pressure something to do.
host_array<double, 2> first_velocity() {
  host_array<double, 2> u(n, n);
  for (index_t y = 0; y < n; ++y) {
    for (index_t x = 0; x < n; ++x)
      u.at(y, x) = y == 0 || y == n - 1 ? 0 : 1e-4 * std::sin(2 * std::numbers::pi * static_cast<double>(x) / n);
  }
  return u;
}

/// The same scheme in plain loops on the host.
struct reference {
  using field = std::vector<double>;

  field u = to_vector(first_velocity()), v = field(u.size(), 0), p = field(u.size(), 1);
  std::int64_t steps = 0;

  struct point {
    std::size_t at, east, west, north, south;

    double d_dx(const field& a) const { return (a[east] - a[west]) / (2 * h); }
    double d_dy(const field& a) const { return (a[north] - a[south]) / (2 * h); }
    double around(const field& a) const { return a[east] + a[west] + a[north] + a[south]; }
  };

  template <class Action>
  static void between_walls(const Action& action) {
    constexpr std::size_t m = n;
    for (std::size_t row = m; row < m * (m - 1); row += m) {
      for (std::size_t x = 0; x < m; ++x)
        action(point{row + x, row + (x + 1) % m, row + (x + m - 1) % m, row + m + x, row - m + x});
    }
  }

  /// Returns whether the flow still changes.
  bool step() {
    field b(u.size()), next = p;
    between_walls([&](const point& k) {
      const double ux = k.d_dx(u), vy = k.d_dy(v);
      b[k.at] = h * h * ((ux + vy) / dt - ux * ux - 2 * k.d_dy(u) * k.d_dx(v) - vy * vy);
    });
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      between_walls([&](const point& k) { next[k.at] = 0.25 * (k.around(p) - b[k.at]); });
      std::copy_n(next.begin() + n, n, next.begin());
      std::copy_n(next.end() - 2 * n, n, next.end() - n);
      p.swap(next);
    }
    const field u0 = u, v0 = v;
    double before = 0, after = 0;
    between_walls([&](const point& k) {
      const auto rate = [&](const field& a) {
        return viscosity / (h * h) * (k.around(a) - 4 * a[k.at]) -
               (u0[k.at] * (a[k.at] - a[k.west]) + v0[k.at] * (a[k.at] - a[k.south])) / h;
      };
      u[k.at] += dt * (rate(u0) - k.d_dx(p) + push);
      v[k.at] += dt * (rate(v0) - k.d_dy(p));
      before += u0[k.at];
      after += u[k.at];
    });
    ++steps;
    return after - before > settled * after;
  }
};

double count_differences(const device_array<double, 2>& field, const std::vector<double>& truth) {
  const std::vector<double> got = to_vector(field);
  double wrong = 0;
  for (std::size_t k = 0; k < got.size(); ++k) wrong += differs(got[k], truth[k], 100) ? 1 : 0;
  return wrong;
}

}  // namespace channel

void edges_channel_flow(benchmark::State& state) {
  using namespace channel;
  using field = device_array<double, 2>;
  const field start = to_device(first_velocity());
  field u(n, n), v(n, n), p(n, n), u_next = zeros<double>(n, n), v_next = u_next, p_next(n, n), b(n - 2, n);
  device_array<std::int64_t, 0> steps;
  device_array<bool, 0> busy;

  const auto east = [](const field& a) { return roll(a(I), -1, axis<1>); };
  const auto west = [](const field& a) { return roll(a(I), 1, axis<1>); };
  const auto around = [&](const field& a) { return east(a) + west(a) + a(I + 1) + a(I - 1); };
  const auto d_dx = [&](const field& a) { return (east(a) - west(a)) * (0.5 / h); };
  const auto d_dy = [&](const field& a) { return (a(I + 1) - a(I - 1)) * (0.5 / h); };
  const auto rate = [&](const field& a) {
    return viscosity / (h * h) * (around(a) - 4 * a(I)) -
           (u(I) * (a(I) - west(a)) + v(I) * (a(I) - a(I - 1))) * (1 / h);
  };
  const auto step = [&] {
    b = h * h * ((d_dx(u) + d_dy(v)) * (1 / dt) - square(d_dx(u)) - 2 * d_dy(u) * d_dx(v) - square(d_dy(v)));
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      p_next = pad(0.25 * (around(p) - b), 1, axis<0>, pad_mode::edge);
      swap(p, p_next);
    }
    assign(outputs(u_next(I), v_next(I)), u(I) + dt * (rate(u) - d_dx(p) + push), v(I) + dt * (rate(v) - d_dy(p)));
    assign(outputs(u, v, steps, busy), u_next, v_next, steps + 1, sum(u_next - u) > settled * sum(u_next));
  };
  const graph solve = capture([&] {
    u = start;
    assign(outputs(v, p, steps, busy), 0, 1, 0, true);
    while_loop(busy, step);
  });

  const auto wrong = [&] {
    reference plain;
    while (plain.step()) {
    }
    state.counters["steps"] = static_cast<double>(steps.item());
    return count_differences(u, plain.u) + count_differences(v, plain.v) + count_differences(p, plain.p) +
           (steps.item() == plain.steps ? 0 : 1);
  };
  measure(state, {0, [&] { solve.launch(); }, wrong, false});
}

INGOT_BENCHMARK(edges_stencil_interior);
INGOT_BENCHMARK(edges_stencil_zero);
INGOT_BENCHMARK(edges_stencil_edge);
INGOT_BENCHMARK(edges_stencil_reflect);
INGOT_BENCHMARK(edges_stencil_wrap);
INGOT_BENCHMARK(edges_blur);
INGOT_BENCHMARK(edges_channel_flow);

}  // namespace bench
