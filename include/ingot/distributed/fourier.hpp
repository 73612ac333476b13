// Fourier transforms of distributed arrays, as transforms of each rank's rows around two all-to-alls.
//
//   rfftn(u) of (n, m, k)    the rows take rfftn over axes 1 and 2     (n, m, k / 2 + 1)
//                            axes 0 and 1 change places                (m, n, k / 2 + 1)
//                            the rows take fft over axis 1
//                            the axes change back                      (n, m, k / 2 + 1)
//
// The real axis goes first on the way from real values, and last on the way back to them.
#pragma once

#include "../fft/direction.hpp"
#include "transposed.hpp"

namespace ingot::inline INGOT_ABI::detail::fourier {

/// Of an operand with two axes or more, along the `Axes` in a mask, of which `Last` was named last. `Local::run<Way,
/// Axes, Last>(rows, signal)` returns the transform of a plain view, which it cuts or pads to fit the shape of a
/// signal.
template <direction Way, unsigned Axes, int Last, class Local>
struct transform_across {
  template <class E, int N>
  static auto run(const char* operation, const E& e, const shape<N>& signal, const Local& local) {
    using place = place_of<space_of<E>>;
    if constexpr (std::is_same_v<E, basic_distributed_array<value_of<E>, N, place>>) {
      return stages<place, N>{operation, shard_of(operation, e), signal, local, e.extent(0)}.run(detail::own_rows(e));
    } else {
      return run(operation, ingot::eval(e), signal, local);
    }
  }

 private:
  static constexpr unsigned others = Axes & ~1U;
  static constexpr direction complex_way =
      Way == direction::forward || Way == direction::from_real ? direction::forward : direction::inverse;
  static constexpr bool split_axis_first = is_real(Way) && (Last == 0) == (Way == direction::from_real);

  template <class Place, int N>
  struct stages {
    const char* operation;
    const shard& source;
    const shape<N>& signal;
    const Local& local;
    index_t rows;         // Of all the ranks, so far.
    index_t columns = 0;  // The extent of axis 1 while it is the split one.

    template <class T>
    auto run(const strided<T, N>& own) {
      if constexpr (!has_bit(Axes, 0)) {
        return shared(along_others(own));
      } else if constexpr (others == 0) {
        return turned_back(along_split_axis(own));
      } else if constexpr (split_axis_first) {
        return shared(along_others(turned(along_split_axis(own), own.extents[1])));
      } else {
        return turned_back(along_split_axis(along_others(own)));
      }
    }

    rank_group& group() const { return *source.group; }

    /// Calls what returns new elements, and may throw on one rank alone.
    template <class Make>
    auto together(const Make& make) const {
      decltype(make()) made;
      group().together(operation, text(operation, " of a distributed signal ", signal), source.device,
                       [&] { made = make(); });
      return made;
    }

    template <direction Own, unsigned Along, int Final, class T>
    auto transformed(const strided<T, N>& own, const shape<N>& lengths) const {
      return together([&] {
        const auto result = local.template run<Own, Along, Final>(detail::as_view_in<Place>(own), lengths);
        return strided<value_of<decltype(result)>, N>(internals::ref(result));
      });
    }

    template <class T>
    auto along_others(const strided<T, N>& own) const {
      shape<N> lengths = signal;
      lengths[0] = own.extents[0];
      constexpr int last = Last == 0 ? std::countr_zero(others) : Last;
      return transformed<(Last == 0 ? complex_way : Way), others, last>(own, lengths);
    }

    /// The result still has its first two axes exchanged.
    template <class T>
    auto along_split_axis(const strided<T, N>& own) {
      columns = own.extents[1];
      const strided<T, N> across = turned(own, rows);
      shape<N> lengths = across.extents;
      lengths[1] = signal[0];
      auto result = transformed<(Last == 0 ? Way : complex_way), 2, 1>(across, lengths);
      rows = result.extents[1];
      return result;
    }

    /// This rank's rows once the first two axes have changed places, of which the first had some `extent`.
    template <class T>
    strided<T, N> turned(const strided<T, N>& own, index_t extent) const {
      shape<N> extents = own.extents;
      extents[0] = group().share(own.extents[1], group().rank).count();
      extents[1] = extent;
      auto result = together([&] { return strided<T, N>::allocate(extents, source.device); });
      detail::exchange_axes<Place>(group(), result, own, source.device);
      return result;
    }

    template <class T>
    auto array_of(shape<N> extents) const {
      extents[0] = rows;
      return detail::distributed_like<T, Place>(source.group, extents, source.device);
    }

    template <class T>
    auto turned_back(const strided<T, N>& across) const {
      shape<N> extents = across.extents;
      extents[1] = columns;
      auto result = array_of<T>(extents);
      detail::exchange_axes<Place>(group(), detail::own_rows(result), across, source.device);
      return result;
    }

    template <class T>
    auto shared(const strided<T, N>& own) const {
      auto result = array_of<T>(own.extents);
      ingot::assign(detail::as_view_in<Place>(detail::own_rows(result)), detail::as_view_in<Place>(own));
      return result;
    }
  };
};

}  // namespace ingot::inline INGOT_ABI::detail::fourier
