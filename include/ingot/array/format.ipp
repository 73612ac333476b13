// The functions that format.hpp declares.
#pragma once

#include <vector>

#include "format.hpp"
#include "format_number.hpp"

namespace ingot::inline INGOT_ABI::detail {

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

inline void align_right(std::vector<std::string>& words, std::size_t width) {
  for (const std::string& word : words) width = word.size() > width ? word.size() : width;
  for (std::string& word : words) word = detail::pad_left(word, width);
}

inline std::string format_complex_scalar(double real, double imag, const float_traits& type) {
  if (real == 0 && !std::signbit(real)) return detail::format_scalar(imag, type, false, "") + 'j';
  std::string out = "(";
  out += detail::format_scalar(real, type, false, "");
  out += detail::format_scalar(imag, type, true, "");
  return out + "j)";
}

/// The real parts and the imaginary parts each choose their own notation and width.
inline std::vector<std::string> format_complex_aligned(std::span<const double> real, std::span<const double> imag,
                                                       const float_traits& type) {
  std::vector<std::string> words = detail::format_aligned(real, type, false);
  const std::vector<std::string> imag_words = detail::format_aligned(imag, type, true);
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] += imag_words[i];
    words[i].insert(words[i].find_last_not_of(' ') + 1, 1, 'j');
  }
  return words;
}

inline std::string format_alone(const shown_elements::number& x, shown_elements::form what,
                                const asked_notation* asked) {
  if (what == shown_elements::form::boolean) return x.whole != 0 ? "True" : "False";
  if (what == shown_elements::form::signed_integer) return std::to_string(static_cast<std::int64_t>(x.whole));
  if (what == shown_elements::form::unsigned_integer) return std::to_string(x.whole);
  std::string word = text_of(x.real, *asked);
  if (what == shown_elements::form::real) return word;
  const std::string imag = text_of(x.imag, *asked);
  return word + (imag.front() == '-' ? "" : "+") + imag + 'j';
}

INGOT_BODY index_t shown_size(std::span<const index_t> shape) {
  return static_cast<index_t>(print_layout(shape).shown_size());
}

[[gnu::cold]] INGOT_BODY std::string format_elements(std::span<const index_t> shape, const shown_elements& shown,
                                                     const asked_notation* asked) {
  using form = shown_elements::form;
  const print_layout layout(shape);
  std::vector<std::string> words;
  if (shown.what < form::real || asked != nullptr) {
    for (std::size_t k = 0; k < layout.shown_size(); ++k)
      words.push_back(format_alone(shown.read(shown.data, k), shown.what, asked));
    align_right(words, shown.what == form::boolean && !shape.empty() ? std::size("False") - 1 : 0);
    return layout.arrange(words);
  }
  std::vector<double> real, imag;
  for (std::size_t k = 0; k < layout.shown_size(); ++k) {
    real.push_back(shown.read(shown.data, k).real);
    imag.push_back(shown.read(shown.data, k).imag);
  }
  if (shown.what == form::complex) {
    if (shape.empty()) return format_complex_scalar(real[0], imag[0], shown.type);
    return layout.arrange(format_complex_aligned(real, imag, shown.type));
  }
  if (shape.empty()) return format_scalar(real[0], shown.type, false, ".0");
  return layout.arrange(format_aligned(real, shown.type, false));
}

}  // namespace ingot::inline INGOT_ABI::detail
