// How each reduction folds values. A reducer works in every skeleton, and has:
//
//   value_type, state, name
//   identity()                        the state of no values
//   accumulate(state&, chunk)         adds a few values that one thread holds
//   combine(state, state)             joins two states, in an order that the skeleton fixes
//   finish(state)                     the result, in the type in which `value_type` computes
#pragma once

#include "scaled.hpp"
#include "user.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The first value is always valid. An invalid one repeats a valid one, so a reducer that repeats cannot sway ignores
/// `valid`.
template <class T, int C>
struct chunk {
  T value[C];
  bool valid[C];
};

/// Folds as a balanced tree, which rounds less than a chain and has no long dependency.
template <int Begin, int End, class T, class Join>
INGOT_INLINE T fold_tree(const T* values, const Join& join) {
  if constexpr (End - Begin == 1) {
    return values[Begin];
  } else {
    return join(detail::fold_tree<Begin, (Begin + End) / 2>(values, join),
                detail::fold_tree<(Begin + End) / 2, End>(values, join));
  }
}

/// Folds the valid values of a chunk as `T`s.
template <class T, class From, int C, class Join>
INGOT_INLINE T fold_valid(const chunk<From, C>& values, T neutral, const Join& join) {
  T terms[C];
  INGOT_UNROLL
  for (int k = 0; k < C; ++k) terms[k] = values.valid[k] ? detail::convert<T>(values.value[k]) : neutral;
  return detail::fold_tree<0, C>(terms, join);
}

struct plus_op {
  template <class T>
  INGOT_INLINE T operator()(T a, T b) const {
    return scalar::add(a, b);
  }
};

/// A sum that stays accurate however many chunks it takes: integers are exact, floats add up in double, and doubles
/// carry their rounding errors along.
template <class T>
struct running_sum {
  using wide = std::conditional_t<std::is_same_v<T, float>, double, T>;
  wide total;

  INGOT_INLINE void add(T x) { total = scalar::add(total, static_cast<wide>(x)); }
  INGOT_INLINE void merge(const running_sum& other) { total = scalar::add(total, other.total); }
  INGOT_INLINE T value() const { return static_cast<T>(total); }
  INGOT_INLINE T over(double, double inverse) const { return static_cast<T>(total * inverse); }
};

template <>
struct running_sum<double> {
  double total, error;

  INGOT_INLINE void add(double x) {  // Knuth's two-sum.
    const double sum = scalar::add_alone(total, x);
    const double taken = sum - total;
    error += (total - (sum - taken)) + scalar::add_alone(x, -taken);
    total = sum;
  }
  INGOT_INLINE void merge(const running_sum& other) {
    error += other.error;  // First, so that the order of the two changes no bit.
    add(other.total);
  }
  INGOT_INLINE double value() const { return scalar::is_finite(error) ? total + error : total; }
  INGOT_INLINE double over(double count, double) const { return value() / count; }
};

template <class T>
  requires is_complex<T>
struct running_sum<T> {
  running_sum<real_t<T>> re, im;

  INGOT_INLINE void add(T x) {
    re.add(x.real());
    im.add(x.imag());
  }
  INGOT_INLINE void merge(const running_sum& other) {
    re.merge(other.re);
    im.merge(other.im);
  }
  INGOT_INLINE T value() const { return T(re.value(), im.value()); }
  INGOT_INLINE T over(double count, double inverse) const {
    return T(re.over(count, inverse), im.over(count, inverse));
  }
};

template <class T>
struct sum_reducer {
  using value_type = T;
  using state = running_sum<compute_t<T>>;
  static constexpr const char* name = "sum";
  static constexpr bool sums = true, commutes_exactly = true;

  INGOT_INLINE state identity() const { return {}; }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    using term = std::conditional_t<is_integer<T> && sizeof(From) <= 2, int, compute_t<T>>;
    s.add(static_cast<compute_t<T>>(detail::fold_valid(values, term{}, plus_op{})));
  }
  INGOT_INLINE state combine(state a, const state& b) const {
    a.merge(b);
    return a;
  }
  INGOT_INLINE compute_t<T> finish(const state& s) const { return s.value(); }
  bool operator==(const sum_reducer&) const = default;
};

template <class T>
struct mean_reducer : sum_reducer<T> {
  static constexpr const char* name = "mean";

  explicit mean_reducer(index_t n)
      : count(static_cast<double>(n)), inverse(n == 0 ? scalar::highest<double> : 1 / count) {}
  INGOT_INLINE compute_t<T> finish(const typename sum_reducer<T>::state& s) const { return s.over(count, inverse); }
  bool operator==(const mean_reducer&) const = default;

  double count, inverse;
};

/// The mean of a segment, which is told its count at the end.
template <class T>
struct segment_mean_reducer : sum_reducer<T> {
  static constexpr const char* name = "mean";
  static constexpr bool needs_count = true;

  INGOT_INLINE compute_t<T> finish(const typename sum_reducer<T>::state& s, double count) const {
    return s.over(count, count == 0 ? +scalar::highest<double> : 1 / count);
  }
  bool operator==(const segment_mean_reducer&) const = default;
};

/// A reduction whose state is a value: `Join` has a `neutral<T>()`, and says whether repeats are `harmless`.
template <class T, class Join>
struct fold_reducer {
  using value_type = T;
  using state = compute_t<T>;
  static constexpr const char* name = Join::name;
  static constexpr bool selects = Join::harmless;

  INGOT_INLINE state identity() const { return Join::template neutral<state>(); }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, chunk<From, C> values) const {
    INGOT_UNROLL
    for (bool& valid : values.valid) valid = valid || Join::harmless;
    s = combine(s, detail::fold_valid(values, identity(), Join{}));
  }
  INGOT_INLINE state combine(state a, state b) const { return Join{}(a, b); }
  INGOT_INLINE state finish(state s) const { return s; }
  bool operator==(const fold_reducer&) const = default;
};

struct product_join {
  static constexpr const char* name = "prod";
  static constexpr bool harmless = false;
  template <class T>
  static INGOT_INLINE T neutral() {
    return T{1};
  }
  template <class T>
  INGOT_INLINE T operator()(T a, T b) const {
    return scalar::multiply(a, b);
  }
};

/// A floating-point product, which overflows or underflows only if its result does.
template <class T>
struct scaled_product_reducer {
  using value_type = T;
  using wide = running_t<T>;
  struct state {
    wide product;
    scale_t scale;
  };
  static constexpr const char* name = "prod";

  INGOT_INLINE state identity() const { return {wide{1}, 0}; }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    INGOT_UNROLL
    for (int k = 0; k < C; ++k) {
      if (values.valid[k]) detail::multiply_scaled(s.product, s.scale, values.value[k]);
      if ((k + 1) % unscaled_factors == 0 || k + 1 == C) s.product = detail::rescaled(s.product, s.scale);
    }
  }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    state both{scalar::multiply(a.product, b.product), a.scale + b.scale};
    both.product = detail::rescaled(both.product, both.scale);
    return both;
  }
  INGOT_INLINE compute_t<T> finish(const state& s) const {
    return detail::convert<compute_t<T>>(detail::unscaled(s.product, s.scale));
  }
  bool operator==(const scaled_product_reducer&) const = default;
};

template <class T>
using product_reducer =
    std::conditional_t<std::is_integral_v<T>, fold_reducer<T, product_join>, scaled_product_reducer<T>>;

/// On bool, the largest is `any` and the smallest is `all`.
template <bool Larger>
struct extreme_join {
  static constexpr const char* name = Larger ? "max" : "min";
  static constexpr bool harmless = true;
  template <class T>
  static INGOT_INLINE T neutral() {
    constexpr real_t<T> far_end = Larger ? scalar::lowest<real_t<T>> : scalar::highest<real_t<T>>;
    if constexpr (is_complex<T>) {
      return T(far_end, far_end);
    } else {
      return far_end;
    }
  }
  template <class T>
  INGOT_INLINE T operator()(T a, T b) const {
    return scalar::extreme<Larger>(a, b);
  }
};

template <class T>
struct indexed {
  T value;
  index_t index;
};

struct pair_with_index_op {
  template <class T>
  INGOT_INLINE indexed<T> operator()(T value, index_t index) const {
    return {value, index};
  }
  bool operator==(const pair_with_index_op&) const = default;
};

/// NaN beats every number, and the lower index breaks a tie, so the order of combining cannot matter.
template <class T, bool Larger>
struct arg_extreme_reducer {
  using value_type = index_t;
  using state = indexed<T>;
  static constexpr const char* name = Larger ? "argmax" : "argmin";
  static constexpr bool selects = true;

