// Vectors for rows that are unaligned or of odd length: they start where each row is aligned, and leave its ends over.
#pragma once

#include "../../../schedule/launch_plan.hpp"
#include "family.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether two operands' rows are equally many elements past the start of a vector, at every outer index.
inline bool in_phase(const statement_tables& tables, const operand_entry& a, const operand_entry& b, int lanes) {
  index_t gaps = a.base / a.element_bytes - b.base / b.element_bytes;
  for (int v = 0; v < tables.outer_rank; ++v) gaps |= a.stride[v] / a.element_bytes - b.stride[v] / b.element_bytes;
  return gaps % lanes == 0;
}

/// The operand whose alignment the vectors would follow, or -1 if the rows are short or not runs of memory.
/// Destinations must agree. Without one it is the largest operand. What is read out of phase is read an element at a
/// time.
inline int find_aligning_operand(const statement_tables& tables, const launch_plan& plan, int lanes,
                                 const tuning& tune) {
  for (const pass_plan& pass : plan.passes) {
    if (pass.has_rows() && (pass.inner.rank != 1 || pass.inner.size < index_t{tune.peeled_vectors} * lanes)) return -1;
  }
  const auto extent_of = [](const operand_entry& operand) { return operand.span.end - operand.span.begin; };
  int found = -1;
  for (int k = 0; k < tables.operands.size(); ++k) {
    const operand_entry& operand = tables.operands[k];
    if (!operand.swept() || !plan.passes[operand.pass].has_rows()) continue;
    const index_t step = operand.stride[plan.passes[operand.pass].inner.variable[0]];
    if (step == 0) continue;
    if (step != operand.element_bytes || step != widest_access(step) || operand.base % step != 0) return -1;
    const bool written = operand.role == operand_entry::use::write;
    const bool rival = found >= 0 && tables.operands[found].role == operand_entry::use::write;
    if (written && rival && !in_phase(tables, operand, tables.operands[found], lanes)) return -1;
    if (written || found < 0 || (!rival && extent_of(operand) > extent_of(tables.operands[found]))) found = k;
  }
  return found;
}

/// Numbers the whole vectors that every row has.
inline void lay_peeled(arrangement& space, const statement_tables& tables, const operand_entry& aligning, int lanes) {
  index_t drift = 0;
  for (int v = 0; v < tables.outer_rank; ++v) drift |= aligning.stride[v] / aligning.element_bytes % lanes;
  const index_t most_before = drift != 0 ? lanes - 1 : -(aligning.base / aligning.element_bytes) & (lanes - 1);
  lay_adjacent(space, lanes, 0);
  space.steps[0] = (space.size - most_before) / lanes;
  space.left_over = static_cast<int>(space.size - space.steps[0] * lanes);
}

}  // namespace ingot::inline INGOT_ABI::detail
