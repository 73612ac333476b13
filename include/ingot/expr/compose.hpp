// Larger nodes from smaller ones: a function of several, a view of one, or its reduction.
#pragma once

#include "nodes.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Op>
struct operation_in : std::type_identity<Op> {
  static constexpr int keepers = 0;
};
template <class Op>
struct operation_in<keeping<Op>> : std::type_identity<Op> {
  static constexpr int keepers = 1;
};

/// The formula of a step on some nodes, and the way to fill it in. Named terms are copied at each use, so a tape that
/// may hold some is boxed sooner. What holds a box is boxed too, which makes a long term one pointer.
template <class Traits, class Step, int StepKeepers, class... Args>
struct step_on {
  using graph = typename graph_then<Step, typename graphs_together<typename Args::graph...>::type>::type;
  static constexpr int words = (1 + Step::facts.words) + (0 + ... + Args::words);
  static constexpr int keepers = (StepKeepers + ... + Args::keepers);
  static constexpr int boxed_words = words > (has_terms<graph> ? 128 : 320) ||
                                             ((Args::words == 2 && Args::keepers == 1) || ...)
                                         ? words
                                         : 0;
  using values =
      typename recorded_of<Traits, number<boxed_words != 0 ? 2 : words>, number<boxed_words != 0 ? 1 : keepers>>::type;
  using node = typename formula_of<values, graph>::type;
};

template <int BoxedWords, int Keepers, class Tape>
tape_writer begin_tape(Tape& out, const step_facts& step) {
  if constexpr (BoxedWords != 0) {
    tape_writer writer(out, BoxedWords, Keepers);
    writer.begin(step);
    return writer;
  } else {
    tape_writer writer(out);
    writer.begin(step);
    return writer;
  }
}

template <class... Traits>
struct broadcast_extents {
  static constexpr int rank = largest(0, Traits::rank...);
  static constexpr shape<rank> fixed = [] {
    shape<rank> out = detail::filled<rank>(1);
    const auto merge = [&](const auto& operand) {
      for (int a = 0; a < operand.rank; ++a) {
        index_t& extent = out[a + rank - operand.rank];
        if (operand[a] != 1 && (extent == 1 || extent == unknown)) extent = operand[a];
      }
    };
    (merge(Traits::fixed), ...);
    return out;
  }();
};

template <class T, class Op, class... Traits>
struct application {
  using traits = traits_from<T, typename common_space<typename Traits::space...>::type, broadcast_extents<Traits...>>;
  static constexpr bool product = std::is_floating_point_v<compute_t<T>> && requires { requires Op::multiplies; } &&
                                  (std::is_same_v<compute_t<typename Traits::value_type>, compute_t<T>> && ...);
  using step = apply_step<Op, compute_t<T>, sizeof...(Traits), product>;
};

/// The traits and the step are spelled out, for the reason that graph.hpp gives.
template <class Traits, class Step, int Keepers, class... Args>
struct spelled_apply;
template <class V, class Space, index_t... Fixed, class Op, class T, int Arity, bool Product, int Keepers,
          class... Args>
struct spelled_apply<node_traits<V, Space, Fixed...>, apply_step<Op, T, Arity, Product>, Keepers, Args...>
    : step_on<node_traits<V, Space, Fixed...>, apply_step<Op, T, Arity, Product>, Keepers, Args...> {
  using step = apply_step<Op, T, Arity, Product>;
};

template <class T, class Op, class... Args>
using apply_on =
    spelled_apply<typename application<T, typename operation_in<Op>::type, typename Args::traits...>::traits,
                  typename application<T, typename operation_in<Op>::type, typename Args::traits...>::step,
                  operation_in<Op>::keepers, Args...>;

/// A scalar function of some nodes. Throws `shape_error` in the name of `operation` unless they broadcast together.
template <class T, class Op, class... Args>
auto make_apply(const char* operation, const Op& op, Args&&... args) {
  using made = apply_on<T, Op, std::remove_cvref_t<Args>...>;
  typename made::node node(detail::broadcast<made::node::rank>(operation, args.extents()...));
  tape_writer out = detail::begin_tape<made::boxed_words, made::keepers>(node.values, made::step::facts);
  out.put_object(op);
  (detail::write_node(out, static_cast<Args&&>(args)), ...);
  return node;
}

