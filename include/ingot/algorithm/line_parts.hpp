// Lines cut into parts, each of which is a *task* for a warp or a block.
#pragma once

#include "../core/divider.hpp"
#include "../core/meta.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Neighbouring tasks take the same part of neighbouring lines, so that they share in the cache whatever is broadcast
/// over the lines.
struct line_parts {
  index_t line_count, length;
  index_t count, size;  // Of a line's parts, of which the last may be shorter. A size fits an `int`.

  /// Cuts lines that are not empty into at most `tasks` parts in all, of at least `least` elements, if it can.
  static line_parts of(index_t line_count, index_t length, index_t tasks, index_t least) {
    const index_t wanted = largest(smallest(tasks / line_count, length / least), divide_up(length, index_t{1} << 30));
    const index_t size = divide_up(divide_up(length, wanted), 32) * 32;
    return {line_count, length, divide_up(length, size), size};
  }

  INGOT_INLINE index_t tasks() const { return line_count * count; }
  INGOT_INLINE int size_of(index_t part) const { return static_cast<int>(smallest(size, length - part * size)); }
};

}  // namespace ingot::inline INGOT_ABI::detail
