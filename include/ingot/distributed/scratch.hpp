// Temporaries with gaps that have no memory. They are slow to map and to free, so a communicator keeps some for reuse.
#pragma once

#include <bit>
#include <mutex>

#include "reserved.hpp"

namespace ingot::inline INGOT_ABI::detail {

class scratch_pool {
 public:
  /// Addresses that nobody else holds, with memory at some offsets.
  std::shared_ptr<buffer> take(const row_set& offsets, int device) {
    const std::lock_guard lock(mutex_);
    const std::size_t bytes = std::bit_ceil(static_cast<std::size_t>(offsets.hull().end));
    auto found = std::ranges::find_if(kept_, [&](const entry& own) {
      return is_idle(own) && own->device == device && own->bytes == bytes && own->would_be_used_by(offsets);
    });
    if (found == kept_.end()) {
      if (std::ranges::count_if(kept_, is_idle) >= most_idle) kept_.erase(std::ranges::find_if(kept_, is_idle));
      found = kept_.insert(kept_.end(), std::make_shared<reserved_buffer>(bytes, device));
    }
    std::rotate(found, found + 1, kept_.end());
    for (const row_range own : offsets) kept_.back()->back(own);
    return kept_.back();
  }

  index_t backed_bytes() const {
    index_t sum = 0;
    for (const entry& own : kept_) sum += own->backed_bytes();
    return sum;
  }

 private:
  using entry = std::shared_ptr<reserved_buffer>;

  static constexpr int most_idle = 16;

  static bool is_idle(const entry& own) { return own.use_count() == 1; }

  std::mutex mutex_;
  std::vector<entry> kept_;  // The last was taken last.
};

}  // namespace ingot::inline INGOT_ABI::detail
