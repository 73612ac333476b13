// A schedule: the temporaries and launches of a statement, as a value that holds no address and no constant.
//
//   y = x - mean(x, axis<0>) - mean(x, axis<1>, keepdims);        anchors: 0 is x, 1 is y
//
//   temporary 0, which is anchor 2: a row
//   launch 0: the mean down the columns, which reads anchor 0 and writes anchor 2
//   launch 1: the rest, which reads anchors 0 and 2 and writes anchor 1
#pragma once

#include <span>

#include "code.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Where the arrays and operations of one run of a statement lie.
struct references {
  /// An allocation, with the address of the statement's first array in it.
  struct anchor {
    buffer* owner;
    index_t address;
  };

  table<anchor, 16> anchors;           // Those of the temporaries come last.
  table<const index_t*, 32> payloads;  // Of the constants and functions.

  /// The number of an allocation's anchor, or of the next one if it has none.
  int anchor_of(const buffer* owner) const {
    int number = 0;
    while (number < anchors.size() && anchors[number].owner != owner) ++number;
    return number;
  }
};

/// A part of the arguments that may differ between launches with one plan.
struct argument_field {
  int at;
  int source;                // The number of a payload, or -1 for an empty one; or the anchor of an address.
  const lowered_step* step;  // Null for an address.
};

inline void move_address(char* at, index_t distance) {
  index_t address = 0;
  std::memcpy(&address, at, sizeof(address));
  address += distance;
  std::memcpy(at, &address, sizeof(address));
}

/// Each address in it is a distance from an anchor.
struct schedule {
  struct temporary {
    index_t bytes;
    const char *what, *reason;
    int next_launch;  // When it was added.
    int block;        // The first temporary that has its memory,
    index_t room;     // and if that is itself, the size of that.
  };

  struct anchored_access {
    byte_range bytes;
    int anchor;
    bool write;
  };

  struct part {
    int first, count;
  };

  /// With neither a back end nor a call, it is a reader that an algorithm will launch.
  struct launch {
    const backend_calls* backend;
    segment_call call;  // Its one field names its payload, and its one access its results.
    const char* reason;
    part arguments, fields, accesses;
    int stream_anchors[prefetch_plan::most_streams];
    launch_config config;
  };

  table<temporary, 2> temporaries;
  table<launch, 1> launches;
  table<char, 512> arguments;
  table<argument_field, 16> fields;
  table<anchored_access, 4> accesses;

  template <class Entry, int Room>
  static std::span<const Entry> among(const table<Entry, Room>& all, part own) {
    return {all.begin() + own.first, static_cast<std::size_t>(own.count)};
  }
};

/// Gives each temporary the memory of an earlier one that no later launch reads, if there is one: the closest in size.
/// The anchor of the first temporary is `first_anchor`.
INGOT_COMPACT inline void share_memory(schedule& list, int first_anchor) {
  table<int, 16> busy_until;
  busy_until.assign(list.temporaries.size(), -1);
  for (int k = 0; k < list.launches.size(); ++k) {
    for (const schedule::anchored_access& use : schedule::among(list.accesses, list.launches[k].accesses)) {
      if (use.anchor >= first_anchor) busy_until[use.anchor - first_anchor] = k;
    }
  }
  for (int t = 0; t < list.temporaries.size(); ++t) {
    schedule::temporary& own = list.temporaries[t];
    const auto misfit = [&](int block) { return magnitude(list.temporaries[block].room - own.bytes); };
    for (int b = 0; b < t; ++b) {
      const bool is_free = list.temporaries[b].block == b && busy_until[b] < own.next_launch;
      if (is_free && (own.block == t || misfit(b) < misfit(own.block))) own.block = b;
    }
    list.temporaries[own.block].room = largest(list.temporaries[own.block].room, own.bytes);
    busy_until[own.block] = largest(busy_until[own.block], busy_until[t]);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
