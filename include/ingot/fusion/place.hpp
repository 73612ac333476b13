// Where a node stands in a statement: each of its axes as an affine function of the statement's variables.
#pragma once

#include "ledger.hpp"
#include "survey.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// In place of a mask of outer variables, for the source of a gather.
inline constexpr unsigned under_gather = 0x100;

/// `Team` holds the outer variables of the output. For each axis, `Outer` holds the outer variables that it follows and
/// `Levels` the levels. A node of lower rank takes the last axes, as in broadcasting.
template <int N, unsigned Team, level_ranks Ranks, mask_list Outer, mask_list Levels>
struct place {
  static constexpr int rank = N;
  static constexpr int variables = variables_below(Ranks, max_levels);
  static constexpr unsigned team = Team;
  static constexpr level_ranks ranks = Ranks;

  /// The union of the masks of some of a rank-`node_rank` node's axes.
  static constexpr unsigned among(mask_list masks, unsigned axes, int node_rank) {
    unsigned mask = 0;
    for (int a = 0; a < node_rank; ++a) mask |= has_bit(axes, a) ? mask_at(masks, a + N - node_rank) : 0;
    return mask;
  }
  template <class Node>
  static constexpr unsigned outer_of(unsigned axes = ~0U) {
    return among(Outer, axes & varying_axes<Node>, Node::rank);
  }
  template <class Node>
  static constexpr unsigned levels_of(unsigned axes = ~0U) {
    return among(Levels, axes & varying_axes<Node>, Node::rank);
  }

  int scope;
  index_t origin[at_least_one(N)];
  index_t step[at_least_one(N)][at_least_one(variables)];

  /// Adds `factor` times axis `a` of a node to an affine function of the first `count` variables. Along an axis of
  /// extent 1 the node is broadcast.
  template <int M>
  void add_axis(const shape<M>& extents, int a, index_t factor, index_t& base, index_t* strides,
                int count = variables) const {
    if (extents[a] == 1) return;
    base += factor * origin[a + N - M];
    for (int v = 0; v < count; ++v) strides[v] += factor * step[a + N - M][v];
  }
};

/// Records something addressed by `strides`, which count elements of `element_bytes` bytes, or 1 if that is 0.
template <class Place, int M>
operand_entry& record_operand(ledger& book, const Place& at, unsigned levels, const shape<M>& extents,
                              const shape<M>& strides, int element_bytes, buffer* owner, const void* data) {
  operand_entry& out = book.operands.add();
  out.owner = owner;
  out.base = reinterpret_cast<index_t>(data);
  out.element_bytes = element_bytes;
  out.scope = at.scope;
  out.rank = Place::variables;
  out.levels = levels;
  out.role = operand_entry::use::read;
  index_t base = out.base;
  index_t stride[at_least_one(Place::variables)]{};
  for (int a = 0; a < M; ++a) at.add_axis(extents, a, strides[a] * at_least_one(element_bytes), base, stride);
  out.base = base;
  for (int v = 0; v < Place::variables; ++v) out.stride[v] = stride[v];
  out.span = span_of(base, element_bytes, book.scopes[at.scope].extent, stride, Place::variables, 1);
  const operand_entry& before = book.operands[largest(0, book.operands.size() - 2)];
  out.echo = &before != &out && before.role == out.role && before.scope == at.scope && before.levels == levels &&
             before.element_bytes == element_bytes;
  for (int v = 0; v < Place::variables; ++v) out.echo = out.echo && before.stride[v] == stride[v];
  return out;
}

/// Starts a scope, whose variables so far are the first `inherited` of `parent`'s.
inline scope_entry& open_scope(ledger& book, scope_entry::kind what, const char* name, int parent, int level,
                               int inherited, int rank) {
  const int number = book.scopes.size();
  scope_entry& out = book.scopes.add();
  out.what = what;
  out.name = name;
  out.stored = false;
  out.level = level;
  out.parent = parent;
  out.home = parent;
  while (level > 0 && book.scopes[out.home].level >= level) out.home = book.scopes[out.home].home;
  out.task = out.is_task() ? number : book.scopes[out.home].task;
  out.output = parent < 0 ? number : book.scopes[parent].output;
  out.first_own = inherited;
  out.rank = rank;
  for (int v = 0; v < rank; ++v) out.extent[v] = v < inherited && parent >= 0 ? book.scopes[parent].extent[v] : 1;
  out.node_type = nullptr;
  out.value = number;
  out.varies = ~0U;
  out.partials = 0;
  return out;
}

/// Makes axis `a` of a place the variable `v` of its scope.
template <class Place>
void bind_axis(Place& at, scope_entry& scope, int a, int v, index_t extent) {
  scope.extent[v] = extent;
  at.step[a][v] = extent == 1 ? 0 : 1;
}

