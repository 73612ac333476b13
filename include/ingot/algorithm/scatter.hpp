// Writing at computed positions: `scatter_add`, `put`, `put_along_axis` and `fill_diagonal`.
#pragma once

#include "../expr/gather.hpp"
#include "../expr/rearrange.hpp"
#include "job.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// A value, and the row-major position to add it to. A negative position adds nothing.
template <class T>
struct addend {
  index_t position;
  T value;
};

/// The row-major position of some coordinates, or -1 if one of them is negative.
template <int N>
struct ravel_op {
  index_t strides[N];

  template <class... Index>
  INGOT_INLINE index_t operator()(Index... coordinate) const {
    index_t position = 0;
    int a = 0;
    ((position += coordinate * strides[a++]), ...);
    return ((coordinate < 0) || ...) ? -1 : position;
  }
  bool operator==(const ravel_op&) const = default;
};

template <class T, int N>
struct addend_op {
  ravel_op<N> position_of;

  template <class Value, class... Index>
  INGOT_INLINE addend<T> operator()(Value value, Index... coordinate) const {
    return {position_of(coordinate...), detail::convert<T>(value)};
  }
  bool operator==(const addend_op&) const = default;
};

/// The type in which values are added to a `T`. The narrow ones have no atomic addition, or would round at each.
template <class T>
using added_t = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, std::uint32_t, compute_t<T>>;

#ifdef __CUDACC__
/// Atomic addition of floats in global memory flushes subnormal operands and results to zero. That changes no sum with
/// a value at least this large.
inline constexpr float least_for_atomic_add = 0x1p-100F;

/// Adds a smaller value with ordinary arithmetic: takes the sum out, and puts it back with the value added. What others
/// left there meanwhile is added next, so that threads merge their values where compare-and-swap would have them retry.
__device__ __forceinline__ void add_tiny(float* to, float value) {
  constexpr unsigned negative_zero = 0x80000000U;
  if (__float_as_uint(value) == 0) atomicCAS(reinterpret_cast<unsigned*>(to), negative_zero, 0U);
  while (value != 0) value = atomicExch(to, atomicExch(to, 0.0F) + value);
}

/// In global memory it is spelled out as `red`, which sends nothing back. `atomicAdd` becomes the slower `atom` in a
/// kernel that has a fence, as one that can report a bad index does.
template <bool Global, class T>
__device__ __forceinline__ void add_atomically(T* to, T value) {
  using word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  if constexpr (is_complex<T>) {
    detail::add_atomically<Global>(reinterpret_cast<real_t<T>*>(to), value.real());
    detail::add_atomically<Global>(reinterpret_cast<real_t<T>*>(to) + 1, value.imag());
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, word>) {
    detail::add_atomically<Global>(reinterpret_cast<word*>(to), static_cast<word>(value));
  } else if constexpr (!Global) {
    atomicAdd(to, value);
  } else if constexpr (std::is_same_v<T, float>) {
    if (fabsf(value) < least_for_atomic_add) return detail::add_tiny(to, value);
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(__cvta_generic_to_global(to)), "f"(value));
  } else if constexpr (std::is_same_v<T, double>) {
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(__cvta_generic_to_global(to)), "d"(value));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(to)), "r"(value));
  } else {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(to)), "l"(value));
  }
}

#pragma GCC visibility push(hidden)
/// Unless `copies` is 0, a block first adds into that many copies of the `size` sums in shared memory.
template <class Addends, class T, int N>
__global__ void __launch_bounds__(algorithm_threads)
    scatter_kernel(const __grid_constant__ Addends addends, index_t count, const __grid_constant__ located<T, N> sums,
                   int size, int copies) {
  using value = decltype(Addends::type::value);
  if (copies == 0) {
    if (thread_number() >= count) return;
    const auto next = addends(thread_number());
    if (next.position >= 0) detail::add_atomically<true>(&sums[next.position], detail::convert<T>(next.value));
    return;
  }
  extern __shared__ uint4 scatter_room[];
  auto* local = reinterpret_cast<value*>(scatter_room);
  const auto self = static_cast<int>(threadIdx.x);
  for (int k = self; k < size * copies; k += algorithm_threads) local[k] = value{};
  __syncthreads();
  for (index_t i = thread_number(); i < count; i += thread_count()) {
    const auto next = addends(i);
    if (next.position >= 0)
      detail::add_atomically<false>(local + next.position * copies + (self & (copies - 1)), next.value);
  }
  __syncthreads();
  for (int bin = self; bin < size; bin += algorithm_threads) {
    value total{};
    for (int k = 0; k < copies; ++k) total = scalar::add(total, local[bin * copies + ((k + self) & (copies - 1))]);
    if (total != value{}) detail::add_atomically<true>(&sums[bin], detail::convert<T>(total));
  }
}
#pragma GCC visibility pop
#endif

