// Which rows of which distributed arrays some elements of a formula read.
//
//   next = u(I - 1) + roll(u, 1, axis<0>)(I);     // 8 rows; a rank computes elements 0:3
//
// The box 0:3 goes down through each step. The slice I - 1 takes it to rows 0:3 of u. The slice I takes it to 1:4 of
// the roll, whose coordinate function takes that to 0:3 again. A box that wraps round goes on as two.
#pragma once

#include <array>
#include <set>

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
  table<int, 4> folds;         // The reductions and scans among those.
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
    if (reads_rows[v] && (step.kind == step_kind::scan || step.kind == step_kind::reduce)) folds.add() = v;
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

/// Some elements of a value. Its axes count from the last, as in broadcasting.
struct element_box {
  std::array<row_range, max_rank> from_last{};

  /// Some rows of a shape.
  static element_box of(int rank, const index_t* extents, row_range rows) {
    element_box made;
    for (int a = 0; a < rank; ++a) made.at(rank, a) = a == 0 ? rows : row_range{0, extents[a]};
    return made;
  }

  row_range& at(int rank, int a) { return from_last[static_cast<std::size_t>(rank - 1 - a)]; }

  /// Along axis `a` of a value with some extents, which is broadcast where they are 1.
  row_range along(int rank, int a, index_t extent) const {
    return extent == 1 ? row_range{0, 1} : from_last[static_cast<std::size_t>(rank - 1 - a)].within({0, extent});
  }

  bool empty(int rank) const {
    return std::any_of(from_last.begin(), from_last.begin() + rank, [](row_range own) { return own.empty(); });
  }

  auto operator<=>(const element_box&) const = default;
};

// NOLINTBEGIN(misc-no-recursion)
class row_needs {
 public:
  explicit row_needs(distributed_values& values)
      : values_(values), graph_(values.graph), rows_(static_cast<std::size_t>(values.shards.size())) {
    if (values.folds.size() != 0) bounds_.measure(graph_, graph_.size());
  }

  /// Adds what it takes to compute a box, of some rank, of a root.
  void add(int root, int rank, element_box wanted) {
    if (!wanted.empty(rank)) walk(values_.roots[root], wanted);
    if (!bounds_.is_known()) return;
    index_t origin[max_rank], extents[max_rank];
    for (int a = 0; a < rank; ++a) {
      extents[a] = wanted.at(rank, a).count();
      origin[a] = extents[a] == 0 ? 0 : wanted.at(rank, a).begin;
    }
    bounds_.need(values_.roots[root], rank, origin, extents);
  }

  /// Then adds what it takes to evaluate the reductions and scans first, as the scheduler may. It gives each the one
  /// box that `value_bounds` finds, which is never empty, and is a whole axis under a computed coordinate.
  void add_folds() {
    if (!bounds_.is_known()) return;
    bounds_.spread(graph_);
    for (const int v : values_.folds) {
      const value_box& own = bounds_[v];
      element_box box;
      for (int a = 0; a < own.rank; ++a) box.at(own.rank, a) = {own.begin[a], own.end[a]};
      if (own.is_needed) walk(v, box);
    }
  }

  /// Of the `k`th of the shards.
  const row_set& rows(int k) const { return rows_[static_cast<std::size_t>(k)]; }

 private:
  /// The least range that holds `origin + sum(steps[r] * index[r])` over a box of some extents.
  static row_range affine_image(const element_box& box, int rank, const index_t* extents, index_t origin,
                                const index_t* steps) {
    row_range out{origin, origin + 1};
    for (int r = 0; r < rank; ++r) {
      if (extents[r] == 0) return {};
      if (steps[r] == 0) continue;
      const row_range own = box.along(rank, r, extents[r]);
      if (own.empty()) return {};
      out.begin += smallest(steps[r] * own.begin, steps[r] * (own.end - 1));
      out.end += largest(steps[r] * own.begin, steps[r] * (own.end - 1));
    }
    return out;
  }

