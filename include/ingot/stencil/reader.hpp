// What a function receives for `stencil`: a cell's neighbours, wherever they lie.
//
// A reader is a first address and, for each axis, the distance to each offset. It may point into an array or into a
// thread's own variables. Once the function is inlined, constant offsets leave only the loads or registers they name.
#pragma once

#include <concepts>

#include "../core/fault.hpp"
#include "../eval/access.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// An element in any memory, unconverted.
template <class T>
INGOT_INLINE stored_t<T> read_cell(const void* address) {
  if constexpr (is_number<T>) {
    return detail::convert<T>(*static_cast<const raw_t<T>*>(address));
  } else {
    const words_of<T> one = *static_cast<const words_of<T>*>(address);
    return detail::lane_of<T>(one, 0);
  }
}

/// Where an offset along one axis lands, if the border there is a constant.
enum class landing : std::uint8_t { inside, before, after };

template <class T, int N, int R>
struct neighbourhood {
  const char* first;
  index_t distance[N][2 * R + 1];  // In bytes.
  landing lands[N][2 * R + 1];
  stored_t<T> constant[N][2];  // Before and after each axis.
  index_fault* fault;          // Null for a cell whose result nobody keeps.

  /// Around the middle of a row-major box that starts at `corner`, in rows and planes of some lengths.
  static INGOT_INLINE neighbourhood in_box(const stored_t<T>* corner, int row, int plane, index_fault* fault) {
    neighbourhood made{};
    made.first = reinterpret_cast<const char*>(corner);
    made.fault = fault;
    INGOT_UNROLL
    for (int a = 0; a < N; ++a) {
      INGOT_UNROLL
      for (int k = 0; k <= 2 * R; ++k)
        made.distance[a][k] = k * (a == N - 1 ? 1 : a == N - 2 ? row : plane) * index_t{sizeof(T)};
    }
    return made;
  }
};

}  // namespace detail

/// What a function receives for `stencil<R>(e)`, where `e` has `N` axes of `T`s. It is valid during that call.
template <class T, int N, int R = 1>
class stencil_reader {
 public:
  /// What reading gives: `T`, or `float` for the narrower floating-point types.
  using value_type = detail::given_t<detail::compute_t<T>>;

  /// The number of axes.
  static INGOT_FN constexpr int rank() { return N; }

  /// The greatest offset, in either direction.
  static INGOT_FN constexpr int radius() { return R; }

  /// The element at an offset from the cell. An offset past `R` reads nothing, gives 0, and surfaces as `index_error`
  /// no later than the next wait.
  template <std::integral... Offset>
  INGOT_INLINE value_type operator()(Offset... offset) const {
    static_assert(sizeof...(Offset) == N, "Ingot: a stencil_reader needs one offset for each axis");
    const index_t at[] = {static_cast<index_t>(offset)...};
    const char* address = cells_.first;
    bool inside = true;
    detail::stored_t<T> constant{};
    INGOT_UNROLL
    for (int a = 0; a < N; ++a) {
      if (at[a] < -R || at[a] > R) {
        if (cells_.fault != nullptr) detail::write_note(cells_.fault->past_radius, 1);
        return detail::convert<value_type>(detail::stored_t<T>{});
      }
      address += cells_.distance[a][at[a] + R];
      // At a corner the later axis counts, as in NumPy.
      if (const detail::landing lands = cells_.lands[a][at[a] + R]; lands != detail::landing::inside) {
        inside = false;
        constant = lands == detail::landing::before ? cells_.constant[a][0] : cells_.constant[a][1];
      }
    }
    return detail::convert<value_type>(inside ? detail::read_cell<T>(address) : constant);
  }

  /// Not for users, who cannot name the argument.
  stencil_reader() = default;
  INGOT_INLINE explicit stencil_reader(const detail::neighbourhood<T, N, R>& cells) : cells_(cells) {}

 private:
  detail::neighbourhood<T, N, R> cells_;
};

namespace detail {

INGOT_FN constexpr int window_size(int rank, int radius) {
  return rank == 0 ? 1 : (2 * radius + 1) * window_size(rank - 1, radius);
}

/// The readers of neighbouring cells of a dense row, none of which reaches a constant or an end of the row. The
/// compiler sees that their loads are neighbours too.
template <class T, int N, int R>
struct row_of_readers {
  neighbourhood<T, N, R> start;

  stencil_reader<T, N, R> operator[](int cell) const {
    neighbourhood<T, N, R> own{};
    own.first = start.first + (start.distance[N - 1][0] + cell * index_t{sizeof(T)});
    own.fault = start.fault;
    for (int k = 0; k <= 2 * R; ++k) {
      for (int a = 0; a < N; ++a) own.distance[a][k] = a + 1 < N ? start.distance[a][k] : k * index_t{sizeof(T)};
    }
    return stencil_reader<T, N, R>(own);
  }
};

/// The neighbours of a cell as values, in row-major order.
template <class T, int N, int R>
struct window_values {
  using ingot_reader = stencil_reader<T, N, R>;

  stored_t<T> values[window_size(N, R)];
  index_fault* fault;

  INGOT_INLINE explicit operator ingot_reader() const {
    return ingot_reader(neighbourhood<T, N, R>::in_box(values, window_size(1, R), window_size(2, R), fault));
  }
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
