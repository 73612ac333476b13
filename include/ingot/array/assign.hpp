// Statements: pairing expressions with destinations, checking them, and handing them to a back end.
#pragma once

#include "../backend/host/launch.hpp"
#include "../backend/segments.hpp"
#include "../expr/elementwise.hpp"
#include "../expr/operators.hpp"
#include "../run/formula.hpp"
#include "../runtime/profiler.hpp"
#ifdef __CUDACC__
#include "../backend/cuda/launch.hpp"
#endif

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Space>
struct backend_in : std::type_identity<host_backend> {
  static_assert(std::is_same_v<Space, host_space>,
                "Ingot: evaluating a device expression needs nvcc; move this statement to a .cu file");
};
#ifdef __CUDACC__
template <>
struct backend_in<device_space> {
  using type = cuda_backend<this_build>;
};
#endif

/// An array, as opposed to a view. One that holds no memory takes the shape of what is assigned to it.
template <class X>
concept owning = stored<X> && requires { typename std::remove_cvref_t<X>::owns_elements; };

/// The memory that a statement writes for one destination. Fresh memory becomes the array's only once nothing can
/// throw.
template <class D>
class target {
 public:
  using value_type = value_of<D>;
  using space = space_of<D>;
  static constexpr int rank = rank_of<D>;

  explicit target(D& destination) : destination_(&destination), own_(&internals::ref(destination)) {}

  void find_device(int& device) const { detail::note_device(own_->device(), device); }

  /// Throws `shape_error` unless values of some extents can be written here.
  template <int M>
  const strided<value_type, rank>& open(const shape<M>& extents, int device, dry_run* dry) {
    if (!own_->owner && owning<D>) {
      const shape<rank> taken = detail::broadcast<rank>("assign", extents);
      const std::size_t bytes = fresh_.bytes_for(taken);
      fresh_ = fresh_.over(dry != nullptr ? dry->imaginary(bytes, device) : allocate(bytes, device), taken);
      return fresh_;
    }
    if (rank == 0 && !own_->owner) fail<value_error>("assign: the destination is a view of nothing");
    if (!detail::broadcasts_to(extents, own_->extents)) {
      fail<shape_error>("assign: shape ", extents, " does not broadcast to the destination's shape ", own_->extents,
                        owning<D> && M == rank ? "; to give an array a new shape, assign it eval(e)" : "");
    }
    return *own_;
  }

  const strided<value_type, rank>& opened() const { return fresh_.owner ? fresh_ : *own_; }

  bool is_expendable() const {
    return fresh_.owner || requires { typename D::is_expendable; };
  }

  void commit() {
    if constexpr (owning<D> && !std::is_const_v<D>) {
      if (fresh_.owner) internals::adopt(*destination_, std::move(fresh_));
    }
  }

 private:
  D* destination_;
  const strided<value_type, rank>* own_;
  strided<value_type, rank> fresh_;
};

/// What the types say against writing `Value`s of rank `Rank` to a `D`. Nothing more is compiled after a refusal.
template <class D, class Value, int Rank>
constexpr bool may_assign() {
  constexpr bool writable = !std::is_const_v<element_of<D>>;
  constexpr bool fits = Rank <= rank_of<D>;
  constexpr bool converts = detail::check_conversion<value_of<D>, Value>();
  constexpr bool keeps_kind = !converts || kind_of<Value> <= kind_of<value_of<D>>;
  static_assert(writable,
                "Ingot: the destination is read-only: a const array, or a view of const elements; to write a diagonal "
                "use fill_diagonal");
  static_assert(fits, "Ingot: the right side has a higher rank than the destination; index or reduce it first");
  static_assert(keeps_kind,
                "Ingot: this assignment would lower the kind of the values, as float to int does; use cast<T>(...)");
  return writable && fits && converts && keeps_kind;
}

/// The right side of a statement as a node. Only a term that other outputs may use again is marked as shared.
template <class T, bool Alone, class X>
decltype(auto) source_node(X&& x) {
  if constexpr (!expression<X>) {
    static_cast<void>(detail::scalar_as<T>("assign", x));
    return scalar_node<T>(cast_op<T>{}(x));
  } else if constexpr (leaf_operand<X>) {
    return typename std::remove_cvref_t<X>::node_type(detail::node_in(x));  // So that it shares the copy's kernels.
  } else if constexpr (!Alone) {
    return detail::node_of(std::forward<X>(x));
  } else {
    using node = typename std::remove_cvref_t<X>::node_type;
    return borrowed_node<typename node::values_type, typename node::graph>(internals::node(x));
  }
}

