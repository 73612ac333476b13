// The two kinds of memory that a statement must see to before it runs: one rank's part of a distributed array, and the
// place of a result that the ranks have yet to work out together.
#pragma once

#include "group.hpp"
#include "reserved.hpp"

namespace ingot::inline INGOT_ABI::detail {

class shard;
class deferred;

/// What `buffer::across_ranks` points to. One of the two is null.
struct distribution {
  shard* rows;
  deferred* result;
};

/// It has the addresses of the whole array, so views and gathers keep their meaning. It has memory for its own rows,
/// and for the copies of others that it has fetched. Every rank knows which copies every rank has.
class shard : public reserved_buffer {
 public:
  shard(std::shared_ptr<rank_group> ranks, index_t row_count, index_t bytes_a_row, int place)
      : reserved_buffer(static_cast<std::size_t>(row_count * bytes_a_row), place),
        group(std::move(ranks)),
        rows(row_count),
        row_bytes(bytes_a_row),
        copies_(static_cast<std::size_t>(group->size)) {
    across_ranks = &kind_;
    back_rows(share(group->rank));
  }

  /// Null for other memory.
  static shard* of(const buffer* memory) {
    return memory != nullptr && memory->across_ranks != nullptr ? memory->across_ranks->rows : nullptr;
  }

  std::shared_ptr<rank_group> group;
  index_t rows, row_bytes;

  row_range share(int rank) const { return group->share(rows, rank); }
  void back_rows(row_range some) { back({some.begin * row_bytes, some.end * row_bytes}); }

  /// The rows that hold some addresses.
  row_range rows_at(byte_range addresses) const {
    if (addresses.empty()) return {};
    const index_t start = whole().begin;
    return {(addresses.begin - start) / row_bytes, divide_up(addresses.end - start, row_bytes)};
  }

  message bytes_of(row_range some) {
    return {this, static_cast<char*>(data) + some.begin * row_bytes,
            static_cast<std::size_t>(some.count() * row_bytes)};
  }

  /// The rows of others of which a rank has a copy that is up to date.
  row_set& copies(int rank) { return copies_[static_cast<std::size_t>(rank)]; }

  void outdate(row_range written) {
    for (row_set& held : copies_) held.remove(written);
  }

  /// Called as a statement starts. No statement sees a write through a plain view, or by a graph's launch.
  void outdate_unseen() {
    if (lent_ || recorded_) outdate({0, rows});
    lent_ = !borrower_.expired();
  }

  /// From now on a graph may write the rows.
  void note_recording() { recorded_ = true; }

  /// An owner for plain views, through which the rows may be written for as long as one of them lives.
  std::shared_ptr<buffer> lend() {
    std::shared_ptr<buffer> owner = borrower_.lock();
    if (!owner) owner = {std::make_shared<std::shared_ptr<buffer>>(shared_from_this()), this};
    borrower_ = owner;
    lent_ = true;
    if (device != host_device && is_recording_on(device)) note_recording();
    return owner;
  }

 private:
  distribution kind_{this, nullptr};
  std::vector<row_set> copies_;
  std::weak_ptr<buffer> borrower_;
  bool lent_ = false, recorded_ = false;
};

/// What one statement shares with those that it sets off.
struct collective_run {
  dry_run* dry;
  std::vector<const deferred*> evaluated{};
};

/// An expression holds such a result as a plain leaf, whose owner keeps this alive. So the statement that reads it is
/// an ordinary one.
class deferred {
 public:
  /// The age of such a leaf until `live` changes it. Its own formula tells whether it is out of date.
  static constexpr tick age = always_current - 1;

  explicit deferred(std::shared_ptr<buffer> room) : memory(std::move(room)) { memory->across_ranks = &kind_; }
  deferred(const deferred&) = delete;
  deferred& operator=(const deferred&) = delete;
  virtual ~deferred() { memory->across_ranks = nullptr; }

  /// Fills the memory, with the same bits on every rank.
  virtual void evaluate(collective_run& run, bool live) = 0;

  std::shared_ptr<buffer> memory;

 private:
  distribution kind_{nullptr, this};
};

}  // namespace ingot::inline INGOT_ABI::detail
