// How a thread runs the instructions of a block, each of which computes a vector at the thread's position.
#pragma once

#include "../compile/program.hpp"
#include "load.hpp"
#include "shortcuts.hpp"
#include "store.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T>
INGOT_INLINE const T& argument(const char* arguments, int offset) {
  return *reinterpret_cast<const T*>(arguments + offset);
}

/// The value of an instruction, a slot or a reduction. Once all is inlined, it is in registers.
template <int Id, class T, unsigned Levels>
struct variable {
  using type = T;
  static constexpr int id = Id;
  static constexpr unsigned levels = Levels;
};

// As its members, these would cost nvcc time with the square of the number of variables.
template <class Variable, class Style>
using vector_in =
    vector<typename Variable::type, Style::rows_for(Variable::levels), Style::lanes_for(Variable::levels)>;
template <class Variable, class Style>
using field_in = field<Variable::id, vector_in<Variable, Style>>;

template <class Style, class Variables>
struct variables_in;
template <class Style, class... Variables>
struct variables_in<Style, type_list<Variables...>> : field_in<Variables, Style>... {};

/// The variable of a set, with no call for the compiler to inline.
#define INGOT_DETAIL_VALUE(Variable, set) static_cast<field_in<Variable, typename Frame::style>&>(set).value

/// The slots of a rolled program, which instances name by number.
template <int Slots, int Bytes>
struct slot_pool {
  words<Bytes> pool[Slots];

  INGOT_INLINE slot_pool() {}  // NOLINT(modernize-use-equals-default): that would let `{}` clear it.

  template <class Vector>
  INGOT_INLINE void put(int slot, const Vector& values) {
    words<Bytes> all{};
    std::memcpy(&all, static_cast<const void*>(&values), sizeof(Vector));
    pool[slot] = all;
  }
  template <class Vector>
  INGOT_INLINE void get(int slot, Vector& values) const {
    const words<Bytes> all = pool[slot];
    std::memcpy(static_cast<void*>(&values), &all, sizeof(Vector));
  }
};

/// All that instructions share at one position. Slots last for one position of one pass, loop or gather, and results
/// for the whole thread.
template <class Position, class Results, class Slots>
struct frame {
  using style = typename Position::style;

  INGOT_INLINE frame(const Position& where, Results& so_far) : at(where), results(so_far) {}

  const Position& at;
  Results& results;
  variables_in<style, Slots> slots{};
};

/// An instruction has an `out` variable, and `run(values, frame, arguments, team)` sets it among the block's values.
template <class Root, class... Instructions>
struct block_code {
  using root = Root;
  static constexpr int size = sizeof...(Instructions);

  template <class Style>
  using values = variables_in<Style, type_list<typename Instructions::out...>>;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team& team) {
    // Clang refuses a fold of more than 256 operands.
    [[maybe_unused]] const bool in_order[] = {(Instructions::run(all, here, arguments, team), true)...};
  }

  template <class Frame, class Team>
  static INGOT_INLINE auto evaluate(Frame& here, const char* arguments, const Team& team) {
    values<typename Frame::style> all;
    run(all, here, arguments, team);
    return INGOT_DETAIL_VALUE(Root, all);
  }
};

/// With `MayVectorise`, the planner has checked its alignment. `Same` is a load that its control may say is of the same
/// elements, or `Out`. An algorithm's position may know a shorter way to the element.
template <class Out, class Element, level_ranks Ranks, bool MayVectorise, int Address, class Same, int Control,
          int PairLevel = -1>
struct load_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team&) {
    if constexpr (Same::id != Out::id && Frame::style::rows_for(Out::levels) > 1) {
      if (detail::argument<int>(arguments, Control) != 0) {
        INGOT_DETAIL_VALUE(Out, all) = INGOT_DETAIL_VALUE(Same, all);
        return;
      }
    }
    const auto& address = detail::argument<affine<Out::levels, Ranks>>(arguments, Address);
    if constexpr (requires { here.at.template element_of<Element>(nullptr); }) {
      INGOT_DETAIL_VALUE(Out, all).value[0][0] = here.at.template element_of<Element>(address.base);
    } else {
      INGOT_DETAIL_VALUE(Out, all) = detail::load<Element, MayVectorise, PairLevel>(address, here.at);
    }
  }
};

