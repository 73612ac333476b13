// Expressions that hold no memory: constants, ranges and the identity matrix.
#pragma once

#include "operators.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A function of each element's row-major position.
template <class T, class Op, int N>
auto generate(const char* name, Op op, const shape<N>& extents) {
  static_assert(is_number<T>,
                "Ingot: a generator needs a type of number: bool, an integer, a floating-point or a complex type");
  return detail::apply_expression<T>(name, op, index_node<N, low_bits(N)>(detail::checked(name, extents)));
}

/// `first + i * step`, rounded as NumPy rounds it.
template <class T>
struct arange_op {
  bitwise<compute_t<T>> first, step;

  INGOT_INLINE compute_t<T> operator()(index_t i) const {
    return cast_op<T>{}(
        scalar::add_alone(first.value, scalar::multiply_alone(detail::convert<compute_t<T>>(i), step.value)));
  }
  bool operator==(const arange_op&) const = default;
};

template <class T>
struct linspace_op {
  using wide = promote_t<T, double>;

  bitwise<wide> start, step, stop;
  index_t last;
  bool underflows;  // The step would round to 0, so `step` is the whole distance, and the position a fraction of it.

  INGOT_INLINE compute_t<T> operator()(index_t i) const {
    auto steps = static_cast<double>(i);
    if (underflows) steps /= static_cast<double>(last);
    wide x = scalar::add_alone(scalar::multiply_alone(detail::convert<wide>(steps), step.value), start.value);
    if (i == last) x = stop.value;
    if constexpr (is_integer<T>) x = std::floor(x);
    return cast_op<T>{}(x);
  }
  bool operator==(const linspace_op&) const = default;
};

template <class T>
struct eye_op {
  index_t offset;

  INGOT_INLINE compute_t<T> operator()(index_t row, index_t column) const {
    return cast_op<T>{}(column - row == offset);
  }
  bool operator==(const eye_op&) const = default;
};

__extension__ using int128 = __int128;

template <class Number>
index_t range_length(Number start, Number stop, Number step) {
  if (step == 0) fail<value_error>("arange: the step cannot be 0");
  Number length = 0;
  if constexpr (std::is_floating_point_v<Number>) {
    length = std::ceil((stop - start) / step);
    if (std::isnan(length)) fail<value_error>("arange: the length is not a number");
  } else {
    length = (stop - start + step + (step > 0 ? -1 : 1)) / step;
  }
  if (length > static_cast<Number>(most_elements))
    fail<shape_error>("arange: the length is past the limit of 2^59 elements");
  return length > 0 ? static_cast<index_t>(length) : 0;
}

}  // namespace detail

/// A lazy constant of some shape. An integer that does not fit `T` throws `value_error`.
template <class T, detail::host_value Value, int N>
auto full(Value value, const shape<N>& extents) {
  static_assert(detail::check_element<T>());
  static_cast<void>(detail::scalar_as<T>("full", value));
  const detail::scalar_node<T> constant(detail::cast_op<T>{}(value));
  return detail::as_expression(
      detail::make_view(constant, detail::broadcast_map(shape<0>{}, detail::checked("full", extents))));
}
template <class T, detail::host_value Value, std::integral... Extents>
auto full(Value value, Extents... extents) {
  return ingot::full<T>(value, shape<sizeof...(Extents)>(extents...));
}

/// `zeros` and `ones` are `full` with 0 and 1. They take a `shape` or the extents themselves. For a type of your own,
/// `zeros` has every bit 0.
template <class T, class... Extents>
auto zeros(const Extents&... extents) {
  return ingot::full<T>(detail::zero_for<T>{}, extents...);
}
template <class T, class... Extents>
auto ones(const Extents&... extents) {
  return ingot::full<T>(true, extents...);
}

/// `start`, `start + step` and so on, up to but without `stop`. A step of 0 throws `value_error`.
template <class T, detail::host_scalar Start, detail::host_scalar Stop, detail::host_scalar Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
  constexpr bool whole = std::is_integral_v<Start> && std::is_integral_v<Stop> && std::is_integral_v<Step>;
  using number = std::conditional_t<whole, detail::int128, double>;
  const auto from = detail::convert<number>(start);
  const auto by = detail::convert<number>(step);
  const index_t length = detail::range_length(from, detail::convert<number>(stop), by);
  // Like NumPy, step by the difference of the first two elements as they are stored.
  using exact = std::conditional_t<whole && std::is_integral_v<T>, std::uint64_t, double>;
  const auto first = detail::cast_op<T>{}(static_cast<exact>(from));
  const auto second = detail::cast_op<T>{}(static_cast<exact>(from + by));
  return detail::generate<T>(
      "arange",
      detail::arange_op<T>{{first}, {length > 1 ? detail::scalar::subtract(second, first) : decltype(first){}}},
      shape{length});
}
template <class T, detail::host_scalar Stop>
auto arange(Stop stop) {
  return ingot::arange<T>(0, stop);
}

/// `count` evenly spaced values from `start` to `stop`, which is the last of them if `endpoint`.
template <class T>
auto linspace(detail::promote_t<T, double> start, detail::promote_t<T, double> stop, index_t count,
              bool endpoint = true) {
  using wide = decltype(start);
  const shape<1> extents = detail::checked("linspace", shape{count});
  const index_t gaps = endpoint ? count - 1 : count;
  const wide step = gaps > 0 ? (stop - start) / static_cast<double>(gaps) : wide{};
  const bool underflows = gaps > 0 && step == wide{} && stop != start;
  return detail::generate<T>(
      "linspace",
      detail::linspace_op<T>{{start}, {underflows ? stop - start : step}, {stop}, gaps > 0 ? gaps : -1, underflows},
      extents);
}

/// Ones on the diagonal that lies `offset` above the main one, and zeros elsewhere.
template <class T>
auto eye(index_t rows, index_t columns, index_t offset = 0) {
  const shape<2> extents = detail::checked("eye", shape{rows, columns});
  return detail::apply_expression<T>("eye", detail::eye_op<T>{offset}, detail::index_node<2, 1>(extents),
                                     detail::index_node<2, 2>(extents));
}
template <class T>
auto eye(index_t n) {
  return ingot::eye<T>(n, n);
}

}  // namespace ingot::inline INGOT_ABI
