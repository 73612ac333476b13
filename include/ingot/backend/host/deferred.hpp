// Values too large to keep for every lane, such as a stencil's readers. The loop that uses one computes it in place.
//
// Such an operation says that it is `deferred`. If its last operand is a coordinate, it may also have a quicker form
// for a row of cells: `plain_part(count, operands...)` says which lanes that suits, and `row(operands...)` gives them.
#pragma once

#include "../../core/meta.hpp"
#include "vector.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Op, class Numbers, class... Lanes>
struct computed_lanes;
template <class Op, int... K, class... Lanes>
struct computed_lanes<Op, indices<K...>, Lanes...> {
  const Op* op;
  record<Lanes...> in;

  auto operator[](int lane) const { return (*op)(detail::field_at<K>(in)[lane]...); }
  computed_lanes operator+(int lanes) const { return {op, {{detail::field_at<K>(in) + lanes}...}}; }
  template <class Use>
  auto with_operands(int lane, const Use& use) const {
    return use(detail::field_at<K>(in)[lane]...);
  }
};

template <class Lanes>
INGOT_LANE_LOOP bool counts_up(Lanes values, int count) {
  index_t gaps = 0;
  for (int k = 1; k < count; ++k) gaps |= values[k] - values[k - 1] - 1;
  return gaps == 0;
}

template <class T, int Width, class Op, class... Vectors>
class deferred_vector {
  using all_lanes =
      computed_lanes<Op, indices_below<sizeof...(Vectors)>, decltype(std::declval<Vectors&>().lanes(0))...>;
  static constexpr bool has_rows = requires(Op op, typename Vectors::value_type... operands) { op.row(operands...); };

 public:
  using value_type = T;
  static constexpr int width = Width;
  static constexpr bool takes_ramps = false;

  void bind(const Op& op, int count, Vectors&... operands) {
    const int varying = ((operands.uniform() ? 0 : 1) + ...);
    lanes_ = {&op, {{operands.lanes(count)}...}};
    uniform_ = varying == 0;
    plain_ = {0, has_rows ? 0 : count};
    if constexpr (has_rows) {
      const bool same[] = {operands.uniform()...};
      constexpr int last = sizeof...(Vectors) - 1;
      if (varying == 1 && !same[last] && detail::counts_up(detail::field_at<last>(lanes_.in), count))
        plain_ = lanes_.with_operands(0, [&](const auto&... first) { return op.plain_part(count, first...); });
    }
  }

  bool uniform() const { return uniform_; }
  all_lanes lanes(int) const { return lanes_; }

  /// The lanes that `plain_lanes` can give, counted from the one that it is told.
  lane_range plain_part() const { return plain_; }
  auto plain_lanes(int first) const {
    if constexpr (has_rows) {
      return lanes_.with_operands(first, [&](const auto&... operands) { return lanes_.op->row(operands...); });
    } else {
      return lanes_ + first;
    }
  }

 private:
  all_lanes lanes_{};
  lane_range plain_{};
  bool uniform_ = false;
};

template <class Vector>
concept is_deferred = requires(Vector vector) { vector.plain_part(); };

}  // namespace ingot::inline INGOT_ABI::detail
