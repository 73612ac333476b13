// Joining a fixed number of operands, lazily. array/join.hpp joins a list whose length is known only at run time.
#pragma once

#include "function.hpp"
#include "gather.hpp"
#include "rearrange.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Lengthens `joined` by one more part, or throws `shape_error`. Returns where that part starts.
template <int N>
index_t append_part(const char* operation, shape<N>& joined, const shape<N>& first, const shape<N>& part, int along) {
  for (int a = 0; a < N; ++a) {
    if (a != along && part[a] != first[a])
      fail<shape_error>(operation, ": shapes ", first, " and ", part, " differ on axis ", a, ", which is not joined");
  }
  joined[along] += part[along];
  return detail::checked(operation, joined)[along] - part[along];
}

/// An index within one part, which is negative outside it.
struct within_part_op {
  index_t start, end;

  INGOT_INLINE index_t operator()(index_t i) const { return i < end ? i - start : -1; }
  /// The mask shows the compiler that one comparison gives the sign.
  INGOT_INLINE int index32(int i) const {
    const unsigned within = static_cast<unsigned>(i) - static_cast<unsigned>(start);
    return within < static_cast<unsigned>(end - start) ? static_cast<int>(within & 0x7FFFFFFFU) : -1;
  }
  ramp ramp_from(index_t i) const { return i < end ? ramp{(i < start ? start : end) - i, 1} : ramp{ramp::endless, 0}; }
  bool operator==(const within_part_op&) const = default;
};

/// The one value of the parts that is not all zero bits.
template <class T, bool Stacks>
struct merge_parts_op {
  static constexpr bool stacks = Stacks;

  template <class... Values>
  INGOT_INLINE T operator()(Values... values) const {
    word bits[sizeof(T) / sizeof(word)]{};
    (add(bits, detail::convert<T>(values)), ...);
    T merged;
    std::memcpy(static_cast<void*>(&merged), bits, sizeof(T));
    return merged;
  }

 private:
  using word = word_for<sizeof(T)>;

  static INGOT_INLINE void add(word* bits, T value) {
    word own[sizeof(T) / sizeof(word)];
    std::memcpy(own, static_cast<const void*>(&value), sizeof(T));
    INGOT_UNROLL
    for (std::size_t k = 0; k < sizeof(T) / sizeof(word); ++k) bits[k] |= own[k];
  }
};

/// Each part is a gather that is zero outside its place, and that a vector computes only if it reaches into that.
template <bool Stack, int Axis, int... K, class First, class... Rest>
auto concatenated(const char* operation, indices<K...>, const First& first, const Rest&... rest) {
  constexpr int n = First::rank;
  static_assert(((Rest::rank == n) && ...), "Ingot: the operands to join must all have the same rank");
  constexpr int a = detail::normal_axis<Axis, n>();
  using result = common_t<First, Rest...>;
  shape<n> joined = first.shape();
  [[maybe_unused]] const index_t starts[] = {0,
                                             detail::append_part(operation, joined, first.shape(), rest.shape(), a)...};
  const auto position = detail::coordinate<a>(joined);
  const auto placed = [&](index_t start, const auto& part) {
    const auto along = detail::make_apply<index_t>(operation, within_part_op{start, start + part.shape()[a]}, position);
    return detail::node_of(
        detail::gather_along<a, true>(joined, detail::node_of(part), along, indices_below<n>{}, start));
  };
  constexpr bool stacks = Stack && sizeof...(Rest) > 0 && (std::is_same_v<value_of<First>, value_of<Rest>> && ...);
  return detail::apply_expression<result>(operation, merge_parts_op<compute_t<result>, stacks>{}, placed(0, first),
                                          placed(starts[K + 1], rest)...);
}

template <bool Stack, int Axis, class... E>
auto join_parts(const E&... parts) {
  constexpr indices_below<sizeof...(E) - 1> later;
  if constexpr (Stack) {
    return detail::concatenated<true, Axis>("stack", later, ingot::expand_dims(parts, axis<Axis>)...);
  } else {
    return detail::concatenated<false, Axis>("concatenate", later, parts...);
  }
}

template <class Last>
inline constexpr int joined_axis = 0;
template <int Axis>
inline constexpr int joined_axis<axis_t<Axis>> = Axis;

/// Tells the operands from the axis that may follow them.
template <bool Stack, class... X>
auto join_arguments(const X&... x) {
  using last = type_at<sizeof...(X) - 1, type_list<X...>>;
  constexpr int count = (0 + ... + expression<X>);
  static_assert(count == sizeof...(X) - (std::is_same_v<last, axis_t<joined_axis<last>>> ? 1 : 0),
                "Ingot: the operands to join are arrays, views or expressions, and only one axis<k> may follow them");
  const record<const X*...> all{{&x}...};
  return [&]<int... K>(indices<K...>) {
    return detail::join_parts<Stack, joined_axis<last>>(*detail::field_at<K>(all)...);
  }(indices_below<count>{});
}

}  // namespace detail

/// Joins operands end to end along an axis, by default the first: `concatenate(a, b, c, axis<1>)`. Their types promote.
/// Throws `shape_error` if another extent differs.
template <expression First, class... Rest>
auto concatenate(const First& first, const Rest&... rest) {
  return detail::join_arguments<false>(first, rest...);
}

/// Joins operands of one shape along a new axis, by default the first: `stack(x, y, z, axis<-1>)`.
template <expression First, class... Rest>
auto stack(const First& first, const Rest&... rest) {
  return detail::join_arguments<true>(first, rest...);
}

}  // namespace ingot::inline INGOT_ABI
