// What placing a statement finds out: about each site, each output, and the whole.
#pragma once

#include "structure.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// In place of a mask of outer variables, where no team can compute a reduction: in a gather's source, or for a reader.
inline constexpr unsigned no_team = 0x100;

/// For each varying axis of a node, the outer variables and the levels that it follows. `team` holds the outer
/// variables of the output.
struct axis_roles {
  mask_list outer = 0, levels = 0;
  level_ranks ranks = 0;
  unsigned team = 0;
  bool hinted = false;    // It is a leaf that the types know to have all the components.
  bool gathered = false;  // It is in the source of a gather,
  int indirects = 0;      // which has this many indirect variables.
  unsigned indirect = 0;  // The axes that follow those.
  bool in_line = false;   // It holds a scan, and its task sweeps one axis of it from end to end.

  constexpr bool operator==(const axis_roles&) const = default;

  static constexpr unsigned among(mask_list masks, unsigned axes = 0xFF) {
    unsigned mask = 0;
    for (; masks != 0; masks >>= 8U, axes >>= 1U) mask |= (axes & 1U) != 0 ? static_cast<unsigned>(masks & 0xFFU) : 0;
    return mask;
  }
};

/// How a reduction or a scan gets its value. All but the first two are materialised, by a statement
/// of their own.
enum class reduction_role : std::uint8_t {
  staged,
  loop,
  other_axes,
  gathered,
  too_deep,
  holds_scan,
  out_of_line,
  segmented
};

/// Which scans may run in a statement's own passes.
enum class scan_fusion : std::uint8_t { none, roots, all };

/// The most steps in a term that costs about as much to repeat as to pick among copies.
inline constexpr int small_term = 12;

struct site {
  int node = 0;
  int step = 0, type_step = 0;
  step_kind kind = step_kind::leaf;
  step_kind core = step_kind::leaf;  // The first kind under any views and terms.
  reduction_role role = reduction_role::staged;
  int first_arg = 0, arity = 0;
  int rank = 0;
  unsigned varying = 0;
  axis_roles roles;
  unsigned levels = 0;
  int variables = 0;  // Those up to the deepest of its levels.
  int level = 0;      // At which a reduction's value lives. Its own variables are one deeper.
  int ready = 0;      // The first stage in which its value can be had.
  int indirects = 0;  // The indirect variables that it follows: all of them, or none.

  // Of the axes of a gather's source, those that are indirect variables, and those whose coordinates are its operands.
  unsigned computed = 0, evaluated = 0;
  unsigned followed_levels = 0;  // Those of the source's other axes.

  int tree_size = 1, tree_operations = 0;
  bool layered = false;  // It holds a shared term that is not small.
  bool costly = false;   // It holds an operation of many instructions.
  bool plain = true;     // It holds no reduction and no gather.
  int uses = 0;          // In the unfolded tree.
  int written = 0;       // In the source, where the inside of a term stands once.
  int next = -1;         // Of the same node.

  /// A mask of the source's axes as one of those operands.
  constexpr unsigned among_evaluated(unsigned axes) const {
    unsigned mask = 0;
    for (int a = max_rank - 1; a >= 0; --a) mask = has_bit(evaluated, a) ? mask * 2 + (has_bit(axes, a) ? 1 : 0) : mask;
    return mask;
  }

  constexpr bool is_fused() const { return kind == step_kind::reduce && role <= reduction_role::loop; }
  constexpr bool is_evaluated() const { return role > reduction_role::loop; }
  /// Whether it is a term that costs something and may be wanted again.
  constexpr bool is_shared() const { return kind == step_kind::term && uses > 1 && core >= step_kind::apply; }
};

/// In place of an output's rank: values at any coordinates, which feed a minimum or maximum.
inline constexpr int exact_reader_rank = -2;
/// The same for values along lines. The last axis is the inner variable, and a reduction with a result for each element
/// is a loop.
inline constexpr int line_reader_rank = -3;

/// What the types say of one output. A negative `rank` asks for values at any coordinates, as a gather would.
struct output_facts {
  int rank;
  mask_list short_extents;
  int destinations;
  unsigned sizes;
  bool partial;
};

struct output_site {
  int site = 0;
  int rank = 0;
  unsigned outer_axes = 0;
  unsigned levels = 0;  // Of its destinations.
  int destinations = 0;
  unsigned sizes = 0;
  bool partial = false;  // It is a `partial_store`.
  int stage = 0;
  bool spans = false;  // It reads something that varies over the inner variables.
};

/// What holds for a whole statement.
struct statement_facts {
  int outer_rank = 0, inner_rank = 0;
  int components = 0;  // The extent of the last outer variable, if the types of all the outputs know it to be short.
  bool exact = false;
  bool staged = false;
  bool scans = false, reversed = false;  // Its passes carry states along their lines, all in this direction.
  bool serial = false;                   // Some scan among them is not associative.
  bool reader = false, reads_lines = false;
  bool shares = false;
  bool may_repeat = false;
  bool in_rounds = false;           // It is the sweep of a split reduction.
  bool stores_inner = false;        // Some output reads what varies over the inner variables.
  bool broadcasts_results = false;  // Some output varies over them, but what it reads does not.
  int last_pass = -1;               // The last stage that sweeps the inner variables.
  // If the masks tell the outer variables apart, the bit of the last, and of the one over which the least varies.
  int vectorised_bit = 0, strided_bit = 0;
  unsigned dense_levels = 0;  // Of levels 0 and 1, those along which some row-major operand of both is dense.
  bool displaces = false;     // It reads something at an offset, or where a gather says.
  bool is_section = false;    // It reads or writes a stored term.
  bool reuses = false;        // It sweeps several operands, so each may be broadcast along another.
  bool all_dense = true;      // Every operand of several axes is row-major, and is read as it lies.
  int stages = 1;
  int tree_size = 0, tree_reductions = 0, written_size = 0, written_reductions = 0;

  /// Whether a large pass may follow a reduction, so that all the blocks of a team may need its result.
  constexpr bool has_phases() const { return last_pass > 0 || broadcasts_results; }
};

}  // namespace ingot::inline INGOT_ABI::detail
