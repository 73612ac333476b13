// Matrix products: lazy ones with a vector, and those of a BLAS.
#pragma once

#include "../ingot.hpp"

#include <algorithm>
#include <optional>

#include "gemm.hpp"
#ifdef INGOT_CBLAS
#include "cblas.hpp"
#endif
#ifdef __CUDACC__
#include "cublas.hpp"
#endif

namespace ingot::inline INGOT_ABI {

/// `tf32` lets tensor cores round float operands to 10 bits of mantissa, which is several times faster.
enum class matmul_precision { full, tf32 };

namespace detail {

/// Multiplies, and adds up along one axis in the products' own type.
template <int Axis, class A, class B>
auto contract(A&& a, B&& b) {
  using result = common_t<A, B>;
  using reducer =
      std::conditional_t<std::is_same_v<result, bool>, fold_reducer<bool, extreme_join<true>>, sum_reducer<result>>;
  return detail::reduce_with<axis_t<Axis>>(reducer{}, std::forward<A>(a) * std::forward<B>(b));
}

template <int N, int M>
void require_equal_depths(const shape<N>& a, const shape<M>& b) {
  if (a[N - 1] != b[M == 1 ? 0 : M - 2])
    fail<shape_error>("matmul: shapes ", a, " and ", b, " differ in the summed axis");
}

template <int N, int M>
auto product_shape(const shape<N>& a, const shape<M>& b) {
  detail::require_equal_depths(a, b);
  shape<N> rows = a;
  shape<M> columns = b;
  rows[N - 1] = columns[M - 2] = 1;
  auto result = detail::filled<largest(N, M)>(1);
  if (!detail::stretch(result, rows) || !detail::stretch(result, columns))
    fail<shape_error>("matmul: the batch axes of shapes ", a, " and ", b, " do not broadcast");
  return result;
}

/// A product as a lazy reduction.
template <class A, class B>
auto lazy_product(A&& a, B&& b) {
  detail::require_equal_depths(a.shape(), b.shape());
  if constexpr (rank_of<B> == 1) {
    return detail::contract<-1>(std::forward<A>(a), std::forward<B>(b));
  } else if constexpr (rank_of<A> == 1) {
    return detail::contract<-2>(ingot::expand_dims(std::forward<A>(a), axis<1>), std::forward<B>(b));
  } else {
    detail::product_shape(a.shape(), b.shape());
    return detail::contract<-2>(ingot::expand_dims(std::forward<A>(a), axis<-1>),
                                ingot::expand_dims(std::forward<B>(b), axis<-3>));
  }
}

/// Whether the product of two operands goes to the BLAS of a space.
template <class Space, class A, class B>
inline constexpr bool goes_to_blas = detail::check_numbers<value_of<A>, value_of<B>>() && rank_of<A> > 1 &&
                                     rank_of<B> > 1 && blas_of<Space>::template takes<common_t<A, B>>;

/// The product from the BLAS, as a new array of `Result`s, which it must be able to write.
template <class Result, class Job, class A, class B>
auto blas_product(Job& work, const A& a, const B& b, matmul_precision precision) {
  using blas = blas_of<typename Job::space>;
  const auto extents = detail::product_shape(a.shape(), b.shape());
  if (a.extent(-1) == 0 || extents.elements() == 0) return work.finish(work.template zeroed<Result>(extents));
  if (largest(a.extent(-2), largest(a.extent(-1), b.extent(-1))) > blas::largest_number)
    fail<shape_error>("matmul: shapes ", a.shape(), " and ", b.shape(),
                      " have an extent past the BLAS's limit of 2^31 - 1");
  const auto product = work.template fresh<Result>(extents);
  detail::gemm<blas, typename blas::template operand<common_t<A, B>>>(work, a, b, product, 1, 0,
                                                                      precision == matmul_precision::tf32);
  return work.finish(product);
}

template <class T, class From, int N, class Space>
basic_array<T, N, Space> rounded_to(basic_array<From, N, Space> values) {
  if constexpr (std::is_same_v<T, From>) {
    return values;
  } else {
    return ingot::cast<T>(values);
  }
}

}  // namespace detail

/// NumPy's `a @ b`: the last two axes are matrices, and the others broadcast. Throws `shape_error`. Does not wait.
///
/// With an operand of rank 1 it is a lazy reduction, which fuses like any other. Otherwise it returns an array. For
/// floating-point and complex operands cuBLAS computes that, or on the host a CBLAS if `ingot::linalg` found one. They
/// read in place any view of the result's type that has a stride of 1 along one matrix axis and no negative stride.
template <expression A, expression B>
[[nodiscard]] auto matmul(A&& a, B&& b, [[maybe_unused]] matmul_precision precision = matmul_precision::full) {
  static_assert(detail::rank_of<A> > 0 && detail::rank_of<B> > 0,
                "Ingot: matmul needs operands with at least one axis; to scale, use *");
  if constexpr (detail::rank_of<A> == 1 || detail::rank_of<B> == 1) {
    return detail::lazy_product(std::forward<A>(a), std::forward<B>(b));
  } else if constexpr (detail::goes_to_blas<typename detail::job_for<A, B>::space, A, B>) {
    using space = typename detail::job_for<A, B>::space;
    using result = detail::common_t<A, B>;
    detail::job_for<A, B> work(a, b);
    return detail::rounded_to<result>(
        detail::blas_product<typename detail::blas_of<space>::template operand<result>>(work, a, b, precision));
  } else {
    return ingot::eval(detail::lazy_product(a, b));
  }
}

/// `c = alpha * matmul(a, b) + beta * c`, where a `beta` of 0 ignores what `c` held. Throws `shape_error`. Does not
/// wait.
///
/// It is one call of the BLAS, with no temporary, if `c` has the product's shape and type, lies apart from the operands
/// and has a layout that `matmul` reads in place. For 2-byte operands, a `c` of `float` gets the sums unrounded.
template <expression C, expression A, expression B, detail::host_scalar Alpha = int, detail::host_scalar Beta = int>
void matmul_into(C&& c, const A& a, const B& b, Alpha alpha = 1, Beta beta = 0,
                 [[maybe_unused]] matmul_precision precision = matmul_precision::full) {
  static_assert(A::rank > 0 && B::rank > 0, "Ingot: matmul needs operands with at least one axis; to scale, use *");
  using work_type = detail::job_for<C, A, B>;
  using product = detail::common_t<A, B>;
  using result = detail::value_of<C>;
  const auto finish_with = [&](const auto& values) {
    if (beta == Beta{}) return ingot::assign(c, alpha * values);
    ingot::assign(c, alpha * values + beta * c);
  };
  if constexpr (detail::goes_to_blas<typename work_type::space, A, B>) {
    using blas = detail::blas_of<typename work_type::space>;
    using T = typename blas::template operand<product>;
    using factor = detail::compute_t<T>;
    work_type work(c, a, b);
    if constexpr (detail::stored<C> && blas::template writes<T, result> &&
                  detail::rank_of<C> == detail::largest(A::rank, B::rank) &&
                  detail::largest(detail::kind_of<Alpha>, detail::kind_of<Beta>) <= detail::kind_of<result>) {
      const auto& to = detail::internals::ref(c);
      if (to.extents == detail::product_shape(a.shape(), b.shape()) && a.size() != 0 && b.size() != 0 &&
          detail::largest(c.extent(-2), detail::largest(a.extent(-1), c.extent(-1))) <= blas::largest_number &&
          detail::is_gemm_destination(to, a, b, blas::largest_number)) {
        detail::gemm<blas, T>(work, a, b, to, detail::convert<factor>(alpha), detail::convert<factor>(beta),
                              precision == matmul_precision::tf32);
        return to.note_written();
      }
    }
    finish_with(detail::blas_product<factor>(work, a, b, precision));
  } else if constexpr (sizeof(product) < sizeof(result) && detail::is_floating<product> &&
                       detail::is_floating<result>) {
    finish_with(
        detail::lazy_product(ingot::cast<detail::compute_t<product>>(a), ingot::cast<detail::compute_t<product>>(b)));
  } else {
    finish_with(detail::lazy_product(a, b));
  }
}

}  // namespace ingot::inline INGOT_ABI