  void walk(int v, const element_box& box) {
    if (!values_.reads_rows[v] || !seen_.emplace(v, box).second) return;
    const step_facts& step = *graph_[v].step;
    switch (step.kind) {
      case step_kind::leaf: return read_leaf(graph_[v], box);
      case step_kind::view: return walk_view(v, box);
      case step_kind::gather: return walk_gather(v, box);
      case step_kind::reduce:
      case step_kind::scan: return walk_fold(v, box);
      default:
        for (int k = 0; k < step.arity; ++k) walk(graph_.arg(v, k), box);
    }
  }

  void read_leaf(const value_graph::value& leaf, const element_box& box) {
    const int rank = leaf.step->rank, bytes = leaf.step->element_bytes;
    const row_range elements = affine_image(box, rank, leaf.extents(), 0, leaf.strides());
    shard& owner = *shard::of(leaf.owner());
    rows_[static_cast<std::size_t>(values_.include(owner))].add(
        owner.rows_at({leaf.address() + elements.begin * bytes, leaf.address() + elements.end * bytes}));
  }

  void walk_view(int v, const element_box& box) {
    const int to = graph_[v].step->rank, from = (graph_[v].step->words - to) / (to + 1);
    const index_t* extents = graph_[v].payload;
    element_box below;
    for (int a = 0; a < from; ++a)
      below.at(from, a) = affine_image(box, to, extents, extents[to + a], extents + to + from + index_t{a} * to);
    if (!below.empty(from)) walk(graph_.arg(v, 0), below);
  }

  void walk_fold(int v, const element_box& box) {
    const step_facts& step = *graph_[v].step;
    const index_t* extents = graph_[v].payload;
    const bool drops = step.kind == step_kind::reduce;
    const int rank = step.rank - (drops ? std::popcount(step.axes) : 0);
    element_box below;
    for (int a = 0, kept = 0; a < step.rank; ++a) {
      const bool whole = has_bit(step.axes, a);
      below.at(step.rank, a) = whole ? row_range{0, extents[a]} : box.along(rank, kept, extents[a]);
      kept += whole && drops ? 0 : 1;
    }
    for (int k = 0; k < step.arity && !below.empty(step.rank); ++k) walk(graph_.arg(v, k), below);
  }

  /// The values that a coordinate takes in a box. False if they cannot be known.
  bool find_coordinates(int v, const element_box& box, row_set& out) const {
    const step_facts& step = *graph_[v].step;
    if (step.kind == step_kind::index) {
      index_t strides[max_rank];
      index_t dense = 1;
      for (int a = step.rank; a-- > 0; dense *= graph_[v].payload[a]) strides[a] = dense;
      out.add(affine_image(box, step.rank, graph_[v].payload, 0, strides));
      return true;
    }
    row_set inner;
    return step.kind == step_kind::apply && step.arity == 1 && find_coordinates(graph_.arg(v, 0), box, inner) &&
           std::ranges::all_of(inner, [&](row_range in) { return add_image(out, step, graph_[v].payload, in); });
  }

  void walk_gather(int v, const element_box& box) {
    const int from = graph_[v].step->arity - 1;
    std::vector<element_box> sources(1);
    for (int a = 0; a < from; ++a) {
      const int coordinate = graph_.arg(v, 1 + a);
      walk(coordinate, box);
      row_set reached;
      if (!find_coordinates(coordinate, box, reached)) reached.add({0, graph_[v].payload[a]});
      for (element_box source : std::exchange(sources, {})) {
        for (const row_range own : reached) {
          source.at(from, a) = own;
          sources.push_back(source);
        }
      }
    }
    for (const element_box& source : sources) walk(graph_.arg(v, 0), source);
  }

  distributed_values& values_;
  const value_graph& graph_;
  value_bounds bounds_;
  std::vector<row_set> rows_;
  std::set<std::pair<int, element_box>> seen_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace ingot::inline INGOT_ABI::detail
