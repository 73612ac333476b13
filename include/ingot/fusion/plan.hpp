// The shape of one launch: the kernel, its teams, and how their blocks exchange results.
#pragma once

#include "arrange.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A statement's kernels. Their packs lie along the outer variables (the only ones of a map) or the inner ones, and are
/// either single elements with any strides or aligned 16-byte accesses. An assured kernel spends nothing on the
/// questions that assurance.hpp has answered.
enum variant : std::uint8_t {
  outer_strided,
  inner_strided,
  outer_packed,
  inner_packed,
  outer_strided_assured,
  inner_strided_assured,
  outer_packed_assured,
  inner_packed_assured,
};
inline constexpr int variant_count = 8;

constexpr bool packs_inner(variant v) { return has_bit(v, 0); }
constexpr bool is_packed(variant v) { return has_bit(v, 1); }
constexpr bool is_assured(variant v) { return has_bit(v, 2); }
constexpr variant assured(variant v) { return static_cast<variant>(v | 4U); }

/// The smallest `b` with `2^b >= count`.
inline int bits_for(index_t count) {
  return count <= 1 ? 0 : 64 - std::countl_zero(static_cast<std::uint64_t>(count - 1));
}

/// What the planner needs to know of the kernels that a statement has.
struct kernel_family {
  struct member {
    int rows = 0;     // Along the inner variables.
    int lanes = 0;    // 0 if the statement has no such kernel.
    int threads = 0;  // The most in a block.
  };
  bool staged = false;
  bool loops = false;
  int state_bytes = 0;      // Of the widest reduction that a team computes.
  bool components = false;  // They are the lanes of the assured kernel.
  bool common_row = false;  // Peeled rows would be out of step with it, so the resident kernel takes none.
  member members[variant_count];

  /// They cost too much to combine for a cluster whose threads take one trip.
  bool wide_states() const { return state_bytes > 8; }
  bool has(variant v) const { return members[v].lanes > 0; }
};

/// What the device allows one kernel.
struct kernel_limits {
  int resident_blocks;  // Of `tuning::block_threads` threads.
  bool clusters;
  bool cooperative;
  int counters;       // The most teams that can have several blocks.
  int partial_bytes;  // Partial results of up to this size need no allocation.
};

/// The numbers by which the planner decides. backend/cuda/tuning.hpp gives their values and reasons.
struct tuning {
  int block_threads, wide_block_threads, cluster_blocks;
  int line_bytes;
  int short_inner, brief_row, brief_crossed, brief_column;
  int peeled_packs, abreast_row;
  int packed_slots, cached_slots, crossed_slots, turned_slots, turned_blocks;
  int lone_trips, least_row_lanes;
  int waves, long_trips, balanced_trips, kept_trips, kept_strided_trips, kept_wide_trips, trips_to_split;
  int small_pass;
  int values_per_helper, loop_lanes, brief_loop;
  int solo_threads;
  int tile_width, stencil_width, brick_width, brick_operands;
  int reused_bytes, ahead_bytes, fetched_bytes;
};

/// How the blocks of a team get one result from their partial ones.
enum class exchange : std::uint8_t {
  none,     // A team is at most one block.
  cluster,  // Through each other's shared memory.
  ticket,   // The last block to finish combines them and carries on alone.
  barrier,  // The last block combines them and the others wait for it, so all must be resident.
};

/// The bits of a thread's index are, from the lowest: its helper, then its lane and its slot in either order. A slot is
/// one outer pack, its lanes share out the inner variables, and a lane's helpers share out a loop.
struct team_layout {
  int helper_bits = 0;
  int lane_shift = 0, lane_bits = 0;
  int slot_shift = 0, slot_bits = 0;
  int blocks = 1;
  exchange how = exchange::none;

  INGOT_FN int threads() const { return 1 << (helper_bits + lane_bits + slot_bits); }
  unsigned lane_mask() const { return low_bits(lane_bits) << lane_shift; }
};

/// The blocks of a map whose operands' fastest axes differ, or of a stencil. Each is `2^width_bits` threads wide along
/// axis 0, in warps of `2^warp_bits`, and the rest of its threads and their lanes lie along axis 1.
struct tile_layout {
  index_t width = 0, height = 0;  // The extents of those axes, or 0 if the blocks are not tiles.
  int width_bits = 0, warp_bits = 0;
  int shift = 0;      // The first tile starts this far before axis 0 does.
  bool deep = false;  // The lanes lie along axis 2 instead.
};

/// Operands that the blocks read in the order of their numbers. Each block asks the L2 cache for the share of a later
/// one, which keeps memory busy however few threads are resident and whatever they are waiting for.
struct lookahead {
  static constexpr int most_streams = 4;
  static constexpr int fraction_bits = 12;

