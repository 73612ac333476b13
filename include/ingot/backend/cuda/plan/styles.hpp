// Which kernels a statement has, the vectors of each, and the program that each runs.
#pragma once

#include "../../../compile/statement.hpp"
#include "../../../eval/position.hpp"
#include "tuning.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A statement has all its kernels, or the general one and the likeliest, or the general one alone.
enum class build : std::uint8_t { full, quick, general };

/// A general vector holds two loads for each operand, and with more of those gains nothing on the strided kernel.
inline constexpr int most_vectorised_operands = 32;

struct kernel_styles {
  statement_facts facts;
  program_totals total;
  bool copies = false;
  int pair_level = -1;
  bool small = true;
  bool staged = facts.staged;
  bool has_components = total.any_loop && facts.components != 0;
  /// It runs better in 64 registers, even if a few words spill, than in the fewer threads that more would leave.
  bool is_light = !total.opaque && facts.written_size <= 160 && largest(total.widest(0), total.widest(1)) <= 8 &&
                  total.row_terms <= (facts.in_rounds ? 1 : 2);

  /// 16 bytes of the narrowest element, but no more than 32 of the widest. For a size that is no power of two, its
  /// lowest bit counts as the narrowest and its highest as the widest: four elements of 12 bytes are three accesses.
  constexpr int vectorised_lanes(int level) const {
    if (total.any_loop || total.widest(level) == 0) return 0;
    const int most = !staged || level == 1 ? 16 : total.widest_state > 16 ? 4 : 8;
    return smallest(16 / total.narrowest(level), largest(32 / total.widest(level), staged ? 0 : 1), most);
  }

  /// A window of a short formula spends more on its addresses than on its values, so it takes more results.
  constexpr bool has_wide_tiles() const {
    return is_light && !total.gathers && total.first_sweeps <= 2 && total.operations <= 4 && total.widest(1) <= 4 &&
           total.widest_state <= 8;
  }

  /// A specialised kernel is compiled where the general one would spend much of its time on questions.
  constexpr bool exists(kernel_kind v) const {
    if (facts.scans || v == line_scan) return facts.scans && v == line_scan;
    if (is_map(v) == staged) return false;
    // A scheme has many sections to compile, whose slices are seldom all aligned, and whose long ones wait for
    // arithmetic.
    // A stencil's function loads single elements, so neighbouring threads must have neighbouring cells.
    const bool map_vectors = (!facts.is_section || (!facts.displaces && !copies)) && !total.stencils;
    const bool vectors = facts.in_rounds || !has_bit(facts.dense_levels, vectorises_inner(v) ? 0 : 1);
    const bool across = facts.outer_rank > 0, flat = !total.any_loop;
    const bool tiles = across && flat && facts.last_pass == 0 && !facts.stores_inner;
    switch (v) {
      case map_vectorised: return map_vectors && (copies || total.operands <= most_vectorised_operands);
      case map_strided_specialised: return total.operands > 4 || facts.outer_rank > 2 || total.gathers;
      case map_vectorised_specialised: return map_vectors && !total.gathers && (total.operands > 12 || facts.shares);
      case inner_vectorised: return flat && vectors;
      case inner_strided_persistent: return flat && facts.last_pass > 0;
      case inner_vectorised_persistent: return flat && vectors && facts.last_pass > 0;
      case outer_vectorised: return across && flat && vectors;
      case outer_persistent: return across && flat;
      case outer_tiled: return tiles && facts.reuses;
      case outer_windows: return tiles && !facts.all_dense;
      case outer_loops:
      case all_pairs: return across && !flat;
      case map_strided:
      case inner_strided:
      case line_scan: break;
    }
    return true;
  }
  constexpr int lane_level(kernel_kind v) const {
    return v == all_pairs && has_components ? component_level : traits_of(v).lane_level;
  }
  constexpr int lane_bit(kernel_kind v) const {
    if (staged) return lane_level(v);
    // A stencil's lanes lie along its first axis, as those of a brick do.
    if (total.stencils && is_specialised(v)) return smallest(facts.strided_bit, first_variable_bit);
    return is_vectorised(v) ? facts.vectorised_bit : is_specialised(v) ? facts.strided_bit : 0;
  }

  constexpr int lanes(kernel_kind v) const {
    if (!exists(v)) return 0;
    if (facts.scans) return 1;
    if (takes_tiles(v)) return v == outer_windows && has_wide_tiles() ? 8 : 4;
    if (v == map_strided_specialised && total.widest(0) <= 4 && is_light && !(copies && small)) return 8;
    if (is_vectorised(v)) return vectorised_lanes(vectorises_inner(v) ? 1 : 0);
    if (lane_level(v) == component_level) return facts.components;
    if (const int widest = largest(total.widest(0), total.widest(1)); widest > 16)
      return staged || widest == 32 ? 2 : 1;
    if (vectorises_inner(v) && !total.any_loop && total.first_sweeps <= 2)
      return total.widest(1) == 1 || total.widest(1) == 2 || (is_persistent(v) && total.widest(1) == 4) ? 16 : 8;
    return !staged && total.widest(0) <= 2 && total.operations < 16 && total.widest(0) > 0 ? 8 : 4;
  }

