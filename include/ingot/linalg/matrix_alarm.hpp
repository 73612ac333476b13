// How a solver's kernel reports a bad matrix.
#pragma once

#include "../algorithm/job.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// Has the next wait, or on the host the end of the job, throw `linalg_error` about a matrix.
struct matrix_alarm {
  matrix_fault* note;
  const char* operation;
  const char* problem;
  bool alone;

  template <class Backend>
  static matrix_alarm on(job<Backend>& work, const char* operation, const char* problem, index_t count) {
    return {&work.fault_note()->solver, operation, problem, count == 1};
  }

  INGOT_INLINE void raise(index_t matrix) const {
    note->operation = operation;
    note->problem = problem;
    note->matrix = alone ? -1 : matrix;
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    note->raised = 1;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::solvers
