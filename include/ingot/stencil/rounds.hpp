// Runs a rule with several steps in a launch: reads its operands off the tape, checks that tiles would give what the
// plain loop gives, and sends the changing fields to and fro between their own memory and a second buffer.
#pragma once

#include "../algorithm/job.hpp"
#include "tiles.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline const index_t* unboxed(const index_t* tape) {
  return *tape == 0 ? reinterpret_cast<const index_t*>(tape[1]) : tape;
}
inline const index_t* first_operand(const index_t* tape) { return tape + 1 + step_at(tape).words; }

/// Some elements with three axes, and with everything in bytes.
struct grid_field {
  buffer* owner = nullptr;
  index_t address = 0, element_bytes = 0;
  index_t extents[3] = {1, 1, 1}, strides[3] = {};

  static grid_field of(buffer* owner, index_t address, index_t bytes, int rank, const index_t* extents,
                       const index_t* strides) {
    grid_field made{owner, address, bytes};
    for (int a = 0; a < rank; ++a) {
      made.extents[3 - rank + a] = extents[a];
      made.strides[3 - rank + a] = extents[a] == 1 ? 0 : strides[a] * bytes;
    }
    return made;
  }
  template <class T, int N>
  static grid_field of(const strided<T, N>& own) {
    return of(own.owner.get(), own.address(), sizeof(T), N, own.extents.data(), own.strides.data());
  }

  /// The first leaf of a formula, which must start with it or with steps on it.
  static grid_field first_in(const index_t* tape) {
    while (step_at(tape).kind != step_kind::leaf) tape = unboxed(first_operand(tape));
    const step_facts& leaf = step_at(tape);
    return of(reinterpret_cast<buffer*>(tape[1]), tape[2], leaf.element_bytes, leaf.rank, tape + 3,
              tape + 3 + leaf.rank);
  }

  footprint print() const { return {address, element_bytes, 3, extents, strides}; }
  access use(bool write) const { return {owner, span_of(address, element_bytes, extents, strides, 3, 1), write}; }

  /// Whether `inner` is all of it but a ring on the last `rank` axes.
  bool surrounds(const grid_field& inner, int rank, int ring) const {
    index_t first = address;
    for (int a = 3 - rank; a < 3; ++a) {
      if (extents[a] != inner.extents[a] + 2 * ring || (inner.extents[a] != 1 && strides[a] != inner.strides[a]))
        return false;
      first += ring * strides[a];
    }
    return first == inner.address;
  }

  /// In a grid that has `margin` more cells at each end of its last `rank` axes.
  field_place placed(int rank, int margin, int chunk) const {
    index_t origin = address;
    for (int a = 3 - rank; a < 3; ++a) origin -= margin * strides[a];
    const index_t bytes = element_bytes * chunk, alignment = smallest<index_t>(16, bytes & -bytes);
    return {reinterpret_cast<char*>(origin),
            {strides[0], strides[1], strides[2]},
            margin,
            strides[2] == element_bytes && (origin | strides[0] | strides[1]) % alignment == 0};
  }
};

template <class Machine, class Rule, class = typename Rule::all>
class rule_run;
template <class Machine, class Rule, int... K>
class rule_run<Machine, Rule, indices<K...>> {
  template <int Field>
  using operand = typename Rule::template operand<Field>;
  using arguments = step_arguments<Rule, Machine::on_device>;

  static constexpr tile_shapes shapes = shapes_for(Rule::facts, Machine::tuning);
  static constexpr int rank = Rule::rank, count = sizeof...(K);
  static constexpr int rings[] = {operand<K>::ring...};
  static constexpr std::size_t most_argument_bytes = 4096;

 public:
  /// Public, since nvcc's host code names a kernel's arguments as they were first spelled.
  template <int S>
  struct shape_at {
    static constexpr tile_shape own = shapes.all[S];
    using type = fixed_shape<own.rows, own.columns, own.down, own.across, own.levels, own.sets>;
  };

  /// Why the types leave each step to a statement, or null.
  static constexpr const char* refusal = !Rule::wraps_alike ? "the stencils do not all wrap at both ends of an axis"
                                         : shapes.count == 0 || sizeof(arguments) > most_argument_bytes
                                             ? "the rule's radius and cells are too large for tiles"
                                             : nullptr;

  /// Returns null, or why it has done nothing. Whatever is wrong with a statement is left for `assign` to report.
  template <class X, class... D>
  static const char* run(index_t steps, dry_run* dry, const X& x, D&... destinations) {
    const index_t* tape = unboxed(internals::node(x).values.words);
    const auto function = detail::from_words<user_op<typename Rule::function, typename Rule::result>>(tape + 1);
    arguments all{decltype(arguments::function)::of(function), {}, {}, {}, {}, {}, nullptr, 0};
    grid_field from[count];
    tape = first_operand(tape);
    ((read_operand<K>(unboxed(tape), from[K], detail::field_at<K>(all.operands)), tape = end_of_formula(tape)), ...);
    const grid_field to[] = {grid_field::of(internals::ref(destinations))...};
    if (x.size() == 0 || ((destinations.shape() != x.shape()) || ...)) return "the outputs have no cells, or others";
    if (const char* reason = check_fields(from, to)) return reason;

    index_t extents[3];
    for (int a = 0; a < 3; ++a) extents[a] = to[0].extents[a] + (a >= 3 - rank ? 2 * Rule::ring : 0);
    job<typename Machine::backend> work(x, destinations...);
    const step_plan plan =
        step_planner(Rule::facts, Machine::tuning, extents, Machine::multiprocessors(work)).plan(steps);
    if (plan.refusal != nullptr) return plan.refusal;
    if (dry != nullptr) return describe(*dry, plan, extents, to), nullptr;

    for (int a = 0; a < 3; ++a) all.axes[a] = {extents[a], wrap_op::of(extents[a], plan.cover.halo[a])};
    all.cover = plan.cover;
    all.tiles_across = divider::by(plan.cover.count[2]);
    all.tiles_down = divider::by(plan.cover.count[1]);
    if constexpr ((operand<K>::is_stencil || ...)) all.fault = work.fault_note();
    arguments back = all;
    (place<K>(work, shapes.all[plan.shape].chunk(), extents, from[K], to, all, back), ...);
    launch(work, plan, steps, all, back, indices_below<shapes.count>{});
    (internals::ref(destinations).note_written(), ...);
    work.finish();
    return nullptr;
  }

