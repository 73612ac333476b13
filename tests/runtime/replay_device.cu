// Launching a graph, or going round a loop, is running the body again, or it is refused.
#include <algorithm>
#include <functional>
#include <ingot/algorithm.hpp>
#include <memory>
#include <random>

#include "support.hpp"

namespace test {
namespace {

using vector = device_array<std::int64_t, 1>;
using counter = device_array<std::int64_t, 0>;
constexpr index_t length = 64;

vector stepped(const vector& u) { return u + 1; }

/// The variables of a program. Its values are integers, so that every way of running it must agree exactly.
struct world {
  vector arrays[3] = {counting<std::int64_t>(length), stepped(arrays[0]), stepped(arrays[1])};
  device_view<std::int64_t, 1> views[2] = {arrays[0](slice(0, 32)), arrays[1](slice(32, _))};
  decltype(arrays[2] + 1) early = arrays[2] + 1, current = live(early);
  random_generator rng{11};
  decltype(rng.integers<std::int64_t>(0, 9, length)) drawn = rng.integers<std::int64_t>(0, 9, length);
  counter round = counter::from(0), inner_round = counter::from(0);

  static constexpr int kinds = 17;

  void act(int kind, int i, int j) {
    vector &a = arrays[i], &b = arrays[j];
    switch (kind) {
      case 0: return void(a = b + 1);
      case 1: return void(a = cumsum(b));
      case 2: return void(a = sort(b));
      case 3: return void(a = stepped(b));
      case 4: return void(a = b);
      case 5: return swap(a, b);
      case 6: return swap(a, b), a = b + 1, std::swap(a, b);
      case 7: {
        vector moved = std::move(a);
        moved = moved + 1;
        return void(a = std::move(moved));
      }
      case 8: {
        const vector old = std::move(a);
        return void(a = stepped(old));
      }
      case 9: return void(views[i % 2](ellipsis) = b(slice(16, 48)) + 1);
      case 10: return std::swap(views[0], views[1]);
      case 11: return void(a = rng.integers<std::int64_t>(0, 1000, length));
      case 12: return void(a = random_generator(rng).integers<std::int64_t>(0, 1000, length));
      case 13: return void(a = drawn);
      case 14: return void(a = early);
      case 15: return void(a = current);
      default: return repeat(inner_round, 2, [&] { act(11, j, i), act(0, i, j); });
    }
  }

  static void repeat(counter& count, std::int64_t rounds, const std::function<void()>& body) {
    count = 0;
    while_loop(count < rounds, [&] { body(), count += 1; });
  }

