// Ingot's arrays and expressions in Thrust's algorithms, and Thrust's vectors in Ingot's expressions. Needs nvcc.
#pragma once

#include "ingot.hpp"

#ifndef __CUDACC__
#error "Ingot: ingot/thrust.hpp needs nvcc; include it from a .cu file"
#endif

#include <thrust/device_ptr.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/system/cuda/execution_policy.h>

#include "algorithm/formula.hpp"
#include "algorithm/thrust_iterator.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class E>
inline constexpr bool holds_reduction = !detail::every_step<E>(
    [](const step_facts& step) { return step.kind < step_kind::segments || step.kind == step_kind::term; });

template <class E>
auto iterator_at(E&& e, index_t position) {
  constexpr bool on_host = std::is_same_v<space_of<E>, host_space>;
  static_assert(!owning<E> || std::is_lvalue_reference_v<E>,
                "Ingot: an iterator does not keep its array alive; give the array a name first");
  if constexpr (stored<E>) {
    const auto first = [&] {
      if constexpr (on_host) {
        return e.data();
      } else {
        return thrust::device_pointer_cast(e.data());
      }
    }();
    if constexpr (owning<E>) {
      return first + position;
    } else {
      using system = std::conditional_t<on_host, thrust::host_system_tag, thrust::device_system_tag>;
      using positions = thrust::counting_iterator<index_t, system, thrust::use_default, std::ptrdiff_t>;
      const stride_offsets<rank_of<E>> offsets(e.shape(), e.strides());
      return thrust::make_permutation_iterator(first, thrust::make_transform_iterator(positions(position), offsets));
    }
  } else {
    static_assert(!on_host, "Ingot: only device expressions have iterators; evaluate a host expression first");
    static_assert(!holds_reduction<std::remove_cvref_t<E>>,
                  "Ingot: an expression with a reduction has no iterator; store the reduction with eval first");
    job_for<E> work(e);
    const auto reader = work.reader(e);
    work.hand_over();
    return detail::iterate(detail::read_as<value_of<E>>(reader), position);
  }
}

/// Gives Thrust its temporaries from the pool of the current device. It has no members, since Thrust copies it in
/// functions that are also compiled for the device.
class thrust_allocator {
 public:
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    const auto room = strided<char, 1>::allocate(shape{bytes}, current_device());
    room.expose(true);
    lent().push_back(room.owner);
    return room.data;
  }

  void deallocate(char* data, std::size_t) {
    std::erase_if(lent(), [&](const std::shared_ptr<buffer>& room) { return room->data == data; });
  }

 private:
  /// An algorithm gives its temporaries back before it returns.
  static std::vector<std::shared_ptr<buffer>>& lent() {
    thread_local std::vector<std::shared_ptr<buffer>> all;
    return all;
  }
};

}  // namespace detail

/// `begin` and `end` are random-access iterators over the elements in row-major order, writable where the operand is.
/// They own nothing, so the arrays must outlive them. As with `data()`, the work that the caller goes on to queue on
/// the current stream is ordered as a use of those arrays.
template <expression E>
auto begin(E&& e) {
  return detail::iterator_at(std::forward<E>(e), 0);
}
template <expression E>
auto end(E&& e) {
  const index_t count = e.size();
  return detail::iterator_at(std::forward<E>(e), count);
}

/// Views a vector's elements until it is resized or destroyed. Its use on other streams is the caller's to order.
template <class T, class Allocator>
device_view<T, 1> as_view(thrust::device_vector<T, Allocator>& vector) {
  return ingot::wrap_device(thrust::raw_pointer_cast(vector.data()), shape{vector.size()});
}
template <class T, class Allocator>
device_view<const T, 1> as_view(const thrust::device_vector<T, Allocator>& vector) {
  return ingot::wrap_device(thrust::raw_pointer_cast(vector.data()), shape{vector.size()});
}
template <class T, class Allocator>
void as_view(const thrust::device_vector<T, Allocator>&&) = delete;

/// Runs a Thrust algorithm on the current stream, with temporaries from Ingot's pool. It waits only where the algorithm
/// returns something from the device.
inline auto thrust_policy() { return thrust::cuda::par_nosync(detail::thrust_allocator()).on(current_stream()); }

}  // namespace ingot::inline INGOT_ABI
