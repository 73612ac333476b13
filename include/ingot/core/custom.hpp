// Custom elements: the user's own types. Evaluators hold them as plain bits, as they hold a `half` as a `float`, and so
// need no constructor, assignment or comparison of theirs. Only the user's functions see the type itself.
//
//   in an array   in a vector, a tape or a temporary   in the user's function
//   T             compute_t<T>                       given_t<compute_t<T>>
//   half          float                              float
//   state         bits_of<state>                     state
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "meta.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

inline constexpr std::size_t most_element_bytes = 128;
/// Of a reduction or a scan whose threads exchange states.
inline constexpr std::size_t most_state_bytes = 32;

/// Only argument-dependent lookup finds `declared_by_ingot`, so this holds for readers, indices, options and the like.
template <class T>
concept library_type = requires(const T* value) { declared_by_ingot(value); };
void declared_by_ingot(const void*);

template <class T>
inline constexpr bool lists_types = false;
template <template <class...> class List, class... T>
inline constexpr bool lists_types<List<T...>> = true;

/// A tuple or a pair, which stands for several values. An `array<T, N>` is not one.
template <class T>
concept tuple_like = lists_types<T> && requires { std::tuple_size<T>::value; };

template <class Z>
concept complex_like = requires(const Z& z) {
  { z.imag() } -> std::same_as<typename Z::value_type>;
};

/// All that a custom element needs, but for its size.
template <class T>
concept plain_data = (std::is_class_v<T> || std::is_union_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>) &&
                     std::is_same_v<T, std::remove_cv_t<T>> && !library_type<T> && std::is_trivially_copyable_v<T> &&
                     !std::is_empty_v<T> && !tuple_like<T> && !complex_like<T>;

template <std::size_t Bytes>
using signed_of_size = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t, std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;
template <std::size_t Bytes>
using unsigned_of_size = std::make_unsigned_t<signed_of_size<Bytes>>;

/// The words, of up to a register each, that tile some bytes.
template <std::size_t Bytes>
using word_for = unsigned_of_size<detail::widest_access(Bytes | 4U)>;

/// The bytes of a `T`, padding and all. `{}` makes them zero.
template <class T>
struct alignas(detail::widest_access(alignof(T) > 4 ? alignof(T) : sizeof(T) | 4U)) [[gnu::may_alias]] bits_of {
  word_for<sizeof(T)> word[sizeof(T) / sizeof(word_for<sizeof(T)>)];
};

template <class T>
struct given_type : std::type_identity<T> {};
template <class T>
struct given_type<bits_of<T>> : std::type_identity<T> {};

/// What the user's function receives for a value that an evaluator holds as a `T`.
template <class T>
using given_t = typename given_type<T>::type;

template <class T>
inline constexpr bool is_bits = !std::is_same_v<given_t<T>, T>;

/// A held value as the user's function receives it. Any but a custom one stays where it is.
template <class T>
INGOT_INLINE decltype(auto) given(T&& value) {
  using held = std::remove_cvref_t<T>;
  if constexpr (is_bits<held>) {
    return __builtin_bit_cast(given_t<held>, value);
  } else {
    return static_cast<T&&>(value);
  }
}

}  // namespace detail

using detail::declared_by_ingot;

}  // namespace ingot::inline INGOT_ABI
