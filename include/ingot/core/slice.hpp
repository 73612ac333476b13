// What can stand between the parentheses of an index: slices, `_`, `ellipsis` and `newaxis`.
#pragma once

#include <concepts>
#include <limits>

#include "error.hpp"
#include "meta.hpp"

namespace ingot::inline INGOT_ABI {

class slice;
/// `whole_t`, `ellipsis_t` and `newaxis_t` are the types of `_`, `ellipsis` and `newaxis`.
struct whole_t {};
struct ellipsis_t {};
struct newaxis_t {};

/// A whole axis, or an open end of a slice: NumPy's `:`.
inline constexpr whole_t _{};
/// As many whole axes as the other indices leave: NumPy's `...`.
inline constexpr ellipsis_t ellipsis{};
/// A new axis of extent 1: NumPy's `None`.
inline constexpr newaxis_t newaxis{};

namespace detail {

/// An integer as an index. Unsigned values too large for one stay large instead of counting from the end.
template <std::integral Integer>
constexpr index_t to_index(Integer value) {
  constexpr index_t most = std::numeric_limits<index_t>::max();
  if constexpr (std::is_unsigned_v<Integer> && sizeof(Integer) == sizeof(index_t)) {
    if (value > static_cast<Integer>(most)) return most;
  }
  return static_cast<index_t>(value);
}

struct slice_bound {
  constexpr slice_bound(whole_t) {}
  template <std::integral Integer>
  constexpr slice_bound(Integer at) : value(detail::to_index(at)), open(false) {}

  index_t value = 0;
  bool open = true;
};

/// The elements that a slice picks from one axis.
struct slice_range {
  index_t start, count, step;

  bool operator==(const slice_range&) const = default;
};

inline slice_range resolve(const slice& s, index_t extent);

/// Counts an index from the front, or throws.
inline index_t normal_index(index_t index, index_t extent, int axis) {
  if (index < -extent || index >= extent) {
    fail<index_error>("index ", index, " is out of range for axis ", axis, " of extent ", extent);
  }
  return index < 0 ? index + extent : index;
}

}  // namespace detail

/// NumPy's `start:stop:step`, with `_` for an open end. Adding an integer moves the window: with `in = slice(1, -1)`,
/// `in + 1` is `2:` and `in - 1` is `:-2`.
class slice {
 public:
  constexpr slice(detail::slice_bound start, detail::slice_bound stop, index_t step = 1)
      : start_(start), stop_(stop), step_(step) {}

  /// `+` and `-` move both ends.
  friend constexpr slice operator+(slice s, index_t shift) {
    s.shift_ += shift;
    return s;
  }
  friend constexpr slice operator+(index_t shift, slice s) { return s + shift; }
  friend constexpr slice operator-(slice s, index_t shift) { return s + -shift; }

 private:
  friend detail::slice_range detail::resolve(const slice& s, index_t extent);

  detail::slice_bound start_, stop_;
  index_t step_;
  index_t shift_ = 0;
};

namespace detail {

/// Clamps the bounds to an axis as NumPy does. Throws `value_error` for a step of 0, and `index_error` when a shift
/// moves the window off the axis, since clamping would silently change its length.
inline slice_range resolve(const slice& s, index_t extent) {
  if (s.step_ == 0) fail<value_error>("slice: the step cannot be 0");
  const bool forward = s.step_ > 0;
  const index_t low = forward ? 0 : -1;
  const index_t high = low + extent;
  const auto clamp = [&](slice_bound bound, index_t if_open) {
    if (bound.open) return if_open;
    return smallest(high, largest(low, bound.value < 0 ? bound.value + extent : bound.value));
  };
  const index_t start = clamp(s.start_, forward ? low : high);
  const index_t distance = clamp(s.stop_, forward ? high : low) - start;
  if (forward ? distance <= 0 : distance >= 0) return {0, 0, 1};
  const index_t count = s.step_ == 1 ? distance : (distance + (forward ? -1 : 1)) / s.step_ + 1;
  const index_t last = start + (count - 1) * s.step_;
  if (s.shift_ < -smallest(start, last) || s.shift_ >= extent - largest(start, last)) {
    fail<index_error>("slice: a shift by ", s.shift_, " moves elements ", start, " to ", last,
                      " off an axis of extent ", extent);
  }
  return {start + s.shift_, count, count > 1 ? s.step_ : 1};
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