  /// Enough loads in flight to hide the latency of memory, but no more than 16 values where they are read again.
  constexpr int rows(kernel_kind v) const {
    if (facts.scans) {
      if (total.any_loop || total.operands > 8 || total.widest(1) > 8) return 4;
      return total.widest(1) <= 4 && total.operands <= 4 && total.operations <= 4 ? 16 : 8;
    }
    if (!staged || (vectorises_inner(v) && !is_vectorised(v))) return 1;
    if (total.any_loop) return !is_specialised(v) ? 1 : has_components ? 8 : 4;
    if (takes_tiles(v)) return total.widest(1) > 4 || total.operations > 8 ? 4 : 8;
    if (is_persistent(v)) return lanes(v) > (total.row_terms > 2 ? 4 : 8) ? 2 : 4;
    if (facts.in_rounds && facts.last_pass == 0 && lanes(v) <= 4 && total.operands <= 6) return 4;
    // Wide states are combined once for all the rows, which repays the registers.
    if (v == outer_vectorised && total.widest_state > 16 && total.first_sweeps <= 2 && total.widest(1) == 4) return 8;
    const bool few = lanes(v) > (facts.last_pass > 0 ? 4 : 8) || lanes(v) * total.widest(1) > 16;
    return few || total.first_sweeps > 2 ? 2 : 4;
  }

  /// The largest block leaves a thread 64 registers, which only a small formula in single precision fits.
  constexpr int threads(kernel_kind v) const {
    const bool lean = is_light && total.operations <= 24 && total.widest(1) == 4 && total.narrowest(1) == 4 &&
                      total.widest_state <= 8;
    return !staged || facts.scans || takes_tiles(v)
               ? gpu_tuning.block_threads
               : gpu_tuning.wide_block_threads * (v == inner_vectorised_persistent && lean ? 2 : 1);
  }

  /// With no least number of blocks, the assembler saves registers at any price: it spills a few words, and waits for
  /// some loads before it starts others. One block leaves it free, and two allow 64 registers, which a light formula
  /// fits.
  constexpr int least_blocks(kernel_kind v) const {
    if (!staged) return is_light && (v == map_strided_specialised || (v == map_vectorised && facts.shares)) ? 4 : 0;
    if (facts.scans) return is_light && total.operands <= 4 ? 3 : 0;
    if (takes_tiles(v)) return is_light && total.common_row && total.first_sweeps <= 2 ? 3 : 2;
    if (is_light && v == inner_vectorised_persistent) return threads(v) == gpu_tuning.wide_block_threads ? 2 : 1;
    if (is_light && !total.any_loop && total.widest_state <= 16 && !is_persistent(v)) return 2;
    if (facts.in_rounds || v == outer_vectorised || (v == inner_vectorised && total.common_row && facts.last_pass > 0))
      return 1;
    return !is_persistent(v) && total.operations <= 6 && total.widest_state <= 8 && !total.any_loop ? 2 : 0;
  }

  constexpr kernel_kind general() const { return facts.scans ? line_scan : staged ? inner_strided : map_strided; }

  /// The kernel that most launches take, given round extents.
  constexpr kernel_kind likeliest() const {
    const auto first = [&](kernel_kind better, kernel_kind other) { return lanes(better) > 0 ? better : other; };
    if (total.any_loop) return outer_loops;
    if (staged) return first(inner_vectorised_persistent, first(inner_vectorised, outer_vectorised));
    const kernel_kind vectorised = first(map_vectorised_specialised, map_vectorised);
    return facts.all_dense ? vectorised : first(map_strided_specialised, vectorised);
  }

  constexpr kernel_family family(build wanted) const {
    kernel_family made{staged,
                       total.any_loop,
                       total.widest_state,
                       has_components,
                       total.common_row,
                       copies,
                       facts.last_pass > 0,
                       pair_level,
                       total.scans,
                       facts.serial,
                       facts.has_phases(),
                       total.stencils,
                       facts.stores_inner,
                       {}};
    for (int k = 0; k < kernel_kinds; ++k) {
      const auto v = static_cast<kernel_kind>(k);
      made.members[v] = {
          rows(v),
          wanted == build::full || v == general() || (wanted == build::quick && v == likeliest()) ? lanes(v) : 0,
          threads(v),
          least_blocks(v),
          lane_level(v),
          lane_bit(v)};
    }
    return made;
  }

  /// The one kernel of a rolled program. A slot of 16 bytes moves in one access, but the driver sets aside the room of
  /// all the slots for every thread that the GPU can hold.
  constexpr kernel_family rolled_family(int slots) const {
    kernel_family made = family(build::general);
    if (facts.scans) made.members[general()].rows = 4;
    if (!facts.scans)
      made.members[general()].lanes = slots > 2 * least_rolled_slots ? 1 : total.widest_slot > 4 ? 2 : 4;
    made.members[general()].least_blocks = 0;
    return made;
  }
};

