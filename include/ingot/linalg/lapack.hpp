// The routines of cuBLAS and cuSOLVER under LAPACK's names, for any element type and a whole batch.
#pragma once

#include <span>

#include "cublas.hpp"
#include "cusolver.hpp"
#include "jacobi.hpp"
#include "matrices.hpp"
#include "matrix_team.hpp"
#include "refactor.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// Writes the address of each matrix of two batches: the first's, and after them the second's.
template <class T, class First>
struct list_matrices {
  First first;
  column_major<T> second;
  T** list;

  INGOT_INLINE void operator()(index_t k) const {
    list[k] = first.start(k);
    if (second.data != nullptr) list[second.count + k] = second.start(k);
  }
};

/// No batch and no matrix is empty. Each `info` has an entry for each matrix.
template <class T, class Backend>
class lapack {
  using real = real_t<T>;
  using native = std::conditional_t<is_complex<T>, std::conditional_t<sizeof(T) == 8, cuComplex, cuDoubleComplex>, T>;
  static constexpr cudaDataType type = cublas_type<T>;
  static constexpr cudaDataType real_type = cublas_type<real>;

 public:
  lapack(job<Backend>& work, const char* operation) : work_(work), operation_(operation) {}

  /// Overwrites `x` with the solution for each form of `a` in turn.
  template <class Matrices>
  void trsm(std::span<const triangular_form> forms, const Matrices& a, const column_major<T>& x) {
    const bool singly = one_by_one(x.count, forms.front().from_left ? x.rows : x.columns);
    native** list = singly ? nullptr : listed(a, x.count, x);
    const T one(1);
    const auto* alpha = reinterpret_cast<const native*>(&one);
    detail::call_cublas(work_, operation_, [&](cublasHandle_t handle) {
      for (const triangular_form& form : forms) {
        const cublasSideMode_t side = form.from_left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
        const cublasOperation_t how = form.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
        const cublasDiagType_t unit = form.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
        const cublasFillMode_t part = fill(form.lower);
        in_pieces(x, singly ? 1 : most_at_once(x), [&](index_t k, int count) {
          if (!singly) {
            check(pick(cublasStrsmBatched_64, cublasDtrsmBatched_64, cublasCtrsmBatched_64, cublasZtrsmBatched_64)(
                handle, side, part, how, unit, x.rows, x.columns, alpha, list + k, form.leading, list + x.count + k,
                x.rows, count));
          } else if (form.from_left && x.columns == 1) {
            check(pick(cublasStrsv_64, cublasDtrsv_64, cublasCtrsv_64, cublasZtrsv_64)(
                handle, part, how, unit, x.rows, cast(a.start(k)), form.leading, cast(x.start(k)), 1));
          } else {
            check(pick(cublasStrsm_64, cublasDtrsm_64, cublasCtrsm_64, cublasZtrsm_64)(
                handle, side, part, how, unit, x.rows, x.columns, alpha, cast(a.start(k)), form.leading,
                cast(x.start(k)), x.rows));
          }
        });
      }
    });
  }

  /// Pivots count from 1, here and below.
  void getrf(const column_major<T>& a, index_t* pivots) {
    int* info = work_.template temporary<int>(1);
    call_for_each(
        a, 1,
        [&](cusolver_call& c) {
          return cusolverDnXgetrf_bufferSize(c.handle, c.params, a.rows, a.columns, type, a.data, a.rows, type,
                                             &c.device_bytes, &c.host_bytes);
        },
        [&](const cusolver_call& c, index_t k, int) {
          return cusolverDnXgetrf(c.handle, c.params, a.rows, a.columns, type, a.start(k), a.rows,
                                  pivots + k * smallest(a.rows, a.columns), type, c.device, c.device_bytes, c.host,
                                  c.host_bytes, info);
        });
  }

