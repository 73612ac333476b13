// Spellings that users try first. They exist only to name the right one, and lose to any function that works.
#pragma once

#include "function.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Z>
auto refused_complex() {
  static_assert(never<Z>, "Ingot: for a complex scalar use ingot::complex<float> or <double>, from ingot/complex.hpp");
  return detail::refused_expression();
}

template <class Z>
auto refused_complex_pointer() {
  static_assert(never<Z>,
                "Ingot: reinterpret_cast the pointer to ingot::complex<float>* or <double>*, from ingot/complex.hpp");
  return detail::refused_expression();
}

template <class A, class B>
auto refused_pair() {
  static_assert(never<A, B>, "Ingot: min and max reduce one array; to compare two use minimum or maximum");
  return detail::refused_expression();
}

}  // namespace detail

template <detail::operand A, expression B, detail::absent... None>
auto min(const A&, const B&, None...) {
  return detail::refused_pair<A, B>();
}
template <detail::operand A, expression B, detail::absent... None>
auto max(const A&, const B&, None...) {
  return detail::refused_pair<A, B>();
}

template <detail::foreign_complex Z, int N, class... Strides>
auto wrap_device(Z*, const shape<N>&, const Strides&...) {
  return detail::refused_complex_pointer<Z>();
}
template <detail::foreign_complex Z, int N, class... Strides>
auto wrap_host(Z*, const shape<N>&, const Strides&...) {
  return detail::refused_complex_pointer<Z>();
}

#define INGOT_DETAIL_REFUSE_COMPLEX(plain, compound) \
  template <detail::foreign_complex Z>               \
  auto operator plain(const expression_tag&, Z) {    \
    return detail::refused_complex<Z>();             \
  }                                                  \
  template <detail::foreign_complex Z>               \
  auto operator plain(Z, const expression_tag&) {    \
    return detail::refused_complex<Z>();             \
  }                                                  \
  template <detail::foreign_complex Z>               \
  auto operator compound(const expression_tag&, Z) { \
    return detail::refused_complex<Z>();             \
  }
INGOT_DETAIL_REFUSE_COMPLEX(+, +=)
INGOT_DETAIL_REFUSE_COMPLEX(-, -=)
INGOT_DETAIL_REFUSE_COMPLEX(*, *=)
INGOT_DETAIL_REFUSE_COMPLEX(/, /=)
#undef INGOT_DETAIL_REFUSE_COMPLEX

}  // namespace ingot::inline INGOT_ABI
