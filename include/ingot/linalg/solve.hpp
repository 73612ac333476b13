// Triangular solves, the LU factorisation, and what is built on the two.
#pragma once

#include <cmath>
#include <span>

#include "matrices.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// How BLAS can read square matrices where they are.
struct blas_layout {
  bool by_rows;     // It then sees their transposes.
  index_t leading;  // 0 if it cannot.

  template <class T, int N>
  static blas_layout of(const strided<T, N>& m) {
    const index_t n = m.extents[N - 1];
    if (n <= 1) return {false, 1};
    if (m.strides[N - 1] == 1 && m.strides[N - 2] >= n) return {true, m.strides[N - 2]};
    return {false, m.strides[N - 2] == 1 && m.strides[N - 1] >= n ? m.strides[N - 1] : 0};
  }
};

/// Square matrices of `T` that BLAS can read: the operand itself if possible, and otherwise a copy.
template <class T, class Backend, class E>
strided<T, E::rank> blas_input(job<Backend>& work, const E& e) {
  return work.template in_memory<T>(e, [](const auto& m) { return blas_layout::of(m).leading != 0; });
}

/// Which triangles of a matrix to divide by. With `lu`, first the lower one with ones on its diagonal, then the upper.
enum class factor { lower, upper, lu };

/// Overwrites the row-major right sides `x`, which are not empty, with the solutions. Nothing is transposed in memory.
template <class Backend, class T, int N, int M>
void substitute(job<Backend>& work, const char* operation, const strided<T, N>& a, factor which,
                const strided<T, M>& x) {
  const blas_layout layout = blas_layout::of(a);
  // BLAS sees the transpose of x, and so solves x' a' = b' from the right. A single column needs no transposing.
  const bool from_left = x.extents[M - 1] == 1;
  auto sides = column_major<T>::of(from_left ? x : solvers::transposed(x));
  // The vectors of a batch that shares its matrix are the columns of one right side.
  if (from_left && solvers::batch_of(a.extents).elements() == 1)
    sides = {x.data, 1, sides.rows, sides.count, x.extents.elements()};
  const auto form = [&](bool lower, bool unit_diagonal) {
    return triangular_form{from_left, lower != layout.by_rows, from_left == layout.by_rows, unit_diagonal,
                           layout.leading};
  };
  const triangular_form forms[] = {form(which != factor::upper, which == factor::lu), form(false, false)};
  lapack<T, Backend>(work, operation)
      .trsm(std::span<const triangular_form>(forms, which == factor::lu ? 2 : 1),
            matrices<T, M - 2>::of(a, solvers::batch_of(x.extents)), sides);
}

template <class T, int B>
struct check_diagonal {
  matrices<T, B> a;
  matrix_alarm singular;

  template <class Backend>
  static check_diagonal of(job<Backend>& work, const char* operation, const strided<T, B + 2>& m) {
    const shape<B> batch = solvers::batch_of(m.extents);
    return {matrices<T, B>::of(m, batch), matrix_alarm::on(work, operation, "is singular", batch.elements())};
  }

  INGOT_INLINE void operator()(index_t k, index_t, index_t i) const {
    if (a.at(k, i, i) == T{}) singular.raise(k);
  }
};

template <class T, class Backend, class A, class B, int M>
strided<T, M> triangular_solution(job<Backend>& work, const A& a, bool lower, const B& b, const shape<M>& extents) {
  constexpr const char* operation = "solve_triangular";
  const auto x = work.template fresh<T>(extents);
  if (extents.elements() == 0) return x;
  detail::write_elements(work, x, b);
  const auto matrix = solvers::blas_input<T>(work, a);
  detail::for_each_cell(work, {solvers::batch_of(matrix.extents).elements(), 1, extents[M - 2]},
                        check_diagonal<T, A::rank - 2>::of(work, operation, matrix));
  solvers::substitute(work, operation, matrix, lower ? factor::lower : factor::upper, x);
  return x;
}

/// Marks the matrices that hold a NaN, which cuSOLVER's pivoting can lose.
template <class T>
struct find_nans {
  column_major<T> a;
  bool* found;

  INGOT_INLINE void operator()(index_t k, index_t j, index_t i) const {
    if (scalar::is_nan(a.at(k, i, j))) found[k] = true;
  }
};

/// Makes the libraries' pivots count from 0. Among NaNs a library may find none, and the row then stays. A matrix that
/// held a NaN gets a diagonal of them, and so do its determinant and solutions.
template <class T, class Given>
struct finish_factors {
  column_major<T> lu;
  const bool* held_nan;
  const Given* given;
  int* pivots;

  INGOT_INLINE void operator()(index_t k, index_t, index_t i) const {
    const index_t at = k * smallest(lu.rows, lu.columns) + i, pivot = given[at];
    pivots[at] = static_cast<int>(pivot >= 1 && pivot <= lu.rows ? pivot - 1 : i);
    if (held_nan[k]) lu.at(k, i, i) = T(static_cast<real_t<T>>(NAN));
  }
};

template <class T, int N>
struct lu_parts {
  strided<T, N> lu;  // Column-major.
  strided<int, N - 1> pivots;
};

