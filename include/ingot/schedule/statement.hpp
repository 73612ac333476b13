// A statement at run time: what its type has compiled, and the state that it shares with the statements it sets off.
#pragma once

#include <atomic>

#include "../expr/age.hpp"
#include "../storage/operation_context.hpp"
#include "explanation.hpp"
#include "values.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Why a reduction is evaluated before the statement that uses it.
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
inline constexpr const char* two_way = "down the columns has a part from each team that sweeps the rows";
inline constexpr const char* crowded = "is in a long formula with several different terms of one structure";
}  // namespace because

class held_launches;

struct statement : operation_context {
  /// The values of a reduction, or a copy of a leaf, in row-major order.
  struct evaluated {
    int value;
    buffer* memory;
  };

  explicit statement(int place, dry_run* explaining = nullptr) : dry(explaining) { device = place; }

  dry_run* dry;  // If not null, nothing runs and nothing is allocated.
  index_fault host_fault;
  value_graph values;
  table<evaluated, 4> in_memory;
  bool shields_destinations = false;  // On the host, so that a fault leaves them as they were.
  held_launches* held = nullptr;

  buffer* find(int value) const {
    for (const evaluated& known : in_memory) {
      if (known.value == value) return known.memory;
    }
    return nullptr;
  }

  /// Memory that lasts as long as the statement.
  buffer* temporary(index_t size, const char* what, const char* reason);

  /// Makes some other memory last as long.
  void keep(buffer& memory);

  index_fault* fault_note();
};

/// An array that a statement writes.
struct destination {
  buffer* owner;
  void* data;
  const index_t* extents;
  const index_t* strides;
  int element_bytes;
  bool is_new = false;  // Nobody can have read it, and nobody sees it if the statement throws.

  template <class T, int N>
  static destination of(const strided<T, N>& to) {
    return {to.owner.get(), to.data, to.extents.data(), to.strides.data(), sizeof(T)};
  }
};

using access_list = table<access, 16>;

struct binding;
struct cached_launch;

/// The launches that statements of one type have had. It has no destructor, so that those of globals can use it.
struct launch_cache {
  static constexpr int place_bits = 6;  // Enough for the levels of a multigrid cycle, or the alignments of rows.
  static constexpr int probes = 4;

  std::atomic<bool> busy{false};
  unsigned refused = 0;
  cached_launch* entries[(1 << place_bits) + probes]{};
};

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

struct two_way_form;

/// All that a run needs from a statement's type, so that the code which runs statements is compiled only once.
struct compiled_statement : statement_facts {
  using getter = const compiled_statement& (*)();

  struct first_reduction {
    int node;
    getter code;
    void (*run)(statement&, int value, const destination&) = nullptr;  // In place of `code`, for segments.
  };

  const site* sites;
  const int* site_args;
  const output_site* outputs;
  int output_count;
  const lowered_step* steps;
  const first_reduction* first_reductions;
  const getter* copies;  // For each destination, the statement that copies a temporary to it.

  /// Null, unless the values may fit no program that has the stages in it. They then fit this one, or go to memory.
  const program_view* staged_program;
  const void* kernels;
  const backend_calls* backend;
  launch_cache* cache;
  getter split_form = nullptr;  // With the costly terms that it may repeat evaluated first, if it has any.
  const two_way_form* two_way = nullptr;

  const first_reduction& evaluator_of(const site& reduction) const {
    const first_reduction* found = first_reductions;
    for (; found->node != reduction.node; ++found) INGOT_ASSERT(found->node >= 0);
    return *found;
  }
};

/// Calls `visit(destination, rank)` for each.
template <class Visit>
void for_each_destination(const compiled_statement& code, const destination* to, const Visit& visit) {
  for (const output_site* output = code.outputs; output != code.outputs + code.output_count; ++output) {
    for (int k = 0; k < output->destinations; ++k) visit(*to++, output->rank);
  }
}

/// As compile/two_way.hpp describes it.
struct two_way_form {
  /// Only the files that have such a statement compile this.
  bool (*run)(statement&, const two_way_form&, const int* values, const destination*);
  compiled_statement::getter sweep;
  const compiled_statement::getter* finishers;  // For each output that has partial sums.
};

}  // namespace ingot::inline INGOT_ABI::detail
