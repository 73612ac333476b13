// Counting values into bins.
#pragma once

#include "../core/search.hpp"
#include "../expr/reductions.hpp"
#include "scatter.hpp"

namespace ingot::inline INGOT_ABI {

/// The ends `low` and `high` of a histogram's equal bins: `histogram(x, 50, {-3, 3})`.
struct bin_range {
  double low, high;
};

/// What `histogram` returns: `auto [counts, edges] = histogram(x)`. There is one more edge than there are bins.
template <class Counts, class Edges>
struct histogram_result {
  Counts counts;
  Edges edges;
};

namespace detail {

/// Stands in for weights, and for their reader.
struct unweighted {
  using type = std::uint32_t;  // What one block counts in.

  INGOT_INLINE type operator()(index_t) const { return 1; }
};

template <class Bins, class Weights, class T>
struct binning_reader {
  using type = addend<T>;

  Bins bins;
  Weights weights;

  INGOT_INLINE type operator()(index_t i) const {
    return {static_cast<index_t>(bins(i)), detail::convert<T>(weights(i))};
  }
};

/// The type in which a bin adds up. A float would stop growing once it held 2^24 equal weights.
template <class T>
using binned_t = std::conditional_t<std::is_integral_v<T>, added_t<T>, promote_t<T, double>>;

/// Adds each weight, or 1, to its bin among `size` new `T`s.
template <class T, class Backend, class Bins, int N, class... Weights>
auto add_into_bins(const char* operation, job<Backend>& work, const Bins& bins, const shape<N>& extents, index_t size,
                   const Weights&... weights) {
  static_assert(sizeof...(Weights) <= 1 && ((Weights::rank == N) && ...),
                "Ingot: the values may be followed by one operand of weights, of their own rank");
  if (((weights.shape() != extents) || ...))
    fail<shape_error>(operation, ": the weights' shape ", weights.shape()..., " is not the values' shape ", extents);
  const auto addends = [&] {
    if constexpr (sizeof...(Weights) == 0) {
      return binning_reader<Bins, unweighted, unweighted::type>{bins, {}};
    } else {
      return binning_reader<Bins, decltype(work.reader(weights...)), binned_t<T>>{bins, work.reader(weights...)};
    }
  }();
  const auto sums = work.template zeroed<T>(shape{size});
  detail::write_through<binned_t<T>>(operation, work, sums,
                                     [&](const auto& to) { detail::add_all(work, addends, extents.elements(), to); });
  return work.finish(sums);
}

/// Evaluates into an array beside some operands.
template <class T, class E, class... Beside>
auto evaluate_beside(const E& e, const Beside&... operands) {
  job_for<E, Beside...> work(e, operands...);
  auto made = work.finish(strided<T, E::rank>::allocate(e.shape(), work.device()));
  made = e;
  return made;
}

template <class T, class E, class... Weights>
auto count_integers(const E& e, index_t least_size, const Weights&... weights) {
  static_assert(std::is_integral_v<value_of<E>>, "Ingot: bincount needs integers; for other values use histogram");
  if (least_size < 0) fail<value_error>("bincount: minlength is ", least_size, ", but cannot be negative");
  job_for<E, Weights...> work(e, weights...);
  work.will_wait("bincount");
  index_t size = least_size;
  if (e.size() != 0) {
    const auto most = detail::evaluate_beside<std::uint64_t>(ingot::max(ingot::cast<std::uint64_t>(e)), weights...);
    const auto last = static_cast<index_t>(most.item());
    if (last < 0 && std::is_signed_v<value_of<E>>)
      fail<value_error>("bincount: a value is ", last, ", which is no bin's number");
    if (last < 0 || last >= most_elements)
      fail<shape_error>("bincount: a value of ", static_cast<std::uint64_t>(last), " needs more than 2^59 bins");
    size = largest(size, last + 1);
  }
  return detail::add_into_bins<T>("bincount", work, work.reader(e), e.shape(), size, weights...);
}

/// Finds the bin between rising edges, of which the last is closed, or gives -1. Its first guess is right for most
/// values if the bins are equal.
template <class Common, class Values, class Edge>
struct bin_finder {
  Values values;
  pointer_reader<Edge> edges;
  index_t count;

  INGOT_INLINE index_t operator()(index_t i) const {
    const auto x = cast_op<Common>{}(values(i));
    const auto edge = [&](index_t k) { return detail::convert<compute_t<Common>>(edges(k)); };
    if (!(x >= edge(0) && x <= edge(count))) return -1;
    const auto first = static_cast<float>(edge(0));
    const float guess =
        (static_cast<float>(x) - first) / (static_cast<float>(edge(count)) - first) * static_cast<float>(count);
    const index_t low = guess >= 0 ? smallest(static_cast<index_t>(std::fmin(guess, 1e18F)), count - 1) : 0;
    if (x >= edge(low) && x < edge(low + 1)) return low;
    return detail::partition_point(count - 1, [&](index_t bin) { return x >= edge(bin + 1); });
  }
};

/// Reports a bin whose edges fall, or are NaN. Bins that are meant to be `equal` must not be empty either.
template <class Edge>
struct check_bin_action {
  pointer_reader<Edge> edges;
  bool equal;
  const char* problem;
  index_fault* fault;

