// Matching: which node each instruction of a program computes in one launch, if the program's bets on terms hold.
#pragma once

#include "../compile/program.hpp"
#include "tables.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct bound_instruction {
  int instruction;
  int node;         // For a store, its scope; for the list of a rolled fill or loop, -1.
  int base = 0;     // Where its arguments start.
  int control = 0;  // A fill's flag, a read's choice, a reduction's source, or the length of a list.
  int extra = 0;    // The slot of an instance, or where a list starts.
};

struct binding {
  const program_view* program = nullptr;
  table<bound_instruction, 64> bound;
  bool complete = false;  // Every task runs or equals one that does, as a specialised kernel assumes.
  bool persists = false;  // Terms are the same in every stage, as a persistent kernel assumes.
};

/// Passes over the terms that a program does not keep.
inline int node_at(const statement_tables& tables, int node, int site) {
  while (tables.nodes[node].site != site) node = tables.arg(node);
  return node;
}

/// The scope that a task runs for itself in the launch of `root`, rather than for another task; or -1.
inline int own_scope(const instruction& task, const statement_tables& tables, int root) {
  if (task.op == opcode::store) return tables.runs(tables.outputs[task.site]) ? tables.outputs[task.site] : -1;
  const scope_entry& first = tables.scopes[root];
  return first.is_staged() && task.earlier < 0 && tables.nodes[first.node].site == task.site ? root : -1;
}

// NOLINTBEGIN(misc-no-recursion)
class matcher {
 public:
  matcher(binding& out, const program_view& code, const statement_tables& tables)
      : out_(out), code_(code), tables_(tables) {}

  /// Gives each instruction its node, and then follows a thread through each pass to see what its slots hold.
  INGOT_COMPACT bool match(int root) {
    entry_of_.assign(code_.instruction_count, -1);
    for (int t = 0; t < code_.task_count; ++t) {
      const int k = code_.tasks[t];
      const int scope = own_scope(code_.instructions[k], tables_, root);
      if (scope < 0) continue;
      bind(k, code_.instructions[k].op == opcode::store ? scope : tables_.scopes[scope].node);
      if (!assign_body(k, tables_.scopes[scope].body)) return false;
    }
    out_.complete = out_.persists = true;
    for (int t = 0; t < code_.task_count; ++t) decide_source(code_.tasks[t]);
    if (code_.slot_count == 0 && !code_.total.any_loop) return true;
    kept_.assign(code_.slot_count, -1);
    for (pass_ = 0; pass_ < tables_.passes.size(); ++pass_) {
      held_.assign(code_.slot_count, -1);
      for (int t = 0; t < code_.task_count; ++t) {
        if (pass_of(code_.tasks[t]) == pass_ && !follow(code_.instructions[code_.tasks[t]].body)) return false;
      }
    }
    return true;
  }

 private:
  bool is_bound(int k) const { return entry_of_[k] >= 0; }
  bound_instruction& entry(int k) const { return out_.bound[entry_of_[k]]; }
  int number_of(int k) const { return tables_.nodes[entry(k).node].number; }
  int arg_of(const instruction& own, int k = 0) const { return code_.args[own.first_arg + k]; }

  void bind(int k, int node) {
    entry_of_[k] = out_.bound.size();
    out_.bound.add() = {k, node};
  }

  bool assign_body(int k, int node) { return assign(code_.blocks[code_.instructions[k].body].root, node); }

  INGOT_COMPACT bool assign(int k, int node) {
    const instruction& own = code_.instructions[k];
    node = node_at(tables_, node, own.site);
    bind(k, node);
    if (own.op == opcode::read || own.op == opcode::result) return assign_source(k, own, node);
    const int skipped = own.op == opcode::gather ? 1 : 0;
    for (int a = 0; a < own.arity; ++a) {
      if (!assign(arg_of(own, a), tables_.arg(node, a + skipped))) return false;
    }
    return skipped == 0 || assign_body(k, tables_.arg(node));
  }

