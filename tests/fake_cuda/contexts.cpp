// Ingot leaves the caller's context current, and makes none on a device that the program does not use.
#include <ingot/runtime/context.hpp>
#include <optional>

#include "fake_cuda.hpp"
#include "runtime/support.hpp"

namespace test {
namespace {

template <class Action>
void on_fresh_thread(const Action& action) {
  std::thread(action).join();
}

}  // namespace

TEST_CASE("the double makes a context where the runtime does") {
  int device = 0;
  must(cudaGetDevice(&device));
  CHECK(!fake::has_context(0));
  must(cudaSetDevice(1));
  CHECK((!fake::has_context(0) && fake::has_context(1)));
  on_fresh_thread(cudaDeviceSynchronize);
  CHECK(fake::has_context(0));
}

TEST_CASE("guards and work on another device leave a green context current") {
  const bytes there = filled(1).to(1);
  const fake::green_context part(4);
  const void* green = fake::current_context();
  const stream s;
  CHECK(on(s, fake::current_context) == green);
  CHECK(fake::current_context() == green);
  for (const int device : {0, 1}) {
    static_cast<void>(device_guard(device));
    CHECK(fake::current_context() == green);
  }
  CHECK(holds(bytes(there), 1));
  CHECK(fake::current_context() == green);
}

TEST_CASE("arrays are ordered between the default streams of different contexts") {
  bytes x = filled(1);
  bytes dropped = filled(2);
  const bytes for_a_stream = filled(3);
  bytes y;
  {
    const fake::green_context part(4);
    drop(dropped);
    CHECK(on(stream(), [&] { return holds(for_a_stream, 3); }));
    y = x;
    {
      const fake::green_context other(4);
      on(cudaStreamLegacy, [&] { x = y; });
    }
    y = x;
  }
  fill(x, 4);
  CHECK(holds(y, 1));
}

TEST_CASE("Ingot keeps no stream of a context that the caller may destroy") {
  const raw_stream a;
  const raw_stream b;
  const auto free_after_two_streams_and_in_a_capture = [&] {
    const bytes x = on(a, [] { return filled(1); });
    CHECK(on(b, [&] { return holds(x, 1); }));
    on(a, [&] { raw_graph(a, [] { filled(2); }).launch(); });
  };
  {
    const fake::green_context part(4);
    free_after_two_streams_and_in_a_capture();
  }
  CHECK(fake::violations_of(free_after_two_streams_and_in_a_capture).empty());
}

TEST_CASE("a program that uses only device 1 gets no context on device 0") {
  std::optional<stream> owned;
  std::optional<raw_stream> borrowed;
  std::optional<event> mark;
  std::optional<graph> refill;
  bytes x;
  host_array<std::uint8_t, 1> staged;
  bool right = true;
  const std::function<void()> steps[] = {
      [&] {
        const device_guard second(1);
        owned.emplace(), borrowed.emplace(), mark.emplace();
        x = filled(1);
        refill = capture([&] { fill(x, 2); });
      },
      [&] { staged = pinned_with(3); },
      [&] { on(*owned, [&] { copy(x, staged); }); },
      [&] { right = right && on(*borrowed, [&] { return current_device() == 1 && holds(x, 3); }); },
      [&] { refill->launch(); },
      [&] { mark->record(*owned), mark->wait(*owned), mark->wait(*borrowed), mark->elapsed_ms(*mark); },
      [&] { owned->synchronize(); },
      [&] { right = right && holds(wrap_device(x.data(), shape{size}), 2); },
      [&] { on(*owned, [&] { copy(staged, x); }); },
      [&] { right = right && holds(staged, 2); },
      [&] { drop(staged), drop(x); },
      [&] { refill.reset(), mark.reset(), owned.reset(); },
      [&] { trim_memory(); },
  };
  for (const auto& step : steps) {
    INFO("step " << &step - steps);
    int afterwards = -1;
    on_fresh_thread([&] { step(), afterwards = current_device(); });
    REQUIRE(!fake::has_context(0));
    CHECK(afterwards == 0);
  }
  CHECK(right);
}

TEST_CASE("after a guard on a fresh thread, the caller's own calls go to the device from before it") {
  for (const bool chooses_inside : {false, true}) {
    bool on_first = false;
    int inside = -1, afterwards = -1;
    on_fresh_thread([&] {
      {
        const device_guard second(1);
        if (chooses_inside) cudaSetDevice(1);
        static_cast<void>(device_guard(0));
        cudaGetDevice(&inside);
      }
      cudaGetDevice(&afterwards);
      on_first = filled(1).device() == 0;
    });
    CHECK((on_first && inside == 1 && afterwards == 0));
  }
}

TEST_CASE("after a guard on a fresh thread, the application can still choose the device") {
  static_cast<void>(device_guard(1));
  must(cudaSetDevice(1));
  CHECK(filled(1).device() == 1);
  CHECK(!fake::has_context(0));
}

TEST_CASE("without the driver's own calls, guards and captures work through the runtime") {
  const fake::scoped_setup older({.has_driver_calls = false});
  const bytes x = filled(1).to(1);
  CHECK(current_device() == 0);
  bytes y = filled(0);
  const raw_stream s;
  on(s, [&] { raw_graph(s, [&] { drop(y); }).launch(); });
  CHECK(holds(x, 1));
  CHECK(cudaGetLastError() == cudaSuccess);
}

#if CUDART_VERSION >= 12040
TEST_CASE("a stream has the multiprocessors of its green context") {
  const stream whole;
  const fake::green_context part(4);
  const stream some;
  CHECK(detail::multiprocessors_of(whole.native(), 0) == fake::multiprocessors);
  CHECK(detail::multiprocessors_of(some.native(), 0) == 4);
  CHECK(detail::multiprocessors_of(cudaStreamLegacy, 0) == 4);
}
#endif

}  // namespace test
