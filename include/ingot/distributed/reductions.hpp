// Reductions over axis 0 of a distributed operand.
//
//   var(u)    each rank that has rows folds them into a state (count, mean, squares), and stores that as words
//             the ranks gather each other's words
//             each combines the states in the order of the ranks, and finishes
//
// So any reducer is right on uneven and empty shares, and every rank has the same bits. With many results, each rank
// combines only a share of them, from an all-to-all, and the ranks gather those. The bits are the same either way.
#pragma once

#include <cuda/std/tuple>

#include "gathered.hpp"

namespace ingot::inline INGOT_ABI::detail {

using state_word = std::int64_t;

template <int K>
struct word_number : std::type_identity<state_word> {};

template <class State, class = indices_below<words_for(sizeof(State))>>
struct state_words;
template <class State, int... K>
struct state_words<State, indices<K...>> {
  static constexpr int count = sizeof...(K);
  using type = std::conditional_t<count == 1, state_word, cuda::std::tuple<typename word_number<K>::type...>>;
  template <int Rank>
  using store = store_step<Rank, 0, typename word_number<K>::type...>;

  static INGOT_INLINE type of(const State& state) {
    state_word words[count]{};
    std::memcpy(words, static_cast<const void*>(&state), sizeof(State));
    return type(words[K]...);
  }
};

/// A reducer that ends with its state.
template <class Reducer>
struct partial_reducer {
  using state = typename Reducer::state;
  using value_type = typename state_words<state>::type;
  static constexpr const char* name = Reducer::name;
  static constexpr bool selects = requires { requires Reducer::selects; };

  Reducer whole;

  INGOT_INLINE state identity() const { return whole.identity(); }
  template <class From, int C>
  INGOT_INLINE void accumulate(state& s, const chunk<From, C>& values) const {
    whole.accumulate(s, values);
  }
  INGOT_INLINE state combine(const state& a, const state& b) const { return whole.combine(a, b); }
  INGOT_INLINE value_type finish(const state& s) const { return state_words<state>::of(s); }

  template <class Target>
  auto lowered(Target& target) const {
    return partial_reducer<decltype(detail::lowered_for(target, whole))>{detail::lowered_for(target, whole)};
  }
  bool operator==(const partial_reducer&) const = default;
};

/// One result, from words that lie by rank, then by word, then by result.
template <class Reducer>
struct combine_states_op {
  using state = typename Reducer::state;

  Reducer whole;
  int ranks;

  INGOT_INLINE auto operator()(const location<3>& words, index_t result) const {
    state total = load(words, 0, result);
    for (int rank = 1; rank < ranks; ++rank) total = whole.combine(total, load(words, rank, result));
    return whole.finish(total);
  }

  template <class Target>
  auto lowered(Target& target) const {
    return combine_states_op<decltype(detail::lowered_for(target, whole))>{detail::lowered_for(target, whole), ranks};
  }
  bool operator==(const combine_states_op&) const = default;

 private:
  static INGOT_INLINE state load(const location<3>& all, int rank, index_t result) {
    state_word words[state_words<state>::count];
    INGOT_UNROLL
    for (int k = 0; k < state_words<state>::count; ++k)
      words[k] =
          detail::load_one<state_word>(all.first + rank * all.stride[0] + k * all.stride[1] + result * all.stride[2]);
    alignas(state) unsigned char bytes[sizeof(state)];  // The user's own type may have no default constructor.
    std::memcpy(bytes, words, sizeof(state));
    return *reinterpret_cast<const state*>(bytes);
  }
};

/// A rank would gather no more bytes of states than this.
inline constexpr index_t most_gathered_states = index_t{256} << 10;

/// Gives each rank its share of the results in every rank's states. `own` lie by word and then by result, and `shared`
/// by rank, by word and by result.
inline void trade_states(const operand_rows& rows, const strided<state_word, 3>& own,
                         const strided<state_word, 3>& shared) {
  rank_group& group = rows.group();
  const auto part = [](const strided<state_word, 3>& all, index_t rank, index_t word, row_range results) {
    state_word* first = all.data + (rank * all.extents[1] + word) * all.extents[2] + results.begin;
    return message{all.owner.get(), reinterpret_cast<char*>(first),
                   static_cast<std::size_t>(results.count()) * sizeof(state_word)};
  };
  std::vector<parcel> parcels;
  for (int peer = 0, place = 0; peer < group.size; place += rows.takes_part(peer++) ? 1 : 0) {
    const row_range theirs = group.share(own.extents[2], peer);
    for (index_t word = 0; word < own.extents[1]; ++word) {
      const message out = rows.takes_part(group.rank) ? part(own, 0, word, theirs) : message{};
      const message in = rows.takes_part(peer) ? part(shared, place, word, {0, shared.extents[2]}) : message{};
      if (peer == group.rank) {
        if (in.bytes != 0) copy_bytes(*in.memory, in.data, *out.memory, out.data, in.bytes);
        continue;
      }
      if (out.bytes != 0) parcels.push_back({out, peer, false});
      if (in.bytes != 0) parcels.push_back({in, peer, true});
    }
  }
  group.trade("a distributed reduction", parcels);
}

/// `Op` is a reducer, with whatever keeps its function alive.
template <unsigned Axes, class Place, class Op>
struct reduce_rows {
  using reducer = typename operation_in<Op>::type;
  using words = state_words<typename reducer::state>;

  Op kept;

  const reducer& whole() const {
    if constexpr (operation_in<Op>::keepers != 0) {
      return kept.op;
    } else {
      return kept;
    }
  }

  template <class Node, class T, int N>
  void operator()(const Node& operand, const strided<T, N>& result, collective_run& run) const {
    constexpr int rank = Node::rank - std::popcount(Axes);
    const auto extents = detail::extents_among<~Axes>(operand.extents());
    const auto strides = detail::row_major_strides(extents);
    const index_t count = extents.elements();
    const index_t word_bytes = count * index_t{sizeof(state_word)}, part_bytes = words::count * word_bytes;
    const auto fold = [&](slice own, result_place place, part_visitor visit) {
      destination to[words::count];
      for (int k = 0; k < words::count; ++k)
        to[k] = {place.memory, place.address(k * word_bytes), extents.data(), strides.data(), sizeof(state_word), true};
      detail::visit_statement<Place, typename words::template store<rank>>(
          detail::make_local_reduction<Axes>(partial_reducer<reducer>{whole()}, detail::node_rows(operand, own)), to,
          visit);
    };
    const operand_rows rows(operand.values.words, Node::rank, operand.extents().data(),
                            {reducer::name, &type_tag<decltype(fold)>, false, fold}, run, result.device());
    if (count == 0) return;
    index_t parts = 0;
    for (int r = 0; r < rows.ranks(); ++r) parts += rows.takes_part(r) ? 1 : 0;
    if (parts > 1 && parts * part_bytes > most_gathered_states)
      return combine_shares(rows, parts, result.reshaped(shape{count}), run.dry);
    strided<state_word, 3> states;
    const auto room = [&](index_t) { return (states = room_for(parts, count, result.device(), run.dry)).owner.get(); };
    rows.gather(room, [&](row_range) { return part_bytes; });
    combine(states, result.reshaped(shape{count}), run.dry);
  }

 private:
  static strided<state_word, 3> room_for(index_t ranks, index_t results, int device, dry_run* dry) {
    const shape<3> layout(ranks, words::count, results);
    const std::size_t bytes = strided<state_word, 3>::bytes_for(layout);
    return strided<state_word, 3>::over(dry != nullptr ? dry->imaginary(bytes, device) : allocate(bytes, device),
                                        layout);
  }

  template <class T>
  void combine(const strided<state_word, 3>& states, const strided<T, 1>& result, dry_run* dry) const {
    const combine_states_op<reducer> op{whole(), static_cast<int>(states.extents[0])};
    const destination to = destination::of(result);
    detail::visit_statement<Place, store_step<1, 0, T>>(
        detail::make_apply<T>(reducer::name, op, detail::location_of(detail::as_view_in<Place>(states)),
                              index_node<1, 1>(result.extents)),
        &to, [&](const local_statement& own) { run_compiled(own.code, result.device(), dry, own.tapes, own.to); });
  }

  /// `parts` ranks have states.
  template <class T>
  void combine_shares(const operand_rows& rows, index_t parts, const strided<T, 1>& result, dry_run* dry) const {
    rank_group& group = rows.group();
    const index_t count = result.extents[0];
    const row_range share = group.share(count, group.rank);
    strided<state_word, 3> own, shared;
    const auto fold = [&] {
      own = room_for(rows.takes_part(group.rank) ? 1 : 0, count, result.device(), dry);
      shared = room_for(parts, share.count(), result.device(), dry);
      rows.compute({own.owner.get()});
    };
    rows.share("all-to-all", parts * words::count * count * index_t{sizeof(state_word)}, fold,
               [&] { trade_states(rows, own, shared); });

    std::vector<std::size_t> bounds;
    for (int r = 0; r <= group.size; ++r)
      bounds.push_back(static_cast<std::size_t>(share_start(count, r, group.size)) * sizeof(T));
    const auto own_results = result.through(detail::index_map(result.extents, slice(share.begin, share.end)));
    rows.share(
        "gather", static_cast<index_t>(bounds.back()), [&] { combine(shared, own_results, dry); },
        [&] { group.all_gather({result.owner.get(), reinterpret_cast<char*>(result.data), bounds.back()}, bounds); });
  }
};

/// The node of such a reduction.
template <unsigned Axes, class Place, class Op, class Arg>
auto reduce_across(const Op& op, Arg arg) {
  using reducer = typename operation_in<Op>::type;
  using value = typename reducer::value_type;
  const auto extents = detail::extents_among<~Axes>(arg.extents());
  const auto leaf = [&](const auto& shaped) {
    return detail::deferred_leaf<compute_t<value>, Place>(detail::owned_node(std::move(arg)), shaped,
                                                          reduce_rows<Axes, Place, Op>{op});
  };
  if constexpr (pins_bits<reducer, typename Arg::value_type> && is_floating<value>) {
    // The maximum of one value tells the statement that its terms must have the bits that the reduction saw.
    shape<extents.rank + 1> single;
    for (int a = 0; a < single.rank; ++a) single[a] = a == 0 ? 1 : extents[a - 1];
    return detail::undated(detail::make_local_reduction<1>(fold_reducer<value, extreme_join<true>>{}, leaf(single)));
  } else {
    return detail::undated(detail::make_apply<value>(reducer::name, same_value_op{}, leaf(extents)));
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
