// Prices a European call and put by Monte Carlo on every GPU present. A random draw is an expression, so each GPU takes
// a slice of the same samples, and the price does not depend on how many share the work.
//
// Usage: monte_carlo [paths = 16777216]
#include <cmath>
#include <cstdio>
#include <ingot/ingot.hpp>
#include <vector>

#include "support.hpp"

using namespace ingot;

namespace {

constexpr double spot = 100, strike = 105, interest = 0.03, volatility = 0.25, years = 1;

struct prices {
  double call = 0, put = 0;
};

/// Cuts the paths into shares, and deals those out to the GPUs in turn.
prices simulate(index_t paths, int shares) {
  const auto z = random_generator(2024).normal<double>(paths);
  std::vector<device_array<double, 0>> calls;
  std::vector<device_array<double, 0>> puts;
  for (int k = 0; k < shares; ++k) {
    const device_guard on(k % device_count());
    const auto own = z(slice(paths * k / shares, paths * (k + 1) / shares));
    const auto gain =
        spot * exp((interest - volatility * volatility / 2) * years + volatility * std::sqrt(years) * own) - strike;
    auto [call, put] = eval(sum(maximum(gain, 0)), sum(maximum(-gain, 0)));  // Does not wait, so all GPUs work at once.
    calls.push_back(std::move(call));
    puts.push_back(std::move(put));
  }
  const double weight = std::exp(-interest * years) / static_cast<double>(paths);
  prices total;
  for (const auto& part : calls) total.call += weight * part.item();
  for (const auto& part : puts) total.put += weight * part.item();
  return total;
}

prices black_scholes() {
  const auto cdf = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
  const double spread = volatility * std::sqrt(years);
  const double discounted = strike * std::exp(-interest * years);
  const double d1 = std::log(spot / discounted) / spread + spread / 2;
  const double call = spot * cdf(d1) - discounted * cdf(d1 - spread);
  return {call, call - spot + discounted};
}

bool within(prices a, prices b, double tolerance) {
  return std::abs(a.call - b.call) < tolerance && std::abs(a.put - b.put) < tolerance;
}

}  // namespace

int main(int argc, char** argv) {
  require_gpu();
  const index_t paths = count_argument(argc, argv, 1, 1 << 24);

  const prices exact = black_scholes();
  const prices found = simulate(paths, device_count());
  const prices recut = simulate(paths, device_count() + 6);
  std::printf("GPUs: %d. Paths: %ld.\n", device_count(), paths);
  std::printf("A share for each GPU: call %.10f, put %.10f\n", found.call, found.put);
  std::printf("Six more shares:      call %.10f, put %.10f\n", recut.call, recut.put);
  std::printf("Black-Scholes:        call %.10f, put %.10f\n", exact.call, exact.put);

  // A payoff deviates by less than 20, so this allows five standard errors. Other shares change only the rounding.
  return within(found, exact, 100 / std::sqrt(static_cast<double>(paths))) && within(found, recut, 1e-10) ? 0 : 1;
}
