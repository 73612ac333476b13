// Cross-entropy of logits that are first squeezed into (-cap, cap), as some language models do.
#pragma once

#include <ingot/ingot.hpp>

template <class T>
using row_values = ingot::device_view<T, 1>;

/// Each row has the logits of a token, and the class that is right for it.
struct capped_batch {
  ingot::device_view<const ingot::bfloat16, 2> logits;
  row_values<const std::int64_t> labels;
  float cap;
};

void capped_loss_forward(const capped_batch& in, const row_values<float>& loss, const row_values<float>& log_total);

/// `slope` is that of whatever follows, with respect to each row's loss.
void capped_loss_backward(const capped_batch& in, const row_values<const float>& log_total,
                          const row_values<const float>& slope, const ingot::device_view<ingot::bfloat16, 2>& gradient);
