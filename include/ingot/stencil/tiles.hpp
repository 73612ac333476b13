// A thread's part in several steps of a rule. It is told its block, so the host can run it too.
#pragma once

#include "patch.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Operand>
struct operand_arguments {
  field_place from, to;
  stored_t<typename Operand::element> constants[3][2];  // Past the ends of each axis. A scalar is the first.
};

template <class Rule, bool OnDevice>
struct step_arguments {
  lowered_function<typename Rule::function, OnDevice> function;
  typename Rule::template each<operand_arguments> operands;
  grid_axis axes[3];
  tile_cover cover;
  divider tiles_across, tiles_down;
  index_fault* fault;
  int steps;
};

/// A `tile_shape` as a type.
template <int Rows, int Columns, int Down, int Across, int Levels, int Sets>
struct fixed_shape {
  static constexpr int rows = Rows, columns = Columns, down = Down, across = Across, levels = Levels, sets = Sets;
  static constexpr int threads = Down * Across, chunk = tile_shape{Rows, Columns}.chunk();
};

template <class Rule, class Shape, class Block, bool OnDevice, class = typename Rule::all>
class tile_thread;
template <class Rule, class Shape, class Block, bool OnDevice, int... K>
class tile_thread<Rule, Shape, Block, OnDevice, indices<K...>> {
  template <class Operand>
  using patch_for = patch<Rule, Shape, Operand>;
  template <int Field>
  using operand = typename Rule::template operand<Field>;

  static constexpr int rows = Shape::rows, columns = Shape::columns;
  static constexpr int reach = Shape::levels != 0 ? Rule::radius : 0;  // In planes.
  static constexpr int planes = 2 * reach + 1;

  using fields = typename Rule::template each<patch_for>;

 public:
  /// Sets of each field's `rims`.
  static constexpr int set_bytes = (0 + ... + patch_for<operand<K>>::rim_bytes), shared_bytes = Shape::sets * set_bytes;

  INGOT_INLINE tile_thread(const step_arguments<Rule, OnDevice>& arguments, const Block& block, char* shared)
      : job_(arguments), block_(block), shared_(shared) {
    const tile_cover& cover = job_.cover;
    const int row = block.thread / Shape::across;
    const index_t number = Rule::rank == 1 ? block.number * Shape::down + row : block.number;
    const index_t line = Rule::rank == 1 ? 0 : job_.tiles_across.quotient(number);
    const index_t layer = Rule::rank < 3 ? 0 : job_.tiles_down.quotient(line);
    const index_t tile[] = {layer, line - layer * cover.count[1], number - line * cover.count[2]};
    const int in_tile[] = {0, Rule::rank == 1 ? 0 : row * rows, block.thread % Shape::across * columns};
    INGOT_UNROLL
    for (int a = 0; a < 3; ++a) {
      const index_t start = tile[a] * cover.kept[a] - cover.halo[a];
      first_[a] = start + in_tile[a];
      if (a == 0) continue;
      const index_t end = start + cover.kept[a] + 2 * cover.halo[a];
      at_wall_ |= has_walls(a) && (start < Rule::ring || end > job_.axes[a].extent - Rule::ring);
      const int count = a == 1 ? rows : columns;
      kept_[a] = bits_between(cover.halo[a] - in_tile[a], cover.halo[a] + cover.kept[a] - in_tile[a], count);
      held_[a] = held_along(a, first_[a], count);
      live_[a] = kept_[a] & inside(a, first_[a], count);
    }
  }

  /// Each step spoils one more ring of the tile, and what is left is stored.
  INGOT_INLINE void run_tile() {
    fields u[1];
    (load_one<K>(u[0], +first_), ...);
    if (at_wall_) {
      repeat<true>(u);
    } else {
      repeat<false>(u);
    }
    // Otherwise the addresses of the loads would stay in registers through the steps.
    Block same = block_;
    detail::hide(same.number), detail::hide(same.thread);
    const tile_thread again(job_, same, shared_);
    (again.template store_one<K>(u[0], again.first_[0], again.template target_of<K, index_t>()), ...);
  }

