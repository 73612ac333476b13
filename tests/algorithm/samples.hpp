// Values to select from, and what `topk` must find among them.
#pragma once

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <numeric>
#include <random>

#include "support/arrays.hpp"

namespace test::selection {

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN(), inf = std::numeric_limits<double>::infinity();

enum class pattern : std::uint8_t { spread, ties, specials, rising, peaked, constant };

inline auto patterns() {
  using enum pattern;
  return Catch::Generators::values({spread, ties, specials, rising, peaked, constant});
}

/// Values that a `T` holds exactly. The specials are both zeros and infinities, and now and then a NaN of either sign.
template <class T>
doubles sample(index_t count, pattern kind) {
  std::minstd_rand next(1);
  const double specials[] = {0.0, -0.0, inf, -inf, nan, -nan};
  doubles all(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double unit = static_cast<double>(next()) / std::minstd_rand::max();
    double x = kind == pattern::rising ? 100.0 * static_cast<double>(i) / static_cast<double>(count) : 200 * unit - 100;
    if (kind == pattern::peaked) x = -std::abs(200.0 * static_cast<double>(i) / static_cast<double>(count) - 90);
    if (kind == pattern::ties) x = std::trunc(x / 20);
    if (kind == pattern::constant) x = -3;
    if (kind == pattern::specials && !std::is_integral_v<T> && next() % 4 == 0)
      x = specials[next() % (next() % 500 == 0 ? 6 : 4)];
    all[i] = detail::convert<double>(detail::convert<T>(x));
  }
  return all;
}

template <class T, int N>
array<T, N> array_of(const doubles& given, const shape<N>& extents) {
  std::vector<T> all;
  for (const double x : given) all.push_back(detail::convert<T>(x));
  return array<T, N>::from(all, extents);
}

inline bool before(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

/// Line `n` along the middle axis.
template <class T>
doubles line_of(const std::vector<T>& all, const shape<3>& extents, index_t n) {
  doubles line;
  for (index_t k = 0; k < extents[1]; ++k)
    line.push_back(
        detail::convert<double>(all.data()[(n / extents[2] * extents[1] + k) * extents[2] + n % extents[2]]));
  return line;
}

/// Empty if a result of `topk` along the middle axis starts as a stable sort does, and otherwise the first difference.
template <class Result>
std::string topk_mismatch(const Result& got, const doubles& given, const shape<3>& extents, index_t k, bool largest) {
  const shape<3> kept{extents[0], k, extents[2]};
  if (got.values.size() != kept.elements() || got.indices.shape() != got.values.shape())
    return "values of shape " + got.values.shape().str() + " and indices of shape " + got.indices.shape().str();
  const auto all_values = values(got.values);
  const longs all_indices = values(got.indices);
  for (index_t n = 0; n < extents[0] * extents[2]; ++n) {
    const doubles line = line_of(given, extents, n);
    std::vector<std::size_t> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](auto a, auto b) { return largest ? before(line[b], line[a]) : before(line[a], line[b]); });
    const doubles best = line_of(all_values, kept, n), places = line_of(all_indices, kept, n);
    for (std::size_t i = 0; i < best.size(); ++i) {
      const double x = line[order[i]];
      const bool same = std::isnan(x) ? std::isnan(best[i]) : best[i] == x && std::signbit(best[i]) == std::signbit(x);
      if (!same || places[i] != static_cast<double>(order[i])) {
        return detail::text("line ", n, ", place ", i, ": ", best[i], " at ", places[i], " instead of ", x, " at ",
                            order[i]);
      }
    }
  }
  return {};
}

}  // namespace test::selection
