// Evaluators: the trivially copyable form of the elementwise nodes, which computes a pack at a position.
//
// `evaluate<First>(frame)` takes the number of the first scope inside the evaluator, by which a reduction finds its
// result.
#pragma once

#include "access.hpp"
#include "plan.hpp"
#include "shortcuts.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// What an evaluator and everything inside it add up to.
struct tally {
  int operands = 0;
  int terms = 0;
  int operations = 0;
  int stage = 0;       // The first stage in which its value can be had.
  unsigned loops = 0;  // The levels at which loops inside it must have run first.
  bool any_loop = false;
  unsigned gathers = 0;     // The levels over which some gather varies.
  mask_list sizes = 0;      // The element sizes in memory that vary over level 0, and over level 1.
  int sweeps = 0;           // The operands in memory that the pass which evaluates it runs over.
  bool common_row = false;  // One of them varies over the inner variables alone, so that every team reads it.

  constexpr tally operator+(const tally& b) const {
    return {operands + b.operands, terms + b.terms,           operations + b.operations, largest(stage, b.stage),
            loops | b.loops,       any_loop || b.any_loop,    gathers | b.gathers,       sizes | b.sizes,
            sweeps + b.sweeps,     common_row || b.common_row};
  }

  static constexpr tally of_memory(int bytes, unsigned levels) {
    tally out{.operands = 1, .sweeps = has_bit(levels, 1) ? 1 : 0, .common_row = (levels & 3U) == 2U};
    for (int level = 0; level < 2; ++level) {
      if (has_bit(levels, level)) out.sizes |= mask_for(level, static_cast<unsigned>(bytes));
    }
    return out;
  }

  constexpr int narrowest(int level) const { return 1 << std::countr_zero(mask_at(sizes, level) | 16U); }
  constexpr int widest(int level) const { return static_cast<int>(std::bit_floor(mask_at(sizes, level))); }
};

/// The base of evaluators that have no operands.
struct terminal {
  using scopes = type_list<>;
  using slots = type_list<>;
  static constexpr bool is_scope = false;
};

template <class... Args>
struct composite {
  using scopes = joined<typename Args::scopes...>;
  using slots = typename without_repeats<joined<typename Args::slots...>>::type;
  using arg_indices = indices_below<sizeof...(Args)>;
  static constexpr bool is_scope = false;
  static constexpr tally inside = (tally{} + ... + Args::total);

  static INGOT_FN constexpr int scopes_before(int arg) { return detail::sum_of_first(arg, Args::scopes::size...); }
  static INGOT_FN constexpr int arg_holding(int scope) {
    int arg = 0;
    while (scopes_before(arg + 1) <= scope) ++arg;
    return arg;
  }

  record<Args...> args;

  void bind_args(binder& from) { bind_each(from, arg_indices{}); }

  template <int... K>
  void bind_each(binder& from, indices<K...>) {
    (detail::field_at<K>(args).bind(from), ...);
  }
};

/// The last value of one type of shared term at this position. `filled` is known at compile time, once all is inlined.
template <class Shared, class Style>
struct slot {
  pack_for<typename Shared::type, Style, Shared::levels> value INGOT_SET_BEFORE_USE;
  bool filled = false;
};

template <class Slots, class Style>
struct slot_set;
template <class... Shared, class Style>
struct slot_set<type_list<Shared...>, Style> : slot<Shared, Style>... {};

/// All that evaluators share at one position. Slots last for one position of one pass, loop body, view or gather.
template <class Position, class Results, class Slots>
struct frame {
  using style = typename Position::style;

  INGOT_INLINE frame(const Position& where, Results& so_far) : at(where), results(so_far) {}

  const Position& at;
  Results& results;
  slot_set<Slots, style> slots;
};

template <class T, unsigned Levels, level_ranks Ranks>
struct leaf_evaluator : terminal {
  using type = compute_t<T>;
  static constexpr unsigned levels = Levels;
  static constexpr tally total = tally::of_memory(sizeof(T), Levels);

  form<Levels, Ranks> address;

  void bind(binder& from) { from.next_operand(address); }

  template <int, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    return detail::load<T, true>(address, here.at);
  }
};

template <unsigned Levels, level_ranks Ranks>
struct index_evaluator : terminal {
  using type = index_t;
  static constexpr unsigned levels = Levels;
  static constexpr tally total{.operands = 1};

  form<Levels, Ranks, index_t> index;

  void bind(binder& from) { from.next_operand(index); }

  template <int, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    pack_for<index_t, typename Frame::style, Levels> out;
    INGOT_UNROLL
    for (int row = 0; row < out.rows; ++row) {
      INGOT_UNROLL
      for (int lane = 0; lane < out.lanes; ++lane) out.value[row][lane] = index.at(here.at, row, lane);
    }
    return out;
  }
};

template <class T>
struct scalar_evaluator : terminal {
  using type = T;
  static constexpr unsigned levels = 0;
  static constexpr tally total{};

  T value;

