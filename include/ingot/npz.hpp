// NumPy's .npz archives, on libzip. Link to ingot::npz.
#pragma once

#include "npy.hpp"  // First, for its message about C++20.

#include "interop/zip_reader.hpp"
#include "interop/zip_writer.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

inline std::vector<std::string> array_names(const zip_input& archive) {
  constexpr std::string_view suffix = ".npy";
  std::vector<std::string> names = archive.names;
  for (std::string& name : names) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  return names;
}

/// Of several members with one name the last counts, as in NumPy, which also takes a member's full name.
inline std::size_t find_array(const std::string& context, const zip_input& archive, std::string_view name) {
  for (const std::string& wanted : {text(name, ".npy"), text(name)}) {
    for (std::size_t i = archive.names.size(); i-- > 0;) {
      if (archive.names[i] == wanted) return i;
    }
  }
  constexpr std::size_t most_listed = 20;
  const std::vector<std::string> names = array_names(archive);
  std::string list = names.empty() ? "none" : "";
  for (std::size_t i = 0; i < smallest(names.size(), most_listed); ++i)
    list += text(i == 0 ? "'" : ", '", names[i], "'");
  fail<io_error>(context, " has no array named '", name, "'; it has ", list,
                 names.size() > most_listed ? " and more" : "");
}

inline namespace INGOT_DETAIL_COMPILER {

template <class... Named>
void write_npz(const char* operation, const std::filesystem::path& path, bool compressed, const Named&... arrays) {
  static_assert(sizeof...(Named) > 0, "Ingot: an archive needs an array; pass std::pair(\"name\", a) for each");
  zip_output archive(text(operation, ": ", path.string()), path, compressed);
  (archive.add(std::string(arrays.first), detail::npy_bytes_of(operation, arrays.second)), ...);
  archive.commit();
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace detail

/// The names of an archive's arrays, in its order. Throws `io_error` if it is damaged.
[[nodiscard]] inline std::vector<std::string> npz_names(const std::filesystem::path& path) {
  return detail::array_names(detail::zip_input("npz_names: " + path.string(), path));
}

/// Reads one array of a stored or compressed archive, as `load_npy` reads a file. Also throws `io_error` if there is
/// none of that name, or its checksum is wrong.
template <class T, int N>
[[nodiscard]] host_array<T, N> load_npz(const std::filesystem::path& path, std::string_view name) {
  const std::string whole = "load_npz: " + path.string();
  const detail::zip_input archive(whole, path);
  const std::string context = detail::text("load_npz: '", name, "' in ", path.string());
  detail::zip_member member(context, archive, detail::find_array(whole, archive, name));
  host_array<T, N> loaded = detail::read_npy<T, N>(context, member);
  member.finish();
  return loaded;
}

inline namespace INGOT_DETAIL_COMPILER {

/// Writes arrays, views or expressions, each given as `std::pair("name", a)`, as `save_npy` writes one. A pair copies
/// an array, but not a view such as `a(ellipsis)`. Throws `value_error` if a name comes twice.
template <class... Name, expression... E>
void save_npz(const std::filesystem::path& path, const std::pair<Name, E>&... arrays) {
  detail::write_npz("save_npz", path, false, arrays...);
}

/// The same, compressed.
template <class... Name, expression... E>
void save_npz_compressed(const std::filesystem::path& path, const std::pair<Name, E>&... arrays) {
  detail::write_npz("save_npz_compressed", path, true, arrays...);
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI
