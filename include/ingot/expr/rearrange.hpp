// Rearrangements that strides can express. Of an array or view each gives a view, and of an expression an expression.
#pragma once

#include "expression.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <int N, int... A>
auto reversing_map(const shape<N>& source, indices<A...>) {
  return detail::map_from<N, permute_pattern<(N - 1 - A)...>>(source);
}

template <int Axis, index_t Extent, class Node, int... A>
auto fix_extent(Node node, indices<A...>) {
  constexpr map_pattern all = index_pattern<Node::rank>::value;
  const auto map = detail::index_map(node.extents());
  return detail::make_fixed_view<all.follows, all.whole, (A == Axis ? Extent : Node::fixed[A])...>(std::move(node),
                                                                                                   map);
}

/// Keeps the axes outside `Dropped`, in order. If `Joined`, one more axis moves along all the dropped ones at once.
template <int N, unsigned Dropped, bool Joined>
struct dropping_pattern {
  static constexpr int kept = N - std::popcount(Dropped);
  static constexpr map_pattern value = [] {
    map_pattern pattern;
    for (int a = 0, r = 0; a < N; ++a) {
      if (!has_bit(Dropped, a)) pattern.link(a, r++, true);
      if (has_bit(Dropped, a) && Joined) pattern.link(a, kept, false);
    }
    return pattern;
  }();
};

/// Keeps every axis but only part of those in `Cut`, and appends one that moves along each of `Windowed`.
template <int N, unsigned Cut, int... Windowed>
struct cutting_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern;
    for (int a = 0; a < N; ++a) pattern.link(a, a, !has_bit(Cut, a));
    [[maybe_unused]] int r = N;
    (pattern.link(Windowed, r++, false), ...);
    return pattern;
  }();
};

template <int Axis, class E>
auto sliced(E&& e, const slice& part) {
  auto map = detail::map_from<rank_of<E>, cutting_pattern<rank_of<E>, 1U << Axis>>(e.shape());
  map.link(Axis, Axis, resolve(part, e.shape()[Axis]));
  return detail::rearranged(std::forward<E>(e), map);
}

/// The flipped axes keep their extents, but start elsewhere.
template <unsigned Axes, class Node, class Map, int... A>
auto flipped_node(Node node, const Map& map, indices<A...>) {
  constexpr map_pattern all = index_pattern<Node::rank>::value;
  return detail::as_expression(detail::make_fixed_view < all.follows, all.whole & ~Axes,
                               Node::fixed[A]... > (std::move(node), map));
}

template <unsigned Axes, class E>
auto flipped(E&& e) {
  auto map = detail::index_map(e.shape());
  for (int a = 0; a < rank_of<E>; ++a) {
    if (has_bit(Axes, a)) map.link(a, a, resolve(slice(_, _, -1), map.extents[a]));
  }
  if constexpr (stored<E>) {
    return detail::rearranged(std::forward<E>(e), map);
  } else {
    return detail::flipped_node<Axes>(detail::node_of(std::forward<E>(e)), map, indices_below<rank_of<E>>{});
  }
}

template <int N, int From, int To>
struct moving_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern;
    for (int a = 0; a < N; ++a) {
      const int among_others = a < From ? a : a - 1;
      pattern.link(a, a == From ? To : among_others < To ? among_others : among_others + 1, true);
    }
    return pattern;
  }();
};

template <int First, int Second, int N, int... A>
auto swapping_map(const shape<N>& source, indices<A...>) {
  return detail::map_from<N, permute_pattern<(A == First ? Second : A == Second ? First : A)...>>(source);
}

}  // namespace detail

/// Reverses the order of the axes.
template <expression E>
auto transpose(E&& e) {
  const auto map = detail::reversing_map(e.shape(), detail::indices_below<detail::rank_of<E>>{});
  return detail::rearranged(std::forward<E>(e), map);
}

