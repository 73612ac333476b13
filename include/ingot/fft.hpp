// Fourier transforms of device arrays, with NumPy's conventions. Link cuFFT: the CMake target is ingot::fft.
#pragma once

#include "complex.hpp"

#include "fft/fourier.hpp"
#ifdef __CUDACC__
#include "fft/cufft.hpp"
#endif

namespace ingot::inline INGOT_ABI {
namespace detail::fourier {

template <class E>
using real_for = real_t<library_t<value_of<E>>>;

template <direction Way, class E>
using result_for = array_in<std::conditional_t<Way == direction::to_real, real_for<E>, complex<real_for<E>>>, E::rank,
                            std::conditional_t<space_facts<space_of<E>>::split, space_of<E>, device_space>>;

template <class Axes>
inline constexpr int axis_count = -1;
template <int... Axes>
inline constexpr int axis_count<axis_t<Axes...>> = sizeof...(Axes);
template <class Axes>
concept axis_list = (axis_count<Axes> >= 0);

template <int... A>
axis_t<A...> as_axes(indices<A...>);
template <class E>
using every_axis = decltype(fourier::as_axes(indices_below<rank_of<E>>{}));

/// Stands for the lengths that the operand implies.
struct own_lengths {};

template <class E, int... A>
auto cropped(const E& e, const shape<E::rank>& limits, indices<A...>) {
  return e(slice(0, limits[A])...);
}

/// The transform of an operand that is all here.
template <direction Way, unsigned Axes, int Last, bool MayCrop, class E, int N>
result_for<Way, E> transformed_here(const char* operation, const E& e, const shape<N>& signal) {
  const shape<N> spectrum = fourier::spectrum_of(Way, signal, Last);
  library_job<E> work(e);
  if (signal.elements() == 0)
    return work.finish(
        work.template fresh<value_of<result_for<Way, E>>>(Way == direction::to_real ? signal : spectrum));
  transform<real_for<E>, N, library_backend<E>> steps(work, operation, axis_order<N>(Axes, is_real(Way) ? Last : -1),
                                                      signal);
  if constexpr (MayCrop) {
    const auto part = fourier::cropped(e, Way == direction::to_real ? spectrum : signal, indices_below<N>{});
    return steps.template run<Way>(part, spectrum);
  } else {
    return steps.template run<Way>(e, spectrum);
  }
}

/// What a rank does to its rows of a distributed array.
struct on_own_rows {
  const char* operation;

