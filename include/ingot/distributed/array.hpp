// Distributed arrays and their views.
#pragma once

#include "../array/subscript.hpp"
#include "reductions.hpp"
#if __has_include(<mpi.h>)
#include "mpi_watchdog.hpp"
#endif

namespace ingot::inline INGOT_ABI {

template <class T, int N, class Space>
class basic_distributed_array;
template <class T, int N, class Space>
class basic_distributed_view;

/// An array whose rows are shared among the GPUs of some ranks, and with `distributed_host_array` among their hosts.
template <class T, int N>
using distributed_array = basic_distributed_array<T, N, device_space>;
template <class T, int N>
using distributed_host_array = basic_distributed_array<T, N, host_space>;

namespace detail {

template <class Place, bool Split>
struct across {
  template <unsigned Axes, class Op, class Arg>
  static auto reduce(const Op& op, Arg arg) {
    return detail::reduce_across<Axes, Place>(op, std::move(arg));
  }

  static void run(const compiled_formula& code, int device, dry_run* dry, std::initializer_list<const index_t*> tapes,
                  const destination* to, std::initializer_list<bool> split) {
    run_across(code, device, dry, tapes.begin(), to, split.begin());
  }
};

template <class Place, bool Split>
struct backend_in<across<Place, Split>> : backend_in<Place> {
  static_assert(never<Place>,
                "Ingot: sorting, selection, scatter and solvers do not run on distributed arrays; use "
                "u.local() for one rank's rows, or eval(replicated(u)) for all of them on every rank");
};

template <class T, int N, class Place, bool Split>
struct array_type<T, N, across<Place, Split>>
    : std::conditional<Split && N != 0, basic_distributed_array<T, N, Place>, basic_array<T, N, Place>> {};

template <class X>
shard& shard_of(const char* operation, const X& x) {
  shard* found = shard::of(internals::ref(x).owner.get());
  if (found == nullptr) fail<value_error>(operation, ": the distributed array holds no memory, or was moved from");
  return *found;
}

/// This rank's rows of an array. A write to them leaves the other ranks' copies as they are.
template <class T, int N, class Space>
strided<T, N> own_rows(const basic_distributed_array<T, N, Space>& u) {
  const auto [start, count] = u.local_range();
  return internals::ref(u).through(detail::index_map(u.shape(), slice(start, start + count)));
}

template <class T, int N>
strided<T, N> allocate_shard(const std::shared_ptr<rank_group>& group, const shape<N>& extents, int device) {
  const auto bytes = static_cast<index_t>(strided<T, N>::bytes_for(extents));
  forbid_capture_on(device, "making a distributed array");
  std::shared_ptr<shard> made;
  const auto make = [&] {
    made = std::make_shared<shard>(group, extents[0], bytes / largest<index_t>(extents[0], 1), device);
  };
  // A rank that ran ahead would turn another's lack of memory, or wrong shape, into a failed communicator.
  group->together("distributed array", text("a distributed array of ", type_name<T>(), " ", extents), device, make,
                  /*waits=*/true);
  return strided<T, N>::over(std::move(made), extents);
}

template <class T, class Space, int N>
auto distributed_like(const std::shared_ptr<rank_group>& group, const shape<N>& extents, int device) {
  return internals::make<basic_distributed_array<T, N, Space>>(detail::allocate_shard<T>(group, extents, device));
}

/// What distributed arrays and views have in common.
template <class T, int N, class Space>
class distributed_base : public expression_base<leaf_node<T, N, across<Space, true>>> {
  using checked = std::bool_constant<detail::check_element<T>()>;
  using base = expression_base<leaf_node<T, N, across<Space, true>>>;

 public:
  /// The device that holds this rank's rows: -1 on the host, and where there is no memory yet.
  int device() const { return this->node_.ref.device(); }

  /// The only element, on every rank, or `shape_error`. Waits for the GPU.
  T item() const {
    this->require_one_element();
    return basic_array<T, N, Space>(*this).item();
  }

 protected:
  explicit distributed_base(strided<T, N> elements = {}) : base(typename base::node_type(std::move(elements))) {}

