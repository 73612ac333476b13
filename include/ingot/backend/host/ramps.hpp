// A vector of indices as a few ramps. Coordinate functions and loads then work once for each ramp, not for each lane.
#pragma once

#include "../../core/divider.hpp"
#include "../../core/meta.hpp"
#include "../../core/ramp.hpp"

namespace ingot::inline INGOT_ABI::detail {

INGOT_LANE_LOOP inline void count_lanes(index_t* out, index_t first, index_t step, int count) {
  for (int k = 0; k < count; ++k, first += step) out[k] = first;
}

/// The lanes from `begin` to `end` hold `first`, `first + step` and so on.
struct lane_ramp {
  int begin, end;
  index_t first, step;

  index_t at(int lane) const { return first + (lane - begin) * step; }
};

class lane_ramps {
 public:
  int size() const { return size_; }
  const lane_ramp* begin() const { return all_; }
  const lane_ramp* end() const { return all_ + size_; }

  void clear() { size_ = 0; }
  void add(const lane_ramp& next) { all_[size_++] = next; }
  void set(index_t first, index_t step, int count) {
    size_ = 1;
    all_[0] = {0, count, first, step};
  }
  void set(const lane_ramps& other) {
    size_ = other.size_;
    for (int k = 0; k < size_; ++k) all_[k] = other.all_[k];
  }

  /// Becomes a coordinate function of others, or else empty, if its ramps would be many or short.
  template <class Op>
  void set(const Op& op, const lane_ramps& from) {
    size_ = 0;
    for (const lane_ramp& in : from) {
      for (int lane = in.begin; lane < in.end; lane = all_[size_++].end) {
        if (size_ == most || size_ > 4 + lane / least_mean_length || in.step < 0) return clear();
        const index_t i = in.at(lane), left = in.end - lane;
        const ramp own = op.ramp_from(i);
        const index_t lanes = (left - 1) * in.step < own.length
                                  ? left
                                  : largest<index_t>(1, divide_up(own.length, largest<index_t>(1, in.step)));
        all_[size_] = {lane, lane + static_cast<int>(lanes), op(i), own.step * in.step};
      }
    }
  }

  const lane_ramp& holding(int lane) const {
    const lane_ramp* own = all_;
    while (own->end <= lane) ++own;
    return *own;
  }

  void write_to(index_t* lanes) const {
    for (const lane_ramp& own : *this) count_lanes(lanes + own.begin, own.first, own.step, own.end - own.begin);
  }

 private:
  static constexpr int most = 24, least_mean_length = 8;

  int size_ = 0;
  lane_ramp all_[most];
};

}  // namespace ingot::inline INGOT_ABI::detail
