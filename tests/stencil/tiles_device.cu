// The kernels of `iterate` on a GPU, against the plain loop.
#include <cuda/std/tuple>
#include <random>

#include "checksum.hpp"
#include "support/arrays.hpp"

namespace test {
namespace {

class trials {
 public:
  index_t between(index_t least, index_t most) { return std::uniform_int_distribution<index_t>(least, most)(random_); }

  /// Dense, or backwards and with gaps.
  template <class T, int N>
  view<T, N> field(shape<N> extents) {
    const index_t step = between(0, 3) == 0 ? -2 : 1;
    extents[N - 1] *= std::abs(step);
    array<T, N> all(extents);
    reshape(all, -1) = cast<T>(square(arange<index_t>(all.size()) % 1'000'003 + between(1, 99)));
    return all(ellipsis, slice(_, _, step));
  }

  /// `rule(u)` is the right side for the destination `part(u)`.
  template <class T, int N, class Part, class Rule>
  void check(const view<T, N>& u, index_t most_steps, const Part& part, const Rule& rule) {
    const index_t steps = between(4, most_steps);
    array<T, N> copy(u.shape());
    copy = u;
    const view<T, N> plain = copy;
    for (index_t k = 0; k < steps; ++k) assign(part(plain), rule(plain));
    CAPTURE(detail::text(u.shape(), u.strides()), steps);
    CHECK(explain(steps, part(u), rule(u)).depth > 1);
    iterate(steps, part(u), rule(u));
    CHECK(all(u == plain).item());
  }

 private:
  std::mt19937_64 random_{27};
};

constexpr auto all_of = [](const auto& u) { return u; };

TEST_CASE("a GPU's tiles of a line equal the plain loop") {
  trials each;
  for (const index_t most : {300, 300, 5000, 5000, 3'000'000, 3'000'000}) {
    each.check(each.field<std::uint16_t>(shape{each.between(most / 2, most)}), 40, all_of, [](const auto& a) {
      return elementwise(checksum<std::uint16_t>{}, stencil<4>(a, std::pair(pad_mode::symmetric, pad_mode::reflect)));
    });
  }
}

struct two_fields {
  INGOT_FN cuda::std::tuple<unsigned, unsigned> operator()(const stencil_reader<unsigned, 2, 2>& u,
                                                           const stencil_reader<unsigned, 2>& v,
                                                           unsigned weight) const {
    return {stir(u) + weight * stir(v), stir(v) + u(0, 1)};
  }
};

TEST_CASE("a GPU's tiles of two fields with their own radii and borders equal the plain loop") {
  trials each;
  for (const index_t most : {60, 60, 400, 400, 1500, 1500}) {
    const shape extents{each.between(most / 2, most), each.between(most / 8, most / 4) * 4 + each.between(0, 1)};
    const auto u = each.field<unsigned>(extents), v = each.field<unsigned>(extents);
    const auto weight = each.field<unsigned>(shape{extents[1]});
    const auto rule = [&](const view<unsigned, 2>& a, const view<unsigned, 2>& b) {
      return elementwise(two_fields{}, stencil<2>(a, std::pair(pad_value(3), pad_mode::edge), pad_mode::wrap),
                         stencil(b, std::pair(pad_mode::reflect, pad_value(9)), pad_mode::wrap), weight);
    };
    array<unsigned, 2> u_plain = u, v_plain = v;
    const index_t steps = each.between(4, 20);
    for (index_t k = 0; k < steps; ++k) assign(outputs(u_plain, v_plain), rule(u_plain, v_plain));
    CAPTURE(detail::text(extents), steps);
    CHECK(explain(steps, outputs(u, v), rule(u, v)).depth > 1);
    iterate(steps, outputs(u, v), rule(u, v));
    CHECK(all((u == u_plain) & (v == v_plain)).item());
  }
}

TEST_CASE("a GPU's sweeps through planes equal the plain loop") {
  trials each;
  const slice I(1, -1);
  for (int trial = 0; trial < 4; ++trial) {
    const shape extents{each.between(70, 90), each.between(250, 270), 4 * each.between(62, 70) + trial % 2};
    const auto u = each.field<unsigned>(extents);
    each.check(u, 7, all_of, [](const auto& a) {
      return elementwise(checksum<unsigned>{}, stencil(a, std::pair(pad_value(4), pad_mode::reflect), pad_mode::wrap,
                                                       std::pair(pad_mode::edge, pad_value(6))));
    });
    each.check(
        u, 7, [&](const auto& a) { return a(I, I, I); },
        [](const auto& a) { return elementwise(checksum<unsigned>{}, stencil(a)); });
  }
}

}  // namespace
}  // namespace test
