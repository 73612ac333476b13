// Scans and recurrences. Each is lazy, has the shape of its operands, and takes `axis<k>` and then `reversed` last.
#pragma once

#include "../scalar/scanners.hpp"
#include "rearrange.hpp"
#include "reductions.hpp"

namespace ingot::inline INGOT_ABI {

/// The type of `reversed`.
struct reversed_t {};

/// Runs a scan or a recurrence from the far end of its axis. The results keep their places.
inline constexpr reversed_t reversed{};

namespace detail {

template <class Option>
concept direction = std::is_same_v<Option, reversed_t>;

template <class Scanner>
scanner_base& base_of(Scanner& scanner) {
  return scanner;
}
template <class Scanner>
scanner_base& base_of(keeping<Scanner>& kept) {
  return kept.op;
}

/// Throws `shape_error` in the name of `operation` unless the nodes broadcast together.
template <int Axis, bool Reversed, class Op, class... Args>
auto make_scan(const char* operation, Op op, Args... args) {
  using scanner = typename operation_in<Op>::type;
  constexpr int n = largest(0, Args::rank...);
  constexpr int along = detail::normal_axis<Axis, n>();
  using step = scan_step<scanner, n, along, Reversed, sizeof...(Args)>;
  using space = typename common_space<typename Args::space...>::type;
  using made = step_on<traits_from<typename scanner::value_type, space, open_extents<n, low_bits(n)>>, step,
                       operation_in<Op>::keepers, Args...>;
  const shape<n> extents = detail::broadcast<n>(operation, args.extents()...);
  detail::base_of(op).single = extents[along] == 1;
  typename made::node node(extents);
  tape_writer out = detail::begin_tape<made::boxed_words, made::keepers>(node.values, step::facts);
  out.put(extents);
  out.put_object(op);
  (detail::write_node(out, std::move(args)), ...);
  return detail::as_expression(std::move(node));
}

template <class Scanner, int Axis, class... Direction, class E>
auto scan_with(const char* operation, E&& e) {
  if constexpr (has_custom_elements<E>) {
    return detail::refused_arithmetic<E>();
  } else {
    return detail::make_scan < Axis,
           sizeof...(Direction) != 0 > (operation, Scanner{}, detail::node_of(std::forward<E>(e)));
  }
}

template <class T, user_step Kind, class Function, class Value>
keeping<user_scanner<T, Value, Function, Kind>> keep_scanner(Function function, Value initial) {
  struct parts {
    Function function;
    Value initial;
  };
  const auto* kept = new parts{std::move(function), std::move(initial)};
  void (*const destroy)(const void*) = [](const void* own) { delete static_cast<const parts*>(own); };
  return {{{}, &kept->function, &kept->initial}, keeper(static_cast<const void*>(kept), destroy)};
}

/// An operand that a recurrence can use again: a view of an array, or a copy of anything else.
template <class X>
auto owned(X&& x) {
  if constexpr (leaf_operand<X>) {
    return detail::rearranged<false>(x, detail::index_map(x.shape()));
  } else {
    return std::remove_cvref_t<X>(std::forward<X>(x));
  }
}

template <class X>
auto recurrence_node(X&& x) {
  return detail::operand_node<std::remove_cvref_t<X>>("recurrence", std::forward<X>(x));
}

template <class E>
concept tuple_expression = std::is_same_v<E, std::remove_cvref_t<E>> && expression<E> && !is_element<value_of<E>>;

/// A recurrence of tuples. A member is a recurrence of its own, so that only what is used ever needs a temporary.
template <class Whole, int Axis, bool Reversed, class State, class Function, class... Operands>
class tuple_recurrence : public Whole {
 public:
  using scanner = user_scanner<State, State, Function, user_step::from_value>;

  tuple_recurrence(Whole whole, keeping<scanner> kept, Operands... operands)
      : Whole(std::move(whole)), kept_(std::move(kept)), operands_{{std::move(operands)}...} {}

  template <int Member, int... K>
  auto member(indices<K...>) const {
    using own = user_scanner<type_at<Member, parts_of<State>>, State, Function, user_step::from_value, Member>;
    return detail::make_scan<Axis, Reversed>("recurrence",
                                             keeping<own>{{{}, kept_.op.function, kept_.op.initial}, kept_.kept},
                                             detail::recurrence_node(Operands(detail::field_at<K>(operands_)))...);
  }
  static constexpr indices_below<sizeof...(Operands)> operand_numbers{};

