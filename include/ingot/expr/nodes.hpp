// Nodes: an array, a constant, an index, or a formula of them, and the functions that make larger ones.
//
// A node has `traits`, a `graph` of its steps, `extents()`, and a tape of some `words` and `keepers`, which
// `write_node` adds to another.
#pragma once

#include "graph.hpp"
#include "tape.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// `Fixed` are the extents that types know, with `unknown` for the others.
template <class T, class Space, index_t... Fixed>
struct node_traits {
  using traits = node_traits;
  using value_type = T;
  using space = Space;
  static constexpr int rank = sizeof...(Fixed);
  static constexpr shape<rank> fixed{Fixed...};
};

template <class T, class Space, class Source, int... A>
node_traits<T, Space, Source::fixed[A]...> traits_with(indices<A...>);

/// The traits with the extents in `Source::fixed`.
template <class T, class Space, class Source>
using traits_from = decltype(detail::traits_with<T, Space, Source>(indices_below<Source::fixed.rank>{}));

/// Unknown along `Axes`, and 1 along the others.
template <int N, unsigned Axes>
struct open_extents {
  static constexpr shape<N> fixed = [] {
    shape<N> out;
    for (int a = 0; a < N; ++a) out[a] = has_bit(Axes, a) ? unknown : 1;
    return out;
  }();
};

template <int N>
constexpr unsigned varying_axes(const shape<N>& fixed) {
  unsigned mask = 0;
  for (int a = 0; a < N; ++a) mask |= fixed[a] != 1 ? 1U << a : 0;
  return mask;
}

/// The known extents from 2 to 4, for the last axes of a shape of some rank.
template <int N>
constexpr mask_list short_extents(const shape<N>& fixed, int rank = N) {
  mask_list list = 0;
  for (int a = 0; a < N; ++a)
    list |= mask_for(a + rank - N, fixed[a] >= 2 && fixed[a] <= 4 ? static_cast<unsigned>(fixed[a]) : 0);
  return list;
}

template <class T, int N, class Space>
struct leaf_node : traits_from<T, Space, open_extents<N, low_bits(N)>> {
  using graph = graph_of_step<leaf_step<T, N>>;
  static constexpr int words = 4 + 2 * N, keepers = 1;

  strided<T, N> ref;

  leaf_node() = default;
  leaf_node(strided<T, N> elements) : ref(std::move(elements)) {}
  const shape<N>& extents() const { return ref.extents; }
};

template <class T, int N, class Space>
struct dense_leaf_node : leaf_node<T, N, Space> {
  using graph = graph_of_step<dense_leaf_step<T, N>>;

  explicit dense_leaf_node(const leaf_node<T, N, Space>& leaf) : leaf_node<T, N, Space>(leaf) {}
};

/// The same, where it is.
template <class T, int N, class Space>
struct borrowed_dense_leaf : leaf_node<T, N, Space>::traits {
  using graph = typename dense_leaf_node<T, N, Space>::graph;
  static constexpr int words = leaf_node<T, N, Space>::words, keepers = 1;

  const strided<T, N>& ref;

  explicit borrowed_dense_leaf(const leaf_node<T, N, Space>& leaf) : ref(leaf.ref) {}
  const shape<N>& extents() const { return ref.extents; }
};

template <class T>
struct scalar_node : node_traits<T, any_space> {
  using graph = graph_of_step<constant_step<compute_t<T>>>;
  static constexpr int words = 1 + words_for(sizeof(compute_t<T>)), keepers = 0;

  compute_t<T> constant;

  explicit scalar_node(compute_t<T> value = {}) : constant(value) {}
  shape<0> extents() const { return {}; }
};

template <int N, unsigned Axes>
struct index_node : traits_from<index_t, any_space, open_extents<N, Axes>> {
  using graph = graph_of_step<index_step<N, Axes>>;
  static constexpr int words = 1 + N, keepers = 0;

  shape<N> counted;

  explicit index_node(const shape<N>& all) {
    for (int a = 0; a < N; ++a) counted[a] = has_bit(Axes, a) ? all[a] : 1;
  }
  const shape<N>& extents() const { return counted; }
};

/// All of a formula but its graph, so that little code depends on that.
template <class Traits, int Words, int Keepers>
struct recorded : Traits {
  static constexpr int words = Words, keepers = Keepers;

  shape<Traits::rank> common;
  tape<Words, Keepers> values;

  explicit recorded(const shape<Traits::rank>& extents) : common(extents) {}
  const shape<Traits::rank>& extents() const { return common; }
};

template <class Recorded, class Graph>
struct formula : Recorded {
  using values_type = Recorded;
  using graph = Graph;
  using Recorded::Recorded;
  explicit formula(Recorded own) : Recorded(std::move(own)) {}
};

template <class Node>
class lazy_expression;

// These two are spelled out, for the reason that graph.hpp gives.
template <class Traits, class Words, class Keepers>
struct recorded_of;
template <class Traits, std::size_t Words, std::size_t Keepers>
struct recorded_of<Traits, char[Words], char[Keepers]> {
  using type = recorded<Traits, Words - 1, Keepers - 1>;
};

