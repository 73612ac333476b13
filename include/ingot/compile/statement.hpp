// All that follows from a statement's type: its sites, its programs, and the statements that it may set off.
#pragma once

#include "../storage/operation_context.hpp"
#include "unfold.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// What an operation is told when it is lowered. Those that differ between the host and the GPU say how in
/// `lowered(target)`. In an `Exact` statement, a sum must have the same bits wherever it occurs.
template <bool OnDevice, bool Exact>
struct lowering_target {
  static constexpr bool on_device = OnDevice;
  static constexpr bool exact = Exact;

  operation_context* context;
  index_fault* fault;
};

template <class Target, class Op>
auto lowered_for([[maybe_unused]] Target target, const Op& op) {
  if constexpr (requires { op.lowered(target); }) {
    return op.lowered(target);
  } else {
    return op;
  }
}

template <class Target, class Step>
using lowered_t = decltype(detail::lowered_for(Target{}, std::declval<typename Step::operation>()));

template <class Target, class Step>
void write_operation(const index_t* payload, char* to, operation_context& context) {
  using operation = typename Step::operation;
  const auto lowered =
      detail::lowered_for(Target{&context, context.fault}, detail::from_words<operation>(payload + Step::facts.rank));
  std::memcpy(to, static_cast<const void*>(&lowered), sizeof(lowered));  // As a launch would.
}

template <class Target, class Step>
constexpr lowered_step lower_step() {
  if constexpr (requires { typename Step::operation; }) {
    using lowered = lowered_t<Target, Step>;
    if constexpr (!std::is_empty_v<lowered>) {
      return {&Step::facts, sizeof(lowered), alignof(lowered), &detail::write_operation<Target, Step>};
    }
  }
  return {&Step::facts};
}

template <class Target, class Structure, class = indices_below<Structure::table.step_count>>
inline constexpr lowered_step lowered_steps[1]{};
template <class Target, class Structure, int... K>
inline constexpr lowered_step lowered_steps<Target, Structure, indices<K...>>[] = {
    detail::lower_step<Target, typename Structure::template step<K>::type>()...};

/// The `Store` of a statement that gives values at any coordinates, for the algorithms.
using reader_step = store_step<-1, 0>;
using line_reader_step = store_step<line_reader_rank, 0>;

/// A program that repeats its terms' code is kept while the tree has no more steps and reductions than these, or than
/// twice what is written. Kernels with stages hold a pass several times, in loops, on which a compiler takes far
/// longer.
inline constexpr int small_tree = 400, small_staged_tree = 100, few_reductions = 16;

constexpr bool is_small(const statement_facts& facts) {
  const int most_steps = facts.staged ? small_staged_tree : small_tree;
  return !facts.shares || (facts.tree_size <= largest(most_steps, 2 * facts.written_size) &&
                           facts.tree_reductions <= largest(few_reductions, 2 * facts.written_reductions));
}

/// No program has more instructions.
inline constexpr int most_instructions = 6000;

/// Fuses as many scans as it can. A rolled program has room for the state of none but a root.
template <int Size, int Outputs, int Nodes>
constexpr site_graph<Size, Outputs> place_sites(const structure<Nodes>& from, const int* roots,
                                                const output_facts* to) {
  bool scans = false;
  for (int k = 0; k < Outputs; ++k) scans = scans || from.nodes[roots[k]].scans;
  if (scans) {
    const site_graph<Size, Outputs> all(from, roots, to, scan_fusion::all);
    if (all.scans && !all.pins_scan && !all.overflows && is_small(all)) return all;
    const site_graph<Size, Outputs> tried(from, roots, to, scan_fusion::roots);
    if (tried.scans) return tried;
  }
  return {from, roots, to, scan_fusion::none};
}

/// In place of a node: the roots, where they go to temporaries, which nothing overlaps.
inline constexpr int stored_roots = -2;

/// In place of a node: the roots, but for a `partial_store` the operand of its root.
inline constexpr int summed_values = -3;

template <class Structure, class... Stores, int... K>
constexpr const int* summed_roots(indices<K...>) {
  constexpr const auto& table = Structure::table;
  return listed<(Stores::partial ? table.args[table.nodes[table.under_terms(table.roots[K])].first_arg]
                                 : table.roots[K])...>;
}

/// The roots of `Graph`, or if `Node` is not -1 that node of its structure, go to `Stores`.
template <class Graph, int Node, bool OnDevice, class... Stores>
struct statement_type {
  using graph = Graph;
  using structure = structure_of<graph>;
  using stores = type_list<Stores...>;

