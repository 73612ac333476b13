// Arrays that are made and die inside the caller's own capture, when that capture has several streams.
#include <algorithm>
#include <functional>
#include <ingot/runtime/driver.hpp>
#include <memory>
#include <optional>

#include "support.hpp"

namespace test {
namespace {

/// A capture on `trunk` with a fork to `side`, which must carry `x` to `y`.
struct forked_capture {
  raw_stream trunk;
  raw_stream side;
  bytes x = filled(0);
  bytes y = filled(0);

  void check(const std::function<void()>& statements) {
    const std::size_t before = memory_info().in_use;
    synchronize();
    const raw_graph own(trunk, [&] { follow(side, trunk), statements(); });
    CHECK(memory_info().in_use == before);
    for (const int value : {1, 2, 3}) {
      fill(x, value);
      synchronize();
      own.launch();
      synchronize();
      CHECK(holds(y, value));
    }
    CHECK(cudaGetLastError() == cudaSuccess);
  }

  bytes made_on_side() const {
    return on(side, [&] { return delay(), bytes(x); });
  }
  void join() const { follow(trunk, side); }
};

}  // namespace

TEST_CASE_METHOD(forked_capture, "an array of a fork dies after the join") {
  check([&] {
    const stream_guard use(trunk);
    const bytes made = made_on_side();
    join();
    y = made;
  });
}

TEST_CASE_METHOD(forked_capture, "an array of a fork on one of Ingot's streams dies after the join") {
  for (const bool stream_dies_first : {false, true}) {
    std::optional<stream> owned(std::in_place);
    check([&] {
      const stream_guard use(trunk);
      follow(owned->native(), trunk);
      const bytes made = on(*owned, [&] { return bytes(x); });
      follow(trunk, owned->native());
      if (stream_dies_first) owned.reset();
      y = made;
    });
  }
}

TEST_CASE_METHOD(forked_capture, "an array of a fork dies after the join, with the fork still current") {
  check([&] {
    const stream_guard use(side);
    const bytes made = x;
    y = made;
    join();
  });
}

TEST_CASE_METHOD(forked_capture, "an array of a fork dies before the join, with the trunk current") {
  check([&] {
    const stream_guard use(trunk);
    on(side, [&] {
      bytes made = made_on_side();
      y = made;
      return made;
    });
    join();
  });
}

TEST_CASE_METHOD(forked_capture, "an array of the trunk dies while a fork still reads it") {
  check([&] {
    const stream_guard use(trunk);
    bytes made = x;
    follow(side, trunk);
    on(side, [&] { delay(), y = made; });
    drop(made);
    const bytes next = filled(7);
    join();
  });
}

TEST_CASE_METHOD(forked_capture, "an array of a capture dies when no guard is left") {
  check([&] {
    const bytes made = made_on_side();
    join();
    on(trunk, [&] { y = made; });
  });
}

TEST_CASE_METHOD(forked_capture, "the caller's own work on an array of a fork comes before its free") {
  for (const bool guarded : {false, true}) {
    std::uint8_t* to = y.data();
    check([&] {
      std::optional<stream_guard> use;
      if (guarded) use.emplace(trunk);
      const bytes made = made_on_side();
      const std::uint8_t* from = guarded ? on(side, [&] { return made.data(); }) : made.data();
      join();
      must(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, trunk));
    });
  }
}

TEST_CASE("two captures of the caller's may be open at once") {
  forked_capture first;
  const raw_stream other;
  bytes z = filled(0);
  std::unique_ptr<raw_graph> second;
  first.check([&] {
    const stream_guard use(first.trunk);
    const bytes made = first.made_on_side();
    const detail::outside_capture may_instantiate;
    second = std::make_unique<raw_graph>(other, [&] { on(other, [&] { copy(z, filled(9)); }); });
    first.join();
    first.y = made;
  });
  second->launch();
  second->launch();
  synchronize();
  CHECK(holds(z, 9));
}

#ifndef INGOT_FAKE_CUDA  // The double never uses an address twice.
TEST_CASE_METHOD(forked_capture, "temporaries that follow each other in the caller's capture share their memory") {
  std::vector<const void*> addresses;
  check([&] {
    for (int k = 0; k < 10; ++k) {
      const stream_guard use(side);
      const bytes made = x;
      addresses.push_back(made.data());
      y = made;
    }
    join();
  });
  CHECK(std::ranges::count(addresses, addresses.front()) == 10);
}
#endif

}  // namespace test
