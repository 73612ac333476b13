// A program's stages on the host: the steps that `run_on_host` shares out among threads.
#pragma once

#include <new>
#include <span>

#include "../../schedule/plan.hpp"
#include "instructions.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Share `part` of `parts` equal shares of some steps.
struct step_range {
  index_t begin, end;

  static step_range of(index_t total, index_t part, index_t parts) {
    if (parts == 1) return {0, total};
    const auto edge = [&](index_t k) { return total / parts * k + smallest(k, total % parts); };
    return {edge(part), edge(part + 1)};
  }
};

/// The compiled code of a program. A map has only `map`. Otherwise each outer vector has a *context*, which holds its
/// folds and results, and a *group* is some contexts side by side, which take each inner step together.
struct host_routine {
  const program_view* program = nullptr;
  int width = 0;
  void (*map)(const char* arguments, index_t task, const host_layout& layout) = nullptr;

  int stages = 0;
  std::size_t context_bytes = 0;
  void (*open)(const char* arguments, void* context, index_t outer_vector, const host_layout& layout) = nullptr;
  /// Takes a group through its share of the stage's passes.
  void (*sweep)(const char* arguments, int stage, void* group, int count, index_t part, index_t parts) = nullptr;
  /// Ends the stage's reductions. `parts` contexts, `apart` from each other, have shared the passes of one outer
  /// vector.
  void (*conclude)(const char* arguments, int stage, void* context, index_t parts, index_t apart) = nullptr;
};

/// The vectors of a long program or of wide elements are narrower, to stay in the cache.
constexpr int host_width(int instructions, int element_bytes) {
  const int lanes = instructions <= 8 ? 1024 : instructions <= 96 ? 512 : instructions <= 256 ? 256 : 64;
  return smallest(lanes, 4096 / element_bytes);
}

template <class Program>
class host_stages {
  using code = program_code<Program>;
  static constexpr int width = host_width(Program::table.instruction_count,
                                          largest(1, Program::facts.total.widest(0), Program::facts.total.widest(1)));
  using lanes = host_code<Program, width>;
  using results = typename lanes::template results_for<
      typename code::types::reductions::type,
      std::conditional_t<code::pool_slots == 0, nothing,
                         host_slots<at_least_one(code::pool_slots), code::slot_bytes * width>>>;
  using frame = typename lanes::template frame<results, typename code::slots>;

  template <class Task>
  struct parts_of_task {
    using fold = nothing;
    using value = typename lanes::template vector_of<typename Task::body::root>;
  };
  template <class Reduction, class Body>
  struct parts_of_task<reduce_task<Reduction, Body>> {
    using fold = typename lanes::template fold_for<Reduction, Body>;
    using value = nothing;
  };

  template <class... Tasks>
  struct folds_for : field<Tasks::id, typename parts_of_task<Tasks>::fold>... {};
  template <class... Tasks>
  static folds_for<Tasks...> folds_in(type_list<Tasks...>);
  template <int... Stage>
  static joined<typename code::template tasks_in<Stage>...> tasks_in(indices<Stage...>);
  template <class... Tasks>
  struct values_for : field<Tasks::id, typename parts_of_task<Tasks>::value>... {};

  struct context {
    host_position at;
    int outer_lanes;
    results so_far;
    decltype(folds_in(tasks_in(indices_below<code::stages>{}))) folds;
  };

  template <class Task>
  static int result_lanes(const context& own) {
    return lanes::template vector_of<typename Task::result>::width == 1 ? 1 : own.outer_lanes;
  }

