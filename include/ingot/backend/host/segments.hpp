// Reductions over segments, in plain loops.
#pragma once

#include "../../eval/segments.hpp"
#include "launch.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Throws `index_error` for the first bad offset, before it reads any value.
template <class Values, class Results>
void fold_segments_on_host(statement& run, const Values& values, const Results& results, const access_list& accesses) {
  const auto& offsets = results.offsets;
  if (run.dry != nullptr) return run.dry->note_kernel(offsets.operation, " over segments, on the host", true);
  wait_for_operands(accesses);
  for (index_t place = 0; place <= offsets.segments; ++place) {
    const bad_offset found = offsets.check(place);
    if (found.what != bad_offset::kind::none) run.host_fault.offsets.raise(found);
    run.host_fault.report();
  }

  constexpr index_t most_columns = 32;
  for (index_t first = 0; first < results.columns; first += most_columns) {
    const index_t count = smallest(most_columns, results.columns - first);
    typename Values::point columns[most_columns]{};
    typename Results::state states[most_columns]{};
    for (index_t c = 0; c < count; ++c) columns[c] = values.column_at(first + c);
    for (index_t segment = 0, row = offsets(0); segment < offsets.segments; ++segment) {
      for (index_t c = 0; c < count; ++c) states[c] = results.reducer.identity();
      for (const index_t end = offsets(segment + 1); row < end; ++row) {
        for (index_t c = 0; c < count; ++c) detail::accumulate_one(results.reducer, states[c], values(columns[c], row));
      }
      for (index_t c = 0; c < count; ++c) results.finish(segment, first + c, states[c]);
    }
  }
  run.host_fault.report();
}

}  // namespace ingot::inline INGOT_ABI::detail
