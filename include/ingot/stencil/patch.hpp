// A thread's *patch* of one field: a few cells of a tile, which it loads, surrounds with its neighbours', and stores.
//
// A `Block` gives `number`, `thread`, `barrier()`, and `from_left` and `from_right`, which replace some values with
// those of the thread before or after. The GPU's is in kernels.hpp, and the tests have one of fibers.
#pragma once

#include "rule.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A field in the coordinates of the grid, which include the widest held ring.
struct field_place {
  char* origin;
  index_t stride[3];
  int margin;    // The cells at each end of the grid's own axes that it lacks, or that are not to be written.
  bool aligned;  // A chunk is one access, if it starts at a multiple of its length.
};

struct grid_axis {
  index_t extent;
  wrap_op wrap;  // From a position plus the halo.
};

template <class T, int Count>
struct alignas(smallest<std::size_t>(16, (sizeof(T) * Count) & (0 - sizeof(T) * Count))) [[gnu::may_alias]] chunk_of {
  T cell[Count];
};

/// Keeps the GPU's compiler from holding on to what it has worked out from a value.
template <class T>
INGOT_INLINE void hide([[maybe_unused]] T& value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
#endif
}

/// The bits from `low` up to `high` among the first `count`.
INGOT_INLINE unsigned bits_between(index_t low, index_t high, int count) {
  const auto from = static_cast<int>(largest<index_t>(0, smallest<index_t>(low, count)));
  const auto to = static_cast<int>(largest<index_t>(0, smallest<index_t>(high, count)));
  return static_cast<unsigned>(((std::uint64_t{1} << to) - 1) >> from << from);
}

template <class Rule, class Shape, class Operand>
struct patch {
  using given = typename Operand::element;
  using element = stored_t<given>;
  static constexpr int rows = Shape::rows, columns = Shape::columns, chunk = Shape::chunk;
  static constexpr int radius = Operand::radius, row_radius = Rule::rank > 1 ? radius : 0;
  static constexpr int height = rows + 2 * row_radius, width = columns + 2 * radius;
  using packed = chunk_of<element, chunk>;
  using raw = chunk_of<raw_t<element>, chunk>;

  /// The first and last rows of each thread.
  struct rims {
    packed of[2][at_least_one(row_radius)][columns / chunk][Shape::threads];
  };
  static constexpr int rim_bytes = row_radius > 0 ? int{sizeof(rims)} : 0;

  element cell[height][width];  // The thread's own are in the middle.

  INGOT_INLINE element& own(int r, int c) { return cell[row_radius + r][radius + c]; }

  /// Where a thread's cells lie in each plane of a field, in bytes. Past a wall they stand for some cells inside it,
  /// which nothing that is kept depends on.
  template <class Offset>
  struct sources {
    Offset down[rows], along[columns];
    bool in_chunks;
  };

  template <class Offset>
  static INGOT_INLINE sources<Offset> sources_in(const field_place& from, const grid_axis* axes, const int* halo,
                                                 const index_t* first) {
    const bool outside = !Rule::wraps(2) && (first[2] + columns <= 0 || first[2] >= axes[2].extent);
    sources<Offset> made;
    offsets<1>(made.down, from, axes, halo, first[1]);
    offsets<2>(made.along, from, axes, halo, outside ? columns : first[2]);
    made.in_chunks = from.aligned && made.along[0] % index_t{alignof(raw)} == 0 &&
                     made.along[columns - 1] - made.along[0] == (columns - 1) * index_t{sizeof(element)};
    return made;
  }

  template <class Offset>
  INGOT_INLINE void load(const field_place& from, const grid_axis* axes, const int* halo, index_t z,
                         const sources<Offset>& at) {
    const char* plane = plane_of(from, axes, halo, z);
    if (!at.in_chunks) return load_singly(plane, at);
    INGOT_UNROLL
    for (int r = 0; r < rows; ++r) load_row(r, plane + (at.down[r] + at.along[0]));
  }

  /// The same for one plane, where most threads need not work out their sources.
  INGOT_INLINE void load(const field_place& from, const grid_axis* axes, const int* halo, const index_t* first) {
    const char* plane = plane_of(from, axes, halo, first[0]);
    if (!from.aligned || !has<1>(from, axes, first[1], rows) || !has<2>(from, axes, first[2], columns))
      return load_singly(plane, sources_in<index_t>(from, axes, halo, first));
    const char* row = plane + (first[1] * from.stride[1] + first[2] * index_t{sizeof(element)});
    INGOT_UNROLL
    for (int r = 0; r < rows; ++r, row += r < rows ? from.stride[1] : 0) load_row(r, row);
  }

  /// Where in each plane of a field a thread's first cell belongs, and which of its rows and columns are stored.
  template <class Offset>
  struct target {
    Offset corner;
    unsigned rows, columns;
  };

  /// For the cells whose rows and columns are in two masks, and which the field has.
  template <class Offset>
  static INGOT_INLINE target<Offset> target_in(const field_place& to, const grid_axis* axes, const index_t* first,
                                               unsigned kept_rows, unsigned kept_columns) {
    if constexpr (Rule::rank > 1)
      kept_rows &= bits_between(to.margin - first[1], axes[1].extent - to.margin - first[1], rows);
    kept_columns &= bits_between(to.margin - first[2], axes[2].extent - to.margin - first[2], columns);
    return {static_cast<Offset>(first[1] * to.stride[1] + first[2] * to.stride[2]), kept_rows, kept_columns};
  }

