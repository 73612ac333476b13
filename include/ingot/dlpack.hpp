// Exchange with PyTorch, CuPy, JAX and NumPy through DLPack 1.x, with no copy. The caller provides <dlpack/dlpack.h>.
#pragma once

#include "ingot.hpp"  // First, for its message about C++20.

#include "interop/dlpack_tensor.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Managed, class X>
Managed* share([[maybe_unused]] X& x, [[maybe_unused]] bool any_stream = false) {
  static_assert(stored<X>, "Ingot: a lazy expression has no memory to share; pass eval(e)");
  if constexpr (stored<X>) {
    constexpr bool writable = !std::is_const_v<element_of<X&>>;
    static_assert(writable || std::is_same_v<Managed, DLManagedTensorVersioned>,
                  "Ingot: an unversioned tensor cannot say that it is read-only; pass writable elements or a copy");
    const auto elements = detail::node_of(x).ref;
    elements.expose(writable);
    if (elements.owner) report_doubts(*elements.owner);
    DLDevice device{kDLCPU, 0};
    if constexpr (on_device_side<X>) device = {kDLCUDA, elements.owner ? elements.device() : current_device()};
    return detail::export_tensor<Managed>(elements, device, writable, any_stream);
  } else {
    return nullptr;
  }
}

template <class Managed, class X>
Managed* share_with(X& x, cudaStream_t consumer) {
  if (reinterpret_cast<std::intptr_t>(consumer) == -1) return detail::share<Managed>(x, true);
  int device = host_device;
  detail::find_device(internals::node(x), device);
  const device_guard on(device == host_device ? current_device() : device);
  event ready;  // The guard alone would order an array, but not wrapped memory.
  ready.record();
  ready.wait(consumer);
  const stream_guard use(consumer);
  return detail::share<Managed>(x);
}

}  // namespace detail

/// A tensor over the elements of an array or view, which it keeps alive until the receiver has called its deleter and
/// the work queued by then has run. It is read-only if they are const, and ready for work on the current stream, as
/// `data()` is.
template <expression X>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(X&& x) {
  return detail::share<DLManagedTensorVersioned>(x);
}

/// The same, and `consumer` waits for the current stream, as Python's `__dlpack__(stream=...)` asks. The host does not.
/// A `consumer` of -1 waits for nothing.
template <expression X>
  requires detail::on_device_side<X>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(X&& x, cudaStream_t consumer) {
  return detail::share_with<DLManagedTensorVersioned>(x, consumer);
}

/// The same two in DLPack's older form, which is the one that JAX takes. It has no flags, so the elements cannot be
/// const.
template <expression X>
[[nodiscard]] DLManagedTensor* to_dlpack_unversioned(X&& x) {
  return detail::share<DLManagedTensor>(x);
}
template <expression X>
  requires detail::on_device_side<X>
[[nodiscard]] DLManagedTensor* to_dlpack_unversioned(X&& x, cudaStream_t consumer) {
  return detail::share_with<DLManagedTensor>(x, consumer);
}

/// A view of a tensor in device or managed memory. Its deleter runs when the last view or expression of it is gone, or
/// if work on it is then still queued, at the first wait or exchange of a tensor after that work. The producer orders
/// its own work before the current stream. `T` must be const if the tensor is read-only. Throws `value_error`,
/// `shape_error` or `device_error` for another type, rank or place; the tensor is then still the caller's.
template <class T, int N>
[[nodiscard]] device_view<T, N> from_dlpack(DLManagedTensorVersioned* tensor) {
  return detail::import_tensor<T, N, device_space>("from_dlpack", tensor);
}

/// The same for a tensor in host or managed memory.
template <class T, int N>
[[nodiscard]] host_view<T, N> from_dlpack_host(DLManagedTensorVersioned* tensor) {
  return detail::import_tensor<T, N, host_space>("from_dlpack_host", tensor);
}

/// `from_dlpack` and `from_dlpack_host` for DLPack's older form, which is the one that JAX gives. It cannot say that it
/// is read-only, so make `T` const unless the producer allows writes.
template <class T, int N, std::same_as<DLManagedTensor> Unversioned>
[[nodiscard]] device_view<T, N> from_dlpack(Unversioned* tensor) {
  return detail::import_tensor<T, N, device_space>("from_dlpack", tensor);
}
template <class T, int N, std::same_as<DLManagedTensor> Unversioned>
[[nodiscard]] host_view<T, N> from_dlpack_host(Unversioned* tensor) {
  return detail::import_tensor<T, N, host_space>("from_dlpack_host", tensor);
}

}  // namespace ingot::inline INGOT_ABI