/// Axis `k` of the result is the `k`th of `Order`.
template <expression E, int... Order>
auto transpose(E&& e, axis_t<Order...>) {
  constexpr int n = detail::rank_of<E>;
  static_assert(sizeof...(Order) == n && detail::axis_mask<n, Order...>() == detail::low_bits(n),
                "Ingot: transpose must name each axis once");
  const auto map = detail::map_from<n, detail::permute_pattern<detail::normal_axis<Order, n>()...>>(e.shape());
  return detail::rearranged(std::forward<E>(e), map);
}

/// Exchanges two axes.
template <expression E, int First, int Second>
auto swapaxes(E&& e, axis_t<First, Second>) {
  constexpr int n = detail::rank_of<E>;
  const auto map = detail::swapping_map<detail::normal_axis<First, n>(), detail::normal_axis<Second, n>()>(
      e.shape(), detail::indices_below<n>{});
  return detail::rearranged(std::forward<E>(e), map);
}

/// Transposes each matrix in a batch.
template <expression E>
auto matrix_transpose(E&& e) {
  return ingot::swapaxes(std::forward<E>(e), axis<-2, -1>);
}

/// Moves one axis. The others keep their order.
template <expression E, int From, int To>
auto moveaxis(E&& e, axis_t<From>, axis_t<To>) {
  constexpr int n = detail::rank_of<E>;
  using pattern = detail::moving_pattern<n, detail::normal_axis<From, n>(), detail::normal_axis<To, n>()>;
  const auto map = detail::map_from<n, pattern>(e.shape());
  return detail::rearranged(std::forward<E>(e), map);
}

/// Reverses the elements along some axes, by default all.
template <expression E, int... Axes>
auto flip(E&& e, axis_t<Axes...>) {
  return detail::flipped<detail::axis_mask<detail::rank_of<E>, Axes...>()>(std::forward<E>(e));
}
template <expression E>
auto flip(E&& e) {
  return detail::flipped<detail::low_bits(detail::rank_of<E>)>(std::forward<E>(e));
}

/// Inserts axes of extent 1, which are named by their places in the result.
template <expression E, int... Axes>
auto expand_dims(E&& e, axis_t<Axes...>) {
  constexpr int m = detail::rank_of<E> + static_cast<int>(sizeof...(Axes));
  constexpr unsigned kept = detail::low_bits(m) & ~detail::axis_mask<m, Axes...>();
  const auto map = detail::spread_map<m, kept>(e.shape());
  return detail::rearranged(std::forward<E>(e), map);
}

/// Removes axes of extent 1, or throws `shape_error`. They must be named, since the rank is part of the type.
template <expression E, int... Axes>
auto squeeze(E&& e, axis_t<Axes...>) {
  constexpr int n = detail::rank_of<E>;
  constexpr unsigned dropped = detail::axis_mask<n, Axes...>();
  for (int a = 0; a < n; ++a) {
    if (detail::has_bit(dropped, a) && e.shape()[a] != 1)
      detail::fail<shape_error>("squeeze: axis ", a, " of shape ", e.shape(), " does not have extent 1");
  }
  using pattern = detail::dropping_pattern<n, dropped, false>;
  const auto map = detail::map_from<pattern::kept, pattern>(e.shape());
  return detail::rearranged(std::forward<E>(e), map);
}

