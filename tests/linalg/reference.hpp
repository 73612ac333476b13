// Batches of matrices on the host, against which the solvers and transforms are checked with none of Ingot's kernels.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <complex>
#include <ingot/complex.hpp>
#include <random>

#include "support/arrays.hpp"

namespace test {

using number = std::complex<double>;
using numbers = std::vector<number>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class T>
inline constexpr double tolerance = sizeof(detail::real_t<T>) == 4 ? 2e-4 : 1e-11;

template <class T>
T element(number z) {
  using real = detail::real_t<T>;
  if constexpr (detail::is_complex<T>) {
    return T(static_cast<real>(z.real()), static_cast<real>(z.imag()));
  } else {
    return static_cast<T>(z.real());
  }
}

/// The elements of an array in row-major order.
template <class T, int N>
numbers numbers_of(const device_array<T, N>& a) {
  numbers all;
  for (const T& x : to_vector(a)) all.emplace_back(detail::scalar::real_part(x), detail::scalar::imaginary_part(x));
  return all;
}

template <class T, int N>
device_array<T, N> uploaded(const numbers& all, const shape<N>& extents) {
  std::vector<T> converted;
  for (const number z : all) converted.push_back(element<T>(z));
  return device_array<T, N>::from(converted, extents);
}

/// Values between -1 and 1 that a `T` holds exactly.
template <class T>
numbers random_numbers(index_t count) {
  static std::mt19937 engine(1);
  const auto draw = [] { return static_cast<double>(engine() % 8192) / 4096 - 1; };
  numbers all;
  for (index_t i = 0; i < count; ++i) all.push_back({draw(), detail::is_complex<T> ? draw() : 0});
  return all;
}

/// Empty if each value is within `allowed` of the expected one, relative to 1 or to the largest of those.
inline std::string difference(const numbers& got, const numbers& expected, double allowed) {
  if (got.size() != expected.size()) return detail::text(got.size(), " values instead of ", expected.size());
  double scale = 1;
  for (const number z : expected) scale = std::max(scale, std::abs(z));
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!(std::abs(got[i] - expected[i]) <= allowed * scale)) {
      return detail::text("element ", i, " is (", got[i].real(), ", ", got[i].imag(), ") instead of (",
                          expected[i].real(), ", ", expected[i].imag(), "), off by 1e",
                          std::lround(std::log10(std::abs(got[i] - expected[i]))));
    }
  }
  return {};
}

struct stack {
  index_t count, rows, columns;
  numbers all = numbers(static_cast<std::size_t>(count * rows * columns));

  /// A stack of one broadcasts.
  number& at(index_t k, index_t i, index_t j) { return all[place(k, i, j)]; }
  number at(index_t k, index_t i, index_t j) const { return all[place(k, i, j)]; }
  std::size_t place(index_t k, index_t i, index_t j) const {
    return static_cast<std::size_t>((k % count * rows + i) * columns + j);
  }
  shape<3> extents() const { return {count, rows, columns}; }
};

template <class Entry>
stack tabulated(const shape<3>& extents, const Entry& entry) {
  stack made{extents[0], extents[1], extents[2]};
  for (index_t k = 0; k < made.count; ++k) {
    for (index_t i = 0; i < made.rows; ++i) {
      for (index_t j = 0; j < made.columns; ++j) made.at(k, i, j) = entry(k, i, j);
    }
  }
  return made;
}

template <class T>
stack random_stack(index_t count, index_t rows, index_t columns) {
  return {count, rows, columns, random_numbers<T>(count * rows * columns)};
}

template <class T>
stack stack_of(const device_array<T, 3>& a) {
  return {a.extent(0), a.extent(1), a.extent(2), numbers_of(a)};
}

inline stack operator*(const stack& a, const stack& b) {
  REQUIRE(a.columns == b.rows);
  return tabulated({a.count == 1 ? b.count : a.count, a.rows, b.columns}, [&](index_t k, index_t i, index_t j) {
    number sum = 0;
    for (index_t d = 0; d < a.columns; ++d) sum += a.at(k, i, d) * b.at(k, d, j);
    return sum;
  });
}

inline stack adjoint(const stack& a) {
  return tabulated({a.count, a.columns, a.rows},
                   [&](index_t k, index_t i, index_t j) { return std::conj(a.at(k, j, i)); });
}

inline stack identity(index_t count, index_t n) {
  return tabulated({count, n, n}, [](index_t, index_t i, index_t j) { return i == j ? 1 : 0; });
}

/// One triangle with the diagonal, and `rest` in the other.
inline stack half_of(const stack& a, bool lower, number rest = 0) {
  return tabulated(a.extents(),
                   [&](index_t k, index_t i, index_t j) { return (lower ? j <= i : j >= i) ? a.at(k, i, j) : rest; });
}

enum class layout { rows, columns, padded_rows, reversed };
inline constexpr layout all_layouts[] = {layout::rows, layout::columns, layout::padded_rows, layout::reversed};

/// A view with some values, among NaNs that show a stray read.
template <class T>
device_view<T, 3> laid_out(const stack& a, layout how = layout::rows) {
  const index_t width = a.columns;
  if (how == layout::rows) return uploaded<T>(a.all, a.extents());
  const shape<3> extents =
      how == layout::columns ? shape{a.count, width, a.rows} : shape{a.count, a.rows, 2 * width + 1};
  const stack memory = tabulated(extents, [&](index_t k, index_t i, index_t j) -> number {
    if (how == layout::columns) return a.at(k, j, i);
    if (how == layout::padded_rows) return j >= 1 && j <= width ? a.at(k, i, j - 1) : not_a_number;
    return j % 2 == 1 ? a.at(a.count - 1 - k, a.rows - 1 - i, j / 2) : not_a_number;
  });
  auto whole = uploaded<T>(memory.all, extents);
  if (how == layout::columns) return matrix_transpose(whole);
  if (how == layout::padded_rows) return whole(_, _, slice(1, width + 1));
  return whole(slice(_, _, -1), slice(_, _, -1), slice(1, _, 2));
}

}  // namespace test

/// Compares two lists of numbers to the precision of a type.
#define CHECK_NUMBERS(T, ...) CHECK(test::difference(__VA_ARGS__, test::tolerance<T>) == std::string())
