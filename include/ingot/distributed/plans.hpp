// What the ranks must do for a statement, and the cache that spares a repeated one from working that out again.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "../core/table.hpp"
#include "layout.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct compiled_form;

/// Some rows of one of a statement's distributed arrays, which one rank reads and another owns.
struct halo_move {
  int array, from, to;
  row_range rows;
};

/// It holds no address, and does not depend on which copies are up to date.
struct statement_plan {
  std::vector<halo_move> moves;         // Of all the ranks.
  const compiled_form* form = nullptr;  // Null if the formula can store no term.
  std::vector<term_layout> terms;       // Of this rank, in the order in which they are computed.
  std::vector<row_range> indices;       // For each rank, those that it takes along axis 0 of a gathered operand.
};

/// All that a plan depends on.
class statement_key {
 public:
  /// Where two keys can be compared: in one process, or in all that run one program.
  enum class scope : std::uint8_t { process, program };

  explicit statement_key(scope among = scope::process) : among_(among) {}

  void add(index_t word) {
    words.add() = word;
    hash = mix(hash, word);
  }
  void add(const index_t* some, int count) {
    for (int k = 0; k < count; ++k) add(some[k]);
  }

  /// Of a constant of the program. Each process loads that at other pages.
  void add_address(const void* constant) {
    constexpr index_t least_page = 4096;
    const auto address = reinterpret_cast<index_t>(constant);
    add(among_ == scope::process ? address : address % least_page);
  }

  table<index_t, 128> words;
  std::uint64_t hash = 0;

 private:
  scope among_;
};

class plan_cache {
 public:
  index_t plans_made = 0;

  /// The plan that was kept for a key, or else a new one that `fill` fills in.
  std::shared_ptr<const statement_plan> find(const statement_key& key, callback<statement_plan&> fill) {
    const std::lock_guard lock(mutex_);
    const auto known = entries_.find(key.hash);
    if (known != entries_.end() && std::ranges::equal(known->second.words, key.words)) return known->second.plan;
    const auto made = std::make_shared<statement_plan>();
    fill(*made);
    ++plans_made;
    if (entries_.size() == most_entries) entries_.clear();
    entries_[key.hash] = {{key.words.begin(), key.words.end()}, made};
    return made;
  }

 private:
  static constexpr std::size_t most_entries = 1024;

  struct entry {
    std::vector<index_t> words;
    std::shared_ptr<const statement_plan> plan;
  };

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, entry> entries_;
};

}  // namespace ingot::inline INGOT_ABI::detail
