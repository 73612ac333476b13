// Moving values between the host and the devices.
#pragma once

#include <vector>

#include "eval.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class E>
inline constexpr bool on_device_side = std::is_same_v<place_of<space_of<E>>, device_space>;

template <class Space, class T, int N>
basic_view<T, N, Space> as_view_in(const strided<T, N>& elements) {
  return internals::make<basic_view<T, N, Space>>(leaf_node<T, N, Space>{elements});
}

inline namespace INGOT_DETAIL_COMPILER {

/// Writes one array or view to another with a kernel on a device, which can also address page-locked memory.
template <class T, int N, class U, int M>
void copy_by_kernel([[maybe_unused]] int device, [[maybe_unused]] const strided<T, N>& to,
                    [[maybe_unused]] const strided<U, M>& from) {
#ifdef __CUDACC__
  const auto source = detail::tape_of(leaf_node<U, M, device_space>(from));
  const index_t* words = source.words;
  const destination written = destination::of(to);
  using backend = typename backend_in<device_space>::type;
  run_compiled(detail::compiled_for<backend, graph_of_step<leaf_step<U, M>>, store_step<N, 0, T>>(), device, nullptr,
               &words, &written);
#else
  fail<value_error>(
      "copy: without nvcc, device views must be contiguous, apart, and of one shape and type; move this call to a .cu "
      "file");
#endif
}

/// The values of an operand in row-major order, where it lives or else on the host. Contiguous elements are not copied.
template <class E>
strided<value_of<E>, rank_of<E>> dense(E&& e) {
  using result = strided<value_of<E>, rank_of<E>>;
  if constexpr (stored<E>) {
    const result elements = detail::node_of(e).ref;
    if (elements.contiguous()) return elements;
  }
  if constexpr (stored<E> && on_device_side<E>) {
    const result made = result::allocate(e.shape(), e.device());
    if constexpr (!owning<E> && rank_of<E> > 0) detail::copy_by_kernel(e.device(), made, internals::ref(e));
    return made;
  } else if constexpr (owning<E>) {
    return {};
  } else {
    array_in<value_of<E>, rank_of<E>, std::conditional_t<on_device_side<E>, device_space, host_space>> made(
        std::forward<E>(e));
    return internals::ref(made);
  }
}

/// The values of an operand in row-major order, in new memory on a device or, for `host_device`, on the host.
template <class E>
strided<value_of<E>, rank_of<E>> dense_copy(E&& e, int device) {
  bool fresh = true;
  if constexpr (stored<E>) fresh = !e.contiguous();
  const auto values = detail::dense(std::forward<E>(e));
  return fresh && values.device() == device ? values : detail::duplicate(values, device);
}

/// Writes contiguous values to a destination anywhere. They cross in one piece, and are spread out on arrival.
template <class Space, class T, int N, class U, int M>
void deliver(const strided<T, N>& to, const strided<U, M>& from) {
  if constexpr (std::is_same_v<T, U>) {
    if (to.contiguous() && to.extents.elements() == from.extents.elements()) {
      if (to.data == from.data) return;
      if (!to.span().meets(from.span())) return detail::copy_contiguous(to, from);
    }
  }
  if constexpr (std::is_same_v<Space, device_space>) {
    detail::copy_by_kernel(to.device(), to, from.device() == to.device() ? from : detail::duplicate(from, to.device()));
  } else {
#ifdef __CUDACC__
    if (to.owner->ordered) return detail::copy_by_kernel(from.device(), to, from);
#endif
    detail::as_view_in<host_space>(to) = detail::as_view_in<host_space>(detail::duplicate(from, host_device));
  }
}

/// The values of an operand in row-major order on the host. Waits for a device.
template <class E>
strided<value_of<E>, rank_of<E>> dense_on_host(const char* operation, E&& e) {
  if constexpr (on_device_side<E>) {
    int device = host_device;
    detail::find_device(internals::node(e), device);
    forbid_capture_on(device, operation);
    return detail::duplicate(detail::dense(std::forward<E>(e)), host_device);
  } else {
    const auto values = detail::dense(std::forward<E>(e));
    values.expose(false);
    return values;
  }
}

}  // namespace INGOT_DETAIL_COMPILER

