// How each scan carries a state along a line. A scanner has:
//
//   value_type, state, name, associative
//   identity()                        the state before a line
//   step(state&, inputs...)           takes in one element
//   combine(earlier, later)           if it is associative, joins the states of two pieces of a line
//   summarise(state&, inputs...)      beside `step`, notes what only `combine` needs of a later piece
//   settle(state&)                    follows every `unscaled_factors` steps, and a piece's last
//   finish(state)                     the result, in the type in which `value_type` computes
//   terms<Count>                      optionally, a quicker way than `step` through a thread's few elements
#pragma once

#include "reducers.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct scanner_base {
  bool single = false;  // Its lines have one element.

  template <class State, class... Inputs>
  INGOT_INLINE void summarise(State&, Inputs...) const {}
  template <class State>
  INGOT_INLINE void settle(State&) const {}
  bool operator==(const scanner_base&) const = default;
};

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

/// Neighbouring terms of a running sum that is carried in double, added up in float, which most GPUs do 64 times as
/// fast.
template <int Count>
class float_terms {
 public:
  explicit INGOT_INLINE float_terms(const float (&terms)[Count]) : terms_(terms), last_(added_up()), total_(last_) {
    if (scalar::is_finite(last_)) return;
    // Their sum may overflow where that of the line does not.
    INGOT_UNROLL
    for (const float term : terms) scale_ = std::fabs(term) > 0x1p122F && scalar::is_finite(term) ? 0x1p-5F : scale_;
    last_ = added_up();
    total_ = static_cast<double>(last_) * (scale_ == 1 ? 1 : 32);
  }

  INGOT_INLINE double total() const { return total_; }

  /// The sum after each term. Those that equal the last are rounded as the next terms' first is, so that a zero changes
  /// nothing and a positive term lowers nothing.
  INGOT_INLINE void continue_from(double before, float (&sums)[Count]) const {
    const auto start = static_cast<float>(before), end = static_cast<float>(before + total_);
    const float excess = scalar::is_finite(start) ? static_cast<float>(start - before) * scale_ : 0;
    float own = -0.0F;
    INGOT_UNROLL
    for (int k = 0; k < Count; ++k) {
      own = std::fma(terms_[k], scale_, own);
      sums[k] = bits(own) == bits(last_) ? end : std::fma(own - excess, scale_ == 1 ? 1.0F : 32.0F, start);
    }
  }

 private:
  static_assert(Count <= 32);

  static INGOT_INLINE std::uint32_t bits(float x) {
    std::uint32_t word;
    std::memcpy(&word, &x, sizeof(x));
    return word;
  }
  INGOT_INLINE float added_up() const {
    float sum = -0.0F;
    INGOT_UNROLL
    for (const float term : terms_) sum = std::fma(term, scale_, sum);
    return sum;
  }

  const float (&terms_)[Count];
  float scale_ = 1, last_;
  double total_;
};

template <class T>
struct float_sum_scanner : fold_scanner<T, sum_join, double> {
  template <int Count>
  using terms = float_terms<Count>;
};

template <class T>
using sum_scanner = std::conditional_t<std::is_same_v<compute_t<T>, float>, float_sum_scanner<T>,
                                       fold_scanner<T, sum_join, running_t<T>>>;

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

template <class T>
struct scaled_product_scanner : reducing_scanner<scaled_product_reducer<T>> {
  using state = typename scaled_product_reducer<T>::state;

  template <class From>
  INGOT_INLINE void step(state& s, From x) const {
    detail::multiply_scaled(s.product, s.scale, x);
  }
  INGOT_INLINE void settle(state& s) const { s.product = detail::rescaled(s.product, s.scale); }
};

template <class T>
using product_scanner =
    std::conditional_t<std::is_integral_v<T>, fold_scanner<T, product_join>, scaled_product_scanner<T>>;

/// A piece of a line sends `y` to `factor * y + value`. Integers wrap, so their pieces join exactly.
template <class T>
struct integer_linear_scanner : scanner_base {
  using value_type = T;
  struct state {
    T factor, value;
  };
  static constexpr const char* name = "linear_recurrence";
  static constexpr bool associative = true;

  INGOT_INLINE state identity() const { return {T{1}, T{}}; }
  template <class A, class B>
  INGOT_INLINE void step(state& s, A a, B b) const {
    s = combine(s, {detail::convert<T>(a), detail::convert<T>(b)});
  }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    return {scalar::multiply(a.factor, b.factor), scalar::add(scalar::multiply(b.factor, a.value), b.value)};
  }
  INGOT_INLINE T finish(const state& s) const { return s.value; }
};

/// The same in floating point. The factor of a long piece is far out of range while `y` is not, so it is scaled.
template <class T>
struct floating_linear_scanner : scanner_base {
  using value_type = T;
  using wide = running_t<T>;
  struct state {
    wide factor, value;
    scale_t scale;
    int infinities;  // Whether an operand had any. If not, an infinite value is an overflow.
  };
  static constexpr const char* name = "linear_recurrence";
  static constexpr bool associative = true;

  INGOT_INLINE state identity() const { return {wide{1}, wide{}, 0, 0}; }
  template <class A, class B>
  INGOT_INLINE void step(state& s, A a, B b) const {
    s.value = multiply_add(detail::convert<wide>(a), s.value, detail::convert<wide>(b));
  }
  template <class A, class B>
  INGOT_INLINE void summarise(state& s, A a, B b) const {
    detail::multiply_scaled(s.factor, s.scale, a);
    s.infinities |= int{!scalar::is_finite(a)} | int{!scalar::is_finite(b)};
  }
  INGOT_INLINE void settle(state& s) const { s.factor = detail::rescaled(s.factor, s.scale); }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    state both{scalar::multiply(a.factor, b.factor), multiply_add(b.factor, a.value, b.value), a.scale + b.scale,
               a.infinities | b.infinities};
    if (b.scale != 0 || detail::needs_rescaling(both.factor) || !scalar::is_finite(both.value)) {
      settle(both);
      both.value = carried_through(a.value, b);
    }
    return both;
  }
  INGOT_INLINE compute_t<T> finish(const state& s) const { return detail::convert<compute_t<T>>(s.value); }

 private:
  static INGOT_INLINE wide multiply_add(wide a, wide y, wide b) {
    if constexpr (is_complex<wide>) {
      return scalar::add(scalar::multiply(a, y), b);
    } else {
      return std::fma(a, y, b);
    }
  }

  /// In a plain loop, a `y` that overflows stays infinite. It never meets the overflow of a later piece's own value.
  static INGOT_INLINE wide carried_through(wide y, state piece) {
    const wide product = scalar::multiply(piece.factor, detail::rescaled(y, piece.scale));
    const wide scaled = detail::rescaled(product, piece.scale), carried = detail::unscaled(scaled, piece.scale);
    return !scalar::is_finite(carried) && piece.infinities == 0 ? carried : scalar::add(carried, piece.value);
  }
};

template <class T>
using linear_scanner = std::conditional_t<std::is_integral_v<T>, integer_linear_scanner<T>, floating_linear_scanner<T>>;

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
