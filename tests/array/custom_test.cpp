// Arrays of the user's own types, as a program uses them. eval/custom_test.cpp takes them through every kernel.
#include <cuda/std/array>
#include <cuda/std/tuple>

#include "support/arrays.hpp"

namespace test {
namespace {

struct state {
  float density, mx, my, energy;
};

/// It has padding, and cannot be made from nothing, assigned or compared.
struct tagged {
  INGOT_FN tagged(char letter, double number) : tag(letter), value(number) {}

  const char tag;
  double value;
};

/// Its default is not zero bits.
template <class T>
struct pair_of {
  T first = 7, second = 7;
};

struct particle {
  float3 position;
  float mass;
};

struct alignas(128) line {
  int number;
};

enum class phase : std::uint8_t { gas, liquid };

using quad = cuda::std::array<float, 4>;

static_assert(detail::is_custom<float3> && detail::is_custom<quad> && detail::is_custom<phase>);
static_assert(!detail::is_element<cuda::std::tuple<int, float>> && !detail::is_element<cuda::std::pair<int, int>>);
static_assert(!detail::is_element<whole_reader<float, 1>> && !detail::is_element<detail::location<1>>);

/// The densities count from 1.
array<state, 2> states(index_t rows, index_t columns) {
  std::vector<state> all;
  for (index_t k = 1; k <= rows * columns; ++k) all.push_back({static_cast<float>(k), 2, 3, -static_cast<float>(k)});
  return array<state, 2>::from(all, rows, columns);
}

/// One member of each element, read without Ingot's `member`.
template <class E, class Member, class T>
std::vector<std::remove_const_t<Member>> each(const E& e, Member T::* which) {
  std::vector<std::remove_const_t<Member>> out;
  for (const T& element : values(e)) out.push_back(element.*which);
  return out;
}

struct advance {
  INGOT_FN state operator()(const state& s, state force, float dt) const {
    return {s.density, s.mx + dt * force.mx, s.my, s.energy};
  }
};

struct split {
  INGOT_FN cuda::std::tuple<quad, phase> operator()(state s) const {
    return {quad{s.density, s.mx, s.my, s.energy}, s.density > 2 ? phase::liquid : phase::gas};
  }
};

struct look_up {
  INGOT_FN double operator()(whole_reader<tagged, 1> table, int k) const { return table(k).value + table(k).tag; }
};

struct bounds {
  INGOT_FN pair_of<int> operator()(pair_of<int> a, pair_of<int> b) const {
    return {a.first < b.first ? a.first : b.first, a.second > b.second ? a.second : b.second};
  }
};

struct gain {
  INGOT_FN tagged operator()(tagged so_far, state s) const {
    return {static_cast<char>(so_far.tag + 1), so_far.value + s.density};
  }
};

TEST_CASE("arrays of structs are made, copied, filled and read") {
  auto q = states(2, 3);
  const array<state, 2> copied = q;
  q(0) = state{9, 0, 0, 0};
  CHECK(each(q, &state::density) == floats{9, 9, 9, 4, 5, 6});
  CHECK(each(transpose(copied), &state::energy) == floats{-1, -4, -2, -5, -3, -6});
  CHECK(to_host(copied).at(1, 2).density == 6);

  auto t = array<tagged, 1>::from({{'a', 1}, {'b', 2}});
  t(0) = t(1);
  CHECK(t(0).item().tag == 'b');

  std::vector<tagged> own(2, {'z', 0});
  copy(wrap_host(own.data(), shape{2}), t);
  CHECK(own[1].value == 2);

  const auto lines = array<line, 1>::from({{1}, {2}, {3}});
  CHECK(reinterpret_cast<std::uintptr_t>(lines.data()) % alignof(line) == 0);
  CHECK(each(flip(lines), &line::number) == ints{3, 2, 1});
}

TEST_CASE("structs are joined, padded, gathered and chosen") {
  using two = pair_of<int>;
  auto p = array<two, 1>::from({{1, 2}, {3, 4}, {5, 6}});
  CHECK(each(concatenate(p, zeros<two>(1), p(slice(_, 1))), &two::second) == ints{2, 4, 6, 0, 2});
  CHECK(each(stack(p, flip(p), axis<1>), &two::first) == ints{1, 5, 3, 3, 5, 1});
  CHECK(each(pad(p, 1), &two::first) == ints{0, 1, 3, 5, 0});
  CHECK(each(pad(p, {0, 2}, pad_value(two{})), &two::first) == ints{1, 3, 5, 7, 7});
  CHECK(each(p(array<int, 1>::from({2, -3})), &two::first) == ints{5, 1});

  p(member(p, &two::first) > 2) = two{8, 9};
  CHECK(each(p, &two::second) == ints{2, 9, 9});
}

TEST_CASE("functions take and return structs, and a tuple is still several outputs") {
  auto q = states(1, 3);
  q = elementwise(advance{}, q, state{0, 10, 0, 0}, 0.5F);
  CHECK(each(q, &state::mx) == floats{7, 7, 7});

  const auto [quads, phases] = eval(elementwise(split{}, q));
  CHECK(to_vector(quads)[2] == quad{3, 7, 3, -3});
  CHECK(to_vector(phases) == std::vector{phase::gas, phase::gas, phase::liquid});

  const auto table = array<tagged, 1>::from({{1, 0.5}, {2, 0.25}});
  CHECK(values(elementwise(look_up{}, whole(table), array<int, 1>::from({1, 0}))) == doubles{2.25, 1.5});
}

TEST_CASE("reduce and recurrence carry structs") {
  using two = pair_of<int>;
  const auto p = array<two, 1>::from({{4, 4}, {-2, 1}, {3, 9}});
  const two all = reduce(p, two{100, -100}, bounds{}).item();
  CHECK(all.first == -2);
  CHECK(all.second == 9);

  const auto running = eval(recurrence(gain{}, tagged('a', 0.5), states(2, 3), axis<1>));
  CHECK(each(running, &tagged::value) == doubles{1.5, 3.5, 6.5, 4.5, 9.5, 15.5});
  CHECK(running(1, 2).item().tag == 'd');
}

TEST_CASE("a member is a view that shares its array's memory") {
  auto q = states(2, 2);
  view<float, 2> energy = member(q, &state::energy);
  CHECK(energy.strides() == shape{8, 4});
  static_assert(std::is_same_v<decltype(member(std::as_const(q), &state::mx)), view<const float, 2>>);
  static_assert(std::is_same_v<decltype(member(array<tagged, 1>(), &tagged::tag)), view<const char, 1>>);

  const auto stale = member(q, &state::mx) + 1, fresh = member(q, &state::my) + 1;
  member(q, &state::mx) = flip(energy) + 1;
  CHECK(each(q, &state::mx) == floats{-3, -2, -1, 0});
  CHECK(each(q, &state::density) == floats{1, 2, 3, 4});
  CHECK(values(fresh) == floats(4, 4));
  CHECK_THROWS_AS(values(stale), value_error);

  q = array<state, 2>(0, 3);
  CHECK(to_vector(energy) == floats{-1, -2, -3, -4});
  CHECK(member(q, &state::my).shape() == shape{0, 3});
  CHECK_THROWS_AS(member(q, static_cast<float state::*>(nullptr)), value_error);
}

TEST_CASE("a member that no strides reach is an expression that can be assigned to") {
  auto all = array<particle, 1>::from({{{1, 2, 3}, 4}, {{5, 6, 7}, 8}});
  const auto positions = member(all, &particle::position);
  static_assert(!detail::stored<decltype(positions)>);
  CHECK(values(member(positions, &float3::y) + member(positions, &float3::z)) == floats{5, 13});

  member(all, &particle::position) = member(flip(all), &particle::position);
  CHECK(all(0).item().position.x == 5);
  CHECK(all(1).item().position.z == 3);
  CHECK(each(all, &particle::mass) == floats{4, 8});
}

}  // namespace
}  // namespace test
