#include "statement.hpp"

void test::assign_sum(ingot::device_array<float, 0>& total, const ingot::device_array<float, 1>& values) {
  total = sum(values);
}

void test::increment_and_sum(ingot::device_array<float, 1>& other, ingot::device_array<float, 1>& totals,
                             const ingot::device_array<float, 2>& values) {
  assign(outputs(other, totals), other + 1, sum(values, ingot::axis<1>));
}
