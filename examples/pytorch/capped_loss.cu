// The operator itself. Each direction is one statement, and one kernel.
#include "capped_loss.hpp"

using namespace ingot;

void capped_loss_forward(const capped_batch& in, const row_values<float>& loss, const row_values<float>& log_total) {
  const auto capped = [&](const auto& logits) { return in.cap * tanh(cast<float>(logits) * (1 / in.cap)); };
  const auto total = logsumexp(capped(in.logits), axis<1>);
  const auto right = capped(in.logits(arange<index_t>(in.labels.size()), in.labels));
  assign(outputs(loss, log_total), total - right, total);
}

void capped_loss_backward(const capped_batch& in, const row_values<const float>& log_total,
                          const row_values<const float>& slope, const device_view<bfloat16, 2>& gradient) {
  const auto t = tanh(cast<float>(in.logits) * (1 / in.cap));
  const auto is_right = arange<index_t>(in.logits.extent(1)) == in.labels(_, newaxis);
  gradient(ellipsis) = slope(_, newaxis) * (exp(in.cap * t - log_total(_, newaxis)) - is_right) * (1 - t * t);
}
