// Outputs of unrelated shapes as the regions of one map.
#pragma once

#include "overlaps.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Only the general kernel has regions. An output of more elements gains more from a kernel that suits it than another
/// launch costs.
inline constexpr index_t largest_region = 1 << 21;

/// Gives the small outputs of a map one launch, unless the order of their own is what keeps reads before writes.
[[gnu::cold, gnu::noinline]] inline void join_regions(statement_tables& tables) {
  table<int, 8> apart;
  int first = -1;
  for (scope_entry& scope : tables.scopes) {
    apart.add() = scope.launch;
    if (scope.launch < 0 || tables.scopes[scope.launch].product(0, tables.outer_rank) > largest_region) continue;
    if (first < 0) first = scope.launch;
    scope.launch = first;
  }
  for (const operand_entry& operand : tables.operands) {
    if (operand.role != operand_entry::use::write || !needs_temporary(tables, operand)) continue;
    for (int s = 0; s < apart.size(); ++s) tables.scopes[s].launch = apart[s];
    return;
  }
}

inline int count_launches(const statement_tables& tables) {
  int launches = 0;
  for (const int s : tables.outputs) launches += tables.scopes[s].launch == s ? 1 : 0;
  return launches;
}

}  // namespace ingot::inline INGOT_ABI::detail
