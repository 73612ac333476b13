// Covariances and correlations of variables, each of which is a row of observations.
#pragma once

#include "../expr/rearrange.hpp"
#include "../expr/reductions.hpp"
#include "job.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class E>
auto as_variables(const E& e) {
  static_assert(E::rank == 1 || E::rank == 2,
                "Ingot: cov and corrcoef need one variable of rank 1, or a matrix with a row for each variable");
  if constexpr (E::rank == 1) {
    return e(newaxis);
  } else {
    return e();
  }
}

/// Finds linalg/covariance.hpp's `scale_products`, in a file that has it. Files with and without it give the same
/// results, up to rounding.
struct with_blas {};

/// `scale` times the sum of the products of each two rows, of which `others` has the conjugates.
template <class Matrix>
Matrix scaled_products(const Matrix& rows, const Matrix& others, double scale) {
  if constexpr (requires(Matrix out) { scale_products(with_blas{}, out, rows, others, scale); }) {
    if (Matrix out; scale_products(with_blas{}, out, rows, others, scale)) return out;
  }
  return ingot::eval(ingot::sum(rows(_, newaxis) * others, axis<2>) * scale);
}

/// The covariances among all the rows of some operands. Their means are taken off first, which loses no digits to a
/// large offset.
template <class First, class... Rest>
auto covariances(const char* operation, ddof removed, const First& first, const Rest&... rest) {
  using wide = promote_t<common_t<First, Rest...>, double>;
  const index_t count = first.extent(1);
  if (((rest.extent(1) != count) || ...))
    fail<shape_error>(operation, ": one operand has ", count, " observations and the other ", rest.extent(1)...);
  job_for<First, Rest...> work(first, rest...);
  auto centred =
      work.finish(strided<wide, 2>::allocate({(first.extent(0) + ... + rest.extent(0)), count}, work.device()));
  index_t row = 0;
  const auto centre = [&](const auto& part) {
    const auto values = ingot::cast<wide>(part);
    ingot::assign(centred(slice(row, row + part.extent(0))), values - ingot::mean(values, axis<1>, keepdims));
    row += part.extent(0);
  };
  (centre(first), ..., centre(rest));
  const double freedom = static_cast<double>(count) - removed.value;
  const double scale = freedom > 0 ? 1 / freedom : scalar::highest<double>;
  if constexpr (is_complex<wide>) {
    return detail::scaled_products(centred, ingot::eval(ingot::conj(centred)), scale);
  } else {
    return detail::scaled_products(centred, centred, scale);
  }
}

template <class T>
struct correlate_action {
  const T* covariances;
  index_t count;
  T* out;

  INGOT_INLINE void operator()(index_t i) const {
    const auto deviation = [&](index_t v) { return std::sqrt(scalar::real_part(covariances[v * (count + 1)])); };
    const double first = deviation(i / count), second = deviation(i % count);
    const auto scaled = [&](double x) {
      const double ratio = x / first / second;
      return ratio > 1 ? 1 : ratio < -1 ? -1 : ratio;
    };
    if constexpr (is_complex<T>) {
      out[i] = T(scaled(covariances[i].real()), scaled(covariances[i].imag()));
    } else {
      out[i] = scaled(covariances[i]);
    }
  }
};

template <class Matrix>
Matrix correlations(const Matrix& covariances) {
  job_for<Matrix> work(covariances);
  const auto* given = work.use(internals::ref(covariances), false);
  const auto out = work.template fresh<value_of<Matrix>>(covariances.shape());
  work.for_each(covariances.size(), correlate_action<value_of<Matrix>>{given, covariances.extent(0), out.data});
  return work.finish(out);
}

/// The matrix, or for an operand of rank 1 its only element.
template <int Rank, class Matrix>
auto matrix_or_scalar(Matrix matrix) {
  if constexpr (Rank == 1) {
    return detail::as_array<space_of<Matrix>>(internals::ref(matrix).reshaped(shape<0>{}));
  } else {
    return matrix;
  }
}

}  // namespace detail

/// The covariance of each row with each other, in double or its complex type; of rank 0 for an operand of rank 1. It
/// divides by the number of columns less `ddof`. With ingot/linalg.hpp, many variables go the way of `matmul`. Does
/// not wait.
template <expression E>
[[nodiscard]] auto cov(const E& e, ddof removed = ddof{1}) {
  return detail::matrix_or_scalar<E::rank>(detail::covariances("cov", removed, detail::as_variables(e)));
}

/// The same for the rows of `x` and then those of `y`. Throws `shape_error` if their lengths differ.
template <expression X, expression Y>
[[nodiscard]] auto cov(const X& x, const Y& y, ddof removed = ddof{1}) {
  return detail::covariances("cov", removed, detail::as_variables(x), detail::as_variables(y));
}

/// These two give Pearson's coefficients for the operands of `cov`, clipped to [-1, 1]. A constant row gives NaN.
template <expression E>
[[nodiscard]] auto corrcoef(const E& e) {
  return detail::matrix_or_scalar<E::rank>(
      detail::correlations(detail::covariances("corrcoef", ddof{1}, detail::as_variables(e))));
}
template <expression X, expression Y>
[[nodiscard]] auto corrcoef(const X& x, const Y& y) {
  return detail::correlations(
      detail::covariances("corrcoef", ddof{1}, detail::as_variables(x), detail::as_variables(y)));
}

}  // namespace ingot::inline INGOT_ABI
