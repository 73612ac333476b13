// Gathers the sections of a user's statement, in each of its forms.
#pragma once

#include "compiled.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Backend, class Graph, int Node, class Store, int... Parts>
constexpr compiled_statement::getter in_parts(indices<Parts...>) {
  return &compiled<Backend,
                   statement_type<Graph, Node, Backend::on_device, std::conditional_t<Parts >= 0, Store, void>...>>;
}

/// The size of the elements that go to the only destination of some stores, or 0 if there are more.
template <class... Stores>
inline constexpr int only_element_bytes = 0;
template <int N, mask_list Short, class T>
inline constexpr int only_element_bytes<store_step<N, Short, T>> = sizeof(T);

template <int N, mask_list Short, class T>
store_step<N, 0, T> store_of_part(store_step<N, Short, T>);

/// The section that writes the stored term `Node`, or for -1 the roots, to `Stores`.
template <class Backend, class Graph, int Roots, form_kind Form, int Node, class... Stores>
constexpr compiled_section compiled_section_of() {
  using own = section_of<Graph, Roots, Form, Node, only_element_bytes<Stores...>>;
  constexpr int roots = Node < 0 ? -1 : stored_roots;
  if constexpr (own::stack.parts != 0) {
    return {
        detail::in_parts<Backend, typename own::rewritten::type, roots, decltype(detail::store_of_part(Stores{}))...>(
            indices_below<own::stack.parts>{}),
        own::stack};
  } else if constexpr (stored_terms_of<Graph, Roots, Form>.count != 0) {
    return {&compiled<Backend, statement_type<typename own::rewritten::type, roots, Backend::on_device, Stores...>>,
            {}};
  } else {
    return {&compiled<Backend, statement_type<Graph, -1, Backend::on_device, Stores...>>, {}};
  }
}

/// The tables by which the run finds the stored terms of a form.
template <int Size>
struct form_tables {
  formula_node nodes[Size]{};
  int stored_nodes[Size]{};

  constexpr form_tables(const structure<Size>& from, const bool* stored) {
    for (int n = 0, sections = 0; n < from.node_count; ++n) {
      const step_facts& step = from.step_of(n);
      bool holds = false;
      for (int k = 0; k < step.arity && step.kind != step_kind::segments; ++k)
        holds = holds || nodes[from.arg_of(n, k)].arity != 0 || stored[from.arg_of(n, k)];
      nodes[n] = {from.nodes[n].first_arg, holds ? step.arity : 0, step.kind == step_kind::term,
                  stored[n] ? sections : -1};
      if (stored[n]) stored_nodes[sections++] = n;
    }
  }
};

template <class Backend, class Graph, int Roots, form_kind Form,
          class = indices_below<stored_terms_of<Graph, Roots, Form>.count>>
struct stored_sections;
template <class Backend, class Graph, int Roots, form_kind Form, int... K>
struct stored_sections<Backend, Graph, Roots, Form, indices<K...>> {
  using structure = structure_of<Graph>;
  static constexpr form_tables tables{structure::table, stored_terms_of<Graph, Roots, Form>.stored};

  template <class T, std::size_t N>
  static store_step<N - 1, 0, T> respelled_store(T*, char (*)[N]);
  template <int Node>
  using store = decltype(respelled_store(static_cast<type_of_node<structure, Node>*>(nullptr),
                                         static_cast<number<structure::template node<Node>.rank>*>(nullptr)));

  static constexpr compiled_section all[] = {
      detail::compiled_section_of<Backend, Graph, Roots, Form, tables.stored_nodes[K],
                                  store<tables.stored_nodes[K]>>()...};
};

template <class Backend, class Graph, form_kind Form, class... Stores>
constexpr compiled_form compiled_form_of() {
  constexpr int roots = sizeof...(Stores);
  compiled_form made{detail::compiled_section_of<Backend, Graph, roots, Form, -1, Stores...>()};
  if constexpr (stored_terms_of<Graph, roots, Form>.count != 0) {
    made.sections = stored_sections<Backend, Graph, roots, Form>::all;
    made.nodes = stored_sections<Backend, Graph, roots, Form>::tables.nodes;
  }
  return made;
}

/// All that a run needs to write the roots of `Graph` to `Stores`.
template <class Backend, class Graph, class... Stores>
const compiled_formula& compiled_for() {
  static constexpr output_facts outputs[] = {
      {Stores::rank, Stores::short_extents, Stores::count, Stores::sizes, false}...};
  static launch_cache cache;
  static constexpr compiled_formula code = [] {
    constexpr const auto& steps = structure_of<Graph>::table;
    constexpr int roots = sizeof...(Stores);
    constexpr form_kind lean = form_kind::lean;
    constexpr bool has_full = !builds_quickly<Backend> &&
                              stored_terms_of<Graph, roots, form_kind::full> != stored_terms_of<Graph, roots, lean>;
    compiled_formula made{outputs,
                          roots,
                          steps.may_repeat,
                          steps.reduces,
                          &Backend::calls,
                          &cache,
                          detail::compiled_form_of<Backend, Graph, lean, Stores...>()};
    if constexpr (has_full) made.full = detail::compiled_form_of<Backend, Graph, form_kind::full, Stores...>();
    if constexpr (has_full || stored_terms_of<Graph, roots, lean>.count != 0) {
      made.node_args = structure_of<Graph>::table.args;
      made.root_nodes = structure_of<Graph>::table.roots;
      made.add_stored_terms = &add_stored_terms;
    }
    return made;
  }();
  return code;
}

}  // namespace ingot::inline INGOT_ABI::detail
