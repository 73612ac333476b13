// Statements on distributed arrays against the same on plain ones, and the rows that they move.
#include "ranks.hpp"

namespace test {
namespace {

template <class Mode>
void compare_border(const char* name, Mode mode) {
  compare(name, [&](auto& v, auto& u, trial& t) {
    const index_t before = t.random.between(0, 2 * t.n), after = t.random.between(0, 2 * t.n);
    v = pad(u, {before, after}, axis<0>, mode)(t.random.part(before + t.n + after, t.n));
  });
}

}  // namespace

TEST_CASE("slices and broadcasts keep their global meaning, in place too") {
  compare("stencil", [](auto& v, auto& u, trial&) { v(I, I) = around(u); });
  compare("stencil in place", [](auto&, auto& u, trial&) { u(I, I) = around(u); });
  compare("any slices", [](auto& v, auto& u, trial& t) {
    const index_t count = t.random.between(1, t.n);
    const slice a = t.random.part(t.n, count), b = t.random.part(t.n, count), c = t.random.part(t.n, count);
    v(a) = u(b) - v(c);
  });
  compare("a row and a column in place", [](auto&, auto& u, trial& t) {
    const index_t i = t.random.between(0, t.n - 1);
    u(_) = u(_) - u(slice(i, i + 1));
    u(_) = u(_) - u(_, slice(1, 2));
    u(_) = u(_) - u(slice(t.n - 1, -1 - t.n, -1), slice(0, 1));
  });
  compare("one row and one element", [](auto& v, auto& u, trial& t) {
    const index_t i = t.random.between(0, t.n - 1), j = t.random.between(0, t.n - 1);
    v(i) = u(j);
    v(j, 1) = u(i, 2);
    CHECK(v(j, 1).item() == u(i, 2).item());
  });
  compare("draws and indices", [](auto& v, auto& u, trial& t) {
    v = random_generator(7).uniform<double>(t.n, t.m) + arange<double>(t.n)(_, newaxis) + flip(u, axis<0>);
  });
  compare("several outputs", [](auto& v, auto& u, trial& t) {
    const index_t count = t.random.between(1, t.n);
    const slice a = t.random.part(t.n, count), b = t.random.part(t.n, count);
    assign(outputs(v(a), u(b)), u(a), v(b));
  });
}

TEST_CASE("gathers fetch the rows that their coordinates reach") {
  compare("roll", [](auto& v, auto& u, trial& t) {
    const index_t far = t.random.between(-t.n, t.n);
    v = roll(u, {far, 1}, axis<0, 1>) - roll(v, 1, axis<0>);
  });
  compare_border("zero", pad_mode::constant);
  compare_border("edge", pad_mode::edge);
  compare_border("wrap", pad_mode::wrap);
  compare_border("reflect", pad_mode::reflect);
  compare_border("symmetric", pad_mode::symmetric);
  compare("overlay", [](auto& v, auto& u, trial& t) {
    const index_t count = t.random.between(1, t.n);
    const slice a = t.random.part(t.n, count), b = t.random.part(t.n, count);
    v = overlay(overlay(u, u(a), b), u(-1), 0);
  });
  compare("concatenate", [](auto& v, auto& u, trial& t) {
    const index_t cut = t.random.between(0, t.n);
    v = concatenate(u(slice(cut, t.n)), v(slice(0, cut)));
  });
  compare("gradient", [](auto& v, auto& u, trial&) { v = gradient(u, axis<0>); });
  compare("reshape", [](auto& v, auto& u, trial& t) { v = roll(u, t.random.between(-3 * t.m, 3 * t.m)); });
  compare("take", [](auto& v, auto& u, trial& t) { v = take(u, arange<index_t>(t.n) * 5 % t.n, axis<0>); });
}

TEST_CASE("what a statement evaluates first reads only rows that are there") {
  compare("a reduction of each row", [](auto& v, auto& u, trial&) { v = u - max(u, axis<1>, keepdims); });
  compare("one at two places", [](auto& v, auto& u, trial&) {
    const auto tops = max(u, axis<1>, keepdims);
    v(I) = u(I) - tops(I + 1) + tops(0);
  });
  compare("one under a roll", [](auto& v, auto& u, trial&) { v = roll(u - max(u, axis<1>, keepdims), 1, axis<0>); });
  compare("a scan", [](auto& v, auto& u, trial&) { v(I) = cumulative_sum(u, axis<1>)(I - 1); });
  compare("one that most ranks do not read", [](auto& v, auto& u, trial& t) {
    v = overlay(v, max(u(slice(0, 2)), axis<1>, keepdims), slice(t.n - 2, t.n));
  });
}

TEST_CASE("only stale rows move") {
  const index_t ranks = world().size(), n = 4 * ranks, row = page * 8, halos = 2 * (ranks - 1) * row;
  dice random(1);
  grid u = spread(random.numbers(n, page)), v = u;
  const auto step = [&] { v(I, I) = around(u); };
  CHECK(bytes_moved([&] { v(_) = u(_) - v(_); }) == 0);
  CHECK(over_ranks(static_cast<index_t>(explain(v(I, I), around(u)).fetched_bytes)) == halos);
  CHECK(bytes_moved(step) == halos);
  CHECK(bytes_moved(step) == 0);
  CHECK(bytes_moved([&] { v = roll(u, {-1, 1}, axis<0, 1>) - roll(u, 1, axis<0>); }) == (ranks > 1 ? 2 * row : 0));

  u(2) = v(2);  // No rank has a copy of it.
  CHECK(bytes_moved(step) == 0);
  u(3) = v(3);
  CHECK(bytes_moved(step) == (ranks > 1 ? row : 0));
  {
    const auto own = u.local();
    CHECK(bytes_moved(step) == halos);
    own(ellipsis) = 1;
  }
  CHECK(bytes_moved(step) == halos);
  CHECK(v(n / 2, 1).item() == 4);
  CHECK(bytes_moved(step) == 0);
}

TEST_CASE("a repeated statement keeps its plan, which another shift or slice does not take") {
  grid u = spread(dice(1).numbers(12, 3)), v = u;
  const auto plans_for = [&](index_t shift, index_t first) {
    const detail::plan_cache& plans = detail::rank_group::of(world())->plans;
    const index_t before = plans.plans_made;
    v(slice(first, first + 9)) = roll(u(slice(2, 11)), {shift, 1}, axis<0, 1>) - roll(v(slice(0, 9)), 1, axis<0>);
    swap(u, v);
    return plans.plans_made - before;
  };
  const index_t one = world().size() > 1 ? 1 : 0;
  CHECK(plans_for(1, 0) == one);
  CHECK(plans_for(1, 0) == 0);
  CHECK(plans_for(2, 0) == one);
  CHECK(plans_for(2, 1) == one);
  CHECK(plans_for(1, 0) == 0);
}

TEST_CASE("INGOT_CHECK_RANKS finds statements that differ, though they move no rows") {
  grid u = spread(dice(1).numbers(9, 3)), v = u;
  const bool is_first = world().rank() == 0;
  const bool before = std::exchange(detail::rank_group::of(world())->compares_statements, true);
  CHECK_NOTHROW(v(_) = u(_) - v(_));
  CHECK_NOTHROW(sum(u).item());
  if (world().size() > 1) {
    CHECK_THROWS_WITH(v = is_first ? 1.0 : 2.0, ContainsSubstring("INGOT_CHECK_RANKS"));
    CHECK_THROWS_AS(v(_, slice(0, 1)) = u(_, is_first ? slice(0, 1) : slice(1, 2)), communication_error);
    CHECK_THROWS_AS(is_first ? assign(v(I), u(I) - v(I)) : assign(v(I), u(I) + v(I)), communication_error);
    CHECK_THROWS_AS(sum(u(_, is_first ? slice(0, 1) : slice(1, 2))).item(), communication_error);
  }
  CHECK(agree(v, plain(zeros<double>(9, 3))));
  detail::rank_group::of(world())->compares_statements = before;
}

TEST_CASE("a rank holds its share and its halos, and no more") {
  if (on_device) SKIP("counts the host's pages");
  for (const index_t rows : {10, 100}) {
    grid u(world(), rows * world().size(), page), v(world(), u.shape());
    u.local() = 1;
    v = roll(u, {-1, 1}, axis<0, 1>) - roll(u, 1, axis<0>);
    const index_t size = sysconf(_SC_PAGESIZE), slack = size > page * 8 ? 4 * size : 0;
    CHECK(detail::shard_of("", u).backed_bytes() <= (rows + 2) * page * 8 + slack);
    CHECK(detail::shard_of("", v).backed_bytes() <= rows * page * 8 + slack);
  }
}

TEST_CASE("distributed arrays are values") {
  dice random(2);
  const plain all = random.numbers(5, 3);
  grid u = spread(all), copy = u, none;
  const auto old = u(_);
  none = u(_) - old;
  CHECK(agree(none, plain(all(_) - all(_))));
  u = std::move(none);
  CHECK(old(4, 2).item() == 0);
  CHECK(agree(copy, all));
  copy = spread(random.numbers(2, 2));
  CHECK(copy.shape() == shape{2, 2});
  CHECK(copy.local_range().count == world().local_range(2).count);
  CHECK(to_vector(spread(all)) == to_vector(all));
  CHECK(agree(grid(world(), 0, 3), plain(0, 3)));
  CHECK(agree(spread(plain(3, 0)), plain(3, 0)));
}

TEST_CASE("what cannot run is refused on every rank, and nothing is written") {
  dice random(3);
  const plain all = random.numbers(9, 4);
  grid u = spread(all), v = u;
  CHECK_THROWS_AS(v(I) = cumulative_sum(u, axis<0>)(I - 1), distribution_error);
  CHECK_THROWS_AS(v = cumulative_sum(all, axis<0>), distribution_error);
  CHECK_THROWS_AS(v(newaxis) = u(newaxis), distribution_error);
  CHECK_THROWS_AS(v.local() = u(0), distribution_error);
  CHECK_THROWS_AS(grid() = all, distribution_error);
  CHECK_THROWS_AS(v(I) = u(_), shape_error);
  CHECK_THROWS_AS(assign(outputs(v(slice(0, 3)), v(slice(2, 5))), u(slice(0, 3)), u(slice(0, 3))), value_error);
  const auto old = u(_) - v(_);
  u(8) = v(8);
  CHECK_THROWS_AS(v(_) = old, value_error);

  const mpi_communicator other(MPI_COMM_WORLD);
  CHECK_THROWS_WITH(v = grid(other, 9, 4)(_), ContainsSubstring("two communicators"));
  if (world().size() > 1) {
    CHECK_THROWS_AS(grid(world(), 9, world().rank()), communication_error);
    CHECK_THROWS_AS(v = roll(u, {world().rank() == 0 ? 1 : 2, 1}, axis<0, 1>) - roll(v, 1, axis<0>),
                    communication_error);
  }
  if (world().size() > 2) {
    const grid large(world(), 4000, 4000);
    grid out(world(), 4000, 4000);
    CHECK_THROWS_WITH(out = take(large, arange<index_t>(4000) * 5 % 4000, axis<0>), ContainsSubstring("replicated"));
  }
  CHECK(agree(v, all));
}

#ifdef __CUDACC__
TEST_CASE("a graph fetches its halos at each launch") {
  dice random(4);
  plain all = random.numbers(11, page), other = all;
  grid u = spread(all), v = u;
  const auto two_steps = [](auto& a, auto& b) {
    b(I, I) = around(a);
    a(I, I) = around(b);
  };
  const auto recorded = capture([&] { two_steps(u, v); });
  for (int k = 0; k < 2; ++k) {
    recorded.launch();
    two_steps(u, v);
    two_steps(all, other);
    two_steps(all, other);
  }
  CHECK(agree(u, all));
  CHECK_THROWS_AS(capture([&] {
                    v(I, I) = around(u);
                    swap(u, v);
                  }),
                  value_error);
}

TEST_CASE("on_each_gpu gives each GPU a rank, and throws what a thread threw") {
  if (world().size() > 1) SKIP("takes all the GPUs");
  std::atomic<int> right = 0;
  on_each_gpu([&](const nccl_communicator& own) {
    grid u(own, 9, 3);
    u.local() = 1;
    right += sum(u).item() == 27 ? 1 : 0;
  });
  CHECK(right == device_count());
  CHECK_THROWS_AS(on_each_gpu([](const nccl_communicator& own) { grid(own, -1, 3); }), shape_error);
}
#endif

}  // namespace test
