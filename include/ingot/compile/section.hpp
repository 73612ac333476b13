// A *section* is what one statement computes of a formula: a stored term, or the outputs. Its graph is a rewrite of the
// formula's, which the ordinary path then compiles, so equal sections of different formulas share their kernels.
//
//   auto s = sqrt(heavy(p));                      // stored
//   y = stack(a, b) * s(i + 1) - s(i);            // becomes two outputs, which share their terms:
//                                                 // part<0>(a) * stored(i + 1) - stored(i), and the same of b
#pragma once

#include "storing.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// In place of a stored term. `Id` keeps those of one type apart, and with them the terms that read them.
template <class T, int N, unsigned Varying, int Id>
struct stored_step {
  using element = T;
  using type = T;
  static constexpr step_facts facts{.kind = step_kind::leaf,
                                    .rank = N,
                                    .axes = Varying,
                                    .value_bytes = sizeof(T),
                                    .element_bytes = sizeof(T),
                                    .row_major = true,
                                    .is_stored = true};
};

/// In place of a stack, in the output for its part `K`. Its operand is that part.
template <int N, unsigned Varying, int K>
struct stack_part_step {
  static constexpr step_facts facts{.kind = step_kind::view,
                                    .arity = 1,
                                    .rank = N,
                                    .axes = Varying,
                                    .follows = 0x8040201008040201U,
                                    .whole = low_bits(N),
                                    .part = K};
};

/// A named term that has a value of its own in the output for part `K`.
template <int K>
struct part_term_step {
  static constexpr step_facts facts{step_kind::term, 1};
};

/// Under arithmetic, the code of a section stands once for each part.
inline constexpr int most_parts = 8, most_stacked_steps = 1000;

/// That of a section. Three or more wide parts along the last axis stay together, since
/// their outputs would each write every sector, which costs the L2 cache more than choosing a part costs the threads.
template <int Size>
constexpr stacking find_stacking(const structure<Size>& from, const bool* stored, int root, int element_bytes) {
  stacking found[Size]{};
  detail::trace_stacks(from, stored, root, found);
  const stacking own = found[root];
  const bool repeats_much = own.parts > most_parts || from.nodes[root].tree_reductions != 0 || from.nodes[root].scans;
  if (repeats_much && !from.step_of(from.under_terms(root)).stacks) return {};
  return own.axis == 0 && own.parts > 2 && element_bytes >= 8 ? stacking{} : own;
}

/// One step of a section's graph.
struct section_step {
  enum class kind : std::uint8_t { same, stored, part, part_term };

  kind what = kind::same;
  int source = 0;  // The number of the formula's step that it is; or the node that it stands for.
  int number = 0;
};

struct section_body {
  int first_step = 0, step_count = 0, first_use = 0, use_count = 0;
};

/// The bodies of a section's graph, of which the last is the root's.
template <int Room>
struct section_bodies {
  section_step steps[Room]{};
  int uses[Room]{};
  section_body bodies[Room]{};
  int step_count = 0, use_count = 0, body_count = 0;
};

/// Writes those. It walks with a stack of its own, since compilers allow constant expressions little depth.
template <int Size, int Room>
class section_writer {
 public:
  /// `own` is the stored term that the section computes, or -1.
  constexpr section_writer(const structure<Size>& from, const bool* stored, int own, stacking stack)
      : from_(from), stored_(stored), own_(own), stack_(stack) {}

  /// If there are more steps than `Room`, only their count is of use.
  constexpr section_bodies<Room> write(const int* roots, int count) {
    const int top = stack_.parts == 0 ? as_it_is : stack_.axis;
    for (int r = 0; r < count; ++r) reached_[roots[r]] |= 1U << top;
    for (int n = from_.node_count - 1; n >= 0; --n) {
      for (int way = 0; way <= uncut && reached_[n] != 0; ++way) {
        if (has_bit(reached_[n], way)) reach_operands(n, way);
      }
    }
    for (int n = 0; n < from_.node_count; ++n) {
      first_body_[n] = out_.body_count;
      for (int way = 0; way <= uncut && from_.step_of(n).kind == step_kind::term; ++way) {
        for (int part = 0; has_bit(reached_[n], way) && part < copies(way); ++part) {
          add_tree(from_.arg_of(n), way, part);
          end_body();
        }
      }
    }
    for (int r = 0; r < count; ++r) {
      for (int part = 0; part < copies(top); ++part) add_tree(roots[r], top, part);
    }
    end_body();
    return out_;
  }

