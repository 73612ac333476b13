// An operation on host vectors, as one loop over their lanes.
#pragma once

#include "../../eval/code.hpp"
#include "../../expr/region.hpp"
#include "../../scalar/user.hpp"
#include "deferred.hpp"
#include "draws.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T, class Op, class... Lanes>
INGOT_LANE_LOOP void apply_to_lanes(T* __restrict out, int count, const Op& op, Lanes... in) {
  for (int k = 0; k < count; ++k) out[k] = op(in[k]...);
}

/// The same with all that it calls inlined, without which no deferred value would stay in registers.
template <class T, class Op, class... Lanes>
[[gnu::flatten]] INGOT_LANE_LOOP void apply_in_place(T* __restrict out, int count, Op op, Lanes... in) {
  for (int k = 0; k < count; ++k) out[k] = op(in[k]...);
}

template <class Vector>
auto plain_lanes(Vector& values, int first, int count) {
  if constexpr (is_deferred<Vector>) {
    return values.plain_lanes(first);
  } else {
    return values.lanes(count) + first;
  }
}

/// Takes the quicker form of deferred operands for the lanes in which all of them have one.
template <class T, class Op, class... Args>
void apply_to_deferred(T* out, int count, const Op& op, Args&... args) {
  lane_range plain{0, count};
  const auto narrow = [&]<class Vector>([[maybe_unused]] const Vector& own) {
    if constexpr (is_deferred<Vector>)
      plain = {largest(plain.begin, own.plain_part().begin), smallest(plain.end, own.plain_part().end)};
  };
  (narrow(args), ...);
  if (plain.begin >= plain.end) plain = {count, count};
  if (plain.begin > 0) detail::apply_to_lanes(out, plain.begin, op, args.lanes(count)...);
  if (plain.begin == count) return;
  detail::apply_in_place(out + plain.begin, plain.end - plain.begin, op,
                         detail::plain_lanes(args, plain.begin, count)...);
  if (plain.end < count)
    detail::apply_to_lanes(out + plain.end, count - plain.end, op, args.lanes(count) + plain.end...);
}

/// The same where a mask says so. The other lanes get 0.
template <class T, class Op, class... Lanes>
void apply_inside(T* out, int count, const bool* inside, const Op& op, Lanes... in) {
  for (int k = 0; k < count; ++k) out[k] = inside[k] ? T(op(in[k]...)) : T{};
}

/// `run(out, count, in...)`, for an operation that has a routine in vector_math.hpp.
template <class Op>
struct vector_routine;

#ifdef INGOT_DETAIL_VECTOR_MATH
#define INGOT_DETAIL_ROUTINE_OF(name)                                                           \
  template <std::floating_point T>                                                              \
  struct vector_routine<builtin_op<name##_fn, T>> {                                             \
    static void run(T* out, int count, const auto*... in) { vectors::name(out, count, in...); } \
  };
INGOT_DETAIL_EACH_VECTOR_FUNCTION(INGOT_DETAIL_ROUTINE_OF)
INGOT_DETAIL_EACH_INSTRUCTION(INGOT_DETAIL_ROUTINE_OF)
INGOT_DETAIL_ROUTINE_OF(pow)
INGOT_DETAIL_ROUTINE_OF(atan2)
#undef INGOT_DETAIL_ROUTINE_OF
#endif

/// An operand's lanes side by side, in the type of `room`: where they are, or else there.
template <class Room, class Vector>
auto adjacent_lanes([[maybe_unused]] Room&& room, Vector& values, int count) {
  if constexpr (std::is_same_v<decltype(values.lanes(count)), decltype(room.data())>) {
    return values.lanes(count);
  } else {
    detail::copy_lanes(room.fresh(false), values.lanes(count), count);
    return room.data();
  }
}

/// A real product without the seal against contraction, which would keep it out of vectors.
template <class T>
struct plain_product {
  template <class... Factors>
  T operator()(Factors... factors) const {
    return summed_product{}(detail::convert<T>(factors)...);
  }
};

/// The same for a function of the user's.
template <class Function, class Result>
struct plain_call {
  lowered_function<Function, false> function;

  template <class... Args>
  compute_t<Result> operator()(const Args&... args) const {
    return detail::convert<compute_t<Result>>(function.template call<Result>(detail::as_argument(args)...));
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

template <class T>
struct masked_inside {
  template <class... Coordinates>
  T operator()(T background, T placed, Coordinates... coordinates) const {
    return masked_choice<T>{}((0 | ... | coordinates) >= 0, placed, background);
  }
};

/// The floored quotient or remainder of integers through floating point, which has a division of vectors.
template <class T, bool Remainder>
struct real_division {
  template <class A, class B>
  T operator()(A dividend, B divisor) const {
    using real = std::conditional_t<sizeof(T) <= 2, float, double>;
    const int a = detail::convert<T>(dividend), given = detail::convert<T>(divisor);
    const int zero = -int{given == 0}, negates = -int{given == -1}, b = (given & ~negates) | ((zero | negates) & 1);
    const int truncated = static_cast<int>(static_cast<real>(a) / static_cast<real>(b)), rest = a - truncated * b;
    const int down = -int{rest != 0} & ((rest ^ b) >> 31);
    if constexpr (Remainder) return static_cast<T>(rest + (b & down));
    return static_cast<T>(scalar::subtract((truncated + down) ^ negates, negates) & ~zero);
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
template <class Function, class Result, bool Exact>
plain_call<Function, Result> for_lanes(const lowered_user_op<Function, Result, false, Exact>& op) {
  return {op.function};
}
template <class Function, std::integral T>
  requires(std::numeric_limits<T>::digits < 32 &&
           (std::is_same_v<Function, remainder_fn> || std::is_same_v<Function, floor_divide_fn>))
real_division<T, std::is_same_v<Function, remainder_fn>> for_lanes(const builtin_op<Function, T>&) {
  return {};
}
template <class T>
  requires std::is_arithmetic_v<T>
masked_choice<T> for_lanes(const where_op<T>&) {
  return {};
}
template <class T>
  requires std::is_arithmetic_v<T>
masked_inside<T> for_lanes(const choose_inside_op<T>&) {
  return {};
}

/// Computes a vector in a quicker way and returns true, if its operands' values allow one.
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
template <class Vector, class Op, class... Args>
void apply_to_vectors(Vector& out, int count, [[maybe_unused]] const bool* inside, const Op& op, Args&... args) {
  if constexpr (Vector::width == 1) {
    out.set(op(*args.data()...));
  } else {
    if constexpr (requires { op.ramp_from(0); } && (Args::takes_ramps && ...)) {
      if (out.set_ramps(op, args.ramps()...)) return;
    }
    const bool uniform = (args.uniform() && ...);
    if (uniform) count = 1;
    auto* const results = out.fresh(uniform);
    if constexpr (requires { Op::when_idle; } || requires { Op::only_valid_lanes; }) {
      if (inside != nullptr && !uniform) return detail::apply_inside(results, count, inside, op, args.lanes(count)...);
    }
    if constexpr ((is_deferred<Args> || ...)) {
      detail::apply_to_deferred(results, count, detail::for_lanes(op), args...);
    } else if (detail::take_shortcut(results, count, op, args...)) {
      return;
    } else if constexpr (requires { sizeof(vector_routine<Op>); }) {
      vector_routine<Op>::run(results, count, detail::adjacent_lanes(Vector(), args, count)...);
    } else {
      detail::apply_to_lanes(results, count, detail::for_lanes(op), args.lanes(count)...);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
