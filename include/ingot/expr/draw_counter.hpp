// The number of a generator's next draw. Once a graph makes draws it is kept on the GPU, where each launch advances it.
#pragma once

#include "../runtime/callers_graph.hpp"
#include "../runtime/seats.hpp"
#include "../storage/operation_context.hpp"
#include "../storage/transfer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// What a step adds to the number of a draw. It is odd, so no two steps agree, and 2^64 over the golden ratio, whose
/// multiples stay furthest apart.
inline constexpr std::uint64_t step_stride = 0x9E3779B97F4A7C15U;

/// The step that adds 1.
inline constexpr std::uint64_t one_draw = 0xF1DE83E19937733DU;
static_assert(step_stride * one_draw == 1);

struct draw_step {
  strided<std::int64_t, 0> value;
  std::uint64_t as_recorded = 0;  // For host code inside the capture that made the draw, which cannot wait.
  bool is_counted = false;        // By a `draw_counter`, rather than given by the user.
};

/// Has a draw that is about to be queued follow a step. A kernel reads it as it runs, and the host reads it now.
[[gnu::noinline, gnu::cold]] inline void follow_step(const draw_step& step, operation_context& statement,
                                                     std::uint64_t& number, const std::int64_t*& address) {
  const strided<std::int64_t, 0>& own = step.value;
  if (statement.device == host_device) {
    std::uint64_t value = step.as_recorded;
    buffer local;
    local.data = &value;
    if (!step.is_counted || !is_recording()) copy_bytes(local, &value, *own.owner, own.data, sizeof(value));
    number += value * step_stride;
    return;
  }
  if (own.device() == host_device)
    fail<device_error>("random_generator: a draw on the GPU cannot read a step on the host; use a device_array");
  bool in_place = own.device() == statement.device;
  for (const byte_range written : statement.written) in_place = in_place && !written.meets(own.span());
  const strided<std::int64_t, 0> read = in_place ? own : duplicate(own, statement.device);
  if (!in_place) statement.temporaries.push_back(read.owner);
  read.expose(false);
  address = read.data;
}

#ifdef __CUDACC__
#pragma GCC visibility push(hidden)
/// A template, so that only a file with a draw has it.
template <class Step>
__global__ void count_draw_kernel(Step* count, Step* own) {
  *own = *count;
  *count += one_draw;
}
#pragma GCC visibility pop
#endif

class draw_counter {
 public:
  /// With no `counts_launches` it stays on the host.
  explicit draw_counter(bool counts_launches) : counts_launches_(counts_launches) {
    if (counts_launches && is_recording()) restart(nullptr);  // A second run would make it anew.
  }

  draw_counter(const draw_counter& other) : counts_launches_(other.counts_launches_) {
    if (counts_launches_ && is_recording()) other.move_to_device();
    number_ = other.number_;
    recorded_ = other.recorded_;
    if (other.on_device_.owner) restart(&other.on_device_);
  }
  draw_counter(draw_counter&&) noexcept = default;
  draw_counter& operator=(draw_counter other) noexcept {
    occupy(seat_on_leaving(on_device_.owner.get()), nullptr);
    counts_launches_ = other.counts_launches_;
    number_ = other.number_;
    recorded_ = other.recorded_;
    on_device_ = std::move(other.on_device_);
    return *this;
  }
  ~draw_counter() = default;

  /// The number of a new draw. If the count is on a device, `step` becomes the part of it that is there.
  template <class Compiler>
  std::uint64_t take(std::shared_ptr<const draw_step>& step) {
    if (!on_device_.owner && !(counts_launches_ && is_recording())) return number_++;
#ifdef __CUDACC__
    step = count_with(reinterpret_cast<const void*>(&count_draw_kernel<unsigned_of_size<sizeof(Compiler) * 8>>));
    return number_;
#else
    static_cast<void>(step);
    fail<device_error>("random_generator: once a capture has met it, its draws need nvcc; move this to a .cu file");
#endif
  }

 private:
  using cell = strided<std::int64_t, 0>;

  /// A 0 that exists at once, even during a capture.
  [[gnu::cold]] static cell real_cell(int device) {
    const submission queue(device);
    const recording* const capture = this_thread().capture;
    const bool in_callers_graph = capture == nullptr && queue.capturing();
    const outside_capture allowed;
    const std::shared_ptr<timeline> line = in_callers_graph     ? make_timeline(device)
                                           : capture != nullptr ? capture->outer
                                                                : current_queue(device).line;
    const cell made = cell::over(make_zeroed_buffer(sizeof(std::int64_t), sizeof(std::int64_t), line), {});
    if (in_callers_graph) leave_with_callers_graph<buffer>({made.owner}, *line, queue.stream());
    return made;
  }

  void move_to_device() const {
    if (!on_device_.owner) on_device_ = real_cell(current_device());
  }

  /// Starts from another count, or from 0, each time that the current stream gets here.
  [[gnu::cold]] void restart(const cell* from) {
    const int device = from != nullptr ? from->device() : current_device();
    const cell first = from != nullptr ? *from : real_cell(device);
    on_device_ = real_cell(device);
    copy_contiguous(on_device_, first);
    keep_for_callers_graph(first);
  }

  static void keep_for_callers_graph(const cell& used) {
    const submission queue(used.device());
    if (this_thread().capture == nullptr && queue.capturing())
      leave_with_callers_graph<buffer>({used.owner}, *make_timeline(used.device()), queue.stream());
  }

  [[gnu::noinline, gnu::cold]] INGOT_LIBRARY_LOCAL std::shared_ptr<const draw_step> count_with(const void* kernel) {
    move_to_device();
    const int device = on_device_.device();
    if (is_recording() && device != current_device())
      fail<device_error>("random_generator: it already serves graphs on device ", device, "; give each device its own");
    submission queue(device);
    const bool in_callers_graph = this_thread().capture == nullptr && queue.capturing();
    keep_for_callers_graph(on_device_);
    const auto step = std::make_shared<draw_step>(
        draw_step{in_callers_graph ? real_cell(device) : cell::allocate({}, device), recorded_, true});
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

  bool counts_launches_;
  std::uint64_t number_ = 0;    // Of the draws before the count moved to a device.
  std::uint64_t recorded_ = 0;  // The count there, if each capture has been launched once.
  mutable cell on_device_;
};

}  // namespace ingot::inline INGOT_ABI::detail
