#include <ingot/fft.hpp>
#include <numbers>
#include <thread>

#include "linalg/reference.hpp"

namespace test {
namespace {

using single = complex<float>;

/// Row-major values, with the definitions of the transforms along one axis.
struct signal {
  longs extents;
  numbers all;

  index_t extent(int axis_number) const { return extents[static_cast<std::size_t>(axis_number)]; }

  /// Each line along an axis, made anew with `length` entries by `entry(line, k)`.
  template <class Entry>
  signal along(int axis_number, index_t length, const Entry& entry) const {
    index_t outer = 1;
    index_t inner = 1;
    for (int a = 0; a < std::ssize(extents); ++a) {
      if (a != axis_number) (a < axis_number ? outer : inner) *= extent(a);
    }
    const index_t n = extent(axis_number);
    signal out{extents, numbers(static_cast<std::size_t>(outer * length * inner))};
    out.extents[static_cast<std::size_t>(axis_number)] = length;
    for (index_t at = 0; at < outer * inner; ++at) {
      numbers line;
      for (index_t k = 0; k < n; ++k) line.push_back(all.data()[(at / inner * n + k) * inner + at % inner]);
      for (index_t k = 0; k < length; ++k)
        out.all.data()[(at / inner * length + k) * inner + at % inner] = entry(line, k);
    }
    return out;
  }

  signal resized(int a, index_t n) const {
    return along(a, n, [](const numbers& line, index_t k) { return k < std::ssize(line) ? line.data()[k] : 0; });
  }

