// Streams, graphs and transfers with kernels in them. The cases share a few statements, to keep the build short.
#include <numeric>

#include "support.hpp"

namespace test {
namespace {

using vector = device_array<float, 1>;
using scalar = device_array<float, 0>;

constexpr auto count = static_cast<float>(size);

vector constant(float value) { return vector::from(floats(size, value)); }
void set(vector& x, float value) { x = value; }
void assign_dot(scalar& out, const vector& a, const vector& b) { out = sum(a * b); }

/// A map, a reduction, a reduction with a grid barrier, and a statement that needs a temporary.
struct mixed_work {
  vector a = constant(0);
  vector b = constant(2);
  vector share = constant(0);
  scalar out;

  void operator()() {
    set(b, 2);
    assign_dot(out, a, b);
    share = a / sum(a);
    assign(share, share(slice(_, _, -1)));
  }

  template <class Graph>
  void check_replays(const Graph& recorded) {
    for (const float value : {1.0F, 4.0F}) {
      set(a, value);
      set(b, -1);
      set(share, -1);
      recorded.launch();
      CHECK(out.item() == 2 * value * count);
      CHECK((to_vector(share) == floats(size, 1 / count)));
    }
  }
};

}  // namespace

TEST_CASE("reductions and temporaries are captured with no warm-up") {
  mixed_work work;
  const graph recorded = capture(work);
  work.check_replays(recorded);
  work.check_replays(capture([&] { set(work.b, 5), recorded.launch(), set(work.b, 6); }));
}

TEST_CASE("reductions and temporaries work in the caller's own capture") {
  const raw_stream s;
  const stream_guard use(s);
  mixed_work work;
  work.check_replays(raw_graph(s, [&] { work(); }));
}

TEST_CASE("item of an expression inside a capture is a clear error") {
  const vector a = constant(1);
  const auto total = [&] { return sum(a * a).item(); };
  CHECK_THAT(message_of<device_error>([&] { static_cast<void>(capture(total)); }), ContainsSubstring("item"));
  CHECK(total() == count);
}

TEST_CASE("kernels whose launches overlap each see all of the one before") {
  for (const index_t rows : {1, 300, 20000}) {
    auto a = device_array<float, 2>::from(floats(static_cast<std::size_t>(rows) * 256), rows, 256), b = a;
    const auto rounds = [&] {
      for (int k = 0; k < 10; ++k) {
        b = flip(a) + 1;
        a = b - min(flip(b), axis<1>, keepdims) + b;
      }
    };
    const graph recorded = capture(rounds);
    // In batches, since racecheck holds hundreds of megabytes for each large launch until the next wait.
    for (int batch = 0; batch < 10; ++batch) {
      rounds();
      recorded.launch();
      synchronize();
    }
    CHECK((to_vector(a) == floats(static_cast<std::size_t>(a.size()), 200)));
  }
}

TEST_CASE("a sum on another stream sees an array that has been dropped") {
  const stream a;
  const stream b;
  const stream_guard use(a);
  scalar out;
  {
    const vector x = constant(1);
    on(b, [&] { delay(), assign_dot(out, x, x); });
  }
  vector next(size);
  set(next, 7);
  CHECK(out.item() == count);
}

TEST_CASE("reductions on different streams do not share scratch memory") {
  const stream streams[4];
  const vector one = constant(1);
  const vector factors[4] = {constant(1), constant(2), constant(4), constant(8)};
  scalar out[64];
  for (int k = 0; k < 64; ++k) on(streams[k % 4], [&] { assign_dot(out[k], one, factors[k % 4]); });
  for (int k = 0; k < 64; ++k) CHECK(out[k].item() == count * static_cast<float>(1 << k % 4));
}

TEST_CASE("a reduction gives the same on each device, and refuses operands from two") {
  if (device_count() < 2) SKIP("needs two GPUs");
  const vector here = constant(1);
  const vector there = here.to(1);
  scalar out;
  scalar out_there = out.to(1);
  assign_dot(out, here, here);
  assign_dot(out_there, there, there);
  CHECK(out.item() == count);
  CHECK(out_there.item() == count);
  CHECK_THROWS_AS(assign_dot(out, here, there), device_error);
}

TEST_CASE("copy moves strided views between pageable, pinned and device memory") {
  const auto route = [](auto&& from, auto&& to) {
    copy(from, host_array<float, 2>::from({{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}}));
    copy(to, host_array<float, 2>::from({{-1}}));
    delay();
    copy(transpose(to(slice(0, 2), slice(1, _))), from(slice(_, _, -1), slice(_, _, 2)));
    CHECK(to_vector(to) == floats{-1, 8, 4, 0, -1, 10, 6, 2, -1, -1, -1, -1});
    copy(to(slice(2, _)), from(slice(1, 2), slice(_, _, -1)));
    copy(to(slice(0, 1), slice(_, _, -1)), from(slice(0, 1)));
    CHECK(to_vector(to) == floats{3, 2, 1, 0, -1, 10, 6, 2, 7, 6, 5, 4});
  };
  const auto on_gpu = [](int device) { return host_array<float, 2>(3, 4).to(device); };
  for (const bool locked : {false, true}) {
    const auto on_host = [&] { return locked ? pinned<float>(3, 4) : host_array<float, 2>(3, 4); };
    route(on_host(), on_gpu(0));
    route(on_gpu(0), on_host());
  }
  route(on_gpu(0), on_gpu(0));
  route(on_gpu(0), on_gpu(device_count() - 1));
}

TEST_CASE("strided copies with pinned memory wait for nothing, so a graph can hold them") {
  auto in = pinned<float>(2, 3);
  auto out = pinned<float>(2, 3);
  device_array<float, 2> middle(3, 2);
  const graph there_and_back = capture([&] {
    copy(middle, transpose(in));
    copy(transpose(out), middle(slice(_, _, -1)));
  });
  std::iota(in.data(), in.data() + 6, 0.0F);
  delay();
  there_and_back.launch();
  CHECK(to_vector(out) == floats{2, 1, 0, 5, 4, 3});
}

}  // namespace test
