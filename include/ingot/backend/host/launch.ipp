// Running a planned launch on the host.
#pragma once

#include "../../runtime/pinned.hpp"
#include "launch.hpp"

namespace ingot::inline INGOT_ABI::detail {

INGOT_BODY void wait_for_operands(const access_list& accesses) {
  for (const access& use : accesses) {
    if (use.memory->ordered) wait_for_host_access(*use.memory, use.bytes, use.write);
  }
}

/// Room for some contexts of a routine.
class host_contexts {
 public:
  host_contexts(const host_routine& routine, index_t count) : bytes_(static_cast<index_t>(routine.context_bytes)) {
    if (count * bytes_ > index_t{sizeof(room_)})
      larger_ = allocate(static_cast<std::size_t>(count * bytes_), host_device);
  }

  void* operator[](index_t k) { return (larger_ ? static_cast<char*>(larger_->data) : room_) + k * bytes_; }

 private:
  index_t bytes_;
  std::shared_ptr<buffer> larger_;
  alignas(64) char room_[64 << 10];
};

/// Each task takes whole groups through all the stages.
inline void run_whole_groups(const host_routine& routine, const host_layout& layout, const char* arguments,
                             index_t task) {
  host_contexts group(routine, layout.group);
  const auto [begin, end] = step_range::of(layout.groups(), task, layout.tasks);
  for (index_t number = begin; number < end; ++number) {
    const int count = layout.size_of_group(number);
    for (int k = 0; k < count; ++k) routine.open(arguments, group[k], number * layout.group + k, layout);
    for (int stage = 0; stage < routine.stages; ++stage) {
      routine.sweep(arguments, stage, group[0], count, 0, 1);
      for (int k = 0; k < count; ++k) routine.conclude(arguments, stage, group[k], 1, 0);
    }
  }
}

/// Each task takes one part of a group's passes, and all meet after each stage.
inline void run_in_parts(const host_routine& routine, const host_layout& layout, const char* arguments,
                         task_runner* run_tasks) {
  const index_t vectors = layout.outer_vectors;
  host_contexts all(routine, layout.parts * vectors);
  for (index_t k = 0; k < layout.parts * vectors; ++k) routine.open(arguments, all[k], k % vectors, layout);
  for (int stage = 0; stage < routine.stages; ++stage) {
    run_tasks(layout.groups() * layout.parts, [&](index_t task) {
      const index_t part = task / layout.groups(), group = task % layout.groups();
      routine.sweep(arguments, stage, all[part * vectors + group * layout.group], layout.size_of_group(group), part,
                    layout.parts);
    });
    for (index_t k = 0; k < vectors; ++k) routine.conclude(arguments, stage, all[k], layout.parts, vectors);
  }
}

INGOT_BODY void run_on_host(const launch_config& config, const char* arguments, task_runner* run_tasks) {
  const auto& routine = *static_cast<const host_routine*>(config.function);
  const host_layout& layout = config.on_host;
  if (layout.parts > 1) return run_in_parts(routine, layout, arguments, run_tasks);
  const auto run = [&](index_t task) {
    config.staged ? run_whole_groups(routine, layout, arguments, task) : routine.map(arguments, task, layout);
  };
  layout.tasks == 1 ? run(0) : run_tasks(layout.tasks, run);
}

}  // namespace ingot::inline INGOT_ABI::detail
