// Writing a zip archive of .npy files through libzip, which pulls their bytes and pushes the archive's by callbacks.
#pragma once

#include <ctime>
#include <exception>
#include <list>
#include <tuple>

#include "npy_writer.hpp"
#include "zip_reader.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The archive goes to a `replacing_file`, since libzip's own temporary file would outlive a killed process.
class zip_output {
 public:
  zip_output(std::string context, const std::filesystem::path& path, bool compressed)
      : context_(std::move(context)), file_(context_, path), method_(compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE) {
    zip_failure why;
    source_handle target(zip_source_function_create(&answer<zip_output>, this, &why));
    if (target) archive_.reset(zip_open_from_source(target.get(), ZIP_CREATE | ZIP_TRUNCATE, &why));
    if (!archive_) fail<io_error>(context_, " cannot be created: ", zip_error_strerror(&why));
    std::ignore = target.release();
  }

  void add(const std::string& name, npy_bytes bytes) {
    const std::string in_archive = name + ".npy";
    if (name.find('\0') != std::string::npos) fail<value_error>(context_, ": a name cannot hold a null character");
    if (zip_name_locate(archive_.get(), in_archive.c_str(), 0) >= 0)
      fail<value_error>(context_, ": two arrays are named '", name, "'");
    members_.push_back({*this, std::move(bytes), {}});
    source_handle source(zip_source_function(archive_.get(), &answer<member>, &members_.back()));
    const zip_int64_t index =
        source ? zip_file_add(archive_.get(), in_archive.c_str(), source.get(), ZIP_FL_ENC_UTF_8) : -1;
    check_zip(index >= 0);
    std::ignore = source.release();
    constexpr zip_uint32_t level = 6;  // NumPy's. libzip's own is the slowest.
    check_zip(zip_set_file_compression(archive_.get(), static_cast<zip_uint64_t>(index), method_, level) == 0);
  }

  void commit() {
    check_zip(zip_close(archive_.get()) == 0);
    std::ignore = archive_.release();
    file_.commit();
  }

 private:
  using source_handle = std::unique_ptr<zip_source_t, zip_releaser<zip_source_free>>;

  struct member {
    zip_output& output;
    npy_bytes bytes;
    std::string_view piece;  // What is left of the latest.

    zip_output& owner() const { return output; }

    zip_int64_t serve(void* data, zip_uint64_t length, zip_source_cmd_t command) {
      switch (command) {
        case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
        case ZIP_SOURCE_STAT: return describe(data, bytes.size);
        case ZIP_SOURCE_READ: {
          if (piece.empty()) piece = bytes.next();
          const std::size_t count = piece.copy(static_cast<char*>(data), length);
          piece.remove_prefix(count);
          return static_cast<zip_int64_t>(count);
        }
        case ZIP_SOURCE_CLOSE: bytes.next = nullptr; return 0;  // Frees its buffer.
        default: return 0;
      }
    }
  };

  zip_output& owner() { return *this; }

  /// To libzip the file starts empty, and only `commit` keeps what is written to it.
  zip_int64_t serve(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return describe(data, 0);
      case ZIP_SOURCE_WRITE: file_.write(data, length); return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_TELL_WRITE: return file_.position();
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto* to = static_cast<const zip_source_args_seek_t*>(data);
        file_.seek(to->offset, to->whence);
        return 0;
      }
      default: return 0;
    }
  }

  /// The date is the format's first, as NumPy's is, so that the same arrays give the same bytes.
  static zip_int64_t describe(void* data, std::uint64_t size) {
    std::tm date{};
    date.tm_year = 80;
    date.tm_mday = 1;
    date.tm_isdst = -1;
    auto* const facts = static_cast<zip_stat_t*>(data);
    zip_stat_init(facts);
    facts->valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME;
    facts->size = size;
    facts->mtime = std::mktime(&date);
    return sizeof(zip_stat_t);
  }

  /// An exception cannot pass through libzip, so it is kept for `check_zip`.
  template <class Source>
  static zip_int64_t answer(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) noexcept {
    Source& source = *static_cast<Source*>(self);
    if (command == ZIP_SOURCE_ERROR) {
      zip_failure why;
      zip_error_set(&why, ZIP_ER_INTERNAL, 0);
      return zip_error_to_data(&why, data, length);
    }
    try {
      return source.serve(data, length, command);
    } catch (...) {
      if (!source.owner().thrown_) source.owner().thrown_ = std::current_exception();
      return -1;
    }
  }

  void check_zip(bool worked) {
    if (worked) return;
    if (thrown_) std::rethrow_exception(thrown_);
    fail<io_error>(context_, " cannot be written: ", zip_strerror(archive_.get()));
  }

  std::string context_;
  replacing_file file_;
  zip_int32_t method_;
  std::exception_ptr thrown_;
  std::list<member> members_;
  zip_handle archive_;  // Last, since it calls the others as it dies.
};

}  // namespace ingot::inline INGOT_ABI::detail
