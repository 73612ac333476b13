// The functions that history.hpp declares.
#pragma once

#include "history.hpp"
#include "timeline.hpp"

namespace ingot::inline INGOT_ABI::detail {

INGOT_BODY history::~history() = default;

INGOT_BODY void history::order(timeline& line, byte_range bytes, bool write) {
  for (use& earlier : uses_) {
    if (earlier.conflicts(bytes, write)) line.wait_for(*earlier.line, earlier.at);
  }
}

[[gnu::noinline]] INGOT_BODY void history::add(const std::shared_ptr<timeline>& line, moment at, byte_range bytes,
                                               bool write) {
  const auto covered = [&](const use& earlier) {
    return bytes.holds(earlier.bytes) && (earlier.line == line ? earlier.at <= at && write >= earlier.write : write);
  };
  // Reusing an entry spares the steady state of one stream any reference counting.
  bool kept = false;
  bool gaps = false;
  for (use& earlier : uses_) {
    if (!covered(earlier)) continue;
    if (kept || earlier.line != line) {
      forget(earlier);
      gaps = true;
    } else {
      earlier.at = at;
      earlier.bytes = bytes;
      earlier.write = write;
      kept = true;
    }
  }
  if (gaps) close_gaps();
  if (!kept) append(line, at, bytes, write);
  if (uses_.size() > limit_) shorten();
}

[[gnu::noinline]] INGOT_BODY void history::append(const std::shared_ptr<timeline>& line, moment at, byte_range bytes,
                                                  bool write) {
  uses_.push_back({line, at, bytes, write});
}

INGOT_BODY void history::forget_through(const timeline& line, moment at) {
  for (use& earlier : uses_) {
    if (earlier.line.get() == &line && earlier.at <= at) forget(earlier);
  }
  close_gaps();
}

INGOT_BODY void history::forget_device(int device) {
  for (use& earlier : uses_) {
    if (earlier.line->device() == device) forget(earlier);
  }
  close_gaps();
}

[[gnu::cold]] INGOT_BODY bool history::settle() {
  try {
    for (use& earlier : uses_) {
      if (earlier.line->has_passed(earlier.at)) forget(earlier);
    }
  } catch (...) {
    close_gaps();
    throw;
  }
  close_gaps();
  return uses_.empty();
}

[[gnu::noinline]] INGOT_BODY void history::forget(use& earlier) noexcept { earlier.line.reset(); }

[[gnu::noinline]] INGOT_BODY void history::close_gaps() noexcept {
  std::size_t count = 0;
  for (use& earlier : uses_) {
    if (!earlier.line) continue;
    use& place = uses_[count++];
    place.line.swap(earlier.line);
    place.at = earlier.at;
    place.bytes = earlier.bytes;
    place.write = earlier.write;
  }
  while (uses_.size() > count) uses_.pop_back();
}

[[gnu::noinline, gnu::cold]] INGOT_BODY void history::shorten() {
  settle();
  for (std::size_t i = 0; i < uses_.size() / 2; ++i) {
    for (std::size_t j = 0; j < i && uses_[i].line; ++j) {
      if (uses_[j].line != uses_[i].line || uses_[j].write != uses_[i].write) continue;
      uses_[j].bytes = uses_[j].bytes.hull(uses_[i].bytes);
      if (uses_[i].at > uses_[j].at) uses_[j].at = uses_[i].at;
      forget(uses_[i]);
    }
  }
  close_gaps();
  limit_ = uses_.size() + least_limit / 2;
}

}  // namespace ingot::inline INGOT_ABI::detail
