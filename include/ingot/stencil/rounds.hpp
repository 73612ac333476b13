// Runs a rule with several steps in a launch, and sends the changing fields to and fro between their own memory and a
// second buffer.
#pragma once

#include "../algorithm/job.hpp"
#include "fields.hpp"
#include "tiles.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class Machine, class Rule, class = typename Rule::all>
class rule_run;
template <class Machine, class Rule, int... K>
class rule_run<Machine, Rule, indices<K...>> {
  template <int Field>
  using operand = typename Rule::template operand<Field>;
  using arguments = step_arguments<Rule, Machine::on_device>;

  static constexpr tile_shapes shapes = shapes_for(Rule::facts, Machine::tuning);
  static constexpr int rank = Rule::rank;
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

  /// Returns null, or why it has done nothing.
  template <class X, class... D>
  static const char* run(index_t steps, dry_run* dry, const X& x, D&... destinations) {
    const rule_fields<Rule> fields(x, destinations...);
    if (fields.refusal != nullptr) return fields.refusal;
    const grid_field* to = fields.to;
    arguments all{decltype(arguments::function)::of(fields.function()), {}, {}, {}, {}, {}, nullptr, 0};
    (read_constants<K>(fields, detail::field_at<K>(all.operands)), ...);

    index_t extents[3];
    for (int a = 0; a < 3; ++a) extents[a] = to[0].extents[a] + (a >= 3 - rank ? 2 * Rule::ring : 0);
    job<typename Machine::backend> work(x, destinations...);
    const step_plan plan =
        step_planner(Rule::facts, Machine::tuning, extents, Machine::multiprocessors(work)).plan(steps);
    if (plan.refusal != nullptr) return plan.refusal;
    if (shapes.all[plan.shape].levels != 0 && !has_small_planes(fields, extents))
      return "the grid's planes are too large for a sweep";
    if (dry != nullptr) return describe(*dry, plan, extents, to), nullptr;

    for (int a = 0; a < 3; ++a) all.axes[a] = {extents[a], wrap_op::of(extents[a], plan.cover.halo[a])};
    all.cover = plan.cover;
    all.tiles_across = divider::by(plan.cover.count[2]);
    all.tiles_down = divider::by(plan.cover.count[1]);
    if constexpr ((operand<K>::is_stencil || ...)) all.fault = work.fault_note();
    arguments back = all;
    (place<K>(work, shapes.all[plan.shape].chunk(), extents, fields.from[K], to, all, back), ...);
    launch(work, plan, steps, all, back, indices_below<shapes.count>{});
    (internals::ref(destinations).note_written(), ...);
    work.finish();
    return nullptr;
  }

 private:
  template <int Field, class Arguments>
  static void read_constants([[maybe_unused]] const rule_fields<Rule>& fields, [[maybe_unused]] Arguments& out) {
    if constexpr (operand<Field>::is_stencil) {
      const auto edges = fields.template edges<Field>();
      for (int k = 0; k < 2 * rank; ++k) out.constants[3 - rank + k / 2][k % 2] = edges.constants[k / 2][k % 2].value;
    } else if (step_at(fields.tapes[Field]).kind == step_kind::constant) {
      out.constants[0][0] = detail::from_words<stored_t<typename operand<Field>::element>>(fields.tapes[Field] + 1);
    }
  }

  /// A second buffer has the whole grid, in rows of whole chunks.
  static grid_field spare_for(const index_t* extents, index_t bytes) {
    const index_t row = divide_up(extents[2], 4) * 4 * bytes;
    return {nullptr, 0, bytes, {extents[0], extents[1], extents[2]}, {row * extents[1], row, bytes}};
  }

  /// Whether offsets in the planes of the fields and of their second buffers fit an `int`.
  static bool has_small_planes(const rule_fields<Rule>& fields, const index_t* extents) {
    const auto fits = [&](const grid_field& own) {
      return magnitude(own.strides[1]) * extents[1] + magnitude(own.strides[2]) * extents[2] <=
             std::numeric_limits<int>::max();
    };
    return ((fits(fields.from[K]) && fits(spare_for(extents, fields.from[K].element_bytes))) && ...);
  }

  /// Fills in a field for the launches that go `out` from the fields' own memory, and those that come `back`.
  template <int Field, class Job>
  static void place(Job& work, int chunk, const index_t* extents, const grid_field& field, const grid_field* to,
                    arguments& out, arguments& back) {
    auto &first = detail::field_at<Field>(out.operands), &second = detail::field_at<Field>(back.operands);
    const int margin = Rule::ring - operand<Field>::ring;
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
