// Which terms of a formula are stored rather than computed at each place where they are read.
//
//   auto g = exp(u) / (1 + u * u);           // cost: 3 loads and 4 operations, about 65 instructions
//   auto d = g(i + 1) - g(i) * g(i - 1);     // g is read at 3 places, so 2 x 65 are repeated
//   y = d(i + 1) + d(i);                     // d is read at 2
//
// Demand goes down from the roots, and counts the places at which each term is read for one element of the section that
// reads it. Costs go up from the leaves. A term is stored once repeating it costs more than a trip through memory, and
// from there on it costs one load.
#pragma once

#include "cost.hpp"
#include "stacks.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// How a node is read for one element of its section.
struct demand {
  int plain = 0, shifted = 0;  // Uses as written: at the element itself, and at other places.
  int places = 0;              // At which one value is read. Only a name or a window proves that it is one.
  int readers = 0;             // The places of the terms that use it at their own element, unless those are stored.
  int above = 0;               // The most at which any term that holds it is read.
  int uses = 0;                // In the unfolded tree.
  bool indexed = false;        // By an integer, as the fields of a system are.
  bool broadcast = false;
  bool reduced = false;  // Other than over a window, so it may be far larger than any array, as a term of all pairs is.

  constexpr void add(const demand& more) {
    plain = saturated(plain + more.plain);
    shifted = saturated(shifted + more.shifted);
    places = saturated(places + more.places);
    readers = largest(readers, more.readers);
    above = largest(above, more.above);
    uses = saturated(uses + more.uses);
    indexed = indexed || more.indexed;
    broadcast = broadcast || more.broadcast;
    reduced = reduced || more.reduced;
  }
  constexpr void shift() {
    shifted += std::exchange(plain, 0);
    readers = 0;
  }
};

/// What a node asks of one of its operands. The parts of a stack are one thread's, so they repeat nothing.
template <int Size>
constexpr demand demand_below(const structure<Size>& from, int n, int k, demand own, stacking stack) {
  const step_facts& step = from.step_of(n);
  const structure_node &node = from.nodes[n], &operand = from.nodes[from.arg_of(n, k)];
  if (step.kind == step_kind::term) {
    if (own.shifted > 0) own.places = largest(own.places, own.shifted + smallest(own.plain, 1));
    // Named neighbours, such as `east` and `west`, have one structure.
    const int named = from.under_terms(n);
    if (from.step_of(named).arity == 0 || !displaces(from.step_of(named), from.nodes[from.arg_of(named)].rank))
      own.plain = smallest(own.plain, 1);
    return own;
  }
  if (step.kind == step_kind::view) {
    if (displaces(step, operand.rank)) own.shift();
    if (window_size(step) > 1) {
      own.places = saturated(window_size(step) * largest(own.places, own.plain + own.shifted));
      own.reduced = false;
    }
    for (int a = 0; a < operand.rank; ++a) own.indexed = own.indexed || mask_at(step.follows, a) == 0;
    own.broadcast = own.broadcast || (step.axes & ~axis_roles::among(step.follows, operand.varying)) != 0;
    return own;
  }
  demand below{.plain = own.plain, .uses = own.uses};
  if (own.shifted > 0 || own.indexed) below = {.plain = 1, .uses = 1};
  below.readers = largest(own.places, own.readers);
  below.above = largest(own.places, own.above);
  below.reduced = own.reduced || step.kind == step_kind::reduce;
  const unsigned stacked = stack.parts != 0 ? 1U << (node.rank - 1 - stack.axis) : 0;
  below.broadcast =
      step.kind == step_kind::apply && (node.varying & ~(operand.varying << (node.rank - operand.rank) | stacked)) != 0;
  if (step.kind == step_kind::gather && k == 0 && displaces(step, operand.rank)) below.shift();
  return below;
}

/// A reduction to one value, such as a time step, is computed once however many elements read it.
template <int Size>
constexpr bool is_total(const structure<Size>& from, int n) {
  return from.step_of(n).kind == step_kind::reduce && from.nodes[n].rank == 0;
}

/// What one evaluation of a node takes, once the terms under it are stored or not.
struct effort {
  int cost = 0, loads = 0;
  int steps = 1;
};

template <int Size>
constexpr effort effort_of(const structure<Size>& from, int n, const effort* known) {
  const step_facts& step = from.step_of(n);
  if (step.kind == step_kind::leaf || step.kind == step_kind::scan || step.kind == step_kind::segments)
    return {load_cost, 1, 1};
  effort sum{own_cost(step)};
  const int parts = step.stacks ? step.arity : 1;
  for (int k = 0; k < step.arity; ++k) {
    const effort& operand = known[from.arg_of(n, k)];
    sum = {saturated(sum.cost + operand.cost / parts), saturated(sum.loads + operand.loads / parts),
           saturated(sum.steps + operand.steps)};
  }
  if (is_total(from, n)) return {load_cost, 1, sum.steps};
  if (step.kind == step_kind::reduce) sum.cost = saturated(assumed_count * (sum.cost + 1));
  return sum;
}

/// A formula has two forms at most. The *lean* one stores what pays whatever the sizes. The *full* one also stores what
/// may pay, or failing that as many terms from earlier stages. The run chooses between them.
enum class form_kind : std::uint8_t { lean, full };

template <int Size>
struct stored_terms {
  bool stored[Size]{};
  int count = 0;

