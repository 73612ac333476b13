// A rule in which every neighbour counts, and whose results are exact.
#pragma once

#include <ingot/stencil.hpp>

namespace test {

/// A checksum of a cell's neighbours along the axes and the diagonals, in which each has a weight of its own.
template <class T, int N, int R>
INGOT_FN unsigned stir(const ingot::stencil_reader<T, N, R>& u) {
  unsigned sum = 1;
  const auto add = [&](auto... offsets) { sum = sum * 31 + static_cast<unsigned>(u(offsets...)); };
  for (int k = -R; k <= R; ++k) {
    if constexpr (N == 1) add(k);
    if constexpr (N == 2) add(k, 0), add(0, k), add(k, k), add(k, R - std::abs(k)), add(-k, k);
    if constexpr (N == 3) add(k, 0, 0), add(0, k, 0), add(0, 0, k), add(k, k, -k), add(k, -k, 0), add(k, 0, k);
  }
  return sum;
}
INGOT_FN inline unsigned stir(unsigned plain) { return plain; }

template <class T>
struct checksum {
  template <class... Operands>
  INGOT_FN T operator()(const Operands&... operands) const {
    unsigned sum = 0;
    ((sum = sum * 7 + test::stir(operands)), ...);
    return static_cast<T>(sum);
  }
};

template <class T>
inline constexpr checksum<T> one_field;

}  // namespace test
