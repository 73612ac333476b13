// Graphs: what they hold, how they are ordered, and what cannot happen while one is recorded.
#include <functional>

#include "support.hpp"

namespace test {

TEST_CASE("capture runs nothing, and each launch reads fresh values") {
  bytes x = filled(1);
  bytes y = filled(0);
  const graph through_a_temporary = capture([&] { copy(y, bytes(x)); });
  CHECK(holds(y, 0));
  for (const int value : {2, 3}) {
    fill(x, value);
    through_a_temporary.launch();
    CHECK(holds(y, value));
  }
}

TEST_CASE("swaps by way of a temporary cancel in a capture, or are refused") {
  bytes x = filled(1), y = filled(2);
  const auto step = [&] { copy(y, x), std::swap(x, y); };
  capture([&] { step(), step(); }).launch();
  CHECK(holds(y, 1));
  CHECK_THROWS_AS(capture(step), value_error);
  CHECK_THROWS_AS(capture([&] { swap(x, y); }), value_error);
}

TEST_CASE("a graph keeps its arrays alive, and may die while it runs") {
  const std::size_t before = memory_info().in_use;
  auto out = pinned_with(0);
  {
    graph download;
    {
      const bytes x = filled(1);
      download = capture([&] { copy(out, x); });
    }
    const bytes other = filled(7);
    CHECK(memory_info().in_use == before + 2 * size);
    delay();
    download.launch();
  }
  const bytes next = filled(7);
  CHECK(holds(out, 1));
  CHECK(memory_info().in_use == before + size);
}

TEST_CASE("temporaries that follow each other in a graph share their memory") {
  bytes x = filled(1);
  const std::size_t before = memory_info().in_use;
  const graph steps = capture([&] {
    for (int i = 0; i < 10; ++i) copy(x, bytes(x));
  });
  CHECK(memory_info().in_use == before + size);
}

TEST_CASE("a graph's memory is linear in its largest temporary, however their sizes vary") {
  constexpr index_t most = 2000;
  bytes x = filled(1, most);
  bytes y = filled(0, most);
  const std::function<index_t(index_t)> orders[] = {[](index_t k) { return k + 1; }, [](index_t k) { return most - k; },
                                                    [](index_t k) { return k * 769 % most + 1; }};
  for (const auto& length : orders) {
    const std::size_t before = memory_info().in_use;
    const graph steps = capture([&] {
      for (index_t k = 0; k < most; ++k) copy(y(slice(0, length(k))), x(slice(0, length(k))).to(0));
    });
    CHECK(memory_info().in_use - before >= most);
    CHECK(memory_info().in_use - before <= 8 * most);
    fill(y, 0);
    steps.launch();
    CHECK(holds(y, 1));
  }
}

TEST_CASE("arrays that outlive a capture are distinct, and do not tie up its temporaries") {
  constexpr index_t large = 4096;
  constexpr int count = 300;
  bytes x = filled(1, large);
  std::vector<bytes> kept;
  const std::size_t before = memory_info().in_use;
  const graph steps = capture([&] {
    for (int k = 0; k < count; ++k) {
      copy(x, bytes(x));
      kept.push_back(filled(k % 251, 16));
      static_cast<void>(filled(255, 16));
    }
  });
  CHECK(memory_info().in_use - before <= large + 2 * 16 * count);
  steps.launch();
  for (int k = 0; k < count; ++k) CHECK(holds(kept[static_cast<std::size_t>(k)], k % 251));
}

TEST_CASE("a launch is ordered as one statement, also inside another graph") {
  const stream a;
  const stream b;
  bytes x = filled(0);
  bytes y = filled(0);
  bytes z = filled(0);
  const graph inner = capture([&] { y = x; });
  const graph outer = capture([&] { inner.launch(), z = y; });
  on(a, [&] { delay(), fill(x, 1); });
  on(b, [&] { delay(), outer.launch(); });
  on(a, [&] { fill(x, 2); });
  CHECK(holds(z, 1));
}

TEST_CASE("a guard inside a capture is refused, unless it names the capture's stream") {
  const stream other;
  bytes x = filled(0);
  CHECK_THAT(message_of<device_error>([&] { static_cast<void>(capture([&] { on(other, [&] { fill(x, 2); }); })); }),
             ContainsSubstring("remove the guard"));
  const graph steps = capture([&] { on(current_stream(), [&] { fill(x, 1); }); });
  CHECK(holds(x, 0));
  steps.launch();
  CHECK(holds(x, 1));
}

TEST_CASE("a wait inside a capture is a clear error that spoils nothing") {
  const raw_stream s;
  const stream_guard use(s);
  bytes x = filled(1);
  const std::function<void()> waits[] = {
      [&] { static_cast<void>(x(0).item()); },
      [&] { static_cast<void>(to_host(x)); },
      [&] { static_cast<void>(to_vector(x)); },
      [] { static_cast<void>(to_device(std::vector<std::uint8_t>(4))); },
      [] { synchronize(); },
      [] { current_stream().synchronize(); },
      [] { event().synchronize(); },
      [] { trim_memory(); },
  };
  const auto try_each = [&] {
    for (const auto& wait : waits) CHECK_THAT(message_of<device_error>(wait), ContainsSubstring("inside a capture"));
    fill(x, 2);
  };
  capture(try_each).launch();
  CHECK(holds(x, 2));

  fill(x, 1);
  raw_graph(s, try_each).launch();
  CHECK(holds(x, 2));

  CHECK_THROWS_AS(capture(waits[0]), device_error);
  CHECK_THROWS_AS(capture([] { static_cast<void>(capture([] {})); }), device_error);
  CHECK_THROWS_AS(graph().launch(), value_error);
  fill(x, 3);
  CHECK(holds(x, 3));
}

TEST_CASE("the caller's own capture takes copies, temporaries and graphs") {
  const raw_stream s;
  const stream_guard use(s);
  bytes x = filled(0);
  bytes y = filled(0);
  bytes z = filled(0);
  const graph last = capture([&] { z = y; });
  const raw_graph own(s, [&] { copy(y, bytes(x)), last.launch(); });
  for (const int value : {1, 2}) {
    fill(x, value);
    own.launch();
    CHECK(holds(z, value));
  }
}

TEST_CASE("arrays and graphs may die inside the caller's own capture") {
  const std::size_t before = memory_info().in_use;
  const raw_stream s;
  bytes of_legacy_stream = filled(1);
  auto of_host = pinned_with(1);
  copy(of_legacy_stream, of_host);
  const stream_guard use(s);
  bytes of_this_stream = filled(1);
  graph unused = capture([] {});
  bytes x = filled(0);
  raw_graph(s, [&] { drop(of_legacy_stream), drop(of_host), drop(of_this_stream), drop(unused), fill(x, 2); }).launch();
  CHECK(holds(x, 2));
  trim_memory();
  CHECK(memory_info().in_use == before + size);
}

}  // namespace test
