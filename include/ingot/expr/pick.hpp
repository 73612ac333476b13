// Picking with arrays of indices on several axes at once, and with indices that are clipped or wrapped.
#pragma once

#include "gather.hpp"

namespace ingot::inline INGOT_ABI {

/// What `take` does with an index outside its axis: `clip` takes the nearest end, also for a negative index, and `wrap`
/// takes its remainder by the extent.
enum class index_mode { clip, wrap };

namespace detail {

/// The axes of a source of rank `N` that are not `Picked` keep their order, and `K` more go in at result axis `Place`.
template <int N, unsigned Picked, int K, int Place>
struct picking {
  static constexpr int rank = N - std::popcount(Picked) + K;

  static constexpr int result_axis(int a) {
    const int kept = a - std::popcount(Picked & low_bits(a));
    return kept < Place ? kept : kept + K;
  }

  static shape<rank> extents(const char* operation, const shape<N>& from, const shape<K>& chosen) {
    shape<rank> to;
    for (int k = 0; k < K; ++k) to[Place + k] = chosen[k];
    for (int a = 0; a < N; ++a) {
      if (!has_bit(Picked, a)) to[result_axis(a)] = from[a];
    }
    return detail::checked(operation, to);
  }

  /// Indices of rank `K` or less, along the result's axes.
  template <class Node>
  static auto spread(Node chosen) {
    const auto map = detail::spread_map<rank, low_bits(Node::rank) << (Place + K - Node::rank)>(chosen.extents());
    return detail::make_view(std::move(chosen), map);
  }

  /// `along` has a coordinate for each picked axis.
  template <unsigned Checked, class Source, class... Along>
  static auto gather(const shape<rank>& to, Source source, const Along&... along) {
    return gather_axes<Checked>(indices_below<N>{}, to, std::move(source), record<const Along*...>{{&along}...});
  }

 private:
  template <int A, class Along>
  static auto coordinate_of([[maybe_unused]] const shape<rank>& to, [[maybe_unused]] const Along& along) {
    if constexpr (has_bit(Picked, A)) {
      return *detail::field_at<std::popcount(Picked & low_bits(A))>(along);
    } else {
      return detail::coordinate<result_axis(A)>(to);
    }
  }

  template <unsigned Checked, int... A, class Source, class Along>
  static auto gather_axes(indices<A...>, const shape<rank>& to, Source source, const Along& along) {
    constexpr mask_list follows = (mask_list{0} | ... | (has_bit(Picked, A) ? 0 : mask_for(A, 1U << result_axis(A))));
    return detail::gathered<follows, Checked>(to, 0, std::move(source), coordinate_of<A>(to, along)...);
  }
};

struct fit_index_op {
  index_t extent;
  index_mode mode;

  template <class Index>
  INGOT_INLINE index_t operator()(Index index) const {
    using wide = std::conditional_t<std::is_signed_v<Index>, index_t, std::uint64_t>;
    const bool below = scalar::is_negative(index);
    if (!below && scalar::less(index, extent)) return static_cast<index_t>(index);
    if (mode == index_mode::clip) return below ? 0 : extent - 1;
    return static_cast<index_t>(scalar::floored_remainder<wide>(index, static_cast<wide>(extent)));
  }
  bool operator==(const fit_index_op&) const = default;
};

}  // namespace detail

/// As `take`, but no index is out of range. Throws `index_error` if there is something to pick from an empty axis.
template <expression E, expression Indices, int Axis>
auto take(E&& e, Indices&& indices, axis_t<Axis>, index_mode mode) {
  static_assert(detail::is_integer<detail::value_of<Indices>>,
                "Ingot: indices must be integers; for a bool mask use where or compress");
  constexpr int a = detail::normal_axis<Axis, detail::rank_of<E>>();
  using pick = detail::picking<detail::rank_of<E>, 1U << a, detail::rank_of<Indices>, a>;
  const auto to = pick::extents("take", e.shape(), indices.shape());
  const detail::fit_index_op fit{e.shape()[a], mode};
  if (fit.extent == 0 && to.elements() != 0)
    detail::fail<index_error>("take: axis ", a, " of shape ", e.shape(), " is empty, so there is nothing to pick");
  return pick::template gather<0>(
      to, detail::node_of(std::forward<E>(e)),
      detail::make_apply<index_t>("take", fit, pick::spread(detail::node_of(std::forward<Indices>(indices)))));
}
template <expression E, expression Indices>
auto take(E&& e, Indices&& indices, index_mode mode) {
  return ingot::take(ingot::ravel(std::forward<E>(e)), std::forward<Indices>(indices), axis<0>, mode);
}

}  // namespace ingot::inline INGOT_ABI
