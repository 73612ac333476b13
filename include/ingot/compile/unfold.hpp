// From sites to a program. It walks with a stack of its own, since compilers allow constant expressions little depth.
#pragma once

#include "program.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The terms that keep their code at each use whatever the bet, since they are the likeliest to share a structure by
/// chance.
enum class spared_terms : std::uint8_t {
  none,
  cheap,  // Of a few quick operations.
  small,  // Of a few of any kind, or of the first layer and with few uses.
};

struct unfolding {
  sharing mode;
  int copies = 1;
  spared_terms spared = spared_terms::none;
};

template <int Size, int Sites>
class unfolder {
 public:
  constexpr unfolder(program<Size>& out, const site* sites, const int* site_args, const lowered_step* steps,
                     unfolding how)
      : out_(out), sites_(sites), site_args_(site_args), steps_(steps), how_(how) {
    out.mode = how.mode;
  }

  /// Leaves `fits` false if the program outgrows `Size`.
  constexpr void add_output(const output_site& output, int number) {
    if (!out_.fits) return;
    const int body = open_scope(-1, 0, output.stage);
    stack_[height_++] = {output.site, {body}};
    while (height_ > 0 && has_room()) advance(stack_[height_ - 1]);
    if (!out_.fits) return;
    instruction& task = close(opcode::store, number, -1, body);
    task.control_at = reserve(body, sizeof(task_control));
    const int variables = variables_below(sites_[output.site].roles.ranks, depth_of(output.levels));
    task.affine_at = reserve(body, output.destinations * affine_bytes(variables));
    for (int k = 0; k < output.destinations; ++k) count_operand(body, output.levels, output.sizes);
    if (output.stage == 0 && !find(output.site, output_tag, 0, 0)) out_.total.first_sweeps += out_.blocks[body].sweeps;
    entry(output.site, output_tag, 0, 0) = 1;
  }

  /// Places an argument among those of a block.
  constexpr int reserve(int block, int bytes, int alignment = 8) {
    int& used = out_.blocks[out_.blocks[block].region].bytes;
    const int at = (used + alignment - 1) / alignment * alignment;
    used = at + bytes;
    if (alignment > out_.alignment) out_.alignment = alignment;
    return at;
  }

 private:
  /// `space` tells apart the terms under views that shift, whose values differ. `owner` and the count of `expansion`
  /// name a reduction or a view as it is written, so that the code of a term in two passes finds the same ones.
  struct context {
    int block = 0;
    int space = 0, owner = 0, expansion = 0;
    int depth = 0;  // Of fills that lie inside each other.
    int copy = -1;  // Of the term that it is in.
    bool in_coordinate = false;
  };
  struct visit {
    int site = 0;
    context at;
    int next = 0;
    int body = -1, name = 0;
  };
  struct known {
    int tag = 0, a = 0, b = 0, value = 0, next = 0;
  };
  enum : int { name_tag, slot_tag, fill_tag, instance_tag, earlier_tag, output_tag };

  constexpr bool rolled() const { return how_.mode == sharing::rolled; }

  constexpr bool has_room() {
    out_.fits = out_.instruction_count + 3 < Size && out_.arg_count + value_count_ + how_.copies < 2 * Size &&
                out_.block_count + 1 < Size / 2 && out_.slot_count + 1 < Size / 2 && known_count_ + 8 < 2 * Size &&
                expansions_ + 2 < Size;
    return out_.fits;
  }

  /// A number remembered for a site, or 0.
  constexpr int find(int s, int tag, int a, int b) const { return known_[locate(s, tag, a, b)].value; }
  constexpr int locate(int s, int tag, int a, int b) const {
    int k = first_known_[s];
    while (k != 0 && (known_[k].tag != tag || known_[k].a != a || known_[k].b != b)) k = known_[k].next;
    return k;
  }
  constexpr int& entry(int s, int tag, int a, int b) {
    int k = locate(s, tag, a, b);
    if (k == 0) {
      k = ++known_count_;
      known_[k] = {tag, a, b, 0, first_known_[s]};
      first_known_[s] = k;
    }
    return known_[k].value;
  }
  constexpr int name(int s, int a, int b) {
    int& given = entry(s, name_tag, a, b);
    if (given == 0) given = known_count_;
    return given;
  }
  constexpr int name_as_written(const visit& v) { return name(v.site, v.at.owner, counts_[v.at.expansion]++); }

  constexpr context owned_by(context at, int owner) {
    at.owner = owner;
    at.expansion = ++expansions_;
    return at;
  }

  /// The blocks that run at one position, one after the other, and so can use each other's values.
  constexpr int sweep_of(int block) const {
    const code_block& top = out_.blocks[out_.blocks[block].top];
    return top.home < 0 && !rolled() ? -1 - top.stage : top.top;
  }