  INGOT_INLINE state identity() const {
    return {extreme_join<Larger>::template neutral<T>(), scalar::highest<index_t>};
  }
  template <int C>
  INGOT_INLINE void accumulate(state& s, const chunk<state, C>& values) const {
    s = combine(s, detail::fold_tree<0, C>(values.value, *this));
  }
  INGOT_INLINE state operator()(const state& a, const state& b) const { return combine(a, b); }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    const bool first = beats(a.value, b.value) | (!beats(b.value, a.value) & (a.index < b.index));
    return {first ? a.value : b.value, first ? a.index : b.index};
  }
  INGOT_INLINE index_t finish(const state& s) const { return s.index; }
  bool operator==(const arg_extreme_reducer&) const = default;

 private:
  static INGOT_INLINE bool beats(T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      return !(Larger ? a <= b : a >= b) & !scalar::is_nan(b);  // With no branch.
    } else {
      return (Larger ? scalar::less(b, a) : scalar::less(a, b)) || (scalar::is_nan(a) && !scalar::is_nan(b));
    }
  }
};

/// One pass: the sum of exponentials is kept relative to the largest value so far.
template <class T>
struct logsumexp_reducer {
  using value_type = T;
  using real = compute_t<T>;
  struct state {
    double sum;
    real top;
  };
  static constexpr const char* name = "logsumexp";
  static constexpr bool selects = true;

  INGOT_INLINE state identity() const { return {0, scalar::lowest<real>}; }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    const real top =
        scalar::extreme<true>(s.top, detail::fold_valid(values, scalar::lowest<real>, extreme_join<true>{}));
    const real shift = scalar::is_finite(top) ? top : 0;
    chunk<real, C> terms;
    INGOT_UNROLL
    for (int k = 0; k < C; ++k) {
      terms.value[k] = std::exp(detail::convert<real>(values.value[k]) - shift);
      terms.valid[k] = values.valid[k];
    }
    s = {relative_to(s, top) + static_cast<double>(detail::fold_valid(terms, real{0}, plus_op{})), top};
  }
  INGOT_INLINE state combine(const state& a, const state& b) const {
    const real top = scalar::extreme<true>(a.top, b.top);
    const bool first = a.top >= b.top;  // Only the other needs scaling.
    const real scale = a.top == b.top ? 1 : std::exp((first ? b.top : a.top) - top);
    return {(first ? a.sum : b.sum) + (first ? b.sum : a.sum) * static_cast<double>(scale), top};
  }
  INGOT_INLINE real finish(const state& s) const {
    return scalar::is_finite(s.top) ? s.top + std::log(static_cast<real>(s.sum)) : s.top;
  }
  bool operator==(const logsumexp_reducer&) const = default;

 private:
  // On rising data the top moves with every chunk. A small move is taken as 1 + expm1, whose errors do not pile up.
  static INGOT_INLINE double relative_to(const state& s, real top) {
    if (s.top == top) return s.sum;
    const real move = s.top - top;
    return s.sum *
           (move > real{-0.5} ? 1 + static_cast<double>(std::expm1(move)) : static_cast<double>(std::exp(move)));
  }
};

template <class T, class Function, bool OnDevice>
struct lowered_user_reducer {
  using value_type = T;
  using state = compute_t<T>;

  lowered_function<Function, OnDevice> function;
  state neutral;

  INGOT_INLINE state identity() const { return neutral; }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    s = combine(s, detail::fold_valid(values, neutral, *this));
  }
  INGOT_INLINE state operator()(state a, state b) const { return combine(a, b); }
  INGOT_INLINE state combine(state a, state b) const { return function.template call<state>(a, b); }
  INGOT_INLINE state finish(state s) const { return s; }
};

template <class T, class Function>
struct user_reducer {
  using value_type = T;
  using state = compute_t<T>;
  static constexpr const char* name = "reduce";
  static constexpr bool selects = true;  // For all that can be known, it is a maximum.

  user_function<Function> join;
  bitwise<compute_t<T>> neutral;

  template <class Target>
  lowered_user_reducer<T, Function, Target::on_device> lowered(Target&) const {
    return {lowered_function<Function, Target::on_device>::of(join), neutral.value};
  }
  bool operator==(const user_reducer&) const = default;
};

/// Whether a reducer may be given the sum of some floating-point inputs in place of each of them.
template <class Reducer, class Input>
inline constexpr bool adds_up =
    std::is_floating_point_v<Input> && std::is_base_of_v<sum_reducer<typename Reducer::value_type>, Reducer>;

}  // namespace ingot::inline INGOT_ABI::detail
