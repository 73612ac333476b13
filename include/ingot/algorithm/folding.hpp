// Formulas such as `sqrt(sum(square(a - b), axis<2>))` as functions of a position, in which the thread that wants an
// element folds its reductions itself. A plain reader would have them evaluated into memory first.
#pragma once

#include "../graph/values.hpp"
#include "job.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <int N>
using point = position<scalar_style, N>;

/// A bound function of some rank, at the last coordinates of several points. A thread asks for several at once, so that
/// they share a reduction's loop and have their loads in flight together.
template <class Bound, int Rank>
struct pointwise {
  using type = typename Bound::type;

  Bound function;

  template <int N, int C>
  INGOT_INLINE pack<type, 1, C> operator()([[maybe_unused]] const point<N> (&at)[C]) const {
    pack<type, 1, C> out;
    INGOT_UNROLL
    for (int c = 0; c < C; ++c) {
      point<Rank> own;
      if constexpr (Rank > 0) {
        INGOT_UNROLL
        for (int a = 0; a < Rank; ++a) own.coordinate[a] = at[c].coordinate[a + N - Rank];
      }
      out.value[0][c] = function(own);
    }
    return out;
  }
};

// NOLINTBEGIN(misc-no-recursion)
/// The kind of a node if it is a reduction with a result for each element of the whole formula, or a scalar function
/// or a term on the way to one. Any other node is a `leaf`: a plain reader gives its values.
template <class Graph>
constexpr step_kind folded_kind(int n) {
  constexpr int largest_tree = 200;  // Terms get their code at each use.
  const auto& found = structure_of<Graph>::table;
  const structure_node& root = found.nodes[found.roots[0]];
  const structure_node& node = found.nodes[n];
  const step_facts& step = *found.steps[node.step].facts;
  if (root.tree_size > largest_tree || node.rank != root.rank || node.varying != root.varying) return step_kind::leaf;
  if (step.kind == step_kind::reduce && step.arity == 1) return step.kind;
  if (step.kind == step_kind::term || (step.kind == step_kind::apply && !step.can_fault)) {
    for (int a = 0; a < step.arity; ++a) {
      if (detail::folded_kind<Graph>(found.args[node.first_arg + a]) != step_kind::leaf) return step.kind;
    }
  }
  return step_kind::leaf;
}
// NOLINTEND(misc-no-recursion)

template <class Backend, class Graph, int Node>
struct graph_node {
  using structure = structure_of<Graph>;
  static constexpr structure_node facts = structure::table.nodes[Node];
  static constexpr int rank = facts.rank;
  using step = typename structure::template step<facts.step>::type;
  using type = typename structure::template step<facts.type_step>::type::type;
  using target = lowering_target<Backend::on_device, false>;
  using operands = indices_below<step::facts.arity>;

  template <int K>
  static constexpr int operand = structure::table.args[facts.first_arg + K];

  /// Its scalar function or reducer.
  static auto operation(job<Backend>& work, const value_graph::value& own) {
    return detail::lowered_for(work.template lowering<target, step>(),
                               detail::from_words<typename step::operation>(own.payload + step::facts.rank));
  }
};

/// A node as a function of points, like `pointwise`. `of` binds it to one of a tape's `values`,
/// broadcast to `extents`. `longest` gives the most values that a thread would fold, or the highest `index_t` if a
/// reduction has fewer than `size` results, so that threads would repeat each other's work.
template <class Backend, class Graph, int Node, step_kind Kind = detail::folded_kind<Graph>(Node),
          class Operands = typename graph_node<Backend, Graph, Node>::operands>
struct node_function {
  using node = graph_node<Backend, Graph, Node>;
  using type = typename node::type;
  using plain = bound_function<type, sure_program<statement_type<Graph, Node, Backend::on_device, reader_step>>>;
  static constexpr int rank = node::rank;

  pointwise<plain, rank> function;

  static index_t longest(const value_graph&, int, index_t) { return 0; }

  template <int N>
  static node_function of(job<Backend>& work, const value_graph& values, int value, const shape<N>& extents) {
    return {{work.template bind<plain>(values[value].payload - 1, extents.data() + (N - rank))}};
  }

  template <int N, int C>
  INGOT_INLINE pack<type, 1, C> operator()(const point<N> (&at)[C]) const {
    return function(at);
  }
};

template <class Backend, class Graph, int Node>
struct node_function<Backend, Graph, Node, step_kind::term, indices<0>> {
  using inner = node_function<Backend, Graph, graph_node<Backend, Graph, Node>::template operand<0>>;
  using type = typename inner::type;

  inner function;

  static index_t longest(const value_graph& values, int value, index_t size) {
    return inner::longest(values, value, size);
  }

  template <int N>
  static node_function of(job<Backend>& work, const value_graph& values, int value, const shape<N>& extents) {
    return {inner::of(work, values, value, extents)};
  }

  template <int N, int C>
  INGOT_INLINE pack<type, 1, C> operator()(const point<N> (&at)[C]) const {
    return function(at);
  }
};

template <class Backend, class Graph, int Node, int... K>
struct node_function<Backend, Graph, Node, step_kind::apply, indices<K...>> {
  using node = graph_node<Backend, Graph, Node>;
  using type = typename node::type;
  template <int Which>
  using inner = node_function<Backend, Graph, node::template operand<Which>>;

  lowered_t<typename node::target, typename node::step> operation;
  record<inner<K>...> operands;

  static index_t longest(const value_graph& values, int value, index_t size) {
    return largest(inner<K>::longest(values, values.arg(value, K), size)...);
  }

