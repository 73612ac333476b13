// Reductions made of others: those that ignore NaN, the weighted average and the range. They take the same options.
#pragma once

#include "../scalar/nan_reducers.hpp"
#include "rearrange.hpp"
#include "reductions.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class T>
struct replace_nan_op {
  bitwise<T> instead;

  INGOT_INLINE T operator()(T x) const { return scalar::is_nan(x) ? instead.value : x; }
  bool operator==(const replace_nan_op&) const = default;
};

template <class E>
auto without_nan(const E& e, [[maybe_unused]] double instead) {
  if constexpr (std::is_integral_v<value_of<E>>) {
    return ingot::lazy(e);
  } else {
    using op = replace_nan_op<compute_t<value_of<E>>>;
    return detail::apply_expression<value_of<E>>("isnan", op{{cast_op<compute_t<value_of<E>>>{}(instead)}},
                                                 detail::node_of(e));
  }
}

/// Divides in the precision of `T`, without rounding a count to it first.
template <class T>
struct ratio_op {
  template <class Total, class Count>
  INGOT_INLINE T operator()(Total total, Count count) const {
    return scalar::divide(detail::convert<T>(total), detail::convert<T>(count));
  }
  bool operator==(const ratio_op&) const = default;
};

template <bool Larger, class E, class... Options>
auto nan_extreme(const E& e, const Options&... options) {
  static_assert(detail::check_numbers<value_of<E>>());
  using join = std::conditional_t<std::is_integral_v<value_of<E>>, extreme_join<Larger>, nan_extreme_join<Larger>>;
  using spec = reduction_spec<E::rank, Options...>;
  spec::refuse_empty(nan_extreme_join<Larger>::name, e.shape());
  return spec::template build<true>(fold_reducer<value_of<E>, join>{}, detail::node_of(e), options...);
}

template <bool Larger, class E, class... Options>
auto nan_arg_extreme(const E& e, const Options&... options) {
  reduction_spec<E::rank, Options...>::refuse_empty(Larger ? "nanargmax" : "nanargmin", e.shape());
  constexpr double far_end = Larger ? scalar::lowest<double> : scalar::highest<double>;
  auto found = detail::arg_extreme<Larger>(detail::without_nan(e, far_end), options...);
  if constexpr (std::is_integral_v<value_of<E>>) {
    return found;
  } else {
    return detail::required<is_not_negative>(
        Larger ? "nanargmax: every value of a slice is NaN; replace them first with nan_to_num"
               : "nanargmin: every value of a slice is NaN; replace them first with nan_to_num",
        ingot::where(ingot::all(ingot::isnan(e), options...), -1, std::move(found)));
  }
}

/// Weights along an operand's axes. Throws `shape_error` unless they have its shape, or that of the axes named.
template <int N, class W, class... Options>
auto spread_weights(const shape<N>& extents, const W& weights, Options...) {
  static_assert(W::rank == N, "Ingot: weights of a lower rank need their axes named, as in average(e, w, axis<0>)");
  if (weights.shape() != extents)
    fail<shape_error>("average: the weights' shape ", weights.shape(), " is not the operand's ", extents);
  return ingot::lazy(weights);
}
template <int N, class W, int... Axes, class... Options>
  requires(W::rank != N && W::rank == sizeof...(Axes))
auto spread_weights(const shape<N>& extents, const W& weights, axis_t<Axes...>, Options...) {
  if (const shape<W::rank> wanted(extents[detail::normal_axis<Axes, N>()]...); weights.shape() != wanted)
    fail<shape_error>("average: the weights' shape ", weights.shape(), " is not that of the reduced axes, ", wanted);
  const auto map = detail::map_from<N, placing_pattern<N, detail::normal_axis<Axes, N>()...>>(weights.shape());
  return ingot::broadcast_to(detail::rearranged(ingot::lazy(weights), map), extents);
}
template <int N, class W, class Axes>
auto spread_weights(const shape<N>& extents, const W& weights, keepdims_t, Axes axes) {
  return detail::spread_weights(extents, weights, axes);
}
template <int N, class W, class Offsets>
auto spread_weights(const shape<N>& extents, const W& weights, segments_t<Offsets>) {
  return detail::spread_weights(extents, weights, axis<0>);
}

}  // namespace detail

/// The sum, in which NaN counts as 0.
template <expression E, detail::fold_option... Options>
auto nansum(const E& e, Options... options) {
  return ingot::sum(detail::without_nan(e, 0), options...);
}

