// The Cholesky, QR, eigenvalue and singular value decompositions, from any operand to row-major arrays.
#pragma once

#include <tuple>

#include "matrices.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// Reports a failed factorisation, moves a lower factor to its place, and zeroes the other triangle.
template <class T>
struct finish_cholesky {
  column_major<T> transposed;
  bool lower;
  const int* info;
  matrix_alarm indefinite;

  INGOT_INLINE void operator()(index_t k, index_t i, index_t j) const {
    // The routine for batches lets NaN pass, but it always reaches the diagonal.
    if (i == j && (info[k] != 0 || !scalar::is_finite(transposed.at(k, i, i)))) indefinite.raise(k);
    if (j >= i) return;
    transposed.at(k, j, i) = lower ? transposed.at(k, i, j) : T{};
    if (lower) transposed.at(k, i, j) = T{};
  }
};

template <class T, class Backend, class A>
auto cholesky_factor(job<Backend>& work, const A& a, bool lower) {
  const auto factor = work.template fresh<T>(a.shape());
  if (a.size() == 0) return work.finish(factor);
  // cuSOLVER takes twice as long over the upper triangle. The factor of the transpose, from its lower triangle, is the
  // transpose of the upper factor.
  detail::write_elements(work, lower ? solvers::transposed(factor) : factor, a);
  const auto m = column_major<T>::of(solvers::transposed(factor));
  int* info = work.template zeroed<int>(shape{m.count}).data;
  lapack<T, Backend>(work, "cholesky").potrf(true, m, info);
  const auto indefinite = matrix_alarm::on(work, "cholesky", "is not positive definite", m.count);
  detail::for_each_cell(work, {m.count, m.rows, m.rows}, finish_cholesky<T>{m, lower, info, indefinite});
  return work.finish(factor);
}

template <class T>
struct copy_upper_triangle {
  column_major<T> from, transposed;

  INGOT_INLINE void operator()(index_t k, index_t i, index_t j) const {
    transposed.at(k, j, i) = j >= i ? from.at(k, i, j) : T{};
  }
};

/// Makes one column of Q, by applying the reflectors to that of the identity. No library does that for a batch.
template <class T>
struct reflect_column {
  column_major<T> reflectors, tau, transposed;

  INGOT_INLINE void operator()(index_t k, index_t, index_t j) const {
    const index_t m = reflectors.rows;
    for (index_t i = 0; i < m; ++i) transposed.at(k, j, i) = i == j ? T(1) : T(0);
    for (index_t r = smallest(j, tau.rows - 1); r >= 0; --r) {
      T along = transposed.at(k, j, r);
      for (index_t i = r + 1; i < m; ++i)
        along += scalar::multiply(scalar::conjugate(reflectors.at(k, i, r)), transposed.at(k, j, i));
      along = scalar::multiply(along, tau.at(k, r, 0));
      transposed.at(k, j, r) -= along;
      for (index_t i = r + 1; i < m; ++i) transposed.at(k, j, i) -= scalar::multiply(reflectors.at(k, i, r), along);
    }
  }
};

template <class T, class Backend, class A, int N = A::rank>
auto qr_factors(job<Backend>& work, const A& a, bool complete) {
  constexpr index_t largest_batched_order = 256;
  const shape<N - 2> batch = solvers::batch_of(a.shape());
  const index_t count = batch.elements();
  const index_t m = a.extent(-2);
  const index_t n = a.extent(-1);
  const index_t kept = complete ? m : smallest(m, n);
  const bool empty = a.size() == 0;
  const bool batched = empty || (count > 1 && count >= m / 16 && largest(m, n) <= largest_batched_order);
  lapack<T, Backend> library(work, "qr");
  if (!batched) library.require_countable_orgqr(m, kept, smallest(m, n));

  // cuSOLVER makes Q where the reflectors are, so they need room for all its columns.
  const index_t width = batched ? n : largest(n, kept);
  auto room = width > n ? solvers::transposed(work.template zeroed<T>(solvers::with_axes(batch, width, m)))
                        : solvers::fresh_by_columns<T>(work, a.shape());
  auto factored = column_major<T>::of(room);
  room.extents[N - 1] = factored.columns = n;
  const auto tau = column_major<T>::of(work.template fresh<T>(shape{count, smallest(m, n), 1}));
  if (!empty) {
    detail::write_elements(work, room, a);
    batched ? library.geqrf_batched(solvers::matrices_of<T>(work, a, a.shape()), factored, tau)
            : library.geqrf(factored, tau);
  }
  const auto r = work.template fresh<T>(solvers::with_axes(batch, kept, n));
  detail::for_each_cell(work, {count, kept, n},
                        copy_upper_triangle<T>{factored, column_major<T>::of(solvers::transposed(r))});
  if (batched) {
    const auto q = work.template fresh<T>(solvers::with_axes(batch, m, kept));
    detail::for_each_cell(work, {count, 1, kept},
                          reflect_column<T>{factored, tau, column_major<T>::of(solvers::transposed(q))});
    return std::tuple(work.finish(q), work.finish(r));
  }
  room.extents[N - 1] = factored.columns = kept;
  library.orgqr(factored, tau);
  return std::tuple(detail::row_major_result(work, room), work.finish(r));
}

