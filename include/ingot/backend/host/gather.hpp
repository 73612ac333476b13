// What the source of a gather reads on the host. Where the coordinates of a vector's lanes are ramps, as they
// are in shifts and borders, that is a plain strided load for each.
#pragma once

#include "../../eval/gather.hpp"
#include "vector.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The values of an indirect variable: ramps, or else one for each lane.
struct indirect_lanes {
  lane_ramps ramps;
  const index_t* values;

  template <class Vector>
  void set(const Vector& coordinates, int count) {
    if constexpr (Vector::takes_ramps) {
      ramps.set(coordinates.ramps());
      if (ramps.size() != 0) return;
    }
    values = coordinates.data();
    if (coordinates.uniform()) return ramps.set(*values, 0, count);
    const index_t step = values[1] - values[0];
    if (values[count - 1] - values[0] == step * (count - 1) && is_even(values, step, count))
      ramps.set(*values, step, count);
  }

 private:
  INGOT_LANE_LOOP static bool is_even(const index_t* values, index_t step, int count) {
    index_t differences = 0;
    for (int k = 1; k < count; ++k) differences |= (values[k] - values[k - 1]) ^ step;
    return differences == 0;
  }
};

/// The lanes for which a gather's source has an element. Elsewhere nothing may be read or called.
template <int Width>
class lane_mask {
 public:
  explicit lane_mask(const bool* outside_gather) : inside_(outside_gather) {}

  /// Null if every lane is inside.
  const bool* inside() const { return inside_; }
  bool is_empty(int count) const {
    return is_empty_ || (inside_ == own_ && std::memchr(own_, 1, size(count)) == nullptr);
  }

  /// Leaves out the lanes whose coordinates are negative.
  template <class Vector>
  void check(const Vector& coordinates, int count) {
    if constexpr (Vector::takes_ramps) {
      if (coordinates.ramps().size() != 0) return check(coordinates.ramps(), count);
    }
    const index_t* const values = coordinates.data();
    if (coordinates.uniform()) {
      is_empty_ = is_empty_ || *values < 0;
    } else if (has_negative(values, count)) {
      leave_out_negative(reinterpret_cast<std::uint8_t*>(own(count)), values, count);
    }
  }

 private:
  static std::size_t size(int lanes) { return static_cast<std::size_t>(lanes); }

  void check(const lane_ramps& ramps, int count) {
    is_empty_ = is_empty_ || (ramps.size() == 1 && ramps.begin()->first < 0);
    if (is_empty_) return;
    for (const lane_ramp& each : ramps) {
      INGOT_ASSERT((each.first < 0) == (each.at(each.end - 1) < 0));
      if (each.first < 0) std::memset(own(count) + each.begin, 0, size(each.end - each.begin));
    }
  }

  bool* own(int count) {
    if (inside_ == nullptr) std::memset(own_, 1, size(count));
    if (inside_ != nullptr && inside_ != own_) std::memcpy(own_, inside_, size(count));
    inside_ = own_;
    return own_;
  }

  INGOT_LANE_LOOP static bool has_negative(const index_t* values, int count) {
    index_t signs = 0;
    for (int k = 0; k < count; ++k) signs |= values[k];
    return signs < 0;
  }
  INGOT_LANE_LOOP static void leave_out_negative(std::uint8_t* __restrict inside, const index_t* values, int count) {
    for (int k = 0; k < count; ++k) inside[k] &= values[k] >= 0 ? 1 : 0;
  }

  const bool* inside_;
  bool is_empty_ = false;
  bool own_[Width];
};

/// The addresses, or the indices, that the lanes of a vector reach under a gather.
template <int Count, class Base>
struct gathered_lanes {
  Base first;
  index_t step;

  template <class Affine, class Position>
  gathered_lanes(const Affine& from, const Position& at, const indirect_lanes* variables)
      : first(from.direct.at(at, 0, 0)), step(from.direct.lane_step) {
    for (int v = 0; v < Count; ++v) {
      const lane_ramps& ramps = variables[v].ramps;
      if (ramps.size() == 1) {
        first = detail::offset_by(first, ramps.begin()->first * from.stride[v]);
        step += ramps.begin()->step * from.stride[v];
      } else if (from.stride[v] != 0) {
        (ramps.size() == 0 ? scattered_[scattered_count_++] : ramped_[ramped_count_++]) = {variables + v,
                                                                                           from.stride[v]};
      }
    }
  }

