// Operands as sets of values: membership, and the distinct values with their counts or places. NaN equals nothing here.
#pragma once

#include "select.hpp"

namespace ingot::inline INGOT_ABI {

/// What `unique_counts` returns: `auto [values, counts] = unique_counts(x)`.
template <class Values, class Counts>
struct unique_counts_result {
  Values values;
  Counts counts;
};

/// What `unique_inverse` returns: `auto [values, inverse_indices] = unique_inverse(x)`.
template <class Values, class Indices>
struct unique_inverse_result {
  Values values;
  Indices inverse_indices;
};

namespace detail {

template <class Search>
struct membership_action {
  Search search;
  bool* out;

  INGOT_INLINE void operator()(index_t i) const {
    const auto wanted = Search::comparable(search.values(i));
    const index_t place = search.place_of(wanted, false);
    out[i] = place < search.count && scalar::equal(Search::comparable(search.sorted(place)), wanted);
  }
};

template <class T>
struct permuted_reader {
  using type = compute_t<T>;

  pointer_reader<T> values;
  const index_t* order;

  INGOT_INLINE type operator()(index_t i) const { return values(order[i]); }
};

template <class Sorted>
struct differs_from_last {
  Sorted sorted;

  INGOT_INLINE bool operator()(index_t i) const { return i == 0 || sorted(i) != sorted(i - 1); }
};

/// Where each run of equal values starts among `count` sorted ones. Waits.
template <class Backend, class Sorted>
strided<index_t, 1> run_starts(const char* operation, job<Backend>& work, const Sorted& sorted, index_t count) {
  auto starts = detail::select<index_t>(operation, work, position_reader{}, differs_from_last<Sorted>{sorted}, count);
  work.use(starts, false);
  return starts;
}

/// Writes each run's value, and unless `lengths` is null its length.
template <class T, class Sorted>
struct describe_run_action {
  Sorted sorted;
  index_t count;
  const index_t* starts;
  index_t runs;
  T* values;
  index_t* lengths;

  INGOT_INLINE void operator()(index_t run) const {
    values[run] = detail::convert<T>(sorted(starts[run]));
    if (lengths != nullptr) lengths[run] = (run + 1 < runs ? starts[run + 1] : count) - starts[run];
  }
};

struct number_run_action {
  binary_search<index_t, pointer_reader<index_t>, position_reader> starts;
  const index_t* order;
  index_t* out;

  INGOT_INLINE void operator()(index_t i) const { out[order[i]] = starts.place_of(i, true) - 1; }
};

}  // namespace detail

/// Whether each element equals any of `among`, which may have any shape, as a bool array. Does not wait.
template <expression E, expression Among>
[[nodiscard]] auto isin(const E& e, const Among& among) {
  static_assert(detail::check_numbers<detail::value_of<E>>());
  detail::job_for<E, Among> work(e, among);
  const detail::pointer_reader<detail::value_of<Among>> sorted{
      detail::sort_dense<false>(work, detail::sortable(work, among).data, shape{among.size()}, 0).data};
  auto values = work.reader(e);
  const auto out = work.template fresh<bool>(e.shape());
  using search =
      detail::binary_search<detail::common_t<E, Among>, std::remove_const_t<decltype(sorted)>, decltype(values)>;
  work.for_each(e.size(), detail::membership_action<search>{{sorted, among.size(), values}, out.data});
  return work.finish(out);
}

/// The distinct values, sorted, and how often each occurs: `auto [values, counts] = unique_counts(x)`. Unlike in
/// `unique`, each NaN is a value of its own. Waits for the GPU.
template <expression E>
[[nodiscard]] auto unique_counts(const E& e) {
  static_assert(detail::check_numbers<detail::value_of<E>>());
  using value = detail::value_of<E>;
  using reader = detail::pointer_reader<value>;
  detail::job_for<E> work(e);
  work.will_wait("unique_counts");
  const reader sorted{detail::sort_dense<false>(work, detail::sortable(work, e).data, shape{e.size()}, 0).data};
  const auto starts = detail::run_starts("unique_counts", work, sorted, e.size());
  const index_t runs = starts.extents[0];
  const auto values = work.template fresh<value>(starts.extents);
  const auto counts = work.template fresh<index_t>(starts.extents);
  work.for_each(
      runs, detail::describe_run_action<value, reader>{sorted, e.size(), starts.data, runs, values.data, counts.data});
  return unique_counts_result<decltype(work.finish(values)), decltype(work.finish(counts))>{work.finish(values),
                                                                                            work.finish(counts)};
}

/// The same values, and in the operand's shape the index of each element among them, so that `take(values,
/// inverse_indices)` gives it back. Waits for the GPU.
template <expression E>
[[nodiscard]] auto unique_inverse(const E& e) {
  static_assert(detail::check_numbers<detail::value_of<E>>());
  using value = detail::value_of<E>;
  using reader = detail::permuted_reader<value>;
  detail::job_for<E> work(e);
  work.will_wait("unique_inverse");
  const value* given = detail::sortable(work, e).data;
  const reader sorted{{given}, detail::sort_dense<true>(work, given, shape{e.size()}, 0).data};
  const auto starts = detail::run_starts("unique_inverse", work, sorted, e.size());
  const index_t runs = starts.extents[0];
  const auto values = work.template fresh<value>(starts.extents);
  const auto inverse = work.template fresh<index_t>(e.shape());
  work.for_each(runs,
                detail::describe_run_action<value, reader>{sorted, e.size(), starts.data, runs, values.data, nullptr});
  work.for_each(e.size(), detail::number_run_action{{{starts.data}, runs, {}}, sorted.order, inverse.data});
  return unique_inverse_result<decltype(work.finish(values)), decltype(work.finish(inverse))>{work.finish(values),
                                                                                              work.finish(inverse)};
}

}  // namespace ingot::inline INGOT_ABI