  /// For square matrices. `a` starts as a copy of `original`, here and below.
  template <int B>
  void getrf_batched(const matrices<T, B>& original, const column_major<T>& a, int* pivots) {
    const auto n = static_cast<int>(a.rows);
    int* info = work_.template temporary<int>(a.count);
    native** list = listed(a, a.count);
    detail::call_cublas(work_, operation_, [&](cublasHandle_t handle) {
      in_pieces(a, most_at_once(a), [&](index_t k, int count) {
        check(pick(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched)(
            handle, n, list + k, n, pivots + k * n, info + k, count));
      });
    });
    solvers::for_each_matrix(work_, a.count, n, 0, refactor_lu<T, B>{{original, a}, pivots});
  }

  /// May spoil the other triangle.
  void potrf(bool lower, const column_major<T>& a, int* info) {
    const auto n = static_cast<int>(a.rows);
    if (one_by_one(a.count, n)) {
      return call_for_each(
          a, 1,
          [&](cusolver_call& c) {
            return cusolverDnXpotrf_bufferSize(c.handle, c.params, fill(lower), n, type, a.data, n, type,
                                               &c.device_bytes, &c.host_bytes);
          },
          [&](const cusolver_call& c, index_t k, int) {
            return cusolverDnXpotrf(c.handle, c.params, fill(lower), n, type, a.start(k), n, type, c.device,
                                    c.device_bytes, c.host, c.host_bytes, info + k);
          });
    }
    native** list = listed(a, a.count);
    call_for_each(
        a, most_at_once(a), [](cusolver_call&) { return CUSOLVER_STATUS_SUCCESS; },
        [&](const cusolver_call& c, index_t k, int count) {
          return pick(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched, cusolverDnCpotrfBatched,
                      cusolverDnZpotrfBatched)(c.handle, fill(lower), n, list + k, n, info + k, count);
        });
  }

  /// Each matrix has one column of `tau`, here and below.
  void geqrf(const column_major<T>& a, const column_major<T>& tau) {
    int* info = work_.template temporary<int>(1);
    call_for_each(
        a, 1,
        [&](cusolver_call& c) {
          return cusolverDnXgeqrf_bufferSize(c.handle, c.params, a.rows, a.columns, type, a.data, a.rows, type,
                                             tau.data, type, &c.device_bytes, &c.host_bytes);
        },
        [&](const cusolver_call& c, index_t k, int) {
          return cusolverDnXgeqrf(c.handle, c.params, a.rows, a.columns, type, a.start(k), a.rows, type, tau.start(k),
                                  type, c.device, c.device_bytes, c.host, c.host_bytes, info);
        });
  }

  template <int B>
  void geqrf_batched(const matrices<T, B>& original, const column_major<T>& a, const column_major<T>& tau) {
    const auto m = static_cast<int>(a.rows);
    native** list = listed(a, a.count, tau);
    detail::call_cublas(work_, operation_, [&](cublasHandle_t handle) {
      in_pieces(a, most_at_once(a), [&](index_t k, int count) {
        int bad_argument = 0;
        check(pick(cublasSgeqrfBatched, cublasDgeqrfBatched, cublasCgeqrfBatched, cublasZgeqrfBatched)(
            handle, m, static_cast<int>(a.columns), list + k, m, list + a.count + k, &bad_argument, count));
        if (bad_argument != 0) check(CUBLAS_STATUS_INVALID_VALUE);
      });
    });
    solvers::for_each_matrix(work_, a.count, a.columns, 0, refactor_qr<T, B>{{original, a}, tau});
  }

