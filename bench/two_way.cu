// Reductions along the rows and down the columns of one matrix, each checked against its outputs taken one at a time.
#include "harness.hpp"

namespace bench {

template <class T, int N>
double count_different(const device_array<T, N>& got, const device_array<T, N>& wanted, double scale) {
  const T *left = got.data(), *right = wanted.data();
  return sum_of(got.size(), [=] __device__(index_t i) { return differs(left[i], static_cast<double>(right[i]), scale); });
}

template <class T>
void two_way_products(benchmark::State& state) {
  const index_t columns = state.range(0), rows = (index_t{600} << 20) / index_t{sizeof(T)} / columns;
  const auto a = input<T>(rows, columns);
  const auto p = input<T>(columns), r = input<T>(rows);
  auto across = output<T>(rows), down = output<T>(columns);
  const auto right = sum(a * p, axis<1>);
  const auto left = sum(a * r(_, newaxis), axis<0>);
  const auto run = [&] { assign(outputs(across, down), right, left); };
  const auto count_wrong = [&] { return count_different(across, eval(right), 0) + count_different(down, eval(left), 0); };
  measure(state, {static_cast<double>(a.size()) * sizeof(T), run, count_wrong, false});
}

/// The backward pass of a layer norm.
template <class T>
void two_way_layernorm(benchmark::State& state) {
  const index_t columns = state.range(0), rows = (index_t{600} << 20) / index_t{sizeof(T)} / columns;
  const auto x = input<T>(rows, columns), dy = input<T>(rows, columns);
  const auto gain = input<T>(columns);
  auto dx = output<T>(rows, columns);
  auto dgain = output<float>(columns), dbias = output<float>(columns);
  const auto c = x - mean(x, axis<1>, keepdims);
  const auto r = rsqrt(mean(c * c, axis<1>, keepdims) + 1e-5);
  const auto z = c * r;
  const auto g = dy * gain;
  const auto gradient = (g - mean(g, axis<1>, keepdims) - z * mean(g * z, axis<1>, keepdims)) * r;
  const auto run = [&] { assign(outputs(dx, dgain, dbias), gradient, sum(dy * z, axis<0>), sum(dy, axis<0>)); };
  const auto count_wrong = [&] {
    auto truth = output<T>(rows, columns);
    truth = gradient;
    const auto scale = static_cast<double>(rows);
    const auto products = eval(cast<float>(dy) * z);
    return count_different(dx, truth, 4) + count_different(dgain, eval(sum(products, axis<0>)), scale) +
           count_different(dbias, eval(cast<float>(sum(cast<float>(dy), axis<0>))), 0);
  };
  measure(state, {3.0 * static_cast<double>(x.size()) * sizeof(T), run, count_wrong, false});
}

BENCHMARK(two_way_products<float>)->Arg(100)->Arg(2048)->Arg(7001)->Arg(28000)->Apply(in_batches);
BENCHMARK(two_way_products<double>)->Arg(2048)->Arg(7001)->Arg(20000)->Apply(in_batches);
BENCHMARK(two_way_layernorm<float>)->Arg(768)->Arg(1501)->Arg(4096)->Arg(5003)->Arg(8192)->Apply(in_batches);
BENCHMARK(two_way_layernorm<bfloat16>)->Arg(768)->Arg(1501)->Arg(4096)->Arg(5003)->Arg(8192)->Apply(in_batches);

}  // namespace bench