  /// With one more draw, which shows where the generator stands.
  std::vector<longs> state() {
    return {to_vector(arrays[0]), to_vector(arrays[1]), to_vector(arrays[2]),
            to_vector(views[0]),  to_vector(views[1]),  values(rng.integers<std::int64_t>(0, 1000, length))};
  }
};

using runner = std::function<void(world&, const std::function<void()>& body)>;

/// Nothing, if it is refused.
std::vector<longs> outcome(const ints& actions, const runner& run) {
  world w;
  try {
    run(w, [&] {
      for (const int action : actions) w.act(action / 9, action / 3 % 3, action % 3);
    });
  } catch (const value_error&) {
    return {};
  }
  return w.state();
}

std::string refusal_of(const std::function<void()>& action) { return message_of<value_error>(action); }

}  // namespace

TEST_CASE("random bodies give the same in a graph and in a loop as when run plainly, or are refused") {
  const runner plainly = [](world&, const auto& body) { body(), body(), body(); };
  const runner ways[] = {
      [](world&, const auto& body) {
        const graph once = capture(body);
        once.launch(), once.launch(), once.launch();
      },
      [](world& w, const auto& body) { capture([&] { world::repeat(w.round, 3, body); }).launch(); },
      [](world&, const auto& body) {
        const graph once = capture(body);
        once.launch(), body(), once.launch();
      },
      [](world& w, const auto& body) { world::repeat(w.round, 3, body); },
  };
  std::mt19937 random(24);
  int agreed = 0, refused = 0;
  for (int trial = 0; trial < 400; ++trial) {
    ints actions(1 + random() % 5);
    for (int& action : actions) action = static_cast<int>(random() % (9 * world::kinds));
    const auto is = [&](const ints& kinds) {
      return std::ranges::any_of(actions, [&](int action) { return std::ranges::count(kinds, action / 9) != 0; });
    };
    const auto expected = outcome(actions, plainly);
    for (const runner& way : ways) {
      CAPTURE(actions, &way - ways);
      const auto found = outcome(actions, way);
      ++(found.empty() ? refused : agreed);
      if (!found.empty() || !is({5, 8, 10, 14})) CHECK((found == expected));
    }
  }
  CHECK((agreed > 800 && refused > 100));
}

TEST_CASE("a graph reads an input that has been assigned a new array of its shape") {
  vector in = counting<std::int64_t>(3), out(3);
  const graph g = capture([&] { out = in + 1; });
  in = to_device(longs{7, 8, 9});
  g.launch();
  CHECK(to_vector(out) == longs{8, 9, 10});
}

TEST_CASE("a launch is refused while one of its arrays is swapped or replaced, and not once it has only moved") {
  vector u = counting<std::int64_t>(3), next(3), spare(3);
  const graph g = capture([&] { next = u + 1; });
  const auto launch = [&] { g.launch(); };
  swap(u, spare);
  CHECK_THAT(refusal_of(launch), ContainsSubstring("swap it back"));
  std::swap(u, spare);
  CHECK(refusal_of(launch).empty());

  const vector moved = std::move(u);
  CHECK(refusal_of(launch).empty());
  u = counting<std::int64_t>(3);
  CHECK_THAT(refusal_of(launch), ContainsSubstring("capture again"));
}

TEST_CASE("a capture writes nothing, and a launch outdates expressions") {
  vector u = counting<std::int64_t>(4), out(4);
  const auto all = u + 1, tail = u(slice(2, _)) + 1;
  const graph reads = capture([&] { out = all; });
  const graph writes = capture([&] { u(slice(0, 2)) = u(slice(0, 2)) + 1; });
  reads.launch();
  CHECK(values(all) == longs{1, 2, 3, 4});
  writes.launch();
  CHECK(values(tail) == longs{3, 4});
  CHECK_THAT(refusal_of([&] { out = all; }), ContainsSubstring("live(e)"));
  CHECK_THAT(refusal_of([&] { reads.launch(); }), ContainsSubstring("live(e)"));
}

TEST_CASE("draws in the caller's own capture, and in a child graph, are fresh at each launch") {
  const raw_stream s;
  const stream_guard use(s);
  vector x(length);
  const auto draw = [](random_generator& rng) { return rng.integers<std::int64_t>(0, 1000, length); };
  random_generator plain(5);
  auto rng = std::make_unique<random_generator>(5);
  const graph child = capture([&] { x = draw(*rng); });
  const graph parent = capture([&] { child.launch(); });
  const raw_graph own(s, [&] { x = draw(*rng); });
  for (int launch = 0; launch < 6; ++launch) {
    if (launch == 3) CHECK(to_vector(host_array<std::int64_t, 1>(draw(*rng))) == values(draw(plain)));
    if (launch == 4) rng.reset(), trim_memory();
    launch % 2 == 0 ? parent.launch() : own.launch();
    CHECK(to_vector(x) == values(draw(plain)));
  }
}

TEST_CASE("a statement that writes a generator's step draws by the step from before it") {
  counter step = counter::from(3);
  vector x(1 << 20);
  const auto drawn = random_generator(5, step).integers<std::int64_t>(0, 1000, x.shape());
  const longs expected = values(drawn);
  assign(outputs(step, x), step + 1, drawn);
  CHECK(to_vector(x) == expected);
}

}  // namespace test