  struct stream {
    index_t begin, bytes;
    index_t share;      // Bytes for each block, with `fraction_bits`.
    index_t part_step;  // Spread lanes read this far apart.
  };

  int count = 0;
  int distance = 0;  // In blocks.
  stream streams[most_streams]{};
};

struct launch_plan {
  int root = 0;
  variant kernel = outer_strided;
  arrangement outer;
  bool components = false;   // The lanes are the components, which `outer` leaves out.
  bool as_hinted = false;    // Of the operands that vary over the inner variables, only the hinted have components.
  bool slots_first = false;  // Neighbouring threads have neighbouring outer packs, not inner ones.
  bool crossed = false;      // Some operand is dense along the other level.
  bool turned = false;   // All that is read is dense along the outer variables, and a destination along the inner ones.
  bool abreast = false;  // A thread's rows are neighbours, so that it can store them at once.
  int pacemaker = -1;    // If the rows are peeled, the operand by whose alignment.
  tile_layout tiles;
  team_layout team;
  index_t grid = 1;
  index_t turns = 1;      // Consecutive blocks of a map lie in this many parts of it in turn.
  int partial_bytes = 0;  // The size of one block's partial results for one slot.

  index_t teams() const { return grid / team.blocks; }

  /// Room for each block's partial results, and one more set for the combined ones.
  std::size_t exchange_bytes() const {
    if (team.how != exchange::ticket && team.how != exchange::barrier) return 0;
    return static_cast<std::size_t>((teams() * (team.blocks + 1) * partial_bytes) << team.slot_bits);
  }
};

/// Fills in evaluators from a ledger and a plan. Evaluators ask in the order in which they were lowered.
class binder {
 public:
  binder(const ledger& book, const launch_plan& plan) : book_(book), plan_(plan) {}

  const scope_entry& next_scope() { return book_.scopes[scope_++]; }
  bool next_term_is_reused() { return book_.terms[term_++].reuse; }

  bool next_operands_agree() const {
    return ledger::same_place(book_.operands[operand_], book_.operands[operand_ + 1]);
  }

  /// Says how each peeled row's start follows from the outer variables.
  void find_heads(unsigned* head) const {
    for (int k = 0; k <= book_.outer_rank; ++k) head[k] = 0;
    if (plan_.pacemaker < 0) return;
    const operand_entry& operand = book_.operands[plan_.pacemaker];
    for (int k = 0; k < plan_.outer.rank; ++k)
      head[k] = static_cast<unsigned>(-operand.stride[plan_.outer.variable[k]] / operand.element_bytes);
    head[book_.outer_rank] = static_cast<unsigned>(-operand.base / operand.element_bytes);
  }

  template <class Form>
  void next_operand(Form& out) {
    const operand_entry& operand = book_.operands[operand_++];
    if (!operand.echo) lay(operand, Form::variables);
    out.base = std::bit_cast<typename Form::base_type>(operand.base);
    out.lane_step = lane_step_;
    if constexpr (std::is_same_v<decltype(out.row_step), index_t>) out.row_step = row_step_;
    for (int v = 0; v < Form::variables; ++v) out.stride[v] = stride_[v];
  }

 private:
  /// Works out the steps that threads take in an operand.
  [[gnu::noinline]] void lay(const operand_entry& operand, int variables) {
    lane_step_ = row_step_ = 0;
    for (int v = 0; v < variables; ++v) stride_[v] = operand.stride[v];
    if (!operand.direct) return;
    const auto permute = [&](const arrangement& space, index_t* own, int count) {
      for (int k = 0; k < count; ++k) own[k] = k < space.rank ? operand.stride[space.variable[k]] : 0;
      if (space.rank == 0) return;
      lane_step_ += own[space.lanes.axis] * space.lanes.spacing;
      own[space.lanes.axis] *= space.lanes.scale;
      row_step_ += own[space.rows.axis] * space.rows.spacing;
      own[space.rows.axis] *= space.rows.scale;
    };
    if (has_bit(operand.levels, 0)) permute(plan_.outer, stride_, book_.outer_rank);
    if (has_bit(operand.levels, 1))
      permute(book_.passes[operand.pass].inner, stride_ + book_.outer_rank, book_.inner_rank);
    if (plan_.components && has_bit(operand.levels, 0)) lane_step_ = operand.stride[book_.outer_rank - 1];
  }

  index_t lane_step_ = 0, row_step_ = 0;
  index_t stride_[max_variables];
  const ledger& book_;
  const launch_plan& plan_;
  int operand_ = 0;
  int scope_ = 0;
  int term_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
