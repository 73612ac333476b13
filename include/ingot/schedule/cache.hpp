// A statement with the signature of an earlier one is not planned again. It takes that one's launch, with its own
// addresses and constants.
#pragma once

#include "arguments.hpp"
#include "signature.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Each address in it is a distance from an anchor of its signature.
struct cached_launch {
  struct anchored_access {
    byte_range bytes;
    int anchor;
    bool write;
  };

  std::uint64_t hash;
  table<index_t, 32> words;
  launch_config config;
  table<char, 256> arguments;
  field_list fields;  // Their sources are the signature's anchors and payloads, or -1 for an empty payload.
  table<anchored_access, 4> accesses;
  int stream_anchors[prefetch_plan::most_streams];

  bool has(const signature& own) const {
    return hash == own.hash && words.size() == own.words.size() &&
           std::memcmp(words.begin(), own.words.begin(), sizeof(index_t) * static_cast<unsigned>(words.size())) == 0;
  }
};

/// One thread's use of a cache. A thread that meets another there does without.
class cache_turn {
 public:
  explicit cache_turn(launch_cache& cache)
      : cache_(cache), granted_(!cache.busy.exchange(true, std::memory_order_acquire)) {}
  cache_turn(const cache_turn&) = delete;
  cache_turn& operator=(const cache_turn&) = delete;
  ~cache_turn() {
    if (granted_) cache_.busy.store(false, std::memory_order_release);
  }

  /// Writes out the launch that was kept for a signature, if there is one.
  bool find(const signature& own, statement& run, launch_config& config, char* arguments, access_list& accesses) const {
    const cached_launch* known = granted_ ? place_for(own) : nullptr;
    if (known == nullptr || !known->has(own)) return false;
    config = known->config;
    std::memcpy(arguments, known->arguments.begin(), static_cast<std::size_t>(known->arguments.size()));
    for (const argument_field& field : known->fields) {
      if (field.step != nullptr) {
        write_payload(run, field, field.source < 0 ? nullptr : own.payloads[field.source], arguments);
      } else {
        move_address(arguments + field.at, own.anchors[field.source].address);
      }
    }
    for (const cached_launch::anchored_access& use : known->accesses) {
      const signature::anchor at = own.anchors[use.anchor];
      accesses.add() = {at.owner, {at.address + use.bytes.begin, at.address + use.bytes.end}, use.write};
    }
    for (int s = 0; s < config.ahead.count; ++s)
      config.ahead.streams[s].begin += own.anchors[known->stream_anchors[s]].address;
    return true;
  }

  /// A launch seldom displaces another, so that a loop over ever new shapes spends little here.
  INGOT_COMPACT void keep(const signature& own, const value_graph& values, const statement_tables& tables,
                          const launch_config& config, std::span<const char> arguments, const field_list& fields,
                          const access_list& accesses) const {
    if (!granted_) return;
    cached_launch*& made = place_for(own);
    if (made != nullptr && ++cache_.refused % patience != 0) return;
    if (made == nullptr) made = new cached_launch;
    made->hash = own.hash;
    made->words.truncate(0);  // It matches nothing until it is whole.

    made->config = config;
    made->arguments.assign(arguments.data(), static_cast<int>(arguments.size()));
    made->fields = fields;
    for (argument_field& field : made->fields) {
      if (field.step != nullptr) {
        const index_t* payload = values[field.source].payload;
        field.source = own.payloads.size() - 1;
        while (field.source >= 0 && own.payloads[field.source] != payload) --field.source;
        INGOT_ASSERT(field.source >= 0 || field.step->facts->words <= field.step->facts->rank);
      } else {
        field.source = own.anchor_of(tables.operands[field.source].owner);
        move_address(&made->arguments[field.at], -own.anchors[field.source].address);
      }
    }
    made->accesses.truncate(0);
    for (const access& use : accesses) {
      const int anchor = own.anchor_of(use.memory);
      const index_t address = own.anchors[anchor].address;
      made->accesses.add() = {{use.bytes.begin - address, use.bytes.end - address}, anchor, use.write};
    }
    for (int s = 0; s < config.ahead.count; ++s) {
      index_t& begin = made->config.ahead.streams[s].begin;
      const access* use = accesses.begin();
      for (; !use->bytes.meets({begin, begin + 1}); ++use) INGOT_ASSERT(use + 1 != accesses.end());
      made->stream_anchors[s] = own.anchor_of(use->memory);
      begin -= own.anchors[made->stream_anchors[s]].address;
    }
    made->words.assign(own.words.begin(), own.words.size());
  }

 private:
  static constexpr unsigned patience = 7;

  /// The entry with a signature's hash, or else a free place, or else the entry that it would displace.
  cached_launch*& place_for(const signature& own) const {
    cached_launch** first = cache_.entries + (own.hash >> (64 - launch_cache::place_bits));
    for (cached_launch** place = first; place != first + launch_cache::probes; ++place) {
      if (*place == nullptr || (*place)->hash == own.hash) return *place;
    }
    return first[cache_.refused / patience % launch_cache::probes];
  }

  static void move_address(char* at, index_t distance) {
    index_t address = 0;
    std::memcpy(&address, at, sizeof(address));
    address += distance;
    std::memcpy(at, &address, sizeof(address));
  }

  launch_cache& cache_;
  bool granted_;
};

}  // namespace ingot::inline INGOT_ABI::detail
