// Reading a file of known size, and replacing one so that a failure leaves the old one whole.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "../core/error.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct file_closer {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};
using file_handle = std::unique_ptr<std::FILE, file_closer>;

/// Throws `io_error` with the system's reason unless a call worked.
inline void check_io(bool worked, const std::string& context, const char* what) {
  if (!worked) fail<io_error>(context, what, ": ", std::generic_category().message(errno));
}

/// Its errors start with `context`, which names the operation and the file.
class input_file {
 public:
  input_file(std::string context, const std::filesystem::path& path) : context_(std::move(context)) {
    struct stat facts{};
    // Before opening, since that blocks on a pipe.
    if (::stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode))
      fail<io_error>(context_, " is not a regular file");
    file_.reset(std::fopen(path.c_str(), "rbe"));
    check_io(file_ && ::fstat(::fileno(file_.get()), &facts) == 0, context_, " cannot be opened");
    remaining_ = static_cast<std::uint64_t>(facts.st_size);
  }

  std::uint64_t remaining() const { return remaining_; }

  void read(void* destination, std::size_t bytes) {
    if (std::fread(destination, 1, bytes, file_.get()) != bytes) {
      check_io(std::ferror(file_.get()) == 0, context_, " cannot be read");
      fail<io_error>(context_, " was cut short while it was being read");
    }
    remaining_ -= bytes;
  }

  void skip(std::uint64_t bytes) {
    check_io(::fseeko(file_.get(), static_cast<std::int64_t>(bytes), SEEK_CUR) == 0, context_, " cannot be read");
    remaining_ -= bytes;
  }

 private:
  std::string context_;
  file_handle file_;
  std::uint64_t remaining_ = 0;
};

/// Holds back this thread's signals until the scope ends.
class signals_held {
 public:
  signals_held() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~signals_held() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  signals_held(const signals_held&) = delete;
  signals_held& operator=(const signals_held&) = delete;

 private:
  sigset_t before_{};
};

/// A rename would replace a symbolic link instead of the file that it names.
inline std::filesystem::path behind_links(std::filesystem::path path) {
  for (std::error_code no_link;;) {
    const std::filesystem::path next = std::filesystem::read_symlink(path, no_link);
    if (no_link) return path;
    path = path.parent_path() / next;
  }
}

inline std::filesystem::path temporary_beside(const std::filesystem::path& target, std::uint64_t number) {
  return target.parent_path() / text(".ingot-", number, ".tmp");
}

/// Writes a file that has no name until `commit`, so that nothing is left behind however the process ends. Where the
/// file system has no such files, as on NFS, or if it is `shared` with other processes, it has a temporary name beside
/// the target.
class replacing_file {
 public:
  replacing_file(std::string context, std::filesystem::path path, bool shared = false)
      : context_(std::move(context)), target_(std::move(path)) {
    struct stat old{};
    if (::stat(target_.c_str(), &old) == 0) {
      if (!S_ISREG(old.st_mode)) fail<io_error>(context_, " is not a regular file");
      check_io(::access(target_.c_str(), W_OK) == 0, context_, " cannot be written");
    } else {
      check_io(errno == ENOENT, context_, " cannot be written");
    }
    target_ = behind_links(target_);

    check_io(::getentropy(&number_, sizeof number_) == 0, context_, " cannot be given a temporary name");
    temporary_ = temporary_beside(target_, number_);
    if (shared || !open_unnamed()) {
      file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
      check_io(file_ != nullptr, context_, " cannot be created");
      named_ = true;
    }
    // Some file systems have no permissions to keep, which is no reason to fail.
    if (S_ISREG(old.st_mode)) ::fchmod(::fileno(file_.get()), old.st_mode & 0777);
  }

  replacing_file(const replacing_file&) = delete;
  replacing_file& operator=(const replacing_file&) = delete;
  ~replacing_file() {
    if (named_) std::remove(temporary_.c_str());
  }

  void write(const void* source, std::size_t bytes) {
    check_io(std::fwrite(source, 1, bytes, file_.get()) == bytes, context_, " cannot be written");
  }

  /// What a `file_part` finds it by.
  std::uint64_t number() const { return number_; }

  std::int64_t position() const { return ::ftello(file_.get()); }
  void seek(std::int64_t offset, int whence) {
    check_io(::fseeko(file_.get(), offset, whence) == 0, context_, " cannot be written");
  }

  /// The data reach the disk before the name does, so that a crash too leaves one whole file or the other.
  void commit() {
    check_io(std::fflush(file_.get()) == 0 && ::fsync(::fileno(file_.get())) == 0, context_, " cannot be written");
    // A link cannot replace a file, so that takes two steps, which a signal should not part.
    const signals_held uninterrupted;
    if (!named_) {
      check_io(::linkat(AT_FDCWD, own_path().c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0, context_,
               " cannot be created");
      named_ = true;
    }
    check_io(std::fclose(file_.release()) == 0, context_, " cannot be written");
    check_io(std::rename(temporary_.c_str(), target_.c_str()) == 0, context_, " cannot be replaced");
    named_ = false;
  }

 private:
  std::string own_path() const { return text("/proc/self/fd/", ::fileno(file_.get())); }

  bool open_unnamed() {
    const int descriptor = ::open((target_.parent_path() / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0) return false;
    file_.reset(::fdopen(descriptor, "wb"));
    if (!file_) ::close(descriptor);
    return file_ && ::access(own_path().c_str(), F_OK) == 0;
  }

  std::string context_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::uint64_t number_ = 0;
  bool named_ = false;  // Whether the file is at `temporary_`.
  file_handle file_;
};

/// Writes some bytes of a shared `replacing_file`, from an offset on.
class file_part {
 public:
  file_part(std::string context, const std::filesystem::path& target, std::uint64_t number, std::int64_t offset)
      : context_(std::move(context)),
        file_(std::fopen(temporary_beside(behind_links(target), number).c_str(), "r+be")) {
    check_io(file_ && ::fseeko(file_.get(), offset, SEEK_SET) == 0, context_, " cannot be written by every rank");
  }

  void write(const void* source, std::size_t bytes) {
    check_io(std::fwrite(source, 1, bytes, file_.get()) == bytes, context_, " cannot be written");
  }

  void finish() {
    check_io(std::fflush(file_.get()) == 0 && ::fsync(::fileno(file_.get())) == 0 && std::fclose(file_.release()) == 0,
             context_, " cannot be written");
  }

 private:
  std::string context_;
  file_handle file_;
};

}  // namespace ingot::inline INGOT_ABI::detail
