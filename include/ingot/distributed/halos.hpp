// Brings each rank the rows that it is about to read. Every rank works out every rank's needs, so none sends a request.
#pragma once

#include "needs.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A rank may fetch this much of an array, or a share of it if that is more. Anything larger is a gather in disguise.
inline constexpr index_t free_fetch_bytes = index_t{64} << 20;

class halo_exchange {
 public:
  /// `wanted` adds the boxes that a rank computes. Throws `distribution_error` if one would fetch too much.
  halo_exchange(distributed_values& values, callback<int, row_needs&> wanted)
      : values_(values), group_(*values.group()) {
    for (int rank = 0; rank < group_.size; ++rank) {
      row_needs needs(values);
      wanted(rank, needs);
      needs.add_folds();
      for (int k = 0; k < values.shards.size(); ++k) plan(k, rank, needs.rows(k));
    }
  }

  void run(int device) {
    if (moves_.empty()) return;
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
    for (const move& one : moves_) values_.shards[one.array]->copies(one.to).add(one.rows);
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
  struct move {
    int array, from, to;
    row_range rows;
  };

  void plan(int k, int rank, row_set missing) {
    shard& array = *values_.shards[k];
    missing.remove(array.share(rank));
    const index_t bytes = missing.count() * array.row_bytes;
    if (bytes > largest(free_fetch_bytes, array.share(0).count() * array.row_bytes)) {
      fail<distribution_error>("rank ", rank, " would fetch ", missing.count(), " of the ", array.rows,
                               " rows of a distributed array, or ", bytes,
                               " bytes. Write replicated(e) if every rank needs all of e, use transposed(u) to "
                               "exchange axes, or store a reduction or scan before it is rolled or padded");
    }
    missing.remove(array.copies(rank));
    for (row_range left : missing) {
      while (!left.empty()) {
        const int owner = group_.owner(array.rows, left.begin);
        moves_.push_back({k, owner, rank, left.within(array.share(owner))});
        left.begin = moves_.back().rows.end;
      }
    }
  }

  std::uint64_t fingerprint() const {
    std::uint64_t hash = 0;
    for (const auto& [k, from, to, rows] : moves_) {
      for (const index_t word : {index_t{k}, values_.shards[k]->row_bytes, index_t{to}, rows.begin, rows.end})
        hash = mix(hash, word);
    }
    return hash;
  }

  distributed_values& values_;
  rank_group& group_;
  std::vector<move> moves_;
};

/// Works out the results that a formula takes from all the ranks. Each is worked out once in a statement.
inline void evaluate_results(const distributed_values& values, collective_run& run) {
  for (const auto [result, live] : values.results) {
    if (std::ranges::find(run.evaluated, result) != run.evaluated.end()) continue;
    result->evaluate(run, live);
    run.evaluated.push_back(result);
  }
}

/// Fetches the rows that are stale or were never there.
inline void fetch_halos(distributed_values& values, const collective_run& run, int device,
                        callback<int, row_needs&> wanted) {
  if (values.group() == nullptr || values.group()->size == 1) return;
  const bool recording = device != host_device && is_recording_on(device);
  for (shard* array : values.shards) {
    if (recording && run.dry == nullptr) array->note_recording();
    array->outdate_unseen();
  }
  halo_exchange exchange(values, wanted);
  run.dry != nullptr ? exchange.explain(run.dry->told) : exchange.run(device);
}

}  // namespace ingot::inline INGOT_ABI::detail
