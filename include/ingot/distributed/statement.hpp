// A statement with distributed arrays in it. Each rank runs the ordinary statement on a window of each destination: the
// rows that it owns, or all of a plain array.
#pragma once

#include "../array/assign.hpp"
#include "parts.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A destination, and which of its rows each rank computes.
class shared_destination {
 public:
  shared_destination() = default;

  /// Throws `distribution_error` unless each index of its axis 0 lies in one row of its array.
  shared_destination(const destination& whole, int rank, bool split)
      : whole_(&whole), rank_(rank), array_(split ? shard::of(whole.owner) : nullptr) {
    rows_ = {0, 0, rank == 0 ? 1 : whole.extents[0]};
    if (array_ == nullptr) return;
    written_ = array_->rows_at(span_from(0));
    rows_.first = written_.begin;
    if (written_.empty()) rows_.count = 0;
    if (written_.count() <= 1) return;
    const row_range first = array_->rows_at(span_from(1));
    const index_t stride = whole.strides[0] * whole.element_bytes;
    if (first.count() != 1 || stride % array_->row_bytes != 0)
      fail<distribution_error>("assign: axis 0 of a distributed destination must be axis 0 of its array");
    rows_ = {first.begin, stride / array_->row_bytes, rows_.count};
  }

  shard* array() const { return array_; }

  /// Whether several ranks may have a part of it.
  bool is_cut() const { return rows_.step != 0; }

  /// Of rank 0, it has one row.
  row_range rows_of(int rank) const {
    return array_ == nullptr ? row_range{0, rows_.count} : rows_.indices_of(array_->share(rank));
  }

  void describe(distributed_values& values, statement_key& key) const {
    key.add(whole_->extents, rank_);
    key.add(array_ == nullptr ? -1 : values.include(*array_));
    if (array_ == nullptr) return;
    key.add(reinterpret_cast<index_t>(whole_->data) - array_->whole().begin);
    key.add(whole_->strides, rank_);
  }

  /// It points into this object. Even a whole destination has an origin, since the outputs of a statement may not
  /// share a split reduction when one of them is a window.
  destination window(int rank) {
    destination own = *whole_;
    std::fill_n(origin_, rank_, 0);
    own.origin = origin_;
    if (array_ == nullptr || rank_ == 0) return own;
    const row_range rows = rows_of(rank);
    std::copy_n(own.extents, rank_, extents_);
    extents_[0] = rows.count();
    origin_[0] = rows.empty() ? 0 : rows.begin;
    own.data = static_cast<char*>(own.data) + origin_[0] * own.strides[0] * own.element_bytes;
    own.extents = extents_;
    return own;
  }

  /// The engine would only see it on the ranks whose windows overlap.
  bool overlaps(const shared_destination& other) const {
    if (array_ == nullptr || array_ != other.array_ || written_.within(other.written_).empty()) return false;
    index_t strides[2][max_rank];
    return may_overlap(footprint_in(strides[0]), other.footprint_in(strides[1]), thorough_search);
  }

  void outdate_copies() const {
    if (array_ != nullptr) array_->outdate(written_);
  }

  /// So that an expression is out of date on every rank if it is on one.
  void note_whole_write() const {
    if (array_ == nullptr) return;
    note_write(array_, whole_->data, whole_->element_bytes, rank_, whole_->extents, whole_->strides,
               array_->device != host_device);
  }

 private:
  byte_range span_from(int first_axis) const {
    return span_of(reinterpret_cast<index_t>(whole_->data), whole_->element_bytes, whole_->extents + first_axis,
                   whole_->strides + first_axis, rank_ - first_axis, whole_->element_bytes);
  }

  footprint footprint_in(index_t* strides) const {
    for (int a = 0; a < rank_; ++a) strides[a] = whole_->strides[a] * whole_->element_bytes;
    return {reinterpret_cast<index_t>(whole_->data), whole_->element_bytes, rank_, whole_->extents, strides};
  }

  const destination* whole_;
  int rank_;
  shard* array_;
  row_map rows_;
  row_range written_{};  // Of the array.
  index_t extents_[max_rank], origin_[max_rank];
};

/// Checks the destinations of a statement, of which the `k`th belongs to the output `roots[k]`.
inline void check_destinations(const table<shared_destination, 4>& all, const table<int, 8>& roots, int ranks) {
  for (int k = 0; k < all.size(); ++k) {
    for (int other = 0; other < k; ++other) {
      if (all[k].overlaps(all[other]))
        fail<value_error>("assign: two outputs overlap each other; give each its own elements");
    }
    for (int rank = 0; k > 0 && roots[k] == roots[k - 1] && rank < ranks; ++rank) {
      const row_range own = all[k].rows_of(rank), before = all[k - 1].rows_of(rank);
      if (own != before && !(own.empty() && before.empty()))
        fail<distribution_error>("assign: the outputs of one tuple must have their rows on the same ranks");
    }
  }
}

/// As `run_compiled`, on every rank. `split` says of each destination whether it is distributed.
inline void run_across(const compiled_formula& code, int device, dry_run* dry, const index_t* const* tapes,
                       const destination* to, const bool* split) {
  distributed_values values(tapes, code.output_count);
  table<shared_destination, 4> all;
  table<int, 8> roots;
  for (int o = 0; o < code.output_count; ++o) {
    for (int k = 0; k < code.outputs[o].destinations; ++k) {
      const int d = all.size();
      if (!split[d] && shard::of(to[d].owner) != nullptr && values.reads_rows[values.roots[o]])
        fail<distribution_error>("assign: local() differs between the ranks, so it takes local() of other arrays too");
      const shared_destination next(to[d], code.outputs[o].rank, split[d]);
      all.add() = next;
      roots.add() = o;
      if (next.array() == nullptr) continue;
      values.include(*next.array());
      if (next.is_cut() && values.scans_along(o, code.outputs[o].rank - 1))
        fail<distribution_error>("assign: a scan or segments run along the axis that is split; store them first");
      if (code.outputs[o].rank == 0 && code.output_count > 1)
        fail<distribution_error>("assign: one element of a distributed array needs a statement of its own");
    }
  }
  rank_group* group = values.group();
  const int ranks = group == nullptr ? 1 : group->size;
  const auto describe_outputs = [&](statement_key& key) {
    key.add_address(&code);
    for (const shared_destination& one : all) one.describe(values, key);
  };
  compare_ranks(values, dry, device, describe_outputs);
  check_destinations(all, roots, ranks);
  for (int k = 0; k < code.output_count; ++k) check_age(tapes[k], false);

  collective_run run{dry};
  evaluate_results(values, run);
  if (ranks == 1) return run_compiled(code, device, dry, tapes, to);
  const auto part_of = [&](int rank, part_visitor visit) {
    if (std::ranges::all_of(all, [&](const shared_destination& one) { return one.rows_of(rank).empty(); })) return;
    table<destination, 4> windows;
    for (shared_destination& one : all) windows.add() = one.window(rank);
    visit({code, tapes, windows.begin()});
  };
  const auto plan = plan_for(values, describe_outputs,
                             [&](statement_plan& made) { plan_parts(made, values, {code, tapes, to}, part_of); });
  fetch_halos(values, plan->moves, dry, device);
  for (int k = 0; k < all.size() && dry == nullptr; ++k) all[k].outdate_copies();
  part_of(group->rank, [&](const local_statement& own) { run_part(own, *plan, *group, device, dry); });
  for (int k = 0; k < all.size() && dry == nullptr; ++k) all[k].note_whole_write();
}

}  // namespace ingot::inline INGOT_ABI::detail
