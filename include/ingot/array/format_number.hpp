// Spells floating-point numbers as NumPy does, alone or lined up with the rest of an array.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "format.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The most digits that an array shows after the point.
inline constexpr int print_precision = 8;

/// A number as a stream would write it.
inline std::string text_of(double x, const asked_notation& asked) {
  if (std::isnan(x)) return "nan";
  const auto write = [&](char* to, std::size_t room) {
    if (asked.fixed && asked.scientific) return std::snprintf(to, room, "%a", x);
    return std::snprintf(to, room, asked.fixed ? "%.*f" : asked.scientific ? "%.*e" : "%.*g", asked.precision, x);
  };
  std::string out(static_cast<std::size_t>(write(nullptr, 0)), ' ');
  write(out.data(), out.size() + 1);
  return out;
}

inline std::string pad_left(const std::string& text, std::size_t width, char fill = ' ') {
  return text.size() < width ? std::string(width - text.size(), fill) + text : text;
}

inline std::string pad_right(std::string text, std::size_t width, char fill = ' ') {
  if (text.size() < width) text.resize(width, fill);
  return text;
}

/// A magnitude in decimal: `whole.fraction` times ten to the `exponent`.
struct decimal {
  std::string whole;
  std::string fraction;
  int exponent = 0;

  /// What `std::to_chars` writes for these arguments, less the zeros that end the fraction.
  template <class... Arguments>
  static decimal from(Arguments... arguments) {
    char buffer[64];
    const std::string text(buffer, std::to_chars(buffer, buffer + sizeof(buffer), arguments...).ptr);
    const std::size_t mark = text.find('e');
    const std::size_t point = text.find_first_of(".e");
    decimal out{text.substr(0, point), "", mark == std::string::npos ? 0 : std::stoi(text.substr(mark + 1))};
    if (point != mark) out.fraction = text.substr(point + 1, mark - point - 1);
    out.fraction.erase(out.fraction.find_last_not_of('0') + 1);
    return out;
  }

  /// The same number, which must have one whole digit, with no exponent.
  decimal positional() const {
    const auto shift = static_cast<std::size_t>(std::abs(exponent));
    if (exponent < 0) return {"0", std::string(shift - 1, '0') + whole + fraction};
    const std::string digits = detail::pad_right(fraction, shift, '0');
    return {whole + digits.substr(0, shift), digits.substr(shift)};
  }

  std::string exponent_text(std::size_t digits = 2) const {
    return std::string(exponent < 0 ? "e-" : "e+") + detail::pad_left(std::to_string(std::abs(exponent)), digits, '0');
  }
};

/// The fewest significant digits that read back as `magnitude` in its own type.
inline decimal shortest_decimal(double magnitude, const float_traits& type) {
  constexpr auto scientific = std::chars_format::scientific;
  if (type.bytes == sizeof(double)) return decimal::from(magnitude, scientific);
  if (type.bytes == sizeof(float)) return decimal::from(static_cast<float>(magnitude), scientific);

  // The standard library knows no 16-bit types, but five digits are enough for them, so search.
  for (int places = 0;; ++places) {
    const decimal nearest = decimal::from(magnitude, scientific, places);
    const int digits = std::stoi(nearest.whole + detail::pad_right(nearest.fraction, std::size_t(places), '0'));
    // A power of two has twice the room above it, so the next decimal up may read back when the nearest does not.
    for (const int candidate : {digits, digits + 1}) {
      const double value = std::stod(std::to_string(candidate) + 'e' + std::to_string(nearest.exponent - places));
      if (type.round(value) == magnitude) return decimal::from(value, scientific);
    }
  }
}

/// The sign to write before `x`. NumPy never shows that of a NaN.
inline std::string sign_text(double x, bool show_plus) {
  if (std::signbit(x) && !std::isnan(x)) return "-";
  return show_plus ? "+" : "";
}

