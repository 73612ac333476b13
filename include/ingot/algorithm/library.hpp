// What the layers on cuBLAS, cuSOLVER and cuFFT share: operands, workspaces and results.
#pragma once

#include "../runtime/submission.hpp"
#include "job.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether some operands may go to a library that runs only on the GPU.
template <class... X>
constexpr bool for_gpu_library() {
  constexpr bool on_host = (std::is_same_v<place_of<space_of<X>>, host_space> || ...);
  static_assert(!on_host, "Ingot: transforms and solvers are for device arrays; use to_device first");
  return !on_host && detail::check_numbers<value_of<X>...>();
}

template <class... X>
using library_backend = typename backend_in<typename common_space<device_space, space_of<X>...>::type>::type;

/// The job for such operands. With no array among them it runs on the current device.
template <class... X>
using library_job = job<library_backend<X...>>;

/// The type in which a library works on a `T`: double for bool and the integers, and float for the 2-byte types.
template <class T>
using library_t = compute_t<quotient_t<T>>;

/// The legacy stream under the name that the libraries' documents use.
inline cudaStream_t library_stream(cudaStream_t stream) { return stream == cudaStreamLegacy ? nullptr : stream; }

/// Memory aligned as `cudaMalloc` would, which a user's memory resource need not do.
template <class Backend>
void* library_workspace(job<Backend>& work, std::size_t bytes) {
  char* room = work.template temporary<char>(static_cast<index_t>(bytes) + 256);
  return room + -reinterpret_cast<std::uintptr_t>(room) % 256;
}

/// Queues a statement that writes some of a job's memory.
template <class Backend, class T, int N, class E>
void write_elements(job<Backend>&, const strided<T, N>& to, E&& e) {
  ingot::assign(detail::as_view_in<typename Backend::space>(to), std::forward<E>(e));
}

/// A job's own elements as an array: where they are if that is row-major, and otherwise a copy.
template <class Backend, class T, int N>
auto row_major_result(job<Backend>& work, strided<T, N> values) {
  if (values.contiguous()) {
    values.strides = detail::row_major_strides(values.extents);
    return work.finish(std::move(values));
  }
  const auto made = strided<T, N>::allocate(values.extents, work.device());
  detail::write_elements(work, made, detail::as_view_in<typename Backend::space>(values));
  return work.finish(made);
}

template <class Action>
struct cell_action {
  unraveller<3> order;
  Action action;

  INGOT_INLINE void operator()(index_t position) const {
    index_t at[3];
    order.split(position, at);
    action(at[0], at[1], at[2]);
  }
};

/// Calls `action(k, i, j)` for each index of a shape, in any order. Neighbouring threads differ in `j`.
template <class Backend, class Action>
void for_each_cell(job<Backend>& work, const shape<3>& extents, const Action& action) {
  work.for_each(extents.elements(), cell_action<Action>{unraveller<3>(extents), action});
}

}  // namespace ingot::inline INGOT_ABI::detail
