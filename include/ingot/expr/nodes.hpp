// The seven kinds of node from which every expression is built.
//
// A node has a `value_type`, a `space`, a `rank`, `extents()`, its operands in `args`, and `fixed`: the extents that
// types know, with `unknown` for the others. Equal nodes have equal values.
#pragma once

#include <cstring>

#include "../core/dtype.hpp"
#include "../storage/strided.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr index_t unknown = -1;

/// Compares by representation, which tells the two zeros apart and finds a NaN equal to itself.
template <class T>
struct bitwise {
  T value;
  bool operator==(const bitwise& other) const {
    return std::memcmp(&value, &other.value, sizeof(T)) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
  }
};

/// Elements in memory.
template <class T, int N, class Space>
struct leaf_node {
  using value_type = T;
  using space = Space;
  static constexpr int rank = N;
  static constexpr shape<N> fixed = detail::filled<N>(unknown);
  static constexpr record<> args{};

  strided<T, N> ref;

  const shape<N>& extents() const { return ref.extents; }
  bool operator==(const leaf_node&) const = default;
};

template <class T>
struct scalar_node {
  using value_type = T;
  using space = any_space;
  static constexpr int rank = 0;
  static constexpr shape<0> fixed{};
  static constexpr record<> args{};

  bitwise<compute_t<T>> constant;

  shape<0> extents() const { return {}; }
  bool operator==(const scalar_node&) const = default;
};

/// Each element's row-major position among the `Axes` of a shape. The other axes have extent 1.
template <int N, unsigned Axes>
struct index_node {
  using value_type = index_t;
  using space = any_space;
  static constexpr int rank = N;
  static constexpr shape<N> fixed = [] {
    shape<N> out;
    for (int a = 0; a < N; ++a) out[a] = has_bit(Axes, a) ? unknown : 1;
    return out;
  }();
  static constexpr record<> args{};

  explicit index_node(const shape<N>& all) {
    for (int a = 0; a < N; ++a) counted[a] = has_bit(Axes, a) ? all[a] : 1;
  }

  shape<N> counted;

  const shape<N>& extents() const { return counted; }
  bool operator==(const index_node&) const = default;
};

template <int N, class... Args>
constexpr shape<N> broadcast_fixed() {
  shape<N> out = detail::filled<N>(1);
  const auto merge = [&](const auto& operand) {
    for (int a = 0; a < operand.rank; ++a) {
      index_t& extent = out[a + N - operand.rank];
      if (operand[a] != 1 && (extent == 1 || extent == unknown)) extent = operand[a];
    }
  };
  (merge(Args::fixed), ...);
  return out;
}

/// A scalar function of operands that broadcast together.
template <class Op, class T, class... Args>
struct apply_node {
  using value_type = T;
  using space = typename common_space<typename Args::space...>::type;
  static constexpr int rank = largest(0, Args::rank...);
  static constexpr shape<rank> fixed = detail::broadcast_fixed<rank, Args...>();

  Op op;
  shape<rank> common;
  record<Args...> args;

  const shape<rank>& extents() const { return common; }
  bool operator==(const apply_node&) const = default;
};

/// A term that has a name in the user's program, and so may be used more than once.
template <class Arg>
struct shared_node {
  using value_type = typename Arg::value_type;
  using space = typename Arg::space;
  static constexpr int rank = Arg::rank;
  static constexpr shape<rank> fixed = Arg::fixed;

  record<Arg> args;

  decltype(auto) extents() const { return detail::field_at<0>(args).extents(); }
  bool operator==(const shared_node&) const = default;
};

/// A slice, transpose or broadcast of an expression. Lowering folds it into the leaves, so no kernel sees it.
template <class Arg, mask_list Follows, index_t... Fixed>
struct view_node {
  using value_type = typename Arg::value_type;
  using space = typename Arg::space;
  static constexpr int rank = sizeof...(Fixed);
  static constexpr shape<rank> fixed{Fixed...};

  affine_map<Arg::rank, rank> map;
  record<Arg> args;

  const shape<rank>& extents() const { return map.extents; }
  bool operator==(const view_node&) const = default;
};

/// The index-mapping node: its source at coordinates that are integer expressions themselves, one for each axis of the
/// source. If `Guarded`, a negative coordinate reads nothing and gives zero.
template <int N, bool Guarded, class Source, class... Coordinates>
struct gather_node {
  using value_type = typename Source::value_type;
  using space = typename common_space<typename Source::space, typename Coordinates::space...>::type;
  static constexpr int rank = N;
  static constexpr shape<N> fixed = detail::filled<N>(unknown);

