// Sites: each node of a statement's structure, once for every way in which its axes follow the statement's variables.
// That decides the levels over which it varies, and so whether a reduction is a stage, a loop, or materialised.
#pragma once

#include "facts.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <int Size, int Outputs>
struct site_graph : statement_facts {
  site sites[Size]{};
  int args[3 * Size]{};
  output_site outputs[Outputs]{};
  int site_count = 0, arg_count = 0;
  bool overflows = false;
  bool pins_scan = false;     // A minimum or maximum that is materialised holds a scan, whose bits it must share.
  bool stores_tuple = false;  // A scan of tuples would have to be materialised.
  scan_fusion fusion;

  template <int Nodes>
  constexpr site_graph(const structure<Nodes>& from, const int* roots, const output_facts* to, scan_fusion how)
      : fusion(how) {
    int first[Nodes]{};
    for (int n = 0; n < from.node_count; ++n) first[n] = -1;
    may_repeat = from.may_repeat;
    split_axes(from, roots, to);
    for (int k = 0; k < Outputs; ++k) {
      const int rank = reader ? from.nodes[roots[k]].rank : outputs[k].rank;
      axis_roles roles = reader ? reader_roles(rank, from.nodes[roots[k]].varying) : output_roles(outputs[k]);
      roles.in_line = how != scan_fusion::none && !reader && rank - std::popcount(outputs[k].outer_axes) == 1;
      outputs[k].levels = levels_of(roles);
      outputs[k].site = site_for(from, first, roots[k], broadcast(roles, rank - from.nodes[roots[k]].rank), 1, 1);
    }
    // Users come after their operands, so every site of a node is known before that node is reached.
    for (int n = from.node_count - 1; n >= 0; --n) {
      for (int s = first[n]; s >= 0 && !overflows; s = sites[s].next) place_args(from, first, sites[s]);
    }
    for (int n = 0; n < from.node_count && !overflows; ++n) {
      for (int s = first[n]; s >= 0; s = sites[s].next) sum_up(sites[s]);
    }
    number_stages();
    note_layouts(from);
    if (vectorised_bit != 0)
      choose_strided_bit(vectorised_bit - (mask_at(to[0].short_extents, outer_rank - 1) != 0 ||
                                                   from.steps[from.nodes[roots[0]].step].facts->stacks
                                               ? 1
                                               : 0));
  }

 private:
  constexpr unsigned levels_of(const axis_roles& roles, unsigned axes = 0xFF) const {
    return axis_roles::among(roles.levels, axes) |
           (vectorised_bit != 0 ? axis_roles::among(roles.outer, axes) << unsigned{first_variable_bit} : 0);
  }

  /// An operand that varies over both levels and is dense along one cannot take vectors along the other.
  template <int Nodes>
  constexpr void note_layouts(const structure<Nodes>& from) {
    int swept = 0;
    for (int s = 0; s < site_count; ++s) {
      const site& own = sites[s];
      const step_facts& step = *from.steps[own.step].facts;
      const bool rearranges =
          own.kind == step_kind::gather || (own.kind == step_kind::view && own.core <= step_kind::apply);
      all_dense = all_dense && !rearranges && (own.kind != step_kind::leaf || step.row_major || own.rank < 2);
      displaces = displaces || (rearranges && detail::displaces(step, from.nodes[from.arg_of(own.node)].rank));
      is_section = is_section || step.is_stored;
      if (own.arity != 0 || own.kind == step_kind::constant || !has_bit(own.levels, 1)) continue;
      swept += own.written;
      if (step.row_major && !own.roles.gathered && (own.levels & 3U) == 3U) {
        const unsigned last = mask_at(own.roles.levels, own.rank - 1) & 3U;
        dense_levels |= last == 3U ? 0 : last;
      }
    }
    reuses = swept > 1;
  }

  /// Lanes along the last variable scatter a warp's accesses, so it has to share more than the others, and not be
  /// short.
  constexpr void choose_strided_bit(int last) {
    for (int bit = first_variable_bit, most = 0; bit <= last; ++bit) {
      int shared = 0;
      for (int s = 0; s < site_count; ++s) {
        const site& own = sites[s];
        if (own.kind <= step_kind::apply && has_bit(own.levels, 0) && !has_bit(own.levels, bit)) shared += own.written;
      }
      if (shared < most + (bit == vectorised_bit || most == 0 ? 1 : 0)) continue;
      most = shared;
      strided_bit = bit;
    }
  }