  constexpr stored_terms(const structure<Size>& from, int roots, form_kind which) {
    demand wanted[Size]{};
    stacking stacks[Size]{};
    detail::trace_stacks(from, stored, from.node_count - 1, stacks);
    int tree = 0;
    for (int r = 0; r < roots; ++r) {
      wanted[from.roots[r]].add({.plain = 1, .uses = 1});
      tree = saturated(tree + from.nodes[from.roots[r]].tree_size);
    }
    for (int n = from.node_count - 1; n >= 0; --n) {
      if (wanted[n].uses == 0 || from.step_of(n).kind == step_kind::segments) continue;  // Its readers are whole.
      for (int k = 0; k < from.step_of(n).arity; ++k)
        wanted[from.arg_of(n, k)].add(detail::demand_below(from, n, k, wanted[n], stacks[n]));
    }
    const bool is_long = tree > small_tree / 2;
    choose(from, wanted, is_long, gain::sure);
    if (which == form_kind::lean) return;
    const stored_terms lean = *this;
    choose(from, wanted, is_long, gain::likely);
    if (count == 0 || *this != lean) return;
    choose(from, wanted, is_long, gain::earlier);
    if (count != lean.count) *this = lean;
  }

  constexpr bool operator==(const stored_terms&) const = default;

 private:
  /// `earlier` is for a term whose readers are then cheap enough to repeat, as the fluxes of a stored Laplacian are.
  enum class gain : std::uint8_t { sure, likely, earlier };

  constexpr void choose(const structure<Size>& from, const demand* wanted, bool is_long, gain sought) {
    effort known[Size]{};
    count = 0;
    for (int n = 0; n < from.node_count; ++n) {
      known[n] = detail::effort_of(from, n, known);
      stored[n] = pays(from.nodes[n], from.step_of(n), wanted[n], known[n], is_long, sought);
      if (stored[n]) known[n] = {load_cost, 1, 1};
      count += stored[n] ? 1 : 0;
    }
    if (count != 0) store_shared_totals(from, wanted);
  }

  /// Each section that reads a total would take a pass of its own for it.
  constexpr void store_shared_totals(const structure<Size>& from, const demand* wanted) {
    constexpr int several = -1;
    int reader[Size]{};  // One more than the stored node whose section reads it.
    for (int n = from.node_count - 1; n >= 0; --n) {
      const step_facts& step = from.step_of(n);
      if (wanted[n].uses == 0 || step.kind == step_kind::segments) continue;
      if (reader[n] == several && is_total(from, n) && can_store(step)) {
        stored[n] = true;
        ++count;
      }
      const int own = stored[n] ? n + 1 : reader[n] == 0 ? Size + 1 : reader[n];
      for (int k = 0; k < step.arity; ++k) {
        int& other = reader[from.arg_of(n, k)];
        other = other == 0 || other == own ? own : several;
      }
    }
  }

  static constexpr bool can_store(const step_facts& step) { return step.element_bytes != 0 && !step.can_fault; }

  /// A long formula is not worth compiling with nothing stored. It stores what it would repeat, unless that may be far
  /// larger than the arrays.
  static constexpr bool pays(const structure_node& node, const step_facts& step, const demand& wanted,
                             const effort& own, bool is_long, gain sought) {
    const bool computes = step.kind == step_kind::apply || step.kind == step_kind::gather;
    if ((!computes && step.kind != step_kind::reduce) || !can_store(step) || node.varying == 0) return false;
    // The copies of its code would make a kernel that takes minutes to compile, and cannot keep their values apart.
    if ((wanted.places > 1 || wanted.indexed) && index_t{wanted.uses - 1} * own.steps > small_tree) return true;

    const auto repeated = [&](index_t places) { return (places - 1) * own.cost - places * load_cost; };
    const int trip = 2 * byte_cost * step.element_bytes;
    const bool is_modest = is_long && (!wanted.reduced || node.rank < 2);
    if (sought == gain::earlier) {
      return is_modest && wanted.places > 1 &&
             (wanted.above > 1 ? repeated(index_t{wanted.places} * smallest(wanted.above, assumed_patch)) > trip
                               : repeated(wanted.places) > trip + hidden_cost);
    }
    if (is_modest && repeated(wanted.places) > trip) return true;
    if (sought == gain::sure) return false;
    const bool costly = own.cost - own.loads * load_cost >= hidden_cost - 2 * load_cost;
    const index_t places = wanted.places + (wanted.places > 1 ? largest(wanted.readers - 1, 0) : 0);
    // Terms of one structure count once here, so a term at several places may be at many more.
    const index_t reloaded = cache_cost * ((places - 1) * own.loads - places) + (places > 2 ? hidden_cost : 0);
    return largest(repeated(places), reloaded) > trip + hidden_cost ||
           (wanted.broadcast && costly && node.tree_reductions == 0 && !node.scans);
  }
};

template <class Graph, int Roots, form_kind Form>
inline constexpr stored_terms stored_terms_of{structure_of<Graph>::table, Roots, Form};

/// Whether a formula stores some term at any size.
template <class Graph>
inline constexpr bool is_scheme = stored_terms_of<Graph, 1, form_kind::lean>.count != 0;
template <>
inline constexpr bool is_scheme<too_large> = false;

}  // namespace ingot::inline INGOT_ABI::detail