template <class Recorded, class Graph>
struct formula_of;
template <class T, class Space, index_t... Fixed, int Words, int Keepers>
struct formula_of<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, too_large> {
  using type = formula<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, too_large>;
  using lazy = lazy_expression<formula<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, too_large>>;
};
template <class T, class Space, index_t... Fixed, int Words, int Keepers, class Root, class Terms, int N>
struct formula_of<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, graph<Root, Terms, N>> {
  using type = formula<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, graph<Root, Terms, N>>;
  using lazy =
      lazy_expression<formula<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, graph<Root, Terms, N>>>;
};

template <class Recorded>
struct recorded_elsewhere : Recorded::traits {
  static constexpr int words = Recorded::words, keepers = Recorded::keepers;

  const Recorded& term;

  explicit recorded_elsewhere(const Recorded& named) : term(named) {}
  const auto& extents() const { return term.common; }
};

/// A formula that stays where it is.
template <class Recorded, class Graph>
struct borrowed_node : recorded_elsewhere<Recorded> {
  using graph = Graph;
  using recorded_elsewhere<Recorded>::recorded_elsewhere;
};

/// A formula that gives up its tape when that is written.
template <class Recorded, class Graph>
struct expiring_node : recorded_elsewhere<Recorded> {
  using graph = Graph;

  Recorded& own;

  explicit expiring_node(Recorded& temporary) : recorded_elsewhere<Recorded>(temporary), own(temporary) {}
};

template <class Node>
inline constexpr bool is_leaf = false;
template <class T, int N, class Space>
inline constexpr bool is_leaf<leaf_node<T, N, Space>> = true;
template <class T, int N, class Space>
inline constexpr bool is_leaf<dense_leaf_node<T, N, Space>> = true;
template <class T, int N, class Space>
inline constexpr bool is_leaf<borrowed_dense_leaf<T, N, Space>> = true;

template <class T, int N>
void write_leaf(tape_writer& out, const strided<T, N>& ref, const step_facts& step = leaf_step<T, N>::facts) {
  out.put_leaf(step, ref.owner, ref.data, ref.extents.data(), ref.strides.data());
}
template <class T, int N, class Space>
void write_node(tape_writer& out, const leaf_node<T, N, Space>& node) {
  detail::write_leaf(out, node.ref);
}
template <class T, int N, class Place>
void write_node(tape_writer& out, const leaf_node<T, N, across<Place, true>>& node) {
  detail::write_leaf(out, node.ref, split_leaf_facts<T, N>);
}
template <class T, int N, class Space>
void write_node(tape_writer& out, const borrowed_dense_leaf<T, N, Space>& node) {
  detail::write_leaf(out, node.ref);
}
template <class T>
void write_node(tape_writer& out, const scalar_node<T>& node) {
  out.begin(constant_step<compute_t<T>>::facts);
  out.put_object(node.constant);
}
template <int N, unsigned Axes>
void write_node(tape_writer& out, const index_node<N, Axes>& node) {
  out.begin(index_step<N, Axes>::facts);
  out.put(node.counted);
}
template <class Traits, int Words, int Keepers>
void write_node(tape_writer& out, const recorded<Traits, Words, Keepers>& node) {
  out.put_tape(node.values);
}
template <class Traits, int Words, int Keepers>
void write_node(tape_writer& out, recorded<Traits, Words, Keepers>&& node) {
  out.put_tape(std::move(node.values));
}
template <class Recorded>
void write_node(tape_writer& out, const recorded_elsewhere<Recorded>& node) {
  out.put_tape(node.term.values);
}

template <class Recorded, class Graph>
void write_node(tape_writer& out, const expiring_node<Recorded, Graph>& node) {
  out.put_tape(std::move(node.own.values));
}

/// Finds the device of a node's arrays. `device` stays as it is if there are none.
template <class Node>
void find_device([[maybe_unused]] const Node& node, [[maybe_unused]] int& device) {
  if constexpr (is_leaf<Node>) {
    note_device(node.ref.device(), device);
  } else if constexpr (requires { node.values; }) {
    note_device(node.values.device, device);
    note_device(node.values.other_device, device);
  } else if constexpr (requires { node.term; }) {
    detail::find_device(node.term, device);
  }
}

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
  using lazy = typename formula_of<values, graph>::lazy;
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

template <class T, class Op, class... Args>
struct apply_on : step_on<typename application<T, typename operation_in<Op>::type, typename Args::traits...>::traits,
                          typename application<T, typename operation_in<Op>::type, typename Args::traits...>::step,
                          operation_in<Op>::keepers, Args...> {
  using step = typename application<T, typename operation_in<Op>::type, typename Args::traits...>::step;
};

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

/// A node's tape: its own, or one that is written now.
template <class Node>
decltype(auto) tape_of(const Node& node) {
  if constexpr (requires { node.values; }) {
    return (node.values);
  } else if constexpr (requires { node.term; }) {
    return (node.term.values);
  } else {
    tape<Node::words, Node::keepers> values;
    tape_writer out(values);
    detail::write_node(out, node);
    return values;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
