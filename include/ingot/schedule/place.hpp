// Where a node stands in a statement: each of its axes as an affine function of the statement's variables.
#pragma once

#include "tables.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A node of lower rank takes the last axes, as in broadcasting.
struct place {
  int scope;
  int rank, variables;
  index_t origin[max_rank];
  index_t step[max_rank][max_variables];

  /// Every axis is at 0.
  place(int in_scope, int axes, int variable_count) : scope(in_scope), rank(axes), variables(variable_count) {
    for (int a = 0; a < rank; ++a) {
      origin[a] = 0;
      for (int v = 0; v < variables; ++v) step[a][v] = 0;
    }
  }

  /// Adds `factor` times an axis, counted from the last, to an affine function of the first `count` variables.
  void add_axis(int from_last, index_t factor, index_t& base, index_t* strides, int count) const {
    base += factor * origin[rank - from_last];
    for (int v = 0; v < count; ++v) strides[v] += factor * step[rank - from_last][v];
  }

  /// Makes axis `a` the variable `v` of a scope.
  void bind_axis(scope_entry& own, int a, int v, index_t extent) {
    own.extent[v] = extent;
    step[a][v] = extent == 1 ? 0 : 1;
  }
};

/// Elements, or with an `element_bytes` of 0 their numbers. With no `strides`, they are in row-major order.
struct array_layout {
  int rank;
  const index_t* extents;
  const index_t* strides = nullptr;
  int element_bytes = 0;
  buffer* owner = nullptr;
  index_t address = 0;
  byte_range present{};  // If it is a window, the bytes of that.
};

INGOT_COMPACT inline void follow_indirect(operand_entry& out, const scope_entry& gather, byte_range elements) {
  out.span = {largest(out.span.begin, elements.begin), smallest(out.span.end, elements.end)};
  if (out.span.empty()) out.span = {};
  for (int v = gather.first_own; v < gather.rank; ++v) {
    if (out.stride[v] == 0) continue;
    out.scattered |= gather.depends[v - gather.first_own];
    if (out.jump == 0 || magnitude(out.stride[v]) < out.jump) out.jump = magnitude(out.stride[v]);
  }
}

/// Along an axis of extent 1 the array is broadcast. The span of an index is that of its values.
INGOT_COMPACT inline int record_operand(statement_tables& tables, const place& at, unsigned levels,
                                        const array_layout& array, operand_entry::use role = operand_entry::use::read) {
  const int number = tables.operands.extend(1);
  operand_entry& out = tables.operands[number];
  out.owner = array.owner;
  out.base = array.address;
  out.element_bytes = array.element_bytes;
  out.scope = at.scope;
  out.rank = at.variables;
  out.levels = levels;
  out.role = role;
  for (int v = 0; v < out.rank; ++v) out.stride[v] = 0;
  index_t dense = 1;
  byte_range elements{array.address, array.address + array.element_bytes};
  bool empty = false;
  for (int a = array.rank - 1; a >= 0; dense *= largest<index_t>(array.extents[a--], 1)) {
    const index_t stride = (array.strides != nullptr ? array.strides[a] : dense) * at_least_one(array.element_bytes);
    if (array.extents[a] != 1) at.add_axis(array.rank - a, stride, out.base, out.stride, out.rank);
    (stride < 0 ? elements.begin : elements.end) += (array.extents[a] - 1) * stride;
    empty = empty || array.extents[a] == 0;
  }
  if (!array.present.empty()) elements = array.present;
  tables.measure(out);
  const scope_entry& scope = tables.scopes[at.scope];
  out.gathered = scope.what == scope_entry::kind::gather;
  out.scattered = 0;
  out.jump = 0;
  if (out.gathered) follow_indirect(out, scope, empty ? byte_range{} : elements);
  if (!out.in_memory()) out.span = elements;
  const operand_entry& before = tables.operands[largest(0, number - 1)];
  out.same_strides = number > 0 && role != operand_entry::use::result && before.role == role &&
                     before.scope == at.scope && before.levels == levels && before.element_bytes == array.element_bytes;
  for (int v = 0; v < out.rank && out.same_strides; ++v) out.same_strides = before.stride[v] == out.stride[v];
  return number;
}

/// Starts a scope, whose variables so far are the first `inherited` of `parent`'s.
INGOT_COMPACT inline int open_scope(statement_tables& tables, scope_entry::kind what, const char* name, int parent,
                                    int level, int inherited, int rank) {
  const int number = tables.scopes.extend(1);
  scope_entry& out = tables.scopes[number];
  out.what = what;
  out.name = name;
  out.spans = out.scans = out.stored = false;
  out.in_order = true;
  out.level = level;
  out.home = parent;
  while (level > 0 && tables.scopes[out.home].level >= level) out.home = tables.scopes[out.home].home;
  out.task = out.is_task() ? number : tables.scopes[out.home].task;
  out.launch = parent < 0 ? number : tables.scopes[parent].launch;
  out.stage = 0;
  out.body = out.value = -1;
  out.first_own = inherited;
  out.rank = rank;
  for (int v = 0; v < rank; ++v) out.extent[v] = v < inherited && parent >= 0 ? tables.scopes[parent].extent[v] : 1;
  out.varies = ~0U;
  return number;
}

}  // namespace ingot::inline INGOT_ABI::detail
