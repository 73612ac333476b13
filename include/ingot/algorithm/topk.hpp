// The largest or smallest few values along an axis, and their indices.
#pragma once

#include "../eval/tasks.hpp"
#include "sort.hpp"
#include "topk_kernels.hpp"
#ifdef __CUDACC__
#include "rank_kernels.hpp"
#endif

namespace ingot::inline INGOT_ABI {

/// The type of `smallest`.
struct smallest_t {};

/// Makes `topk` find the smallest values.
inline constexpr smallest_t smallest{};

/// What `topk` returns: `auto [values, indices] = topk(x, 5)`.
template <class Values, class Indices>
struct topk_result {
  Values values;
  Indices indices;
};

namespace detail {

/// Where each line's best go. `layout` is that of the results.
template <class T>
struct best_output {
  T* values;
  index_t* indices;
  lines layout;
  ranking<T> order;

  INGOT_INLINE void write(index_t line, index_t i, const candidate<radix_key_t<T>>& chosen) const {
    const index_t at = layout.position(line, i);
    values[at] = order.value(chosen);
    indices[at] = chosen.index();
  }
};

/// The source of the candidates along the last axis of a formula.
template <class T, class Function, int N>
struct computed_lines {
  static constexpr bool folds = Function::program::facts.total.any_loop;
  static constexpr int resident_blocks = folds ? 2 : 3;

  Function function;
  unraveller<N> starts;
  ranking<T> order;

  INGOT_INLINE position<scalar_style, N> start(index_t line) const {
    position<scalar_style, N> at;
    starts.split(line, at.coordinate);
    return at;
  }
  template <int C>
  INGOT_INLINE void read(const position<scalar_style, N>& first, index_t j, int count,
                         candidate<radix_key_t<T>> (&out)[C]) const {
    position<style<1, C, 1>, N> at;
    at.template extend<N - 1>(first);
    at.coordinate[N - 1] = j;
    at.lane_count = count;
    const auto computed = function.vector_at(at, lone_team{});
    INGOT_UNROLL
    for (int c = 0; c < C; ++c)
      out[c] = order.candidate_of(detail::convert<T>(computed.at(0, c)), j + index_t{c} * warp_lanes);
  }
};

/// The same for elements in memory.
template <class T, int N>
struct stored_lines {
  static constexpr int resident_blocks = 4;

  const T* data;
  stride_offsets<N> starts;
  index_t step;
  ranking<T> order;

  template <class Element>
  static stored_lines of(const strided<Element, N>& elements, ranking<T> order) {
    shape<N> others = elements.extents;
    others[N - 1] = 1;
    return {elements.data, {others, elements.strides}, elements.strides[N - 1], order};
  }

  INGOT_INLINE const T* start(index_t line) const { return data + starts(line); }
  template <int C>
  INGOT_INLINE void read(const T* first, index_t j, int count, candidate<radix_key_t<T>> (&out)[C]) const {
    INGOT_UNROLL
    for (int c = 0; c < C; ++c) {
      const index_t ahead = index_t{c} * warp_lanes;
      out[c] = order.candidate_of(detail::element_at(first + j * step + (c < count ? ahead * step : 0)), j + ahead);
    }
  }
};

/// Finds the best of some lines in one pass, with no memory for the others.
template <class Warps, class Backend, class Source, class T>
void stream_best([[maybe_unused]] job<Backend>& work, const Source& source, index_t length, const best_output<T>& out) {
  const index_t k = out.layout.length;
  if constexpr (!std::is_void_v<Warps>) {
    detail::keep_best<Warps, radix_key_t<T>>(work, source, out.layout.count(), length, static_cast<int>(k), out);
  } else {
    std::vector<candidate<radix_key_t<T>>> heap(static_cast<std::size_t>(k));
    for (index_t line = 0; line < out.layout.count(); ++line) {
      const auto start = source.start(line);
      std::fill(heap.begin(), heap.end(), candidate<radix_key_t<T>>::none());
      for (index_t j = 0; j < length; ++j) {
        candidate<radix_key_t<T>> next[1];
        source.read(start, j, 1, next);
        if (next[0] < heap.front()) {
          std::pop_heap(heap.begin(), heap.end());
          heap.back() = next[0];
          std::push_heap(heap.begin(), heap.end());
        }
      }
      std::sort_heap(heap.begin(), heap.end());
      for (index_t i = 0; i < k; ++i) out.write(line, i, heap.data()[i]);
    }
  }
}

#ifdef __CUDACC__
template <class T>
struct write_best_action {
  const radix_key_t<T>* keys;
  const index_t* tags;
  const index_t* order;
  best_output<T> out;

  __device__ void operator()(index_t at) const {
    const index_t line = at / out.layout.length, i = at - line * out.layout.length;
    const index_t from = at - i + order[at];
    out.write(line, i, {keys[from], tags[from]});
  }
};

/// For more than a warp can keep: selects the last of each row's best, copies out those up to it, and sorts them.
template <class Backend, class T>
void select_best(job<Backend>& work, const T* rows, index_t length, const best_output<T>& out) {
  const shape<2> kept{out.layout.count(), out.layout.length};
  auto* keys = work.template temporary<radix_key_t<T>>(kept.elements());
  auto* tags = work.template temporary<index_t>(kept.elements());
  detail::collect_least(work, ranked_rows<T>::of(work, rows, kept[0], length, out.order), kept[1], keys, tags);
  const index_t* order = detail::sort_dense<true>(work, keys, kept, 1).data;
  work.for_each(kept.elements(), write_best_action<T>{keys, tags, order, out});
}
#endif

/// The most values that a thread folds for one of so many elements. Neighbouring threads that fold many each read far
/// apart, so they do that only to spare much memory.
inline index_t longest_fold(index_t elements) {
  constexpr index_t short_fold = 16, most_stored = index_t{1} << 28;
  return elements > most_stored ? scalar::highest<index_t> : short_fold;
}

/// Finds the best along the last axis.
template <class Warps, class Backend, class E, class T>
void find_best(job<Backend>& work, const E& e, const best_output<T>& out) {
  constexpr int n = E::rank;
  const index_t length = e.shape()[n - 1];
#ifdef __CUDACC__
  if constexpr (Backend::on_device) {
    if (out.layout.length > most_best) return detail::select_best(work, detail::sortable(work, e).data, length, out);
  }
#endif
  if constexpr (stored<E>) {
    work.use(internals::ref(e), false);
    detail::stream_best<Warps>(work, stored_lines<T, n>::of(internals::ref(e), out.order), length, out);
  } else {
    shape<n> others = e.shape();
    others[n - 1] = 1;
    using source = computed_lines<T, typename job<Backend>::template function_for<E, line_reader_step>, n>;
    source computed{{}, unraveller<n>(others), out.order};
    if (work.bind(computed.function, e, warp_lanes, longest_fold(e.size()))) {
      detail::stream_best<Warps>(work, computed, length, out);
    } else if constexpr (source::folds) {
      detail::stream_best<Warps>(work, stored_lines<T, n>::of(work.dense(e), out.order), length, out);
    }
  }
}

template <int Axis, class E, class Warps = typename warps_of<job_for<E>::on_device>::type>
auto best_along(const E& e, index_t k, bool largest_first) {
  static_assert(detail::check_numbers<value_of<E>>());
  using value = value_of<E>;
  static_assert(!is_complex<value>, "Ingot: this operation is not defined for complex numbers");
  constexpr int a = detail::normal_axis<Axis, E::rank>();
  auto extents = e.shape();
  if (k < 0 || k > extents[a])
    fail<value_error>("topk: k is ", k, ", but axis ", a, " of shape ", extents, " has ", extents[a], " values");
  extents[a] = k;
  job_for<E> work(e);
  const auto values = work.template fresh<value>(extents);
  const auto places = work.template fresh<index_t>(extents);
  if constexpr (!is_complex<value>) {
    const best_output<value> out{values.data, places.data, lines::along(a, extents), ranking<value>(largest_first)};
    if (extents.elements() != 0) detail::find_best<Warps>(work, detail::with_axes_last<1U << a>(e), out);
  }
  return topk_result<decltype(work.finish(values)), decltype(work.finish(places))>{work.finish(values),
                                                                                   work.finish(places)};
}

}  // namespace detail

/// The `k` largest values along an axis, by default the last, and their indices, best first. NaN is the largest value,
/// and ties go to the lower index. Throws `value_error` unless `k` is from 0 to the extent. Does not wait.
///
/// For `k` up to 128 an expression is computed as it is read, along with short reductions that feed it.
template <expression E, int Axis = -1>
[[nodiscard]] auto topk(const E& e, index_t k, axis_t<Axis> = {}) {
  return detail::best_along<Axis>(e, k, true);
}

/// The same for the `k` smallest.
template <expression E, int Axis>
[[nodiscard]] auto topk(const E& e, index_t k, axis_t<Axis>, smallest_t) {
  return detail::best_along<Axis>(e, k, false);
}
template <expression E>
[[nodiscard]] auto topk(const E& e, index_t k, smallest_t) {
  return detail::best_along<-1>(e, k, false);
}

}  // namespace ingot::inline INGOT_ABI
