// `correlate`: the sum of each window of an operand times some weights.
#pragma once

#include "rearrange.hpp"
#include "reductions.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class E, class W, int... K>
auto correlated(E&& e, W&& weights, indices<K...>) {
  constexpr int n = rank_of<E>, m = rank_of<W>;
  using result = common_t<E, W>;
  const shape<m> window = weights.shape();
  for (int k = 0; k < m; ++k) {
    if (window[k] == 0) fail<value_error>("correlate: the weights, of shape ", window, ", are empty");
    if (window[k] > e.shape()[n - m + k])
      fail<shape_error>("correlate: weights of shape ", window, " do not fit in shape ", e.shape(), "; pad it first");
  }
  auto windows = ingot::sliding_window_view(std::forward<E>(e), window, axis<(n - m + K)...>);
  if constexpr (is_complex<value_of<W>>) {
    return ingot::sum(std::move(windows) * ingot::conj(std::forward<W>(weights)), axis<(n + K)...>);
  } else if constexpr (std::is_same_v<total_t<result>, result>) {
    return ingot::sum(std::move(windows) * std::forward<W>(weights), axis<(n + K)...>);
  } else {
    return ingot::cast<result>(ingot::sum(std::move(windows) * std::forward<W>(weights), axis<(n + K)...>));
  }
}

}  // namespace detail

/// Slides `weights` over the last axes of `e`, as many as they have, and sums the products at each place where they fit
/// whole: NumPy's `valid` mode. It is lazy, has the type of the products, and conjugates complex weights. Throws
/// `shape_error` if the weights are longer than `e` along an axis, and `value_error` if there are none.
template <expression E, expression W>
auto correlate(E&& e, W&& weights) {
  constexpr int n = detail::rank_of<E>, m = detail::rank_of<W>;
  static_assert(m >= 1 && m <= n,
                "Ingot: correlate's weights need at least one axis, and no more than the operand has");
  static_assert(n + m <= max_rank, "Ingot: the ranks of correlate's operand and weights can add up to 8 at most");
  if constexpr (m >= 1 && m <= n && n + m <= max_rank) {
    return detail::correlated(std::forward<E>(e), std::forward<W>(weights), detail::indices_below<m>{});
  } else {
    return detail::refused_expression();
  }
}

}  // namespace ingot::inline INGOT_ABI
