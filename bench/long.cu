// Long formulas with named terms, beside the same arithmetic in an `elementwise` function.
#include "harness.hpp"

namespace bench {

template <int Steps, class X, class Target>
auto newton(const X& x, const Target& target) {
  if constexpr (Steps == 0) {
    return x;
  } else {
    return newton<Steps - 1>(x - 0.3F * (x * x - target), target);
  }
}

template <class Real>
INGOT_FN Real root(Real x, Real target) {
  for (int step = 0; step < 12; ++step) x = x - 0.3F * (x * x - target);
  return x;
}

struct roots {
  INGOT_FN float operator()(float x, float t) const { return root(x, t); }
  INGOT_FN float operator()(float x, float t, float y, float u) const { return root(x, t) - root(y, u); }
};

void long_newton(benchmark::State& state, bool twice, bool as_function) {
  constexpr index_t n = 1 << 26;
  const auto x = input<float>(n), t = input<float>(n), y = input<float>(n), u = input<float>(n);
  auto out = output<float>(n);
  const auto run = [&] {
    if (as_function)
      return twice ? assign(out, elementwise(roots{}, x, t, y, u)) : assign(out, elementwise(roots{}, x, t));
    return twice ? assign(out, newton<12>(lazy(x), t) - newton<12>(lazy(y), u)) : assign(out, newton<12>(lazy(x), t));
  };
  const float *px = x.data(), *pt = t.data(), *py = y.data(), *pu = u.data(), *pout = out.data();
  const auto wrong = [=] __device__(index_t i) {
    return differs(pout[i], root<double>(px[i], pt[i]) - (twice ? root<double>(py[i], pu[i]) : 0), 1);
  };
  measure(state, {(twice ? 20.0 : 12.0) * n, run, [&] { return sum_of(n, wrong); }});
}

BENCHMARK_CAPTURE(long_newton, once, false, false)->Apply(in_batches);
BENCHMARK_CAPTURE(long_newton, once_as_function, false, true)->Apply(in_batches);
BENCHMARK_CAPTURE(long_newton, twice, true, false)->Apply(in_batches);
BENCHMARK_CAPTURE(long_newton, twice_as_function, true, true)->Apply(in_batches);

}  // namespace bench
