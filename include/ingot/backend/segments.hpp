// Evaluates a reduction over segments: binds readers of its values and its offsets, and hands them to a back end.
#pragma once

#include "../expr/tape.hpp"
#include "../run/compiled.hpp"
#include "cuda/plan/segments.hpp"
#include "host/segments.hpp"
#ifdef __CUDACC__
#include "cuda/segments.hpp"
#endif

namespace ingot::inline INGOT_ABI::detail {

/// A node of a graph as a function of its coordinates. If it is `Exact`, no sum of products contracts.
template <class Backend, class Graph, int Node, bool Exact>
struct node_reader {
  using structure = structure_of<Graph>;
  using store = std::conditional_t<Exact, store_step<exact_reader_rank, 0>, reader_step>;
  using program = sure_program<statement_type<Graph, Node, Backend::on_device, store>>;
  using type = typename structure::template step<structure::table.nodes[Node].type_step>::type::type;
  using function = bound_function<type, program>;

  /// Any reductions in it are evaluated now. Adds to `accesses` what reading it will touch.
  static function bind(statement& run, const index_t* tape, const index_t* extents, index_t spacing,
                       access_list& accesses) {
    function made;
    access_list reads;
    bind_reader(run, detail::compiled<Backend, typename program::statement>(), program::view, tape, extents, spacing,
                made.arguments.bytes, reads);
    for (const access& read : reads) accesses.add() = read;
    return made;
  }
};

template <class Backend, class Graph, int Node>
void reduce_segments(statement& run, const index_t* payload, buffer& to) {
  using structure = structure_of<Graph>;
  constexpr structure_node node = structure::table.nodes[Node];
  constexpr int operand = structure::table.args[node.first_arg], n = node.rank, brief_tree = 48;
  using step = typename structure::template step<node.step>::type;
  using value_reader = node_reader<Backend, Graph, operand, step::facts.pins_bits>;
  using offset_reader = node_reader<Backend, Graph, structure::table.args[node.first_arg + 1], true>;

  const index_t* first_operand = payload + step::facts.words;
  const index_t segments = payload[0], offset_count = segments + 1, rows = payload[n];
  shape<n> extents;
  index_t columns = 1;
  extents[0] = rows;
  for (int a = 1; a < n; ++a) columns *= extents[a] = payload[a];
  if (segments == 0 || columns == 0) return;

  statement own(run.device, run.dry);  // So that its temporaries go sooner.
  access_list accesses;
  const segment_offsets<typename offset_reader::function> offsets{
      offset_reader::bind(own, end_of_formula(first_operand), &offset_count, 0, accesses), segments, rows,
      step::refuses_empty, step::facts.name};
  const segment_values<typename value_reader::function, n, structure::table.nodes[operand].tree_size <= brief_tree>
      values{value_reader::bind(own, first_operand, extents.data(), segment_plan::walkers_for(columns), accesses),
             unraveller<n>(extents)};
  auto reducer = detail::lowered_for(lowering_target<Backend::on_device, step::facts.pins_bits>{},
                                     detail::from_words<typename step::reducer>(payload + n + 1));
  const segment_results<decltype(reducer), segment_offsets<typename offset_reader::function>> results{
      reducer, offsets, static_cast<typename step::type*>(to.data), columns};
  accesses.add() = {&to, to.whole(), true};
  if constexpr (Backend::on_device) {
#ifdef __CUDACC__
    detail::fold_segments_on_gpu<Backend>(own, values, results, accesses);
#endif
  } else {
    detail::fold_segments_on_host(own, values, results, accesses);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
