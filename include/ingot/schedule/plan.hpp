// The shape of one launch: the kernel, its teams, and how their blocks exchange results.
#pragma once

#include "../compile/program.hpp"
#include "../core/divider.hpp"
#include "../runtime/buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A plan depends on where an array starts only by this remainder, and by the other arrays that it may overlap.
inline constexpr index_t planned_alignment = 256;

/// The smallest `b` with `2^b >= count`.
inline int bits_for(index_t count) {
  return count <= 1 ? 0 : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

/// How the blocks of a team get one result from their partial ones.
enum class exchange : std::uint8_t {
  none,     // A team is at most one block.
  cluster,  // Through each other's shared memory.
  ticket,   // The last block to finish combines them and carries on alone.
  barrier,  // The last block combines them, and other blocks, which have waited for that, carry on. See grid.hpp.
};

struct flat_place {
  unsigned member, outer;
};

/// The bits of a thread's index are, from the lowest: its helper, then its member and its outer vector in either order.
/// An outer vector's members share out the inner variables, and a member's helpers share out a loop.
struct team_layout {
  int helper_bits = 0;
  int member_shift = 0, member_bits = 0;
  int outer_shift = 0, outer_bits = 0;
  int blocks = 1;
  exchange how = exchange::none;
  bool brief = false;  // The whole launch ends within microseconds.
  int group_bits = 0;  // The blocks of a scan hear of each other in groups of this size.

  // With barriers, a team is launched as `clearers` blocks that clear its messages, and `turns` blocks for each phase.
  int clearers = 0, phases = 1;
  index_t turns = 0;  // One for each of its `blocks`, and in a scan for each of their iterations.

  // In a flat phase, the threads of all the teams take this many outer vectors in turn, as would `flat_blocks` blocks
  // of each team. See grid.hpp.
  unsigned flat_outers = 0, flat_blocks = 0;

  INGOT_FN int threads() const { return 1 << (helper_bits + member_bits + outer_bits); }
  /// The member and the outer vector of a thread of the flat phase. One that is left over is past the last vector.
  INGOT_FN flat_place place_of(unsigned thread) const {
    const unsigned member = thread / flat_outers;
    return {member, member < flat_blocks << member_bits ? thread - member * flat_outers : flat_outers};
  }
  unsigned member_mask() const { return low_bits(member_bits) << member_shift; }
  index_t launched_blocks() const { return how == exchange::barrier ? clearers + phases * turns : blocks; }
  INGOT_FN int groups() const { return ((blocks - 1) >> group_bits) + 1; }
  /// Of one scan in one pass, as scan.hpp lays them out.
  INGOT_FN int scan_messages() const { return blocks + 3 * (blocks + groups()); }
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
struct prefetch_plan {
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

struct launch_plan;
struct statement_tables;

struct launch_shape {
  index_t grid = 1;
  int threads = 0;
  int cluster = 1;  // Blocks.
  int shared_bytes = 0;

  int buffer_bytes = 0;      // A state for every thread.
  int table_bytes = 0;       // A state for every outer vector of every block of a cluster.
  int transpose_buffer = 0;  // Where the cells of transpose.hpp start, after all those, or 0.
};

/// How the host shares out a launch. backend/host/stages.hpp has the words.
struct host_layout {
  index_t outer_vectors = 1;
  index_t tasks = 1;
  index_t parts = 1;  // Of each group's passes. If there are several, they are the tasks.
  int group = 1;
  bool across = false;  // The lanes lie along an inner variable.
  bool apart = false;   // Nothing reads the destinations, so results may be computed in them.

  index_t groups() const { return divide_up(outer_vectors, group); }
  int size_of_group(index_t number) const {
    return static_cast<int>(smallest<index_t>(group, outer_vectors - number * group));
  }
};

/// All that a back end needs to start a kernel, beside its arguments.
struct launch_config {
  const void* function = nullptr;
  bool staged = false;
  bool dependent = false;  // It may start before the kernel ahead of it has ended.
  launch_shape shape;
  host_layout on_host;
  tile_layout tiles;
  team_layout team;
  round_plan rounds;
  index_t interleaved = 1;              // Consecutive blocks of a map lie in this many parts of it in turn.
  int partial_bytes = 0;                // The size of one block's partial results for one outer vector.
  int scan_count = 0, state_words = 0;  // Of the scans whose totals its blocks exchange.
  int word_step = 0;  // From one word of a message to the next: a team's messages, for all its outer vectors.
  prefetch_plan ahead;
  buffer* exchange_memory[2]{};  // The scratch and any further room, if they have been reserved.

  index_t teams() const { return shape.grid / team.launched_blocks(); }
  int message_words() const { return word_step * state_words; }

  /// Room for each block's partial results, and one more set for the combined ones. The messages of scans follow.
  index_t partials_end() const { return (teams() * (team.blocks + 1) * partial_bytes) << team.outer_bits; }
  std::size_t exchange_bytes() const {
    if (team.how != exchange::ticket && team.how != exchange::barrier) return 0;
    return static_cast<std::size_t>(partials_end() + teams() * message_words() * 8);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
