// Brings each rank the rows that it is about to read. Every rank works out every rank's needs, so none sends a request.
#pragma once

#include "values.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A rank may fetch this much of an array, or a share of it if that is more. Anything larger is a gather in disguise.
inline constexpr index_t free_fetch_bytes = index_t{64} << 20;

/// Adds the moves that give a rank some rows of the `k`th of the shards. Throws `distribution_error` for too many.
inline void plan_moves(std::vector<halo_move>& moves, const distributed_values& values, int k, int rank, row_set rows) {
  const shard& array = *values.shards[k];
  rows.remove(array.share(rank));
  const index_t bytes = rows.count() * array.row_bytes;
  if (bytes > largest(free_fetch_bytes, array.share(0).count() * array.row_bytes)) {
    fail<distribution_error>("rank ", rank, " would fetch ", rows.count(), " of the ", array.rows,
                             " rows of a distributed array, or ", bytes,
                             " bytes. Write replicated(e) if every rank needs all of e, use transposed(u) to "
                             "exchange axes, or store a reduction or scan before it is rolled or padded");
  }
  for (row_range left : rows) {
    while (!left.empty()) {
      const int owner = array.group->owner(array.rows, left.begin);
      moves.push_back({k, owner, rank, left.within(array.share(owner))});
      left.begin = moves.back().rows.end;
    }
  }
}

/// Those of some moves whose rows are stale, or were never there.
class halo_exchange {
 public:
  halo_exchange(const distributed_values& values, const std::vector<halo_move>& wanted)
      : values_(values), group_(*values.group()) {
    for (const halo_move& one : wanted) {
      values.shards[one.array]->copies(one.to).for_each_gap(
          one.rows, [&](row_range stale) { moves_.add() = {one.array, one.from, one.to, stale}; });
    }
  }

  void run(int device) {
    if (moves_.size() == 0) return;
    std::vector<parcel> parcels;
    group_.together("a distributed statement", text("a distributed statement (", fingerprint(), ")"), device, [&] {
      for (const auto& [k, from, to, rows] : moves_) {
        shard& array = *values_.shards[k];
        if (to == group_.rank) array.back_rows(rows);
        if (to == group_.rank || from == group_.rank)
          parcels.push_back({array.bytes_of(rows), to == group_.rank ? from : to, to == group_.rank});
      }
    });
    group_.trade("a distributed statement", parcels);
    for (const halo_move& one : moves_) values_.shards[one.array]->copies(one.to).add(one.rows);
  }

  /// Tells of what this rank would receive.
  void explain(explanation& told) const {
    for (const auto& [k, from, to, rows] : moves_) {
      if (to != group_.rank) continue;
      const std::size_t bytes = values_.shards[k]->bytes_of(rows).bytes;
      told.fetched_bytes += bytes;
      told.steps += text("fetch: rows ", rows.begin, ":", rows.end, " of distributed array ", k, " from rank ", from,
                         ", ", bytes, " bytes\n");
    }
  }

 private:
  std::uint64_t fingerprint() const {
    std::uint64_t hash = 0;
    for (const auto& [k, from, to, rows] : moves_) {
      for (const index_t word : {index_t{k}, values_.shards[k]->row_bytes, index_t{to}, rows.begin, rows.end})
        hash = mix(hash, word);
    }
    return hash;
  }

  const distributed_values& values_;
  rank_group& group_;
  table<halo_move, 32> moves_;
};

inline void fetch_halos(const distributed_values& values, const std::vector<halo_move>& moves, dry_run* dry,
                        int device) {
  const bool recording = device != host_device && is_recording_on(device);
  for (shard* array : values.shards) {
    if (recording && dry == nullptr) array->note_recording();
    array->outdate_unseen();
  }
  halo_exchange exchange(values, moves);
  dry != nullptr ? exchange.explain(dry->told) : exchange.run(device);
}

}  // namespace ingot::inline INGOT_ABI::detail