  /// The most widely varying reduction decides which axes are outer. An output with no reduction of its own follows
  /// that one's operand, so that both can share a pass.
  template <int Nodes>
  constexpr void split_axes(const structure<Nodes>& from, const int* roots, const output_facts* to) {
    const structure_node* nodes = from.nodes;
    reduction_shape whole;
    for (int k = 0; k < Outputs; ++k) whole.include(nodes[roots[k]].shape(fusion != scan_fusion::none), 0);
    exact = whole.exact || to[0].rank == exact_reader_rank;
    reader = to[0].rank < 0;
    reads_lines = to[0].rank == line_reader_rank;
    if (reader) return;
    for (int k = 0; k < Outputs; ++k) outer_rank = largest(outer_rank, to[k].rank);
    if (whole.reduces) outer_rank = std::popcount(whole.anchor);
    inner_rank = whole.private_rank;
    if (whole.gathers && !whole.reduces && outer_rank > 1) vectorised_bit = first_variable_bit + outer_rank - 1;
    for (int k = 0; k < Outputs; ++k) {
      const structure_node& node = nodes[roots[k]];
      const int rank = to[k].rank;
      const bool follows = whole.reduces && rank == whole.source_rank && std::popcount(whole.source_kept) == outer_rank;
      const reduction_shape& own = node.shape(fusion != scan_fusion::none);
      const unsigned axes = own.reduces ? own.anchor << (rank - node.rank)
                            : follows   ? whole.source_kept
                                        : low_bits(smallest(rank, outer_rank));
      outputs[k] = {0, rank, axes, 0, to[k].destinations, to[k].sizes, to[k].partial};
      in_rounds = in_rounds || to[k].partial;
      inner_rank = largest(inner_rank, rank - std::popcount(axes));
      const int last = static_cast<int>(std::bit_width(axes)) - 1;
      const int extent = last < 0 || !whole.reduces ? 0 : static_cast<int>(mask_at(to[k].short_extents, last));
      components = k == 0 || extent == components ? extent : 0;
    }
  }

  /// The outer axes become the last outer variables, and the others the last inner ones.
  constexpr axis_roles output_roles(const output_site& out) const {
    int v = outer_rank - std::popcount(out.outer_axes);
    axis_roles roles{0, 0, with_level(static_cast<level_ranks>(outer_rank), 1, inner_rank),
                     low_bits(outer_rank) & ~low_bits(v)};
    for (int a = 0; a < out.rank; ++a) {
      const bool outer = has_bit(out.outer_axes, a);
      if (outer) roles.outer |= mask_for(a, 1U << v++);
      roles.levels |= mask_for(a, !outer                                        ? 2
                                  : components != 0 && out.outer_axes >> a == 1 ? 1 | 1U << component_level
                                                                                : 1);
    }
    return roles;
  }

  constexpr axis_roles reader_roles(int rank, unsigned varying) const {
    if (!reads_lines) return {0, 0x0101010101010101U, static_cast<level_ranks>(rank), no_team};
    axis_roles roles{0, mask_for(rank - 1, 2), with_level(static_cast<level_ranks>(rank - 1), 1, 1),
                     varying & low_bits(rank - 1)};
    for (int a = 0; a < rank - 1; ++a) roles.outer |= mask_for(a, 1U << a), roles.levels |= mask_for(a, 1);
    return roles;
  }

  /// A node of lower rank takes the last axes.
  static constexpr axis_roles broadcast(axis_roles roles, int missing) {
    roles.outer = missing == max_rank ? 0 : roles.outer >> (8 * missing);
    roles.levels = missing == max_rank ? 0 : roles.levels >> (8 * missing);
    roles.indirect >>= missing;
    return roles;
  }

  constexpr reduction_role role_of(const axis_roles& roles, int reduced) const {
    const int depth = depth_of(axis_roles::among(roles.levels));
    const unsigned outer = axis_roles::among(roles.outer);
    if (roles.team == no_team) return reduction_role::gathered;
    if (reads_lines && (depth != 2 || outer != roles.team)) return reduction_role::other_axes;
    if (depth <= 1 && outer == roles.team) return reduction_role::staged;
    if (depth <= 1 || (outer == 0 && roles.team != 0)) return reduction_role::other_axes;
    const bool fits = depth + 1 < max_levels && variables_below(roles.ranks, depth) + reduced <= max_direct_variables;
    return fits ? reduction_role::loop : reduction_role::too_deep;
  }

