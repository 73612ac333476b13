// The host's vectors, which have hundreds of lanes, and their loads and stores.
#pragma once

#include "../../eval/access.hpp"
#include "ramps.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct lane_range {
  int begin, end;
};

/// In place of a pointer to lanes, one value for all of them.
template <class T>
struct every_lane {
  T value;

  const T& operator[](int) const { return value; }
  every_lane operator+(int) const { return *this; }
};

/// In place of a pointer to bools, which GCC does not load as vectors.
struct bool_lanes {
  const std::uint8_t* bytes;

  bool operator[](int lane) const { return bytes[lane] != 0; }
  bool_lanes operator+(int lanes) const { return {bytes + lanes}; }
};

template <class T>
auto lanes_at(const T* values) {
  if constexpr (std::is_same_v<T, bool>) {
    return bool_lanes{reinterpret_cast<const std::uint8_t*>(values)};
  } else {
    return values;
  }
}

template <class To, class From>
To converted(const From& value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else {
    return detail::convert<To>(value);
  }
}

/// The two may be the same memory.
template <class T, class Lanes>
INGOT_LANE_LOOP void copy_lanes(T* out, Lanes in, int count) {
  for (int k = 0; k < count; ++k) out[k] = detail::converted<T>(in[k]);
}

/// Up to `Width` lanes, of which a position says how many are in use. The others are never read.
template <class T, int Width>
class host_vector {
 public:
  using value_type = T;
  static constexpr int width = Width;
  static constexpr bool takes_ramps = std::is_same_v<T, index_t> && Width > 1;

  host_vector() {}  // NOLINT(modernize-use-equals-default): that would let `{}` clear the room.
  host_vector(const host_vector&) = delete;
  host_vector& operator=(const host_vector&) = delete;
  ~host_vector() = default;

  /// Whether the first lane stands for all, so that what follows from it is computed once.
  bool uniform() const { return Width == 1 || uniform_; }
  /// Whether the lanes are an array's own elements.
  bool in_array() const { return Width > 1 && in_array_; }
  const T* data() const {
    if constexpr (takes_ramps) {
      if (ramps_.size() != 0 && std::exchange(unwritten_, false)) ramps_.write_to(room());
    }
    return Width == 1 ? room() : data_;
  }

  T at(int lane) const {
    if constexpr (takes_ramps) {
      if (ramps_.size() != 0) return ramps_.holding(lane).at(lane);
    }
    return data()[uniform() ? 0 : lane];
  }

  /// Empty unless the lanes are known as ramps. They are then written out only if someone asks for them.
  const lane_ramps& ramps() const { return ramps_; }
  /// Takes the arguments of `lane_ramps::set`, and says whether any ramps came of them.
  template <class... From>
  bool set_ramps(const From&... from) {
    fresh(false);
    ramps_.set(from...);
    unwritten_ = true;
    if (ramps_.size() != 1 || ramps_.begin()->step != 0) return ramps_.size() != 0;
    set(ramps_.begin()->first);
    return true;
  }

  /// From now on its values go there.
  void use_room(T* lanes) { other_room_ = lanes; }

  /// Room for new values: one if they are uniform.
  T* fresh(bool is_uniform) {
    refer(room(), false);
    uniform_ = is_uniform;
    return room();
  }
  void set(const T& value) { *fresh(true) = value; }

  void refer(const T* lanes, bool of_array) {
    if constexpr (takes_ramps) ramps_.clear();
    uniform_ = false;
    in_array_ = of_array;
    data_ = lanes;
  }

  /// Takes the values of a vector that outlives their use.
  template <class Vector>
  void borrow(const Vector& other) {
    if (Width == 1 || other.uniform()) return set(*other.data());
    if (!take_ramps(other)) refer(other.data(), other.in_array());
  }

  template <class Vector>
  void copy(const Vector& other, int count) {
    if (Width == 1 || other.uniform()) return set(*other.data());
    if (take_ramps(other)) return;
    const auto from = detail::lanes_at(other.data());
    detail::copy_lanes(fresh(false), from, count);
  }

  /// Something to index by lane.
  auto lanes(int count) {
    if constexpr (Width == 1) {
      return every_lane<T>{*room()};
    } else {
      if (uniform_ && count > 1) detail::copy_lanes(room(), every_lane<T>{*room()}, count);
      return detail::lanes_at(data());
    }
  }

 private:
  T* room() const { return Width > 1 && other_room_ != nullptr ? other_room_ : reinterpret_cast<T*>(room_); }

  template <class Vector>
  bool take_ramps([[maybe_unused]] const Vector& other) {
    if constexpr (takes_ramps && Vector::takes_ramps) {
      return other.ramps().size() != 0 && (&other.ramps() == &ramps_ || set_ramps(other.ramps()));
    } else {
      return false;
    }
  }

  alignas(Width > 1 ? 64 : 1) alignas(T) mutable unsigned char room_[sizeof(T) * Width];
  T* other_room_ = nullptr;
  const T* data_;
  bool uniform_, in_array_;
  mutable bool unwritten_ = false;
  std::conditional_t<takes_ramps, lane_ramps, nothing> ramps_;
};

template <class Element>
INGOT_LANE_LOOP void load_lanes(compute_t<Element>* __restrict out, char* first, index_t step, int count) {
  const auto load = [&](index_t bytes) {
    for (int k = 0; k < count; ++k) out[k] = detail::load_one<Element>(first + k * bytes);
  };
  // As constants, the commonest steps become loads of whole vectors.
  constexpr index_t unit = sizeof(Element);
  if (step == unit) return load(unit);
  if (step == 2 * unit) return load(2 * unit);
  load(step);
}

/// Where it can, the vector only refers to the elements.
template <class Element, class Vector>
void load_vector(Vector& out, char* first, index_t step, int count) {
  if (Vector::width == 1 || step == 0 || count == 1) return out.set(detail::load_one<Element>(first));
  if constexpr (Vector::width > 1) {
    using lane = compute_t<Element>;
    if constexpr (std::is_same_v<raw_t<Element>, given_t<lane>> && alignof(lane) <= alignof(Element)) {
      if (step == sizeof(Element)) return out.refer(reinterpret_cast<const lane*>(first), true);
    }
    detail::load_lanes<Element>(out.fresh(false), first, step, count);
  }
}

/// The values `first`, `first + step` and so on.
template <class Vector>
void count_vector(Vector& out, index_t first, index_t step, int count) {
  if (Vector::width == 1 || step == 0 || count == 1) return out.set(first);
  if constexpr (Vector::takes_ramps) out.set_ramps(first, step, count);
}

template <class Element, class Lanes>
INGOT_LANE_LOOP void store_lanes(char* first, index_t step, Lanes in, int count) {
  if constexpr (std::is_same_v<Lanes, const Element*>) {
    if (step == sizeof(Element) && in == reinterpret_cast<Element*>(first)) return;
  }
  if constexpr (is_number<Element>) {
    if (step == sizeof(Element)) return detail::copy_lanes(reinterpret_cast<Element*>(first), in, count);
  }
  for (int k = 0; k < count; ++k)
    detail::store_one<Element>(first + k * step, detail::converted<stored_t<Element>>(in[k]));
}

/// One part of the tuple in each lane.
template <int K, class Lanes>
struct part_of_lanes {
  Lanes tuples;

  auto operator[](int lane) const {
    using std::get;
    return get<K>(tuples[lane]);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
