// Evaluating into new arrays, and asking what a statement would do.
#pragma once

#include <tuple>

#include "array.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Space, int N, class... T>
type_list<array_in<T, N, Space>...> arrays_for(type_list<T...>);

template <class... Arrays, class... E>
auto evaluate_into(type_list<Arrays...>, dry_run* dry, E&&... e) {
  std::tuple<Arrays...> results{internals::make<Arrays>(typename Arrays::node_type{})...};
  std::apply(
      [&](Arrays&... each) {
        assignment<void, type_list<Arrays...>, std::remove_cvref_t<E>...>::run(dry, each..., std::forward<E>(e)...);
      },
      results);
  return results;
}

/// A tuple of new arrays with the values of some expressions, in `Default` space if they hold no array.
template <class Default, class... E>
auto evaluate_all(dry_run* dry, E&&... e) {
  using found = typename common_space<space_of<E>...>::place;
  using space = std::conditional_t<std::is_same_v<found, any_space>, Default, found>;
  using arrays = joined<decltype(detail::arrays_for<space, rank_of<E>>(parts_of<value_of<E>>{}))...>;
  return detail::evaluate_into(arrays{}, dry, std::forward<E>(e)...);
}

template <class E>
auto evaluate_one(E&& e) {
  return array_in<value_of<E>, rank_of<E>, space_of<E>>(std::forward<E>(e));
}

/// Where an array with an operand's values would be made.
template <class E>
int device_for(const E& e) {
  int device = host_device;
  detail::find_device(internals::node(e), device);
  return device == host_device ? detail::default_device<space_of<E>>() : device;
}

}  // namespace detail

/// Evaluates expressions in one statement, into new arrays where their operands live; with no array among them, on the
/// current device. Returns the array, or a `std::tuple` of several. Does not wait.
template <expression... E>
  requires(sizeof...(E) > 0)
[[nodiscard]] auto eval(E&&... e) {
  if constexpr (sizeof...(E) == 1 && (detail::is_element<detail::value_of<E>> && ...)) {
    return detail::evaluate_one(std::forward<E>(e)...);
  } else {
    static_assert(!((detail::space_facts<detail::space_of<E>>::split && detail::rank_of<E> > 0) || ...),
                  "Ingot: for several distributed results, make the arrays and use assign(outputs(...), ...)");
    return detail::evaluate_all<device_space>(nullptr, std::forward<E>(e)...);
  }
}

/// The same in a `Space`, which places expressions that hold no array.
template <class Space, expression... E>
  requires(sizeof...(E) > 0 && (std::is_same_v<Space, host_space> || std::is_same_v<Space, device_space>))
[[nodiscard]] auto eval(E&&... e) {
  using space = typename detail::common_space<Space, detail::space_of<E>...>::place;
  if constexpr (sizeof...(E) == 1 && (detail::is_element<detail::value_of<E>> && ...)) {
    return (basic_array<detail::value_of<E>, detail::rank_of<E>, space>(std::forward<E>(e)), ...);
  } else {
    return detail::evaluate_all<space>(nullptr, std::forward<E>(e)...);
  }
}

/// An uninitialised array with the shape of an operand, where that lives, and of its type unless `T` names another.
template <class T = void, expression E, detail::absent... None>
[[nodiscard]] auto empty_like(const E& e, None...) {
  static_assert(!detail::space_facts<detail::space_of<E>>::shared,
                "Ingot: make a distributed array from its communicator and shape, or as a copy of another");
  using space = std::conditional_t<std::is_same_v<detail::space_of<E>, host_space>, host_space, device_space>;
  using element = std::conditional_t<std::is_void_v<T>, detail::value_of<E>, T>;
  return detail::as_array<space>(detail::strided<element, E::rank>::allocate(e.shape(), detail::device_for(e)));
}

/// What `eval(e)` would do, from the plan that would run it. Nothing runs. An expression with no array in it is
/// explained for the host.
template <expression E>
[[nodiscard]] explanation explain(E&& e) {
  detail::dry_run dry;
  detail::evaluate_all<host_space>(&dry, std::forward<E>(e));
  return dry.told;
}

/// What `assign` would do with the same arguments.
template <expression D, detail::any_operand X>
[[nodiscard]] explanation explain(D&& destination, X&& x) {
  static_assert(detail::leaf_operand<D>,
                "Ingot: the first of explain's two arguments is the destination, an array or a view");
  detail::dry_run dry;
  if constexpr (detail::leaf_operand<D>) detail::assign_one(&dry, destination, std::forward<X>(x));
  return dry.told;
}
template <class... D, detail::any_operand... X>
[[nodiscard]] explanation explain(detail::output_list<D...> destinations, X&&... x) {
  detail::dry_run dry;
  destinations.take(&dry, std::forward<X>(x)...);
  return dry.told;
}

}  // namespace ingot::inline INGOT_ABI
