// Loads and stores of packs, 16 bytes at a time when the style is packed.
#pragma once

#include <cstring>

#include "../core/dtype.hpp"
#include "affine.hpp"
#include "transpose.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T>
INGOT_INLINE T* pointer_to(char* address) {
  T* pointer = reinterpret_cast<T*>(address);
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) > 1) __builtin_assume(__isGlobal(pointer));  // For a byte, it makes nvcc 13.0 fail.
#endif
  return pointer;
}

/// The type as which an element is read. Other programs' bool arrays can hold any byte, and all but 0 are true.
template <class T>
using raw_t = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// The type from which an element is written.
template <class T>
using stored_t = std::conditional_t<is_custom<T>, bits_of<T>, T>;

/// Raw bytes that move in as few instructions as their size and their alignment allow.
template <std::size_t Bytes, std::size_t Alignment = detail::widest_access(Bytes)>
struct alignas(Alignment) [[gnu::may_alias]] words {
  using word_type = word_for<Alignment>;
  word_type word[Bytes / sizeof(word_type)];
};

/// One element, no more aligned than its type promises.
template <class T>
using words_of = words<sizeof(T), detail::widest_access(alignof(T))>;

template <class T, class Whole>
INGOT_INLINE compute_t<T> lane_of(const Whole& all, int lane) {
  if constexpr (std::is_same_v<T, bfloat16>) {
    const std::uint32_t bits = lane % 2 == 0 ? all.word[lane / 2] << 16U : all.word[lane / 2] & 0xFFFF0000U;
    float value;
    std::memcpy(&value, &bits, sizeof(bits));
    return value;
  } else {
    stored_t<raw_t<T>> element;
    std::memcpy(static_cast<void*>(&element), reinterpret_cast<const char*>(&all) + index_t{sizeof(T)} * lane,
                sizeof(T));
    return detail::convert<compute_t<T>>(element);
  }
}

template <class T>
INGOT_INLINE compute_t<T> load_one(char* address, int offset = 0) {
  if constexpr (is_number<T>) {
    return detail::convert<compute_t<T>>(detail::pointer_to<const raw_t<T>>(address)[offset]);
  } else {
    const words_of<T> one = detail::pointer_to<const words_of<T>>(address)[offset];
    return detail::lane_of<T>(one, 0);
  }
}

template <class T>
INGOT_INLINE void store_one(char* address, stored_t<T> value) {
  if constexpr (is_number<T>) {
    *detail::pointer_to<T>(address) = value;
  } else {
    words_of<T> one;
    std::memcpy(&one, &value, sizeof(T));
    *detail::pointer_to<words_of<T>>(address) = one;
  }
}

/// A word of a pack in which every lane holds one element.
template <class Word, class Single>
INGOT_INLINE Word repeated(const Single& one, std::size_t k) {
  constexpr unsigned ones = sizeof(one) == 1 ? 0x01010101U : sizeof(one) == 2 ? 0x00010001U : 1U;
  return static_cast<Word>(one.word[k % at_least_one(sizeof(one) / 4)] * ones);
}

