// Tridiagonal systems by Thomas's algorithm: a recurrence along each line, and another back.
//
// That algorithm does not pivot. Where it should have, the first recurrence turns the line's values into NaN. A kernel
// between the two then solves only those lines again, with pivoting, and leaves rows that say `x[i] = value`.
// Bands that are three numbers are judged on the host instead, for all the lines at once.
#pragma once

#include <limits>

#include "../expr/scans.hpp"
#include "matrix_alarm.hpp"
#include "pivot.hpp"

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

template <class T, bool Checked>
struct elimination_scanner : scanner_base {
  using value_type = eliminated<T>;
  struct state {
    eliminated<T> row;
    bool started, spoilt;
  };
  static constexpr const char* name = "solve_tridiagonal";
  static constexpr bool associative = false;

  using real = real_t<T>;
  /// Of what is taken from a diagonal entry, over that entry. It stays under 1 in a dominant or definite matrix.
  static constexpr real most_growth = 4;
  /// A pivot that has cancelled down to this fraction may really be 0.
  static constexpr real rounding = 64 * std::numeric_limits<real>::epsilon();

  INGOT_INLINE state identity() const { return {}; }
  template <class L, class D, class U, class R>
  INGOT_INLINE void step(state& s, L lower, D diagonal, U upper, R rhs) const {
    const T below = s.started ? detail::convert<T>(lower) : T{};
    const T middle = detail::convert<T>(diagonal);
    const T removed = scalar::multiply(below, s.row.upper);
    const T pivot = scalar::subtract(middle, removed);
    const real size = solvers::magnitude(removed);
    const bool sound = size <= most_growth * solvers::magnitude(middle) && solvers::magnitude(pivot) >= rounding * size;
    const T left = scalar::subtract(detail::convert<T>(rhs), scalar::multiply(below, s.row.value));
    s = {{scalar::divide(detail::convert<T>(upper), pivot), scalar::divide(left, pivot)},
         true,
         Checked && (s.spoilt || !sound)};
  }
  INGOT_INLINE eliminated<T> finish(const state& s) const {
    return {s.row.upper, Checked && s.spoilt ? T(static_cast<real>(NAN)) : s.row.value};
  }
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

/// Gaussian elimination with partial pivoting, as in LAPACK's `gtsv`, of every line or of those whose last
/// value is not finite.
template <class T, class Lower, class Diagonal, class Upper, class Rhs>
struct solve_with_pivoting {
  converting_reader<T, Lower> lower;
  converting_reader<T, Diagonal> diagonal;
  converting_reader<T, Upper> upper;
  converting_reader<T, Rhs> rhs;
  lines along;
  bool every_line;
  T* factors;
  T* values;
  solvers::matrix_alarm singular;

  INGOT_INLINE void operator()(index_t line) const {
    const index_t first = along.position(line, 0);
    const index_t last = along.position(line, along.length - 1);
    if (!every_line && scalar::is_finite(values[last])) return;
    if (!eliminate(first, last)) return singular.raise(line);
    substitute(first, last);
  }

 private:
  /// An unknown's pivot lies in what remains of the rows so far, which is then stored as Thomas's algorithm would, or
  /// else in the next row of the matrix. A factor of NaN says so, and that row is read again. Products are rounded, so
  /// that the pivots that come to exactly 0 are LAPACK's. Returns false at one of those.
  INGOT_INLINE bool eliminate(index_t first, index_t last) const {
    T pivot = diagonal(first);
    T beside = upper(first);
    T value = rhs(first);
    for (index_t at = first; at != last; at += along.inner) {
      const index_t next = at + along.inner;
      const T below = lower(next);
      const T middle = diagonal(next);
      const T above = upper(next);
      const T side = rhs(next);
      if (solvers::magnitude(pivot) < solvers::magnitude(below)) {
        const T multiple = solvers::over_pivot(pivot, below);
        factors[at] = T(static_cast<real_t<T>>(NAN));
        pivot = beside - scalar::multiply_alone(multiple, middle);
        beside = -scalar::multiply_alone(multiple, above);
        value -= scalar::multiply_alone(multiple, side);
      } else {
        if (pivot == T{} && below == T{}) return false;
        const T multiple = solvers::over_pivot(below, pivot);
        factors[at] = solvers::over_pivot(beside, pivot);
        values[at] = solvers::over_pivot(value, pivot);
        pivot = middle - scalar::multiply_alone(multiple, beside);
        beside = above;
        value = side - scalar::multiply_alone(multiple, value);
      }
    }
    values[last] = solvers::over_pivot(value, pivot);
    return pivot != T{};
  }

