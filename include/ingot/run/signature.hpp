// All that a statement's schedule depends on, beside its type. Constants, the state of functions, and where its
// allocations lie are left out, so a loop keeps its signature while those change.
#pragma once

#include "../graph/values.hpp"
#include "../schedule/schedule.hpp"

namespace ingot::inline INGOT_ABI::detail {

class signature : public references {
 public:
  table<index_t, 256> words;
  std::uint64_t hash = 0;

  /// Adds a formula in which no value can repeat.
  // NOLINTNEXTLINE(misc-no-recursion)
  [[gnu::noinline]] void add_tape(const index_t* at) {
    for (int unread = 1; unread > 0; --unread) {
      const auto* step = reinterpret_cast<const step_facts*>(*at++);  // NOLINT(performance-no-int-to-ptr)
      if (step == nullptr) {
        add_tape(reinterpret_cast<const index_t*>(*at++));  // NOLINT(performance-no-int-to-ptr)
      } else if (unread += step->arity; step->words != 0) {
        add_payload(*step, at);
        at += step->words;
      }
    }
  }

  /// Adds formulas whose plan also depends on which of their values are equal.
  INGOT_COMPACT void add_values(const value_graph& values, const table<int, 8>& roots) {
    for (int v = 0; v < values.size(); ++v) {
      const step_facts* step = values[v].step;
      add(reinterpret_cast<index_t>(step));
      if (step == nullptr) continue;
      for (int k = 0; k < step->arity; ++k) add(values.arg(v, k));
      if (step->words != 0) add_payload(*step, values[v].payload);
    }
    for (const int root : roots) add(root);
  }

  /// Adds the destinations and the device.
  void finish(const compiled_formula& code, const destination* to, int device) {
    code.for_each_destination(to, [&](const destination& own, int rank, int) {
      add_array(own.owner, reinterpret_cast<index_t>(own.data), own.extents, own.strides, rank);
      if (device == host_device) add(index_t{own.expendable});
      for (int a = 0; a < rank && own.origin != nullptr; ++a) add(own.origin[a]);
    });
    // Allocations never overlap, but the caller's memory may overlap anything.
    for (int k = 0; k < anchors.size() && borrows_; ++k) add(anchors[k].address);
    add(code.backend->capacity(device, code.reduces) * 2 * max_devices + device);
  }

 private:
  void add(index_t word) {
    words.add() = word;
    hash = mix(hash, word);
  }

  void add_payload(const step_facts& step, const index_t* payload) {
    if (step.kind == step_kind::leaf) {
      auto* owner = reinterpret_cast<buffer*>(payload[0]);  // NOLINT(performance-no-int-to-ptr)
      return add_array(owner, payload[1], payload + 2, payload + 2 + step.rank, step.rank);
    }
    // Extents, origins and steps come before any function.
    const int count = step.kind == step_kind::constant || step.kind == step_kind::apply ? 0
                      : step.kind >= step_kind::segments                                ? step.rank
                                                                                        : step.words;
    for (int k = 0; k < count; ++k) add(payload[k]);
    if (count != step.words) payloads.add() = payload;
  }

  [[gnu::noinline]] void add_array(buffer* owner, index_t address, const index_t* extents, const index_t* strides,
                                   int rank) {
    const int number = anchor_of(owner);
    const bool first = number == anchors.size();
    if (first) {
      anchors.add() = {owner, address};
      borrows_ = borrows_ || owner == nullptr || owner->data == nullptr;
    }
    index_t* out = &words[words.extend(2 + 2 * rank)];
    out[0] = number;
    out[1] = first ? address & (planned_alignment - 1) : address - anchors[number].address;
    std::uint64_t mixed = mix(hash + static_cast<unsigned>(number), out[1]);
    for (int a = 0; a < rank; ++a) mixed = mix(mix(mixed, out[2 + a] = extents[a]), out[2 + rank + a] = strides[a]);
    hash = mixed;
  }

  bool borrows_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail
