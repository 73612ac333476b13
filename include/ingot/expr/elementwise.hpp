// The user's own scalar functions in expressions.
#pragma once

#include "../scalar/user.hpp"
#include "function.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class T>
struct tuple_parts : std::type_identity<type_list<T>> {};
template <template <class...> class Tuple, class... T>
  requires(!is_element<Tuple<T...>> && tuple_like<Tuple<T...>>)
struct tuple_parts<Tuple<T...>> : std::type_identity<type_list<T...>> {};

/// The element types that a value fills: its own, or those of a tuple's parts.
template <class T>
using parts_of = typename tuple_parts<T>::type;

template <class... T>
constexpr bool all_elements(type_list<T...>) {
  return (detail::check_element<T>() && ...);
}

/// An operation of the user's function and some more members. The function moves to the heap, since it need not be
/// trivially copyable as a tape is.
template <class Op, class Function, class... More>
keeping<Op> keep_function(Function function, More... more) {
  const auto* kept = new Function(std::move(function));
  void (*const destroy)(const void*) = [](const void* own) { delete static_cast<const Function*>(own); };
  return {Op{{kept}, more...}, keeper(static_cast<const void*>(kept), destroy)};
}

template <class Function, class... Args>
struct user_result {
#ifdef __CUDACC_EXTENDED_LAMBDA__
  static_assert(
      !__nv_is_extended_device_lambda_closure_type(Function) ||
          __nv_is_extended_device_lambda_with_preserved_return_type(Function),
      "Ingot: the result type of a __device__ lambda is hidden from the host; mark the lambda INGOT_FN instead");
#endif
  static constexpr bool callable = std::is_invocable_v<const Function&, given_t<Args>...>;
  static_assert(callable, "Ingot: the function needs a const call operator that takes one element of each operand");
  using type =
      std::remove_cvref_t<typename std::conditional_t<callable, std::invoke_result<const Function&, given_t<Args>...>,
                                                      std::type_identity<bool>>::type>;
  static_assert(!std::is_void_v<type>, "Ingot: the function must return an element type or a cuda::std::tuple of them");
  static constexpr bool usable = detail::all_elements(parts_of<type>{}) && callable;
};

template <class Function, class... Nodes>
auto apply_user(Function function, Nodes... nodes) {
  using call = user_result<Function, argument_t<compute_t<typename Nodes::value_type>>...>;
  using result = typename call::type;
  if constexpr (call::usable) {
    return detail::apply_expression<result>(
        "elementwise", detail::keep_function<user_op<Function, result>>(std::move(function)), std::move(nodes)...);
  } else {
    return detail::refused_expression();
  }
}

}  // namespace detail

/// Applies a scalar function to operands that broadcast together. It receives `float` for `half` and `bfloat16`, and
/// host scalars as they are. For device arrays it must be marked `INGOT_FN`. If it returns a `cuda::std::tuple`, from
/// `<cuda/std/tuple>`, assign the result to `outputs(...)` or pass it to `eval`.
template <class Function, class... X>
  requires detail::any_operands<X...>
auto elementwise(Function function, X&&... x) {
  return detail::apply_user(std::move(function),
                            detail::operand_node<std::remove_cvref_t<X>>("elementwise", std::forward<X>(x))...);
}

}  // namespace ingot::inline INGOT_ABI
