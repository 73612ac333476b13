// Elementwise expressions: their types, their values, and what they own.
#include <cuda/std/tuple>
#include <numeric>

#include "support/arrays.hpp"

namespace test {
namespace {

template <class T>
array<T, 1>& some();
template <class T, class E>
constexpr bool gives = std::is_same_v<typename E::value_type, T>;

static_assert(gives<half, decltype(some<half>() * 2.0)> && gives<float, decltype(2.0 * some<float>())>);
static_assert(gives<double, decltype(some<int>() / some<int>())> &&
              gives<double, decltype(some<int>() + some<float>())>);
static_assert(gives<std::int16_t, decltype(some<std::int8_t>() + some<std::uint8_t>())>);
static_assert(gives<float, decltype(some<half>() + some<bfloat16>())> && gives<float, decltype(some<bool>() * 0.5F)>);
static_assert(gives<bool, decltype(some<float>() < 1)> && gives<std::uint64_t, decltype(sum(some<std::uint8_t>()))>);

TEST_CASE("arithmetic promotes, wraps and floors as in NumPy") {
  const auto bytes = array<std::uint8_t, 1>::from({200});
  CHECK(values(bytes + 100) == std::vector<std::uint8_t>{44});
  CHECK_THROWS_AS(bytes + 300, value_error);

  const auto a = array<int, 1>::from({-7, 7, -7});
  const auto b = array<int, 1>::from({3, -3, -3});
  const auto [rest, ratio, mask, chosen] =
      eval(a % b, a / 2, (a < b && !(b == 3)) || a > 6, where(a > 0, -a, (~b << 1) ^ 1));
  CHECK(values(rest) == ints{2, -2, -1});
  CHECK(values(ratio) == doubles{-3.5, 3.5, -3.5});
  CHECK(values(mask) == std::vector{false, true, true});
  CHECK(values(chosen) == ints{-7, -7, 5});
}

TEST_CASE("narrow floats compute in float and round at a cast and at the store") {
  const auto x = array<half, 1>::from({2048.0F, 1.0F});
  const auto y = array<bfloat16, 1>::from({1.0F, 0.5F});
  const auto [fused, rounded, mixed] = eval(x + 1 - x, cast<half>(x + 1) - x, sqrt(x * 2) + y);
  CHECK_CLOSE(values(fused), {1, 1}, 0);
  CHECK_CLOSE(values(rounded), {0, 1}, 0);
  CHECK_CLOSE(values(mixed), {65, std::sqrt(2.0) + 0.5}, 1e-7);
}

auto doubled_and_one() {
  const auto local = array<int, 1>::from({1, 2, 3});
  return local * 2 + 1;
}

TEST_CASE("an expression owns its operands, and a live one reads them late") {
  const auto e = doubled_and_one();
  const auto other = array<int, 1>::from({7, 7, 7});
  CHECK(values(e) == ints{3, 5, 7});

  auto a = array<int, 1>::from({1, 2, 3});
  const auto late = live(a * 2 + 1);
  a = other;
  CHECK(values(late) == ints{15, 15, 15});
}

TEST_CASE("operands need not be aligned with each other or the destination") {
  const auto a = counting<float>(1025);
  floats odd(1024);
  for (std::size_t i = 0; i < odd.size(); ++i) odd[i] = static_cast<float>(2 * i + 1);
  array<float, 1> out(1027);
  for (const index_t offset : {0, 1, 3}) {
    out(slice(0, 1024) + offset) = a(slice(1, _)) + a(slice(_, -1));
    CHECK(values(out(slice(0, 1024) + offset)) == odd);
  }
  auto pitched = counting<float>(3, 7);
  pitched(_, slice(0, 4)) += pitched(_, slice(3, 7));
  CHECK(values(pitched(2)) == floats{31, 33, 35, 37, 18, 19, 20});
}

TEST_CASE("generators hold no memory and run where they are stored") {
  array<int, 1> range;
  array<double, 1> line;
  array<float, 2> identity;
  assign(outputs(range, line, identity), arange<int>(10, 0, -3), linspace<double>(0, 1, 5),
         eye<float>(2) + full<float>(2, 2, 2) * ones<float>(2) + zeros<float>(1));
  CHECK(values(range) == ints{10, 7, 4, 1});
  CHECK(values(line) == doubles{0, 0.25, 0.5, 0.75, 1});
  CHECK(values(identity) == floats{3, 2, 2, 3});
  CHECK(to_vector(arange<int>(3)) == ints{0, 1, 2});
  CHECK_THROWS_AS(arange<int>(0, 1, 0), value_error);
}

TEST_CASE("a random value depends only on the seed, the draw and the index") {
  const floats many = values(random_generator(7).uniform<float>(1 << 14));
  const floats first(many.begin(), many.begin() + 1000);
  random_generator rng(7);
  const auto draw = rng.uniform<float>(1000);
  array<float, 2> strided(1000, 3);
  strided(_, 1) = draw;
  CHECK(values(strided(_, 1)) == first);
  CHECK(to_vector(draw) == first);
  CHECK(values(rng.uniform<float>(1000)) != first);
  CHECK(std::abs(std::accumulate(many.begin(), many.end(), 0.0) / (1 << 14) - 0.5) < 0.01);

  const floats normal = values(rng.normal<float>(1 << 14));
  CHECK(std::abs(std::inner_product(normal.begin(), normal.end(), normal.begin(), 0.0) / (1 << 14) - 1) < 0.04);
}

struct scaled_pair {
  float scale;
  INGOT_FN cuda::std::tuple<float, int> operator()(float x, int k) const { return {x * scale, k + 1}; }
};

TEST_CASE("elementwise applies a function, which may return a tuple") {
  const auto x = array<half, 1>::from({1.0F, 2.0F});
  const auto [scaled, counted] = eval(elementwise(scaled_pair{3}, x, 4));
  CHECK(values(scaled) == floats{3, 6});
  CHECK(values(counted) == ints{5, 5});

  const int offset = 10;
  const auto shifted = [=] INGOT_FN(int k) { return k + offset; };
  CHECK(values(elementwise(shifted, counted)) == ints{15, 15});
  const auto on_host = host_array<int, 1>::from({1, 2});
  CHECK(to_vector(elementwise([&](int k) { return k * offset; }, on_host)) == ints{10, 20});
}

TEST_CASE("an expression can be indexed like an array") {
  const auto a = counting<int>(3, 4);
  auto e = a * 10 + arange<int>(4);
  CHECK(values(transpose(e)(slice(_, _, -3), 1, newaxis) + e(slice(0, 2), 0)) == ints{73, 113, 40, 80});
  CHECK(values(broadcast_to(sum(a, axis<1>)(slice(1, _)), 2, 2)) == longs{22, 38, 22, 38});
}

TEST_CASE("roll and take map indices") {
  const auto a = counting<int>(2, 3);
  const auto [along, flat, picked] =
      eval(roll(a + 1, -1, axis<1>), roll(a, 2), take(a, array<int, 1>::from({2, -3, 2}), axis<1>));
  CHECK(values(along) == ints{2, 3, 1, 5, 6, 4});
  CHECK(values(flat) == ints{4, 5, 0, 1, 2, 3});
  CHECK(values(picked) == ints{2, 0, 2, 5, 3, 5});
}

TEST_CASE("an index out of range surfaces once, at the next wait") {
  const auto a = counting<int>(3);
  const auto pick = [&](index_t index) { return values(take(a, array<index_t, 1>::from({index}))); };
  CHECK_THROWS_AS(pick(index_t{1} << 40), index_error);
  CHECK_THROWS_AS(pick(-4), index_error);
  CHECK(pick(-3) == ints{0});
}

TEST_CASE("functions that classify see a half as it would be stored") {
  const auto h = array<half, 1>::from(floats{300, 1e-4F, 2});
  const auto y = h * h;
  CHECK(values(cast<float>(where(isinf(y), 0, sign(y)))) == floats{0, 0, 1});
  CHECK(values(where(y, 1, 0) + 2 * isfinite(y) + 4 * !y + 8 * isclose(y, 0, 0, 0)) == longs{1, 14, 3});
  CHECK((count_nonzero(y) + 10 * all(y) + 100 * any(y(slice(1, 2)))).item() == 2);
}

TEST_CASE("every byte but 0 in another program's bool array is true") {
  std::vector<std::uint8_t> bytes;
  for (int k = 0; k < 100; ++k) bytes.insert(bytes.end(), {0, 1, 2, 255, 3, 0});
  auto memory = array<std::uint8_t, 1>::from(bytes);
#ifdef __CUDACC__
  const auto flags = wrap_device(reinterpret_cast<bool*>(memory.data()), memory.shape());
#else
  const auto flags = wrap_host(reinterpret_cast<bool*>(memory.data()), memory.shape());
#endif
  for (const index_t count : {6, 576}) CHECK(count_nonzero(flags(slice(0, count))).item() == count / 6 * 4);
  CHECK(values(cast<int>(flags(slice(2, 6)) == flags(slice(1, 5)))) == ints{1, 1, 1, 0});
}

}  // namespace
}  // namespace test