  /// A scan runs in a pass whose only variable is its axis, if each team has one of its lines. The first to do so
  /// decides the direction.
  constexpr reduction_role role_of_scan(const axis_roles& roles, const step_facts& step) {
    const bool fits = roles.in_line && axis_roles::among(roles.levels, step.axes) == 2 &&
                      depth_of(axis_roles::among(roles.levels, ~step.axes)) <= 1 &&
                      axis_roles::among(roles.outer) == roles.team && (!scans || reversed == step.reversed);
    stores_tuple = stores_tuple || (!fits && step.element_bytes == 0);
    if (!fits) return roles.team == no_team ? reduction_role::gathered : reduction_role::out_of_line;
    staged = scans = true;
    reversed = step.reversed;
    serial = serial || step.serial;
    return reduction_role::staged;
  }

  /// The roles that a site hands on to operands of its own rank.
  constexpr axis_roles passed_on(const site& user, const step_facts& step) const {
    axis_roles roles = user.roles;
    if (user.kind == step_kind::reduce)
      roles.in_line = user.role == reduction_role::staged && std::popcount(step.axes) == 1;
    roles.in_line = roles.in_line && fusion == scan_fusion::all && !step.shifts;
    return roles;
  }

  /// An axis of the source that follows one of the result needs no coordinate, unless that one is itself indirect.
  constexpr void choose_coordinates(site& own, const step_facts& step) const {
    for (int a = 0; a < step.arity - 1; ++a) {
      const unsigned followed = mask_at(step.follows, a);
      own.computed |= followed == 0 || (followed & own.roles.indirect) != 0 ? 1U << a : 0;
      if (!has_bit(own.computed, a)) own.followed_levels |= levels_of(own.roles, followed);
    }
    own.evaluated = own.computed | step.checked;
    own.arity = 1 + std::popcount(own.evaluated);
  }

  template <int Nodes>
  constexpr int site_for(const structure<Nodes>& from, int* first, int n, axis_roles roles, int uses, int written) {
    const structure_node& node = from.nodes[n];
    const step_facts& step = *from.steps[node.step].facts;
    mask_list kept = 0;
    for (int a = 0; a < node.rank; ++a) kept |= has_bit(node.varying, a) ? mask_for(a, 0xFF) : 0;
    roles.outer &= kept;
    roles.levels &= kept;
    roles.indirect &= node.varying;
    roles.in_line = roles.in_line && node.scans && step.kind != step_kind::reduce;
    reduction_role role = step.kind == step_kind::scan ? role_of_scan(roles, step) : reduction_role::staged;
    if (step.kind == step_kind::segments) role = reduction_role::segmented;
    int level = 0;
    if (step.kind == step_kind::reduce) {
      role = role_of(roles, step.rank - node.rank);
      if (role == reduction_role::loop && node.scans && !reader) role = reduction_role::holds_scan;
      pins_scan = pins_scan || (role != reduction_role::staged && node.scans && node.lines.exact);
      level = largest(0, depth_of(axis_roles::among(roles.levels)) - 1);
      if (role == reduction_role::staged) roles.ranks = with_level(roles.ranks, 1, rank_at(roles.ranks, 1));
      if (role == reduction_role::loop) roles.ranks = with_level(roles.ranks, level + 1, step.rank - node.rank);
    }

    int s = first[n];
    while (s >= 0 && sites[s].roles != roles) s = sites[s].next;
    if (s < 0) {
      overflows = overflows || site_count == Size || arg_count + step.arity > 3 * Size;
      if (overflows) return 0;
      s = site_count++;
      site& made = sites[s];
      made = {n,         node.step,  node.type_step, step.kind,    step.kind, role,
              arg_count, step.arity, node.rank,      node.varying, roles};
      if (made.is_evaluated()) made.arity = 0;
      if (step.kind == step_kind::gather) choose_coordinates(made, step);
      made.indirects = roles.indirect != 0 ? roles.indirects : 0;
      made.level = level;
      made.costly = step.cost > 1;
      made.next = std::exchange(first[n], s);
      arg_count += made.arity;
    }
    sites[s].uses = saturated(sites[s].uses + uses);
    sites[s].written = saturated(sites[s].written + written);
    return s;
  }

  /// An axis of the source varies over the levels that its coordinate does.
  template <int Nodes>
  constexpr void place_gather(const structure<Nodes>& from, int* first, const site& user, const step_facts& step) {
    const int* operands = from.args + from.nodes[user.node].first_arg;
    axis_roles source{0, 0, user.roles.ranks, no_team, false, true, std::popcount(user.computed), user.computed};
    for (int a = 0, k = 1; a < step.arity - 1; ++a) {
      const structure_node& coordinate = from.nodes[operands[1 + a]];
      const int missing = user.rank - coordinate.rank;
      source.levels |= mask_for(a, axis_roles::among(user.roles.levels, coordinate.varying << missing));
      source.outer |= mask_for(a, axis_roles::among(user.roles.outer, coordinate.varying << missing));
      if (has_bit(user.evaluated, a)) {
        args[user.first_arg + k++] =
            site_for(from, first, operands[1 + a], broadcast(passed_on(user, step), missing), user.uses, user.written);
      }
    }
    args[user.first_arg] = site_for(from, first, operands[0], source, user.uses, user.written);
  }