  /// Goes through some planes. Each step keeps the last few that it was given, and gives one to the next step.
  INGOT_INLINE void run_sweep() {
    fields recent[Shape::levels][planes]{}, fetched;
    const int halo = job_.cover.halo[0];
    const index_t begin = first_[0] + halo, end = smallest(begin + job_.cover.kept[0], job_.axes[0].extent);
    record<course<K>...> courses{{course_of<K>()}...};
    (fetch<K>(fetched, first_[0], detail::field_at<K>(courses)), ...);
    int turn = 0;
    INGOT_NO_UNROLL
    for (index_t z = first_[0]; z < end + halo; ++z) {
      fields given = fetched;
      (fetch<K>(fetched, z + 1, detail::field_at<K>(courses)), ...);
      detail::hide(held_[1]), detail::hide(held_[2]);
      pass_down(recent, given, z, begin, end, turn);
      if (z - halo >= begin) (store_one<K>(given, z - halo, detail::field_at<K>(courses).to), ...);
    }
  }

 private:
  /// What a step of some cells must know of its plane.
  struct plane_state {
    index_t position;
    bool held, live;
  };

  static INGOT_FN constexpr bool has_walls(int axis) {
    return Rule::radius > 0 && axis >= 3 - Rule::rank && !Rule::wraps(axis);
  }

  /// Which of some positions are cells of the result.
  INGOT_INLINE unsigned inside(int axis, index_t first, int count) const {
    const int ring = axis >= 3 - Rule::rank ? Rule::ring : 0;
    return bits_between(ring - first, job_.axes[axis].extent - ring - first, count);
  }
  INGOT_INLINE unsigned held_along(int axis, index_t first, int count) const {
    return Rule::ring > 0 && has_walls(axis) ? ~inside(axis, first, count) : 0;
  }

  template <int Field>
  INGOT_INLINE const auto& arguments_of() const {
    return detail::field_at<Field>(job_.operands);
  }

  /// `where` is a position, or a plane and the sources in it.
  template <int Field, class... Where>
  INGOT_INLINE void load_one(fields& u, [[maybe_unused]] const Where&... where) const {
    [[maybe_unused]] auto& own = detail::field_at<Field>(u);
    if constexpr (operand<Field>::is_field) {
      own.load(arguments_of<Field>().from, job_.axes, job_.cover.halo, where...);
    } else if constexpr (operand<Field>::in_memory) {
      own.own(0, 0) = detail::read_cell<typename operand<Field>::element>(arguments_of<Field>().from.origin);
    }
  }

  template <int Field, class Offset>
  INGOT_INLINE auto target_of() const {
    return patch_for<operand<Field>>::template target_in<Offset>(arguments_of<Field>().to, job_.axes, first_, kept_[1],
                                                                 kept_[2]);
  }

  template <int Field, class Target>
  INGOT_INLINE void store_one([[maybe_unused]] fields& u, [[maybe_unused]] index_t plane,
                              [[maybe_unused]] const Target& at) const {
    if constexpr (Field < Rule::outputs)
      detail::field_at<Field>(u).store(arguments_of<Field>().to, job_.axes, plane, at);
  }

  /// What is the same in every plane of a sweep. The host has checked that offsets in a plane fit an `int`.
  template <int Field>
  struct course {
    typename patch_for<operand<Field>>::template sources<int> from;
    typename patch_for<operand<Field>>::template target<int> to;
  };

  template <int Field>
  INGOT_INLINE course<Field> course_of() const {
    return {patch_for<operand<Field>>::template sources_in<int>(arguments_of<Field>().from, job_.axes, job_.cover.halo,
                                                                first_),
            target_of<Field, int>()};
  }

  template <int Field>
  INGOT_INLINE void fetch(fields& u, index_t plane, course<Field>& own) const {
    // Otherwise each sum of two offsets, and each cell's test, would take registers of its own.
    detail::hide(own.from.down[0]), detail::hide(own.from.down[rows - 1]);
    detail::hide(own.to.corner), detail::hide(own.to.rows), detail::hide(own.to.columns);
    load_one<Field>(u, plane, own.from);
  }

  template <int Field>
  static INGOT_INLINE auto* rims_in(char* set) {
    return reinterpret_cast<typename patch_for<operand<Field>>::rims*>(
        set + detail::sum_of_first(Field, patch_for<operand<K>>::rim_bytes...));
  }

