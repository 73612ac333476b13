// Elements by row-major position: trivially copyable functions that the algorithms' kernels, CUB and Thrust can call.
#pragma once

#include "../array/eval.hpp"

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#endif

namespace ingot::inline INGOT_ABI::detail {

/// Splits a row-major position into coordinates.
template <int N>
class unraveller {
 public:
  unraveller() = default;
  explicit unraveller(const shape<N>& extents) {
    for (int a = 1; a < N; ++a) extents_[a - 1] = divider::by(extents[a]);
  }

  INGOT_INLINE void split(index_t position, index_t* coordinate) const {
    if constexpr (N > 1) {
      INGOT_UNROLL
      for (int a = N - 1; a > 0; --a) {
        const index_t rest = extents_[a - 1].quotient(position);
        coordinate[a] = position - rest * extents_[a - 1].divisor;
        position = rest;
      }
    }
    coordinate[0] = position;
  }

 private:
  divider extents_[at_least_one(N - 1)]{};
};

/// The distance of each element of a view from its first.
template <int N>
class stride_offsets {
 public:
  stride_offsets() = default;
  stride_offsets(const shape<N>& extents, const shape<N>& strides) : order_(extents) {
    for (int a = 0; a < N; ++a) strides_[a] = strides[a];
  }

  INGOT_INLINE index_t operator()(index_t position) const {
    index_t coordinate[at_least_one(N)];
    order_.split(position, coordinate);
    index_t offset = 0;
    INGOT_UNROLL
    for (int a = 0; a < at_least_one(N); ++a) offset += coordinate[a] * strides_[a];
    return offset;
  }

 private:
  unraveller<N> order_;
  index_t strides_[at_least_one(N)]{};
};

/// An element in memory, where a bool may be any byte.
template <class T>
INGOT_INLINE T element_at(const T* address) {
  return detail::convert<T>(*reinterpret_cast<const raw_t<T>*>(address));
}

/// The elements of a view, to be written.
template <class T, int N>
struct located {
  T* data;
  stride_offsets<N> offsets;

  INGOT_INLINE T& operator[](index_t position) const { return data[offsets(position)]; }
};

// A reader gives the element at a position, as the `type` in which its element type computes.

template <class T>
struct pointer_reader {
  using type = compute_t<T>;

  const T* data;

  INGOT_INLINE type operator()(index_t position) const {
    return detail::convert<type>(detail::element_at(data + position));
  }
};

/// An expression, lowered as the source of a gather is.
template <class Source, int N>
struct expression_reader {
  using type = typename Source::type;

  Source source;
  unraveller<N> order;

  INGOT_INLINE type operator()(index_t position) const { return read(position, indices_below<N>{}); }

  template <int... A>
  INGOT_INLINE type read(index_t position, indices<A...>) const {
    index_t coordinate[at_least_one(N)];
    order.split(position, coordinate);
    return source(coordinate[A]...);
  }
};

template <class T, class Reader>
struct converting_reader {
  using type = T;

  Reader reader;

  INGOT_INLINE T operator()(index_t position) const { return detail::convert<T>(reader(position)); }
};

template <class T, class Reader>
converting_reader<T, Reader> read_as(const Reader& reader) {
  return {reader};
}

/// Lowers a node, and calls `note` on each access that reading it will make. Any reductions in it are evaluated now,
/// into temporaries that `note` must keep.
template <class Backend, class Node, class Note>
auto lower_reader(statement& run, const Node& node, const Note& note) {
  using target_type = lowering<Backend, survey_of<Node>.exact>;
  using place_type = decltype(detail::source_place(std::declval<ledger&>(), 0, shape<Node::rank>{}));
  using source_type =
      source_evaluator<false, decltype(std::declval<target_type&>().lower(node, std::declval<place_type>()))>;
  const shape<Node::rank> extents = node.extents();

  ledger_storage<at_least_one(source_type::total.operands), source_type::scopes::size + 1, source_type::total.terms>
      room;
  for (;;) {
    ledger book = room.open(0, 0);
    std::vector<statement::request> requests;
    target_type target{run, book, requests};
    const int root = detail::output_place<0, 0, 0>(book, shape<0>{}).scope;
    source_type source{{{{target.lower(node, detail::source_place(book, root, extents))}}}};
    for (scope_entry& scope : book.scopes) {
      scope.stage = 0;
      scope.spans = false;
    }
    if (requests.empty()) {
      schedule(book, root);
      const launch_plan no_plan{};
      binder from(book, no_plan);
      from.next_scope();
      source.bind(from);
      for (const access& use : std::span(book.accesses, list_accesses(book))) note(use);
      run.reductions.clear();  // They point into `node`.
      return expression_reader<source_type, Node::rank>{source, unraveller<Node::rank>(extents)};
    }
    fulfil(run, book, requests);
  }
}

#ifdef __CUDACC__
/// A random-access device iterator over what a reader gives.
template <class Reader>
auto iterate(const Reader& reader, index_t first = 0) {
  using positions = thrust::counting_iterator<index_t, thrust::use_default, thrust::use_default, std::ptrdiff_t>;
  return thrust::transform_iterator<Reader, positions, typename Reader::type>(positions(first), reader);
}
#endif

}  // namespace ingot::inline INGOT_ABI::detail