template <class T, int N>
located<T, N> locate(const strided<T, N>& elements) {
  return {elements.data, {elements.extents, elements.strides}};
}

/// Adds the `count` addends that a reader gives to `sums`.
template <class Backend, class Addends, class T, int N>
void add_all([[maybe_unused]] job<Backend>& work, const Addends& addends, index_t count, const strided<T, N>& sums) {
  const located<T, N> to = detail::locate(sums);
  if constexpr (Backend::on_device) {
#ifdef __CUDACC__
    // Few sums would have every thread queue for the same addresses. Private ones pay if there is enough to add.
    constexpr index_t room = (32 << 10) / sizeof(Addends::type::value);
    constexpr index_t resident_blocks = 6;
    const index_t size = sums.extents.elements();
    const index_t worthwhile_blocks = size == 0 || size > room ? 0 : count / largest<index_t>(4 * size, 1024);
    index_t blocks = divide_up(count, algorithm_threads);
    index_t copies = 0;
    if (worthwhile_blocks >= work.multiprocessors()) {
      blocks = smallest(worthwhile_blocks, resident_blocks * work.multiprocessors());
      for (copies = 1; copies < algorithm_threads && 4 * copies * size <= room;) copies *= 2;
    }
    work.launch(scatter_kernel<Addends, T, N>, blocks, copies * size * index_t{sizeof(Addends::type::value)}, addends,
                count, to, copies == 0 ? 0 : static_cast<int>(size), static_cast<int>(copies));
#endif
  } else {
    for (index_t i = 0; i < count; ++i) {
      const auto next = addends(i);
      if (next.position >= 0) to[next.position] = scalar::add(to[next.position], detail::convert<T>(next.value));
    }
  }
}

template <class To, class From, int N>
struct copy_action {
  located<To, N> to;
  located<From, N> from;

  INGOT_INLINE void operator()(index_t i) const { to[i] = detail::convert<To>(detail::element_at(&from[i])); }
};

/// Calls `write` on the destination, or on a copy of it in `Working`s if that is another type or the job reads the
/// destination.
template <class Working, class Backend, class T, int N, class Write>
void write_through(const char* operation, job<Backend>& work, const strided<T, N>& destination, const Write& write) {
  if (detail::overlaps_itself(destination))
    fail<value_error>(operation, ": the destination overlaps itself; write to a view of distinct elements");
  const bool is_read = work.reads(destination.span());
  work.use(destination, true);
  if constexpr (std::is_same_v<Working, T>) {
    if (!is_read) {
      write(destination);
      destination.note_written();
      return work.finish();
    }
  }
  const index_t size = destination.extents.elements();
  const auto copy = work.template fresh<Working>(destination.extents);
  work.for_each(size, copy_action<Working, T, N>{detail::locate(copy), detail::locate(destination)});
  write(copy);
  work.for_each(size, copy_action<T, Working, N>{detail::locate(destination), detail::locate(copy)});
  destination.note_written();
  work.finish();
}

template <int Axis, class T, int N, class Chosen, class Values, int... A>
auto addends_along(const shape<N>& into, const Chosen& chosen, Values values, indices<A...>) {
  const auto all = detail::taken_shape<Axis>("scatter_add", into, chosen.extents());
  if (!detail::broadcasts_to(values.extents(), all))
    fail<shape_error>("scatter_add: the values' shape ", values.extents(), " does not broadcast to ", all);
  const shape<N> strides = detail::row_major_strides(into);
  return detail::as_expression(
      detail::make_apply<addend<T>>("scatter_add", addend_op<T, N>{{{strides[A]...}}}, std::move(values),
                                    detail::taken_coordinate<A, Axis>(all, chosen, into[Axis])...));
}

/// `put` lets the last of equal indices win. Each slot of an open hash table holds one more than the number of the last
/// entry with some index, or 0.
template <class Positions>
struct claim_action {
  Positions positions;
  unsigned long long* slots;
  int slot_bits;
  bool direct;  // There is a slot for every position.

