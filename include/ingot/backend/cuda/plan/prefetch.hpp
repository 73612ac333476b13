// Which operands a launch streams through in address order, so that its blocks can have them fetched ahead.
#pragma once

#include "../../../schedule/launch_plan.hpp"
#include "family.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether an operand uses nearly all of its span.
inline bool fills_its_span(const statement_tables& tables, const operand_entry& operand, index_t span) {
  const scope_entry& scope = tables.scopes[operand.scope];
  auto used = static_cast<double>(operand.element_bytes);
  for (int v = 0; v < operand.rank; ++v) used *= operand.stride[v] != 0 ? static_cast<double>(scope.extent[v]) : 1;
  return used >= 0.9 * static_cast<double>(span);
}

/// Whether an operand is located rather than read, with an axis for each outer variable, as that of a stencil is.
inline bool lies_under_cells(const statement_tables& tables, const operand_entry& operand) {
  return operand.gathered && operand.used && operand.levels == 0 &&
         operand.rank - tables.scopes[operand.scope].first_own == tables.outer_rank;
}

/// The bytes that an operand moves for a step of the slowest outer variable, away from any border.
inline index_t slowest_step(const statement_tables& tables, const arrangement& outer, const operand_entry& operand) {
  const int variable = outer.variable[outer.rank - 1];
  const scope_entry& scope = tables.scopes[operand.scope];
  if (lies_under_cells(tables, operand)) return operand.stride[scope.first_own + variable];
  index_t step = operand.stride[variable];
  for (int v = scope.first_own; operand.gathered && v < scope.rank; ++v)
    step += has_bit(scope.depends[v - scope.first_own], variable) ? operand.stride[v] : 0;
  return step;
}

/// The bytes between the places that one block reads in an operand, which is its whole span if there is only one, or 0
/// if the blocks do not read it in their order.
inline index_t part_step(const launch_plan& plan, const statement_tables& tables, const operand_entry& operand,
                         const tuning& tune) {
  const arrangement& outer = plan.outer;
  const int slowest = outer.rank - 1;
  const index_t span = operand.span.end - operand.span.begin, step = slowest_step(tables, outer, operand);
  const bool spread = outer.lanes.axis == slowest && outer.lanes.spacing > 1 && plan.tiles.width == 0;
  if (step * (outer.lanes.axis == slowest ? outer.lanes.scale : 1) > tune.ahead_bytes) return 0;
  const index_t swept = step * outer.extent[slowest];
  // What is scattered is read in no known order, and a part of a concatenation by only some of the blocks.
  if (operand.gathered &&
      ((operand.jump != 0 && !tables.scopes[operand.scope].in_order && !lies_under_cells(tables, operand)) ||
       swept > span + span / 64))
    return 0;
  if (swept >= span - span / 64) return spread ? step * outer.lanes.spacing : span;
  if (spread || !operand.swept()) return 0;
  // A few planes, one for each inner index.
  const arrangement& inner = plan.passes[operand.pass].inner;
  const bool planes = inner.rank == 1 && inner.size <= tune.brief_column && swept * inner.size >= span;
  return planes && operand.stride[inner.variable[0]] == swept && swept > 0 ? swept : 0;
}

INGOT_COMPACT inline prefetch_plan plan_prefetch(const launch_plan& plan, const statement_tables& tables,
                                                 index_t resident_blocks, const tuning& tune, bool stencils = false) {
  prefetch_plan out;
  const arrangement& outer = plan.outer;
  if (outer.rank == 0 || plan.interleaved > 1 || plan.has_regions() || plan.shape.grid < 3 * resident_blocks)
    return out;
  if (plan.team.how == exchange::barrier) return out;  // Tickets, not numbers, say what its blocks read.
  // These store a line in pieces, which the cache must keep until they meet.
  if (plan.kernel == inner_vectorised_persistent && plan.team.member_bits < 2) return out;

  index_t bytes_a_block = 0;
  for (const operand_entry& operand : tables.operands) {
    const bool moves = moves_with(operand, outer_level) || (stencils && lies_under_cells(tables, operand));
    if (operand.role != operand_entry::use::read || !operand.in_memory() || !moves) continue;
    const byte_range span = operand.span;
    const index_t bytes = span.end - span.begin;
    const index_t step = slowest_step(tables, outer, operand);
    if (bytes < 4 * index_t{tune.ahead_bytes}) continue;  // It stays in the cache anyway.
    const index_t part = part_step(plan, tables, operand, tune);
    if (part == 0 || !fills_its_span(tables, operand, bytes)) continue;
    const index_t begin = (span.begin + 15) & ~index_t{15};
    bool known = false;
    for (int s = 0; s < out.count; ++s) {
      // Of the neighbours in a stencil, only the foremost reads anything new.
      if (magnitude(out.streams[s].begin - begin) > 4 * step + 256) continue;
      known = true;
      if (begin < out.streams[s].begin) continue;
      out.streams[s].begin = begin;
      out.streams[s].bytes = bytes - 16;
    }
    if (known || out.count == prefetch_plan::most_streams) continue;

    out.streams[out.count++] = {begin, bytes - 16, (part << prefetch_plan::fraction_bits) / plan.shape.grid, part};
    bytes_a_block += bytes / plan.shape.grid;
  }
  // Blocks that read much live long, and would push what they fetch out of the cache again.
  if (bytes_a_block == 0 || bytes_a_block * resident_blocks > tune.fetched_bytes) return {};
  out.distance = static_cast<int>(tune.ahead_bytes / bytes_a_block);
  return out;
}

}  // namespace ingot::inline INGOT_ABI::detail