  constexpr int open_block(int inside, bool own_region) {
    const int number = out_.block_count++;
    code_block& block = out_.blocks[number];
    if (inside >= 0) block = out_.blocks[inside];
    block.count = block.sweeps = 0;
    block.bytes = own_region ? 8 : 0;
    if (own_region) block.region = number;
    return number;
  }

  /// The block of a task, which has no `home`, of a loop at some `level`, or of a gather.
  constexpr int open_scope(int home, int level, int stage) {
    const int number = open_block(home, rolled() && level > 0);
    code_block& block = out_.blocks[number];
    block.top = number;
    block.home = home < 0 ? home : out_.blocks[home].top;
    block.level = level;
    block.stage = stage;
    block.frame = home < 0 ? 0 : number;
    return number;
  }

  /// Adds an instruction whose operands are the last `arity` values.
  constexpr instruction& emit(opcode op, int s, int block, int arity) {
    instruction& made = out_.instructions[out_.instruction_count];
    made = {op, s, block, out_.arg_count, arity};
    value_count_ -= arity;
    for (int k = 0; k < arity; ++k) out_.args[out_.arg_count++] = values_[value_count_ + k];
    if (block >= 0) ++out_.blocks[block].count;
    if (block >= 0 || op == opcode::reduce) values_[value_count_++] = out_.instruction_count;
    if (block < 0) out_.tasks[out_.task_count++] = out_.instruction_count;
    ++out_.instruction_count;
    return made;
  }

  /// Adds an instruction whose body has left the last value.
  constexpr instruction& close(opcode op, int s, int block, int body) {
    out_.blocks[body].root = values_[--value_count_];
    instruction& made = emit(op, s, block, 0);
    made.body = body;
    return made;
  }

  constexpr void count_operand(int block, unsigned levels, unsigned sizes, bool in_coordinate = false) {
    program_totals& total = out_.total;
    ++total.operands;
    if (sizes == 0) return;
    total.common_row = total.common_row || ((levels & 3U) == 2U && !out_.blocks[block].gathered);
    if (in_coordinate) return;  // Wide indices do not get to shorten the vectors, since most are broadcast along them.
    if (depth_of(levels) > 2) ++total.looped[levels & 3U];
    for (int level = 0; level < 2; ++level) total.sizes |= has_bit(levels, level) ? mask_for(level, sizes) : 0;
    while (out_.blocks[block].gathered) block = out_.blocks[out_.blocks[block].top].home;
    if (has_bit(levels, 1)) ++out_.blocks[out_.blocks[block].top].sweeps;
  }

  constexpr int arg_of(const site& own, int k = 0) const { return site_args_[own.first_arg + k]; }
  constexpr void descend(int s, const context& at) { stack_[height_++] = {s, at}; }

  constexpr void advance(visit& v) {
    const site& own = sites_[v.site];
    if (own.kind == step_kind::term) return advance_term(v, own);
    if (own.is_fused()) return advance_reduction(v, own);
    if (own.kind == step_kind::view) {
      if (steps_[own.step].facts->shifts && !rolled() && own.tree_operations > 0) v.at.space = name_as_written(v);
      // A term that lies along one inner variable here may lie along another elsewhere, as a window's offsets do.
      if (!rolled() && own.tree_operations > 0 && (own.levels & 3U) == 2U && rank_at(own.roles.ranks, 1) > 1 &&
          sites_[arg_of(own)].rank < own.rank)
        v.at.space = name(v.site, v.at.space, -3);
      v.site = arg_of(own);
    } else if (v.next < own.arity) {
      context at = v.at;
      if (own.kind == step_kind::gather && v.next == 0) {
        at.block = v.body = open_scope(v.at.block, 0, out_.blocks[v.at.block].stage);
        out_.blocks[v.body].gathered = true;
      }
      at.in_coordinate = at.in_coordinate || (own.kind == step_kind::gather && v.next > 0);
      descend(arg_of(own, v.next++), at);
    } else {
      emit_plain(v, own);
      --height_;
    }
  }

  constexpr void emit_plain(const visit& v, const site& own) {
    const int block = v.at.block;
    const lowered_step& step = steps_[own.step];
    if (own.kind == step_kind::constant) {
      const int bytes = step.facts->value_bytes;
      emit(opcode::constant, v.site, block, 0).operation_at = reserve(block, bytes, widest_access(bytes));
    } else if (own.kind == step_kind::apply) {
      instruction& made = emit(opcode::apply, v.site, block, own.arity);
      if (step.bytes != 0) made.operation_at = reserve(block, step.bytes, step.alignment);
      ++out_.total.operations;
      out_.total.opaque = out_.total.opaque || step.facts->opaque;
      out_.total.stencils = out_.total.stencils || (step.facts->radius >= 0 && step.facts->arity > 1);
      // The product of two arrays is often a square, whose vectors are then loaded once.
      if (!step.facts->product || own.arity != 2) return;
      instruction& second = out_.instructions[out_.args[made.first_arg + 1]];
      if (sites_[second.site].kind != step_kind::leaf || own.roles.gathered ||
          out_.instructions[out_.args[made.first_arg]].site != second.site)
        return;
      second.earlier = out_.args[made.first_arg];
      second.control_at = made.control_at = reserve(block, 4, 4);
    } else if (own.kind == step_kind::scan && !own.is_evaluated()) {
      instruction& made = emit(opcode::scan, v.site, block, own.arity);
      made.operation_at = reserve(block, step.bytes, step.alignment);
      made.slot = out_.total.scans++;
      ++out_.total.operations;
      out_.total.opaque = out_.total.opaque || step.facts->opaque;
      out_.total.widest_state = largest(out_.total.widest_state, step.facts->state_bytes);
    } else if (own.kind == step_kind::gather) {
      const int source = values_[value_count_ - own.arity];
      emit(opcode::gather, v.site, block, own.arity - 1).body = v.body;
      out_.blocks[v.body].root = source;
      values_[value_count_ - 2] = values_[value_count_ - 1];
      --value_count_;
      out_.total.gathers = true;
    } else {
      emit(own.kind == step_kind::index ? opcode::index : opcode::load, v.site, block, 0).affine_at =
          reserve(block, affine_bytes(own.variables) + (own.roles.gathered ? indirect_bytes(own.indirects) : 0));
      count_operand(block, own.levels, static_cast<unsigned>(step.facts->element_bytes), v.at.in_coordinate);
    }
  }

  /// A stencil's differences are all of one structure, so a bet on them would seldom hold.
  constexpr bool is_trifle(const site& term) const {
    const site& arg = sites_[arg_of(term)];
    return arg.tree_operations == 1 && arg.plain && steps_[arg.step].facts->quick;
  }

  constexpr bool is_spared(const site& term) const {
    if (how_.spared == spared_terms::none || !term.plain) return false;
    if (how_.spared == spared_terms::cheap) return term.tree_size <= small_term && !term.costly;
    return term.tree_size <= small_term || (!term.layered && term.tree_size <= 400 / term.written);
  }

  /// A use inside one copy of a term takes the same copy of another, so only the outermost uses have to pick.
  constexpr void advance_term(visit& v, const site& own) {
    const bool by_use = how_.mode == sharing::by_use || is_spared(own);
    if (v.next == 0) {
      const bool repeats = own.is_shared() && (by_use ? v.at.depth < 10 : own.written > 1);
      if (repeats) v.name = name(v.site, v.at.space, -1);
      if (!repeats || own.core == step_kind::reduce || (!by_use && v.at.space != 0 && is_trifle(own))) {
        if (repeats && !by_use) v.at = owned_by(v.at, v.name);
        v.site = arg_of(own);
        return;
      }
    }
    const int first = by_use || v.at.copy < 0 ? 0 : v.at.copy;
    const int count = by_use || v.at.copy >= 0 ? 1 : how_.copies;
    if (v.next > 0) emit_fill(v, by_use, first + v.next - 1);
    while (v.next < count) {
      const int copy = first + v.next++;
      if (const int fill = by_use ? 0 : find(v.site, fill_tag, v.name, sweep_of(v.at.block) * how_.copies + copy);
          fill != 0) {
        values_[value_count_++] = fill;
        continue;
      }
      context at = by_use ? v.at : owned_by(v.at, name(v.site, v.name, -2 - copy));
      at.block = v.body = open_block(v.at.block, rolled());
      at.depth += by_use ? 1 : 0;
      if (!by_use) at.copy = copy;
      return descend(arg_of(own), at);
    }
    emit_read(v, count);
  }

  /// A fill that all uses share goes in the block of its task, loop or gather, ahead of the term that needs it.
  constexpr void emit_fill(const visit& v, bool by_use, int copy) {
    const code_block& here = out_.blocks[v.at.block];
    const int earlier = std::exchange(entry(v.site, fill_tag, v.name, sweep_of(v.at.block) * how_.copies + copy),
                                      out_.instruction_count);
    instruction& fill = close(opcode::fill, v.site, by_use ? v.at.block : here.top, v.body);
    out_.total.widest_slot = largest(out_.total.widest_slot, steps_[sites_[v.site].type_step].facts->value_bytes);
    if (rolled()) {
      fill.instances_at = reserve(fill.block, sizeof(instance_list), 4);
      return;
    }
    int& slot = entry(v.site, slot_tag, v.name, here.frame * how_.copies + copy);
    if (slot == 0) {
      out_.slots[out_.slot_count] = {v.site, here.frame, here.stage};
      slot = ++out_.slot_count;
      if (here.frame == 0 && has_bit(sites_[v.site].levels, 1)) ++out_.total.row_terms;
    }
    fill.slot = slot - 1;
    out_.slots[fill.slot].first_stage = smallest(out_.slots[fill.slot].first_stage, here.stage);
    fill.again = !by_use;
    fill.optional = by_use ? earlier != 0 : how_.copies > 1;
    if (fill.optional) fill.control_at = reserve(fill.block, 4, 4);
  }

  constexpr void emit_read(const visit& v, int copies) {
    instruction& read = emit(opcode::read, v.site, v.at.block, copies);
    if (copies > 1 || rolled()) read.control_at = reserve(v.at.block, 4, 4);
    --height_;
  }

  constexpr void advance_reduction(visit& v, const site& own) {
    const bool staged = own.role == reduction_role::staged;
    int home = staged ? -1 : out_.blocks[v.at.block].top;
    while (!staged && out_.blocks[home].level >= own.level) home = out_.blocks[home].home;
    const int sweep = staged ? 0 : sweep_of(home);
    if (v.next++ == 0) {
      v.name = rolled() ? 0 : name_as_written(v);
      const int instance = find(v.site, instance_tag, v.name, sweep);
      if (instance == 0) {
        context at = owned_by(v.at, v.name);
        at.block = v.body = open_scope(home, own.level, staged ? own.ready - 1 : out_.blocks[home].stage);
        at.depth = 0;
        return descend(arg_of(own), at);
      }
      values_[value_count_++] = instance;
    } else {
      entry(v.site, instance_tag, v.name, sweep) = out_.instruction_count;
      emit_reduction(v, own, home, std::exchange(entry(v.site, earlier_tag, 0, sweep), out_.instruction_count));
    }
    if (!rolled()) {
      emit(opcode::result, v.site, v.at.block, 1);
    } else if (staged) {
      emit(opcode::stored, v.site, v.at.block, 1).affine_at = reserve(v.at.block, affine_bytes(own.variables));
    } else {
      return emit_read(v, 1);
    }
    --height_;
  }

  constexpr void emit_reduction(const visit& v, const site& own, int home, int earlier) {
    const lowered_step& step = steps_[own.step];
    instruction& made = close(home < 0 ? opcode::reduce : opcode::loop, v.site, home, v.body);
    made.earlier = earlier == 0 ? -1 : earlier;
    made.control_at = reserve(v.body, sizeof(task_control));
    made.operation_at = reserve(v.body, step.bytes, step.alignment);
    made.affine_at = reserve(v.body, affine_bytes(own.variables));
    program_totals& total = out_.total;
    ++total.operands;
    ++total.operations;
    if (home < 0) {
      total.widest_state = largest(total.widest_state, step.facts->state_bytes);
      if (own.ready == 1 && earlier == 0) total.first_sweeps += out_.blocks[v.body].sweeps;
      return;
    }
    total.any_loop = true;
    total.open_loop = total.open_loop || !step.facts->counted;
    total.widest_slot = largest(total.widest_slot, step.facts->value_bytes);
    made.walk_at = reserve(v.body, walk_bytes(step.facts->rank - own.rank));
    if (rolled()) made.instances_at = reserve(home, sizeof(instance_list), 4);
  }

  program<Size>& out_;
  const site* sites_;
  const int* site_args_;
  const lowered_step* steps_;
  unfolding how_;

  visit stack_[Sites + 1]{};
  int values_[Size]{};
  known known_[2 * Size]{};
  int first_known_[Sites]{};
  int counts_[Size]{};
  int height_ = 0, value_count_ = 0, known_count_ = 0, expansions_ = 0;
};

template <int Size, int Sites, int Outputs>
constexpr program<Size> unfold(const site_graph<Sites, Outputs>& from, const lowered_step* steps, unfolding how) {
  program<Size> out;
  out.fits = !from.overflows;
  unfolder<Size, Sites> walker(out, from.sites, from.args, steps, how);
  for (int k = 0; k < Outputs; ++k) walker.add_output(from.outputs[k], k);
  if (!out.fits) return out;
  order_blocks(out);
  out.outer_at = walker.reserve(0, (from.staged ? 1 : at_least_one(out.task_count)) * walk_bytes(from.outer_rank));
  if (from.staged) {
    out.inner_at = walker.reserve(0, out.task_count * walk_bytes(from.inner_rank));
    out.stage_ends_at = walker.reserve(0, 4 * from.stages);
    out.heads_at = walker.reserve(0, 4 * (from.outer_rank + 1));
    out.passes_at = walker.reserve(0, sizeof(pass_control));
  }
  out.bytes = out.fixed_bytes = walker.reserve(0, 0, out.alignment);
  out.fits = out.bytes <= max_program_bytes;
  if (out.fits && how.mode == sharing::rolled) reserve_instances(out, from.sites);
  return out;
}

}  // namespace ingot::inline INGOT_ABI::detail
