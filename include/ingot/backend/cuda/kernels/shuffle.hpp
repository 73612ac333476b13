// Objects of any size, from one lane of a warp to another.
#pragma once

#include <cstring>

#include "../../../core/config.hpp"

namespace ingot::inline INGOT_ABI::detail {

#ifdef __CUDACC__

/// The object that another lane holds, whose number counts modulo 32. The whole warp must call it.
template <class T, class Lane>
__device__ __forceinline__ T held_by_lane(T own, Lane lane) {
  unsigned words[(sizeof(T) + 3) / 4]{};
  std::memcpy(words, static_cast<const void*>(&own), sizeof(T));
  INGOT_UNROLL
  for (unsigned& word : words) word = __shfl_sync(~0U, word, static_cast<int>(lane));
  std::memcpy(static_cast<void*>(&own), words, sizeof(T));
  return own;
}

#endif

}  // namespace ingot::inline INGOT_ABI::detail