/// The place of an output. The `OuterAxes` become the last outer variables, and the others the last inner ones.
template <unsigned OuterAxes, int OuterRank, int InnerRank, bool Components = false, int N>
auto output_place(ledger& book, const shape<N>& extents) {
  constexpr int first_outer = OuterRank - std::popcount(OuterAxes);
  constexpr auto masks = [](bool levels) {
    mask_list list = 0;
    for (int a = 0, v = first_outer; a < N; ++a) {
      list |= mask_for(a, has_bit(OuterAxes, a) ? 1U << (levels ? 0 : v++) : levels ? 2 : 0);
      if (levels && Components && OuterAxes >> a == 1) list |= mask_for(a, 1U << component_level);
    }
    return list;
  };
  place<N, low_bits(OuterRank) & ~low_bits(first_outer), with_level(OuterRank, 1, InnerRank), masks(false), masks(true)>
      at{};
  at.scope = book.scopes.size();
  scope_entry& scope = open_scope(book, scope_entry::kind::output, "store", -1, 0, OuterRank, OuterRank + InnerRank);
  for (int a = N - 1, outer = OuterRank, inner = OuterRank + InnerRank; a >= 0; --a) {
    detail::bind_axis(at, scope, a, has_bit(OuterAxes, a) ? --outer : --inner, extents[a]);
  }
  return at;
}

/// The place of a gather's source: one variable for each axis.
template <int N>
auto source_place(ledger& book, int parent, const shape<N>& extents) {
  constexpr mask_list level_zero = 0x0101010101010101U;
  place<N, under_gather, N, 0, level_zero> at{};
  at.scope = book.scopes.size();
  scope_entry& scope = open_scope(book, scope_entry::kind::gather, "gather", parent, 0, 0, N);
  for (int a = 0; a < N; ++a) detail::bind_axis(at, scope, a, a, extents[a]);
  return at;
}

/// The place of the operand of a view.
template <class Place, class Arg, mask_list Follows, index_t... Fixed>
auto place_under(const view_node<Arg, Follows, Fixed...>& node, const Place& at) {
  using view = view_node<Arg, Follows, Fixed...>;
  constexpr auto masks = [](bool levels) {
    mask_list list = 0;
    for (int a = 0; a < Arg::rank; ++a) {
      list |= mask_for(a, levels ? Place::template levels_of<view>(mask_at(Follows, a))
                                 : Place::template outer_of<view>(mask_at(Follows, a)));
    }
    return list;
  };
  place<Arg::rank, Place::team, Place::ranks, masks(false), masks(true)> under{};
  under.scope = at.scope;
  for (int a = 0; a < Arg::rank; ++a) {
    under.origin[a] = node.map.origin[a];
    for (int r = 0; r < view::rank; ++r) {
      if (has_bit(mask_at(Follows, a), r))
        at.add_axis(node.extents(), r, node.map.step(a, r), under.origin[a], under.step[a]);
    }
  }
  return under;
}

/// The place of the operand of a reduction that lives at `Level`, in the scope just opened for it. A task's variables
/// are the last inner ones, in order; a loop's are reversed, since its variable 0 is the fastest.
template <int Level, level_ranks Ranks, class Place, class Reducer, unsigned Axes, class Arg>
auto place_under(const reduce_node<Reducer, Axes, Arg>& node, const Place& at, ledger& book) {
  using reduction = reduce_node<Reducer, Axes, Arg>;
  constexpr auto masks = [](bool levels) {
    mask_list list = 0;
    for (int a = 0, kept = 0; a < Arg::rank; ++a) {
      const unsigned own = has_bit(Axes, a) ? 0 : 1U << kept++;
      list |= mask_for(a, !levels    ? Place::template outer_of<reduction>(own)
                          : own == 0 ? 2U << Level
                                     : Place::template levels_of<reduction>(own));
    }
    return list;
  };
  place<Arg::rank, Place::team, Ranks, masks(false), masks(true)> under{};
  under.scope = book.scopes.size() - 1;
  scope_entry& scope = book.scopes[under.scope];
  const shape<reduction::rank> result = node.extents();
  const shape<Arg::rank> source = detail::field_at<0>(node.args).extents();
  scope.varies = 0;
  for (int a = Arg::rank - 1, kept = reduction::rank, k = 0; a >= 0; --a) {
    if (has_bit(Axes, a)) {
      detail::bind_axis(under, scope, a, Level == 0 ? scope.rank - 1 - k : scope.first_own + k, source[a]);
      ++k;
    } else {
      at.add_axis(result, --kept, 1, under.origin[a], under.step[a], scope.first_own);
      for (int v = 0; v < scope.first_own; ++v) scope.varies |= under.step[a][v] != 0 ? 1U << v : 0;
    }
  }
  return under;
}

}  // namespace ingot::inline INGOT_ABI::detail
