// A program: blocks of instructions, and the places of their arguments. The same table makes a kernel's code at compile
// time and fills in its arguments at run time.
//
// Types cannot tell one term used twice from two terms of one structure. So a statement has up to three programs, which
// bet differently on that, and the values decide at each launch which of them is right.
#pragma once

#include "../core/fault.hpp"
#include "sites.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct operation_context;

/// How a program treats the uses of named terms that have one structure.
enum class sharing : std::uint8_t {
  /// Each use has the term's code, and skips it if the last one left the right value. This is always right, and as
  /// large as the unfolded tree.
  by_use,
  /// They are one value.
  merged,
  /// They come from one helper on a few sets of operands, so each set has a copy of all the terms.
  copies,
  /// The term's code stands once, in a loop over as many values as there are, which stay in local memory. This is
  /// always right too, but slower, and reads its stages' results from memory.
  rolled,
};

enum class opcode : std::uint8_t {
  load,
  index,
  constant,
  apply,
  scan,    // Takes a state through the rows, and on to the thread's next vector.
  gather,  // Evaluates its body with indirect variables.
  fill,    // Evaluates its body into a slot.
  read,    // The value of a slot.
  loop,    // Folds its body in the thread.
  result,  // The value of a loop or a staged reduction.
  stored,  // The same, from memory.
  reduce,  // A task, which a team folds.
  store,   // A task, which a team writes.
};

/// The bytes of the structures in eval/ that arguments hold.
constexpr int affine_bytes(int variables) { return 24 + 8 * at_least_one(variables); }
constexpr int indirect_bytes(int count) { return 8 + 8 * at_least_one(count); }
constexpr int walk_bytes(int rank) { return 48 + 24 * at_least_one(rank - 1); }

/// The argument of a task or a loop.
struct task_control {
  static constexpr int none = 0, memory = -1;

  int source;  // One of those, or 1 more than the number of the instruction that computes it, which may be itself.
  int pass;
  int partials;  // Where its partial results start, in bytes for each partial. For a store, the size of a team's sums.
  int stored;    // Its results go to memory.
};

/// The argument of a fill or a loop in a rolled program. Each instance starts with the number of its slot.
struct instance_list {
  int count;
  int offset;  // From the arguments that this is among.
};

struct pass_control {
  unsigned combining;  // The stages in which some reduction is computed.
  int as_hinted;
  int iterations_ahead;  // How far a scan fetches ahead.
  int loop_length;       // If all the loops have the same, or else 0.
};

/// How the teams of a split reduction go over the outer indices.
struct round_plan {
  static constexpr int cell_bytes = 16;

  int count = 0;
  int teams = 0;       // The outer indices of one round.
  int cells = 0;       // Each thread's, for its partial sums.
  int first_cell = 0;  // In shared memory.
};

/// Its places are offsets into the arguments, or in a rolled program into those of an instance.
struct instruction {
  opcode op = opcode::load;
  int site = 0;  // For a store, the number of its output.
  int block = -1;
  int first_arg = 0, arity = 0;
  int body = -1;
  int slot = -1;          // Or a scan's number.
  int earlier = -1;       // An instruction whose value it may turn out to have.
  bool optional = false;  // A fill that its control says whether to run.
  bool again = false;     // A fill of what an earlier stage has computed, and a persistent kernel still holds.
  int control_at = -1, operation_at = 0, affine_at = 0, walk_at = 0, instances_at = 0;
};

struct code_block {
  int first = 0, count = 0;  // In `order`.
  int root = 0;              // The instruction that gives its value.
  int top = 0;               // The block of the task, loop or gather that it is in.
  int home = -1;             // For those, the one that they are in.
  int level = 0;
  int stage = 0;
  int frame = 0;   // The blocks that share slots: those of all tasks, or of one loop or gather.
  int region = 0;  // The block whose arguments it shares,
  int bytes = 0;   // and if that is itself, their size.
  int sweeps = 0;  // The operands in memory that its pass runs over.
  bool gathered = false;
};

struct slot_facts {
  int site = 0, frame = 0;
  int first_stage = 0;
};

/// What a program adds up to, by which its kernels are shaped.
struct program_totals {
  int operands = 0;
  int operations = 0;
  bool any_loop = false;
  bool open_loop = false;  // The types do not know its length.
  bool gathers = false;
  mask_list sizes = 0;      // The element sizes in memory that vary over level 0, and over level 1.
  bool common_row = false;  // Some operand varies over the inner variables alone, so that every team reads it.
  int scans = 0;
  int widest_state = 0;
  int widest_slot = 1;
  int first_sweeps = 0;   // The operands that stage 0 runs over.
  int row_terms = 0;      // The named terms that vary over the inner variables.
  bool opaque = false;    // It calls a function of the user's, which may need any number of registers.
  bool stencils = false;  // That function loads a cell's neighbours.
  int looped[4]{};        // The operands that loops read, by which of levels 0 and 1 they vary over.

  /// In a formula over pairs, the types know one side to keep to its level. The other side, which they take to vary
  /// over both, will then keep to the other level: this one, or -1 if the types say nothing.
  constexpr int pair_level() const {
    return looped[1] == 0 && looped[2] >= looped[3] ? 0 : looped[2] == 0 && looped[1] >= looped[3] ? 1 : -1;
  }
  /// Whether its code is short enough to stand once more for each of the usual lengths of its loops.
  constexpr bool unrolls_loops() const { return open_loop && operations <= 24 && !gathers; }
  constexpr int narrowest(int level) const { return 1 << std::countr_zero(mask_at(sizes, level) | 16U); }
  constexpr int widest(int level) const { return static_cast<int>(std::bit_floor(mask_at(sizes, level))); }
};

/// The size of a kernel's arguments, less what the skeletons add.
inline constexpr int max_skeleton_bytes = 320, max_program_bytes = 32764 - max_skeleton_bytes;

/// The values that a thread of a rolled program can hold at once, and two more for each use of a term that is written
/// out past the first few.
inline constexpr int least_rolled_slots = 128, few_uses = 16;

struct program_facts {
  sharing mode = sharing::by_use;
  bool fits = true;
  int instruction_count = 0, arg_count = 0, block_count = 0, task_count = 0, slot_count = 0;
  int fixed_bytes = 0;  // Without the instances of a rolled program.
  int bytes = 0, alignment = 16;
  int outer_at = 0, inner_at = 0, stage_ends_at = 0, heads_at = 0, passes_at = 0;
  int pool_slots = 0;
  program_totals total;
};

/// A program of any size.
struct program_view : program_facts {
  const instruction* instructions;
  const int* args;
  const int* order;
  const code_block* blocks;
  const int* tasks;
};

template <int Size>
struct program : program_facts {
  instruction instructions[Size]{};
  int args[2 * Size]{};
  int order[Size]{};  // The instructions of each block, as they run.
  code_block blocks[Size / 2]{};
  int tasks[Size / 2]{};
  slot_facts slots[Size / 2]{};

  constexpr program() = default;

  template <int Larger>
  constexpr explicit program(const program<Larger>& from) : program_facts(from) {
    if (!fits) return;
    for (int k = 0; k < instruction_count; ++k) instructions[k] = from.instructions[k];
    for (int k = 0; k < instruction_count; ++k) order[k] = from.order[k];
    for (int k = 0; k < arg_count; ++k) args[k] = from.args[k];
    for (int k = 0; k < block_count; ++k) blocks[k] = from.blocks[k];
    for (int k = 0; k < task_count; ++k) tasks[k] = from.tasks[k];
    for (int k = 0; k < slot_count; ++k) slots[k] = from.slots[k];
  }

  constexpr int least_size() const {
    return fits ? largest(instruction_count, arg_count / 2 + 1, 2 * block_count, 2 * slot_count) : 2;
  }

  constexpr program_view view() const { return {*this, instructions, args, order, blocks, tasks}; }
};

/// Lists each block's instructions. Its loops come first, while few registers are in use.
template <int Size>
constexpr void order_blocks(program<Size>& out) {
  for (int b = 0, first = 0; b < out.block_count; ++b) {
    out.blocks[b].first = first;
    first += std::exchange(out.blocks[b].count, 0);
  }
  for (int round = out.total.any_loop ? 0 : 1; round < 2; ++round) {
    for (int k = 0; k < out.instruction_count; ++k) {
      instruction& own = out.instructions[k];
      if (own.block < 0 || (own.op == opcode::loop) != (round == 0)) continue;
      code_block& block = out.blocks[own.block];
      out.order[block.first + block.count++] = k;
      own.again = own.again && block.frame == 0 && block.stage > out.slots[own.slot].first_stage;
    }
  }
}

/// Adds room for as many instances as the unfolded tree has, as far as the limits allow.
template <int Size>
constexpr void reserve_instances(program<Size>& out, const site* sites) {
  int most_slots = least_rolled_slots;
  for (int k = 0; k < out.instruction_count; ++k) {
    const instruction& own = out.instructions[k];
    if (own.op != opcode::fill && own.op != opcode::loop) continue;
    int& bytes = out.blocks[own.body].bytes;
    bytes = (bytes + out.alignment - 1) / out.alignment * out.alignment;
    const int instances = smallest(sites[own.site].uses, max_program_bytes / bytes);
    out.bytes = smallest(out.bytes + instances * bytes, max_program_bytes / out.alignment * out.alignment);
    out.pool_slots += instances;
    most_slots += 2 * largest(0, sites[own.site].written - few_uses);
  }
  out.pool_slots = smallest(out.pool_slots, most_slots);
}

/// What a back end makes of a step's operation.
struct lowered_step {
  const step_facts* facts;
  int bytes = 0, alignment = 1;
  void (*write)(const index_t* payload, char* to, operation_context& context) = nullptr;
};

}  // namespace ingot::inline INGOT_ABI::detail
