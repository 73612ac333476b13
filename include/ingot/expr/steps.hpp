// The kinds of step from which every formula is built. A step's type names no other step, so types never nest.
//
// Its `facts` are all that the analyses read. Its payload is what only the run knows, in words on the formula's tape.
#pragma once

#include <cstring>

#include "../core/axis_map.hpp"
#include "../core/dtype.hpp"
#include "../core/meta.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr index_t unknown = -1;

constexpr int words_for(std::size_t bytes) { return static_cast<int>((bytes + 7) / 8); }

enum class step_kind : std::uint8_t { leaf, constant, index, apply, view, gather, segments, scan, reduce, term };

struct step_facts {
  step_kind kind;
  int arity = 0;
  int words = 0;                       // Of payload.
  int rank = 0;                        // Of the result, or of a reduction's operand. An `apply` takes its operands'.
  unsigned axes = 0;                   // Those along which the result can change, or those that are reduced or scanned.
  int value_bytes = 0;                 // Of the type in which it computes.
  int element_bytes = 0;               // In memory.
  const char* element_type = nullptr;  // Of a leaf: the same address for the same type.
  bool (*equal)(const index_t*, const index_t*) = nullptr;  // For payloads whose bytes cannot be compared.

  bool row_major = false;  // Of a leaf: a hint from its type, on which no result depends.
  bool is_stored = false;  // It stands for a stored term.
  bool split = false;      // Of a leaf: it is a distributed array or view, and not a plain view of one rank's rows.

  // Operations.
  int cost = 0;            // About the instructions that it takes.
  bool quick = false;      // It costs less than a branch around it.
  bool product = false;    // Of its first and last operands, which have its own floating-point type.
  bool can_fault = false;  // It checks indices.
  bool opaque = false;     // It is the user's.
  bool in_order = false;   // As a coordinate it rises with its operand, but for a border.
  bool stacks = false;     // Its operands are gathers, each of one slice along the axis that they check.

  // Operations of a stencil, whose payloads start with the extents of its operand.
  int radius = -1;
  unsigned wrapped = 0;  // The axes with a periodic end.

  // Views and gathers.
  mask_list follows = 0;  // For each axis of the operand, those of the result that it moves with.
  unsigned checked = 0;
  unsigned whole = 0;   // The axes of the result that are all of one axis of the operand.
  bool shifts = false;  // It may start elsewhere than its operand does.
  bool fixes = false;   // It makes an extent known to the compiler.
  int part = -1;        // It stands for this part of a stack.

  // Reductions and scans.
  const char* name = nullptr;
  int state_bytes = 0;
  bool rounds = false;  // Its result depends on the order of its values.
  bool adds_up = false;
  bool counted = false;  // The types know the number of its values.
  bool pins_bits = false;
  bool reversed = false;
  bool serial = false;  // It is not associative, so one thread takes a whole line.
};

/// An object out of a payload.
template <class T>
T from_words(const index_t* words) {
  alignas(T) unsigned char bytes[sizeof(T)]{};
  if constexpr (!std::is_empty_v<T>) std::memcpy(bytes, words, sizeof(T));
  return *reinterpret_cast<const T*>(bytes);
}

template <class Op>
inline constexpr int payload_words = std::is_empty_v<Op> ? 0 : words_for(sizeof(Op));

/// Compares payloads of some extents and then an `Op`.
template <class Op, int Extents>
bool equal_payloads(const index_t* a, const index_t* b) {
  return std::memcmp(a, b, sizeof(index_t) * Extents) == 0 &&
         detail::from_words<Op>(a + Extents) == detail::from_words<Op>(b + Extents);
}

template <class Op, int Extents>
constexpr auto comparison_for() -> bool (*)(const index_t*, const index_t*) {
  if constexpr (std::is_empty_v<Op>) {
    return nullptr;
  } else {
    return &detail::equal_payloads<Op, Extents>;
  }
}

/// Elements in memory. Payload: the buffer, the address, the extents, the strides, and the `tick` at which the
/// formula took them.
template <class T, int N>
struct leaf_step {
  using element = T;
  using type = compute_t<T>;
  static constexpr step_facts facts{step_kind::leaf, 0,         3 + 2 * N,   N, low_bits(N),
                                    sizeof(type),    sizeof(T), &type_tag<T>};
};

