// Running sums and products.
#pragma once

#include "../expr/reductions.hpp"
#include "job.hpp"
#ifdef __CUDACC__
#include "scan_kernels.hpp"
#endif

namespace ingot::inline INGOT_ABI {
namespace detail {

template <bool Adds>
struct scan_join {
  static constexpr bool adds = Adds;
  static constexpr const char* name = Adds ? "cumsum" : "cumprod";

  /// Only the negative zero leaves both zeros as they are.
  template <class T>
  static INGOT_INLINE T neutral() {
    return Adds ? scalar::negate(T{}) : T{1};
  }
  template <class T>
  INGOT_INLINE T operator()(T a, T b) const {
    return Adds ? scalar::add(a, b) : scalar::multiply(a, b);
  }
};
using scan_sum = scan_join<true>;
using scan_product = scan_join<false>;

/// Floating-point values run in double, and are rounded as each is stored.
template <class T>
using running_t = typename std::conditional_t<std::is_integral_v<T>, std::type_identity<T>,
                                              decltype(detail::promotion<T, double>())>::type;

/// Scans the elements of `e`, seen as an array of some extents, along one of its axes.
template <class Join, class E, int N>
auto scan(const E& e, const shape<N>& extents, int along) {
  using result = total_t<value_of<E>>;
  using running = running_t<result>;
  job_for<E> work(e);
  const auto in = work.reader(e);
  const auto out = work.template fresh<result>(extents);
  const lines layout = lines::along(along, extents);
  if constexpr (decltype(work)::on_device) {
#ifdef __CUDACC__
    if (layout.elements() != 0) detail::scan_on_gpu<Join, running, N == 1>(work, in, layout, out.data);
#endif
  } else {
    for (index_t line = 0; line < layout.count(); ++line) {
      running sum{};
      for (index_t k = 0, at = layout.position(line, 0); k < layout.length; ++k, at += layout.inner) {
        const auto next = detail::convert<running>(in(at));
        sum = k == 0 ? next : Join{}(sum, next);
        out.data[at] = detail::convert<result>(sum);
      }
    }
  }
  return work.finish(out);
}

}  // namespace detail

/// Running sums along an axis, or without one over the elements in row-major order. Bool and the integers add up in 64
/// bits. The same input gives the same bits. Does not wait.
template <expression E, int Axis>
[[nodiscard]] auto cumsum(const E& e, axis_t<Axis>) {
  return detail::scan<detail::scan_sum>(e, e.shape(), detail::normal_axis<Axis, E::rank>());
}
template <expression E>
[[nodiscard]] auto cumsum(const E& e) {
  return detail::scan<detail::scan_sum>(e, shape{e.size()}, 0);
}

/// Running products, as `cumsum` gives sums.
template <expression E, int Axis>
[[nodiscard]] auto cumprod(const E& e, axis_t<Axis>) {
  return detail::scan<detail::scan_product>(e, e.shape(), detail::normal_axis<Axis, E::rank>());
}
template <expression E>
[[nodiscard]] auto cumprod(const E& e) {
  return detail::scan<detail::scan_product>(e, shape{e.size()}, 0);
}

}  // namespace ingot::inline INGOT_ABI
