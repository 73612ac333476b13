// The reductions. Each is lazy, and takes `axis<...>` (by default all axes) and `keepdims` after its operand, or
// else `segments(offsets)`.
#pragma once

#include "../scalar/variance.hpp"
#include "elementwise.hpp"
#include "math.hpp"
#include "operators.hpp"
#include "segments.hpp"

namespace ingot::inline INGOT_ABI {

/// The type of `keepdims`.
struct keepdims_t {};

/// Leaves the reduced axes in the result, with extent 1.
inline constexpr keepdims_t keepdims{};

/// For `var` and `stddev`: they divide by the number of values less this `value`.
struct ddof {
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr explicit ddof(Number n) : value(static_cast<double>(n)) {}
  double value;
};

namespace detail {

template <class Option>
struct axis_option : std::false_type {
  template <int N>
  static constexpr unsigned mask = 0;
};
template <int... Axes>
struct axis_option<axis_t<Axes...>> : std::true_type {
  template <int N>
  static constexpr unsigned mask = detail::axis_mask<N, Axes...>();
};

/// A number gets this far only to be refused in plain words.
template <class Option>
concept reduction_option = axis_option<Option>::value || std::is_same_v<Option, keepdims_t> || host_scalar<Option>;
template <class Option>
concept fold_option = reduction_option<Option> || is_segments<Option>;
template <class Option>
concept variance_option = fold_option<Option> || std::is_same_v<Option, ddof>;

/// What the options say about reducing an operand of rank `N`.
template <int N, class... Options>
struct reduction_spec {
  static constexpr int axis_lists = (0 + ... + axis_option<Options>::value);
  static_assert(axis_lists <= 1, "Ingot: name all the axes in one list, as in axis<0, 2>");
  static_assert(!(host_scalar<Options> || ...),
                "Ingot: name an axis as axis<1>, not as a number; to compare with a number use minimum or maximum");

  static constexpr bool keep = (std::is_same_v<Options, keepdims_t> || ...);
  static constexpr bool segmented = (is_segments<Options> || ...);
  static_assert(!segmented || (N > 0 && axis_lists == 0 && !keep && (0 + ... + int{is_segments<Options>}) == 1),
                "Ingot: segments cut axis 0 of an operand, and go with no axis, no keepdims and no other segments");

  static constexpr unsigned axes = segmented         ? 1
                                   : axis_lists == 0 ? low_bits(N)
                                                     : (0U | ... | axis_option<Options>::template mask<N>);

  static index_t count(const shape<N>& extents) { return detail::extents_among<axes>(extents).elements(); }

  template <class T>
  static auto mean_of([[maybe_unused]] const shape<N>& extents) {
    if constexpr (segmented) {
      return segment_mean_reducer<T>{};
    } else {
      return mean_reducer<T>(count(extents));
    }
  }

  template <class T>
  static auto variance_of([[maybe_unused]] const shape<N>& extents, double lost_freedom) {
    if constexpr (segmented) {
      return counting_variance_reducer<T>{{lost_freedom}};
    } else {
      const double freedom = static_cast<double>(count(extents)) - lost_freedom;
      return variance_reducer<T>{{freedom > 0 ? 1 / freedom : scalar::highest<double>}};
    }
  }

  /// Segments are only found to be empty as the statement runs.
  static void refuse_empty(const char* name, const shape<N>& extents) {
    if (!segmented && count(extents) == 0)
      fail<value_error>(name, ": a reduced axis of shape ", extents, " is empty, so there is no value to pick");
  }

  template <bool RefusesEmpty = false, class Reducer, class Node, class... Given>
    requires segmented
  static auto build(const Reducer& reducer, Node node, const Given&... options) {
    return detail::make_segmented<RefusesEmpty>(reducer, std::move(node), detail::offsets_among(options...));
  }