  template <direction Way, unsigned Axes, int Last, class Rows, int N>
  auto run(const Rows& rows, const shape<N>& signal) const {
    return fourier::transformed_here<Way, Axes, Last, true>(operation, rows, signal);
  }
};

template <direction Way, class E, class Lengths, int... Axes>
result_for<Way, E> transformed(const char* operation, const E& e, [[maybe_unused]] const Lengths& lengths,
                               axis_t<Axes...>) {
  constexpr int n = E::rank;
  constexpr int count = sizeof...(Axes);
  constexpr bool has_lengths = !std::is_same_v<Lengths, own_lengths>;
  constexpr bool fits = Way != direction::from_real || !is_complex<value_of<E>>;
  constexpr bool can_turn = !space_facts<space_of<E>>::split || n >= 2;
  constexpr unsigned mask = detail::axis_mask<n, Axes...>();
  static_assert(count > 0, "Ingot: a Fourier transform needs at least one axis");
  static_assert(fits, "Ingot: rfft and rfftn take real operands; use fft, or real(e)");
  static_assert(can_turn, "Ingot: a transform of a distributed array needs two axes at least; use replicated(u)");
  if constexpr (detail::for_gpu_library<E>() && fits && can_turn && count > 0 && n > 0) {
    constexpr int named[] = {detail::normal_axis<Axes, n>()...};
    constexpr int last = named[count - 1];
    shape<n> signal = e.shape();
    if constexpr (Way == direction::to_real) signal[last] = 2 * (signal[last] - 1);
    for (int k = 0; k < count; ++k) {
      if constexpr (has_lengths) signal[named[k]] = lengths[k];
      if (signal[named[k]] < 1)
        fail<value_error>(operation, ": the length along axis ", named[k], " is ", signal[named[k]],
                          ", but must be at least 1");
    }
    detail::checked(operation, signal);
    if constexpr (space_facts<space_of<E>>::split) {
      return transform_across<Way, mask, last, on_own_rows>::run(operation, e, signal, {operation});
    } else if constexpr (space_facts<space_of<E>>::shared) {
      return fourier::transformed_here<Way, mask, last, has_lengths>(operation, ingot::eval(e), signal);
    } else {
      return fourier::transformed_here<Way, mask, last, has_lengths>(operation, e, signal);
    }
  } else {
    return {};
  }
}

/// The distance between the frequencies of `n` samples.
inline double frequency_step(const char* operation, index_t n, double spacing) {
  if (n < 1) fail<value_error>(operation, ": the length is ", n, ", but must be at least 1");
  if (spacing == 0) fail<value_error>(operation, ": the spacing cannot be 0");
  return 1 / (static_cast<double>(n) * spacing);
}

template <class E, int... Axes>
auto rolled_by_half(E&& e, [[maybe_unused]] index_t sign, [[maybe_unused]] axis_t<Axes...> axes) {
  if constexpr (sizeof...(Axes) == 0) {
    return ingot::lazy(std::forward<E>(e));
  } else {
    const shape<sizeof...(Axes)> shifts(sign * (e.shape()[detail::normal_axis<Axes, rank_of<E>>()] / 2)...);
    return ingot::roll(std::forward<E>(e), shifts, axes);
  }
}

}  // namespace detail::fourier

// The transforms take device operands and return arrays, in double precision for bool and the integers and in single
// for the 2-byte types. Given lengths cut the operand or pad it with zeros; a length below 1 throws `value_error`. They
// do not wait, but for cuFFT's planning at the first use of a size. A distributed operand gives a distributed array.

/// The discrete Fourier transform along one axis, unscaled.
template <expression E, int Axis = -1>
[[nodiscard]] auto fft(const E& e, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::forward>("fft", e, detail::fourier::own_lengths{},
                                                                           along);
}
template <expression E, int Axis = -1>
[[nodiscard]] auto fft(const E& e, index_t n, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::forward>("fft", e, shape{n}, along);
}

/// The inverse of `fft`, which divides by the length.
template <expression E, int Axis = -1>
[[nodiscard]] auto ifft(const E& e, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::inverse>("ifft", e, detail::fourier::own_lengths{},
                                                                           along);
}
template <expression E, int Axis = -1>
[[nodiscard]] auto ifft(const E& e, index_t n, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::inverse>("ifft", e, shape{n}, along);
}

/// The transform of real values: the `n / 2 + 1` frequencies that are not negative.
template <expression E, int Axis = -1>
[[nodiscard]] auto rfft(const E& e, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::from_real>("rfft", e, detail::fourier::own_lengths{},
                                                                             along);
}
template <expression E, int Axis = -1>
[[nodiscard]] auto rfft(const E& e, index_t n, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::from_real>("rfft", e, shape{n}, along);
}

/// The inverse of `rfft`. Of `m` frequencies it makes `2 * (m - 1)` values, so give `n` if that was odd.
template <expression E, int Axis = -1>
[[nodiscard]] auto irfft(const E& e, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::to_real>("irfft", e, detail::fourier::own_lengths{},
                                                                           along);
}
template <expression E, int Axis = -1>
[[nodiscard]] auto irfft(const E& e, index_t n, axis_t<Axis> along = {}) {
  return detail::fourier::transformed<detail::fourier::direction::to_real>("irfft", e, shape{n}, along);
}

/// The transform along several axes, by default all.
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto fftn(const E& e, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::forward>("fftn", e, detail::fourier::own_lengths{},
                                                                           axes);
}
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto fftn(const E& e, const shape<detail::fourier::axis_count<Axes>>& lengths, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::forward>("fftn", e, lengths, axes);
}

/// The inverse of `fftn`.
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto ifftn(const E& e, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::inverse>("ifftn", e, detail::fourier::own_lengths{},
                                                                           axes);
}
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto ifftn(const E& e, const shape<detail::fourier::axis_count<Axes>>& lengths, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::inverse>("ifftn", e, lengths, axes);
}

/// The transform of real values along several axes, of which the last named is halved.
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto rfftn(const E& e, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::from_real>("rfftn", e, detail::fourier::own_lengths{},
                                                                             axes);
}
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto rfftn(const E& e, const shape<detail::fourier::axis_count<Axes>>& lengths, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::from_real>("rfftn", e, lengths, axes);
}

/// The inverse of `rfftn`. Give the lengths if the last was odd.
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto irfftn(const E& e, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::to_real>("irfftn", e, detail::fourier::own_lengths{},
                                                                           axes);
}
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
[[nodiscard]] auto irfftn(const E& e, const shape<detail::fourier::axis_count<Axes>>& lengths, Axes axes = {}) {
  return detail::fourier::transformed<detail::fourier::direction::to_real>("irfftn", e, lengths, axes);
}

/// The frequencies of `fft` for `n` samples that lie `spacing` apart. Lazy. Throws `value_error` for no samples or a
/// spacing of 0.
template <class T = double>
auto fftfreq(index_t n, double spacing = 1) {
  static_assert(detail::is_floating<T>, "Ingot: frequencies need a floating-point type");
  const double step = detail::fourier::frequency_step("fftfreq", n, spacing);
  const auto k = ingot::arange<index_t>(n);
  return ingot::cast<T>(ingot::where(k <= (n - 1) / 2, k, k - n) * step);
}

/// The same for `rfft`.
template <class T = double>
auto rfftfreq(index_t n, double spacing = 1) {
  static_assert(detail::is_floating<T>, "Ingot: frequencies need a floating-point type");
  const double step = detail::fourier::frequency_step("rfftfreq", n, spacing);
  return ingot::cast<T>(ingot::arange<index_t>(n / 2 + 1) * step);
}

/// Moves frequency 0 to the middle of some axes, by default all. Lazy.
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
auto fftshift(E&& e, Axes axes = {}) {
  return detail::fourier::rolled_by_half(std::forward<E>(e), 1, axes);
}

/// The inverse of `fftshift`, which differs from it for odd extents. Lazy.
template <expression E, detail::fourier::axis_list Axes = detail::fourier::every_axis<E>>
auto ifftshift(E&& e, Axes axes = {}) {
  return detail::fourier::rolled_by_half(std::forward<E>(e), -1, axes);
}

}  // namespace ingot::inline INGOT_ABI
