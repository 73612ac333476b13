// What `replicated` and the reductions over axis 0 share: each rank works on its rows of an operand, and all gather.
#pragma once

#include "../array/whole.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Shares out axis 0 of an operand, so that a rank gets the indices that read its own rows. Any other way would be
/// right too, but would move more.
class operand_rows {
 public:
  operand_rows(const index_t* tape, int rank, const index_t* extents)
      : values_(&tape, 1), rank_(rank), extents_(extents), group_(values_.group()) {
    check_age(tape, false);
    if (ranks() > 1 && extents[0] > 0) align();
  }

  /// Makes the ranks' indices rise with the ranks.
  void keep_in_order() { aligned_ = aligned_ && map_.step > 0; }

  /// Fetches what the ranks' indices read, calls `compute` with this rank's if it takes part, and gathers the results.
  /// `room` returns the memory for those, in which a rank's part has `bytes(indices)`, and follows the lower ranks'.
  void run(collective_run& run, const char* name, int device, const auto& room, const auto& bytes,
           const auto& compute) {
    evaluate_results(values_, run);
    fetch_halos(values_, run, device, [&](int rank, row_needs& needs) {
      if (takes_part(rank)) needs.add(0, rank_, element_box::of(rank_, extents_, of(rank)));
    });
    std::vector<std::size_t> bounds{0};
    for (int rank = 0; rank < ranks(); ++rank)
      bounds.push_back(bounds.back() + (takes_part(rank) ? static_cast<std::size_t>(bytes(of(rank))) : 0));
    buffer* memory = nullptr;
    const auto own_part = [&] {
      memory = room(bounds.back());
      const row_range rows = of(own_rank());
      char* part = static_cast<char*>(memory->data) + bounds[static_cast<std::size_t>(own_rank())];
      if (takes_part(own_rank())) compute(slice(rows.begin, rows.end), part);
    };
    if (ranks() == 1) return own_part();
    if (run.dry != nullptr) {
      own_part();
      run.dry->told.steps += text("gather: ", name, " takes ", bounds.back(), " bytes from ", ranks(), " ranks\n");
      return;
    }
    group_->together(name, text(name, " of ", extents_[0], " distributed rows into ", bounds.back(), " bytes"), device,
                     own_part);
    group_->all_gather({memory, static_cast<char*>(memory->data), bounds.back()}, bounds);
  }

 private:
  /// With no distributed array in the operand, each rank takes all of it.
  int ranks() const { return group_ == nullptr ? 1 : group_->size; }
  int own_rank() const { return group_ == nullptr ? 0 : group_->rank; }

  row_range of(int rank) const {
    if (ranks() == 1) return {0, extents_[0]};
    return aligned_ ? map_.indices_of(values_.shards[0]->share(rank)) : group_->share(extents_[0], rank);
  }

  /// If there are no indices at all, the first rank works on none.
  bool takes_part(int rank) const { return extents_[0] == 0 ? rank == 0 : !of(rank).empty(); }

  /// The hull of the rows of the first array that one index reads.
  row_range rows_for(index_t i) {
    row_needs needs(values_);
    needs.add(0, rank_, element_box::of(rank_, extents_, {i, i + 1}));
    const row_set& rows = needs.rows(0);
    return rows.empty() ? row_range{} : row_range{rows.begin()->begin, std::prev(rows.end())->end};
  }

  /// Looks for a line through the middles of what the first and the last index read.
  void align() {
    const index_t count = extents_[0];
    const row_range first = rows_for(0), last = rows_for(count - 1);
    if (first.empty() || first.count() != last.count()) return;
    const index_t distance = last.begin - first.begin, gaps = largest<index_t>(count - 1, 1);
    aligned_ = distance == 0 ? first.count() == 1 : distance % gaps == 0;
    map_ = {first.begin + first.count() / 2, distance / gaps, count};
  }

  distributed_values values_;
  int rank_;
  const index_t* extents_;
  rank_group* group_;
  bool aligned_ = false;
  row_map map_{};
};

/// A node with a tape of its own, which the nodes of named formulas lack.
template <class Node>
auto owned_node(Node node) {
  const auto whole = detail::index_map(node.extents());
  return detail::make_view(std::move(node), whole);
}

template <class Node>
auto node_rows(const Node& node, slice rows) {
  return detail::make_view(node, detail::index_map(node.extents(), rows));
}

/// Runs a node as a plain statement on this rank alone.
template <class Place, class Store, class Node>
void run_here(const Node& node, int device, dry_run* dry, const destination* to) {
  const index_t* tape = node.values.words;
  using backend = on_rows<typename backend_in<Place>::type>;
  run_compiled(detail::compiled_for<backend, typename Node::graph, Store>(), device, dry, &tape, to);
}

/// A `deferred` that calls `fill(operand, result, run)`.
template <class Node, class T, int N, class Fill>
class deferred_node final : public deferred {
 public:
  deferred_node(Node operand, const strided<T, N>& result, Fill fill)
      : deferred(result.owner), operand_(std::move(operand)), result_(result), fill_(std::move(fill)) {}

  void evaluate(collective_run& run, bool live) override {
    if (!live) return fill_(operand_, result_, run);
    Node current = operand_;
    detail::make_live(current.values);
    fill_(current, result_, run);
  }

 private:
  Node operand_;
  strided<T, N> result_;
  Fill fill_;
};

/// The leaf of such a result. It must be the last step on the tape of the formula that is then given to `undated`.
template <class T, class Place, class Node, int N, class Fill>
leaf_node<T, N, across<Place, false>> deferred_leaf(Node operand, const shape<N>& extents, Fill fill) {
  int device = host_device;
  detail::find_device(operand, device);
  auto result = strided<T, N>::allocate(extents, device == host_device ? detail::default_device<Place>() : device);
  const auto made = std::make_shared<deferred_node<Node, T, N, Fill>>(std::move(operand), result, std::move(fill));
  result.owner = {made, made->memory.get()};
  return result;
}

template <class Formula>
Formula undated(Formula node) {
  node.values.words[Formula::words - 1] = deferred::age;
  return node;
}

/// Hands on a value, under another type that computes as it does.
struct same_value_op {
  static constexpr bool quick = true;

  template <class T>
  INGOT_INLINE T operator()(T x) const {
    return x;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
