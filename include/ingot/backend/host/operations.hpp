// An operation on host packs, as one loop over their lanes.
#pragma once

#include "../../eval/code.hpp"
#include "pack.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T, class Op, class... Lanes>
INGOT_LANE_LOOP void apply_to_lanes(T* __restrict out, int count, const Op& op, Lanes... in) {
  for (int k = 0; k < count; ++k) out[k] = op(in[k]...);
}

/// The same where a mask says so. The other lanes get 0.
template <class T, class Op, class... Lanes>
void apply_inside(T* out, int count, const bool* inside, const Op& op, Lanes... in) {
  for (int k = 0; k < count; ++k) out[k] = inside[k] ? T(op(in[k]...)) : T{};
}

/// `run(out, in, count)`, for an operation that has a routine in vector_math.hpp.
template <class Op>
struct vector_routine {};

#ifdef INGOT_DETAIL_VECTOR_MATH
#define INGOT_DETAIL_ROUTINE_OF(name)                                                  \
  template <std::floating_point T>                                                     \
  struct vector_routine<builtin_op<name##_fn, T>> {                                    \
    static void run(T* out, const T* in, int count) { vectors::name(out, in, count); } \
  };
INGOT_DETAIL_EACH_VECTOR_FUNCTION(INGOT_DETAIL_ROUTINE_OF)
INGOT_DETAIL_EACH_INSTRUCTION(INGOT_DETAIL_ROUTINE_OF)
#undef INGOT_DETAIL_ROUTINE_OF
#endif

/// A real product without the seal against contraction, which would keep it out of vectors.
template <class T>
struct plain_product {
  template <class... Factors>
  T operator()(Factors... factors) const {
    return summed_product{}(detail::convert<T>(factors)...);
  }
};

/// `where` with a mask. From a condition the compiler would make a branch, with a load on either side.
template <class T>
struct masked_choice {
  template <class Condition, class A, class B>
  T operator()(Condition condition, A a, B b) const {
    using bits = unsigned_of_size<sizeof(T)>;
    const auto mask = static_cast<bits>(-bits{detail::convert<bool>(condition)});
    const auto first = std::bit_cast<bits>(detail::convert<T>(a)), second = std::bit_cast<bits>(detail::convert<T>(b));
    return std::bit_cast<T>(static_cast<bits>(second ^ ((first ^ second) & mask)));
  }
};

template <class Op>
Op for_lanes(const Op& op) {
  return op;
}
template <class Function, std::floating_point T>
  requires builtin_op<Function, T>::multiplies
plain_product<T> for_lanes(const builtin_op<Function, T>&) {
  return {};
}
template <class T>
  requires std::is_arithmetic_v<T>
masked_choice<T> for_lanes(const where_op<T>&) {
  return {};
}

/// Computes a pack in a quicker way and returns true, if its operands' values allow one.
template <class T, class Op, class... Args>
bool take_shortcut(T*, int, const Op&, Args&...) {
  return false;
}
template <std::floating_point T, class Base, class Exponent>
bool take_shortcut(T* out, int count, const builtin_op<pow_fn, T>&, Base& base, Exponent& exponent) {
  if (!exponent.uniform() || detail::convert<T>(*exponent.data()) != 2) return false;
  detail::apply_to_lanes(out, count, plain_product<T>{}, base.lanes(count));
  return true;
}

/// `inside` is null, or marks the only lanes for which an operation with faults or effects may run.
template <class Pack, class Op, class... Args>
void apply_to_packs(Pack& out, int count, [[maybe_unused]] const bool* inside, const Op& op, Args&... args) {
  if constexpr (Pack::width == 1) {
    out.set(op(*args.data()...));
  } else {
    const bool uniform = (args.uniform() && ...);
    if (uniform) count = 1;
    auto* const results = out.fresh(uniform);
    if constexpr (requires { Op::when_idle; } || requires { Op::only_valid_lanes; }) {
      if (inside != nullptr && !uniform) return detail::apply_inside(results, count, inside, op, args.lanes(count)...);
    }
    if constexpr (requires { vector_routine<Op>::run(results, results, count); }) {
      if constexpr ((std::is_same_v<typename Args::value_type, typename Pack::value_type> && ...)) {
        vector_routine<Op>::run(results, args.data()..., count);
      } else {
        detail::copy_lanes(results, args.data()..., count);
        vector_routine<Op>::run(results, results, count);
      }
    } else if (!detail::take_shortcut(results, count, op, args...)) {
      detail::apply_to_lanes(results, count, detail::for_lanes(op), args.lanes(count)...);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