  template <class Element, class... Index>
  auto indexed(const Index&... index) const {
    if constexpr ((expression<Index> || ...)) {
      static_assert(!(is_mask<Index> || ...), "Ingot: a distributed array takes no mask; write u = where(mask, x, u)");
      return detail::subscripted(ingot::lazy(*this), index...);
    } else {
      auto part = this->node_.ref.through(detail::index_map(this->shape(), index...));
      return internals::make<basic_distributed_view<Element, decltype(part.extents)::rank, Space>>(std::move(part));
    }
  }
};

}  // namespace detail

/// Some elements of a distributed array, by their global indices. It shares ownership of the array's memory. `T` may be
/// const.
template <class T, int N, class Space>
class basic_distributed_view : public detail::distributed_base<std::remove_const_t<T>, N, Space> {
  using base = detail::distributed_base<std::remove_const_t<T>, N, Space>;

 public:
  template <bool>
  using element_when = T;

  /// A view of the same elements as another.
  basic_distributed_view(const basic_distributed_view& other) : base(other.node_.ref) {}
  ~basic_distributed_view() = default;

  /// On a named view, `=` is a compile error: write `v(ellipsis) = ...`.
  basic_distributed_view& operator=(const basic_distributed_view&) & = delete;

  /// On the result of indexing, `=` writes the elements.
  template <detail::any_operand X>
  void operator=(X&& x) && {  // NOLINT(misc-unconventional-assign-operator)
    detail::assign_one(nullptr, *this, std::forward<X>(x));
  }

  /// Indexes as an array does.
  template <class... Index>
  auto operator()(const Index&... index) const {
    return this->template indexed<T>(index...);
  }

 private:
  friend struct detail::internals;
  basic_distributed_view(detail::strided<std::remove_const_t<T>, N> elements, detail::internals)
      : base(std::move(elements)) {}
};

/// An array whose axis 0 is split among the ranks of a communicator, as by `local_range`. Its shape and indices are
/// those of the whole. Every rank makes the same calls on it, in the same order.
template <class T, int N, class Space>
class basic_distributed_array : public detail::distributed_base<T, N, Space> {
  static_assert(N > 0, "Ingot: a distributed array needs an axis to split; a plain array is the same on every rank");
  using base = detail::distributed_base<T, N, Space>;
  using elements = detail::strided<T, N>;

  template <class X>
  static constexpr bool is_own_type = std::is_base_of_v<basic_distributed_array, std::remove_cvref_t<X>>;

 public:
  template <bool Const>
  using element_when = std::conditional_t<Const, const T, T>;

  /// Holds no memory, and takes the shape and the communicator of what is first assigned to it.
  basic_distributed_array() = default;

  /// Uninitialised. It is on the GPU of an NCCL communicator, and with MPI on the current one. If one rank has no
  /// memory for its share, the others throw `communication_error`.
  template <class Transport>
  basic_distributed_array(const detail::communicator<Transport>& world, const ingot::shape<N>& extents)
      : basic_distributed_array(allocated(detail::rank_group::of(world), extents), detail::internals{}) {
    static_assert(std::is_same_v<Space, device_space> || std::is_same_v<typename Transport::space, host_space>,
                  "Ingot: NCCL carries device arrays only; use distributed_array, or MPI");
  }
  template <class Transport, std::integral... Extents>
    requires(sizeof...(Extents) == N)
  basic_distributed_array(const detail::communicator<Transport>& world, Extents... extents)
      : basic_distributed_array(world, ingot::shape<N>(extents...)) {}

  /// Evaluates an expression, on the ranks of its operands. Throws `distribution_error` if it reads no distributed
  /// array.
  template <expression E>
    requires(!is_own_type<E>)
  basic_distributed_array(E&& e) {  // NOLINT(bugprone-forwarding-reference-overload)
    static_assert(detail::rank_of<E> >= N, "Ingot: an array made from an expression must have the expression's rank");
    write(std::forward<E>(e));
  }

  /// A copy is deep. A move takes the memory, and leaves the other array with none.
  basic_distributed_array(const basic_distributed_array& other) : base() {
    if (other.node_.ref.owner) write(other);
  }
  basic_distributed_array(basic_distributed_array&& other) noexcept : memory_(std::move(other.memory_)) {
    follow_memory(other);
  }
  ~basic_distributed_array() = default;

  /// Takes the other's shape and communicator. If those are its own it writes the elements, so that views and graphs
  /// see them.
  basic_distributed_array& operator=(const basic_distributed_array& other) {
    if (this == &other) return *this;
    is_laid_out_as(other) ? write(other) : take(basic_distributed_array(other));
    return *this;
  }

