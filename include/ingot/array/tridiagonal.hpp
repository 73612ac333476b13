// Tridiagonal systems by Thomas's algorithm: a recurrence along each line, and another back.
#pragma once

#include "../expr/scans.hpp"
#include "eval.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A row once the one before has been eliminated from it: `x[i] + upper * x[i + 1] = value`.
template <class T>
struct eliminated {
  T upper, value;

  template <int K>
  friend INGOT_INLINE T get(const eliminated& row) {
    return K == 0 ? row.upper : row.value;
  }
};
template <class T>
struct tuple_parts<eliminated<T>> : std::type_identity<type_list<T, T>> {};

template <class T>
struct elimination_scanner : scanner_base {
  using value_type = eliminated<T>;
  struct state {
    eliminated<T> row;
    bool started;
  };
  static constexpr const char* name = "solve_tridiagonal";
  static constexpr bool associative = false;

  INGOT_INLINE state identity() const { return {}; }
  template <class L, class D, class U, class R>
  INGOT_INLINE void step(state& s, L lower, D diagonal, U upper, R rhs) const {
    const T below = s.started ? detail::convert<T>(lower) : T{};
    const T pivot = scalar::subtract(detail::convert<T>(diagonal), scalar::multiply(below, s.row.upper));
    const T left = scalar::subtract(detail::convert<T>(rhs), scalar::multiply(below, s.row.value));
    s = {{scalar::divide(detail::convert<T>(upper), pivot), scalar::divide(left, pivot)}, true};
  }
  INGOT_INLINE eliminated<T> finish(const state& s) const { return s.row; }
};

template <class Result>
struct substitution_scanner : scanner_base {
  using value_type = Result;
  using real = compute_t<Result>;
  struct state {
    real next;
    bool started;
  };
  static constexpr const char* name = "solve_tridiagonal";
  static constexpr bool associative = false;

  INGOT_INLINE state identity() const { return {}; }
  INGOT_INLINE void step(state& s, real upper, real value) const {
    s = {s.started ? scalar::subtract(value, scalar::multiply(upper, s.next)) : value, true};
  }
  INGOT_INLINE real finish(const state& s) const { return s.next; }
};

}  // namespace detail

/// Solves a tridiagonal system along each line, without pivoting, so the matrices should be diagonally dominant or
/// positive definite. The four operands broadcast together; the first of `lower` and the last of `upper` are ignored.
/// The elimination runs now, into two temporaries. The result is the lazy substitution back through them.
template <class L, class D, class U, class R, int Axis>
  requires detail::operands<L, D, U, R>
auto solve_tridiagonal(L&& lower, D&& diagonal, U&& upper, R&& rhs, axis_t<Axis>) {
  using result = detail::quotient_t<detail::common_t<L, D, U, R>>;
  constexpr const char* name = "solve_tridiagonal";
  const auto [factors, values] =
      ingot::eval(detail::make_scan<Axis, false>(name, detail::elimination_scanner<detail::compute_t<result>>{},
                                                 detail::operand_node<result>(name, std::forward<L>(lower)),
                                                 detail::operand_node<result>(name, std::forward<D>(diagonal)),
                                                 detail::operand_node<result>(name, std::forward<U>(upper)),
                                                 detail::operand_node<result>(name, std::forward<R>(rhs))));
  return detail::make_scan<Axis, true>(name, detail::substitution_scanner<result>{}, detail::node_of(factors),
                                       detail::node_of(values));
}

}  // namespace ingot::inline INGOT_ABI
