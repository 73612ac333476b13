// Ranges for Nsight.
#pragma once

#include "../core/error.hpp"

#ifdef INGOT_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace ingot::inline INGOT_ABI::detail {

/// Names a statement in a profiler, when `INGOT_NVTX` is defined.
struct profiler_range {
#ifdef INGOT_NVTX
  template <class... Parts>
  explicit profiler_range(const Parts&... parts) {
    nvtxRangePushA(detail::text(parts...).c_str());
  }
  ~profiler_range() { nvtxRangePop(); }
  profiler_range(const profiler_range&) = delete;
  profiler_range& operator=(const profiler_range&) = delete;
#else
  template <class... Parts>
  explicit profiler_range(const Parts&...) {}
#endif
};

}  // namespace ingot::inline INGOT_ABI::detail
