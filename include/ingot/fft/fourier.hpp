// Fourier transforms along any axes of any operand, as the calls and copies that cuFFT needs.
#pragma once

#include "../algorithm/library.hpp"
#include "../complex.hpp"
#include "direction.hpp"

namespace ingot::inline INGOT_ABI::detail::fourier {

/// cufft.hpp defines it, under nvcc.
template <class Backend>
struct cufft;

/// The most axes of one call.
inline constexpr int most_axes = 3;

/// What a plan knows of the direction, since one serves both ways between complex values.
enum class domains { complex_only, from_real, to_real };

/// The distances between the elements of a transform, and between transforms. A 0 stands for uneven ones.
struct spacing {
  index_t step, distance;

  bool is_even() const { return step > 0 && distance > 0; }
  bool operator==(const spacing&) const = default;
};

/// All that a plan depends on. The last length is that of the real side, if there is one.
struct problem {
  domains sides;
  bool is_double;
  int rank;
  index_t lengths[most_axes];
  index_t batch;
  spacing in, out;

  bool operator==(const problem&) const = default;

  /// About the size of a plan's tables, if a length has a prime factor over 127, and otherwise 0. cuFFT makes such a
  /// transform a convolution, and works out its kernel while planning, with a wait for the whole device.
  index_t convolution_bytes() const {
    constexpr index_t largest_radix = 127;
    index_t elements = 0;
    for (int a = 0; a < rank; ++a) {
      index_t rest = lengths[a];
      for (index_t factor = 2; factor <= largest_radix; ++factor) {
        while (rest % factor == 0) rest /= factor;
      }
      if (rest > 1) elements += (sides == domains::complex_only ? 4 : 8) * lengths[a];
    }
    return elements * (is_double ? 16 : 8);
  }
};

/// All the axes in cuFFT's order: those of the batch, then the transformed ones, which end with a real one.
template <int N>
class axis_order {
 public:
  /// `real_axis` is -1 if there is none.
  axis_order(unsigned transformed, int real_axis) : first_transformed(N - std::popcount(transformed)) {
    int place = 0;
    for (const bool wanted : {false, true}) {
      for (int a = 0; a < N; ++a) {
        if (has_bit(transformed, a) == wanted && a != real_axis) axes_[place++] = a;
      }
    }
    if (real_axis >= 0) axes_[place] = real_axis;
  }

  const int first_transformed;

  /// Where the axes of the main call begin. Any transformed ones before them need further calls.
  int first_in_call() const { return largest(first_transformed, N - most_axes); }

  index_t extent(const shape<N>& extents, int place) const { return extents[axes_[place]]; }

  index_t elements(const shape<N>& extents, int begin, int end) const {
    index_t product = 1;
    for (int place = begin; place < end; ++place) product *= extent(extents, place);
    return product;
  }

  spacing spacing_of(const shape<N>& extents, const shape<N>& strides) const {
    return {step(extents, strides, first_in_call(), N), step(extents, strides, 0, first_in_call())};
  }

  /// Strides with no gaps, in this order.
  shape<N> packed_strides(const shape<N>& extents) const {
    shape<N> strides;
    for (int place = 0; place < N; ++place) strides[axes_[place]] = elements(extents, place + 1, N);
    return strides;
  }

  problem problem_for(domains sides, bool is_double, const shape<N>& lengths, int begin, int end) const {
    problem task{sides, is_double, end - begin, {}, 0, {}, {}};
    for (int place = begin; place < end; ++place) task.lengths[place - begin] = extent(lengths, place);
    return task;
  }

 private:
  /// The stride with which some axes run as one, or 0 if they do not.
  index_t step(const shape<N>& extents, const shape<N>& strides, int begin, int end) const {
    index_t found = 1;
    index_t count = 1;
    for (int place = end - 1; place >= begin; --place) {
      const int a = axes_[place];
      if (extents[a] == 1) continue;
      if (count == 1) found = strides[a];
      if (strides[a] != found * count) return 0;
      count *= extents[a];
    }
    return found;
  }

  int axes_[static_cast<std::size_t>(N)]{};
};

/// In a half spectrum, gives the first frequency, and the last of an even length, the symmetry of a real signal's.
/// NumPy drops the part that lacks it, while cuFFT's result would be undefined.
template <class Complex>
struct make_hermitian {
  Complex* data;
  spacing apart;
  index_t rows, columns, length;  // The first two are 1 where the transform has fewer axes.

  INGOT_INLINE void operator()(index_t k, index_t at, index_t is_last) const {
    const index_t mirror = (rows - at / columns) % rows * columns + (columns - at % columns) % columns;
    if (mirror < at) return;
    Complex* plane = data + k * apart.distance + is_last * (length / 2) * apart.step;
    const index_t pitch = (length / 2 + 1) * apart.step;
    const Complex own = plane[at * pitch];
    const Complex other = plane[mirror * pitch];
    const Complex even = mirror == at ? Complex(own.real(), 0)
                                      : Complex((own.real() + other.real()) / 2, (own.imag() - other.imag()) / 2);
    plane[mirror * pitch] = scalar::conjugate(even);
    plane[at * pitch] = even;
  }
};

/// One transform of a signal with some extents, none of which is 0.
template <class Real, int N, class Backend>
class transform {
  using complex_type = complex<Real>;

 public:
  transform(job<Backend>& work, const char* operation, const axis_order<N>& order, const shape<N>& signal)
      : work_(work), operation_(operation), order_(order), signal_(signal) {
    // Where cuFFT can step through a row-major array, the result needs no copy.
    row_major_ = order.first_in_call() == order.first_transformed &&
                 order.spacing_of(signal, detail::row_major_strides(signal)).is_even();
  }

