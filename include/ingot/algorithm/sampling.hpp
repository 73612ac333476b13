// Random orders and random picks: the members of `random_generator` that return arrays.
#pragma once

#include "../expr/gather.hpp"
#include "../expr/random.hpp"
#include "scan.hpp"
#include "topk.hpp"

namespace ingot::inline INGOT_ABI {

/// The type of `without_replacement`.
struct without_replacement_t {};

/// Makes `random_generator::choice` pick nothing twice.
inline constexpr without_replacement_t without_replacement{};

namespace detail {

template <class X>
struct space_in : std::type_identity<any_space> {};
template <expression X>
struct space_in<X> : std::type_identity<space_of<X>> {};

/// It runs where the arrays among some arguments are, or if there are none, where `Default` would be.
template <class Default, class... X>
struct sampling_place {
  using found = typename common_space<typename space_in<X>::type...>::type;
  using space = std::conditional_t<std::is_same_v<found, any_space>, space_of<Default>, found>;
  using job_type = job<typename backend_in<space>::type>;
};

template <class Population>
index_t population_size(const char* operation, const Population& from) {
  if constexpr (expression<Population>) {
    static_assert(Population::rank > 0, "Ingot: a population is a number, or an operand with at least one axis");
    return from.extent(0);
  } else {
    static_assert(is_integer<Population>, "Ingot: a population is a number, or an operand with at least one axis");
    const auto size = static_cast<index_t>(from);
    if (size < 0) fail<value_error>(operation, ": a population of ", from, " is out of range");
    return size;
  }
}

/// The members of a population that have some numbers.
template <class Population, class Numbers>
auto members([[maybe_unused]] const Population& from, Numbers numbers) {
  if constexpr (expression<Population>) {
    return ingot::eval(ingot::take(from, numbers, axis<0>));
  } else {
    return numbers;
  }
}

/// What a reader gives, as a new array.
template <class T, class Backend, class Reader, int N>
auto written_out(job<Backend>& work, const Reader& reader, const shape<N>& extents) {
  const auto out = work.template fresh<T>(extents);
  work.for_each(extents.elements(), store_action<T, Reader>{reader, out.data});
  return work.finish(out);
}

/// A negative weight becomes NaN, which spoils the total.
template <class Weights>
struct checked_weights {
  Weights weights;

  INGOT_INLINE double operator()(index_t i) const {
    const auto weight = static_cast<double>(weights(i));
    return weight < 0 ? std::sqrt(weight) : weight;
  }
};

/// Running totals that never fall, and never rise at a weight of 0. Those of `cumsum` may do either on a GPU, where
/// neighbours are added up in different groups.
template <class Weights>
auto running_weights(const Weights& weights) {
  const auto totals = ingot::where(weights == 0, 0.0, ingot::cumulative_sum(weights, axis<0>));
  return ingot::eval(ingot::cumulative_max(totals, axis<0>));
}

/// The first member whose running total of weights is past a uniform share of the whole.
template <class Uniform>
struct weighted_picks {
  binary_search<double, pointer_reader<double>, Uniform> totals;
  index_fault* fault;

  INGOT_INLINE index_t operator()(index_t i) const {
    const double whole = totals.sorted(totals.count - 1);
    if (whole > 0 && scalar::is_finite(whole)) {
      const double share = totals.values(i) * whole;  // That of a denormal whole can round up to it.
      return totals.place_of(share, share < whole);
    }
    fault->bad_weights = 1;
    return 0;
  }
};

/// The logarithm of each weight plus Gumbel noise. In falling order, these are successive weighted picks.
template <class Weights, class Uniform>
struct perturbed_weights {
  Weights weights;
  Uniform uniform;

  INGOT_INLINE double operator()(index_t i) const {
    const double inside = largest(uniform(i), 0x1p-54);
    return std::log(static_cast<double>(weights(i))) - std::log(-std::log(inside));
  }
};

/// A bad weight has the highest score, and a zero the lowest, and neither is finite.
struct check_scores_action {
  const double* scores;
  index_fault* fault;

  INGOT_INLINE void operator()(index_t i) const {
    if (!scalar::is_finite(scores[i])) fault->bad_weights = 1;
  }
};

template <class Backend, int N, class... Weights>
auto pick_with_replacement(job<Backend>& work, random_generator& rng, index_t population, const shape<N>& extents,
                           const Weights&... weights) {
  if constexpr (sizeof...(Weights) == 0) {
    const auto picks = rng.integers<index_t>(0, largest<index_t>(population, 1), extents.elements());
    return detail::written_out<index_t>(work, work.reader(picks), extents);
  } else {
    const checked_weights<decltype(work.reader(weights...))> checked{work.reader(weights...)};
    const auto totals = detail::running_weights(detail::written_out<double>(work, checked, shape{population}));
    auto uniform = work.reader(rng.uniform<double>(extents.elements()));
    const weighted_picks<decltype(uniform)> picks{{work.reader(totals), population, uniform}, work.fault_note()};
    return detail::written_out<index_t>(work, picks, extents);
  }
}

template <class Backend, int N, class... Weights>
auto pick_without_replacement(job<Backend>& work, random_generator& rng, index_t population, const shape<N>& extents,
                              const Weights&... weights) {
  const index_t count = extents.elements();
  if (count > population) fail<value_error>("choice: cannot pick ", count, " of ", population, " without replacement");
  auto uniform = work.reader(rng.uniform<double>(population));
  const auto scores = [&] {
    if constexpr (sizeof...(Weights) == 0) {
      return uniform;
    } else {
      return perturbed_weights<decltype(work.reader(weights...)), decltype(uniform)>{work.reader(weights...), uniform};
    }
  }();
  const auto best = ingot::topk(detail::written_out<double>(work, scores, shape{population}), count);
  if constexpr (sizeof...(Weights) != 0)
    work.for_each(count, check_scores_action{work.reader(best.values).data, work.fault_note()});
  return work.finish(internals::ref(best.indices).reshaped(extents));
}

template <bool Replace, class Default, class Population, int N, class... Weights>
auto choose(random_generator& rng, const Population& from, const shape<N>& extents, const Weights&... weights) {
  static_assert(((Weights::rank == 1 && !is_complex<value_of<Weights>>) && ...),
                "Ingot: the weights of choice are a real operand of rank 1");
  const index_t population = detail::population_size("choice", from);
  if (detail::checked("choice", extents).elements() != 0 && population == 0)
    fail<value_error>("choice: the population is empty, so there is nothing to pick");
  if (((weights.size() != population) || ...))
    fail<shape_error>("choice: there are ", weights.size()..., " weights for a population of ", population);
  typename sampling_place<Default, Population, Weights...>::job_type work(from, weights...);
  if constexpr (Replace) {
    return detail::members(from, detail::pick_with_replacement(work, rng, population, extents, weights...));
  } else {
    return detail::members(from, detail::pick_without_replacement(work, rng, population, extents, weights...));
  }
}

}  // namespace detail

/// The numbers below `from`, as `index_t`, or an operand's slices along axis 0, in random order. The result is a new
/// array beside the operand; with no array to go by it is an `Array`, as in `permutation<host_array>(n)`. A negative
/// number throws `value_error`. It is one draw, and does not wait.
template <template <class, int> class Array, class Population>
auto random_generator::permutation(const Population& from) {
  const shape<1> extents{detail::population_size("permutation", from)};
  typename detail::sampling_place<Array<index_t, 1>, Population>::job_type work(from);
  return detail::members(
      from, ingot::argsort(detail::written_out<double>(work, work.reader(uniform<double>(extents)), extents)));
}

/// Picks from a population as `permutation` takes it, in an array whose first axes are `size`: a number or a `shape`.
/// Then may come weights of rank 1, which need not add up to 1, and last `without_replacement`. Throws `value_error` if
/// the population is too small, and `shape_error` if the weights do not fit it. Weights that are negative, not finite,
/// or zero too often for the picks surface as `index_error` no later than the next wait. It is one draw, and does not
/// wait.
template <template <class, int> class Array, class Population, class Size, class... Options>
auto random_generator::choice(const Population& from, const Size& size, const Options&... options) {
  using place = Array<index_t, 1>;
  constexpr std::size_t weighted = (0U + ... + (expression<Options> ? 1U : 0U));
  constexpr bool replace = !(std::is_same_v<Options, without_replacement_t> || ...);
  static_assert(weighted <= 1 && sizeof...(Options) == weighted + (replace ? 0 : 1),
                "Ingot: the size in choice may be followed by one operand of weights, and by without_replacement");
  if constexpr (weighted == 0) {
    return detail::choose<replace, place>(*this, from, detail::shape_from(size));
  } else {
    const auto& weights =
        std::get<(expression<detail::type_at<0, detail::type_list<Options...>>> ? 0 : 1)>(std::tie(options...));
    return detail::choose<replace, place>(*this, from, detail::shape_from(size), weights);
  }
}

}  // namespace ingot::inline INGOT_ABI
