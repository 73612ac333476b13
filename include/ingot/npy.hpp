// NumPy's .npy files.
#pragma once

#include "ingot.hpp"  // First, for its message about C++20.

#include <algorithm>
#include <bit>
#include <filesystem>

#include "interop/file.hpp"
#include "interop/npy_header.hpp"
#include "interop/pieces.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

static_assert(std::endian::native == std::endian::little, "Ingot: .npy files need a little-endian host");

/// The most elements that pass through a buffer at a time.
template <class T>
inline constexpr index_t npy_piece = (index_t{8} << 20) / index_t{sizeof(T)};

/// NumPy has no bfloat16 of its own, and saves that of ml_dtypes as two raw bytes.
template <class T>
inline constexpr npy_type npy_type_of{std::is_same_v<T, bool>       ? 'b'
                                      : std::is_same_v<T, bfloat16> ? 'V'
                                      : is_complex<T>               ? 'c'
                                      : is_floating<T>              ? 'f'
                                      : std::is_signed_v<T>         ? 'i'
                                                                    : 'u',
                                      sizeof(T)};

template <class T>
  requires is_float8<T>
inline constexpr npy_type npy_type_of<T> = [] {
  static_assert(never<T>, "Ingot: a .npy file has no type for 8-bit floats; use cast<half>(...), which is exact");
  return npy_type{};
}();

template <class T>
void read_npy_elements(input_file& file, bool big_endian, T* elements, index_t count) {
  auto* const first = reinterpret_cast<unsigned char*>(elements);
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
  file.read(first, bytes);
  if constexpr (std::is_same_v<T, bool>) {
    detail::normalise_bools(elements, count);
  } else if (big_endian) {
    for (std::size_t i = 0; i < bytes; i += sizeof(real_t<T>)) std::reverse(first + i, first + i + sizeof(real_t<T>));
  }
}

}  // namespace detail

/// Reads a file of format 1.0, 2.0 or 3.0, in either memory order and byte order, into a row-major host array. Throws
/// `io_error`, before it allocates the array, if the file is damaged or holds another element type or rank.
template <class T, int N>
[[nodiscard]] host_array<T, N> load_npy(const std::filesystem::path& path) {
  const std::string context = "load_npy: " + path.string();
  detail::input_file file(context, path);
  const detail::npy_header header = detail::read_npy_header(context, file);
  if (header.type != detail::npy_type_of<T> || header.extents.size() != N) {
    detail::fail<io_error>(context, " holds ", header.type, " of rank ", header.extents.size(), " and shape ",
                           header.shape_text(), ", not ", detail::type_name<T>(), " of rank ", N);
  }

  shape<N> extents;
  for (int a = 0; a < N; ++a) extents[a] = header.extents[static_cast<std::size_t>(a)];
  using elements = detail::strided<T, N>;
  const elements all = elements::allocate(extents, detail::host_device);
  const elements in_file_order = header.fortran_order ? detail::reversed_axes(all) : all;
  detail::piece_buffer<T, N> room(all, detail::npy_piece<T>);
  detail::for_each_piece(in_file_order, detail::npy_piece<T>, [&](const elements& piece) {
    const elements staged = piece.contiguous() ? piece : room.shaped(piece.extents);
    detail::read_npy_elements(file, header.big_endian, staged.data, piece.extents.elements());
    if constexpr (N > 1) {
      if (staged.data != piece.data)
        ingot::assign(detail::as_view_in<detail::host_space>(piece), detail::as_view_in<detail::host_space>(staged));
    }
  });
  return detail::as_array<detail::host_space>(all);
}

inline namespace INGOT_DETAIL_COMPILER {

/// Writes an array, view or expression in format 1.0, to exactly this path. Arrays and views pass through a buffer of
/// 8 MiB; an expression is first evaluated where its operands live. Waits for the GPU. If it throws (`io_error` for the
/// file itself), a file that was there is unchanged.
template <expression E>
void save_npy(const std::filesystem::path& path, E&& e) {
  using T = detail::value_of<E>;
  using elements = detail::strided<T, detail::rank_of<E>>;
  detail::replacing_file file("save_npy: " + path.string(), path);

  elements all;
  if constexpr (detail::stored<E>) {
    all = detail::node_of(e).ref;
  } else {
    all = detail::dense(std::forward<E>(e));
  }
  if (all.device() != detail::host_device) detail::forbid_capture("save_npy", current_stream(all.device()));
  const bool fortran_order = !all.contiguous() && detail::reversed_axes(all).contiguous();
  const std::string header = detail::format_npy_header(
      {detail::npy_type_of<T>, false, fortran_order, {all.extents.begin(), all.extents.end()}});
  file.write(header.data(), header.size());

  detail::piece_buffer<T, detail::rank_of<E>> on_host(all, detail::npy_piece<T>);
  detail::for_each_piece(fortran_order ? detail::reversed_axes(all) : all, detail::npy_piece<T>, [&](elements piece) {
    if constexpr (detail::stored<E> && !detail::owning<E>) {
      const auto given = detail::as_view_in<detail::space_of<E>>(piece);
      if constexpr (detail::on_device_side<E>) {
        piece = detail::dense(given);
      } else if (!piece.contiguous()) {
        piece = on_host.shaped(piece.extents);
        ingot::assign(detail::as_view_in<detail::host_space>(piece), given);
      }
    }
    // The copy also turns each true byte into 1.
    if (piece.device() != detail::host_device || std::is_same_v<T, bool>) {
      const elements staged = on_host.shaped(piece.extents);
      detail::copy_contiguous(staged, piece);
      piece = staged;
    }
    piece.expose(false);
    file.write(piece.data, elements::bytes_for(piece.extents));
  });
  file.commit();
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI
