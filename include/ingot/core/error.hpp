// The exceptions that need no CUDA, and the assembly of their messages.
#pragma once

#include <cstdio>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "config.hpp"

namespace ingot::inline INGOT_ABI {

/// The base of everything that Ingot throws.
struct INGOT_PROCESS_WIDE error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Shapes that do not fit together, or that no array can have.
struct INGOT_PROCESS_WIDE shape_error : error {
  using error::error;
};

/// An index outside its axis.
struct INGOT_PROCESS_WIDE index_error : error {
  using error::error;
};

/// An argument of the right type and shape whose value cannot be used.
struct INGOT_PROCESS_WIDE value_error : error {
  using error::error;
};

/// A matrix that is singular, is not positive definite, or on which an iteration does not converge.
struct INGOT_PROCESS_WIDE linalg_error : error {
  using error::error;
};

/// A device or stream that cannot do what was asked of it.
struct INGOT_PROCESS_WIDE device_error : error {
  using error::error;
};

/// A file that cannot be read or written.
struct INGOT_PROCESS_WIDE io_error : error {
  using error::error;
};

namespace detail {

/// A string, number or shape in a message, which must outlive it. With the type erased, messages share their code.
class text_part {
 public:
  template <class Part>
  explicit text_part(const Part& part) : value_(static_cast<const void*>(&part)), append_(&append<Part>) {}

  void append_to(std::string& out) const { append_(out, value_); }

 private:
  [[gnu::noinline, gnu::cold]] static void append_characters(std::string& out, std::string_view characters) {
    out.append(characters.data(), characters.size());
  }

  template <class Part>
  [[gnu::cold]] static void append(std::string& out, const void* value) {
    const Part& part = *static_cast<const Part*>(value);
    if constexpr (std::is_integral_v<Part>) {
      char digits[24];
      if constexpr (std::is_signed_v<Part>) {
        std::snprintf(digits, sizeof(digits), "%lld", static_cast<long long>(part));
      } else {
        std::snprintf(digits, sizeof(digits), "%llu", static_cast<unsigned long long>(part));
      }
      append_characters(out, digits);
    } else if constexpr (std::is_arithmetic_v<Part>) {
      append_characters(out, std::to_string(part));
    } else if constexpr (std::is_convertible_v<const Part&, std::string_view>) {
      append_characters(out, part);
    } else {
      append_characters(out, part.str());
    }
  }

  const void* value_;
  void (*append_)(std::string& out, const void* value);
};

[[gnu::noinline, gnu::cold]] inline std::string join_text(std::initializer_list<text_part> parts) {
  std::string out;
  for (const text_part& part : parts) part.append_to(out);
  return out;
}

/// Joins strings, numbers and shapes.
template <class... Parts>
[[gnu::noinline, gnu::cold]] std::string text(Parts... parts) {
  return detail::join_text({text_part(parts)...});
}

/// The calling thread's labels, outermost first, or nothing.
INGOT_PROCESS_WIDE inline const char*& current_label() {
  static thread_local const char* names = "";
  return names;
}

/// Makes a text, which must outlive it, the current label.
class label_scope {
 public:
  explicit label_scope(const char* names) : outer_(std::exchange(current_label(), names)) {}
  label_scope(const label_scope&) = delete;
  label_scope& operator=(const label_scope&) = delete;
  ~label_scope() { current_label() = outer_; }

 private:
  const char* outer_;
};

/// The message of an exception, which starts with the current label.
[[gnu::noinline, gnu::cold]] inline std::string message_from(std::initializer_list<text_part> parts) {
  const char* const names = current_label();
  return detail::join_text({text_part(names), text_part(*names != 0 ? ": " : "")}).append(detail::join_text(parts));
}

template <class... Parts>
[[gnu::noinline, gnu::cold]] std::string labelled(Parts... parts) {
  return detail::message_from({text_part(parts)...});
}

template <class Error>
[[noreturn, gnu::noinline, gnu::cold]] void fail_with(std::initializer_list<text_part> parts) {
  throw Error(detail::message_from(parts));
}

/// Throws from out of line, so that a check costs its caller one branch.
template <class Error, class... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void fail(Parts... parts) {
  detail::fail_with<Error>({text_part(parts)...});
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
