// Running sums and products that run at once.
#pragma once

#include "../array/eval.hpp"
#include "../expr/gather.hpp"
#include "../expr/scans.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Calls `scan` with the elements in row-major order. Contiguous ones need no arithmetic to be found.
template <class E, class Scan>
auto scan_flat(const E& e, const Scan& scan) {
  if constexpr (E::rank == 1) {
    return scan(e);
  } else {
    if constexpr (stored<E>) {
      if (e.contiguous()) return scan(ingot::reshape(e, e.size()));
    }
    return scan(ingot::ravel(e));
  }
}

}  // namespace detail

/// Running sums along an axis, or without one over the elements in row-major order. Bool and the integers add up in 64
/// bits. The same input gives the same bits. Does not wait.
template <expression E, int Axis>
[[nodiscard]] auto cumsum(const E& e, axis_t<Axis> along) {
  return ingot::eval(ingot::cumulative_sum(e, along));
}
template <expression E>
[[nodiscard]] auto cumsum(const E& e) {
  return detail::scan_flat(e, [](const auto& flat) { return ingot::cumsum(flat, axis<0>); });
}

/// Running products, as `cumsum` gives sums.
template <expression E, int Axis>
[[nodiscard]] auto cumprod(const E& e, axis_t<Axis> along) {
  return ingot::eval(ingot::cumulative_prod(e, along));
}
template <expression E>
[[nodiscard]] auto cumprod(const E& e) {
  return detail::scan_flat(e, [](const auto& flat) { return ingot::cumprod(flat, axis<0>); });
}

}  // namespace ingot::inline INGOT_ABI
