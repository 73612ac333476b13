// Lays out an array's elements as NumPy's `print` does.
// The functions are templates so that only a file that prints compiles the strings and vectors that they use.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "../core/config.hpp"
#include "../core/dtype.hpp"
#include "format_number.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An array of more than `print_threshold` elements shows only `print_edge` entries at each end of a long axis.
inline constexpr index_t print_threshold = 1000;
inline constexpr index_t print_edge = 3;
inline constexpr std::size_t print_line_width = 75;

/// Puts the words of an array's shown elements in brackets and lines.
class print_layout {
 public:
  explicit print_layout(std::span<const index_t> shape) : shape_(shape) {
    double size = 1;  // The other extents of an empty array may overflow an integer.
    for (const index_t extent : shape) size *= static_cast<double>(extent);
    summarised_ = size > print_threshold;
  }

  std::size_t shown_size() const {
    std::size_t size = 1;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) size *= static_cast<std::size_t>(shown_extent(axis));
    return size;
  }

  template <class = void>
  std::string arrange(const std::vector<std::string>& words) const {
    if (shape_.empty()) return words.front();
    if (words.empty()) return "[]";
    std::string out;
    const std::string* next = words.data();
    append_block(out, 0, next);
    return out;
  }

 private:
  bool is_cut(std::size_t axis) const { return summarised_ && shape_[axis] > 2 * print_edge; }
  index_t shown_extent(std::size_t axis) const { return is_cut(axis) ? 2 * print_edge : shape_[axis]; }

  template <class = void>
  void append_block(std::string& out, std::size_t axis, const std::string*& next) const {
    const std::size_t inner_axes = shape_.size() - 1 - axis;
    out += '[';
    for (index_t i = 0; i < shown_extent(axis); ++i) {
      const bool after_gap = is_cut(axis) && i == print_edge;
      if (inner_axes == 0) {
        if (after_gap) append_word(out, "...");
        if (i > 0) append_word(out, *next);
        if (i == 0) out += *next;
        ++next;
      } else {
        if (after_gap) out.append(inner_axes, '\n').append(axis + 1, ' ').append("...");
        if (i > 0) out.append(inner_axes, '\n').append(axis + 1, ' ');
        append_block(out, axis + 1, next);
      }
    }
    out += ']';
  }

  // Continues a row. Every line keeps room for all the closing brackets, whether or not they come.
  template <class = void>
  void append_word(std::string& out, const std::string& word) const {
    const std::size_t column = out.size() - (out.rfind('\n') + 1);
    if (column + 1 + word.size() + shape_.size() > print_line_width) {
      out.erase(out.find_last_not_of(' ') + 1);
      out.append("\n").append(shape_.size(), ' ');
    } else {
      out += ' ';
    }
    out += word;
  }

  std::span<const index_t> shape_;
  bool summarised_;
};

template <class = void>
void align_right(std::vector<std::string>& words) {
  std::size_t width = 0;
  for (const std::string& word : words) width = word.size() > width ? word.size() : width;
  for (std::string& word : words) word = detail::pad_left(word, width);
}

template <class = void>
std::string format_complex_scalar(double real, double imag, const float_traits& type) {
  if (real == 0 && !std::signbit(real)) return detail::format_scalar(imag, type, false, "") + 'j';
  std::string out = "(";
  out += detail::format_scalar(real, type, false, "");
  out += detail::format_scalar(imag, type, true, "");
  return out + "j)";
}

/// The real parts and the imaginary parts each choose their own notation and width.
template <class = void>
std::vector<std::string> format_complex_aligned(std::span<const double> real, std::span<const double> imag,
                                                const float_traits& type) {
  std::vector<std::string> words = detail::format_aligned(real, type, false);
  const std::vector<std::string> imag_words = detail::format_aligned(imag, type, true);
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] += imag_words[i];
    words[i].insert(words[i].find_last_not_of(' ') + 1, 1, 'j');
  }
  return words;
}

/// Returns NumPy 2's `str(array)`. `shown` holds only the elements that appear, in row-major order: past
/// `print_threshold` elements, the first and last `print_edge` entries of each axis that is longer than both together.
template <class T>
std::string format_array(std::span<const index_t> shape, const T* shown) {
  const print_layout layout(shape);
  const std::size_t size = layout.shown_size();
  std::vector<std::string> words;
  if constexpr (std::is_same_v<T, bool>) {
    const char* yes = shape.empty() ? "True" : " True";
    for (std::size_t i = 0; i < size; ++i) words.emplace_back(shown[i] ? yes : "False");
  } else if constexpr (std::is_integral_v<T>) {
    for (std::size_t i = 0; i < size; ++i) words.push_back(std::to_string(shown[i]));
    detail::align_right(words);
  } else if constexpr (is_complex<T>) {
    const float_traits type = detail::float_traits_of<typename T::value_type>();
    if (shape.empty()) return detail::format_complex_scalar(shown->real(), shown->imag(), type);
    std::vector<double> real(size);
    std::vector<double> imag(size);
    for (std::size_t i = 0; i < size; ++i) {
      real[i] = shown[i].real();
      imag[i] = shown[i].imag();
    }
    words = detail::format_complex_aligned(real, imag, type);
  } else {
    const float_traits type = detail::float_traits_of<T>();
    if (shape.empty()) return detail::format_scalar(detail::convert<double>(*shown), type, false, ".0");
    std::vector<double> values(size);
    for (std::size_t i = 0; i < size; ++i) values[i] = detail::convert<double>(shown[i]);
    words = detail::format_aligned(values, type, false);
  }
  return layout.arrange(words);
}

}  // namespace ingot::inline INGOT_ABI::detail
