// Fourth-order horizontal diffusion with a flux limiter, as weather models apply it to each level of a field. The whole
// stencil is slices of named expressions. Ingot chooses which of them to store.
#include "program.hpp"

using namespace ingot;
using program::array;

void diffusion(index_t n, index_t levels) {
  random_generator rng(2);
  const array<float, 3> u = rng.uniform<float>(n + 4, n + 4, levels);  // With a halo of two.
  const array<float, 3> k = rng.uniform<float>(n, n, levels);
  array<float, 3> next(k.shape());

  const slice I(1, -1), ahead(1, _), behind(_, -1);
  const auto inner = u(I, I);
  const auto lap = 4 * inner - (u(I + 1, I) + u(I - 1, I) + u(I, I + 1) + u(I, I - 1));
  const auto limited = [](const auto& flux, const auto& slope) { return where(flux * slope > 0, 0, flux); };
  const auto fx = limited(lap(ahead, I) - lap(behind, I), inner(ahead, I) - inner(behind, I));
  const auto fy = limited(lap(I, ahead) - lap(I, behind), inner(I, ahead) - inner(I, behind));
  program::report_step(
      program::march(100, [&] { next = inner(I, I) - k * (fx(ahead) - fx(behind) + fy(_, ahead) - fy(_, behind)); }));

  const auto hu = to_host(u), hk = to_host(k), got = to_host(next);
  program::check error("Against float64 loops", 1e-5);
  for (index_t i = 0; i < n; ++i) {
    for (index_t j = 0; j < n; ++j) {
      for (index_t z = 0; z < levels; ++z) {
        const auto at = [&](int a, int b) -> double { return hu.at(i + 2 + a, j + 2 + b, z); };
        const auto curve = [&](int a, int b) {
          return 4 * at(a, b) - at(a + 1, b) - at(a - 1, b) - at(a, b + 1) - at(a, b - 1);
        };
        const auto outflow = [&](int a, int b) {
          const double flux = curve(a, b) - curve(0, 0);
          return flux * (at(a, b) - at(0, 0)) > 0 ? 0 : flux;
        };
        const double total = outflow(1, 0) + outflow(-1, 0) + outflow(0, 1) + outflow(0, -1);
        const double expected = at(0, 0) - hk.at(i, j, z) * total;
        error.note(got.at(i, j, z) - expected);
      }
    }
  }
  error.require();
}

int main(int argc, char** argv) {
  return program::run(argc, argv, diffusion, {{"points a side", 256, 1, 65536}, {"levels", 160, 1, 65536}});
}