 private:
  // A *way* to reach a node: with one of its axes at a part, with none, or under segments, whose readers store nothing.
  static constexpr int as_it_is = max_rank, uncut = max_rank + 1;

  struct visit {
    int node = 0, way = 0, next = 0;
  };

  constexpr int copies(int way) const { return way < as_it_is ? stack_.parts : 1; }
  constexpr bool is_read(int n, int way) const { return stored_[n] && n != own_ && way != uncut; }
  constexpr bool is_picked(int n, int way) const {
    if (way >= as_it_is || !from_.step_of(n).stacks) return false;
    const stacking own = detail::stacking_at(from_, n);
    return own.axis == way && own.parts == stack_.parts;
  }

  constexpr int way_below(int n, int k, int way) const {
    const step_facts& step = from_.step_of(n);
    if (step.kind == step_kind::segments) return uncut;
    if (way >= as_it_is) return way;
    if (step.kind == step_kind::reduce || step.kind == step_kind::scan) return as_it_is;
    const structure_node& operand = from_.nodes[from_.arg_of(n, k)];
    if (step.kind == step_kind::view || (step.kind == step_kind::gather && k == 0))
      way = same_axis_below(step, operand.rank, way);
    return way >= 0 && way < operand.rank && has_bit(operand.varying, operand.rank - 1 - way) ? way : as_it_is;
  }

  constexpr void reach_operands(int n, int way) {
    for (int k = 0; k < from_.step_of(n).arity && !is_read(n, way); ++k) {
      if (is_picked(n, way)) {
        reached_[from_.arg_of(from_.arg_of(n, k))] |= 1U << as_it_is;
      } else {
        reached_[from_.arg_of(n, k)] |= 1U << way_below(n, k, way);
      }
    }
  }

  constexpr void add(section_step step) {
    if (out_.step_count < Room) out_.steps[out_.step_count] = step;
    ++out_.step_count;
  }

  constexpr void end_body() {
    if (out_.step_count > Room) return;
    open_.step_count = out_.step_count - open_.first_step;
    open_.use_count = out_.use_count - open_.first_use;
    out_.bodies[out_.body_count++] = open_;
    open_ = {.first_step = out_.step_count, .first_use = out_.use_count};
  }

  constexpr void add_term(int n, int way, int part) {
    int body = first_body_[n] + (way < as_it_is ? part : 0);
    for (int earlier = 0; earlier < way; ++earlier) body += has_bit(reached_[n], earlier) ? copies(earlier) : 0;
    if (out_.step_count < Room) out_.uses[out_.use_count++] = body;
    add(way < as_it_is ? section_step{section_step::kind::part_term, 0, part}
                       : section_step{section_step::kind::same, from_.nodes[n].step});
  }

  constexpr void add_tree(int root, int way, int part) {
    int height = 0;
    path_[height++] = {root, way};
    while (height > 0) {
      visit& at = path_[height - 1];
      const int n = at.node;
      if (is_read(n, at.way)) {
        if (ids_[n] == 0) ids_[n] = ++id_count_;
        add({section_step::kind::stored, n, ids_[n]});
      } else if (from_.step_of(n).kind == step_kind::term) {
        add_term(n, at.way, part);
      } else if (is_picked(n, at.way)) {
        const int source = from_.arg_of(from_.arg_of(n, part));
        if (at.next++ == 0) {
          path_[height++] = {source, as_it_is};
          continue;
        }
        add({section_step::kind::part, source, part});
      } else if (const int k = at.next++; k < from_.step_of(n).arity) {
        path_[height++] = {from_.arg_of(n, k), way_below(n, k, at.way)};
        continue;
      } else {
        add({section_step::kind::same, from_.nodes[n].step});
      }
      --height;
    }
  }

  const structure<Size>& from_;
  const bool* stored_;
  int own_;
  stacking stack_;
  section_bodies<Room> out_;
  section_body open_;
  unsigned reached_[Size]{};
  int first_body_[Size]{}, ids_[Size]{};
  visit path_[Size]{};
  int id_count_ = 0;
};

template <int Size>
constexpr auto write_section(const structure<Size>& from, const bool* stored, int own, int roots, stacking stack) {
  return section_writer<Size, 2 * Size + most_stacked_steps>(from, stored, own, stack)
      .write(own < 0 ? from.roots : &own, roots);
}

