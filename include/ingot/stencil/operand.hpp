// `stencil` as a lazy expression of ordinary steps.
//
// Of an array it is the array's location and each cell's coordinates, whatever the radius, and the function loads what
// it reads. Of a formula it is that formula at each offset, and the GPU's compiler drops those that are not read.
#pragma once

#include "../array/whole.hpp"
#include "../backend/host/deferred.hpp"
#include "borders.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Each offset of a formula is a copy of its code.
inline constexpr int most_formula_offsets = 27;

template <class T, int N, int R, border_modes Modes>
struct stencil_op {
  static constexpr bool deferred = true;

  borders<T, N, Modes> edges;
  index_fault* fault;

  template <class... Coordinates>
  INGOT_INLINE stencil_reader<T, N, R> operator()(const location<N>& elements, Coordinates... cell) const {
    return stencil_reader<T, N, R>(cells_around(indices_below<N>{}, elements, cell...));
  }

  template <std::same_as<int>... Coordinates>
  INGOT_INLINE stencil_reader<T, N, R> index32(const location<N>& elements, Coordinates... cell) const {
    return (*this)(elements, cell...);
  }

  /// Of `count` cells of a row, those whose neighbours along it need no border, as backend/host/deferred.hpp asks.
  template <class... Coordinates>
  lane_range plain_part(int count, const location<N>& elements, Coordinates... cell) const {
    if (elements.stride[N - 1] != index_t{sizeof(T)}) return {};
    if (Modes == border_modes::none) return {0, count};
    const index_t at[] = {cell...};
    for (int a = 0; a + 1 < N; ++a) {
      if ((mode_at(Modes, a, 0) == border::constant && at[a] < R) ||
          (mode_at(Modes, a, 1) == border::constant && at[a] + R >= edges.extents[a]))
        return {};
    }
    return {static_cast<int>(largest<index_t>(0, smallest<index_t>(R - at[N - 1], count))),
            static_cast<int>(largest<index_t>(0, smallest<index_t>(edges.extents[N - 1] - R - at[N - 1], count)))};
  }
  template <class... Coordinates>
  row_of_readers<T, N, R> row(const location<N>& elements, Coordinates... cell) const {
    return {cells_around(indices_below<N>{}, elements, cell...)};
  }

  template <class Target>
  stencil_op lowered(Target& target) const {
    return {edges, target.fault};
  }
  bool operator==(const stencil_op&) const = default;

 private:
  template <int... A, class... Coordinates>
  INGOT_INLINE neighbourhood<T, N, R> cells_around(indices<A...>, const location<N>& elements,
                                                   Coordinates... cell) const {
    neighbourhood<T, N, R> cells{};
    char* first = elements.first;
    (measure<A>(cells, first, cell, elements.stride[A]), ...);
    cells.first = reinterpret_cast<const char*>(detail::pointer_to<const words_of<T>>(first));
    cells.fault = fault;
    return cells;
  }

  template <int Axis, class Index>
  INGOT_INLINE void measure(neighbourhood<T, N, R>& cells, [[maybe_unused]] char*& first, Index cell,
                            index_t stride) const {
    if constexpr (std::is_same_v<Index, int>) {
      first = detail::advanced<true>(first, cell + (Modes == border_modes::none ? R : 0), stride);
      INGOT_UNROLL
      for (int k = -R; k <= R; ++k)
        cells.distance[Axis][R + k] = index_t{edges.template shift<Axis>(cell, k)} * static_cast<int>(stride);
    } else {
      INGOT_UNROLL
      for (int k = -R; k <= R; ++k) cells.distance[Axis][R + k] = edges.template source<Axis, R>(cell, k) * stride;
    }
    edges.template mark_constants<Axis>(cells, cell);
  }
};

template <class T, int N, int R>
struct window_op {
  static constexpr bool deferred = true;

  index_fault* fault;

