// What runs in one launch: which reductions are computed, which tasks share a pass, and which terms are reused.
#pragma once

#include "ledger.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The most times that a reduction's value may be computed again for the elements it is broadcast to.
inline constexpr index_t tolerated_repeats = 8;

/// Whether a loop is better off as a statement of its own, where a team shares each result. At most a warp shares a
/// loop, in single accesses. So few results leave the GPU idle, and a loop that reads each element only once gets at
/// best half the speed of memory.
inline bool is_starved(const ledger& book, const scope_entry& loop) {
  const index_t results = loop.distinct_values();
  const index_t values = loop.own_size();
  if (results < 1024 && values > 4096) return true;
  const bool soon_over = values <= 512 && results <= (1 << 18) / largest<index_t>(values, 1);
  if (results == 0 || values <= 32 || soon_over) return false;
  for (int k = loop.first_operand; k < loop.last_operand; ++k) {
    const operand_entry& operand = book.operands[k];
    const bool streams = operand.in_memory() && operand.role == operand_entry::use::read &&
                         (operand.span.end - operand.span.begin) / operand.element_bytes / results >= values / 2;
    if (streams) return true;
  }
  return false;
}

inline bool same_extents(const scope_entry& a, const scope_entry& b, int begin, int end) {
  for (int v = begin; v < end; ++v) {
    if (a.extent[v] != b.extent[v]) return false;
  }
  return true;
}

/// Outputs share a launch when their outer extents agree. Returns the first output of `scope`'s launch, or -1 if its
/// output is empty.
inline int launch_of(const ledger& book, int scope) {
  const scope_entry& own = book.scopes[book.scopes[scope].output];
  if (own.product(0, own.rank) == 0) return -1;
  for (int s = 0;; ++s) {
    const scope_entry& other = book.scopes[s];
    if (other.what == scope_entry::kind::output && other.own_size() != 0 &&
        same_extents(own, other, 0, book.outer_rank))
      return s;
  }
}

/// Whether a scope's expression is evaluated by its output's launch, rather than beforehand or never.
inline bool is_needed(const ledger& book, int scope) {
  for (int s = scope; s >= 0; s = book.scopes[s].parent) {
    if (book.scopes[s].stored) return false;
  }
  return launch_of(book, scope) >= 0;
}

/// Whether two scopes' expressions are evaluated at the same positions in one go, so that a value of one can serve the
/// other.
inline bool same_sweep(const ledger& book, int a, int b) {
  return a == b || (book.scopes[a].is_task() && book.scopes[b].is_task() && book.scopes[a].pass == book.scopes[b].pass);
}

inline int source_of(const ledger& book, int s) {
  const scope_entry& own = book.scopes[s];
  if (own.what != scope_entry::kind::reduction) return s;
  if (own.stored) return source_memory;
  for (int t = own.value; t < s; ++t) {
    const scope_entry& twin = book.scopes[t];
    if (twin.value == own.value && book.runs(t) && (own.is_staged() || same_sweep(book, twin.home, own.home))) return t;
  }
  return s;
}

/// The first task that runs in the same stage over the same inner extents.
inline int leader_of(const ledger& book, int s) {
  const scope_entry& own = book.scopes[s];
  for (int t = 0; t < s; ++t) {
    const scope_entry& other = book.scopes[t];
    if (other.is_task() && book.runs(t) && other.stage == own.stage &&
        same_extents(own, other, own.first_own, own.rank))
      return t;
  }
  return s;
}

/// Replaces the leader in each task's `pass` by the number of a pass. Passes are in stage order.
inline void number_passes(ledger& book) {
  book.passes.clear();
  for (int s = 0; s < book.scopes.size(); ++s) {
    const scope_entry& task = book.scopes[s];
    if (task.pass != s) continue;
    int at = book.passes.size();
    for (book.passes.add(); at > 0 && book.passes[at - 1].stage > task.stage; --at) {
      book.passes[at].leader = book.passes[at - 1].leader;
      book.passes[at].stage = book.passes[at - 1].stage;
    }
    book.passes[at].leader = s;
    book.passes[at].stage = task.stage;
  }
  for (scope_entry& task : book.scopes) {
    if (task.pass < 0) continue;
    int p = 0;
    while (book.passes[p].leader != task.pass) ++p;
    task.pass = p;
    book.passes[p].spans = task.spans;
  }
}

/// Follows a thread through the terms. One is reused when it equals the one that last filled its slot, and then the
/// terms inside it are skipped, so they fill nothing.
inline void mark_reuse(ledger& book) {
  for (term_entry& term : book.terms) term.reached = book.runs(term.scope);
  for (int t = 0; t < book.terms.size(); ++t) {
    term_entry& term = book.terms[t];
    term.reuse = false;
    for (int earlier = t - 1; earlier >= 0 && term.reached; --earlier) {
      const term_entry& filler = book.terms[earlier];
      if (!filler.reached || !filler.shares_slot(term) || !same_sweep(book, filler.scope, term.scope)) continue;
      term.reuse = filler.value == term.value;
      break;
    }
    for (int inside = t + 1; inside < term.end && term.reuse; ++inside) {
      if (book.terms[inside].scope == term.scope) book.terms[inside].reached = false;
    }
  }
}

inline void mark_uses(ledger& book) {
  for (operand_entry& operand : book.operands) {
    const scope_entry& scope = book.scopes[operand.scope];
    operand.used = operand.role != operand_entry::use::result ? book.runs(operand.scope)
                                                              : scope.stored && scope.source != source_none;
    operand.direct = operand.used && scope.what != scope_entry::kind::gather;
    operand.pass = book.scopes[scope.task].pass;
  }
}

/// Sets up the launch that starts with output `root`, or the one that computes only the reduction `root`, into memory.
inline void schedule(ledger& book, int root) {
  const bool outputs = book.scopes[root].what == scope_entry::kind::output;
  for (int s = 0; s < book.scopes.size(); ++s) {
    scope_entry& scope = book.scopes[s];
    const bool reached = scope.parent >= 0 ? book.runs(scope.parent) : outputs && launch_of(book, s) == root;
    scope.source = s == root ? s : reached ? source_of(book, s) : source_none;
    scope.pass = scope.is_task() && book.runs(s) ? leader_of(book, s) : -1;
  }
  number_passes(book);
  mark_reuse(book);
  mark_uses(book);
}

}  // namespace ingot::inline INGOT_ABI::detail
