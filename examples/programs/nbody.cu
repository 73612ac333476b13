// A cloud of stars collapses under softened gravity, by leapfrog. The forces between all pairs are never stored.
#include "program.hpp"

using namespace ingot;
using program::array;

constexpr double radius = 1, speed = 0.2, dt = 0.01;
constexpr double softening = 0.01;  // The square of the softening length.

/// The total energy, in float64 loops.
double energy(const host_array<float, 2>& x, const host_array<float, 2>& v, const host_array<float, 2>& m) {
  const auto squares = [](double a, double b, double c) { return a * a + b * b + c * c; };
  const float *p = x.data(), *mass = m.data();
  double total = 0;
  for (index_t i = 0; i < x.extent(0); ++i) {
    double each = squares(v.at(i, 0), v.at(i, 1), v.at(i, 2)) / 2;
    for (index_t j = 0; j < i; ++j) {
      const float *a = p + 3 * i, *b = p + 3 * j;
      each -= mass[j] / std::sqrt(squares(a[0] - b[0], a[1] - b[1], a[2] - b[2]) + softening);
    }
    total += mass[i] * each;
  }
  return total;
}

void nbody(index_t n, index_t steps) {
  random_generator rng(5);
  array<float, 2> x = radius * rng.normal<float>(n, 3), v = speed * rng.normal<float>(n, 3);
  const array<float, 2> m = (0.5 + rng.uniform<float>(n, 1)) / n;
  const double before = energy(to_host(x), to_host(v), to_host(m));

  const auto xyz = live(with_extent<1, 3>(x));
  const auto d = xyz(newaxis) - xyz(_, newaxis);
  const auto inverse = rsqrt(sum(d * d, axis<2>, keepdims) + softening);
  program::report_step(program::march(steps, [&] {
    x += dt / 2 * v;
    v += dt * sum(d * (m(_, 0, newaxis) * inverse * inverse * inverse), axis<1>);
    x += dt / 2 * v;
  }));

  const double after = energy(to_host(x), to_host(v), to_host(m));
  std::printf("The energy went from %.7f to %.7f.\n", before, after);
  program::check("Relative change of the energy", 1e-3).note(after / before - 1).require();
}

int main(int argc, char** argv) {
  return program::run(argc, argv, nbody, {{"stars", 16384, 16, 1 << 20}, {"steps", 300, 1, 1 << 30}});
}
