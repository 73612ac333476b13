// One member of each of an array's structs.
#pragma once

#include "view.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Where a `Member` lies in a `T`. Only the run knows that, and an index would move the struct out of registers, so
/// these try each place that it could have.
template <class Member, class T>
struct member_place {
  index_t offset;

  template <class Pointer>
  static member_place of(Pointer which) {
    if (which == nullptr) fail<value_error>("member: the pointer to a member is null");
    alignas(T) const char room[sizeof(T)]{};
    return {reinterpret_cast<const char*>(std::addressof(reinterpret_cast<const T*>(room)->*which)) - room};
  }

  /// The member.
  INGOT_INLINE compute_t<Member> operator()(bits_of<T> all) const {
    bits_of<Member> found{};
    INGOT_UNROLL
    for (int place = 0; place <= last; place += step) copy_if(place == offset, &found, bytes_of(all) + place);
    return detail::convert<compute_t<Member>>(detail::given(found));
  }

  /// The struct with another value in that place.
  template <class Value>
  INGOT_INLINE bits_of<T> operator()(bits_of<T> all, Value value) const {
    const auto stored = detail::convert<Member>(value);
    INGOT_UNROLL
    for (int place = 0; place <= last; place += step) copy_if(place == offset, bytes_of(all) + place, &stored);
    return all;
  }

  bool operator==(const member_place&) const = default;

 private:
  static constexpr int step = smallest(alignof(Member), alignof(T)), last = sizeof(T) - sizeof(Member);

  static INGOT_INLINE char* bytes_of(bits_of<T>& all) { return reinterpret_cast<char*>(&all); }

  static INGOT_INLINE void copy_if(bool wanted, void* to, const void* from) {
    bits_of<Member> kept, offered;
    std::memcpy(&kept, to, sizeof(Member));
    std::memcpy(&offered, from, sizeof(Member));
    INGOT_UNROLL
    for (std::size_t k = 0; k < sizeof(Member) / sizeof(word_for<sizeof(Member)>); ++k)
      kept.word[k] = wanted ? offered.word[k] : kept.word[k];
    std::memcpy(to, &kept, sizeof(Member));
  }
};

/// A member of a view's structs that strides cannot step between. It is the expression `Read`, and takes `=` too.
template <class Read, class View>
class [[nodiscard]] unstrided_member : public Read {
  using part = value_of<Read>;
  using place = member_place<part, value_of<View>>;

 public:
  unstrided_member(Read read, View all, place where) : Read(std::move(read)), all_(all), where_(where) {}
  unstrided_member(const unstrided_member&) = default;
  unstrided_member& operator=(const unstrided_member&) & = delete;
  ~unstrided_member() = default;

  /// Rewrites the whole structs.
  template <any_operand X>
  void operator=(X&& x) && {  // NOLINT(misc-unconventional-assign-operator)
    using source = source_traits<std::remove_cvref_t<X>>;
    if constexpr (detail::may_assign<basic_view<part, View::rank, space_of<View>>, type_at<0, typename source::parts>,
                                     source::rank>()) {
      ingot::assign(all_,
                    detail::apply_expression<value_of<View>>("assign", where_, detail::node_of(all_),
                                                             detail::operand_node<part>("assign", std::forward<X>(x))));
    }
  }

 private:
  View all_;
  place where_;
};

template <class Element, class E, class Place>
auto member_view(const E& e, Place place) {
  using part = std::remove_const_t<Element>;
  if (place.offset % index_t{alignof(part)} != 0)
    fail<value_error>("member: it is packed, and so not aligned to its type's ", alignof(part), " bytes");
  const auto& all = detail::node_in(e).ref;
  char* const first = all.data == nullptr ? nullptr : reinterpret_cast<char*>(all.data) + place.offset;
  strided<part, E::rank> parts{all.owner, reinterpret_cast<part*>(first), all.extents, all.strides};
  for (int a = 0; a < E::rank; ++a) parts.strides[a] *= index_t{sizeof(value_of<E>) / sizeof(part)};
  using result = basic_view<Element, E::rank, space_of<E>>;
  return internals::make<result>(typename result::node_type{std::move(parts)});
}

}  // namespace detail

/// One member of each element, as in `member(a, &state::density)`. Of an array or view it is a view, writable if that
/// is, and of an expression an expression. If the struct is packed or its size is no multiple of the member's, no
/// strides reach the members: the result is then an expression that also takes `=`, which rewrites whole structs.
template <expression E, class Member, class Owner>
auto member(E&& e, Member Owner::* which) {
  using whole = detail::value_of<E>;
  using part = std::remove_const_t<Member>;
  using place = detail::member_place<part, whole>;
  constexpr bool belongs =
      detail::is_custom<whole> && (std::is_same_v<Owner, whole> || std::is_base_of_v<Owner, whole>);
  static_assert(belongs, "Ingot: member needs a member of the operand's own element type");
  static_assert(detail::is_element<part>,
                "Ingot: this member cannot be an element; for a C array use cuda::std::array, or elementwise");
  if constexpr (!belongs || !detail::is_element<part>) {
    return detail::refused_expression();
  } else if constexpr (!detail::stored<E>) {
    return detail::apply_expression<part>("member", place::of(which), detail::node_of(std::forward<E>(e)));
  } else {
    constexpr bool read_only = std::is_const_v<detail::element_of<E>> || std::is_const_v<Member>;
    if constexpr (sizeof(whole) % sizeof(part) == 0 && alignof(whole) >= alignof(part)) {
      return detail::member_view<std::conditional_t<read_only, const part, part>>(e, place::of(which));
    } else {
      auto read = ingot::member(ingot::lazy(e), which);
      const auto all = detail::rearranged<!read_only>(e, detail::index_map(e.shape()));
      return detail::unstrided_member(std::move(read), all, place::of(which));
    }
  }
}

}  // namespace ingot::inline INGOT_ABI