  /// Refuses a Q whose workspace overflows the `int` in which cuSOLVER counts it. That count may wrap round to any
  /// value. But it at most doubles with the rows, so the first of the halves, quarters and so on to overflow is
  /// negative.
  void require_countable_orgqr(index_t rows, index_t columns, index_t reflectors) {
    constexpr index_t plainly_countable = index_t{1} << 15;
    for (index_t part = rows; part > plainly_countable && part >= columns; part /= 2) {
      int elements = 0;
      solvers::with_cusolver(work_, operation_, [&](const cusolver_handles& c) {
        check_cusolver(operation_, measure_orgqr(c, {nullptr, 1, part, columns, 0}, reflectors, elements));
      });
      if (elements < 0) {
        fail<shape_error>(operation_, ": a factor of ", rows, " by ", columns,
                          " needs a workspace of 2^31 elements or more, which cuSOLVER cannot count; factor blocks of "
                          "rows, and then their stacked triangles");
      }
    }
  }

  /// Turns the reflectors in the first columns of `q` into all its columns. Its shape has passed the check above.
  void orgqr(const column_major<T>& q, const column_major<T>& tau) {
    const auto m = static_cast<int>(q.rows);
    int* info = work_.template temporary<int>(1);
    int elements = 0;
    call_for_each(
        q, 1,
        [&](cusolver_call& c) {
          const cusolverStatus_t status = measure_orgqr(c, q, tau.rows, elements);
          c.device_bytes = static_cast<std::size_t>(elements) * sizeof(T);
          return status;
        },
        [&](const cusolver_call& c, index_t k, int) {
          return pick(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr)(
              c.handle, m, static_cast<int>(q.columns), static_cast<int>(tau.rows), cast(q.start(k)), m,
              cast(tau.start(k)), cast(c.device), elements, info);
        });
  }

  /// Overwrites Hermitian matrices with their eigenvectors.
  void syev(const column_major<T>& a, real* values, int* info) {
    constexpr cusolverEigMode_t vectors = CUSOLVER_EIG_MODE_VECTOR;
    constexpr cublasFillMode_t part = CUBLAS_FILL_MODE_LOWER;
    const auto n = static_cast<int>(a.rows);
    if (n <= largest_jacobi_order) return run_jacobi(jacobi<T, true>{a, a, {}, values, info});
#if CUSOLVER_VERSION >= 11701
    if (!one_by_one(a.count, n)) {
      const int most = smallest(most_at_once(a), 1024);  // Its workspace is many times the size of its matrices.
      return call_for_each(
          a, most,
          [&](cusolver_call& c) {
            // It picks an algorithm by the size of the batch, so the last piece may want more than the others.
            cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
            for (const index_t count : {index_t{most}, (a.count - 1) % most + 1}) {
              std::size_t device_bytes = 0;
              std::size_t host_bytes = 0;
              status = cusolverDnXsyevBatched_bufferSize(c.handle, c.params, vectors, part, n, type, a.data, n,
                                                         real_type, values, type, &device_bytes, &host_bytes, count);
              if (status != CUSOLVER_STATUS_SUCCESS) break;
              c.device_bytes = largest(c.device_bytes, device_bytes);
              c.host_bytes = largest(c.host_bytes, host_bytes);
            }
            return status;
          },
          [&](const cusolver_call& c, index_t k, int count) {
            return cusolverDnXsyevBatched(c.handle, c.params, vectors, part, n, type, a.start(k), n, real_type,
                                          values + k * n, type, c.device, c.device_bytes, c.host, c.host_bytes,
                                          info + k, count);
          });
    }
#endif
    call_for_each(
        a, 1,
        [&](cusolver_call& c) {
          return cusolverDnXsyevd_bufferSize(c.handle, c.params, vectors, part, n, type, a.data, n, real_type, values,
                                             type, &c.device_bytes, &c.host_bytes);
        },
        [&](const cusolver_call& c, index_t k, int) {
          return cusolverDnXsyevd(c.handle, c.params, vectors, part, n, type, a.start(k), n, real_type, values + k * n,
                                  type, c.device, c.device_bytes, c.host, c.host_bytes, info + k);
        });
  }

