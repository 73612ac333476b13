// Arrays and views as `cuda::std::mdspan`, for the caller's own kernels, and the reverse.
#pragma once

#include "ingot.hpp"  // First, for its message about C++20.

#include <cuda/std/array>
#include <cuda/std/mdspan>

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Positive strides that reach no element twice. Made from an array of strides, `layout_stride` also demands that each
/// axis steps over the whole extent of a finer one, which `a(_, slice(0, 5, 2))` of five columns does not. Made from
/// another mapping, it demands only what this one promises.
struct distinct_layout {
  template <class Extents>
  struct mapping {
    using extents_type = Extents;
    using index_type = typename Extents::index_type;
    using size_type = typename Extents::size_type;
    using rank_type = typename Extents::rank_type;
    using layout_type = distinct_layout;

    Extents sizes;
    cuda::std::array<index_t, Extents::rank()> steps;

    static INGOT_FN constexpr bool is_always_unique() { return true; }
    static INGOT_FN constexpr bool is_always_strided() { return true; }
    static INGOT_FN constexpr bool is_always_exhaustive() { return false; }

    INGOT_FN constexpr const Extents& extents() const { return sizes; }
    INGOT_FN constexpr index_t stride(rank_type a) const { return steps[a]; }

    INGOT_FN constexpr index_t required_span_size() const {
      index_t size = 1;
      for (rank_type a = 0; a != Extents::rank(); ++a) {
        if (sizes.extent(a) == 0) return 0;
        size += (sizes.extent(a) - 1) * steps[a];
      }
      return size;
    }

    template <class... Index>
    INGOT_FN constexpr index_t operator()(Index... index) const {
      index_t offset = 0;
      [[maybe_unused]] rank_type a = 0;
      ((offset += static_cast<index_t>(index) * steps[a++]), ...);
      return offset;
    }
  };
};

template <class Layout, class T, int N, int... A>
auto mdspan_mapping(const strided<T, N>& elements, indices<A...>) {
  using extents_type = cuda::std::dextents<index_t, sizeof...(A)>;
  using mapping = typename Layout::template mapping<extents_type>;
  const extents_type extents{elements.extents[A]...};
  // The strides of an empty array, and of an axis of extent 1, say nothing.
  [[maybe_unused]] const auto counts = [&](int a) {
    return elements.extents[a] > 1 && elements.extents.elements() > 0;
  };

  if constexpr (std::is_same_v<Layout, cuda::std::layout_stride>) {
    const cuda::std::array<index_t, sizeof...(A)> strides{(counts(A) ? elements.strides[A] : 1)...};
    if (((strides[A] < 1) || ...) || detail::overlaps_itself(elements)) {
      fail<value_error>("to_mdspan: an mdspan cannot reverse or repeat elements, as strides ", elements.strides,
                        " do; pass a copy made with eval");
    }
    if constexpr (N == 0) {
      return mapping(extents, strides);
    } else {
      return mapping(distinct_layout::mapping<extents_type>{extents, strides});
    }
  } else {
    const mapping dense(extents);
    if (((counts(A) && dense.stride(A) != elements.strides[A]) || ...)) {
      fail<value_error>("to_mdspan: shape ", elements.extents, " with strides ", elements.strides,
                        " does not have the layout asked for; leave the layout out to get layout_stride");
    }
    return dense;
  }
}

template <class Span, int... A>
shape<sizeof...(A)> mdspan_extents([[maybe_unused]] const Span& span, indices<A...>) {
  return {span.extent(A)...};
}

template <class Span, int... A>
shape<sizeof...(A)> mdspan_strides([[maybe_unused]] const Span& span, indices<A...>) {
  static_assert(Span::is_always_strided(), "Ingot: only an mdspan whose layout has strides can be wrapped");
  return {span.stride(A)...};
}

}  // namespace detail

/// The elements of an array or view, with `index_t` extents, to pass by value to a kernel on the current stream. It is
/// ordered as `data()` is, and owns nothing. Throws `value_error` for strides that `Layout` cannot express: negative or
/// overlapping ones, and for `layout_right` and `layout_left` any with gaps.
template <class Layout = cuda::std::layout_stride, expression X>
[[nodiscard]] auto to_mdspan(X&& x) {
  static_assert(detail::stored<X>, "Ingot: a lazy expression has no memory to share; store it in an array first");
  static_assert(!detail::owning<X> || std::is_lvalue_reference_v<X>,
                "Ingot: an mdspan would outlive this temporary array; give the array a name");
  const auto mapping =
      detail::mdspan_mapping<Layout>(detail::node_of(x).ref, detail::indices_below<detail::rank_of<X>>{});
  return cuda::std::mdspan<detail::element_of<X>, typename decltype(mapping)::extents_type, Layout>(x.data(), mapping);
}

/// Views the device memory of an mdspan with any strided layout, as `wrap_device` does that of a pointer.
template <class T, class Extents, class Layout>
auto wrap_device(const cuda::std::mdspan<T, Extents, Layout>& span) {
  constexpr detail::indices_below<static_cast<int>(Extents::rank())> axes;
  return ingot::wrap_device(span.data_handle(), detail::mdspan_extents(span, axes), detail::mdspan_strides(span, axes));
}

/// The same for host memory.
template <class T, class Extents, class Layout>
auto wrap_host(const cuda::std::mdspan<T, Extents, Layout>& span) {
  constexpr detail::indices_below<static_cast<int>(Extents::rank())> axes;
  return ingot::wrap_host(span.data_handle(), detail::mdspan_extents(span, axes), detail::mdspan_strides(span, axes));
}

}  // namespace ingot::inline INGOT_ABI
