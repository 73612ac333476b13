// A loop of 100 small statements is bound by its launches. Times it as it stands and captured as a graph, beside the
// same loop of hand-written kernels.
//
// Usage: graph_loop [floats = 4096]
#include <cstdio>
#include <ingot/ingot.hpp>
#include <vector>

#include "support.hpp"

using namespace ingot;

namespace {

__global__ void relax(float* x, const float* target, int n) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) x[i] = 0.5F * (x[i] + target[i]);
}

/// The best of five batches of 50 runs, in microseconds a run.
template <class Run>
double microseconds(const Run& run) {
  const auto batch = [&] {
    for (int k = 0; k < 50; ++k) run();
  };
  return best_seconds(5, batch) * 1e6 / 50;
}

}  // namespace

int main(int argc, char** argv) {
  require_gpu();
  const int n = count_argument(argc, argv, 1, 4096);
  const stream s;
  const stream_guard use(s);

  const std::vector<float> goal(static_cast<std::size_t>(n), 3);
  const auto target = to_device(goal);
  const auto origin = to_device(std::vector<float>(goal.size(), 0));
  device_array<float, 1> x = origin;

  const auto loop = [&] {
    for (int k = 0; k < 100; ++k) x = 0.5F * (x + target);
  };
  const auto loop_by_hand = [&] {
    const auto blocks = static_cast<unsigned>(n + 255) / 256;
    cudaStream_t queue = current_stream();
    float* values = x.data();
    const float* wanted = target.data();
    for (int k = 0; k < 100; ++k) relax<<<blocks, 256, 0, queue>>>(values, wanted, n);
  };
  const graph statements = capture(loop);
  const graph by_hand = capture(loop_by_hand);

  for (const graph& steps : {statements, by_hand}) {
    x = origin;
    steps.launch();
    if (to_vector(x) != goal) return 1;
  }
  const auto compare = [](const char* how, const auto& ours, const auto& theirs) {
    const double fused = microseconds(ours);
    const double written = microseconds(theirs);
    std::printf("%-10s %6.0f %13.0f %6.2f\n", how, fused, written, fused / written);
  };
  std::printf("100 statements on %d floats, in microseconds. The target for a graph's ratio is at most 1.2.\n", n);
  std::puts("            Ingot  hand-written  ratio");
  compare("one by one", loop, loop_by_hand);
  compare("in a graph", [&] { statements.launch(); }, [&] { by_hand.launch(); });
}
