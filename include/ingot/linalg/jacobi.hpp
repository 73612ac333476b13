// Jacobi's method for the eigenvalues or singular values of small matrices, as a routine of matrix_team.hpp.
//
// cuSOLVER's own, for batches, ignores whatever is small beside the whole matrix, and so finds the eigenvalues 2, 2 and
// 1e8 in [[1e8, 0, 0], [0, 2, 1], [0, 1, 2]]. Here an entry is negligible only beside the two diagonal entries of its
// row and column. Each round pairs off the indices, and turns the rows and columns of every pair at once so that their
// 2 by 2 block becomes diagonal. In a sweep every pair meets once.
#pragma once

#include <limits>

#include "matrices.hpp"
#include "pivot.hpp"

namespace ingot::inline INGOT_ABI::detail::solvers {

/// The most rows of a matrix: with more, it and its vectors may not fit in shared memory.
inline constexpr index_t largest_jacobi_order = 32;

/// The matrix [[a, b], [c, d]].
template <class T>
struct two_by_two {
  T a, b, c, d;

  /// Replaces the row (x, y) by its product with this.
  INGOT_INLINE void turn(T& x, T& y) const {
    const T first = scalar::multiply(x, a) + scalar::multiply(y, c);
    y = scalar::multiply(x, b) + scalar::multiply(y, d);
    x = first;
  }

  INGOT_INLINE two_by_two conjugate() const {
    return {scalar::conjugate(a), scalar::conjugate(b), scalar::conjugate(c), scalar::conjugate(d)};
  }
};

/// A block as `left` times the diagonal of `first` and `second` times the adjoint of `right`.
template <class T>
struct diagonalised {
  using real = real_t<T>;

  two_by_two<T> left, right;
  real first, second;

  /// Of [[top, corner], [conj(corner), bottom]], by the smaller of the two angles that serve.
  static INGOT_INLINE diagonalised hermitian(real top, T corner, real bottom) {
    const real gap = bottom / 2 - top / 2;
    const real size = largest(std::fabs(gap), solvers::magnitude(corner));
    T tangent{};
    if (size != 0) {
      const real along = gap / size;
      const T across = corner / size;
      tangent = across / (along + std::copysign(std::sqrt(along * along + scalar::absolute_square(across)), along));
    }
    const real cosine = 1 / std::sqrt(1 + scalar::absolute_square(tangent));
    const two_by_two<T> rotation{T(cosine), tangent * cosine, -scalar::conjugate(tangent) * cosine, T(cosine)};
    const real shift = scalar::real_part(scalar::multiply(tangent, scalar::conjugate(corner)));
    return {rotation, rotation, top - shift, bottom + shift};
  }

  /// Of any block but 0, by way of its polar decomposition into a unitary matrix and a Hermitian one.
  static INGOT_INLINE diagonalised general(const two_by_two<T>& block) {
    const real size = largest(solvers::magnitude(block.a), solvers::magnitude(block.b), solvers::magnitude(block.c),
                              solvers::magnitude(block.d));
    const two_by_two<T> unit{block.a / size, block.b / size, block.c / size, block.d / size};
    const T phase = phase_of(scalar::multiply(unit.a, unit.d) - scalar::multiply(unit.b, unit.c));
    T x = unit.a + scalar::multiply(phase, scalar::conjugate(unit.d));
    T y = unit.c - scalar::multiply(phase, scalar::conjugate(unit.b));
    const real length = std::sqrt(scalar::absolute_square(x) + scalar::absolute_square(y));
    x /= length;
    y /= length;
    two_by_two<T> unitary{x, -scalar::multiply(phase, scalar::conjugate(y)), y,
                          scalar::multiply(phase, scalar::conjugate(x))};
    two_by_two<T> rest = block;
    unitary.conjugate().turn(rest.a, rest.c);
    unitary.conjugate().turn(rest.b, rest.d);
    // Of the two corners, that of the smaller column has the smaller rounding error.
    const real top = scalar::real_part(rest.a);
    const real bottom = scalar::real_part(rest.d);
    diagonalised made = hermitian(top, top >= bottom ? rest.b : scalar::conjugate(rest.c), bottom);
    made.right.turn(unitary.a, unitary.b);
    made.right.turn(unitary.c, unitary.d);
    made.left = unitary;
    return made;
  }

  /// A factor of modulus 1 that takes `abs(z)` to `z`.
  static INGOT_INLINE T phase_of(T z) { return z == T{} ? T(1) : scalar::sign(z / solvers::magnitude(z)); }
};

/// With `Hermitian`, the eigenvalues of whole Hermitian matrices in rising order, and their eigenvectors in `u`, which
/// may be `a`. Otherwise the singular values in falling order of matrices that are not wide, with `u` and `vh`.
template <class T, bool Hermitian>
struct jacobi {
  using real = real_t<T>;

  column_major<T> a, u, vh;
  real* values;
  int* unconverged;

  INGOT_INLINE int order() const { return static_cast<int>(a.rows); }
  INGOT_INLINE int pairs() const { return (order() + 1) / 2; }
  /// Odd, so that neither a row nor a column lies in one bank of shared memory.
  INGOT_INLINE int pitch() const { return order() | 1; }

  /// The threads that share a row or a column, and take its pairs in turn.
  INGOT_INLINE int shares() const { return order() > 16 ? 4 : order() > 8 ? 2 : 1; }
  INGOT_INLINE int threads() const { return order() * shares(); }

