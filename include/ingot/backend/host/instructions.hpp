// How the host runs the instructions of a block. The types are those of eval/, but each is one loop over a vector's
// lanes.
#pragma once

#include "../../eval/whole.hpp"
#include "folds.hpp"
#include "gather.hpp"
#include "operations.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Where the host is in a statement. Its lanes lie along one variable, of either level, which the plan chooses.
struct host_position : position<scalar_style, max_direct_variables> {
  bool across = false;  // That is an inner variable.
  bool apart = false;   // As in `host_layout`.
};

template <int Slots, int Bytes>
struct host_slots {
  struct slot {
    alignas(64) unsigned char lanes[Bytes];
    bool uniform;
  };
  slot slots[Slots];
};

template <class>
inline constexpr bool is_arg_extreme = false;
template <class T, bool Larger>
inline constexpr bool is_arg_extreme<arg_extreme_reducer<T, Larger>> = true;

/// Each `run` takes an instruction's type, a block's values, and a frame.
template <class Program, int Width>
struct host_code {
  template <class Variable>
  using vector_of = host_vector<typename Variable::type, (Variable::levels & 3U) != 0 ? Width : 1>;

  /// It holds 0 until it is set.
  template <class Vector>
  struct cleared : Vector {
    cleared() { this->set({}); }
  };

  template <class Variables>
  struct slots_for;
  template <class... Variables>
  struct slots_for<type_list<Variables...>> : field<Variables::id, cleared<vector_of<Variables>>>... {};

  /// The values of reductions, and the states of scans.
  template <class Variables, class Pool>
  struct results_for;
  template <class... Variables, class Pool>
  struct results_for<type_list<Variables...>, Pool>
      : field<Variables::id, cleared<host_vector<typename Variables::type, Width>>>..., Pool {};

  template <class Results, class Slots>
  struct frame {
    frame(host_position& where, Results& so_far) : at(where), results(so_far) {}

    host_position& at;
    Results& results;
    const bool* inside = nullptr;  // Under a gather, as `lane_mask` gives it.
    const indirect_lanes* indirect = nullptr;
    slots_for<Slots> slots;
  };

  template <class Instruction>
  struct vector_for_result : std::type_identity<vector_of<typename Instruction::out>> {};
  template <class Out, class Op, int Operation, class... Args>
    requires(Op::deferred && vector_of<Out>::width > 1)
  struct vector_for_result<apply_code<Out, Op, Operation, Args...>>
      : std::type_identity<deferred_vector<typename Out::type, Width, Op, vector_of<Args>...>> {};

  /// The root is computed where it is wanted.
  template <class Root, class... Instructions>
  struct block_values
      : field<Instructions::out::id, std::conditional_t<Instructions::out::id == Root::id, nothing,
                                                        typename vector_for_result<Instructions>::type>>... {
    explicit block_values(vector_of<Root>& wanted) : root(wanted) {}

    template <class Variable>
    auto& of() {
      if constexpr (Variable::id == Root::id) {
        return root;
      } else {
        return detail::field_at<Variable::id>(*this);
      }
    }

    vector_of<Root>& root;
  };

  template <class Code>
  static constexpr const Code* tag = nullptr;

  template <class Root, class... Instructions, class Frame>
  static void evaluate(const block_code<Root, Instructions...>*, vector_of<Root>& out, Frame& here,
                       const char* arguments) {
    block_values<Root, Instructions...> all(out);
    // Clang refuses a fold of more than 256 operands.
    [[maybe_unused]] const bool in_order[] = {(run(tag<Instructions>, all, here, arguments), true)...};
  }

  template <class Reduction, class Body>
  using fold_for = host_fold<typename Reduction::reducer_type, typename Body::root::type, Width>;

  /// Adds the first `count` lanes of a block's value to a fold.
  template <class Reducer, class Fold, class Root, class... Instructions, class Frame>
  static void feed(const Reducer& reducer, Fold& fold, int count, const block_code<Root, Instructions...>* body,
                   Frame& here, const char* arguments) {
    vector_of<Root> value;
    if constexpr ((folds_operands<Reducer, Root>(tag<Instructions>) || ...)) {
      block_values<Root, Instructions...> all(value);
      const auto take = [&]<class Instruction>(const Instruction* own) {
        if constexpr (folds_operands<Reducer, Root>(tag<Instruction>)) {
          feed_apart(reducer, fold, count, own, all);
        } else {
          run(own, all, here, arguments);
        }
      };
      [[maybe_unused]] const bool in_order[] = {(take(tag<Instructions>), true)...};
    } else {
      evaluate(body, value, here, arguments);
      fold.add(reducer, value.lanes(count), count);
    }
  }

  /// Sets a reduction's value from its own fold, from memory, or from an equal reduction.
  template <class Result, class Reducer, level_ranks Ranks, int Control, int Operation, int Memory, int... Earlier,
            class Vector, class Fold, class Results>
  static void conclude(const reduction_code<Result, Reducer, Ranks, Control, Operation, Memory, Earlier...>*,
                       Vector& own, Fold& fold, const host_position& at, int count, [[maybe_unused]] Results& results,
                       const char* arguments) {
    using reduction = reduction_code<Result, Reducer, Ranks, Control, Operation, Memory, Earlier...>;
    const int source = reduction::control(arguments).source;
    if (source == Result::id + 1) return fold.finish(reduction::reducer(arguments), own);
    if (source == task_control::memory) {
      const auto& from = reduction::memory(arguments);
      return detail::load_vector<typename Result::type>(own, from.at(at, 0, 0), from.lane_step, count);
    }
    ((source == Earlier + 1 ? own.copy(detail::field_at<Earlier>(results), count) : void()), ...);
  }

 private:
  /// Whether an instruction is the root of a reduction whose fold takes its operands instead.
  template <class Reducer, class Root>
  static constexpr bool folds_operands(const void*) {
    return false;
  }
  template <class Reducer, class Root, class Op, int Operation, class... Args>
  static constexpr bool folds_operands(const apply_code<Root, Op, Operation, Args...>*) {
    return std::is_same_v<Op, summed_product> || (is_arg_extreme<Reducer> && std::is_same_v<Op, pair_with_index_op>);
  }

  template <class Reducer, class Fold, class Root, int Operation, class... Factors, class All>
  static void feed_apart(const Reducer& reducer, Fold& fold, int count,
                         const apply_code<Root, summed_product, Operation, Factors...>*, All& all) {
    fold.add(reducer, product_lanes{all.template of<Factors>().lanes(count)...}, count);
  }

  template <class Reducer, class Fold, class Root, int Operation, class Values, class Indices, class All>
  static void feed_apart(const Reducer& reducer, Fold& fold, int count,
                         const apply_code<Root, pair_with_index_op, Operation, Values, Indices>*, All& all) {
    fold.add(reducer, all.template of<Values>(), all.template of<Indices>(), count);
  }

  template <class Out, class Element, level_ranks Ranks, bool MayVectorise, int Address, class Same, int Control,
            int PairLevel, class Values, class Frame>
  static void run(const load_code<Out, Element, Ranks, MayVectorise, Address, Same, Control, PairLevel>*, Values& all,
                  Frame& here, const char* arguments) {
    const auto& from = detail::argument<affine<Out::levels, Ranks>>(arguments, Address);
    detail::load_vector<Element>(all.template of<Out>(), from.at(here.at, 0, 0), from.lane_step, here.at.lane_count);
  }

  template <class Out, level_ranks Ranks, int Index, class Values, class Frame>
  static void run(const index_code<Out, Ranks, Index>*, Values& all, Frame& here, const char* arguments) {
    const auto& index = detail::argument<affine<Out::levels, Ranks, index_t>>(arguments, Index);
    detail::count_vector(all.template of<Out>(), index.at(here.at, 0, 0), index.lane_step, here.at.lane_count);
  }

  template <class Out, int Value, class Values, class Frame>
  static void run(const constant_code<Out, Value>*, Values& all, Frame&, const char* arguments) {
    all.template of<Out>().set(detail::argument<typename Out::type>(arguments, Value));
  }

  template <class Out, class Op, int Operation, class... Args, class Values, class Frame>
  static void run(const apply_code<Out, Op, Operation, Args...>*, Values& all, Frame& here, const char* arguments) {
    auto& own = all.template of<Out>();
    const Op& op = detail::argument<Op>(arguments, Operation);
    if constexpr (is_deferred<std::remove_reference_t<decltype(own)>>) {
      own.bind(op, here.at.lane_count, all.template of<Args>()...);
    } else {
      detail::apply_to_vectors(own, here.at.lane_count, here.inside, op, all.template of<Args>()...);
    }
  }

  template <int Id, class Slot, class Body, int Control, bool Again, class Values, class Frame>
  static void run(const fill_code<Id, Slot, Body, Control, Again>*, Values&, Frame& here, const char* arguments) {
    if (Control < 0 || detail::argument<int>(arguments, Control) != 0)
      evaluate(tag<Body>, detail::field_at<Slot::id>(here.slots), here, arguments);
  }

