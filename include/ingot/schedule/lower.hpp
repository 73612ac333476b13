// Lowering: takes a statement's values through its sites, and writes the operands, scopes and nodes to its tables.
#pragma once

#include "passes.hpp"
#include "scheduler.hpp"

namespace ingot::inline INGOT_ABI::detail {

// NOLINTBEGIN(misc-no-recursion)
class lowering {
 public:
  lowering(const scheduler& state, const compiled_statement& code, statement_tables& tables, request_list& requests)
      : state_(state), values_(*state.values), code_(code), tables_(tables), requests_(requests) {
    tables.outer_rank = code.outer_rank;
    tables.inner_rank = code.inner_rank;
    if (code.may_repeat) first_placement_.assign(values_.size(), -1);
  }

  /// The output's outer axes become the last outer variables, and the others the last inner ones. Outputs share a
  /// launch when their outer extents agree.
  INGOT_COMPACT void add_output(const output_site& output, int value, const destination* to) {
    const int variables = code_.outer_rank + code_.inner_rank;
    place at(open_scope(tables_, scope_entry::kind::output, output.partial ? "partial sums" : "store", -1, 0,
                        code_.outer_rank, variables),
             output.rank, variables);
    scope_entry& scope = tables_.scopes[at.scope];
    for (int a = output.rank - 1, outer = code_.outer_rank, inner = variables; a >= 0; --a)
      at.bind_axis(scope, a, has_bit(output.outer_axes, a) ? --outer : --inner, to->extents[a]);
    scope.stage = output.stage;
    scope.spans = output.spans;
    for (const int other : tables_.outputs) {
      if (tables_.scopes[other].launch == other && same_extents(scope, tables_.scopes[other], 0, code_.outer_rank))
        scope.launch = other;
    }
    if (scope.product(0, scope.rank) == 0) scope.launch = -1;
    tables_.outputs.add() = at.scope;

    for (int a = 0; a < output.rank && to->origin != nullptr; ++a) at.origin[a] = to->origin[a];
    const int body = scope.launch < 0 ? -1 : lower(output.site, value, at);
    for (int a = 0; a < output.rank; ++a) at.origin[a] = 0;
    tables_.scopes[at.scope].body = body;
    tables_.scopes[at.scope].first_operand = tables_.operands.size();
    for (const destination* own = to; own != to + output.destinations; ++own) {
      const array_layout array{output.rank,        own->extents, own->strides,
                               own->element_bytes, own->owner,   reinterpret_cast<index_t>(own->data)};
      record_operand(tables_, at, output.levels, array,
                     output.partial ? operand_entry::use::partial : operand_entry::use::write);
    }
  }

  /// Lowers the only output for values at any coordinates, with a variable for each axis.
  void add_reader(int value, const index_t* extents) {
    const int s = code_.outputs[0].site, rank = code_.sites[s].rank;
    place at(open_scope(tables_, scope_entry::kind::output, "store", -1, 0, rank, rank), rank, rank);
    for (int a = 0; a < rank; ++a) at.bind_axis(tables_.scopes[at.scope], a, a, extents[a]);
    tables_.outputs.add() = at.scope;
    const int body = lower(s, value, at);
    tables_.scopes[at.scope].body = body;
  }

 private:
  /// A term or a reduction that has been lowered: where, and to which node. `owner` is the scope in which the node
  /// serves, or for a staged reduction the launch.
  struct placement {
    int site, owner, node;
    int first_word;
    int next;
  };

  int site_arg(const site& own, int k = 0) const { return code_.site_args[own.first_arg + k]; }

  int add_node(int s, int arity, int value = -1) {
    const int number = tables_.nodes.extend(1);
    tables_.nodes[number] = {s, tables_.args.extend(arity), arity, number, -1, -1, value, false};
    return number;
  }

  int add_operand_node(int s, const place& at, const array_layout& array, int leaf = -1) {
    const int node = add_node(s, 0, leaf);
    tables_.nodes[node].operand = record_operand(tables_, at, code_.sites[s].levels, array);
    return node;
  }