  INGOT_INLINE void substitute(index_t first, index_t last) const {
    T one_on = values[last];
    T two_on{};
    for (index_t next = last; next != first; next -= along.inner) {
      const index_t at = next - along.inner;
      T x{};
      if (scalar::is_nan(factors[at])) {
        x = rhs(next) - scalar::multiply_alone(diagonal(next), one_on);
        if (next != last) x -= scalar::multiply_alone(upper(next), two_on);
        x = solvers::over_pivot(x, lower(next));
      } else {
        x = values[at] - scalar::multiply_alone(factors[at], one_on);
      }
      factors[at] = T{};
      values[at] = x;
      two_on = one_on;
      one_on = x;
    }
  }
};

/// Whether bands that are three numbers are certain to need no pivoting.
template <class T, class L, class D, class U>
bool is_dominant(L lower, D diagonal, U upper) {
  const auto size = [](auto x) { return scalar::absolute(detail::convert<T>(x)); };
  return size(diagonal) > 0 && size(diagonal) >= size(lower) + size(upper);
}

template <int Axis, class Array, class... Operands>
void solve_again(bool every_line, const Array& factors, const Array& values, const Operands&... operands) {
  using T = value_of<Array>;
  if (values.size() == 0) return;
  job_for<Array> work(values);
  const auto read = [&](const auto& x) {
    return work.reader(ingot::broadcast_to(detail::as_operand<T>(x), values.shape()));
  };
  const lines along = lines::along(detail::normal_axis<Axis, Array::rank>(), values.shape());
  const solve_with_pivoting<T, decltype(read(operands))...> solve{
      {read(operands)}...,
      along,
      every_line,
      work.use(detail::node_of(factors).ref, true),
      work.use(detail::node_of(values).ref, true),
      solvers::matrix_alarm::on(work, "solve_tridiagonal", "is singular", along.count())};
  work.for_each(along.count(), solve);
  work.finish();
}

}  // namespace detail

/// Solves a tridiagonal system along each line, pivoting in those that need it. The four operands broadcast together;
/// the first of `lower` and the last of `upper` are ignored. A singular matrix gives `linalg_error`, no later than the
/// next wait. The elimination runs now, into two temporaries. The result is the lazy substitution back through them.
template <class L, class D, class U, class R, int Axis>
  requires detail::operands<L, D, U, R>
auto solve_tridiagonal(const L& lower, const D& diagonal, const U& upper, const R& rhs, axis_t<Axis>) {
  using result = detail::quotient_t<detail::common_t<L, D, U, R>>;
  using computed = detail::compute_t<result>;
  constexpr const char* name = "solve_tridiagonal";
  constexpr bool bands_vary = expression<L> || expression<D> || expression<U>;
  const auto [factors, values] = ingot::eval(detail::make_scan<Axis, false>(
      name, detail::elimination_scanner<computed, bands_vary>{}, detail::operand_node<result>(name, lower),
      detail::operand_node<result>(name, diagonal), detail::operand_node<result>(name, upper),
      detail::operand_node<result>(name, rhs)));
  bool doubtful = true;
  if constexpr (!bands_vary) doubtful = !detail::is_dominant<computed>(lower, diagonal, upper);
  if (doubtful) detail::solve_again<Axis>(!bands_vary, factors, values, lower, diagonal, upper, rhs);
  return detail::make_scan<Axis, true>(name, detail::substitution_scanner<result>{}, detail::node_of(factors),
                                       detail::node_of(values));
}

}  // namespace ingot::inline INGOT_ABI
