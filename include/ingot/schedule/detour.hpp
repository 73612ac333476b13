// The two ways round an overlap: a copy of the operands that would be overwritten, or a temporary for the destination.
#pragma once

#include "overlaps.hpp"
#include "signature.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Runs a statement: `execute`, which is what calls these.
using executor = void(statement&, const compiled_statement&, const int* values, const destination*, const char* reason,
                      const signature*);

/// A temporary in row-major order. `strides` is room for its own.
[[gnu::cold]] inline destination dense_temporary(statement& run, int rank, const index_t* extents, index_t* strides,
                                                 int element_bytes, const char* what, const char* reason) {
  index_t count = 1, dense = 1;
  for (int a = rank - 1; a >= 0; --a) {
    strides[a] = dense;
    dense *= largest<index_t>(extents[a], 1);
    count *= extents[a];
  }
  buffer* memory = run.temporary(count * element_bytes, what, reason);
  return {memory, memory->data, extents, strides, element_bytes};
}

/// The tape of one array.
struct leaf_tape {
  index_t words[4 + 2 * max_rank];
};

/// Runs a statement that copies an array of its rank, whose extents and strides are on the tape already.
[[gnu::cold]] inline void copy_array(executor* execute, statement& run, const compiled_statement& copier,
                                     leaf_tape& from, index_t owner, index_t address, const destination& to,
                                     const char* reason) {
  from.words[0] = reinterpret_cast<index_t>(copier.steps[0].facts);
  from.words[1] = owner;
  from.words[2] = address;
  const int value = run.values.read(from.words, false);
  execute(run, copier, &value, &to, reason, nullptr);
}

/// One more launch takes about as long as a copy of this size.
inline constexpr index_t launch_bytes = 4 << 20;

/// Gives a leaf the rank of a statement that copies, if it has that one's type and no more axes that matter. Returns
/// the size of the copy, or -1.
[[gnu::cold]] inline index_t fit_leaf(leaf_tape& out, const value_graph::value& leaf, const step_facts& copied) {
  if (leaf.step->element_type != copied.element_type) return -1;
  index_t* extents = out.words + 3;
  index_t bytes = copied.element_bytes;
  int left = copied.rank;
  for (int a = leaf.step->rank - 1; a >= 0; --a) {
    if (leaf.payload[2 + a] == 1) continue;
    if (left-- == 0 || __builtin_mul_overflow(bytes, leaf.payload[2 + a], &bytes)) return -1;
    extents[left] = leaf.payload[2 + a];
    extents[copied.rank + left] = leaf.payload[2 + leaf.step->rank + a];
  }
  for (; left-- > 0; extents[copied.rank + left] = 0) extents[left] = 1;
  return bytes;
}

/// Copies the arrays that the `blocked` destinations overlap, if that is quicker than a detour. The statement must then
/// be lowered again. It takes the destinations' statements for this, so that no more are compiled.
[[gnu::cold, gnu::noinline]] inline bool copy_operands(executor* execute, statement& run,
                                                       const compiled_statement& code, const statement_tables& tables,
                                                       const table<bool, 8>& blocked) {
  struct wanted {
    int value, destination;
    leaf_tape tape;
  };
  table<wanted, 4> all;
  double gain = 0;
  int d = -1;
  for (const operand_entry& write : tables.operands) {
    if (write.role != operand_entry::use::write || !blocked[++d]) continue;
    const scope_entry& output = tables.scopes[write.scope];
    gain += static_cast<double>(output.product(0, output.rank) * write.element_bytes + launch_bytes);
    for (const node_entry& node : tables.nodes) {
      if (node.operand < 0 || !conflict(tables, tables.operands[node.operand], write)) continue;
      const wanted* known = all.begin();
      while (known != all.end() && known->value != node.value) ++known;
      if (known != all.end()) continue;
      wanted& next = all.add();
      next.value = node.value;
      next.destination = d;
      const index_t bytes = fit_leaf(next.tape, run.values[node.value], *code.copies[d]().steps[0].facts);
      if (bytes < 0) return false;
      gain -= static_cast<double>(bytes) + launch_bytes;
    }
  }
  if (gain <= 0) return false;
  for (wanted& next : all) {
    const compiled_statement& copier = code.copies[next.destination]();
    const step_facts& copied = *copier.steps[0].facts;
    const index_t* leaf = run.values[next.value].payload;
    index_t strides[max_rank];
    const destination to = dense_temporary(run, copied.rank, next.tape.words + 3, strides, copied.element_bytes,
                                           "an operand", "would be overwritten before it is read");
    copy_array(execute, run, copier, next.tape, leaf[0], leaf[1], to, "copies the operand");
    run.in_memory.add() = {next.value, to.owner};
  }
  return true;
}

/// Writes the `blocked` destinations to temporaries, and then copies those.
[[gnu::cold, gnu::noinline]] inline void execute_by_detour(executor* execute, statement& run,
                                                           const compiled_statement& code, const int* values,
                                                           const destination* to, const table<bool, 8>& blocked,
                                                           const char* reason) {
  const bool shields = std::exchange(run.shields_destinations, false);
  table<destination, 8> used;
  table<leaf_tape, 8> leaves;
  leaves.extend(blocked.size());
  for (int o = 0; o < code.output_count; ++o) {
    const int rank = code.outputs[o].rank;
    for (int k = 0; k < code.outputs[o].destinations; ++k) {
      const int d = used.size();
      used.add() = to[d];
      if (!blocked[d]) continue;
      index_t* extents = leaves[d].words + 3;
      for (int a = 0; a < rank; ++a) extents[a] = to[d].extents[a];
      used[d] =
          dense_temporary(run, rank, extents, extents + rank, to[d].element_bytes, "the destination",
                          shields ? "must stay as it is if an index is bad" : "overlaps what is still to be read");
    }
  }
  execute(run, code, values, used.begin(), reason, nullptr);
  run.host_fault.report();
  for (int d = 0; d < used.size(); ++d) {
    if (!blocked[d]) continue;
    copy_array(execute, run, code.copies[d](), leaves[d], reinterpret_cast<index_t>(used[d].owner),
               reinterpret_cast<index_t>(used[d].data), to[d], "copies the temporary to the destination");
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
