// Sorting on the GPU. CUB's segmented sort waits for the device and compares NaN with `<`, so lines are sorted without
// it: short ones in shared memory, and long ones all together by value and then by line.
#pragma once

#include <cub/device/device_radix_sort.cuh>

#include "../core/search.hpp"
#include "cub_calls.hpp"
#include "order.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Where a sort leaves each line's values, or their indices within it. One of the two is null. A falling sort is a
/// rising one that reads and writes all its arrays from the far end, which keeps it stable.
template <class T>
struct sorted_output {
  const T* in;
  lines layout;
  T* values;
  index_t* indices;
  bool falling;

  __device__ index_t place(index_t line, index_t k) const {
    return falling ? layout.elements() - 1 - layout.position(line, k) : layout.position(line, k);
  }
  __device__ T read(index_t line, index_t k) const { return in[place(line, k)]; }
  __device__ void write(index_t line, index_t k, index_t from) const {
    if (values != nullptr) values[place(line, k)] = read(line, from);
    if (indices != nullptr) indices[place(line, k)] = falling ? layout.length - 1 - from : from;
  }
};

inline constexpr int sort_tile = 2048;

/// A bitonic network on as many lines, each padded to `1 << width_bits`, as fill a tile. Indices break ties, which
/// makes it stable and leaves the padding last.
template <class T>
INGOT_LIBRARY_LOCAL __global__ void __launch_bounds__(algorithm_threads)
    sort_tile_kernel(const __grid_constant__ sorted_output<T> out, int width_bits) {
  using key = std::conditional_t<is_complex<T>, T, radix_key_t<T>>;
  __shared__ __align__(16) char key_room[sort_tile * sizeof(key)];
  __shared__ std::uint16_t sources[sort_tile];
  auto* keys = reinterpret_cast<key*>(key_room);
  const int width = 1 << width_bits;
  const auto self = static_cast<int>(threadIdx.x);
  const auto line_of = [&](int slot) { return (index_t{blockIdx.x} * sort_tile + slot) >> width_bits; };
  const auto is_used = [&](int slot) {
    return (slot & (width - 1)) < out.layout.length && line_of(slot) < out.layout.count();
  };

  for (int slot = self; slot < sort_tile; slot += algorithm_threads) {
    const int k = slot & (width - 1);
    sources[slot] = static_cast<std::uint16_t>(k);
    if constexpr (is_complex<T>) {
      const real_t<T> nan = scalar::highest<real_t<T>> * 0;
      keys[slot] = is_used(slot) ? out.read(line_of(slot), k) : T(nan, nan);
    } else {
      keys[slot] = is_used(slot) ? detail::radix_key(out.read(line_of(slot), k)) : ~key{0};
    }
  }
  for (int run = 2; run <= width; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      INGOT_UNROLL
      for (int pair = 0; pair < sort_tile / 2; pair += algorithm_threads) {
        const int low = 2 * (pair + self) - ((pair + self) & (gap - 1));
        const int high = low ^ (2 * gap == run ? run - 1 : gap);
        const key a = keys[low];
        const key b = keys[high];
        const std::uint16_t from_a = sources[low];
        const std::uint16_t from_b = sources[high];
        if (detail::sorts_before(b, a) || (!detail::sorts_before(a, b) && from_b < from_a)) {
          keys[low] = b;
          keys[high] = a;
          sources[low] = from_b;
          sources[high] = from_a;
        }
      }
    }
  }
  __syncthreads();
  for (int slot = self; slot < sort_tile; slot += algorithm_threads) {
    if (is_used(slot)) out.write(line_of(slot), slot & (width - 1), sources[slot]);
  }
}

/// The numbers of `count` items, put in order by one stable sort after another, the least significant key first.
template <class Backend, class Key>
class radix_order {
 public:
  radix_order(job<Backend>& work, index_t count, index_t* room = nullptr)
      : work_(work),
        count_(count),
        keys_(work.template temporary<Key>(count), work.template temporary<Key>(count)),
        items_(room != nullptr ? room : work.template temporary<index_t>(count),
               work.template temporary<index_t>(count)) {}

  /// `key_of(item)` has `bits` bits.
  template <class KeyOf>
  void sort_by(const KeyOf& key_of, int bits) {
    work_.for_each(count_, keying<KeyOf>{key_of, keys_.Current(), items_.Current(), std::exchange(first_, false)});
    const auto sort = [&](cudaStream_t stream) {
      check(cub::DeviceRadixSort::SortPairs(room_, bytes_, keys_, items_, count_, 0, bits, stream), "sort");
    };
    if (bits > room_bits_) {
      room_ = nullptr;
      detail::enqueue_cub(work_, sort);
      room_ = work_.template temporary<char>(largest<index_t>(1, static_cast<index_t>(bytes_)));
      room_bits_ = bits;
    }
    detail::enqueue_cub(work_, sort);
  }

  /// Sorts by the values that `value_of(item)` gives.
  template <class ValueOf>
  void sort_by_value(const ValueOf& value_of) {
    using value = typename ValueOf::type;
    for (int part = 0; part < (is_complex<value> ? 3 : 1); ++part) {
      sort_by(value_key<ValueOf>{value_of, part}, part == 2 ? 2 : 8 * static_cast<int>(sizeof(real_t<value>)));
    }
  }

  index_t* items() { return items_.Current(); }