template <class T, class Backend, class A, int N = A::rank>
lu_parts<T, N> factor_lu(job<Backend>& work, const char* operation, const A& a) {
  const shape<N> extents = a.shape();
  solvers::require_matrices(operation, extents);
  const index_t each = smallest(extents[N - 2], extents[N - 1]);
  const auto lu = solvers::fresh_by_columns<T>(work, extents);
  const auto pivots = work.template fresh<int>(solvers::with_axes(solvers::batch_of(extents), each));
  if (extents.elements() == 0) return {lu, pivots};
  detail::write_elements(work, lu, a);
  const auto m = column_major<T>::of(lu);
  bool* held_nan = work.template zeroed<bool>(shape{m.count}).data;
  detail::for_each_cell(work, {m.count, m.columns, m.rows}, find_nans<T>{m, held_nan});
  lapack<T, Backend> library(work, operation);
  constexpr index_t largest_batched_order = 1024;  // Past it, factoring a singular matrix again would take seconds.
  if (m.rows != m.columns || each > largest_batched_order || one_by_one(m.count, each)) {
    auto* wide = work.template temporary<index_t>(m.count * each);
    library.getrf(m, wide);
    detail::for_each_cell(work, {m.count, 1, each}, finish_factors<T, index_t>{m, held_nan, wide, pivots.data});
  } else {
    library.getrf_batched(solvers::matrices_of<T>(work, a, extents), m, pivots.data);
    detail::for_each_cell(work, {m.count, 1, each}, finish_factors<T, int>{m, held_nan, pivots.data, pivots.data});
  }
  return {lu, pivots};
}

/// Finds the row that the pivots' swaps bring to each place. Each thread undoes all of them for its own row, which is
/// far quicker than making them one after another.
template <class T, int B, class Pivot>
struct trace_swaps {
  check_diagonal<T, B> check;
  const Pivot* pivots;
  int* sources;
  int n;
  index_fault* fault;

  INGOT_INLINE bool is_row(Pivot pivot) const { return static_cast<std::uint64_t>(pivot) < static_cast<unsigned>(n); }

  INGOT_INLINE void operator()(index_t k, index_t, index_t i) const {
    check(k, 0, i);
    const Pivot* own = pivots + k * n;
    if (!is_row(own[i])) fault->raise(static_cast<index_t>(own[i]), n);
    auto row = static_cast<int>(i);
    for (int step = n - 1; step >= 0; --step) {
      const int other = is_row(own[step]) ? static_cast<int>(own[step]) : step;
      row = row == step ? other : row == other ? step : row;
    }
    sources[k * n + i] = row;
  }
};

template <class T>
struct identity_matrices {
  INGOT_INLINE T at(index_t, index_t i, index_t j) const { return i == j ? T(1) : T(0); }
};

template <class T, int B, class Sides>
struct permute_rows {
  Sides sides;
  matrices<int, B> sources;
  column_major<T> transposed;

  INGOT_INLINE void operator()(index_t k, index_t i, index_t j) const {
    transposed.at(k, j, i) = sides.at(k, sources.at(k, i, 0), j);
  }
};

/// Writes the solutions for some right sides to the row-major `x`, which is not empty. `pivots` are row-major.
template <class Backend, class T, int N, class Pivot, class Sides, int M>
void solve_factored(job<Backend>& work, const char* operation, const strided<T, N>& lu, const Pivot* pivots,
                    const Sides& sides, const strided<T, M>& x) {
  const index_t n = x.extents[M - 2];
  const shape<N - 2> own = solvers::batch_of(lu.extents);
  const shape<M - 2> batch = solvers::batch_of(x.extents);
  const auto sources = work.template fresh<int>(solvers::with_axes(own, n, 1));
  detail::for_each_cell(work, {own.elements(), 1, n},
                        trace_swaps<T, N - 2, Pivot>{check_diagonal<T, N - 2>::of(work, operation, lu), pivots,
                                                     sources.data, static_cast<int>(n), work.fault_note()});
  detail::for_each_cell(work, {batch.elements(), n, x.extents[M - 1]},
                        permute_rows<T, M - 2, Sides>{sides, matrices<int, M - 2>::of(sources, batch),
                                                      column_major<T>::of(solvers::transposed(x))});
  solvers::substitute(work, operation, lu, factor::lu, x);
}

/// Multiplies the diagonal of each factor, with the exponents apart so that no partial product overflows.
template <class T>
struct multiply_diagonal {
  column_major<T> lu;
  const int* pivots;
  T* results;             // The determinants, or their signs if there are logarithms.
  real_t<T>* logarithms;  // Or null.

  INGOT_INLINE void operator()(index_t k) const {
    using real = real_t<T>;
    T sign(1);
    double mantissa = 1;
    index_t exponent = 0;
    for (index_t i = 0; i < lu.rows; ++i) {
      const T entry = lu.at(k, i, i);
      int shifts[2]{};
      sign = scalar::multiply(sign, scalar::sign(pivots[k * lu.rows + i] == i ? entry : -entry));
      mantissa = std::frexp(mantissa * std::frexp(static_cast<double>(scalar::absolute(entry)), shifts), shifts + 1);
      exponent += shifts[0] + shifts[1];
      if (mantissa == 0) break;  // What a library leaves after a zero pivot may be NaN.
    }
    if (mantissa == 0) sign = T(0);
    if (logarithms != nullptr) {
      results[k] = sign;
      logarithms[k] = static_cast<real>(std::log(mantissa) + static_cast<double>(exponent) * 0.693147180559945309417);
    } else {
      const auto bounded = static_cast<int>(largest(index_t{-4096}, smallest(exponent, index_t{4096})));
      results[k] = sign * static_cast<real>(std::ldexp(mantissa, bounded));
    }
  }
};

/// The determinants, or only their signs if there is room for `logarithms`.
template <class T, class Backend, class A>
strided<T, A::rank - 2> determinants(job<Backend>& work, const char* operation, const A& a, real_t<T>* logarithms) {
  const auto parts = solvers::factor_lu<T>(work, operation, a);
  const auto results = work.template fresh<T>(solvers::batch_of(a.shape()));
  work.for_each(results.extents.elements(),
                multiply_diagonal<T>{column_major<T>::of(parts.lu), parts.pivots.data, results.data, logarithms});
  return results;
}

}  // namespace ingot::inline INGOT_ABI::detail::solvers
