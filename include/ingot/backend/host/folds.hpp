// How the host folds vectors into the states of a reduction or a scan.
#pragma once

#include "../../eval/reductions.hpp"
#include "vector.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The function, if there is one, by which a reducer's inputs may be joined lane by lane before it sees them.
template <class Reducer, class Input>
struct lane_join : std::type_identity<void> {};
template <class Reducer, class Input>
  requires(is_number<Input> && std::is_base_of_v<sum_reducer<typename Reducer::value_type>, Reducer>)
struct lane_join<Reducer, Input> : std::type_identity<plus_op> {};
template <class T, class Join, class Input>
struct lane_join<fold_reducer<T, Join>, Input> : std::type_identity<Join> {};

template <class T, class Lanes>
struct converted_lanes {
  Lanes in;

  T operator[](int lane) const { return detail::converted<T>(in[lane]); }
};

/// Products, or with one factor squares, that are computed as they are added up.
template <class First, class Second = First>
struct product_lanes {
  First first;
  Second second = first;

  auto operator[](int lane) const { return first[lane] * second[lane]; }
  product_lanes operator+(int lanes) const { return {first + lanes, second + lanes}; }
};
template <class... Factors>
product_lanes(Factors...) -> product_lanes<Factors...>;

template <class Join, class T, class Lanes>
INGOT_LANE_LOOP void join_lanes(T* __restrict run, Lanes in, int count) {
  for (int k = 0; k < count; ++k) run[k] = Join{}(run[k], detail::converted<T>(in[k]));
}

/// Joins all of some values, as a balanced tree, and spoils them.
template <class Join, class T>
T join_halves(T* values, int count) {
  for (; count > 8; count -= count / 2)
    detail::join_lanes<Join>(values, static_cast<const T*>(values + (count - count / 2)), count / 2);
  for (; count > 1; count -= count / 2) {
    for (int k = 0; k < count / 2; ++k) values[k] = Join{}(values[k], values[k + count - count / 2]);
  }
  return values[0];
}

/// Gives each lane's state its values in the first `held` of some vectors, as one chunk.
template <class Reducer, class... Lanes>
[[gnu::flatten]] INGOT_LANE_LOOP void accumulate_lanes(const Reducer& reducer,
                                                       typename Reducer::state* __restrict states, int count, int held,
                                                       Lanes... in) {
  for (int k = 0; k < count; ++k) {
    chunk<std::common_type_t<decltype(in[k])...>, sizeof...(in)> part{{in[k]...}, {true}};
    for (int v = 1; v < int{sizeof...(in)}; ++v) part.valid[v] = v < held;
    reducer.accumulate(states[k], part);
  }
}

template <class Reducer, class Lanes>
[[gnu::noinline]] void accumulate_chunks(const Reducer& reducer, typename Reducer::state& state, Lanes in, int count) {
  constexpr int size = 16;
  typename Reducer::state own = state;
  for (int first = 0; first < count; first += size) {
    chunk<std::remove_cvref_t<decltype(in[0])>, size> part;
    const auto fill = [&](int left) {
      for (int k = 0; k < size; ++k) {
        part.valid[k] = k < left;
        part.value[k] = in[first + (k < left ? k : 0)];
      }
    };
    count - first >= size ? fill(size) : fill(count - first);
    reducer.accumulate(own, part);
  }
  state = own;
}

template <bool Larger, class T>
bool loses(const T& value, const T& best) {
  return Larger ? scalar::less(value, best) : scalar::less(best, value);
}

/// Whether some value may beat or equal the best so far.
template <bool Larger, class T, class Lanes>
INGOT_LANE_LOOP bool has_contender(T best, Lanes in, int count) {
  int any = 0;
  for (int k = 0; k < count; ++k) any |= detail::loses<Larger>(in[k], best) ? 0 : 1;
  return any != 0;
}

/// From the first such value to the last.
template <bool Larger, class T, class Lanes>
INGOT_LANE_LOOP lane_range contenders(T best, Lanes in, int count) {
  int from_last = 0, end = 0;
  for (int k = 0; k < count; ++k) {
    const int contends = detail::loses<Larger>(in[k], best) ? 0 : -1;
    from_last = largest(from_last, (count - k) & contends);
    end = largest(end, (k + 1) & contends);
  }
  return {count - from_last, end};
}

/// The states of one reduction: one for each lane, or one for all if it folds *across* the lanes.
template <class Reducer, class Input, int Width>
class host_fold {
  using state = typename Reducer::state;
  using join = typename lane_join<Reducer, Input>::type;
  using result = raw_t<compute_t<typename Reducer::value_type>>;  // Bytes go in vectors, and bools do not.
  static constexpr bool in_runs = !std::is_void_v<join>;
  static constexpr int held_vectors = 4;

 public:
  host_fold() {}  // NOLINT(modernize-use-equals-default): that would let `{}` clear the room.

  void start(int results, bool across) {
    count_ = results;
    across_ = across;
    has_states_ = false;
    run_lanes_ = run_length_ = 0;
  }

