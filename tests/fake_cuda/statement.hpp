// The only statements that the tests of the double launch, so that nvcc has little to compile.
#pragma once

#include <ingot/ingot.hpp>

namespace test {

void assign_sum(ingot::device_array<float, 0>& total, const ingot::device_array<float, 1>& values);

/// Two launches, if `other` has another shape than `totals`.
void increment_and_sum(ingot::device_array<float, 1>& other, ingot::device_array<float, 1>& totals,
                       const ingot::device_array<float, 2>& values);

}  // namespace test