  template <int N>
  static node_function of(job<Backend>& work, const value_graph& values, int value, const shape<N>& extents) {
    return {node::operation(work, values[value]), {{inner<K>::of(work, values, values.arg(value, K), extents)}...}};
  }

  template <int N, int C>
  INGOT_INLINE pack<type, 1, C> operator()(const point<N> (&at)[C]) const {
    return applied(detail::field_at<K>(operands)(at)...);
  }

 private:
  template <int C, class... T>
  INGOT_INLINE pack<type, 1, C> applied(const pack<T, 1, C>&... given) const {
    pack<type, 1, C> out;
    INGOT_UNROLL
    for (int c = 0; c < C; ++c) out.value[0][c] = operation(given.value[0][c]...);
    return out;
  }
};

template <class Backend, class Graph, int Node>
struct node_function<Backend, Graph, Node, step_kind::reduce, indices<0>> {
  using node = graph_node<Backend, Graph, Node>;
  using type = typename node::type;
  using reducer_type = lowered_t<typename node::target, typename node::step>;
  using inner = node_function<Backend, Graph, node::template operand<0>, step_kind::leaf>;
  using input = typename inner::type;
  static constexpr int inner_rank = node::step::facts.rank, folded_rank = inner_rank - node::rank;
  static constexpr unsigned axes = node::step::facts.axes;

  inner function;
  reducer_type reducer;
  unraveller<folded_rank> order;
  int count;

  static index_t longest(const value_graph& values, int value, index_t size) {
    const shape<inner_rank> all = extents_of(values[value]);
    return detail::extents_among<~axes>(all).elements() == size ? detail::extents_among<axes>(all).elements()
                                                                : scalar::highest<index_t>;
  }

  /// The number of values to fold must fit an `int`.
  template <int N>
  static node_function of(job<Backend>& work, const value_graph& values, int value, const shape<N>&) {
    const shape<inner_rank> all = extents_of(values[value]);
    const shape<folded_rank> folded = detail::extents_among<axes>(all);
    return {inner::of(work, values, values.arg(value, 0), all), node::operation(work, values[value]),
            unraveller<folded_rank>(folded), static_cast<int>(folded.elements())};
  }

  /// Like a statement's loops, it adds up short runs in the values' own precision.
  template <int N, int C>
  INGOT_INLINE pack<type, 1, C> operator()(const point<N> (&at)[C]) const {
    pack<typename reducer_type::state, 1, C> states;
    detail::reset(reducer, states);
    INGOT_NO_UNROLL
    for (int k = 0; k < count;) {
      pack<input, 1, C> run = terms(at, k++);
      if constexpr (adds_up<reducer_type, input>) {
        const int end = smallest(count, k + run_length - 1);
        INGOT_NO_UNROLL
        for (; k < end; ++k) {
          const pack<input, 1, C> more = terms(at, k);
          INGOT_UNROLL
          for (int c = 0; c < C; ++c) run.value[0][c] += more.value[0][c];
        }
      }
      INGOT_UNROLL
      for (int c = 0; c < C; ++c) reducer.accumulate(states.value[0][c], chunk<input, 1>{{run.value[0][c]}, {true}});
    }
    pack<type, 1, C> out;
    INGOT_UNROLL
    for (int c = 0; c < C; ++c) out.value[0][c] = reducer.finish(states.value[0][c]);
    return out;
  }

 private:
  static shape<inner_rank> extents_of(const value_graph::value& own) {
    shape<inner_rank> all;
    for (int a = 0; a < inner_rank; ++a) all[a] = own.payload[a];
    return all;
  }

  template <int N, int C>
  INGOT_INLINE pack<input, 1, C> terms(const point<N> (&at)[C], int number) const {
    index_t folded[at_least_one(folded_rank)];
    order.split(static_cast<unsigned>(number), folded);
    point<inner_rank> under[C];
    INGOT_UNROLL
    for (int c = 0; c < C; ++c) {
      INGOT_UNROLL
      for (int a = 0, kept = 0; a < inner_rank; ++a)
        under[c].coordinate[a] = has_bit(axes, a) ? folded[a - kept] : at[c].coordinate[kept++];
    }
    return function(under);
  }
};

template <class E>
inline constexpr int root_of = structure_of<typename E::node_type::graph>::table.roots[0];

template <class E>
constexpr bool has_folds() {
  if constexpr (is_too_large<E>) {
    return false;
  } else {
    return detail::folded_kind<typename E::node_type::graph>(root_of<E>) != step_kind::leaf;
  }
}

/// Calls `use` with an expression as a function of points, unless it had better be stored. Returns whether it did.
/// Neighbouring threads that fold many values each read far apart, so they do that only to spare much memory.
template <class Backend, class E, class Use>
bool with_point_function(job<Backend>& work, const E& e, const Use& use) {
  if constexpr (detail::has_folds<E>()) {
    constexpr index_t short_fold = 16, long_fold = index_t{1} << 30, most_stored = index_t{1} << 28;
    using function = node_function<Backend, typename E::node_type::graph, root_of<E>>;
    value_graph values;
    const int root = values.read(detail::tape_of(internals::node(e)).words, true);
    if (function::longest(values, root, e.size()) > (e.size() > most_stored ? long_fold : short_fold)) return false;
    use(function::of(work, values, root, e.shape()));
  } else {
    use(pointwise<decltype(work.function(e)), E::rank>{work.function(e)});
  }
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail
