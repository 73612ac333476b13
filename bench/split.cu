// Statements that would repeat a costly term, each as it is written and with that term stored by `eval`.
#include "harness.hpp"

namespace bench {

struct light_term {
  template <class X>
  static auto of(const X& x) {
    return exp(sin(x)) / (x + 2);
  }
};

struct heavy_term {
  template <class X>
  static auto of(const X& x) {
    return pow(light_term::of(x), x) * tanh(x) + log1p(x);
  }
};

struct mismatch {
  const float *got, *wanted;

  __device__ bool operator()(index_t i) const { return differs(got[i], wanted[i]); }
};

/// `statement` takes the destination and the term.
template <class Term, int N, int M, class Statement>
void measure_split(benchmark::State& state, const device_array<float, N>& x, device_array<float, M> y,
                   const Statement& statement) {
  auto truth = y;
  statement(truth, eval(Term::of(x)));
  const float *got = y.data(), *wanted = truth.data();
  const auto run = [&] { state.range(0) == 0 ? statement(y, Term::of(x)) : statement(y, eval(Term::of(x))); };
  const auto count_wrong = [&] { return sum_of(y.size(), mismatch{got, wanted}); };
  measure(state, {0, run, count_wrong, false});
}

template <class Term>
void split_broadcast(benchmark::State& state) {
  const index_t n = state.range(1);
  const auto other = input<float>(n, n);
  measure_split<Term>(state, input<float>(n), output<float>(n, n), [&](auto& y, const auto& h) { y = other * h; });
}

template <class Term>
void split_stencil(benchmark::State& state) {
  const index_t n = state.range(1);
  const slice i(1, -1);
  measure_split<Term>(state, input<float>(n + 2, n + 2), output<float>(n, n), [&](auto& y, const auto& h) {
    y = h(i + 1, i) + h(i - 1, i) + h(i, i + 1) + h(i, i - 1) + h(i, i);
  });
}

template <class Term>
void split_window(benchmark::State& state) {
  const index_t n = state.range(1) * state.range(1);
  measure_split<Term>(state, input<float>(n + 31), output<float>(n),
                      [&](auto& y, const auto& h) { y = sum(sliding_window_view(h, 32, axis<0>), axis<1>); });
}

void both_ways(benchmark::Benchmark* entry) {
  entry->ArgsProduct({{0, 1}, {512, 2048, 8192}})->ArgNames({"eval", "side"})->Apply(in_batches);
}

BENCHMARK(split_broadcast<light_term>)->Apply(both_ways);
BENCHMARK(split_broadcast<heavy_term>)->Apply(both_ways);
BENCHMARK(split_stencil<light_term>)->Apply(both_ways);
BENCHMARK(split_window<light_term>)->Apply(both_ways);

}  // namespace bench
