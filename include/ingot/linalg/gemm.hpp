// Batched matrix products as the calls of a BLAS, which read and write views in place wherever they can.
#pragma once

#include <span>
#include <vector>

#include "../algorithm/job.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// How a BLAS, which is column-major, finds the transpose of a matrix.
struct gemm_layout {
  bool transposed;
  index_t leading;  // 0 if it cannot.

  template <class T, int N>
  static gemm_layout of(const strided<T, N>& m, index_t largest_number) {
    for (int a = 0; a < N - 2; ++a) {
      if (m.extents[a] > 1 && m.strides[a] < 0) return {false, 0};
    }
    for (const int fast : {N - 1, N - 2}) {
      const int slow = 2 * N - 3 - fast;
      const index_t leading = m.extents[slow] == 1 ? m.extents[fast] : m.strides[slow];
      if ((m.extents[fast] == 1 || m.strides[fast] == 1) && leading >= m.extents[fast] && leading <= largest_number)
        return {fast != N - 1, leading};
    }
    return {false, 0};
  }
};

template <class T>
struct gemm_matrices {
  T* data;
  gemm_layout layout;
  index_t apart;  // From one matrix of the batch to the next.
};

/// `c = alpha * a @ b + beta * c`, in column-major order, for `count` matrices. With a `beta` of 0, `c` is not read.
template <class T, class Result>
struct gemm_call {
  index_t rows, columns, depth, count;
  compute_t<T> alpha, beta;
  gemm_matrices<const T> a, b;
  gemm_matrices<Result> c;
};

/// One axis of a batch, with the strides of both operands and of the result.
struct batch_axis {
  index_t extent, a, b, c;
};

/// The axes of a batch, merged where all three continue, with the longest first: one call covers that one.
template <class T, class Result, int N, int M, int R>
std::vector<batch_axis> batch_axes(const strided<T, N>& a, const strided<T, M>& b, const strided<Result, R>& c) {
  std::vector<batch_axis> axes;
  for (int r = R - 3; r >= 0; --r) {
    const auto stride = [&](const auto& m) {
      const int own = r - R + m.extents.rank;
      return own < 0 || m.extents[own] == 1 ? 0 : m.strides[own];
    };
    const batch_axis next{c.extents[r], stride(a), stride(b), stride(c)};
    if (next.extent == 1) continue;
    const auto continues = [&](const batch_axis& last) {
      return next.a == last.a * last.extent && next.b == last.b * last.extent && next.c == last.c * last.extent;
    };
    if (!axes.empty() && continues(axes.back())) {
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

/// Calls `multiply(gemm_call)` until all of `c` is written. No extent is 0, and each view has a `gemm_layout`.
template <class T, class Result, int N, int M, int R, class Multiply>
void for_each_gemm_call(const strided<T, N>& a, const strided<T, M>& b, const strided<Result, R>& c, compute_t<T> alpha,
                        compute_t<T> beta, index_t largest_number, const Multiply& multiply) {
  const index_t rows = c.extents[R - 2];
  const index_t columns = c.extents[R - 1];
  const std::vector<batch_axis> axes = detail::batch_axes(a, b, c);
  const batch_axis& batch = axes.front();
  for (index_t number = 0; number < c.extents.elements() / (rows * columns * batch.extent); ++number) {
    batch_axis at{number, 0, 0, 0};
    for (const batch_axis& looped : std::span(axes).subspan(1)) {
      const index_t i = at.extent % looped.extent;
      at = {at.extent / looped.extent, at.a + i * looped.a, at.b + i * looped.b, at.c + i * looped.c};
    }
    // A row-major product is the column-major one of the transposes, in the other order.
    gemm_call<T, Result> call{columns,
                              rows,
                              a.extents[N - 1],
                              batch.extent,
                              alpha,
                              beta,
                              {b.data + at.b, gemm_layout::of(b, largest_number), batch.b},
                              {a.data + at.a, gemm_layout::of(a, largest_number), batch.a},
                              {c.data + at.c, gemm_layout::of(c, largest_number), batch.c}};
    if (call.c.layout.transposed) {
      std::swap(call.rows, call.columns);
      std::swap(call.a, call.b);
      for (gemm_layout* layout : {&call.a.layout, &call.b.layout}) layout->transposed = !layout->transposed;
    }
    multiply(call);
  }
}

/// The BLAS of a space: the types that it `takes`, the `operand` type in which it reads each, the results that it
/// `writes`, and its `multiply`. This one stands for none.
template <class Space>
struct blas_of {
  template <class T>
  static constexpr bool takes = false;
};

/// Writes `alpha * a @ b + beta * c` to elements that lie apart from the operands. No extent is 0, and each view has a
/// `gemm_layout`.
template <class Blas, class Job, class T, class Result, int N, int M, int R>
void gemm_in_place(Job& work, const strided<T, N>& a, const strided<T, M>& b, const strided<Result, R>& c,
                   compute_t<T> alpha, compute_t<T> beta, bool use_tf32) {
  work.use(a, false);
  work.use(b, false);
  work.use(c, true);
  Blas::multiply(work, use_tf32, [&](const auto& each) {
    detail::for_each_gemm_call(a, b, c, alpha, beta, Blas::largest_number, each);
  });
}

/// The same for any operands, which it stores as `T`s if it must.
template <class Blas, class T, class Job, class A, class B, class Result, int R>
void gemm(Job& work, const A& a, const B& b, const strided<Result, R>& c, compute_t<T> alpha, compute_t<T> beta,
          bool use_tf32) {
  const auto serves = [](const auto& m) { return gemm_layout::of(m, Blas::largest_number).leading != 0; };
  const auto left = work.template in_memory<T>(a, serves);
  const auto right = work.template in_memory<T>(b, serves);
  detail::gemm_in_place<Blas>(work, left, right, c, alpha, beta, use_tf32);
}

/// Whether a BLAS would read an operand where it may meet some bytes. Any other is evaluated before the product starts.
template <class X>
bool may_meet([[maybe_unused]] const X& operand, [[maybe_unused]] const footprint& written) {
  if constexpr (stored<X>) {
    const auto& own = internals::ref(operand);
    shape<X::rank> bytes;
    for (int a = 0; a < X::rank; ++a) bytes[a] = own.strides[a] * index_t{sizeof(value_of<X>)};
    return may_overlap({own.address(), sizeof(value_of<X>), X::rank, own.extents.data(), bytes.data()}, written,
                       quick_search);
  } else {
    return false;
  }
}

/// Whether a BLAS can write the product of two operands straight to some elements.
template <class T, int N, class A, class B>
bool is_gemm_destination(const strided<T, N>& c, const A& a, const B& b, index_t largest_number) {
  shape<N> bytes;
  for (int axis = 0; axis < N; ++axis) bytes[axis] = c.strides[axis] * index_t{sizeof(T)};
  const footprint written{c.address(), sizeof(T), N, c.extents.data(), bytes.data()};
  return gemm_layout::of(c, largest_number).leading != 0 && !overlaps_itself(written) &&
         !detail::may_meet(a, written) && !detail::may_meet(b, written);
}

}  // namespace ingot::inline INGOT_ABI::detail