  signal dft(int a, bool inverse = false) const {
    const auto n = static_cast<double>(extent(a));
    return along(a, extent(a), [&](const numbers& line, index_t k) {
      number sum = 0;
      for (index_t t = 0; t < extent(a); ++t)
        sum += line.data()[t] * std::polar(1.0, (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(k * t) / n);
      return inverse ? sum / n : sum;
    });
  }
  signal idft(int a) const { return dft(a, true); }
  signal rdft(int a) const { return dft(a).resized(a, extent(a) / 2 + 1); }

  signal irdft(int a, index_t n) const {
    const auto mirrored = [&](const numbers& line, index_t k) {
      return k <= n / 2 ? line.data()[k] : std::conj(line.data()[n - k]);
    };
    signal out = resized(a, n / 2 + 1).along(a, n, mirrored).idft(a);
    for (number& z : out.all) z = z.real();
    return out;
  }
};

signal signal_of(const stack& a) { return {{a.count, a.rows, a.columns}, a.all}; }

template <class T, int N>
std::string differs(const device_array<T, N>& got, const signal& expected) {
  const shape<N> extents = got.shape();
  if (longs(extents.begin(), extents.end()) != expected.extents) return "the shape is " + extents.str();
  return difference(numbers_of(got), expected.all, tolerance<T>);
}
#define CHECK_SIGNAL(...) CHECK(differs(__VA_ARGS__) == std::string())

// Even, odd and prime lengths, and axes of extent 1.
constexpr shape<3> sizes[] = {{4, 6, 8}, {3, 5, 7}, {2, 3, 131}, {1, 1, 16}, {5, 1, 2}, {2, 4, 1}};

TEST_CASE("complex transforms take any axes in any layout") {
  for (const shape<3>& size : sizes) {
    const stack a = random_stack<single>(size[0], size[1], size[2]);
    const signal x = signal_of(a);
    for (const layout how : all_layouts) {
      INFO(size.str() << ", layout " << static_cast<int>(how));
      const auto v = laid_out<single>(a, how);
      CHECK_SIGNAL(fft(v), x.dft(2));
      CHECK_SIGNAL(fft(v, axis<0>), x.dft(0));
      CHECK_SIGNAL(fft(v, axis<1>), x.dft(1));
      CHECK_SIGNAL(ifft(v), x.idft(2));
      CHECK_SIGNAL(ifft(v, axis<1>), x.idft(1));
      CHECK_SIGNAL(fftn(v, axis<1, 0>), x.dft(0).dft(1));
      CHECK_SIGNAL(fftn(v, axis<-2, -1>), x.dft(1).dft(2));
      CHECK_SIGNAL(ifftn(v, axis<0, 2>), x.idft(0).idft(2));
      CHECK_SIGNAL(fftn(v), x.dft(0).dft(1).dft(2));
    }
  }
}

TEMPLATE_TEST_CASE("real transforms halve the last axis named", "", float, double) {
  for (const shape<3>& size : sizes) {
    const stack a = random_stack<TestType>(size[0], size[1], size[2]);
    const signal x = signal_of(a);
    for (const layout how : all_layouts) {
      INFO(size.str() << ", layout " << static_cast<int>(how));
      const auto v = laid_out<TestType>(a, how);
      CHECK_SIGNAL(rfft(v), x.rdft(2));
      CHECK_SIGNAL(rfft(v, axis<0>), x.rdft(0));
      CHECK_SIGNAL(rfft(v, axis<1>), x.rdft(1));
      CHECK_SIGNAL(rfftn(v, axis<0, 1>), x.rdft(1).dft(0));
      CHECK_SIGNAL(rfftn(v, axis<2, 0>), x.rdft(0).dft(2));
      CHECK_SIGNAL(rfftn(v), x.rdft(2).dft(1).dft(0));
      CHECK_SIGNAL(irfftn(rfftn(v), size), x);
    }
  }
}

TEST_CASE("inverse real transforms drop what no real signal has, and leave their operand alone") {
  for (const shape<3>& size : {shape{4, 6, 5}, shape{3, 5, 2}}) {
    INFO(size.str());
    const stack a = random_stack<single>(size[0], size[1], size[2]);
    const signal x = signal_of(a);
    const auto z = uploaded<single>(a.all, size);
    const index_t n = 2 * (size[2] - 1);
    CHECK_SIGNAL(irfft(z), x.irdft(2, n));
    CHECK_SIGNAL(irfft(z, n + 1), x.irdft(2, n + 1));
    CHECK_SIGNAL(irfft(z, 1), x.irdft(2, 1));
    CHECK_SIGNAL(irfft(z, 12, axis<0>), x.irdft(0, 12));
    CHECK_SIGNAL(irfft(z, 4, axis<1>), x.irdft(1, 4));
    CHECK_SIGNAL(irfftn(z, axis<1, 2>), x.idft(1).irdft(2, n));
    CHECK_SIGNAL(irfftn(z, {4, 6}, axis<0, 1>), x.resized(0, 4).idft(0).irdft(1, 6));
    CHECK_SIGNAL(irfftn(z, {3, 5}, axis<2, 0>), x.resized(2, 3).idft(2).irdft(0, 5));
    CHECK_SIGNAL(irfftn(z), x.idft(0).idft(1).irdft(2, n));
    CHECK(numbers_of(z) == a.all);
  }
}

TEST_CASE("forward transforms leave their operand alone, and read overlapping windows") {
  const stack a = random_stack<float>(4, 6, 8);
  const auto x = uploaded<float>(a.all, a.extents());
  CHECK(rfftn(x, axis<0, 1>).shape() == shape{4, 4, 8});
  CHECK(rfftn(x).shape() == shape{4, 6, 5});
  CHECK(numbers_of(x) == a.all);
  for (const index_t hop : {1, 2, 3}) {
    INFO("a hop of " << hop);
    const auto windows = sliding_window_view(x(slice(0, 1), 0), {4}, axis<1>)(_, slice(_, _, hop));
    const stack cut =
        tabulated(windows.shape(), [&](index_t, index_t i, index_t j) { return a.at(0, 0, i * hop + j); });
    CHECK_SIGNAL(rfft(windows), signal_of(cut).rdft(2));
  }
}

TEST_CASE("transforms take more axes than one call of cuFFT") {
  const signal x{{2, 3, 2, 4, 5}, random_numbers<single>(240)};
  const auto z = uploaded<single>(x.all, shape{2, 3, 2, 4, 5});
  CHECK_SIGNAL(fftn(z), x.dft(0).dft(1).dft(2).dft(3).dft(4));
  CHECK_SIGNAL(fftn(z, axis<0, 1, 3, 4>), x.dft(0).dft(1).dft(3).dft(4));
  CHECK_SIGNAL(irfftn(z), x.idft(0).idft(1).idft(2).idft(3).irdft(4, 8));
}

TEST_CASE("lengths cut or pad, and expressions of integers are transformed in double") {
  const stack a = random_stack<single>(3, 4, 5);
  const signal x = signal_of(a);
  const auto v = laid_out<single>(a);
  CHECK_SIGNAL(fft(v, 3), x.resized(2, 3).dft(2));
  CHECK_SIGNAL(ifft(v, 7, axis<1>), x.resized(1, 7).idft(1));
  CHECK_SIGNAL(fftn(v, {6, 2}, axis<2, 0>), x.resized(2, 6).resized(0, 2).dft(0).dft(2));
  const device_array<complex<double>, 1> z = fft(arange<int>(1, 6), 4);
  CHECK_NUMBERS(double, numbers_of(z), {10, {-2, 2}, -2, {-2, -2}});
}

TEST_CASE("transforms take empty batches and NaN, and refuse empty signals") {
  const auto none = laid_out<single>({2, 0, 4});
  CHECK(fft(none).shape() == shape{2, 0, 4});
  CHECK(irfft(none).shape() == shape{2, 0, 6});
  CHECK(numbers_of(fft(none, 3, axis<1>)) == numbers(24));
  CHECK(message_of<value_error>([&] { static_cast<void>(fft(none, axis<1>)); }) ==
        "fft: the length along axis 1 is 0, but must be at least 1");
  CHECK_THROWS_AS(ifft(none, -2), value_error);
  CHECK_THROWS_AS(irfft(laid_out<single>({1, 1, 1})), value_error);
  const numbers spoilt = numbers_of(fft(laid_out<single>({1, 2, 2, {not_a_number, 1, 2, 1}})));
  CHECK(std::isnan(spoilt[1].real()));
  CHECK_NUMBERS(float, {spoilt[2], spoilt[3]}, {3, 1});
}

#ifdef __CUDACC__
TEST_CASE("transforms run in a graph with no warm-up, even after their plans would have been dropped") {
  const stack a = random_stack<single>(2, 3, 140);
  const auto v = laid_out<single>(a);
  device_array<single, 3> z;
  const graph steps = capture([&] { z = ifft(fft(v), axis<0>); });
  for (index_t n = 1; n <= detail::fourier::plan_cache::most_plans + 2; ++n)
    REQUIRE(fft(v(_, _, slice(0, n))).size() == 6 * n);
  steps.launch();
  CHECK_SIGNAL(z, signal_of(a).dft(2).idft(0));
  CHECK_SIGNAL(fft(v(_, _, slice(0, 2))), signal_of(a).resized(2, 2).dft(2));
}

TEST_CASE("a length that cuFFT cannot plan in a capture is refused there, until it has run once") {
  const stack a = random_stack<single>(2, 3, 151);
  const auto v = laid_out<single>(a);
  device_array<single, 3> z;
  CHECK(message_of<device_error>([&] {
          static_cast<void>(capture([&] { z = fft(v); }));
        }).ends_with("run the same transform once before it"));
  CHECK_SIGNAL(fft(v), signal_of(a).dft(2));
  device_array<single, 3> again;
  capture([&] { again = fft(v); }).launch();
  CHECK_SIGNAL(again, signal_of(a).dft(2));
}

TEST_CASE("that refusal leaves a loop's capture usable") {
  const stack a = random_stack<float>(1, 2, 262);
  const auto v = laid_out<float>(a);
  auto again = device_array<bool, 0>::from(std::array{true}, shape<0>{});
  device_array<single, 3> z(1, 2, 131);
  const graph loop = capture([&] {
    while_loop(again, [&] {
      CHECK_THROWS_AS(rfft(v), device_error);
      copy(z, rfft(v(_, _, slice(0, 260))));
      again = false;
    });
  });
  trim_memory();
  loop.launch();
  CHECK_SIGNAL(z, signal_of(a).resized(2, 260).rdft(2));
}

TEST_CASE("another thread that makes and drops plans spoils no capture") {
  const stack a = random_stack<single>(1, 1, 163);
  const auto v = laid_out<single>(a);
  CHECK_SIGNAL(fft(v), signal_of(a).dft(2));
  const auto on_own_stream = [&](index_t first, index_t last) {
    const stream own;
    const stream_guard use(own);
    for (index_t n = first; n <= last; ++n) static_cast<void>(fft(v, n));
  };
  device_array<single, 3> z(1, 1, 163);
  std::jthread waiting;
  const graph steps = capture([&] {
    std::jthread(on_own_stream, 1, detail::fourier::plan_cache::most_plans + 1).join();
    waiting = std::jthread(on_own_stream, 167, 167);
    for (int i = 0; i < 2000; ++i) copy(z, v);
  });
  steps.launch();
  CHECK(numbers_of(z) == a.all);
}

TEST_CASE("plans go once their graphs have, to a limit in bytes or at trim_memory") {
  using detail::fourier::plan_cache;
  constexpr index_t mebibyte = 1 << 20;
  const auto v = laid_out<single>({1, 1, 1, {1}});
  const auto lost = [before = (trim_memory(), memory_info().free)] {
    const memory_usage now = memory_info();
    return static_cast<index_t>(before) - static_cast<index_t>(now.free + now.pooled);
  };
  for (index_t k = 0; k < 14; ++k) {
    const auto transform = [&] { static_cast<void>(fft(v, 131 * (30'000 + k))); };  // Its tables take 120 MiB.
    transform();
    capture(transform).launch();
  }
  synchronize();
  CHECK(lost() > plan_cache::most_bytes / 2);
  CHECK(lost() < plan_cache::most_bytes + 256 * mebibyte);
  trim_memory();
  CHECK(lost() < 100 * mebibyte);
}

TEST_CASE("the caller's own graph keeps its plans, and a transform leaves the caller's error pending") {
  const stack a = random_stack<single>(1, 2, 157);
  const auto v = laid_out<single>(a);
  const stream own;
  const stream_guard use(own);
  REQUIRE(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  device_array<single, 3> z = fft(v);
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
  copy(z, v);
  cudaGraph_t nodes = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaStreamBeginCapture(own.native(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  copy(z, fft(v));
  REQUIRE(cudaStreamEndCapture(own.native(), &nodes) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&executable, nodes) == cudaSuccess);
  REQUIRE(cudaGraphDestroy(nodes) == cudaSuccess);
  trim_memory();
  CHECK_NOTHROW(capture([&] { static_cast<void>(fft(v)); }));  // Which needs the plan to be there.
  REQUIRE(cudaGraphLaunch(executable, own.native()) == cudaSuccess);
  CHECK_SIGNAL(z, signal_of(a).dft(2));
  CHECK(cudaGraphExecDestroy(executable) == cudaSuccess);
}

TEST_CASE("streams share a plan, each after the writes that it reads") {
  const stack a = random_stack<single>(1, 2, 1 << 20);
  const auto v = laid_out<single>(a);
  const stream lines[4];
  device_array<single, 3> spectra[2];
  device_array<single, 3> back[2];
  for (int k = 0; k < 4; ++k) {
    const stream_guard use(lines[k]);
    if (k < 2) spectra[k] = fft(v(_, slice(k, k + 1)));
    if (k >= 2) back[k - 2] = ifft(spectra[k - 2]);
  }
  CHECK_NUMBERS(float, numbers_of(back[0]), numbers(a.all.begin(), a.all.begin() + a.columns));
  CHECK_NUMBERS(float, numbers_of(back[1]), numbers(a.all.begin() + a.columns, a.all.end()));
}
#endif

}  // namespace
}  // namespace test
