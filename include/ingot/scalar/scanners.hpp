// How each scan carries a state along a line. A scanner has:
//
//   value_type, state, name, associative
//   identity()                        the state before a line
//   step(state&, inputs...)           takes in one element
//   combine(earlier, later)           if it is associative, joins the states of two pieces of a line
//   finish(state)                     the result, in the type in which `value_type` computes
#pragma once

#include "reducers.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct scanner_base {
  bool single = false;  // Its lines have one element.

  bool operator==(const scanner_base&) const = default;
};

/// Floating-point values run in double, and are rounded as each is given out.
template <class T>
using running_t = typename std::conditional_t<std::is_integral_v<T>, std::type_identity<T>,
                                              decltype(detail::promotion<T, double>())>::type;

struct sum_join : plus_op {
  static constexpr const char* name = "cumulative_sum";
  /// Only the negative zero leaves both zeros as they are.
  template <class T>
  static INGOT_INLINE T neutral() {
    return scalar::negate(T{});
  }
};

/// A scan whose state is a value of type `State`. `Join` is as for `fold_reducer`.
template <class T, class Join, class State = compute_t<T>>
struct fold_scanner : scanner_base {
  using value_type = T;
  using state = State;
  static constexpr const char* name = "a scan";
  static constexpr bool associative = true;

  INGOT_INLINE state identity() const { return Join::template neutral<state>(); }
  template <class From>
  INGOT_INLINE void step(state& s, From x) const {
    s = combine(s, detail::convert<state>(x));
  }
  INGOT_INLINE state combine(state a, state b) const { return Join{}(a, b); }
  INGOT_INLINE compute_t<T> finish(state s) const { return detail::convert<compute_t<T>>(s); }
};

/// The result of a reduction after each element.
template <class Reducer>
struct reducing_scanner : scanner_base {
  using value_type = typename Reducer::value_type;
  using state = typename Reducer::state;
  static constexpr const char* name = "a scan";
  static constexpr bool associative = true;

  INGOT_INLINE state identity() const { return Reducer{}.identity(); }
  template <class From>
  INGOT_INLINE void step(state& s, From x) const {
    Reducer{}.accumulate(s, chunk<From, 1>{{x}, {true}});
  }
  INGOT_INLINE state combine(const state& a, const state& b) const { return Reducer{}.combine(a, b); }
  INGOT_INLINE compute_t<value_type> finish(const state& s) const { return Reducer{}.finish(s); }
};

/// A piece of a line sends `y` to `factor * y + value`.
template <class T>
struct linear_scanner : scanner_base {
  using value_type = T;
  using wide = running_t<T>;
  struct state {
    wide factor, value;
  };
  static constexpr const char* name = "linear_recurrence";
  static constexpr bool associative = true;

  INGOT_INLINE state identity() const { return {wide{1}, wide{}}; }
  template <class A, class B>
  INGOT_INLINE void step(state& s, A a, B b) const {
    s = then(s, {detail::convert<wide>(a), detail::convert<wide>(b)});
  }
  /// A factor may overflow over a stretch in which the values themselves are still 0.
  INGOT_INLINE state combine(const state& a, const state& b) const {
    const state both = then(a, b);
    return {both.factor, a.value == wide{} ? b.value : both.value};
  }
  INGOT_INLINE compute_t<T> finish(const state& s) const { return detail::convert<compute_t<T>>(s.value); }

 private:
  static INGOT_INLINE state then(const state& a, const state& b) {
    if constexpr (std::is_floating_point_v<wide>) {
      return {a.factor * b.factor, std::fma(b.factor, a.value, b.value)};
    } else {
      return {scalar::multiply(a.factor, b.factor), scalar::add(scalar::multiply(b.factor, a.value), b.value)};
    }
  }
};

/// What the user's function is to a scan, and where its first state comes from.
enum class user_step : std::uint8_t { associative, from_value, from_operand };

/// The state, or one member of it.
inline constexpr int whole_state = -1;

template <int Member, class State>
INGOT_INLINE auto member_of(const State& s) {
  if constexpr (Member == whole_state) {
    return s;
  } else {
    using std::get;
    return get<Member>(s);
  }
}

template <class T, class Value, class Function, user_step Kind, int Member, bool OnDevice>
struct lowered_user_scanner : scanner_base {
  struct maybe {
    Value value;
    bool started;
  };
  using value_type = T;
  using state = std::conditional_t<Kind == user_step::from_operand, maybe, Value>;
  static constexpr bool associative = Kind == user_step::associative;

  lowered_function<Function, OnDevice> function;
  Value initial;

  INGOT_INLINE state identity() const {
    if constexpr (Kind == user_step::from_operand) {
      return {initial, false};
    } else {
      return initial;
    }
  }
  template <class First, class... Rest>
  INGOT_INLINE void step(state& s, First first, Rest... rest) const {
    if constexpr (Kind == user_step::from_operand) {
      s = {function.template call<Value>(s.started ? s.value : detail::convert<Value>(first), rest...), true};
    } else if constexpr (associative) {
      s = combine(s, detail::convert<Value>(first));
    } else {
      s = function.template call<Value>(s, first, rest...);
    }
  }
  INGOT_INLINE state combine(state a, state b) const { return function.template call<state>(a, b); }
  INGOT_INLINE compute_t<T> finish(const state& s) const {
    if constexpr (Kind == user_step::from_operand) {
      return s.value;
    } else if constexpr (Member == whole_state) {
      return s;
    } else {
      return detail::convert<compute_t<T>>(detail::member_of<Member>(s));
    }
  }
};

/// It points to the function and the first state, which need not be trivially copyable as a tape is.
template <class T, class Value, class Function, user_step Kind, int Member = whole_state>
struct user_scanner : scanner_base {
  using value_type = T;
  using state = Value;
  static constexpr bool associative = Kind == user_step::associative;
  static constexpr const char* name = associative ? "scan" : "recurrence";

  const Function* function;
  const Value* initial;

  template <class Target>
  lowered_user_scanner<T, Value, Function, Kind, Member, Target::on_device> lowered(Target&) const {
    return {{single}, lowered_function<Function, Target::on_device>::of({function}), *initial};
  }
  bool operator==(const user_scanner&) const = default;
};

}  // namespace ingot::inline INGOT_ABI::detail