  /// Evaluates the tasks of a pass at one position. Nothing that is read is written until everything has been read.
  template <class... Tasks>
  static void visit(type_list<Tasks...>, const char* arguments, [[maybe_unused]] int pass, context& own) {
    constexpr int stores = (0 + ... + int{!Tasks::reduces});
    frame here(own.at, own.so_far);
    values_for<Tasks...> values;
    const int count = own.at.lane_count;
    [[maybe_unused]] const auto evaluate = [&]<class Task>([[maybe_unused]] const Task* task) {
      if (sizeof...(Tasks) > 1 && Task::control(arguments).pass != pass) return;
      constexpr const typename Task::body* body = nullptr;
      if constexpr (Task::reduces) {
        lanes::feed(Task::reducer(arguments), detail::field_at<Task::id>(own.folds),
                    own.at.across ? count : result_lanes<Task>(own), body, here, arguments);
      } else {
        auto& value = detail::field_at<Task::id>(values);
        if (own.at.apart) aim(task, arguments, own.at, value);
        lanes::evaluate(body, value, here, arguments);
        if (stores > 1 && value.in_array()) value.copy(value, count);
      }
    };
    [[maybe_unused]] const auto write = [&]<class Task>(const Task* task) {
      if constexpr (!Task::reduces) {
        if (sizeof...(Tasks) == 1 || Task::control(arguments).pass == pass)
          store(task, arguments, own.at, detail::field_at<Task::id>(values).lanes(count));
      }
    };
    (evaluate(lanes::template tag<Tasks>), ...);
    (write(lanes::template tag<Tasks>), ...);
  }

  /// Lets a value be computed in its destination, so that its loads and its stores overlap in time.
  template <int Id, class Body, unsigned Levels, level_ranks Ranks, int Control, int Addresses, int N, mask_list Short,
            class T, int Width>
    requires(is_number<T> && Width > 1)
  static void aim(const store_task<Id, Body, Levels, Ranks, Control, Addresses, store_step<N, Short, T>>*,
                  const char* arguments, const host_position& at, host_vector<T, Width>& value) {
    const auto& to = detail::argument<affine<Levels, Ranks>>(arguments, Addresses);
    if (to.lane_step == sizeof(T)) value.use_room(reinterpret_cast<T*>(to.at(at, 0, 0)));
  }
  template <class Vector>
  static void aim(const void*, const char*, const host_position&, Vector&) {}

  template <int Id, class Body, unsigned Levels, level_ranks Ranks, int Control, int Addresses, int N, mask_list Short,
            class... T, class Lanes>
  static void store(const store_task<Id, Body, Levels, Ranks, Control, Addresses, store_step<N, Short, T...>>*,
                    const char* arguments, const host_position& at, Lanes values) {
    const auto* to = &detail::argument<affine<Levels, Ranks>>(arguments, Addresses);
    if constexpr (is_element<typename Body::root::type>) {
      detail::store_lanes<T...>(to->at(at, 0, 0), to->lane_step, values, at.lane_count);
    } else {
      [&]<int... K>(indices<K...>) {
        (detail::store_lanes<T>(to[K].at(at, 0, 0), to[K].lane_step, part_of_lanes<K, Lanes>{values}, at.lane_count),
         ...);
      }(indices_below<sizeof...(T)>{});
    }
  }

  static void map(const char* arguments, index_t task, const host_layout& layout) {
    const code program{arguments};
    context own;
    own.at.apart = layout.apart;
    for (int region = 0; region < code::regions; ++region) {
      const auto& outer = program.outer(region);
      const auto [begin, end] = step_range::of(outer.total, task, layout.tasks);
      for (index_t number = begin; number < end; ++number) {
        outer.split(number, own.at.coordinate);
        own.at.lane_count = outer.template valid_at<index_t>(own.at.coordinate);
        visit(typename code::template tasks_in<0>{}, arguments, region, own);
      }
    }
  }

  static void open(const char* arguments, void* room, index_t outer_vector, const host_layout& layout) {
    context& own = *new (room) context;
    const code program{arguments};
    const auto& outer = program.outer();
    outer.split(outer_vector, own.at.coordinate);
    own.outer_lanes = outer.template valid_at<index_t>(own.at.coordinate);
    own.at.across = layout.across;
    own.at.apart = layout.apart;
  }