 private:
  template <int Field, class Arguments>
  static void read_operand(const index_t* tape, [[maybe_unused]] grid_field& field, [[maybe_unused]] Arguments& out) {
    using own = operand<Field>;
    using element = typename own::element;
    if (step_at(tape).kind == step_kind::constant) {
      out.constants[0][0] = detail::from_words<stored_t<element>>(tape + 1);
      return;
    }
    field = grid_field::first_in(tape);
    if constexpr (own::is_stencil) {
      const auto op = detail::from_words<stencil_op<element, rank, own::radius, own::modes>>(tape + 1);
      for (int k = 0; k < 2 * rank; ++k)
        out.constants[3 - rank + k / 2][k % 2] = op.edges.constants[k / 2][k % 2].value;
    }
  }

  static const char* check_fields(const grid_field* from, const grid_field* to) {
    constexpr bool is_stencil[] = {operand<K>::is_stencil...};
    for (int k = 0; k < count; ++k) {
      if (k < Rule::outputs && (!from[k].surrounds(to[k], rank, rings[k]) || overlaps_itself(to[k].print())))
        return "the function's first operands are not the outputs";
      for (int a = 3 - rank; a < 3 && is_stencil[k]; ++a) {
        if (from[k].extents[a] != to[0].extents[a] + 2 * rings[k]) return "a stencil is broadcast";
        if (Rule::mirrors(a) && to[0].extents[a] <= Rule::radius) return "a mirror image is wider than the grid";
      }
      for (int o = 0; o < Rule::outputs && from[k].owner != nullptr; ++o) {
        if (o != k && may_overlap(from[k].print(), to[o].print(), quick_search))
          return "an output overlaps another operand";
      }
    }
    return nullptr;
  }

  /// A second buffer has the whole grid, in rows of whole chunks.
  static grid_field spare_for(const index_t* extents, index_t bytes) {
    const index_t row = divide_up(extents[2], 4) * 4 * bytes;
    return {nullptr, 0, bytes, {extents[0], extents[1], extents[2]}, {row * extents[1], row, bytes}};
  }

  /// Fills in a field for the launches that go `out` from the fields' own memory, and those that come `back`.
  template <int Field, class Job>
  static void place(Job& work, int chunk, const index_t* extents, const grid_field& field, const grid_field* to,
                    arguments& out, arguments& back) {
    auto &first = detail::field_at<Field>(out.operands), &second = detail::field_at<Field>(back.operands);
    const int margin = Rule::ring - rings[Field];
    if (field.owner == nullptr) return;  // A scalar.
    work.note(field.use(false));
    first.from = second.from = field.placed(rank, margin, chunk);
    if constexpr (Field < Rule::outputs) {
      work.note(to[Field].use(true));
      first.to = second.to = first.from;
      second.to.margin = Rule::ring;
      if constexpr (Rule::radius > 0) {
        grid_field spare = spare_for(extents, field.element_bytes);
        spare.address = reinterpret_cast<index_t>(work.template temporary<char>(spare.strides[0] * extents[0]));
        first.to = spare.placed(rank, 0, chunk);
        first.to.margin = margin;
        second.from = first.to;
      }
    }
  }

  template <class Job, int... S>
  static void launch(Job& work, const step_plan& plan, index_t steps, arguments& out, arguments& back, indices<S...>) {
    const auto next = [&](index_t k) -> arguments& {
      arguments& own = k % 2 == 0 ? out : back;
      own.steps = static_cast<int>(steps / plan.launches + (k < steps % plan.launches ? 1 : 0));
      return own;
    };
    const index_t blocks = plan.cover.blocks(rank, shapes.all[plan.shape]);
    ((S == plan.shape ? Machine::template launch<Rule, typename shape_at<S>::type>(work, blocks, plan.launches, next)
                      : void()),
     ...);
  }

  static void describe(dry_run& dry, const step_plan& plan, const index_t* extents, const grid_field* to) {
    const tile_shape shape = shapes.all[plan.shape];
    for (int o = 0; o < Rule::outputs && Rule::radius > 0; ++o) {
      const index_t bytes = spare_for(extents, to[o].element_bytes).strides[0] * extents[0];
      dry.note_temporary(static_cast<std::size_t>(bytes), "a second buffer", "lets the launches take turns");
    }
    dry.told.depth = plan.depth;
    dry.note_kernel("iterate",
                    text(", in ", plan.cover.blocks(rank, shape), " blocks with tiles of ", shape.height(rank), " x ",
                         shape.width(), " cells")
                        .c_str(),
                    true);
    dry.told.steps += text("up to ", plan.depth, " steps a launch, in ", plan.launches, " launches\n");
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
