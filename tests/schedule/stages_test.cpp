// Schemes of several stages with a name for each, against plain loops.
#include <algorithm>
#include <ingot/algorithm/sort.hpp>

#include "support/coverage.hpp"

namespace test {
namespace {

int count_of(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

double smooth(double x) { return x / (1 + std::sqrt(1 + x * x)); }
template <expression E>
auto smooth(const E& x) {
  return x / (1 + sqrt(1 + x * x));
}

/// The second difference, smoothed, and so on: one element shorter at each end for each level.
template <int Levels>
auto cascade(const auto& u) {
  if constexpr (Levels == 0) {
    return smooth(u);
  } else {
    const auto below = cascade<Levels - 1>(u);
    const slice i(1, -1);
    return smooth(below(_, i + 1) - 2 * below(_, i) + below(_, i - 1));
  }
}

TEST_CASE("each level of a deep stencil is stored once, with any layout and in place") {
  constexpr index_t levels = 6;
  dice random(1);
  coverage seen;
  for (int trial = 0; trial < 24; ++trial) {
    const index_t rows = random.below(4), columns = 2 * levels + random.below(70);
    arena<double> memory(random, trial % 2 == 0);
    const auto u = memory.place(std::array{rows, columns});
    const auto expect = [&] {
      memory.fill(0.125);
      for (index_t r = 0; r < rows; ++r) {
        doubles line;
        for (index_t c = 0; c < columns; ++c) line.push_back(smooth(memory.before[u(r, c)]));
        for (int level = 0; level < levels; ++level, line.resize(line.size() - 2)) {
          for (std::size_t c = 0; c + 2 < line.size(); ++c) line[c] = smooth(line[c + 2] - 2 * line[c + 1] + line[c]);
        }
        for (index_t c = 0; c < columns - 2 * levels; ++c) memory.expected[u(r, c)] = line[static_cast<std::size_t>(c)];
      }
    };
    seen.check(memory, expect, 1e-14, outputs(memory[u](_, slice(0, columns - 2 * levels))),
               live(cascade<levels>(memory[u])));
  }

  const array<double, 2> u(10, 1000);
  array<double, 2> y(10, 1000 - 2 * levels);
  const explanation plan = explain(y, live(cascade<levels>(u(ellipsis))));
  INFO(plan);
  CHECK(plan.kernels == levels + 1);
  CHECK(count_of(plan.steps, "than to store") == levels);
  CHECK(plan.temporary_bytes <= 2 * 8 * 10 * 1000);  // Two levels at a time.
}

TEST_CASE("a periodic scheme stores the stages that hold its time step, and finds that once") {
  const auto advance = [](const auto& u, const auto& dt) {
    const auto flux = smooth(smooth(smooth(dt * u)));
    return u + dt * (roll(flux, 1, axis<0>) - 2 * flux + roll(flux, -1, axis<0>));
  };
  const auto two_steps = [&](const auto& u) {
    const auto dt = 1 / (1 + max(abs(u)));
    return advance(advance(u, dt), dt);
  };
  dice random(2);
  coverage seen;
  for (int trial = 0; trial < 12; ++trial) {
    const index_t n = 1 + random.below(300);
    arena<double> memory(random, trial % 2 == 0);
    const auto u = memory.place(std::array{n});
    const auto expect = [&] {
      memory.fill(0.125);
      double most = 0;
      for (index_t i = 0; i < n; ++i) most = std::max(most, std::abs(memory.before[u(i)]));
      const double dt = 1 / (1 + most);
      const auto step = [&](const auto& at, index_t i) {
        const auto flux = [&](index_t k) { return smooth(smooth(smooth(dt * at((k + n) % n)))); };
        return at(i) + dt * (flux(i - 1) - 2 * flux(i) + flux(i + 1));
      };
      const auto first = [&](index_t i) { return step([&](index_t k) { return memory.before[u(k)]; }, i); };
      for (index_t i = 0; i < n; ++i) memory.expected[u(i)] = step(first, i);
    };
    seen.check(memory, expect, 1e-14, outputs(memory[u]), live(two_steps(memory[u])));
  }

  array<double, 1> u(1000);
  const explanation plan = explain(u(ellipsis), live(two_steps(u(ellipsis))));
  INFO(plan);
  CHECK(count_of(plan.steps, "a term costs more") == 2);
  CHECK(count_of(plan.steps, ": max\n") == 1);
}

TEST_CASE("an algorithm takes a scheme as it is") {
  const array<double, 2> u = counting<double>(2, 40);
  const auto edges = array<double, 1>::from({-1e-2, -1e-4, -1e-6, 0, 1e-6});
  const auto scheme = live(cascade<6>(u(ellipsis)));
  CHECK(to_vector(searchsorted(edges, scheme)) == to_vector(searchsorted(edges, eval(scheme))));
}

/// A function that may only be called inside the array.
struct next_neighbour {
  INGOT_FN double operator()(whole_reader<double, 1> all, index_t i) const { return all(i + 1) * all(i); }
};

TEST_CASE("a stored term is computed only where it is read") {
  constexpr index_t n = 3'000'000;
  const array<double, 1> u = arange<double>(n) / n;
  const auto h = smooth(smooth(elementwise(next_neighbour{}, whole(u), arange<index_t>(n))));
  const slice i(n / 2, -2);
  const auto sums = h(i - 1) + h(i) + h(i + 1);
  array<double, 1> y(sums.shape());
  const explanation plan = explain(y, sums);
  INFO(plan);
  CHECK(count_of(plan.steps, detail::text(8 * (y.size() + 2), " bytes: a term")) == 1);
  y = sums;
  const auto at = [](index_t k) {
    return smooth(smooth(static_cast<double>(k + 1) / n * (static_cast<double>(k) / n)));
  };
  CHECK_CLOSE(to_vector(y(slice(0, 1))), {at(n / 2 - 1) + at(n / 2) + at(n / 2 + 1)}, 1e-15);
  CHECK_CLOSE(to_vector(y(slice(-1, _))), {at(n - 4) + at(n - 3) + at(n - 2)}, 1e-15);
}

TEST_CASE("arithmetic on stacks is one thread's work, in place too") {
  dice random(2);
  coverage seen;
  for (int trial = 0; trial < 24; ++trial) {
    const index_t n = random.below(90);
    arena<double> memory(random, trial % 2 == 0);
    const auto q = memory.place(std::array{index_t{3}, n + 1});
    const auto expect = [&] {
      memory.fill(0.125);
      for (index_t i = 0; i < n; ++i) {
        const auto at = [&](index_t k, index_t j) { return memory.before[q(k, j)]; };
        const double speed = smooth(at(1, i + 1)), flux[] = {at(1, i + 1), at(0, i + 1) * speed, at(2, i + 1) + speed};
        for (index_t k = 0; k < 3; ++k) {
          const double own = 2 * at(k, i) + 1;
          memory.expected[q(k, i)] = own * own - flux[k] * smooth(at(0, i));
        }
      }
    };
    const auto v = memory[q];
    const auto speed = smooth(v(1));
    const auto flux = stack(v(1), v(0) * speed, v(2) + speed);
    const auto own = 2 * v(_, slice(0, n)) + 1;
    const auto damping = smooth(v(0, slice(0, n)));
    const auto next = live(own * own - flux(_, slice(1, _)) * damping);
    seen.check(memory, expect, 1e-14, outputs(v(_, slice(0, n))), next);
    if (n == 0) continue;
    array<double, 2> y(3, n);
    const explanation plan = explain(y, next);
    INFO(plan);
    CHECK(plan.kernels == 1);
    CHECK(count_of(plan.steps, "store, store, store") == 1);
    CHECK(count_of(plan.steps, "terms reused") == 1);
  }
}

// The shallow-water equations with limited slopes and Rusanov's flux.

auto minmod(const auto& a, const auto& b) { return where(a * b > 0, where(abs(a) < abs(b), a, b), 0); }

auto flux_of(const auto& w) {
  const auto h = w(0), u = w(1);
  return std::tuple(stack(h, h * u), stack(h * u, h * u * u + 0.5 * h * h), abs(u) + sqrt(h));
}

auto water_rate(const auto& q) {
  const auto w = pad(stack(q(0), q(1) / q(0)), 2, axis<1>, pad_mode::wrap);
  const auto d = diff(w, axis<1>);
  const auto slope = minmod(d(_, slice(_, -1)), d(_, slice(1, _)));
  const auto [ql, fl, left] = flux_of(w(_, slice(1, -2)) + 0.5 * slope(_, slice(_, -1)));
  const auto [qr, fr, right] = flux_of(w(_, slice(2, -1)) - 0.5 * slope(_, slice(1, _)));
  const auto flux = 0.5 * (fl + fr - maximum(left, right) * (qr - ql));
  return -diff(flux, axis<1>);
}

doubles plain_water_step(const doubles& q, index_t n) {
  const auto w = [&](int k, index_t i) {
    const auto cell = static_cast<std::size_t>((i + 2 * n) % n);
    return k == 0 ? q[cell] : q[static_cast<std::size_t>(n) + cell] / q[cell];
  };
  const auto face = [&](int k, index_t i, double side) {
    const double a = w(k, i) - w(k, i - 1), b = w(k, i + 1) - w(k, i);
    return w(k, i) + side * (a * b <= 0 ? 0 : std::abs(a) < std::abs(b) ? a : b);
  };
  const auto flux = [&](int k, index_t i) {
    const double hl = face(0, i, 0.5), ul = face(1, i, 0.5), hr = face(0, i + 1, -0.5), ur = face(1, i + 1, -0.5);
    const double speed = std::max(std::abs(ul) + std::sqrt(hl), std::abs(ur) + std::sqrt(hr));
    if (k == 0) return 0.5 * (hl * ul + hr * ur - speed * (hr - hl));
    return 0.5 * (hl * ul * ul + 0.5 * hl * hl + hr * ur * ur + 0.5 * hr * hr - speed * (hr * ur - hl * ul));
  };
  doubles next = q;
  for (index_t at = 0; at < 2 * n; ++at) {
    const int k = at < n ? 0 : 1;
    next[static_cast<std::size_t>(at)] -= 0.1 * (flux(k, at % n) - flux(k, at % n - 1));
  }
  return next;
}

TEST_CASE("a finite-volume step needs no eval") {
  for (const index_t n : {2, 37, 1000}) {
    doubles expected;
    for (index_t at = 0; at < 2 * n; ++at)
      expected.push_back((at < n ? 2 : 0) + std::sin(static_cast<double>(at * at)));
    auto q = array<double, 2>::from(expected, 2, n);
    const explanation plan = explain(q, q + 0.1 * water_rate(q));
    INFO(plan);
    CHECK(count_of(plan.steps, "kept in memory") == 0);
    CHECK(count_of(plan.steps, "the destination") == 0);
    for (int step = 0; step < 3; ++step) {  // The later ones take the first's schedule.
      q = q + 0.1 * water_rate(q);
      expected = plain_water_step(expected, n);
    }
    CHECK_CLOSE(to_vector(q), expected, 1e-13);
  }
}

}  // namespace
}  // namespace test
