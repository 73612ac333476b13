// Readers as Thrust's iterators, apart from the readers themselves because Thrust's headers take long to compile.
#pragma once

#include "iterator.hpp"

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace ingot::inline INGOT_ABI::detail {

/// A random-access device iterator over what a reader gives.
template <class Reader>
auto iterate(const Reader& reader, index_t first = 0) {
  using positions = thrust::counting_iterator<index_t, thrust::use_default, thrust::use_default, std::ptrdiff_t>;
  return thrust::transform_iterator<Reader, positions, typename Reader::type>(positions(first), reader);
}

}  // namespace ingot::inline INGOT_ABI::detail
#endif
