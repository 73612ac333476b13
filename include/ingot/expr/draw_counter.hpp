// The number of a generator's next draw. Once a graph makes draws it is kept on the GPU, where each launch advances it.
#pragma once

#include "../storage/operation_context.hpp"
#include "../storage/transfer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// What a step adds to the number of a draw. It is odd, so no two steps agree, and 2^64 over the golden ratio, whose
/// multiples stay furthest apart.
inline constexpr std::uint64_t step_stride = 0x9E3779B97F4A7C15U;

/// The step that adds 1.
inline constexpr std::uint64_t one_draw = 0xF1DE83E19937733DU;
static_assert(step_stride * one_draw == 1);

using step_cell = strided<std::int64_t, 0>;

struct draw_step {
  step_cell value;
  std::uint64_t as_recorded = 0;  // For host code inside the capture that made the draw, which cannot wait.
  bool is_counted = false;        // By a `draw_counter`, rather than given by the user.
};

/// Has a draw that is about to be queued follow a step. A kernel reads it as it runs, and the host reads it now.
void follow_step(const draw_step& step, operation_context& statement, std::uint64_t& number,
                 const std::int64_t*& address);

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
  explicit draw_counter(bool counts_launches);

  draw_counter(const draw_counter& other);
  draw_counter(draw_counter&&) noexcept = default;
  draw_counter& operator=(draw_counter other) noexcept;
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
  void move_to_device() const;

  /// Starts from another count, or from 0, each time that the current stream gets here.
  void restart(const step_cell* from);

  INGOT_LIBRARY_LOCAL std::shared_ptr<const draw_step> count_with(const void* kernel);

  bool counts_launches_;
  std::uint64_t number_ = 0;    // Of the draws before the count moved to a device.
  std::uint64_t recorded_ = 0;  // The count there, if each capture has been launched once.
  mutable step_cell on_device_;
};

}  // namespace ingot::inline INGOT_ABI::detail
