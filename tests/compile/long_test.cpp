// Long formulas, whose terms repeat too often to unfold, against the same arithmetic on plain numbers.
#include "support/arrays.hpp"
#ifndef __CUDACC__
#include "support/emulator.hpp"
#endif

namespace test {
namespace {

/// Each step uses the one before three times.
template <int Steps, class X, class T>
auto newton(const X& x, const T& target) {
  if constexpr (Steps == 0) {
    return x;
  } else {
    return newton<Steps - 1>(x - 0.25 * (x * x - target), target);
  }
}

array<double, 1> wave(std::size_t count, double frequency) {
  doubles out(count);
  for (std::size_t i = 0; i < count; ++i) out[i] = 1 + 0.5 * std::sin(frequency * static_cast<double>(i));
  return array<double, 1>::from(out);
}

bool mentions(const explanation& told, const char* words) { return told.steps.find(words) != std::string::npos; }

TEST_CASE("a helper gives the right values however many sets of arrays it is applied to") {
  constexpr std::size_t n = 1001;
  std::vector<array<double, 1>> all;
  for (int k = 1; k <= 4; ++k) all.push_back(wave(n, k));
  array<double, 1> out(n);
  for (std::size_t sets = 1; sets <= 4; ++sets) {
    const auto root = [&](std::size_t k) { return newton<7>(all[k % sets] * 1, all[(k + 1) % sets]); };
    const auto mixed = (root(0) - 2 * root(1)) * (root(2) + 3 * root(3));
    doubles expected(n);
    std::vector<doubles> plain;
    plain.reserve(all.size());
    for (const auto& each : all) plain.push_back(to_vector(each));
    for (std::size_t i = 0; i < n; ++i) {
      const auto one = [&](std::size_t k) { return newton<7>(plain[k % sets][i], plain[(k + 1) % sets][i]); };
      expected[i] = (one(0) - 2 * one(1)) * (one(2) + 3 * one(3));
    }
    const explanation told = explain(out, mixed);
    INFO(sets << " sets: " << told);
    CHECK(told.kernels == 1);
    if (on_device) CHECK(mentions(told, "copies") == (sets == 2 || sets == 3));
    if (on_device) CHECK(mentions(told, "kept in memory") == (sets == 4));
#ifndef __CUDACC__
    outputs(out).take<emulating_backend<>>(nullptr, mixed);
    CHECK_CLOSE(to_vector(out), expected, 1e-13);
#endif
    out = mixed;
    CHECK_CLOSE(to_vector(out), expected, 1e-13);
  }
}

TEST_CASE("a short helper has copies of its terms for a left and a right state, in slices too") {
  const auto side = [](const auto& mass, const auto& momentum) {
    using std::sqrt;
    const auto speed = momentum / mass;
    const auto pressure = mass * 3 - 0.5 * momentum * speed;
    const auto sound = sqrt(pressure / mass) + speed;
    return sound * (pressure + momentum * speed) * sound;
  };
  const auto a = wave(1004, 1), b = wave(1004, 2);
  const doubles plain_a = to_vector(a), plain_b = to_vector(b);
  array<double, 1> out(1000);
  for (const auto& starts : {std::array{0, 0, 0, 0}, {0, 4, 4, 0}, {0, 1, 2, 1}, {0, 1, 2, 3}}) {
    const auto at = [&](int start) { return side(a(slice(start, start + 1000)), b(slice(start, start + 1000))); };
    const auto one = [&](int k) { return side(plain_a.data()[k], plain_b.data()[k]); };
    const auto mixed = at(starts[0]) * at(starts[1]) - at(starts[2]) / at(starts[3]);
    doubles expected;
    for (int i = 0; i < 1000; ++i)
      expected.push_back(one(i + starts[0]) * one(i + starts[1]) - one(i + starts[2]) / one(i + starts[3]));
#ifdef __CUDACC__
    using backend = void;
#else
    using backend = emulating_backend<>;
#endif
    detail::dry_run dry;
    outputs(out).take<backend>(&dry, mixed);
    INFO(dry.told);
    CHECK(mentions(dry.told, "copies") == (starts[1] != 0 && starts[3] != 3));
    CHECK(!mentions(dry.told, "kept in memory"));
    outputs(out).take<backend>(nullptr, mixed);
    CHECK_CLOSE(to_vector(out), expected, 1e-13);
  }
}

template <int... K>
auto cubes(const array<double, 1>& x, double first, std::integer_sequence<int, K...>) {
  const auto cube = [&](double centre) {
    const auto distance = abs(x - centre) * 0.5 + 1;
    return distance * distance * distance;
  };
  return (cube(first + K) + ...);
}

TEST_CASE("a statement holds hundreds of different terms of one structure at once") {
  const auto x = wave(9, 1);
  const auto from = [&](double first) { return cubes(x, first, std::make_integer_sequence<int, 24>{}); };
  const auto a = from(0), b = from(24), c = from(48), d = from(72), e = from(96), f = from(120);
  doubles expected = to_vector(x);
  for (double& value : expected) {
    const double own = std::exchange(value, 0);
    for (int centre = 0; centre < 144; ++centre) value += std::pow(std::abs(own - centre) * 0.5 + 1, 3);
  }
  CHECK_CLOSE(values(a + b + c + d + e + f), expected, 1e-13);
}

// nvcc takes exponential time over such a name if the parts of a graph's type are not spelled out.
TEST_CASE("a long formula's type can be named, and its value copied") {
  const auto x = wave(5, 1);
  using long_formula = decltype(newton<40>(x * 1, x));
  std::vector<long_formula> kept(2, newton<40>(x * 1, x));
  static_cast<void>(kept.front() = kept.back());
  CHECK(kept.front().shape() == shape(5));
}

template <int Steps, class X>
auto smoothed(const X& x) {
  if constexpr (Steps == 0) {
    return x;
  } else {
    return smoothed<Steps - 1>(x(slice(0, -2)) + 2 * x(slice(1, -1)) - x(slice(2, _)));
  }
}

TEST_CASE("a stencil of stencils, eight deep, stores every third level") {
  const auto x = wave(300, 0.7);
  doubles expected = to_vector(x);
  for (int step = 0; step < 8; ++step) {
    for (std::size_t i = 0; i + 2 < expected.size(); ++i) expected[i] += 2 * expected[i + 1] - expected[i + 2];
    expected.resize(expected.size() - 2);
  }
  const auto e = smoothed<8>(x * 1);
  CHECK(explain(e).kernels == 3);
  CHECK_CLOSE(values(e), expected, 1e-11);
}

template <int Steps, class X>
auto centred(const X& x) {
  if constexpr (Steps == 0) {
    return x;
  } else {
    return centred<Steps - 1>(x * x * 0.25 - mean(x, axis<1>, keepdims));
  }
}

doubles centred_rows(doubles x, std::size_t columns, int steps) {
  for (std::size_t first = 0; first < x.size(); first += columns) {
    for (int step = 0; step < steps; ++step) {
      double total = 0;
      for (std::size_t c = 0; c < columns; ++c) total += x[first + c];
      for (std::size_t c = 0; c < columns; ++c)
        x[first + c] = x[first + c] * x[first + c] * 0.25 - total / static_cast<double>(columns);
    }
  }
  return x;
}

TEST_CASE("a long formula with stages is one kernel, or stores its reductions if its terms differ") {
  for (const std::size_t columns : {5U, 128U, 5001U}) {
    const auto a = wave(12 * columns, 1), b = wave(12 * columns, 0.3);
    for (const auto* second : {&a, &b}) {
      const auto e = centred<3>(reshape(a, 12, columns) + 1) - 2 * centred<3>(reshape(*second, 12, columns) + 1);
      doubles left = to_vector(a), right = to_vector(*second);
      for (doubles* side : {&left, &right}) {
        for (double& value : *side) value += 1;
        *side = centred_rows(*side, columns, 3);
      }
      for (std::size_t i = 0; i < left.size(); ++i) left[i] -= 2 * right[i];
      const explanation told = explain(e);
      INFO(told);
      CHECK(told.kernels == (second == &a ? 1 : 7));
      CHECK(mentions(told, "several different terms of one structure") == (second != &a));
      CHECK_CLOSE(values(e), left, 1e-12);
    }
  }
}

// Spelled out at each use in the kernels of a scan, these terms would take nvcc minutes.
TEST_CASE("a scan of nested terms compiles each of them once") {
  const auto x = wave(3000, 1), target = wave(3000, 2);
  const doubles plain_target = to_vector(target);
  doubles expected = to_vector(x);
  double total = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = total += newton<3>(expected[i], plain_target[i]);
  const auto e = cumulative_sum(newton<3>(x * 1, target), axis<0>);
  using statement = detail::statement_type<decltype(e)::node_type::graph, -1, true, detail::store_step<1, 0, double>>;
  STATIC_CHECK(detail::sure_program<statement>::facts.total.operations < 20);
  CHECK(explain(e).kernels == 1);
  CHECK_CLOSE(values(e), expected, 1e-13);
}

TEST_CASE("long terms keep their values under loops and gathers") {
  constexpr std::size_t n = 9, m = 7, depth = 3;
  const auto p = wave(n * depth, 1), q = wave(m * depth, 2), r = wave(m * depth, 3);
  const auto points = reshape(p, n, 1, depth);
  const auto near = newton<5>(points * 1, reshape(q, m, depth)), far = newton<5>(points * 1, reshape(r, m, depth));
  const auto e = max(sum(near * far + roll(near, 1, axis<2>), axis<2>), axis<1>);
  const doubles pv = to_vector(p), qv = to_vector(q), rv = to_vector(r);
  doubles expected(n);
  for (std::size_t k = 0; k < n * m; ++k) {
    const auto root = [&](const doubles& of, std::size_t d) {
      return newton<5>(pv[k / m * depth + d], of[k % m * depth + d]);
    };
    double total = 0;
    for (std::size_t d = 0; d < depth; ++d) total += root(qv, d) * root(rv, d) + root(qv, (d + depth - 1) % depth);
    expected[k / m] = std::max(expected[k / m], total);
  }
  CHECK(mentions(explain(e), on_device ? "than to store" : "kept in memory"));
  CHECK_CLOSE(values(e), expected, 1e-13);

  const auto in_place = max(sum(near * far, axis<2>), axis<1>);
  CHECK(mentions(explain(in_place), "kept in memory"));
  CHECK_CLOSE(values(in_place), values(max(sum(eval(near) * eval(far), axis<2>), axis<1>)), 1e-13);
}

}  // namespace
}  // namespace test
