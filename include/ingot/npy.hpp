// NumPy's .npy files.
#pragma once

#include "ingot.hpp"  // First, for its message about C++20.

#include <filesystem>

#include "interop/file.hpp"
#include "interop/npy_reader.hpp"
#include "interop/npy_writer.hpp"

namespace ingot::inline INGOT_ABI {

/// What a .npy file holds: NumPy's name for its `dtype`, such as "float64", and its `shape`.
struct npy_contents {
  std::string dtype;
  std::vector<index_t> shape;
};

/// Reads only a file's header. Throws `io_error` if the file is damaged or holds no numbers.
[[nodiscard]] inline npy_contents npy_info(const std::filesystem::path& path) {
  const std::string context = "npy_info: " + path.string();
  detail::input_file file(context, path);
  const detail::npy_header header = detail::read_npy_header(context, file);
  return {header.type.str(), header.extents};
}

/// Reads a file of format 1.0, 2.0 or 3.0, in either memory order and byte order, into a row-major host array, and
/// converts its elements as an assignment would. Throws `io_error` for a damaged file, another rank, elements of a
/// higher kind than `T`, or an integer that does not fit.
template <class T, int N>
[[nodiscard]] host_array<T, N> load_npy(const std::filesystem::path& path) {
  const std::string context = "load_npy: " + path.string();
  detail::input_file file(context, path);
  return detail::read_npy<T, N>(context, file);
}

inline namespace INGOT_DETAIL_COMPILER {

/// Writes an array, view or expression in format 1.0, to exactly this path. Arrays and views pass through a buffer of
/// 8 MiB; an expression is first evaluated where its operands live. Waits for the GPU. If it throws (`io_error` for the
/// file itself), a file that was there is unchanged.
template <expression E>
void save_npy(const std::filesystem::path& path, E&& e) {
  detail::replacing_file file("save_npy: " + path.string(), path);
  const detail::npy_bytes bytes = detail::npy_bytes_of("save_npy", std::forward<E>(e));
  for (std::string_view piece; !(piece = bytes.next()).empty();) file.write(piece.data(), piece.size());
  file.commit();
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI
