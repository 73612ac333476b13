// How a thread runs the source of a gather: for its whole vector at once, and still at its own position. Only the axes
// whose coordinates are computed add variables, so along the others the source is as plainly strided as any operand.
#pragma once

#include "instructions.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A position with `Count` *indirect* variables, which have a value of their own in each row and lane. The lanes differ
/// in those of the mask `Moving`, and in the other variables only if that has bit `Count`.
template <class Style, int Variables, int Count, unsigned Moving>
struct gathered_position : position<Style, Variables> {
  static constexpr unsigned moving = Moving;
  static constexpr bool moves_directly = has_bit(Moving, Count);

  index_t indirect[at_least_one(Count)][Style::rows][Style::lanes];
  bool inside[Style::rows][Style::lanes];  // Elsewhere the source has no element, and nothing may be read or called.

  /// Whether a value of a vector serves some element that is inside.
  template <int Rows, int Lanes>
  INGOT_INLINE bool wants(int row, int lane) const {
    bool any = false;
    INGOT_UNROLL
    for (int r = 0; r < (Rows == 1 ? Style::rows : 1); ++r) {
      INGOT_UNROLL
      for (int k = 0; k < (Lanes == 1 ? Style::lanes : 1); ++k) any |= inside[row + r][lane + k];
    }
    return any;
  }
};

/// An address or an index under a gather, which follows `Count` indirect variables: all of them, or none.
template <unsigned Levels, level_ranks Ranks, int Count, class Base>
struct gathered_affine {
  affine<Levels, Ranks, Base> direct;
  index_t adjacent;  // A vector's lanes are neighbours in memory.
  index_t stride[at_least_one(Count)];

  /// What the lanes share comes first. In a diagonal tile, only the indirect variables move a source.
  template <class Position>
  INGOT_INLINE Base at(const Position& where, int row, int lane) const {
    using style = typename Position::style;
    constexpr bool still = style::diagonal && (Levels & 3U) == 3U;
    Base sum = along(direct.at(where, still ? 0 : row, 0), ~Position::moving, where, row, lane);
    if (lane != 0 && Position::moves_directly && !still)
      sum = detail::advanced<style::index32>(sum, where.lane_or_first(lane), direct.lane_step);
    return along(sum, Position::moving, where, row, lane);
  }

  template <class Position>
  INGOT_INLINE Base along(Base sum, [[maybe_unused]] unsigned mask, [[maybe_unused]] const Position& where,
                          [[maybe_unused]] int row, [[maybe_unused]] int lane) const {
    if constexpr (Count > 0) {
      INGOT_UNROLL
      for (int k = 0; k < Count; ++k) {
        if (has_bit(mask, k))
          sum = detail::advanced<Position::style::index32>(sum, where.indirect[k][row][lane], stride[k]);
      }
    }
    return sum;
  }
};

/// In a vectorised kernel, each row is one access if it can be. It binds no other operand to single ones.
template <class Out, class Element, level_ranks Ranks, int Count, int Address>
struct gathered_load_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team&) {
    constexpr int rows = Frame::style::rows_for(Out::levels), lanes = Frame::style::lanes_for(Out::levels);
    const auto& from = detail::argument<gathered_affine<Out::levels, Ranks, Count, char*>>(arguments, Address);
    auto& own = INGOT_DETAIL_VALUE(Out, all);
    INGOT_UNROLL
    for (int row = 0; row < rows; ++row) {
      if constexpr (Frame::style::aligns(Out::levels) && (lanes > 1 || !is_number<Element>)) {
        const auto whole = load_row<rows, lanes>(from, here.at, row);
        INGOT_UNROLL
        for (int lane = 0; lane < lanes; ++lane) own.value[row][lane] = detail::lane_of<Element>(whole, lane);
      } else {
        INGOT_UNROLL
        for (int lane = 0; lane < lanes; ++lane)
          own.value[row][lane] = detail::lane_of<Element>(load_single<rows, lanes>(from, here.at, row, lane), 0);
      }
    }
  }

 private:
  using single = words_of<Element>;

  template <int Rows, int Lanes, class Affine, class Position>
  static INGOT_INLINE single load_single(const Affine& from, const Position& at, int row, int lane) {
    char* address = from.at(at, row, lane);
    single one{};
    if (at.template wants<Rows, Lanes>(row, lane)) one = *detail::pointer_to<const single>(address);
    return one;
  }

  template <int Rows, int Lanes, class Affine, class Position>
  static INGOT_INLINE words<sizeof(Element) * Lanes> load_row(const Affine& from, const Position& at, int row) {
    using whole = words<sizeof(Element) * Lanes>;
    char* first = from.at(at, row, 0);
    bool at_once =
        static_cast<int>(from.adjacent) != 0 && reinterpret_cast<std::uintptr_t>(first) % alignof(whole) == 0;
    INGOT_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) at_once &= at.template wants<Rows, Lanes>(row, lane);
    if (at_once) return *detail::pointer_to<const whole>(first);
    single each[Lanes];
    INGOT_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) each[lane] = load_single<Rows, Lanes>(from, at, row, lane);
    whole all;
    std::memcpy(&all, each, sizeof(all));
    return all;
  }
};

template <class Out, level_ranks Ranks, int Count, int Index>
struct gathered_index_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team&) {
    constexpr int rows = Frame::style::rows_for(Out::levels), lanes = Frame::style::lanes_for(Out::levels);
    const auto& index = detail::argument<gathered_affine<Out::levels, Ranks, Count, index_t>>(arguments, Index);
    INGOT_UNROLL
    for (int k = 0; k < rows * lanes; ++k) {
      const int row = k / lanes, lane = k % lanes;
      INGOT_DETAIL_VALUE(Out, all).value[row][lane] =
          here.at.template wants<rows, lanes>(row, lane) ? index.at(here.at, row, lane) : 0;
    }
  }
};

/// Of the `Coordinates`, those in the mask `Indirect` become variables, and those in `Checked` are negative outside the
/// source, where the value is zero. The source's other axes vary over the levels in `Followed`.
template <class Out, unsigned Indirect, unsigned Checked, unsigned Followed, class Body, class Slots,
          class... Coordinates>
struct gather_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team& team) {
    using style = typename Frame::style;
    auto at = enter(here.at);
    if constexpr (requires { here.at.inside; }) std::memcpy(at.inside, here.at.inside, sizeof(at.inside));
    place(at, all, indices_below<sizeof...(Coordinates)>{});

    vector_in<typename Body::root, style> found{};
    if (Checked == 0 || Body::size == 1 || at.template wants<1, 1>(0, 0)) {
      frame<decltype(at), std::remove_reference_t<decltype(here.results)>, Slots> under(at, here.results);
      found = Body::evaluate(under, arguments, team);
    }
    constexpr int rows = style::rows_for(Out::levels), lanes = style::lanes_for(Out::levels);
    INGOT_UNROLL
    for (int k = 0; k < rows * lanes; ++k) {
      const int row = k / lanes, lane = k % lanes;
      const typename Out::type value = found.at(row, lane);
      INGOT_DETAIL_VALUE(Out, all).value[row][lane] =
          Checked == 0 || at.template wants<rows, lanes>(row, lane) ? value : typename Out::type{};
    }
  }

 private:
  static constexpr int count = std::popcount(Indirect);

  template <class Style>
  static constexpr unsigned moving = [] {
    unsigned mask = Style::lanes_for(Followed) > 1 ? 1U << count : 0;
    [[maybe_unused]] int k = 0;
    ((mask |= has_bit(Indirect, k) && Style::lanes_for(Coordinates::levels) > 1
                  ? 1U << std::popcount(Indirect & low_bits(k))
                  : 0,
      ++k),
     ...);
    return mask;
  }();

  template <class Style, int Variables>
  static INGOT_INLINE auto enter(const position<Style, Variables>& outside) {
    gathered_position<Style, Variables, count, moving<Style>> at{outside, {}, {}};
    INGOT_UNROLL
    for (int k = 0; k < Style::rows * Style::lanes; ++k) at.inside[k / Style::lanes][k % Style::lanes] = true;
    return at;
  }

  template <class Position, class Values, int... K>
  static INGOT_INLINE void place([[maybe_unused]] Position& at, [[maybe_unused]] Values& all, indices<K...>) {
    (place_one<K>(at, static_cast<field_in<Coordinates, typename Position::style>&>(all).value), ...);
  }

  template <int K>
  static constexpr int variable = std::popcount(Indirect & low_bits(K));

  template <int K, class Position, class Vector>
  static INGOT_INLINE void place_one(Position& at, const Vector& coordinate) {
    using style = typename Position::style;
    INGOT_UNROLL
    for (int k = 0; k < style::rows * style::lanes; ++k) {
      const int row = k / style::lanes, lane = k % style::lanes;
      if constexpr (has_bit(Indirect, K)) at.indirect[variable<K>][row][lane] = coordinate.at(row, lane);
      if constexpr (has_bit(Checked, K)) at.inside[row][lane] &= coordinate.at(row, lane) >= 0;
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