/// The part of a matrix that defines it. Of a Hermitian one, that is a triangle.
enum class defined_by { all, lower, upper };

/// Reports NaN and infinity and puts 0 in their place, since the iterations fail on them in ways that vary with the
/// size. Completes a Hermitian matrix from its triangle.
template <class T>
struct prepare_iteration {
  column_major<T> a;
  defined_by part;
  matrix_alarm not_finite;

  INGOT_INLINE void operator()(index_t k, index_t j, index_t i) const {
    if ((part == defined_by::lower && i < j) || (part == defined_by::upper && i > j)) return;
    T entry = a.at(k, i, j);
    if (part != defined_by::all && i == j) entry = T(scalar::real_part(entry));
    if (!scalar::is_finite(entry)) {
      not_finite.raise(k);
      entry = T{};
    }
    a.at(k, i, j) = entry;
    if (part != defined_by::all && i != j) a.at(k, j, i) = scalar::conjugate(entry);
  }
};

struct check_convergence {
  const int* info;
  matrix_alarm unconverged;

  INGOT_INLINE void operator()(index_t k) const {
    if (info[k] != 0) unconverged.raise(k);
  }
};

/// Calls `routine(info)`, an iteration on the matrices `a`, between the checks that it needs.
template <class Backend, class T, class Routine>
void iterate(job<Backend>& work, const char* operation, const column_major<T>& a, defined_by part,
             const Routine& routine) {
  const auto alarm = [&](const char* problem) { return matrix_alarm::on(work, operation, problem, a.count); };
  detail::for_each_cell(work, {a.count, a.columns, a.rows},
                        prepare_iteration<T>{a, part, alarm("holds NaN or infinity")});
  const auto info = work.template zeroed<int>(shape{a.count});
  routine(info);
  work.for_each(a.count, check_convergence{info.data, alarm("did not converge")});
}

template <class T, class Backend, class A>
auto eigen_pairs(job<Backend>& work, const A& a, bool lower) {
  work.will_wait("eigh");
  const auto vectors = solvers::fresh_by_columns<T>(work, a.shape());
  const auto values = work.template fresh<real_t<T>>(solvers::with_axes(solvers::batch_of(a.shape()), a.extent(-1)));
  if (a.size() != 0) {
    detail::write_elements(work, vectors, a);
    const auto m = column_major<T>::of(vectors);
    solvers::iterate(work, "eigh", m, lower ? defined_by::lower : defined_by::upper, [&](const strided<int, 1>& info) {
      lapack<T, Backend>(work, "eigh").syev(m, values.data, info.data);
    });
  }
  return std::tuple(work.finish(values), detail::row_major_result(work, vectors));
}

template <class T>
struct write_identity {
  column_major<T> m;

  INGOT_INLINE void operator()(index_t k, index_t j, index_t i) const { m.at(k, i, j) = i == j ? T(1) : T(0); }
};

template <class T, class Backend, class A, int N = A::rank>
auto singular_triples(job<Backend>& work, const char* operation, const A& a, bool complete) {
  work.will_wait(operation);
  const shape<N - 2> batch = solvers::batch_of(a.shape());
  // cuSOLVER takes no wide matrix. In row-major order, a wide one is its own tall transpose in column-major order.
  const bool wide = a.extent(-2) <= a.extent(-1);
  const index_t m = largest(a.extent(-2), a.extent(-1));
  const index_t n = smallest(a.extent(-2), a.extent(-1));
  const index_t kept = complete ? m : n;

  // The tall matrix is `left` times the values times `right`.
  const auto left = solvers::fresh_by_columns<T>(work, solvers::with_axes(batch, m, kept));
  const auto right = solvers::fresh_by_columns<T>(work, solvers::with_axes(batch, n, n));
  const auto values = work.template fresh<real_t<T>>(solvers::with_axes(batch, n));
  const auto u = column_major<T>::of(left);
  const auto vh = column_major<T>::of(right);
  if (a.size() == 0) {
    detail::for_each_cell(work, {u.count, u.columns, u.rows}, write_identity<T>{u});
  } else {
    const auto tall = solvers::fresh_by_columns<T>(work, solvers::with_axes(batch, m, n));
    detail::write_elements(work, wide ? solvers::transposed(tall) : tall, a);
    const auto input = column_major<T>::of(tall);
    solvers::iterate(work, operation, input, defined_by::all, [&](const strided<int, 1>& info) {
      lapack<T, Backend>(work, operation).gesvd(input, values.data, u, vh, info.data);
    });
  }
  return std::tuple(detail::row_major_result(work, wide ? solvers::transposed(right) : left), work.finish(values),
                    detail::row_major_result(work, wide ? solvers::transposed(left) : right));
}

}  // namespace ingot::inline INGOT_ABI::detail::solvers
