// The type of a formula: flat lists of steps, in which each named term stands once, however often it is used.
//
// Types cannot tell two terms of one structure apart, so they are one entry here. Only the tape knows the values.
#pragma once

#include "../core/meta.hpp"
#include "steps.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The most operations in one expression, with those of a named term counted once.
inline constexpr int max_operations = 1000;

/// Steps in postfix order. The `k`th `term_step` among them uses the term whose number is the `k`th of `Uses`.
template <class Steps, class Uses, int Operations>
struct body {};

/// Each of `Terms` is a `body` that uses only those before it.
template <class Root, class Terms, int TermOperations>
struct graph {};

/// What remains of a formula past the limit. A statement refuses it, and names no long type in doing so.
struct too_large {};

template <bool TooLarge>
constexpr bool within_limit() {
  static_assert(!TooLarge,
                "Ingot: this expression has more than 1000 operations; move part of it into elementwise, or store a "
                "term with eval");
  return !TooLarge;
}

template <class Step>
using graph_of_step = graph<body<type_list<Step>, indices<>, 0>, type_list<>, 0>;
using empty_graph = graph<body<type_list<>, indices<>, 0>, type_list<>, 0>;

/// A `body` as constant expressions see it.
struct body_facts {
  const char* steps_type;
  const int* uses;
  int use_count;
  int operations;
};

template <int... K>
inline constexpr int listed[sizeof...(K) + 1] = {K...};

template <class Body>
inline constexpr body_facts facts_of_body{};
template <class Steps, int... Uses, int Operations>
inline constexpr body_facts facts_of_body<body<Steps, indices<Uses...>, Operations>>{&type_tag<Steps>, listed<Uses...>,
                                                                                     sizeof...(Uses), Operations};

/// Where each of `Count` more terms stands once they have joined a list.
template <int Count>
struct term_places {
  int place[Count + 1]{};
  int added[Count + 1]{};  // Those that the list lacked.
  int added_count = 0;
  int added_operations = 0;

  constexpr term_places(const body_facts* const* known, int known_count, const body_facts* const* more) {
    for (int k = 0; k < Count; ++k) {
      const body_facts& term = *more[k];
      int at = 0;
      for (int u = 0; u < term.use_count; ++u) at = place[term.uses[u]] < at ? at : place[term.uses[u]] + 1;
      while (at < known_count && !agree(*known[at], term)) ++at;
      place[k] = at < known_count ? at : known_count + added_count;
      if (at < known_count) continue;
      added[added_count++] = k;
      added_operations += term.operations;
    }
  }

  constexpr bool agree(const body_facts& known, const body_facts& term) const {
    if (!same_address(known.steps_type, term.steps_type)) return false;
    for (int u = 0; u < term.use_count; ++u) {
      if (known.uses[u] != place[term.uses[u]]) return false;
    }
    return true;
  }
};

template <class Terms>
struct term_table;
template <class... Terms>
struct term_table<type_list<Terms...>> {
  static constexpr const body_facts* all[] = {&facts_of_body<Terms>..., nullptr};
};

// nvcc remembers the aliases and expressions through which a template argument was first named, and walks all of them
// again at each use. So a long graph's type is spelled out from deduced parts, with its numbers deduced from the bounds
// of arrays. Otherwise each operation would double the time to compile.
template <int N>
using number = char[N + 1];

template <class... Numbers>
struct respelled_uses;
template <std::size_t... N>
struct respelled_uses<char[N]...> {
  using type = std::integer_sequence<int, static_cast<int>(N - 1)...>;
};

template <class Steps, class Uses, class Operations, class Terms, class TermOperations>
struct respelled;
template <class... Steps, int... Uses, std::size_t N, class... Terms, std::size_t T>
struct respelled<type_list<Steps...>, indices<Uses...>, char[N], type_list<Terms...>, char[T]> {
  using type = graph<body<type_list<Steps...>, std::integer_sequence<int, Uses...>, N - 1>, type_list<Terms...>, T - 1>;
};

template <class Steps, class Uses, int Operations>
struct body_parts {};
template <class Terms, class... Parts>
struct with_bodies;
template <class... Terms, class... Steps, class... Uses, int... Operations>
struct with_bodies<type_list<Terms...>, body_parts<Steps, Uses, Operations>...> {
  using type = type_list<Terms..., body<Steps, Uses, Operations>...>;
};

/// The union of two lists of terms. Those of the first keep their numbers.
template <class Known, class More>
struct term_union;
template <class... Known, class More>
struct term_union<type_list<Known...>, More> {
  static constexpr term_places<More::size> places{term_table<type_list<Known...>>::all, sizeof...(Known),
                                                  term_table<More>::all};

  template <class Steps, int... Uses, int Operations>
  static body_parts<Steps, typename respelled_uses<number<places.place[Uses]>...>::type, Operations> renumbered(
      body<Steps, indices<Uses...>, Operations>);
  template <int... K>
  static with_bodies<type_list<Known...>, decltype(renumbered(type_at<places.added[K], More>{}))...> extended(
      indices<K...>);

  using type = typename decltype(extended(indices_below<places.added_count>{}))::type;
};

/// Two graphs side by side: the root of the result leaves the values of both.
template <class A, class B>
struct graph_pair : std::type_identity<too_large> {};
template <class... S, int... U, int N, class Terms, int T, class... MoreS, int M>
struct graph_pair<graph<body<type_list<S...>, indices<U...>, N>, Terms, T>,
                  graph<body<type_list<MoreS...>, indices<>, M>, type_list<>, 0>> {
  using type = graph<body<type_list<S..., MoreS...>, indices<U...>, N + M>, Terms, T>;
};
template <class... S, int N, class... MoreS, int First, int... U, int M, class Terms, int T>
struct graph_pair<graph<body<type_list<S...>, indices<>, N>, type_list<>, 0>,
                  graph<body<type_list<MoreS...>, indices<First, U...>, M>, Terms, T>> {
  using type = graph<body<type_list<S..., MoreS...>, indices<First, U...>, N + M>, Terms, T>;
};
template <class... S, int First, int... U, int N, class Terms, int T, class... MoreS, int Next, int... MoreU, int M,
          class MoreTerms, int MoreT>
struct graph_pair<graph<body<type_list<S...>, indices<First, U...>, N>, Terms, T>,
                  graph<body<type_list<MoreS...>, indices<Next, MoreU...>, M>, MoreTerms, MoreT>> {
  using both = term_union<Terms, MoreTerms>;
  using type = typename respelled<type_list<S..., MoreS...>,
                                  typename respelled_uses<number<First>, number<U>..., number<both::places.place[Next]>,
                                                          number<both::places.place[MoreU]>...>::type,
                                  number<N + M>, typename both::type, number<T + both::places.added_operations>>::type;
};

template <class... Graphs>
struct graphs_together : std::type_identity<empty_graph> {};
template <class Graph>
struct graphs_together<Graph> : std::type_identity<Graph> {};
template <class A, class B>
struct graphs_together<A, B> : graph_pair<A, B> {};
template <class A, class B, class... Rest>
struct graphs_together<A, B, Rest...> : graphs_together<typename graph_pair<A, B>::type, Rest...> {};

template <bool Past, class Root, class Terms, int T>
struct unless_past : std::type_identity<too_large> {};
template <class Root, class Terms, int T>
struct unless_past<false, Root, Terms, T> {
  using type = graph<Root, Terms, T>;
};

/// A step on top of the values that a graph leaves.
template <class Step, class Graph>
struct graph_then : std::type_identity<too_large> {};
template <class Step, class... S, class Uses, int N, class Terms, int T>
struct graph_then<Step, graph<body<type_list<S...>, Uses, N>, Terms, T>> {
  using type =
      typename unless_past<(N + T >= max_operations), body<type_list<S..., Step>, Uses, N + 1>, Terms, T>::type;
};

/// One use of a graph as a named term.
template <class Graph>
struct graph_as_term : std::type_identity<too_large> {};
template <class Steps, class Uses, int N, class... Terms, int T>
struct graph_as_term<graph<body<Steps, Uses, N>, type_list<Terms...>, T>> {
  using type =
      graph<body<type_list<term_step>, indices<sizeof...(Terms)>, 0>, type_list<Terms..., body<Steps, Uses, N>>, T + N>;
};

/// Every template that names a graph costs time in proportion to it. So an operation on a long one is worked out with a
/// hole in its place, into which it is then grafted.
template <class Graph>
inline constexpr bool is_long = true;
template <class Steps, class Uses, int N, class Terms, int T>
inline constexpr bool is_long<graph<body<Steps, Uses, N>, Terms, T>> = N + 3 * T >= 48;

struct hole_step;
using hole = graph_of_step<hole_step>;

template <>
struct graph_as_term<hole> : std::type_identity<hole> {};

/// `SoFar`, and then some steps with each hole among them filled by the next of `Fillings`.
template <class SoFar, class Steps, class... Fillings>
struct graft {
  using type = SoFar;
};
template <class SoFar, class Step, class... Rest, class... Fillings>
struct graft<SoFar, type_list<Step, Rest...>, Fillings...>
    : graft<typename std::conditional_t<Step::facts.arity == 0, graph_pair<SoFar, graph_of_step<Step>>,
                                        graph_then<Step, SoFar>>::type,
            type_list<Rest...>, Fillings...> {};
template <class SoFar, class... Rest, class Next, class... Fillings>
struct graft<SoFar, type_list<hole_step, Rest...>, Next, Fillings...>
    : graft<typename graph_pair<SoFar, Next>::type, type_list<Rest...>, Fillings...> {};
template <class... Rest, class Next, class... Fillings>
struct graft<empty_graph, type_list<hole_step, Rest...>, Next, Fillings...>
    : graft<Next, type_list<Rest...>, Fillings...> {};

template <class Graph>
inline constexpr bool has_terms = true;
template <class... Steps, int N>
inline constexpr bool has_terms<graph<body<type_list<Steps...>, indices<>, N>, type_list<>, 0>> =
    (std::is_same_v<Steps, hole_step> || ...);

}  // namespace ingot::inline INGOT_ABI::detail
