// Reading the members of a zip archive, through libzip.
#pragma once

#include <zip.h>

#include <vector>

#include "file.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <auto Release>
struct zip_releaser {
  void operator()(auto* object) const noexcept { Release(object); }
};
using zip_handle = std::unique_ptr<zip_t, zip_releaser<zip_discard>>;

/// libzip's record of an error.
struct zip_failure : zip_error_t {
  zip_failure() { zip_error_init(this); }
  ~zip_failure() { zip_error_fini(this); }
  zip_failure(const zip_failure&) = delete;
  zip_failure& operator=(const zip_failure&) = delete;
};

/// Here and below, errors are `io_error` and start with `context`.
struct zip_input {
  zip_input(const std::string& context, const std::filesystem::path& path)
      : bytes(input_file(context, path).remaining()) {
    if (bytes == 0) fail<io_error>(context, " is empty");
    int code = 0;
    archive.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
    if (code == ZIP_ER_NOZIP) fail<io_error>(context, " is not an .npz archive, or is cut short");
    if (!archive) {
      zip_failure why;
      zip_error_set(&why, code, errno);
      fail<io_error>(context, " cannot be read as an archive: ", zip_error_strerror(&why));
    }
    const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive.get(), 0));
    for (zip_uint64_t i = 0; i < count; ++i) {
      const char* name = zip_get_name(archive.get(), i, ZIP_FL_ENC_GUESS);
      if (name == nullptr) fail<io_error>(context, " is damaged: ", zip_strerror(archive.get()));
      names.emplace_back(name);
    }
  }

  std::uint64_t bytes;
  zip_handle archive;
  std::vector<std::string> names;  // Of the members, in UTF-8.
};

/// One member, with the `remaining` and `read` of an `input_file`.
class zip_member {
 public:
  zip_member(std::string context, const zip_input& from, std::size_t index) : context_(std::move(context)) {
    zip_stat_t facts;
    if (zip_stat_index(from.archive.get(), index, 0, &facts) == 0)
      file_.reset(zip_fopen_index(from.archive.get(), index, 0));
    if (!file_) fail<io_error>(context_, " cannot be read: ", zip_strerror(from.archive.get()));
    if (facts.comp_method != ZIP_CM_STORE && facts.comp_method != ZIP_CM_DEFLATE)
      fail<io_error>(context_, " is compressed in a way that NumPy does not write; store or deflate it");
    // The sizes are the archive's own word, and would decide how much is allocated.
    const std::uint64_t ratio = facts.comp_method == ZIP_CM_STORE ? 1 : most_deflation;
    if (facts.comp_size > from.bytes || facts.size / ratio > facts.comp_size)
      fail<io_error>(context_, " is damaged: it claims ", facts.size, " bytes, more than the archive can hold");
    remaining_ = facts.size;
  }

  std::uint64_t remaining() const { return remaining_; }

  void read(void* destination, std::size_t bytes) {
    if (read_some(destination, bytes) != bytes) fail<io_error>(context_, " is damaged: it holds less than it claims");
    remaining_ -= bytes;
  }

  /// Reads to the end, where libzip compares the checksum.
  void finish() {
    char rest[4096];
    while (remaining_ > 0) read(rest, remaining_ < sizeof(rest) ? remaining_ : sizeof(rest));
    if (read_some(rest, 1) != 0) fail<io_error>(context_, " is damaged: it holds more than it claims");
  }

 private:
  static constexpr std::uint64_t most_deflation = 1032;  // Two bits for a run of 258 bytes.

  std::size_t read_some(void* destination, std::size_t bytes) {
    const zip_int64_t count = zip_fread(file_.get(), destination, bytes);
    if (count < 0) fail<io_error>(context_, " is damaged: ", zip_file_strerror(file_.get()));
    return static_cast<std::size_t>(count);
  }

  std::string context_;
  std::unique_ptr<zip_file_t, zip_releaser<zip_fclose>> file_;
  std::uint64_t remaining_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