  void bind(binder&) {}

  template <int, class Frame>
  INGOT_INLINE pack<T, 1, 1> evaluate(Frame&) const {
    return {{{value}}};
  }
};

/// Whether an operation costs more than a branch around it.
template <class Op>
inline constexpr bool is_costly = false;
template <class Function, class Input, bool Exact>
inline constexpr bool is_costly<builtin_op<Function, Input, Exact>> =
    std::is_base_of_v<gives_inexact, Function> || std::is_same_v<Function, divide_fn>;

/// Fills a pack from the packs of an operation's operands.
template <class Pack, class Op, class Position, class... Packs>
INGOT_INLINE Pack map_pack(const Op& op, [[maybe_unused]] const Position& at, const Packs&... args) {
  Pack out{};
  INGOT_UNROLL
  for (int row = 0; row < Pack::rows; ++row) {
    if constexpr (is_costly<Op> && (Position::style::lane_level == 0 || Position::style::resident) && Pack::lanes > 1) {
      if (row > 0 && !at.row_valid(row)) {  // Common in rows of a few values.
        INGOT_UNROLL
        for (int lane = 0; lane < Pack::lanes; ++lane) out.value[row][lane] = out.value[0][lane];
        continue;
      }
    }
    if constexpr (shortcut<Op>::exists && Pack::lanes > 1) {
      bool holds = true;
      INGOT_UNROLL
      for (int lane = 0; lane < Pack::lanes; ++lane)
        out.value[row][lane] = shortcut<Op>::compute(holds, static_cast<float>(args.at(row, lane))...);
      if (holds) continue;
    }
    INGOT_UNROLL
    for (int lane = 0; lane < Pack::lanes; ++lane) {
      if constexpr (Position::style::resident && requires { Op::when_idle; }) {
        if (!at.row_valid(0)) {
          out.value[row][lane] = Op::when_idle;
          continue;
        }
      } else if constexpr (requires { Op::only_valid_lanes; }) {
        if (!at.valid(row, lane)) {
          out.value[row][lane] = at.valid(row, 0) ? out.value[row][0] : out.value[0][lane];
          continue;
        }
      }
      out.value[row][lane] = op(args.at(row, lane)...);
    }
  }
  return out;
}

template <int First, int K, class Frame, class... Args>
INGOT_INLINE auto evaluate_arg(const composite<Args...>& e, Frame& here) {
  // Without scopes the number is of no use, and 0 lets equal subtrees share their instantiations.
  constexpr int first = composite<Args...>::scopes_before(K);
  constexpr bool has_scopes = composite<Args...>::scopes_before(K + 1) > first;
  return detail::field_at<K>(e.args).template evaluate<has_scopes ? First + first : 0>(here);
}

/// Braces evaluate the operands first to last, which the flags of shared terms rely on and a call would not promise.
template <int First, class Evaluator, class Frame, int... K>
INGOT_INLINE auto evaluate_args([[maybe_unused]] const Evaluator& e, [[maybe_unused]] Frame& here, indices<K...>) {
  return record<decltype(detail::evaluate_arg<First, K>(e, here))...>{{detail::evaluate_arg<First, K>(e, here)}...};
}

template <class Op, class T, class... Args>
struct apply_evaluator : composite<Args...> {
  using type = T;
  static constexpr unsigned levels = (0U | ... | Args::levels);
  static constexpr tally total = composite<Args...>::inside + tally{.operations = 1};

  Op op;

  void bind(binder& from) { this->bind_args(from); }

  template <int First, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    return apply<First>(here, indices_below<sizeof...(Args)>{});
  }

  template <int First, class Frame, int... K>
  INGOT_INLINE auto apply(Frame& here, indices<K...> all) const {
    const auto values = detail::evaluate_args<First>(*this, here, all);
    return detail::map_pack<pack_for<T, typename Frame::style, levels>>(op, here.at, detail::field_at<K>(values)...);
  }
};

/// The product of two leaves of one type, which is often a square. Large packs are then loaded once.
template <class Input, bool Exact, class T, class Element, unsigned Levels, level_ranks Ranks>
struct apply_evaluator<builtin_op<multiply_fn, Input, Exact>, T, leaf_evaluator<Element, Levels, Ranks>,
                       leaf_evaluator<Element, Levels, Ranks>>
    : composite<leaf_evaluator<Element, Levels, Ranks>, leaf_evaluator<Element, Levels, Ranks>> {
  using type = T;
  static constexpr unsigned levels = Levels;
  static constexpr tally total = apply_evaluator::inside + tally{.operations = 1};

  builtin_op<multiply_fn, Input, Exact> op;
  bool square = false;

  void bind(binder& from) {
    square = from.next_operands_agree();
    this->bind_args(from);
  }

  template <int, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    using result = pack_for<T, typename Frame::style, Levels>;
    const auto first = detail::field_at<0>(this->args).template evaluate<0>(here);
    if (result::rows > 1 && square) return detail::map_pack<result>(op, here.at, first, first);
    return detail::map_pack<result>(op, here.at, first, detail::field_at<1>(this->args).template evaluate<0>(here));
  }
};