/// Loads a pack for each row, or if the operand is broadcast along the lanes, one element for all of them.
template <class T, class Whole, int Rows, unsigned Levels, level_ranks Ranks, class Position>
INGOT_INLINE void load_words(Whole (&all)[Rows], const affine<Levels, Ranks>& from, const Position& at) {
  using single = words<sizeof(T)>;
  using word = typename Whole::word_type;
  constexpr std::size_t count = sizeof(Whole) / sizeof(word);
  using style = typename Position::style;
  // A branch keeps all the rows in registers at once, so a resident kernel is spared it for what every team reads.
  constexpr bool promised = style::specialised && !(style::resident && has_bit(Levels, 0));
  const bool adjacent = promised || static_cast<int>(from.lane_step) != 0;
  [[maybe_unused]] char* first = from.at(at, 0, 0);
  if constexpr (Rows <= (style::peels ? 0 : 2)) {
    // Neither load is used inside its condition, so both become predicated and every operand's can be in flight at
    // once.
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      char* address = from.at(at, row, 0);
      single one{};
      all[row] = {};
      if (adjacent) all[row] = *detail::pointer_to<const Whole>(address);
      if (!adjacent) one = *detail::pointer_to<const single>(address);
      INGOT_UNROLL
      for (std::size_t k = 0; k < count; ++k) all[row].word[k] |= detail::repeated<word>(one, k);
    }
  } else if (style::peels && !promised && adjacent && reinterpret_cast<std::uintptr_t>(first) % alignof(Whole) != 0) {
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const single* elements = detail::pointer_to<const single>(from.at(at, row, 0));
      single each[style::lanes];
      INGOT_UNROLL
      for (int lane = 0; lane < style::lanes; ++lane) each[lane] = elements[lane];
      std::memcpy(&all[row], each, sizeof(Whole));
    }
  } else if (adjacent) {
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) all[row] = *detail::pointer_to<const Whole>(from.at(at, row, 0));
  } else {
    // A loop keeps this a branch of its own. Predicated, it would make each load above wait for the one before.
    // Invalid rows repeat row 0, as they do in every other operand.
    single ones[Rows]{};
    INGOT_NO_UNROLL
    for (int row = 0; row == 0 || (from.row_step != 0 && row < at.row_count);
         ++row, first = detail::offset_by(first, from.row_step)) {
      const single one = *detail::pointer_to<const single>(first);
      INGOT_UNROLL
      for (int later = 0; later < Rows; ++later) ones[later] = row == 0 || later == row ? one : ones[later];
    }
    INGOT_UNROLL
    for (std::size_t k = 0; k < Rows * count; ++k)
      all[k / count].word[k % count] = detail::repeated<word>(ones[k / count], k % count);
  }
}

/// The same for custom elements, which may be of any size, and alone are less aligned than in a pack.
template <class T, class Pack, unsigned Levels, level_ranks Ranks, class Position>
INGOT_INLINE void load_custom(Pack& out, const affine<Levels, Ranks>& from, const Position& at) {
  using whole = words<sizeof(T) * Pack::lanes>;
  using style = typename Position::style;
  const bool adjacent = (style::specialised && !style::peels) || static_cast<int>(from.lane_step) != 0;
  if (adjacent && (!style::peels || reinterpret_cast<std::uintptr_t>(from.at(at, 0, 0)) % alignof(whole) == 0)) {
    INGOT_UNROLL
    for (int row = 0; row < Pack::rows; ++row) {
      const whole all = *detail::pointer_to<const whole>(from.at(at, row, 0));
      INGOT_UNROLL
      for (int lane = 0; lane < Pack::lanes; ++lane) out.value[row][lane] = detail::lane_of<T>(all, lane);
    }
  } else {
    INGOT_UNROLL
    for (int k = 0; k < Pack::rows * Pack::lanes; ++k) {
      const int row = k / Pack::lanes, lane = k % Pack::lanes;
      out.value[row][lane] = detail::load_one<T>(from.at(at, row, 0), style::peels && adjacent ? lane : 0);
    }
  }
}

/// `PairLevel` is `program_totals::pair_level`.
template <class T, bool MayPack, int PairLevel = -1, unsigned Levels, level_ranks Ranks, class Style, int Variables>
INGOT_INLINE pack_for<compute_t<T>, Style, Levels> load(const affine<Levels, Ranks>& from,
                                                        const position<Style, Variables>& at) {
  constexpr int rows = Style::rows_for(Levels);
  constexpr int lanes = Style::lanes_for(Levels);
  constexpr int unit = Style::specialised && depth_of(Levels) > 2 ? sizeof(T) : 0;
  pack<compute_t<T>, rows, lanes> out;
  if constexpr (MayPack && !is_number<T> && Style::aligns(Levels)) {
    detail::load_custom<T>(out, from, at);
  } else if constexpr (MayPack && Style::packed && lanes > 1) {
    words<sizeof(T) * lanes> all[rows];
    detail::load_words<T>(all, from, at);
    INGOT_UNROLL
    for (int k = 0; k < rows * lanes; ++k)
      out.value[k / lanes][k % lanes] = detail::lane_of<T>(all[k / lanes], k % lanes);
  } else if constexpr (Style::lane_level == component_level && lanes > 1) {
    const bool varies = at.as_hinted && has_bit(Levels, 1) ? has_bit(Levels, hinted_bit) : from.lane_step != 0;
    INGOT_UNROLL
    for (int row = 0; row < rows; ++row) {
      char* first = from.template at<unit>(at, row, 0);
      out.value[row][0] = detail::load_one<T>(first);
      INGOT_UNROLL
      for (int lane = 1; lane < lanes; ++lane)
        out.value[row][lane] = varies ? detail::load_one<T>(first, lane) : out.value[row][0];
    }
  } else if constexpr (unit != 0 && rows > 1 && lanes > 1 && Style::lane_level == 0) {
    static_assert(rows == lanes);
    const affine<Levels, Ranks> own = from;  // Read once, so that the assembler sees which addresses are the same.
    compute_t<T> edge[rows];
    INGOT_UNROLL
    for (int k = 0; k < rows; ++k) edge[k] = detail::load_one<T>(own.template at_either<unit>(at, k));
    INGOT_UNROLL
    for (int k = 0; k < rows * lanes; ++k)
      out.value[k / lanes][k % lanes] =
          (PairLevel < 0 ? own.lane_step == 0 : PairLevel == 1) ? edge[k / lanes] : edge[k % lanes];
  } else {
    INGOT_UNROLL
    for (int k = 0; k < rows * lanes; ++k) {
      out.value[k / lanes][k % lanes] = detail::load_one<T>(from.template at<unit>(at, k / lanes, k % lanes));
    }
  }
  return out;
}

