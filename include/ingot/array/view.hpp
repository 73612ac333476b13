// Views: shallow handles to elements with any strides, and views of the caller's own memory.
#pragma once

#include "../storage/transfer.hpp"
#include "assign.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// What arrays and views have in common.
template <class T, int N, class Space>
class stored_base : public expression_base<leaf_node<T, N, Space>> {
  using checked = std::bool_constant<detail::check_element<T>()>;

 public:
  /// The step along each axis, in elements.
  ingot::shape<N> strides() const { return ref().strides; }

  /// The device that holds the elements: -1 on the host, and where there is no memory yet.
  int device() const { return ref().device(); }

  /// Whether the elements lie in row-major order with no gaps.
  bool contiguous() const { return ref().contiguous(); }

 protected:
  stored_base() = default;
  explicit stored_base(strided<T, N> elements)
      : expression_base<leaf_node<T, N, Space>>(leaf_node<T, N, Space>(std::move(elements))) {}

  const strided<T, N>& ref() const { return this->node_.ref; }

  T* exposed(bool write) const {
    ref().expose(write);
    return ref().data;
  }

  template <class... Index>
  T& element(bool write, Index... index) const {
    static_assert(std::is_same_v<Space, host_space>,
                  "Ingot: at is for host arrays; read one element of a device array with a(i, j).item()");
    static_assert(sizeof...(Index) == N, "Ingot: at needs one index for each axis");
    if (N == 0 && !ref().owner) fail<value_error>("at: a rank-0 operand is empty or was moved from");
    T* found = ref().data;
    [[maybe_unused]] int a = 0;
    ((found += normal_index(detail::to_index(index), ref().extents[a], a) * ref().strides[a], ++a), ...);
    if (ref().owner->ordered) {
      const auto address = reinterpret_cast<index_t>(found);
      hand_to_caller({ref().owner.get(), {address, address + index_t{sizeof(T)}}, write});
    }
    if (write && ref().owner->watch.has_readers()) note_lending(*ref().owner, found, sizeof(T));
    return *found;
  }
};

template <class Space>
using other_space = std::conditional_t<std::is_same_v<Space, host_space>, device_space, host_space>;

/// Whether a `basic_view<T, N, Space>` can refer to the elements of an `X`.
template <class X, class T, int N, class Space>
concept viewable_as =
    stored<X> &&
    std::is_same_v<typename std::remove_cvref_t<X>::node_type, leaf_node<std::remove_const_t<T>, N, Space>> &&
    (std::is_const_v<T> || !std::is_const_v<element_of<X>>);

}  // namespace detail

/// A shallow handle to elements with any strides. It shares ownership of its array's memory. `T` may be const.
template <class T, int N, class Space>
class basic_view : public detail::stored_base<std::remove_const_t<T>, N, Space> {
  using base = detail::stored_base<std::remove_const_t<T>, N, Space>;

 public:
  /// `T`, with its const.
  using element_type = T;
  template <bool>
  using element_when = T;

  /// A view of nothing, or of the same elements as another.
  basic_view() = default;
  // There is no move, which would leave extents with no memory behind them.
  basic_view(const basic_view& other) : base(other.ref()) {}
  basic_view& operator=(const basic_view& other) & {
    return rebind(other.ref());
  }  // NOLINT(bugprone-unhandled-self-assignment)
  ~basic_view() {
    if (rebound_) detail::forget_view(this);
  }

  /// A view of all of an array, or of another view. It may add const.
  template <detail::viewable_as<T, N, Space> X>
  basic_view(X&& x) : base(detail::internals::ref(x)) {}  // NOLINT(bugprone-forwarding-reference-overload)

  /// A compile error: an expression has no elements to refer to.
  template <expression X>
    requires(!detail::stored<X> && X::rank == N && !std::is_same_v<detail::space_of<X>, detail::other_space<Space>>)
  basic_view(const X&) {
    static_assert(detail::never<X>, "Ingot: a view is wanted here, and an expression has no elements; pass eval(...)");
  }

  /// On a named view, `=` never writes: it makes the view refer to other elements. Unless `T` is const, they cannot be
  /// a temporary array's, since `v = cumsum(x)` would look like a write.
  template <detail::any_operand X>
  basic_view& operator=(X&& x) & {
    constexpr bool rebinds = detail::viewable_as<X, T, N, Space> &&
                             (!detail::owning<X> || std::is_lvalue_reference_v<X> || std::is_const_v<T>);
    static_assert(rebinds,
                  "Ingot: = on a named view only rebinds it, to a view or a named array of its own type; to write "
                  "elements use out(ellipsis) = ...");
    if constexpr (rebinds) rebind(detail::internals::ref(x));
    return *this;
  }

  /// On the result of indexing, `=` writes the elements.
  template <detail::any_operand X>
  void operator=(X&& x) && {  // NOLINT(misc-unconventional-assign-operator)
    detail::assign_one(nullptr, *this, std::forward<X>(x));
  }

