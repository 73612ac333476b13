// The reducers of the variance, which stay accurate when the mean dwarfs the deviation.
#pragma once

#include "reducers.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Two passes over each chunk, then Chan's update. Values are measured from an origin among them, so that a mean that
/// dwarfs the deviation costs no digits.
template <class T>
struct variance_reducer {
  using value_type = T;
  using real = compute_t<T>;
  struct state {
    double count, mean, squares;
    real origin;
  };
  static constexpr const char* name = "var";

  bitwise<double> inverse_freedom;

  INGOT_INLINE state identity() const { return {}; }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    const auto origin = detail::convert<real>(values.value[0]);
    chunk<real, C> terms;
    real count = 0;
    INGOT_UNROLL
    for (int k = 0; k < C; ++k) {
      terms.value[k] = detail::convert<real>(values.value[k]) - origin;
      terms.valid[k] = values.valid[k];
      count += values.valid[k] ? 1 : 0;
    }
    const real sum = detail::fold_valid(terms, real{0}, plus_op{});
    const real mean = count == C ? sum * (real{1} / C) : sum / count;
    INGOT_UNROLL
    for (real& term : terms.value) term = (term - mean) * (term - mean);
    s = combine(s, {count, mean, detail::fold_valid(terms, real{0}, plus_op{}), origin});
  }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    const real origin = a.count == 0 ? b.origin : a.origin;
    const double count = a.count + b.count;
    const double gap =
        b.count == 0 ? 0 : (static_cast<double>(b.origin) - static_cast<double>(origin)) + (b.mean - a.mean);
    const double shift =
        gap * static_cast<double>(static_cast<real>(b.count) / static_cast<real>(count > 0 ? count : 1));
    return {count, a.mean + shift, a.squares + b.squares + gap * a.count * shift, origin};
  }
  INGOT_INLINE real finish(const state& s) const { return static_cast<real>(s.squares * inverse_freedom.value); }
  bool operator==(const variance_reducer&) const = default;
};

/// Doubles have digits to spare for floats, so the plain sums of distances from one value, and of their squares, do.
template <class T>
  requires std::is_same_v<compute_t<T>, float>
struct variance_reducer<T> {
  using value_type = T;
  struct state {
    double count, origin, sum, squares;
  };
  static constexpr const char* name = "var";

  bitwise<double> inverse_freedom;

  INGOT_INLINE state identity() const { return {}; }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    if (s.count == 0) s.origin = values.value[0];
    const auto origin = static_cast<From>(s.origin);
    int count = 0;
    INGOT_UNROLL
    for (int k = 0; k < C; ++k) {
      const double distance = (values.valid[k] ? values.value[k] : origin) - s.origin;
      s.sum += distance;
      s.squares += distance * distance;
      count += values.valid[k] ? 1 : 0;
    }
    s.count += count;
  }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    const double origin = a.count == 0 ? b.origin : a.origin;
    const double gap = b.origin - origin;
    const double moved = b.sum + b.count * gap;
    return {a.count + b.count, origin, a.sum + moved, a.squares + b.squares + gap * (b.sum + moved)};
  }
  INGOT_INLINE float finish(const state& s) const {
    const double squares = s.squares - s.sum * (s.sum / s.count);
    return static_cast<float>((squares < 0 ? 0 : squares) * inverse_freedom.value);
  }
  bool operator==(const variance_reducer&) const = default;
};

/// The variance of a number of values that is not known beforehand.
template <class T>
struct counting_variance_reducer {
  using value_type = T;
  using plain = variance_reducer<T>;
  using state = typename plain::state;
  static constexpr const char* name = "var";

  bitwise<double> lost_freedom;

  INGOT_INLINE state identity() const { return plain{}.identity(); }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    plain{}.accumulate(s, values);
  }
  INGOT_INLINE state combine(const state& a, const state& b) const { return plain{}.combine(a, b); }
  INGOT_INLINE compute_t<T> finish(const state& s) const {
    const double freedom = s.count - lost_freedom.value;
    return plain{{freedom > 0 ? 1 / freedom : +scalar::highest<double>}}.finish(s);
  }
  bool operator==(const counting_variance_reducer&) const = default;
};

}  // namespace ingot::inline INGOT_ABI::detail