  template <int Nodes>
  constexpr void place_args(const structure<Nodes>& from, int* first, const site& user) {
    const step_facts& step = *from.steps[user.step].facts;
    if (user.kind == step_kind::gather) return place_gather(from, first, user, step);
    for (int k = 0; k < user.arity; ++k) {
      const int n = from.args[from.nodes[user.node].first_arg + k];
      const int rank = from.nodes[n].rank;
      axis_roles roles = passed_on(user, step);
      if (user.kind == step_kind::view || user.kind == step_kind::reduce) {
        roles.outer = roles.levels = roles.indirect = 0;
        for (int a = 0, kept = 0; a < rank; ++a) {
          const bool reduced = user.kind == step_kind::reduce && has_bit(step.axes, a);
          const unsigned own = user.kind == step_kind::view ? mask_at(step.follows, a) : reduced ? 0 : 1U << kept++;
          roles.outer |= mask_for(a, axis_roles::among(user.roles.outer, own));
          roles.levels |= mask_for(a, reduced ? 2U << user.level : axis_roles::among(user.roles.levels, own));
          roles.indirect |= (user.roles.indirect & own) != 0 ? 1U << a : 0;
        }
        roles.hinted = step.fixes && !roles.gathered && from.steps[from.nodes[n].step].facts->kind == step_kind::leaf &&
                       has_bit(axis_roles::among(roles.levels), component_level);
      } else {
        roles = broadcast(roles, user.rank - rank);
      }
      args[user.first_arg + k] =
          site_for(from, first, n, roles, user.uses, user.kind == step_kind::term ? 1 : user.written);
    }
  }

  constexpr void sum_up(site& own) {
    const bool reduces = own.kind == step_kind::reduce, carries = own.kind == step_kind::scan && own.arity > 0;
    if (own.arity == 0 || reduces || carries) own.levels = levels_of(own.roles);
    own.plain = !reduces && !carries && own.kind != step_kind::gather;
    own.tree_operations = own.kind == step_kind::apply || own.is_fused() || carries ? 1 : 0;
    for (int k = 0; k < own.arity; ++k) {
      const site& arg = sites[args[own.first_arg + k]];
      if (!reduces) own.levels |= arg.levels;
      if (own.kind == step_kind::view || own.kind == step_kind::term) own.core = arg.core;
      if (arg.ready > own.ready) own.ready = arg.ready;
      own.tree_size = saturated(own.tree_size + arg.tree_size);
      own.tree_operations = saturated(own.tree_operations + arg.tree_operations);
      own.plain = own.plain && arg.plain;
      own.costly = own.costly || arg.costly;
      own.layered = own.layered || arg.layered || (arg.is_shared() && arg.tree_size > small_term);
    }
    // No persistent kernel peels rows beside one that is common to all the teams, and rounds have no better kernel.
    if (in_rounds && own.kind == step_kind::leaf && has_bit(own.levels, 1)) own.levels |= 1U;
    if (own.roles.hinted) own.levels |= 1U << hinted_bit;
    if (own.arity == 0 || reduces) own.variables = variables_below(own.roles.ranks, depth_of(own.levels));
    shares = shares || own.is_shared();
    written_size += own.written;
    if (!own.is_fused()) return;
    tree_reductions = saturated(tree_reductions + own.uses);
    written_reductions += own.written;
    if (own.role != reduction_role::staged) return;
    staged = true;
    last_pass = largest(last_pass, own.ready++);
  }

  /// A reduction runs as early as it can. The outputs that vary over the inner variables share the last pass, so that
  /// they follow every read, and the other outputs come after it.
  constexpr void number_stages() {
    for (output_site& out : outputs) {
      out.spans = has_bit(sites[out.site].levels, 1);
      stores_inner = stores_inner || out.spans;
      broadcasts_results = broadcasts_results || (!out.spans && has_bit(out.levels, 1));
      if (out.spans) last_pass = largest(last_pass, sites[out.site].ready);
      tree_size = saturated(tree_size + sites[out.site].tree_size);
    }
    for (output_site& out : outputs) {
      out.stage = out.spans ? last_pass : last_pass + 1;
      stages = largest(stages, out.stage + 1);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
