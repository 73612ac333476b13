// The two skeletons: a map, and the stages of a team.
#pragma once

#include "../../fusion/stages.hpp"
#include "team.hpp"
#include "tuning.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int map_threads = gpu_tuning.block_threads;
inline constexpr int map_thread_bits = std::countr_zero(unsigned{map_threads});

/// A dependent launch may start before the kernel ahead of it has ended, and must wait here before it touches memory.
/// With `Brief` blocks, it then lets the next kernel start as its last ones run. Any sooner, and that kernel could meet
/// the one before this; behind long blocks, it would hold multiprocessors that other streams could use.
template <bool Brief>
__device__ __forceinline__ void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  if constexpr (Brief) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// The first thread of each of the first warps takes one stream. The L2 cache is coherent, so this need not wait.
__device__ __forceinline__ void fetch_ahead([[maybe_unused]] const lookahead& ahead) {
#if __CUDA_ARCH__ >= 900
  if ((threadIdx.x & 31U) != 0 || threadIdx.x >= 32U * ahead.count) return;
  const lookahead::stream& own = ahead.streams[threadIdx.x / 32];
  const index_t from = (blockIdx.x + index_t{ahead.distance}) * own.share >> lookahead::fraction_bits;
  const auto bytes = (static_cast<unsigned>(own.share >> lookahead::fraction_bits) + 15) & ~15U;
  if (from >= own.part_step) return;
  INGOT_NO_UNROLL
  for (index_t at = from; at + bytes <= own.bytes; at += own.part_step)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(own.begin + (at & ~index_t{15})), "r"(bytes));
#endif
}

/// Finds a thread's pack in its block's tile, and returns how many of its lanes are valid.
template <class Style, int Rank>
__device__ __forceinline__ int place_in_tile(const walk<Rank>& numbering, const tile_layout& tile,
                                             index_t* coordinate) {
  const int warps_across = tile.width_bits - tile.warp_bits;
  const int height_bits = map_thread_bits - tile.width_bits;
  const unsigned warp = threadIdx.x / 32;
  using counter = typename Style::counter;
  numbering.split(counter{blockIdx.x}, coordinate);
  coordinate[0] = (coordinate[0] << tile.width_bits) - tile.shift +
                  ((warp & low_bits(warps_across)) << tile.warp_bits | (threadIdx.x & low_bits(tile.warp_bits)));
  coordinate[1] = (coordinate[1] * (Rank > 2 && tile.deep ? 1 : Style::lanes) << height_bits) +
                  (warp >> warps_across << (5 - tile.warp_bits) | threadIdx.x % 32 >> tile.warp_bits);
  const index_t room = ((tile.height - 1 - coordinate[1]) >> height_bits) + 1;
  if (coordinate[0] < 0 || coordinate[0] >= tile.width || room <= 0) return 0;
  return Rank > 2 && tile.deep ? numbering.template valid_at<counter>(coordinate)
                               : static_cast<int>(smallest<index_t>(room, Style::lanes));
}

struct map_arguments {
  tile_layout tiles;
  divider turns;  // Consecutive blocks lie in this many parts of the map in turn.
  unsigned blocks_a_turn;
  lookahead ahead;
};

// Each shared library keeps its own kernels, which may be for another architecture. An attribute would be an error for
// a program that holds a type of internal linkage.
#pragma GCC visibility push(hidden)

/// One pack a thread.
template <class Style, class Program>
__global__ void __launch_bounds__(map_threads)
    map_kernel(const __grid_constant__ Program program, const __grid_constant__ map_arguments arguments) {
  constexpr int rank = Program::outer_rank;
  detail::fetch_ahead(arguments.ahead);
  position<Style, rank> at;
  if (!Style::packed && rank > 1 && arguments.tiles.width != 0) {
    if constexpr (rank > 1) at.lane_count = detail::place_in_tile<Style>(program.outer, arguments.tiles, at.coordinate);
    if (at.lane_count <= 0) return;
  } else {
    using counter = typename Style::counter;
    const unsigned round = arguments.turns.narrow_quotient(blockIdx.x);
    const unsigned block =
        round + (blockIdx.x - round * static_cast<unsigned>(arguments.turns.divisor)) * arguments.blocks_a_turn;
    const counter number = counter{block} * map_threads + threadIdx.x;
    if (number >= static_cast<counter>(program.outer.total)) return;
    program.outer.split(number, at.coordinate);
    at.lane_count = program.outer.template valid_at<counter>(at.coordinate);
  }

  detail::wait_for_earlier_kernels<true>();
  if constexpr (Style::packed) {
    if (at.coordinate[0] >= program.outer.last.edge) {
      position<style<1, 1, 0, false, Style::assured>, rank> one;
      one.template extend<rank>(at);
      INGOT_NO_UNROLL
      for (; one.first_lane < program.outer.last.few; ++one.first_lane) detail::run_map(program, one);
      return;
    }
  }
  detail::run_map(program, at);
}

template <class Style, int MostThreads, int LeastBlocks, class Program>
__global__ void __launch_bounds__(MostThreads, LeastBlocks)
    staged_kernel(const __grid_constant__ Program program, const __grid_constant__ team_arguments arguments) {
  detail::fetch_ahead(arguments.ahead);
  detail::wait_for_earlier_kernels<Style::resident>();
  gpu_team<Style, Program::total.any_loop && !Style::assured> team(arguments);
  detail::run_stages<Style>(program, team.outer_number(), team, indices_below<Program::stages::count>{});
}

#pragma GCC visibility pop

}  // namespace ingot::inline INGOT_ABI::detail
