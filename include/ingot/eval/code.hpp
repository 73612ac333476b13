// A program's table as types, from which the compiler makes a thread's code. Only that code names them, so a host
// compiler makes none for a statement that runs on the GPU.
#pragma once

#include "../compile/statement.hpp"
#include "gather.hpp"
#include "reductions.hpp"
#include "scans.hpp"

namespace ingot::inline INGOT_ABI::detail {

static_assert(sizeof(walk<3>) == walk_bytes(3) && sizeof(affine<1, 3>) == affine_bytes(3));
static_assert(sizeof(gathered_affine<1, 3, 2, char*>) == affine_bytes(3) + indirect_bytes(2));

/// One part of each tuple in a vector.
template <int K, class Vector>
struct part_of_vector {
  const Vector& tuples;

  INGOT_INLINE auto at(int row, int lane) const {
    using std::get;
    return get<K>(tuples.at(row, lane));
  }
};

/// A block with its destination, or with one destination for each part of its tuples.
template <int Id, class Body, unsigned Levels, level_ranks Ranks, int Control, int Addresses, class Store>
struct store_task;
template <int Id, class Body, unsigned Levels, level_ranks Ranks, int Control, int Addresses, int N, mask_list Short,
          class... T>
struct store_task<Id, Body, Levels, Ranks, Control, Addresses, store_step<N, Short, T...>> {
  using body = Body;
  static constexpr int id = Id;
  static constexpr bool reduces = false;
  template <class Style>
  using states = nothing;
  template <class Style>
  using values = vector_in<typename Body::root, Style>;

  static INGOT_INLINE const task_control& control(const char* arguments) {
    return detail::argument<task_control>(arguments, Control);
  }

  template <class Position, class Values, class Team>
  static INGOT_INLINE void write(const char* arguments, const Position& at, const Values& computed, const Team&) {
    const auto* to = &detail::argument<affine<Levels, Ranks>>(arguments, Addresses);
    if constexpr (is_element<typename Body::root::type>) {
      detail::store<T..., true>(*to, at, computed);
    } else {
      write_parts(to, at, computed, indices_below<sizeof...(T)>{});
    }
  }

  template <class Position, class Values, int... K>
  static INGOT_INLINE void write_parts(const affine<Levels, Ranks>* to, const Position& at, const Values& computed,
                                       indices<K...>) {
    (detail::store<T, true>(to[K], at, part_of_vector<K, Values>{computed}), ...);
  }
};

template <int Id, class Body, unsigned Levels, level_ranks Ranks, int Control, int Addresses, int N, class T>
struct store_task<Id, Body, Levels, Ranks, Control, Addresses, partial_store<N, T>>
    : store_task<Id, Body, Levels, Ranks, Control, Addresses, store_step<N, 0, T>> {
  template <class Position, class Values, class Team>
  static INGOT_INLINE void write(const char* arguments, const Position& at, const Values& computed, const Team& team) {
    team.template add_to_sums<T>(detail::argument<affine<Levels, Ranks>>(arguments, Addresses),
                                 store_task::control(arguments).partials, at, computed);
  }
};

template <class Reduction, class Body>
struct reduce_task : Reduction {
  using body = Body;
  static constexpr bool reduces = true;
  template <class Style>
  using values = nothing;
};

/// The values of a thread's reductions, the states of its scans, and the slots of a rolled program.
template <class Style, class Reductions, class Pool>
struct result_set : variables_in<Style, Reductions>, Pool {
  INGOT_INLINE result_set() : variables_in<Style, Reductions>{} {}
};

/// Some numbers out of a table.
template <int Size>
struct number_list {
  int numbers[Size + 1]{};
  int count = 0;
};

/// A term of a sum of products, which the compiler may contract with the addition.
struct summed_product {
  template <class T>
  INGOT_INLINE T operator()(T x) const {
    return x * x;
  }
  template <class T>
  INGOT_INLINE T operator()(T x, T y) const {
    return x * y;
  }
};

template <class Program>
struct code_types {
  using statement = typename Program::statement;
  static constexpr const auto& table = Program::table;
  static constexpr bool rolled = Program::facts.mode == sharing::rolled;
  static constexpr int pair_level = Program::facts.total.pair_level();

