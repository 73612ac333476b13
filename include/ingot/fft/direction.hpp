// The four kinds of Fourier transform, and the shapes that they give.
#pragma once

#include "../core/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::fourier {

enum class direction { forward, inverse, from_real, to_real };

constexpr bool is_real(direction way) { return way == direction::from_real || way == direction::to_real; }

/// The shape of the side that is complex. A real transform halves the axis that is named `last`.
template <int N>
shape<N> spectrum_of(direction way, shape<N> signal, int last) {
  if (is_real(way)) signal[last] = signal[last] / 2 + 1;
  return signal;
}

template <direction Way, unsigned Axes, int Last, class Local>
struct transform_across;  // distributed/fourier.hpp

}  // namespace ingot::inline INGOT_ABI::detail::fourier