/// A leaf that is an array, or a whole block of the caller's. On the tape it is a leaf like any other.
template <class T, int N>
struct dense_leaf_step : leaf_step<T, N> {
  static constexpr step_facts facts = [] {
    step_facts own = leaf_step<T, N>::facts;
    own.row_major = true;
    return own;
  }();
};

/// What stands on the tape for a distributed leaf.
template <class T, int N>
inline constexpr step_facts split_leaf_facts = [] {
  step_facts own = leaf_step<T, N>::facts;
  own.split = true;
  return own;
}();

/// Payload: the value.
template <class T>
struct constant_step {
  using type = T;
  static constexpr step_facts facts{step_kind::constant, 0, words_for(sizeof(T)), 0, 0, sizeof(T)};
};

/// Each element's row-major position among the `Axes` of a shape. Payload: that shape, with 1 on the other axes.
template <int N, unsigned Axes>
struct index_step {
  using type = index_t;
  static constexpr step_facts facts{step_kind::index, 0, N, N, Axes, sizeof(type)};
};

template <class Op>
inline constexpr bool is_quick = requires { requires Op::quick; };
template <class Op>
inline constexpr bool is_costly = requires { requires Op::costly; };
template <class Op>
inline constexpr bool is_opaque = requires(Op op) { op.function; };
template <class Op>
inline constexpr bool is_in_order = requires { requires Op::in_order; };
template <class Reducer>
inline constexpr bool is_sum = requires { requires Reducer::sums; };
template <class Op>
inline constexpr bool is_stack = requires { requires Op::stacks; };
template <class Op>
inline constexpr bool checks_indices = requires(Op op) { op.fault; };

/// stencil/operand.hpp says otherwise of its operations.
template <class Op>
struct reach_of {
  static constexpr int radius = -1;
  static constexpr unsigned wrapped = 0;
};

/// A scalar function of operands that broadcast together. Payload: the function.
template <class Op, class T, int Arity, bool Product>
struct apply_step {
  using operation = Op;
  using type = T;
  using element = T;
  static constexpr step_facts facts{.kind = step_kind::apply,
                                    .arity = Arity,
                                    .words = payload_words<Op>,
                                    .value_bytes = sizeof(T),
                                    .element_bytes = is_element<T> ? int{sizeof(T)} : 0,
                                    .equal = detail::comparison_for<Op, 0>(),
                                    .cost = is_opaque<Op>    ? 30
                                            : !is_costly<Op> ? 1
                                            : sizeof(T) <= 4 ? 25
                                                             : 50,
                                    .quick = is_quick<Op>,
                                    .product = Product,
                                    .can_fault = checks_indices<Op>,
                                    .opaque = is_opaque<Op>,
                                    .in_order = is_in_order<Op>,
                                    .stacks = is_stack<Op>,
                                    .radius = reach_of<Op>::radius,
                                    .wrapped = reach_of<Op>::wrapped};
};

/// A slice, transpose or broadcast of an expression. Lowering folds it into the leaves, so no kernel sees it.
/// Payload: an `affine_map`'s extents, origin and steps.
template <int From, int To, mask_list Follows, unsigned Varying, unsigned Whole, bool Shifts, bool Fixes>
struct view_step {
  static constexpr step_facts facts{.kind = step_kind::view,
                                    .arity = 1,
                                    .words = To + From + From * To,
                                    .rank = To,
                                    .axes = Varying,
                                    .follows = Follows,
                                    .whole = Whole,
                                    .shifts = Shifts,
                                    .fixes = Fixes};
};

/// Says that the 32-bit forms of a gather's coordinates would be wrong.
inline constexpr index_t not_index32 = -1;

/// Its first operand at coordinates that the others give, one for each of its axes. `Follows` names, for an axis whose
/// coordinate is only the index along an axis of the result, that axis. Where a `Checked` coordinate is negative,
/// nothing is read and the value is zero. Payload: the extents of the first, and the index at which an axis starts that
/// both follows and is checked, or else 0 or `not_index32`.
template <class T, int From, int To, mask_list Follows, unsigned Checked>
struct gather_step {
  using type = T;
  static constexpr step_facts facts{.kind = step_kind::gather,
                                    .arity = 1 + From,
                                    .words = From + 1,
                                    .rank = To,
                                    .axes = low_bits(To),
                                    .value_bytes = sizeof(T),
                                    .element_bytes = is_element<T> ? int{sizeof(T)} : 0,
                                    .follows = Follows,
                                    .checked = Checked};
};

