// Streams cannot race on an array, and independent work does not wait.
#include <optional>

#include "support.hpp"

namespace test {

TEST_CASE("a read waits for a write on another stream") {
  const stream a;
  const stream b;
  const bytes one = filled(1);
  bytes x = filled(0);
  on(a, [&] { delay(), x = one; });
  CHECK(on(b, [&] { return holds(x, 1); }));
  on(a, [&] { delay(), fill(x, 2); });
  CHECK(holds(x, 2));
}

TEST_CASE("a write waits for the reads on every other stream") {
  const stream readers[2];
  bytes x = filled(1);
  bytes seen[2] = {bytes(size), bytes(size)};
  on(readers[0], [&] { delay(), seen[0] = x; });
  on(readers[1], [&] { delay(), copy_by_hand(seen[1], x); });
  fill(x, 2);
  CHECK(holds(seen[0], 1));
  CHECK(holds(seen[1], 1));
  CHECK(holds(x, 2));
}

TEST_CASE("memory is reused only after its use on another stream") {
  const stream a;
  const stream b;
  const stream_guard use(a);
  bytes seen(size);
  {
    const bytes x = filled(1);
    on(b, [&] { delay(), seen = x; });
  }
  const bytes next = filled(7);
  CHECK(holds(seen, 1));
  CHECK(holds(next, 7));
}

TEST_CASE("an array may outlive the streams that used it") {
  bytes x;
  bytes y;
  on(stream(), [&] { delay(), x = filled(1); });
  on(raw_stream(), [&] { delay(), y = x, fill(x, 2); });
  const stream later;
  const stream_guard use(later);
  CHECK(holds(y, 1));
  CHECK(holds(x, 2));
}

TEST_CASE("an order survives many later statements and many ranges") {
  const stream lanes[3];
  const index_t pieces = 256;
  const auto piece = [&](index_t k) { return slice(k * (size / pieces), (k + 1) * (size / pieces)); };
  const bytes one = filled(1);
  bytes x = filled(0);
  bytes y = filled(0);
  for (const stream& lane : lanes) on(lane, delay);
  for (index_t k = 0; k < pieces; ++k) on(lanes[k % 2], [&] { copy(x(piece(k)), one(piece(k))); });
  for (index_t k = 0; k < pieces; ++k) on(lanes[2], [&] { copy(y(piece(k)), x(piece(k))); });
  CHECK(holds(y, 1));
}

TEST_CASE("reads, disjoint ranges, earlier writes and freed memory do not hold up another stream", "[async]") {
  const stream a;
  const stream b;
  const slice left(0, size / 2);
  const slice right(size / 2, _);
  const bytes one = filled(1);
  bytes x = filled(0);
  bytes early = filled(0);
  auto seen = pinned_with(0);
  synchronize();

  const stream_guard use_a(a);
  early = one;
  const roadblock stop;
  copy(x(left), one(left));
  static_cast<void>(bytes(one));

  const stream_guard use_b(b);
  copy(x(right), one(right));
  copy(seen(left), x(right));
  copy(seen(right), bytes(early)(right));
  CHECK(holds(seen, 1));
  CHECK(stop.stands());
}

TEST_CASE("a temporary host array that is destroyed at once still arrives") {
  const stream s;
  const stream_guard use(s);
  delay();
  const bytes from_pageable = to_device(std::vector<std::uint8_t>(size, 1));
  const std::vector<std::uint8_t> next_pageable(size, 9);
  delay();
  const bytes from_pinned = to_device(pinned_with(2));
  const auto next_pinned = pinned_with(9);
  CHECK(holds(from_pageable, 1));
  CHECK(holds(from_pinned, 2));
}

TEST_CASE("copies with pinned memory do not wait, and neither does destroying it", "[async]") {
  bytes x = filled(0);
  auto in = pinned_with(1);
  auto out = pinned_with(0);
  {
    const roadblock stop;
    copy(x, in);
    copy(out, x);
    CHECK(std::as_const(in).at(0) == 1);
    drop(in);
    CHECK(stop.stands());
  }
  CHECK(holds(out, 1));
}

TEST_CASE("host access to pinned memory waits for a conflicting copy, and for nothing after it", "[async]") {
  bytes x = filled(1);
  auto h = pinned_with(0);
  delay();
  copy(h, x);
  CHECK(h.at(-1) == 1);

  delay();
  copy(x, h);
  const roadblock stop;
  h.at(-1) = 2;
  CHECK(stop.stands());
  CHECK(h.at(-1) == 2);
}

TEST_CASE("stream guards nest, and restore the stream when unwinding or ended out of order") {
  const stream a;
  const stream b;
  std::optional<stream_guard> outer(std::in_place, a);
  CHECK_THROWS_AS(on(b, [] { static_cast<void>(bytes(-1)); }), shape_error);
  CHECK(current_stream().native() == a.native());
  CHECK(on(nullptr, [] { return current_stream().native(); }) == cudaStreamLegacy);
  {
    const stream_guard inner(b);
    outer.reset();
    CHECK(current_stream().native() == b.native());
  }
  CHECK(current_stream().native() == cudaStreamLegacy);
}

TEST_CASE("a stream that was moved from says so") {
  stream a;
  const stream b = std::move(a);
  CHECK_THROWS_AS(a.synchronize(), value_error);  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("events order wrapped memory and measure time") {
  const stream a;
  const stream b;
  bytes owner = filled(0);
  const auto wrapped = wrap_device(owner.data(), shape{size});
  synchronize();
  event start;
  event stop;
  on(a, [&] { start.record(), delay(), fill(wrapped, 1), stop.record(); });
  stop.wait(b);
  CHECK(on(b, [&] { return holds(wrapped, 1); }));
  CHECK(elapsed_ms(start, stop) > 0);
}

TEST_CASE("an event moves with its mark") {
  event first;
  first.record();
  cudaEvent_t marked = first.native();
  event second(std::move(first));
  event third;
  third = std::move(second);
  CHECK(third.native() == marked);
  CHECK(second.native() == nullptr);  // NOLINT(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  third.synchronize();
}

}  // namespace test
