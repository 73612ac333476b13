// A schedule in the making. Nothing is allocated and nothing runs: its temporaries lie at addresses that are nobody's.
#pragma once

#include "../graph/bounds.hpp"
#include "place.hpp"
#include "schedule.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Elements in row-major order, or a window of them.
struct dense_array {
  int rank, element_bytes;
  buffer* owner;
  index_t address;  // Of the element at 0, which a window may not have.
  index_t extents[max_rank], strides[max_rank];

  array_layout layout() const { return {rank, extents, strides, element_bytes, owner, address, owner->whole()}; }
  destination as_destination(const index_t* origin = nullptr) const {
    return {owner, owner->data, extents, strides, element_bytes, false, origin};
  }

  void lay_out(int axes, const index_t* own) {
    rank = axes;
    index_t dense = 1;
    for (int a = rank - 1; a >= 0; dense *= largest<index_t>(own[a--], 1)) extents[a] = own[a], strides[a] = dense;
  }
};

struct scheduler {
  /// A value that is read from memory: a stored term, a reduction that is materialised, or the copy of a leaf.
  struct known_value {
    int value;
    dense_array array;
  };

  scheduler(schedule& list, references& own, int place, launch_listener* told)
      : out(list), known(own), device(place), listener(told), first_anchor(own.anchors.size()) {}
  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  ~scheduler() { known.anchors.truncate(first_anchor); }

  schedule& out;
  references& known;
  int device;
  launch_listener* listener;
  int first_anchor;  // Of its temporaries.

  // What is wanted.
  const compiled_formula* formula = nullptr;
  value_graph* values = nullptr;
  const int* roots = nullptr;
  const destination* destinations = nullptr;

  table<known_value, 2> in_memory;

  const dense_array* find(int value) const {
    for (const known_value& own : in_memory) {
      if (own.value == value) return &own.array;
    }
    return nullptr;
  }

  /// They are found when first wanted, which most statements never do.
  INGOT_COMPACT const value_bounds& bounds() {
    if (bounds_.is_known()) return bounds_;
    int last = 0;
    for (int o = 0; o < formula->output_count; ++o) last = largest(last, roots[o]);
    bounds_.measure(*values, last + 1);
    formula->for_each_destination(destinations, [&](const destination& to, int rank, int output) {
      bounds_.need(roots[output], rank, to.origin, to.extents);
    });
    bounds_.spread(*values);
    return bounds_;
  }

  INGOT_COMPACT buffer* add_temporary(index_t bytes, const char* what, const char* reason) {
    const int number = out.temporaries.size();
    out.temporaries.add() = {bytes, what, reason, out.launches.size(), number, bytes};
    buffer& made = *stand_ins_.emplace_back(borrow_buffer(device, nullptr));
    made.data = reinterpret_cast<void*>(next_address_);  // NOLINT(performance-no-int-to-ptr)
    made.bytes = static_cast<std::size_t>(bytes);
    known.anchors.add() = {&made, next_address_};
    next_address_ += (bytes / planned_alignment + 2) * planned_alignment;
    return &made;
  }

  INGOT_COMPACT dense_array add_array(int rank, const index_t* extents, int element_bytes, const char* what,
                                      const char* reason) {
    double size = element_bytes;
    index_t bytes = element_bytes;
    for (int a = 0; a < rank; ++a) size *= static_cast<double>(extents[a]);
    if (size > most_bytes) fail<out_of_memory>("out of memory: ", what, " ", reason, ", and has over 2^56 bytes");
    for (int a = 0; a < rank; ++a) bytes *= size == 0 ? 0 : extents[a];
    buffer* memory = add_temporary(bytes, what, reason);
    dense_array made{rank, element_bytes, memory, memory->whole().begin, {}, {}};
    made.lay_out(rank, extents);
    return made;
  }

  /// Gives a value a temporary for the elements that are needed, which `fill(destination)` must write.
  INGOT_COMPACT void store(int value, const char* reason, callback<const destination&> fill) {
    const value_box box = bounds()[value];
    const step_facts& step = *(*values)[value].step;
    INGOT_ASSERT(box.is_needed && step.element_bytes != 0);
    index_t window[max_rank];
    for (int a = 0; a < box.rank; ++a) window[a] = box.end[a] - box.begin[a];
    dense_array array =
        add_array(box.rank, window, step.element_bytes, step.name != nullptr ? step.name : "a term", reason);
    fill(array.as_destination(box.begin));
    for (int a = 0; a < box.rank; ++a) {
      array.address -= box.begin[a] * array.strides[a] * array.element_bytes;
      array.extents[a] = box.extents[a];
    }
    in_memory.add() = {value, array};
  }

  /// Starts a launch, to which its arguments and fields are then added.
  INGOT_COMPACT schedule::launch& add_launch(const char* reason, const access_list& accesses) {
    schedule::launch& made = out.launches.add() = {nullptr,
                                                   nullptr,
                                                   reason,
                                                   {out.arguments.size(), 0},
                                                   {out.fields.size(), 0},
                                                   {out.accesses.size(), accesses.size()},
                                                   {},
                                                   {}};
    for (const access& use : accesses) {
      const int anchor = known.anchor_of(use.memory);
      const index_t address = known.anchors[anchor].address;
      out.accesses.add() = {{use.bytes.begin - address, use.bytes.end - address}, anchor, use.write};
    }
    return made;
  }

  /// Has the last launch take the constant or the operation of a value.
  void add_payload(int at, int value, const lowered_step* step) {
    const value_graph::value& own = (*values)[value];
    int number = known.payloads.size() - 1;
    while (number >= 0 && known.payloads[number] != own.on_tape) --number;
    INGOT_ASSERT(number >= 0 || own.step->words <= own.step->rank);
    add_field({at, number, step});
  }

  /// Returns the distance of an address in the last launch's arguments from its anchor.
  index_t add_address(int at, const buffer* owner, index_t address) {
    const int anchor = known.anchor_of(owner);
    add_field({at, anchor, nullptr});
    return address - known.anchors[anchor].address;
  }

 private:
  static constexpr double most_bytes = 0x1p56;

  void add_field(const argument_field& field) {
    out.fields.add() = field;
    ++out.launches[out.launches.size() - 1].fields.count;
  }

  value_bounds bounds_;
  std::vector<std::shared_ptr<buffer>> stand_ins_;
  index_t next_address_ = index_t{1} << 61;
};

}  // namespace ingot::inline INGOT_ABI::detail
