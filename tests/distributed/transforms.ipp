// Fourier transforms of distributed arrays. Host arrays have none, so there the ranks' rows take sums by the
// definition.
#include <ingot/complex.hpp>
#include <numbers>
#ifdef __CUDACC__
#include <ingot/fft.hpp>
#endif

#include "ranks.hpp"

namespace test {
namespace {

using number = complex<double>;

template <class T>
array<T, 3> some_signal(const shape<3>& extents) {
  dice random(12);
  std::vector<T> all(static_cast<std::size_t>(extents.elements()));
  for (T& x : all) {
    x = static_cast<double>(random.between(-9, 9));
    if constexpr (std::is_same_v<T, number>) x.imag(static_cast<double>(random.between(-9, 9)));
  }
  return array<T, 3>::from(all, extents);
}

/// Calls `transform` on a distributed array and on a plain one, some with fewer rows or columns than ranks.
template <class T, class Transform>
void compare_transforms(const Transform& transform) {
  for (const shape<3> extents : {shape{2, 3, 2}, shape{9, 8, 3}}) {
    const array<T, 3> all = some_signal<T>(extents);
    shared<T, 3> u(world(), extents);
    u = all;
    const auto got = transform(u);
    const auto wanted = transform(all);
    INFO(detail::text(extents, ", rank ", world().rank()));
    CHECK(got.shape() == wanted.shape());
    const auto own = to_vector(got.local()), same = to_vector(wanted(world().local_slice(wanted.extent(0))));
    CHECK(std::ranges::equal(own, same, [](number a, number b) { return cuda::std::abs(a - b) < 1e-9; }));
  }
}

#ifndef __CUDACC__
using detail::fourier::direction;

/// Along one axis, of which it takes no more than a signal of some length has.
array<number, 3> by_definition(const array<number, 3>& in, int along, index_t length, direction way) {
  const bool back = way == direction::inverse || way == direction::to_real;
  shape<3> extents = in.shape();
  const index_t terms = std::min(extents[along], way == direction::to_real ? length / 2 + 1 : length);
  extents[along] = way == direction::from_real ? length / 2 + 1 : length;
  array<number, 3> out(extents);
  for (index_t k = 0; k < out.size(); ++k) {
    index_t at[] = {k / extents[2] / extents[1], k / extents[2] % extents[1], k % extents[2]};
    const double turn =
        (back ? 2 : -2) * std::numbers::pi * static_cast<double>(at[along]) / static_cast<double>(length);
    number sum = 0;
    for (index_t& j = at[along] = 0; j < terms; ++j) {
      const double weight = way == direction::to_real && j != 0 && 2 * j != length ? 2 : 1;
      sum += in.at(at[0], at[1], at[2]) * cuda::std::polar(weight, turn * static_cast<double>(j));
    }
    out.data()[k] = (way == direction::to_real ? number(sum.real()) : sum) / static_cast<double>(back ? length : 1);
  }
  return out;
}

struct plain_transform {
  template <direction Way, unsigned Axes, int Last, class Rows>
  auto run(const Rows& rows, const shape<3>& signal) const {
    constexpr bool back = Way == direction::inverse || Way == direction::to_real;
    array<number, 3> values(rows);
    if (!back) values = by_definition(values, Last, signal[Last], Way);
    for (int a = 0; a < 3; ++a) {
      if (a != Last && detail::has_bit(Axes, a))
        values = by_definition(values, a, signal[a], back ? direction::inverse : direction::forward);
    }
    if (back) values = by_definition(values, Last, signal[Last], Way);
    if constexpr (Way == direction::to_real) {
      return array<double, 3>(real(values));
    } else {
      return values;
    }
  }
};

/// The signal is longer than the operand by `more` along the `Axes`.
template <direction Way, unsigned Axes, int Last>
void compare_way(index_t more) {
  compare_transforms<std::conditional_t<Way == direction::from_real, double, number>>([&]<class A>(const A& u) {
    shape<3> signal = u.shape();
    for (int a = 0; a < 3; ++a) signal[a] += detail::has_bit(Axes, a) ? more : 0;
    if constexpr (detail::stored<A>) {
      return plain_transform{}.run<Way, Axes, Last>(u(_), signal);
    } else {
      return detail::fourier::transform_across<Way, Axes, Last, plain_transform>::run("transform", u, signal, {});
    }
  });
}
#endif

}  // namespace

#ifdef __CUDACC__
TEST_CASE("transforms give the plain array's values") {
  compare_transforms<number>([](const auto& u) { return fftn(u); });
  compare_transforms<number>([](const auto& u) { return ifftn(2 * u, axis<2, 0>); });
  compare_transforms<number>([](const auto& u) { return fft(u, 5, axis<0>); });
  compare_transforms<double>([](const auto& u) { return rfft(u); });
  compare_transforms<double>([](const auto& u) { return rfftn(u); });
  compare_transforms<double>([](const auto& u) { return rfftn(u, axis<1, 0>); });
  compare_transforms<number>([](const auto& u) { return irfftn(u, {7, 4, 5}); });
  compare_transforms<number>([](const auto& u) { return irfftn(u, axis<1, 0>); });
  compare_transforms<double>([](const auto& u) { return irfftn(rfftn(u), u.shape()); });
}
#else
TEST_CASE("transforms give the plain array's values") {
  compare_way<direction::forward, 0b111, 2>(0);
  compare_way<direction::inverse, 0b001, 0>(-1);
  compare_way<direction::from_real, 0b110, 2>(0);
  compare_way<direction::from_real, 0b111, 1>(2);
  compare_way<direction::from_real, 0b011, 0>(0);
  compare_way<direction::to_real, 0b111, 1>(-1);
  compare_way<direction::to_real, 0b101, 0>(3);
}

TEST_CASE("a transform moves each element at most twice, and none unless it is along the split axis") {
  const index_t ranks = world().size();
  shared<number, 3> u(world(), ranks, 2 * ranks, 3);
  u = some_signal<number>(u.shape());
  using detail::fourier::transform_across;
  CHECK(traffic_of([&] {
          transform_across<direction::forward, 0b111, 2, plain_transform>::run("", u, u.shape(), {});
        }) == traffic{2 * ranks * (ranks - 1), 2 * ranks * (ranks - 1) * 6 * 16});
  CHECK(bytes_moved(
            [&] { transform_across<direction::forward, 0b110, 2, plain_transform>::run("", u, u.shape(), {}); }) == 0);
}
#endif

}  // namespace test
