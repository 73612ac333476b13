// Sod's shock tube, by a solver of the Euler equations in two dimensions whose whole step is one rule on structs:
// limited slopes, a half step in time along each axis, and the HLL flux through each of a cell's four faces.
#include <ingot/stencil.hpp>

#include "program.hpp"

using namespace ingot;
using program::array;

constexpr float heat_ratio = 1.4F;

struct alignas(16) state {
  float density, mx, my, energy;
};

INGOT_FN state operator+(state a, state b) {
  return {a.density + b.density, a.mx + b.mx, a.my + b.my, a.energy + b.energy};
}
INGOT_FN state operator*(float k, state a) { return {k * a.density, k * a.mx, k * a.my, k * a.energy}; }
INGOT_FN state operator-(state a, state b) { return a + -1.0F * b; }

/// Exchanges the axes, so that the formulas for x serve y too.
INGOT_FN state turned(state q) { return {q.density, q.my, q.mx, q.energy}; }

INGOT_FN float pressure(state q) {
  return (heat_ratio - 1) * (q.energy - 0.5F * (q.mx * q.mx + q.my * q.my) / q.density);
}
INGOT_FN float sound_speed(state q) { return sqrtf(heat_ratio * pressure(q) / q.density); }

INGOT_FN state flux(state q) {
  const float u = q.mx / q.density, p = pressure(q);
  return {q.mx, q.mx * u + p, q.my * u, (q.energy + p) * u};
}

INGOT_FN state hll_flux(state left, state right) {
  const float u_left = left.mx / left.density, u_right = right.mx / right.density;
  const float slow = fminf(0, fminf(u_left - sound_speed(left), u_right - sound_speed(right)));
  const float fast = fmaxf(0, fmaxf(u_left + sound_speed(left), u_right + sound_speed(right)));
  return 1 / (fast - slow) * (fast * flux(left) - slow * flux(right) + slow * fast * (right - left));
}

INGOT_FN float minmod(float a, float b) { return fmaxf(0, fminf(a, b)) + fminf(0, fmaxf(a, b)); }

/// A cell's value at its face on one `side`, 1 or -1, half a step later. `ratio` is the step over the cell's width.
INGOT_FN state at_face(state before, state own, state after, float side, float ratio) {
  const state a = own - before, b = after - own;
  const state half_slope =
      0.5F * state{minmod(a.density, b.density), minmod(a.mx, b.mx), minmod(a.my, b.my), minmod(a.energy, b.energy)};
  return own + side * half_slope - 0.5F * ratio * (flux(own + half_slope) - flux(own - half_slope));
}

/// What leaves the middle one of five cells in a line.
INGOT_FN state outflow(state a, state b, state c, state d, state e, float ratio) {
  return hll_flux(at_face(b, c, d, 1, ratio), at_face(c, d, e, -1, ratio)) -
         hll_flux(at_face(a, b, c, 1, ratio), at_face(b, c, d, -1, ratio));
}

struct euler_step {
  INGOT_FN state operator()(const stencil_reader<state, 2, 2>& q, float ratio) const {
    const state along_x = outflow(q(0, -2), q(0, -1), q(0, 0), q(0, 1), q(0, 2), ratio);
    const state along_y =
        outflow(turned(q(-2, 0)), turned(q(-1, 0)), turned(q(0, 0)), turned(q(1, 0)), turned(q(2, 0)), ratio);
    return q(0, 0) - ratio * (along_x + turned(along_y));
  }
};

/// The exact density at `speed` = (x - 0.5) / t, for gas at rest with density and pressure (1, 1) and (0.125, 0.1).
double exact_density(double speed) {
  constexpr double g = heat_ratio, mu = (g - 1) / (g + 1), low_density = 0.125, low_pressure = 0.1;
  const double sound = std::sqrt(g);
  const auto behind_fan = [&](double p) { return 2 * sound / (g - 1) * (1 - std::pow(p, (g - 1) / (2 * g))); };
  const auto behind_shock = [&](double p) {
    return (p - low_pressure) * std::sqrt((1 - mu) / (low_density * (p + mu * low_pressure)));
  };
  double p = low_pressure, too_high = 1;  // The pressure at which those two velocities agree.
  for (int k = 0; k < 50; ++k) {
    const double middle = (p + too_high) / 2;
    (behind_fan(middle) > behind_shock(middle) ? p : too_high) = middle;
  }
  const double u = behind_fan(p), shocked = low_density * (p + mu * low_pressure) / (low_pressure + mu * p);
  if (speed > u * shocked / (shocked - low_density)) return low_density;
  if (speed > u) return shocked;
  const double in_fan = std::pow(1 - mu - mu * std::clamp(speed, -sound, 0.0) / sound, 2 / (g - 1));
  return std::max(in_fan, std::pow(p, 1 / g));
}

void shock_tube(index_t n, index_t rows) {
  constexpr double end_time = 0.2;
  const index_t middle = n / 2;
  const index_t steps = n;  // The fastest wave then crosses 0.44 of a cell in a step.
  const auto ratio = static_cast<float>(end_time);

  array<state, 2> q(rows, n);
  q(_, slice(_, middle)) = state{1, 0, 0, 1 / (heat_ratio - 1)};
  q(_, slice(middle, _)) = state{0.125F, 0, 0, 0.1F / (heat_ratio - 1)};

  const auto start = std::chrono::steady_clock::now();
  iterate(steps, q, elementwise(euler_step{}, stencil<2>(q, pad_mode::wrap, pad_mode::edge), ratio));
  const auto density = to_host(member(q, &state::density));
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  program::report_step(took.count() / static_cast<double>(steps));

  // The jumps are smeared over a few cells, so the mean error falls as the cells shrink.
  const auto cells = static_cast<double>(n);
  program::check error("The mean error of a row's density, against the exact solution", 0.5 * std::pow(cells, -0.8));
  std::vector<double> exact(static_cast<std::size_t>(n));
  for (index_t x = 0; x < n; ++x)
    exact.data()[x] = exact_density((static_cast<double>(x - middle) + 0.5) / cells / end_time);
  for (index_t y = 0; y < rows; ++y) {
    double sum = 0;
    for (index_t x = 0; x < n; ++x) sum += std::abs(density.at(y, x) - exact.data()[x]);
    error.note(sum / cells);
  }
  error.require();
}

int main(int argc, char** argv) {
  return program::run(argc, argv, shock_tube, {{"cells along", 2048, 32, 65536}, {"cells across", 2048, 1, 65536}});
}
