// Registers the operator with PyTorch. Ingot works on the tensors' own memory and strides, on PyTorch's stream.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "capped_loss.hpp"

namespace {

template <class T, int N>
ingot::device_view<T, N> view_of(const at::Tensor& tensor, at::ScalarType type) {
  TORCH_CHECK(tensor.is_cuda() && tensor.get_device() == ingot::current_device(), "the tensors must be on one GPU");
  TORCH_CHECK(tensor.scalar_type() == type && tensor.dim() == N, "expected ", type, " of rank ", N, ", not ",
              tensor.scalar_type(), " of rank ", tensor.dim());
  ingot::shape<N> extents, strides;
  for (int axis = 0; axis < N; ++axis) extents[axis] = tensor.size(axis), strides[axis] = tensor.stride(axis);
  return ingot::wrap_device(static_cast<T*>(tensor.data_ptr()), extents, strides);
}

/// While it lives, Ingot uses the device of a tensor, and PyTorch's current stream there.
struct beside {
  explicit beside(const at::Tensor& tensor)
      : device(tensor.get_device()), stream(c10::cuda::getCurrentCUDAStream(tensor.get_device()).stream()) {}

  ingot::device_guard device;
  ingot::stream_guard stream;
};

capped_batch batch_of(const at::Tensor& logits, const at::Tensor& labels, double cap) {
  return {view_of<const ingot::bfloat16, 2>(logits, at::kBFloat16), view_of<const std::int64_t, 1>(labels, at::kLong),
          static_cast<float>(cap)};
}

std::tuple<at::Tensor, at::Tensor> forward(const at::Tensor& logits, const at::Tensor& labels, double cap) {
  const beside guard(logits);
  const auto floats = logits.options().dtype(at::kFloat);
  const at::Tensor loss = at::empty({logits.size(0)}, floats), log_total = at::empty({logits.size(0)}, floats);
  capped_loss_forward(batch_of(logits, labels, cap), view_of<float, 1>(loss, at::kFloat),
                      view_of<float, 1>(log_total, at::kFloat));
  return {loss, log_total};
}

at::Tensor backward(const at::Tensor& logits, const at::Tensor& labels, double cap, const at::Tensor& log_total,
                    const at::Tensor& slope) {
  const beside guard(logits);
  at::Tensor gradient = at::empty(logits.sizes(), logits.options());
  capped_loss_backward(batch_of(logits, labels, cap), view_of<const float, 1>(log_total, at::kFloat),
                       view_of<const float, 1>(slope, at::kFloat),
                       view_of<ingot::bfloat16, 2>(gradient, at::kBFloat16));
  return gradient;
}

}  // namespace

TORCH_LIBRARY(capped_loss, library) {
  library.def("forward(Tensor logits, Tensor labels, float cap) -> (Tensor, Tensor)");
  library.def("backward(Tensor logits, Tensor labels, float cap, Tensor log_total, Tensor slope) -> Tensor");
}

TORCH_LIBRARY_IMPL(capped_loss, CUDA, library) {
  library.impl("forward", forward);
  library.impl("backward", backward);
}
