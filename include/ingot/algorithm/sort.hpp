// Sorting, and searching what is sorted. NaN comes last, and complex numbers order by real part, then imaginary.
#pragma once

#include "../core/search.hpp"
#include "host_sort.hpp"
#ifdef __CUDACC__
#include "sort_kernels.hpp"
#endif

namespace ingot::inline INGOT_ABI {

/// Which end of a run of equal values `searchsorted` finds.
enum class search_side { left, right };

/// The type of `descending`.
struct descending_t {};

/// Makes `sort` and `argsort` put the largest values first.
inline constexpr descending_t descending{};

namespace detail {

template <class T, class Reader>
struct store_action {
  Reader from;
  T* to;

  INGOT_INLINE void operator()(index_t i) const { to[i] = from(i); }
};

/// An operand's values in row-major order. Bools are copied, since a radix sort would tell true bytes apart.
template <class Backend, class E>
strided<value_of<E>, rank_of<E>> sortable(job<Backend>& work, const E& e) {
  if constexpr (stored<E> && std::is_same_v<value_of<E>, bool>) {
    auto from = work.reader(e);
    const auto values = work.template fresh<bool>(e.shape());
    work.for_each(e.size(), store_action<bool, decltype(from)>{from, values.data});
    return values;
  } else {
    return work.dense(e);
  }
}

template <int N, unsigned Axes>
struct axes_last_pattern {
  static constexpr map_pattern value = [] {
    map_pattern pattern;
    int r = 0;
    for (const bool moved : {false, true}) {
      for (int a = 0; a < N; ++a) {
        if (has_bit(Axes, a) == moved) pattern.link(a, r++, true);
      }
    }
    return pattern;
  }();
};

/// An operand with some axes moved to the end.
template <unsigned Axes, class E>
decltype(auto) with_axes_last(const E& e) {
  constexpr int n = rank_of<E>;
  if constexpr (Axes == (low_bits(n) & ~low_bits(n - std::popcount(Axes)))) {
    return (e);
  } else {
    return detail::rearranged(e, detail::map_from<n, axes_last_pattern<n, Axes>>(e.shape()));
  }
}

/// Sorts the lines of row-major values. Gives their indices if `Indices`, and otherwise the values themselves.
template <bool Indices, bool Falling = false, class Backend, class T, int N>
auto sort_dense(job<Backend>& work, const T* in, const shape<N>& extents, int along) {
  auto out = work.template fresh<std::conditional_t<Indices, index_t, T>>(extents);
  const lines layout = lines::along(along, extents);
  if (layout.elements() == 0) return out;
  if constexpr (Backend::on_device) {
#ifdef __CUDACC__
    if constexpr (Indices) {
      detail::sort_lines<N == 1>(work, sorted_output<T>{in, layout, nullptr, out.data, Falling});
    } else if constexpr (N == 1 && !is_complex<T>) {
      detail::sort_keys<Falling>(work, in, out.data, layout.length);
    } else {
      detail::sort_lines<N == 1>(work, sorted_output<T>{in, layout, out.data, nullptr, Falling});
    }
#endif
  } else {
    detail::sort_lines_on_host<Indices, Falling>(work, in, layout, out.data);
  }
  return out;
}

template <bool Indices, bool Falling, int Axis, class E>
auto sort_along(const E& e) {
  static_assert(detail::check_numbers<value_of<E>>());
  job_for<E> work(e);
  return work.finish(detail::sort_dense<Indices, Falling>(work, detail::sortable(work, e).data, e.shape(),
                                                          normal_axis<Axis, E::rank>()));
}

/// Looks values up among `count` sorted ones, comparing them as `Common`s unless both are integers.
template <class Common, class Sorted, class Values>
struct binary_search {
  Sorted sorted;
  index_t count;
  Values values;

  template <class X>
  static INGOT_INLINE auto comparable(X x) {
    if constexpr (is_integer<typename Sorted::type> && is_integer<typename Values::type>) {
      return x;
    } else {
      return cast_op<Common>{}(x);
    }
  }

  /// The number of sorted values that come before a comparable one, with its equals if `right`.
  template <class X>
  INGOT_INLINE index_t place_of(X wanted, bool right) const {
    return detail::partition_point(count, [&](index_t place) {
      const auto found = comparable(sorted(place));
      return right ? !detail::sorts_before(wanted, found) : detail::sorts_before(found, wanted);
    });
  }
};

template <class Search>
struct search_action {
  Search search;
  bool right;
  index_t* out;

  INGOT_INLINE void operator()(index_t i) const {
    out[i] = search.place_of(Search::comparable(search.values(i)), right);
  }
};

}  // namespace detail

/// The values in rising order along an axis, by default the last. Equal ones keep their order. Does not wait.
template <expression E, int Axis = -1>
[[nodiscard]] auto sort(const E& e, axis_t<Axis> = {}) {
  return detail::sort_along<false, false, Axis>(e);
}

/// The same in falling order, so that NaN comes first. Equal values still keep their order.
template <expression E, int Axis>
[[nodiscard]] auto sort(const E& e, axis_t<Axis>, descending_t) {
  return detail::sort_along<false, true, Axis>(e);
}
template <expression E>
[[nodiscard]] auto sort(const E& e, descending_t) {
  return detail::sort_along<false, true, -1>(e);
}

/// The indices along an axis that would sort the values, for `take_along_axis`. Ties keep their order. Does not wait.
template <expression E, int Axis = -1>
[[nodiscard]] auto argsort(const E& e, axis_t<Axis> = {}) {
  return detail::sort_along<true, false, Axis>(e);
}

/// The same for falling order. Ties still keep their order.
template <expression E, int Axis>
[[nodiscard]] auto argsort(const E& e, axis_t<Axis>, descending_t) {
  return detail::sort_along<true, true, Axis>(e);
}
template <expression E>
[[nodiscard]] auto argsort(const E& e, descending_t) {
  return detail::sort_along<true, true, -1>(e);
}

/// For each value, the first (or last) place at which it could go into `sorted` and leave that in order. Does not wait.
template <expression Sorted, detail::operand Values>
[[nodiscard]] auto searchsorted(const Sorted& sorted, const Values& values, search_side side = search_side::left) {
  static_assert(detail::check_numbers<detail::value_of<Sorted>>());
  static_assert(Sorted::rank == 1, "Ingot: searchsorted searches an operand of rank 1");
  const auto& wanted = detail::as_operand<Values>(values);
  detail::job_for<Sorted, Values> work(sorted, wanted);
  auto in = work.reader(sorted);
  auto queries = work.reader(wanted);
  const auto out = work.template fresh<index_t>(wanted.shape());
  using search = detail::binary_search<detail::common_t<Sorted, decltype(wanted)>, decltype(in), decltype(queries)>;
  work.for_each(wanted.size(),
                detail::search_action<search>{{in, sorted.size(), queries}, side == search_side::right, out.data});
  return work.finish(out);
}

}  // namespace ingot::inline INGOT_ABI