  /// Finds a copy that has the node's value, or else one that can be given it.
  INGOT_COMPACT bool assign_source(int k, const instruction& own, int node) {
    for (int& choice = entry(k).control; choice < own.arity; ++choice) {
      if (is_bound(arg_of(own, choice)) && number_of(arg_of(own, choice)) == tables_.nodes[node].number) return true;
    }
    for (int choice = 0; choice < own.arity; ++choice) {
      const int source = arg_of(own, choice);
      if (is_bound(source)) continue;
      const int before = out_.bound.size();
      entry(k).control = choice;
      bind(source, node);
      if (own.op == opcode::result && !tables_.runs(tables_.nodes[node].scope)) return true;
      if (assign_body(source, tables_.arg(node))) return true;
      for (int undone = before; undone < out_.bound.size(); ++undone) entry_of_[out_.bound[undone].instruction] = -1;
      out_.bound.truncate(before);
    }
    return false;
  }

  /// A reduction takes its value from memory, from the first equal one in its pass, or from its own values.
  INGOT_COMPACT void decide_source(int k) {
    const instruction& own = code_.instructions[k];
    if (!is_bound(k)) {
      out_.complete = out_.complete && own.earlier >= 0;
      return;
    }
    entry(k).control = k + 1;
    entry(k).extra = own.op == opcode::loop ? pass_ + 1 : 0;
    if (own.op == opcode::store) return;
    if (!tables_.runs(tables_.nodes[entry(k).node].scope)) {
      entry(k).control = task_control::memory;
      out_.complete = false;
      return;
    }
    for (int e = own.earlier; e >= 0; e = code_.instructions[e].earlier) {
      if (is_bound(e) && entry(e).control == e + 1 && entry(e).extra == entry(k).extra && number_of(e) == number_of(k))
        entry(k).control = e + 1;
    }
  }

  int pass_of(int task) const {
    if (!is_bound(task) || entry(task).control != task + 1) return -1;
    const int node = entry(task).node;
    return tables_.scopes[code_.instructions[task].op == opcode::store ? node : tables_.nodes[node].scope].pass;
  }

  INGOT_COMPACT bool follow(int b) {
    const code_block& block = code_.blocks[b];
    for (const int* k = code_.order + block.first; k != code_.order + block.first + block.count; ++k) {
      const instruction& own = code_.instructions[*k];
      if (own.op == opcode::loop) decide_source(*k);
      if (!is_bound(*k)) {
        if (own.op == opcode::loop || own.optional) continue;
        return false;
      }
      if (own.op == opcode::fill) {
        if (!follow_fill(*k, own, block.frame == 0 && tables_.passes[pass_].spans)) return false;
      } else if (own.op == opcode::read) {
        if (held_[code_.instructions[arg_of(own, entry(*k).control)].slot] != number_of(*k)) return false;
      } else if (own.op == opcode::result) {
        if (code_.instructions[arg_of(own)].op == opcode::loop && entry(arg_of(own)).extra != pass_ + 1) return false;
      } else if (own.op == opcode::gather || (own.op == opcode::loop && entry(*k).control == *k + 1)) {
        if (!follow(own.body)) return false;
      }
    }
    return true;
  }

  bool follow_fill(int k, const instruction& own, bool lasting) {
    const int number = number_of(k);
    if (lasting && own.again) out_.persists = out_.persists && kept_[own.slot] == number;
    if (own.optional && held_[own.slot] == number) return true;
    entry(k).control = 1;
    if (!follow(own.body)) return false;
    held_[own.slot] = number;
    if (lasting && !own.again) kept_[own.slot] = number;
    return true;
  }

  binding& out_;
  const program_view& code_;
  const statement_tables& tables_;
  table<int, 128> entry_of_;
  table<int, 32> held_, kept_;  // The values in the slots: in this pass, and from the stage that first filled them.
  int pass_ = 0;
};

/// Lays out the instances of a rolled program. It goes through each block backwards, so that all the values of a term
/// are known when its fill is reached, and a slot is taken from its last use back to its filling.
class roller {
 public:
  roller(binding& out, const program_view& code, const statement_tables& tables)
      : out_(out), code_(code), tables_(tables), end_(code.fixed_bytes) {}

