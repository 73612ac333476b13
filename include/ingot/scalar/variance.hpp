// The reducers of the variance, which stay accurate when the mean dwarfs the deviation.
#pragma once

#include "reducers.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A count in the values' precision. Most GPUs convert from 64 bits as slowly as they compute in double.
template <class Real>
INGOT_INLINE Real count_as(index_t count) {
  if constexpr (std::is_same_v<Real, float>) {
    return static_cast<float>(static_cast<unsigned>(count >> 32)) * 0x1p32F +
           static_cast<float>(static_cast<unsigned>(count));
  } else {
    return static_cast<Real>(count);
  }
}

/// About `1 / count`, for a count of at least 1.
INGOT_INLINE float rough_inverse(float count) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(count));
  return count;
#else
  return 1 / count;
#endif
}

/// Adds up the distances from an origin, and their squares. The origin follows the mean, so nothing cancels however
/// that dwarfs the deviation or drifts, and only the total of the squares needs to be a double.
template <class T>
struct variance_reducer {
  using value_type = T;
  using real = compute_t<T>;
  struct state {
    index_t count;
    double squares;
    real origin, distances;
  };
  static constexpr const char* name = "var";

  bitwise<double> inverse_freedom;

  INGOT_INLINE state identity() const { return {}; }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    unsigned count = 0;
    INGOT_UNROLL
    for (const bool valid : values.valid) count += valid ? 1 : 0;
    if (s.count == 0) {
      s.origin = detail::convert<real>(values.value[0]);
      if constexpr (C > 1) s.origin += share(sums_about(s.origin, values).distances, count);
    }
    const sums more = sums_about(s.origin, values);
    s.count += count;
    const real distances = s.distances + more.distances, origin = s.origin + share(distances, s.count);
    const sums all = moved({distances, more.squares}, s.count, s.origin - origin);
    s = {s.count, s.squares + static_cast<double>(all.squares), origin, all.distances};
  }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    const real first = a.count == 0 ? b.origin : a.origin, second = b.count == 0 ? first : b.origin;
    const index_t count = a.count + b.count;
    const real distances = a.distances + b.distances + (second - first) * detail::count_as<real>(b.count);
    const real origin = first + share(distances, count);
    const sums left = moved({a.distances, 0}, a.count, first - origin),
               right = moved({b.distances, 0}, b.count, second - origin);
    return {count, a.squares + b.squares + static_cast<double>(left.squares + right.squares), origin,
            left.distances + right.distances};
  }
  INGOT_INLINE real finish(const state& s) const {
    const real excess = s.distances * (s.distances / std::fmax(detail::count_as<real>(s.count), real{1}));
    const auto result = static_cast<real>((s.squares - static_cast<double>(excess)) * inverse_freedom.value);
    // Among finite values, only squares that overflow leave anything else.
    if (!scalar::is_finite(s.squares - static_cast<double>(excess)) && scalar::is_finite(s.origin))
      return scalar::highest<real>;
    return result < 0 ? 0 : result;
  }
  bool operator==(const variance_reducer&) const = default;

 private:
  struct sums {
    real distances, squares;
  };

  /// It only places the origin, so it need not be exact.
  static INGOT_INLINE real share(real total, index_t count) {
    return total * detail::rough_inverse(std::fmax(detail::count_as<float>(count), 1.0F));
  }
  /// The sums once each distance has grown by `step`.
  static INGOT_INLINE sums moved(sums old, index_t count, real step) {
    const real distances = old.distances + step * detail::count_as<real>(count);
    return {distances, old.squares + step * (old.distances + distances)};
  }
  template <class From, int C>
  static INGOT_INLINE sums sums_about(real origin, const chunk<From, C>& values) {
    real distances[C], squares[C];
    INGOT_UNROLL
    for (int k = 0; k < C; ++k) {
      distances[k] = values.valid[k] ? detail::convert<real>(values.value[k]) - origin : 0;
      squares[k] = distances[k] * distances[k];
    }
    return {detail::fold_tree<0, C>(distances, plus_op{}), detail::fold_tree<0, C>(squares, plus_op{})};
  }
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
    const double freedom = static_cast<double>(s.count) - lost_freedom.value;
    return plain{{freedom > 0 ? 1 / freedom : +scalar::highest<double>}}.finish(s);
  }
  bool operator==(const counting_variance_reducer&) const = default;
};

}  // namespace ingot::inline INGOT_ABI::detail
