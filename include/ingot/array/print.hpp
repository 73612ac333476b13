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
std::string printed(const strided<T, N>& values, const asked_notation* asked) {
  forbid_capture_on(values.device(), "printing");
  const std::span<const index_t> extents(values.extents.data(), N);
  const bool whole = values.contiguous() && values.extents.elements() <= print_threshold;
  const auto shown = strided<T, 1>::allocate(shape{shown_size(extents)}, host_device);
  if (T* out = shown.data; whole) {
    detail::copy_contiguous(shown, values);
  } else if (out != nullptr) {
    detail::fetch_shown<0>(values, values.data, *shown.owner, out);
    detail::normalise_bools(shown.data, shown.extents[0]);
  }
  return detail::format_array<T>(extents, shown.data, asked);
}

}  // namespace detail

/// Prints as NumPy's `print` does, with only the edges of more than 1000 elements. On a stream with `fixed`,
/// `scientific` or a precision other than the initial 6, each floating-point number looks as it would alone. Waits for
/// the GPU.
template <class Traits, expression E>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const E& e) {
  static_assert(!detail::has_custom_elements<E>,
                "Ingot: elements of your own type do not print; print a member(a, &type::name), or use to_vector");
  if constexpr (detail::has_custom_elements<E>) {
    return out;
  } else if constexpr (detail::stored<E>) {
    const detail::asked_notation asked{(out.flags() & out.fixed) != 0, (out.flags() & out.scientific) != 0,
                                       static_cast<int>(out.precision())};
    const bool differs = asked.fixed || asked.scientific || asked.precision != 6;
    return out << detail::printed(detail::node_of(e).ref, differs ? &asked : nullptr);
  } else {
    return out << std::get<0>(detail::evaluate_all<host_space>(nullptr, e));
  }
}

}  // namespace ingot::inline INGOT_ABI
