// What the tests of distributed arrays share. The host compiler builds them on host arrays over MPI, and nvcc on device
// arrays over NCCL. Every rank runs every case, so none may leave one early.
#pragma once

#include <catch2/matchers/catch_matchers_string.hpp>
#include <ingot/distributed.hpp>
#include <random>

#include "support/arrays.hpp"

namespace test {

using Catch::Matchers::ContainsSubstring;

#ifdef __CUDACC__
using tested_world = nccl_communicator;
#else
using tested_world = mpi_communicator;
#endif
template <class T, int N>
using shared = basic_distributed_array<T, N, tested_space>;
using grid = shared<double, 2>;
using plain = array<double, 2>;

/// main.cpp makes it.
const tested_world& world();

/// Doubles in a page of the host, so that reading a row which was not fetched is a fault.
inline constexpr index_t page = 512;

inline const slice I(1, -1);

template <class A>
auto around(const A& a) {
  return a(I + 1, I) + a(I - 1, I) + a(I, I + 1) + a(I, I - 1);
}

/// Every rank draws the same.
class dice {
 public:
  explicit dice(unsigned seed) : engine_(seed) {}

  index_t between(index_t least, index_t most) { return std::uniform_int_distribution<index_t>(least, most)(engine_); }

  /// Whole numbers, so that sums are exact in any order.
  plain numbers(index_t rows, index_t columns) {
    doubles all(static_cast<std::size_t>(rows * columns));
    for (double& x : all) x = static_cast<double>(between(-999, 999));
    return plain::from(all, rows, columns);
  }

  /// `count` of `n` indices, with any step that fits.
  slice part(index_t n, index_t count) {
    const index_t step = between(1, count == 1 ? 1 : (n - 1) / (count - 1)), length = (count - 1) * step;
    const index_t first = between(0, n - 1 - length);
    if (between(0, 2) != 0) return {first, first + length + 1, step};
    return {first + length, first - 1 - n, -step};
  }

 private:
  std::mt19937 engine_;
};

inline grid spread(const plain& all) {
  grid made(world(), all.shape());
  made = all;
  return made;
}

/// Whether this rank's rows are those of a plain array.
template <class T, int N>
bool agree(const shared<T, N>& part, const array<T, N>& all) {
  return part.shape() == all.shape() && to_vector(part.local()) == to_vector(all(world().local_slice(all.extent(0))));
}

/// What a statement may draw. It gets the same for both kinds of array.
struct trial {
  index_t n, m;
  dice random;
};

/// Runs `statement(out, in, trial)` twice, at many sizes. The second time finds halos that the first left, and wrote.
template <class Statement>
void compare(const char* name, const Statement& statement) {
  dice random(29);
  for (unsigned seed = 0; seed < 12; ++seed) {
    const index_t n = seed < 4 ? 3 + seed : random.between(3, 40), m = seed % 3 == 2 ? random.between(3, 9) : page;
    plain in = random.numbers(n, m), out = random.numbers(n, m);
    grid shared_in = spread(in), shared_out = spread(out);
    trial one{n, m, dice(seed)}, other = one;
    for (int pass = 0; pass < 2; ++pass) {
      statement(out, in, one);
      statement(shared_out, shared_in, other);
      INFO(name << ", seed " << seed << ", pass " << pass << ", rank " << world().rank());
      CHECK((agree(shared_out, out) && agree(shared_in, in)));
      swap(in, out);
      swap(shared_in, shared_out);
    }
  }
}

inline index_t over_ranks(index_t own) { return world().all_reduce(array<index_t, 0>::from(own)).item(); }

struct traffic {
  index_t messages, bytes;
  bool operator==(const traffic&) const = default;
};

/// The rows that all the ranks together receive during a call.
template <class Call>
traffic traffic_of(const Call& call) {
  const auto group = detail::rank_group::of(world());
  const traffic before{group->parcels_received, group->bytes_received};
  call();
  return {over_ranks(group->parcels_received - before.messages), over_ranks(group->bytes_received - before.bytes)};
}

template <class Call>
index_t bytes_moved(const Call& call) {
  return traffic_of(call).bytes;
}

}  // namespace test
