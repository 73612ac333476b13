// Subscripts that hold arrays: integers pick elements lazily, and a mask chooses those that an assignment writes.
#pragma once

#include "../expr/generators.hpp"
#include "../expr/math.hpp"
#include "../expr/pick.hpp"
#include "view.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The node type of `a(mask)`. Whatever reads an operand looks into that.
template <class Node>
struct unreadable : Node {
  static_assert(never<Node>, "Ingot: a(mask) can only be assigned to; to read those elements use compress(a, mask)");
  using Node::Node;
  unreadable(const Node& node) : Node(node) {}
};

template <class T>
using stand_in = decltype(detail::refused_expression<T>());

/// `a(mask)`, with the mask spread to the view's rank. It passes for an expression so that reading it gets one message.
template <class View, class Mask>
class [[nodiscard]] masked : public stand_in<value_of<View>> {
  using T = value_of<View>;

 public:
  using node_type = unreadable<typename stand_in<T>::node_type>;
  static constexpr int rank = 1;

  masked(View elements, Mask mask)
      : stand_in<T>(detail::refused_expression<T>()), elements_(elements), mask_(std::move(mask)) {}
  masked(const masked&) = delete;
  masked& operator=(const masked&) = delete;
  ~masked() = default;

  /// Writes a scalar, or a value of rank 0, where the mask is true.
  template <any_operand X>
  void operator=(X&& x) && {  // NOLINT(misc-unconventional-assign-operator)
    if constexpr (!expression<X>) {
      if constexpr (detail::may_assign<View, std::remove_cvref_t<X>, 0>()) {
        static_cast<void>(detail::scalar_as<T>("assign", x));
        write(ingot::full<T>(x, ingot::shape<0>{}));
      }
    } else if constexpr (takes<X>()) {
      write(std::forward<X>(x));
    }
  }

  /// The same with `change(elements, x)`.
  template <class X, class Change>
  void update(X&& x, const Change& change) {
    if constexpr (takes<X>()) write(change(elements_, std::forward<X>(x)));
  }

  auto shape() const { return refuse(); }
  auto size() const { return refuse(); }
  auto extent(int) const { return refuse(); }
  auto item() const { return refuse(); }
  template <class... Index>
  auto operator()(const Index&...) const {
    return refuse();
  }

 private:
  static auto refuse() { return sizeof(node_type); }

  template <class X>
  static constexpr bool takes() {
    constexpr bool single = !requires { requires std::remove_cvref_t<X>::rank > 0; };
    static_assert(single, "Ingot: a(mask) takes one value; for an array b of a's shape write a = where(mask, b, a)");
    return single;
  }

  template <class E>
  void write(E&& values) {
    if constexpr (detail::may_assign<View, value_of<E>, 0>())
      ingot::assign(elements_, ingot::where(std::move(mask_), ingot::cast<T>(std::forward<E>(values)), elements_));
  }

  View elements_;
  Mask mask_;
};

#define INGOT_DETAIL_MASKED(compound, plain)                                                                     \
  template <class View, class Mask, operand X>                                                                   \
  void operator compound(masked<View, Mask>&& chosen, X&& x) {                                                   \
    chosen.update(std::forward<X>(x), [](View& all, X&& by) { return ingot::plain(all, std::forward<X>(by)); }); \
  }
INGOT_DETAIL_MASKED(+=, add)
INGOT_DETAIL_MASKED(-=, subtract)
INGOT_DETAIL_MASKED(*=, multiply)
INGOT_DETAIL_MASKED(/=, divide)
INGOT_DETAIL_MASKED(%=, remainder)
INGOT_DETAIL_MASKED(&=, bitwise_and)
INGOT_DETAIL_MASKED(|=, bitwise_or)
INGOT_DETAIL_MASKED(^=, bitwise_xor)
INGOT_DETAIL_MASKED(<<=, bitwise_left_shift)
INGOT_DETAIL_MASKED(>>=, bitwise_right_shift)
#undef INGOT_DETAIL_MASKED

template <class X, class Mask>
auto with_mask([[maybe_unused]] X& x, [[maybe_unused]] const Mask& mask) {
  static_assert(Mask::rank <= rank_of<X>, "Ingot: the mask has more axes than the operand");
  if constexpr (Mask::rank > rank_of<X>) {
    return detail::refused_expression();
  } else if constexpr (!stored<X>) {
    static_cast<void>(sizeof(unreadable<typename X::node_type>));
    return x;
  } else {
    if (detail::extents_among<low_bits(Mask::rank)>(x.shape()) != mask.shape())
      fail<shape_error>("index: the mask's shape ", mask.shape(), " is not that of the first axes of ", x.shape());
    auto spread =
        detail::rearranged(ingot::lazy(mask), detail::spread_map<rank_of<X>, low_bits(Mask::rank)>(mask.shape()));
    return masked<decltype(x()), decltype(spread)>(x(), std::move(spread));
  }
}

template <class Item>
inline constexpr bool is_mask = false;
template <expression Item>
inline constexpr bool is_mask<Item> = std::is_same_v<value_of<Item>, bool>;

/// NumPy's advanced indexing. The other indices make a view, in which each array stands for a whole axis.
template <class... Index>
struct array_subscript {
  template <class X>
  static auto of(X&& x, const Index&... index) {
    if constexpr ((is_mask<Index> || ...)) {
      static_assert(sizeof...(Index) == 1, "Ingot: a mask must be the only index; broadcast it to the operand's shape");
      if constexpr (sizeof...(Index) == 1) return detail::with_mask(x, index...);
    } else {
      const auto map = detail::index_map(x.shape(), basic(index)...);
      return pick<rank_of<X>>(detail::node_of(detail::rearranged(std::forward<X>(x), map)),
                              record<const Index*...>{{&index}...}, indices_where<expression<Index>...>{});
    }
  }

 private:
  template <class Item>
  using basic_t = std::conditional_t<expression<Item>, whole_t, Item>;

  template <class Item>
  static basic_t<Item> basic([[maybe_unused]] const Item& item) {
    if constexpr (expression<Item>) {
      return _;
    } else {
      return item;
    }
  }

  /// The axis of the view at which index `k` stands.
  template <int N>
  static constexpr int axis_at(int k) {
    return detail::sum_of_first(k, index_pattern<N, basic_t<Index>...>::template produced<basic_t<Index>>...);
  }

  /// The axes of the arrays take their place if they and the integers are all neighbours, and otherwise come first.
  static constexpr bool adjacent = [] {
    int runs = 0;
    bool inside = false;
    for (const bool advanced : {(expression<Index> || is_integer_index<Index>)...}) {
      runs += advanced && !inside ? 1 : 0;
      inside = advanced;
    }
    return runs == 1;
  }();

  template <int N, class Source, int... K>
  static auto pick(Source source, const record<const Index*...>& all, indices<K...>) {
    constexpr unsigned picked = (0U | ... | (1U << axis_at<N>(K)));
    constexpr int rank = largest(type_at<K, type_list<Index...>>::rank...);
    using how = picking<Source::rank, picked, rank, adjacent ? std::countr_zero(picked) : 0>;
    const auto from = source.extents();
    const auto to = how::extents("index", from, detail::broadcast<rank>("index", detail::field_at<K>(all)->shape()...));
    return how::template gather<picked>(
        to, std::move(source),
        detail::checked_indices(how::spread(detail::node_of(*detail::field_at<K>(all))), from[axis_at<N>(K)])...);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
