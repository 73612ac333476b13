// A statement that stores a `stack` runs as one with an output for each part, so no thread asks which part is its own.
#pragma once

#include "../expr/tape.hpp"
#include "../schedule/compiled.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Graph>
struct root_facts {
  static constexpr const auto& table = structure_of<Graph>::table;
  static constexpr structure_node node = table.nodes[table.roots[0]];
  static constexpr const step_facts& step = *table.steps[node.step].facts;

  static constexpr int stacked_axis() {
    return std::countr_zero(table.steps[table.nodes[table.args[node.first_arg]].step].facts->checked);
  }
};

/// Wide parts along the last axis are left whole. Three such outputs would write each sector thrice, which costs the L2
/// cache more than the questions cost the threads.
template <class Graph, class T, class Root = root_facts<Graph>>
inline constexpr bool runs_stacked =
    Root::step.stacks && (sizeof(T) < 8 || Root::step.arity == 2 || Root::stacked_axis() + 1 < Root::node.rank);

template <class Backend, class Graph, class T, int N, int... K>
void run_stacked(int device, dry_run* dry, const index_t* tape, const destination& whole, indices<K...>) {
  using root = root_facts<Graph>;
  constexpr int along = root::stacked_axis() + N - root::node.rank;
  index_t extents[N];
  for (int a = 0; a < N; ++a) extents[a] = a == along ? 1 : whole.extents[a];
  const index_t step = whole.data == nullptr ? 0 : whole.strides[along];
  const destination to[] = {
      {whole.owner, static_cast<T*>(whole.data) + K * step, extents, whole.strides, sizeof(T), whole.is_new}...};
  const index_t* parts[sizeof...(K)];
  tape = first_operand(tape);
  for (const index_t*& part : parts) part = first_operand(std::exchange(tape, end_of_formula(tape)));
  using in_parts = statement_type<Graph, stacked_parts, Backend::on_device, store_step<N + 0 * K, 0, T>...>;
  run_compiled(detail::compiled<Backend, in_parts>(), device, dry, parts, to);
}

}  // namespace ingot::inline INGOT_ABI::detail
