// What takes all the ranks at once: reductions over axis 0, `replicated`, `transposed` and files.
#include <bit>
#include <fstream>

#include "ranks.hpp"

namespace test {
namespace {

/// Calls `check(distributed, plain)` at many sizes, some with fewer rows than ranks.
template <class Check>
void at_sizes(const Check& check) {
  dice random(5);
  for (const index_t n : {1, 2, 3, 6, 7, 23}) {
    for (const index_t m : {index_t{3}, page}) {
      INFO(n << " x " << m << ", rank " << world().rank());
      plain all = random.numbers(n, m);
      grid u = spread(all);
      check(u, all);
    }
  }
}

bool is_same_on_all_ranks(double x) {
  auto first = array<double, 0>::from(x);
  world().broadcast(first);
  return std::bit_cast<std::uint64_t>(first.item()) == std::bit_cast<std::uint64_t>(x);
}

bool is_near(double a, double b) { return std::abs(a - b) <= 1e-12 * (1 + std::abs(b)); }

struct larger_size {
  INGOT_FN double operator()(double a, double b) const { return std::abs(a) > std::abs(b) ? std::abs(a) : std::abs(b); }
};

std::string bytes_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

TEST_CASE("reductions are right on uneven and empty shares, with the same bits on every rank") {
  at_sizes([](const grid& u, const plain& all) {
    CHECK(bytes_moved([&] {
            CHECK(sum(u).item() == sum(all).item());
            CHECK(max(u).item() == max(all).item());
            CHECK(argmax(u).item() == argmax(all).item());
            CHECK(reduce(u, 0.0, larger_size{}).item() == reduce(all, 0.0, larger_size{}).item());
            CHECK(to_vector(mean(u, axis<0>)) == to_vector(mean(all, axis<0>)));
            const double spread_out = var(u).item();
            CHECK(is_near(spread_out, var(all).item()));
            CHECK(is_same_on_all_ranks(spread_out));
          }) == 0);
  });
}

TEST_CASE("each rank combines a share of many results") {
  constexpr index_t results = 20001, state_bytes = 16;
  for (const index_t n : {2, 9}) {
    const plain all = dice(7).numbers(n, results);
    const grid u = spread(all);
    const index_t moved = bytes_moved([&] { CHECK(to_vector(argmax(u, axis<0>)) == to_vector(argmax(all, axis<0>))); });
    const index_t kept = u.local_range().count == 0 ? results : world().local_range(results).count;
    CHECK(moved == over_ranks((results - kept) * state_bytes));
  }
}

TEST_CASE("what a reduction evaluates first reads only rows that are there") {
  at_sizes([](const grid& u, const plain& all) {
    CHECK(sum(cumulative_sum(u, axis<1>)).item() == sum(cumulative_sum(all, axis<1>)).item());
  });
}

TEST_CASE("a reduction of a slice runs where the rows are") {
  dice random(6);
  const plain all = random.numbers(30, page);
  const grid u = spread(all);
  for (int k = 0; k < 20; ++k) {
    const slice part = random.part(30, random.between(1, 30));
    CHECK(bytes_moved([&] { CHECK(sum(u(part)).item() == sum(all(part)).item()); }) == 0);
  }
  CHECK(sum(u(slice(0, 0))).item() == 0);
  CHECK(bytes_moved([&] { CHECK(sum(around(u)).item() == sum(around(all)).item()); }) ==
        2 * (world().size() - 1) * page * 8);
}

TEST_CASE("the first of equal values wins, and a NaN wins over all") {
  grid u(world(), 9, 3);
  u.local() = 1;
  u(7, 1) = 5;
  u(4, 2) = 5;
  CHECK(argmax(u).item() == 14);
  u(8, 0) = std::nan("");
  CHECK(argmax(u).item() == 24);
  CHECK(std::isnan(max(u).item()));
}

TEST_CASE("reductions are lazy, and are operands like any other") {
  at_sizes([](grid& u, plain& all) {
    array<double, 0> total, expected;
    assign(outputs(u, total), u - max(u), sum(u - max(u)));
    assign(outputs(all, expected), all - max(all), sum(all - max(all)));
    CHECK(agree(u, all));
    CHECK(total.item() == expected.item());

    const auto old = sum(u);
    const auto current = live(sum(u));
    u(0, 0) = 1;
    all(0, 0) = 1;
    CHECK_THROWS_AS(old.item(), value_error);
    CHECK(current.item() == sum(all).item());
    u.local() = u.local() - sum(u);
    all -= sum(all).item();
    CHECK(agree(u, all));
  });
}

TEST_CASE("replicated gives every rank all of an operand") {
  at_sizes([](const grid& u, const plain& all) {
    CHECK(bytes_moved([&] { CHECK(to_vector(replicated(sum(u, axis<1>))) == to_vector(sum(all, axis<1>))); }) == 0);
    const index_t n = all.extent(0);
    const slice back(n - 1, -1 - n, -1);
    CHECK(to_vector(replicated(u(back))) == to_vector(all(back)));
  });
  const grid large(world(), 3000, 3000);
  CHECK_NOTHROW(explain(replicated(large(_))));
}

TEST_CASE("transposed moves each element at most once") {
  at_sizes([](const grid& u, const plain& all) {
    grid turned;
    const index_t moved = bytes_moved([&] { turned = transposed(u); });
    CHECK(agree(turned, plain(transpose(all))));
    CHECK(moved == 8 * (u.size() - over_ranks(u.local_range().count * turned.local_range().count)));
  });
}

TEST_CASE("all the ranks write and read one ordinary file") {
  const auto folder = std::filesystem::temp_directory_path() /
                      ("ingot-ranks-" + std::to_string(over_ranks(world().rank() == 0 ? getpid() : 0)));
  std::filesystem::create_directories(folder);
  const auto path = folder / "shared.npy", alone = folder / (std::to_string(world().rank()) + ".npy");
  at_sizes([&](const grid& u, const plain& all) {
    if (all.extent(0) != 2 && all.extent(0) != 23) return;  // Each file waits for the disk.
    save_npy(path, u);
    save_npy(alone, all);
    CHECK(bytes_of(path) == bytes_of(alone));
    CHECK(agree(load_npy<double, 2>(world(), path), all));
  });
  CHECK_THROWS_AS((load_npy<double, 1>(world(), path)), io_error);
  CHECK_THROWS_AS((load_npy<double, 2>(world(), world().rank() == 0 ? folder / "none.npy" : path)), error);
  CHECK_THROWS_AS(save_npy(folder / "none" / "u.npy", grid(world(), 3, 3)), error);

  // The last rank cannot see the first one's directory, and the old file stays.
  const std::string before = bytes_of(path);
  if (world().size() > 1) {
    const bool last = world().rank() + 1 == world().size();
    CHECK_THROWS_AS(save_npy(last ? folder / "none" / "u.npy" : path, grid(world(), 3, 3)), error);
  }
  over_ranks(0);
  CHECK(bytes_of(path) == before);
  CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == world().size() + 1);
  over_ranks(0);
  if (world().rank() == 0) std::filesystem::remove_all(folder);
}

}  // namespace test
