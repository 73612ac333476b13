// The GPU's planner under the host's sanitizers, over more and far larger layouts than could be run.
#include "support/arena.hpp"
#include "support/planner.hpp"

namespace test {
namespace {

/// Calls `statement` for random devices and extents. Its `place` gives a view with no memory behind it.
template <class T, int N, class Statement>
void plan_at_random(unsigned seed, const Statement& statement) {
  dice random(seed);
  for (int trial = 0; trial < 3000; ++trial) {
    planning_backend<>::gpu = {gpu_model::capabilities[random.below(std::ssize(gpu_model::capabilities))],
                               static_cast<int>(4 + random.below(145)), !random.one_in(8),
                               static_cast<int>(24 + 8 * random.below(14))};
    arena<T> memory(random, random.one_in(2));
    const auto place = [&](auto... extents) {
      const auto at = memory.place(std::array{index_t{extents}...});
      auto* first = reinterpret_cast<T*>((index_t{1} << 44) +
                                         at.offset * index_t{sizeof(T)});  // NOLINT(performance-no-int-to-ptr)
      return wrap_host(first, shape(at.extent), at.stride);
    };
    const auto broadcast = [&](index_t extent) { return random.one_in(3) ? 1 : extent; };
    detail::dry_run dry;
    const auto n = random.extents<N>(index_t{1} << (10 + random.below(26)), 1);
    INFO("trial " << trial << " of shape " << shape(n));
    statement(dry, place, broadcast, n);
    REQUIRE(!dry.plans.empty());
  }
}

TEST_CASE("the plans of maps keep their kernels' promises") {
  plan_at_random<bfloat16, 3>(1, [](auto& dry, auto place, auto broadcast, auto n) {
    auto x = +place(n[0], n[1], n[2]);
    auto e = x * x + x + place(broadcast(n[0]), broadcast(n[1]), broadcast(n[2])) + place(n[2]);
    plan_for_gpu(dry, outputs(place(n[0], n[1], n[2])), e);
  });
}

TEST_CASE("a few rows of a huge gather count in 32 bits if each of its coordinates can") {
  planning_backend<>::gpu = {gpu_model::capabilities[0], 132, true, 64};
  const auto fits_index32 = [](index_t rows) {
    constexpr index_t columns = 1 << 14;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto at = [](index_t address) { return reinterpret_cast<float*>(address); };
    const auto whole = wrap_host(at(index_t{1} << 44), shape{rows, columns});
    const auto part = pad(whole, 4, pad_mode::wrap)(slice(0, 512), slice(0, columns));
    detail::dry_run dry;
    plan_for_gpu(dry, outputs(wrap_host(at(index_t{1} << 40), part.shape())), part);
    return detail::is_specialised(dry.plans.at(0).kernel);
  };
  CHECK(fits_index32(1 << 10));
  CHECK(fits_index32(1 << 22));
  CHECK(!fits_index32(index_t{1} << 32));
}

TEST_CASE("the plans of stages keep their kernels' promises") {
  plan_at_random<float, 2>(2, [](auto& dry, auto place, auto broadcast, auto n) {
    auto centred = place(n[0], n[1]) - mean(place(broadcast(n[0]), broadcast(n[1])), axis<1>, keepdims);
    auto top = max(centred, axis<1>);
    auto scaled = centred / top(_, newaxis) * place(broadcast(n[1]));
    plan_for_gpu(dry, outputs(place(n[0], n[1]), place(n[0])), scaled, top);
  });
  plan_at_random<half, 3>(3, [](auto& dry, auto place, auto, auto n) {
    auto e = softmax(place(n[0], n[1], n[2]), axis<0, 2>);
    plan_for_gpu(dry, outputs(place(n[0], n[1], n[2])), e);
  });
}

/// Some floats with no memory behind them.
template <int N>
auto unreal(int number, shape<N> extents) {
  return wrap_host(reinterpret_cast<float*>(index_t{number} << 44), extents);  // NOLINT(performance-no-int-to-ptr)
}

detail::launch_plan plan_for_h100(const auto& e) {
  planning_backend<>::gpu = {};
  detail::dry_run dry;
  plan_for_gpu(dry, outputs(unreal(2, e.shape())), e);
  return dry.plans.at(0);
}

TEST_CASE("only a reduction of one short wave lets the next kernel start beside it") {
  const auto is_brief = [](index_t rows, index_t columns) {
    return plan_for_h100(sum(unreal(1, shape{rows, columns}), axis<1>)).team.brief;
  };
  CHECK(is_brief(1, 1 << 16));
  CHECK(is_brief(256, 256));
  CHECK(!is_brief(1, 1 << 28));
  CHECK(!is_brief(1 << 20, 256));
}

TEST_CASE("threads do not lie along a short axis that leads far away, nor in tiles that would be empty") {
  const auto points = unreal(1, shape{10'000, 1000, 3}), images = unreal(1, shape{1000, 100, 300});
  CHECK(plan_for_h100(sum(points, axis<1>)).crossed);
  CHECK(!plan_for_h100(sum(images, axis<1>)).crossed);
  CHECK(plan_for_h100(sum(points, axis<0, 2>)).outer_first);
  CHECK(!plan_for_h100(sum(images, axis<0, 2>)).outer_first);
  CHECK(plan_for_h100(matrix_transpose(unreal(1, shape{100'000, 5, 5}))).tiles.width == 0);
  CHECK(plan_for_h100(matrix_transpose(images)).tiles.width != 0);
}

TEST_CASE("a launch whose loops are all materialised lies along memory") {
  const auto x = unreal(1, shape{4096, 200, 300});
  const auto e = max(x - min(x, axis<2>, keepdims), axis<1, 2>);
  planning_backend<>::gpu = {};
  detail::dry_run dry;
  plan_for_gpu(dry, outputs(unreal(2, e.shape())), e);
  REQUIRE(dry.plans.size() == 2);
  CHECK(dry.plans[1].kernel == detail::inner_strided);
  CHECK(!dry.plans[1].crossed);
}

TEST_CASE("a result that is broadcast to a large output may take barriers, for which its kernels have code") {
  int barriers = 0;
  plan_at_random<float, 2>(9, [&](auto& dry, auto place, auto, auto n) {
    auto e = min(place(n[0], n[1]), axis<1>, keepdims);
    plan_for_gpu(dry, outputs(place(n[0], n[1])), e);
    for (const detail::launch_plan& plan : dry.plans) barriers += plan.team.how == detail::exchange::barrier ? 1 : 0;
  });
  CHECK(barriers > 0);
}

TEST_CASE("plans with wide states, and with results in another order, fit the GPU") {
  plan_at_random<float, 2>(5, [](auto& dry, auto place, auto, auto n) {
    auto x = place(n[0], n[1]);
    auto e = (x - mean(x, axis<0>)) / sqrt(var(x, axis<0>));
    plan_for_gpu(dry, outputs(place(n[0], n[1])), e);
  });
  plan_at_random<float, 3>(6, [](auto& dry, auto place, auto, auto n) {
    auto e = transpose(sum(place(n[0], n[1], n[2]), axis<1>));
    plan_for_gpu(dry, outputs(place(n[2], n[0])), e);
  });
}

TEST_CASE("the plans of sums along rows and down columns fit the GPU") {
  int in_rounds = 0;
  plan_at_random<double, 2>(8, [&](auto& dry, auto place, auto broadcast, auto n) {
    auto a = place(n[0], n[1]);
    auto rows = sum(a * place(broadcast(n[1])), axis<1>);
    auto columns = sum(a * place(broadcast(n[0]), 1), axis<0>);
    plan_for_gpu(dry, outputs(place(n[0]), place(n[1])), rows, columns);
    in_rounds += dry.plans[0].rounds.count != 0 ? 1 : 0;
  });
  CHECK(in_rounds > 50);
}

TEST_CASE("plans with an output that reads nothing fit the GPU") {
  plan_at_random<float, 1>(7, [](auto& dry, auto place, auto broadcast, auto n) {
    auto g = place(n[0]);
    auto step = place(n[0]) - g / max(g);
    auto zero = full<float>(0);
    plan_for_gpu(dry, outputs(place(n[0]), place(broadcast(n[0]))), step, zero);
  });
}

TEST_CASE("the plans of loops keep their kernels' promises") {
  plan_at_random<float, 3>(4, [](auto& dry, auto place, auto broadcast, auto n) {
    auto d = place(n[0], 1, n[2]) - place(n[1], broadcast(n[2]));
    auto e = min(sum(d * d, axis<2>), axis<1>);
    plan_for_gpu(dry, outputs(place(n[0])), e);
  });
}

}  // namespace
}  // namespace test
