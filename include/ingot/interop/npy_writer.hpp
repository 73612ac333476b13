// An operand as the bytes of a .npy file, handed out a piece at a time.
#pragma once

#include <functional>
#include <vector>

#include "npy_reader.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct npy_bytes {
  std::uint64_t size;                      // Of all the pieces.
  std::function<std::string_view()> next;  // A piece lasts until the next call. The end is an empty one.
};

inline namespace INGOT_DETAIL_COMPILER {

/// An expression is evaluated at once. An array's or view's elements are read as their pieces are asked for.
template <class E>
npy_bytes npy_bytes_of(const char* operation, E&& e) {
  using T = value_of<E>;
  using elements = strided<T, rank_of<E>>;
  elements all;
  if constexpr (stored<E>) {
    all = detail::node_of(e).ref;
  } else {
    all = detail::dense(std::forward<E>(e));
  }
  forbid_capture_on(all.device(), operation);
  const bool fortran_order = !all.contiguous() && detail::reversed_axes(all).contiguous();
  const std::string header =
      format_npy_header({npy_type_of<T>, false, fortran_order, {all.extents.begin(), all.extents.end()}});
  std::vector<elements> pieces;
  detail::for_each_piece(fortran_order ? detail::reversed_axes(all) : all, npy_piece<T>,
                         [&](const elements& piece) { pieces.push_back(piece); });

  auto next = [header, pieces, on_host = piece_buffer<T, rank_of<E>>(all, npy_piece<T>),
               calls = std::size_t{0}]() mutable -> std::string_view {
    if (calls++ == 0) return header;
    if (calls - 2 >= pieces.size()) return {};
    elements piece = pieces[calls - 2];
    if constexpr (stored<E> && !owning<E>) {
      const auto given = detail::as_view_in<space_of<E>>(piece);
      if constexpr (on_device_side<E>) {
        piece = detail::dense(given);
      } else if (!piece.contiguous()) {
        piece = on_host.shaped(piece.extents);
        ingot::assign(detail::as_view_in<host_space>(piece), given);
      }
    }
    // The copy also turns each true byte into 1.
    if (piece.device() != host_device || std::is_same_v<T, bool>) {
      const elements staged = on_host.shaped(piece.extents);
      detail::copy_contiguous(staged, piece);
      piece = staged;
    }
    piece.expose(false);
    return {reinterpret_cast<const char*>(piece.data), elements::bytes_for(piece.extents)};
  };
  return {header.size() + elements::bytes_for(all.extents), std::move(next)};
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI::detail
