// Cutting a strided reference into pieces of bounded size, so that it can pass through a small buffer.
#pragma once

#include "../storage/strided.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The same elements with the axes in reverse order.
template <class T, int N>
strided<T, N> reversed_axes(const strided<T, N>& all) {
  strided<T, N> out = all;
  for (int a = 0; a < N; ++a) {
    out.extents[a] = all.extents[N - 1 - a];
    out.strides[a] = all.strides[N - 1 - a];
  }
  return out;
}

/// Calls `visit` on boxes of 1 to `most` elements that together run through `all` in row-major order.
template <int Axis = 0, class T, int N, class Visit>
void for_each_piece(const strided<T, N>& all, index_t most, const Visit& visit) {
  const index_t count = all.extents.elements();
  if (count <= most) {
    if (count > 0) visit(all);
  } else if constexpr (Axis < N) {
    const index_t extent = all.extents[Axis];
    const index_t step = largest<index_t>(1, most / (count / extent));
    strided<T, N> piece = all;
    for (index_t first = 0; first < extent; first += step) {
      piece.data = all.data + first * all.strides[Axis];
      piece.extents[Axis] = smallest(step, extent - first);
      detail::for_each_piece<Axis + 1>(piece, most, visit);
    }
  }
}

/// Host memory for one piece of `all` at a time, allocated at its first use. An allocation for each piece would leave
/// the heap holding several times as much.
template <class T, int N>
class piece_buffer {
 public:
  piece_buffer(const strided<T, N>& all, index_t most) : count_(smallest(all.extents.elements(), most)) {}

  strided<T, N> shaped(const shape<N>& extents) {
    if (!memory_) memory_ = strided<T, 1>::allocate(shape{count_}, host_device).owner;
    return strided<T, N>::over(memory_, extents);
  }

 private:
  index_t count_;
  std::shared_ptr<buffer> memory_;
};

}  // namespace ingot::inline INGOT_ABI::detail
