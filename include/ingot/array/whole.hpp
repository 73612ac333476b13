// Operands that a scalar function receives whole, and reads where it likes.
#pragma once

#include "../eval/whole.hpp"
#include "../expr/gather.hpp"
#include "view.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A leaf whose value is its own `location`. On the tape, and so to the scheduler, it is an array like any other.
template <class T, int N>
struct located_step : leaf_step<T, N> {
  using type = location<N>;
  static constexpr step_facts facts = leaf_step<T, N>::facts;  // A structure tells steps apart by this one's address.
};

template <class T, int N, class Space>
struct located_node : leaf_node<T, N, Space> {
  using value_type = location<N>;
  using graph = graph_of_step<located_step<T, N>>;
  using leaf_node<T, N, Space>::leaf_node;
};

/// The `location` of an array or view, as a node of rank 0 that counts as reading all of it. `width` may be
/// `not_index32`.
template <class X>
auto location_of(const X& x, index_t width = 0) {
  return [&]<int... A>(indices<A...>) {
    return detail::node_of(detail::gathered<0, 0>(shape<0>{}, width,
                                                  located_node<value_of<X>, X::rank, space_of<X>>(internals::ref(x)),
                                                  scalar_node<index_t>(0 * A)...));
  }(indices_below<X::rank>{});
}

template <class T>
INGOT_INLINE compute_t<T> element_in(const location<1>& line, index_t i) {
  return detail::load_one<T>(line.first + i * line.stride[0]);
}

template <class T, int N>
struct reader_op;

}  // namespace detail

/// What a function receives for `whole(a)`, where `a` has `N` axes of `T`s.
template <class T, int N>
class whole_reader {
 public:
  /// What reading gives: `T`, or `float` for the narrower floating-point types.
  using value_type = detail::given_t<detail::compute_t<T>>;

  /// The number of axes.
  static INGOT_FN constexpr int rank() { return N; }

  /// The extent of an axis, from 0 to `N - 1`.
  INGOT_INLINE index_t extent(int which) const { return extents_[which]; }

  /// One element. An index that is negative or past its axis reads nothing, gives 0, and surfaces as `index_error` no
  /// later than the next wait.
  template <std::integral... Index>
  INGOT_INLINE value_type operator()(Index... index) const {
    static_assert(sizeof...(Index) == N, "Ingot: a whole_reader needs one index for each axis");
    const index_t at[] = {static_cast<index_t>(index)...};
    char* address = elements_.first;
    INGOT_UNROLL
    for (int a = 0; a < N; ++a) {
      if (static_cast<std::uint64_t>(at[a]) >= static_cast<std::uint64_t>(extents_[a])) {
        fault_->raise(at[a], extents_[a]);
        return detail::given(detail::compute_t<T>{});
      }
      address = detail::offset_by(address, at[a] * elements_.stride[a]);
    }
    return detail::given(detail::load_one<T>(address));
  }

 private:
  friend struct detail::reader_op<T, N>;

  detail::location<N> elements_;
  index_t extents_[N];
  detail::index_fault* fault_;
};

namespace detail {

template <class T, int N>
struct reader_op {
  index_t extents[N];
  index_fault* fault;

  INGOT_INLINE whole_reader<T, N> operator()(const location<N>& elements) const {
    whole_reader<T, N> out;
    out.elements_ = elements;
    INGOT_UNROLL
    for (int a = 0; a < N; ++a) out.extents_[a] = extents[a];
    out.fault_ = fault;
    return out;
  }

  template <class Target>
  reader_op lowered(Target& target) const {
    reader_op own = *this;
    own.fault = target.fault;
    return own;
  }
  bool operator==(const reader_op&) const = default;
};

}  // namespace detail

/// An operand of `elementwise` whose function then receives a `whole_reader` of all of this array or view. It does not
/// take part in broadcasting. As for any operand, every read of it comes before any of the statement's writes.
template <expression X, detail::absent... None>
auto whole([[maybe_unused]] const X& x, None...) {
  static_assert(detail::stored<X>, "Ingot: whole needs an array or a view; store an expression with eval first");
  static_assert(X::rank > 0, "Ingot: whole needs an operand with at least one axis; pass one of rank 0 as it is");
  if constexpr (detail::stored<X> && X::rank > 0) {
    detail::reader_op<detail::value_of<X>, X::rank> op{};
    for (int a = 0; a < X::rank; ++a) op.extents[a] = x.shape()[a];
    return detail::apply_expression<whole_reader<detail::value_of<X>, X::rank>>("whole", op, detail::location_of(x));
  } else {
    return detail::refused_expression();
  }
}

}  // namespace ingot::inline INGOT_ABI