  INGOT_COMPACT int lower(int s, int value, const place& at) {
    const site& own = code_.sites[s];
    const value_graph::value& step = values_[value];
    const int part = code_.steps[own.step].facts->part;
    if (part >= 0) return lower(site_arg(own), values_.arg(values_.arg(value, part), 0), at);
    if (const dense_array* array = own.kind == step_kind::leaf ? state_.find(value) : nullptr)
      return add_operand_node(s, at, array->layout(), value);
    // A tape leaves out terms, and its steps are otherwise those of the type.
    INGOT_ASSERT(own.kind == step_kind::term || (own.kind == step.step->kind && own.arity <= step.step->arity));
    switch (own.kind) {
      case step_kind::leaf:
        return add_operand_node(
            s, at, {own.rank, step.extents(), step.strides(), step.step->element_bytes, step.owner(), step.address()},
            value);
      case step_kind::index: return add_operand_node(s, at, {own.rank, step.payload});
      case step_kind::view: return lower_view(own, value, at);
      case step_kind::term:
        return own.is_shared() && own.core != step_kind::reduce ? lower_term(s, value, at)
                                                                : lower(site_arg(own), value, at);
      case step_kind::reduce: return own.is_fused() ? lower_fused(s, value, at) : lower_evaluated(s, value, at);
      case step_kind::gather: return lower_gather(s, value, at);
      default: return own.is_evaluated() ? lower_evaluated(s, value, at) : lower_operation(s, value, at);
    }
  }

  int lower_operation(int s, int value, const place& at) {
    const site& own = code_.sites[s];
    const int first_arg = tables_.args.extend(own.arity);
    if (own.kind == step_kind::scan) tables_.scopes[at.scope].scans = true;
    for (int k = 0; k < own.arity; ++k) {
      const int arg = lower(site_arg(own, k), values_.arg(value, k), at);
      tables_.args[first_arg + k] = arg;
    }
    const int number = tables_.nodes.extend(1);
    tables_.nodes[number] = {s, first_arg, own.arity, number, -1, -1, value, false};
    return number;
  }

  /// The variables, other than indirect ones, with which a node's value may change.
  INGOT_COMPACT unsigned variables_of(int wanted) {
    for (int n = varies_.size(); n <= wanted; ++n) {
      const node_entry& node = tables_.nodes[n];
      unsigned mask = 0;
      if (node.scope >= 0 && tables_.scopes[node.scope].what == scope_entry::kind::reduction) {
        mask = tables_.scopes[node.scope].varies;
      } else if (node.operand >= 0) {
        const operand_entry& operand = tables_.operands[node.operand];
        const int direct = operand.gathered ? tables_.scopes[operand.scope].first_own : operand.rank;
        mask = operand.scattered;
        for (int v = 0; v < direct; ++v) mask |= operand.stride[v] != 0 ? 1U << v : 0;
      } else {
        for (int k = 0; k < node.arity; ++k) mask |= varies_[tables_.arg(n, k)];
      }
      varies_.add() = mask;
    }
    return varies_[wanted];
  }

  /// The source's scope has the variables of the gather's own, less any indirect ones, and then one for each axis whose
  /// coordinate is computed.
  INGOT_COMPACT int lower_gather(int s, int value, const place& at) {
    const site& own = code_.sites[s];
    const step_facts& step = *values_[value].step;
    const index_t* extents = values_[value].payload;
    const int rank = step.arity - 1, first_arg = tables_.args.extend(own.arity);
    const int direct = own.roles.gathered ? tables_.scopes[at.scope].first_own : at.variables;
    const int variables = direct + std::popcount(own.computed);
    place under(open_scope(tables_, scope_entry::kind::gather, "gather", at.scope, 0, direct, variables), rank,
                variables);
    tables_.scopes[under.scope].followed_levels = own.followed_levels;
    for (int a = 0, k = 1, v = direct; a < rank; ++a) {
      int coordinate = -1;
      if (has_bit(own.evaluated, a)) {
        coordinate = lower(site_arg(own, k), values_.arg(value, 1 + a), at);
        tables_.args[first_arg + k++] = coordinate;
      }
      if (has_bit(own.computed, a)) {
        tables_.scopes[under.scope].depends[v - direct] = variables_of(coordinate);
        tables_.scopes[under.scope].in_order &= values_[values_.arg(value, 1 + a)].step->in_order;
        under.bind_axis(tables_.scopes[under.scope], a, v++, extents[a]);
      } else if (extents[a] != 1) {
        under.origin[a] = has_bit(step.checked, a) ? -extents[rank] : 0;
        at.add_axis(own.rank - std::countr_zero(mask_at(step.follows, a)), 1, under.origin[a], under.step[a], direct);
      }
    }
    const int body = lower(site_arg(own), values_.arg(value, 0), under);
    tables_.args[first_arg] = tables_.scopes[under.scope].body = body;
    tables_.gathers = true;
    tables_.wide = tables_.wide || (step.checked == 0 && extents[rank] == not_index32);
    const int number = tables_.nodes.extend(1);
    tables_.nodes[number] = {s, first_arg, own.arity, number, -1, under.scope, value, false};
    return number;
  }

