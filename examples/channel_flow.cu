// Flow along a channel that is periodic in x and has walls in y, driven by a steady push and stirred by a row of
// paddles. One launch of a graph runs every step until the flow is steady. Writes the speed to channel_flow.ppm.
//
// Usage: channel_flow [cells across = 32]
#include <cmath>
#include <cstdio>
#include <fstream>
#include <ingot/stencil.hpp>
#include <numbers>

#include "support.hpp"

using namespace ingot;

namespace {

using field = device_array<double, 2>;  // Indexed by y, then x. The first and last rows lie on the walls.
using host_field = host_array<double, 2>;

constexpr double viscosity = 0.1, push = 0.1, stir = 3;
constexpr double steady = 1e-5;  // The largest acceleration that counts as none.
constexpr int sweeps = 20;

struct relax_pressure {
  INGOT_FN double operator()(const stencil_reader<double, 2>& p, double source) const {
    return 0.25 * (p(0, 1) + p(0, -1) + p(1, 0) + p(-1, 0) - source);
  }
};

/// The channel is 1 high and 2 long.
host_field driving_force(index_t cells) {
  host_field force(cells + 1, 2 * cells);
  const double angle = std::numbers::pi / static_cast<double>(cells);
  for (index_t y = 0; y <= cells; ++y) {
    for (index_t x = 0; x < 2 * cells; ++x)
      force.at(y, x) =
          push + stir * std::sin(angle * static_cast<double>(x)) * std::cos(angle * static_cast<double>(y));
  }
  return force;
}

/// The largest error in the steady equations of momentum and of pressure, by plain loops.
double imbalance(const host_field& u, const host_field& v, const host_field& p, const host_field& force, double h,
                 double dt) {
  const index_t rows = u.extent(0), columns = u.extent(1);
  double worst = 0;
  for (index_t y = 1; y + 1 < rows; ++y) {
    for (index_t x = 0; x < columns; ++x) {
      const index_t east = (x + 1) % columns, west = (x + columns - 1) % columns;
      const auto d_dx = [&](const host_field& a) { return (a.at(y, east) - a.at(y, west)) / (2 * h); };
      const auto d_dy = [&](const host_field& a) { return (a.at(y + 1, x) - a.at(y - 1, x)) / (2 * h); };
      const auto laplacian = [&](const host_field& a) {
        return (a.at(y, east) + a.at(y, west) + a.at(y + 1, x) + a.at(y - 1, x) - 4 * a.at(y, x)) / (h * h);
      };
      const auto rate = [&](const host_field& a) {
        return viscosity * laplacian(a) - u.at(y, x) * d_dx(a) - v.at(y, x) * d_dy(a);
      };
      for (const double error :
           {rate(u) - d_dx(p) + force.at(y, x), rate(v) - d_dy(p), dt * laplacian(p) - d_dx(u) - d_dy(v)}) {
        if (std::isnan(error) || std::abs(error) > worst) worst = std::abs(error);
      }
    }
  }
  return worst;
}

/// From blue at rest to yellow at the top speed, with y upwards and each cell as 8 by 8 pixels.
bool write_picture(const char* path, const host_field& u, const host_field& v) {
  const auto speed = [&](index_t y, index_t x) { return std::hypot(u.at(y, x), v.at(y, x)); };
  double top = 0;
  for (index_t k = 0; k < u.size(); ++k) top = std::max(top, speed(k / u.extent(1), k % u.extent(1)));
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << 8 * u.extent(1) << ' ' << 8 * u.extent(0) << "\n255\n";
  for (index_t y = 8 * u.extent(0) - 1; y >= 0; --y) {
    for (index_t x = 0; x < 8 * u.extent(1); ++x) {
      const double share = speed(y / 8, x / 8) / top;
      for (const double light : {share * share, share, 0.5 * (1 - share)})
        file.put(static_cast<char>(std::lround(255 * light)));
    }
  }
  return static_cast<bool>(file.flush());
}

}  // namespace

int main(int argc, char** argv) {
  require_gpu();
  const index_t cells = count_argument(argc, argv, 1, 32);
  if (cells < 24) {
    std::fputs("The channel needs at least 24 cells across, or the scheme's own error fails the check.\n", stderr);
    return 2;
  }
  const double h = 1 / static_cast<double>(cells), dt = 0.1 * h * h / viscosity;
  const auto most_steps = static_cast<std::int64_t>(40 / dt);

  const host_field driving = driving_force(cells);
  const field force = to_device(driving);
  field u = to_device(host_field(0 * driving)), v = u, p = u, u_next = u, v_next = u;
  field source(cells - 1, 2 * cells), p_inside = zeros<double>(source.shape());
  auto steps = device_array<std::int64_t, 0>::from(0);
  auto busy = device_array<bool, 0>::from(true);

  // Differences at the rows between the walls.
  const slice I(1, -1);
  const auto east = [&](const field& a) { return roll(a(I), -1, axis<1>); };
  const auto west = [&](const field& a) { return roll(a(I), 1, axis<1>); };
  const auto around = [&](const field& a) { return east(a) + west(a) + a(I + 1) + a(I - 1); };
  const auto d_dx = [&](const field& a) { return (east(a) - west(a)) * (0.5 / h); };
  const auto d_dy = [&](const field& a) { return (a(I + 1) - a(I - 1)) * (0.5 / h); };

  // The pressure is one that takes the divergence out within a step, and has no slope at the walls.
  const auto step = [&] {
    source = (d_dx(u) + d_dy(v)) * (h * h / dt);
    iterate(sweeps, p_inside, elementwise(relax_pressure{}, stencil(p_inside, pad_mode::edge, pad_mode::wrap), source));
    p = pad(p_inside, 1, axis<0>, pad_mode::edge);
    const auto rate = [&](const field& a) {
      return viscosity / (h * h) * (around(a) - 4 * a(I)) - u(I) * d_dx(a) - v(I) * d_dy(a);
    };
    assign(outputs(u_next(I), v_next(I)), u(I) + dt * (rate(u) - d_dx(p) + force(I)), v(I) + dt * (rate(v) - d_dy(p)));
    const auto change = max(maximum(abs(u_next - u), abs(v_next - v)));
    assign(outputs(u, v, steps, busy), u_next, v_next, steps + 1, (change > steady * dt) & (steps < most_steps));
  };
  const graph solve = capture([&] { while_loop(busy, step); });
  const double seconds = best_seconds(1, [&] { solve.launch(); });
  std::printf("Took %td steps in one launch of %.2f s.\n", steps.item(), seconds);

  const host_field u_end = to_host(u), v_end = to_host(v);
  const double error = imbalance(u_end, v_end, to_host(p), driving, h, dt);
  std::printf("The steady equations hold to %.2g (tolerance %g).\n", error, 10 * steady);
  if (!(error <= 10 * steady)) return 1;
  const bool written = write_picture("channel_flow.ppm", u_end, v_end);
  std::puts(written ? "Wrote channel_flow.ppm." : "Cannot write channel_flow.ppm.");
  return written ? 0 : 1;
}
