// Sharing memory with other code, wherever it lives: raw pointers, mdspan, DLPack and files.
#include <ingot/dlpack.hpp>
#include <ingot/mdspan.hpp>
#include <ingot/npy.hpp>

#include "interop/scratch.hpp"
#include "support/arrays.hpp"

namespace test {
namespace {

template <class... Arguments>
auto wrap(const Arguments&... arguments) {
  if constexpr (on_device) {
    return wrap_device(arguments...);
  } else {
    return wrap_host(arguments...);
  }
}

template <class Span>
INGOT_FN void number(Span span, index_t i, index_t j) {
  span.data_handle()[span.mapping()(i, j)] = static_cast<float>(100 + 10 * i + j);
}

#ifdef __CUDACC__
template <class Span>
__global__ void number_kernel(Span span) {
  number(span, blockIdx.x, threadIdx.x);
}

__global__ void delay(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}
#endif

/// The caller's own code, which writes 100 + 10 i + j.
template <class Span>
void number_all(Span span) {
#ifdef __CUDACC__
  number_kernel<<<static_cast<unsigned>(span.extent(0)), static_cast<unsigned>(span.extent(1)), 0, current_stream()>>>(
      span);
#else
  for (index_t i = 0; i < span.extent(0); ++i) {
    for (index_t j = 0; j < span.extent(1); ++j) number(span, i, j);
  }
#endif
}

TEST_CASE("pitched and column-major memory is used in place, and its padding is left alone") {
  auto pitched = counting<float>(2, 5);
  auto fortran = counting<float>(12);
  wrap(pitched.data(), shape{2, 3}, shape{5, 1})(ellipsis) = wrap(fortran.data(), shape{2, 3}, shape{1, 4});
  CHECK(values(pitched) == floats{0, 4, 8, 3, 4, 1, 5, 9, 8, 9});
}

TEST_CASE("the caller's code writes a strided view through an mdspan") {
  auto a = counting<float>(3, 4);
  number_all(to_mdspan(transpose(a(slice(1, _), slice(_, _, 2)))));
  CHECK(values(a) == floats{0, 1, 2, 3, 100, 5, 110, 7, 101, 9, 111, 11});
}

TEST_CASE("an mdspan is valid where the step does not divide the row, and beside axes of extent 1 or 0") {
  auto a = counting<float>(2, 5);
  number_all(to_mdspan(a(_, slice(0, 5, 2))));
  CHECK(values(a) == floats{100, 1, 101, 3, 102, 110, 6, 111, 8, 112});
  CHECK(to_mdspan(a(_, slice(0, 5, 2))).mapping().required_span_size() == 10);
  CHECK(to_mdspan(a(_, newaxis)).stride(0) == 5);
  CHECK(to_mdspan(a(_, _, newaxis)).stride(0) == 5);
  CHECK(to_mdspan(a(newaxis)(slice(0, 0))).mapping().required_span_size() == 0);
}

TEST_CASE("an mdspan has the constness of its source and the layout asked for") {
  auto a = counting<float>(3, 4);
  STATIC_CHECK(std::is_same_v<decltype(to_mdspan(std::as_const(a)))::element_type, const float>);
  CHECK(to_mdspan<cuda::std::layout_right>(a).stride(0) == 4);
  CHECK(to_mdspan<cuda::std::layout_left>(transpose(a)).stride(1) == 4);
  CHECK(to_mdspan(a(1, 2)).data_handle() == a.data() + 6);
  CHECK(to_mdspan(a(newaxis, 1)).extent(0) == 1);
  CHECK(to_mdspan(a(slice(0, 0))).extent(0) == 0);
}

TEST_CASE("strides that an mdspan cannot express are refused") {
  auto a = counting<float>(3, 4);
  CHECK_THROWS_AS(to_mdspan(a(slice(_, _, -1))), value_error);
  CHECK_THROWS_AS(to_mdspan(broadcast_to(a(0), 2, 4)), value_error);
  CHECK_THROWS_AS(to_mdspan(wrap(a.data(), shape{3, 3}, shape{1, 1})), value_error);
  CHECK_THROWS_AS(to_mdspan<cuda::std::layout_right>(transpose(a)), value_error);
  CHECK_THROWS_AS(to_mdspan<cuda::std::layout_left>(a), value_error);
}

TEST_CASE("an mdspan of any strided layout is wrapped in place") {
  auto a = counting<float>(6);
  const auto v = wrap(cuda::std::mdspan<float, cuda::std::extents<int, 2, 3>, cuda::std::layout_left>(a.data()));
  CHECK(v.data() == a.data());
  CHECK(values(v) == floats{0, 2, 4, 1, 3, 5});
  CHECK(wrap(to_mdspan(a(slice(1, _, 2)))).strides() == shape{2});
  CHECK(wrap(to_mdspan(a(4))).item() == 4);
}

TEST_CASE("arrays, views and expressions are saved with their values") {
  const scratch_directory directory;
  const auto reloaded = [&](const auto& e) {
    save_npy(directory / "a.npy", e);
    const auto loaded = load_npy<float, 2>(directory / "a.npy");
    CHECK(loaded.shape() == e.shape());
    return to_vector(loaded);
  };
  const auto a = counting<float>(2, 3);
  CHECK(reloaded(a) == floats{0, 1, 2, 3, 4, 5});
  CHECK(reloaded(transpose(a)) == floats{0, 3, 1, 4, 2, 5});
  CHECK(reloaded(a(_, slice(_, _, -2))) == floats{2, 0, 5, 3});
  CHECK(reloaded(a(slice(0, 0))).empty());
  CHECK(reloaded(-a) == floats{0, -1, -2, -3, -4, -5});

  const auto large = counting<float>(2, 2'200'000);  // Each row is larger than the buffer.
  CHECK((reloaded(large(slice(_, _, -1))) == values(large(slice(_, _, -1)))));
  CHECK(directory.entries() == 1);
}

#ifdef __CUDACC__
TEST_CASE("pitched column-major memory takes the vectorised kernel, as row-major does") {
  constexpr index_t n = 64;
  auto from = counting<float>(n, n);
  const slice part(0, n - 4);
  for (const shape<2>& strides : {shape{n, 1}, shape{1, n}}) {
    auto to = array<float, 2>::from(floats(n * n), n, n);
    const auto a = wrap_device(to.data(), shape{n, n}, strides)(part, part);
    const auto b = wrap_device(from.data(), shape{n, n}, strides)(part, part);
    CHECK(explain(a, b).steps.find("vectorised") != std::string::npos);
    a(ellipsis) = b;
    CHECK(values(to(part, part)) == values(from(part, part)));
  }
}

TEST_CASE("a device view passes through DLPack at the same address") {
  auto a = counting<float>(3, 4);
  DLManagedTensorVersioned* tensor = to_dlpack(transpose(a(_, slice(_, _, -1))));
  CHECK(tensor->dl_tensor.device.device_type == kDLCUDA);
  CHECK(tensor->dl_tensor.device.device_id == a.device());
  const auto back = from_dlpack<float, 2>(tensor);
  CHECK(back.data() == a.data() + 3);
  CHECK(values(back) == floats{3, 7, 11, 2, 6, 10, 1, 5, 9, 0, 4, 8});
}

TEST_CASE("the consumer of a DLPack tensor waits for the stream that writes it") {
  auto a = counting<float>(1, 3);
  auto other = a;
  number_all(to_mdspan(other));  // Loading a kernel for the first time would wait.
  const stream writer;
  const stream consumer;
  DLManagedTensorVersioned* tensor = nullptr;
  {
    const stream_guard use(writer);
    delay<<<1, 1, 0, current_stream()>>>(100'000'000);
    number_all(to_mdspan(a));
    tensor = to_dlpack(a, consumer.native());
  }
  const stream_guard use(consumer);
  CHECK(values(from_dlpack<float, 2>(tensor)) == floats{100, 101, 102});
}
#endif

}  // namespace
}  // namespace test
