// Arrays: values that own their elements, in row-major order.
#pragma once

#include <initializer_list>

#include "../runtime/seats.hpp"
#include "view.hpp"

namespace ingot::inline INGOT_ABI {

namespace detail {

template <class T, int N, class Space>
struct array_type : std::conditional<std::is_same_v<Space, host_space>, host_array<T, N>, device_array<T, N>> {};
template <class T, int N, class Space>
using array_in = typename array_type<T, N, Space>::type;

template <class Space, class T, int N>
array_in<T, N, Space> as_array(strided<T, N> elements) {
  return internals::make<array_in<T, N, Space>>(leaf_node<T, N, Space>{std::move(elements)});
}

template <class T, int N>
struct nested_list : std::type_identity<std::initializer_list<typename nested_list<T, N - 1>::type>> {};
template <class T>
struct nested_list<T, 0> : std::type_identity<T> {};

template <int Axis, class List, int N>
void measure_lists(const List& list, shape<N>& extents) {
  if constexpr (Axis < N) {
    extents[Axis] = static_cast<index_t>(list.size());
    if (list.size() != 0) detail::measure_lists<Axis + 1>(*list.begin(), extents);
  }
}

template <int Axis, class List, int N, class T>
void flatten_lists(const List& list, const shape<N>& extents, T*& out) {
  if constexpr (Axis == N) {
    std::memcpy(static_cast<void*>(out++), std::addressof(list), sizeof(T));
  } else {
    if (static_cast<index_t>(list.size()) != extents[Axis]) {
      fail<shape_error>("from: the lists are ragged: along axis ", Axis, " one has ", extents[Axis],
                        " entries and another ", list.size());
    }
    for (const auto& entry : list) detail::flatten_lists<Axis + 1>(entry, extents, out);
  }
}

template <class Range>
concept contiguous_range = !expression<Range> && requires(const Range& range) {
  { *std::data(range) } -> host_value;
  std::size(range);
};

}  // namespace detail

/// Elements of type `T` along `N` axes, in row-major order. A copy is deep; a move and `swap` are not.
template <class T, int N, class Space>
class basic_array : public detail::stored_base<T, N, Space> {
  using base = detail::stored_base<T, N, Space>;
  using elements = detail::strided<T, N>;
  // Spelled plainly in a constructor, it would make `host_array b = a` ambiguous for GCC 12.
  using same_type = std::type_identity_t<basic_array>;
  static constexpr bool on_host = std::is_same_v<Space, host_space>;

  template <class X>
  static constexpr bool is_own_type = std::is_base_of_v<basic_array, std::remove_cvref_t<X>>;

 public:
  using owns_elements = void;
  static constexpr bool spares_kernels = !on_host && N >= 2;
  template <bool Const>
  using element_when = std::conditional_t<Const, const T, T>;

  /// Holds no memory, and takes the shape of what is first assigned to it. Of rank 0, holds one uninitialised value.
  basic_array() : base(N == 0 ? elements::allocate({}, detail::default_device<Space>()) : elements{}) {}

  /// Uninitialised. A device array is on the current device.
  explicit basic_array(const ingot::shape<N>& extents)
      : base(elements::allocate(extents, detail::default_device<Space>())) {}
  template <std::integral... Extents>
    requires(sizeof...(Extents) > 0)
  explicit basic_array(Extents... extents) : basic_array(shape_of_extents(extents...)) {}

  /// Braces hold extents. Below rank 2 they could hold values too, and are a compile error.
  template <detail::host_scalar Number>
    requires(N < 2 || !std::integral<Number>)
  basic_array(std::initializer_list<Number>) {
    static_assert(detail::never<Number>,
                  "Ingot: for an extent use parentheses, as in a(n) or a = decltype(a)(n); for values use from({...})");
  }

  /// Evaluates an expression or copies a view, on the device of its operands.
  template <expression E>
    requires(!is_own_type<E>)
  basic_array(E&& e) : base() {  // NOLINT(bugprone-forwarding-reference-overload)
    static_assert(detail::rank_of<E> >= N, "Ingot: an array made from an expression must have the expression's rank");
    detail::assign_one(nullptr, *this, std::forward<E>(e));
  }

