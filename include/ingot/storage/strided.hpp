// A strided reference into a buffer: what arrays, views and the leaves of expressions all hold.
#pragma once

#include <memory>

#include "../core/assert.hpp"
#include "../core/axis_map.hpp"
#include "../core/divider.hpp"
#include "../core/overlap.hpp"
#include "../runtime/thread.hpp"
#include "../runtime/writes.hpp"
#include "buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The bytes from the lowest element to the end of the highest. Strides count `unit` bytes each.
inline byte_range span_of(index_t address, index_t element_bytes, const index_t* extents, const index_t* strides,
                          int rank, index_t unit) {
  byte_range range{address, address + element_bytes};
  for (int a = 0; a < rank; ++a) {
    if (extents[a] == 0) return {};
    (strides[a] < 0 ? range.begin : range.end) += (extents[a] - 1) * strides[a] * unit;
  }
  return range;
}

/// `T` is never const here; views add that.
template <class T, int N>
struct strided {
  std::shared_ptr<buffer> owner;  // Null in a default-constructed or moved-from array or view.
  T* data = nullptr;
  shape<N> extents;
  shape<N> strides;

  static std::size_t bytes_for(const shape<N>& extents) {
    return static_cast<std::size_t>(detail::checked("array", extents).elements()) * sizeof(T);
  }

  /// Lays out `memory` in row-major order.
  static strided over(std::shared_ptr<buffer> memory, const shape<N>& extents) {
    T* data = static_cast<T*>(memory->data);
    return {std::move(memory), data, extents, detail::row_major_strides(extents)};
  }

  static strided allocate(const shape<N>& extents, int device) {
    return over(detail::allocate(bytes_for(extents), device), extents);
  }

  int device() const { return owner ? owner->device : host_device; }
  index_t address() const { return reinterpret_cast<index_t>(data); }
  byte_range span() const { return span_of(address(), sizeof(T), extents.data(), strides.data(), N, sizeof(T)); }

  /// Whether the elements lie in row-major order with no gaps.
  bool contiguous() const {
    const shape<N> dense = detail::row_major_strides(extents);
    for (int a = 0; a < N; ++a) {
      if (extents[a] > 1 && strides[a] != dense[a]) return extents.elements() == 0;
    }
    return true;
  }

  template <int M>
  strided<T, M> through(const affine_map<N, M>& map) const {
    strided<T, M> out{owner, data, map.extents, {}};
    const bool empty = map.extents.elements() == 0;
    for (int a = 0; a < N; ++a) {
      if (!empty) out.data += map.origin[a] * strides[a];
      for (int r = 0; r < M; ++r) out.strides[r] += map.step(a, r) * strides[a];
    }
    return out;
  }

  /// The same elements in row-major order under a shape of the same size, or `shape_error` if strides cannot do it.
  template <int M>
  strided<T, M> reshaped(const shape<M>& to) const {
    strided<T, M> out{owner, data, to, detail::row_major_strides(to)};
    if (contiguous()) return out;
    // Each new axis takes its extent from an evenly spaced run, which grows by old axes for as long as they continue
    // it.
    index_t run = 1;
    index_t stride = 1;
    for (int r = M - 1, a = N - 1; r >= 0; --r) {
      for (; run % to[r] != 0; --a) {
        if (run == 1) stride = strides[a];
        if (extents[a] != 1 && strides[a] != stride * run) {
          fail<shape_error>("reshape: a view of shape ", extents, " and strides ", strides, " needs a copy to become ",
                            to, "; use reshape(lazy(v), ...) to read it");
        }
        run *= extents[a];
      }
      out.strides[r] = stride;
      stride *= to[r];
      run /= to[r];
    }
    return out;
  }

  /// Clears the way for code outside Ingot to use the elements: on the current stream, or on the host right now.
  void expose(bool write) const {
    if (owner && owner->ordered && extents.elements() != 0) hand_to_caller({owner.get(), span(), write});
  }

  /// Tells the expressions that read these elements, and a capture, that they have been written.
  void note_written() const {
    detail::note_write(owner.get(), data, sizeof(T), N, extents.data(), strides.data(), device() != host_device);
  }

  std::uint64_t hash() const {
    std::uint64_t sum = mix(0, address());
    for (int a = 0; a < N; ++a) sum = mix(mix(sum, extents[a]), strides[a]);
    return sum;
  }

  bool operator==(const strided& other) const {
    return data == other.data && extents == other.extents && strides == other.strides;
  }
};

template <class T, int N>
bool overlaps_itself(const strided<T, N>& view) {
  shape<N> bytes;
  for (int a = 0; a < N; ++a) bytes[a] = view.strides[a] * index_t{sizeof(T)};
  return view.extents.elements() != 0 &&
         overlaps_itself({view.address(), sizeof(T), N, view.extents.data(), bytes.data()});
}

}  // namespace ingot::inline INGOT_ABI::detail
