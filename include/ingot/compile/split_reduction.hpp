// The split reduction of a statement that reduces along rows and also sums down columns: one sweep along the rows, in
// which each team adds up the columns of those that it takes, and then a sum of the teams' partial sums.
#pragma once

#include "../scalar/reducers.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// What an output becomes in that form. Only a sum or a mean over leading axes changes.
template <class Statement, int Output>
struct split_reduction_output {
  static constexpr const auto& table = Statement::structure::table;
  static constexpr int node = table.under_terms(table.roots[Output]);
  template <int Node>
  using step_of = typename Statement::structure::template step<table.nodes[Node].type_step>::type;
  using own_store = type_at<Output, typename Statement::stores>;

  static constexpr bool sums_columns = [] {
    constexpr const step_facts& step = *table.steps[table.nodes[node].step].facts;
    if constexpr (step.kind != step_kind::reduce || !std::has_single_bit(step.axes + 1) || step.axes == 0 ||
                  step.axes == low_bits(step.rank)) {
      return false;
    } else {
      using input = typename step_of<table.args[table.nodes[node].first_arg]>::type;
      return adds_up<typename step_of<node>::operation, input> && std::is_same_v<input, typename step_of<node>::type>;
    }
  }();

  static constexpr auto make_store() {
    if constexpr (sums_columns) {
      return partial_store<step_of<node>::facts.rank, typename step_of<node>::type>{};
    } else {
      return own_store{};
    }
  }
  using store = decltype(make_store());

  static constexpr unsigned summed_axes = sums_columns ? table.steps[table.nodes[node].step].facts->axes : 0;
  /// The reductions that the sweep would compute for it.
  static constexpr reduction_shape inside =
      table.nodes[sums_columns ? table.args[table.nodes[node].first_arg] : node].reductions;
};

/// The statement that reduces an output's partial sums as it would have reduced the values.
template <class Statement, int Output, class Own = split_reduction_output<Statement, Output>,
          class Step = typename Own::template step_of<Own::node>>
using finishing_statement =
    statement_type<typename graph_then<Step, graph_of_step<leaf_step<typename Step::type, Step::facts.rank>>>::type, -1,
                   Statement::target::on_device, typename Own::own_store>;

template <class Statement, class = indices_below<Statement::output_count>>
struct split_reduction_of;
template <class Statement, int... K>
struct split_reduction_of<Statement, indices<K...>> {
  using sweep = statement_type<typename Statement::graph, summed_values, Statement::target::on_device,
                               typename split_reduction_output<Statement, K>::store...>;

  static constexpr bool exists() {
    constexpr unsigned axes = (split_reduction_output<Statement, K>::summed_axes | ...);
    if constexpr (axes == 0 || !((split_reduction_output<Statement, K>::inside.source_kept == axes) || ...)) {
      return false;
    } else if constexpr (!sweep::facts.staged || sweep::facts.scans || sweep::sites.overflows ||
                         sweep::facts.outer_rank != std::popcount(axes) || first_reductions_of<sweep>.count != 0) {
      return false;
    } else {
      for (const output_site& out : sweep::sites.outputs) {
        if (out.partial && !out.spans) return false;
      }
      return ((split_reduction_output<Statement, K>::summed_axes == 0 ||
               (split_reduction_output<Statement, K>::summed_axes == axes &&
                sweep::sites.outputs[K].outer_axes == axes)) &&
              ...) &&
             merged_program<sweep>::facts.fits && !merged_program<sweep>::facts.total.any_loop &&
             sure_program<sweep>::facts.fits;
    }
  }
};

/// Whether a statement has a split reduction.
template <class Statement>
constexpr bool has_split_reduction() {
  if constexpr (!Statement::is_whole || Statement::facts.tree_reductions == 0 || Statement::facts.reader ||
                !Statement::structure::table.may_repeat) {
    return false;
  } else {
    return split_reduction_of<Statement>::exists();
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
