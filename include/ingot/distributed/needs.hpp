// Which rows of which distributed arrays, and which elements of its stored terms, some elements of a formula read.
//
//   next = u(I - 1) + roll(u, 1, axis<0>)(I);     // 8 rows; a rank computes elements 0:3
//
// The box 0:3 goes down through each step. The slice I - 1 takes it to rows 0:3 of u. The slice I takes it to 1:4 of
// the roll, whose coordinate function takes that to 0:3 again. Unlike in graph/bounds.hpp, which takes a box through
// one step, boxes are never joined, and one that wraps round goes on as two.
#pragma once

#include <map>
#include <set>

#include "values.hpp"

namespace ingot::inline INGOT_ABI::detail {

// NOLINTBEGIN(misc-no-recursion)
class row_needs {
 public:
  explicit row_needs(distributed_values& values)
      : values_(values), rows_(static_cast<std::size_t>(values.shards.size())) {}

  /// Returns the root of a formula, which may read no distributed arrays but the statement's. All come before `add`.
  int read(const index_t* tape) { return graph_.read(tape, true); }

  /// The same for the formula of a stored term, whose leaf has its `number` for an address.
  void read_term(int number, const index_t* tape) { terms_[number].root = read(tape); }

  /// Adds what it takes to compute a window of a root.
  void add(int root, int rank, const index_t* origin, const index_t* extents) {
    if (!shapes_.is_known()) survey();
    const value_box window = value_box::window(rank, origin, extents);
    if (window.elements() != 0) walk(root, window);
    if (folds_.size() == 0) return;
    if (!hulls_.is_known()) hulls_ = shapes_;
    hulls_.need(root, rank, origin, extents);
  }

  /// Ends the windows of one statement. It adds what it takes to evaluate their reductions and scans first, as the
  /// scheduler may. That gives each one box, which is never empty, and is a whole axis under a computed coordinate.
  void add_folds() {
    if (!hulls_.is_known()) return;
    hulls_.spread(graph_);
    for (const int v : folds_) {
      if (hulls_[v].is_needed) walk(v, hulls_[v]);
    }
    hulls_ = {};
  }

  /// Adds what it takes to compute a stored term, once all that reads it has been added.
  term_layout add_term(int number) {
    const stored_term& own = terms_.at(number);
    const value_box& shape = shapes_[own.root];
    term_layout layout(shape, graph_[own.root].step->element_bytes, own.read);
    layout.for_each_window([&](const index_t* origin, const index_t* extents) {
      add(own.root, shape.rank, origin, extents);
      add_folds();
    });
    return layout;
  }

  /// Of the `k`th of the shards.
  const row_set& rows(int k) const { return rows_[static_cast<std::size_t>(k)]; }

 private:
  struct stored_term {
    int root = 0;
    axis_sets read;
  };

  void survey() {
    shapes_.measure(graph_, graph_.size());
    matters_.assign(graph_.size(), false);
    for (int v = 0; v < graph_.size(); ++v) {
      const step_facts* step = graph_[v].step;
      if (step == nullptr) continue;
      matters_[v] = step->split || step->is_stored;
      for (int k = 0; k < step->arity; ++k) matters_[v] = matters_[v] || matters_[graph_.arg(v, k)];
      if (matters_[v] && step->kind >= step_kind::segments) folds_.add() = v;
    }
  }

  /// The elements of a value that a box reaches by broadcasting. False if there are none.
  bool fit(int v, const value_box& wanted, value_box& own) const {
    own = shapes_[v];
    for (int a = 0, w = wanted.rank - own.rank; a < own.rank; ++a, ++w) {
      own.begin[a] = own.extents[a] == 1 ? 0 : largest<index_t>(wanted.begin[w], 0);
      own.end[a] = own.extents[a] == 1 ? 1 : smallest(wanted.end[w], own.extents[a]);
      if (own.begin[a] >= own.end[a] || wanted.begin[w] >= wanted.end[w]) return false;
    }
    own.take_in_scans();
    return true;
  }

  /// From the first to the last of a box's elements, where the one at 0 is at `origin` and each takes `size`.
  static byte_range span_in(const value_box& box, index_t origin, const index_t* strides, index_t size) {
    index_t counts[max_rank];
    for (int a = 0; a < box.rank; ++a)
      counts[a] = box.end[a] - box.begin[a], origin += box.begin[a] * strides[a] * size;
    return span_of(origin, size, counts, strides, box.rank, size);
  }

