// The run-time facts of a lowered statement, as flat tables. Everything that plans a launch works on these, so none of
// it is compiled again for each statement.
#pragma once

#include <span>

#include "../storage/overlap.hpp"
#include "../storage/strided.hpp"
#include "position.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A leaf, a destination, or the place where a reduction's results are kept when it is evaluated first.
struct operand_entry {
  enum class use : std::uint8_t { read, write, result };

  buffer* owner;
  index_t base;
  byte_range span;
  int element_bytes;  // 0 for an index, which is not in memory.
  int scope;
  int rank;  // It has a stride for this many of the scope's variables.
  unsigned levels;
  use role;
  bool echo;  // It lies as the operand before it does, only elsewhere, as the neighbours in a stencil do.

  // Decided for each launch.
  bool used;
  bool direct;  // It is used, and addressed by the statement's variables rather than a gather's.
  int pass;

  index_t stride[max_variables];

  bool in_memory() const { return element_bytes != 0; }
  /// Whether it lies in memory that a pass of this launch runs over. Only then is `pass` sure to be one.
  bool swept() const { return in_memory() && direct && has_bit(levels, 1); }
};

/// What a reduction does in one launch, unless it takes the result of the scope with that number, which may be its own.
enum : int { source_none = -1, source_memory = -2 };

/// Something with variables of its own: an output, a reduction or a gather. Scopes are numbered in pre-order. An output
/// and a reduction at level 0 are *tasks*, which a team runs in passes over the inner variables.
struct scope_entry {
  enum class kind : std::uint8_t { output, reduction, gather };

  kind what;
  bool spans;   // It reads something that varies over the inner variables.
  bool stored;  // Its results are in memory before the statement's own launch.
  int level;    // The level at which its value lives. Its own variables are one deeper.
  int parent;   // The scope in whose expression it stands, or -1.
  int home;     // For a loop, the scope that holds the variables before its own.
  int task;
  int output;
  int stage;
  int first_own, rank;
  index_t extent[max_variables];

  // Reductions only.
  const char* name;
  const void* node;
  const void* node_type;
  const void* evaluator_type;
  int first_operand, last_operand;  // The first is its result.
  int value;                        // The first scope with the same value.
  unsigned varies;                  // The variables on which that value depends.
  int state_bytes;

  // Decided for each launch.
  int source;
  int pass;
  int partials;  // Where its partial results start, in bytes for each partial.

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

inline constexpr int no_view = 0;

/// One occurrence of a named term. Terms are numbered in the order in which a thread meets them.
struct term_entry {
  const void* node;
  const void* node_type;
  const void* evaluator_type;
  int first_operand, last_operand;
  int value;  // The first term with the same value.
  int scope;
  int view;  // The innermost view of an expression that it lies in, within its scope. Each has slots of its own.
  int end;   // The terms before this number, from the next one on, are inside it.

  // Decided for each launch.
  bool reached;
  bool reuse;

  bool shares_slot(const term_entry& other) const {
    return evaluator_type == other.evaluator_type && view == other.view;
  }
};

/// The rows or the lanes of a thread: `spacing` apart along an axis, along which each step moves by `scale`.
struct spread {
  int axis = 0;
  index_t spacing = 0;
  index_t scale = 1;
};

/// The variables of one level, fastest first, with those of extent 1 dropped and those that continue each other merged.
struct arrangement {
  int rank = 0;
  int variable[max_rank];
  index_t extent[max_rank];
  index_t size = 1;

  // How threads step over it.
  index_t steps[max_rank];
  spread lanes, rows;
  fringe last;
  int left_over = 0;  // The elements of a peeled row that are in no pack.

  index_t total() const {
    index_t product = 1;
    for (int k = 0; k < rank; ++k) product *= steps[k];
    return product;
  }

  template <int Rank>
  void number(walk<Rank>& out) const {
    out.total = total();
    out.last = last;
    out.rank = rank;
    out.left_over = static_cast<unsigned>(left_over);
    out.packs = left_over == 0 ? 0 : static_cast<unsigned>((size - left_over) / lanes.scale);
    for (int k = 0; k + 1 < Rank; ++k) out.steps[k] = k + 1 < rank ? divider::by(steps[k]) : divider{1, 0, 0};
  }
};

/// One sweep of a team over the inner variables, for the tasks of a stage that agree on their extents.
struct pass_entry {
  int leader;
  int stage;
  bool spans;
  arrangement inner;
};

/// A vector in memory that the caller provides.
template <class Entry>
class table {
 public:
  explicit table(Entry* room) : entries_(room) {}

  int size() const { return size_; }
  Entry* begin() const { return entries_; }
  Entry* end() const { return entries_ + size_; }
  Entry& operator[](int i) const { return entries_[i]; }
  Entry& add() { return entries_[size_++]; }
  void clear() { size_ = 0; }

 private:
  Entry* entries_;
  int size_ = 0;
};

struct ledger {
  table<operand_entry> operands;
  table<scope_entry> scopes;
  table<term_entry> terms;
  table<pass_entry> passes;
  access* accesses;  // Room for one for each operand, and two for scratch memory.
  int outer_rank;
  int inner_rank;

  bool runs(int scope) const { return scopes[scope].source == scope; }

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

  /// Whether two occurrences of equal nodes also lie in the same place.
  template <class Entry>
  bool same_operands(const Entry& a, const Entry& b) const {
    for (int k = 0; k < a.last_operand - a.first_operand; ++k) {
      if (!same_place(operands[a.first_operand + k], operands[b.first_operand + k])) return false;
    }
    return true;
  }
};

/// The tables on the stack, sized by the statement's type, so that a launch allocates nothing.
template <int Operands, int Scopes, int Terms>
struct ledger_storage {
  operand_entry operands[Operands];
  scope_entry scopes[Scopes];
  term_entry terms[at_least_one(Terms)];
  pass_entry passes[Scopes];
  access accesses[Operands + 2];

  ledger open(int outer_rank, int inner_rank) {
    return {table(operands), table(scopes), table(terms), table(passes), accesses, outer_rank, inner_rank};
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
