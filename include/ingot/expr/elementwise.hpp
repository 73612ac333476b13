// The user's own scalar functions in expressions.
#pragma once

#include <atomic>

// A host compiler sees libcu++ only when told where it is, and needs it only for functions that return its tuple.
#if __has_include(<cuda/std/tuple>)
#include <cuda/std/tuple>
#endif

#include "function.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class T>
struct tuple_parts : std::type_identity<type_list<T>> {};
template <template <class...> class Tuple, class... T>
  requires(!is_element<Tuple<T...>>)
struct tuple_parts<Tuple<T...>> : std::type_identity<type_list<T...>> {};

/// The element types that a value fills: its own, or those of a tuple's parts.
template <class T>
using parts_of = typename tuple_parts<T>::type;

template <class... T>
constexpr bool all_elements(type_list<T...>) {
  return (is_element<T> && ...);
}

// Through a host-device wrapper, a function that lacks an annotation would be a warning and an empty kernel. Through
// these it is an error.
#ifdef __CUDA_ARCH__
template <class Result, class Function, class... Args>
__device__ __forceinline__ Result function_needs_INGOT_FN_to_run_on_the_gpu(const Function& function, Args... args) {
  return function(args...);
}
#else
template <class Result, class Function, class... Args>
Result function_cannot_run_on_the_host(const Function& function, Args... args) {
  return function(args...);
}
#endif

template <bool OnDevice, class Result, class Function, class... Args>
INGOT_INLINE Result call_user([[maybe_unused]] const Function& function, [[maybe_unused]] Args... args) {
#ifdef __CUDA_ARCH__
  if constexpr (OnDevice) {
    return detail::function_needs_INGOT_FN_to_run_on_the_gpu<Result>(function, args...);
#else
  if constexpr (!OnDevice) {
    return detail::function_cannot_run_on_the_host<Result>(function, args...);
#endif
  } else {
    __builtin_unreachable();
  }
}

INGOT_PROCESS_WIDE inline std::uint64_t next_function_id() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

/// A function object whose state cannot be inspected. Copies of one are equal, and so are those with no state.
template <class Function>
struct user_function {
  Function function;
  std::uint64_t id = std::is_empty_v<Function> ? 0 : next_function_id();

  bool operator==(const user_function& other) const { return id == other.id; }
};

template <class Function, class Result, bool OnDevice, bool Exact>
struct lowered_user_op {
  /// The function may have effects, so it is not called for the idle lanes of a pack.
  static constexpr bool only_valid_lanes = true;

  Function function;

  template <class... Args>
  INGOT_INLINE compute_t<Result> operator()(Args... args) const {
    const auto result = detail::convert<compute_t<Result>>(detail::call_user<OnDevice, Result>(function, args...));
    if constexpr (Exact) {
      return scalar::sealed(result);
    } else {
      return result;
    }
  }
};

template <class Function, class Result>
struct user_op : user_function<Function> {
  template <class Target>
  auto lowered(Target&) const {
    static_assert(
        !Target::on_device || !std::is_pointer_v<Function>,
        "Ingot: a function pointer cannot run on the GPU; wrap the call in a functor or lambda marked INGOT_FN");
    return lowered_user_op<Function, Result, Target::on_device, Target::exact>{this->function};
  }
};

template <class Function, class... Args>
struct user_result {
#ifdef __CUDACC_EXTENDED_LAMBDA__
  static_assert(
      !__nv_is_extended_device_lambda_closure_type(Function) ||
          __nv_is_extended_device_lambda_with_preserved_return_type(Function),
      "Ingot: the result type of a __device__ lambda is hidden from the host; mark the lambda INGOT_FN instead");
#endif
  static constexpr bool callable = std::is_invocable_v<const Function&, Args...>;
  static_assert(callable, "Ingot: the function needs a const call operator that takes one element of each operand");
  using type = std::remove_cvref_t<typename std::conditional_t<callable, std::invoke_result<const Function&, Args...>,
                                                               std::type_identity<bool>>::type>;
  static_assert(detail::all_elements(parts_of<type>{}),
                "Ingot: the function must return an element type or a cuda::std::tuple of them");
};

template <class Function, class... Nodes>
auto apply_user(Function function, Nodes... nodes) {
  using call = user_result<Function, compute_t<typename Nodes::value_type>...>;
  using result = typename call::type;
  if constexpr (call::callable) {
    return detail::apply_expression<result>("elementwise", user_op<Function, result>{{std::move(function)}},
                                            std::move(nodes)...);
  } else {
    return detail::as_expression(scalar_node<bool>{});  // Fits anywhere, so that no second error follows.
  }
}

}  // namespace detail

/// Applies a scalar function to operands that broadcast together. It receives `float` for `half` and `bfloat16`, and
/// host scalars as they are. For device arrays it must be marked `INGOT_FN`. If it returns a `cuda::std::tuple`, assign
/// the result to `outputs(...)` or pass it to `eval`.
template <class Function, class... X>
  requires detail::operands<X...>
auto elementwise(Function function, X&&... x) {
  return detail::apply_user(std::move(function),
                            detail::operand_node<std::remove_cvref_t<X>>("elementwise", std::forward<X>(x))...);
}

}  // namespace ingot::inline INGOT_ABI
