// Random operands for the property tests: views into one array, mirrored in float64 by code that is not the library's.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "support/arrays.hpp"

namespace test {

/// Where an operand's elements lie in the arena.
template <int N>
struct spot {
  std::array<index_t, N> extent{}, stride{};
  index_t offset = 0;

  template <class... Index>
  std::size_t operator()(Index... index) const {
    index_t at = offset;
    std::size_t a = 0;
    ((at += extent[a] == 1 ? 0 : index * stride[a], ++a), ...);
    return static_cast<std::size_t>(at);
  }
};

class dice {
 public:
  explicit dice(unsigned seed) : engine_(seed) {}

  index_t below(index_t count) { return static_cast<index_t>(engine_() % static_cast<std::uint64_t>(count)); }
  bool one_in(index_t count) { return below(count) == 0; }

  /// Extents whose product is within a budget: 0, 1, primes, and powers of two with their neighbours, since every
  /// threshold of the planner is a power of two.
  template <int N>
  std::array<index_t, N> extents(index_t budget, index_t least = 0) {
    constexpr index_t primes[] = {3, 5, 7, 13, 37, 101, 769, 1021, 4093, 10007, 50261};
    constexpr index_t nudges[] = {0, 0, 0, 0, -1, 1, -4, 8};
    for (;;) {
      std::array<index_t, N> out{};
      double product = 1;
      for (index_t& extent : out) {
        extent = one_in(6) ? primes[below(11)] : std::max(least, (index_t{1} << below(20)) + nudges[below(8)]);
        product *= static_cast<double>(std::max<index_t>(extent, 1));
      }
      if (product <= static_cast<double>(budget)) return out;
    }
  }

 private:
  std::mt19937_64 engine_;
};

template <class T>
class arena {
 public:
  arena(dice& random, bool tidy) : random_(random), tidy_(tidy) {}

  /// A tidy arena's operands are otherwise all row-major or all column-major, by chance.
  void keep_row_major() { column_major_ = false; }

  /// Room for an operand, with its axes in any order. Unless the arena is tidy it may have gaps, run backwards or be
  /// unaligned.
  template <std::size_t N>
  spot<N> place(const std::array<index_t, N>& extent) {
    spot<N> out{extent, {}, (size_ + 15) / 16 * 16 + (untidy(3) ? random_.below(4) : 0)};
    std::array<std::size_t, N> order{};
    std::iota(order.rbegin(), order.rend(), 0);
    if (N > 1 && (tidy_ ? column_major_ : random_.one_in(2)))
      std::rotate(order.begin(), order.begin() + 1, order.end());
    index_t step = untidy(6) ? 2 : 1;
    const index_t start = out.offset;
    for (const std::size_t a : order) {
      out.stride[a] = untidy(6) ? -step : step;
      if (out.stride[a] < 0) out.offset += step * std::max<index_t>(extent[a] - 1, 0);
      step = step * std::max<index_t>(extent[a], 1) + (untidy(4) && extent[a] > 8 ? random_.below(5) : 0);
    }
    size_ = start + step + slack;
    return out;
  }

  /// An operand on top of another: the same elements, or nearly.
  template <int N>
  spot<N> overlapping(spot<N> other) {
    if (random_.one_in(2)) other.offset += 1 + random_.below(slack - 1);
    if (random_.one_in(4) && other.extent[0] > 0) {
      other.offset += other.stride[0] * (other.extent[0] - 1);
      other.stride[0] = -other.stride[0];
    }
    return other;
  }

  /// Fills the arena with multiples of `grain` from 0 to below `64 * grain`, which every element type holds exactly.
  void fill(double grain) {
    before.resize(static_cast<std::size_t>(size_));
    std::uint64_t state = static_cast<std::uint64_t>(random_.below(1 << 30));
    for (double *value = before.data(), *end = value + size_; value != end; ++value)
      *value = static_cast<double>((state = state * 6364136223846793005U + 1442695040888963407U) >> 58U) * grain;
    upload();
  }

  /// Makes the arena hold, and expect, what `before` does.
  void upload() {
    std::vector<T> elements(before.size());
    T* element = elements.data();
    for (const double *value = before.data(), *end = value + size_; value != end; ++value)
      *element++ = static_cast<T>(*value);
    expected = before;
#ifdef __CUDACC__
    copy(memory(), wrap_host(elements.data(), shape{size_}));
#else
    std::ranges::copy(elements, memory().data());
#endif
  }

  /// No operand may be placed after this or `fill`.
  template <int N>
  view<T, N> operator[](const spot<N>& at) {
#ifdef __CUDACC__
    return wrap_device(memory().data() + at.offset, shape<N>(at.extent), at.stride);
#else
    return wrap_host(memory().data() + at.offset, shape<N>(at.extent), at.stride);
#endif
  }

  /// Compares all of the arena, so a write outside a destination shows too.
  std::string mismatch(double tolerance) const { return test::mismatch(to_vector(memory_), expected, tolerance); }

  doubles before, expected;

 private:
  static constexpr index_t slack = 8;

  array<T, 1>& memory() {
    if (memory_.size() == 0) memory_ = array<T, 1>(size_);
    return memory_;
  }

  bool untidy(index_t odds) { return !tidy_ && random_.one_in(odds); }

  dice& random_;
  bool tidy_;
  bool column_major_ = random_.one_in(2);
  index_t size_ = 0;
  array<T, 1> memory_;
};

}  // namespace test