  template <int Number>
  static constexpr excerpt<site> sites{statement::sites.sites, Number};
  template <int Number>
  static constexpr excerpt<instruction> instructions{table.instructions, Number};
  template <int Number>
  static constexpr excerpt<int> args{table.args, Number};
  template <int Number>
  static constexpr excerpt<int> order{table.order, Number};
  template <int Number>
  static constexpr excerpt<code_block> blocks{table.blocks, Number};
  template <int Number>
  static constexpr excerpt<slot_facts> slots{table.slots, Number};
  template <int B>
  static constexpr code_block block_at = blocks<B / excerpt_size>[B];

  template <int Step>
  using step = typename statement::structure::template step<Step>::type;

  template <int Site>
  struct at_site {
    static constexpr site facts = sites<Site / excerpt_size>[Site];
    using own = step<facts.step>;
    using type = typename step<facts.type_step>::type;
  };

  template <int K>
  struct at {
    static constexpr instruction own = instructions<K / excerpt_size>[K];
    using place = at_site<own.site>;
    using out = variable<K, typename place::type, place::facts.levels>;
  };
  template <int A>
  static constexpr int arg_at = args<A / excerpt_size>[A];
  template <int K, int Arg>
  using arg = at<arg_at<at<K>::own.first_arg + Arg>>;

  template <int Slot, class Place = at_site<slots<Slot / excerpt_size>[Slot].site>>
  using slot = variable<Slot, typename Place::type, Place::facts.levels>;

  template <int Frame>
  struct slots_of {
    static constexpr auto found = [] {
      number_list<Program::facts.slot_count> list;
      for (int s = 0; s < Program::facts.slot_count; ++s) {
        if (table.slots[s].frame == Frame) list.numbers[list.count++] = s;
      }
      return list;
    }();
    template <int... S>
    static type_list<slot<found.numbers[S]>...> pick(indices<S...>);
    using type = decltype(pick(indices_below<found.count>{}));
  };

  template <int K, opcode Op = at<K>::own.op, class Args = indices_below<at<K>::own.arity>>
  struct code;

  template <int B, class = indices_below<block_at<B>.count>>
  struct block;
  template <int B, int... J>
  struct block<B, indices<J...>> {
    static constexpr code_block own = block_at<B>;
    using type = block_code<typename at<own.root>::out,
                            typename code<order<(own.first + J) / excerpt_size>[own.first + J]>::type...>;
  };
  template <int K>
  using body_of = typename block<at<K>::own.body>::type;
  template <int K>
  using rolled_up = rolled_code<K, body_of<K>, at<K>::own.instances_at, block_at<at<K>::own.body>.bytes>;

  template <int K, class Args>
  struct code<K, opcode::load, Args> : at<K> {
    using base = at<K>;
    using element = typename base::place::own::element;
    static constexpr site facts = base::place::facts;
    using type = std::conditional_t<
        facts.roles.gathered,
        gathered_load_code<typename base::out, element, facts.roles.ranks, facts.indirects, base::own.affine_at>,
        load_code<typename base::out, element, facts.roles.ranks, true, base::own.affine_at,
                  typename at<(base::own.earlier < 0 ? K : base::own.earlier)>::out, base::own.control_at, pair_level>>;
  };
  template <int K, class Args>
  struct code<K, opcode::stored, Args> {
    using base = at<K>;
    using type = load_code<typename base::out, typename base::place::own::element, base::place::facts.roles.ranks,
                           false, base::own.affine_at, typename base::out, -1>;
  };
  template <int K, class Args>
  struct code<K, opcode::index, Args> {
    static constexpr site facts = at<K>::place::facts;
    using type = std::conditional_t<
        facts.roles.gathered,
        gathered_index_code<typename at<K>::out, facts.roles.ranks, facts.indirects, at<K>::own.affine_at>,
        index_code<typename at<K>::out, facts.roles.ranks, at<K>::own.affine_at>>;
  };
  template <int K, class Args>
  struct code<K, opcode::constant, Args> {
    using type = constant_code<typename at<K>::out, at<K>::own.operation_at>;
  };
  /// Whether an instruction is a product with no name, whose only use is to be added up.
  static constexpr bool is_summed(int k) {
    for (int s = 0; s < statement::sites.site_count; ++s) {
      const site& user = statement::sites.sites[s];
      if (user.kind == step_kind::reduce && !user.is_evaluated() &&
          statement::sites.args[user.first_arg] == table.instructions[k].site)
        return statement::structure::table.steps[user.step].facts->adds_up;
    }
    return false;
  }

