// Queues the kernels of a reduction over segments.
#pragma once

#include "kernels/segments.hpp"
#include "queue.hpp"

#ifdef __CUDACC__
namespace ingot::inline INGOT_ABI::detail {

template <class Backend, class... Parameters>
void launch_for_segments(void (*kernel)(Parameters...), index_t blocks, cudaStream_t stream,
                         std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)...};
  Backend::launch(reinterpret_cast<const void*>(kernel), launch_shape{blocks, segment_threads}, false, addresses,
                  stream);
}

template <class Backend, class Values, class Results>
void fold_segments_on_gpu(statement& run, const Values& values, const Results& results, access_list& accesses) {
  using offsets_type = decltype(Results::offsets);
  const offsets_type& offsets = results.offsets;
  segment_plan plan =
      segment_plan::of(offsets.rows, offsets.segments, results.columns, walker_items<typename Values::type>);
  const index_t state_bytes = results.columns * index_t{sizeof(typename Results::state)};
  buffer* room = run.temporary(plan.bytes(state_bytes), offsets.operation, "has segments that may cross blocks");
  if (run.dry != nullptr) {
    run.dry->note_kernel(offsets.operation, " checks its offsets, and shares out the rows and segments", false);
    run.dry->note_kernel(offsets.operation, " over segments", true);
    return run.dry->note_kernel(offsets.operation, " finishes the segments that cross blocks", false);
  }

  plan.place(room->data, state_bytes);
  accesses.add() = {room, room->whole(), true};
  index_fault* fault = run.fault_note();
  queue_in_order(run.device, {accesses.begin(), accesses.end()}, [&](cudaStream_t stream) {
    check(cudaMemsetAsync(plan.spoilt, 0, sizeof(int), stream), "cudaMemsetAsync");
    detail::launch_for_segments<Backend>(cut_path_kernel<offsets_type>,
                                         divide_up(largest(offsets.segments, plan.tiles) + 1, segment_threads), stream,
                                         offsets, plan, fault);
    detail::launch_for_segments<Backend>(fold_tiles_kernel<Values, Results>, plan.parts * plan.groups, stream, values,
                                         results, plan);
    detail::launch_for_segments<Backend>(
        join_parts_kernel<Results>, divide_up(plan.parts * results.columns, segment_threads), stream, results, plan);
  });
}

}  // namespace ingot::inline INGOT_ABI::detail
#endif
