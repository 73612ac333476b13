// One member of each of an array's structs.
#pragma once

#include "view.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class T, class Member, class Owner>
index_t offset_in(Member Owner::* which) {
  if (which == nullptr) fail<value_error>("member: the pointer to a member is null");
  alignas(T) const unsigned char room[sizeof(T)]{};
  return reinterpret_cast<const unsigned char*>(std::addressof(reinterpret_cast<const T*>(room)->*which)) - room;
}

template <class Member, class T>
struct extract_op {
  index_t offset;

  /// It tries each place that the member could have, since an index would move the struct out of registers.
  INGOT_INLINE compute_t<Member> operator()(const bits_of<T>& all) const {
    constexpr int step = smallest(alignof(Member), alignof(T));
    const auto* const bytes = reinterpret_cast<const unsigned char*>(&all);
    bits_of<Member> found{};
    INGOT_UNROLL
    for (int place = 0; place + sizeof(Member) <= sizeof(T); place += step) {
      bits_of<Member> own;
      std::memcpy(&own, bytes + place, sizeof(Member));
      INGOT_UNROLL
      for (std::size_t k = 0; k < sizeof(own) / sizeof(own.word[0]); ++k)
        found.word[k] = place == offset ? own.word[k] : found.word[k];
    }
    return detail::convert<compute_t<Member>>(detail::given(found));
  }
  bool operator==(const extract_op&) const = default;
};

}  // namespace detail

/// One member of each element, as in `member(a, &state::density)`. Of an array or view it is a view, writable if that
/// is. It is a read-only expression of an expression, and where strides cannot step from member to member: if the
/// struct is packed, or its size is no multiple of the member's.
template <expression E, class Member, class Owner>
auto member(E&& e, Member Owner::* which) {
  using whole = detail::value_of<E>;
  using part = std::remove_const_t<Member>;
  constexpr bool belongs = std::is_same_v<Owner, whole> || std::is_base_of_v<Owner, whole>;
  static_assert(belongs && detail::is_custom<whole>, "Ingot: member needs a member of the operand's own element type");
  static_assert(detail::is_element<part>,
                "Ingot: this member cannot be an element; for a C array use cuda::std::array, or elementwise");
  if constexpr (!belongs || !detail::is_custom<whole> || !detail::is_element<part>) {
    return detail::refused_expression();
  } else if constexpr (detail::stored<E> && sizeof(whole) % sizeof(part) == 0 && alignof(whole) >= alignof(part)) {
    const auto& all = detail::node_in(e).ref;
    const index_t offset = detail::offset_in<whole>(which);
    if (offset % index_t{alignof(part)} != 0)
      detail::fail<value_error>("member: it is not aligned to its ", alignof(part), " bytes; use member(lazy(a), ...)");
    char* const first = all.data == nullptr ? nullptr : reinterpret_cast<char*>(all.data) + offset;
    detail::strided<part, detail::rank_of<E>> parts{all.owner, reinterpret_cast<part*>(first), all.extents,
                                                    all.strides};
    for (int a = 0; a < detail::rank_of<E>; ++a) parts.strides[a] *= index_t{sizeof(whole) / sizeof(part)};
    using element = std::conditional_t<std::is_const_v<detail::element_of<E>>, const part, Member>;
    using result = basic_view<element, detail::rank_of<E>, detail::space_of<E>>;
    return detail::internals::make<result>(typename result::node_type{std::move(parts)});
  } else {
    return detail::apply_expression<part>("member", detail::extract_op<part, whole>{detail::offset_in<whole>(which)},
                                          detail::node_of(std::forward<E>(e)));
  }
}

}  // namespace ingot::inline INGOT_ABI
