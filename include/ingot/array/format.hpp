// Lays out an array's elements as NumPy's `print` does.
#pragma once

#include <span>
#include <string>

#include "../core/dtype.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An array of more than `print_threshold` elements shows only `print_edge` entries at each end of a long axis.
inline constexpr index_t print_threshold = 1000;
inline constexpr index_t print_edge = 3;

/// What printing needs to know of a floating-point type. Its values travel as doubles, which hold them exactly.
struct float_traits {
  std::size_t bytes;
  double (*round)(double);
  double array_limit;   // Magnitudes from here up get an exponent in an array,
  double scalar_limit;  // and from here up when alone.
};

template <class T>
float_traits float_traits_of() {
  const auto round = [](double x) { return detail::convert<double>(detail::convert<T>(x)); };
  if (sizeof(T) == 8) return {sizeof(T), round, 1e8, 1e16};
  if (sizeof(T) == 4) return {sizeof(T), round, 1e6, 1e6};
  return {sizeof(T), round, 1e3, 1e3};
}

/// A stream's `fixed`, `scientific` and precision.
struct asked_notation {
  bool fixed, scientific;
  int precision;
};

/// The elements that appear, in row-major order, with their type erased.
struct shown_elements {
  enum class form : std::uint8_t { boolean, signed_integer, unsigned_integer, real, complex };
  struct number {
    std::uint64_t whole;
    double real, imag;
  };

  form what;
  float_traits type;
  const void* data;
  number (*read)(const void* data, std::size_t k);
};

/// Past `print_threshold` elements, only the first and last `print_edge` entries of each longer axis appear.
index_t shown_size(std::span<const index_t> shape);

std::string format_elements(std::span<const index_t> shape, const shown_elements& shown, const asked_notation* asked);

/// Returns NumPy 2's `str(array)`, unless another notation is `asked` for.
template <class T>
std::string format_array(std::span<const index_t> shape, const T* shown, const asked_notation* asked = nullptr) {
  using form = shown_elements::form;
  const auto read = [](const void* data, std::size_t k) -> shown_elements::number {
    const T& x = static_cast<const T*>(data)[k];
    if constexpr (std::is_integral_v<T>) {
      return {static_cast<std::uint64_t>(x), 0, 0};  // NOLINT(bugprone-signed-char-misuse)
    } else if constexpr (is_complex<T>) {
      return {0, x.real(), x.imag()};
    } else {
      return {0, detail::convert<double>(x), 0};
    }
  };
  shown_elements all{form::real, {}, shown, read};
  if constexpr (std::is_integral_v<T>) {
    all.what = std::is_same_v<T, bool> ? form::boolean
               : std::is_signed_v<T>   ? form::signed_integer
                                       : form::unsigned_integer;
  } else if constexpr (is_complex<T>) {
    all.what = form::complex;
    all.type = detail::float_traits_of<typename T::value_type>();
  } else {
    all.type = detail::float_traits_of<T>();
  }
  return format_elements(shape, all, asked);
}

}  // namespace ingot::inline INGOT_ABI::detail
