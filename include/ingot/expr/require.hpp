// Values for which NumPy raises, and which a lazy expression meets only as it runs.
#pragma once

#include "../core/fault.hpp"
#include "expression.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Hands on its operand, and reports the `problem` if that fails a `Test`.
template <class Test>
struct require_op {
  static constexpr bool only_valid_lanes = true;  // The others may hold any value.

  const char* problem;
  index_fault* fault = nullptr;

  template <class T>
  INGOT_INLINE T operator()(T x) const {
    if (!Test{}(x)) detail::write_note(fault->bad_value, problem);
    return x;
  }

  template <class Target>
  require_op lowered(Target& target) const {
    return {problem, target.fault};
  }
  bool operator==(const require_op&) const = default;
};

/// The values of `x`. Where `Test{}(x)` is false, the statement that computes them raises `value_error` with
/// the text `problem`, which must be a literal: at once on the host, and no later than the next wait on a device.
template <class Test, class X>
auto required(const char* problem, X&& x) {
  return detail::apply_expression<value_of<X>>("require", require_op<Test>{problem},
                                               detail::node_of(std::forward<X>(x)));
}

struct is_not_negative {
  template <class T>
  INGOT_INLINE bool operator()(T x) const {
    return x >= 0;
  }
};

struct is_not_zero {
  template <class T>
  INGOT_INLINE bool operator()(T x) const {
    return x != T{};
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