  template <class... Values>
  INGOT_INLINE window_values<T, N, R> operator()(Values... values) const {
    return {{detail::convert<stored_t<T>>(values)...}, fault};
  }

  template <class Target>
  window_op lowered(Target& target) const {
    return {target.fault};
  }
  bool operator==(const window_op&) const = default;
};

/// An index of the padded axis as one of the operand's, or -1 for a constant.
template <int R, border Before, border After>
struct padded_index_op {
  index_t extent;

  INGOT_INLINE index_t operator()(index_t i) const {
    if (i < R) return detail::image_of<Before>(i - R, extent);
    return i - R < extent ? i - R : detail::image_of<After>(i - R, extent);
  }
  ramp ramp_from(index_t i) const { return {i < R || i - R >= extent ? 1 : extent + R - i, 1}; }
  bool operator==(const padded_index_op&) const = default;
};

constexpr unsigned axes_with(border mode, border_modes modes, int rank) {
  unsigned mask = 0;
  for (int a = 0; a < rank && modes != border_modes::none; ++a)
    mask |= mode_at(modes, a, 0) == mode || mode_at(modes, a, 1) == mode ? 1U << a : 0;
  return mask;
}

template <class T, int N, int R, border_modes Modes>
struct reach_of<stencil_op<T, N, R, Modes>> {
  static constexpr int radius = R;
  static constexpr unsigned wrapped = detail::axes_with(border::wrap, Modes, N);
};
template <int R, border Before, border After>
struct reach_of<padded_index_op<R, Before, After>> {
  static constexpr int radius = R;
  static constexpr unsigned wrapped = Before == border::wrap || After == border::wrap ? 1 : 0;
};

/// Puts the constants of the borders in their places, at indices of the padded shape.
template <class T, int N, int R, border_modes Modes>
struct constant_border_op {
  borders<T, N, Modes> edges;

  template <class... Coordinates>
  INGOT_INLINE compute_t<T> operator()(compute_t<T> value, Coordinates... padded) const {
    const index_t at[] = {padded...};
    INGOT_UNROLL
    for (int a = 0; a < N; ++a) {
      if (mode_at(Modes, a, 0) == border::constant && at[a] < R)
        value = detail::convert<compute_t<T>>(edges.constants[a][0].value);
      if (mode_at(Modes, a, 1) == border::constant && at[a] - R >= edges.extents[a])
        value = detail::convert<compute_t<T>>(edges.constants[a][1].value);
    }
    return value;
  }
  bool operator==(const constant_border_op&) const = default;
};

template <int R, border Before, border After>
auto index_op_for(index_t extent) {
  if constexpr (Before == After && Before != border::constant) {
    return border_op<Before>::of(extent, R);
  } else {
    return padded_index_op<R, Before, After>{extent};
  }
}

/// As `pad`, but each end of an axis has its own mode.
template <int R, class E, class T, int N, border_modes Modes, int... A>
auto with_borders(E&& e, [[maybe_unused]] const borders<T, N, Modes>& edges, indices<A...>) {
  if constexpr (Modes == border_modes::none) {
    return ingot::lazy(std::forward<E>(e));
  } else {
    constexpr unsigned checked = detail::axes_with(border::constant, Modes, N);
    const shape<N> to((edges.extents[A] + 2 * R)...);
    auto read = detail::gathered<0, checked>(
        to, ((edges.extents[A] <= R) || ...) ? not_index32 : 0, detail::node_of(std::forward<E>(e)),
        detail::make_apply<index_t>(
            "stencil", detail::index_op_for<R, mode_at(Modes, A, 0), mode_at(Modes, A, 1)>(edges.extents[A]),
            detail::coordinate<A>(to))...);
    if constexpr (checked == 0) {
      return read;
    } else {
      return detail::apply_expression<T>("stencil", constant_border_op<T, N, R, Modes>{edges},
                                         detail::node_of(std::move(read)), detail::coordinate<A>(to)...);
    }
  }
}

