// Rearrangements that strides can express, described once for views and expressions alike.
#pragma once

#include "shape.hpp"
#include "slice.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Up to eight 8-bit masks in one integer, which unlike an array can be a template argument on every compiler.
using mask_list = std::uint64_t;

constexpr unsigned mask_at(mask_list list, int axis) { return static_cast<unsigned>(list >> (8 * axis)) & 0xFFU; }
constexpr mask_list mask_for(int axis, unsigned mask) { return mask_list{mask} << (8 * axis); }

/// What the types know of a map.
struct map_pattern {
  mask_list follows = 0;  // For each source axis, the result axes that move along it.
  unsigned whole = 0;     // The result axes that are all of one source axis.
  unsigned unit = 0;      // The result axes of extent 1.

  constexpr void link(int source, int result, bool is_whole) {
    follows |= mask_for(source, 1U << result);
    if (is_whole) whole |= 1U << result;
  }
};

/// Sends index `i` of a rank-`M` result to index `origin[a] + sum(step[a][r] * i[r])` on each axis `a` of its source.
template <int N, int M>
struct affine_map {
  shape<M> extents;
  shape<N> origin;
  std::array<shape<M>, static_cast<std::size_t>(N)> steps;

  index_t& step(int source, int result) { return steps.data()[source][result]; }
  index_t step(int source, int result) const { return steps.data()[source][result]; }

  void link(int source, int result, slice_range range) {
    origin[source] = range.start;
    extents[result] = range.count;
    step(source, result) = range.step;
  }

  bool operator==(const affine_map&) const = default;
};

/// An affine map with its `map_pattern` in its type.
template <int N, int M, mask_list Follows, unsigned Whole, unsigned Unit>
struct axis_map : affine_map<N, M> {};

/// The map with `Pattern::value`, with its whole and unit axes filled in.
template <int M, class Pattern, int N>
auto map_from(const shape<N>& source) {
  constexpr map_pattern pattern = Pattern::value;
  axis_map<N, M, pattern.follows, pattern.whole, pattern.unit> map{};
  for (int r = 0; r < M; ++r) {
    if (has_bit(pattern.unit, r)) map.extents[r] = 1;
    for (int a = 0; a < N; ++a) {
      if (has_bit(pattern.whole & mask_at(pattern.follows, a), r)) map.link(a, r, {0, source[a], 1});
    }
  }
  return map;
}

template <int N, int M, unsigned Kept>
struct spread_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern{.unit = low_bits(M) & ~Kept};
    for (int r = 0, a = 0; r < M; ++r) {
      if (has_bit(Kept, r)) pattern.link(a++, r, true);
    }
    return pattern;
  }();
};

/// Puts the source's axes, in order, at the `Kept` axes of a rank-`M` result. The others have extent 1.
template <int M, unsigned Kept, int N>
auto spread_map(const shape<N>& source) {
  return detail::map_from<M, spread_pattern<N, M, Kept>>(source);
}

template <int... Order>
struct permute_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern;
    [[maybe_unused]] int r = 0;
    (pattern.link(Order, r++, true), ...);
    return pattern;
  }();
};

/// Source axis `a` becomes the result axis that is the `a`th of `Places`. The others have extent 1.
template <int M, int... Places>
struct placing_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern{.unit = low_bits(M) & ~(0U | ... | (1U << Places))};
    [[maybe_unused]] int a = 0;
    (pattern.link(a++, Places, true), ...);
    return pattern;
  }();
};

template <int N, int M>
struct broadcast_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern;
    for (int a = largest(0, N - M); a < N; ++a) pattern.link(a, a + M - N, false);
    return pattern;
  }();
};

/// Stretches the source to `to`, which `broadcasts_to` has allowed.
template <int M, int N>
auto broadcast_map(const shape<N>& source, const shape<M>& to) {
  auto map = detail::map_from<M, broadcast_pattern<N, M>>(source);
  map.extents = to;
  for (int a = largest(0, N - M); a < N; ++a) map.step(a, a + M - N) = source[a] == 1 ? 0 : 1;
  return map;
}

template <class Item>
inline constexpr bool is_integer_index = std::is_integral_v<Item> && !std::is_same_v<Item, bool>;

/// Where each of the indices in `a(indices...)` applies.
template <int N, class... Index>
struct index_pattern {
  template <class Kind>
  static constexpr int count = (0 + ... + std::is_same_v<Index, Kind>);
  static constexpr int integers = (0 + ... + is_integer_index<Index>);
  static constexpr int named = integers + count<slice> + count<whole_t>;

  static_assert(named + count<ellipsis_t> + count<newaxis_t> == sizeof...(Index),
                "Ingot: an index is an integer, a slice, _, ellipsis, newaxis, or an array of integers");
  static_assert(named <= N, "Ingot: there are more indices than the operand has axes");
  static_assert(count<ellipsis_t> <= 1, "Ingot: an index can hold only one ellipsis");

  static constexpr int skipped = largest(0, N - named);
  static constexpr int rank = largest(0, N - integers) + count<newaxis_t>;

  template <class Item>
  static constexpr int consumed = std::is_same_v<Item, ellipsis_t> ? skipped : !std::is_same_v<Item, newaxis_t>;
  template <class Item>
  static constexpr int produced = std::is_same_v<Item, ellipsis_t> ? skipped : !is_integer_index<Item>;

  static constexpr map_pattern value = [] {
    map_pattern pattern;
    int a = 0;
    int r = 0;
    [[maybe_unused]] const auto advance = [&](int from, int to, bool is_whole) {
      if (from < to) pattern.unit |= 1U << r;
      for (int k = 0; k < smallest(from, to); ++k) pattern.link(a + k, r + k, is_whole);
      a += from;
      r += to;
    };
    (advance(consumed<Index>, produced<Index>, !std::is_same_v<Index, slice>), ...);
    while (a < N) pattern.link(a++, r++, true);
    return pattern;
  }();
};

template <int N, class... Index>
auto index_map(const shape<N>& source, const Index&... index) {
  using pattern = index_pattern<N, Index...>;
  auto map = detail::map_from<pattern::rank, pattern>(source);
  int a = 0;
  int r = 0;
  [[maybe_unused]] const auto apply = [&]<class Item>([[maybe_unused]] const Item& i) {
    if constexpr (is_integer_index<Item>) map.origin[a] = detail::normal_index(detail::to_index(i), source[a], a);
    if constexpr (std::is_same_v<Item, slice>) map.link(a, r, detail::resolve(i, source[a]));
    a += pattern::template consumed<Item>;
    r += pattern::template produced<Item>;
  };
  (apply(index), ...);
  return map;
}

}  // namespace ingot::inline INGOT_ABI::detail
