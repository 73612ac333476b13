// What a statement's type has compiled, as the code that schedules every statement sees it.
#pragma once

#include "../compile/section.hpp"
#include "../storage/operation_context.hpp"
#include "plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Why a reduction or a term is evaluated before the statement that uses it.
namespace because {
inline constexpr const char* other_axes = "is broadcast along other axes than the statement's outer ones";
inline constexpr const char* broadcast = "would be computed again for each element that it is broadcast to";
inline constexpr const char* gathered = "lies under an index mapping";
inline constexpr const char* too_deep = "is nested too deeply for loops";
inline constexpr const char* holds_scan = "holds a scan, and lies inside another reduction";
inline constexpr const char* out_of_line = "is not read along its own axis, whole and in its own direction";
inline constexpr const char* segmented = "is over segments, which have kernels of their own";
inline constexpr const char* repeated = "costs more to compute at each use than to store";
inline constexpr const char* starved = "has too few results, of too many values, for loops to keep the GPU busy";
inline constexpr const char* same_bits = "feeds a minimum or maximum and must have the same bits elsewhere";
inline constexpr const char* split_reduction = "down the columns has a part from each team that sweeps the rows";
inline constexpr const char* serial = "would leave a far longer pass to the one thread of a recurrence";
inline constexpr const char* crowded = "is in a long formula with several different terms of one structure";
}  // namespace because

/// An array that a statement writes.
struct destination {
  buffer* owner;
  void* data;
  const index_t* extents;
  const index_t* strides;
  int element_bytes;
  bool expendable = false;  // Nobody sees it if the statement throws.
  const index_t* origin =
      nullptr;  // If it takes only a window of the value, where that starts. No scan runs across it.

  template <class T, int N>
  static destination of(const strided<T, N>& to) {
    return {to.owner.get(), to.data, to.extents.data(), to.strides.data(), sizeof(T)};
  }
};

using access_list = table<access, 16>;

struct binding;
struct scheduler;
struct statement;

/// What the scheduler asks of a back end.
struct backend_calls {
  bool has_threads;

  /// Plans a launch from `blank_plan`'s, and binds the program of the kernel that it chooses.
  launch_plan (*plan)(const launch_plan& blank, const statement_tables&, const void* kernels, int device, binding&);
  /// Whatever else `plan` would look at now, as a number: on a GPU, the multiprocessors of the current stream.
  index_t (*capacity)(int device, bool staged);
  void (*start)(const launch_config&, char* arguments, access_list&, int device);
  /// Allocates all that `start` would, for as long as the statement lasts.
  void (*reserve)(launch_config&, operation_context&) = nullptr;
};

/// Hears of each launch that is planned, for `explain`.
struct launch_listener {
  void (*hear)(launch_listener&, const statement_tables& tables, const launch_plan& plan, bool on_device);
};

/// Reduces segments, which have kernels of their own. Their operands follow the payload on its tape.
using segment_call = void (*)(statement&, const index_t* payload, buffer& results);

struct split_reduction_form;

/// A reduction that must be in memory before the statement can be lowered.
struct reduction_request {
  int site, value;
  const char* reason;
};
using request_list = table<reduction_request, 4>;

/// The kernels and tables of one graph with its stores.
struct compiled_statement : statement_facts {
  using getter = const compiled_statement& (*)();

  struct first_reduction {
    int node;
    getter code;
    segment_call call = nullptr;  // In place of `code`.
  };

  const site* sites;
  const int* site_args;
  const output_site* outputs;
  int output_count;
  const lowered_step* steps;
  const first_reduction* first_reductions;
  const getter* copies;  // For each destination, the statement that copies a temporary to it.

  /// Null, unless the values may fit no program that has the stages in it. They then fit this one, or go to memory.
  const program_view* staged_program = nullptr;
  const void* kernels = nullptr;
  const backend_calls* backend = nullptr;
  const split_reduction_form* split_reduction = nullptr;
  /// Evaluates what lowering asked for. Only the files that have `first_reductions` compile this.
  void (*fulfil)(scheduler&, const compiled_statement&, const statement_tables&, const request_list&) = nullptr;

  const first_reduction& evaluator_of(const site& reduction) const {
    const first_reduction* found = first_reductions;
    for (; found->node != reduction.node; ++found) INGOT_ASSERT(found->node >= 0);
    return *found;
  }
};

/// As compile/split_reduction.hpp describes it.
struct split_reduction_form {
  /// Only the files that have such a statement compile this. False means that it has added nothing.
  bool (*add)(scheduler&, const split_reduction_form&, const int* values, const destination*);
  compiled_statement::getter sweep;
  const compiled_statement::getter* finishers;  // For each output that has partial sums.
};

/// As compile/section.hpp describes it.
struct compiled_section {
  compiled_statement::getter code = nullptr;
  stacking stack;
};

/// A node of a formula's structure, by which the run finds the values of its stored terms.
struct formula_node {
  int first_arg = 0;
  int arity = 0;  // Or 0, if no stored term is under it.
  bool is_term = false;
  int section = -1;  // If it is stored.
};

struct compiled_form {
  compiled_section last;
  // Null if it stores nothing.
  const compiled_section* sections = nullptr;
  const formula_node* nodes = nullptr;
};

struct launch_cache;

/// All that a run needs from the type of a user's statement.
struct compiled_formula {
  const output_facts* outputs;
  int output_count;
  bool may_repeat, reduces;
  const backend_calls* backend;
  launch_cache* cache;
  compiled_form lean;
  compiled_form full{};  // If it differs.
  const int* node_args = nullptr;
  const int* root_nodes = nullptr;
  /// Adds the stored terms, and returns their form. Only the files that have any compile this.
  const compiled_form& (*add_stored_terms)(scheduler&) = nullptr;

  /// Calls `visit(destination, rank, output)` for each.
  template <class Visit>
  void for_each_destination(const destination* to, const Visit& visit) const {
    for (int o = 0; o < output_count; ++o) {
      for (int k = 0; k < outputs[o].destinations; ++k) visit(*to++, outputs[o].rank, o);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