  INGOT_INLINE void trade(fields& u, int turn) const {
    if constexpr (Rule::radius > 0) {
      char* set = shared_ + (Shape::sets == 1 ? 0 : turn * set_bytes);
      if constexpr (Rule::rank > 1) {
        if constexpr (Shape::sets == 1) block_.barrier();
        (detail::field_at<K>(u).publish(rims_in<K>(set), block_.thread), ...);
        block_.barrier();
      }
      (detail::field_at<K>(u).surround(rims_in<K>(set), block_), ...);
    }
  }

  /// Not unrolled, so that no step's product is fused with the next one's sum, and the depth changes no result.
  template <bool Masked>
  INGOT_INLINE void repeat(fields (&u)[1]) {
    INGOT_NO_UNROLL
    for (int step = 0; step < job_.steps; ++step) {
      if constexpr (Masked) detail::hide(held_[1]), detail::hide(held_[2]);  // Or each cell's mask takes a register.
      trade(u[0], step & 1);
      advance<Masked>(u, u[0], {first_[0], false, true});
    }
  }

  /// Always masked, since a second copy would cost more in registers than the masks do.
  template <int Levels>
  INGOT_INLINE void pass_down(fields (&recent)[Levels][planes], fields& given, index_t z, index_t begin, index_t end,
                              int& turn) const {
    INGOT_UNROLL
    for (int level = 0; level < Levels; ++level) {
      trade(given, turn ^= 1);
      INGOT_UNROLL
      for (int p = 0; p + 1 < planes; ++p) recent[level][p] = recent[level][p + 1];
      recent[level][planes - 1] = given;
      given = recent[level][reach];
      const index_t middle = z - (level + 1) * reach;
      const bool in_ring = middle < Rule::ring || middle >= job_.axes[0].extent - Rule::ring;
      const bool held = level >= job_.steps || (Rule::ring > 0 && has_walls(0) && in_ring);
      advance<true>(recent[level], given, {middle, held, middle >= begin && middle < end && !held});
    }
  }

  /// A field's cells and their neighbours.
  template <int Field>
  struct box {
    using own = patch_for<operand<Field>>;
    static constexpr int depth = reach > 0 && own::radius > 0 ? planes : 1;

    typename own::element cell[depth * own::height * own::width];
  };

  /// Gives the places past a wall the values that its mode puts there. Their sources are in the box if a cell of the
  /// grid reads them.
  template <int Field, int Axis, int End>
  INGOT_INLINE void mend([[maybe_unused]] box<Field>& all, [[maybe_unused]] index_t first) const {
    using own = typename box<Field>::own;
    if constexpr (own::radius > 0 && operand<Field>::modes != border_modes::none && has_walls(Axis)) {
      constexpr border mode = mode_at(operand<Field>::modes, Axis - (3 - Rule::rank), End);
      constexpr int length = Axis == 0 ? box<Field>::depth : Axis == 1 ? own::height : own::width;
      constexpr int stride = Axis == 0 ? own::height * own::width : Axis == 1 ? own::width : 1;
      constexpr int lines = box<Field>::depth * own::height * own::width / length, outward = End == 0 ? -1 : 1;
      const index_t last = End == 0 ? Rule::ring : job_.axes[Axis].extent - 1 - Rule::ring;
      const auto wall = static_cast<int>(largest<index_t>(-1, smallest<index_t>(last - first + own::radius, length)));
      INGOT_UNROLL
      for (int k = 0; k < length * own::radius; ++k) {
        const int at = k / own::radius, past = 1 + k % own::radius, to = at + outward * past;
        const int from = at - outward * (mode == border::reflect ? past : mode == border::symmetric ? past - 1 : 0);
        if (to < 0 || to >= length || from < 0 || from >= length) continue;
        INGOT_UNROLL
        for (int line = 0; line < lines; ++line) {
          auto* cells = all.cell + (line / stride * length * stride + line % stride);
          const auto value =
              mode == border::constant ? arguments_of<Field>().constants[Axis][End] : cells[from * stride];
          const auto old = cells[to * stride];
          cells[to * stride] = at == wall ? value : old;
        }
      }
    }
  }

