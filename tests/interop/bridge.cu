// A library for Python's ctypes that takes tensors by DLPack, works on them on its own stream, and hands them back.
#include <ingot/dlpack.hpp>

using namespace ingot;
using matrix = device_view<float, 2>;

namespace {

const stream& own_stream() {
  static const stream only;
  return only;
}

/// Long enough for any reader that is not ordered after this stream to see old values.
__global__ void delay() {
  for (const long long start = clock64(); clock64() - start < 200'000'000;) {
  }
}

}  // namespace

extern "C" {

cudaStream_t bridge_stream() { return own_stream().native(); }

/// Replaces each x by 4 x + 3, in one step before a delay and one after it.
matrix* bridge_update(DLManagedTensorVersioned* tensor) {
  const stream_guard use(own_stream());
  const matrix x = from_dlpack<float, 2>(tensor);
  x(ellipsis) = 2 * x + 1;
  delay<<<1, 1, 0, current_stream()>>>();
  x(ellipsis) = 2 * x + 1;
  return new matrix(x);
}

/// A copy in memory that Ingot owns.
matrix* bridge_copy(const matrix* x) {
  const stream_guard use(own_stream());
  return new matrix(device_array<float, 2>(*x));
}

DLManagedTensorVersioned* bridge_share(const matrix* x, cudaStream_t consumer) {
  const stream_guard use(own_stream());
  return to_dlpack(*x, consumer);
}

/// 4 x + 3 in memory that Ingot owns, after a delay. JAX's arrays must not be written.
matrix* bridge_compute_unversioned(DLManagedTensor* tensor) {
  const stream_guard use(own_stream());
  const device_array<float, 2> x = from_dlpack<const float, 2>(tensor);
  device_array<float, 2> y = 2 * x + 1;
  delay<<<1, 1, 0, current_stream()>>>();
  y = 2 * y + 1;
  return new matrix(y);
}

DLManagedTensor* bridge_share_unversioned(const matrix* x, cudaStream_t consumer) {
  const stream_guard use(own_stream());
  return to_dlpack_unversioned(*x, consumer);
}

const float* bridge_address(const matrix* x) {
  const stream_guard use(own_stream());
  return x->data();
}

void bridge_release(const matrix* x) { delete x; }

DLManagedTensorVersioned* bridge_update_on_host(DLManagedTensorVersioned* tensor) {
  const auto x = from_dlpack_host<float, 2>(tensor);
  x(ellipsis) = 4 * x + 3;
  return to_dlpack(x);
}
}