  /// Indexes as an array does.
  template <class... Index>
  auto operator()(const Index&... index) const {
    return detail::subscripted(*this, index...);
  }

  /// The first element. Work that the caller goes on to queue on the current stream is ordered as a write, or as a read
  /// if `T` is const. On the host, waits for copies in flight.
  T* data() const { return this->exposed(!std::is_const_v<T>); }

  /// One element of a host view. Throws `index_error`.
  template <std::integral... Index>
  T& at(Index... index) const {
    return this->element(!std::is_const_v<T>, index...);
  }

  /// A copy of the elements on a device.
  template <class Compiler = detail::this_compiler>
  auto to(int device) const;

 private:
  friend struct detail::internals;
  basic_view(typename base::node_type node, detail::internals) : base(std::move(node.ref)) {}

  basic_view& rebind(const detail::strided<std::remove_const_t<T>, N>& next) {
    if (detail::this_thread().capture != nullptr) {
      detail::note_rebinding(this, this->ref().owner.get(), this->ref().hash(), next.hash());
      rebound_ = true;
    }
    this->node_.ref = next;
    return *this;
  }

  bool rebound_ = false;  // During a capture.
};

namespace detail {

/// A view that is made over a whole row-major block. It can still be rebound to any view.
template <class T, int N, class Space>
class block_view : public basic_view<T, N, Space> {
 public:
  static constexpr bool spares_kernels = N > 1;

  block_view() = default;
  template <viewable_as<T, N, Space> X>
  block_view(X&& x) : basic_view<T, N, Space>(std::forward<X>(x)) {}  // NOLINT(bugprone-forwarding-reference-overload)
  block_view(const block_view&) = default;
  block_view& operator=(const block_view&) & = default;
  ~block_view() = default;

  using basic_view<T, N, Space>::operator=;
};

/// A view of the caller's memory on a device, or on the host for `host_device`. `lender` lives as long as any view of
/// it.
template <class Space, class T, int N>
basic_view<T, N, Space> wrap(const char* operation, T* data, const shape<N>& extents, const shape<N>& strides,
                             int device, std::shared_ptr<void> lender = nullptr) {
  const bool empty = detail::checked(operation, extents).elements() == 0;
  if (data == nullptr && !empty)
    fail<value_error>(operation, ": the pointer is null, but shape ", extents, " has elements");
  if (reinterpret_cast<std::uintptr_t>(data) % alignof(T) != 0)
    fail<value_error>(operation, ": the pointer is not aligned to its element type's ", alignof(T), " bytes");
  for (int a = 0; a < N && !empty; ++a) {
    const index_t most = (index_t{1} << 55) / extents[a];
    if (strides[a] > most || strides[a] < -most)
      fail<value_error>(operation, ": strides ", strides, " reach past any memory; they count elements, not bytes");
  }
  using result = basic_view<T, N, Space>;
  return internals::make<result>(typename result::node_type{
      detail::borrow<std::remove_const_t<T>>(data, extents, strides, device, std::move(lender))});
}

}  // namespace detail

/// A read-only view of all of an array or view, for a template that takes `basic_view<const T, N, Space>`.
template <expression X>
auto as_const_view(const X& x) {
  static_assert(detail::stored<X>, "Ingot: a view is wanted here, and an expression has no elements; pass eval(...)");
  if constexpr (detail::stored<X>) return basic_view<const detail::value_of<X>, X::rank, detail::space_of<X>>(x);
}

/// Views the caller's device memory, row-major unless strides (in elements) say otherwise. The caller keeps it alive,
/// and orders its use on other streams. Throws `value_error` for a pointer that a kernel cannot use. With no strides
/// the result is derived from `device_view`, and kept in `auto` it lets statements compile as quickly as an array does.
template <class T, int N>
  requires(!detail::foreign_complex<T>)
device_view<T, N> wrap_device(T* data, const shape<N>& extents, const std::type_identity_t<shape<N>>& strides) {
  return detail::wrap<device_space>("wrap_device", data, extents, strides,
                                    detail::device_of_pointer("wrap_device", data));
}
template <class T, int N>
  requires(!detail::foreign_complex<T>)
detail::block_view<T, N, device_space> wrap_device(T* data, const shape<N>& extents) {
  return ingot::wrap_device(data, extents, detail::row_major_strides(detail::checked("wrap_device", extents)));
}

/// Views the caller's host memory, which the caller keeps alive.
template <class T, int N>
  requires(!detail::foreign_complex<T>)
host_view<T, N> wrap_host(T* data, const shape<N>& extents, const std::type_identity_t<shape<N>>& strides) {
  return detail::wrap<host_space>("wrap_host", data, extents, strides, detail::host_device);
}
template <class T, int N>
  requires(!detail::foreign_complex<T>)
host_view<T, N> wrap_host(T* data, const shape<N>& extents) {
  return ingot::wrap_host(data, extents, detail::row_major_strides(detail::checked("wrap_host", extents)));
}

}  // namespace ingot::inline INGOT_ABI
