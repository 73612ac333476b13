// Batched matrix products on cuBLAS, reading views in place wherever it can.
#pragma once

#include "cublas.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// How cuBLAS, which is column-major, reads the transpose of a matrix.
struct gemm_operand {
  cublasOperation_t operation;
  index_t leading;  // 0 if it cannot.

  template <class T, int N>
  static gemm_operand of(const strided<T, N>& m) {
    for (int a = 0; a < N - 2; ++a) {
      if (m.extents[a] > 1 && m.strides[a] < 0) return {CUBLAS_OP_N, 0};
    }
    for (const int fast : {N - 1, N - 2}) {
      const int slow = 2 * N - 3 - fast;
      const index_t leading = m.extents[slow] == 1 ? m.extents[fast] : m.strides[slow];
      if ((m.extents[fast] == 1 || m.strides[fast] == 1) && leading >= m.extents[fast])
        return {fast == N - 1 ? CUBLAS_OP_N : CUBLAS_OP_T, leading};
    }
    return {CUBLAS_OP_N, 0};
  }
};

/// An operand as `T`s that cuBLAS can read: itself if possible, and otherwise a row-major copy.
template <class T, class Backend, class E>
strided<T, E::rank> gemm_input(job<Backend>& work, const E& e) {
  return work.template in_memory<T>(e, [](const auto& m) { return gemm_operand::of(m).leading != 0; });
}

/// One axis of a batch, with the strides of both operands and of the result.
struct batch_axis {
  index_t extent, a, b, c;
};

/// The axes of a batch, merged where all three continue, with the longest first: one call of cuBLAS covers that one.
template <class T, int N, int M, int R>
std::vector<batch_axis> batch_axes(const strided<T, N>& a, const strided<T, M>& b, const strided<T, R>& c) {
  std::vector<batch_axis> axes;
  for (int r = R - 3; r >= 0; --r) {
    const auto stride = [&](const auto& m) {
      const int own = r - R + m.extents.rank;
      return own < 0 || m.extents[own] == 1 ? 0 : m.strides[own];
    };
    const batch_axis next{c.extents[r], stride(a), stride(b), stride(c)};
    if (next.extent == 1) continue;
    if (!axes.empty() && next.a == axes.back().a * axes.back().extent && next.b == axes.back().b * axes.back().extent) {
      axes.back().extent *= next.extent;
    } else {
      axes.push_back(next);
    }
  }
  if (axes.empty()) axes.push_back({1, 0, 0, 0});
  for (batch_axis& other : axes) {
    if (other.extent > axes.front().extent) std::swap(other, axes.front());
  }
  return axes;
}

/// Writes `a @ b` to the row-major `c`, as the column-major product of their transposes. No extent is 0.
template <class Backend, class T, int N, int M, int R>
void gemm(job<Backend>& work, const strided<T, N>& a, const strided<T, M>& b, const strided<T, R>& c, bool use_tf32) {
  constexpr cudaDataType type = cublas_type<T>;
  const cublasComputeType_t precision = sizeof(real_t<T>) == 8               ? CUBLAS_COMPUTE_64F
                                        : use_tf32 && sizeof(real_t<T>) == 4 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                             : CUBLAS_COMPUTE_32F;
  const compute_t<T> one{1};
  const compute_t<T> zero{};
  const gemm_operand left = gemm_operand::of(a);
  const gemm_operand right = gemm_operand::of(b);
  const index_t rows = c.extents[R - 2];
  const index_t columns = c.extents[R - 1];
  const std::vector<batch_axis> axes = detail::batch_axes(a, b, c);
  const batch_axis& batch = axes.front();

  detail::call_cublas(work, "matmul", [&](cublasHandle_t handle) {
    for (index_t call = 0; call < c.extents.elements() / (rows * columns * batch.extent); ++call) {
      batch_axis at{call, 0, 0, 0};
      for (const batch_axis& looped : std::span(axes).subspan(1)) {
        const index_t i = at.extent % looped.extent;
        at = {at.extent / looped.extent, at.a + i * looped.a, at.b + i * looped.b, at.c + i * looped.c};
      }
      check_cublas(
          "matmul",
          batch.extent == 1
              ? cublasGemmEx_64(handle, right.operation, left.operation, columns, rows, a.extents[N - 1], &one, b.data,
                                type, right.leading, a.data, type, left.leading, &zero, c.data, type, columns,
                                precision, CUBLAS_GEMM_DEFAULT)
              : cublasGemmStridedBatchedEx_64(handle, right.operation, left.operation, columns, rows, a.extents[N - 1],
                                              &one, b.data + at.b, type, right.leading, batch.b, a.data + at.a, type,
                                              left.leading, batch.a, &zero, c.data + at.c, type, columns, batch.c,
                                              batch.extent, precision, CUBLAS_GEMM_DEFAULT));
    }
  });
}

}  // namespace ingot::inline INGOT_ABI::detail
