// Products of host matrices on a CBLAS.
#pragma once

#include <limits>

#include "gemm.hpp"

namespace ingot::inline INGOT_ABI::detail {

// Declared here under other names, since OpenBLAS's header puts a `bfloat16` of its own in the global namespace.
template <class T, class Factor>
using cblas_product = void(int order, int transpose_a, int transpose_b, int rows, int columns, int depth, Factor alpha,
                           const T* a, int leading_a, const T* b, int leading_b, Factor beta, T* c, int leading_c);
#pragma GCC visibility push(default)
cblas_product<float, float> blas_sgemm __asm__("cblas_sgemm");
cblas_product<double, double> blas_dgemm __asm__("cblas_dgemm");
cblas_product<void, const void*> blas_cgemm __asm__("cblas_cgemm");
cblas_product<void, const void*> blas_zgemm __asm__("cblas_zgemm");
#pragma GCC visibility pop

template <>
struct blas_of<host_space> {
  static constexpr index_t largest_number = std::numeric_limits<int>::max();
  template <class T>
  static constexpr bool takes = !std::is_integral_v<T>;
  template <class T>
  using operand = compute_t<T>;
  template <class T, class Result>
  static constexpr bool writes = std::is_same_v<Result, T>;

  template <class Job, class Calls>
  static void multiply(Job&, bool, const Calls& for_each_call) {
    for_each_call([]<class T>(const gemm_call<T, T>& call) {
      if constexpr (is_complex<T>) {
        run(sizeof(T) == 8 ? blas_cgemm : blas_zgemm, call, &call.alpha, &call.beta);
      } else if constexpr (sizeof(T) == 4) {
        run(blas_sgemm, call, call.alpha, call.beta);
      } else {
        run(blas_dgemm, call, call.alpha, call.beta);
      }
    });
  }

 private:
  template <class Product, class T, class Factor>
  static void run(Product* product, const gemm_call<T, T>& call, Factor alpha, Factor beta) {
    constexpr int column_major = 102, plain = 111, transposed = 112;
    const auto narrow = [](index_t number) { return static_cast<int>(number); };
    for (index_t k = 0; k < call.count; ++k) {
      product(column_major, call.a.layout.transposed ? transposed : plain,
              call.b.layout.transposed ? transposed : plain, narrow(call.rows), narrow(call.columns),
              narrow(call.depth), alpha, call.a.data + k * call.a.apart, narrow(call.a.layout.leading),
              call.b.data + k * call.b.apart, narrow(call.b.layout.leading), beta, call.c.data + k * call.c.apart,
              narrow(call.c.layout.leading));
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
