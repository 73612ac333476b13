// Addresses and indices as affine functions of a position.
#pragma once

#include "../core/meta.hpp"
#include "position.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An address that may lie outside its array, and is then not used.
INGOT_INLINE char* moved(char* address, index_t bytes) {
  return reinterpret_cast<char*>(reinterpret_cast<index_t>(address) + bytes);  // NOLINT(performance-no-int-to-ptr)
}

/// `from + distance`, for an index or such an address. Sums of pointers are left to nvcc, which folds them into loads.
template <class Base>
INGOT_INLINE Base offset_by(Base from, index_t distance) {
#ifndef __CUDA_ARCH__
  if constexpr (std::is_pointer_v<Base>) {
    return detail::moved(from, distance);
  } else
#endif
    return from + distance;
}

/// `from + count * step`. `Index32` promises that both factors fit an `int`. On the GPU an address is spelled out,
/// since the compiler would regroup a thread's many sums into twice the instructions.
template <bool Index32, class Base, class Count>
INGOT_INLINE Base advanced(Base from, Count count, index_t step) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_pointer_v<Base>) {
    const auto low = [](index_t x) { return static_cast<unsigned>(x); };
    const auto high = [](index_t x) { return static_cast<unsigned>(x >> 32); };
    unsigned word[2];
    asm("mov.b64 {%0, %1}, %2;" : "=r"(word[0]), "=r"(word[1]) : "l"(from));
    if constexpr (Index32) {
      asm("mad.lo.cc.s32 %0, %2, %3, %0; madc.hi.s32 %1, %2, %3, %1;"
          : "+r"(word[0]), "+r"(word[1])
          : "r"(low(count)), "r"(low(step)));
    } else {
      asm("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.u32 %1, %2, %3, %1;"
          : "+r"(word[0]), "+r"(word[1])
          : "r"(low(count)), "r"(low(step)));
      word[1] += low(count) * high(step) + high(count) * low(step);
    }
    asm("mov.b64 %0, {%1, %2};" : "=l"(from) : "r"(word[0]), "r"(word[1]));
    return from;
  } else {
    return detail::offset_by(from, count * step);
  }
#else
  index_t distance = count * step;
  asm("" : "+r"(distance));  // With AVX-512, GCC 12 puts the products of an address in a vector, and then can crash.
  return detail::offset_by(from, distance);
#endif
}

/// It varies over the variables at `Levels`.
template <unsigned Levels, level_ranks Ranks, class Base = char*>
struct affine {
  static constexpr int depth = depth_of(Levels);
  static constexpr int variables = variables_below(Ranks, depth);

  Base base;
  index_t lane_step;
  index_t row_step;
  index_t stride[at_least_one(variables)];

  /// The outer terms come first, so that loops over the inner ones can hoist them. If `Unit` is not 0, it is the stride
  /// of the innermost loop.
  template <int Unit = 0, class Style, int Variables>
  INGOT_INLINE Base at(const position<Style, Variables>& where, [[maybe_unused]] int row, int lane) const {
    constexpr bool outer_lanes = Style::lane_level != 1;
    Base sum = base;
    if constexpr (!Style::peels) {
      sum = detail::offset_by(sum, where.first_lane * lane_step);
    } else if constexpr (has_bit(Levels, 1)) {
      sum = detail::advanced<true>(sum, where.first_lane, lane_step);
    }
    sum = along<0, Style>(sum, where.coordinate);
    if (Style::diagonal && (Levels & 3U) == 3U) {
      // The compiler then finds that a diagonal has one value, however that is computed.
      sum = along<1, Style>(sum, where.coordinate);
      return row + lane == 0 ? sum : detail::advanced<true>(sum, where.diagonal_or_last(row + lane), row_step);
    }
    if (lane != 0 && outer_lanes) sum = detail::advanced<Style::index32>(sum, where.lane_or_first(lane), lane_step);
    sum = along<1, Style>(sum, where.coordinate);
    if constexpr (has_bit(Levels, 1)) {
      // The rows of a general kernel lie up to a whole array apart.
      if (row != 0) sum = detail::advanced<Style::specialised>(sum, where.row_or_first(row), row_step);
    }
    if (lane != 0 && !outer_lanes) sum = detail::advanced<Style::index32>(sum, where.lane_or_first(lane), lane_step);
    return in_loops<Unit, Style>(sum, where.coordinate);
  }

  /// For an operand that is the same in every lane or in every row: the `k`th of whichever it varies over.
  template <int Unit, class Style, int Variables>
  INGOT_INLINE Base at_either(const position<Style, Variables>& where, int k) const {
    Base sum = along<1, Style>(along<0, Style>(base, where.coordinate), where.coordinate);
    const unsigned count = lane_step == 0 ? where.row_or_first(k) : where.lane_or_first(k);
    if (k != 0) sum = detail::advanced<Style::specialised>(sum, count, lane_step + row_step);
    return in_loops<Unit, Style>(sum, where.coordinate);
  }

 private:
  template <int Level, class Style, int Skipped = 0>
  INGOT_INLINE Base along(Base sum, [[maybe_unused]] const index_t* coordinate) const {
    if constexpr (has_bit(Levels, Level)) {
      constexpr int begin = variables_below(Ranks, Level) + Skipped;
      constexpr int end = variables_below(Ranks, Level + 1);
      INGOT_UNROLL
      for (int v = end - 1; v >= begin; --v) sum = detail::advanced<Style::index32>(sum, coordinate[v], stride[v]);
    }
    return sum;
  }

  template <int Unit, class Style, int Level = 2>
  INGOT_INLINE Base in_loops(Base sum, [[maybe_unused]] const index_t* coordinate) const {
    if constexpr (Level >= depth) {
      return sum;
    } else if constexpr (Level + 1 == depth && Unit != 0) {
      return detail::offset_by(along<Level, Style, 1>(sum, coordinate),
                               coordinate[variables_below(Ranks, Level)] * Unit);
    } else {
      return in_loops<Unit, Style, Level + 1>(along<Level, Style>(sum, coordinate), coordinate);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