template <class X>
struct source_traits {
  using parts = type_list<X>;
  using space = any_space;
  static constexpr int rank = 0;
};
template <expression X>
struct source_traits<X> {
  using parts = parts_of<value_of<X>>;
  using space = space_of<X>;
  static constexpr int rank = X::rank;
};

template <class X>
inline constexpr bool is_too_large = false;
template <expression X>
inline constexpr bool is_too_large<X> = std::is_same_v<typename X::node_type::graph, too_large>;

/// A statement's destinations `D...` and right sides `X...`, of which one that gives tuples takes several destinations.
/// A `Backend` of void is that of their space.
template <class Backend, class Destinations, class... X>
class assignment;
template <class Backend, class... D, class... X>
class assignment<Backend, type_list<D...>, X...> {
  using parts = joined<typename source_traits<X>::parts...>;

  static constexpr int first_of(int source) { return detail::sum_of_first(source, source_traits<X>::parts::size...); }
  static constexpr int source_of(int destination) {
    int source = 0;
    while (first_of(source + 1) <= destination) ++source;
    return source;
  }

  template <int... K>
  static constexpr bool allowed(indices<K...>) {
    static_assert(parts::size == sizeof...(D),
                  "Ingot: assign needs one value for each output, where each part of a tuple counts as one");
    if constexpr (parts::size == sizeof...(D)) {
      using spaces = common_space<space_of<D>..., typename source_traits<X>::space...>;
      return (detail::may_assign<D, type_at<K, parts>, source_traits<type_at<source_of(K), type_list<X...>>>::rank>() &&
              ...) &&
             !(spaces::host && spaces::device) && detail::within_limit<(is_too_large<X> || ...)>();
    } else {
      return false;
    }
  }

  template <int First, class Traits, int... K>
  static auto store_for(indices<K...>) {
    constexpr int rank = rank_of<type_at<First, type_list<D...>>>;
    static_assert(((rank_of<type_at<First + K, type_list<D...>>> == rank) && ...),
                  "Ingot: the outputs of one tuple must all have the same rank");
    return store_step<rank, detail::short_extents(Traits::fixed, rank),
                      value_of<type_at<First + K, type_list<D...>>>...>{};
  }

  template <int First, int N, int... K>
  static void open(record<target<D>...>& targets, destination* to, const shape<N>& extents, int device, dry_run* dry,
                   indices<K...>) {
    const auto& first = detail::field_at<First>(targets).open(extents, device, dry);
    const auto add = [&](const auto& opened) {
      const auto& elements = opened.opened();
      if (elements.extents != first.extents)
        fail<shape_error>("assign: the outputs of one tuple must all have shape ", first.extents);
      *to = destination::of(elements);
      (to++)->expendable = opened.is_expendable();
    };
    ((K == 0 ? void() : void(detail::field_at<First + K>(targets).open(extents, device, dry)),
      add(detail::field_at<First + K>(targets))),
     ...);
  }

  template <int... K, int... S, class... Nodes>
  static void run_nodes(dry_run* dry, record<target<D>...> targets, indices<K...>, indices<S...>,
                        const Nodes&... nodes) {
    using spaces = common_space<space_of<D>..., typename Nodes::space...>;
    using space = typename spaces::place;
    using backend =
        typename std::conditional_t<std::is_void_v<Backend>, backend_in<space>, std::type_identity<Backend>>::type;
    int device = host_device;
    (detail::field_at<K>(targets).find_device(device), ...);
    (detail::find_device(nodes, device), ...);
    if (device == host_device) device = detail::default_device<space>();
    [[maybe_unused]] const profiler_range range("ingot statement", nodes.extents()...);
    destination to[sizeof...(D)];
    (open<first_of(S)>(targets, to + first_of(S), shape<Nodes::rank>(nodes.extents()), device, dry,
                       indices_below<source_traits<X>::parts::size>{}),
     ...);
    using graph = typename graphs_together<typename Nodes::graph...>::type;
    const compiled_formula& code = detail::compiled_for<backend, graph,
                                                        decltype(store_for<first_of(S), typename Nodes::traits>(
                                                            indices_below<source_traits<X>::parts::size>{}))...>();
    if constexpr (spaces::shared) {
      spaces::type::run(code, device, dry, {detail::tape_of(nodes).words...}, to, {space_facts<space_of<D>>::split...});
    } else {
      run_compiled(code, device, dry, std::initializer_list<const index_t*>{detail::tape_of(nodes).words...}.begin(),
                   to);
    }
    if (dry == nullptr) (detail::field_at<K>(targets).commit(), ...);
  }

