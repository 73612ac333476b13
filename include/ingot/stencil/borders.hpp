// What lies past each end of each axis of a stencil's operand.
#pragma once

#include <utility>

#include "../expr/pad.hpp"
#include "reader.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The modes of up to three axes, in a form that can be a template argument. With none, the result shrinks.
enum class border_modes : unsigned { none = 0 };

inline constexpr int bits_of_mode = 3;

INGOT_FN constexpr border mode_at(border_modes modes, int axis, int end) {
  return static_cast<border>(static_cast<unsigned>(modes) >> (1 + bits_of_mode * (2 * axis + end)) &
                             ((1U << bits_of_mode) - 1));
}

/// An argument of `stencil` that stands for one axis.
template <class Mode>
struct axis_mode {
  static constexpr bool valid = false;
};
template <border Kind>
struct axis_mode<pad_mode_t<Kind>> {
  static constexpr bool valid = true;
  static constexpr border before = Kind, after = Kind;

  template <class T>
  static stored_t<T> constant(pad_mode_t<Kind>, int) {
    return {};
  }
};
template <class Value>
struct axis_mode<pad_value<Value>> : axis_mode<pad_mode_t<border::constant>> {
  template <class T>
  static stored_t<T> constant(const pad_value<Value>& mode, int) {
    static_cast<void>(detail::scalar_as<T>("stencil", mode.value));
    return detail::convert<stored_t<T>>(mode.value);
  }
};
template <class Before, class After>
  requires(is_pad_mode<Before> && is_pad_mode<After>)
struct axis_mode<std::pair<Before, After>> {
  static constexpr bool valid = true;
  static constexpr border before = axis_mode<Before>::before, after = axis_mode<After>::after;

  template <class T>
  static stored_t<T> constant(const std::pair<Before, After>& modes, int end) {
    return end == 0 ? axis_mode<Before>::template constant<T>(modes.first, end)
                    : axis_mode<After>::template constant<T>(modes.second, end);
  }
};

/// From no mode, one for all `N` axes, or one for each.
template <int N, class... Modes>
constexpr border_modes modes_from() {
  if constexpr (sizeof...(Modes) == 0) {
    return border_modes::none;
  } else {
    const unsigned each[] = {(static_cast<unsigned>(axis_mode<Modes>::before) |
                              static_cast<unsigned>(axis_mode<Modes>::after) << bits_of_mode)...};
    unsigned all = 1;
    for (int a = 0; a < N; ++a) all |= each[sizeof...(Modes) == 1 ? 0 : a] << (1 + 2 * bits_of_mode * a);
    return static_cast<border_modes>(all);
  }
}

/// The element that stands at a position before or after an axis, or -1 for a constant.
template <border Kind>
INGOT_INLINE index_t image_of(index_t position, index_t extent) {
  if constexpr (Kind == border::constant) {
    return -1;
  } else if constexpr (Kind == border::edge) {
    return position < 0 ? 0 : extent - 1;
  } else {
    constexpr index_t repeats = Kind == border::symmetric ? 1 : 0;
    if (extent == 1) return 0;
    // A border is seldom wider than its operand, so this costs less than a remainder.
    INGOT_NO_UNROLL
    do {
      if constexpr (Kind == border::wrap) {
        position += position < 0 ? extent : -extent;
      } else {
        position = position < 0 ? -position - repeats : 2 * extent - 2 + repeats - position;
      }
    } while (position < 0 || position >= extent);
    return position;
  }
}

template <class T, int N, border_modes Modes>
struct borders {
  index_t extents[N];  // Of the operand.
  bitwise<stored_t<T>> constants[N][2];

  template <class... Given>
  static borders of(const shape<N>& operand, const Given&... modes) {
    borders made{};
    for (int a = 0; a < N; ++a) {
      made.extents[a] = operand[a];
      for (int end = 0; end < 2; ++end) {
        if constexpr (sizeof...(Given) > 0) {
          const stored_t<T> each[] = {axis_mode<Given>::template constant<T>(modes, end)...};
          made.constants[a][end].value = each[sizeof...(Given) == 1 ? 0 : a];
        }
      }
    }
    return made;
  }

  /// The element at an offset from the cell of a result, or -1 for a constant.
  template <int Axis, int R>
  INGOT_INLINE index_t source(index_t cell, int offset) const {
    const index_t position = cell + offset;
    if constexpr (Modes == border_modes::none) {
      return position + R;
    } else {
      if (offset < 0 && position < 0) return detail::image_of<mode_at(Modes, Axis, 0)>(position, extents[Axis]);
      if (offset > 0 && position >= extents[Axis])
        return detail::image_of<mode_at(Modes, Axis, 1)>(position, extents[Axis]);
      return position;
    }
  }

  /// How far that element is from the cell, where the axis is longer than the radius and fits an `int`. For a constant,
  /// it is any.
  template <int Axis>
  INGOT_INLINE int shift(int cell, int offset) const {
    const int last = static_cast<int>(extents[Axis]) - 1, inward = offset < 0 ? 1 : -1;
    const int to_wall = offset < 0 ? cell : last - cell;
    if (Modes == border_modes::none || offset == 0 || to_wall >= -inward * offset) return offset;
    const border mode = mode_at(Modes, Axis, offset < 0 ? 0 : 1);
    if (mode == border::wrap) return offset + inward * (last + 1);
    if (mode == border::edge || mode == border::constant) return -inward * to_wall;
    return -offset - inward * (2 * to_wall + (mode == border::symmetric ? 1 : 0));
  }

  /// Records which offsets from a cell land on a constant.
  template <int Axis, int R, class Index>
  INGOT_INLINE void mark_constants(neighbourhood<T, N, R>& cells, [[maybe_unused]] Index cell) const {
    if constexpr (Modes != border_modes::none) {
      INGOT_UNROLL
      for (int k = 1; k <= R; ++k) {
        if (mode_at(Modes, Axis, 0) == border::constant && cell < k) cells.lands[Axis][R - k] = landing::before;
        if (mode_at(Modes, Axis, 1) == border::constant && cell >= static_cast<Index>(extents[Axis]) - k)
          cells.lands[Axis][R + k] = landing::after;
      }
      cells.constant[Axis][0] = constants[Axis][0].value;
      cells.constant[Axis][1] = constants[Axis][1].value;
    }
  }

  bool operator==(const borders&) const = default;
};

}  // namespace ingot::inline INGOT_ABI::detail
