#include <ingot/linalg.hpp>

#include <ingot/complex.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

using batch = view<const float, 4>;

/// The definition, on host copies.
floats by_loops(const batch& left, const batch& right) {
  const auto a = to_host(left);
  const auto b = to_host(right);
  const auto joint = [&](int k) { return a.extent(k) == 1 ? b.extent(k) : a.extent(k); };
  floats out;
  for (index_t n = 0; n < joint(0) * joint(1); ++n) {
    const auto at = [&](const auto& m, index_t i, index_t j) {
      return m.at(n / joint(1) % m.extent(0), n % joint(1) % m.extent(1), i, j);
    };
    for (index_t e = 0; e < a.extent(2) * b.extent(3); ++e) {
      out.push_back(0);
      for (index_t k = 0; k < a.extent(3); ++k) out.back() += at(a, e / b.extent(3), k) * at(b, k, e % b.extent(3));
    }
  }
  return out;
}

TEST_CASE("matmul takes batches of transposed, sliced and broadcast views") {
  const auto all = counting<float>(2, 3, 8, 8);
  const slice two(1, 3);
  const slice four(3, 7);
  const slice none(0, 0);
  const slice one(1, 2);
  const std::pair<batch, batch> cases[] = {
      {all, all},
      {all(_, _, two, four), all(_, _, four, slice(1, 4))},
      {matrix_transpose(all(_, _, four, two)), all(_, _, four)},
      {all(_, _, two), matrix_transpose(all(_, _, four))},
      {all(one, one, two), all(one, one)},
      {all(one, _, two), all(_, one)},
      {swapaxes(all, axis<0, 1>), all(one, one)},
      {all(_, _, one), all(_, _, _, one)},
      {all(_, _, _, one), all(_, _, one)},
      {flip(all, axis<0, 2>), all(_, _, _, slice(_, _, 2))},
      {broadcast_to(all(_, _, one), 2, 3, 5, 8), all},
      {all(_, _, two, none), all(_, _, none)},
      {all(none), all(one)},
  };
  for (const auto& [a, b] : cases) {
    INFO(detail::text(a.shape(), a.strides(), " @ ", b.shape(), b.strides()));
    CHECK(values(matmul(a, b)) == by_loops(a, b));
  }
  const auto refusal = [](const batch& a, const batch& b) {
    return message_of<shape_error>([&] { values(matmul(a, b)); });
  };
  CHECK(refusal(all, all(_, _, two)) == "matmul: shapes (2, 3, 8, 8) and (2, 3, 2, 8) differ in the summed axis");
  CHECK(refusal(all, all(_, two)) == "matmul: the batch axes of shapes (2, 3, 8, 8) and (2, 2, 8, 8) do not broadcast");
}

TEST_CASE("matmul keeps all of float's digits unless asked for TF32") {
  constexpr int edge = on_device ? 256 : 2;  // cuBLAS leaves small products off the tensor cores.
  const auto a = array<float, 2>::from(floats(edge * 256, 1 + 0x1p-14F), edge, 256);
  const auto b = array<float, 2>::from(floats(256 * edge, 1), 256, edge);
  CHECK(values(matmul(a, b))[0] == 256 + 0x1p-6F);
  CHECK(std::abs(values(matmul(a, b, matmul_precision::tf32))[0] - 256) <= 0x1p-6F);
}

TEST_CASE("matmul multiplies half, complex and integer matrices") {
  const auto h = counting<half>(2, 2);
  CHECK_CLOSE(values(matmul(h, h)), {2, 3, 6, 11}, 0);
  using z = complex<double>;
  const auto c = array<z, 2>::from({{z(0, 1), z(2, 0)}});
  CHECK((values(matmul(c, array<z, 2>::from({{z(0, 1)}, {z(1, 3)}}))) == std::vector{z(1, 6)}));
  const auto i = array<std::int8_t, 2>::from({{12}});
  CHECK(values(matmul(i, i)) == std::vector<std::int8_t>{-112});
}

TEST_CASE("a product with a vector is a reduction that fuses") {
  const auto m = counting<float>(3, 3);
  const auto v = counting<float>(3);
  const auto e = matmul(m, v) - matmul(v, m);
  CHECK(values(e) == floats{-10, -4, 2});
  CHECK(explain(e).kernels == 1);
  STATIC_CHECK(decltype(matmul(v, v))::rank == 0);
  CHECK(matmul(v, counting<float>(5, 3, 4)).shape() == shape{5, 4});
}

TEST_CASE("matmul_into scales and adds, whatever the destination's layout") {
  const auto a = counting<float>(2, 1, 3, 4), b = counting<float>(1, 3, 4, 2);
  const floats product = by_loops(a, b);
  array<float, 4> room(4, 3, 6, 6);
  const slice two(0, 2), three(0, 3);
  for (const view<float, 4>& c : {view<float, 4>(array<float, 4>(2, 3, 3, 2)), room(slice(0, 4, 2), _, three, two),
                                  matrix_transpose(room(two, _, two, three)), room(two, _, three, slice(0, 4, 2))}) {
    c(ellipsis) = NAN;
    matmul_into(c, a, b);
    CHECK(values(c) == product);
    matmul_into(c, a, b, 3, -2.0);
    CHECK(values(c) == product);
  }
  CHECK_THROWS_AS(matmul_into(room, a, b), shape_error);
}

TEST_CASE("matmul_into reads before it writes, and counts as a write") {
  auto m = counting<float>(2, 2);
  matmul_into(m, m, m, 1, 1);
  CHECK(values(m) == floats{2, 4, 8, 14});

  array<float, 2> c;
  matmul_into(c, m, m);
  const auto before = lazy(c);
  matmul_into(c, m, m, 2);
  CHECK_THROWS_AS(values(before), value_error);
  matmul_into(c, array<float, 2>(2, 0), array<float, 2>(0, 2), 1, 0.5);
  CHECK(values(c) == floats{36, 64, 128, 228});
}

TEST_CASE("matmul_into gives 2-byte operands' sums unrounded, and serves integers and vectors") {
  const auto h = array<half, 2>::from({{half(2047.0F), half(3.0F)}});
  array<float, 2> c(1, 1);
  matmul_into(c, h, transpose(h));
  CHECK(c.item() == 2047 * 2047 + 9);

  auto v = counting<int>(2);
  matmul_into(v, counting<int>(2, 2), v, 2, 1);
  CHECK(values(v) == ints{2, 7});
}

#ifdef __CUDACC__
TEST_CASE("matmul runs in a graph") {
  const auto m = counting<float>(2, 2);
  array<float, 2> out(2, 2);
  graph steps = capture([&] {
    const auto product = matmul(m, m);
    out(ellipsis) = product;  // A kernel, since initcheck judges a graph's copies before the graph has run.
  });
  steps.launch();
  CHECK(values(out) == floats{2, 3, 6, 11});
}
#endif

}  // namespace
}  // namespace test