  template <int K>
  static constexpr bool may_contract() {
    if constexpr (!statement::target::exact && statement::facts.tree_reductions != 0 &&
                  at<K>::place::own::facts.product) {
      return is_summed(K);
    } else {
      return false;
    }
  }

  template <int K, int... A>
  struct code<K, opcode::apply, indices<A...>> {
    using operation = std::conditional_t<may_contract<K>(), summed_product,
                                         lowered_t<typename statement::target, typename at<K>::place::own>>;
    using type = apply_code<typename at<K>::out, operation, at<K>::own.operation_at, typename arg<K, A>::out...>;
  };
  template <int K, int... A>
  struct code<K, opcode::scan, indices<A...>> {
    using type = scan_code<typename at<K>::out, lowered_t<typename statement::target, typename at<K>::place::own>,
                           at<K>::own.operation_at, at<K>::own.slot, at<K>::place::own::facts.reversed,
                           typename arg<K, A>::out...>;
  };
  template <int K, int... A>
  struct code<K, opcode::gather, indices<A...>> {
    static constexpr site facts = at<K>::place::facts;
    using type = gather_code<typename at<K>::out, facts.among_evaluated(facts.computed),
                             facts.among_evaluated(at<K>::place::own::facts.checked), facts.followed_levels, body_of<K>,
                             typename slots_of<at<K>::own.body>::type, typename arg<K, A>::out...>;
  };
  template <int K, class Args>
  struct code<K, opcode::fill, Args> {
    static constexpr auto make() {
      if constexpr (rolled) {
        return rolled_up<K>{};
      } else {
        return fill_code<K, slot<at<K>::own.slot>, body_of<K>, at<K>::own.control_at, at<K>::own.again>{};
      }
    }
    using type = decltype(make());
  };
  template <int K, int... A>
  struct code<K, opcode::read, indices<A...>> {
    static constexpr auto make() {
      if constexpr (rolled) {
        return pool_read_code<typename at<K>::out, at<K>::own.control_at>{};
      } else {
        return read_code<typename at<K>::out, at<K>::own.control_at, slot<arg<K, A>::own.slot>...>{};
      }
    }
    using type = decltype(make());
  };
  template <int K, class Args>
  struct code<K, opcode::result, Args> {
    using type = result_code<typename at<K>::out, arg_at<at<K>::own.first_arg>>;
  };

  template <int K, int Next = (rolled ? -1 : at<K>::own.earlier), int... Earlier>
  static constexpr auto reduction() {
    if constexpr (Next >= 0) {
      return reduction<K, at<Next>::own.earlier, Next, Earlier...>();
    } else {
      using base = at<K>;
      return reduction_code<typename base::out, lowered_t<typename statement::target, typename base::place::own>,
                            base::place::facts.roles.ranks, base::own.control_at, base::own.operation_at,
                            base::own.affine_at, Earlier...>{};
    }
  }

  template <int K, class Args>
  struct code<K, opcode::loop, Args> {
    static constexpr int root = block_at<at<K>::own.body>.root;
    template <class... Factors>
    using loop = loop_code<decltype(reduction<K>()), body_of<K>, typename slots_of<at<K>::own.body>::type,
                           at<K>::place::own::count, at<K>::own.walk_at, Factors...>;

    static constexpr auto make_loop() {
      constexpr bool unnamed = at<root>::own.site == statement::sites.args[at<K>::place::facts.first_arg];
      if constexpr (statement::target::on_device && statement::target::exact && unnamed &&
                    at<root>::place::own::facts.product) {
        return loop<typename arg<root, 0>::out, typename arg<root, at<root>::own.arity - 1>::out>{};
      } else {
        return loop<>{};
      }
    }
    using type = std::conditional_t<
        rolled, rolled_code<K, decltype(make_loop()), at<K>::own.instances_at, block_at<at<K>::own.body>.bytes>,
        decltype(make_loop())>;
  };
  template <int K, class Args>
  struct code<K, opcode::reduce, Args> {
    using type = reduce_task<decltype(reduction<K>()), body_of<K>>;
  };

  template <int K, opcode Op = table.instructions[K].op>
  struct task : code<K> {};
  template <int K>
  struct task<K, opcode::store> {
    static constexpr instruction own = table.instructions[K];
    static constexpr output_site output = statement::sites.outputs[own.site];
    using type =
        store_task<K, typename block<own.body>::type, output.levels, statement::sites.sites[output.site].roles.ranks,
                   own.control_at, own.affine_at, type_at<own.site, typename statement::stores>>;
  };

