// Times rules under `iterate` and as one launch a step, both in graphs. bench/steps.py builds it and reads its lines:
// a name, the microseconds of a step each way, and the largest difference between their results.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cuda/std/tuple>
#include <ingot/stencil.hpp>

using namespace ingot;

namespace {

template <class T, int N = 2>
using cells = stencil_reader<T, N>;

template <class T>
INGOT_FN T around(const cells<T>& u) {
  return u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1);
}

struct heat {
  INGOT_FN float operator()(const cells<float, 1>& u) const { return 0.8F * u(0) + 0.1F * (u(1) + u(-1)); }
  INGOT_FN float operator()(const cells<float>& u) const { return 0.6F * u(0, 0) + 0.1F * around(u); }
  template <class T>
  INGOT_FN T operator()(const cells<T, 3>& u) const {
    return T(0.4) * u(0, 0, 0) +
           T(0.1) * (u(1, 0, 0) + u(-1, 0, 0) + u(0, 1, 0) + u(0, -1, 0) + u(0, 0, 1) + u(0, 0, -1));
  }
};

struct nine_point {
  INGOT_FN float operator()(const cells<float>& u) const {
    return 0.4F * u(0, 0) + 0.1F * around(u) + 0.05F * (u(1, 1) + u(1, -1) + u(-1, 1) + u(-1, -1));
  }
};

struct divisions {
  INGOT_FN float operator()(const cells<float>& u) const {
    const float own = u(0, 0);
    return 0.25F * (own / (own + u(1, 0)) + own / (own + u(-1, 0)) + own / (own + u(0, 1)) + own / (own + u(0, -1)));
  }
};

struct jacobi {
  INGOT_FN double operator()(const cells<double>& u, double source) const { return 0.25 * (around(u) + 1e-3 * source); }
};

struct gray_scott {
  INGOT_FN cuda::std::tuple<float, float> operator()(const cells<float>& u, const cells<float>& v) const {
    const float a = u(0, 0), b = v(0, 0), made = a * b * b;
    return {a + 0.16F * (around(u) - 4 * a) - made + 0.035F * (1 - a),
            b + 0.08F * (around(v) - 4 * b) + made - 0.1F * b};
  }
};

/// The new electric field takes the formula of each new magnetic one at two places.
struct fdtd {
  INGOT_FN cuda::std::tuple<float, float, float> operator()(const cells<float>& e, const cells<float>& hx,
                                                            const cells<float>& hy, float coefficient) const {
    const float x = hx(0, 0) - 0.5F * (e(1, 0) - e(0, 0)), x_before = hx(-1, 0) - 0.5F * (e(0, 0) - e(-1, 0));
    const float y = hy(0, 0) + 0.5F * (e(0, 1) - e(0, 0)), y_before = hy(0, -1) + 0.5F * (e(0, 0) - e(0, -1));
    return {e(0, 0) + coefficient * (y - y_before - (x - x_before)), x, y};
  }
};

struct mandelbrot {
  INGOT_FN cuda::std::tuple<float, float> operator()(float x, float y, float cx, float cy) const {
    if (x * x + y * y > 4) return {x, y};
    return {x * x - y * y + cx - 0.7F, 2 * x * y + cy};
  }
};

template <class T, int N>
device_array<T, N> noise(const shape<N>& extents, int seed) {
  return 0.1 + 0.4 * random_generator(static_cast<std::uint64_t>(seed)).uniform<T>(extents);
}

double seconds_of(const graph& work) {
  double best = 1e9;
  for (int k = 0; k < 5; ++k) {
    synchronize();
    const auto start = std::chrono::steady_clock::now();
    work.launch();
    synchronize();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

/// `part(fields)` are the outputs of the right side `rule(fields)`. The number of steps is even.
template <class T, int N, class Part, class Rule>
void compare(const char* name, const shape<N>& extents, int count, int steps, const Part& part, const Rule& rule) {
  std::vector<device_array<T, N>> u;
  u.reserve(static_cast<std::size_t>(count));
  for (int k = 0; k < count; ++k) u.push_back(noise<T>(extents, k));
  auto plain = u, next = u;
  const graph one_a_step = capture([&] {
    for (int k = 0; k < steps; ++k) k % 2 == 0 ? assign(part(next), rule(plain)) : assign(part(plain), rule(next));
  });
  const graph several = capture([&] { iterate(steps, part(u), rule(u)); });
  one_a_step.launch();
  several.launch();
  const double difference = max(abs(u[0] - plain[0])).item();
  std::printf("%s,%g,%g,%g\n", name, 1e6 * seconds_of(one_a_step) / steps, 1e6 * seconds_of(several) / steps,
              difference);
}

void run_all() {
  const slice I(1, -1);
  const auto inside_1 = [&](auto& u) { return outputs(u[0](I)); };
  const auto inside_2 = [&](auto& u) { return outputs(u[0](I, I)); };
  const auto inside_3 = [&](auto& u) { return outputs(u[0](I, I, I)); };
  const auto two = [](auto& u) { return outputs(u[0], u[1]); };
  const auto three = [](auto& u) { return outputs(u[0], u[1], u[2]); };
  const auto held = [](auto function) { return [=](const auto& u) { return elementwise(function, stencil(u[0])); }; };
  const auto wrapped = [](const auto& field) { return stencil(field, pad_mode::wrap); };
  const auto relax = [&](const auto& u) { return elementwise(jacobi{}, stencil(u[0]), u[1](I, I)); };
  const shape large{8192, 8192}, odd{8191, 8191};

  compare<float>("3-point", shape{1 << 26}, 1, 256, inside_1, held(heat{}));
  compare<float>("5-point", large, 1, 96, inside_2, held(heat{}));
  compare<float>("5-point odd", odd, 1, 96, inside_2, held(heat{}));
  compare<float>("9-point", large, 1, 96, inside_2, held(nine_point{}));
  compare<float>("9-point odd", odd, 1, 96, inside_2, held(nine_point{}));
  compare<float>("Gray-Scott", large, 2, 96, two,
                 [&](const auto& u) { return elementwise(gray_scott{}, wrapped(u[0]), wrapped(u[1])); });
  compare<float>("FDTD", large, 4, 96, three,
                 [&](const auto& u) { return elementwise(fdtd{}, wrapped(u[0]), wrapped(u[1]), wrapped(u[2]), u[3]); });
  compare<float>("7-point float", shape{512, 512, 512}, 1, 96, inside_3, held(heat{}));
  compare<double>("7-point double", shape{256, 256, 256}, 1, 96, inside_3, held(heat{}));
  compare<double>("Jacobi 101", shape{101, 101}, 2, 960, inside_2, relax);
  compare<double>("Jacobi 512", shape{512, 512}, 2, 960, inside_2, relax);
  compare<double>("Jacobi 1024", shape{1024, 1024}, 2, 960, inside_2, relax);
  compare<float>("Mandelbrot", shape{1000, 1000}, 4, 200, two,
                 [](const auto& u) { return elementwise(mandelbrot{}, u[0], u[1], u[2], u[3]); });
  compare<float>("Four divisions", large, 1, 4, inside_2, held(divisions{}));
}

}  // namespace

int main() {
  if (device_count() == 0) {
    std::fputs(system_report().c_str(), stderr);
    return 77;
  }
  std::printf("%s\n", device_info().name.c_str());
  run_all();
}
