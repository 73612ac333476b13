// Calls of the user's own scalar functions, on the host and on the GPU.
#pragma once

#include "arithmetic.hpp"

namespace ingot::inline INGOT_ABI::detail {

// Through a host-device wrapper, a function that lacks an annotation would be a warning and an empty kernel. Through
// these it is an error.
#ifdef __CUDA_ARCH__
template <class Result, class Function, class... Args>
__device__ __forceinline__ Result function_needs_INGOT_FN_to_run_on_the_gpu(const Function& function, Args... args) {
  return function(detail::given(args)...);
}
#else
template <class Result, class Function, class... Args>
Result function_cannot_run_on_the_host(const Function& function, Args... args) {
  return function(detail::given(args)...);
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

/// What a user's function receives for a value: the value, or a reader that refers to it.
template <class T>
INGOT_INLINE decltype(auto) as_argument(const T& value) {
  if constexpr (requires { typename T::ingot_reader; }) {
    return typename T::ingot_reader(value);
  } else {
    return value;
  }
}
template <class T>
using argument_t = std::remove_cvref_t<decltype(detail::as_argument(std::declval<const T&>()))>;

/// A function object whose state cannot be inspected. It equals itself, and any other with no state.
template <class Function>
struct user_function {
  const Function* function;

  bool operator==(const user_function& other) const { return std::is_empty_v<Function> || function == other.function; }
};

/// A kernel's arguments hold the function itself, and the host's only point to it.
template <class Function, bool OnDevice>
struct lowered_function {
  static_assert(
      !OnDevice || !std::is_pointer_v<Function>,
      "Ingot: a function pointer cannot run on the GPU; wrap the call in a functor or lambda marked INGOT_FN");

  std::conditional_t<OnDevice, Function, const Function*> function;

  static lowered_function of(const user_function<Function>& from) {
    if constexpr (OnDevice) {
      return {*from.function};
    } else {
      return {from.function};
    }
  }

  template <class Result, class... Args>
  INGOT_INLINE Result call(Args... args) const {
    if constexpr (OnDevice) {
      return detail::convert<Result>(detail::call_user<true, given_t<Result>>(function, args...));
    } else {
      return detail::convert<Result>(detail::call_user<false, given_t<Result>>(*function, args...));
    }
  }
};

template <class Function, class Result, bool OnDevice, bool Exact>
struct lowered_user_op {
  /// The function may have effects, so it is not called for the idle lanes of a vector.
  static constexpr bool only_valid_lanes = true;

  lowered_function<Function, OnDevice> function;

  template <class... Args>
  INGOT_INLINE compute_t<Result> operator()(Args... args) const {
    const auto result =
        detail::convert<compute_t<Result>>(function.template call<Result>(detail::as_argument(args)...));
    if constexpr (Exact || !OnDevice) {  // On the GPU, only a sum could contract with it.
      return scalar::sealed(result);
    } else {
      return result;
    }
  }
};

template <class Function, class Result>
struct user_op : user_function<Function> {
  template <class Target>
  lowered_user_op<Function, Result, Target::on_device, Target::exact> lowered(Target&) const {
    return {lowered_function<Function, Target::on_device>::of(*this)};
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
