// An expression as a function of any coordinates, for kernels that are not a statement's own.
#pragma once

#include "code.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Splits a row-major position into coordinates.
template <int N>
class unraveller {
 public:
  unraveller() = default;
  explicit unraveller(const shape<N>& extents) {
    for (int a = 1; a < N; ++a) extents_[a - 1] = divider::by(extents[a]);
  }

  INGOT_INLINE void split(index_t position, index_t* coordinate) const {
    if constexpr (N > 1) {
      INGOT_UNROLL
      for (int a = N - 1; a > 0; --a) {
        const index_t rest = extents_[a - 1].quotient(position);
        coordinate[a] = position - rest * extents_[a - 1].divisor;
        position = rest;
      }
    }
    coordinate[0] = position;
  }

 private:
  divider extents_[at_least_one(N - 1)]{};
};

/// An expression, lowered with a variable for each axis, and its arguments.
template <class T, class Program>
struct bound_function {
  using type = T;
  using program = Program;

  argument_bytes<Program::facts.bytes, Program::facts.alignment> arguments;

  template <class Position>
  INGOT_INLINE T operator()(const Position& at) const {
    return vector_at(at).value[0][0];
  }

  /// Only loops need a `team`.
  template <class Position, class Team = nothing>
  INGOT_INLINE auto vector_at(const Position& at, const Team& team = {}) const {
    using code = program_code<Program>;
    using results = typename code::template results<typename Position::style>;
    results pool;
    frame<Position, results, typename code::slots> here(at, pool);
    return code::types::template block<0>::type::evaluate(here, arguments.bytes, team);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