  /// The operand is no larger than the transform's input. `spectrum` is the shape of the side that is complex.
  template <direction Way, class E>
  auto run(const E& e, [[maybe_unused]] const shape<N>& spectrum) {
    if constexpr (Way == direction::from_real) {
      return of_real(e, spectrum);
    } else if constexpr (Way == direction::to_real) {
      return to_real(e, spectrum);
    } else {
      return of_complex < Way == direction::inverse > (e);
    }
  }

 private:
  template <bool Inverse, class E>
  auto of_complex(const E& e) {
    const auto source = input<complex_type, Inverse>(e, signal_);
    const auto spectrum = is_copy_ ? source : room<complex_type>(signal_, false);
    call(domains::complex_only, Inverse, source, spectrum);
    call_on_leading_axes(Inverse, spectrum);
    return detail::row_major_result(work_, spectrum);
  }

  template <class E>
  auto of_real(const E& e, const shape<N>& halved) {
    const auto source = input<Real, false>(e, signal_);
    const auto spectrum = room<complex_type>(halved, false);
    call(domains::from_real, false, source, spectrum);
    call_on_leading_axes(false, spectrum);
    return detail::row_major_result(work_, spectrum);
  }

  /// cuFFT overwrites this input, which is always a copy.
  template <class E>
  auto to_real(const E& e, const shape<N>& halved) {
    const auto spectrum = input<complex_type, true>(e, halved);
    call_on_leading_axes(true, spectrum);
    const int first = order_.first_in_call();
    const index_t length = order_.extent(signal_, N - 1);
    const index_t plane = order_.elements(signal_, first, N - 1);
    const index_t rows = first < N - 1 ? order_.extent(signal_, first) : 1;
    detail::for_each_cell(
        work_, {order_.elements(signal_, 0, first), plane, 2 - length % 2},
        make_hermitian<complex_type>{spectrum.data, spacing_of(spectrum), rows, plane / rows, length});
    const auto values = room<Real>(signal_, false);
    call(domains::to_real, true, spectrum, values);
    return detail::row_major_result(work_, values);
  }

  template <class T>
  spacing spacing_of(const strided<T, N>& values) const {
    return order_.spacing_of(values.extents, values.strides);
  }

  template <class T>
  strided<T, N> room(const shape<N>& extents, bool zeroed) {
    auto made = zeroed ? work_.template zeroed<T>(extents) : work_.template fresh<T>(extents);
    if (!row_major_) made.strides = order_.packed_strides(extents);
    return made;
  }

  /// cuFFT may load real elements in pairs, so it wants them aligned as complex ones are.
  template <class T>
  bool can_read(const strided<T, N>& values) const {
    const spacing apart = spacing_of(values);
    const bool aligned = values.address() % index_t{sizeof(complex_type)} == 0 &&
                         (apart.step > 1 || apart.distance % 2 == 0 || apart.distance == 1 || values.contiguous());
    return apart.is_even() && (is_complex<T> || aligned);
  }

  /// The operand where it is if cuFFT can read it there, and otherwise a copy, padded with zeros. That of an inverse
  /// transform is always a copy, which takes on the scaling that cuFFT leaves out.
  template <class T, bool Inverse, class E>
  strided<T, N> input(const E& e, const shape<N>& extents) {
    if constexpr (!Inverse && stored<E> && std::is_same_v<value_of<E>, T>) {
      const strided<T, N> own = detail::node_of(e).ref;
      if (own.extents == extents && can_read(own)) {
        work_.use(own, false);
        return own;
      }
    }
    is_copy_ = true;
    const auto copy = room<T>(extents, e.shape() != extents);
    auto part = copy;
    part.extents = e.shape();
    if constexpr (Inverse) {
      const auto count = static_cast<double>(order_.elements(signal_, order_.first_transformed, N));
      detail::write_elements(work_, part, ingot::cast<library_t<value_of<E>>>(e) * static_cast<Real>(1 / count));
    } else {
      detail::write_elements(work_, part, e);
    }
    return copy;
  }

  template <class From, class To>
  void call(domains sides, bool inverse, const strided<From, N>& from, const strided<To, N>& to) {
    problem task = order_.problem_for(sides, sizeof(Real) == 8, signal_, order_.first_in_call(), N);
    task.batch = order_.elements(signal_, 0, order_.first_in_call());
    task.in = spacing_of(from);
    task.out = spacing_of(to);
    cufft<Backend>::run(work_, operation_, task, inverse, from.data, to.data);
  }

  /// Transforms in place along the axes that the main call has no room for. If there are any, the data are packed.
  void call_on_leading_axes(bool inverse, const strided<complex_type, N>& data) {
    for (int begin = order_.first_transformed; begin < order_.first_in_call(); begin += most_axes) {
      const int end = smallest(begin + most_axes, order_.first_in_call());
      problem task = order_.problem_for(domains::complex_only, sizeof(Real) == 8, signal_, begin, end);
      task.batch = order_.elements(data.extents, end, N);
      task.in = task.out = {task.batch, 1};
      cufft<Backend>::run(work_, operation_, task, inverse, data.data, data.data,
                          order_.elements(data.extents, 0, begin), order_.elements(data.extents, begin, N));
    }
  }

  job<Backend>& work_;
  const char* operation_;
  axis_order<N> order_;
  shape<N> signal_;
  bool row_major_;
  bool is_copy_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail::fourier