  shape<N> result;
  record<Source, Coordinates...> args;

  const shape<N>& extents() const { return result; }
  bool operator==(const gather_node&) const = default;
};

/// The extents of the axes in a mask.
template <unsigned Axes, int N>
constexpr auto extents_among(const shape<N>& all) {
  shape<std::popcount(Axes & low_bits(N))> out;
  for (int a = 0, k = 0; a < N; ++a) {
    if (has_bit(Axes, a)) out[k++] = all[a];
  }
  return out;
}

/// A reduction over the axes in `Axes`, which the result lacks. `keepdims` is a view on top of it.
template <class Reducer, unsigned Axes, class Arg>
struct reduce_node {
  using value_type = typename Reducer::value_type;
  using space = typename Arg::space;
  static constexpr int rank = Arg::rank - std::popcount(Axes);
  static constexpr shape<rank> fixed = detail::extents_among<~Axes>(Arg::fixed);

  Reducer reducer;
  record<Arg> args;

  shape<rank> extents() const { return detail::extents_among<~Axes>(detail::field_at<0>(args).extents()); }
  bool operator==(const reduce_node&) const = default;
};

template <class Node>
inline constexpr bool is_leaf = false;
template <class T, int N, class Space>
inline constexpr bool is_leaf<leaf_node<T, N, Space>> = true;

template <class Node>
inline constexpr bool is_reduction = false;
template <class Reducer, unsigned Axes, class Arg>
inline constexpr bool is_reduction<reduce_node<Reducer, Axes, Arg>> = true;

/// Whether computing a node again costs more than a look at a flag. Leaves hit the cache, and reductions that are equal
/// are found with or without a name.
template <class Node>
inline constexpr bool worth_sharing = false;
template <class Op, class T, class... Args>
inline constexpr bool worth_sharing<apply_node<Op, T, Args...>> = true;
template <int N, bool Guarded, class... Args>
inline constexpr bool worth_sharing<gather_node<N, Guarded, Args...>> = true;
template <class Arg, mask_list Follows, index_t... Fixed>
inline constexpr bool worth_sharing<view_node<Arg, Follows, Fixed...>> = worth_sharing<Arg>;

/// Builds an `apply_node`, or throws `shape_error` in the name of `operation`.
template <class T, class Op, class... Args>
auto make_apply(const char* operation, Op op, Args&&... args) {
  using node = apply_node<Op, T, std::remove_cvref_t<Args>...>;
  return node{
      std::move(op), detail::broadcast<node::rank>(operation, args.extents()...), {{std::forward<Args>(args)}...}};
}

template <class Arg, mask_list Follows, unsigned Whole, unsigned Unit>
constexpr index_t fixed_through(int r) {
  for (int a = 0; a < Arg::rank; ++a) {
    if (has_bit(Whole & mask_at(Follows, a), r)) return Arg::fixed[a];
  }
  return has_bit(Unit, r) ? 1 : unknown;
}

template <class Arg, int N, int M, mask_list Follows, unsigned Whole, unsigned Unit, int... R>
auto make_view(Arg arg, const axis_map<N, M, Follows, Whole, Unit>& map, indices<R...>) {
  return view_node<Arg, Follows, detail::fixed_through<Arg, Follows, Whole, Unit>(R)...>{map, {{std::move(arg)}}};
}

template <class Arg, int N, int M, mask_list Follows, unsigned Whole, unsigned Unit>
auto make_view(Arg arg, const axis_map<N, M, Follows, Whole, Unit>& map) {
  return detail::make_view(std::move(arg), map, indices_below<M>{});
}

/// Notes the device of one more of a statement's arrays. Two devices throw.
inline void note_device(int own, int& device) {
  if (own != host_device && device != host_device && own != device) {
    fail<device_error>("a statement mixes arrays on devices ", device, " and ", own,
                       "; bring one over with .to(device)");
  }
  if (own != host_device) device = own;
}

/// Finds the device of a node's arrays. `device` stays as it is if there are none.
template <class Node>
void find_device(const Node& node, int& device) {
  if constexpr (is_leaf<Node>) {
    note_device(node.ref.device(), device);
  } else if constexpr (std::is_same_v<typename Node::space, device_space>) {
    detail::for_each_field(node.args, [&](const auto& arg) { detail::find_device(arg, device); });
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
