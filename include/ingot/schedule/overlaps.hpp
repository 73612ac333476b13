// Reads before writes: which destinations can be written in place, and which must go through a temporary.
#pragma once

#include "code.hpp"
#include "passes.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Throws `value_error` if an element would be written twice.
INGOT_COMPACT inline void refuse_overlapping_outputs(const compiled_statement& code, const destination* to) {
  struct written {
    byte_range span;
    index_t strides[max_rank];
    int rank;
  };
  table<written, 8> all;
  const auto print = [&](int d) {
    return footprint{reinterpret_cast<index_t>(to[d].data), to[d].element_bytes, all[d].rank, to[d].extents,
                     all[d].strides};
  };
  for (int o = 0; o < code.output_count; ++o) {
    for (int k = 0; k < code.outputs[o].destinations; ++k) {
      const int d = all.size(), rank = code.outputs[o].rank;
      written& own = all.add() = {span_of(reinterpret_cast<index_t>(to[d].data), to[d].element_bytes, to[d].extents,
                                          to[d].strides, rank, to[d].element_bytes),
                                  {},
                                  rank};
      if (own.span.empty()) continue;
      for (int a = 0; a < rank; ++a)
        own.strides[a] = to[d].extents[a] == 1 ? 0 : to[d].strides[a] * to[d].element_bytes;
      if (overlaps_itself(print(d))) {
        fail<value_error>(
            "assign: the destination overlaps itself, as a broadcast view does; write to a view of distinct elements");
      }
      for (int e = 0; e < d; ++e) {
        if (own.span.meets(all[e].span) && may_overlap(print(d), print(e), thorough_search))
          fail<value_error>("assign: two outputs overlap each other; give each its own elements");
      }
    }
  }
}

/// Whether each position reads exactly the element that it writes.
inline bool same_elements(const statement_tables& tables, const operand_entry& read, const operand_entry& write) {
  const scope_entry& reader = tables.scopes[read.scope];
  const scope_entry& writer = tables.scopes[write.scope];
  if (!reader.is_task() || read.base != write.base || read.element_bytes != write.element_bytes) return false;
  for (int v = 0; v < write.rank; ++v) {
    if (read.stride[v] != write.stride[v] || (write.stride[v] != 0 && reader.extent[v] != writer.extent[v]))
      return false;
    // A pass that repeats the element along a variable is over before the write only if it is an earlier stage.
    if (reader.extent[v] != writer.extent[v] && reader.stage == writer.stage) return false;
  }
  return true;
}

/// Whether a team meets between two stages, which it does to combine a reduction.
inline bool team_meets(const statement_tables& tables, int launch, int from_stage, int to_stage) {
  for (const scope_entry& scope : tables.scopes) {
    if (scope.is_staged() && scope.stage >= from_stage && scope.stage < to_stage && scope.needed &&
        scope.launch == launch)
      return true;
  }
  return false;
}

inline bool read_comes_first(const statement_tables& tables, const operand_entry& read, const operand_entry& write) {
  if (!tables.scopes[read.scope].needed) return true;
  const int launch = tables.scopes[write.scope].launch;
  if (const int own = tables.scopes[read.scope].launch; own != launch) return own < launch;
  const scope_entry& writer = tables.scopes[write.scope];
  const int read_stage = tables.scopes[tables.scopes[read.scope].task].stage;
  // Within a pass, a thread computes all its outputs before it stores any.
  if (read_stage == writer.stage) return same_elements(tables, read, write);
  const bool one_team = writer.product(0, tables.outer_rank) == 1;
  return (one_team || same_elements(tables, read, write)) && team_meets(tables, launch, read_stage, writer.stage);
}

/// Whether two operands lie in different allocations. The span of one that holds only a window may still meet the
/// other.
inline bool are_apart(const buffer* a, const buffer* b) {
  return a != b && a != nullptr && b != nullptr && a->data != nullptr && b->data != nullptr;
}

/// Whether a write may come before a read of the same element.
inline bool conflict(const statement_tables& tables, const operand_entry& read, const operand_entry& write) {
  return read.role == operand_entry::use::read && read.in_memory() && write.span.meets(read.span) &&
         !are_apart(read.owner, write.owner) && !read_comes_first(tables, read, write) &&
         may_overlap(tables.footprint_of(read), tables.footprint_of(write), quick_search);
}

INGOT_COMPACT inline bool needs_temporary(const statement_tables& tables, const operand_entry& write) {
  for (const operand_entry& read : tables.operands) {
    if (conflict(tables, read, write)) return true;
  }
  return false;
}

}  // namespace ingot::inline INGOT_ABI::detail
