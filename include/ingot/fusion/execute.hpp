// Runs a statement on a back end: first the reductions that do not fit its kernel, then the kernel, then any copies
// out of the temporaries that overlaps forced.
#pragma once

#include "hazards.hpp"
#include "lower.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A node and where its values go. It has several destinations if they are tuples, and broadcasts to their shape.
template <class Node, int N, class... T>
struct output {
  using node_type = Node;
  static constexpr int rank = N;

  const Node& node;
  record<const strided<T, N>*...> to;
};

template <class Node, int N, class... T>
output<Node, N, T...> make_output(const Node& node, const strided<T, N>&... to) {
  return {node, {{&to}...}};
}

template <class Survey, class Lowering, class Node, int N, class... T, int... K>
auto lower_output(Lowering& target, const output<Node, N, T...>& out, indices<K...>) {
  constexpr unsigned outer_axes = Survey::template outer_axes<output<Node, N, T...>>;
  constexpr bool components = Survey::components != 0;
  const auto at = detail::output_place<outer_axes, Survey::outer_rank, Survey::inner_rank, components>(
      target.book, detail::field_at<0>(out.to)->extents);
  using result = output_evaluator<decltype(target.lower(out.node, at)),
                                  decltype(target.lower_destination(*detail::field_at<K>(out.to), at))...>;
  return result{{{{target.lower(out.node, at)}, {target.lower_destination(*detail::field_at<K>(out.to), at)}...}}, 0};
}

template <class Survey, class Lowering, class Node, int N, class... T>
auto lower_output(Lowering& target, const output<Node, N, T...>& out) {
  return detail::lower_output<Survey>(target, out, indices_below<sizeof...(T)>{});
}

/// Evaluates what lowering asked for. Minima and maxima go last, so that they find the sums inside them already there.
inline void fulfil(statement& run, const ledger& book, const std::vector<statement::request>& requests) {
  for (const bool last : {false, true}) {
    for (const statement::request& wanted : requests) {
      if (wanted.pins_bits == last) wanted.evaluate(run, book, wanted.node, wanted.reason);
    }
  }
}

/// Everything after lowering. Returns the numbers of the destinations that cannot be written in place, and if there are
/// any, has written nothing.
inline std::vector<int> run_lowered(statement& run, ledger& book, const launcher& launch, const char* reason) {
  const std::vector<int> taken = take_out_broadcast_reductions(book);
  std::vector<int> blocked;
  int number = 0;
  for (const operand_entry& operand : book.operands) {
    if (operand.role != operand_entry::use::write) continue;
    if (needs_temporary(book, operand)) blocked.push_back(number);
    ++number;
  }
  if (!blocked.empty()) return blocked;
  const std::vector<std::shared_ptr<buffer>> kept = store_reductions(run, book, launch, taken);
  launch_outputs(run, book, launch, reason);
  return blocked;
}

template <class Backend, class... Outputs>
void execute(statement& run, const char* reason, const Outputs&... outputs);

/// An output whose blocked destinations are replaced by temporaries.
template <class Output>
class detour;
template <class Node, int N, class... T>
class detour<output<Node, N, T...>> {
 public:
  detour(statement& run, const output<Node, N, T...>& original, const std::vector<int>& blocked, int& number)
      : original_(original) {
    for_each_destination([&]<class U>(const strided<U, N>& real, strided<U, N>& used) {
      used = real;
      for (const int other : blocked) {
        if (other != number) continue;
        used = strided<U, N>::over(
            run.temporary(real.bytes_for(real.extents), "the destination", "overlaps what is still to be read"),
            real.extents);
      }
      ++number;
    });
  }

  output<Node, N, T...> diverted() const {
    return [&]<int... K>(indices<K...>) {
      return detail::make_output(original_.node, detail::field_at<K>(used_)...);
    }(indices_below<sizeof...(T)>{});
  }

  template <class Backend>
  void copy_back(statement& run) {
    for_each_destination([&]<class U>(const strided<U, N>& real, const strided<U, N>& used) {
      if (used.data == real.data) return;
      const leaf_node<U, N, typename Backend::space> source{used};
      detail::execute<Backend>(run, "copies the temporary to the destination", detail::make_output(source, real));
    });
  }

 private:
  template <class Action>
  void for_each_destination(const Action& action) {
    [&]<int... K>(indices<K...>) {
      (action(*detail::field_at<K>(original_.to), detail::field_at<K>(used_)), ...);
    }(indices_below<sizeof...(T)>{});
  }

  const output<Node, N, T...>& original_;
  record<strided<T, N>...> used_;
};

template <class Backend, class... Outputs, int... K>
[[gnu::noinline, gnu::cold]] void execute_by_detour(statement& run, const char* reason, const std::vector<int>& blocked,
                                                    indices<K...>, const Outputs&... outputs) {
  int number = 0;
  record<detour<Outputs>...> detours{{detour<Outputs>(run, outputs, blocked, number)}...};
  detail::execute<Backend>(run, reason, detail::field_at<K>(detours).diverted()...);
  (detail::field_at<K>(detours).template copy_back<Backend>(run), ...);
}

template <class Backend, class... Outputs>
void execute(statement& run, const char* reason, const Outputs&... outputs) {
  using layout = statement_survey<Outputs...>;
  using target_type = lowering<Backend, layout::whole.exact>;
  using program_type = program<layout::outer_rank, layout::inner_rank, layout::components,
                               decltype(detail::lower_output<layout>(std::declval<target_type&>(), outputs))...>;

  ledger_storage<program_type::total.operands, program_type::scopes::size, program_type::total.terms> room;
  for (;;) {
    ledger book = room.open(layout::outer_rank, layout::inner_rank);
    std::vector<statement::request> requests;
    target_type target{run, book, requests};
    program_type lowered{{{{detail::lower_output<layout>(target, outputs)}...}}, {}, {}};
    program_type::stages::note_in(book);
    refuse_overlapping_outputs(book);
    if (requests.empty()) {
      const std::vector<int> blocked =
          run_lowered(run, book, {&lowered, &Backend::template launch<program_type>}, reason);
      if (!blocked.empty())
        detail::execute_by_detour<Backend>(run, reason, blocked, indices_below<sizeof...(Outputs)>{}, outputs...);
      return;
    }
    fulfil(run, book, requests);
  }
}

/// A sum has other bits when other threads add it up. So where the user's kernel needs one that also feeds a minimum or
/// maximum that is evaluated first, both read it from memory.
template <class Backend, class Node>
void evaluate_common_sums(statement& run, const ledger& user, const Node& node) {
  if constexpr (is_reduction<Node> && !std::is_integral_v<typename Node::value_type>) {
    for (int s = 0; s < user.scopes.size(); ++s) {
      const scope_entry& scope = user.scopes[s];
      if (scope.node_type == &type_tag<Node> && is_needed(user, s) && *static_cast<const Node*>(scope.node) == node) {
        return detail::evaluate_first<Backend, Node>(run, user, &node, because::same_bits);
      }
    }
  }
  detail::for_each_field(node.args, [&](const auto& arg) { detail::evaluate_common_sums<Backend>(run, user, arg); });
}

template <class Backend, class Node>
void evaluate_first(statement& run, const ledger& user, const void* reduction, const char* reason) {
  const Node& node = *static_cast<const Node*>(reduction);
  if (run.find(node) != nullptr) return;
  const auto& arg = detail::field_at<0>(node.args);
  if constexpr (pins_bits<decltype(Node::reducer), typename std::remove_cvref_t<decltype(arg)>::value_type>) {
    detail::evaluate_common_sums<Backend>(run, user, arg);
  }
  using values = strided<compute_t<typename Node::value_type>, Node::rank>;
  const auto result =
      values::over(run.temporary(values::bytes_for(node.extents()), node.reducer.name, reason), node.extents());
  detail::execute<Backend>(run, "fills the temporary", detail::make_output(node, result));
  run.reductions.push_back({&node, &type_tag<Node>, result.owner});
}

}  // namespace ingot::inline INGOT_ABI::detail
