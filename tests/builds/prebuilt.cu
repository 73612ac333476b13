// What else a file built with INGOT_PREBUILT must find in the prebuilt code: host arrays, and the algorithms' needs.
#include <ingot/algorithm.hpp>

bool sums_on_the_host() {
  const auto x = ingot::host_array<int, 1>::from(std::vector{1, 2, 3}, 3);
  if (ingot::device_count() > 0 && ingot::cumsum(ingot::to_device(x) * 2)(2).item() != 12) return false;
  return ingot::sum(ingot::cumsum(x * 2)).item() == 20;
}
