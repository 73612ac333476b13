// Nodes: an array, a constant, an index, or a formula of them.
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
struct formula_of {
  using type = formula<Recorded, Graph>;
};
template <class T, class Space, index_t... Fixed, int Words, int Keepers, class Root, class Terms, int N>
struct formula_of<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, graph<Root, Terms, N>> {
  using type = formula<recorded<node_traits<T, Space, Fixed...>, Words, Keepers>, graph<Root, Terms, N>>;
  // Named only so that nvcc first meets it in this spelling.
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
