// How the threads of one block come to one result: by shuffles in a warp, and shared memory between warps. The layout
// fixes every order of combining, so results repeat.
#pragma once

#include <cstring>

#include "../../../eval/reductions.hpp"
#include "../plan/family.hpp"
#include "team_arguments.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether two states combine to the same bits in either order, as one number does.
template <class Reducer>
inline constexpr bool commutes_exactly =
    sizeof(typename Reducer::state) <= 8 || requires { requires Reducer::commutes_exactly; };

/// Combines a thread's state with that of the thread `distance` away, so that both get the same bits.
template <class Reducer, class State>
__device__ __forceinline__ State combine_pair(const Reducer& reducer, const State& own, unsigned members,
                                              unsigned distance) {
  constexpr int count = (sizeof(State) + 3) / 4;
  const bool first = commutes_exactly<Reducer> || (threadIdx.x & distance) == 0;
  unsigned word[2][count]{};
  std::memcpy(word[0], &own, sizeof(State));
  INGOT_UNROLL
  for (int k = 0; k < count; ++k) {
    const unsigned other = __shfl_xor_sync(members, word[0][k], static_cast<int>(distance));
    word[1][k] = first ? other : word[0][k];
    word[0][k] = first ? word[0][k] : other;
  }
  State pair[2];
  std::memcpy(static_cast<void*>(&pair[0]), word[0], sizeof(State));
  std::memcpy(static_cast<void*>(&pair[1]), word[1], sizeof(State));
  return reducer.combine(pair[0], pair[1]);
}

/// Combines the states of the threads in a warp whose numbers differ in some bits.
template <class Reducer, class States>
__device__ __forceinline__ void butterfly(const Reducer& reducer, States& states, unsigned members, unsigned bits) {
  const auto exchange = [&](unsigned distance) {
    INGOT_UNROLL
    for (auto& row : states.value) {
      INGOT_UNROLL
      for (auto& own : row) own = detail::combine_pair(reducer, own, members, distance);
    }
  };
  constexpr bool brief = commutes_exactly<Reducer> && sizeof(States) <= (States::rows * States::lanes == 1 ? 16 : 8);
  // A test for each of the unrolled steps would take five predicates at once, on which ptxas 13.0 can give up.
  if (brief && bits == 31) {
    INGOT_UNROLL
    for (unsigned distance = 1; distance < 32; distance *= 2) exchange(distance);
  } else {
    INGOT_NO_UNROLL
    for (unsigned distance = bits & -bits; (distance & bits) != 0; distance *= 2) exchange(distance);
  }
}

/// Leaves in each thread the result of its outer vector's members. With `Quick`, whole warps of members shuffle a
/// second time. With `first_members`, only the first eight members need the result.
template <bool Quick, class Reducer, class States>
__device__ __forceinline__ void combine_block(const block_members& team, int& turn, const Reducer& reducer,
                                              States& states, bool first_members = false) {
  detail::butterfly(reducer, states, ~0U, team.in_warp);
  const unsigned warps = team.across_warps;
  if (warps == 0) return;
  INGOT_UNROLL
  for (auto& own : states.value[0]) {
    turn = team.buffer_bytes - turn;
    auto* shared = detail::shared_at<typename Reducer::state>(barriers_bytes + turn);
    shared[threadIdx.x] = own;
    __syncthreads();
    if (first_members && (threadIdx.x & warps) >> team.member_shift >= 8) continue;
    shared += threadIdx.x & ~warps;
    if (Quick && team.in_warp == 31) {
      own = shared[threadIdx.x << 5U & warps];
      detail::butterfly(reducer, states, ~0U, warps >> 5U);
    } else {
      const unsigned step = warps & -warps;
      own = shared[0];
      INGOT_NO_UNROLL
      for (unsigned warp = step; warp <= warps; warp += step) own = reducer.combine(own, shared[warp]);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