 private:
  keeping<scanner> kept_;
  record<Operands...> operands_;
};

template <class X>
using input_of = compute_t<typename decltype(detail::recurrence_node(std::declval<X>()))::value_type>;

template <int Axis, bool Reversed, class Function, class Initial, class... X>
auto make_recurrence(Function function, Initial&& initial, X&&... x) {
  static_assert(any_operands<X...>, "Ingot: a recurrence needs an array, a view or an expression among its operands");
  if constexpr (expression<Initial>) {
    using result = typename user_result<Function, compute_t<value_of<Initial>>, input_of<X>...>::type;
    constexpr int n = largest(0, decltype(detail::recurrence_node(std::declval<X>()))::rank...);
    static_assert(is_element<result> && rank_of<Initial> < n,
                  "Ingot: an expression as the initial state needs a scalar state, and no extent for the axis");
    // It takes its place among the axes as `keepdims` would have left it.
    constexpr int from_last = detail::normal_axis<Axis, n>() - n;
    constexpr int place = largest(from_last, -1 - rank_of<Initial>);
    return detail::make_scan<Axis, Reversed>(
        "recurrence", detail::keep_scanner<result, user_step::from_operand>(std::move(function), compute_t<result>{}),
        detail::node_of(ingot::expand_dims(std::forward<Initial>(initial), axis<place>)),
        detail::recurrence_node(std::forward<X>(x))...);
  } else {
    using result = typename user_result<Function, compute_t<std::remove_cvref_t<Initial>>, input_of<X>...>::type;
    if constexpr (is_element<result>) {
      auto kept = detail::keep_scanner<result, user_step::from_value>(std::move(function),
                                                                      detail::scalar_as<result>("recurrence", initial));
      return detail::make_scan<Axis, Reversed>("recurrence", kept, detail::recurrence_node(std::forward<X>(x))...);
    } else {
      auto kept = detail::keep_scanner<result, user_step::from_value>(std::move(function), result(initial));
      auto whole = detail::make_scan<Axis, Reversed>("recurrence", kept, detail::recurrence_node(x)...);
      return tuple_recurrence<decltype(whole), Axis, Reversed, result, Function, decltype(detail::owned(x))...>(
          std::move(whole), std::move(kept), detail::owned(std::forward<X>(x))...);
    }
  }
}

template <class X>
struct scanned_axis {
  static constexpr bool given = false;
  static constexpr int value = 0;
};
template <int Axis>
struct scanned_axis<axis_t<Axis>> {
  static constexpr bool given = true;
  static constexpr int value = Axis;
};

template <int Member, class T>
struct member_op {
  template <class Tuple>
  INGOT_INLINE compute_t<T> operator()(const Tuple& tuple) const {
    return detail::convert<compute_t<T>>(detail::member_of<Member>(tuple));
  }
  bool operator==(const member_op&) const = default;
};

}  // namespace detail

/// Running sums, with the type of `sum`. Floats are carried in double, so a long sum does not stall.
template <expression E, int Axis, detail::direction... Direction>
auto cumulative_sum(E&& e, axis_t<Axis>, Direction...) {
  using scanner = detail::sum_scanner<detail::total_t<detail::value_of<E>>>;
  return detail::scan_with<scanner, Axis, Direction...>("cumulative_sum", std::forward<E>(e));
}

/// Running products, with the type of `prod`. Floats multiply in double, and a result that overflows or underflows
/// does not spoil those after it.
template <expression E, int Axis, detail::direction... Direction>
auto cumulative_prod(E&& e, axis_t<Axis>, Direction...) {
  using scanner = detail::product_scanner<detail::total_t<detail::value_of<E>>>;
  return detail::scan_with<scanner, Axis, Direction...>("cumulative_prod", std::forward<E>(e));
}

/// The largest value so far. A NaN lasts to the end of its line.
template <expression E, int Axis, detail::direction... Direction>
auto cumulative_max(E&& e, axis_t<Axis>, Direction...) {
  using scanner = detail::fold_scanner<detail::value_of<E>, detail::extreme_join<true>>;
  return detail::scan_with<scanner, Axis, Direction...>("cumulative_max", std::forward<E>(e));
}

/// The smallest value so far. A NaN lasts to the end of its line.
template <expression E, int Axis, detail::direction... Direction>
auto cumulative_min(E&& e, axis_t<Axis>, Direction...) {
  using scanner = detail::fold_scanner<detail::value_of<E>, detail::extreme_join<false>>;
  return detail::scan_with<scanner, Axis, Direction...>("cumulative_min", std::forward<E>(e));
}

/// `log(cumulative_sum(exp(e)))`, without overflow.
template <expression E, int Axis, detail::direction... Direction>
auto cumulative_logsumexp(E&& e, axis_t<Axis>, Direction...) {
  static_assert(!detail::is_complex<detail::value_of<E>>, "Ingot: this operation is not defined for complex numbers");
  using scanner = detail::reducing_scanner<detail::logsumexp_reducer<detail::quotient_t<detail::value_of<E>>>>;
  return detail::scan_with<scanner, Axis, Direction...>("cumulative_logsumexp", std::forward<E>(e));
}

/// An inclusive scan with the user's `join`, which must be associative, with `identity` as its neutral value. It need
/// not commute: the earlier value is its left argument. For device arrays it must be marked `INGOT_FN`.
template <expression E, detail::host_value Identity, class Join, int Axis, detail::direction... Direction>
auto scan(E&& e, Identity identity, Join join, axis_t<Axis>, Direction...) {
  using promoted = detail::common_t<E, Identity>;
  using returned = typename detail::user_result<Join, detail::compute_t<promoted>, detail::compute_t<promoted>>::type;
  using result = std::conditional_t<std::is_same_v<returned, detail::compute_t<promoted>>, promoted, returned>;
  static_assert(sizeof(result) <= detail::most_state_bytes, "Ingot: reduce and scan take elements of at most 32 bytes");
  return detail::make_scan < Axis,
         sizeof...(Direction) != 0 > ("scan",
                                      detail::keep_scanner<result, detail::user_step::associative>(
                                          std::move(join), detail::scalar_as<result>("scan", identity)),
                                      detail::node_of(std::forward<E>(e)));
}

/// `y[i] = a[i] * y[i - 1] + b[i]`, from `y[-1] = 0`. `a` and `b` broadcast together, and floats run in double.
template <class A, class B, int Axis, detail::direction... Direction>
  requires detail::operands<A, B>
auto linear_recurrence(A&& a, B&& b, axis_t<Axis>, Direction...) {
  using result = detail::common_t<A, B>;
  return detail::make_scan < Axis,
         sizeof...(Direction) != 0 > ("linear_recurrence", detail::linear_scanner<result>{},
                                      detail::operand_node<result>("linear_recurrence", std::forward<A>(a)),
                                      detail::operand_node<result>("linear_recurrence", std::forward<B>(b)));
}

/// `recurrence(step, initial, operands..., axis<k>)` is the state after each `state = step(state, operands[i]...)`, in
/// order. A state is a scalar or a `cuda::std::tuple` of them, of the type that `step` returns. `initial` is such a
/// value, or for a scalar an expression without the axis. For device arrays `step` must be marked `INGOT_FN`.
template <class Step, class Initial, class... Rest>
  requires(expression<Rest> || ...)
auto recurrence(Step step, Initial&& initial, Rest&&... rest) {
  constexpr int count = (0 + ... + detail::any_operand<Rest>);
  constexpr bool backwards = (detail::direction<std::remove_cvref_t<Rest>> || ...);
  using along = detail::scanned_axis<detail::type_at<count, detail::type_list<std::remove_cvref_t<Rest>..., void>>>;
  static_assert(
      along::given && count + 1 + int{backwards} == sizeof...(Rest),
      "Ingot: a recurrence takes a step, an initial state, its operands, one axis<k>, and then reversed or nothing");
  const detail::record<std::remove_reference_t<Rest>*...> all{{&rest}...};
  return [&]<int... K>(detail::indices<K...>) {
    return detail::make_recurrence<along::value, backwards>(
        std::move(step), std::forward<Initial>(initial),
        static_cast<detail::type_at<K, detail::type_list<Rest&&...>>>(*detail::field_at<K>(all))...);
  }(detail::indices_below<count>{});
}

/// One member of a `recurrence` or an `elementwise` that gives tuples. `auto [f, g] = elementwise(...)` names them all,
/// as expressions that share one call of the function.
template <int Member, expression E>
  requires(!detail::is_element<detail::value_of<E>>)
auto get(const E& e) {  // Not a move, since a structured binding passes its one variable as an rvalue each time.
  using parts = detail::parts_of<detail::value_of<E>>;
  static_assert(Member >= 0 && Member < parts::size, "Ingot: the tuple has no member of this number");
  if constexpr (requires { e.operand_numbers; }) {
    return e.template member<Member>(e.operand_numbers);
  } else {
    using result = detail::type_at<Member, parts>;
    return detail::apply_expression<result>("get", detail::member_op<Member, result>{}, detail::node_of(e));
  }
}

}  // namespace ingot::inline INGOT_ABI

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings look for these.
template <ingot::detail::tuple_expression E>
struct std::tuple_size<E> : std::integral_constant<std::size_t, ingot::detail::parts_of<typename E::value_type>::size> {
};
template <std::size_t Member, ingot::detail::tuple_expression E>
struct std::tuple_element<Member, E> : std::type_identity<decltype(ingot::get<Member>(std::declval<E>()))> {};
// NOLINTEND(bugprone-std-namespace-modification)