  INGOT_INLINE void operator()([[maybe_unused]] index_t k) const {
#ifdef __CUDA_ARCH__
    const index_t position = positions(k);
    if (position < 0) return;
    const auto claim = static_cast<unsigned long long>(k) + 1;
    auto slot = static_cast<std::uint64_t>(position);
    if (!direct) slot = slot * 0x9E3779B97F4A7C15U >> (64 - slot_bits);
    for (; !direct; slot = (slot + 1) & ((std::uint64_t{1} << slot_bits) - 1)) {
      const unsigned long long holder = atomicCAS(slots + slot, 0, claim);
      if (holder == 0) return;
      if (positions(static_cast<index_t>(holder - 1)) == position) break;
    }
    atomicMax(slots + slot, claim);
#endif
  }
};

template <class Positions, class Values, class T, int N>
struct put_action {
  Positions positions;
  Values values;
  divider value_count;
  located<T, N> to;
  const unsigned long long* slots;  // If null, `i` numbers the entries themselves.

  INGOT_INLINE void operator()(index_t i) const {
    const index_t k = slots != nullptr ? static_cast<index_t>(slots[i]) - 1 : i;
    const index_t position = k < 0 ? -1 : positions(k);
    if (position >= 0) to[position] = detail::convert<T>(values(k - value_count.quotient(k) * value_count.divisor));
  }
};

/// Writes the values in turn, over and over, at `count` row-major positions. A negative position writes nothing.
/// `Distinct` promises that no two are equal.
template <bool Distinct, class Backend, class T, int N, class Positions, class Values>
void put_all(const char* operation, job<Backend>& work, const strided<T, N>& destination, const Positions& positions,
             index_t count, const Values& values) {
  auto reader = work.reader(values);
  work.rehearse(positions, count);
  work.rehearse(reader, values.size());
  detail::write_through<T>(operation, work, destination, [&](const auto& to) {
    put_action<Positions, decltype(reader), T, N> write{positions, reader, divider::by(values.size()),
                                                        detail::locate(to), nullptr};
    const index_t entries = values.size() == 0 ? 0 : count;
    index_t steps = entries;
    if constexpr (Backend::on_device && !Distinct) {
      const index_t size = destination.extents.elements();
      const int bits = 64 - std::countl_zero(static_cast<std::uint64_t>(2 * entries));
      steps = smallest(size, index_t{1} << bits);
      unsigned long long* slots = work.template zeroed<unsigned long long>(shape{steps}).data;
      work.for_each(entries, claim_action<Positions>{positions, slots, bits, steps == size});
      write.slots = slots;
    }
    work.for_each(steps, write);
  });
}

/// The positions of the elements that `take_along_axis` would pick.
template <int Axis, int N, class Chosen, int... A>
auto positions_along(const shape<N>& into, Chosen chosen, indices<A...>) {
  shape<N> all = into;
  all[Axis] = 1;
  if (!detail::stretch(all, chosen.extents())) detail::fail_to_broadcast("put_along_axis", into, chosen.extents());
  const shape<N> strides = detail::row_major_strides(into);
  const auto along = detail::checked_indices(std::move(chosen), into[Axis]);
  return detail::as_expression(detail::make_apply<index_t>("put_along_axis", ravel_op<N>{{strides[A]...}},
                                                           detail::coordinate_or<A, Axis>(into, along)...));
}

struct multiples_reader {
  index_t step;

  INGOT_INLINE index_t operator()(index_t i) const { return i * step; }
};

template <class D, class Values, int MostAxes>
constexpr bool may_scatter() {
  static_assert(stored<D>, "Ingot: a lazy expression is read-only; assign to an array or a view");
  static_assert(source_traits<Values>::rank <= MostAxes,
                "Ingot: the values have a higher rank than the elements that the indices pick");
  if constexpr (stored<D> && source_traits<Values>::rank <= MostAxes) {
    return detail::may_assign<D, type_at<0, typename source_traits<Values>::parts>, 0>();
  } else {
    return false;
  }
}

}  // namespace detail

