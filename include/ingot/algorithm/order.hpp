// NumPy's sorting order, as a comparison and as unsigned keys for a radix sort.
#pragma once

#include <cstring>

#include "../scalar/arithmetic.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Complex numbers come in this order: no NaN, a NaN imaginary part, a NaN real part, both.
template <class T>
INGOT_INLINE unsigned nan_class(T z) {
  return (scalar::is_nan(z.real()) ? 2U : 0U) + (scalar::is_nan(z.imag()) ? 1U : 0U);
}

/// A strict weak order in which NaN comes last and the two zeros are equal.
template <class A, class B>
INGOT_INLINE bool sorts_before(A a, B b) {
  if constexpr (is_narrow_float<A>) {
    return detail::sorts_before(detail::convert<float>(a), detail::convert<float>(b));
  } else if constexpr (is_complex<A>) {
    if (detail::nan_class(a) != detail::nan_class(b)) return detail::nan_class(a) < detail::nan_class(b);
    return detail::sorts_before(a.real(), b.real()) ||
           (!detail::sorts_before(b.real(), a.real()) && detail::sorts_before(a.imag(), b.imag()));
  } else {
#ifndef __CUDA_ARCH__
    if constexpr (std::is_floating_point_v<A>) return !(a >= b) & !scalar::is_nan(a);  // With no branch.
#endif
    return scalar::less(a, b) || (scalar::is_nan(b) && !scalar::is_nan(a));
  }
}

template <class T>
using radix_key_t = std::conditional_t<(sizeof(real_t<T>) > 4), std::uint64_t, std::uint32_t>;

/// A number of `8 * sizeof(T)` bits that orders real values as `sorts_before` does.
template <class T>
INGOT_INLINE radix_key_t<T> radix_key(T x) {
  using word = unsigned_of_size<sizeof(T)>;
  constexpr auto top = static_cast<word>(word{1} << (8 * sizeof(T) - 1));
  word bits = 0;
  std::memcpy(&bits, &x, sizeof(T));
  if constexpr (std::is_integral_v<T>) {
    return std::is_signed_v<T> ? static_cast<word>(bits ^ top) : bits;
  } else {
    const auto value = detail::convert<compute_t<T>>(x);
    return static_cast<word>(scalar::is_nan(value) ? ~word{0} : value < 0 ? ~bits : bits | top);
  }
}

/// The value with some key. A zero is positive, and so is a NaN.
template <class T>
INGOT_INLINE T value_of_key(radix_key_t<T> key) {
  using word = unsigned_of_size<sizeof(T)>;
  constexpr auto top = static_cast<word>(word{1} << (8 * sizeof(T) - 1));
  const auto bits = static_cast<word>(std::is_unsigned_v<T>                       ? key
                                      : std::is_integral_v<T> || (key & top) != 0 ? key ^ top
                                                                                  : ~key);
  T x;
  std::memcpy(static_cast<void*>(&x), &bits, sizeof(T));
  return x;
}

/// An element of a line. Of two, the lesser has the lower key or else the lower index.
template <class Key>
struct candidate {
  Key key;
  index_t tag;  // Twice the index, plus the sign of a floating-point value, which the key of a zero or a NaN lacks.

  static INGOT_INLINE candidate none() { return {~Key{0}, scalar::highest<index_t>}; }
  INGOT_INLINE index_t index() const { return tag >> 1; }
  INGOT_INLINE bool operator<(const candidate& other) const {
    const bool lower = key < other.key, same = key == other.key, earlier = tag < other.tag;
    return lower | (same & earlier);  // With no branch.
  }
};

/// Gives the lowest keys to the smallest values, or to the largest.
template <class T>
class ranking {
 public:
  using key = radix_key_t<T>;

  explicit ranking(bool largest_first) : flip_(largest_first ? static_cast<word>(~word{0}) : word{0}) {}

  INGOT_INLINE key key_of(T x) const { return detail::radix_key(x) ^ flip_; }
  INGOT_INLINE candidate<key> candidate_of(T x, index_t index) const {
    word bits = 0;
    if constexpr (is_floating<T>) std::memcpy(&bits, &x, sizeof(T));
    return {key_of(x), 2 * index + static_cast<index_t>(bits >> sign_bit)};
  }
  INGOT_INLINE T value(const candidate<key>& chosen) const {
    T x = detail::value_of_key<T>(chosen.key ^ flip_);
    if constexpr (is_floating<T>) {
      word bits = 0;
      std::memcpy(&bits, &x, sizeof(T));
      bits = static_cast<word>(bits | static_cast<word>(chosen.tag & 1) << sign_bit);
      std::memcpy(static_cast<void*>(&x), &bits, sizeof(T));
    }
    return x;
  }

 private:
  using word = unsigned_of_size<sizeof(T)>;
  static constexpr unsigned sign_bit = 8 * sizeof(T) - 1;

  key flip_;
};

/// What selection finds out about the key that has some rank in a line. Parts of a line merge theirs into a zeroed one
/// with atomic maxima, so the two keys that are minima are kept inverted.
struct order_statistic {
  unsigned long long inverted_key, inverted_next;  // `next` has the following rank, if there is one.
  unsigned long long greatest;
  index_t earlier_ties;  // The elements of lower rank with the same key.

  template <class Key>
  static INGOT_INLINE order_statistic of(Key key, Key next, Key greatest, index_t earlier_ties) {
    return {static_cast<Key>(~key), static_cast<Key>(~next), greatest, earlier_ties};
  }
  template <class Key>
  INGOT_INLINE Key key() const {
    return static_cast<Key>(~inverted_key);
  }
  template <class Key>
  INGOT_INLINE Key next() const {
    return static_cast<Key>(~inverted_next);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
