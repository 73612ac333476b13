// Division by a number known before the launch, as a multiplication: a GPU has no instruction for it.
#pragma once

#include <bit>

#include "config.hpp"

namespace ingot::inline INGOT_ABI::detail {

__extension__ using uint128 = unsigned __int128;

INGOT_INLINE std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<std::uint64_t>(uint128{a} * b >> 64);
#endif
}

/// Granlund and Montgomery's method. Dividends are never negative, so its addition cannot overflow.
struct divider {
  index_t divisor;
  std::uint64_t magic;
  int shift;
  int unused;  // In place of padding, so that every byte of a kernel's arguments has a value.

  /// A divisor of 0, which only an empty space has, acts as 1.
  static divider by(index_t divisor) {
    if (divisor <= 1) return {1, 0, 0, 0};
    const auto d = static_cast<std::uint64_t>(divisor);
    const int bits = 64 - std::countl_zero(d - 1);
    const std::uint64_t excess = (std::uint64_t{1} << bits) - d;
    return {divisor, excess == 0 ? 0 : static_cast<std::uint64_t>((uint128{excess} << 64) / d) + 1, bits, 0};
  }

  INGOT_INLINE index_t quotient(index_t dividend) const {
    const auto n = static_cast<std::uint64_t>(dividend);
    return static_cast<index_t>((multiply_high(n, magic) + n) >> shift);
  }

  /// For a dividend and a divisor that fit an `int`.
  INGOT_INLINE unsigned quotient32(unsigned n) const {
    return (static_cast<unsigned>(std::uint64_t{n} * static_cast<unsigned>((magic >> 32) + 1) >> 32) + n) >> shift;
  }

  bool operator==(const divider&) const = default;
};

INGOT_FN constexpr index_t divide_up(index_t a, index_t b) { return (a + b - 1) / b; }
INGOT_FN constexpr index_t magnitude(index_t a) { return a < 0 ? -a : a; }

}  // namespace ingot::inline INGOT_ABI::detail
