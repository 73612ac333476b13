// Evenly spaced indices. A coordinate function that has `ramp_from(i)` tells the host how far its results stay so.
//
//   roll(u, 2) on 8 elements takes 0 1 2 3 4 5 6 7 to 6 7 0 1 2 3 4 5: from 0 a ramp of 2, and from 2 one of 6.
#pragma once

#include "config.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// For `k` below `length`, `f(i + k)` is `f(i) + k * step`, and is negative only if `f(i)` is.
struct ramp {
  static constexpr index_t endless = index_t{1} << 62;

  index_t length, step;
};

}  // namespace ingot::inline INGOT_ABI::detail