template <class Node>
typename Node::value_type read_item(const Node& node) {
  using value = typename Node::value_type;
  if constexpr (!is_leaf<Node>) {
    if constexpr (!std::is_same_v<place_of<typename Node::space>, host_space>) {
      int device = host_device;
      detail::find_device(node, device);
      forbid_capture_on(device == host_device ? current_device() : device, "item");
    }
    return ingot::eval(detail::as_expression(node)).item();
  } else {
    if (!node.ref.owner) fail<value_error>("item: a rank-0 operand is empty or was moved from");
    forbid_capture_on(node.ref.device(), "item");
    stored_t<value> result{};
    read_bytes(&result, *node.ref.owner, node.ref.data, sizeof(value));
    detail::normalise_bools(&result, 1);
    return detail::given(result);
  }
}

}  // namespace detail

template <class T, int N, class Space>
template <class Compiler>
auto basic_view<T, N, Space>::to(int device) const {
  return detail::as_array<device_space>(detail::dense_copy(*this, detail::checked_device("to", device)));
}

inline namespace INGOT_DETAIL_COMPILER {

/// Writes an array, view or expression to an array or view anywhere, broadcast as `assign` does. Waits only if one side
/// is pageable host memory and the other is on a device.
template <expression D, expression E>
void copy(D&& destination, E&& source) {
  static_assert(detail::stored<D>, "Ingot: a lazy expression is read-only; assign to an array or a view");
  using space = detail::space_of<D>;
  if constexpr (std::is_same_v<detail::space_of<E>, detail::any_space> ||
                !(detail::on_device_side<D> || detail::on_device_side<E>)) {
    ingot::assign(destination, std::forward<E>(source));
  } else if constexpr (detail::may_assign<std::remove_reference_t<D>, detail::value_of<E>, detail::rank_of<E>>()) {
    detail::target<std::remove_reference_t<D>> target(destination);
    const auto& to = target.open(source.shape(), detail::default_device<space>(), nullptr);
    if (detail::overlaps_itself(to))
      detail::fail<value_error>("copy: the destination overlaps itself; write to a view of distinct elements");
    bool done = to.extents.elements() == 0;
#ifdef __CUDACC__
    if constexpr (detail::on_device_side<D> && detail::stored<E> && !detail::owning<E>) {
      // Gathering page-locked elements on the host would wait, and gathering on the device needs no second step.
      const auto& from = detail::internals::ref(source);
      if (!done && !from.contiguous() &&
          (from.device() == to.device() || (from.device() == detail::host_device && from.owner->ordered))) {
        detail::copy_by_kernel(to.device(), to, from);
        done = true;
      }
    }
#endif
    if (!done) detail::deliver<space>(to, detail::dense(std::forward<E>(source)));
    target.commit();
  }
}

/// A new array on the current device with the values of an array, view or expression. Waits unless they are on a device
/// or contiguous in page-locked memory.
template <expression E>
[[nodiscard]] auto to_device(E&& e) {  // Clang would work out a written return type for a `std::vector` too, and fail.
  if constexpr (std::is_same_v<detail::space_of<E>, detail::any_space>) {
    return device_array<detail::value_of<E>, detail::rank_of<E>>(std::forward<E>(e));
  } else {
    return detail::as_array<device_space>(detail::dense_copy(std::forward<E>(e), current_device()));
  }
}

template <detail::host_value T, class Allocator>
[[nodiscard]] device_array<T, 1> to_device(const std::vector<T, Allocator>& values) {
  if constexpr (std::is_same_v<T, bool>) {
    host_array<bool, 1> unpacked(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) unpacked.at(i) = values[i];
    return unpacked.to(current_device());
  } else {
    return device_array<T, 1>::from(values);
  }
}

/// A new host array with the values of an array, view or expression. Waits for the GPU.
template <expression E>
[[nodiscard]] host_array<detail::value_of<E>, detail::rank_of<E>> to_host(E&& e) {
  if constexpr (detail::on_device_side<E>) {
    return detail::as_array<host_space>(detail::dense_on_host("to_host", std::forward<E>(e)));
  } else {
    return std::forward<E>(e);
  }
}

/// The values in row-major order. Waits for the GPU.
template <expression E>
[[nodiscard]] std::vector<detail::value_of<E>> to_vector(E&& e) {
  const auto values = detail::dense_on_host("to_vector", std::forward<E>(e));
  const auto* const first = reinterpret_cast<const detail::raw_t<detail::value_of<E>>*>(values.data);
  return std::vector<detail::value_of<E>>(first, first + values.extents.elements());
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI
