// Compaction: results whose size depends on the data, so that each of these waits for the GPU.
#pragma once

#include <array>

#include "../expr/gather.hpp"
#include "../expr/rearrange.hpp"
#include "cub_calls.hpp"
#include "formula.hpp"
#include "sort.hpp"
#include "thrust_iterator.hpp"
#ifdef __CUDACC__
#include <cub/device/device_select.cuh>
#endif

namespace ingot::inline INGOT_ABI {
namespace detail {

struct position_reader {
  using type = index_t;

  INGOT_INLINE index_t operator()(index_t position) const { return position; }
};

template <class Reader>
inline constexpr bool is_plain_reader = std::is_same_v<Reader, position_reader>;
template <class T>
inline constexpr bool is_plain_reader<pointer_reader<T>> = true;

/// Stands in for the flags of an array's elements, when each follows from the element itself. CUB then loads it once.
template <class Formula>
struct flags_by_value {
  Formula formula;
};

#ifdef __CUDACC__
template <class Values, class Flags, class T>
cudaError_t select_part(void* room, std::size_t& bytes, const Values& values, const Flags& flags, index_t first,
                        int count, T* out, int* found, cudaStream_t stream) {
  return cub::DeviceSelect::Flagged(room, bytes, detail::iterate(detail::read_as<T>(values), first),
                                    detail::iterate(detail::read_as<bool>(flags), first), out, found, count, stream);
}
template <class T, class Formula>
cudaError_t select_part(void* room, std::size_t& bytes, const pointer_reader<T>& values,
                        const flags_by_value<Formula>& flags, index_t first, int count, T* out, int* found,
                        cudaStream_t stream) {
  return cub::DeviceSelect::If(room, bytes, values.data + first, out, found, count, flags.formula, stream);
}
#endif

/// The values whose flag is set, in one pass. It needs room for all of them, which is given up if most stays empty.
template <class T, class Backend, class Values, class Flags>
strided<T, 1> select(const char* operation, job<Backend>& work, const Values& values, const Flags& flags,
                     index_t count) {
  work.will_wait(operation);
  strided<T, 1> out = work.template fresh<T>(shape{count});
  index_t kept = 0;
  if constexpr (Backend::on_device) {
#ifdef __CUDACC__
    constexpr index_t most = index_t{1} << 30;  // The CUB of CUDA 12.4 counts in an int.
    const auto found = work.template fresh<int>(shape<0>{});
    for (index_t first = 0; first < count; first += most) {
      detail::call_cub(work, operation, [&](void* room, std::size_t& bytes, cudaStream_t stream) {
        const auto part = static_cast<int>(smallest(most, count - first));
        return detail::select_part(room, bytes, values, flags, first, part, out.data + kept, found.data, stream);
      });
      kept += detail::as_view_in<device_space>(found).item();
    }
#endif
  } else {
    for (index_t i = 0; i < count; ++i) {
      const bool keeps = detail::convert<bool>(flags(i));
      // A value that is cheap and cannot fault is written anyway, which spares a branch that nothing predicts.
      if (is_plain_reader<Values> || keeps) out.data[kept] = detail::convert<T>(values(i));
      kept += keeps ? 1 : 0;
    }
  }
  out.extents[0] = kept;
  return kept < count / 16 ? detail::duplicate(out, work.device()) : out;
}

template <class Backend, class E, class Mask>
auto select_masked(job<Backend>& work, const E& e, const Mask& mask) {
  const auto run = [&](const auto& values, const auto& flags) {
    return detail::select<value_of<E>>("compress", work, values, flags, e.size());
  };
  if constexpr (Backend::on_device && is_formula<E> && is_formula<Mask>) {
    if (detail::is_dense(e) && detail::is_dense(mask)) {
      const auto values = detail::dense_reader(work, e);
      // CUB would load a bool as if its byte were 0 or 1.
      constexpr bool cub_may_load = stored<E> && !std::is_same_v<value_of<E>, bool>;
      if constexpr (cub_may_load && !stored<Mask> && is_formula_of<Mask, E>) {
        if (detail::is_dense(mask, values.data)) {
          auto formula = detail::function_of_element(work, mask);
          return run(values, flags_by_value<decltype(formula)>{formula});
        }
      }
      return run(values, detail::dense_reader(work, mask));
    }
  }
  return run(work.reader(e), work.reader(mask));
}

template <class Backend, class E>
auto true_positions(const char* operation, job<Backend>& work, const E& e) {
  const auto run = [&](const auto& flags) {
    return work.finish(detail::select<index_t>(operation, work, position_reader{}, flags, e.size()));
  };
  if constexpr (Backend::on_device && is_formula<E>) {
    if (detail::is_dense(e)) return run(detail::dense_reader(work, e));
  }
  return run(work.reader(e));
}

template <int N>
struct unravel_action {
  const index_t* positions;
  unraveller<N> order;
  index_t* out[N];

