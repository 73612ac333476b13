// Lowering: from nodes to evaluators, with the run-time facts of each written to the ledger.
#pragma once

#include "place.hpp"
#include "program.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Evaluates a reduction into a temporary, with a statement of its own. fusion/execute.hpp defines it.
template <class Backend, class Node>
void evaluate_first(statement& run, const ledger& user, const void* node, const char* reason);

/// Operations that differ between the host and the GPU, or when exact, say how.
template <class Target, class Op>
auto lowered_for([[maybe_unused]] Target& target, const Op& op) {
  if constexpr (requires { op.lowered(target); }) {
    return op.lowered(target);
  } else {
    return op;
  }
}

template <class Backend, bool Exact>
class lowering {
 public:
  static constexpr bool on_device = Backend::on_device;
  static constexpr bool exact = Exact;

  statement& run;
  ledger& book;
  std::vector<statement::request>& requests;
  int views = 0, view = no_view;  // How many views with terms in them there have been, and the one being lowered.

  index_fault* fault_note() const { return run.fault_note(); }

  template <bool Hinted = false, class T, int N, class Space, class Place>
  auto lower(const leaf_node<T, N, Space>& node, const Place& at) {
    constexpr unsigned levels = Place::template levels_of<leaf_node<T, N, Space>>() | (Hinted ? 1U << hinted_bit : 0);
    detail::record_operand(book, at, levels, node.ref.extents, node.ref.strides, sizeof(T), node.ref.owner.get(),
                           node.ref.data);
    return leaf_evaluator<T, levels, Place::ranks>{};
  }

  template <class T, class Place>
  auto lower(const scalar_node<T>& node, const Place&) {
    return scalar_evaluator<compute_t<T>>{{}, node.constant.value};
  }

  template <int N, unsigned Axes, class Place>
  auto lower(const index_node<N, Axes>& node, const Place& at) {
    constexpr unsigned levels = Place::template levels_of<index_node<N, Axes>>();
    detail::record_operand(book, at, levels, node.counted, detail::row_major_strides(node.counted), 0, nullptr,
                           nullptr);
    return index_evaluator<levels, Place::ranks>{};
  }

  template <class Op, class T, class... Args, class Place>
  auto lower(const apply_node<Op, T, Args...>& node, const Place& at) {
    return lower_apply<compute_t<T>>(node, at, indices_below<sizeof...(Args)>{});
  }

  template <class Arg, mask_list Follows, index_t... Fixed, class Place>
  auto lower(const view_node<Arg, Follows, Fixed...>& node, const Place& at) {
    using result = decltype(lower(detail::field_at<0>(node.args), detail::place_under(node, at)));
    if constexpr (is_leaf<Arg> && has_bit(result::levels, component_level) && ((Fixed > 1) || ...)) {
      return lower<true>(detail::field_at<0>(node.args), detail::place_under(node, at));
    } else if constexpr (result::slots::size == 0) {
      return lower(detail::field_at<0>(node.args), detail::place_under(node, at));
    } else {
      return view_evaluator<result>{
          {{{lower_in(++views, detail::field_at<0>(node.args), detail::place_under(node, at))}}}};
    }
  }

  template <class Arg, class Place>
  auto lower(const shared_node<Arg>& node, const Place& at) {
    using result = shared_evaluator<decltype(lower(detail::field_at<0>(node.args), at))>;
    term_entry& term = book.terms.add();
    term.scope = at.scope;
    term.view = view != no_view && is_cheap<result> ? ++views : view;
    begin_occurrence<result>(term, node);
    result out{{{{lower(detail::field_at<0>(node.args), at)}}}, false};
    term.end = book.terms.size();
    end_occurrence(book.terms, term, node);
    return out;
  }

  template <int N, bool Guarded, class Source, class... Coordinates, class Place>
  auto lower(const gather_node<N, Guarded, Source, Coordinates...>& node, const Place& at) {
    return lower_gather<Guarded>(node, at, indices_below<sizeof...(Coordinates)>{});
  }

  /// The variables that a reduction's value follows decide its role.
  template <class Reducer, unsigned Axes, class Arg, class Place>
  auto lower(const reduce_node<Reducer, Axes, Arg>& node, const Place& at) {
    using reduction = reduce_node<Reducer, Axes, Arg>;
    constexpr unsigned levels = Place::template levels_of<reduction>();
    constexpr unsigned outer = Place::template outer_of<reduction>();
    constexpr int depth = depth_of(levels);
    if constexpr (Place::team == under_gather) {
      return lower_evaluated(node, at, because::gathered);
    } else if constexpr (depth <= 1 && outer == Place::team) {
      return lower_fused<0, with_level(Place::ranks, 1, rank_at(Place::ranks, 1))>(node, at);
    } else if constexpr (depth <= 1 || (outer == 0 && Place::team != 0)) {
      return lower_evaluated(node, at, because::other_axes);
    } else if constexpr (depth + 1 >= max_levels ||
                         variables_below(Place::ranks, depth) + std::popcount(Axes) > max_variables) {
      return lower_evaluated(node, at, because::too_deep);
    } else {
      return lower_fused<depth - 1, with_level(Place::ranks, depth, std::popcount(Axes))>(node, at);
    }
  }

  template <class T, int N, class Place>
  auto lower_destination(const strided<T, N>& to, const Place& at) {
    constexpr unsigned levels = Place::template levels_of<leaf_node<T, N, any_space>>();
    detail::record_operand(book, at, levels, to.extents, to.strides, sizeof(T), to.owner.get(), to.data).role =
        operand_entry::use::write;
    return destination<T, levels, Place::ranks>{};
  }

 private:
  /// Lowers what has a frame of slots to itself: a view, or the body of a scope, which no view around it reaches.
  template <class Node, class Place>
  auto lower_in(int own_view, const Node& node, const Place& at) {
    const int outside = std::exchange(view, own_view);
    auto out = lower(node, at);
    view = outside;
    return out;
  }

  template <class Op>
  auto lowered(const Op& op) {
    return detail::lowered_for(*this, op);
  }

  template <class T, class Node, class Place, int... K>
  auto lower_apply(const Node& node, const Place& at, indices<K...>) {
    using result =
        apply_evaluator<decltype(lowered(node.op)), T, decltype(lower(detail::field_at<K>(node.args), at))...>;
    return result{{{{lower(detail::field_at<K>(node.args), at)}...}}, lowered(node.op)};
  }

  template <bool Guarded, class Node>
  auto lower_source(const Node& node, int parent) {
    const auto at = detail::source_place(book, parent, shape<Node::rank>(node.extents()));
    return source_evaluator<Guarded, decltype(lower(node, at))>{{{{lower_in(no_view, node, at)}}}};
  }

  template <bool Guarded, class Node, class Place, int... K>
  auto lower_gather(const Node& node, const Place& at, indices<K...>) {
    using result = gather_evaluator<decltype(lower(detail::field_at<K + 1>(node.args), at))...,
                                    decltype(lower_source<Guarded>(detail::field_at<0>(node.args), 0))>;
    return result{{{{lower(detail::field_at<K + 1>(node.args), at)}...,
                    {lower_source<Guarded>(detail::field_at<0>(node.args), at.scope)}}}};
  }

  template <class Evaluator, class Entry, class Node>
  void begin_occurrence(Entry& entry, const Node& node) {
    entry.node = &node;
    entry.node_type = &type_tag<Node>;
    entry.evaluator_type = &type_tag<Evaluator>;
    entry.first_operand = book.operands.size();
  }

  /// Finds the first occurrence with the same value: an equal node in the same place.
  template <class Entry, class Node>
  void end_occurrence(const table<Entry>& all, Entry& entry, const Node& node) {
    entry.last_operand = book.operands.size();
    for (entry.value = 0; &all[entry.value] != &entry; ++entry.value) {
      const Entry& other = all[entry.value];
      if (other.node_type == entry.node_type && other.evaluator_type == entry.evaluator_type &&
          book.same_operands(other, entry) && *static_cast<const Node*>(other.node) == node) {
        return;
      }
    }
  }

  /// Records the operand through which an evaluated reduction is read. It points nowhere until that has happened.
  template <class Node, class Place>
  operand_entry& record_result(const Node& node, const Place& at, buffer* memory) {
    const shape<Node::rank> extents = node.extents();
    return detail::record_operand(book, at, Place::template levels_of<Node>(), extents,
                                  detail::row_major_strides(extents), sizeof(compute_t<typename Node::value_type>),
                                  memory, memory != nullptr ? memory->data : nullptr);
  }

  template <class Reducer, unsigned Axes, class Arg>
  bool request(const reduce_node<Reducer, Axes, Arg>& node, int scope, const char* reason) {
    if (!is_needed(book, scope)) return false;
    requests.push_back({&node, &detail::evaluate_first<Backend, reduce_node<Reducer, Axes, Arg>>, reason,
                        pins_bits<Reducer, typename Arg::value_type>});
    return true;
  }

  template <class Node, class Place>
  auto lower_evaluated(const Node& node, const Place& at, const char* reason) {
    buffer* memory = run.find(node);
    if (memory == nullptr) request(node, at.scope, reason);
    record_result(node, at, memory);
    return leaf_evaluator<compute_t<typename Node::value_type>, Place::template levels_of<Node>(), Place::ranks>{};
  }

  template <int Level, level_ranks Ranks, class Reducer, unsigned Axes, class Arg, class Place>
  auto lower_fused(const reduce_node<Reducer, Axes, Arg>& node, const Place& at) {
    constexpr index_t count = [] {
      index_t product = 1;
      for (index_t extent : detail::extents_among<Axes>(Arg::fixed))
        product = extent == unknown || product == unknown ? unknown : product * extent;
      return Level == 0 ? unknown : product;
    }();
    const int number = book.scopes.size();
    scope_entry& scope = open_scope(book, scope_entry::kind::reduction, Reducer::name, at.scope, Level,
                                    variables_below(Ranks, Level + 1), variables_below(Ranks, Level + 2));
    const auto under = detail::place_under<Level, Ranks>(node, at, book);
    using result =
        reduce_evaluator<decltype(lowered(node.reducer)), decltype(lower(detail::field_at<0>(node.args), under)),
                         Place::template levels_of<reduce_node<Reducer, Axes, Arg>>(), Ranks, count>;
    begin_occurrence<result>(scope, node);
    scope.state_bytes = sizeof(typename result::state);

    buffer* memory = run.find(node);
    operand_entry& results = record_result(node, at, memory);
    results.role = operand_entry::use::result;
    results.echo = false;
    results.scope = number;
    results.rank = scope.first_own;
    book.measure(results);
    scope.stored = memory != nullptr;
    const std::size_t earlier_requests = requests.size();

    result out{
        {{{lower_in(no_view, detail::field_at<0>(node.args), under)}}}, lowered(node.reducer), {}, 0, 0, 0, false, {}};
    end_occurrence(book.scopes, scope, node);
    if constexpr (Level > 0) {
      const bool starved = is_starved(book, scope);
      if (!scope.stored && (starved || scope.repeats() > tolerated_repeats)) {
        requests.resize(earlier_requests);  // Its own statement decides for the reductions inside it.
        scope.stored = request(node, at.scope, starved ? because::starved : because::broadcast);
      }
    }
    return out;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
