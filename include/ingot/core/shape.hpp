// Shapes, broadcasting, and the tags that name axes.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <iosfwd>
#include <string>

#include "error.hpp"

namespace ingot::inline INGOT_ABI {

/// One number for each of `N` axes: the extents of an array, or its strides.
template <int N>
class shape {
  static_assert(N >= 0 && N <= max_rank, "Ingot: a rank must be between 0 and 8");
  using storage = std::array<index_t, static_cast<std::size_t>(N)>;

 public:
  /// The number of axes.
  static constexpr int rank = N;

  /// All 0, or from one number for each axis.
  constexpr shape() = default;
  template <std::integral... Extents>
    requires(sizeof...(Extents) == N && N > 0)
  constexpr shape(Extents... extents) : values_{static_cast<index_t>(extents)...} {}
  constexpr shape(const storage& values) : values_(values) {}
  /// From a range of integers, such as a `std::vector`. One of another length throws `shape_error`.
  template <class Range>
    requires requires(const Range& all) { requires std::integral<std::remove_cvref_t<decltype(*std::begin(all))>>; }
  explicit shape(const Range& numbers) {
    index_t count = 0;
    for (const auto number : numbers) {
      if (count < N) values_.data()[count] = static_cast<index_t>(number);
      ++count;
    }
    if (count != N) detail::fail<shape_error>("shape: a range of ", count, " numbers is no shape of rank ", N);
  }

  /// The number of an axis from 0 to `N - 1`, unchecked.
  constexpr index_t& operator[](int axis) { return values_.data()[axis]; }
  constexpr index_t operator[](int axis) const { return values_.data()[axis]; }
  /// For `auto [rows, columns] = a.shape()`.
  template <std::size_t Axis>
  constexpr index_t get() const {
    return std::get<Axis>(values_);
  }
  /// `data`, `begin` and `end` give the numbers as a range.
  constexpr const index_t* data() const { return values_.data(); }
  constexpr const index_t* begin() const { return data(); }
  constexpr const index_t* end() const { return data() + N; }
  /// Whether all the numbers are equal.
  constexpr bool operator==(const shape&) const = default;

  /// The number of elements in an array of this shape.
  constexpr index_t elements() const {
    index_t product = 1;
    for (index_t extent : values_) product *= extent;
    return product;
  }

  /// The shape as Python writes it: `(3, 4)`, `(5,)`, `()`.
  INGOT_COMPACT std::string str() const {
    std::string out = "(";
    for (int a = 0; a < N; ++a) out += detail::text(a > 0 ? ", " : "", (*this)[a]);
    return out + (N == 1 ? ",)" : ")");
  }

  /// Prints `str()`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const shape& s) {
    return out << s.str();
  }

 private:
  storage values_{};
};

template <std::integral... Extents>
shape(Extents...) -> shape<sizeof...(Extents)>;
template <std::size_t N>
shape(std::array<index_t, N>) -> shape<static_cast<int>(N)>;

/// The type of `axis`.
template <int... Axes>
struct axis_t {};

/// Names axes at compile time: `axis<0>`, `axis<0, -1>`. Negative ones count from the end.
template <int... Axes>
inline constexpr axis_t<Axes...> axis{};

