// Functions that a table defines: `interp` and `polyval`.
#pragma once

#include "eval.hpp"
#include "whole.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A table in memory: the operand itself, or its values in a new array beside the `others`.
template <class Table, class... Others>
decltype(auto) in_memory(const Table& table, [[maybe_unused]] const Others&... others) {
  static_assert(Table::rank == 1, "Ingot: the points of interp and the coefficients of polyval must have rank 1");
  if constexpr (stored<Table>) {
    return (table);
  } else {
    using space = typename common_space<space_of<Table>, typename source_traits<Others>::space...>::place;
    int device = host_device;
    detail::find_device(internals::node(table), device);
    (detail::find_device(detail::operand_node<double>("", others), device), ...);
    if (device == host_device) device = detail::default_device<space>();
    auto made = detail::as_array<std::conditional_t<std::is_same_v<space, host_space>, host_space, device_space>>(
        strided<value_of<Table>, 1>::allocate(table.shape(), device));
    ingot::assign(made, table);
    return made;
  }
}

/// The value on the line through two points, with NumPy's answers where one of them is not finite.
INGOT_INLINE double between(double x, double x0, double x1, double y0, double y1) {
  const double slope = (y1 - y0) / (x1 - x0);
  double y = slope * (x - x0) + y0;
  if (scalar::is_nan(y)) y = slope * (x - x1) + y1;
  return scalar::is_nan(y) && y0 == y1 ? y0 : y;
}

template <class Position, class Value>
struct interp_op {
  using result = promote_t<Value, double>;

  index_t count;
  bitwise<result> left, right;
  bool has_ends;

  template <class X>
  INGOT_INLINE result operator()(X given, const location<1>& xp, const location<1>& fp) const {
    const auto x = detail::convert<double>(given);
    if (x < position(xp, 0)) return has_ends ? left.value : value(fp, 0);
    if (x > position(xp, count - 1)) return has_ends ? right.value : value(fp, count - 1);
    if (scalar::is_nan(x) && count > 1) return detail::convert<result>(x);
    index_t low = 0;
    for (index_t rest = count; rest > 1; rest -= rest / 2) low += position(xp, low + rest / 2) <= x ? rest / 2 : 0;
    const double x0 = position(xp, low);
    if (low == count - 1 || x == x0) return value(fp, low);
    const double x1 = position(xp, low + 1);
    const result y0 = value(fp, low), y1 = value(fp, low + 1);
    if constexpr (is_complex<result>) {
      return {between(x, x0, x1, y0.real(), y1.real()), between(x, x0, x1, y0.imag(), y1.imag())};
    } else {
      return between(x, x0, x1, y0, y1);
    }
  }
  bool operator==(const interp_op&) const = default;

 private:
  static INGOT_INLINE double position(const location<1>& xp, index_t i) {
    return detail::convert<double>(detail::element_in<Position>(xp, i));
  }
  static INGOT_INLINE result value(const location<1>& fp, index_t i) {
    return detail::convert<result>(detail::element_in<Value>(fp, i));
  }
};

template <class X, class Xp, class Fp, class End>
auto interpolated(const X& x, const Xp& xp, const Fp& fp, bool has_ends, End left, End right) {
  static_assert(!is_complex<common_t<X, Xp>>, "Ingot: only the values of interp can be complex, not the positions");
  if (xp.size() != fp.size()) fail<shape_error>("interp: xp has shape ", xp.shape(), " but fp has shape ", fp.shape());
  if (xp.size() == 0) fail<value_error>("interp: there are no points");
  using op = interp_op<value_of<Xp>, value_of<Fp>>;
  return detail::apply_expression<typename op::result>(
      "interp", op{xp.size(), {left}, {right}, has_ends}, detail::operand_node<double>("interp", x),
      detail::location_of(detail::in_memory(xp, x, fp)), detail::location_of(detail::in_memory(fp, x, xp)));
}

/// Horner's rule, from zero as NumPy starts it.
template <class T, class Coefficient>
struct horner_op {
  index_t count;

  template <class X>
  INGOT_INLINE T operator()(X x, const location<1>& p) const {
    T y{};
    for (index_t k = 0; k < count; ++k)
      y = scalar::add(scalar::multiply(y, detail::convert<T>(x)),
                      detail::convert<T>(detail::element_in<Coefficient>(p, k)));
    return y;
  }
  bool operator==(const horner_op&) const = default;
};

template <class T, std::size_t Count>
struct listed_horner_op {
  bitwise<T> p[Count];

  template <class X>
  INGOT_INLINE T operator()(X x) const {
    T y{};
    INGOT_UNROLL
    for (std::size_t k = 0; k < Count; ++k) y = scalar::add(scalar::multiply(y, detail::convert<T>(x)), p[k].value);
    return y;
  }
  bool operator==(const listed_horner_op&) const = default;
};

}  // namespace detail

/// The piecewise linear function through the points `(xp, fp)`, at `x`, in double precision. `xp` must rise. Outside it
/// the result is `left` or `right`, by default the nearest of `fp`. If `xp` or `fp` is an expression, it is stored now.
/// Throws `shape_error` if their lengths differ, and `value_error` if they are empty.
template <detail::operand X, expression Xp, expression Fp, detail::absent... None>
auto interp(const X& x, const Xp& xp, const Fp& fp, None...) {
  return detail::interpolated(x, xp, fp, false, 0.0, 0.0);
}
template <detail::operand X, expression Xp, expression Fp, detail::absent... None>
auto interp(const X& x, const Xp& xp, const Fp& fp, detail::promote_t<detail::value_of<Fp>, double> left,
            detail::promote_t<detail::value_of<Fp>, double> right, None...) {
  return detail::interpolated(x, xp, fp, true, left, right);
}

/// The polynomial with the coefficients `p`, highest power first, at `x`. If `p` is an expression, it is stored now.
template <expression P, detail::operand X, detail::absent... None>
auto polyval(const P& p, const X& x, None...) {
  static_assert(detail::check_numbers<detail::common_t<X>>());
  using result = detail::common_t<P, X>;
  return detail::apply_expression<result>(
      "polyval", detail::horner_op<detail::compute_t<result>, detail::value_of<P>>{p.size()},
      detail::operand_node<result>("polyval", x), detail::location_of(detail::in_memory(p, x)));
}

/// The same with a list, whose type counts as an array's would: `polyval({0.5F, 0.0F, 1.0F}, x)`.
template <detail::host_scalar Coefficient, std::size_t Count, expression X, detail::absent... None>
auto polyval(const Coefficient (&p)[Count], const X& x, None...) {
  static_assert(detail::check_numbers<detail::common_t<X>>());
  using result = detail::promote_t<Coefficient, detail::value_of<X>>;
  detail::listed_horner_op<detail::compute_t<result>, Count> op{};
  for (std::size_t k = 0; k < Count; ++k) op.p[k].value = detail::convert<detail::compute_t<result>>(p[k]);
  return detail::apply_expression<result>("polyval", op, detail::node_of(x));
}

}  // namespace ingot::inline INGOT_ABI
