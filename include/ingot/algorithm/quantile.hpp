// Medians, quantiles and percentiles, by NumPy's default method: linear between the two nearest ranks.
#pragma once

#include <initializer_list>

#include "../expr/reductions.hpp"
#include "sort.hpp"
#ifdef __CUDACC__
#include "bisection_kernels.hpp"
#include "rank_kernels.hpp"
#endif

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A place among sorted values: a `fraction` of the way from one rank to the next.
struct between_ranks {
  index_t rank;
  double fraction;
  bool by_mean;  // NumPy's median is a mean, which rounds differently and keeps an infinity.

  template <class Real>
  INGOT_INLINE Real value(Real low, Real high) const {
    if (by_mean) return fraction == 0 ? low : (low + high) / 2;
    const auto share = static_cast<Real>(fraction < 0.5 ? fraction : fraction - 1);
    return scalar::add_alone(fraction < 0.5 ? low : high, scalar::multiply_alone(high - low, share));
  }
};

/// Reads a statistic off rows that are sorted.
template <class T>
struct sorted_statistics {
  const T* rows;
  index_t length, rank;

  INGOT_INLINE order_statistic operator[](index_t line) const {
    const T* row = rows + line * length;
    return order_statistic::of(detail::radix_key(row[rank]), detail::radix_key(row[smallest(rank + 1, length - 1)]),
                               detail::radix_key(row[length - 1]), 0);
  }
};

/// Writes one quantile of each row, from the statistic of its rank.
template <class T, class Result>
struct quantile_output {
  between_ranks place;
  index_t length;
  Result* out;

  INGOT_INLINE void operator()(index_t line, const order_statistic& found) const {
    using key = radix_key_t<T>;
    const auto real = [](key own) { return detail::convert<compute_t<Result>>(detail::value_of_key<T>(own)); };
    const auto low = real(found.key<key>()), greatest = real(static_cast<key>(found.greatest));
    const auto high = place.rank + 1 < length ? real(found.next<key>()) : low;
    out[line] = detail::convert<Result>(scalar::is_nan(greatest) ? greatest : place.value(low, high));
  }
};

template <class Statistics, class Output>
struct interpolate_action {
  Statistics statistics;
  Output out;

  INGOT_INLINE void operator()(index_t line) const { out(line, statistics[line]); }
};

template <class T>
struct fill_nan_action {
  T* out;

  INGOT_INLINE void operator()(index_t i) const {
    out[i] = detail::convert<T>(detail::value_of_key<float>(~std::uint32_t{0}));
  }
};

/// Writes a value for each row, for one quantile after another.
template <bool Listed, class Backend, class T, class Result>
void find_quantiles([[maybe_unused]] job<Backend>& work, const T* rows, index_t count, index_t length,
                    std::initializer_list<double> wanted, int whole, bool by_mean, Result* out) {
  using output = quantile_output<T, Result>;
  const auto for_each_quantile = [&](const auto& find) {
    for (const double q : wanted) {
      const double exact = static_cast<double>(length - 1) * (q / whole);
      const between_ranks place{smallest(static_cast<index_t>(exact), length - 1), exact - std::floor(exact), by_mean};
      find(place.rank, output{place, length, out});
      out += count;
    }
  };
  if constexpr (Backend::on_device) {
#ifdef __CUDACC__
    if constexpr (Listed) {
      constexpr index_t longest_sorted = 256, most_selected = 8;  // One sort then costs less than all the selections.
      if (length <= longest_sorted && std::ssize(wanted) > most_selected) {
        T* sorted = work.template temporary<T>(count * length);
        detail::sort_short_lines(work, sorted_output<T>{rows, {count, length, 1}, sorted, nullptr, false});
        return for_each_quantile([&](index_t rank, const output& to) {
          work.for_each(count, interpolate_action<sorted_statistics<T>, output>{{sorted, length, rank}, to});
        });
      }
    }
    for_each_quantile([&](index_t rank, const output& to) {
      if (length <= longest_bisected) return detail::bisect_rows<gpu_warps>(work, rows, count, length, rank, to);
      const auto ranked = ranked_rows<T>::of(work, rows, count, length, ranking<T>(false));
      work.for_each(count,
                    interpolate_action<const order_statistic*, output>{detail::select_rank(work, ranked, rank), to});
    });
#endif
  } else {
    std::vector<radix_key_t<T>> keys(static_cast<std::size_t>(length));
    for_each_quantile([&](index_t rank, const output& to) {
      for (index_t line = 0; line < count; ++line) {
        for (index_t j = 0; j < length; ++j) keys.data()[j] = detail::radix_key(rows[line * length + j]);
        const auto own = keys.begin() + rank;
        std::nth_element(keys.begin(), own, keys.end());
        const auto next = rank + 1 < length ? std::min_element(own + 1, keys.end()) : own;
        to(line, order_statistic::of(*own, *next, *std::max_element(own, keys.end()), 0));
      }
    });
  }
}

/// The quantiles `q / whole` of an operand. If they are `Listed`, the result has a first axis for them.
template <bool Listed, class... Options, class E>
auto quantiles(const char* operation, const E& e, std::initializer_list<double> wanted, int whole, bool by_mean) {
  static_assert(detail::check_numbers<value_of<E>>());
  using value = value_of<E>;
  using result = std::conditional_t<Listed, double, quotient_t<value>>;
  using spec = reduction_spec<E::rank, Options...>;
  static_assert(!is_complex<value>, "Ingot: this operation is not defined for complex numbers");
  for (const double q : wanted) {
    if (!(q >= 0 && q <= whole)) fail<value_error>(operation, ": q is ", q, ", but must be from 0 to ", whole);
  }
  if (!by_mean) spec::refuse_empty(operation, e.shape());

  constexpr int first = Listed ? 1 : 0;
  shape<first + E::rank - (spec::keep ? 0 : std::popcount(spec::axes))> extents;
  if constexpr (Listed) extents[0] = static_cast<index_t>(wanted.size());
  for (int a = 0, r = first; a < E::rank; ++a) {
    if (spec::keep || !has_bit(spec::axes, a)) extents[r++] = has_bit(spec::axes, a) ? 1 : e.shape()[a];
  }
  job_for<E> work(e);
  const auto out = work.template fresh<result>(extents);
  if constexpr (!is_complex<value>) {
    const index_t length = spec::count(e.shape());
    if (length == 0) {
      work.for_each(extents.elements(), fill_nan_action<result>{out.data});
    } else if (extents.elements() != 0) {
      const auto rows = detail::sortable(work, detail::with_axes_last<spec::axes>(e));
      detail::find_quantiles<Listed>(work, rows.data, e.size() / length, length, wanted, whole, by_mean, out.data);
    }
  }
  return work.finish(out);
}

}  // namespace detail

/// The middle value, or the mean of the middle two, as an array. It takes `axis<...>`, by default all, and `keepdims`.
/// Bool and the integers give double. No values, or any NaN among them, give NaN. Does not wait.
template <expression E, detail::reduction_option... Options>
[[nodiscard]] auto median(const E& e, Options...) {
  return detail::quantiles<false, Options...>("median", e, {0.5}, 1, true);
}

/// The value a share `q` of the way through the sorted ones, with the options and types of `median`. Throws
/// `value_error` if `q` is not from 0 to 1 or a reduced axis is empty. Does not wait.
template <expression E, detail::reduction_option... Options>
[[nodiscard]] auto quantile(const E& e, double q, Options...) {
  return detail::quantiles<false, Options...>("quantile", e, {q}, 1, false);
}

/// Several quantiles, as double and along a new first axis: `quantile(x, {0.25, 0.75})`.
template <expression E, detail::reduction_option... Options>
[[nodiscard]] auto quantile(const E& e, std::initializer_list<double> q, Options...) {
  return detail::quantiles<true, Options...>("quantile", e, q, 1, false);
}

/// These two are `quantile` with `q` from 0 to 100.
template <expression E, detail::reduction_option... Options>
[[nodiscard]] auto percentile(const E& e, double q, Options...) {
  return detail::quantiles<false, Options...>("percentile", e, {q}, 100, false);
}
template <expression E, detail::reduction_option... Options>
[[nodiscard]] auto percentile(const E& e, std::initializer_list<double> q, Options...) {
  return detail::quantiles<true, Options...>("percentile", e, q, 100, false);
}

}  // namespace ingot::inline INGOT_ABI