  bool is_new(int v, const value_box& box) {
    std::array<row_range, max_rank> ranges{};
    for (int a = 0; a < box.rank; ++a) ranges[static_cast<std::size_t>(a)] = {box.begin[a], box.end[a]};
    return seen_.emplace(v, ranges).second;
  }

  void walk(int v, const value_box& wanted) {
    value_box box;
    if (!matters_[v] || !fit(v, wanted, box) || !is_new(v, box)) return;
    const step_facts& step = *graph_[v].step;
    if (step.kind == step_kind::leaf) return read_leaf(graph_[v], box);
    if (step.kind == step_kind::gather) return walk_gather(v, box);
    if (step.radius >= 0 && step.arity > 1) return walk_stencil(v, box);
    for (int k = 0; k < step.arity; ++k) walk(graph_.arg(v, k), shapes_.read_by(graph_, v, box, k));
  }

  stored_term& term_at(const value_graph::value& leaf) { return terms_.at(static_cast<int>(leaf.address())); }

  void read_leaf(const value_graph::value& leaf, const value_box& box) {
    if (leaf.step->is_stored) {
      for (int a = 0; a < box.rank; ++a)
        term_at(leaf).read[static_cast<std::size_t>(a)].add({box.begin[a], box.end[a]});
      return;
    }
    shard& owner = *shard::of(leaf.owner());
    rows_[static_cast<std::size_t>(values_.include(owner))].add(
        owner.rows_at(span_in(box, leaf.address(), leaf.strides(), leaf.step->element_bytes)));
  }

  /// Adds the values that a coordinate takes in a box. False if they cannot be known.
  bool find_coordinates(int v, const value_box& wanted, row_set& out) {
    const step_facts& step = *graph_[v].step;
    if (step.is_stored) return find_coordinates(term_at(graph_[v]).root, wanted, out);
    if (step.kind == step_kind::index) {
      value_box box;
      if (!fit(v, wanted, box)) return true;
      index_t strides[max_rank];
      index_t dense = 1;
      for (int a = step.rank; a-- > 0; dense *= box.extents[a]) strides[a] = dense;
      const byte_range positions = span_in(box, 0, strides, 1);
      out.add({positions.begin, positions.end});
      return true;
    }
    row_set inner;
    if (!has_image(step) || !find_coordinates(graph_.arg(v, 0), wanted, inner)) return false;
    for (const row_range in : inner) add_image(out, step, graph_[v].payload, in);
    return true;
  }

  /// Walks the boxes that have one of the ranges of each axis.
  void walk_sets(int v, const axis_sets& sets, value_box box, int a = 0) {
    if (a == box.rank) return walk(v, box);
    for (const row_range own : sets[static_cast<std::size_t>(a)]) {
      box.begin[a] = own.begin, box.end[a] = own.end;
      walk_sets(v, sets, box, a + 1);
    }
  }

  void walk_gather(int v, const value_box& box) {
    const int source = graph_.arg(v, 0);
    axis_sets reached;
    for (int a = 0; a < shapes_[source].rank; ++a) {
      row_set& own = reached[static_cast<std::size_t>(a)];
      walk(graph_.arg(v, 1 + a), box);
      if (!find_coordinates(graph_.arg(v, 1 + a), box, own)) own.add({0, graph_[v].payload[a]});
    }
    walk_sets(source, reached, shapes_[source]);
  }

  /// The stencil of an array takes its location, which is a gather of its leaf. With no modes it has fewer cells.
  void walk_stencil(int v, const value_box& cells) {
    const step_facts& step = *graph_[v].step;
    const int leaf = graph_.arg(graph_.arg(v, 0), 0);
    const index_t* extents = graph_[v].payload;
    axis_sets reached;
    for (int a = 0; a < cells.rank; ++a) {
      const row_range around{cells.begin[a] - step.radius, cells.end[a] + step.radius};
      add_bordered(reached[static_cast<std::size_t>(a)], step, extents, a,
                   around.moved((extents[a] - cells.extents[a]) / 2));
    }
    walk_sets(leaf, reached, shapes_[leaf]);
  }

  distributed_values& values_;
  value_graph graph_;
  value_bounds shapes_, hulls_;
  table<bool, 64> matters_;  // For each value, whether it reads distributed rows or a stored term.
  table<int, 4> folds_;
  std::map<int, stored_term> terms_;
  std::vector<row_set> rows_;
  std::set<std::pair<int, std::array<row_range, max_rank>>> seen_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace ingot::inline INGOT_ABI::detail
