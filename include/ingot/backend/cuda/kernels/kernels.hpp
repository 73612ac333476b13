// The two skeletons: a map, and the stages of a team.
#pragma once

#include "../../../eval/rounds.hpp"
#include "map.hpp"
#include "team.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The first thread of each of the first warps takes one stream. The L2 cache is coherent, so this need not wait.
__device__ __forceinline__ void fetch_ahead([[maybe_unused]] const prefetch_plan& ahead,
                                            [[maybe_unused]] index_t block) {
#if __CUDA_ARCH__ >= 900
  if ((threadIdx.x & 31U) != 0 || threadIdx.x >= 32U * ahead.count) return;
  const prefetch_plan::stream& own = ahead.streams[threadIdx.x / 32];
  const index_t from = block * own.share >> prefetch_plan::fraction_bits;
  const auto bytes = (static_cast<unsigned>(own.share >> prefetch_plan::fraction_bits) + 15) & ~15U;
  if (from >= own.part_step) return;
  INGOT_NO_UNROLL
  for (index_t at = from; at + bytes <= own.bytes; at += own.part_step)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(own.begin + (at & ~index_t{15})), "r"(bytes));
#endif
}

/// The code would wait for the L2 cache at each line of its arguments, so it reads them while the kernel ahead still
/// runs. Every warp reads all of them: to share them out would hold a register all through the kernel.
template <int Bytes, int Alignment>
__device__ __forceinline__ void fetch_arguments(const argument_bytes<Bytes, Alignment>& arguments,
                                                const team_arguments& teams) {
  constexpr int line = 64;
  const auto word = [](const void* first, int offset) { return static_cast<const unsigned*>(first)[offset / 4]; };
  unsigned bits = word(&teams, line);
  INGOT_UNROLL
  for (int offset = 0; offset < smallest(Bytes, 32 * line); offset += line) bits |= word(arguments.bytes, offset);
  if (bits == 0) __nanosleep(1);  // The assembler drops a load that nothing uses.
}

// Each shared library keeps its own kernels, which may be for another architecture. An attribute would be an error for
// a program that holds a type of internal linkage.
#pragma GCC visibility push(hidden)

template <class Style, int LeastBlocks, class Program, int Bytes, int Alignment>
__global__ void __launch_bounds__(map_threads, LeastBlocks)
    map_kernel(const __grid_constant__ argument_bytes<Bytes, Alignment> arguments,
               const __grid_constant__ map_arguments map) {
  detail::fetch_ahead(map.ahead, blockIdx.x + index_t{map.ahead.distance});
  detail::run_map_thread<Style>(program_code<Program>{arguments.bytes}, map, blockIdx.x, threadIdx.x);
}

template <class Style, int MostThreads, int LeastBlocks, class Program, int Bytes, int Alignment>
__global__ void __launch_bounds__(MostThreads, LeastBlocks)
    staged_kernel(const __grid_constant__ argument_bytes<Bytes, Alignment> arguments,
                  const __grid_constant__ team_arguments teams) {
  using code = program_code<Program>;
  if constexpr (!code::in_rounds) detail::fetch_ahead(teams.ahead, blockIdx.x + index_t{teams.ahead.distance});
  const bool brief = !code::in_rounds && !Style::persistent && !Style::scans && teams.layout.brief;
  if (brief) detail::fetch_arguments(arguments, teams);
  detail::wait_for_earlier_kernels(brief || (Style::persistent && !code::in_rounds));
  gpu_team<Style, code::any_loop && !Style::specialised && !code::scans, (code::last_pass > 0 && !code::scans),
           code::has_phases, code::in_rounds>
      team(teams);
  if constexpr (code::in_rounds) {
    detail::run_rounds<Style>(
        code{arguments.bytes}, team, teams.rounds, detail::shared_at<sum_cell>(teams.rounds.first_cell) + threadIdx.x,
        blockDim.x, [&](int round) { detail::fetch_ahead(teams.ahead, index_t{round} * gridDim.x + blockIdx.x); });
  } else if (!team.clears()) {
    detail::run_stages<Style>(code{arguments.bytes}, team.outer_number(), team, indices_below<code::stages>{});
  }
}

#pragma GCC visibility pop

}  // namespace ingot::inline INGOT_ABI::detail