  index_t room_bytes() const {
    return (Hermitian ? 2 : 3) * order() * pitch() * index_t{sizeof(T)} + pairs() * index_t{sizeof(pairing)};
  }

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class Team>
  INGOT_INLINE void operator()(const Team& team, index_t k, char* memory) const {
    constexpr int most_sweeps = 60;  // It takes under 10, and up to 30 for a graded matrix or one of low rank.
    const int m = order();
    const int area = m * pitch();
    T* first = reinterpret_cast<T*>(memory);
    const room own{{first, pitch()},
                   {first + area, pitch()},
                   {first + (Hermitian ? 1 : 2) * area, pitch()},
                   reinterpret_cast<pairing*>(first + (Hermitian ? 2 : 3) * area)};
    team.each(m, [&](int i) { load_row(own, k, i); });
    bool settled = false;
    for (int sweep = 0; sweep < most_sweeps && !settled; ++sweep) {
      settled = true;
      for (int round = 0; round < 2 * pairs() - 1; ++round) {
        if (!team.any(pairs(), [&](int j) { return plan_pair(own, round, j); })) continue;
        settled = false;
        team.each(threads(), [&](int thread) { turn_columns(own, thread % m, thread / m); });
        team.each(threads(), [&](int thread) { turn_rows(own, thread % m, thread / m); });
      }
    }
    team.each(u.columns, [&](int j) {
      store_column(own, k, j);
      if (j == 0) unconverged[k] = settled ? 0 : 1;
    });
  }

 private:
  static constexpr real epsilon = std::numeric_limits<real>::epsilon();
  /// Entries this near to 0 are rounded so coarsely that turning them might never end.
  static constexpr real noise = 16 * std::numeric_limits<real>::denorm_min();

  struct square {
    T* data;
    int pitch;

    INGOT_INLINE T& operator()(int i, int j) const { return data[j * pitch + i]; }
  };

  struct pairing {
    diagonalised<T> block;
    int p, q;  // The same if the pair rests in this round.
  };

  /// The matrix, made square by columns of zeros, is always `left` times `middle` times the adjoint of `right`.
  struct room {
    square middle, left, right;
    pairing* pairings;
  };

  INGOT_INLINE void load_row(const room& own, index_t k, int i) const {
    for (int j = 0; j < order(); ++j) {
      own.middle(i, j) = j < a.columns ? a.at(k, i, j) : T{};
      own.left(i, j) = own.right(i, j) = i == j ? T(1) : T(0);
    }
  }

  /// Says whether the pair turns. The last index stays put, while the others move round a ring.
  INGOT_INLINE bool plan_pair(const room& own, int round, int j) const {
    const int ring = 2 * pairs() - 1;
    const int one = round + j < ring ? round + j : round + j - ring;
    const int other = j == 0 ? ring : round - j + (round < j ? ring : 0);
    const int p = smallest(one, other);
    const int q = largest(one, other);
    pairing& pair = own.pairings[j];
    pair.p = pair.q = p;
    if (q >= order()) return false;
    const two_by_two<T> block{own.middle(p, p), own.middle(p, q), own.middle(q, p), own.middle(q, q)};
    const real beside =
        std::sqrt(solvers::magnitude(block.a)) * std::sqrt(solvers::magnitude(q < a.columns ? block.d : block.a));
    const real negligible = epsilon * beside + noise;
    if (solvers::magnitude(block.b) <= negligible && solvers::magnitude(block.c) <= negligible) return false;
    if constexpr (Hermitian) {
      pair.block = diagonalised<T>::hermitian(scalar::real_part(block.a), block.b, scalar::real_part(block.d));
    } else {
      pair.block = diagonalised<T>::general(block);
    }
    pair.q = q;
    return true;
  }

  INGOT_INLINE void turn_columns(const room& own, int i, int share) const {
    for (int j = share; j < pairs(); j += shares()) {
      const auto [block, p, q] = own.pairings[j];
      if (p == q) continue;
      block.right.turn(own.middle(i, p), own.middle(i, q));
      block.right.turn(own.right(i, p), own.right(i, q));
      if constexpr (!Hermitian) block.left.turn(own.left(i, p), own.left(i, q));
    }
  }

  INGOT_INLINE void turn_rows(const room& own, int column, int share) const {
    for (int j = share; j < pairs(); j += shares()) {
      const auto [block, p, q] = own.pairings[j];
      if (p == q) continue;
      T top = own.middle(p, column);
      T bottom = own.middle(q, column);
      block.left.conjugate().turn(top, bottom);
      // The block itself gets exact zeros, or rounding errors from its diagonal would never let the rest settle.
      own.middle(p, column) = column == p ? T(block.first) : column == q ? T{} : top;
      own.middle(q, column) = column == q ? T(block.second) : column == p ? T{} : bottom;
    }
  }

  INGOT_INLINE real sort_key(const room& own, int j) const {
    return Hermitian ? scalar::real_part(own.middle(j, j)) : -scalar::absolute(own.middle(j, j));
  }

  INGOT_INLINE void store_column(const room& own, index_t k, int j) const {
    const auto n = static_cast<int>(a.columns);
    int place = j;
    T phase(1);
    if (j < n) {
      const real key = sort_key(own, j);
      place = 0;
      for (int i = 0; i < n; ++i) place += (i < j ? sort_key(own, i) <= key : sort_key(own, i) < key) ? 1 : 0;
      values[k * n + place] = Hermitian ? key : -key;
      if constexpr (!Hermitian) {
        phase = diagonalised<T>::phase_of(own.middle(j, j));
        for (int i = 0; i < n; ++i) vh.at(k, place, i) = scalar::conjugate(own.right(i, j));
      }
    }
    for (int i = 0; i < order(); ++i) u.at(k, i, place) = scalar::multiply(own.left(i, j), phase);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::solvers