/// NumPy's `add.at`: adds `values`, broadcast, to the elements that `take(destination, indices, axis)` would pick, once
/// for each time that they are picked. Floating-point values are added in no fixed order. An index out of range is an
/// `index_error`: on the host before anything is written, and on a device, where it adds nothing, by the next wait.
/// Does not wait.
template <expression D, expression Indices, detail::operand Values, int Axis = 0>
void scatter_add(D&& destination, const Indices& indices, const Values& values, axis_t<Axis> = {}) {
  static_assert(detail::check_numbers<detail::value_of<D>>());
  constexpr int n = detail::rank_of<D>;
  if constexpr (detail::may_scatter<std::remove_reference_t<D>, Values, n - 1 + Indices::rank>()) {
    using added = detail::added_t<detail::value_of<D>>;
    const auto addends = detail::addends_along<detail::normal_axis<Axis, n>(), added>(
        destination.shape(), detail::node_of(indices), detail::operand_node<detail::value_of<D>>("scatter_add", values),
        detail::indices_below<n>{});
    detail::job_for<D, Indices, Values> work(destination, addends);
    const auto reader = work.reader(addends);
    work.rehearse(reader, addends.size());
    detail::write_through<added>("scatter_add", work, detail::internals::ref(destination),
                                 [&](const auto& sums) { detail::add_all(work, reader, addends.size(), sums); });
  }
}

/// Writes `values` at row-major positions of the destination, starting over if there are fewer values than indices. Of
/// equal indices the last wins. One out of range writes nothing, and surfaces as in `scatter_add`. Does not wait.
template <expression D, expression Indices, detail::any_operand Values>
void put(D&& destination, const Indices& indices, const Values& values) {
  if constexpr (detail::may_scatter<std::remove_reference_t<D>, Values, max_rank>()) {
    const auto& given = detail::as_operand<detail::value_of<D>>(values);
    detail::job_for<D, Indices, Values> work(destination, indices, given);
    const auto positions = detail::as_expression(detail::checked_indices(detail::node_of(indices), destination.size()));
    detail::put_all<false>("put", work, detail::node_of(destination).ref, work.reader(positions), indices.size(),
                           given);
  }
}

/// Writes `values`, broadcast, to the elements that `take_along_axis(destination, indices, axis)` would pick. Throws
/// `shape_error` unless the shapes broadcast. Equal indices and bad ones are treated as by `put`. Does not wait.
template <expression D, expression Indices, detail::any_operand Values, int Axis = -1>
void put_along_axis(D&& destination, const Indices& indices, const Values& values, axis_t<Axis> = {}) {
  constexpr int n = detail::rank_of<D>;
  static_assert(Indices::rank == n, "Ingot: put_along_axis needs indices of the destination's rank");
  if constexpr (Indices::rank == n && detail::may_scatter<std::remove_reference_t<D>, Values, n>()) {
    const auto positions = detail::positions_along<detail::normal_axis<Axis, n>()>(
        destination.shape(), detail::node_of(indices), detail::indices_below<n>{});
    const auto& given = detail::as_operand<detail::value_of<D>>(values);
    if (!detail::broadcasts_to(given.shape(), positions.shape())) {
      detail::fail<shape_error>("put_along_axis: the values' shape ", given.shape(), " does not broadcast to ",
                                positions.shape());
    }
    detail::job_for<D, Indices, Values> work(destination, indices, given);
    detail::put_all<false>("put_along_axis", work, detail::node_of(destination).ref, work.reader(positions),
                           positions.size(), ingot::broadcast_to(given, positions.shape()));
  }
}

/// Writes `values` in row-major order, over and over, to the elements whose indices are all equal. With `wrap`, the
/// diagonal of a tall matrix starts again after a gap of one row. Past rank 2, unequal extents throw `shape_error`.
/// Does not wait.
template <expression D, detail::any_operand Values>
void fill_diagonal(D&& destination, const Values& values, bool wrap = false) {
  constexpr int n = detail::rank_of<D>;
  static_assert(n >= 2, "Ingot: fill_diagonal needs a destination with at least two axes");
  if constexpr (n >= 2 && detail::may_scatter<std::remove_reference_t<D>, Values, max_rank>()) {
    const shape<n> extents = destination.shape();
    if (n > 2 && extents != detail::filled<n>(extents[0]))
      detail::fail<shape_error>("fill_diagonal: the extents of shape ", extents, " must all be equal");
    index_t step = 0;
    for (const index_t stride : detail::row_major_strides(extents)) step += stride;
    const index_t count = wrap && extents[0] > extents[1] ? detail::divide_up(extents.elements(), step)
                                                          : detail::smallest(extents[0], extents[1]);
    const auto& given = detail::as_operand<detail::value_of<D>>(values);
    detail::job_for<D, Values> work(destination, given);
    detail::put_all<true>("fill_diagonal", work, detail::node_of(destination).ref, detail::multiples_reader{step},
                          count, given);
  }
}

}  // namespace ingot::inline INGOT_ABI