  template <int Stage>
  struct tasks_of {
    static constexpr auto found = [] {
      number_list<table.task_count> list;
      for (int t = 0; t < table.task_count; ++t) {
        if (table.blocks[table.instructions[table.tasks[t]].body].stage == Stage)
          list.numbers[list.count++] = table.tasks[t];
      }
      return list;
    }();
    template <int... T>
    static type_list<typename task<found.numbers[T]>::type...> pick(indices<T...>);
    using type = decltype(pick(indices_below<found.count>{}));
  };

  template <int K, opcode Op = table.instructions[K].op>
  struct kept : std::type_identity<typename at<K>::out> {};
  template <int K>
  struct kept<K, opcode::scan> : std::type_identity<typename code<K>::type::carry> {};

  struct reductions {
    static constexpr auto found = [] {
      number_list<(statement::facts.scans ? table.instruction_count : table.block_count)> list;
      for (int k = 0; k < table.instruction_count; ++k) {
        const opcode op = table.instructions[k].op;
        if (op == opcode::reduce || op == opcode::scan || (op == opcode::loop && !rolled))
          list.numbers[list.count++] = k;
      }
      return list;
    }();
    template <int... R>
    static type_list<typename kept<found.numbers[R]>::type...> pick(indices<R...>);
    using type = decltype(pick(indices_below<found.count>{}));
  };
};

/// A program with its arguments, as the skeletons see it.
template <class Program>
struct program_code {
  using types = code_types<Program>;
  static constexpr int outer_rank = Program::statement::facts.outer_rank;
  static constexpr int inner_rank = Program::statement::facts.inner_rank;
  static constexpr int last_pass = Program::statement::facts.last_pass;
  static constexpr int stages = Program::statement::facts.stages;
  static constexpr bool has_phases = Program::statement::facts.has_phases();
  static constexpr bool staged = Program::statement::facts.staged;
  static constexpr bool scans = Program::statement::facts.scans, reversed = Program::statement::facts.reversed;
  static constexpr int regions = staged ? 1 : Program::statement::output_count;  // Those not in use are empty.
  static constexpr bool in_rounds = Program::statement::facts.in_rounds;
  static constexpr bool common_row = Program::facts.total.common_row;
  static constexpr bool any_loop = Program::facts.total.any_loop;
  static constexpr bool unrolls_loops = Program::facts.total.unrolls_loops();
  static constexpr int pool_slots = Program::facts.pool_slots;
  static constexpr int slot_bytes =
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(Program::facts.total.widest_slot)));

  template <int Stage>
  using tasks_in = typename types::template tasks_of<Stage>::type;
  using slots = typename types::template slots_of<0>::type;
  template <class Style>
  using results = result_set<
      Style, typename types::reductions::type,
      std::conditional_t<pool_slots == 0, nothing, slot_pool<pool_slots, slot_bytes * Style::rows * Style::lanes>>>;

  const char* arguments;

  INGOT_INLINE const walk<outer_rank>& outer(int region = 0) const {
    return (&detail::argument<walk<outer_rank>>(arguments, outer_at))[region];
  }
  INGOT_INLINE const walk<inner_rank>& inner(int pass) const {
    return (&detail::argument<walk<inner_rank>>(arguments, inner_at))[pass];
  }
  INGOT_INLINE int stage_end(int stage) const { return detail::argument<int>(arguments, stage_ends_at + 4 * stage); }
  /// The elements of a row before its first vector, modulo the lanes: a step for each outer variable, then a constant.
  INGOT_INLINE unsigned head(int variable) const {
    return detail::argument<unsigned>(arguments, heads_at + 4 * variable);
  }
  INGOT_INLINE const pass_control& passes() const { return detail::argument<pass_control>(arguments, passes_at); }

 private:
  static constexpr int outer_at = Program::facts.outer_at, inner_at = Program::facts.inner_at;
  static constexpr int stage_ends_at = Program::facts.stage_ends_at, heads_at = Program::facts.heads_at;
  static constexpr int passes_at = Program::facts.passes_at;
};

/// A program's arguments, as a kernel takes them.
template <int Bytes, int Alignment>
struct alignas(Alignment) argument_bytes {
  char bytes[Bytes];
};

}  // namespace ingot::inline INGOT_ABI::detail