/// Where the values of a node go: to one array, or to one for each part of its tuples. `Short` holds each extent from 2
/// to 4 that the node's type knows.
template <int N, mask_list Short, class... T>
struct store_step {
  static constexpr int rank = N;
  static constexpr mask_list short_extents = Short;
  static constexpr int count = sizeof...(T);
  static constexpr unsigned sizes = (0U | ... | unsigned{sizeof(T)});
  static constexpr bool partial = false;
};

/// Values that each team adds up over the outer indices that it takes.
template <int N, class T>
struct partial_store : store_step<N, 0, T> {
  static constexpr bool partial = true;
};

/// Drops the axes in `Axes`; `keepdims` is a view on top of it. `Count` is the number of values that it folds, if the
/// types know it. Payload: the operand's extents, and the reducer.
template <class Reducer, int N, unsigned Axes, index_t Count, mask_list Short, bool PinsBits>
struct reduce_step {
  using operation = Reducer;
  using type = compute_t<typename Reducer::value_type>;
  using element = type;
  using store = store_step<N - std::popcount(Axes), Short, type>;
  static constexpr index_t count = Count;
  static constexpr step_facts facts{.kind = step_kind::reduce,
                                    .arity = 1,
                                    .words = N + payload_words<Reducer>,
                                    .rank = N,
                                    .axes = Axes,
                                    .value_bytes = sizeof(type),
                                    .element_bytes = sizeof(type),
                                    .equal = detail::comparison_for<Reducer, N>(),
                                    .name = Reducer::name,
                                    .state_bytes = sizeof(typename Reducer::state),
                                    .rounds = !std::is_integral_v<type>,
                                    .adds_up = is_sum<Reducer>,
                                    .counted = Count != unknown,
                                    .pins_bits = PinsBits};
};

/// Carries a state along one axis of operands that broadcast together. Payload: their extents, and the scanner.
template <class Scanner, int N, int Axis, bool Reversed, int Arity>
struct scan_step {
  using operation = Scanner;
  using type = compute_t<typename Scanner::value_type>;
  using element = type;
  using store = store_step<N, 0, type>;
  static constexpr step_facts facts{.kind = step_kind::scan,
                                    .arity = Arity,
                                    .words = N + payload_words<Scanner>,
                                    .rank = N,
                                    .axes = 1U << Axis,
                                    .value_bytes = sizeof(type),
                                    .element_bytes = is_element<type> ? int{sizeof(type)} : 0,
                                    .equal = detail::comparison_for<Scanner, N>(),
                                    .opaque = is_opaque<Scanner>,
                                    .name = Scanner::name,
                                    .state_bytes = Scanner::associative ? int{sizeof(typename Scanner::state)} : 0,
                                    .rounds = Scanner::associative && !std::is_integral_v<type>,
                                    .reversed = Reversed,
                                    .serial = !Scanner::associative};
};

/// Reduces runs of its first operand's rows, between the offsets that are its second. With `RefusesEmpty`, a run must
/// have a row. Payload: the result's extents, the number of rows, and the reducer.
template <class Reducer, int N, bool RefusesEmpty, bool PinsBits>
struct segments_step {
  using reducer = Reducer;
  using type = compute_t<typename Reducer::value_type>;
  using element = type;
  static constexpr bool refuses_empty = RefusesEmpty;
  static constexpr step_facts facts{.kind = step_kind::segments,
                                    .arity = 2,
                                    .words = N + 1 + payload_words<Reducer>,
                                    .rank = N,
                                    .axes = low_bits(N),
                                    .value_bytes = sizeof(type),
                                    .element_bytes = sizeof(type),
                                    .equal = detail::comparison_for<Reducer, N + 1>(),
                                    .name = Reducer::name,
                                    .pins_bits = PinsBits};
};

/// A use of a term that has a name in the user's program. It leaves nothing on the tape.
struct term_step {
  static constexpr step_facts facts{step_kind::term, 1};
};

}  // namespace ingot::inline INGOT_ABI::detail
