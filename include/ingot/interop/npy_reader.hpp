// The elements of a .npy file, or of an archive's member, read into an array of the type that the caller wants.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "../array/transfer.hpp"
#include "npy_header.hpp"
#include "pieces.hpp"

namespace ingot::inline INGOT_ABI::detail {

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
  requires(is_float8<T> || is_custom<T>)
inline constexpr npy_type npy_type_of<T> = [] {
  static_assert(!is_float8<T>, "Ingot: a .npy file has no type for 8-bit floats; use cast<half>(...), which is exact");
  static_assert(!is_custom<T>,
                "Ingot: a .npy file holds no elements of your own type; save each member(a, &type::name)");
  return npy_type{};
}();

template <class T, class File>
void read_npy_elements(File& file, bool big_endian, T* elements, index_t count) {
  auto* const first = reinterpret_cast<unsigned char*>(elements);
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
  file.read(first, bytes);
  if constexpr (std::is_same_v<T, bool>) {
    detail::normalise_bools(elements, count);
  } else if (big_endian) {
    for (std::size_t i = 0; i < bytes; i += sizeof(real_t<T>)) std::reverse(first + i, first + i + sizeof(real_t<T>));
  }
}

/// Reads `count` elements that the file holds as `Held`. Throws `io_error` for an integer that a `T` cannot hold.
template <class Held, class T, class File>
void read_npy_as(std::string_view context, File& file, bool big_endian, T* elements, index_t count) {
  if constexpr (npy_type_of<Held> == npy_type_of<T>) {
    detail::read_npy_elements(file, big_endian, elements, count);
  } else {
    constexpr index_t batch = 2048;
    Held held[batch];
    for (index_t done = 0; done < count; done += batch) {
      const index_t now = smallest(batch, count - done);
      detail::read_npy_elements(file, big_endian, held, now);
      for (index_t i = 0; i < now; ++i) {
        if constexpr (is_integer<Held> && is_integer<T>) {
          using standard = std::conditional_t<std::is_signed_v<T>, std::make_signed<T>, std::make_unsigned<T>>;
          if (!std::in_range<typename standard::type>(held[i])) {
            fail<io_error>(context, " holds the value ", held[i], ", which does not fit ", type_name<T>(),
                           "; load it as ", type_name<Held>());
          }
        }
        elements[done + i] = detail::convert<T>(held[i]);
      }
    }
  }
}

template <class T, class File>
using npy_element_reader = void (*)(std::string_view, File&, bool, T*, index_t);

/// Null unless the file's type is among `Held`, and an assignment would take it.
template <class T, class File, class... Held>
npy_element_reader<T, File> npy_reader_among(npy_type type) {
  npy_element_reader<T, File> found = nullptr;
  const auto consider = [&]<class One>(std::type_identity<One>) {
    if constexpr (kind_of<One> <= kind_of<T>) {
      if (type == npy_type_of<One>) found = &read_npy_as<One, T, File>;
    }
  };
  (consider(std::type_identity<Held>{}), ...);
  return found;
}

template <class T, class File>
npy_element_reader<T, File> npy_reader_for(npy_type type) {
  if constexpr (is_complex<T>) {
    using narrow = typename complex_of<std::conditional_t<is_complex<T>, float, T>>::type;
    using wide = typename complex_of<std::conditional_t<is_complex<T>, double, T>>::type;
    if (type.kind == 'c') return detail::npy_reader_among<T, File, narrow, wide>(type);
  }
  return detail::npy_reader_among<T, File, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                  std::uint16_t, std::uint32_t, std::uint64_t, half, bfloat16, float, double>(type);
}

/// The header of a file that an array of some type and rank can be read from. `file` is as for `read_npy_header`, and
/// errors start with `context`.
template <class T, int N, class File>
struct npy_source {
  static_assert(!is_custom<T>, "Ingot: a .npy file holds no elements of your own type; load each member on its own");

  npy_source(std::string_view context, File& file)
      : header(detail::read_npy_header(context, file)), read(detail::npy_reader_for<T, File>(header.type)) {
    if (header.extents.size() != N) {
      fail<io_error>(context, " holds ", header.type, " of rank ", header.extents.size(), " and shape ",
                     header.shape_text(), ", not an array of rank ", N);
    }
    if (read == nullptr) {
      fail<io_error>(context, " holds ", header.type, ", which an assignment would not convert to ", type_name<T>(),
                     "; load it as a type of its own kind, and use cast");
    }
    for (int a = 0; a < N; ++a) extents[a] = header.extents[static_cast<std::size_t>(a)];
  }

  npy_header header;
  npy_element_reader<T, File> read;
  shape<N> extents;
};

/// Reads a whole array, in row-major order.
template <class T, int N, class File>
host_array<T, N> read_npy(std::string_view context, File& file) {
  const npy_source<T, N, File> source(context, file);
  const npy_header& header = source.header;
  using elements = strided<T, N>;
  const elements all = elements::allocate(source.extents, host_device);
  const elements in_file_order = header.fortran_order ? detail::reversed_axes(all) : all;
  piece_buffer<T, N> room(all, npy_piece<T>);
  detail::for_each_piece(in_file_order, npy_piece<T>, [&](const elements& piece) {
    const elements staged = piece.contiguous() ? piece : room.shaped(piece.extents);
    source.read(context, file, header.big_endian, staged.data, piece.extents.elements());
    if constexpr (N > 1) {
      if (staged.data != piece.data)
        ingot::assign(detail::as_view_in<host_space>(piece), detail::as_view_in<host_space>(staged));
    }
  });
  return detail::as_array<host_space>(all);
}

}  // namespace ingot::inline INGOT_ABI::detail
