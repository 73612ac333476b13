// The functions that draw_counter.hpp declares.
#pragma once

#include "../runtime/callers_graph.hpp"
#include "../runtime/seats.hpp"
#include "../runtime/submission.hpp"
#include "draw_counter.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline, gnu::cold]] INGOT_BODY void follow_step(const draw_step& step, operation_context& statement,
                                                         std::uint64_t& number, const std::int64_t*& address) {
  const step_cell& own = step.value;
  if (statement.device == host_device) {
    std::uint64_t value = step.as_recorded;
    if (!step.is_counted || !is_recording()) read_bytes(&value, *own.owner, own.data, sizeof(value));
    number += value * step_stride;
    return;
  }
  if (own.device() == host_device)
    fail<device_error>("random_generator: a draw on the GPU cannot read a step on the host; use a device_array");
  bool in_place = own.device() == statement.device;
  for (const byte_range written : statement.written) in_place = in_place && !written.meets(own.span());
  const step_cell read = in_place ? own : duplicate(own, statement.device);
  if (!in_place) statement.temporaries.push_back(read.owner);
  read.expose(false);
  address = read.data;
}

/// A 0 that exists at once, even during a capture.
[[gnu::cold]] inline step_cell real_cell(int device) {
  const submission queue(device);
  const recording* const capture = this_thread().capture;
  const bool in_callers_graph = capture == nullptr && queue.capturing();
  const outside_capture allowed;
  const std::shared_ptr<timeline> line = in_callers_graph     ? make_timeline(device)
                                         : capture != nullptr ? capture->outer
                                                              : current_queue(device).line;
  const step_cell made = step_cell::over(make_zeroed_buffer(sizeof(std::int64_t), sizeof(std::int64_t), line), {});
  if (in_callers_graph) leave_with_callers_graph<buffer>({made.owner}, *line, queue.stream());
  return made;
}

inline void keep_for_callers_graph(const step_cell& used) {
  const submission queue(used.device());
  if (this_thread().capture == nullptr && queue.capturing())
    leave_with_callers_graph<buffer>({used.owner}, *make_timeline(used.device()), queue.stream());
}

INGOT_BODY draw_counter::draw_counter(bool counts_launches) : counts_launches_(counts_launches) {
  if (counts_launches && is_recording()) restart(nullptr);  // A second run would make it anew.
}

INGOT_BODY draw_counter::draw_counter(const draw_counter& other) : counts_launches_(other.counts_launches_) {
  if (counts_launches_ && is_recording()) other.move_to_device();
  number_ = other.number_;
  recorded_ = other.recorded_;
  if (other.on_device_.owner) restart(&other.on_device_);
}

INGOT_BODY draw_counter& draw_counter::operator=(draw_counter other) noexcept {
  occupy(seat_on_leaving(on_device_.owner.get()), nullptr);
  counts_launches_ = other.counts_launches_;
  number_ = other.number_;
  recorded_ = other.recorded_;
  on_device_ = std::move(other.on_device_);
  return *this;
}

INGOT_BODY void draw_counter::move_to_device() const {
  if (!on_device_.owner) on_device_ = real_cell(current_device());
}

[[gnu::cold]] INGOT_BODY void draw_counter::restart(const step_cell* from) {
  const int device = from != nullptr ? from->device() : current_device();
  const step_cell first = from != nullptr ? *from : real_cell(device);
  on_device_ = real_cell(device);
  copy_contiguous(on_device_, first);
  keep_for_callers_graph(first);
}

[[gnu::noinline, gnu::cold]] INGOT_BODY std::shared_ptr<const draw_step> draw_counter::count_with(const void* kernel) {
  move_to_device();
  const int device = on_device_.device();
  if (is_recording() && device != current_device())
    fail<device_error>("random_generator: it already serves graphs on device ", device, "; give each device its own");
  submission queue(device);
  const bool in_callers_graph = this_thread().capture == nullptr && queue.capturing();
  keep_for_callers_graph(on_device_);
  const auto step = std::make_shared<draw_step>(
      draw_step{in_callers_graph ? real_cell(device) : step_cell::allocate({}, device), recorded_, true});
  recorded_ += one_draw;
  const access uses[] = {{on_device_.owner.get(), on_device_.span(), true},
                         {step->value.owner.get(), step->value.span(), true}};
  void* arguments[] = {static_cast<void*>(&on_device_.data), static_cast<void*>(&step->value.data)};
  queue.run(uses, [&](cudaStream_t stream) {
    const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, stream, nullptr, 0};
    check(cudaLaunchKernelExC(&config, kernel, arguments), "random_generator");
  });
  return step;
}

}  // namespace ingot::inline INGOT_ABI::detail
