// Elements by row-major position: trivially copyable functions that the algorithms' kernels, CUB and Thrust can call.
#pragma once

#include "../array/eval.hpp"
#include "../eval/reader.hpp"

namespace ingot::inline INGOT_ABI::detail {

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

/// A graph past the limit is refused, and a constant stands in for it.
template <class Backend, class Graph, class Store>
using reader_program =
    sure_program<statement_type<std::conditional_t<detail::within_limit<std::is_same_v<Graph, too_large>>(), Graph,
                                                   graph_of_step<constant_step<bool>>>,
                                -1, Backend::on_device, Store>>;

template <class Function, int N>
struct expression_reader {
  using type = typename Function::type;

  Function function;
  unraveller<N> order;

  INGOT_INLINE type operator()(index_t number) const {
    position<scalar_style, N> at;
    order.split(number, at.coordinate);
    return function(at);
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

}  // namespace ingot::inline INGOT_ABI::detail
