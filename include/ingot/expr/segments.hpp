// The option that makes a reduction fold runs of rows, and the step that it then becomes.
#pragma once

#include "expression.hpp"

namespace ingot::inline INGOT_ABI {

/// What `segments` returns. Like an expression it owns its operand, and serves any number of reductions.
template <class Offsets>
class segments_t {
  friend struct detail::internals;
  segments_t(Offsets&& offsets, detail::internals) : node_(std::move(offsets)) {}

  Offsets node_;
};

/// In place of an axis, gives a reduction a result for each *segment* `s`: rows `offsets[s]` up to `offsets[s + 1]` of
/// axis 0, as in CSR. An empty one gives what no values do, and indices count from the start of the axis. Throws
/// `shape_error` if there is no offset. Offsets that fall or lie outside the axis, and an empty segment where a value
/// must be picked, surface as `index_error` no later than the next wait.
template <expression E, detail::absent... None>
[[nodiscard]] auto segments(const E& offsets, None...) {
  static_assert(E::rank == 1 && detail::is_integer<detail::value_of<E>>,
                "Ingot: the offsets of segments are integers of rank 1");
  if (offsets.size() == 0)
    detail::fail<shape_error>("segments: there are no offsets; they must be one more than the segments");
  using node = typename E::node_type;
  return detail::internals::make<segments_t<node>>(node(detail::node_in(offsets)));
}

namespace detail {

template <class Option>
inline constexpr bool is_segments = false;
template <class Offsets>
inline constexpr bool is_segments<segments_t<Offsets>> = true;

/// The node of the offsets among a reduction's options.
template <class First, class... Rest>
auto offsets_among([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (is_segments<First>) {
    return internals::node(first);
  } else {
    return detail::offsets_among(rest...);
  }
}

template <bool RefusesEmpty, class Op, class Arg, class Offsets>
auto make_segmented(const Op& op, Arg arg, Offsets offsets) {
  using reducer = typename operation_in<Op>::type;
  constexpr int n = Arg::rank;
  using step = segments_step<reducer, n, RefusesEmpty, pins_bits<reducer, typename Arg::value_type>>;
  using space = typename common_space<typename Arg::space, typename Offsets::space>::type;
  using made = step_on<traits_from<typename reducer::value_type, space, open_extents<n, low_bits(n)>>, step,
                       operation_in<Op>::keepers, Arg, Offsets>;
  shape<n> extents = arg.extents();
  const shape<1> rows{std::exchange(extents[0], offsets.extents()[0] - 1)};
  typename made::node node(detail::checked(reducer::name, extents));
  tape_writer out = detail::begin_tape<made::boxed_words, made::keepers>(node.values, step::facts);
  out.put(extents);
  out.put(rows);
  out.put_object(op);
  detail::write_node(out, std::move(arg));
  detail::write_node(out, std::move(offsets));
  return detail::as_expression(std::move(node));
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
