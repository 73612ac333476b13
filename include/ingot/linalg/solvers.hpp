// Linear systems, determinants and decompositions of batches of matrices.
#pragma once

#include "decompose.hpp"
#include "products.hpp"
#include "solve.hpp"
#if defined(__CUDACC__) && __has_include(<cusolverDn.h>)
#include "lapack.hpp"
#endif

namespace ingot::inline INGOT_ABI {

/// The half of a square matrix that is read, with the diagonal.
enum class triangle { lower, upper };

/// The factors of an `m` by `n` matrix. `reduced` ones share an axis of extent `min(m, n)`; in `complete` ones the
/// unitary matrices are square.
enum class factor_size { reduced, complete };

namespace detail {

#if __has_include(<cusolverDn.h>)
template <class>
inline constexpr bool has_cusolver = true;
#else
template <class>
inline constexpr bool has_cusolver = false;
#endif

/// What the types say against a solver on the matrices `A`. Nothing more is compiled after a refusal.
template <class A, class... Others>
constexpr bool may_solve() {
  constexpr bool has_axes = rank_of<A> >= 2 && ((rank_of<Others> >= 1) && ...);
  static_assert(has_axes, "Ingot: a solver needs a matrix with at least two axes, and a right side with at least one");
  static_assert(has_cusolver<A>, "Ingot: the solvers need cuSOLVER, whose header cusolverDn.h was not found");
  return detail::for_gpu_library<A, Others...>() && has_axes && has_cusolver<A>;
}

/// The element type of a solver's results.
template <class A, class B = A>
using solver_t = promote_t<library_t<value_of<A>>, library_t<value_of<B>>>;

/// An array for the matrices `A` without `Dropped` of their axes.
template <class T, class A, int Dropped = 0>
using solver_array = device_array<T, largest(rank_of<A> - Dropped, 0)>;

template <class A, class B>
using solution_array =
    device_array<solver_t<A, B>, rank_of<B> == 1 ? largest(rank_of<A> - 1, 1) : largest(rank_of<A>, rank_of<B>)>;

/// A right side as matrices: a vector becomes a column.
template <class B>
decltype(auto) as_columns(const B& b) {
  if constexpr (B::rank == 1) {
    return ingot::expand_dims(b, axis<1>);
  } else {
    return (b);
  }
}

/// The solutions for the right side `B`, which are vectors if it is one.
template <class B, class Job, class T, int N>
auto as_solution(Job& work, const strided<T, N>& x) {
  if constexpr (B::rank == 1) {
    return work.finish(x.reshaped(solvers::with_axes(solvers::batch_of(x.extents), x.extents[N - 2])));
  } else {
    return work.finish(x);
  }
}

/// The conjugate transpose of a matrix: a view if it is real.
template <class E>
auto adjoint(const E& e) {
  if constexpr (is_complex<value_of<E>>) {
    return ingot::conj(ingot::transpose(e));
  } else {
    return ingot::transpose(e);
  }
}

}  // namespace detail

// The solvers take device operands, whose last two axes are matrices and whose others are a batch. They work in double
// for bool and the integers, and in float for the 2-byte types. Shapes that do not fit throw `shape_error` at once, and
// `linalg_error` surfaces no later than the next wait.

/// The `x` for which `a @ x` is `b`. A `b` of rank 1 is a vector; otherwise the batches broadcast. A singular matrix
/// gives `linalg_error`. Does not wait.
template <expression A, expression B>
[[nodiscard]] detail::solution_array<A, B> solve(const A& a, const B& b) {
  if constexpr (detail::may_solve<A, B>()) {
    using T = detail::solver_t<A, B>;
    const auto& columns = detail::as_columns(b);
    const auto extents = detail::solvers::solution_shape("solve", a.shape(), columns.shape());
    detail::library_job<A, B> work(a, b);
    const auto x = work.template fresh<T>(extents);
    if (extents.elements() != 0) {
      const auto parts = detail::solvers::factor_lu<T>(work, "solve", a);
      detail::solvers::solve_factored(work, "solve", parts.lu, parts.pivots.data,
                                      detail::solvers::matrices_of<T>(work, columns, extents), x);
    }
    return detail::as_solution<B>(work, x);
  } else {
    return {};
  }
}

/// The same for a triangular `a`, whose other half is ignored. It is read in place if it has the result's type and a
/// stride of 1 along one matrix axis. A zero on the diagonal gives `linalg_error`. Does not wait.
template <expression A, expression B>
[[nodiscard]] detail::solution_array<A, B> solve_triangular(const A& a, const B& b, triangle part = triangle::upper) {
  if constexpr (detail::may_solve<A, B>()) {
    const auto& columns = detail::as_columns(b);
    const auto extents = detail::solvers::solution_shape("solve_triangular", a.shape(), columns.shape());
    detail::library_job<A, B> work(a, b);
    return detail::as_solution<B>(work, detail::solvers::triangular_solution<detail::solver_t<A, B>>(
                                            work, a, part == triangle::lower, columns, extents));
  } else {
    return {};
  }
}

/// The inverse. A singular matrix gives `linalg_error`. Does not wait.
template <expression A>
[[nodiscard]] detail::solver_array<detail::solver_t<A>, A> inv(const A& a) {
  if constexpr (detail::may_solve<A>()) {
    using T = detail::solver_t<A>;
    detail::solvers::require_square("inv", a.shape());
    detail::library_job<A> work(a);
    const auto parts = detail::solvers::factor_lu<T>(work, "inv", a);
    const auto x = work.template fresh<T>(a.shape());
    if (a.size() != 0)
      detail::solvers::solve_factored(work, "inv", parts.lu, parts.pivots.data, detail::solvers::identity_matrices<T>{},
                                      x);
    return work.finish(x);
  } else {
    return {};
  }
}

/// The determinant: 0 for a singular matrix, and 1 for an empty one. Does not wait.
template <expression A>
[[nodiscard]] detail::solver_array<detail::solver_t<A>, A, 2> det(const A& a) {
  if constexpr (detail::may_solve<A>()) {
    detail::solvers::require_square("det", a.shape());
    detail::library_job<A> work(a);
    return work.finish(detail::solvers::determinants<detail::solver_t<A>>(work, "det", a, nullptr));
  } else {
    return {};
  }
}

/// The determinant's sign and the logarithm of its magnitude: 0 and minus infinity for a singular matrix. Does not
/// wait.
template <expression A, class T = detail::solver_t<A>>
[[nodiscard]] std::tuple<detail::solver_array<T, A, 2>, detail::solver_array<detail::real_t<T>, A, 2>> slogdet(
    const A& a) {
  if constexpr (detail::may_solve<A>()) {
    detail::solvers::require_square("slogdet", a.shape());
    detail::library_job<A> work(a);
    const auto logarithms = work.template fresh<detail::real_t<T>>(detail::solvers::batch_of(a.shape()));
    const auto signs = detail::solvers::determinants<T>(work, "slogdet", a, logarithms.data);
    return {work.finish(signs), work.finish(logarithms)};
  } else {
    return {};
  }
}

/// SciPy's `lu` and `piv`: both factors in one matrix, without the ones of the lower one's diagonal, and the row that
/// each row was swapped with in turn. A singular matrix is no error until `lu_solve`. Does not wait.
template <expression A, class T = detail::solver_t<A>>
[[nodiscard]] std::tuple<detail::solver_array<T, A>, detail::solver_array<int, A, 1>> lu_factor(const A& a) {
  if constexpr (detail::may_solve<A>()) {
    detail::library_job<A> work(a);
    const auto parts = detail::solvers::factor_lu<T>(work, "lu_factor", a);
    return {detail::row_major_result(work, parts.lu), work.finish(parts.pivots)};
  } else {
    return {};
  }
}

/// As `solve`, from what `lu_factor` gave, which is read in place. A pivot out of range gives `index_error`.
template <expression A, expression Pivots, expression B>
[[nodiscard]] detail::solution_array<A, B> lu_solve(const A& lu, const Pivots& pivots, const B& b) {
  constexpr bool are_pivots = detail::is_integer<detail::value_of<Pivots>> && Pivots::rank == A::rank - 1;
  static_assert(are_pivots, "Ingot: the pivots of lu_solve are integers, with one axis fewer than the factors");
  if constexpr (are_pivots && detail::may_solve<A, Pivots, B>()) {
    using T = detail::solver_t<A, B>;
    const auto& columns = detail::as_columns(b);
    const auto extents = detail::solvers::solution_shape("lu_solve", lu.shape(), columns.shape());
    if (pivots.shape() != detail::solvers::with_axes(detail::solvers::batch_of(lu.shape()), lu.extent(-1)))
      detail::fail<shape_error>("lu_solve: pivots of shape ", pivots.shape(), " are not for shape ", lu.shape());
    detail::library_job<A, Pivots, B> work(lu, pivots, b);
    const auto x = work.template fresh<T>(extents);
    if (extents.elements() != 0) {
      detail::solvers::solve_factored(work, "lu_solve", detail::solvers::blas_input<T>(work, lu),
                                      work.dense(pivots).data, detail::solvers::matrices_of<T>(work, columns, extents),
                                      x);
    }
    return detail::as_solution<B>(work, x);
  } else {
    return {};
  }
}
template <expression A, expression Pivots, expression B>
[[nodiscard]] auto lu_solve(const std::tuple<A, Pivots>& factors, const B& b) {
  return ingot::lu_solve(std::get<0>(factors), std::get<1>(factors), b);
}

/// The Cholesky factor in one triangle, from the same triangle of a Hermitian `a`; the rest is 0. A matrix that is not
/// finite and positive definite gives `linalg_error`. Does not wait.
template <expression A>
[[nodiscard]] detail::solver_array<detail::solver_t<A>, A> cholesky(const A& a, triangle part = triangle::lower) {
  if constexpr (detail::may_solve<A>()) {
    detail::solvers::require_square("cholesky", a.shape());
    detail::library_job<A> work(a);
    return detail::solvers::cholesky_factor<detail::solver_t<A>>(work, a, part == triangle::lower);
  } else {
    return {};
  }
}

/// `q` with orthonormal columns and the upper triangular `r`, whose product is `a`. Throws `shape_error` if the rows
/// times the columns of `q`, counting at most 128 of those, come to about 2^31. Does not wait.
template <expression A, class T = detail::solver_t<A>>
[[nodiscard]] std::tuple<detail::solver_array<T, A>, detail::solver_array<T, A>> qr(
    const A& a, factor_size size = factor_size::reduced) {
  if constexpr (detail::may_solve<A>()) {
    detail::solvers::require_matrices("qr", a.shape());
    detail::library_job<A> work(a);
    return detail::solvers::qr_factors<T>(work, a, size == factor_size::complete);
  } else {
    return {};
  }
}

/// The eigenvalues of a Hermitian matrix in ascending order, and its eigenvectors as columns. NaN or infinity in the
/// triangle gives `linalg_error`. May wait for the GPU, so it cannot be captured.
template <expression A, class T = detail::solver_t<A>>
[[nodiscard]] std::tuple<detail::solver_array<detail::real_t<T>, A, 1>, detail::solver_array<T, A>> eigh(
    const A& a, triangle part = triangle::lower) {
  if constexpr (detail::may_solve<A>()) {
    detail::solvers::require_square("eigh", a.shape());
    detail::library_job<A> work(a);
    return detail::solvers::eigen_pairs<T>(work, a, part == triangle::lower);
  } else {
    return {};
  }
}

/// `u`, the singular values in descending order, and `vh`. NaN or infinity gives `linalg_error`. May wait for the GPU,
/// so it cannot be captured.
template <expression A, class T = detail::solver_t<A>>
[[nodiscard]] std::tuple<detail::solver_array<T, A>, detail::solver_array<detail::real_t<T>, A, 1>,
                         detail::solver_array<T, A>>
svd(const A& a, factor_size size = factor_size::complete) {
  if constexpr (detail::may_solve<A>()) {
    detail::solvers::require_matrices("svd", a.shape());
    detail::library_job<A> work(a);
    return detail::solvers::singular_triples<T>(work, "svd", a, size == factor_size::complete);
  } else {
    return {};
  }
}

/// For one matrix: the shortest `x` that brings `a @ x` nearest to `b`; each column's sum of squared residuals, or none
/// unless `a` is tall and of full rank; the rank; and the singular values. Those up to `rcond` times the largest count
/// as 0, by default the epsilon of `double` times the longer extent. As in NumPy, it works in double precision and
/// rounds the results. NaN or infinity in `a` throws `linalg_error`. Waits.
template <expression A, expression B, class T = detail::solver_t<A, B>>
[[nodiscard]] std::tuple<device_array<T, B::rank>, device_array<detail::real_t<T>, 1>, index_t,
                         device_array<detail::real_t<T>, 1>>
lstsq(const A& a, const B& b, std::optional<double> rcond = {}) {
  constexpr bool is_single = A::rank <= 2 && B::rank <= 2;
  static_assert(is_single, "Ingot: lstsq takes one matrix and a right side of rank 1 or 2, as in NumPy");
  if constexpr (is_single && detail::may_solve<A, B>()) {
    using real = detail::real_t<T>;
    // In single precision, the singular values of a long matrix that are 0 cannot be told from those that are small.
    using wide = detail::promote_t<T, double>;
    const index_t m = a.extent(0);
    const index_t n = a.extent(1);
    detail::solvers::require_matrices("lstsq", a.shape());
    if (b.extent(0) != m)
      detail::fail<shape_error>("lstsq: the right side has ", b.extent(0), " rows, but the matrix has shape ",
                                a.shape());
    if (rcond && std::isnan(*rcond)) detail::fail<value_error>("lstsq: rcond is not a number");
    detail::library_job<A, B> work(a, b);
    const device_guard here(work.device());
    auto [u, s, vh] = detail::solvers::singular_triples<wide>(work, "lstsq", a, false);

    constexpr double epsilon = std::numeric_limits<double>::epsilon();
    const double cutoff = !rcond       ? epsilon * static_cast<double>(detail::largest(m, n))
                          : *rcond < 0 ? epsilon / 2
                                       : *rcond;
    const std::vector<double> sizes = ingot::to_vector(s);
    const index_t rank =
        std::count_if(sizes.begin(), sizes.end(), [&](double size) { return size > cutoff * sizes[0]; });

    const slice kept(0, rank);
    const auto sides = detail::as_view_in<typename decltype(work)::space>(
        detail::solvers::stored_input<wide>(work, detail::as_columns(b)));
    auto along = ingot::matmul(detail::adjoint(u(_, kept)), sides);
    device_array<real, 1> residuals(rank == n && m > n ? sides.extent(1) : 0);
    if (residuals.size() != 0)
      residuals = ingot::cast<real>(ingot::sum(ingot::square(ingot::abs(sides - ingot::matmul(u, along))), axis<0>));
    along /= s(kept, newaxis);
    const auto x = detail::rounded_to<T>(ingot::matmul(detail::adjoint(vh(kept)), along));
    return {detail::as_solution<B>(work, detail::node_of(x).ref), std::move(residuals), rank,
            detail::rounded_to<real>(std::move(s))};
  } else {
    return {};
  }
}

}  // namespace ingot::inline INGOT_ABI
