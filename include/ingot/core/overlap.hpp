// Whether strided views share a byte: a bounded search for an integer solution of their address equation.
#pragma once

#include "config.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Some elements in memory, with everything in bytes. No extent is 0.
struct footprint {
  index_t address;
  index_t element_bytes;
  int rank;
  const index_t* extents;
  const index_t* strides;
};

/// The effort for an answer that only decides about a temporary, and for one that decides about an exception.
inline constexpr int quick_search = 256;
inline constexpr int thorough_search = 1 << 22;

bool may_overlap(const footprint& a, const footprint& b, int steps);

/// Whether two different indices reach the same element.
bool overlaps_itself(const footprint& a);

}  // namespace ingot::inline INGOT_ABI::detail
