// A user's program: a fused reduction on host arrays, and with nvcc and a GPU on device arrays too.
#include <cstdio>
#include <cstdlib>
#include <ingot/ingot.hpp>

template <class Vector>
bool squared_distance_is_right(const char* place) {
  const auto a = Vector::from({1, 2, 3, 4});
  const auto b = Vector::from({4, 3, 2, 1});
  const auto formula = ingot::sum(ingot::square(a - b));
  const float found = formula.item();
  std::printf("squared distance on the %s: %g\n", place, found);
  return found == 20 && ingot::explain(formula).kernels == 1;
}

#ifdef WITH_PART
int sum_in_library();
#endif

int main() {
#ifdef WITH_PART
  if (sum_in_library() != 6) return 1;
#endif
  bool right = squared_distance_is_right<ingot::host_array<float, 1>>("host");
#ifdef __CUDACC__
  const char* required = std::getenv("INGOT_REQUIRE_GPU");
  if (ingot::device_count() > 0 || (required != nullptr && *required == '1'))
    right = squared_distance_is_right<ingot::device_array<float, 1>>("GPU") && right;
#endif
  return right ? 0 : 1;
}