  /// A copy is deep. A move takes the memory, and leaves the other array with none.
  basic_array(const same_type& other)
      : base(other.ref().owner ? detail::duplicate(other.ref(), other.device()) : elements{}) {}
  basic_array(same_type&& other) noexcept : base(other.give_up()) {}
  ~basic_array() {
    if (this->ref().owner && detail::this_thread().capture != nullptr) adopt({});
  }

  /// Takes the other's shape. If the shapes are equal it writes the elements, so that views and graphs see them.
  basic_array& operator=(const basic_array& other) {
    if (this == &other) return *this;
    if (has_shape_of(other)) {
      detail::copy_contiguous(this->ref(), other.ref());
    } else {
      *this = basic_array(other);
    }
    return *this;
  }

  /// The same, and leaves the other array with no memory. It takes that memory instead of copying, unless the shapes
  /// are equal and a view, an expression, a graph or a capture refers to this array's.
  basic_array& operator=(basic_array&& other) {  // NOLINT(performance-noexcept-move-constructor)
    if (this == &other) return *this;
    if (has_shape_of(other) &&
        (this->ref().owner.use_count() > 1 || (this->ref().owner->ordered && detail::is_recording()))) {
      detail::copy_contiguous(this->ref(), other.ref());
      other.adopt({});
    } else {
      adopt(other.give_up());
    }
    return *this;
  }

  /// Writes the elements, as `assign` does.
  template <detail::any_operand X>
    requires(!is_own_type<X>)
  basic_array& operator=(X&& x) {  // NOLINT(misc-unconventional-assign-operator)
    detail::assign_one(nullptr, *this, std::forward<X>(x));
    return *this;
  }

  /// From values in lists nested `N` deep. Throws `shape_error` if they are ragged.
  static basic_array from(typename detail::nested_list<T, N>::type values) {
    ingot::shape<N> extents;
    detail::measure_lists<0>(values, extents);
    const elements staged = elements::allocate(extents, detail::host_device);
    T* out = staged.data;
    detail::flatten_lists<0>(values, extents, out);
    return placed(staged);
  }

  /// From a contiguous host range in row-major order. One extent may be -1; of rank 1 the extent may be left out.
  template <detail::contiguous_range Range>
  static basic_array from(const Range& values, const ingot::shape<N>& extents) {
    using given = std::remove_cvref_t<decltype(*std::data(values))>;
    static_assert(detail::kind_of<given> <= detail::kind_of<T>,
                  "Ingot: this assignment would lower the kind of the values, as float to int does; use cast<T>(...)");
    const ingot::shape<N> taken = detail::resolve_reshape(ingot::shape{std::size(values)}, extents);
    if constexpr (std::is_same_v<given, T>) {
      const elements borrowed =
          detail::borrow(std::data(values), taken, detail::row_major_strides(taken), detail::host_device);
      basic_array made = detail::as_array<Space>(detail::duplicate(borrowed, detail::default_device<Space>()));
      // The range may die at once, and if it is page-locked the copy is still in flight.
      if (made.device() != detail::host_device) detail::wait_for_current_stream(made.device(), "from");
      return made;
    } else {
      const elements staged = elements::allocate(taken, detail::host_device);
      for (index_t i = 0; i < taken.elements(); ++i) staged.data[i] = detail::convert<T>(std::data(values)[i]);
      return placed(staged);
    }
  }
  template <detail::contiguous_range Range, std::integral... Extents>
  static basic_array from(const Range& values, Extents... extents) {
    if constexpr (N == 1 && sizeof...(Extents) == 0) {
      return from(values, ingot::shape{std::size(values)});
    } else {
      return from(values, shape_of_extents(extents...));
    }
  }

  /// Indexes as NumPy does, with integers, a `slice`, `_`, `ellipsis` and `newaxis`, and gives a view. Integer
  /// expressions give a read-only expression, and a bool one a target for `=`, `+=` and the rest. Throws `index_error`.
  template <class... Index>
  auto operator()(const Index&... index) {
    return detail::subscripted(*this, index...);
  }
  template <class... Index>
  auto operator()(const Index&... index) const {
    return detail::subscripted(*this, index...);
  }

  /// The elements. Work that the caller goes on to queue on the current stream is ordered as a write, or as a read if
  /// the array is const. On the host, waits for copies in flight.
  T* data() { return this->exposed(true); }
  const T* data() const { return this->exposed(false); }

