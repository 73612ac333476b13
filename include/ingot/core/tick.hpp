// The clock that orders writes, and the making of expressions, across the process.
#pragma once

#include <atomic>

#include "config.hpp"

namespace ingot::inline INGOT_ABI::detail {

using tick = index_t;

/// It advances with each write to memory that an expression reads, and at the start of each capture.
INGOT_PROCESS_WIDE inline constinit std::atomic<tick> write_clock = 1;

}  // namespace ingot::inline INGOT_ABI::detail
