// `iterate` of a rule on distributed arrays, with one exchange of rows for a *round* of several steps.
//
//   iterate(32, u, elementwise(rule, stencil(u, pad_mode::edge)));   // 1024 rows; the second of 4 ranks owns 256:512
//
// The rank fetches rows 240:256 and 512:528, and takes 16 steps on the *slab* 240:528 as if that were a whole plain
// array. Its false ends spoil one more row in each step, which leaves 256:512 right. A second round does the same.
#pragma once

#include "../stencil/iterate.hpp"
#include "slab.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A halo is at most this part of a share, since its steps repeat another rank's.
inline constexpr index_t shares_per_halo = 8;

template <class Machine, class Rule, class Place, int... K>
class slab_run<Machine, Rule, Place, indices<K...>> {
  template <int Field>
  using operand = typename Rule::template operand<Field>;
  template <class Operand>
  using slab_for = slab<typename Operand::element, largest(Operand::rank, 1), Place>;

  static constexpr int rank = Rule::rank, split_axis = 3 - rank;
  static constexpr bool wraps = Rule::wraps(split_axis);
  /// Then the rings around the cells are the halo of the first step.
  static constexpr bool has_only_rings = ((operand<K>::ring == operand<K>::radius) && ...);

 public:
  /// Returns null, or why it has done nothing.
  template <class X, class... D>
  static const char* run(index_t steps, dry_run* dry, const X& x, D&... destinations) {
    if (!Rule::wraps_alike) return "the stencils do not all wrap at both ends of an axis";
    const rule_fields<Rule> fields(x, destinations...);
    if (fields.refusal != nullptr) return fields.refusal;
    const destination to[] = {destination::of(internals::ref(destinations))...};
    slab_run own(fields, to);
    own.depth_ = own.depth_for(steps);
    if (own.depth_ < 2) return steps < 2 ? "there are not two steps" : "the shares are too thin for a deep halo";
    own.template take_steps<value_of<X>>(steps, dry);
    return nullptr;
  }

 private:
  slab_run(const rule_fields<Rule>& fields, const destination* to)
      : fields_(fields), values_(&fields.root, 1), group_(*values_.group()), rows_(fields.to[0].extents[split_axis]) {
    table<int, 8> roots;
    roots.assign(Rule::outputs, 0);
    for (int o = 0; o < Rule::outputs; ++o) {
      const shared_destination next(to[o], rank, true);
      outputs_.add() = next;
    }
    check_destinations(outputs_, roots, group_.size);
  }

  /// The most steps of a round. Tiles go out to a second buffer and back, so that is two launches' worth.
  index_t depth_for(index_t steps) const {
    index_t most = steps;
    if constexpr (Rule::radius > 0) {
      constexpr index_t two_launches = 2 * usual_depth(Rule::facts, step_tuning{});
      if (group_.size > 1) most = smallest(two_launches, rows_ / group_.size / (shares_per_halo * Rule::radius));
    }
    return most < 2 || steps < 2 ? 1 : (steps - 1) / ((steps - 1) / most + 1) + 1;
  }

  index_t reach() const { return Rule::radius * (has_only_rings ? depth_ - 1 : depth_); }

  /// The positions of a rank's slab along the split axis of the outputs.
  row_range cells_of(int r) const {
    const row_range own = outputs_[0].rows_of(r);
    if (own.empty() || own.count() == rows_) return own;
    const row_range wide{own.begin - reach(), own.end + reach()};
    return wraps ? wide : wide.within({0, rows_});
  }

  /// Whether an operand has a row for each of the outputs', and is not broadcast.
  bool follows_rows(int k) const {
    return fields_.from[k].extents[split_axis] == rows_ + 2 * rule_fields<Rule>::rings[k];
  }

  /// The same positions in an operand.
  row_range positions_in(int k, row_range cells) const {
    return follows_rows(k) ? row_range{cells.begin, cells.end + 2 * rule_fields<Rule>::rings[k]} : row_range{0, 1};
  }

  std::vector<halo_move> plan_halos() {
    std::vector<halo_move> moves;
    for (int r = 0; r < group_.size; ++r) {
      std::vector<row_set> wanted(static_cast<std::size_t>(values_.shards.size()));
      for (int k = 0; k < int{sizeof...(K)} && !cells_of(r).empty(); ++k) {
        const grid_field& field = fields_.from[k];
        if (field.owner == nullptr || !step_at(first_leaf(fields_.tapes[k])).split) continue;
        shard& array = *shard::of(field.owner);
        for_each_run(positions_in(k, cells_of(r)), field.extents[split_axis], [&](row_range rows, index_t) {
          grid_field part = field;
          part.address += rows.begin * part.strides[split_axis];
          part.extents[split_axis] = rows.count();
          wanted[static_cast<std::size_t>(values_.include(array))].add(array.rows_at(part.use(false).bytes));
        });
      }
      for (int k = 0; k < values_.shards.size(); ++k)
        plan_moves(moves, values_, k, r, wanted[static_cast<std::size_t>(k)]);
    }
    return moves;
  }

  template <class Result>
  void take_steps(index_t steps, dry_run* dry) {
    const int device = fields_.to[0].owner->device;
    compare_ranks(values_, dry, device, [&](statement_key& key) { key.add(steps); });
    const std::vector<halo_move> moves = plan_halos();
    const row_range cells = cells_of(group_.rank), own = outputs_[0].rows_of(group_.rank);
    if (!cells.empty()) (make_slab<K>(cells, dry), ...);
    if (dry != nullptr) {
      fetch_halos(values_, moves, dry, device);
      if (!cells.empty()) step_slabs<Result>(depth_, dry, indices_below<Rule::outputs>{});
      dry->told.steps += text("up to ", depth_, " steps for each exchange of rows\n");
      return;
    }

    // Between two rounds, a slab that is a copy trades only its halos and the rows beside them with its field.
    const row_range halos[] = {{cells.begin, own.begin}, {own.end, cells.end}};
    const row_range edges[] = {own.within({own.begin, own.begin + reach()}), own.within({own.end - reach(), own.end})};
    const index_t rounds = (steps - 1) / depth_ + 1;
    for (index_t k = 0; k < rounds; ++k) {
      fetch_halos(values_, moves, nullptr, device);
      for (const shared_destination& one : outputs_) one.outdate_copies();
      if (cells.empty()) continue;
      k == 0 ? load(cells, sizeof...(K)) : (load(halos[0], Rule::outputs), load(halos[1], Rule::outputs));
      step_slabs<Result>(steps / rounds + (k < steps % rounds ? 1 : 0), nullptr, indices_below<Rule::outputs>{});
      k + 1 == rounds ? store(own) : (store(edges[0]), store(edges[1]));
    }
    for (const shared_destination& one : outputs_) one.note_whole_write();
  }

  /// A slab is a copy only under a wrap, so it has no ring, and its positions are those of the cells.
  void load(row_range cells, int fields) const {
    ((K < fields && operand<K>::is_field ? detail::field_at<K>(slabs_).load(cells) : void()), ...);
  }
  void store(row_range cells) const { ((K < Rule::outputs ? detail::field_at<K>(slabs_).store(cells) : void()), ...); }

  template <int Field>
  auto whole() const {
    using T = typename operand<Field>::element;
    constexpr int axes = operand<Field>::rank;
    const grid_field& field = fields_.from[Field];
    strided<T, axes> made{field.owner->shared_from_this(), reinterpret_cast<T*>(field.address), {}, {}};
    for (int a = 0; a < axes; ++a) {
      made.extents[a] = field.extents[3 - axes + a];
      made.strides[a] = field.strides[3 - axes + a] / field.element_bytes;
    }
    return made;
  }

  template <int Field>
  void make_slab([[maybe_unused]] row_range cells, [[maybe_unused]] dry_run* dry) {
    if constexpr (operand<Field>::rank == rank)
      detail::field_at<Field>(slabs_) = {whole<Field>(), positions_in(Field, cells), dry};
  }

  template <int Field>
  auto plain_operand() const {
    using own = operand<Field>;
    using T = typename own::element;
    if constexpr (own::is_stencil) {
      const auto rows = detail::as_view_in<Place>(detail::field_at<Field>(slabs_).elements);
      auto edges = fields_.template edges<Field>();
      edges.extents[0] = rows.extent(0);
      return detail::node_of(detail::stencil_of<own::radius>(rows, edges, indices_below<rank>{}));
    } else if constexpr (own::rank == rank) {
      return leaf_node<T, rank, Place>(detail::field_at<Field>(slabs_).elements);
    } else if constexpr (std::is_same_v<own, single_operand<T, false>>) {
      return scalar_node<T>(detail::from_words<compute_t<T>>(fields_.tapes[Field] + 1));
    } else {
      return leaf_node<T, own::rank, Place>(whole<Field>());
    }
  }

  /// The cells of a slab, without its ring.
  template <int Field>
  auto plain_output() const {
    auto cells = detail::field_at<Field>(slabs_).elements;
    for (int a = 0; a < rank; ++a) {
      cells.data += operand<Field>::ring * cells.strides[a];
      cells.extents[a] -= 2 * operand<Field>::ring;
    }
    return detail::as_view_in<Place>(cells);
  }

  template <class Result, int... Outputs>
  void step_slabs(index_t steps, dry_run* dry, indices<Outputs...> all) const {
    auto destinations = ingot::outputs(plain_output<Outputs>()...);
    detail::iterate_on<Machine>(
        steps, dry, destinations, all,
        detail::apply_expression<Result>("elementwise", fields_.function(), plain_operand<K>()...));
  }

  const rule_fields<Rule>& fields_;
  distributed_values values_;
  rank_group& group_;
  index_t rows_, depth_ = 1;
  table<shared_destination, 4> outputs_;
  typename Rule::template each<slab_for> slabs_;
};

}  // namespace ingot::inline INGOT_ABI::detail
