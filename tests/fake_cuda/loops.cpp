// How loops are recorded: their memory, their nesting and their errors. Copies stand for the kernels.
#include <algorithm>

#include "fake_cuda.hpp"
#include "runtime/support.hpp"

namespace test {
namespace {

/// A loop of some rounds. It shifts a row of ones past its flag, which is the first byte.
class countdown {
 public:
  explicit countdown(index_t rounds) : rounds_(rounds) {}

  void wind() {
    fill(row_, 0);
    if (rounds_ > 0) fill(row_(slice(0, rounds_)), 1);
  }

  void tick() {
    const bytes before = row_;
    copy(row_(slice(0, -1)), before(slice(1, _)));
  }

  template <class Body>
  void loop(const Body& body) {
    const auto flag = detail::node_of(row_(0)).ref;
    const auto test = [&](cudaStream_t stream, cudaGraphConditionalHandle condition, bool goes_on) {
      void* byte = reinterpret_cast<void*>(condition);  // NOLINT(performance-no-int-to-ptr)
      must(cudaMemcpyAsync(byte, flag.data + (goes_on ? 0 : size - 1), 1, cudaMemcpyDefault, stream));
    };
    detail::record_loop({flag.owner.get(), flag.span(), false}, test, body);
  }

  template <class Body>
  void repeat(const Body& body) {
    wind();
    loop([&] { body(), tick(); });
  }

 private:
  index_t rounds_;
  bytes row_ = filled(0);
};

/// Counts in unary.
struct tally {
  bytes marks = filled(0);

  void add(const bytes& ones) {
    const bytes before = marks;
    copy(marks(slice(1, _)), before(slice(0, -1)));
    copy(marks(slice(0, 1)), ones(slice(0, 1)));
  }
  index_t count() const { return std::ranges::count(to_vector(marks), 1); }
};

}  // namespace

TEST_CASE("nested loops keep what came before them, and reuse their own temporaries") {
  countdown outer(3), inner(4), never(0);
  tally rounds;
  const std::size_t before = memory_info().in_use;
  const graph recorded = capture([&] {
    const bytes ones = filled(1);
    outer.repeat([&] { inner.repeat([&] { rounds.add(ones), static_cast<void>(filled(9)); }); });
    never.repeat([&] { rounds.add(ones); });
  });
  CHECK(memory_info().in_use - before == 2 * size);
  recorded.launch();
  CHECK(rounds.count() == 12);
  recorded.launch();
  CHECK(rounds.count() == 24);
  CHECK_THAT(message_of<device_error>([&] { static_cast<void>(capture([&] { recorded.launch(); })); }),
             ContainsSubstring("cannot put a graph with a while_loop inside another"));
}

TEST_CASE("a loop in the caller's own capture has real temporaries, which last as long as the graph") {
  const raw_stream s;
  const stream_guard use(s);
  countdown outer(3), inner(2);
  tally rounds;
  const std::size_t before = memory_info().in_use;
  {
    const raw_graph recorded(s, [&] {
      const bytes ones = filled(1);
      outer.repeat([&] { inner.repeat([&] { rounds.add(ones); }); });
    });
    CHECK(memory_info().in_use == before + size);
    recorded.launch();
    recorded.launch();
  }
  static_cast<void>(filled(9));
  CHECK(memory_info().in_use == before + size);  // The launches have yet to run.
  CHECK(rounds.count() == 12);
  static_cast<void>(filled(9));
  CHECK(memory_info().in_use == before);
}

TEST_CASE("a body that could not repeat is a clear error, and leaves nothing behind") {
  countdown clock(2);
  bytes x = filled(1);
  const auto refusal = [&](const std::function<void()>& statements) {
    return message_of<error>([&] { static_cast<void>(capture(statements)); });
  };
  const fake::census before = fake::alive();
  CHECK_THAT(refusal([&] { clock.loop([&] { fill(x, 2); }); }), ContainsSubstring("never writes to the flag"));
  CHECK_THAT(refusal([&] { clock.repeat(delay); }), ContainsSubstring("a host function"));
  CHECK_THAT(refusal([&] { clock.repeat([&] { holds(x, 1); }); }), ContainsSubstring("cannot wait"));
  CHECK(fake::alive().graphs == before.graphs);
  CHECK(holds(x, 1));
  CHECK_THAT(refusal([&] { clock.repeat([&] { fill(x, 2), x = filled(3, 7); }); }), ContainsSubstring("other memory"));

  const fake::scoped_setup old({.driver_version = 12020});
  CHECK_THAT(refusal([&] { clock.repeat([] {}); }), ContainsSubstring("CUDA 12.4"));
}

TEST_CASE("a loop whose body threw ends after one round") {
  countdown clock(5);
  tally rounds;
  const bytes ones = filled(1);
  const graph recorded = capture([&] {
    const auto fails = [&] {
      rounds.add(ones);
      throw std::logic_error("stop");
    };
    CHECK_THROWS_AS(clock.repeat(fails), std::logic_error);
  });
  recorded.launch();
  CHECK(rounds.count() == 1);
}

}  // namespace test