  template <int Stage, class... Tasks>
  static void sweep_stage(type_list<Tasks...> tasks, const char* arguments, std::span<context> group, index_t part,
                          index_t parts) {
    const code program{arguments};
    for (context& own : group) (start<Tasks>(own), ...);
    for (int pass = Stage == 0 ? 0 : program.stage_end(Stage - 1); pass < program.stage_end(Stage); ++pass) {
      const auto& inner = program.inner(pass);
      const auto [begin, end] = step_range::of(inner.total, part, parts);
      for (index_t number = begin; number < end; ++number) {
        for (context& own : group) {
          index_t* const coordinate = own.at.coordinate + code::outer_rank;
          inner.split(code::reversed ? inner.total - 1 - number : number, coordinate);
          own.at.lane_count = own.outer_lanes * inner.template valid_at<index_t>(coordinate);
          own.at.starts = number == 0;
          visit(tasks, arguments, pass, own);
        }
      }
    }
  }

  template <class Task>
  static void start([[maybe_unused]] context& own) {
    if constexpr (Task::reduces) detail::field_at<Task::id>(own.folds).start(result_lanes<Task>(own), own.at.across);
  }

  template <class Task>
  static void conclude_task([[maybe_unused]] const char* arguments, [[maybe_unused]] context* first,
                            [[maybe_unused]] index_t parts, [[maybe_unused]] index_t apart) {
    if constexpr (Task::reduces) {
      auto& fold = detail::field_at<Task::id>(first->folds);
      auto& value = detail::field_at<Task::id>(first->so_far);
      const int count = result_lanes<Task>(*first);
      for (index_t part = 1; part < parts; ++part)
        fold.merge(Task::reducer(arguments), detail::field_at<Task::id>(first[part * apart].folds));
      lanes::conclude(lanes::template tag<Task>, value, fold, first->at, count, first->so_far, arguments);
      for (index_t part = 1; part < parts; ++part) detail::field_at<Task::id>(first[part * apart].so_far).borrow(value);
      if (Task::control(arguments).stored == 0) return;
      const auto& to = Task::memory(arguments);
      detail::store_lanes<typename Task::result::type>(to.at(first->at, 0, 0), to.lane_step, value.lanes(count), count);
    }
  }

  template <class... Tasks>
  static void conclude_stage(type_list<Tasks...>, [[maybe_unused]] const char* arguments,
                             [[maybe_unused]] context* first, [[maybe_unused]] index_t parts,
                             [[maybe_unused]] index_t apart) {
    (conclude_task<Tasks>(arguments, first, parts, apart), ...);
  }

  template <int... Stage>
  static void sweep(const char* arguments, int stage, void* group, int count, index_t part, index_t parts) {
    const std::span<context> all(static_cast<context*>(group), static_cast<std::size_t>(count));
    ((stage == Stage ? sweep_stage<Stage>(typename code::template tasks_in<Stage>{}, arguments, all, part, parts)
                     : void()),
     ...);
  }

  template <int... Stage>
  static void conclude(const char* arguments, int stage, void* first, index_t parts, index_t apart) {
    ((stage == Stage ? conclude_stage(typename code::template tasks_in<Stage>{}, arguments,
                                      static_cast<context*>(first), parts, apart)
                     : void()),
     ...);
  }

 public:
  template <int... Stage>
  static constexpr host_routine routine_of(indices<Stage...>) {
    if constexpr (code::staged) {
      static_assert(std::is_trivially_destructible_v<context> && alignof(context) <= 64);
      return {&Program::view,  width, nullptr,          code::stages,
              sizeof(context), &open, &sweep<Stage...>, &conclude<Stage...>};
    } else {
      return {&Program::view, width, &map};
    }
  }
};

template <class Program>
constexpr host_routine routine_of() {
  return host_stages<Program>::routine_of(indices_below<program_code<Program>::stages>{});
}

}  // namespace ingot::inline INGOT_ABI::detail
