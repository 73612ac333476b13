// What is distributed among the values of a statement, and the words that tell one statement from another.
#pragma once

#include "../graph/bounds.hpp"
#include "images.hpp"
#include "shard.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A statement's values, and what is distributed among them.
class distributed_values {
 public:
  struct wanted_result {
    deferred* result;
    bool live;
  };

  /// Throws `distribution_error` for what no halo can serve.
  distributed_values(const index_t* const* tapes, int count) {
    for (int k = 0; k < count; ++k) {
      const int root = graph.read(tapes[k], true);
      roots.add() = root;
    }
    reads_rows.assign(graph.size(), false);
    for (int v = 0; v < graph.size(); ++v) {
      if (graph[v].step != nullptr) survey(v, *graph[v].step);
    }
  }

  /// Returns its place in `shards`.
  int include(shard& one) {
    for (int k = 0; k < shards.size(); ++k) {
      if (shards[k] == &one) return k;
    }
    if (shards.size() != 0 && one.group != shards[0]->group)
      fail<distribution_error>("a statement mixes distributed arrays of two communicators; make them all from one");
    shards.add() = &one;
    return shards.size() - 1;
  }

  /// Null if it has no distributed array.
  rank_group* group() const { return shards.size() == 0 ? nullptr : shards[0]->group.get(); }

  /// Whether a scan in a root runs along an axis, counted from the last.
  bool scans_along(int root, int axis) const {
    if (!scans_) return false;
    value_bounds bounds;
    bounds.measure(graph, graph.size());
    return has_bit(bounds[roots[root]].scanned, axis);
  }

  value_graph graph;
  table<int, 8> roots;
  table<bool, 64> reads_rows;  // For each value.
  table<shard*, 8> shards;
  table<wanted_result, 4> results;

 private:
  void survey(int v, const step_facts& step) {
    for (int k = 0; k < step.arity; ++k) reads_rows[v] = reads_rows[v] || reads_rows[graph.arg(v, k)];
    if (reads_rows[v] &&
        (step.kind == step_kind::segments || (step.kind == step_kind::scan && has_bit(step.axes, 0)))) {
      fail<distribution_error>(step.name, step.kind == step_kind::scan ? " along" : " over segments of",
                               " axis 0 does not run on a distributed array; use transposed(u) or replicated(u)");
    }
    scans_ = scans_ || step.kind == step_kind::scan || step.kind == step_kind::segments;
    const buffer* memory = step.kind == step_kind::leaf ? graph[v].owner() : nullptr;
    if (memory == nullptr || memory->across_ranks == nullptr) return;
    if (step.split) {
      include(*memory->across_ranks->rows);
      reads_rows[v] = true;
    } else if (deferred* result = memory->across_ranks->result) {
      results.add() = {result, graph[v].payload[step.words - 1] == always_current};
    }
  }

  bool scans_ = false;
};

/// The first distributed array that a formula reads, or null.
inline const shard* first_shard(const index_t* tape) {
  const distributed_values values(&tape, 1);
  return values.shards.size() == 0 ? nullptr : values.shards[0];
}

/// Adds the shapes, views and shifts of some values to a key.
inline void describe(distributed_values& values, statement_key& key) {
  const value_graph& graph = values.graph;
  for (int v = 0; v < graph.size(); ++v) {
    const step_facts* step = graph[v].step;
    key.add_address(step);
    if (step == nullptr) continue;
    for (int k = 0; k < step->arity; ++k) key.add(graph.arg(v, k));
    if (step->kind == step_kind::leaf) {
      key.add(graph[v].extents(), step->split ? 2 * step->rank : step->rank);  // The strides follow the extents.
      shard* array = step->split ? shard::of(graph[v].owner()) : nullptr;
      if (array != nullptr) key.add(values.include(*array)), key.add(graph[v].address() - array->whole().begin);
    } else if (step->kind >= step_kind::segments) {
      key.add(graph[v].payload, step->rank);
    } else if (step->kind != step_kind::constant && (step->kind != step_kind::apply || has_image(*step))) {
      key.add(graph[v].payload, step->words);
    }
  }
  for (const int root : values.roots) key.add(root);
  for (const shard* array : values.shards) key.add(array->rows), key.add(array->row_bytes);
}

/// Of these types only, since a user's own may have padding.
template <class... T>
bool is_constant_among(const step_facts* step) {
  return ((step == &constant_step<T>::facts) || ...);
}

/// With `INGOT_CHECK_RANKS`, throws `communication_error` on every rank unless all run the same statement. `more` adds
/// what the values leave out.
inline void compare_ranks(distributed_values& values, const dry_run* dry, int device, callback<statement_key&> more) {
  rank_group* group = values.group();
  if (group == nullptr || !group->compares_statements || dry != nullptr) return;
  statement_key key(statement_key::scope::program);
  describe(values, key);
  more(key);
  for (int v = 0; v < values.graph.size(); ++v) {
    const value_graph::value& own = values.graph[v];
    if (is_constant_among<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, int, unsigned, std::int64_t,
                          std::uint64_t, float, double>(own.step))
      key.add(own.payload, own.step->words);
  }
  group->together("INGOT_CHECK_RANKS",
                  text("INGOT_CHECK_RANKS: a statement's formula, slices or scalars (", key.hash, ")"), device, [] {});
}

}  // namespace ingot::inline INGOT_ABI::detail
