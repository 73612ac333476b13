// Batches of matrices as the solvers see them.
#pragma once

#include <limits>

#include "../algorithm/library.hpp"
#include "matrix_alarm.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// The routines of cuBLAS and cuSOLVER. lapack.hpp defines it, in builds that have them.
template <class T, class Backend>
class lapack;

/// All but the last two extents.
template <int N>
shape<N - 2> batch_of(const shape<N>& extents) {
  shape<N - 2> batch;
  for (int a = 0; a < N - 2; ++a) batch[a] = extents[a];
  return batch;
}

template <int B, class... More>
auto with_axes(const shape<B>& batch, More... more) {
  shape<B + static_cast<int>(sizeof...(More))> extents;
  int a = 0;
  for (; a < B; ++a) extents[a] = batch[a];
  ((extents[a++] = more), ...);
  return extents;
}

/// Refuses matrices whose extents do not fit the libraries' `int`.
template <int N>
void require_matrices(const char* operation, const shape<N>& extents) {
  if (largest(extents[N - 2], extents[N - 1]) > std::numeric_limits<int>::max())
    fail<shape_error>(operation, ": the matrices of shape ", extents, " have 2^31 or more rows or columns");
}

template <int N>
void require_square(const char* operation, const shape<N>& extents) {
  if (extents[N - 2] != extents[N - 1])
    fail<shape_error>(operation, ": the last two axes of shape ", extents, " are not square");
}

/// The shape of `x` in `a @ x = b`.
template <int N, int M>
shape<largest(N, M)> solution_shape(const char* operation, const shape<N>& a, const shape<M>& b) {
  solvers::require_square(operation, a);
  solvers::require_matrices(operation, b);
  if (b[M - 2] != a[N - 1])
    fail<shape_error>(operation, ": the right side has ", b[M - 2], " rows, but the matrix has shape ", a);
  auto batch = detail::filled<largest(N, M) - 2>(1);
  if (!detail::stretch(batch, solvers::batch_of(a)) || !detail::stretch(batch, solvers::batch_of(b)))
    fail<shape_error>(operation, ": the batch axes of shapes ", a, " and ", b, " do not broadcast");
  return solvers::with_axes(batch, b[M - 2], b[M - 1]);
}

/// Whether a call for each matrix, which fills the GPU only if that is large, beats a routine for batches.
inline bool one_by_one(index_t count, index_t order) { return count == 1 || count <= order / 128; }

template <class T, int N>
strided<T, N> transposed(strided<T, N> m) {
  std::swap(m.extents[N - 2], m.extents[N - 1]);
  std::swap(m.strides[N - 2], m.strides[N - 1]);
  return m;
}

/// New matrices, one after another and each column-major.
template <class T, class Backend, int N>
strided<T, N> fresh_by_columns(job<Backend>& work, shape<N> extents) {
  std::swap(extents[N - 2], extents[N - 1]);
  return solvers::transposed(work.template fresh<T>(extents));
}

/// Column-major matrices with no gap between their columns, as the libraries write them.
template <class T>
struct column_major {
  T* data;
  index_t count, rows, columns;
  index_t step;  // From one matrix to the next.

  /// Of what `fresh_by_columns` makes, or the transpose of a row-major array.
  template <int N>
  static column_major of(const strided<T, N>& m) {
    const index_t height = m.extents[N - 2];
    const index_t width = m.extents[N - 1];
    return {m.data, solvers::batch_of(m.extents).elements(), height, width, height * width};
  }

  INGOT_INLINE T* start(index_t k) const { return data + k * step; }
  INGOT_INLINE T& at(index_t k, index_t i, index_t j) const { return start(k)[j * rows + i]; }
};

/// Matrices with any strides, broadcast to a batch of rank `B`.
template <class T, int B>
struct matrices {
  T* data;
  stride_offsets<B> batch;
  index_t row_stride, column_stride;

  template <int N>
  static matrices of(const strided<T, N>& m, const shape<B>& extents) {
    shape<B> strides;
    for (int a = 0; a < N - 2; ++a) strides[a + B + 2 - N] = m.extents[a] == 1 ? 0 : m.strides[a];
    return {m.data, stride_offsets<B>(extents, strides), m.strides[N - 2], m.strides[N - 1]};
  }

  INGOT_INLINE T* start(index_t k) const { return data + batch(k); }
  INGOT_INLINE T& at(index_t k, index_t i, index_t j) const { return start(k)[i * row_stride + j * column_stride]; }
};

/// An operand as `T`s in memory, with any strides.
template <class T, class Backend, class E>
strided<T, E::rank> stored_input(job<Backend>& work, const E& e) {
  return work.template in_memory<T>(e, [](const auto&) { return true; });
}

/// An operand's matrices, broadcast to the batch of some extents.
template <class T, class Backend, class E, int M>
matrices<T, M - 2> matrices_of(job<Backend>& work, const E& e, const shape<M>& extents) {
  return matrices<T, M - 2>::of(solvers::stored_input<T>(work, e), solvers::batch_of(extents));
}

/// A triangular solve in the terms of BLAS, where every matrix is column-major.
struct triangular_form {
  bool from_left, lower, transposed, unit_diagonal;
  index_t leading;
};

}  // namespace ingot::inline INGOT_ABI::detail::solvers
