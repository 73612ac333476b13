// `while_loop`: a loop whose test is an array, and which a capture leaves to the GPU.
#pragma once

#include "../runtime/loop.hpp"
#include "transfer.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

#ifdef __CUDACC__
#pragma GCC visibility push(hidden)
/// A null flag is false. It is a template, so that only a file with a loop has it.
template <class Byte>
__global__ void loop_test_kernel(cudaGraphConditionalHandle condition, const Byte* flag) {
  cudaGraphSetConditional(condition, flag != nullptr && *flag != 0 ? 1 : 0);
}
#pragma GCC visibility pop
#endif

inline namespace INGOT_DETAIL_COMPILER {

template <class Bool, class Body>
void loop_in_graph([[maybe_unused]] const strided<Bool, 0>& flag, [[maybe_unused]] Body& body) {
#ifdef __CUDACC__
  using byte = unsigned_of_size<sizeof(Bool)>;
  const auto test = [&](cudaStream_t stream, cudaGraphConditionalHandle condition, bool goes_on) {
    const void* address = goes_on ? flag.data : nullptr;
    void* arguments[] = {&condition, static_cast<void*>(&address)};
    // Not a dependent launch: it must see all that came before it.
    launch_kernel(reinterpret_cast<const void*>(&loop_test_kernel<byte>), launch_shape{1, 1}, false, arguments, stream);
  };
  detail::record_loop({flag.owner.get(), flag.span(), false}, test, [&] { body(); });
#else
  fail<device_error>("while_loop: a loop on the GPU needs nvcc; move this call to a .cu file");
#endif
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace detail

inline namespace INGOT_DETAIL_COMPILER {

/// Calls `body()` while `flag` is true, testing first. The flag is a bool array, view or expression of rank 0. It is
/// `live`, and each test of one on a device waits for it.
///
/// Inside a capture, a flag on the device makes a loop on the GPU, with no wait. `body` is then called once, and what
/// it queues is repeated as a graph is. It throws `value_error` if the body never writes the flag or is one that
/// `capture` refuses, and `device_error` if it queues what CUDA does not allow in a loop.
template <expression Flag, class Body>
void while_loop(const Flag& flag, Body&& body) {
  using space = detail::space_of<Flag>;
  constexpr bool is_flag = Flag::rank == 0 && std::is_same_v<detail::value_of<Flag>, bool>;
  constexpr bool can_change = !std::is_same_v<space, detail::any_space>;
  static_assert(is_flag, "Ingot: while_loop needs a bool flag of rank 0; compare, and reduce with any or all");
  static_assert(can_change, "Ingot: while_loop's flag must read an array, or nothing could end the loop");
  if constexpr (is_flag && can_change && !detail::stored<Flag>) {
    const auto current = ingot::live(flag);
    detail::array_in<bool, 0, space> value = ingot::eval(current);
    ingot::while_loop(value, [&] {
      body();
      value = current;
    });
  } else if constexpr (is_flag && can_change) {
    if constexpr (detail::on_device_side<Flag>) {
      const auto elements = detail::node_of(flag).ref;
      if (detail::is_recording_on(elements.device())) return detail::loop_in_graph(elements, body);
    }
    while (flag.item()) body();
  }
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI
