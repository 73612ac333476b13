// Tells from a statement's types whether it is a *rule*: one `elementwise` of arrays, scalars and stencils of arrays.
#pragma once

#include "operand.hpp"
#include "plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An operand that is an array, plain or under `stencil`.
template <class T, int N, int R = 0, border_modes Modes = border_modes::none, bool Stencil = false>
struct field_operand {
  using element = T;
  static constexpr bool known = true, is_field = true, is_stencil = Stencil;
  static constexpr int rank = N, radius = R;
  static constexpr border_modes modes = Modes;
  static constexpr int ring = Modes == border_modes::none ? R : 0;  // The cells around the result's, which are held.
};

/// A host scalar, or an array of rank 0.
template <class T, bool InMemory>
struct single_operand {
  using element = T;
  static constexpr bool known = true, is_field = false, is_stencil = false, in_memory = InMemory;
  static constexpr int rank = 0, radius = 0, ring = 0;
  static constexpr border_modes modes = border_modes::none;
};

struct other_operand {
  static constexpr bool known = false;
};

/// By an operand's last step.
template <class Step>
struct operand_ending : std::type_identity<other_operand> {};
template <class T, int N>
struct operand_ending<leaf_step<T, N>> : std::conditional<N == 0, single_operand<T, true>, field_operand<T, N>> {};
template <class T, int N>
struct operand_ending<dense_leaf_step<T, N>> : operand_ending<leaf_step<T, N>> {};
template <class T>
struct operand_ending<constant_step<T>> : std::type_identity<single_operand<T, false>> {};
template <class T, int N, int R, border_modes Modes, class Reader, int Arity>
struct operand_ending<apply_step<stencil_op<T, N, R, Modes>, Reader, Arity, false>>
    : std::type_identity<field_operand<T, N, R, Modes, true>> {};

template <class Body>
struct last_step;
template <class Steps, class Uses, int Operations>
struct last_step<body<Steps, Uses, Operations>> : list_element<Steps::size - 1, Steps> {};

/// The mode at one end of an axis of the grid, which always has three.
template <class Operand>
INGOT_FN constexpr bool has_mode(int axis, int end, border mode) {
  const int own = axis - (3 - Operand::rank);
  return Operand::radius > 0 && Operand::modes != border_modes::none && own >= 0 &&
         mode_at(Operand::modes, own, end) == mode;
}

template <class Function, class Result, int Outputs, int Rank, class... Operands>
struct rule_type {
  using function = Function;
  using result = Result;
  using all = indices_below<sizeof...(Operands)>;
  template <int K>
  using operand = type_at<K, type_list<Operands...>>;
  template <template <class> class Part>
  using each = record<Part<Operands>...>;

  static constexpr int outputs = Outputs, rank = Rank;
  static constexpr int radius = largest(0, Operands::radius...), ring = largest(0, Operands::ring...);
  static constexpr rule_facts facts{
      Rank, radius,
      (0 + ... + (Operands::is_field ? static_cast<int>(divide_up(sizeof(typename Operands::element), 4)) : 0)),
      (0 + ... + (Operands::radius > 0 ? int{sizeof(typename Operands::element)} : 0)),
      (0 + ... + (Operands::radius * int{sizeof(typename Operands::element)}))};

  static INGOT_FN constexpr bool wraps(int axis) {
    return ((detail::has_mode<Operands>(axis, 0, border::wrap) || detail::has_mode<Operands>(axis, 1, border::wrap)) ||
            ...);
  }

  /// A tile goes on past a periodic end with the cells of the other, so every stencil must agree that it is one.
  static constexpr bool wraps_alike = [] {
    bool alike = true;
    for (int end = 0; end < 6; ++end) {
      alike = alike && (!wraps(end / 2) ||
                        ((Operands::radius == 0 || detail::has_mode<Operands>(end / 2, end % 2, border::wrap)) && ...));
    }
    return alike;
  }();

  static constexpr bool mirrors(int axis) {
    const auto at = [=](int end) {
      return ((detail::has_mode<Operands>(axis, end, border::reflect) ||
               detail::has_mode<Operands>(axis, end, border::symmetric)) ||
              ...);
    };
    return at(0) || at(1);
  }
};

/// `type` is a `rule_type`, or void.
template <class Function, class Result, class Destinations, class... Operands>
struct rule_on : std::type_identity<void> {};
template <class Function, class Result, class... D, class... Operands>
  requires((Operands::known && ...) && sizeof...(D) <= sizeof...(Operands) && parts_of<Result>::size == sizeof...(D))
struct rule_on<Function, Result, type_list<D...>, Operands...> {
  static constexpr int rank = largest(rank_of<D>...);

  template <int... K>
  static constexpr bool starts_with_outputs(indices<K...>) {
    using list = type_list<Operands...>;
    return ((type_at<K, list>::rank == rank && rank_of<D> == rank &&
             std::is_same_v<typename type_at<K, list>::element, value_of<D>>) &&
            ...);
  }

  static constexpr bool fits = rank >= 1 && rank <= 3 && starts_with_outputs(indices_below<sizeof...(D)>{}) &&
                               ((Operands::is_stencil ? Operands::rank == rank : Operands::rank <= rank) && ...);
  using type = std::conditional_t<fits, rule_type<Function, Result, sizeof...(D), rank, Operands...>, void>;
};

template <class Root, class Graph, class Destinations>
struct rule_ending : std::type_identity<void> {};
template <class Function, class Result, class T, int Arity, class... Steps, int... Uses, int N, class Terms, int M,
          class Destinations>
struct rule_ending<apply_step<user_op<Function, Result>, T, Arity, false>,
                   graph<body<type_list<Steps...>, indices<Uses...>, N>, Terms, M>, Destinations> {
  /// Where each operand ends among the steps, and which term it is, if it has a name.
  struct place {
    int step, term;
  };
  static constexpr auto places = [] {
    constexpr int arity[] = {(std::is_same_v<Steps, term_step> ? -1 : Steps::facts.arity)...};
    std::array<place, sizeof...(Steps)> stack{};
    for (int s = 0, height = 0, use = 0; s + 1 < int{sizeof...(Steps)}; ++s) {
      height -= largest(arity[s], 0);
      stack.data()[height++] = {s, arity[s] < 0 ? listed<Uses...>[use++] : -1};
    }
    return stack;
  }();

  template <int Step, int Term>
  struct ending : operand_ending<typename last_step<type_at<Term, Terms>>::type> {};
  template <int Step>
  struct ending<Step, -1> : operand_ending<type_at<Step, type_list<Steps...>>> {};

  template <std::size_t... K>
  static rule_on<Function, Result, Destinations, typename ending<places[K].step, places[K].term>::type...> on(
      std::index_sequence<K...>);
  using type = typename decltype(on(std::make_index_sequence<Arity>{}))::type;
};

template <class Graph, class Destinations>
struct rule_in : std::type_identity<void> {};
template <class Root, class Terms, int M, class Destinations>
struct rule_in<graph<Root, Terms, M>, Destinations>
    : rule_ending<typename last_step<Root>::type, graph<Root, Terms, M>, Destinations> {};

template <class Destinations, class... X>
struct rule_of : std::type_identity<void> {};
template <class Destinations, expression X>
struct rule_of<Destinations, X> : rule_in<typename X::node_type::graph, Destinations> {};

}  // namespace ingot::inline INGOT_ABI::detail