/// The diagonal that lies `offset` above the main one of two axes, as a last axis in their place. It is read-only.
template <expression E, int Row = 0, int Column = 1>
auto diagonal(E&& e, index_t offset = 0, axis_t<Row, Column> = {}) {
  constexpr int n = detail::rank_of<E>;
  constexpr int row = detail::normal_axis<Row, n>();
  constexpr int column = detail::normal_axis<Column, n>();
  using pattern = detail::dropping_pattern<n, detail::axis_mask<n, Row, Column>(), true>;
  const shape<n> from = e.shape();
  const index_t first_row = offset < 0 ? -detail::largest(offset, -from[row]) : 0;
  const index_t first_column = offset > 0 ? detail::smallest(offset, from[column]) : 0;
  const index_t count = detail::smallest(from[row] - first_row, from[column] - first_column);
  auto map = detail::map_from<pattern::kept + 1, pattern>(from);
  map.link(row, pattern::kept, {first_row, count, 1});
  map.link(column, pattern::kept, {first_column, count, 1});
  return detail::rearranged<false>(std::forward<E>(e), map);
}
template <expression E, int Row, int Column>
auto diagonal(E&& e, axis_t<Row, Column> axes) {
  return ingot::diagonal(std::forward<E>(e), 0, axes);
}

/// Every window of some extents along some axes, by default all. The windows' own axes come last. The result is
/// read-only. Throws `shape_error` if a window does not fit.
template <expression E, int... Axes>
auto sliding_window_view(E&& e, const std::type_identity_t<shape<sizeof...(Axes)>>& window, axis_t<Axes...>) {
  constexpr int n = detail::rank_of<E>;
  using pattern = detail::cutting_pattern<n, detail::axis_mask<n, Axes...>(), detail::normal_axis<Axes, n>()...>;
  const shape<n> from = e.shape();
  auto map = detail::map_from<n + static_cast<int>(sizeof...(Axes)), pattern>(from);
  const shape<sizeof...(Axes)> along(detail::normal_axis<Axes, n>()...);
  for (int k = 0; k < along.rank; ++k) {
    const auto a = static_cast<int>(along[k]);
    if (window[k] < 0 || window[k] > from[a])
      detail::fail<shape_error>("sliding_window_view: a window of ", window, " does not fit in shape ", from);
    map.link(a, a, {0, from[a] - window[k] + 1, 1});
    map.link(a, n + k, {0, window[k], 1});
  }
  detail::checked("sliding_window_view", map.extents);
  return detail::rearranged<false>(std::forward<E>(e), map);
}
template <expression E>
auto sliding_window_view(E&& e, const std::type_identity_t<shape<detail::rank_of<E>>>& window) {
  return [&]<int... A>(detail::indices<A...>) {
    return ingot::sliding_window_view(std::forward<E>(e), window, axis<A...>);
  }(detail::indices_below<detail::rank_of<E>>{});
}

/// Stretches to a shape, or throws `shape_error`. The result is read-only.
template <expression E, int M>
auto broadcast_to(E&& e, const shape<M>& extents) {
  static_assert(M >= detail::rank_of<E>, "Ingot: broadcast_to cannot lower the rank");
  if (!detail::broadcasts_to(e.shape(), detail::checked("broadcast_to", extents))) {
    detail::fail<shape_error>("broadcast_to: shape ", e.shape(), " does not broadcast to ", extents);
  }
  const auto map = detail::broadcast_map(e.shape(), extents);
  return detail::rearranged<false>(std::forward<E>(e), map);
}
template <expression E, std::integral... Extents>
auto broadcast_to(E&& e, Extents... extents) {
  return ingot::broadcast_to(std::forward<E>(e), shape<sizeof...(Extents)>(extents...));
}

/// The same values, with one extent known to the compiler, which unrolls the loops over it. Throws `shape_error` if the
/// extent is another.
template <int Axis, index_t Extent, expression E>
auto with_extent(E&& e) {
  static_assert(Extent >= 0, "Ingot: an extent cannot be negative");
  constexpr int a = detail::normal_axis<Axis, detail::rank_of<E>>();
  if (e.shape()[a] != Extent)
    detail::fail<shape_error>("with_extent: axis ", a, " of shape ", e.shape(), " is not ", Extent);
  return detail::as_expression(
      detail::fix_extent<a, Extent>(detail::node_of(std::forward<E>(e)), detail::indices_below<detail::rank_of<E>>{}));
}

}  // namespace ingot::inline INGOT_ABI
