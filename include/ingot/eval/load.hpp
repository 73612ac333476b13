// How a thread loads a vector, in each kind of access.
#pragma once

#include "tile.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A word of a vector in which every lane holds one element.
template <class Word, class Single>
INGOT_INLINE Word repeated(const Single& one, std::size_t k) {
  constexpr unsigned ones = sizeof(one) == 1 ? 0x01010101U : sizeof(one) == 2 ? 0x00010001U : 1U;
  return static_cast<Word>(one.word[k % at_least_one(sizeof(one) / 4)] * ones);
}

/// Loads a vector for each row, or if the operand is broadcast along the lanes, one element for all of them.
template <class T, class Whole, int Rows, unsigned Levels, level_ranks Ranks, class Position>
INGOT_INLINE void load_words(Whole (&all)[Rows], const affine<Levels, Ranks>& from, const Position& at) {
  using single = words<sizeof(T)>;
  using word = typename Whole::word_type;
  constexpr std::size_t count = sizeof(Whole) / sizeof(word);
  using style = typename Position::style;
  // A branch keeps all the rows in registers at once, so a persistent kernel is spared it for what every team reads.
  constexpr bool promised = style::specialised && !(style::persistent && has_bit(Levels, 0));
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
    // A loop that runs once keeps this a branch of its own. Predicated, it would make each load above wait for the one
    // before.
    single ones[Rows]{};
    INGOT_NO_UNROLL
    for (int left = detail::disguised(1); left != 0; --left) {
      INGOT_UNROLL
      for (int row = 0; row < Rows; ++row)
        ones[row] = *detail::pointer_to<const single>(detail::offset_by(first, at.row_or_first(row) * from.row_step));
    }
    INGOT_UNROLL
    for (std::size_t k = 0; k < Rows * count; ++k)
      all[k / count].word[k % count] = detail::repeated<word>(ones[k / count], k % count);
  }
}

/// The same for custom elements, which may be of any size, and alone are less aligned than in a vector.
template <class T, class Vector, unsigned Levels, level_ranks Ranks, class Position>
INGOT_INLINE void load_custom(Vector& out, const affine<Levels, Ranks>& from, const Position& at) {
  using whole = words<sizeof(T) * Vector::lanes>;
  using style = typename Position::style;
  const bool adjacent = (style::specialised && !style::peels) || static_cast<int>(from.lane_step) != 0;
  if (adjacent && (!style::peels || reinterpret_cast<std::uintptr_t>(from.at(at, 0, 0)) % alignof(whole) == 0)) {
    INGOT_UNROLL
    for (int row = 0; row < Vector::rows; ++row) {
      const whole all = *detail::pointer_to<const whole>(from.at(at, row, 0));
      INGOT_UNROLL
      for (int lane = 0; lane < Vector::lanes; ++lane) out.value[row][lane] = detail::lane_of<T>(all, lane);
    }
  } else {
    INGOT_UNROLL
    for (int k = 0; k < Vector::rows * Vector::lanes; ++k) {
      const int row = k / Vector::lanes, lane = k % Vector::lanes;
      out.value[row][lane] = detail::load_one<T>(from.at(at, row, 0), style::peels && adjacent ? lane : 0);
    }
  }
}

template <class T, int Unit, class Vector, unsigned Levels, level_ranks Ranks, class Position>
INGOT_INLINE void load_components(Vector& out, const affine<Levels, Ranks>& from, const Position& at) {
  const bool varies = at.as_hinted && has_bit(Levels, 1) ? has_bit(Levels, hinted_bit) : from.lane_step != 0;
  INGOT_UNROLL
  for (int row = 0; row < Vector::rows; ++row) {
    char* first = from.template at<Unit>(at, row, 0);
    out.value[row][0] = detail::load_one<T>(first);
    INGOT_UNROLL
    for (int lane = 1; lane < Vector::lanes; ++lane)
      out.value[row][lane] = varies ? detail::load_one<T>(first, lane) : out.value[row][0];
  }
}

/// `PairLevel` is `program_totals::pair_level`.
template <class T, int PairLevel, class Vector, class Affine, class Position>
INGOT_INLINE void load_one_side(Vector& out, const Affine& from, const Position& at) {
  constexpr int count = Vector::rows;
  static_assert(Vector::lanes == count);
  const Affine own = from;  // Read once, so that the assembler sees which addresses are the same.
  compute_t<T> edge[count];
  INGOT_UNROLL
  for (int k = 0; k < count; ++k) edge[k] = detail::load_one<T>(own.template at_either<sizeof(T)>(at, k));
  const bool along_rows = PairLevel < 0 ? own.lane_step == 0 : PairLevel == 1;
  INGOT_UNROLL
  for (int k = 0; k < count * count; ++k)
    out.value[k / count][k % count] = along_rows ? edge[k / count] : edge[k % count];
}

template <class T, bool MayVectorise, int PairLevel = -1, unsigned Levels, level_ranks Ranks, class Style,
          int Variables>
INGOT_INLINE vector_for<compute_t<T>, Style, Levels> load(const affine<Levels, Ranks>& from,
                                                          const position<Style, Variables>& at) {
  constexpr access_kind kind = access_for<T, Style, Levels, MayVectorise>;
  constexpr int rows = Style::rows_for(Levels), lanes = Style::lanes_for(Levels);
  [[maybe_unused]] constexpr int unit = Style::specialised && depth_of(Levels) > 2 ? sizeof(T) : 0;
  vector<compute_t<T>, rows, lanes> out;
  if constexpr (kind == access_kind::tiled) {
    detail::load_tile<T>(out, from, at);
  } else if constexpr (kind == access_kind::components) {
    detail::load_components<T, unit>(out, from, at);
  } else if constexpr (kind == access_kind::one_side) {
    detail::load_one_side<T, PairLevel>(out, from, at);
  } else if constexpr (kind == access_kind::singly) {
    INGOT_UNROLL
    for (int k = 0; k < rows * lanes; ++k)
      out.value[k / lanes][k % lanes] = detail::load_one<T>(from.template at<unit>(at, k / lanes, k % lanes));
  } else if constexpr (is_number<T>) {
    words<sizeof(T) * lanes> all[rows];
    detail::load_words<T>(all, from, at);
    INGOT_UNROLL
    for (int k = 0; k < rows * lanes; ++k)
      out.value[k / lanes][k % lanes] = detail::lane_of<T>(all[k / lanes], k % lanes);
  } else {
    detail::load_custom<T>(out, from, at);
  }
  return out;
}

}  // namespace ingot::inline INGOT_ABI::detail