/// How a kernel of a statement with shared terms bets on them. One that loses leaves the launch to the general kernel
/// of a small formula, or to the rolled one of a long formula.
constexpr sharing bet_of(kernel_kind v, bool small, bool copies) {
  if (!small) return is_specialised(v) || !is_map(v) ? sharing::merged : sharing::copies;
  if (copies && (v == map_vectorised || v == map_strided_specialised)) return sharing::copies;
  // A stencil's terms are mostly of one structure.
  return is_specialised(v) && v != map_strided_specialised ? sharing::merged : sharing::by_use;
}

/// The kernels that a statement runs on while its terms fit their programs.
template <class Statement, build Build>
struct usual_kernels {
  static constexpr bool small = Statement::small, in_rounds = Statement::facts.in_rounds;
  using shaping = program_of<Statement, small ? sharing::by_use : sharing::merged>;
  /// A map has copies of its terms if it is long, or if they take far fewer loads than the code at each use.
  static constexpr bool copies = [] {
    constexpr int loads = shaping::facts.total.operands;
    if constexpr (small && !Statement::facts.staged && Statement::facts.shares && loads > most_vectorised_operands) {
      constexpr auto copied = program_of<Statement, sharing::copies>::facts;
      return copied.fits && 2 * loads > 3 * copied.total.operands;
    } else {
      return !small && !Statement::facts.staged;
    }
  }();
  static constexpr sharing bet(kernel_kind v) {
    return Statement::facts.shares ? bet_of(v, small, copies) : sharing::by_use;
  }
  /// A term that is spared the bet would be computed again in each stage of a persistent kernel, and in each loop of
  /// another specialised one.
  template <kernel_kind V>
  using program = program_of<Statement, bet(V),
                             is_specialised(V) && !is_map(V) ? spared_terms::none : usually_spared(bet(V), small)>;

  static constexpr int pair_level() {
    if constexpr (shaping::facts.total.any_loop && !Statement::facts.scans && Build == build::full) {
      return program<all_pairs>::facts.total.pair_level();
    } else {
      return -1;
    }
  }
  static constexpr kernel_family family =
      kernel_styles{Statement::facts, shaping::facts.total, copies, pair_level(), small}.family(Build);

  template <kernel_kind V>
  static constexpr bool is_compiled() {
    constexpr bool rolled_instead =
        !small && V == map_strided &&
        (Build != build::full || (Statement::facts.written_size > 300 && family.has(map_vectorised)));
    constexpr bool takes_rounds = V == inner_vectorised || V == inner_vectorised_persistent;
    if constexpr (family.has(V) && !rolled_instead && (takes_rounds || !Statement::facts.in_rounds)) {
      return program<V>::facts.fits;
    } else {
      return false;
    }
  }
};

/// The kernel for when they do not.
template <class Statement>
struct rolled_kernels {
  static constexpr bool in_rounds = false;
  template <kernel_kind>
  using program = program_of<Statement, sharing::rolled>;
  static constexpr kernel_family family =
      kernel_styles{Statement::facts, program<map_strided>::facts.total}.rolled_family(
          program<map_strided>::facts.pool_slots);

  template <kernel_kind V>
  static constexpr bool is_compiled() {
    return family.has(V);
  }
};

/// A vectorised map with copies of its terms takes no operand that is broadcast along its vectors.
template <class Kernels, kernel_kind V>
using style_of =
    style<Kernels::family.members[V].rows, Kernels::family.members[V].lanes, Kernels::family.members[V].lane_level,
          traits_of(V).promised | (V == map_vectorised && Kernels::family.copies ? promise::specialised : 0),
          Kernels::family.members[V].lane_bit>;

struct statement_kernels {
  kernel_set usual, rolled;
};

template <class Kernels, kernel_kind V>
constexpr const program_view* compiled_program() {
  if constexpr (Kernels::template is_compiled<V>()) {
    return &Kernels::template program<V>::view;
  } else {
    return nullptr;
  }
}

template <class Backend, class Kernels, int... V>
constexpr kernel_set kernel_set_of(indices<V...>) {
  return {Kernels::family,
          {detail::compiled_program<Kernels, static_cast<kernel_kind>(V)>()...},
          &Backend::template entries<Kernels, static_cast<kernel_kind>(V)...>,
          Kernels::in_rounds           ? &fit_rounds
          : Kernels::family.scans != 0 ? &fit_scan
          : Kernels::family.staged     ? &fit_staged
                                       : &fit_map};
}

template <class Backend, class Statement, build Build>
constexpr statement_kernels kernels_of() {
  constexpr indices_below<kernel_kinds> all;
  statement_kernels made;
  if constexpr (!Statement::small && !Statement::facts.in_rounds)
    made.rolled = detail::kernel_set_of<Backend, rolled_kernels<Statement>>(all);
  if constexpr (usual_kernels<Statement, Build>::shaping::facts.fits)
    made.usual = detail::kernel_set_of<Backend, usual_kernels<Statement, Build>>(all);
  return made;
}

}  // namespace ingot::inline INGOT_ABI::detail