// The types are spelled out, for the reason that graph.hpp gives.
template <section_step::kind Kind, class T, class Rank, class Varying, class Number>
struct new_step;
template <class T, std::size_t N, std::size_t Varying, std::size_t Id>
struct new_step<section_step::kind::stored, T, char[N], char[Varying], char[Id]> {
  using type = stored_step<T, N - 1, Varying - 1, Id - 1>;
};
template <class T, std::size_t N, std::size_t Varying, std::size_t K>
struct new_step<section_step::kind::part, T, char[N], char[Varying], char[K]> {
  using type = stack_part_step<N - 1, Varying - 1, K - 1>;
};
template <class T, class Rank, class Varying, std::size_t K>
struct new_step<section_step::kind::part_term, T, Rank, Varying, char[K]> {
  using type = part_term_step<K - 1>;
};

template <class Structure, int Node>
using type_of_node = typename Structure::template step<Structure::template node<Node>.type_step>::type::type;

template <class Structure, section_step::kind Kind, int Source, int Number>
struct step_in_section : new_step<Kind, type_of_node<Structure, Source>, number<Structure::template node<Source>.rank>,
                                  number<static_cast<int>(Structure::template node<Source>.varying)>, number<Number>> {
};
template <class Structure, int Source, int Number>
struct step_in_section<Structure, section_step::kind::same, Source, Number> : Structure::template step<Source> {};

template <class Steps, class Uses>
struct respelled_body;
template <class... Steps, int... Uses>
struct respelled_body<type_list<Steps...>, indices<Uses...>> {
  using type = body<type_list<Steps...>, std::integer_sequence<int, Uses...>, 0>;
};
template <class Root, class... Terms>
struct respelled_graph {
  using type = graph<Root, type_list<Terms...>, 0>;
};

/// The section of a formula with some `Roots` that computes the stored term `Node`, or for -1 the roots. If it has one
/// destination, whose elements have `Bytes`, it may be an output for each part of a stack.
template <class Graph, int Roots, form_kind Form, int Node, int Bytes>
struct section_of {
  using structure = structure_of<Graph>;
  static constexpr const auto& table = structure::table;
  static constexpr const bool* stored = stored_terms_of<Graph, Roots, Form>.stored;
  static constexpr int root = Node < 0 ? table.roots[0] : Node, roots = Node < 0 ? Roots : 1;

  static constexpr stacking stack = [] {
    const stacking found = Bytes == 0 ? stacking{} : detail::find_stacking(table, stored, root, Bytes);
    if (found.parts == 0 || table.step_of(table.under_terms(root)).stacks) return found;
    return detail::write_section(table, stored, Node, roots, found).step_count <= most_stacked_steps ? found
                                                                                                     : stacking{};
  }();

  /// A member of its own, so that a formula which stays as it is does not pay for it.
  struct rewritten {
    static constexpr auto all = detail::write_section(table, stored, Node, roots, stack);

    template <int Number>
    static constexpr excerpt<section_step> steps{all.steps, Number};
    template <int Number>
    static constexpr excerpt<int> uses{all.uses, Number};
    template <int Number>
    static constexpr excerpt<section_body> bodies{all.bodies, Number};
    template <int K>
    static constexpr section_step step_at = steps<K / excerpt_size>[K];
    template <int K>
    static constexpr int use_at = uses<K / excerpt_size>[K];
    template <int B>
    static constexpr section_body own = bodies<B / excerpt_size>[B];

    template <int B, class = indices_below<own<B>.step_count>, class = indices_below<own<B>.use_count>>
    struct body_at;
    template <int B, int... S, int... U>
    struct body_at<B, indices<S...>, indices<U...>>
        : respelled_body<type_list<typename step_in_section<structure, step_at<own<B>.first_step + S>.what,
                                                            step_at<own<B>.first_step + S>.source,
                                                            step_at<own<B>.first_step + S>.number>::type...>,
                         typename respelled_uses<number<use_at<own<B>.first_use + U>>...>::type> {};

    template <int... B>
    static respelled_graph<typename body_at<sizeof...(B)>::type, typename body_at<B>::type...> join(indices<B...>);
    using type = typename decltype(join(indices_below<all.body_count - 1>{}))::type;
  };
};

}  // namespace ingot::inline INGOT_ABI::detail
