// The note that a running statement leaves when it meets an index out of range, or a solver a bad matrix.
#pragma once

#include "error.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A solver's part of the note. Kernels only pass on the two texts, which are the host's.
struct matrix_fault {
  const char* operation = nullptr;
  const char* problem = nullptr;
  index_t matrix = 0;  // Its row-major place in the batch, or -1 if it is alone.
  int raised = 0;

  /// Throws `linalg_error` once for whatever was raised since the last call.
  void report() {
    if (__atomic_load_n(&raised, __ATOMIC_RELAXED) != 0 && __atomic_exchange_n(&raised, 0, __ATOMIC_ACQUIRE) != 0) {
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
  matrix_fault solver;

  INGOT_INLINE void raise(index_t bad_index, index_t axis_extent) {
    index = bad_index;
    extent = axis_extent;
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    raised = 1;
  }

  /// Throws `index_error`, or else `linalg_error`, once for whatever was raised since the last call.
  void report() {
    if (__atomic_load_n(&raised, __ATOMIC_RELAXED) != 0 && __atomic_exchange_n(&raised, 0, __ATOMIC_ACQUIRE) != 0) {
      fail<index_error>("an array of indices holds ", index, ", which is out of range for an axis of extent ", extent);
    }
    solver.report();
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
