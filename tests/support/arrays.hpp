// What lets one test body run in two places: nvcc builds it on device arrays, and the host compiler on host arrays.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

// nvcc 13.0 can loop for ever over the diagnostic pragmas that Catch2 puts around each check.
#ifdef __NVCC__
#undef CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#undef CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#endif

namespace test {

using namespace ingot;

#ifdef __CUDACC__
using tested_space = device_space;
#else
using tested_space = host_space;
#endif
inline constexpr bool on_device = std::is_same_v<tested_space, device_space>;
template <class T, int N>
using array = basic_array<T, N, tested_space>;
template <class T, int N>
using view = basic_view<T, N, tested_space>;

using floats = std::vector<float>;
using doubles = std::vector<double>;
using ints = std::vector<int>;
using longs = std::vector<std::int64_t>;

/// The values of an operand in row-major order. Unlike `to_vector`, it runs generators in the place under test.
template <expression E>
auto values(E&& e) {
  using plain = std::remove_cvref_t<E>;
  if constexpr (detail::stored<E>) {
    return to_vector(e);
  } else {
    return to_vector(array<typename plain::value_type, plain::rank>(std::forward<E>(e)));
  }
}

/// 0, 1, 2 and so on in row-major order, made without a kernel, which would cost compile time.
template <class T, class... Extents>
array<T, sizeof...(Extents)> counting(Extents... extents) {
  std::vector<T> all(static_cast<std::size_t>(shape{extents...}.elements()));
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = detail::convert<T>(i);
  return array<T, sizeof...(Extents)>::from(all, extents...);
}

/// A number, or a custom element that converts itself to one.
template <class T>
double as_double(const T& value) {
  if constexpr (detail::is_custom<T>) {
    return static_cast<double>(value);
  } else {
    return detail::convert<double>(value);
  }
}

/// Empty if each value is within `tolerance * (1 + |expected|)` or both are the same NaN or infinity, and otherwise a
/// description of the first that is not.
template <class T>
std::string mismatch(const std::vector<T>& got, const doubles& expected, double tolerance) {
  if (got.size() != expected.size()) return detail::text(got.size(), " values instead of ", expected.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double x = as_double<T>(got[i]);
    const double y = expected[i];
    const bool close = std::isfinite(y) ? std::abs(x - y) <= tolerance * (1 + std::abs(y))
                                        : x == y || (std::isnan(x) && std::isnan(y));
    if (!close) return detail::text("element ", i, " is ", x, " instead of ", y);
  }
  return {};
}

/// The message of the `Error` that an action throws, or nothing if it throws none.
template <class Error, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Error& failure) {
    return failure.what();
  }
  return {};
}

}  // namespace test

#define CHECK_CLOSE(...) CHECK(test::mismatch(__VA_ARGS__) == std::string())
