// A tuple and type lists that are cheap to compile, trivially copyable, and usable in kernels.
#pragma once

#include <type_traits>
#include <utility>

#include "config.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class...>
inline constexpr bool never = false;

template <int... Id>
using indices = std::integer_sequence<int, Id...>;
template <int N>
using indices_below = std::make_integer_sequence<int, N>;

struct nothing {
  bool operator==(const nothing&) const = default;
};

template <int Id, class T>
struct field {
  T value;
  // Defaulted, it would make nvcc compare the arrays in `outputs`, which custom elements refuse.
  bool operator==(const field& other) const { return value == other.value; }
};

template <class Indices, class... T>
struct fields;
template <int... Id, class... T>
struct fields<indices<Id...>, T...> : field<Id, T>... {
  bool operator==(const fields&) const = default;
};

/// An aggregate: initialise it as `record<A, B>{{a}, {b}}`.
template <class... T>
using record = fields<indices_below<sizeof...(T)>, T...>;

template <int Id, class T>
INGOT_INLINE T& field_at(field<Id, T>& f) {
  return f.value;
}
template <int Id, class T>
INGOT_INLINE const T& field_at(const field<Id, T>& f) {
  return f.value;
}

template <class... T>
struct type_list {
  static constexpr int size = sizeof...(T);
};

template <class... A, class... B>
type_list<A..., B...> operator+(type_list<A...>, type_list<B...>);
template <class... A, class B>
std::conditional_t<(std::is_same_v<A, B> || ...), type_list<A...>, type_list<A..., B>> operator|(type_list<A...>,
                                                                                                 type_list<B>);
template <class... Lists>
struct join {
  using type = decltype((type_list<>{} + ... + Lists{}));
};
template <class... Lists>
using joined = typename join<Lists...>::type;

template <class List>
struct without_repeats;
template <class... T>
struct without_repeats<type_list<T...>> {
  using type = decltype((type_list<>{} | ... | type_list<T>{}));
};

template <int Id, class List>
struct list_element;
template <int Id, class... T>
struct list_element<Id, type_list<T...>> {
  template <class Found>
  static Found pick(const field<Id, std::type_identity<Found>>*);
  using type = decltype(pick(static_cast<const record<std::type_identity<T>...>*>(nullptr)));
};
template <int Id, class List>
using type_at = typename list_element<Id, List>::type;

/// The indices whose flag is set, as an `indices`.
template <class Indices, bool... Flags>
struct selection;
template <int... Id, bool... Flags>
struct selection<indices<Id...>, Flags...> {
  template <class... Constants>
  static indices<Constants::value...> unwrap(type_list<Constants...>);
  using type =
      decltype(unwrap(joined<std::conditional_t<Flags, type_list<std::integral_constant<int, Id>>, type_list<>>...>{}));
};
template <bool... Flags>
using indices_where = typename selection<indices_below<sizeof...(Flags)>, Flags...>::type;

/// nvcc copies all of a constant for each constant expression that reads any of it, and never frees the copy. So what
/// is instantiated for each entry `k` of a long table reads that from the excerpt whose number is `k / excerpt_size`.
inline constexpr int excerpt_size = 64;

template <class T>
struct excerpt {
  T entries[excerpt_size]{};

  template <int Size>
  constexpr excerpt(const T (&all)[Size], int number) {
    for (int k = number * excerpt_size; k < Size && k / excerpt_size == number; ++k) entries[k % excerpt_size] = all[k];
  }
  constexpr const T& operator[](int k) const { return entries[k % excerpt_size]; }
};

template <class T, class... More>
INGOT_FN constexpr T largest(T first, More... more) {
  ((first = more > first ? more : first), ...);
  return first;
}
template <class T, class... More>
INGOT_FN constexpr T smallest(T first, More... more) {
  ((first = more < first ? more : first), ...);
  return first;
}

/// The widest access that can tile some bytes: the largest power of two, up to 16, that divides their number.
template <class Count>
INGOT_FN constexpr Count widest_access(Count bytes) {
  return (bytes | 16) & ~((bytes | 16) - 1);
}

/// The sum of the first `count` values.
template <class... Values>
INGOT_FN constexpr int sum_of_first([[maybe_unused]] int count, Values... values) {
  int sum = 0;
  ((sum += count-- > 0 ? values : 0), ...);
  return sum;
}

/// A reference to a function object, for code that is compiled once.
template <class... Args>
class callback {
 public:
  template <class Function>
  callback(const Function& function)
      : function_(&function),
        call_([](const void* own, Args... args) { (*static_cast<const Function*>(own))(args...); }) {}

  void operator()(Args... args) const { call_(function_, args...); }

 private:
  const void* function_;
  void (*call_)(const void*, Args...);
};

/// Adds a word to a hash, of which the high bits are the best.
inline std::uint64_t mix(std::uint64_t hash, index_t word) {
  return (hash + static_cast<std::uint64_t>(word)) * 0x9E3779B97F4A7C15U;
}

/// One address for each type, to compare types at run time without RTTI.
template <class... T>
inline char type_tag = 0;

/// For constant expressions only. With -fsanitize=undefined, GCC can tell there that two addresses are equal, but not
/// that they differ.
constexpr bool same_address(const void* a, const void* b) { return __builtin_constant_p(a == b) && a == b; }

}  // namespace ingot::inline INGOT_ABI::detail
