// The kernels of `iterate`, on fibers, against the plain loop; and their plans at sizes too large to run.
#include <cuda/std/tuple>
#include <random>

#include "checksum.hpp"
#include "emulated_machine.hpp"
#include "support/arrays.hpp"

using namespace test;

namespace {

class trials {
 public:
  index_t below(index_t end) { return static_cast<index_t>(random_() % static_cast<std::uint64_t>(end)); }

  /// Often tiny, and often a whole number of chunks.
  template <int N>
  shape<N> extents(index_t least, index_t most) {
    shape<N> made;
    for (int a = 0; a < N; ++a) made[a] = least + below(below(4) == 0 ? 4 : most);
    if (below(2) == 0) made[N - 1] = (made[N - 1] + 3) / 4 * 4;
    return made;
  }

  /// Dense, or backwards and with gaps.
  template <class T, int N>
  view<T, N> field(shape<N> extents) {
    const bool strided = below(4) == 0;
    if (strided) extents[N - 1] *= 2;
    array<T, N> all(extents);
    for (T& each : all) each = static_cast<T>(static_cast<unsigned>(random_()));
    return all(ellipsis, slice(_, _, strided ? -2 : 1));
  }

  /// `rule(u)` is the right side for the destination `part(u)`.
  template <class Machine, class T, int N, class Part, class Rule>
  void check(const view<T, N>& u, index_t most_steps, const Part& part, const Rule& rule) {
    const index_t steps = 1 + below(most_steps);
    Machine::size = below(2) == 0 ? 1 : 1 + below(40);
    array<T, N> copy(u.shape());
    std::ranges::copy(values(u), copy.begin());
    const view<T, N> plain = copy;
    for (index_t k = 0; k < steps; ++k) {
      const auto next = rule(plain);
      assign(part(plain), next);
    }
    Machine::iterate(steps, outputs(part(u)), rule(u));
    CAPTURE(detail::text(u.shape(), u.strides()), steps, Machine::size);
    REQUIRE((values(u) == values(copy)));
  }

 private:
  std::mt19937_64 random_{27};
};

constexpr auto all_of = [](const auto& u) { return u; };
using small_gpu = emulated_machine<4>;

/// Whether the kernels that have run since the last call have threads of these numbers of cells.
template <class Machine = small_gpu>
bool reached(const std::set<int>& cells) {
  return std::exchange(Machine::cells_of_threads, {}) == cells;
}

}  // namespace

TEST_CASE("tiles of a line equal the plain loop") {
  trials each;
  for (int trial = 0; trial < 30; ++trial) {
    const auto u = each.field<std::uint16_t>(each.extents<1>(1, 700));
    each.check<small_gpu>(u, 14, all_of, [](const auto& a) {
      return elementwise(one_field<std::uint16_t>, stencil<4>(a, std::pair(pad_mode::symmetric, pad_mode::reflect)));
    });
  }
  CHECK(reached({4, 32}));
}

TEST_CASE("tiles with a held ring, a constant field and a scalar equal the plain loop") {
  trials each;
  const slice I(1, -1);
  for (int trial = 0; trial < 30; ++trial) {
    const shape<2> extents = each.extents<2>(3, 36);
    const auto u = each.field<unsigned>(extents), source = each.field<unsigned>(extents);
    each.check<small_gpu>(
        u, 9, [&](const auto& a) { return a(I, I); },
        [&](const auto& a) { return elementwise(one_field<unsigned>, stencil(a), source(I, I), 5U); });
  }
  CHECK(reached({4, 16, 32}));
}

TEST_CASE("tiles of two fields with their own radii and borders equal the plain loop") {
  using one_set = emulated_machine<4, 3000>;
  const auto both = [](const auto& u, const auto& v, unsigned weight, unsigned time) {
    return cuda::std::tuple(stir(u) + weight * stir(v), static_cast<std::uint8_t>(stir(v) + u(0, 1) + time));
  };
  trials each;
  const auto time = array<unsigned, 0>::from(11);
  for (int trial = 0; trial < 24; ++trial) {
    const shape<2> extents = each.extents<2>(1, 30);
    const auto u = each.field<unsigned>(extents);
    const auto v = each.field<std::uint8_t>(extents);
    const auto weight = each.field<unsigned>(shape{extents[1]});
    const auto rule = [&](const auto& a, const auto& b) {
      const auto named = stencil(b, std::pair(pad_mode::reflect, pad_value(9)), pad_mode::wrap);
      return elementwise(both, stencil<2>(a, std::pair(pad_value(3), pad_mode::edge), pad_mode::wrap), named, weight,
                         time);
    };
    auto u_plain = array<unsigned, 2>::from(values(u), extents);
    auto v_plain = array<std::uint8_t, 2>::from(values(v), extents);
    const index_t steps = 1 + each.below(5);
    one_set::size = 1 + each.below(30);
    for (index_t k = 0; k < steps; ++k) assign(outputs(u_plain, v_plain), rule(u_plain, v_plain));
    one_set::iterate(steps, outputs(u, v), rule(u, v));
    CAPTURE(detail::text(extents), steps, one_set::size);
    REQUIRE((values(u) == values(u_plain) && values(v) == values(v_plain)));
  }
  CHECK(reached<one_set>({4, 16}));
}

