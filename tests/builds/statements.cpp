// Reductions and both 2-byte types, for the builds that users' projects impose. Without a GPU, building it is the test.
#include <ingot/ingot.hpp>

bool runs_when_built_quickly();
bool sums_on_the_host();

namespace {

#ifdef __CUDACC__
template <class T, int N>
using array = ingot::device_array<T, N>;
#else
template <class T, int N>
using array = ingot::host_array<T, N>;
#endif

template <class T>
bool doubles() {
  array<T, 1> h = ingot::cast<T>(ingot::arange<float>(8));
  h = h * 2;
  return ingot::sum(ingot::cast<double>(h)).item() == 56;
}

bool normalises() {
  using ingot::axis;
  array<float, 2> x = ingot::full<float>(3, 64, 100000);
  x = x / ingot::sum(x, axis<1>, ingot::keepdims) * 100000;
  return ingot::max(ingot::abs(x - 1)).item() < 1e-4F;
}

}  // namespace

int main() {
#ifdef WITH_PREBUILT_FILE
  if (!sums_on_the_host()) return 1;
#endif
  if (ingot::device_count() == 0) return 0;
#ifdef WITH_QUICK_FILE
  if (!runs_when_built_quickly()) return 1;
#endif
  return doubles<ingot::half>() && doubles<ingot::bfloat16>() && normalises() ? 0 : 1;
}