namespace detail {

/// Counts a compile-time axis from the front. A bad one becomes 0, so that its message is the only error.
template <int Axis, int N>
constexpr int normal_axis() {
  static_assert(Axis >= -N && Axis < N, "Ingot: this axis is out of range for the operand's rank");
  return Axis < -N || Axis >= N ? 0 : Axis < 0 ? Axis + N : Axis;
}

/// The axes as one bit each.
template <int N, int... Axes>
constexpr unsigned axis_mask() {
  constexpr unsigned mask = (0U | ... | (1U << detail::normal_axis<Axes, N>()));
  static_assert(std::popcount(mask) == sizeof...(Axes), "Ingot: an axis is named twice");
  return mask;
}

INGOT_FN constexpr bool has_bit(unsigned mask, int bit) { return ((mask >> bit) & 1U) != 0; }
INGOT_FN constexpr unsigned low_bits(int count) { return (1U << count) - 1; }

/// As many of the widest elements as 63 bits can address.
inline constexpr index_t most_elements = index_t{1} << 59;

/// Refuses negative extents, and more than `most_elements`. An extent of 0 counts as 1, as it does in the strides.
template <int N>
shape<N> checked(const char* operation, const shape<N>& extents) {
  index_t count = 1;
  for (index_t extent : extents) {
    if (extent < 0) fail<shape_error>(operation, ": shape ", extents, " has a negative extent");
    if (__builtin_mul_overflow(count, extent > 0 ? extent : 1, &count) || count > most_elements) {
      fail<shape_error>(operation, ": shape ", extents, " is past the limit of 2^59 elements");
    }
  }
  return extents;
}

template <int N>
constexpr shape<N> row_major_strides(const shape<N>& extents) {
  shape<N> strides;
  index_t next = 1;
  for (int a = N - 1; a >= 0; --a) {
    strides[a] = next;
    next *= extents[a] > 0 ? extents[a] : 1;
  }
  return strides;
}

template <int N>
constexpr shape<N> filled(index_t value) {
  shape<N> out;
  for (int a = 0; a < N; ++a) out[a] = value;
  return out;
}

/// Whether `from` stretches to exactly `to`. Surplus leading axes must have extent 1.
template <int M, int N>
constexpr bool broadcasts_to(const shape<M>& from, const shape<N>& to) {
  for (int a = 0; a < M; ++a) {
    if (from[a] != 1 && (a + N < M || from[a] != to[a + N - M])) return false;
  }
  return true;
}

/// Stretches the axes of extent 1 in `result` to `operand`'s, and says whether the others agree.
template <int N, int M>
constexpr bool stretch(shape<N>& result, const shape<M>& operand) {
  bool agree = true;
  for (int a = 0; a < M; ++a) {
    index_t& extent = result[a + N - M];
    if (extent == 1) extent = operand[a];
    agree = agree && (operand[a] == 1 || operand[a] == extent);
  }
  return agree;
}

template <int... M>
[[noreturn, gnu::noinline, gnu::cold]] void fail_to_broadcast(const char* operation, const shape<M>&... operands) {
  std::string list;
  int left = sizeof...(M);
  ((--left, list += operands.str() + (left > 1 ? ", " : left == 1 ? " and " : "")), ...);
  fail<shape_error>(operation, ": shapes ", list, " do not broadcast");
}

/// The shape to which all the operands broadcast.
template <int N, int... M>
shape<N> broadcast(const char* operation, const shape<M>&... operands) {
  shape<N> result = detail::filled<N>(1);
  if (!(detail::stretch(result, operands) && ...)) detail::fail_to_broadcast(operation, operands...);
  if constexpr (N > 1) detail::checked(operation, result);
  return result;
}

/// Fills in the one extent that may be -1, so that `wanted` holds as many elements as `from`.
template <int M, int N>
shape<M> resolve_reshape(const shape<N>& from, const shape<M>& wanted) {
  shape<M> result = wanted;
  int open = -1;
  for (int a = 0; a < M && open < 0; ++a) {
    if (wanted[a] == -1) result[open = a] = 1;
  }
  const index_t known = detail::checked("reshape", result).elements();
  if (open >= 0 && known > 0) result[open] = from.elements() / known;
  if (result.elements() != from.elements() || (open >= 0 && known == 0)) {
    fail<shape_error>("reshape: the ", from.elements(), " elements of shape ", from, " do not fill shape ", wanted);
  }
  return result;
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings look for these.
template <int N>
struct std::tuple_size<ingot::shape<N>> : std::integral_constant<std::size_t, N> {};
template <std::size_t Axis, int N>
struct std::tuple_element<Axis, ingot::shape<N>> : std::type_identity<ingot::index_t> {};
// NOLINTEND(bugprone-std-namespace-modification)
