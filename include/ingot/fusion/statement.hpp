// The state that one user statement shares with the statements that it sets off: its device and its temporaries.
#pragma once

#include <memory>
#include <vector>

#include "explanation.hpp"
#include "schedule.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Why a reduction is evaluated before the statement that uses it.
namespace because {
inline constexpr const char* other_axes = "is broadcast along other axes than the statement's outer ones";
inline constexpr const char* broadcast = "would be computed again for each element that it is broadcast to";
inline constexpr const char* gathered = "lies under an index mapping";
inline constexpr const char* too_deep = "is nested too deeply for loops";
inline constexpr const char* starved = "has too few results, of too many values, for loops to keep the GPU busy";
inline constexpr const char* same_bits = "feeds a minimum or maximum and must have the same bits elsewhere";
}  // namespace because

struct statement {
  /// The values of a reduction, in row-major order.
  struct evaluated {
    const void* node;
    const void* node_type;
    std::shared_ptr<buffer> memory;
  };

  /// A reduction that lowering wants evaluated first.
  struct request {
    const void* node;
    void (*evaluate)(statement&, const ledger&, const void* node, const char* reason);
    const char* reason;
    bool pins_bits;
  };

  explicit statement(int place, dry_run* explaining = nullptr) : device(place), dry(explaining) {}

  int device;
  dry_run* dry;  // If not null, nothing runs and nothing is allocated.
  index_fault host_fault;
  std::vector<evaluated> reductions;

  template <class Node>
  buffer* find(const Node& node) const {
    for (const evaluated& known : reductions) {
      if (known.node_type == &type_tag<Node> && *static_cast<const Node*>(known.node) == node)
        return known.memory.get();
    }
    return nullptr;
  }

  [[gnu::cold]] std::shared_ptr<buffer> temporary(std::size_t bytes, const char* what, const char* reason) const {
    if (dry == nullptr) return allocate(bytes, device);
    dry->note_temporary(bytes, what, reason);
    return imaginary(bytes);
  }

  /// For a dry run: an aligned address that is nobody's.
  std::shared_ptr<buffer> imaginary(std::size_t bytes) const {
    auto memory = std::make_shared<borrowed_buffer>(device, nullptr);
    memory->data = reinterpret_cast<void*>(dry->next_address);  // NOLINT(performance-no-int-to-ptr)
    dry->next_address += (bytes / 256 + 1) * 256;
    return memory;
  }

  index_fault* fault_note() {
    return device == host_device || dry != nullptr ? &host_fault : detail::fault_note(device);
  }
};

/// Binds a program to the ledger and runs it. A back end provides one for each program.
struct launcher {
  void* program;
  void (*launch)(void* program, statement&, ledger&, launch_plan&, const char* reason);

  void operator()(statement& run, ledger& book, int root, const char* reason) const {
    schedule(book, root);
    launch_plan plan;
    plan.root = root;
    arrange_outer(plan.outer, book, root, false);
    arrange_passes(book);
    launch(program, run, book, plan, reason);
  }
};

/// Marks as stored, and returns, the staged reductions that an extent of 1 broadcasts to many teams. Each comes after
/// those inside it. Teams do not meet for these, so overlaps can only be judged afterwards.
inline std::vector<int> take_out_broadcast_reductions(ledger& book) {
  std::vector<int> taken;
  for (int s = book.scopes.size() - 1; s > 0; --s) {
    scope_entry& scope = book.scopes[s];
    if (!scope.is_staged() || scope.repeats() <= tolerated_repeats || !is_needed(book, s)) continue;
    scope.stored = true;
    taken.push_back(s);
  }
  return taken;
}

/// Evaluates those with the statement's own kernel. Returns the memory that holds their results.
inline std::vector<std::shared_ptr<buffer>> store_reductions(statement& run, ledger& book, const launcher& launch,
                                                             const std::vector<int>& taken) {
  std::vector<std::shared_ptr<buffer>> kept;
  for (const int s : taken) {
    const scope_entry& scope = book.scopes[s];
    operand_entry& result = book.operands[scope.first_operand];
    index_t bytes = result.element_bytes;
    for (int v = scope.first_own - 1; v >= 0; --v) {
      result.stride[v] = has_bit(scope.varies, v) ? bytes : 0;
      bytes *= has_bit(scope.varies, v) ? scope.extent[v] : 1;
    }
    for (int t = s + 1; t < book.scopes.size() && result.owner == nullptr; ++t) {
      const scope_entry& twin = book.scopes[t];
      if (twin.value == scope.value && twin.stored && same_extents(twin, scope, 0, scope.first_own))
        result.owner = book.operands[twin.first_operand].owner;
    }
    const bool computed = result.owner != nullptr;
    if (!computed)
      result.owner =
          kept.emplace_back(run.temporary(static_cast<std::size_t>(bytes), scope.name, because::broadcast)).get();
    result.base = result.owner->whole().begin;
    book.measure(result);
    if (!computed) launch(run, book, s, "fills the temporary");
  }
  return kept;
}

inline void launch_outputs(statement& run, ledger& book, const launcher& launch, const char* reason) {
  for (int s = 0; s < book.scopes.size(); ++s) {
    if (book.scopes[s].what != scope_entry::kind::output || launch_of(book, s) != s) continue;
    launch(run, book, s, reason);
    reason = "for outputs of an unrelated shape";
  }
}

/// Lists the memory that the scheduled launch touches, in `book.accesses`, and returns how many entries that takes.
inline std::size_t list_accesses(const ledger& book) {
  std::size_t count = 0;
  for (const operand_entry& operand : book.operands) {
    if (!operand.used) continue;
    const bool write = operand.role != operand_entry::use::read && book.runs(operand.scope);
    count = merge_access(book.accesses, count, {operand.owner, operand.span, write});
  }
  return count;
}

}  // namespace ingot::inline INGOT_ABI::detail