  template <int Field, bool Masked>
  INGOT_INLINE box<Field> gather([[maybe_unused]] const fields (&u)[planes], [[maybe_unused]] index_t plane) const {
    using own = typename box<Field>::own;
    constexpr int area = own::height * own::width, depth = box<Field>::depth;
    box<Field> all;
    if constexpr (operand<Field>::is_field) {
      INGOT_UNROLL
      for (int k = 0; k < depth * area; ++k)
        all.cell[k] =
            detail::field_at<Field>(u[depth == 1 ? reach : k / area]).cell[k % area / own::width][k % own::width];
    } else if constexpr (operand<Field>::in_memory) {
      all.cell[0] = detail::field_at<Field>(u[planes - 1]).cell[0][0];
    } else {
      all.cell[0] = arguments_of<Field>().constants[0][0];
    }
    if constexpr (Masked) {
      mend<Field, 0, 0>(all, plane), mend<Field, 0, 1>(all, plane);
      mend<Field, 1, 0>(all, first_[1]), mend<Field, 1, 1>(all, first_[1]);
      mend<Field, 2, 0>(all, first_[2]), mend<Field, 2, 1>(all, first_[2]);
    }
    return all;
  }

  template <int Field>
  static INGOT_INLINE auto argument(const box<Field>& all, int r, int c, [[maybe_unused]] index_fault* fault) {
    using own = typename box<Field>::own;
    using element = typename own::given;
    const auto* corner = all.cell + (operand<Field>::is_field ? r * own::width + c : 0);
    if constexpr (operand<Field>::is_stencil) {
      return stencil_reader<element, Rule::rank, own::radius>(
          neighbourhood<element, Rule::rank, own::radius>::in_box(corner, own::width, own::height * own::width, fault));
    } else {
      return detail::convert<compute_t<element>>(*corner);
    }
  }

  /// A sweep's steps follow each other with no loop between, so their results are sealed instead.
  template <int Field>
  static INGOT_INLINE void put([[maybe_unused]] fields& out, [[maybe_unused]] int r, [[maybe_unused]] int c,
                               [[maybe_unused]] const typename Rule::result& result) {
    if constexpr (Field < Rule::outputs) {
      using element = stored_t<typename operand<Field>::element>;
      element& cell = detail::field_at<Field>(out).own(r, c);
      if constexpr (std::is_same_v<parts_of<typename Rule::result>, type_list<typename Rule::result>>) {
        cell = detail::convert<element>(result);
      } else {
        cell = detail::convert<element>(get<Field>(result));
      }
      if constexpr (Shape::levels != 0) cell = scalar::sealed(cell);
    }
  }

  /// `out` starts as the middle plane of `u`, or is that plane. Only a cell that this tile stores may report a fault,
  /// since the others may be computed from spoiled values.
  template <bool Masked>
  INGOT_INLINE void advance(const fields (&u)[planes], fields& out, const plane_state& plane) const {
    const record<box<K>...> old{{gather<K, Masked>(u, plane.position)}...};
    INGOT_UNROLL
    for (int k = 0; k < rows * columns; ++k) {
      const int r = k / columns, c = k % columns;
      index_fault* fault = plane.live && has_bit(live_[1], r) && has_bit(live_[2], c) ? job_.fault : nullptr;
      const auto result =
          job_.function.template call<typename Rule::result>(argument<K>(detail::field_at<K>(old), r, c, fault)...);
      const unsigned held = plane.held || has_bit(held_[1], r) ? ~0U : held_[2];
      if (!Masked || !has_bit(held, c)) (put<K>(out, r, c, result), ...);
    }
  }

  const step_arguments<Rule, OnDevice>& job_;
  const Block& block_;
  char* shared_;
  index_t first_[3];  // The position of its first cell, which in a halo may be outside the grid.
  unsigned kept_[3]{}, held_[3]{}, live_[3]{};  // Its rows and columns that are stored, unchanging, and in the result.
  bool at_wall_ = false;                        // The same for a whole tile.
};

template <class Rule, class Shape, bool OnDevice, class Block>
INGOT_INLINE void run_steps(const step_arguments<Rule, OnDevice>& arguments, const Block& block, char* shared) {
  tile_thread<Rule, Shape, Block, OnDevice> own(arguments, block, shared);
  if constexpr (Shape::levels != 0) {
    own.run_sweep();
  } else {
    own.run_tile();
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
