// The run-time facts of a lowered statement, as flat tables. Everything that plans a launch works on these, so none of
// it is compiled again for each statement.
#pragma once

#include "../core/overlap.hpp"
#include "../core/table.hpp"
#include "../eval/position.hpp"
#include "../storage/strided.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A leaf, a destination, the place where a reduction's results are kept when it is materialised, or that of the
/// teams' partial sums.
struct operand_entry {
  enum class use : std::uint8_t { read, write, result, partial };

  buffer* owner;
  index_t base;
  byte_range span;
  int element_bytes;  // 0 for an index, which is not in memory.
  int scope;
  int rank;  // It has a stride for this many of the scope's variables.
  unsigned levels;
  use role;
  bool same_strides;  // It lies as the operand before it does, only elsewhere, as the neighbours in a stencil do.

  // Under a gather, its strides may reach past its elements, but `span` does not.
  bool gathered;
  unsigned scattered;  // The variables with which it moves by way of indirect ones,
  index_t jump;        // and the shortest such move.

  // Decided for each launch.
  bool used;
  int pass;

  index_t stride[max_variables];

  /// About how many bytes a step along a variable takes it.
  index_t distance(int v) const { return magnitude(stride[v]) + (has_bit(scattered, v) ? jump : 0); }

  bool in_memory() const { return element_bytes != 0; }
  /// Whether it lies in memory that a pass of this launch runs over. Only then is `pass` sure to be one.
  bool swept() const { return in_memory() && used && has_bit(levels, 1); }
};

/// A value at a site, with its axes as functions of a scope's variables. Nodes come after their operands.
struct node_entry {
  int site;
  int first_arg, arity;
  int number;  // The first node with the same values at the same positions, in whichever scope.
  int operand;
  int scope;  // That which it opens, or -1.
  int value;
  bool live;
};

/// Something with variables of its own: an output, a reduction or a gather. An output and a reduction at level 0 are
/// *tasks*, which a team runs in passes over the inner variables.
struct scope_entry {
  enum class kind : std::uint8_t { output, reduction, gather };

  kind what;
  bool spans;   // It reads something that varies over the inner variables.
  bool scans;   // It is a task, and carries the state of some scan along its pass.
  bool stored;  // Its results are in memory before the statement's own launch.
  bool needed;  // Its expression is evaluated by its output's launch, rather than beforehand or never.
  int level;    // The level at which its value lives. Its own variables are one deeper.
  int home;     // For a loop, the scope that holds the variables before its own.
  int task;
  int launch;  // The first output with the same outer extents, or -1 if its output is empty.
  int stage;
  int body;                         // The node of its expression, or -1.
  int first_operand, last_operand;  // The first is a reduction's result, or an output's first destination.
  int first_own, rank;
  index_t extent[max_variables];
  const char* name;

  unsigned depends[max_rank];  // For each of a gather's own variables, those before `first_own` that it moves with.
  bool in_order;               // All of them rise with those.
  unsigned followed_levels;    // As in its `site`.

  // Reductions only.
  int node, value;
  unsigned varies;  // The variables on which its value depends.
  int state_bytes;

  // Decided for each launch.
  bool reached, runs;
  int pass;

  bool is_task() const { return what != kind::gather && level == 0; }
  bool is_loop() const { return what == kind::reduction && level > 0; }
  bool is_staged() const { return what == kind::reduction && level == 0; }

  index_t product(int begin, int end, unsigned among = ~0U) const {
    index_t size = 1;
    for (int v = begin; v < end; ++v) {
      if (has_bit(among, v) && __builtin_mul_overflow(size, extent[v], &size))
        size = std::numeric_limits<index_t>::max();
    }
    return size;
  }
  index_t own_size() const { return product(first_own, rank); }
  index_t distinct_values() const { return product(0, first_own, varies); }
  /// How often each value would be computed if every position that needs it computed it.
  index_t repeats() const { return product(0, first_own, ~varies); }
};

/// One sweep of a team over the inner variables, for the tasks of a stage that agree on their extents. In a
/// map it is a *region*: the outputs of one shape.
struct pass_entry {
  int leader;
  int stage;
  bool spans;
};

struct statement_tables {
  table<operand_entry, 24> operands;
  table<scope_entry, 8> scopes;
  table<node_entry, 64> nodes;
  table<int, 64> args;
  table<int, 8> outputs;  // Their scopes.
  table<pass_entry, 4> passes;
  bool gathers = false;
  bool wide = false;  // Some gather needs coordinates of 64 bits.
  int outer_rank = 0;
  int inner_rank = 0;
  int reused = 0;  // Uses of a term or a reduction that found it already there.

  bool runs(int scope) const { return scopes[scope].runs; }
  int arg(int node, int k = 0) const { return args[nodes[node].first_arg + k]; }

  const operand_entry& last_destination() const { return operands[operands.size() - 1]; }

  void measure(operand_entry& operand) const {
    operand.span =
        span_of(operand.base, operand.element_bytes, scopes[operand.scope].extent, operand.stride, operand.rank, 1);
  }

  footprint footprint_of(const operand_entry& operand) const {
    return {operand.base, operand.element_bytes, operand.rank, scopes[operand.scope].extent, operand.stride};
  }

  static bool same_place(const operand_entry& a, const operand_entry& b) {
    bool same = a.base == b.base;
    for (int v = 0; v < a.rank && same; ++v) same = a.stride[v] == b.stride[v];
    return same;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
