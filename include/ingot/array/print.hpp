// Printing arrays, views and expressions.
#pragma once

#include <iosfwd>

#include "format.hpp"
#include "transfer.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Fetches only what a summary shows, so that printing a huge array moves a few bytes and needs no kernel.
template <int Axis, class T, int N>
void fetch_shown(const strided<T, N>& from, const T* first, buffer& room, T*& out) {
  if constexpr (Axis == N) {
    copy_bytes(room, out++, *from.owner, first, sizeof(T));
  } else {
    const index_t extent = from.extents[Axis];
    for (index_t i = 0; i < extent; ++i) {
      if (i == print_edge && extent > 2 * print_edge && from.extents.elements() > print_threshold)
        i = extent - print_edge;
      detail::fetch_shown<Axis + 1>(from, first + i * from.strides[Axis], room, out);
    }
  }
}

template <class T, int N>
std::string printed(const strided<T, N>& values) {
  forbid_capture_on(values.device(), "printing");
  const std::span<const index_t> extents(values.extents.data(), N);
  const bool whole = values.contiguous() && values.extents.elements() <= print_threshold;
  const auto shown = strided<T, 1>::allocate(shape{print_layout(extents).shown_size()}, host_device);
  if (T* out = shown.data; whole) {
    detail::copy_contiguous(shown, values);
  } else if (out != nullptr) {
    detail::fetch_shown<0>(values, values.data, *shown.owner, out);
    detail::normalise_bools(shown.data, shown.extents[0]);
  }
  return detail::format_array<T>(extents, shown.data);
}

}  // namespace detail

/// Prints as NumPy's `print` does, with only the edges of more than 1000 elements. Waits for the GPU.
template <class Traits, expression E>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const E& e) {
  if constexpr (detail::stored<E>) {
    return out << detail::printed(detail::node_of(e).ref);
  } else {
    return out << std::get<0>(detail::evaluate_all<detail::host_space>(nullptr, e));
  }
}

}  // namespace ingot::inline INGOT_ABI