  /// Takes `count` lanes, which unless it folds across them is as many as it has results.
  template <class Lanes>
  void add(const Reducer& reducer, Lanes in, int count) {
    if constexpr (in_runs) {
      using terms = converted_lanes<compute_t<typename Reducer::value_type>, Lanes>;
      result* const run = run_.fresh(false);
      detail::join_lanes<join>(run, terms{in}, smallest(count, run_lanes_));
      if (count > run_lanes_) {
        detail::copy_lanes(run + run_lanes_, terms{in + run_lanes_}, count - run_lanes_);
        run_lanes_ = count;
      }
      // Ending a run across the lanes costs little, so there it is short, and rounds less.
      if (++run_length_ == (across_ ? 4 : run_length)) end_run(reducer);
    } else if (across_) {
      detail::accumulate_chunks(reducer, *states(reducer), in, count);
    } else {
      detail::copy_lanes(run_[run_length_].fresh(false), in, count);
      if (++run_length_ == held_vectors) end_run(reducer);
    }
  }

  /// The same for the values and the indices of `argmin` or `argmax`, which would be slow to pair.
  template <class T, bool Larger, class Values, class Indices>
  void add(const arg_extreme_reducer<T, Larger>& reducer, Values& values, Indices& indices, int count) {
    const auto in = values.lanes(count);
    state* const best = states(reducer);
    if (!across_) {
      const auto at = indices.lanes(count);
      for (int k = 0; k < count; ++k) {
        if (!detail::loses<Larger>(in[k], best[k].value)) best[k] = reducer.combine(best[k], {in[k], at[k]});
      }
    } else if (detail::has_contender<Larger>(best->value, in, count)) {
      host_vector<T, Width> room;
      detail::copy_lanes(room.fresh(false), in, count);
      const T top = detail::join_halves<extreme_join<Larger>>(room.fresh(false), count);
      const lane_range tied = detail::contenders<Larger>(top, in, count);
      for (int k = tied.begin; k < tied.end; ++k) {
        if (!detail::loses<Larger>(in[k], top)) *best = reducer.combine(*best, {in[k], indices.at(k)});
      }
    }
  }

  /// Takes in what another has folded, for the same results.
  void merge(const Reducer& reducer, host_fold& later) {
    end_run(reducer);
    later.end_run(reducer);
    state* const own = states(reducer);
    const state* const theirs = later.states(reducer);
    for (int k = 0; k < count_; ++k) own[k] = reducer.combine(own[k], theirs[k]);
  }

  template <class Vector>
  void finish(const Reducer& reducer, Vector& out) {
    auto* const results = out.fresh(count_ == 1);
    if constexpr (in_runs) {
      if (!has_states_ && !across_ && run_lanes_ != 0) return finish_run(reducer, results, run_.data(), count_);
    }
    end_run(reducer);
    finish_states(reducer, results, states(reducer), count_);
  }

 private:
  state* states(const Reducer& reducer) {
    state* const all = states_.fresh(false);
    if (!std::exchange(has_states_, true)) detail::copy_lanes(all, every_lane<state>{reducer.identity()}, count_);
    return all;
  }

  void end_run([[maybe_unused]] const Reducer& reducer) {
    if constexpr (in_runs) {
      if (run_lanes_ == 0) return;
      result* const run = run_.fresh(false);
      if (across_) *run = detail::join_halves<join>(run, run_lanes_);
      detail::accumulate_lanes(reducer, states(reducer), count_, 1, static_cast<const result*>(run));
    } else if (run_length_ != 0) {
      const auto held = [&](int v) { return detail::lanes_at(run_[v < run_length_ ? v : 0].data()); };
      detail::accumulate_lanes(reducer, states(reducer), count_, run_length_, held(0), held(1), held(2), held(3));
    }
    run_lanes_ = run_length_ = 0;
  }

  template <class T>
  INGOT_LANE_LOOP static void finish_states(const Reducer& reducer, T* __restrict out, const state* all, int count) {
    for (int k = 0; k < count; ++k) out[k] = reducer.finish(all[k]);
  }

  /// A short reduction needs no states in memory.
  template <class T>
  INGOT_LANE_LOOP static void finish_run(const Reducer& reducer, T* __restrict out, const result* run, int count) {
    for (int k = 0; k < count; ++k) {
      state only = reducer.identity();
      reducer.accumulate(only, chunk<result, 1>{{run[k]}, {true}});
      out[k] = reducer.finish(only);
    }
  }

  host_vector<state, Width> states_;
  // The last few vectors, or their join. A reducer does most of its work once for a chunk, however long.
  std::conditional_t<in_runs, host_vector<result, Width>, host_vector<Input, Width>[held_vectors]> run_;
  int count_, run_lanes_, run_length_;
  bool across_, has_states_;
};

template <bool Reversed, class Scanner, class T, class... Lanes>
[[gnu::noinline]] void scan_along(const Scanner& scanner, typename Scanner::state& carried, T* __restrict out,
                                  int count, Lanes... in) {
  typename Scanner::state running = carried;
  for (int k = 1; k <= count; ++k) {
    const int lane = Reversed ? count - k : k - 1;
    scanner.step(running, in[lane]...);
    if (k % unscaled_factors == 0 || k == count) scanner.settle(running);
    out[lane] = scanner.finish(running);
  }
  carried = running;
}

template <class Scanner, class T, class... Lanes>
INGOT_LANE_LOOP void scan_each(const Scanner& scanner, typename Scanner::state* __restrict states, T* __restrict out,
                               int count, Lanes... in) {
  for (int k = 0; k < count; ++k) {
    scanner.step(states[k], in[k]...);
    scanner.settle(states[k]);
    out[k] = scanner.finish(states[k]);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