/// The part of a padded operand that is neighbour number `k` of each cell.
template <int R, class Padded, int N>
auto neighbour(const Padded& padded, const shape<N>& cells, int k) {
  auto map = detail::map_from<N, widening_pattern<N, low_bits(N)>>(cells);
  for (int a = N - 1; a >= 0; --a, k /= 2 * R + 1) map.link(a, a, {k % (2 * R + 1), cells[a], 1});
  return detail::make_view(detail::node_of(padded), map);
}

template <int R, class Padded, int N, int... K>
auto window_of(const Padded& padded, const shape<N>& cells, indices<K...>) {
  return detail::apply_expression<window_values<value_of<Padded>, N, R>>("stencil", window_op<value_of<Padded>, N, R>{},
                                                                         detail::neighbour<R>(padded, cells, K)...);
}

template <int R, border_modes Modes, int N>
shape<N> cells_of(const shape<N>& operand) {
  shape<N> cells = operand;
  for (int a = 0; a < N && Modes == border_modes::none; ++a) {
    if (operand[a] < 2 * R)
      fail<shape_error>("stencil: a radius of ", R, " does not fit in shape ", operand, "; give it a pad_mode");
    cells[a] -= 2 * R;
  }
  return cells;
}

template <int R, class E, class T, int N, border_modes Modes, int... A>
auto stencil_of(E&& e, const borders<T, N, Modes>& edges, indices<A...> axes) {
  const shape<N> cells = detail::cells_of<R, Modes>(e.shape());
  if constexpr (leaf_operand<E>) {
    const bool thin = Modes != border_modes::none && ((edges.extents[A] <= R) || ...);
    return detail::apply_expression<stencil_reader<T, N, R>>("stencil", stencil_op<T, N, R, Modes>{edges, nullptr},
                                                             detail::location_of(e, thin ? not_index32 : 0),
                                                             detail::coordinate<A>(cells)...);
  } else {
    return detail::window_of<R>(detail::with_borders<R>(std::forward<E>(e), edges, axes), cells,
                                indices_below<window_size(N, R)>{});
  }
}

}  // namespace detail

/// An operand of `elementwise` whose function then receives a `stencil_reader` of the elements within `R` of each cell,
/// along each of 1 to 3 axes. With no mode each extent shrinks by `2 * R`, or `shape_error` is thrown if it cannot.
/// With modes, as `pad` takes them, the shape stays: give one, or one for each axis, and a `std::pair` to set an axis's
/// two ends apart. An operand that is not an array or a view may have 27 offsets at most.
template <int R = 1, expression E, class... Modes>
auto stencil(E&& e, [[maybe_unused]] const Modes&... modes) {
  constexpr int n = detail::rank_of<E>, count = sizeof...(Modes);
  constexpr bool has_rank = n >= 1 && n <= 3, has_radius = R >= 0;
  constexpr bool has_modes = (detail::axis_mode<Modes>::valid && ...) && (count <= 1 || count == n);
  constexpr bool fits =
      !has_rank || detail::leaf_operand<E> || detail::window_size(n, R) <= detail::most_formula_offsets;
  static_assert(has_rank, "Ingot: stencil needs an operand with 1 to 3 axes");
  static_assert(has_radius, "Ingot: a stencil's radius cannot be negative");
  static_assert(has_modes,
                "Ingot: stencil takes one mode or one for each axis: a pad_mode, a pad_value or a std::pair of those");
  static_assert(fits, "Ingot: a stencil of a formula has 27 offsets at most; store the formula with eval first");
  if constexpr (has_rank && has_radius && has_modes && fits) {
    using edges = detail::borders<detail::value_of<E>, n, detail::modes_from<n, Modes...>()>;
    const edges own = edges::of(e.shape(), modes...);
    return detail::stencil_of<R>(std::forward<E>(e), own, detail::indices_below<n>{});
  } else {
    return detail::refused_expression();
  }
}

}  // namespace ingot::inline INGOT_ABI
