// What `replicated` and the reductions over axis 0 share: each rank works on its rows of an operand, and all gather.
#pragma once

#include "../array/whole.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Where some results go. While a statement is planned, that is nowhere.
struct result_place {
  buffer* memory = nullptr;
  index_t offset = 0;

  void* address(index_t further = 0) const {
    return memory == nullptr ? nullptr : static_cast<char*>(memory->data) + offset + further;
  }
};

/// Shares out axis 0 of an operand, so that a rank gets the indices that read its own rows. Any other way would be
/// right too, but would move more.
class operand_rows {
 public:
  /// What is done with the operand.
  struct use {
    const char* name;
    const char* type;  // The same address for the same statements.
    bool in_order;     // The ranks' indices must rise with the ranks.
    /// Visits the statement for some indices.
    callback<slice, result_place, part_visitor> part;
  };

  /// Fetches what the ranks' indices read.
  operand_rows(const index_t* tape, int rank, const index_t* extents, const use& how, collective_run& run, int device)
      : values_(&tape, 1), count_(extents[0]), how_(how), dry_(run.dry), device_(device), group_(values_.group()) {
    const auto describe_use = [&](statement_key& key) { key.add_address(how.type); };
    compare_ranks(values_, dry_, device, describe_use);
    check_age(tape, false);
    evaluate_results(values_, run);
    if (ranks() == 1) return;
    plan_ = plan_for(values_, describe_use, [&](statement_plan& made) {
      made.indices = share_out(tape, rank, extents);
      how.part(slice(0, count_), {}, [&](const local_statement& whole) {
        plan_parts(made, values_, whole, [&](int r, part_visitor visit) {
          visit_part(r, made.indices[static_cast<std::size_t>(r)], {}, visit);
        });
      });
    });
    fetch_halos(values_, plan_->moves, dry_, device);
  }

  /// With no distributed array in the operand, each rank takes all of it.
  int ranks() const { return group_ == nullptr ? 1 : group_->size; }
  int own_rank() const { return group_ == nullptr ? 0 : group_->rank; }
  rank_group& group() const { return *group_; }

  row_range of(int rank) const {
    return ranks() == 1 ? row_range{0, count_} : plan_->indices[static_cast<std::size_t>(rank)];
  }
  bool takes_part(int rank) const { return takes_part(rank, of(rank)); }

  /// Runs this rank's statement, if it takes part.
  void compute(result_place to) const {
    visit_part(own_rank(), of(own_rank()), to, [&](const local_statement& own) {
      if (ranks() == 1) return run_compiled(own.code, device_, dry_, own.tapes, own.to);
      run_part(own, *plan_, *group_, device_, dry_);
    });
  }

  /// Calls `prepare`, and unless that throws on some rank, `move`, in which the ranks share some bytes.
  void share(const char* way, index_t bytes, callback<> prepare, callback<> move) const {
    if (ranks() == 1) return prepare();
    if (dry_ != nullptr) {
      prepare();
      dry_->told.steps += text(way, ": ", how_.name, " takes ", bytes, " bytes from ", ranks(), " ranks\n");
      return;
    }
    group_->together(how_.name, text(how_.name, " of ", count_, " distributed rows into ", bytes, " bytes"), device_,
                     prepare);
    move();
  }

  /// Computes this rank's results, and gathers all. `room` returns the memory for those, in which a rank's have
  /// `bytes(indices)`, and follow the lower ranks'.
  void gather(const auto& room, const auto& bytes) const {
    std::vector<std::size_t> bounds{0};
    for (int rank = 0; rank < ranks(); ++rank)
      bounds.push_back(bounds.back() + (takes_part(rank) ? static_cast<std::size_t>(bytes(of(rank))) : 0));
    buffer* memory = nullptr;
    const auto own_part = [&] {
      memory = room(static_cast<index_t>(bounds.back()));
      compute({memory, static_cast<index_t>(bounds[static_cast<std::size_t>(own_rank())])});
    };
    share("gather", static_cast<index_t>(bounds.back()), own_part,
          [&] { group_->all_gather({memory, static_cast<char*>(memory->data), bounds.back()}, bounds); });
  }

 private:
  /// If there are no indices at all, the first rank works on none.
  bool takes_part(int rank, row_range indices) const { return count_ == 0 ? rank == 0 : !indices.empty(); }

  void visit_part(int rank, row_range indices, result_place to, part_visitor visit) const {
    if (takes_part(rank, indices)) how_.part(slice(indices.begin, indices.end), to, visit);
  }

  /// The hull of the rows of the first array that one index reads.
  row_range rows_for(index_t i, const index_t* tape, int rank, const index_t* extents) {
    index_t origin[max_rank]{i}, window[max_rank]{1};
    std::copy_n(extents + 1, rank - 1, window + 1);
    row_needs needs(values_);
    needs.add(needs.read(tape), rank, origin, window);
    return needs.rows(0).hull();
  }

  /// Looks for a line through the middles of what the first and the last index read.
  std::vector<row_range> share_out(const index_t* tape, int rank, const index_t* extents) {
    std::vector<row_range> indices(static_cast<std::size_t>(ranks()));
    if (count_ == 0) return indices;
    const row_range first = rows_for(0, tape, rank, extents), last = rows_for(count_ - 1, tape, rank, extents);
    const index_t distance = last.begin - first.begin, gaps = largest<index_t>(count_ - 1, 1);
    const row_map line{first.begin + first.count() / 2, distance / gaps, count_};
    const bool aligned = !first.empty() && first.count() == last.count() && (line.step > 0 || !how_.in_order) &&
                         (distance == 0 ? first.count() == 1 : distance % gaps == 0);
    for (int r = 0; r < ranks(); ++r) {
      indices[static_cast<std::size_t>(r)] =
          aligned ? line.indices_of(values_.shards[0]->share(r)) : group_->share(count_, r);
    }
    return indices;
  }

  distributed_values values_;
  index_t count_;
  use how_;
  dry_run* dry_;
  int device_;
  rank_group* group_;
  std::shared_ptr<const statement_plan> plan_;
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

/// Visits the plain statement that stores a node.
template <class Place, class Store, class Node>
void visit_statement(const Node& node, const destination* to, part_visitor visit) {
  const index_t* tape = node.values.words;
  visit({detail::compiled_for<typename backend_in<Place>::type, typename Node::graph, Store>(), &tape, to});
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
    detail::make_live(current.values, bound_to::memory);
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
