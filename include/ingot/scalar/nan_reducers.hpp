// The reducers that pass over NaN.
#pragma once

#include "variance.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// For `fold_reducer`. The result is NaN only if every value is.
template <bool Larger>
struct nan_extreme_join {
  static constexpr const char* name = Larger ? "nanmax" : "nanmin";
  static constexpr bool harmless = true;
  template <class T>
  static INGOT_INLINE T neutral() {
    return detail::convert<T>(+not_a_number<real_t<T>>);
  }
  template <class T>
  INGOT_INLINE T operator()(T a, T b) const {
    if constexpr (is_complex<T>) {
      return scalar::is_nan(b) ? a : scalar::is_nan(a) ? b : scalar::extreme<Larger>(a, b);
    } else {
      return Larger ? std::fmax(a, b) : std::fmin(a, b);
    }
  }
};

/// The variance, in which NaN counts as an invalid value.
template <class T>
struct nan_variance_reducer {
  using value_type = T;
  using plain = variance_reducer<T>;
  using state = typename plain::state;
  static constexpr const char* name = "nanvar";

  bitwise<double> lost_freedom;

  INGOT_INLINE state identity() const { return plain{}.identity(); }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, chunk<From, C> values) const {
    From number = values.value[0];
    INGOT_UNROLL
    for (int k = C - 1; k >= 0; --k) {
      values.valid[k] = values.valid[k] && !scalar::is_nan(values.value[k]);
      number = values.valid[k] ? values.value[k] : number;
    }
    values.value[0] = number;  // The others are measured from it.
    if (!scalar::is_nan(number)) plain{}.accumulate(s, values);
  }
  INGOT_INLINE state combine(const state& a, const state& b) const { return plain{}.combine(a, b); }
  INGOT_INLINE compute_t<T> finish(const state& s) const {
    const double freedom = static_cast<double>(s.count) - lost_freedom.value;
    return plain{{freedom > 0 ? 1 / freedom : +not_a_number<double>}}.finish(s);
  }
  bool operator==(const nan_variance_reducer&) const = default;
};

}  // namespace ingot::inline INGOT_ABI::detail