  template <class Out, int Control, class... Slots, class Values, class Frame>
  static void run(const read_code<Out, Control, Slots...>*, Values& all, Frame& here, const char* arguments) {
    const int chosen = sizeof...(Slots) == 1 ? 0 : detail::argument<int>(arguments, Control);
    INGOT_ASSERT(chosen >= 0 && chosen < int{sizeof...(Slots)});
    int k = 0;
    ((k++ == chosen ? read<Slots::id>(all.template of<Out>(), here) : void()), ...);
  }

  /// A slot that is filled more than once may change while its value is still in use.
  template <int Slot, class Vector, class Frame>
  static void read(Vector& out, Frame& here) {
    constexpr int fills = [] {
      int count = 0;
      for (int k = 0; k < Program::table.instruction_count; ++k) {
        const instruction& own = Program::table.instructions[k];
        count += own.op == opcode::fill && own.slot == Slot ? 1 : 0;
      }
      return count;
    }();
    const auto& held = detail::field_at<Slot>(here.slots);
    fills == 1 || held.in_array() ? out.borrow(held) : out.copy(held, here.at.lane_count);
  }

  template <class Out, int Reduction, class Values, class Frame>
  static void run(const result_code<Out, Reduction>*, Values& all, Frame& here, const char*) {
    all.template of<Out>().borrow(detail::field_at<Reduction>(here.results));
  }

  template <class Reduction, class Body, class Slots, index_t Count, int Steps, class Vector, class Frame>
  static void evaluate(const loop_code<Reduction, Body, Slots, Count, Steps>*, Vector& out, Frame& here,
                       const char* arguments) {
    constexpr int level = depth_of(Reduction::result::levels);
    const int count = vector_of<typename Reduction::result>::width == 1 ? 1 : here.at.lane_count;
    fold_for<Reduction, Body> fold;
    fold.start(count, false);
    if (Reduction::template computes<scalar_style>(arguments)) {
      const auto& steps = detail::argument<walk<rank_at(Reduction::ranks, level)>>(arguments, Steps);
      for (index_t number = 0; number < steps.total; ++number) {
        steps.split(number, here.at.coordinate + variables_below(Reduction::ranks, level));
        frame<std::remove_reference_t<decltype(here.results)>, Slots> inner(here.at, here.results);
        feed(Reduction::reducer(arguments), fold, count, tag<Body>, inner, arguments);
      }
    }
    conclude(tag<Reduction>, out, fold, here.at, count, here.results, arguments);
  }

  template <class Reduction, class Body, class Slots, index_t Count, int Steps, class Values, class Frame>
  static void run(const loop_code<Reduction, Body, Slots, Count, Steps>* loop, Values&, Frame& here,
                  const char* arguments) {
    evaluate(loop, detail::field_at<Reduction::id>(here.results), here, arguments);
  }

  template <class Root, class... Instructions>
  static Root result_of(const block_code<Root, Instructions...>*);
  template <class Reduction, class Body, class Slots, index_t Count, int Steps>
  static typename Reduction::result result_of(const loop_code<Reduction, Body, Slots, Count, Steps>*);

  template <int Id, class Body, int Instances, int Bytes, class Values, class Frame>
  static void run(const rolled_code<Id, Body, Instances, Bytes>*, Values&, Frame& here, const char* arguments) {
    const auto& list = detail::argument<instance_list>(arguments, Instances);
    const char* own = arguments + list.offset;
    for (int k = 0; k < list.count; ++k, own += Bytes) {
      cleared<vector_of<decltype(result_of(tag<Body>))>> value;
      evaluate(tag<Body>, value, here, own);
      auto& slot = here.results.slots[detail::argument<int>(own, 0)];
      slot.uniform = value.uniform();
      std::memcpy(slot.lanes, static_cast<const void*>(value.data()), bytes_of(value, here.at.lane_count));
    }
  }

  template <class Out, int Slot, class Values, class Frame>
  static void run(const pool_read_code<Out, Slot>*, Values& all, Frame& here, const char* arguments) {
    const auto& slot = here.results.slots[detail::argument<int>(arguments, Slot)];
    auto& own = all.template of<Out>();
    void* const room = own.fresh(slot.uniform);
    std::memcpy(room, slot.lanes, bytes_of(own, here.at.lane_count));
  }

  template <class Vector>
  static std::size_t bytes_of(const Vector& values, int count) {
    return sizeof(typename Vector::value_type) * static_cast<unsigned>(values.uniform() ? 1 : count);
  }