  template <int... S, class... Sources>
  static void run_sources(dry_run* dry, D&... destinations, indices<S...> all, Sources&&... x) {
    constexpr bool alone = sizeof...(X) == 1;
    run_nodes(dry, {{target<D>(destinations)}...}, indices_below<sizeof...(D)>{}, all,
              detail::source_node<value_of<type_at<first_of(S), type_list<D...>>>, alone>(std::forward<Sources>(x))...);
  }

 public:
  template <class... Sources>
  static void run([[maybe_unused]] dry_run* dry, [[maybe_unused]] D&... destinations, [[maybe_unused]] Sources&&... x) {
    if constexpr (allowed(indices_below<sizeof...(D)>{}))
      run_sources(dry, destinations..., indices_below<sizeof...(X)>{}, std::forward<Sources>(x)...);
  }
};

template <class D, class X>
void assign_one(dry_run* dry, D& destination, X&& x) {
  assignment<void, type_list<D>, std::remove_cvref_t<X>>::run(dry, destination, std::forward<X>(x));
}

/// What `outputs` returns. It refers to named destinations, and holds the others.
template <class... D>
struct output_list {
  record<D...> destinations;

  template <class Backend = void, class... X>
  void take(dry_run* dry, X&&... x) {
    take_at<Backend>(indices_below<sizeof...(D)>{}, dry, std::forward<X>(x)...);
  }

 private:
  template <class Backend, int... K, class... X>
  void take_at(indices<K...>, dry_run* dry, X&&... x) {
    assignment<Backend, type_list<std::remove_reference_t<D>...>, std::remove_cvref_t<X>...>::run(
        dry, static_cast<field<K, D>&>(destinations).value..., std::forward<X>(x)...);
  }
};

}  // namespace detail

/// The destinations of an `assign` with several: arrays and views.
template <expression... D>
[[nodiscard]] auto outputs(D&&... destinations) {
  static_assert((detail::leaf_operand<D> && ...),
                "Ingot: a lazy expression is read-only; assign to an array or a view");
  return detail::output_list<D...>{{{std::forward<D>(destinations)}...}};
}

/// Writes an expression or a scalar, broadcast, to the elements of an array or view. Throws `shape_error` if it does
/// not fit, and then has written nothing. Does not wait.
template <expression D, detail::any_operand X>
void assign(D&& destination, X&& x) {
  static_assert(detail::leaf_operand<D>, "Ingot: a lazy expression is read-only; assign to an array or a view");
  if constexpr (detail::leaf_operand<D>) detail::assign_one(nullptr, destination, std::forward<X>(x));
}

/// Writes several results in one statement, with every read before any write. Outputs that overlap throw `value_error`.
template <class... D, detail::any_operand... X>
void assign(detail::output_list<D...> destinations, X&&... x) {
  destinations.take(nullptr, std::forward<X>(x)...);
}

#define INGOT_DETAIL_COMPOUND(compound, plain)                                 \
  template <expression D, detail::operand X>                                   \
  D operator compound(D&& destination, X&& x) {                                \
    ingot::assign(destination, ingot::plain(destination, std::forward<X>(x))); \
    return std::forward<D>(destination);                                       \
  }
/// `+=`, `-=`, `*=`, `/=`, `%=`, `&=`, `|=`, `^=`, `<<=` and `>>=` write the elements of an array or a view, as
/// `assign(destination, destination + x)` does.
INGOT_DETAIL_COMPOUND(+=, add)
INGOT_DETAIL_COMPOUND(-=, subtract)
INGOT_DETAIL_COMPOUND(*=, multiply)
INGOT_DETAIL_COMPOUND(/=, divide)
INGOT_DETAIL_COMPOUND(%=, remainder)
INGOT_DETAIL_COMPOUND(&=, bitwise_and)
INGOT_DETAIL_COMPOUND(|=, bitwise_or)
INGOT_DETAIL_COMPOUND(^=, bitwise_xor)
INGOT_DETAIL_COMPOUND(<<=, bitwise_left_shift)
INGOT_DETAIL_COMPOUND(>>=, bitwise_right_shift)
#undef INGOT_DETAIL_COMPOUND

}  // namespace ingot::inline INGOT_ABI
