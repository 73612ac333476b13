// The note that a running statement leaves when it meets a bad index or offset, or an algorithm bad values.
#pragma once

#include "error.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a flag was raised since the last call.
inline bool take_flag(int& raised) {
  return __atomic_load_n(&raised, __ATOMIC_RELAXED) != 0 && __atomic_exchange_n(&raised, 0, __ATOMIC_ACQUIRE) != 0;
}

/// Writes a part of a note, as several threads may at once.
template <class T>
INGOT_INLINE void write_note(T& part, T value) {
#ifdef __CUDA_ARCH__
  part = value;
#else
  __atomic_store_n(&part, value, __ATOMIC_RELAXED);
#endif
}

/// What is wrong with one of the offsets of some segments.
struct bad_offset {
  enum class kind : int { none, out_of_range, falls, empty };

  kind what = kind::none;
  const char* operation = nullptr;  // The host's text, which kernels only pass on.
  index_t place = 0, value = 0;
  index_t bound = 0;  // The number of rows, or the offset before.
};

/// The segments' part of the note.
struct offset_fault {
  bad_offset found;
  int raised = 0;

  INGOT_INLINE void raise(const bad_offset& bad) {
    found = bad;
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    raised = 1;
  }

  [[noreturn, gnu::cold]] void describe() const {
    const auto [what, operation, place, value, bound] = found;
    if (what == bad_offset::kind::empty)
      fail<index_error>(operation, ": segment ", place - 1, " is empty, so there is no value to pick");
    fail<index_error>(operation, ": offset ", place, " of the segments is ", value,
                      what == bad_offset::kind::falls ? ", which is less than the one before, "
                                                      : ", which is out of range for an axis of extent ",
                      bound);
  }
};

/// A solver's part of the note. Kernels only pass on the two texts, which are the host's.
struct matrix_fault {
  const char* operation = nullptr;
  const char* problem = nullptr;
  index_t matrix = 0;  // Its row-major place in the batch, or -1 if it is alone.
  int raised = 0;

  /// Throws `linalg_error` once for whatever was raised since the last call.
  void report() {
    if (take_flag(raised)) {
      if (matrix < 0) fail<linalg_error>(operation, ": the matrix ", problem);
      fail<linalg_error>(operation, ": matrix ", matrix, " of the batch ", problem);
    }
  }
};

/// Lives in host memory that kernels can write. Of several bad indices, any one may be the one reported.
struct index_fault {
  index_t index = 0;
  index_t extent = 0;
  int raised = 0;
  int bad_weights = 0;
  int past_radius = 0;
  const char* bad_value = nullptr;  // The message of a `value_error`: the host's text, which kernels only pass on.
  offset_fault offsets;
  matrix_fault solver;

  INGOT_INLINE void raise(index_t bad_index, index_t axis_extent) {
    detail::write_note(index, bad_index);
    detail::write_note(extent, axis_extent);
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    detail::write_note(raised, 1);
  }

  /// Throws `index_error`, `value_error` or `linalg_error`, once for whatever was raised since the last call.
  void report() {
    if (take_flag(raised)) {
      fail<index_error>("an array of indices holds ", index, ", which is out of range for an axis of extent ", extent);
    }
    if (take_flag(offsets.raised)) offsets.describe();
    if (take_flag(bad_weights))
      fail<index_error>("choice: a weight is negative or not finite, their sum overflows, or too few are positive");
    if (take_flag(past_radius))
      fail<index_error>("stencil: a function reads an offset past the radius; give stencil<R> a larger R");
    if (__atomic_load_n(&bad_value, __ATOMIC_RELAXED) != nullptr) {
      if (const char* message = __atomic_exchange_n(&bad_value, nullptr, __ATOMIC_ACQUIRE)) fail<value_error>(message);
    }
    solver.report();
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
