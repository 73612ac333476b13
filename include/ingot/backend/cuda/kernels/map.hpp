// A thread's part in a map: one vector. It is told its number, so the host can run it too.
#pragma once

#include "../../../eval/stages.hpp"
#include "../plan/tuning.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int map_threads = gpu_tuning.block_threads;
inline constexpr int map_thread_bits = std::countr_zero(unsigned{map_threads});

/// A dependent launch may start before the kernel ahead of it has ended, and must wait here before it touches memory.
/// With `brief` blocks, it then lets the next kernel start as its last ones run. Any sooner, and that kernel could meet
/// the one before this; behind long blocks, it would hold multiprocessors that other streams could use.
INGOT_INLINE void wait_for_earlier_kernels([[maybe_unused]] bool brief) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  if (brief) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Finds a thread's vector in its block's tile, and returns how many of its lanes are valid.
template <class Style, int Rank>
INGOT_INLINE int place_in_tile(const walk<Rank>& numbering, const tile_layout& tile, unsigned block, unsigned thread,
                               index_t* coordinate) {
  const int warps_across = tile.width_bits - tile.warp_bits;
  const int height_bits = map_thread_bits - tile.width_bits;
  const unsigned warp = thread / 32;
  using counter = typename Style::counter;
  numbering.split(counter{block}, coordinate);
  coordinate[0] = (coordinate[0] << tile.width_bits) - tile.shift +
                  ((warp & low_bits(warps_across)) << tile.warp_bits | (thread & low_bits(tile.warp_bits)));
  coordinate[1] = (coordinate[1] * (Rank > 2 && tile.deep ? 1 : Style::lanes) << height_bits) +
                  (warp >> warps_across << (5 - tile.warp_bits) | thread % 32 >> tile.warp_bits);
  const index_t room = ((tile.height - 1 - coordinate[1]) >> height_bits) + 1;
  if (coordinate[0] < 0 || coordinate[0] >= tile.width || room <= 0) return 0;
  return Rank > 2 && tile.deep ? numbering.template valid_at<counter>(coordinate)
                               : static_cast<int>(smallest<index_t>(room, Style::lanes));
}

struct map_arguments {
  tile_layout tiles;
  divider parts;  // Consecutive blocks lie in this many parts of the map in turn.
  unsigned blocks_a_part;
  prefetch_plan ahead;

  static map_arguments of(const launch_config& config) {
    return {config.tiles, divider::by(config.interleaved),
            static_cast<unsigned>(config.shape.grid / config.interleaved), config.ahead};
  }
};

template <class Style, class Code>
INGOT_INLINE void run_map_thread(const Code& program, const map_arguments& arguments, unsigned block, unsigned thread) {
  constexpr int rank = Code::outer_rank;
  position<Style, rank> at;
  int region = 0;
  if (!Style::vectorised && rank > 1 && arguments.tiles.width != 0) {
    if constexpr (rank > 1)
      at.lane_count = detail::place_in_tile<Style>(program.outer(), arguments.tiles, block, thread, at.coordinate);
    if (at.lane_count <= 0) return;
  } else {
    using counter = typename Style::counter;
    const unsigned round = arguments.parts.quotient32(block);
    const unsigned moved =
        round + (block - round * static_cast<unsigned>(arguments.parts.divisor)) * arguments.blocks_a_part;
    counter number = counter{moved} * map_threads + thread;
    if constexpr (!Style::index32 && Code::regions > 1) {
      INGOT_NO_UNROLL
      while (region + 1 < Code::regions && number >= program.outer(region).total)
        number -= program.outer(region++).total;
    }
    const walk<rank>& own = program.outer(region);
    if (number >= static_cast<counter>(own.total)) return;
    own.split(number, at.coordinate);
    at.lane_count = own.template valid_at<counter>(at.coordinate);
  }

  detail::wait_for_earlier_kernels(true);
  if constexpr (Style::vectorised) {
    if (at.coordinate[0] >= program.outer().last.edge) {
      position<typename Style::template one_row<1, 0, promise::specialised>, rank> one;
      one.template extend<rank>(at);
      INGOT_NO_UNROLL
      for (; static_cast<int>(one.first_lane) < program.outer().last.few; ++one.first_lane)
        detail::run_map(program, one);
      return;
    }
  }
  detail::run_map(program, at, region);
}

}  // namespace ingot::inline INGOT_ABI::detail