template <class Arg>
struct shared_evaluator : composite<Arg> {
  using type = typename Arg::type;
  using slots = joined<typename Arg::slots, type_list<shared_evaluator>>;
  static constexpr unsigned levels = Arg::levels;
  static constexpr tally total = Arg::total + tally{.terms = 1};

  bool reuse;

  void bind(binder& from) {
    reuse = from.next_term_is_reused();
    this->bind_args(from);
  }

  template <int First, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    using own_slot = slot<shared_evaluator, typename Frame::style>;
    if constexpr (std::is_base_of_v<own_slot, decltype(here.slots)>) {
      own_slot& own = here.slots;
      if (!(own.filled && (Frame::style::assured || reuse)))
        own.value = detail::field_at<0>(this->args).template evaluate<First>(here);
      own.filled = true;
      return own.value;
    } else {
      return detail::field_at<0>(this->args).template evaluate<First>(here);
    }
  }
};

/// A term that is one quick operation on two arrays.
template <class Shared>
inline constexpr bool is_cheap = false;
template <class Function, class Input, bool Exact, class T, class A, class B>
inline constexpr bool is_cheap<shared_evaluator<apply_evaluator<builtin_op<Function, Input, Exact>, T, A, B>>> =
    !is_costly<builtin_op<Function, Input, Exact>> && A::total.operations + B::total.operations == 0;

template <class... Shared>
joined<std::conditional_t<is_cheap<Shared>, type_list<>, type_list<Shared>>...> without_cheap(type_list<Shared...>);

/// A view of an expression with terms in it. They have other values than anywhere else, and so slots of their own.
/// Cheap ones have none: a stencil's differences are all of one type, and sharing a slot would cost them the assured
/// kernel.
template <class Arg>
struct view_evaluator : composite<Arg> {
  using type = typename Arg::type;
  using slots = type_list<>;
  static constexpr unsigned levels = Arg::levels;
  static constexpr tally total = Arg::total;

  void bind(binder& from) { this->bind_args(from); }

  template <int First, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    using kept = decltype(detail::without_cheap(typename Arg::slots{}));
    frame<std::remove_cvref_t<decltype(here.at)>, std::remove_reference_t<decltype(here.results)>, kept> own(
        here.at, here.results);
    return detail::field_at<0>(this->args).template evaluate<First>(own);
  }
};

/// The source of a gather. It is lowered over variables of its own, one for each of its axes, and holds no reduction.
template <bool Guarded, class Source>
struct source_evaluator : composite<Source> {
  using type = typename Source::type;
  using scopes = joined<type_list<source_evaluator>, typename Source::scopes>;
  using slots = type_list<>;
  static constexpr bool is_scope = true;
  static constexpr unsigned levels = 0;
  static constexpr tally total{Source::total.operands, Source::total.terms, Source::total.operations};

  void bind(binder& from) {
    from.next_scope();
    this->bind_args(from);
  }

  template <class... Index>
  INGOT_INLINE type operator()(Index... index) const {
    if (Guarded && ((index < 0) || ...)) return type{};
    const position<scalar_style, sizeof...(Index)> at{{index...}};
    nothing results;
    frame<decltype(at), nothing, typename Source::slots> here(at, results);
    return detail::field_at<0>(this->args).template evaluate<0>(here).value[0][0];
  }
};

/// Its operands are the coordinates, then the source.
template <class... Args>
struct gather_evaluator : composite<Args...> {
  static constexpr int rank = sizeof...(Args) - 1;
  using type = typename type_at<rank, type_list<Args...>>::type;
  static constexpr unsigned levels = (0U | ... | Args::levels);
  static constexpr tally total = composite<Args...>::inside + tally{.gathers = levels};

  void bind(binder& from) { this->bind_args(from); }

  template <int First, class Frame>
  INGOT_INLINE auto evaluate(Frame& here) const {
    return gather<First>(here, indices_below<rank>{});
  }

  template <int First, class Frame, int... K>
  INGOT_INLINE auto gather(Frame& here, indices<K...> coordinates) const {
    [[maybe_unused]] const auto values = detail::evaluate_args<First>(*this, here, coordinates);
    return detail::map_pack<pack_for<type, typename Frame::style, levels>>(detail::field_at<rank>(this->args), here.at,
                                                                           detail::field_at<K>(values)...);
  }
};

/// The scope numbered `Id` among those in an evaluator.
template <int Id, class Evaluator>
INGOT_INLINE const auto& scope_at(const Evaluator& e) {
  if constexpr (Evaluator::is_scope && Id == 0) {
    return e;
  } else {
    constexpr int rest = Id - Evaluator::is_scope;
    constexpr int arg = Evaluator::arg_holding(rest);
    return detail::scope_at<rest - Evaluator::scopes_before(arg)>(detail::field_at<arg>(e.args));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
