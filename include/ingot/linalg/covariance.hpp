// The products of `cov` and `corrcoef`, by a BLAS.
#pragma once

#include "../algorithm/covariance.hpp"
#include "products.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A BLAS is built for large tiles of results, and a fused reduction for few results of many terms.
inline constexpr index_t most_fused_variables = 8;

/// Sets `out` as `scaled_products` describes, unless it returns false.
template <class Matrix>
  requires(blas_of<space_of<Matrix>>::template takes<value_of<Matrix>>)
bool scale_products(with_blas, Matrix& out, const Matrix& rows, const Matrix& others, double scale) {
  using T = value_of<Matrix>;
  using blas = blas_of<space_of<Matrix>>;
  const index_t count = rows.extent(0), depth = rows.extent(1);
  if (count <= most_fused_variables || depth == 0 || !std::isfinite(scale) ||
      largest(count, depth) > blas::largest_number)
    return false;
  job_for<Matrix> work(rows);
  strided<T, 2> columns = internals::ref(others);
  std::swap(columns.extents[0], columns.extents[1]);
  std::swap(columns.strides[0], columns.strides[1]);
  const auto products = work.template fresh<T>(shape{count, count});
  detail::gemm_in_place<blas>(work, internals::ref(rows), columns, products, T(scale), T(0), false);
  out = work.finish(products);
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail
