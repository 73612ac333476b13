// `iterate`: a statement that is repeated, with several steps in a launch where it is a rule.
#pragma once

#include "kernels.hpp"
#include "repeat.hpp"
#include "rounds.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Machine, class Rule, class Place, class = typename Rule::all>
class slab_run;  // distributed/iterate.hpp

/// A `Machine` of void runs no tiles.
template <class Machine, class... D, int... K, class... X>
void iterate_on(index_t steps, dry_run* dry, output_list<D...>& list, indices<K...>, const X&... x) {
  if (steps < 0) fail<value_error>("iterate: the number of steps cannot be negative, but it is ", steps);
  using destinations = type_list<std::remove_reference_t<D>...>;
  const auto by_statements = [&]<class Backend>(std::type_identity<Backend>, const char* reason) {
    repetition<Backend, destinations, X...>::run(steps, dry, static_cast<field<K, D>&>(list.destinations).value...,
                                                 x...);
    if (dry != nullptr) dry->told.steps += text("one step a launch, since ", reason, "\n");
  };
  constexpr std::type_identity<void> usual;
  using rule = typename rule_of<destinations, X...>::type;
  if constexpr (is_distributed<D..., X...>) {
    const char* reason = "only one elementwise of distributed outputs, arrays, scalars and stencils takes a deep halo";
    if constexpr (!std::is_void_v<rule> && (space_facts<space_of<D>>::split && ...)) {
      reason = slab_run<Machine, rule, typename common_space<space_of<D>...>::place>::run(
          steps, dry, x..., static_cast<field<K, D>&>(list.destinations).value...);
    }
    if (reason != nullptr) by_statements(usual, reason);
  } else if constexpr (std::is_void_v<Machine>) {
    by_statements(usual, "the arrays are on the host");
  } else if constexpr (std::is_void_v<rule>) {
    by_statements(usual, "the right side is not one elementwise of the outputs, arrays, scalars and their stencils");
  } else if constexpr (rule_run<Machine, rule>::refusal != nullptr) {
    by_statements(usual, rule_run<Machine, rule>::refusal);
  } else {
    const char* reason = steps == 0 ? "there are no steps"
                                    : rule_run<Machine, rule>::run(
                                          steps, dry, x..., static_cast<field<K, D>&>(list.destinations).value...);
    // Only a sweep leaves everyday grids to statements, so the other rules compile fewer kernels for those.
    using backend = std::conditional_t<rule::rank == 3 && (rule::radius > 0), void, typename Machine::spare_backend>;
    if (reason != nullptr) by_statements(std::type_identity<backend>{}, reason);
  }
}

template <class... D, class... X>
void iterate_list(index_t steps, dry_run* dry, output_list<D...>& list, const X&... x) {
  using machine = typename step_machine_in<typename common_space<space_of<D>...>::place>::type;
  detail::iterate_on<machine>(steps, dry, list, indices_below<sizeof...(D)>{}, x...);
}

}  // namespace detail

/// Does what `steps` calls of `assign` would, up to rounding, with the right sides `live`. It owns the second buffers
/// that an overlap needs. On a GPU several steps share a launch if the right side is one `elementwise` whose first
/// operands are the outputs, in order, each plain or under `stencil`; that function is also called for cells whose
/// results are dropped, so it must have no effects. On distributed arrays, on hosts too, several steps of such a right
/// side share one exchange of rows. Throws `value_error` if `steps` is negative. Does not wait.
template <class... D, detail::any_operand... X>
void iterate(index_t steps, detail::output_list<D...> destinations, const X&... x) {
  detail::iterate_list(steps, nullptr, destinations, x...);
}
template <expression D, detail::any_operand X>
void iterate(index_t steps, D&& destination, const X& x) {
  ingot::iterate(steps, ingot::outputs(destination), x);
}

/// What one launch of `iterate` would do with the same arguments, and how many steps share it, or why one.
template <class... D, detail::any_operand... X>
[[nodiscard]] explanation explain(index_t steps, detail::output_list<D...> destinations, const X&... x) {
  detail::dry_run dry;
  detail::iterate_list(steps, &dry, destinations, x...);
  return dry.told;
}
template <expression D, detail::any_operand X>
[[nodiscard]] explanation explain(index_t steps, D&& destination, const X& x) {
  return ingot::explain(steps, ingot::outputs(destination), x);
}

}  // namespace ingot::inline INGOT_ABI