  INGOT_INLINE void operator()(index_t i) const {
    index_t coordinate[N];
    order.split(positions[i], coordinate);
    INGOT_UNROLL
    for (int a = 0; a < N; ++a) out[a][i] = coordinate[a];
  }
};

/// Whether a sorted value is the first of its run. All NaNs are one run.
template <class T>
struct starts_run {
  pointer_reader<T> sorted;

  INGOT_INLINE bool operator()(index_t i) const {
    return i == 0 || (sorted(i) != sorted(i - 1) && !scalar::is_nan(sorted(i - 1)));
  }
};

/// The same for rows in some order.
template <class T>
struct starts_run_of_rows {
  pointer_reader<T> rows;
  index_t width;
  const index_t* order;

  INGOT_INLINE bool operator()(index_t i) const {
    for (index_t k = 0; i > 0 && k < width; ++k) {
      if (rows(order[i] * width + k) != rows(order[i - 1] * width + k)) return true;
    }
    return i == 0;
  }
};

/// The numbers of the distinct rows of a row-major matrix, in lexicographic order.
template <class Backend, class T>
strided<index_t, 1> distinct_rows(job<Backend>& work, const T* rows, index_t count, index_t width) {
  const auto pick = [&](const index_t* order, index_t among) {
    return detail::select<index_t>("unique", work, pointer_reader<index_t>{order},
                                   starts_run_of_rows<T>{{rows}, width, order}, among);
  };
  if (count == 0 || width == 0) return pick(work.template zeroed<index_t>(shape{1}).data, smallest<index_t>(count, 1));
  if constexpr (Backend::on_device) {
#ifdef __CUDACC__
    radix_order<Backend, radix_key_t<T>> order(work, count);
    for (index_t k = width - 1; k >= 0; --k) order.sort_by_value(stepping_reader<T>{rows + k, width});
    return pick(order.items(), count);
#endif
  } else {
    const auto before = [&](index_t a, index_t b) {
      return std::lexicographical_compare(rows + a * width, rows + (a + 1) * width, rows + b * width,
                                          rows + (b + 1) * width, [](T x, T y) { return detail::sorts_before(x, y); });
    };
    return pick(detail::stable_order(count, before).data(), count);
  }
}

template <class Mask>
constexpr void require_mask() {
  static_assert(std::is_same_v<value_of<Mask>, bool>, "Ingot: a mask must be bool; for integer indices use take");
}

}  // namespace detail

/// The row-major positions of the elements that are not zero.
template <expression E>
[[nodiscard]] auto flatnonzero(const E& e) {
  detail::job_for<E> work(e);
  return detail::true_positions("flatnonzero", work, e);
}

/// The indices of the elements that are not zero, as a `std::array` of one array for each axis:
/// `auto [rows, columns] = nonzero(m)`.
template <expression E>
[[nodiscard]] auto nonzero(const E& e) {
  constexpr int n = E::rank;
  static_assert(n > 0, "Ingot: nonzero needs an operand with at least one axis");
  detail::job_for<E> work(e);
  auto positions = detail::true_positions("nonzero", work, e);
  std::array<decltype(positions), static_cast<std::size_t>(n)> result;
  if constexpr (n > 1) {
    index_t* const flat = work.use(detail::internals::ref(positions), true);  // Becomes the first axis's indices.
    detail::unravel_action<n> split{flat, detail::unraveller<n>(e.shape()), {flat}};
    for (std::size_t a = 1; a < result.size(); ++a) {
      result[a] = work.finish(work.template fresh<index_t>(positions.shape()));
      split.out[a] = detail::internals::ref(result[a]).data;
    }
    work.for_each(positions.size(), split);
  }
  result[0] = std::move(positions);
  return result;
}

/// The slices along one axis at which a mask of rank 1 is true. Throws `shape_error` if its length is not the axis's.
template <expression E, expression Mask, int Axis>
[[nodiscard]] auto compress(const E& e, const Mask& mask, axis_t<Axis> along) {
  detail::require_mask<Mask>();
  static_assert(Mask::rank == 1, "Ingot: compress along an axis needs a mask of rank 1");
  if (mask.size() != e.extent(Axis))
    detail::fail<shape_error>("compress: a mask of shape ", mask.shape(), " does not fit axis ", Axis, " of ",
                              e.shape());
  detail::job_for<E, Mask> work(e, mask);
  return ingot::eval(ingot::take(e, detail::true_positions("compress", work, mask), along));
}

/// NumPy's `e[mask]`. The mask has the shape of the first axes, or of all, which become one. Throws `shape_error`.
template <expression E, expression Mask>
[[nodiscard]] auto compress(const E& e, const Mask& mask) {
  detail::require_mask<Mask>();
  constexpr int m = Mask::rank;
  static_assert(m <= E::rank, "Ingot: the mask has a higher rank than the operand");
  if (detail::extents_among<detail::low_bits(m)>(e.shape()) != mask.shape())
    detail::fail<shape_error>("compress: a mask of shape ", mask.shape(), " does not fit shape ", e.shape());
  if constexpr (m == E::rank) {
    detail::job_for<E, Mask> work(e, mask);
    return work.finish(detail::select_masked(work, e, mask));
  } else if constexpr (m == 1) {
    return ingot::compress(e, mask, axis<0>);
  } else {
    shape<E::rank - m + 1> merged;
    for (int a = 0; a < merged.rank; ++a) merged[a] = a == 0 ? mask.size() : e.shape()[a + m - 1];
    return ingot::compress(ingot::reshape(ingot::lazy(e), merged), ingot::ravel(mask), axis<0>);
  }
}

/// The distinct values, sorted. NaN appears at most once.
template <expression E>
[[nodiscard]] auto unique(const E& e) {
  static_assert(detail::check_numbers<detail::value_of<E>>());
  using value = detail::value_of<E>;
  detail::job_for<E> work(e);
  work.will_wait("unique");
  const detail::pointer_reader<value> sorted{
      detail::sort_dense<false>(work, detail::sortable(work, e).data, shape{e.size()}, 0).data};
  return work.finish(detail::select<value>("unique", work, sorted, detail::starts_run<value>{sorted}, e.size()));
}

/// The distinct slices along an axis, in lexicographic order. On the GPU it sorts once for each element of a slice.
template <expression E, int Axis>
[[nodiscard]] auto unique(const E& e, axis_t<Axis> along) {
  static_assert(detail::check_numbers<detail::value_of<E>>());
  detail::job_for<E> work(e);
  work.will_wait("unique");
  const auto rows = detail::sortable(work, ingot::moveaxis(e, along, axis<0>));
  const auto kept =
      work.finish(detail::distinct_rows(work, rows.data, rows.extents[0], detail::lines::along(0, rows.extents).inner));
  const auto slices = ingot::moveaxis(detail::as_view_in<typename decltype(work)::space>(rows), axis<0>, along);
  return ingot::eval(ingot::take(slices, kept, along));
}

}  // namespace ingot::inline INGOT_ABI