  /// Whether a plain load or count would do.
  bool is_plain(const bool* inside) const {
    return ramped_count_ + scattered_count_ == 0 && (inside == nullptr || step == 0);
  }

  /// Sets each lane that is inside to what `Source` has where it reaches, and the others to 0.
  template <class Source, class T>
  [[gnu::noinline]] void fetch(T* out, int count, const bool* inside) const {
    for (int begin = 0, end = 0; begin < count; begin = end) {
      const auto [start, pace, last] = stretch_from(begin, count);
      end = last;
      const int alike = inside == nullptr ? end : end_of_alike(inside, begin, end);
      if (alike - begin < least_together) {
        end = smallest(end, begin + least_together);
        fetch_singly<Source>(out, begin, end, start, pace, inside);
      } else if (end = alike; inside != nullptr && !inside[begin]) {
        detail::copy_lanes(out + begin, every_lane<T>{}, end - begin);
      } else if (scattered_count_ == 0) {
        Source::read(out + begin, start, pace, end - begin);
      } else {
        fetch_singly<Source>(out, begin, end, start, pace, nullptr);
      }
    }
  }

  /// The indices as ramps. Empty unless one variable at most is uneven, and that as ramps.
  lane_ramps ramps(int count) const {
    lane_ramps all;
    for (int begin = 0; begin < count && ramped_count_ <= 1 && scattered_count_ == 0;) {
      const auto [start, pace, end] = stretch_from(begin, count);
      all.add({std::exchange(begin, end), end, start, pace});
    }
    return all;
  }

 private:
  static constexpr int least_together = 8;

  /// A variable that `first` and `step` leave out.
  struct uneven {
    const indirect_lanes* lanes;
    index_t stride;
  };

  /// Lanes up to `end` that reach evenly spaced places, but for the variables that are not ramps.
  struct stretch {
    Base start;
    index_t pace;
    int end;
  };

  stretch stretch_from(int begin, int count) const {
    stretch all{detail::offset_by(first, begin * step), step, count};
    for (int v = 0; v < Count && v < ramped_count_; ++v) {
      const lane_ramp& own = ramped_[v].lanes->ramps.holding(begin);
      all = {detail::offset_by(all.start, own.at(begin) * ramped_[v].stride), all.pace + own.step * ramped_[v].stride,
             smallest(all.end, own.end)};
    }
    return all;
  }

  static int end_of_alike(const bool* inside, int begin, int end) {
    const void* other = std::memchr(inside + begin, inside[begin] ? 0 : 1, static_cast<std::size_t>(end - begin));
    return other == nullptr ? end : static_cast<int>(static_cast<const bool*>(other) - inside);
  }

  template <class Source, class T>
  void fetch_singly(T* __restrict out, int begin, int end, Base start, index_t pace, const bool* inside) const {
    for (int k = begin; k < end; ++k) {
      index_t distance = (k - begin) * pace;
      for (int v = 0; v < Count && v < scattered_count_; ++v)
        distance += scattered_[v].lanes->values[k] * scattered_[v].stride;
      out[k] = inside == nullptr || inside[k] ? Source::read(detail::offset_by(start, distance)) : T{};
    }
  }

  int ramped_count_ = 0, scattered_count_ = 0;
  uneven ramped_[at_least_one(Count)], scattered_[at_least_one(Count)];
};

template <class Element>
struct element_source {
  static compute_t<Element> read(char* address) { return detail::load_one<Element>(address); }
  static void read(compute_t<Element>* out, char* first, index_t step, int count) {
    detail::load_lanes<Element>(out, first, step, count);
  }
};

struct index_source {
  static index_t read(index_t index) { return index; }
  static void read(index_t* out, index_t first, index_t step, int count) { count_lanes(out, first, step, count); }
};

template <class T, class Lanes>
INGOT_LANE_LOOP void keep_inside(T* __restrict out, Lanes in, bool_lanes inside, int count) {
  for (int k = 0; k < count; ++k) {
    const T value = in[k];  // Loaded in every lane, so that the choice needs no branch.
    out[k] = inside[k] ? value : T{};
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
