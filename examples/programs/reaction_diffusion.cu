// The Gray-Scott model: two chemicals that diffuse and react on a periodic square, and grow into a maze from one drop.
// A step is one rule on two fields, so several steps share a launch. Writes the second chemical to gray_scott.pgm.
#include <cuda/std/tuple>
#include <fstream>
#include <ingot/stencil.hpp>

#include "program.hpp"

using namespace ingot;
using program::array;

constexpr float u_diffusion = 0.16F, v_diffusion = 0.08F, feed = 0.037F, kill_rate = 0.06F;

struct gray_scott {
  using cells = stencil_reader<float, 2>;

  static INGOT_FN float laplacian(const cells& a) { return a(1, 0) + a(-1, 0) + a(0, 1) + a(0, -1) - 4 * a(0, 0); }

  INGOT_FN cuda::std::tuple<float, float> operator()(const cells& u, const cells& v) const {
    const float made = u(0, 0) * v(0, 0) * v(0, 0);
    return {u(0, 0) + u_diffusion * laplacian(u) - made + feed * (1 - u(0, 0)),
            v(0, 0) + v_diffusion * laplacian(v) + made - (feed + kill_rate) * v(0, 0)};
  }
};

using field = host_array<double, 2>;

/// The same step in plain loops.
void plain_step(field& u, field& v) {
  const index_t n = u.extent(0);
  const field a = u, b = v;
  for (index_t y = 0; y < n; ++y) {
    for (index_t x = 0; x < n; ++x) {
      const auto laplacian = [&](const field& c) {
        return c.at((y + 1) % n, x) + c.at(y - 1, x) + c.at(y, (x + 1) % n) + c.at(y, x - 1) - 4 * c.at(y, x);
      };
      const double made = a.at(y, x) * b.at(y, x) * b.at(y, x);
      u.at(y, x) += u_diffusion * laplacian(a) - made + feed * (1 - a.at(y, x));
      v.at(y, x) += v_diffusion * laplacian(b) + made - (feed + kill_rate) * b.at(y, x);
    }
  }
}

void write_picture(const char* path, const host_array<float, 2>& v) {
  const float top = std::max(*std::max_element(v.begin(), v.end()), 1e-6F);
  std::ofstream file(path, std::ios::binary);
  file << "P5\n" << v.extent(1) << ' ' << v.extent(0) << "\n255\n";
  for (const float value : v) file.put(static_cast<char>(std::lround(255 * value / top)));
  if (!file.flush()) throw std::runtime_error(std::string("cannot write ") + path);
  std::printf("Wrote %s.\n", path);
}

void reaction_diffusion(index_t n, index_t steps) {
  const slice drop(n / 2 - 6, n / 2 + 6);
  array<float, 2> u = ones<float>(n, n), v = zeros<float>(n, n);
  u(drop, drop) = 0.5;
  v(drop, drop) = 0.2 + 0.1 * random_generator(3).uniform<float>(12, 12);
  const auto advance = [&](index_t count) {
    iterate(count, outputs(u, v), elementwise(gray_scott{}, stencil(u, pad_mode::wrap), stencil(v, pad_mode::wrap)));
  };

  const auto start = std::chrono::steady_clock::now();
  advance(steps);
  const auto picture = to_host(v);
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  program::report_step(took.count() / static_cast<double>(steps));

  constexpr int further = 20;
  field u_plain = to_host(u), v_plain = picture;
  for (int k = 0; k < further; ++k) plain_step(u_plain, v_plain);
  advance(further);
  const auto u_end = to_host(u), v_end = to_host(v);
  program::check error("Twenty further steps against float64 loops", 1e-5);
  for (index_t k = 0; k < n * n; ++k)
    error.note(u_end.at(k / n, k % n) - u_plain.at(k / n, k % n))
        .note(v_end.at(k / n, k % n) - v_plain.at(k / n, k % n));
  error.require();
  write_picture("gray_scott.pgm", picture);
}

int main(int argc, char** argv) {
  return program::run(argc, argv, reaction_diffusion, {{"cells a side", 512, 16, 65536}, {"steps", 20000, 1, 1 << 30}});
}