  /// Spoils `a`, which has no more columns than rows. `u` is square or has the shape of `a`.
  void gesvd(const column_major<T>& a, real* values, const column_major<T>& u, const column_major<T>& vh, int* info) {
    if (a.rows <= largest_jacobi_order) return run_jacobi(jacobi<T, false>{a, u, vh, values, info});
    const signed char mode = u.columns == a.columns ? 'S' : 'A';
    const index_t m = a.rows;
    const index_t n = a.columns;
    call_for_each(
        a, 1,
        [&](cusolver_call& c) {
          return cusolverDnXgesvd_bufferSize(c.handle, c.params, mode, mode, m, n, type, a.data, m, real_type, values,
                                             type, u.data, m, type, vh.data, n, type, &c.device_bytes, &c.host_bytes);
        },
        [&](const cusolver_call& c, index_t k, int) {
          return cusolverDnXgesvd(c.handle, c.params, mode, mode, m, n, type, a.start(k), m, real_type, values + k * n,
                                  type, u.start(k), m, type, vh.start(k), n, type, c.device, c.device_bytes, c.host,
                                  c.host_bytes, info + k);
        });
  }

 private:
  template <class Float, class Double, class ComplexFloat, class ComplexDouble>
  static auto pick([[maybe_unused]] Float s, [[maybe_unused]] Double d, [[maybe_unused]] ComplexFloat c,
                   [[maybe_unused]] ComplexDouble z) {
    if constexpr (std::is_same_v<T, float>) {
      return s;
    } else if constexpr (std::is_same_v<T, double>) {
      return d;
    } else if constexpr (std::is_same_v<real, float>) {
      return c;
    } else {
      return z;
    }
  }

  static native* cast(void* elements) { return static_cast<native*>(elements); }
  static cublasFillMode_t fill(bool lower) { return lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER; }
  void check(cublasStatus_t status) const { check_cublas(operation_, status); }

  template <bool Hermitian>
  void run_jacobi(const jacobi<T, Hermitian>& routine) {
    solvers::for_each_matrix(work_, routine.a.count, routine.threads(), routine.room_bytes(), routine);
  }

  static cusolverStatus_t measure_orgqr(const cusolver_handles& c, const column_major<T>& q, index_t reflectors,
                                        int& elements) {
    const auto m = static_cast<int>(q.rows);
    return pick(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
                cusolverDnZungqr_bufferSize)(c.handle, m, static_cast<int>(q.columns), static_cast<int>(reflectors),
                                             cast(q.data), m, nullptr, &elements);
  }

  /// The routines for batches count elements, those of their workspaces too, in 32 bits.
  static int most_at_once(const column_major<T>& m) {
    return static_cast<int>(smallest(m.count, index_t{1} << 18, largest(index_t{1}, (index_t{1} << 28) / m.step)));
  }

  /// Calls `piece(first, count)` to cover a batch.
  template <class Piece>
  static void in_pieces(const column_major<T>& m, int most, const Piece& piece) {
    for (index_t k = 0; k < m.count; k += most) piece(k, static_cast<int>(smallest(index_t{most}, m.count - k)));
  }

  /// The same for a routine of cuSOLVER, whose pieces share one workspace.
  template <class Measure, class Piece>
  void call_for_each(const column_major<T>& m, int most, const Measure& measure, const Piece& piece) {
    solvers::call_cusolver(work_, operation_, measure, [&](const cusolver_call& c) {
      in_pieces(m, most, [&](index_t k, int count) { check_cusolver(operation_, piece(c, k, count)); });
    });
  }

  /// The addresses that the routines for batches take. A kernel writes them, so that a graph can hold it.
  template <class First>
  native** listed(const First& first, index_t count, const column_major<T>& second = {}) {
    T** list = work_.template temporary<T*>(second.data != nullptr ? 2 * count : count);
    work_.for_each(count, list_matrices<T, First>{first, second, list});
    return reinterpret_cast<native**>(list);
  }

  job<Backend>& work_;
  const char* operation_;
};

}  // namespace ingot::inline INGOT_ABI::detail::solvers
