// Derivatives by finite differences: central ones inside, and one-sided ones at the two ends.
#pragma once

#include <tuple>

#include "function.hpp"
#include "gather.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// The index `By` further on, or the same one at an end.
template <int By>
struct neighbour_op {
  index_t last;

  INGOT_INLINE index_t operator()(index_t i) const { return i == (By > 0 ? last : 0) ? i : i + By; }
  INGOT_INLINE int index32(int i) const { return i == (By > 0 ? static_cast<int>(last) : 0) ? i : i + By; }
  ramp ramp_from(index_t i) const { return {(*this)(i) == i ? 1 : By > 0 ? last - i : ramp::endless, 1}; }
  bool operator==(const neighbour_op&) const = default;
};

template <int By, int Axis, class E, int... A>
auto neighbours(const E& e, indices<A...>) {
  const auto extents = e.shape();
  const auto along =
      detail::make_apply<index_t>("gradient", neighbour_op<By>{extents[Axis] - 1}, detail::coordinate<Axis>(extents));
  return detail::node_of(detail::gathered<detail::followed_axes(E::rank, 1U << Axis), 0>(
      extents, 0, detail::node_of(e), detail::coordinate_or<A, Axis>(extents, along)...));
}

template <class T>
struct even_slope_op {
  bitwise<real_t<T>> spacing;
  index_t last;

  template <class F>
  INGOT_INLINE T operator()(F before, F after, index_t i) const {
    return (detail::convert<T>(after) - detail::convert<T>(before)) /
           (i == 0 || i == last ? spacing.value : 2 * spacing.value);
  }
  bool operator==(const even_slope_op&) const = default;
};

/// The slope of the parabola through three points: the mean of the two chords', weighted to the shorter. With even
/// steps the middle value has no part in it, even if it is not finite.
template <class T>
struct uneven_slope_op {
  index_t last;

  template <class F, class X>
  INGOT_INLINE T operator()(F before, F here, F after, X x0, X x1, X x2, index_t i) const {
    using wide = promote_t<T, double>;
    const double back = detail::convert<double>(x1) - detail::convert<double>(x0);
    const double ahead = detail::convert<double>(x2) - detail::convert<double>(x1);
    const wide f0 = detail::convert<wide>(before), f1 = detail::convert<wide>(here), f2 = detail::convert<wide>(after);
    if (i == 0 || i == last || back == ahead) return detail::convert<T>((f2 - f0) / (back + ahead));
    return detail::convert<T>(((f1 - f0) * (ahead / back) + (f2 - f1) * (back / ahead)) / (back + ahead));
  }
  bool operator==(const uneven_slope_op&) const = default;
};

template <int Axis, class E, class Spacing>
auto slope(const E& e, const Spacing& spacing) {
  using result = quotient_t<value_of<E>>;
  using T = compute_t<result>;
  constexpr indices_below<E::rank> all;
  const index_t last = e.shape()[Axis] - 1;
  if (last < 1) fail<value_error>("gradient: axis ", Axis, " of shape ", e.shape(), " has fewer than 2 elements");
  if constexpr (expression<Spacing>) {
    static_assert(Spacing::rank == 1 && !is_complex<value_of<Spacing>>,
                  "Ingot: the spacing of gradient is a real number, or real coordinates of rank 1");
    if (spacing.size() != last + 1)
      fail<shape_error>("gradient: there are ", spacing.size(), " coordinates for axis ", Axis, " of shape ",
                        e.shape());
    const auto x = detail::rearranged(spacing, detail::spread_map<E::rank, 1U << Axis>(spacing.shape()));
    return detail::apply_expression<result>("gradient", uneven_slope_op<T>{last}, detail::neighbours<-1, Axis>(e, all),
                                            detail::node_of(e), detail::neighbours<1, Axis>(e, all),
                                            detail::neighbours<-1, Axis>(x, all), detail::node_of(x),
                                            detail::neighbours<1, Axis>(x, all), detail::coordinate<Axis>(e.shape()));
  } else {
    static_assert(!is_complex<Spacing>,
                  "Ingot: the spacing of gradient is a real number, or real coordinates of rank 1");
    return detail::apply_expression<result>("gradient", even_slope_op<T>{{detail::convert<real_t<T>>(spacing)}, last},
                                            detail::neighbours<-1, Axis>(e, all), detail::neighbours<1, Axis>(e, all),
                                            detail::coordinate<Axis>(e.shape()));
  }
}

}  // namespace detail

/// The derivative along an axis. `spacing` is the distance between elements, by default 1, or their coordinates. Throws
/// `value_error` for fewer than two elements, and `shape_error` for another number of coordinates.
template <expression E, detail::operand Spacing, int Axis, detail::absent... None>
auto gradient(const E& e, const Spacing& spacing, axis_t<Axis>, None...) {
  return detail::slope<detail::normal_axis<Axis, E::rank>()>(e, spacing);
}
template <expression E, int Axis, detail::absent... None>
auto gradient(const E& e, axis_t<Axis> along, None...) {
  return ingot::gradient(e, 1, along);
}

/// With no axis named, an operand of a rank above 1 gives a `std::tuple` of the derivatives along all its axes.
template <expression E, detail::operand Spacing, detail::absent... None>
auto gradient(const E& e, const Spacing& spacing, None...) {
  if constexpr (E::rank <= 1) {
    return ingot::gradient(e, spacing, axis<0>);
  } else {
    return [&]<int... A>(detail::indices<A...>) {
      return std::tuple(detail::slope<A>(e, spacing)...);
    }(detail::indices_below<E::rank>{});
  }
}
template <expression E, detail::absent... None>
auto gradient(const E& e, None...) {
  return ingot::gradient(e, 1);
}

}  // namespace ingot::inline INGOT_ABI