  /// The same, and leaves the other array with no memory. It takes that memory unless it writes the elements.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  basic_distributed_array& operator=(basic_distributed_array&& other) {
    if (this == &other) return *this;
    if (is_laid_out_as(other)) {
      write(other);
      other.adopt({});
    } else {
      take(std::move(other));
    }
    return *this;
  }

  /// Writes the elements, as `assign` does. Each rank computes its own rows, after it has fetched those that they read.
  template <detail::any_operand X>
    requires(!is_own_type<X>)
  basic_distributed_array& operator=(X&& x) {  // NOLINT(misc-unconventional-assign-operator)
    write(std::forward<X>(x));
    return *this;
  }

  /// Indexes as a plain array does, by global indices, but for masks.
  template <class... Index>
  auto operator()(const Index&... index) {
    return this->template indexed<T>(index...);
  }
  template <class... Index>
  auto operator()(const Index&... index) const {
    return this->template indexed<const T>(index...);
  }

  /// Where this rank's rows lie along axis 0.
  index_range local_range() const {
    const detail::shard& own = detail::shard_of("local_range", *this);
    const detail::row_range share = own.share(own.group->rank);
    return {share.begin, share.count()};
  }

  /// A plain view of this rank's rows. Unless the array is const, every rank must call it and keep the view for as
  /// long, since other ranks' copies count as stale while it lives.
  basic_view<T, N, Space> local() {
    elements own = detail::own_rows(*this);
    own.owner = detail::shard_of("local", *this).lend();
    return detail::as_view_in<Space>(own);
  }
  basic_view<const T, N, Space> local() const { return detail::as_view_in<Space>(detail::own_rows(*this)); }

  /// Exchanges the memory, the shapes and the communicators. No element moves.
  void swap(basic_distributed_array& other) noexcept {
    memory_.swap(other.memory_);
    follow_memory(other);
  }
  friend void swap(basic_distributed_array& a, basic_distributed_array& b) noexcept { a.swap(b); }

 private:
  friend struct detail::internals;

  basic_distributed_array(elements made, detail::internals) { adopt(std::move(made)); }

  static elements allocated(const std::shared_ptr<detail::rank_group>& group, const ingot::shape<N>& extents) {
    const int device = group->device();
    return detail::allocate_shard<T>(group, extents,
                                     device != detail::host_device ? device : detail::default_device<Space>());
  }

  bool is_laid_out_as(const basic_distributed_array& other) const {
    const detail::shard* own = detail::shard::of(this->node_.ref.owner.get());
    const detail::shard* theirs = detail::shard::of(other.node_.ref.owner.get());
    return own != nullptr && theirs != nullptr && own->group == theirs->group && this->shape() == other.shape();
  }

  void adopt(elements next) noexcept {
    detail::internals::adopt(memory_, next);
    this->node_.ref = std::move(next);
  }

  void take(basic_distributed_array other) noexcept {
    adopt({});
    memory_.swap(other.memory_);
    follow_memory(other);
  }

  void follow_memory(basic_distributed_array& other) noexcept {
    this->node_.ref = detail::internals::ref(memory_);
    other.node_.ref = detail::internals::ref(other.memory_);
  }

  template <class X>
  void write(X&& x) {
    if (this->node_.ref.owner) return detail::assign_one(nullptr, *this, std::forward<X>(x));
    const detail::shard* model = nullptr;
    ingot::shape<N> extents;
    if constexpr (expression<X>) {
      model = detail::first_shard(detail::tape_of(detail::internals::node(x)).words);
      extents = detail::broadcast<N>("assign", x.shape());
    }
    if (model == nullptr) {
      detail::fail<distribution_error>(
          "assign: neither side names the ranks; make the distributed array from a communicator and a shape first");
    }
    basic_distributed_array made(detail::allocate_shard<T>(model->group, extents, model->device), detail::internals{});
    detail::assign_one(nullptr, made, std::forward<X>(x));
    take(std::move(made));
  }

  // It holds the same memory, only so that graphs notice swaps as they do those of plain arrays.
  basic_array<T, N, Space> memory_;
};

}  // namespace ingot::inline INGOT_ABI