template <class Out, level_ranks Ranks, int Index>
struct index_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team&) {
    const auto& index = detail::argument<affine<Out::levels, Ranks, index_t>>(arguments, Index);
    auto& own = INGOT_DETAIL_VALUE(Out, all);
    constexpr int lanes = Frame::style::lanes_for(Out::levels);
    // The compiler finds that what follows from a diagonal has one value only if that is plainly one.
    constexpr bool diagonal = Frame::style::diagonal && (Out::levels & 3U) == 3U;
    INGOT_UNROLL
    for (int k = 0; k < Frame::style::rows_for(Out::levels) * lanes; ++k) {
      const int row = k / lanes, lane = k % lanes;
      own.value[row][lane] =
          diagonal && row > 0 && lane + 1 < lanes ? own.value[row - 1][lane + 1] : index.at(here.at, row, lane);
    }
  }
};

template <class Out, int Value>
struct constant_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame&, const char* arguments, const Team&) {
    INGOT_DETAIL_VALUE(Out, all).value[0][0] = detail::argument<typename Out::type>(arguments, Value);
  }
};

INGOT_INLINE int as_index32(index_t coordinate) { return static_cast<int>(coordinate); }
template <class T>
  requires std::is_class_v<T>
INGOT_INLINE const T& as_index32(const T& other) {
  return other;  // NOLINT(bugprone-return-const-ref-from-parameter): it is only passed on.
}

template <class Op, class... Args>
concept has_index32 = requires(const Op& op, const Args&... args) { op.index32(detail::as_index32(args)...); };

/// Whether a function that is given a vector of these loads elements itself.
template <class Vector>
inline constexpr bool holds_readers = requires(Vector own) { own.at(0, 0).radius(); };

/// One value of an operation that may not run everywhere, or of a function of a gather's index, whose `index32` form is
/// for kernels in which that fits an `int`.
template <class Vector, class Op, class Position, class... Args>
INGOT_INLINE void map_value(Vector& out, int row, int lane, const Op& op, [[maybe_unused]] const Position& at,
                            const Args&... args) {
  constexpr bool faults = requires { Op::when_idle; }, has_effects = requires { Op::only_valid_lanes; };
  auto& own = out.value[row][lane];
  if constexpr (requires { at.inside; } && (faults || has_effects)) {
    if (!at.template wants<Vector::rows, Vector::lanes>(row, lane)) return;
  }
  if constexpr (Position::style::persistent && faults) {
    own = at.row_valid(0) ? op(args...) : Op::when_idle;
  } else if constexpr (Position::style::tiled && faults) {
    own = at.valid(row, lane) ? op(args...) : Op::when_idle;
  } else if constexpr (has_effects) {
    if (at.valid(row, lane)) {
      own = op(args...);
    } else {
      own = at.valid(row, 0) ? out.value[row][0] : out.value[0][lane];
    }
  } else if constexpr (Position::style::index32 && has_index32<Op, Args...>) {
    own = op.index32(detail::as_index32(args)...);
  } else {
    own = op(args...);
  }
}

