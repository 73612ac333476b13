// Prices an Asian call, which pays on the average price over a year, by Monte Carlo. A path is a running sum of random
// steps. It is drawn, summed and averaged inside one kernel, so no path is ever stored.
//
// Usage: asian_option [paths = 1048576]
#include <cmath>
#include <cstdio>
#include <ingot/ingot.hpp>

#include "support.hpp"

using namespace ingot;

namespace {

constexpr index_t days = 252;
constexpr double spot = 100, strike = 100, interest = 0.05, volatility = 0.2;
constexpr double day = 1.0 / days, drift = (interest - volatility * volatility / 2) * day;

/// What is known in closed form, since the logarithm of the geometric average is normal.
struct closed_forms {
  double variance = volatility * volatility * day * (days + 1) * (2 * days + 1) / (6 * days);
  double geometric_average = spot * std::exp(drift * (days + 1) / 2 + variance / 2);
  double average = spot * std::exp(interest * day) * std::expm1(interest) / std::expm1(interest * day) / days;

  double geometric_payoff() const {
    const auto cdf = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
    const double d = (std::log(geometric_average / strike) + variance / 2) / std::sqrt(variance);
    return geometric_average * cdf(d) - strike * cdf(d - std::sqrt(variance));
  }
};

}  // namespace

int main(int argc, char** argv) {
  require_gpu();
  const index_t paths = count_argument(argc, argv, 1, 1 << 20);

  random_generator rng(2026);
  const auto growth = cumulative_sum(drift + volatility * std::sqrt(day) * rng.normal<float>(paths, days), axis<1>);
  device_array<float, 1> payoff(paths), geometric_payoff(paths);
  const double seconds = best_seconds(3, [&] {
    assign(outputs(payoff, geometric_payoff), maximum(spot * mean(exp(growth), axis<1>) - strike, 0),
           maximum(spot * exp(mean(growth, axis<1>)) - strike, 0));
  });

  // The two payoffs move together, so their difference has a small error, and the second one's mean is known.
  const closed_forms exact;
  const double discount = std::exp(-interest), root = std::sqrt(static_cast<double>(paths));
  const double simulated = mean(geometric_payoff).item(), excess = mean(payoff - geometric_payoff).item();
  std::printf("%td paths of %td days in %.2f ms.\n", paths, days, 1e3 * seconds);
  std::printf("Asian call: %.4f, with a standard error of %.4f.\n", discount * (exact.geometric_payoff() + excess),
              discount * stddev(payoff - geometric_payoff).item() / root);
  std::printf("On the geometric average: %.4f, and in closed form %.4f.\n", discount * simulated,
              discount * exact.geometric_payoff());

  // A payoff deviates by less than 10, so this allows five standard errors. The excess cannot pass that of the
  // averages.
  const bool right = std::abs(simulated - exact.geometric_payoff()) < 50 / root && excess >= 0 &&
                     excess < exact.average - exact.geometric_average + 2 / root;
  return right ? 0 : 1;
}