  template <class KeyOf>
  struct keying {
    KeyOf key_of;
    Key* keys;
    index_t* items;
    bool first;

    __device__ void operator()(index_t i) const {
      if (first) items[i] = i;
      keys[i] = static_cast<Key>(key_of(first ? i : items[i]));
    }
  };

  template <class ValueOf>
  struct value_key {
    ValueOf value_of;
    int part;

    __device__ Key operator()(index_t item) const {
      const auto x = value_of(item);
      if constexpr (is_complex<typename ValueOf::type>) {
        return part == 2 ? detail::nan_class(x) : detail::radix_key(part == 0 ? x.imag() : x.real());
      } else {
        return detail::radix_key(x);
      }
    }
  };

 private:
  job<Backend>& work_;
  index_t count_;
  cub::DoubleBuffer<Key> keys_;
  cub::DoubleBuffer<index_t> items_;
  void* room_ = nullptr;
  std::size_t bytes_ = 0;
  int room_bits_ = 0;
  bool first_ = true;
};

/// Every `step`th element, as it is stored.
template <class T>
struct stepping_reader {
  using type = T;

  const T* data;
  index_t step;

  __device__ T operator()(index_t i) const { return data[i * step]; }
};

struct line_of_position {
  lines layout;

  __device__ index_t operator()(index_t at) const {
    return at / (layout.length * layout.inner) * layout.inner + at % layout.inner;
  }
};

template <class T>
struct write_sorted_action {
  sorted_output<T> out;
  const index_t* positions;

  __device__ void operator()(index_t i) const {
    if (out.layout.count() == 1) return out.write(0, i, positions[i]);
    out.write(i / out.layout.length, i % out.layout.length, positions[i] / out.layout.inner % out.layout.length);
  }
};

/// Sorts lines that fit a tile.
template <class Backend, class T>
void sort_short_lines(job<Backend>& work, const sorted_output<T>& out) {
  const int width_bits = bits_for(out.layout.length);
  work.launch(sort_tile_kernel<T>, divide_up(out.layout.count(), sort_tile >> width_bits), 0, out, width_bits);
}

template <bool OneLine, class Backend, class T>
void sort_lines(job<Backend>& work, const sorted_output<T>& out) {
  const lines& layout = out.layout;
  if constexpr (!OneLine) {
    if (layout.length <= sort_tile) return detail::sort_short_lines(work, out);
  }
  index_t* const room = layout.count() == 1 && !out.falling ? out.indices : nullptr;
  radix_order<Backend, radix_key_t<T>> order(work, layout.elements(), room);
  order.sort_by_value(stepping_reader<T>{out.in + (out.falling ? layout.elements() - 1 : 0), out.falling ? -1 : 1});
  if constexpr (!OneLine) {
    if (layout.count() > 1) order.sort_by(line_of_position{layout}, bits_for(layout.count()));
  }
  if (order.items() != out.indices) work.for_each(layout.elements(), write_sorted_action<T>{out, order.items()});
}

/// CUB takes the NaNs whose sign bit is set for the least values. `least` is where those are, and the others follow a
/// `step` apart. If there are any such NaNs, one pass copies the values to `spare`, and the next copies them back with
/// those NaNs at the other end.
template <class T>
INGOT_LIBRARY_LOCAL __global__ void __launch_bounds__(algorithm_threads)
    move_nans_kernel(T* least, index_t step, T* spare, index_t count, bool back) {
  const auto is_nan = [](T x) { return scalar::is_nan(detail::convert<compute_t<T>>(x)); };
  const auto leads = [&](T x) { return is_nan(x) && reinterpret_cast<const std::int8_t*>(&x)[sizeof(T) - 1] < 0; };
  if (!back && thread_number() == 0) spare[0] = *least;
  if (!leads(back ? spare[0] : *least)) return;
  const index_t leading = detail::partition_point(back ? count : 0, [&](index_t i) { return leads(spare[i]); });
  for (index_t i = thread_number(); i < count; i += thread_count()) {
    if (back) least[step * (i < leading ? i + count - leading : i - leading)] = spare[i];
    if (!back) spare[i] = least[step * i];
  }
}

/// One line of real values, straight through CUB.
template <bool Falling, class Backend, class T>
void sort_keys(job<Backend>& work, const T* in, T* out, index_t count) {
  char* spare = nullptr;
  detail::call_cub(work, "sort", [&](void* room, std::size_t& bytes, cudaStream_t stream) {
    constexpr int bits = 8 * static_cast<int>(sizeof(T));
    cudaError_t status = cudaSuccess;
    if constexpr (Falling) {
      status = cub::DeviceRadixSort::SortKeysDescending(room, bytes, in, out, count, 0, bits, stream);
    } else {
      status = cub::DeviceRadixSort::SortKeys(room, bytes, in, out, count, 0, bits, stream);
    }
    bytes = largest(bytes, static_cast<std::size_t>(count) * sizeof(T));
    spare = static_cast<char*>(room);
    return status;
  });
  if constexpr (is_floating<T>) {
    const index_t blocks = smallest(divide_up(count, algorithm_threads), 8 * work.multiprocessors());
    T* const least = Falling ? out + count - 1 : out;
    for (const bool back : {false, true})
      work.launch(move_nans_kernel<T>, blocks, 0, least, Falling ? -1 : 1, reinterpret_cast<T*>(spare), count, back);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
