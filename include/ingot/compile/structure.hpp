// The structure of a statement's formulas, as a table in which each shape of subexpression stands once.
#pragma once

#include "../expr/graph.hpp"
#include "levels.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Counts of the unfolded tree grow exponentially, so they stop here.
constexpr int saturated(int count) { return count < 1 << 24 ? count : 1 << 24; }

/// What the reductions in a node say about a statement's shape.
struct reduction_shape {
  bool reduces = false;      // Some reduction stands outside every other, and outside every gather.
  unsigned anchor = 0;       // The node's axes over which the most widely varying of those varies.
  int source_rank = 0;       // The rank of that reduction's operand,
  unsigned source_kept = 0;  // and the axes of it that the reduction keeps.
  int private_rank = 0;      // The most axes that any one reduction reduces.
  bool exact = false;        // Some term feeds a minimum or maximum, so a sum of products may not contract.
  bool gathers = false;      // Outside every reduction.

  /// Takes in an operand whose axes start at `offset` among this node's.
  constexpr void include(const reduction_shape& arg, int offset) {
    exact = exact || arg.exact;
    gathers = gathers || arg.gathers;
    if (!arg.reduces) return;
    if (!reduces || std::popcount(arg.anchor) > std::popcount(anchor)) {
      reduces = true;
      anchor = arg.anchor << offset;
      source_rank = arg.source_rank;
      source_kept = arg.source_kept;
    }
    private_rank = largest(private_rank, arg.private_rank);
  }
};

struct structure_node {
  int step = 0;
  int first_arg = 0;
  int type_step = 0;  // The step that gives its type: its own, or for a view or a term its operand's.
  int rank = 0;
  unsigned varying = 0;  // The axes along which its value can change.
  int tree_size = 1;
  int tree_reductions = 0;
  bool scans = false;                   // It is a scan or holds one.
  reduction_shape reductions;           // With each scan taken for an array,
  reduction_shape lines;                // and for a reduction of its axis.
  int first_user = -1, next_user = -1;  // Lists each node under the latest of its operands.

  constexpr const reduction_shape& shape(bool fused_scans) const { return fused_scans && scans ? lines : reductions; }
};

/// Whether a step reads its first operand at another place along an axis that it keeps.
constexpr bool displaces(const step_facts& step, int operand_rank) {
  for (int a = 0; a < operand_rank; ++a) {
    const unsigned follows = mask_at(step.follows, a);
    if (step.kind == step_kind::view && follows != 0 && (follows & step.whole) == 0) return true;
    if (step.kind == step_kind::gather && follows == 0) return true;
  }
  return false;
}

struct body_steps {
  const step_facts* const* steps;
  int count;
  const int* uses;
};

struct found_step {
  const step_facts* facts = nullptr;
  int body = 0, position = 0;
  int alone = -1;  // Its node, if it has no operands.
};

/// Nodes come after their operands. `steps` holds each distinct step once, with a place where it was found.
template <int Size>
struct structure {
  found_step steps[Size]{};
  structure_node nodes[Size]{};
  int args[Size]{};
  int roots[Size]{};  // Those of the last body; until then, the stack of the one being read.
  int step_count = 0, node_count = 0, arg_count = 0;
  bool may_repeat = false;  // It has a named term, or several reductions.
  bool reduces = false;     // It has a reduction or a scan.

  constexpr structure(const body_steps* bodies, int count) {
    int term_roots[Size]{};
    int height = 0;
    for (int b = 0; b < count; ++b) {
      const int* use = bodies[b].uses;
      height = 0;
      for (int k = 0; k < bodies[b].count; ++k) {
        const step_facts* facts = bodies[b].steps[k];
        if (facts->kind == step_kind::term) roots[height++] = term_roots[*use++];
        int step = 0;
        while (step < step_count && !same_address(steps[step].facts, facts)) ++step;
        if (step == step_count) steps[step_count++] = {facts, b, k};
        height -= facts->arity;
        roots[height] = node_for(step, roots + height);
        ++height;
      }
      term_roots[b] = roots[0];
    }
    int reductions = 0;
    for (int r = 0; r < height; ++r) reductions += nodes[roots[r]].tree_reductions;
    may_repeat = count > 1 || reductions > 1;
  }

  constexpr const step_facts& step_of(int node) const { return *steps[nodes[node].step].facts; }
  constexpr int arg_of(int node, int k = 0) const { return args[nodes[node].first_arg + k]; }

  constexpr int under_terms(int node) const {
    while (step_of(node).kind == step_kind::term) node = arg_of(node);
    return node;
  }

 private:
  constexpr int node_for(int step, const int* operands) {
    const int arity = steps[step].facts->arity;
    int latest = -1;
    for (int a = 0; a < arity; ++a) latest = operands[a] > latest ? operands[a] : latest;
    int& first = arity == 0 ? steps[step].alone : nodes[latest].first_user;
    for (int n = first; n >= 0; n = nodes[n].next_user) {
      bool same = nodes[n].step == step;
      for (int a = 0; a < arity && same; ++a) same = args[nodes[n].first_arg + a] == operands[a];
      if (same) return n;
    }
    structure_node& node = nodes[node_count];
    node.step = node.type_step = step;
    node.first_arg = arg_count;
    node.next_user = first;
    for (int a = 0; a < arity; ++a) args[arg_count++] = operands[a];
    describe(node, *steps[step].facts, operands);
    reduces = reduces || node.scans || node.tree_reductions != 0;
    return first = node_count++;
  }

