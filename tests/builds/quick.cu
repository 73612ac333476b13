// A file that is built with INGOT_QUICK_BUILD, for a program whose other file is not. Both have the last statement.
#define INGOT_QUICK_BUILD
#include <ingot/ingot.hpp>

bool runs_when_built_quickly() {
  ingot::device_array<float, 2> x = ingot::full<float>(3, 64, 1000);
  x = ingot::softmax(x, ingot::axis<1>) * 1000;
  return ingot::max(ingot::abs(x - 1)).item() < 1e-4F;
}