/// Fills a vector from the vectors of an operation's operands.
template <class Vector, class Op, class Position, class... Vectors>
INGOT_INLINE Vector map_vector([[maybe_unused]] const Op& op, [[maybe_unused]] const Position& at,
                               const Vectors&... args) {
  Vector out{};
  using style = typename Position::style;
  // Under a condition each, one value's loads would wait for those of the one before.
  if constexpr ((holds_readers<Vectors> || ...) && style::index32 && !style::tiled && !requires { at.inside; }) {
    if (at.valid(Vector::rows - 1, Vector::lanes - 1)) {
      INGOT_UNROLL
      for (int k = 0; k < Vector::rows * Vector::lanes; ++k)
        out.value[k / Vector::lanes][k % Vector::lanes] = op(args.at(k / Vector::lanes, k % Vector::lanes)...);
      return out;
    }
#ifdef __CUDA_ARCH__
    asm volatile("" ::: "memory");  // Or the first value, which both ways have, would go before the branch.
#endif
  }
  INGOT_UNROLL
  for (int row = 0; row < Vector::rows; ++row) {
    if constexpr (requires { requires Op::costly; } && Vector::lanes > 1 &&
                  (Position::style::persistent ||
                   (Position::style::lane_level == 0 && !Position::style::specialised))) {
      if (row > 0 && !at.row_valid(row)) {  // Common in rows of a few values.
        INGOT_UNROLL
        for (int lane = 0; lane < Vector::lanes; ++lane) out.value[row][lane] = out.value[0][lane];
        continue;
      }
    }
    if constexpr (shortcut<Op>::exists && Vector::lanes > 1) {
      using type = typename shortcut<Op>::type;
      bool holds = true;
      INGOT_UNROLL
      for (int lane = 0; lane < Vector::lanes; ++lane)
        out.value[row][lane] = shortcut<Op>::compute(holds, static_cast<type>(args.at(row, lane))...);
      if (holds) continue;
      INGOT_UNROLL
      for (int lane = 0; lane < Vector::lanes; ++lane)
        out.value[row][lane] = shortcut<Op>::carefully(static_cast<type>(args.at(row, lane))...);
    } else if constexpr (
        requires { Op::when_idle; } || requires { Op::only_valid_lanes; } ||
        has_index32<Op, decltype(args.at(0, 0))...>) {
      INGOT_UNROLL
      for (int lane = 0; lane < Vector::lanes; ++lane) detail::map_value(out, row, lane, op, at, args.at(row, lane)...);
    } else {
      INGOT_UNROLL
      for (int lane = 0; lane < Vector::lanes; ++lane) out.value[row][lane] = op(args.at(row, lane)...);
    }
  }
  return out;
}

template <class Out, class Op, int Operation, class... Args>
struct apply_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team&) {
    INGOT_DETAIL_VALUE(Out, all) = detail::map_vector<vector_in<Out, typename Frame::style>>(
        detail::argument<Op>(arguments, Operation), here.at, INGOT_DETAIL_VALUE(Args, all)...);
  }
};

template <int Id>
using no_value = variable<Id, nothing, 0>;

/// It always runs unless it has a `Control`.
template <int Id, class Slot, class Body, int Control, bool Again>
struct fill_code {
  using out = no_value<Id>;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values&, [[maybe_unused]] Frame& here, [[maybe_unused]] const char* arguments,
                               [[maybe_unused]] const Team& team) {
    if constexpr (!(Again && Frame::style::persistent)) {
      if (Control < 0 || detail::argument<int>(arguments, Control) != 0)
        INGOT_DETAIL_VALUE(Slot, here.slots) = Body::evaluate(here, arguments, team);
    }
  }
};

/// Its `Control` picks among several slots.
template <class Out, int Control, class First, class... Others>
struct read_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, [[maybe_unused]] const char* arguments, const Team&) {
    auto& own = INGOT_DETAIL_VALUE(Out, all);
    own = INGOT_DETAIL_VALUE(First, here.slots);
    [[maybe_unused]] int k = 0;
    (choose(own, detail::argument<int>(arguments, Control) == ++k, INGOT_DETAIL_VALUE(Others, here.slots)), ...);
  }

  /// Value by value, since a choice between whole vectors would move them out of registers.
  template <class T, int Rows, int Lanes>
  static INGOT_INLINE void choose(vector<T, Rows, Lanes>& own, bool wanted, vector<T, Rows, Lanes> other) {
    INGOT_UNROLL
    for (int k = 0; k < Rows * Lanes; ++k) {
      const T kept = own.value[k / Lanes][k % Lanes], offered = other.value[k / Lanes][k % Lanes];
      own.value[k / Lanes][k % Lanes] = wanted ? offered : kept;
    }
  }
};

/// Runs a term's block, or a loop, for each of its instances in a rolled program.
template <int Id, class Body, int Instances, int Bytes>
struct rolled_code {
  using out = no_value<Id>;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values&, Frame& here, const char* arguments, const Team& team) {
    const auto& list = detail::argument<instance_list>(arguments, Instances);
    const char* own = arguments + list.offset;
    INGOT_NO_UNROLL
    for (int k = 0; k < list.count; ++k, own += Bytes)
      here.results.put(detail::argument<int>(own, 0), Body::evaluate(here, own, team));
  }
};

template <class Out, int Slot>
struct pool_read_code {
  using out = Out;

  template <class Values, class Frame, class Team>
  static INGOT_INLINE void run(Values& all, Frame& here, const char* arguments, const Team&) {
    here.results.get(detail::argument<int>(arguments, Slot), INGOT_DETAIL_VALUE(Out, all));
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
