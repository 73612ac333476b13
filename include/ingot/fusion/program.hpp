// A lowered statement: its outputs, the stage in which each task runs, and all that a launch passes to a kernel.
#pragma once

#include "reduce.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T, unsigned Levels, level_ranks Ranks>
struct destination : terminal {
  static constexpr tally total = tally::of_memory(sizeof(T), Levels);

  form<Levels, Ranks> address;

  void bind(binder& from) { from.next_operand(address); }

  template <class Position, class Values>
  INGOT_INLINE void write(const Position& at, const Values& values) const {
    detail::store<T, true>(address, at, values);
  }
};

/// One part of each tuple in a pack.
template <int K, class Pack>
struct part_of_pack {
  const Pack& tuples;

  INGOT_INLINE auto at(int row, int lane) const {
    using std::get;
    return get<K>(tuples.at(row, lane));
  }
};

/// An expression with its destination, or with one destination for each part of its tuples.
template <class Body, class... Destinations>
struct output_evaluator : composite<Body, Destinations...> {
  using body_type = Body;
  using scopes = joined<type_list<output_evaluator>, typename Body::scopes>;
  static constexpr bool is_scope = true;
  static constexpr int level = 0;
  static constexpr bool spans = has_bit(Body::levels, 1);
  static constexpr tally total = composite<Body, Destinations...>::inside;

  int pass;

  void bind(binder& from) {
    pass = from.next_scope().pass;
    this->bind_args(from);
  }

  INGOT_INLINE const Body& body() const { return detail::field_at<0>(this->args); }

  template <class Position, class Values>
  INGOT_INLINE void write(const Position& at, const Values& values) const {
    if constexpr (is_element<typename Body::type>) {
      detail::field_at<1>(this->args).write(at, values);
    } else {
      write_parts(at, values, indices_below<sizeof...(Destinations)>{});
    }
  }

  template <class Position, class Values, int... K>
  INGOT_INLINE void write_parts(const Position& at, const Values& values, indices<K...>) const {
    (detail::field_at<K + 1>(this->args).write(at, part_of_pack<K, Values>{values}), ...);
  }
};

template <class Scope>
inline constexpr bool is_output = false;
template <class... Args>
inline constexpr bool is_output<output_evaluator<Args...>> = true;

template <class Scope>
inline constexpr bool is_staged = false;
template <class Reducer, class Body, unsigned Levels, level_ranks Ranks, index_t Count>
inline constexpr bool is_staged<reduce_evaluator<Reducer, Body, Levels, Ranks, Count>> = depth_of(Levels) <= 1;

/// The stages of a program's scopes. A reduction runs as early as it can. The outputs that vary over the inner
/// variables share the last pass, so that they follow every read, and the other outputs come after it.
template <class Scopes>
struct stages_of;
template <class... Scopes>
struct stages_of<type_list<Scopes...>> {
  static constexpr bool staged = (is_staged<Scopes> || ...);

  template <class Scope>
  static constexpr bool spans() {
    if constexpr (is_output<Scope>) {
      return Scope::spans;
    } else {
      return is_staged<Scope>;
    }
  }

  template <class Scope>
  static constexpr int earliest() {
    if constexpr (spans<Scope>()) {
      return Scope::body_type::total.stage;
    } else {
      return -1;
    }
  }

  static constexpr int last_pass = largest(-1, earliest<Scopes>()...);

  template <class Scope>
  static constexpr int stage = !is_output<Scope> ? earliest<Scope>()
                               : spans<Scope>()  ? last_pass
                                                 : last_pass + 1;

  static constexpr int count = 1 + largest(0, stage<Scopes>...);
  static constexpr int tasks = (0 + ... + (stage<Scopes> >= 0));

  template <int Stage>
  using tasks_in = indices_where<(stage<Scopes> == Stage)...>;

  template <class Scope>
  static constexpr int state_bytes() {
    if constexpr (is_staged<Scope>) {
      return sizeof(typename Scope::state);
    } else {
      return 0;
    }
  }
  static constexpr int widest_state = largest(0, state_bytes<Scopes>()...);
  template <class Scope>
  static constexpr int first_sweeps_of() {
    if constexpr (stage<Scope> == 0) {
      return is_output<Scope> ? Scope::total.sweeps : Scope::body_type::total.sweeps;
    } else {
      return 0;
    }
  }
  /// The operands that stage 0 runs over, with each type of task counted once, since its twins are skipped.
  template <class... Distinct>
  static constexpr int first_sweeps_among(type_list<Distinct...>) {
    return (0 + ... + first_sweeps_of<Distinct>());
  }
  static constexpr int first_sweeps = first_sweeps_among(typename without_repeats<type_list<Scopes...>>::type{});

  static void note_in(ledger& book) {
    int s = 0;
    ((book.scopes[s].stage = stage<Scopes>, book.scopes[s].spans = spans<Scopes>(), ++s), ...);
  }
};

template <int OuterRank, int InnerRank, int Components, class... Outputs>
struct program : composite<Outputs...> {
  using stages = stages_of<typename composite<Outputs...>::scopes>;
  static constexpr int outer_rank = OuterRank;
  static constexpr int inner_rank = InnerRank;
  static constexpr int components = Components;
  static constexpr tally total = composite<Outputs...>::inside;

  struct pass_table {
    walk<InnerRank> inner[stages::tasks];
    int stage_end[stages::count];
    // The elements of a row before its first pack, modulo the lanes: a step for each outer variable, then a constant.
    unsigned head[OuterRank + 1];
    bool as_hinted;
    unsigned combining;  // The stages in which some reduction is computed.
  };

  walk<OuterRank> outer;
  std::conditional_t<stages::staged, pass_table, nothing> passes;

  void bind(const ledger& book, const launch_plan& plan) {
    binder from(book, plan);
    this->bind_args(from);
    plan.outer.number(outer);
    if constexpr (stages::staged) {
      for (int p = 0; p < book.passes.size(); ++p) book.passes[p].inner.number(passes.inner[p]);
      for (int stage = 0, p = 0; stage < stages::count; ++stage) {
        while (p < book.passes.size() && book.passes[p].stage == stage) ++p;
        passes.stage_end[stage] = p;
      }
      from.find_heads(passes.head);
      passes.as_hinted = plan.as_hinted;
      passes.combining = 0;
      for (const scope_entry& scope : book.scopes) {
        if (scope.is_staged() && scope.pass >= 0) passes.combining |= 1U << scope.stage;
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
