// What the source of a gather reads on the host. Where the coordinates of a vector's lanes are evenly spaced, as they
// mostly are in shifts and borders, that is a plain strided load.
#pragma once

#include "../../eval/gather.hpp"
#include "vector.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The values of an indirect variable.
struct indirect_lanes {
  const index_t* values;
  bool even;  // They are `values[0] + lane * step`, and only the first need be in memory.
  index_t step;

  INGOT_LANE_LOOP static bool is_even(const index_t* values, index_t step, int count) {
    index_t differences = 0;
    for (int k = 1; k < count; ++k) differences |= (values[k] - values[k - 1]) ^ step;
    return differences == 0;
  }

  template <class Vector>
  static indirect_lanes of(const Vector& coordinates, int count) {
    const index_t* const values = coordinates.data();
    if (coordinates.uniform()) return {values, true, 0};
    const index_t step = values[1] - values[0];
    return {values, values[count - 1] - values[0] == step * (count - 1) && is_even(values, step, count), step};
  }
};

/// The lanes for which a gather's source has an element. Elsewhere nothing may be read or called.
template <int Width>
class lane_mask {
 public:
  explicit lane_mask(const bool* outside_gather) : inside_(outside_gather) {}

  /// Null if every lane is inside.
  const bool* inside() const { return inside_; }
  bool is_empty() const { return is_empty_; }

  /// Leaves out the lanes whose coordinates are negative.
  template <class Vector>
  void check(const Vector& coordinates, int count) {
    const index_t* const values = coordinates.data();
    if (!has_negative(values, coordinates.uniform() ? 1 : count)) return;
    is_empty_ = is_empty_ || coordinates.uniform();
    if (is_empty_) return;
    bool any = false;
    for (int k = 0; k < count; ++k) any |= own_[k] = values[k] >= 0 && (inside_ == nullptr || inside_[k]);
    inside_ = own_;
    is_empty_ = !any;
  }

 private:
  INGOT_LANE_LOOP static bool has_negative(const index_t* values, int count) {
    index_t signs = 0;
    for (int k = 0; k < count; ++k) signs |= values[k];
    return signs < 0;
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
  int uneven = 0;  // The variables that `first` and `step` leave out.
  const index_t* values[at_least_one(Count)];
  index_t strides[at_least_one(Count)];

  template <class Affine, class Position>
  gathered_lanes(const Affine& from, const Position& at, const indirect_lanes* variables)
      : first(from.direct.at(at, 0, 0)), step(from.direct.lane_step) {
    for (int v = 0; v < Count; ++v) {
      if (variables[v].even) {
        first = detail::offset_by(first, *variables[v].values * from.stride[v]);
        step += variables[v].step * from.stride[v];
      } else if (from.stride[v] != 0) {
        values[uneven] = variables[v].values;
        strides[uneven++] = from.stride[v];
      }
    }
  }

  /// Whether a plain load or count would do.
  bool is_plain(const bool* inside) const { return uneven == 0 && (inside == nullptr || step == 0); }

  /// Sets each lane that is inside to `read(where it reaches)`, and the others to 0.
  template <class T, class Read>
  [[gnu::noinline]] void fetch(T* __restrict out, int count, const bool* inside, Read read) const {
    for (int k = 0; k < count; ++k) {
      index_t distance = k * step;
      for (int v = 0; v < Count && v < uneven; ++v) distance += values[v][k] * strides[v];
      out[k] = inside == nullptr || inside[k] ? read(detail::offset_by(first, distance)) : T{};
    }
  }
};

template <class Element>
struct element_loader {
  compute_t<Element> operator()(char* address) const { return detail::load_one<Element>(address); }
};

struct index_itself {
  index_t operator()(index_t index) const { return index; }
};

template <class T, class Lanes>
INGOT_LANE_LOOP void keep_inside(T* __restrict out, Lanes in, const bool* inside, int count) {
  for (int k = 0; k < count; ++k) out[k] = inside[k] ? in[k] : T{};
}

}  // namespace ingot::inline INGOT_ABI::detail
