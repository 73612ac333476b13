// Joining a list whose length is known only at run time: one statement for each part, all of one type.
#pragma once

#include "../expr/join.hpp"
#include "eval.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class List>
concept expression_list = !expression<List> && requires(const List& list) {
  { *std::begin(list) } -> expression;
  std::end(list);
};

/// Concatenates what `as_part` makes of each entry.
template <int Axis, class List, class AsPart>
auto join_list(const char* operation, const List& list, const AsPart& as_part) {
  if (std::begin(list) == std::end(list)) fail<value_error>(operation, ": the list is empty");
  using part = decltype(as_part(*std::begin(list)));
  constexpr int a = detail::normal_axis<Axis, part::rank>();
  const auto first = as_part(*std::begin(list)).shape();
  auto joined = first;
  joined[a] = 0;
  int device = host_device;
  for (const auto& entry : list) {
    detail::append_part(operation, joined, first, as_part(entry).shape(), a);
    detail::find_device(internals::node(entry), device);
  }
  if (device == host_device) device = detail::default_device<space_of<part>>();
  using space = std::conditional_t<std::is_same_v<place_of<space_of<part>>, host_space>, host_space, device_space>;
  auto result = detail::as_array<space>(strided<value_of<part>, part::rank>::allocate(joined, device));
  index_t start = 0;
  for (const auto& entry : list) {
    const part next = as_part(entry);
    ingot::assign(detail::sliced<a>(result, slice(start, start + next.shape()[a])), next);
    start += next.shape()[a];
  }
  return result;
}

}  // namespace detail

/// Joins a range of arrays, views or expressions, such as a `std::vector`, into a new array. Throws `value_error` if it
/// is empty. Does not wait.
template <detail::expression_list List, int Axis = 0>
[[nodiscard]] auto concatenate(const List& list, axis_t<Axis> = {}) {
  return detail::join_list<Axis>("concatenate", list, [](const auto& entry) { return entry(); });
}
/// The same along a new axis, for entries of one shape.
template <detail::expression_list List, int Axis = 0>
[[nodiscard]] auto stack(const List& list, axis_t<Axis> = {}) {
  return detail::join_list<Axis>("stack", list,
                                 [](const auto& entry) { return ingot::expand_dims(entry, axis<Axis>); });
}

}  // namespace ingot::inline INGOT_ABI
