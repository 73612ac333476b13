// Flow past a cylinder at Re = 100 on a D2Q9 lattice, with BGK collisions. Writes the vortex street to vorticity.ppm.
#include <algorithm>
#include <fstream>

#include "program.hpp"

using namespace ingot;
using program::array;

constexpr double speed = 0.08;

// Direction q moves by (q % 3 - 1, q / 3 - 1), so its opposite is 8 - q.
constexpr int step_x(int q) { return q % 3 - 1; }
constexpr int step_y(int q) { return q / 3 - 1; }
constexpr double weight(int q) { return (step_x(q) == 0 ? 4 : 1) * (step_y(q) == 0 ? 4 : 1) / 36.0; }
constexpr double equilibrium(int q, double rho, double ux, double uy) {
  const double cu = 3 * (step_x(q) * ux + step_y(q) * uy);
  return weight(q) * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
}

/// One value for each direction, shaped to broadcast over the lattice.
template <class Function>
auto by_direction(const Function& value) {
  std::array<double, 9> values{};
  for (int q = 0; double& each : values) each = value(q++);
  return array<float, 1>::from(values)(_, newaxis, newaxis);
}

void check_step(const host_array<float, 3>& before, const host_array<float, 3>& after, const host_array<bool, 2>& solid,
                double omega) {
  program::check error("One step against float64 loops", 1e-6);
  const index_t ny = solid.extent(0), nx = solid.extent(1);
  for (index_t y = 0; y < ny; ++y) {
    for (index_t x = 0; x < nx; ++x) {
      double rho = 0, jx = 0, jy = 0;
      for (int q = 0; q < 9; ++q) {
        const double f = before.at(q, y, x);
        rho += f, jx += step_x(q) * f, jy += step_y(q) * f;
      }
      for (int q = 0; q < 9; ++q) {
        double sent = std::lerp(double{before.at(q, y, x)}, equilibrium(q, rho, jx / rho, jy / rho), omega);
        if (solid.at(y, x)) sent = before.at(8 - q, y, x);
        if (x == 0) sent = equilibrium(q, 1, speed, 0);
        error.note(after.at(q, (y + step_y(q)) % ny, (x + step_x(q)) % nx) - sent);
      }
    }
  }
  error.require();
}

/// Red for 1, white for 0 and blue for -1, with y upwards. The cylinder is black.
void write_picture(const char* path, const host_array<float, 2>& values, const host_view<const bool, 2>& solid) {
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << values.extent(1) << ' ' << values.extent(0) << "\n255\n";
  for (index_t y = values.extent(0) - 1; y >= 0; --y) {
    for (index_t x = 0; x < values.extent(1); ++x) {
      const float v = values.at(y, x);
      for (const float fade : {-v, std::abs(v), v})
        file.put(static_cast<char>(solid.at(y, x) ? 0 : std::lround(255 * std::clamp(1 - fade, 0.0F, 1.0F))));
    }
  }
  if (!file.flush()) throw std::runtime_error(std::string("cannot write ") + path);
  std::printf("Wrote %s.\n", path);
}

void lattice_boltzmann(index_t ny, index_t steps) {
  const index_t nx = 4 * ny;
  const double height = static_cast<double>(ny), diameter = height / 6, omega = 1 / (3 * speed * diameter / 100 + 0.5);
  const auto cx = by_direction(step_x), cy = by_direction(step_y), w = by_direction(weight);
  const auto inflow = by_direction([](int q) { return equilibrium(q, 1, speed, 0); });
  const array<bool, 2> solid =
      hypot(arange<float>(nx) - 0.75 * height, arange<float>(ny)(_, newaxis) - height / 2) < diameter / 2;

  // The fluid starts with a sideways drift, which sets off the shedding.
  array<float, 3> populations(9, ny, nx), sent(9, ny, nx);
  populations = by_direction([](int q) { return equilibrium(q, 1, speed, speed / 4); });
  const auto f = live(with_extent<0, 9>(populations));
  const auto density = sum(f, axis<0>);
  array<float, 2> rho(ny, nx), ux(ny, nx), uy(ny, nx);
  const auto cu = live(3 * (cx * ux + cy * uy));
  const auto balanced = live(w * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy)));

  const auto step = [&] {
    assign(outputs(rho, ux, uy), density, sum(cx * f, axis<0>) / density, sum(cy * f, axis<0>) / density);
    sent = overlay(where(solid, flip(f, axis<0>), f + omega * (balanced - f)), inflow(_, 0), ellipsis, 0);
    for (int q = 0; q < 9; ++q) populations(q) = roll(sent(q), shape{step_y(q), step_x(q)}, axis<0, 1>);
  };
  program::report_step(program::march(steps, step));

  const auto before = to_host(populations);
  step();
  const auto mask = to_host(solid);
  check_step(before, to_host(populations), mask, omega);

  const slice I(1, -1);
  const auto vorticity = (uy(I, I + 1) - uy(I, I - 1) - ux(I + 1, I) + ux(I - 1, I)) / 2;
  write_picture("vorticity.ppm", to_host(vorticity * (diameter / speed / 3)), mask(I, I));
}

int main(int argc, char** argv) {
  return program::run(argc, argv, lattice_boltzmann, {{"cells across", 512, 64, 16384}, {"steps", 30000, 1, 1 << 30}});
}
