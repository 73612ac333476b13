// Expressions that lay others out: constants in an operand's shape, grids, repeats, stacks and diagonal matrices.
#pragma once

#include <tuple>

#include "generators.hpp"
#include "join.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A constant that is evaluated where some array lives.
template <class T, class Space>
struct constant_in : scalar_node<T> {
  using traits = node_traits<T, Space>;
  using space = Space;
  using scalar_node<T>::scalar_node;
};

template <bool Swapped>
struct mesh_order {};

template <bool Swapped, int... K, class... E>
auto mesh(indices<K...>, const E&... e) {
  constexpr int n = sizeof...(E);
  constexpr auto place = [](int k) { return Swapped && n > 1 && k < 2 ? 1 - k : k; };
  shape<n> all;
  ((all[place(K)] = e.size()), ...);
  return std::tuple(ingot::broadcast_to(
      detail::rearranged(ingot::ravel(e), detail::spread_map<n, 1U << place(K)>(shape<1>(e.size()))), all)...);
}

/// `count` times an extent, or the error for a count that no array can have.
inline index_t repeated_extent(const char* operation, index_t extent, index_t count) {
  if (count < 0) fail<value_error>(operation, ": the count ", count, " is negative");
  return detail::checked(operation, shape{extent, count}).elements();
}

/// Along the axes in `Axes`, index `i` of the result is `i / run` of the source, starting over at its end.
template <unsigned Axes, int A, int N>
auto cycling_coordinate([[maybe_unused]] const shape<N>& from, const shape<N>& to, [[maybe_unused]] index_t run) {
  if constexpr (has_bit(Axes, A)) {
    return detail::make_apply<index_t>("repeat", unravel_op{divider::by(run), divider::by(from[A])},
                                       detail::coordinate<A>(to));
  } else {
    return detail::coordinate<A>(to);
  }
}

template <unsigned Axes, class E, int... A>
auto cycled(const E& e, const shape<E::rank>& to, [[maybe_unused]] index_t run, indices<A...>) {
  return detail::gathered<detail::followed_axes(E::rank, Axes), 0>(
      to, 0, detail::node_of(e), detail::cycling_coordinate<Axes, A>(e.shape(), to, run)...);
}

/// An operand with at least `M` axes. The new ones come first, or else last.
template <int M, bool Leading = true, class E>
decltype(auto) with_rank(const E& e) {
  if constexpr (E::rank >= M) {
    return (e);
  } else {
    return detail::rearranged(e, detail::spread_map<M, low_bits(E::rank) << (Leading ? M - E::rank : 0)>(e.shape()));
  }
}

/// The place of an element on a diagonal, which is negative off it.
struct on_diagonal_op {
  index_t offset;

  INGOT_INLINE index_t operator()(index_t row, index_t column) const {
    return column - row == offset ? smallest(row, column) : -1;
  }
  bool operator==(const on_diagonal_op&) const = default;
};

}  // namespace detail

/// A constant with the shape of an operand, and its type unless `T` names another. Like `full` it is an expression, but
/// `eval` stores it where the operand lives.
template <class T = void, expression E, detail::host_value Value, detail::absent... None>
auto full_like(const E& e, Value value, None...) {
  using element = std::conditional_t<std::is_void_v<T>, detail::value_of<E>, T>;
  static_assert(detail::check_element<element>());
  static_cast<void>(detail::scalar_as<element>("full_like", value));
  auto node = detail::make_view(detail::constant_in<element, detail::space_of<E>>(detail::cast_op<element>{}(value)),
                                detail::broadcast_map(shape<0>{}, e.shape()));
  detail::find_device(detail::internals::node(e), node.values.device);
  return detail::as_expression(std::move(node));
}

/// `full_like` with 0.
template <class T = void, expression E, detail::absent... None>
auto zeros_like(const E& e, None...) {
  return ingot::full_like<T>(e, detail::zero_for<std::conditional_t<std::is_void_v<T>, detail::value_of<E>, T>>{});
}

/// `full_like` with 1.
template <class T = void, expression E, detail::absent... None>
auto ones_like(const E& e, None...) {
  return ingot::full_like<T>(e, true);
}

/// The last argument of `meshgrid`.
struct mesh_indexing {
  /// The first operand runs along axis 1 and the second along axis 0, as in an image.
  static constexpr detail::mesh_order<true> xy{};
  /// Operand `k` runs along axis `k`, as in a matrix.
  static constexpr detail::mesh_order<false> ij{};
};