  constexpr void describe(structure_node& node, const step_facts& step, const int* operands) const {
    node.rank = step.rank;
    node.varying = step.axes;
    node.scans = step.kind == step_kind::scan;
    const bool broadcasts = step.kind == step_kind::apply || step.kind == step_kind::term;
    for (int a = 0; a < step.arity; ++a) {
      const structure_node& arg = nodes[operands[a]];
      node.tree_size = saturated(node.tree_size + arg.tree_size);
      node.tree_reductions = saturated(node.tree_reductions + arg.tree_reductions);
      node.scans = node.scans || arg.scans;
      if (broadcasts && arg.rank > node.rank) node.rank = arg.rank;
    }
    for (int a = 0; a < step.arity && broadcasts; ++a)
      node.varying |= nodes[operands[a]].varying << (node.rank - nodes[operands[a]].rank);
    if (step.kind == step_kind::view || step.kind == step_kind::term) node.type_step = nodes[operands[0]].type_step;
    if (step.kind == step_kind::scan) node.varying = low_bits(node.rank);
    if (step.kind == step_kind::segments) node.scans = false;  // No pass of the statement reaches its operands.
    if (step.kind == step_kind::reduce) {
      const structure_node& arg = nodes[operands[0]];
      node.rank = 0;
      node.varying = 0;
      for (int a = 0; a < arg.rank; ++a) {
        if (!has_bit(step.axes, a)) node.varying |= (has_bit(arg.varying, a) ? 1U : 0U) << node.rank++;
      }
      ++node.tree_reductions;
    }
    if (step.arity > 0) node.reductions = shape_for(node, step, operands, false);
    if (node.scans) node.lines = shape_for(node, step, operands, true);
  }

  constexpr reduction_shape shape_for(const structure_node& node, const step_facts& step, const int* operands,
                                      bool fused_scans) const {
    const structure_node& first = nodes[operands[0]];
    reduction_shape made = step.kind == step_kind::view ? first.shape(fused_scans) : reduction_shape{};
    if (step.kind == step_kind::view) {
      const unsigned anchor = std::exchange(made.anchor, 0);
      for (int a = 0; a < first.rank; ++a)
        made.anchor |= has_bit(anchor, a) ? mask_at(step.follows, a) & node.varying : 0;
      return made;
    }
    if (step.kind == step_kind::reduce) {
      const reduction_shape& arg = first.shape(fused_scans);
      return {true,
              node.varying,
              first.rank,
              ~step.axes & first.varying,
              largest(arg.private_rank, first.rank - node.rank),
              arg.exact || step.pins_bits};
    }
    if (step.kind == step_kind::segments) return {.exact = step.pins_bits};
    if (step.kind == step_kind::scan && !fused_scans) return made;
    made.gathers = step.kind == step_kind::gather;
    made.exact = first.shape(fused_scans).exact;
    for (int a = made.gathers ? 1 : 0; a < step.arity; ++a)
      made.include(nodes[operands[a]].shape(fused_scans), node.rank - nodes[operands[a]].rank);
    if (step.kind != step_kind::scan) return made;
    const unsigned others = node.varying & ~step.axes;
    return {true, others, node.rank, others, largest(made.private_rank, 1), made.exact};
  }
};

template <class Body>
struct steps_of_body;
template <class... Steps, int... Uses, int Operations>
struct steps_of_body<body<type_list<Steps...>, indices<Uses...>, Operations>> {
  using types = type_list<Steps...>;
  static constexpr const step_facts* facts[] = {&Steps::facts...};
  static constexpr body_steps all{facts, sizeof...(Steps), listed<Uses...>};
};

constexpr int steps_in(const body_steps* bodies, int count) {
  int sum = count;
  for (int b = 0; b < count; ++b) sum += bodies[b].count;
  return sum;
}

template <class Graph>
struct structure_of;
template <class Root, class... Terms, int Operations>
struct structure_of<graph<Root, type_list<Terms...>, Operations>> {
  static constexpr int body_count = sizeof...(Terms) + 1;
  static constexpr body_steps bodies[] = {steps_of_body<Terms>::all..., steps_of_body<Root>::all};
  static constexpr structure<steps_in(bodies, body_count)> table{bodies, body_count};

  template <int Number>
  static constexpr excerpt<found_step> steps{table.steps, Number};
  template <int Number>
  static constexpr excerpt<structure_node> nodes{table.nodes, Number};
  template <int N>
  static constexpr structure_node node = nodes<N / excerpt_size>[N];

  /// The type of a distinct step.
  template <int K>
  struct step {
    static constexpr found_step found = steps<K / excerpt_size>[K];
    using own_body = type_at<found.body, type_list<Terms..., Root>>;
    using type = type_at<found.position, typename steps_of_body<own_body>::types>;
  };
};

}  // namespace ingot::inline INGOT_ABI::detail