  INGOT_INLINE void operator()(index_t k) const {
    if (!(edges(k) < edges(k + 1) || (!equal && edges(k) == edges(k + 1)))) fault->bad_value = problem;
  }
};

template <class E, class Edges, class... Weights>
auto count_between(const E& e, Edges edges, bool equal, const Weights&... weights) {
  static_assert(!is_complex<common_t<E, Edges>>, "Ingot: this operation is not defined for complex numbers");
  if (edges.size() < 2) fail<value_error>("histogram: there must be at least 2 edges, not ", edges.size());
  job_for<E, Edges, Weights...> work(e, edges, weights...);
  const char* problem = equal ? "histogram: the range is not finite, or is too narrow for so many bins; give another, "
                                "as in histogram(x, 10, {0, 1})"
                              : "histogram: the edges fall, or one is NaN; sort them";
  work.for_each(edges.size() - 1,
                check_bin_action<value_of<Edges>>{work.reader(edges), equal, problem, work.fault_note()});
  auto values = work.reader(e);
  const bin_finder<common_t<E, Edges>, decltype(values), value_of<Edges>> bins{values, work.reader(edges),
                                                                               edges.size() - 1};
  auto counts = detail::add_into_bins<type_at<0, type_list<value_of<Weights>..., std::int64_t>>>(
      "histogram", work, bins, e.shape(), bins.count, weights...);
  return histogram_result<decltype(counts), Edges>{std::move(counts), std::move(edges)};
}

/// `linspace` between ends that are operands. Equal ends move apart by a half each.
struct edge_op {
  index_t bins;

  template <class T>
  INGOT_INLINE T operator()(index_t i, T low, T high) const {
    const T widening = low == high ? T{0.5} : T{0};
    const T step = ((high + widening) - (low - widening)) / static_cast<T>(bins);
    const T offset = scalar::multiply_alone(static_cast<T>(i), step);
    return i == bins ? high + widening : scalar::add_alone(offset, low - widening);
  }
  bool operator==(const edge_op&) const = default;
};

template <class E, class Low, class High, class... Weights>
auto count_in_equal_bins(const E& e, index_t bins, const Low& low, const High& high, const Weights&... weights) {
  if (bins < 1) fail<value_error>("histogram: there must be at least 1 bin, not ", bins);
  if (bins >= most_elements) fail<shape_error>("histogram: ", bins, " bins need more than 2^59 edges");
  const auto edges = detail::as_expression(detail::make_apply<value_of<Low>>(
      "histogram", edge_op{bins}, index_node<1, 1>(shape{bins + 1}), detail::node_of(low), detail::node_of(high)));
  return detail::count_between(e, detail::evaluate_beside<quotient_t<value_of<E>>>(edges, e, weights...), true,
                               weights...);
}

}  // namespace detail

/// How often each integer from 0 to the largest occurs, in at least `minlength` bins. A negative one throws
/// `value_error`. Waits for the GPU.
template <expression E>
[[nodiscard]] auto bincount(const E& e, index_t minlength = 0) {
  return detail::count_integers<std::int64_t>(e, minlength);
}

/// The sum of the weights that go with each integer, as double.
template <expression E, expression Weights>
[[nodiscard]] auto bincount(const E& e, const Weights& weights, index_t minlength = 0) {
  static_assert(!detail::is_complex<detail::value_of<Weights>>,
                "Ingot: this operation is not defined for complex numbers");
  return detail::count_integers<double>(e, minlength, weights);
}

/// Counts the values between each two of some edges. The last bin includes its right edge; NaN and values outside are
/// left out. With weights of the values' shape, it adds those up instead. Does not wait, so edges that fall or are NaN
/// surface as `value_error` no later than the next wait.
template <expression E, expression Edges, expression... Weights>
[[nodiscard]] auto histogram(const E& e, const Edges& edges, const Weights&... weights) {
  static_assert(Edges::rank == 1, "Ingot: the edges of a histogram have rank 1");
  return detail::count_between(e, detail::evaluate_beside<detail::value_of<Edges>>(edges(), e, weights...), false,
                               weights...);
}

/// The same in equal bins over a range. Throws `value_error` if that is reversed or not finite. One so narrow that
/// two edges round to the same value surfaces as bad edges do.
template <expression E, expression... Weights>
[[nodiscard]] auto histogram(const E& e, index_t bins, bin_range range, const Weights&... weights) {
  if (!(range.low <= range.high) || !detail::scalar::is_finite(range.high - range.low))
    detail::fail<value_error>("histogram: the range from ", range.low, " to ", range.high,
                              " is reversed or not finite");
  return detail::count_in_equal_bins(e, bins, ingot::full<double>(range.low), ingot::full<double>(range.high),
                                     weights...);
}

/// The same from the least value to the greatest. If one of them is not finite, that surfaces as bad edges do.
template <expression E, expression... Weights>
[[nodiscard]] auto histogram(const E& e, index_t bins = 10, const Weights&... weights) {
  if (e.size() == 0) return ingot::histogram(e, bins, {0, 1}, weights...);
  using edge = detail::quotient_t<detail::value_of<E>>;
  const auto [low, high] = ingot::eval(ingot::cast<edge>(ingot::min(e)), ingot::cast<edge>(ingot::max(e)));
  return detail::count_in_equal_bins(e, bins, low, high, weights...);
}

}  // namespace ingot::inline INGOT_ABI