  static constexpr bool is_whole = Node == -1;
  static constexpr int output_count = sizeof...(Stores);
  static constexpr output_facts outputs[] = {
      {Stores::rank, Stores::short_extents, Stores::count, Stores::sizes, Stores::partial}...};
  static constexpr const int* roots = [] {
    if constexpr (Node == summed_values) {
      return detail::summed_roots<structure, Stores...>(indices_below<output_count>{});
    } else {
      return Node < 0 ? structure::table.roots : listed<Node>;
    }
  }();

  static constexpr int most_sites = [] {
    int tree = 0;
    for (int k = 0; k < output_count; ++k) tree = saturated(tree + structure::table.nodes[roots[k]].tree_size);
    return smallest(tree, 4 * structure::table.node_count + 256);
  }();
  static constexpr site_graph<most_sites, output_count> sites =
      detail::place_sites<most_sites, output_count>(structure::table, roots, outputs);
  static constexpr statement_facts facts = [] {
    statement_facts own = sites;
    own.is_section = own.is_section || Node == stored_roots;
    return own;
  }();

  using target = lowering_target<OnDevice, facts.exact>;
  static constexpr const lowered_step* steps = lowered_steps<target, structure>;

  static constexpr bool small = is_small(facts);
  static constexpr int copies = facts.written_size <= 150 ? 3 : 2;
};

constexpr spared_terms usually_spared(sharing mode, bool small) {
  if (mode == sharing::rolled) return spared_terms::none;
  return !small ? spared_terms::small : mode == sharing::copies ? spared_terms::cheap : spared_terms::none;
}

template <class Statement, sharing Mode, spared_terms Spared = usually_spared(Mode, Statement::small)>
struct program_of {
  using statement = Statement;

  static constexpr unfolding how{Mode, Mode == sharing::copies ? Statement::copies : 1, Spared};
  static constexpr int most_steps = Mode == sharing::by_use
                                        ? Statement::facts.tree_size
                                        : smallest(Statement::facts.tree_size, 8 * Statement::facts.written_size);
  static constexpr int room =
      smallest(2 * most_steps * how.copies, most_instructions) + 4 * Statement::output_count + 16;
  static constexpr program<room> roomy = detail::unfold<room>(Statement::sites, Statement::steps, how);
  static constexpr program<roomy.least_size()> table{roomy};
  static constexpr program_facts facts = table;
  static constexpr program_view view = table.view();
};

/// The program that is right whatever the values.
template <class Statement>
using sure_program = program_of<Statement, Statement::small ? sharing::by_use : sharing::rolled>;

/// The program for one value of each structure.
template <class Statement>
using merged_program = program_of<Statement, Statement::facts.shares ? sharing::merged : sharing::by_use>;

/// The reductions and scans that a statement may have materialised, by statements of their own.
template <int Size>
struct first_reductions {
  int nodes[Size + 1]{};
  int count = 0;

  /// They are all but the staged ones, and of those the sums that also feed a minimum or maximum among the others.
  /// A reader's loops count as staged, since it is not bound unless it can run them.
  template <int Nodes, class Sites>
  constexpr first_reductions(const structure<Nodes>& from, const Sites& placed) {
    bool staged[Nodes]{}, listed_here[Nodes]{}, pinned[Nodes]{};
    for (int s = 0; s < placed.site_count; ++s) {
      const site& own = placed.sites[s];
      if (own.is_fused()) (own.role == reduction_role::staged || placed.reader ? staged : listed_here)[own.node] = true;
      if (own.is_evaluated()) listed_here[own.node] = true;
    }
    for (int n = from.node_count - 1; n >= 0; --n) {
      const step_facts& step = *from.steps[from.nodes[n].step].facts;
      if (listed_here[n] || (staged[n] && pinned[n] && step.rounds)) nodes[count++] = n;
      if (step.kind == step_kind::segments) continue;  // Its readers evaluate what is inside it.
      if (!pinned[n] && !(listed_here[n] && step.pins_bits)) continue;
      for (int a = 0; a < step.arity; ++a) pinned[from.args[from.nodes[n].first_arg + a]] = true;
    }
  }
};

template <class Statement>
inline constexpr first_reductions<Statement::structure::table.node_count> first_reductions_of{
    Statement::structure::table, Statement::sites};

/// The statement that evaluates one of those.
template <class Statement, int Node, class Structure = typename Statement::structure>
using first_statement =
    statement_type<typename Statement::graph, Node, Statement::target::on_device,
                   typename Structure::template step<Structure::table.nodes[Node].step>::type::store>;

}  // namespace ingot::inline INGOT_ABI::detail