inline std::string non_finite_text(double x, bool show_plus) {
  return detail::sign_text(x, show_plus) + (std::isnan(x) ? "nan" : "inf");
}

/// One number with all its digits. `no_fraction` ends a whole number that has no exponent.
inline std::string format_scalar(double x, const float_traits& type, bool show_plus, const char* no_fraction) {
  if (!std::isfinite(x)) return detail::non_finite_text(x, show_plus);
  const double magnitude = std::fabs(x);
  const bool scientific = magnitude != 0 && (magnitude < 1e-4 || magnitude >= type.scalar_limit);
  decimal digits = detail::shortest_decimal(magnitude, type);
  if (!scientific) digits = digits.positional();

  std::string out = detail::sign_text(x, show_plus) + digits.whole;
  if (!digits.fraction.empty()) out.append(".").append(digits.fraction);
  if (scientific) return out + digits.exponent_text();
  return digits.fraction.empty() ? out + no_fraction : out;
}

inline bool needs_exponents(std::span<const double> values, const float_traits& type) {
  double smallest = HUGE_VAL;
  double largest = 0;
  for (const double x : values) {
    if (x == 0 || !std::isfinite(x)) continue;
    smallest = std::fmin(smallest, std::fabs(x));
    largest = std::fmax(largest, std::fabs(x));
  }
  // NumPy compares in the array's own type, so that a float 1e-4 is not below 1e-4.
  return largest >= type.array_limit || smallest < type.round(1e-4) || type.round(largest / smallest) > 1000;
}

/// The shortest digits of `magnitude`, rounded to `print_precision` places if there are more.
inline decimal array_digits(double magnitude, const float_traits& type, bool scientific) {
  decimal digits = detail::shortest_decimal(magnitude, type);
  if (!scientific) digits = digits.positional();
  if (digits.fraction.size() <= print_precision) return digits;
  return decimal::from(magnitude, scientific ? std::chars_format::scientific : std::chars_format::fixed,
                       print_precision);
}

/// Numbers in one notation and of one width, with their points lined up.
inline std::vector<std::string> format_aligned(std::span<const double> values, const float_traits& type,
                                               bool show_plus) {
  const bool scientific = detail::needs_exponents(values, type);
  const auto widen = [](std::size_t& width, std::size_t needed) { width = needed > width ? needed : width; };

  std::size_t whole_width = 0;
  std::size_t places = 0;
  std::size_t exponent_digits = 2;
  std::size_t width = 0;
  for (const double x : values) {
    if (std::isfinite(x)) {
      const decimal digits = detail::array_digits(std::fabs(x), type, scientific);
      widen(whole_width, detail::sign_text(x, show_plus).size() + digits.whole.size());
      widen(places, digits.fraction.size());
      widen(exponent_digits, std::to_string(std::abs(digits.exponent)).size());
    } else {
      widen(width, detail::non_finite_text(x, show_plus).size());
    }
  }
  widen(width, whole_width + 1 + places + (scientific ? 2 + exponent_digits : 0));

  std::vector<std::string> words;
  words.reserve(values.size());
  for (const double x : values) {
    if (!std::isfinite(x)) {
      words.push_back(detail::pad_left(detail::non_finite_text(x, show_plus), width));
      continue;
    }
    decimal digits = detail::array_digits(std::fabs(x), type, scientific);
    // A short mantissa is filled with the value's further digits, which need not be zeros.
    if (scientific && digits.fraction.size() < places) {
      digits = decimal::from(std::fabs(x), std::chars_format::scientific, static_cast<int>(places));
    }
    std::string word = detail::sign_text(x, show_plus) + digits.whole + '.';
    word += detail::pad_right(digits.fraction, places, scientific ? '0' : ' ');
    if (scientific) word += digits.exponent_text(exponent_digits);
    words.push_back(detail::pad_left(word, width));
  }
  return words;
}

}  // namespace ingot::inline INGOT_ABI::detail