/// A view whose type knows the extents `Fixed`.
template <mask_list Follows, unsigned Whole, index_t... Fixed, class Arg, int N, int M>
auto make_fixed_view(Arg arg, const affine_map<N, M>& map) {
  using traits = node_traits<typename Arg::value_type, typename Arg::space, Fixed...>;
  constexpr bool shifts = [] {
    bool found = false;
    for (int a = 0; a < N; ++a) found = found || (mask_at(Follows, a) & Whole) == 0;
    return found;
  }();
  using step = view_step<N, M, Follows, detail::varying_axes(traits::fixed), Whole, shifts, ((Fixed > 1) || ...)>;
  using made = step_on<traits, step, 0, Arg>;
  typename made::node node(map.extents);
  tape_writer out = detail::begin_tape<made::boxed_words, made::keepers>(node.values, step::facts);
  out.put(map.extents);
  out.put(map.origin);
  for (const shape<M>& row : map.steps) out.put(row);
  detail::write_node(out, std::move(arg));
  return node;
}

template <class Traits, mask_list Follows, unsigned Whole, unsigned Unit>
constexpr index_t fixed_through(int r) {
  for (int a = 0; a < Traits::rank; ++a) {
    if (has_bit(Whole & mask_at(Follows, a), r)) return Traits::fixed[a];
  }
  return has_bit(Unit, r) ? 1 : unknown;
}

template <class Arg, int N, int M, mask_list Follows, unsigned Whole, unsigned Unit, int... R>
auto make_view(Arg arg, const axis_map<N, M, Follows, Whole, Unit>& map, indices<R...>) {
  return detail::make_fixed_view<Follows, Whole,
                                 detail::fixed_through<typename Arg::traits, Follows, Whole, Unit>(R)...>(
      std::move(arg), map);
}

template <class Arg, int N, int M, mask_list Follows, unsigned Whole, unsigned Unit>
auto make_view(Arg arg, const axis_map<N, M, Follows, Whole, Unit>& map) {
  return detail::make_view(std::move(arg), map, indices_below<M>{});
}

/// The extents of the axes in a mask.
template <unsigned Axes, int N>
constexpr auto extents_among(const shape<N>& all) {
  shape<std::popcount(Axes & low_bits(N))> out;
  for (int a = 0, k = 0; a < N; ++a) {
    if (has_bit(Axes, a)) out[k++] = all[a];
  }
  return out;
}

template <class Traits, unsigned Axes>
struct reduced_extents {
  static constexpr auto fixed = detail::extents_among<~Axes>(Traits::fixed);
  static constexpr index_t count = [] {
    index_t product = 1;
    for (index_t extent : detail::extents_among<Axes>(Traits::fixed))
      product = extent == unknown || product == unknown ? unknown : product * extent;
    return product;
  }();
};

/// Whether a reducer's result is one of its floating-point inputs, which must then have the same bits wherever they are
/// used.
template <class Reducer, class Input>
inline constexpr bool pins_bits = !std::is_integral_v<Input> && !std::is_same_v<typename Reducer::value_type, bool> &&
                                  requires { requires Reducer::selects; };

template <unsigned Axes, class Op, class Arg>
auto make_local_reduction(const Op& op, Arg arg) {
  using reducer = typename operation_in<Op>::type;
  using left = reduced_extents<typename Arg::traits, Axes>;
  using step = reduce_step<reducer, Arg::rank, Axes, left::count, detail::short_extents(left::fixed),
                           pins_bits<reducer, typename Arg::value_type>>;
  using made = step_on<traits_from<typename reducer::value_type, typename Arg::space, left>, step,
                       operation_in<Op>::keepers, Arg>;
  typename made::node node(detail::extents_among<~Axes>(arg.extents()));
  tape_writer out = detail::begin_tape<made::boxed_words, made::keepers>(node.values, step::facts);
  out.put(arg.extents());
  out.put_object(op);
  detail::write_node(out, std::move(arg));
  return node;
}

template <unsigned Axes, class Op, class Arg>
auto make_reduction(const Op& op, Arg arg) {
  if constexpr (space_facts<typename Arg::space>::split && has_bit(Axes, 0)) {
    return Arg::space::template reduce<Axes>(op, std::move(arg));
  } else {
    return detail::make_local_reduction<Axes>(op, std::move(arg));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
