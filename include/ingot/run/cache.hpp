// A statement with the signature of an earlier one is not scheduled again. It takes that one's schedule.
#pragma once

#include "compiled.hpp"
#include "signature.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct cached_schedule : schedule {
  std::uint64_t hash = 0;
  table<index_t, 32> words;
  std::atomic<int> users = 0;  // It is not displaced while there are any.

  bool has(const signature& own) const {
    return hash == own.hash && words.size() == own.words.size() &&
           std::memcmp(words.begin(), own.words.begin(), sizeof(index_t) * static_cast<unsigned>(words.size())) == 0;
  }
};

/// One thread's turn at a cache. A thread that meets another there does without.
class cache_turn {
 public:
  explicit cache_turn(launch_cache& cache)
      : cache_(cache), granted_(!cache.busy.exchange(true, std::memory_order_acquire)) {}
  cache_turn(const cache_turn&) = delete;
  cache_turn& operator=(const cache_turn&) = delete;
  ~cache_turn() {
    if (granted_) cache_.busy.store(false, std::memory_order_release);
  }

  struct release {
    void operator()(cached_schedule* used) const { used->users.fetch_sub(1, std::memory_order_release); }
  };
  using loan = std::unique_ptr<cached_schedule, release>;

  /// The schedule that was kept for a signature, if there is one.
  loan find(const signature& own) const {
    cached_schedule* known = granted_ ? place_for(own) : nullptr;
    if (known == nullptr || !known->has(own)) return nullptr;
    known->users.fetch_add(1, std::memory_order_relaxed);
    return loan(known);
  }

  /// A schedule seldom displaces another, so that a loop over ever new shapes spends little here.
  INGOT_COMPACT void keep(const signature& own, const schedule& list) const {
    if (!granted_) return;
    cached_schedule*& made = place_for(own);
    if (made != nullptr && (++cache_.refused % patience != 0 || made->users.load(std::memory_order_acquire) != 0))
      return;
    if (made == nullptr) made = new cached_schedule;
    made->hash = own.hash;
    made->words.truncate(0);  // It matches nothing until it is whole.
    static_cast<schedule&>(*made) = list;
    made->words.assign(own.words.begin(), own.words.size());
  }

 private:
  static constexpr unsigned patience = 7;

  /// The entry with a signature's hash, or else a free place, or else the entry that it would displace.
  cached_schedule*& place_for(const signature& own) const {
    cached_schedule** first = cache_.entries + (own.hash >> (64 - launch_cache::place_bits));
    for (cached_schedule** place = first; place != first + launch_cache::probes; ++place) {
      if (*place == nullptr || (*place)->hash == own.hash) return *place;
    }
    return first[cache_.refused / patience % launch_cache::probes];
  }

  launch_cache& cache_;
  bool granted_;
};

}  // namespace ingot::inline INGOT_ABI::detail
