// Flow in a square cavity under a sliding lid at Re = 100, as vorticity and stream function. Differences are central
// and the time step shrinks as h^2, so the scheme is of second order. The grid is small, and launches bound a step.
#include <ingot/stencil.hpp>

#include "program.hpp"

using namespace ingot;
using program::array;

// U. Ghia, K. N. Ghia and C. T. Shin, J. Comput. Phys. 48 (1982) 387-411, tables I and II: u(0.5, y) and v(x, 0.5).
using table = double[15][2];
constexpr table ghia_u = {{0.0547, -0.03717}, {0.0625, -0.04192}, {0.0703, -0.04775}, {0.1016, -0.06434},
                          {0.1719, -0.10150}, {0.2813, -0.15662}, {0.4531, -0.21090}, {0.5000, -0.20581},
                          {0.6172, -0.13641}, {0.7344, 0.00332},  {0.8516, 0.23151},  {0.9531, 0.68717},
                          {0.9609, 0.73722},  {0.9688, 0.78871},  {0.9766, 0.84123}};
constexpr table ghia_v = {{0.0625, 0.09233},  {0.0703, 0.10091},  {0.0781, 0.10890},  {0.0938, 0.12317},
                          {0.1563, 0.16077},  {0.2266, 0.17507},  {0.2344, 0.17527},  {0.5000, 0.05454},
                          {0.8047, -0.24533}, {0.8594, -0.22445}, {0.9063, -0.16914}, {0.9453, -0.10313},
                          {0.9531, -0.08864}, {0.9609, -0.07391}, {0.9688, -0.05906}};

/// Compares `sign` times the slope of `psi` down its middle with a table. `wall` is that velocity at the far end.
void compare(const char* what, const host_view<const float, 2>& psi, double sign, double wall, const table& published) {
  const index_t last = psi.extent(0) - 1;
  const auto cells = static_cast<double>(last);
  const auto middle = [&](index_t i) { return (psi.at(i, last / 2) + psi.at(i, (last + 1) / 2)) / 2; };
  const auto velocity = [&](index_t i) {
    return i == last ? wall : sign * (middle(i + 1) - middle(i - 1)) * cells / 2;
  };
  program::check error(what, 0.02);
  for (const auto& [place, expected] : published) {
    const auto i = static_cast<index_t>(place * cells);
    error.note(std::lerp(velocity(i), velocity(i + 1), place * cells - static_cast<double>(i)) - expected);
  }
  error.require();
}

/// Jacobi's iteration for laplacian(psi) = -w.
struct jacobi {
  INGOT_FN float operator()(const stencil_reader<float, 2>& psi, float w, float h_squared) const {
    return 0.25F * (psi(1, 0) + psi(-1, 0) + psi(0, 1) + psi(0, -1) + h_squared * w);
  }
};

void cavity(index_t n) {
  constexpr double viscosity = 0.01, end_time = 20;
  const double h = 1 / static_cast<double>(n - 1);
  const double stable_dt = std::min(0.2 * h * h / viscosity, viscosity);
  const double steps = std::ceil(end_time / stable_dt / program::batch) * program::batch, dt = end_time / steps;

  array<float, 2> psi = zeros<float>(n, n), w = psi, w_next = w;  // Indexed by y, then x.
  const slice I(1, -1);
  const auto around = [&](const auto& a) { return a(I + 1, I) + a(I - 1, I) + a(I, I + 1) + a(I, I - 1); };
  const auto d_dx = [&](const auto& a) { return (a(I, I + 1) - a(I, I - 1)) * (0.5 / h); };
  const auto d_dy = [&](const auto& a) { return (a(I + 1, I) - a(I - 1, I)) * (0.5 / h); };

  program::report_step(program::march(static_cast<index_t>(steps), [&] {
    const double k = -2 / (h * h);  // Thom's condition for the vorticity at a wall.
    const auto inside =
        w(I, I) + dt * (d_dx(psi) * d_dy(w) - d_dy(psi) * d_dx(w) + viscosity / (h * h) * (around(w) - 4 * w(I, I)));
    const auto sides = overlay(overlay(pad(inside, 1), k * psi(_, 1), _, 0), k * psi(_, -2), _, -1);
    w_next = overlay(overlay(sides, k * psi(1), 0), k * psi(-2) - 2 / h, -1);
    swap(w, w_next);
    iterate(20, psi(I, I), elementwise(jacobi{}, stencil(psi), w(I, I), static_cast<float>(h * h)));
  }));

  const auto result = to_host(psi);
  compare("u against Ghia's table", result, 1, 1, ghia_u);
  compare("v against Ghia's table", transpose(result), -1, 0, ghia_v);
}

int main(int argc, char** argv) { return program::run(argc, argv, cavity, {{"points a side", 101, 33, 4097}}); }