  INGOT_COMPACT int lower_view(const site& own, int value, const place& at) {
    place under(at.scope, code_.sites[site_arg(own)].rank, at.variables);
    const index_t* extents = values_[value].payload;
    const index_t* origin = extents + own.rank;
    const index_t* steps = origin + under.rank;
    for (int a = 0; a < under.rank; ++a) {
      under.origin[a] = origin[a];
      for (int r = 0; r < own.rank; ++r, ++steps) {
        if (*steps != 0 && extents[r] != 1)
          at.add_axis(own.rank - r, *steps, under.origin[a], under.step[a], at.variables);
      }
    }
    return lower(site_arg(own), values_.arg(value, 0), under);
  }

  /// Notes where some axes of a node stand, and looks for an earlier placement of its value there. `known.node` is the
  /// node of one with the same owner, or -1. `number` is that of one with any.
  INGOT_COMPACT placement find_placement(int s, int value, int owner, const place& at, unsigned axes, int variables,
                                         int& number) {
    placement own{s, owner, -1, words_.size(), -1};
    if (!code_.may_repeat) return own;
    const int rank = code_.sites[s].rank;
    for (int a = 0; a < rank; ++a) {
      if (!has_bit(axes, a)) continue;
      words_.add() = at.origin[at.rank - rank + a];
      for (int v = 0; v < variables; ++v) words_.add() = at.step[at.rank - rank + a][v];
    }
    const auto bytes = sizeof(index_t) * static_cast<unsigned>(words_.size() - own.first_word);
    for (int p = first_placement_[value]; p >= 0 && own.node < 0; p = placements_[p].next) {
      const placement& other = placements_[p];
      if (other.site != s ||
          std::memcmp(words_.begin() + other.first_word, words_.begin() + own.first_word, bytes) != 0)
        continue;
      number = tables_.nodes[other.node].number;
      if (other.owner == owner) own.node = other.node;
    }
    if (own.node >= 0) words_.truncate(own.first_word);
    tables_.reused += number >= 0 ? 1 : 0;
    return own;
  }

  INGOT_COMPACT int add_placed(placement own, int value, int number, int arg) {
    own.node = add_node(own.site, arg < 0 ? 0 : 1, value);
    node_entry& node = tables_.nodes[own.node];
    if (arg >= 0) tables_.args[node.first_arg] = arg;
    if (number >= 0) node.number = number;
    if (!code_.may_repeat) return own.node;
    own.next = std::exchange(first_placement_[value], placements_.size());
    placements_.add() = own;
    return own.node;
  }

  INGOT_COMPACT int lower_term(int s, int value, const place& at) {
    const site& own = code_.sites[s];
    int number = -1;
    const placement known = find_placement(s, value, at.scope, at, own.varying, at.variables, number);
    return known.node >= 0 ? known.node : add_placed(known, value, number, lower(site_arg(own), value, at));
  }

  /// The values of an evaluated reduction. They lie nowhere until that has happened.
  array_layout results_of(int value, index_t* extents) const {
    const int rank = values_.extents_of(value, extents);
    const dense_array* array = state_.find(value);
    return array != nullptr ? array->layout()
                            : array_layout{rank, extents, nullptr, values_[value].step->element_bytes};
  }

