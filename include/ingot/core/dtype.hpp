// The element types, NumPy 2's promotion between them, and conversion of one value.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstring>
#include <limits>
#include <type_traits>

#include "custom.hpp"

namespace ingot::inline INGOT_ABI {

/// CUDA's `half` and `bfloat16`. Expressions compute them in `float`, and round at `cast` and at the store.
using half = ::__half;
using bfloat16 = ::__nv_bfloat16;

namespace detail {

// ingot/fp8.hpp defines this for its types, and gives their formats a `name`, `narrow` and `widen`.
template <class T>
inline constexpr bool is_float8 = false;

/// The significant bits and the largest finite value of a floating-point type.
template <class T>
struct float_format {
  static constexpr int digits = std::numeric_limits<T>::digits;
  static constexpr T most = std::numeric_limits<T>::max();
};
template <>
struct float_format<half> {
  static constexpr int digits = 11;
  static constexpr float most = 65504;
};
template <>
struct float_format<bfloat16> {
  static constexpr int digits = 8;
  static constexpr float most = 0x1.FEp127F;
};

template <class T>
inline constexpr bool is_narrow_float = std::is_same_v<T, half> || std::is_same_v<T, bfloat16> || is_float8<T>;

// ingot/complex.hpp defines these three for complex numbers, so that only its users pay to compile them.
template <class T>
inline constexpr bool is_complex = false;
template <class Real>
struct complex_of;
template <class T>
struct complex_math;

template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;
template <class T>
inline constexpr bool is_floating = std::is_same_v<T, float> || std::is_same_v<T, double> || is_narrow_float<T>;
template <class T>
concept plain_integer = std::is_integral_v<T> && sizeof(T) <= 8;  // A concept, so that `void` is never measured.
template <class T>
inline constexpr bool is_number = plain_integer<T> || is_floating<T> || is_complex<T>;
/// An element of the user's own type.
template <class T>
concept is_custom = !is_number<T> && plain_data<T> && sizeof(T) <= most_element_bytes;
/// What an array, or a temporary, can hold.
template <class T>
concept is_element = is_number<T> || is_bits<T> || is_custom<T>;

/// Says why a `T` is no element type, if it is none.
template <class T>
constexpr bool check_element() {
  if constexpr (is_element<T>) {
    return true;
  } else if constexpr (plain_data<T>) {
    static_assert(never<T>, "Ingot: an element may have at most 128 bytes; spread this type over several arrays");
  } else if constexpr (complex_like<T>) {
    static_assert(never<T>, "Ingot: for complex elements use ingot::complex<float> or <double>, from complex.hpp");
  } else if constexpr (tuple_like<T>) {
    static_assert(never<T>, "Ingot: a tuple stands for several arrays; for one element use a struct");
  } else {
    static_assert(never<T>, "Ingot: an element must be a number, or a trivially copyable type that holds data");
  }
  return false;
}

/// Refuses arithmetic on custom elements.
template <class... T>
constexpr bool check_numbers() {
  constexpr bool numbers = !(is_custom<T> || ...);
  static_assert(numbers, "Ingot: elements of your own type have no arithmetic or order; use elementwise or member");
  return numbers;
}

/// Refuses to convert a custom element to any other type, or the other way.
template <class To, class From>
INGOT_FN constexpr bool check_conversion() {
  constexpr bool converts =
      std::is_same_v<given_t<To>, given_t<From>> || !(is_custom<given_t<To>> || is_custom<given_t<From>>);
  static_assert(converts, "Ingot: elements of your own type mix with no other type; convert them with elementwise");
  return converts;
}

/// NumPy's kinds, in the order in which they promote.
enum class kind { boolean, integer, floating, complex, custom };

template <class T>
inline constexpr kind kind_of = std::is_same_v<T, bool> ? kind::boolean
                                : is_integer<T>         ? kind::integer
                                : is_complex<T>         ? kind::complex
                                : is_custom<T>          ? kind::custom
                                                        : kind::floating;

/// The type in which evaluators hold a `T`, and do arithmetic on it.
template <class T>
using compute_t = std::conditional_t<is_narrow_float<T>, float, std::conditional_t<is_custom<T>, bits_of<T>, T>>;

/// The value from which a `T` of zero bits is converted.
template <class T>
using zero_for = std::conditional_t<is_custom<T>, bits_of<T>, bool>;

template <class T>
struct real_part_type : std::type_identity<T> {};
template <class T>
  requires is_complex<T>
struct real_part_type<T> : std::type_identity<typename T::value_type> {};
template <class T>
using real_t = typename real_part_type<T>::type;

/// `T`, or for bool and the integers the smallest floating type that holds them, as `sqrt` would return.
template <class T>
using inexact_t =
    std::conditional_t<!std::is_integral_v<T>, T,
                       std::conditional_t<sizeof(T) == 1, half, std::conditional_t<sizeof(T) == 2, float, double>>>;

/// `T`, or double for bool and the integers, as `/` and `mean` return.
template <class T>
using quotient_t = std::conditional_t<std::is_integral_v<T>, double, T>;

template <class A, class B>
constexpr auto promotion() {
  using wider = std::conditional_t<(sizeof(A) >= sizeof(B)), A, B>;
  if constexpr (std::is_same_v<A, B> || std::is_same_v<B, bool>) {
    return std::type_identity<A>{};
  } else if constexpr (kind_of<A> < kind_of<B>) {
    return detail::promotion<B, A>();
  } else if constexpr (!detail::check_conversion<A, B>()) {
    return std::type_identity<A>{};
  } else if constexpr (is_complex<A>) {
    return complex_of<typename decltype(detail::promotion<real_t<A>, real_t<B>>())::type>{};
  } else if constexpr (is_floating<A> && is_integer<B>) {
    return std::type_identity<std::conditional_t<(sizeof(A) >= sizeof(inexact_t<B>)), A, inexact_t<B>>>{};
  } else if constexpr (is_floating<A>) {
    return std::type_identity<std::conditional_t<sizeof(A) == sizeof(B), float, wider>>{};
  } else if constexpr (std::is_signed_v<A> == std::is_signed_v<B>) {
    return std::type_identity<wider>{};
  } else {
    using with_sign = std::conditional_t<std::is_signed_v<A>, A, B>;
    using without_sign = std::conditional_t<std::is_signed_v<A>, B, A>;
    using both = std::conditional_t<sizeof(without_sign) == 8, double, signed_of_size<2 * sizeof(without_sign)>>;
    return std::type_identity<std::conditional_t<(sizeof(with_sign) > sizeof(without_sign)), with_sign, both>>{};
  }
}

/// The element type of `A + B` for two arrays.
template <class A, class B>
using promote_t = typename decltype(detail::promotion<A, B>())::type;

template <class Array, class Scalar>
constexpr auto weak_promotion() {
  if constexpr (kind_of<Scalar> <= kind_of<Array>) {
    return std::type_identity<Array>{};
  } else if constexpr (is_integer<Scalar>) {
    return std::type_identity<std::int64_t>{};
  } else if constexpr (is_floating<Array> && is_complex<Scalar>) {
    return complex_of<compute_t<Array>>{};
  } else {
    return std::type_identity<Scalar>{};
  }
}

/// The element type of `Array + Scalar`: a host scalar counts only when it is of a higher kind.
template <class Array, class Scalar>
using weak_promote_t = typename decltype(detail::weak_promotion<Array, Scalar>())::type;

template <class T>
inline constexpr bool fits_float = std::is_same_v<T, float> || sizeof(T) <= 2;

/// Rounds a float or a double to a narrower type. Builds such as PyTorch's take away those types' own constructors,
/// conversions and operators, so Ingot uses none of them.
template <class To, class From>
INGOT_INLINE To narrow(From x) {
  if constexpr (is_float8<To>) {
    return float_format<To>::narrow(x);
  } else if constexpr (std::is_same_v<To, half> && std::is_same_v<From, float>) {
    return __float2half_rn(x);
  } else if constexpr (std::is_same_v<To, half>) {
    return __double2half(x);
  } else if constexpr (std::is_same_v<From, float>) {
    return __float2bfloat16_rn(x);
  } else {
    return __double2bfloat16(x);
  }
}

/// Converts as NumPy's `astype` does, rounding once.
template <class To, class From>
INGOT_INLINE To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (!detail::check_conversion<To, From>()) {
    __builtin_unreachable();
  } else if constexpr (is_bits<To> || is_bits<From>) {
    return __builtin_bit_cast(To, x);
  } else if constexpr (std::is_same_v<From, half>) {
    return detail::convert<To>(__half2float(x));
  } else if constexpr (std::is_same_v<From, bfloat16>) {
    return detail::convert<To>(__bfloat162float(x));
  } else if constexpr (is_float8<From>) {
    return detail::convert<To>(float_format<From>::widen(x));
  } else if constexpr (std::is_same_v<To, bool>) {
    return x != From(0);
  } else if constexpr (is_complex<To> && is_complex<From>) {
    return To(static_cast<real_t<To>>(x.real()), static_cast<real_t<To>>(x.imag()));
  } else if constexpr (is_complex<To>) {
    return To(static_cast<real_t<To>>(x), 0);
  } else if constexpr (is_complex<From>) {
    return detail::convert<To>(x.real());
  } else if constexpr (is_narrow_float<To>) {
    return detail::narrow<To>(static_cast<std::conditional_t<fits_float<From>, float, double>>(x));
  } else {
    return static_cast<To>(x);
  }
}

/// Compares by representation, which tells the two zeros apart and finds a NaN equal to itself.
template <class T>
struct bitwise {
  T value;
  bool operator==(const bitwise& other) const {
    return std::memcmp(&value, &other.value, sizeof(T)) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
  }
};

/// NumPy's code for raw bytes.
template <std::size_t Bytes>
inline constexpr char custom_name[] = {'V', '0' + Bytes / 100, '0' + Bytes / 10 % 10, '0' + Bytes % 10, 0};

/// NumPy's name for `T`.
template <class T>
constexpr const char* type_name() {
  constexpr int log_size = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
  constexpr const char* names[3][4] = {{"int8", "int16", "int32", "int64"},
                                       {"uint8", "uint16", "uint32", "uint64"},
                                       {"", "float16", "float32", "float64"}};
  if constexpr (is_float8<T>) return float_format<T>::name;
  if constexpr (is_custom<T>) return custom_name<sizeof(T)>;
  if (std::is_same_v<T, bool>) return "bool";
  if (std::is_same_v<T, bfloat16>) return "bfloat16";
  if (is_complex<T>) return sizeof(T) == 8 ? "complex64" : "complex128";
  return names[is_floating<T> ? 2 : std::is_signed_v<T> ? 0 : 1][log_size];
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