  template <class Out, class Element, level_ranks Ranks, int Count, int Address, class Values, class Frame>
  static void run(const gathered_load_code<Out, Element, Ranks, Count, Address>*, Values& all, Frame& here,
                  const char* arguments) {
    const gathered_lanes<Count, char*> from(
        detail::argument<gathered_affine<Out::levels, Ranks, Count, char*>>(arguments, Address), here.at,
        here.indirect);
    auto& own = all.template of<Out>();
    if (own.width == 1 || from.is_plain(here.inside))
      return detail::load_vector<Element>(own, from.first, from.step, here.at.lane_count);
    from.template fetch<element_source<Element>>(own.fresh(false), here.at.lane_count, here.inside);
  }

  /// An operand that a function reads whole is only located.
  template <int Id, int N, class Element, level_ranks Ranks, int Count, int Address, class Values, class Frame>
  static void run(const gathered_load_code<variable<Id, location<N>, 0>, Element, Ranks, Count, Address>*, Values& all,
                  Frame&, const char* arguments) {
    all.template of<variable<Id, location<N>, 0>>().set(
        detail::location_of<N>(detail::argument<gathered_affine<0, Ranks, Count, char*>>(arguments, Address)));
  }

  template <class Out, level_ranks Ranks, int Count, int Index, class Values, class Frame>
  static void run(const gathered_index_code<Out, Ranks, Count, Index>*, Values& all, Frame& here,
                  const char* arguments) {
    const gathered_lanes<Count, index_t> index(
        detail::argument<gathered_affine<Out::levels, Ranks, Count, index_t>>(arguments, Index), here.at,
        here.indirect);
    auto& own = all.template of<Out>();
    if (own.width == 1 || index.is_plain(here.inside))
      return detail::count_vector(own, index.first, index.step, here.at.lane_count);
    if constexpr (vector_of<Out>::takes_ramps) {
      if (here.inside == nullptr && own.set_ramps(index.ramps(here.at.lane_count))) return;
    }
    index.template fetch<index_source>(own.fresh(false), here.at.lane_count, here.inside);
  }

  template <class Out, unsigned Indirect, unsigned Checked, unsigned Followed, class Body, class Slots,
            class... Coordinates, class Values, class Frame>
  static void run(const gather_code<Out, Indirect, Checked, Followed, Body, Slots, Coordinates...>*, Values& all,
                  Frame& here, const char* arguments) {
    const int count = here.at.lane_count;
    auto& own = all.template of<Out>();
    lane_mask<Width> mask(here.inside);
    indirect_lanes variables[sizeof...(Coordinates) + 1];
    int k = 0, used = 0;
    [[maybe_unused]] const auto place = [&](const auto& coordinates) {
      if (has_bit(Checked, k)) mask.check(coordinates, count);
      if (has_bit(Indirect, k++)) variables[used++].set(coordinates, count);
    };
    (place(all.template of<Coordinates>()), ...);
    if (mask.is_empty(count)) return own.set({});

    frame<std::remove_reference_t<decltype(here.results)>, Slots> under(here.at, here.results);
    under.inside = mask.inside();
    under.indirect = variables;
    vector_of<typename Body::root> found;
    evaluate(tag<Body>, found, under, arguments);
    if (mask.inside() != here.inside)
      return detail::keep_inside(own.fresh(false), found.lanes(count), detail::lanes_at(mask.inside()), count);
    found.in_array() ? own.borrow(found) : own.copy(found, count);
  }

  /// Its states are among the results: one that passes along the lanes, or one for each.
  template <class Out, class Scanner, int Operation, int Number, bool Reversed, class... Args, class Values,
            class Frame>
  static void run(const scan_code<Out, Scanner, Operation, Number, Reversed, Args...>*, Values& all, Frame& here,
                  const char* arguments) {
    const auto& scanner = detail::argument<Scanner>(arguments, Operation);
    const int count = here.at.lane_count;
    auto* const states = detail::field_at<Out::id>(here.results).fresh(false);
    auto* const out = all.template of<Out>().fresh(count == 1);
    // A line of one element is broadcast along the pass, and counts once.
    const bool along = here.at.across && !scanner.single;
    if (here.at.starts || scanner.single)
      detail::copy_lanes(states, every_lane<typename Scanner::state>{scanner.identity()}, along ? 1 : count);
    if (along)
      return detail::scan_along<Reversed>(scanner, *states, out, count, all.template of<Args>().lanes(count)...);
    detail::scan_each(scanner, states, out, count, all.template of<Args>().lanes(count)...);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