  INGOT_COMPACT int lower_evaluated(int s, int value, const place& at) {
    const reduction_role role = code_.sites[s].role;
    index_t extents[max_rank];
    const array_layout results = results_of(value, extents);
    if (results.owner == nullptr) {
      constexpr const char* reasons[] = {because::other_axes, because::gathered,    because::too_deep,
                                         because::holds_scan, because::out_of_line, because::segmented};
      requests_.add() = {s, value, reasons[static_cast<int>(role) - static_cast<int>(reduction_role::other_axes)]};
    }
    return add_operand_node(s, at, results);
  }

  /// The place of a reduction's operand. A task's variables are the last inner ones, in order; a loop's are reversed,
  /// since its variable 0 is the fastest.
  static void place_operand(place& under, scope_entry& scope, const value_graph::value& reduction, const place& at) {
    scope.varies = 0;
    for (int a = under.rank - 1, kept = 0, k = 0; a >= 0; --a) {
      if (has_bit(reduction.step->axes, a)) {
        under.bind_axis(scope, a, scope.level == 0 ? scope.rank - 1 - k : scope.first_own + k, reduction.payload[a]);
        ++k;
      } else if (++kept; reduction.payload[a] != 1) {
        at.add_axis(kept, 1, under.origin[a], under.step[a], scope.first_own);
        for (int v = 0; v < scope.first_own; ++v) scope.varies |= under.step[a][v] != 0 ? 1U << v : 0;
      }
    }
  }

  INGOT_COMPACT int lower_fused(int s, int value, const place& at) {
    const site& own = code_.sites[s];
    const value_graph::value& reduction = values_[value];
    const int first_own = variables_below(own.roles.ranks, own.level + 1);
    index_t extents[max_rank];
    const array_layout results = results_of(value, extents);
    unsigned axes = 0;
    for (int a = 0; a < own.rank; ++a) axes |= extents[a] != 1 ? 1U << a : 0;
    int owner = own.level == 0 ? tables_.scopes[at.scope].launch : at.scope;
    while (own.level > 0 && tables_.scopes[owner].level >= own.level) owner = tables_.scopes[owner].home;
    int number = -1;
    const placement known = find_placement(s, value, owner, at, axes, first_own, number);
    if (known.node >= 0) return known.node;

    const int variables = variables_below(own.roles.ranks, own.level + 2);
    place under(open_scope(tables_, scope_entry::kind::reduction, reduction.step->name, at.scope, own.level, first_own,
                           variables),
                reduction.step->rank, variables);
    place_operand(under, tables_.scopes[under.scope], reduction, at);
    const int first_operand = record_operand(tables_, at, own.levels, results, operand_entry::use::result);
    operand_entry& result = tables_.operands[first_operand];
    result.scope = under.scope;
    result.rank = first_own;
    tables_.measure(result);

    const int earlier_requests = requests_.size();
    const int body = results.owner != nullptr ? -1 : lower(site_arg(own), values_.arg(value, 0), under);
    scope_entry& scope = tables_.scopes[under.scope];
    scope.body = body;
    scope.spans = own.level == 0;
    scope.stage = own.level == 0 ? own.ready - 1 : -1;
    scope.stored = body < 0;
    scope.first_operand = first_operand;
    scope.last_operand = tables_.operands.size();
    scope.value = value;
    scope.state_bytes = reduction.step->state_bytes;
    scope.node = add_placed(known, value, number, body);
    tables_.nodes[scope.node].scope = under.scope;
    tables_.nodes[scope.node].operand = first_operand;
    if (own.level > 0 && !scope.stored) {
      if (const bool starved = is_starved(tables_, scope); starved || scope.repeats() > tolerated_repeats) {
        requests_.truncate(earlier_requests);  // Its own statement decides for the reductions inside it.
        requests_.add() = {s, value, starved ? because::starved : because::broadcast};
        scope.stored = true;
      }
    }
    return scope.node;
  }

  const scheduler& state_;
  const value_graph& values_;
  const compiled_statement& code_;
  statement_tables& tables_;
  request_list& requests_;
  table<int, 64> first_placement_;  // For each value.
  table<unsigned, 32> varies_;      // For the first nodes.
  table<placement, 16> placements_;
  table<index_t, 128> words_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace ingot::inline INGOT_ABI::detail
