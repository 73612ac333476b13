// Elements as words of memory, and the ways in which a thread moves a vector of them.
#pragma once

#include <cstring>

#include "../core/dtype.hpp"
#include "affine.hpp"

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

template <class T, int Lanes>
INGOT_INLINE void store_vectorised(char* address, const T (&values)[Lanes]) {
  words<sizeof(values)> all;
  std::memcpy(&all, static_cast<const void*>(values), sizeof(values));
  *detail::pointer_to<words<sizeof(values)>>(address) = all;
}

enum class access_kind : std::uint8_t {
  singly,      // An access for each element.
  vectorised,  // One for each row, which the planner has aligned.
  tiled,       // The rows are neighbours.
  components,  // The lanes are neighbours, or all the same.
  one_side,    // In a loop over pairs, the operand varies over the rows or the lanes, but not both.
};

/// How a kernel reads or writes an operand that varies over `Levels`. With `MayVectorise`, the planner has checked its
/// alignment.
template <class T, class Style, unsigned Levels, bool MayVectorise>
inline constexpr access_kind access_for = [] {
  constexpr bool wide = Style::lanes_for(Levels) > 1;
  if (Style::tiled && has_bit(Levels, 1)) return access_kind::tiled;
  if (MayVectorise && Style::aligns(Levels) && (wide || !is_number<T>)) return access_kind::vectorised;
  if (wide && Style::lane_level == component_level) return access_kind::components;
  const bool pairs = Style::specialised && Style::lane_level == 0 && depth_of(Levels) > 2;
  return pairs && wide && Style::rows_for(Levels) > 1 ? access_kind::one_side : access_kind::singly;
}();

}  // namespace ingot::inline INGOT_ABI::detail