  template <class Offset>
  INGOT_INLINE void store(const field_place& to, const grid_axis* axes, index_t z, const target<Offset>& at) {
    if (!has<0>(to, axes, z, 1)) return;
    INGOT_UNROLL
    for (int c = 0; c < columns; c += chunk) {
      const unsigned kept = at.columns >> c & low_bits(chunk);
      index_t offset = z * to.stride[0] + at.corner + c * to.stride[2];
      if (to.aligned && kept == low_bits(chunk)) {
        INGOT_UNROLL
        for (int r = 0; r < rows; ++r, offset += to.stride[1]) {
          if (has_bit(at.rows, r)) *address<packed>(to.origin, offset) = pack(r, c);
        }
      } else if (kept != 0) {
        INGOT_UNROLL
        for (int r = 0; r < rows; ++r, offset += to.stride[1]) {
          INGOT_UNROLL
          for (int k = 0; k < chunk; ++k) {
            if (has_bit(at.rows, r) && has_bit(kept, k))
              detail::store_one<given>(to.origin + (offset + k * to.stride[2]), own(r, c + k));
          }
        }
      }
    }
  }

  INGOT_INLINE void publish(rims* shared, int thread) {
    INGOT_UNROLL
    for (int r = 0; r < row_radius; ++r) {
      INGOT_UNROLL
      for (int c = 0; c < columns; c += chunk) {
        shared->of[0][r][c / chunk][thread] = pack(r, c);
        shared->of[1][r][c / chunk][thread] = pack(rows - row_radius + r, c);
      }
    }
  }

  /// Takes the rows that the threads above and below have published, and then the columns on either side. At the
  /// edges of the tile it gets other values, which spoil a ring of cells.
  template <class Block>
  INGOT_INLINE void surround(const rims* shared, const Block& block) {
    const int up = block.thread < Shape::across ? block.thread : block.thread - Shape::across;
    const int down = block.thread + Shape::across < Shape::threads ? block.thread + Shape::across : block.thread;
    INGOT_UNROLL
    for (int r = 0; r < row_radius; ++r) {
      INGOT_UNROLL
      for (int c = 0; c < columns; c += chunk) {
        unpack(r - row_radius, c, shared->of[1][r][c / chunk][up]);
        unpack(rows + r, c, shared->of[0][r][c / chunk][down]);
      }
    }
    if constexpr (radius > 0) {
      element left[height * radius], right[height * radius];
      INGOT_UNROLL
      for (int k = 0; k < height * radius; ++k) {
        left[k] = cell[k / radius][columns + k % radius];
        right[k] = cell[k / radius][radius + k % radius];
      }
      block.from_left(left);
      block.from_right(right);
      INGOT_UNROLL
      for (int k = 0; k < height * radius; ++k) {
        cell[k / radius][k % radius] = left[k];
        cell[k / radius][radius + columns + k % radius] = right[k];
      }
    }
  }

 private:
  static INGOT_INLINE const char* plane_of(const field_place& from, const grid_axis* axes, const int* halo, index_t z) {
    return from.origin + source<0>(from, axes, halo, z) * from.stride[0];
  }

  INGOT_INLINE void load_row(int r, const char* row) {
    INGOT_UNROLL
    for (int c = 0; c < columns; c += chunk) {
      const raw all = address<const raw>(row, 0)[c / chunk];
      INGOT_UNROLL
      for (int k = 0; k < chunk; ++k) own(r, c + k) = detail::convert<element>(all.cell[k]);
    }
  }

  template <class Offset>
  INGOT_INLINE void load_singly(const char* plane, const sources<Offset>& at) {
    INGOT_UNROLL
    for (int k = 0; k < rows * columns; ++k) {
      own(k / columns, k % columns) =
          detail::read_cell<given>(address<const words_of<given>>(plane, at.down[k / columns] + at.along[k % columns]));
    }
  }

  INGOT_INLINE packed pack(int r, int c) {
    packed all;
    INGOT_UNROLL
    for (int k = 0; k < chunk; ++k) all.cell[k] = own(r, c + k);
    return all;
  }
  INGOT_INLINE void unpack(int r, int c, const packed all) {
    INGOT_UNROLL
    for (int k = 0; k < chunk; ++k) own(r, c + k) = all.cell[k];
  }

  template <class T>
  static INGOT_INLINE T* address(const char* base, index_t bytes) {
    return detail::pointer_to<T>(const_cast<char*>(base) + bytes);
  }

  template <int Axis>
  static INGOT_INLINE bool has(const field_place& field, const grid_axis* axes, index_t first, int count) {
    return Axis < 3 - Rule::rank || (first >= field.margin && first + count <= axes[Axis].extent - field.margin);
  }

  template <int Axis>
  static INGOT_INLINE index_t source(const field_place& field, const grid_axis* axes, const int* halo,
                                     index_t position) {
    if constexpr (Axis < 3 - Rule::rank) {
      return 0;
    } else if constexpr (Rule::wraps(Axis)) {
      const bool inside = static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(axes[Axis].extent);
      return inside ? position : axes[Axis].wrap(position + halo[Axis]);
    } else {
      return largest<index_t>(field.margin, smallest(position, axes[Axis].extent - 1 - field.margin));
    }
  }

  /// In bytes, for the positions from `first` on.
  template <int Axis, class Offset, int Count>
  static INGOT_INLINE void offsets(Offset (&bytes)[Count], const field_place& field, const grid_axis* axes,
                                   const int* halo, index_t first) {
    index_t at = source<Axis>(field, axes, halo, first);
    INGOT_UNROLL
    for (int k = 0; k < Count; ++k) {
      bytes[k] = static_cast<Offset>(at * field.stride[Axis]);
      if constexpr (Rule::wraps(Axis)) {
        at = at + 1 == axes[Axis].extent ? 0 : at + 1;
      } else {
        at = source<Axis>(field, axes, halo, first + k + 1);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