  template <bool RefusesEmpty = false, class Reducer, class Node, class... Given>
    requires(!segmented)
  static auto build(const Reducer& reducer, Node node, const Given&...) {
    auto reduced = detail::make_reduction<axes>(reducer, std::move(node));
    if constexpr (keep) {
      const auto map = detail::spread_map < N, low_bits(N) & ~axes > (reduced.extents());
      return detail::as_expression(detail::make_view(std::move(reduced), map));
    } else {
      return detail::as_expression(std::move(reduced));
    }
  }
};

/// The options' values are needed only if there are segments among them.
template <class... Options, class Reducer, class E, class... Given>
auto reduce_with(const Reducer& reducer, E&& e, const Given&... options) {
  if constexpr (has_custom_elements<E> && operation_in<Reducer>::keepers == 0) {  // Only the user's keeps a function.
    return detail::refused_arithmetic<E>();
  } else {
    return reduction_spec<rank_of<E>, Options...>::build(reducer, detail::node_of(std::forward<E>(e)), options...);
  }
}

/// Bool and the integers add up and multiply in 64 bits.
template <class T>
using total_t =
    std::conditional_t<!std::is_integral_v<T>, T,
                       std::conditional_t<is_integer<T> && std::is_unsigned_v<T>, std::uint64_t, std::int64_t>>;

template <bool Larger, class E, class... Options>
auto extreme(E&& e, const Options&... options) {
  using spec = reduction_spec<rank_of<E>, Options...>;
  spec::refuse_empty(extreme_join<Larger>::name, e.shape());
  return spec::template build<true>(fold_reducer<value_of<E>, extreme_join<Larger>>{},
                                    detail::node_of(std::forward<E>(e)), options...);
}

template <bool Larger, class E, class... Options>
auto arg_extreme(E&& e, const Options&... options) {
  using spec = reduction_spec<rank_of<E>, Options...>;
  using reducer = arg_extreme_reducer<compute_t<value_of<E>>, Larger>;
  spec::refuse_empty(reducer::name, e.shape());
  const index_node<rank_of<E>, spec::axes> position(e.shape());
  return spec::template build<true>(
      reducer{},
      detail::make_apply<typename reducer::state>(reducer::name, pair_with_index_op{},
                                                  detail::node_of(std::forward<E>(e)), position),
      options...);
}

template <bool, class E, class... Options>
  requires has_custom_elements<E>
auto extreme(E&&, const Options&...) {
  return detail::refused_arithmetic<E>();
}
template <bool, class E, class... Options>
  requires has_custom_elements<E>
auto arg_extreme(E&&, const Options&...) {
  return detail::refused_arithmetic<E>();
}

struct absolute_square_fn : gives_real {
  template <class Promoted>
  using input = quotient_t<Promoted>;
  template <class T>
  static INGOT_INLINE real_t<T> compute(T x) {
    return scalar::absolute_square(x);
  }
};

}  // namespace detail

/// The sum, which is 0 for no values. Bool and the integers add up in 64 bits.
template <expression E, detail::fold_option... Options>
auto sum(E&& e, Options... options) {
  return detail::reduce_with<Options...>(detail::sum_reducer<detail::total_t<detail::value_of<E>>>{},
                                         std::forward<E>(e), options...);
}

/// The product, which is 1 for no values. It has the type of `sum`, and overflows or underflows only if the result
/// does.
template <expression E, detail::fold_option... Options>
auto prod(E&& e, Options... options) {
  using reducer = detail::product_reducer<detail::total_t<detail::value_of<E>>>;
  return detail::reduce_with<Options...>(reducer{}, std::forward<E>(e), options...);
}

/// NaN for no values.
template <expression E, detail::fold_option... Options>
auto mean(E&& e, Options... options) {
  using spec = detail::reduction_spec<detail::rank_of<E>, Options...>;
  using result = detail::quotient_t<detail::value_of<E>>;
  const auto reducer = spec::template mean_of<result>(e.shape());
  auto reduced = detail::reduce_with<Options...>(reducer, std::forward<E>(e), options...);
  if constexpr (detail::is_complex<result>) {
    return std::move(reduced) / 1;  // NumPy's division by the count is complex, and spreads a NaN to both parts.
  } else {
    return reduced;
  }
}

/// `min`, `max`, `argmin` and `argmax` throw `value_error` if a reduced axis is empty. A NaN wins; of equal values the
/// first does. Over several axes, an index is a row-major position among them.
template <expression E, detail::fold_option... Options>
auto min(E&& e, Options... options) {
  return detail::extreme<false>(std::forward<E>(e), options...);
}
template <expression E, detail::fold_option... Options>
auto max(E&& e, Options... options) {
  return detail::extreme<true>(std::forward<E>(e), options...);
}
template <expression E, detail::fold_option... Options>
auto argmin(E&& e, Options... options) {
  return detail::arg_extreme<false>(std::forward<E>(e), options...);
}
template <expression E, detail::fold_option... Options>
auto argmax(E&& e, Options... options) {
  return detail::arg_extreme<true>(std::forward<E>(e), options...);
}

/// Whether `any` or `all` of the values are not 0. For no values, false and true.
template <expression E, detail::fold_option... Options>
auto any(E&& e, Options... options) {
  return detail::reduce_with<Options...>(detail::fold_reducer<bool, detail::extreme_join<true>>{},
                                         detail::as_stored(std::forward<E>(e)), options...);
}
template <expression E, detail::fold_option... Options>
auto all(E&& e, Options... options) {
  return detail::reduce_with<Options...>(detail::fold_reducer<bool, detail::extreme_join<false>>{},
                                         detail::as_stored(std::forward<E>(e)), options...);
}

/// Whether `isclose` holds everywhere. Like any reduction it is lazy: write `allclose(a, b).item()`.
template <class A, class B>
  requires detail::operands<A, B>
auto allclose(A&& a, B&& b, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) {
  return ingot::all(ingot::isclose(std::forward<A>(a), std::forward<B>(b), rtol, atol, equal_nan));
}

/// How many values are not 0.
template <expression E, detail::fold_option... Options>
auto count_nonzero(E&& e, Options... options) {
  return ingot::sum(ingot::cast<bool>(std::forward<E>(e)), options...);
}

/// In one pass. Also takes `ddof{n}`.
template <expression E, detail::variance_option... Options>
  requires(!detail::is_complex<detail::value_of<E>>)
auto var(E&& e, Options... options) {
  using spec = detail::reduction_spec<detail::rank_of<E>, Options...>;
  double lost_freedom = 0;
  [[maybe_unused]] const auto note = [&]<class Option>([[maybe_unused]] Option option) {
    if constexpr (std::is_same_v<Option, ddof>) lost_freedom += option.value;
  };
  (note(options), ...);
  const auto reducer = spec::template variance_of<detail::quotient_t<detail::value_of<E>>>(e.shape(), lost_freedom);
  return detail::reduce_with<Options...>(reducer, std::forward<E>(e), options...);
}

template <expression E, detail::variance_option... Options>
  requires detail::is_complex<detail::value_of<E>>
auto var(E&& e, Options... options) {
  return ingot::var(ingot::real(e), options...) + ingot::var(ingot::imag(e), options...);
}

/// NumPy's `std`.
template <expression E, detail::variance_option... Options>
auto stddev(E&& e, Options... options) {
  return ingot::sqrt(ingot::var(std::forward<E>(e), options...));
}

/// `log(sum(exp(e)))` in one pass, without overflow.
template <expression E, detail::fold_option... Options>
auto logsumexp(E&& e, Options... options) {
  static_assert(!detail::is_complex<detail::value_of<E>>, "Ingot: this operation is not defined for complex numbers");
  return detail::reduce_with<Options...>(detail::logsumexp_reducer<detail::quotient_t<detail::value_of<E>>>{},
                                         std::forward<E>(e), options...);
}

/// The Euclidean norm.
template <expression E, detail::fold_option... Options>
auto norm(E&& e, Options... options) {
  return ingot::sqrt(ingot::sum(
      detail::call_operation<detail::builtin<detail::absolute_square_fn>>("norm", std::forward<E>(e)), options...));
}

/// Folds with the user's `join`, which must be associative and commutative, with `identity` as its neutral value. For
/// device arrays it must be marked `INGOT_FN`.
template <expression E, detail::host_value Identity, class Join, detail::fold_option... Options>
auto reduce(E&& e, Identity identity, Join join, Options... options) {
  using promoted = detail::common_t<E, Identity>;
  using returned = typename detail::user_result<Join, detail::compute_t<promoted>, detail::compute_t<promoted>>::type;
  using result = std::conditional_t<std::is_same_v<returned, detail::compute_t<promoted>>, promoted, returned>;
  static_assert(sizeof(result) <= detail::most_state_bytes, "Ingot: reduce and scan take elements of at most 32 bytes");
  const detail::bitwise<detail::compute_t<result>> neutral{detail::scalar_as<result>("reduce", identity)};
  return detail::reduce_with<Options...>(
      detail::keep_function<detail::user_reducer<result, Join>>(std::move(join), neutral), std::forward<E>(e),
      options...);
}

/// NumPy's `dot` as a fused reduction: over the last axis of `a`, and the only or the second-to-last axis of `b`.
/// Throws `shape_error` if their extents differ. For large matrices use `matmul`.
template <expression A, expression B>
auto dot(A&& a, B&& b) {
  constexpr int n = detail::rank_of<A>;
  constexpr int m = detail::rank_of<B>;
  if constexpr (n == 0 || m == 0) {
    return std::forward<A>(a) * std::forward<B>(b);
  } else {
    if (a.shape()[n - 1] != b.shape()[m == 1 ? 0 : m - 2]) {
      detail::fail<shape_error>("dot: shapes ", a.shape(), " and ", b.shape(), " differ in the summed axis");
    }
    constexpr int summed = m == 1 ? n - 1 : n + m - 3;
    const auto spread = detail::spread_map < n + m - 1, detail::low_bits(n - 1) | 1U << summed > (a.shape());
    auto products = detail::rearranged(std::forward<A>(a), spread) * std::forward<B>(b);
    using result = detail::common_t<A, B>;
    using reducer =
        std::conditional_t<std::is_same_v<result, bool>, detail::fold_reducer<bool, detail::extreme_join<true>>,
                           detail::sum_reducer<result>>;
    return detail::reduce_with<axis_t<summed>>(reducer{}, std::move(products));
  }
}

/// `exp(e)` scaled to add up to 1 along some axes, by default all.
template <expression E, detail::reduction_option... Axes>
auto softmax(E&& e, Axes... axes) {
  if constexpr (std::is_integral_v<detail::value_of<E>>) {
    return ingot::softmax(ingot::cast<double>(std::forward<E>(e)), axes...);
  } else {
    auto weights = ingot::exp(e - ingot::max(e, axes..., keepdims));
    return weights / ingot::sum(weights, axes..., keepdims);
  }
}

}  // namespace ingot::inline INGOT_ABI