template <class T, int Lanes>
INGOT_INLINE void store_packed(char* address, const T (&values)[Lanes]) {
  words<sizeof(values)> all;
  std::memcpy(&all, static_cast<const void*>(values), sizeof(values));
  *detail::pointer_to<words<sizeof(values)>>(address) = all;
}

/// Stores a thread's rows, which its lanes of outer indices each have side by side, if they are whole and aligned.
template <class T, class Affine, class Position, class Values>
INGOT_INLINE bool store_rows_packed(const Affine& to, const Position& at, const Values& values) {
  using style = typename Position::style;
  const auto addresses = reinterpret_cast<index_t>(to.at(at, 0, 0)) | to.lane_step;
  if (to.row_step != sizeof(T) || at.row_count != style::rows ||
      addresses % alignof(words<sizeof(T) * style::rows>) != 0)
    return false;
  INGOT_UNROLL
  for (int lane = 0; lane < style::lanes; ++lane) {
    stored_t<T> rounded[style::rows];
    INGOT_UNROLL
    for (int row = 0; row < style::rows; ++row) rounded[row] = detail::convert<stored_t<T>>(values.at(row, lane));
    if (at.lane_valid(lane)) detail::store_packed(to.at(at, 0, lane), rounded);
  }
  return true;
}

template <class T, bool MayPack, unsigned Levels, level_ranks Ranks, class Style, int Variables, class Values>
INGOT_INLINE void store(const affine<Levels, Ranks>& to, const position<Style, Variables>& at, const Values& values) {
  constexpr int rows = Style::rows_for(Levels);
  constexpr int lanes = Style::lanes_for(Levels);
  if constexpr (Style::resident && Style::lane_level == 0 && rows > 1 && lanes > 1) {
    if (detail::store_rows_packed<T>(to, at, values)) return;
  }
  INGOT_UNROLL
  for (int row = 0; row < rows; ++row) {
    stored_t<T> rounded[lanes];
    INGOT_UNROLL
    for (int lane = 0; lane < lanes; ++lane) rounded[lane] = detail::convert<stored_t<T>>(values.at(row, lane));
    if constexpr (MayPack && Style::aligns(Levels) && (lanes > 1 || !is_number<T>)) {
      if (at.row_valid(row)) detail::store_packed(to.at(at, row, 0), rounded);
    } else {
      if constexpr (Style::specialised && Style::lane_level == 0 && !has_bit(Levels, 1) && rank_at(Ranks, 1) > 0 &&
                    lanes == 4) {
        char* first = to.at(at, 0, 0);
        const bool aligned = reinterpret_cast<std::uintptr_t>(first) % alignof(words<sizeof(rounded)>) == 0;
        if (to.lane_step == sizeof(T) && at.lane_count == lanes && aligned) return detail::store_packed(first, rounded);
      } else if constexpr (Style::lane_level == 1 && lanes > 1 && is_number<T>) {
        const int count = at.row_valid(0) ? at.lane_count : 0;
        if (at.cells.own != 0 && to.lane_step == sizeof(T) &&
            detail::store_transposed(at.cells, to.at(at, 0, 0), count, rounded))
          return;
      }
      INGOT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        if (at.valid(row, lane)) detail::store_one<T>(to.at(at, row, lane), rounded[lane]);
      }
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