  /// `begin` and `end` make a host array a contiguous range of its elements, in row-major order.
  T* begin()
    requires on_host
  {
    return data();
  }
  const T* begin() const
    requires on_host
  {
    return data();
  }
  T* end()
    requires on_host
  {
    return this->ref().data + this->size();
  }
  const T* end() const
    requires on_host
  {
    return this->ref().data + this->size();
  }

  /// Takes another shape, on the same device, and leaves the values unspecified. With an equal shape it does nothing;
  /// otherwise views and expressions stay with the old memory.
  void resize(const ingot::shape<N>& extents) {
    const elements& old = this->ref();
    if (old.owner && old.extents == extents) return;
    const bool is_pinned = on_host && old.owner && old.owner->ordered;
    adopt(is_pinned ? elements::over(detail::allocate_pinned(elements::bytes_for(extents)), extents)
                    : elements::allocate(extents, old.owner ? old.device() : detail::default_device<Space>()));
  }
  template <std::integral... Extents>
    requires(sizeof...(Extents) > 0)
  void resize(Extents... extents) {
    resize(shape_of_extents(extents...));
  }

  /// One element of a host array. Throws `index_error`. Changing it counts as a write for the expressions that read it.
  template <std::integral... Index>
  T& at(Index... index) {
    return this->element(true, index...);
  }
  template <std::integral... Index>
  const T& at(Index... index) const {
    return this->element(false, index...);
  }

  /// A copy on a device, made on that device's current stream.
  device_array<T, N> to(int device) const {
    return detail::as_array<device_space>(
        detail::duplicate(detail::node_of(*this).ref, detail::checked_device("to", device)));
  }

  /// Exchanges the memory and the shapes. No element moves, and views and expressions stay with the memory.
  void swap(basic_array& other) noexcept {
    if (this == &other) return;
    elements own = give_up();
    adopt(other.give_up());
    other.adopt(std::move(own));
  }
  friend void swap(basic_array& a, basic_array& b) noexcept { a.swap(b); }

  /// Not for users, who cannot name the second argument.
  basic_array(typename base::node_type node, detail::internals) : base(std::move(node.ref)) {}

 private:
  friend struct detail::internals;

  basic_array(const detail::expression_of<T, N>&);  // Never called.

  bool has_shape_of(const basic_array& other) const {
    return this->ref().owner && other.ref().owner && this->shape() == other.shape();
  }

  /// The memory moves to another variable, which stands for this one until this one gets other memory.
  elements give_up() noexcept {
    if (this->ref().owner) vacant_ = detail::seat_on_leaving(this->ref().owner.get());
    return std::exchange(this->node_.ref, {});
  }

  void adopt(elements next) noexcept {
    const elements old = give_up();
    const detail::seat_pointer seat = std::move(vacant_);
    detail::occupy(seat, next.owner.get());
    if (!next.owner) vacant_ = seat;
    this->node_.ref = std::move(next);
  }

  template <class... Extents>
  static ingot::shape<N> shape_of_extents([[maybe_unused]] Extents... extents) {
    static_assert(sizeof...(Extents) == N, "Ingot: an array needs one extent for each of its axes");
    if constexpr (sizeof...(Extents) == N) {
      return ingot::shape<N>(extents...);
    } else {
      return {};
    }
  }

  static basic_array placed(const elements& staged) {
    return detail::as_array<Space>(std::is_same_v<Space, host_space> ? staged
                                                                     : detail::duplicate(staged, current_device()));
  }

  detail::seat_pointer vacant_;  // While it has no memory.
};

template <expression E>
  requires(!std::is_same_v<detail::space_of<E>, detail::any_space>)
basic_array(E&&) -> basic_array<detail::value_of<E>, detail::rank_of<E>, detail::place_of<detail::space_of<E>>>;

/// An uninitialised host array in page-locked memory, with which copies do not wait. Host access waits for a
/// conflicting copy in flight; destruction does not.
template <class T, int N>
host_array<T, N> pinned(const shape<N>& extents) {
  using elements = detail::strided<T, N>;
  return detail::as_array<host_space>(elements::over(detail::allocate_pinned(elements::bytes_for(extents)), extents));
}
template <class T, std::integral... Extents>
host_array<T, sizeof...(Extents)> pinned(Extents... extents) {
  return ingot::pinned<T>(shape<sizeof...(Extents)>(extents...));
}

}  // namespace ingot::inline INGOT_ABI
