// Loops on the GPU. Each has a bound on its rounds, so that a mistake fails rather than hangs. The cases share a few
// statements, to keep the build short.
#include <algorithm>
#include <functional>

#include "support.hpp"

namespace test {
namespace {

using counter = device_array<std::int64_t, 0>;
using flag = device_array<bool, 0>;

/// Counts rounds up to a limit that a graph reads as it runs.
struct rounds {
  counter count = counter::from(0), limit = counter::from(0);
  flag busy = flag::from(false);

  void start(std::int64_t wanted) {
    copy(count, host_array<std::int64_t, 0>::from(0));
    copy(limit, host_array<std::int64_t, 0>::from(wanted));
  }

  template <class Body>
  void repeat(const Body& body) {
    busy = count < limit;
    while_loop(busy, [&] {
      body();
      count += 1;
      busy = count < limit;
    });
  }
};

/// Each round adds the shares of `weights` to `x` and reverses it: a reduction across the grid, an array that dies in
/// the body, and a statement that needs a temporary.
struct mixing {
  using vector = device_array<float, 1>;

  explicit mixing(index_t length) : n(static_cast<std::size_t>(length)) {
    floats first(n, 0);
    first[0] = 1;
    weights = vector::from(first);
    x = vector(length);
  }

  void round() {
    const vector share = weights / sum(weights);
    x = flip(x) + share;
  }

  template <class Graph>
  void check_launches(const Graph& recorded, rounds& loop) {
    for (const std::int64_t wanted : {5, 0, 1, 40}) {
      CAPTURE(n, wanted);
      copy(x, host_array<float, 1>::from(floats(n, 0)));
      loop.start(wanted);
      recorded.launch();
      CHECK(loop.count.item() == wanted);
      doubles expected(n, 0);
      expected.front() = static_cast<double>((wanted + 1) >> 1);
      expected.back() = static_cast<double>(wanted >> 1);
      CHECK_CLOSE(to_vector(x), expected, 0);
    }
  }

  std::size_t n;
  vector weights, x;
};

// The teams of the sum are one block, a cluster where there are any, and the whole grid.
constexpr index_t lengths[] = {100, 40'000, size};

}  // namespace

TEST_CASE("a captured loop of small maps runs as many rounds as its flag says") {
  rounds loop;
  int calls = 0;
  const graph recorded = capture([&] { loop.repeat([&] { ++calls; }); });
  for (const std::int64_t wanted : {3, 0, 1000}) {
    loop.start(wanted);
    recorded.launch();
    CHECK(loop.count.item() == wanted);
  }
  CHECK(calls == 1);
}

TEST_CASE("a captured loop holds reductions and temporaries") {
  for (const index_t n : lengths) {
    mixing work(n);
    rounds loop;
    work.check_launches(capture([&] { loop.repeat([&] { work.round(); }); }), loop);
  }
}

TEST_CASE("a loop in the caller's own capture holds reductions and temporaries, until the graph goes") {
  const raw_stream s;
  const stream_guard use(s);
  const std::size_t before = memory_info().in_use;
  for (const index_t n : lengths) {
    mixing work(n);
    rounds loop;
    work.check_launches(raw_graph(s, [&] { loop.repeat([&] { work.round(); }); }), loop);
  }
  // CUDA lets go on a thread of its own.
  for (int ms = 0; ms < 2000 && memory_info().in_use != before; ++ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    trim_memory();
  }
  CHECK(memory_info().in_use == before);
}

TEST_CASE("loops nest, hold copies and other graphs, and are followed by later statements") {
  rounds outer, inner;
  counter total = counter::from(0), after;
  const counter zero = counter::from(0);
  const graph add_one = capture([&] { total += 1; });
  outer.start(3);
  inner.start(4);
  const graph recorded = capture([&] {
    while_loop(outer.count < outer.limit, [&] {
      inner.count = zero;
      inner.repeat([&] { add_one.launch(); });
      outer.count += 1;
    });
    total += 1;
    after = total;
  });
  recorded.launch();
  CHECK(after.item() == 13);
}

TEST_CASE("each round of a captured loop draws from its own step") {
  rounds loop;
  device_array<double, 1> total = device_array<double, 1>::from(doubles(100'000, 0));
  const auto drawn = random_generator(5, loop.count).uniform<double>(total.shape());
  const graph recorded = capture([&] { loop.repeat([&] { total += drawn; }); });
  loop.start(6);
  recorded.launch();

  auto step = host_array<std::int64_t, 0>::from(0);
  const auto on_host = random_generator(5, step).uniform<double>(total.shape());
  doubles expected(100'000, 0);
  for (; step.at() < 6; ++step.at()) {
    const doubles round = to_vector(on_host);
    std::transform(round.begin(), round.end(), expected.begin(), expected.begin(), std::plus<>());
  }
  CHECK_CLOSE(to_vector(total), expected, 1e-14);
  CHECK_THAT(message_of<device_error>([&] { total += on_host; }), ContainsSubstring("step on the host"));
}

TEST_CASE("what a loop on the GPU cannot do is a clear error, and the stream stays usable") {
  rounds loop;
  counter x = counter::from(1), other = x;
  const auto refusal = [&](const std::function<void()>& statements) {
    return message_of<error>([&] { static_cast<void>(capture(statements)); });
  };
  CHECK_THAT(refusal([&] { while_loop(loop.busy, [&] { x += 1; }); }), ContainsSubstring("never writes to the flag"));
  CHECK_THAT(refusal([&] { loop.repeat([&] { x.item(); }); }), ContainsSubstring("cannot wait"));
  CHECK_THAT(refusal([&] { loop.repeat(delay); }), ContainsSubstring("while_loop: CUDA allows only"));
  CHECK_THAT(refusal([&] { loop.repeat([&] { x += 1, swap(x, other); }); }), ContainsSubstring("even number"));

  const graph recorded = capture([&] { loop.repeat([] {}); });
  CHECK_THAT(refusal([&] { recorded.launch(); }), ContainsSubstring("inside another"));
  loop.start(2);
  recorded.launch();
  CHECK(loop.count.item() == 2);
}

TEST_CASE("a body that spoils its capture is an error, and the program goes on") {
  rounds loop, inner;
  const stream own;
  const stream_guard use(own);
  const std::function<void()> waits[] = {[] { cudaStreamSynchronize(current_stream()); },
                                         [] { cudaDeviceSynchronize(); }};
  for (const std::function<void()>& wait : waits) {
    CHECK_THROWS_AS(capture([&] { loop.repeat(wait); }), cuda_error);
    CHECK_THROWS_AS(capture([&] { loop.repeat([&] { inner.repeat(wait); }); }), cuda_error);

    REQUIRE(cudaStreamBeginCapture(own.native(), cudaStreamCaptureModeThreadLocal) == cudaSuccess);
    CHECK_THROWS_AS(loop.repeat(wait), cuda_error);
    cudaGraph_t callers = nullptr;
    if (cudaStreamEndCapture(own.native(), &callers) == cudaSuccess) CHECK(cudaGraphDestroy(callers) == cudaSuccess);
    cudaGetLastError();

    loop.start(3);
    capture([&] { loop.repeat([] {}); }).launch();
    synchronize();
    CHECK(loop.count.item() == 3);
  }
}

}  // namespace test
