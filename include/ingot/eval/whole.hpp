// The source of a gather that is not read but located, so that a function can read it anywhere.
#pragma once

#include "gather.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Where the elements of an operand lie as a statement runs, which after an overlap is in a copy. Strides are in bytes.
template <int N>
struct location {
  char* first;
  index_t stride[N];
};

/// Under a gather with a computed coordinate on every axis, an operand's indirect strides are its own.
template <int N, class Affine>
INGOT_INLINE location<N> location_of(const Affine& from) {
  location<N> own;
  own.first = from.direct.base;
  INGOT_UNROLL
  for (int a = 0; a < N; ++a) own.stride[a] = from.stride[a];
  return own;
}

template <int Id, int N, unsigned Levels, class Element, level_ranks Ranks, int Count, int Address>
struct gathered_load_code<variable<Id, location<N>, Levels>, Element, Ranks, Count, Address> {
  using out = variable<Id, location<N>, Levels>;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame&, const char* arguments, const Team&) {
    static_assert(Levels == 0 && Count == N);
    INGOT_DETAIL_VALUE(out, all).value[0][0] =
        detail::location_of<N>(detail::argument<gathered_affine<Levels, Ranks, Count, char*>>(arguments, Address));
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
