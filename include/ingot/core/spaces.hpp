// The two places where elements live, and the names of the arrays and views in each.
#pragma once

#include "config.hpp"

namespace ingot::inline INGOT_ABI {

/// Where elements live, for code that serves both places: in host memory, or with `device_space` on a GPU.
struct host_space {};
/// The `Space` of `device_array` and `device_view`.
struct device_space {};

template <class T, int N, class Space>
class basic_array;
template <class T, int N, class Space>
class basic_view;

/// An array on a GPU, and with `host_array` one in host memory, where expressions need no GPU.
template <class T, int N>
using device_array = basic_array<T, N, device_space>;
template <class T, int N>
using host_array = basic_array<T, N, host_space>;

/// A view of elements on a GPU, and with `host_view` of elements in host memory.
template <class T, int N>
using device_view = basic_view<T, N, device_space>;
template <class T, int N>
using host_view = basic_view<T, N, host_space>;

}  // namespace ingot::inline INGOT_ABI
