// Binary search for host and device code. The oldest toolkit has none that takes a predicate.
#pragma once

#include "config.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The first number below `count` for which `holds` is false, or `count`. It must be false for all later ones too.
template <class Count, class Predicate>
INGOT_INLINE Count partition_point(Count count, const Predicate& holds) {
  Count low = 0;
#ifdef __CUDA_ARCH__
  for (Count high = count; low < high;) {
    const Count middle = low + (high - low) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
#else
  // A processor would mispredict half the branches, and can overlap searches that have none.
  for (Count left = count; left > 0; left /= 2) low += (left - left / 2) & -Count{holds(low + (left - 1) / 2)};
#endif
  return low;
}

}  // namespace ingot::inline INGOT_ABI::detail
