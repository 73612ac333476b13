// The header of a .npy file: a magic string, a version, a length, and a Python dictionary that describes the array.
#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "../core/shape.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::uint64_t npy_header_limit = 1 << 20;

/// An element type in NumPy's notation, such as `<f4`.
struct npy_type {
  char kind = 0;  // One of b, i, u, f, c and V, which is raw bytes.
  int bytes = 0;

  bool operator==(const npy_type&) const = default;

  std::string str() const {
    switch (kind) {
      case 'b': return "bool";
      case 'i': return text("int", 8 * bytes);
      case 'u': return text("uint", 8 * bytes);
      case 'f': return text("float", 8 * bytes);
      case 'c': return text("complex", 8 * bytes);
      default: return bytes == 2 ? "bfloat16" : text("void", 8 * bytes);
    }
  }
};

struct npy_header {
  npy_type type;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<index_t> extents;

  bool operator==(const npy_header&) const = default;

  std::string shape_text() const {
    std::string out;
    for (const index_t extent : extents) out += text(out.empty() ? "" : ", ", extent);
    return text("(", out, extents.size() == 1 ? ",)" : ")");
  }
};

/// Reads the part of Python's syntax that writers of .npy files use. Throws `io_error`, starting with `context`.
class npy_dictionary_parser {
 public:
  npy_dictionary_parser(std::string_view context, std::string_view source) : context_(context), rest_(source) {}

  npy_header parse() {
    npy_header header;
    unsigned seen = 0;
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        read_type(header);
        seen |= 1;
      } else if (key == "fortran_order") {
        header.fortran_order = take("True");
        if (!header.fortran_order && !take("False")) damaged("True or False");
        seen |= 2;
      } else if (key == "shape") {
        header.extents = tuple();
        seen |= 4;
      } else {
        fail<io_error>(context_, " has a damaged header: the key '", printable(key), "' is unknown");
      }
      if (!take(",") && !next_is("}")) damaged("a comma or }");
    }
    skip_space();
    if (!rest_.empty()) damaged("nothing more");
    if (seen != 7) fail<io_error>(context_, " has a damaged header: it lacks descr, fortran_order or shape");
    return header;
  }

 private:
  static constexpr std::size_t most_axes = 64;  // NumPy's own limit.

  static std::string printable(std::string_view source) {
    std::string out(source.substr(0, 24));
    for (char& c : out) c = c >= ' ' && c <= '~' ? c : '?';
    return out;
  }

  [[noreturn]] void damaged(std::string_view wanted) const {
    fail<io_error>(context_, " has a damaged header: expected ", wanted, " at \"", printable(rest_), "\"");
  }

  void skip_space() {
    while (!rest_.empty() && std::string_view(" \t\r\n").find(rest_[0]) != std::string_view::npos)
      rest_.remove_prefix(1);
  }

  bool next_is(std::string_view token) {
    skip_space();
    return rest_.starts_with(token);
  }

  bool take(std::string_view token) {
    if (!next_is(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) damaged(token);
  }

  std::string_view string() {
    const std::size_t end = next_is("'") || next_is("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) damaged("a string");
    const std::string_view inside = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  std::vector<index_t> tuple() {
    std::vector<index_t> extents;
    expect("(");
    while (!take(")")) {
      if (extents.size() == most_axes) damaged("at most 64 axes");
      index_t extent = 0;
      const auto [end, status] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (status != std::errc{} || extent < 0) damaged("an extent from 0 to 2^63 - 1");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      take("L");  // Python 2 marked long integers.
      extents.push_back(extent);
      if (!take(",") && !next_is(")")) damaged("a comma or )");
    }
    return extents;
  }

  void read_type(npy_header& header) {
    if (next_is("[")) fail<io_error>(context_, " holds a structured dtype; save each field to a file of its own");
    const std::string_view whole = string();
    std::string_view code = whole;
    header.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('O')) fail<io_error>(context_, " holds pickled Python objects (dtype object), not numbers");
    int bytes = 0;
    const char* end = code.data() + code.size();
    if (code.find_first_of("biufcV") != 0 || std::from_chars(code.data() + 1, end, bytes).ptr != end || bytes < 1 ||
        bytes > 32 || (code[0] == 'b' && bytes != 1)) {
      fail<io_error>(context_, " holds dtype '", printable(whole), "', which is not one of Ingot's element types");
    }
    header.type = {code[0], bytes};
  }

  std::string_view context_;
  std::string_view rest_;
};

/// Reads up to the first element, and checks that the file holds all the elements that its header promises. `file` has
/// `remaining()` and `read(destination, bytes)`. Throws `io_error`, starting with `context`.
template <class File>
npy_header read_npy_header(std::string_view context, File& file) {
  const auto next = [&](std::uint64_t count) {
    if (count > file.remaining()) fail<io_error>(context, " is cut short inside its header");
    std::string bytes(count, '\0');
    file.read(bytes.data(), bytes.size());
    return bytes;
  };

  if (file.remaining() == 0) fail<io_error>(context, " is empty");
  const std::string magic = next(file.remaining() < npy_magic.size() ? file.remaining() : npy_magic.size());
  if (magic.starts_with("PK")) fail<io_error>(context, " is an .npz archive; use load_npz, of ingot/npz.hpp");
  if (magic.starts_with('\x80')) fail<io_error>(context, " is a Python pickle; write it with numpy.save instead");
  if (!npy_magic.starts_with(magic)) fail<io_error>(context, " is not a .npy file: it does not start with \\x93NUMPY");

  const std::string version = next(2);
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0)
    fail<io_error>(context, " has format version ", major, ".", minor, "; Ingot reads 1.0, 2.0 and 3.0");

  const std::string digits = next(major == 1 ? 2 : 4);
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < digits.size(); ++i)
    length |= std::uint64_t{static_cast<unsigned char>(digits[i])} << 8 * i;
  if (length > npy_header_limit) fail<io_error>(context, " has a header of ", length, " bytes; the limit is 1 MiB");
  npy_header header = npy_dictionary_parser(context, next(length)).parse();

  // An empty array needs no bytes, but its strides must still fit.
  index_t elements = 1;
  bool empty = false;
  for (const index_t extent : header.extents) {
    empty = empty || extent == 0;
    if (__builtin_mul_overflow(elements, extent > 0 ? extent : 1, &elements) || elements > most_elements)
      fail<io_error>(context, " has shape ", header.shape_text(), ", which is past the limit of 2^59 elements");
  }
  const auto needed = empty ? 0 : static_cast<std::uint64_t>(elements) * static_cast<unsigned>(header.type.bytes);
  if (needed > file.remaining()) {
    fail<io_error>(context, " is cut short: ", header.type, " of shape ", header.shape_text(), " needs ", needed,
                   " bytes, but ", file.remaining(), " follow the header");
  }
  return header;
}

/// All that comes before the elements, in format 1.0, padded so that they start at a multiple of 64 bytes.
inline std::string format_npy_header(const npy_header& header) {
  const char order = header.big_endian ? '>' : header.type.bytes == 1 ? '|' : '<';
  std::string dictionary =
      text("{'descr': '", std::string{order, header.type.kind}, header.type.bytes,
           "', 'fortran_order': ", header.fortran_order ? "True" : "False", ", 'shape': ", header.shape_text(), ", }");
  dictionary.append(63 - (npy_magic.size() + 4 + dictionary.size()) % 64, ' ') += '\n';
  const std::size_t length = dictionary.size();
  return text(npy_magic, std::string{1, 0, static_cast<char>(length & 255), static_cast<char>(length >> 8)},
              dictionary);
}

}  // namespace ingot::inline INGOT_ABI::detail
