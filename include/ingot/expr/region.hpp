// An operand placed in a box of a larger result, over a background: what a constant `pad` and `overlay` share.
#pragma once

#include "function.hpp"
#include "gather.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The index itself from `start` up to `start + count`, and negative elsewhere.
struct within_range_op {
  index_t start, count;

  INGOT_INLINE index_t operator()(index_t i) const { return i >= start && i < start + count ? i : -1; }
  /// The mask shows the compiler that one comparison gives the sign.
  INGOT_INLINE int index32(int i) const {
    const auto own = static_cast<unsigned>(i);
    return own - static_cast<unsigned>(start) < static_cast<unsigned>(count) ? static_cast<int>(own & 0x7FFFFFFFU) : -1;
  }
  ramp ramp_from(index_t i) const {
    if (i < start) return {start - i, 0};
    return i < start + count ? ramp{start + count - i, 1} : ramp{ramp::endless, 0};
  }
  bool operator==(const within_range_op&) const = default;
};

/// The second value where no coordinate is negative, and the first elsewhere.
template <class T>
struct choose_inside_op {
  static constexpr bool quick = true;

  template <class... Coordinates>
  INGOT_INLINE T operator()(T background, T placed, Coordinates... coordinates) const {
    return (true && ... && (coordinates >= 0)) ? placed : background;
  }
};

/// `op` of each element's index along an axis in the mask `Mapped`, and along any other that index.
template <int Axis, unsigned Mapped, int N, class Op>
auto mapped_coordinate([[maybe_unused]] const char* operation, const shape<N>& extents, [[maybe_unused]] const Op& op) {
  if constexpr (has_bit(Mapped, Axis)) {
    return detail::make_apply<index_t>(operation, op, detail::coordinate<Axis>(extents));
  } else {
    return detail::coordinate<Axis>(extents);
  }
}

/// The numbers of the set bits of a mask, in order.
template <unsigned Mask, int... Found>
constexpr auto axes_in() {
  if constexpr (Mask == 0) {
    return indices<Found...>{};
  } else {
    return detail::axes_in<(Mask & (Mask - 1)), Found..., std::countr_zero(Mask)>();
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
