// What takes several steps for one exchange of rows: `iterate`, and formulas that store their stages.
#include "ranks.hpp"

namespace test {
namespace {

/// Each neighbour has a weight of its own, and the values stay whole and small.
struct stir {
  template <int R>
  INGOT_FN double operator()(const stencil_reader<double, 2, R>& u, double source, double row, double modulus) const {
    const double sum = u(R, -1) - 2 * u(-R, 0) + 3 * u(1, 1) + source - row;
    return static_cast<double>(static_cast<int>(sum) % static_cast<int>(modulus));
  }
};

template <class Grid>
void iterate_periodic(index_t steps, Grid& u, const Grid& source) {
  iterate(steps, u, elementwise(stir{}, stencil(u, pad_mode::wrap, pad_mode::reflect), source, source(1), 997.0));
}

template <class Grid>
void iterate_inside(index_t steps, Grid& u, const Grid& source) {
  const slice J(2, -2);
  iterate(steps, u(J, J), elementwise(stir{}, stencil<2>(u), source(J, J), source(1, J), 997.0));
}

/// Runs `repeat(steps, u, source)` on shares that are too thin for a deep halo, and on some that are not.
template <class Repeat>
void compare_steps(index_t radius, const Repeat& repeat) {
  dice random(8);
  for (const index_t share : {index_t{1}, 17 * radius, 25 * radius}) {
    const index_t n = share * world().size() + 4, m = share == 17 * radius ? page : 6;
    plain all = random.numbers(n, m);
    const plain all_source = random.numbers(n, m);
    grid u = spread(all);
    const grid source = spread(all_source);
    for (const index_t steps : {m == page ? 2 : 8, 3}) {
      repeat(steps, all, all_source);
      repeat(steps, u, source);
      INFO(n << " x " << m << ", " << steps << " steps, rank " << world().rank());
      CHECK(agree(u, all));
    }
  }
}

/// A stage that costs more to repeat than to store.
auto costly(const auto& u) { return floor(exp(sin(u)) * log(2 + cos(u)) * 16); }

auto two_stages(const auto& u) {
  const auto first = costly(u);
  const auto second = costly(around(pad(first, 1, pad_mode::wrap)));
  return around(pad(second, 1, pad_mode::wrap));
}

}  // namespace

TEST_CASE("iterate gives the plain array's values") {
  compare_steps(1, [](index_t steps, auto& u, const auto& source) { iterate_periodic(steps, u, source); });
  compare_steps(2, [](index_t steps, auto& u, const auto& source) { iterate_inside(steps, u, source); });
  compare("not a rule", [](auto&, auto& u, trial&) { iterate(3, u(I, I), around(u)); });
}

TEST_CASE("iterate exchanges one deep halo for several steps") {
  const index_t ranks = world().size(), others = ranks - 1, columns = 6, row = columns * 8;
  grid u = spread(dice(9).numbers(32 * ranks + 4, columns));
  const grid source = u;
  const auto twelve_steps = [&](auto repeat) {
    repeat(12, u, source);  // It leaves copies of the source.
    return traffic_of([&] { repeat(12, u, source); });
  };
  // Three rounds of four steps, and with twice the radius six of two.
  const index_t on_ring = ranks == 1 ? 0 : 3 * 2 * ranks, on_line = 6 * 2 * others;
  CHECK(twelve_steps(iterate_periodic<grid>) == traffic{on_ring, on_ring * 4 * row});
  CHECK(twelve_steps(iterate_inside<grid>) == traffic{on_line, on_line * 4 * row});
}

TEST_CASE("a formula stores its stages, and fetches once for all of them") {
  compare("two stages", [](auto& v, auto& u, trial&) { v = two_stages(u); });

  const index_t ranks = world().size(), row = page * 8;
  const plain all = dice(10).numbers(6 * ranks, page);
  grid u = spread(all), v = u;
  const explanation told = explain(v, two_stages(u));
  CHECK(told.temporaries == 2);
  CHECK(bytes_moved([&] { v = two_stages(u); }) == (ranks == 1 ? 0 : ranks * 4 * row));
  CHECK(sum(two_stages(u)).item() == sum(v).item());
}

TEST_CASE("stages share a total of all the rows, of one row, or of a plain array") {
  compare("totals", [](auto& v, auto& u, trial& t) {
    const plain weights = t.random.numbers(2, 3);
    const auto scale = max(u) + sum(u(t.n / 2)) + min(weights);
    v = two_stages(u + scale) * scale;
  });
}

TEST_CASE("a short formula stores a term only at the sizes where a plain array's would") {
  for (const index_t n : {8, 2000}) {
    grid u(world(), n, n), v(world(), n, n);
    const auto term = costly(u);
    CHECK(explain(v(I, I), around(term)).temporaries == (n == 8 ? 0 : 1));
  }
}

TEST_CASE("a stage has memory for this rank's windows, and none for the rows between them") {
  if (world().size() != 4) SKIP("is laid out for 4 ranks");
  const index_t share = 100, padded_row = (page + 2) * 8;
  plain all = dice(11).numbers(4 * share, page);
  grid u = spread(all);
  CHECK(explain(u, two_stages(u)).temporary_bytes <= static_cast<std::size_t>((share + 6 + share + 2) * padded_row));
  const detail::scratch_pool& pool = detail::rank_group::of(world())->scratch;
  u = two_stages(u);
  const index_t held = pool.backed_bytes();
  CHECK((held != 0) == (world().rank() == 0 || world().rank() == 3));
  all = two_stages(all);
  CHECK(agree(u, all));
  u = two_stages(u);
  CHECK(pool.backed_bytes() == held);
}

}  // namespace test
