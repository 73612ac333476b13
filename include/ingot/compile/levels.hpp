// A statement's variables come in levels. Level 0 holds the outer ones, which a team owns; level 1 the inner ones,
// which a team shares out; each further level is a loop inside one thread.
#pragma once

#include "../core/shape.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int max_levels = 8;
/// No variables live at the last level. In a mask it marks what varies over the statement's *components*: the last
/// outer variable, if the types know it to be short, as xyz is.
inline constexpr int component_level = max_levels - 1;
/// In the mask of a leaf, this bit says that the types know it to have all the components.
inline constexpr int hinted_bit = max_levels;
/// In a map with gathers, the bits of a mask from this one on tell the outer variables apart. A vector whose lanes lie
/// along one of them then computes only once what does not vary over it, as the index of a gathered row.
inline constexpr int first_variable_bit = 16;
inline constexpr int max_direct_variables = 24;
/// With the indirect ones of a gather, which follow those of the levels.
inline constexpr int max_variables = max_direct_variables + max_rank;

/// The number of variables at each level, four bits each.
using level_ranks = std::uint32_t;

INGOT_FN constexpr int rank_at(level_ranks ranks, int level) { return static_cast<int>((ranks >> (4 * level)) & 15U); }

INGOT_FN constexpr int variables_below(level_ranks ranks, int level) {
  int count = 0;
  for (int k = 0; k < level; ++k) count += rank_at(ranks, k);
  return count;
}

/// Keeps the levels below `level`, and gives that one `rank` variables.
INGOT_FN constexpr level_ranks with_level(level_ranks ranks, int level, int rank) {
  return (ranks & low_bits(4 * level)) | static_cast<level_ranks>(rank) << (4 * level);
}

/// One more than the deepest level in a mask of levels.
INGOT_FN constexpr int depth_of(unsigned levels) {
  int depth = 0;
  while (((levels & low_bits(component_level)) >> depth) != 0) ++depth;
  return depth;
}

INGOT_FN constexpr int at_least_one(int count) { return count > 0 ? count : 1; }

}  // namespace ingot::inline INGOT_ABI::detail
