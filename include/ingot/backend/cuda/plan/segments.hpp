// How a reduction over segments is shared out.
//
// The *path* lists each segment's rows and then its end, one *item* each. Cut into equal lengths, it gives everyone the
// same work whatever the segments are. A block takes a *part* of it, one *tile* at a time, for a *group* of up to 32
// columns. Within a tile, each *walker* takes a few items, with a thread for each of those columns.
#pragma once

#include "../../../core/divider.hpp"
#include "../../../core/meta.hpp"
#include "../../../core/shape.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int segment_threads = 256;

/// A walker's items in a tile. They are odd, which spreads the walkers over the banks of shared memory.
template <class Value>
inline constexpr int walker_items = sizeof(Value) <= 4    ? 15
                                    : sizeof(Value) <= 8  ? 11
                                    : sizeof(Value) <= 16 ? 5
                                                          : 3;

/// A place on the path: the next segment to end, and the next row.
struct path_point {
  index_t segment, row;
};

struct segment_plan {
  int width_bits;  // Of a group.
  int tile_items;
  index_t groups, tiles, parts, tiles_a_part;

  int* spoilt = nullptr;         // Not 0 if an offset is bad.
  path_point* starts = nullptr;  // Of each tile, and the end of the last.
  // For each column and part, the state of its share of the first segment that ends in it, and of the one left open.
  void *heads = nullptr, *tails = nullptr;

  static int width_bits_for(index_t columns) {
    return static_cast<int>(std::bit_width(static_cast<unsigned>(smallest<index_t>(columns, 32) - 1)));
  }
  static int walkers_for(index_t columns) { return segment_threads >> width_bits_for(columns); }

  /// Only the GPU knows which rows the offsets leave out, so the path may end before the tiles do.
  static segment_plan of(index_t rows, index_t segments, index_t columns, int items_a_walker) {
    constexpr index_t most_blocks = 1 << 14;  // Many waves, yet few states for one warp to join.
    const int bits = width_bits_for(columns), tile_items = walkers_for(columns) * items_a_walker;
    const index_t groups = divide_up(columns, index_t{1} << bits), tiles = divide_up(rows + segments, tile_items);
    const index_t each = divide_up(tiles, largest<index_t>(1, most_blocks / groups));
    return {bits, tile_items, groups, tiles, divide_up(tiles, each), each};
  }

  /// The bytes of its working memory, where a part's states for all the columns take `state_bytes`.
  index_t bytes(index_t state_bytes) const {
    return (tiles + 2) * index_t{sizeof(path_point)} + 2 * parts * state_bytes;
  }

  void place(void* memory, index_t state_bytes) {
    spoilt = static_cast<int*>(memory);
    starts = static_cast<path_point*>(memory) + 1;
    heads = starts + tiles + 1;
    tails = static_cast<char*>(heads) + parts * state_bytes;
  }

  INGOT_INLINE index_t first_tile(index_t part) const { return smallest(part * tiles_a_part, tiles); }
};

/// How many of the first `items` of a path are ends. `end_of(s)` is the number of rows before the end of segment `s`.
/// Whatever that gives, neither the ends nor the rows among those items are more than there are.
template <class Count, class End>
INGOT_INLINE Count ends_among(Count items, Count segments, Count rows, const End& end_of) {
  Count low = largest<Count>(0, items - rows), high = smallest(items, segments);
  while (low < high) {
    const Count middle = low + (high - low) / 2;
    if (end_of(middle) < items - middle) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace ingot::inline INGOT_ABI::detail
