// The functions that buffer.hpp declares.
#pragma once

#include "buffer.hpp"
#include "timeline.hpp"
#include "watch.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline, gnu::cold]] INGOT_BODY void graph_users::add(const std::shared_ptr<timeline>& line) {
  constexpr std::size_t recent = 8;
  for (std::size_t i = lines.size() > recent ? lines.size() - recent : 0; i < lines.size(); ++i) {
    if (lines[i].get() == line.get()) return;
  }
  line->keep_capture_point();
  lines.push_back(line);
}

INGOT_BODY buffer::buffer() = default;
INGOT_BODY buffer::~buffer() = default;

}  // namespace ingot::inline INGOT_ABI::detail