  INGOT_COMPACT void match(int root) {
    node_of_.assign(code_.instruction_count, -1);
    first_wanted_.assign(code_.instruction_count, -1);
    for (int t = 0; t < code_.task_count; ++t) {
      const int k = code_.tasks[t];
      const int scope = own_scope(code_.instructions[k], tables_, root);
      if (scope < 0) continue;
      out_.bound.add() = {k, code_.instructions[k].op == opcode::store ? scope : tables_.scopes[scope].node, 0, k + 1};
      roll(code_.instructions[k].body, tables_.scopes[scope].body, 0);
    }
  }

 private:
  struct wanted {
    int node, slot, next;
  };

  [[noreturn, gnu::cold]] static void refuse() {
    fail<value_error>(
        "this statement has too many different terms of one structure for one kernel; store some with eval");
  }

  /// A loop's value may be used inside other loops, so its slot must be one that none of those has.
  int slot_for(int fill, int node) {
    for (int w = first_wanted_[fill]; w >= 0; w = wanted_[w].next) {
      if (wanted_[w].node == node) return wanted_[w].slot;
    }
    const bool fresh = free_.size() == 0 || code_.instructions[fill].op == opcode::loop;
    const int slot = fresh ? slots_++ : free_[free_.size() - 1];
    if (!fresh) free_.truncate(free_.size() - 1);
    if (slots_ > code_.pool_slots) refuse();
    wanted_.add() = {node, slot, first_wanted_[fill]};
    first_wanted_[fill] = wanted_.size() - 1;
    return slot;
  }

  void roll_instances(int k, int base) {
    const instruction& own = code_.instructions[k];
    const int bytes = code_.blocks[own.body].bytes;
    int count = 0;
    for (int w = first_wanted_[k]; w >= 0; w = wanted_[w].next) ++count;
    out_.bound.add() = {k, -1, base, count, end_ - base};
    end_ += count * bytes;
    if (end_ > code_.bytes) refuse();
    int at = end_;
    for (int w = std::exchange(first_wanted_[k], -1); w >= 0; w = wanted_[w].next) {
      const wanted instance = wanted_[w];
      const bool computed = own.op == opcode::fill || tables_.runs(tables_.nodes[instance.node].scope);
      at -= bytes;
      out_.bound.add() = {k, instance.node, at, computed ? k + 1 : task_control::memory, instance.slot};
      free_.add() = instance.slot;
      if (computed) roll(own.body, tables_.arg(instance.node), at);
    }
  }

  INGOT_COMPACT void roll(int b, int root, int base) {
    const code_block& block = code_.blocks[b];
    node_of_[block.root] = root;
    for (int j = block.count - 1; j >= 0; --j) {
      const int k = code_.order[block.first + j];
      const instruction& own = code_.instructions[k];
      if (own.op == opcode::fill || own.op == opcode::loop) {
        roll_instances(k, base);
        continue;
      }
      const int node = node_at(tables_, node_of_[k], own.site);
      out_.bound.add() = {k, node, base, own.op == opcode::read ? slot_for(code_.args[own.first_arg], node) : 0};
      if (own.op == opcode::read || own.op == opcode::stored) continue;
      const int skipped = own.op == opcode::gather ? 1 : 0;
      for (int a = 0; a < own.arity; ++a) node_of_[code_.args[own.first_arg + a]] = tables_.arg(node, a + skipped);
      if (skipped != 0) roll(own.body, tables_.arg(node), base);
    }
  }

  binding& out_;
  const program_view& code_;
  const statement_tables& tables_;
  table<int, 32> node_of_, first_wanted_, free_;
  table<wanted, 8> wanted_;
  int end_;
  int slots_ = 0;
};
// NOLINTEND(misc-no-recursion)

/// Binds a program to the launch of `root`, unless it already is. Returns false if the values do not fit the program.
INGOT_COMPACT inline bool match(binding& out, const program_view* code, const statement_tables& tables, int root) {
  if (code == nullptr || !code->fits) return false;
  if (out.program == code) return true;
  out.program = nullptr;
  out.bound.truncate(0);
  out.complete = out.persists = false;
  if (code->mode == sharing::rolled) {
    roller(out, *code, tables).match(root);
  } else if (!matcher(out, *code, tables).match(root)) {
    return false;
  }
  out.program = code;
  return true;
}

}  // namespace ingot::inline INGOT_ABI::detail