/// A `std::tuple` of expressions, each of which holds one operand's values along one axis of a common grid:
/// `auto [x, y] = meshgrid(v, w)`. A `mesh_indexing` may follow the operands; the default is `xy`.
template <expression First, class... Rest>
auto meshgrid(const First& first, const Rest&... rest) {
  using last = detail::type_at<sizeof...(Rest), detail::type_list<First, Rest...>>;
  constexpr bool ij = std::is_same_v<last, detail::mesh_order<false>>;
  constexpr int count = (1 + ... + expression<Rest>);
  static_assert(count == sizeof...(Rest) + (ij || std::is_same_v<last, detail::mesh_order<true>> ? 0 : 1),
                "Ingot: meshgrid takes arrays, views or expressions, and only a mesh_indexing may follow them");
  const detail::record<const First*, const Rest*...> all{{&first}, {&rest}...};
  return [&]<int... K>(detail::indices<K...> each) {
    return detail::mesh<!ij>(each, *detail::field_at<K>(all)...);
  }(detail::indices_below<count>{});
}

/// Each element `count` times in a row, along an axis or else in row-major order. A negative count throws
/// `value_error`.
template <expression E, int Axis, detail::absent... None>
auto repeat(const E& e, index_t count, axis_t<Axis>, None...) {
  constexpr int a = detail::normal_axis<Axis, E::rank>();
  auto to = e.shape();
  to[a] = detail::repeated_extent("repeat", to[a], count);
  return detail::cycled<1U << a>(e, detail::checked("repeat", to), count, detail::indices_below<E::rank>{});
}
template <expression E, detail::absent... None>
auto repeat(const E& e, index_t count, None...) {
  return ingot::repeat(ingot::ravel(e), count, axis<0>);
}

/// The whole operand, some times over along each of the last axes: `tile(e, {2, 3})`. More counts than axes add axes in
/// front. A negative count throws `value_error`.
template <expression E, int M, detail::absent... None>
auto tile(const E& e, const shape<M>& counts, None...) {
  constexpr int n = detail::largest(M, E::rank);
  const auto& source = detail::with_rank<M>(e);
  auto to = source.shape();
  for (int k = 0; k < M; ++k) to[n - M + k] = detail::repeated_extent("tile", to[n - M + k], counts[k]);
  return detail::cycled<detail::low_bits(M) << (n - M)>(source, detail::checked("tile", to), 1,
                                                        detail::indices_below<n>{});
}
template <expression E, std::size_t M, detail::absent... None>
auto tile(const E& e, const index_t (&counts)[M], None...) {
  return ingot::tile(e, shape(std::to_array(counts)));
}
template <expression E, std::integral Count, detail::absent... None>
auto tile(const E& e, Count count, None...) {
  return ingot::tile(e, shape<1>(count));
}

/// Joins operands along axis 0. One of rank 1 is a row.
template <expression First, expression... Rest>
auto vstack(const First& first, const Rest&... rest) {
  return detail::concatenated<false, 0>("vstack", detail::indices_below<sizeof...(Rest)>{}, detail::with_rank<2>(first),
                                        detail::with_rank<2>(rest)...);
}

/// Joins operands along axis 1, or those of rank 1 end to end.
template <expression First, expression... Rest>
auto hstack(const First& first, const Rest&... rest) {
  return detail::concatenated<false, (First::rank > 1 ? 1 : 0)>(
      "hstack", detail::indices_below<sizeof...(Rest)>{}, detail::with_rank<1>(first), detail::with_rank<1>(rest)...);
}

/// Joins operands along axis 1. One of rank 1 is a column.
template <expression First, expression... Rest>
auto column_stack(const First& first, const Rest&... rest) {
  return detail::concatenated<false, 1>("column_stack", detail::indices_below<sizeof...(Rest)>{},
                                        detail::with_rank<2, false>(first), detail::with_rank<2, false>(rest)...);
}

/// Of a matrix, `diagonal`. Of a vector, the square matrix that has it `offset` above the main diagonal, and is 0
/// elsewhere.
template <expression E, detail::absent... None>
auto diag(const E& e, index_t offset, None...) {
  static_assert(E::rank == 1 || E::rank == 2, "Ingot: diag needs a vector or a matrix; for more axes use diagonal");
  if constexpr (E::rank == 1) {
    const index_t side =
        e.size() + detail::magnitude(detail::smallest(detail::largest(offset, -2 * detail::most_elements),
                                                      2 * detail::most_elements));
    const shape<2> to = detail::checked("diag", shape{side, side});
    return detail::gathered<0, 1>(to, 0, detail::node_of(e),
                                  detail::make_apply<index_t>("diag", detail::on_diagonal_op{offset},
                                                              detail::coordinate<0>(to), detail::coordinate<1>(to)));
  } else {
    return ingot::diagonal(e, offset);
  }
}
template <expression E, detail::absent... None>
auto diag(const E& e, None...) {
  return ingot::diag(e, 0);
}

}  // namespace ingot::inline INGOT_ABI
