// LU and QR factorisations as LAPACK makes them, for the matrices of a batch that cuBLAS gets wrong.
//
// Its routines for batches are quick, but give up at a pivot of 0, and take reciprocals and squares that overflow or
// underflow. Each of those leaves its mark on the diagonal. The routines here, of matrix_team.hpp, start such a matrix
// again, and leave the others alone.
#pragma once

#include "matrices.hpp"
#include "pivot.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// The factors that a library has left in `a`, and the matrices that they came from.
template <class T, int B>
struct doubtful_factors {
  matrices<T, B> original;
  column_major<T> a;

  /// Puts the original back, and says so, if the diagonal has an entry whose square is near the limits of its type.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class Team>
  INGOT_INLINE bool start_again(const Team& team, index_t k) const {
    constexpr auto limit = static_cast<real_t<T>>(sizeof(real_t<T>) == 4 ? 0x1p56 : 0x1p500);
    const bool extreme = team.any(smallest(a.rows, a.columns), [&](int i) {
      const real_t<T> size = solvers::magnitude(a.at(k, i, i));
      return !(size > 1 / limit && size < limit);
    });
    if (!extreme) return false;
    team.each(a.rows, [&](int i) {
      for (index_t j = 0; j < a.columns; ++j) a.at(k, i, j) = original.at(k, i, j);
    });
    return true;
  }
};

/// For square matrices. Pivots count from 1.
template <class T, int B>
struct refactor_lu {
  doubtful_factors<T, B> factors;
  int* pivots;

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class Team>
  INGOT_INLINE void operator()(const Team& team, index_t k, char*) const {
    if (!factors.start_again(team, k)) return;
    const column_major<T>& a = factors.a;
    const index_t n = a.rows;
    for (index_t step = 0; step < n; ++step) {
      index_t best = step;
      for (index_t i = step + 1; i < n; ++i) {
        if (solvers::magnitude(a.at(k, i, step)) > solvers::magnitude(a.at(k, best, step))) best = i;
      }
      const T pivot = a.at(k, best, step);
      team.each(n, [&](int j) {
        if (j == 0) pivots[k * n + step] = static_cast<int>(best + 1);
        const T moved = a.at(k, step, j);
        a.at(k, step, j) = a.at(k, best, j);
        a.at(k, best, j) = moved;
      });
      if (pivot == T{}) continue;  // So is the rest of its column.
      team.each(n - step - 1, [&](int below) {
        const index_t i = step + 1 + below;
        const T multiple = a.at(k, i, step) = solvers::over_pivot(a.at(k, i, step), pivot);
        for (index_t j = step + 1; j < n; ++j) a.at(k, i, j) -= scalar::multiply(multiple, a.at(k, step, j));
      });
    }
  }
};

/// Leaves the reflectors below the diagonal, and their factors in one column of `tau` for each matrix.
template <class T, int B>
struct refactor_qr {
  using real = real_t<T>;

  doubtful_factors<T, B> factors;
  column_major<T> tau;

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class Team>
  INGOT_INLINE void operator()(const Team& team, index_t k, char*) const {
    if (!factors.start_again(team, k)) return;
    const column_major<T>& a = factors.a;
    for (index_t step = 0; step < tau.rows; ++step) {
      T* column = &a.at(k, step, step);
      const index_t length = a.rows - step;
      const reflection made = reflection::of(column, length);
      team.each(length, [&](int i) {
        if (i == 0) tau.at(k, step, 0) = made.tau;
        if (made.tau == T{}) return;
        column[i] = i == 0 ? T(made.image * made.scale) : scalar::divide(column[i] / made.scale, made.divisor);
      });
      if (made.tau == T{}) continue;
      team.each(a.columns - step - 1, [&](int right) {
        T* other = &a.at(k, step, step + 1 + right);
        T along = other[0];
        for (index_t i = 1; i < length; ++i) along += scalar::multiply(scalar::conjugate(column[i]), other[i]);
        along = scalar::multiply(along, scalar::conjugate(made.tau));
        other[0] -= along;
        for (index_t i = 1; i < length; ++i) other[i] -= scalar::multiply(column[i], along);
      });
    }
  }

 private:
  /// What takes a column to `image` times the first unit vector. `image` and `divisor` are in units of `scale`.
  struct reflection {
    T tau, divisor;
    real image, scale;

    static INGOT_INLINE reflection of(const T* column, index_t length) {
      bool reduced = scalar::imaginary_part(column[0]) == 0;
      real scale = solvers::magnitude(column[0]);
      for (index_t i = 1; i < length; ++i) {
        reduced = reduced && column[i] == T{};
        scale = largest(scale, solvers::magnitude(column[i]));
      }
      if (reduced) return {};
      real squares = 0;
      for (index_t i = 0; i < length; ++i) squares += scalar::absolute_square(column[i] / scale);
      const T head = column[0] / scale;
      const real image = -std::copysign(std::sqrt(squares), scalar::real_part(head));
      return {(image - head) / image, head - image, image, scale};
    }
  };
};

}  // namespace ingot::inline INGOT_ABI::detail::solvers