TEST_CASE("tiles of structs with no default constructor equal the plain loop") {
  struct colour {
    std::uint8_t red, green, blue;
    explicit colour(unsigned bits) : red(bits & 255U), green(bits >> 8U & 255U), blue(bits >> 16U & 255U) {}
    bool operator==(const colour&) const = default;
  };
  const auto blend = [](const stencil_reader<colour, 2>& u, colour tint) {
    return colour(u(-1, 1).red + 999U * u(1, 0).green + 77777U * u(0, -1).blue + tint.green);
  };
  trials each;
  for (int trial = 0; trial < 6; ++trial) {
    const auto u = each.field<colour>(each.extents<2>(1, 30));
    const index_t steps = 1 + each.below(5);
    array<colour, 2> plain = u;
    const auto rule = [&](const auto& a) {
      return elementwise(blend, stencil(a, pad_value(colour(99999))), colour(300));
    };
    for (index_t k = 0; k < steps; ++k) plain = rule(plain);
    small_gpu::iterate(steps, outputs(u), rule(u));
    REQUIRE((values(u) == values(plain)));
  }
  CHECK(!reached({}));
}

TEST_CASE("sweeps through planes equal the plain loop") {
  trials each;
  const slice I(1, -1);
  for (int trial = 0; trial < 4; ++trial) {
    const auto u = each.field<unsigned>(shape{3 + each.below(4), 3 + each.below(12), 3 + 3 * trial});
    each.check<small_gpu>(u, 7, all_of, [](const auto& a) {
      return elementwise(one_field<unsigned>, stencil(a, std::pair(pad_value(4), pad_mode::reflect), pad_mode::wrap,
                                                      std::pair(pad_mode::edge, pad_value(6))));
    });
    each.check<small_gpu>(
        u, 7, [&](const auto& a) { return a(I, I, I); },
        [](const auto& a) { return elementwise(one_field<unsigned>, stencil(a)); });
  }
  CHECK(reached({8}));
}

TEST_CASE("a rule with no neighbours takes one launch, and one that tiles cannot run says why") {
  trials each;
  const auto rule = [](const auto& a, const auto& b) { return elementwise(one_field<unsigned>, a, b); };
  const auto u = each.field<unsigned>(shape{2, 5, 37}), other = each.field<unsigned>(u.shape());
  const auto told = [&](const view<unsigned, 3>& a, const view<unsigned, 3>& b) {
    detail::dry_run dry;
    small_gpu::iterate(200, outputs(u), rule(a, b), &dry);
    return dry.told;
  };
  each.check<small_gpu>(u, 20, all_of, [&](const auto& a) { return rule(a, other); });
  CHECK(reached({4}));
  CHECK(told(u, other).depth == 200);
  CHECK(told(u, other).temporaries == 0);
  CHECK(told(other, other).steps.find("not the outputs") != std::string::npos);
  CHECK(told(u, flip(u, axis<2>)).steps.find("overlaps") != std::string::npos);
  each.check<small_gpu>(u, 20, all_of, [&](const auto& a) { return rule(a, flip(a, axis<2>)); });
  CHECK(reached({}));
}

TEST_CASE("only a cell that is kept reports an offset past the radius") {
  using gpu = emulated_machine<16>;
  const auto rule = [](const stencil_reader<int, 2>& u) { return u(0, 0) + u(0, u(0, 1) - u(0, 0)) - u(0, 1) + 1; };
  array<int, 2> u = counting<int>(5, 40);
  const slice I(1, -1);
  gpu::iterate(1, outputs(u(I, I)), elementwise(rule, stencil(u)));
  CHECK(u.at(1, 1) == 42);
  u.at(2, 20) = 1000;
  CHECK_THROWS_AS(gpu::iterate(1, outputs(u(I, I)), elementwise(rule, stencil(u))), index_error);
}

TEST_CASE("plans of steps cover the grid, and fit every GPU") {
  using namespace ingot::detail;
  constexpr step_tuning tuning;
  trials each;
  int planned = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const auto rank = static_cast<int>(1 + each.below(3)), radius = static_cast<int>(each.below(5));
    const auto words = static_cast<int>(1 + each.below(1 + each.below(8)));
    const rule_facts rule{rank, radius, words, radius > 0 ? 4 * words : 0, 4 * words * radius};
    const tile_shapes shapes = shapes_for(rule, tuning);
    if (shapes.count == 0) continue;
    index_t extents[] = {1, 1, 1};
    for (int a = 3 - rank; a < 3; ++a) extents[a] = 1 + each.below(index_t{2} << each.below(36 / rank));
    const index_t steps = 1 + each.below(index_t{1} << each.below(40));
    const step_plan plan = step_planner(rule, tuning, extents, 4 + each.below(145)).plan(steps);
    if (plan.refusal != nullptr) continue;
    const tile_shape& own = shapes.all[plan.shape];
    bool fits = own.threads() <= 512 && own.threads() % 32 == 0 && own.across <= 32 &&
                plan.cover.blocks(rank, own) < index_t{1} << 31 && plan.depth * plan.launches >= steps &&
                (radius == 0 || plan.launches % 2 == 0) && plan.cover.kept[2] % own.chunk() == 0;
    for (int a = 3 - rank; a < 3; ++a) {
      fits = fits && plan.cover.halo[a] >= plan.depth * radius && plan.cover.kept[a] > 0 &&
             plan.cover.kept[a] * plan.cover.count[a] >= extents[a];
    }
    if (!fits) FAIL("trial " << trial);
    ++planned;
  }
  CHECK(planned > 1000);
}