/// The product, in which NaN counts as 1.
template <expression E, detail::fold_option... Options>
auto nanprod(const E& e, Options... options) {
  return ingot::prod(detail::without_nan(e, 1), options...);
}

/// The least of the values that are not NaN, or NaN if there is none. Throws `value_error` if a reduced axis is empty.
template <expression E, detail::fold_option... Options>
auto nanmin(const E& e, Options... options) {
  return detail::nan_extreme<false>(e, options...);
}

/// The same for the greatest.
template <expression E, detail::fold_option... Options>
auto nanmax(const E& e, Options... options) {
  return detail::nan_extreme<true>(e, options...);
}

/// `argmin`, in which NaN counts as infinity. A slice of nothing but NaN surfaces as `value_error` no later than the
/// next wait.
template <expression E, detail::fold_option... Options>
auto nanargmin(const E& e, Options... options) {
  return detail::nan_arg_extreme<false>(e, options...);
}

/// The same for `argmax`, in which NaN counts as minus infinity.
template <expression E, detail::fold_option... Options>
auto nanargmax(const E& e, Options... options) {
  return detail::nan_arg_extreme<true>(e, options...);
}

/// The mean of the values that are not NaN, or NaN if there is none.
template <expression E, detail::fold_option... Options>
auto nanmean(const E& e, Options... options) {
  using T = detail::value_of<E>;
  if constexpr (std::is_integral_v<T>) {
    return ingot::mean(e, options...);
  } else {
    return detail::apply_expression<T>("nanmean", detail::ratio_op<detail::compute_t<T>>{},
                                       detail::node_of(ingot::nansum(e, options...)),
                                       detail::node_of(ingot::sum(!ingot::isnan(e), options...)));
  }
}

/// The variance of the values that are not NaN, in one pass. It takes `ddof{n}`, and is NaN for `n` values or fewer.
template <expression E, detail::variance_option... Options>
auto nanvar(const E& e, Options... options) {
  using T = detail::value_of<E>;
  if constexpr (std::is_integral_v<T>) {
    return ingot::var(e, options...);
  } else if constexpr (detail::is_complex<T>) {
    constexpr auto nan = detail::not_a_number<detail::real_t<T>>;
    return ingot::nanvar(ingot::where(ingot::isnan(e), nan, ingot::real(e)), options...) +
           ingot::nanvar(ingot::where(ingot::isnan(e), nan, ingot::imag(e)), options...);
  } else {
    detail::nan_variance_reducer<T> reducer{};
    [[maybe_unused]] const auto note = [&]<class Option>([[maybe_unused]] Option option) {
      if constexpr (std::is_same_v<Option, ddof>) reducer.lost_freedom.value += option.value;
    };
    (note(options), ...);
    return detail::reduce_with<Options...>(reducer, e, options...);
  }
}

/// The square root of `nanvar`.
template <expression E, detail::variance_option... Options>
auto nanstd(const E& e, Options... options) {
  return ingot::sqrt(ingot::nanvar(e, options...));
}

/// The greatest value less the least. Throws `value_error` if a reduced axis is empty.
template <expression E, detail::fold_option... Options>
auto ptp(const E& e, Options... options) {
  detail::reduction_spec<E::rank, Options...>::refuse_empty("ptp", e.shape());
  return ingot::max(e, options...) - ingot::min(e, options...);
}

/// `sum(e * weights) / sum(weights)`. The weights have the operand's shape, or that of the axes named; any other throws
/// `shape_error`. Weights that add up to 0 surface as `value_error` no later than the next wait.
template <expression E, expression W, detail::fold_option... Options>
auto average(const E& e, const W& weights, Options... options) {
  using result = detail::promote_t<detail::quotient_t<detail::value_of<E>>, detail::value_of<W>>;
  const auto each = ingot::cast<result>(detail::spread_weights(e.shape(), weights, options...));
  return ingot::sum(e * each, options...) /
         detail::required<detail::is_not_zero>(
             "average: the weights add up to 0; for NaN or an infinity there, write sum(e * w) / sum(w)",
             ingot::sum(each, options...));
}

/// With no weights, the mean.
template <expression E, detail::fold_option... Options>
auto average(const E& e, Options... options) {
  return ingot::mean(e, options...);
}

}  // namespace ingot::inline INGOT_ABI
