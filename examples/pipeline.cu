// Streams host data through the GPU in chunks, so that uploads, kernels and downloads overlap. There is no event in it:
// Ingot orders the three streams by the memory that they touch.
//
// Usage: pipeline [MiB = 512] [chunks = 32]
#include <algorithm>
#include <cstdio>
#include <ingot/ingot.hpp>

#include "support.hpp"

using namespace ingot;

namespace {

/// The time that the same bytes need when they go up and down at once, with no work and no order between them.
double both_ways(const host_array<float, 1>& in, host_array<float, 1>& out) {
  device_array<float, 1> there(in.size());
  device_array<float, 1> back(in.size());
  const std::size_t bytes = static_cast<std::size_t>(in.size()) * sizeof(float);
  const stream up;
  const stream down;
  return best_seconds(5, [&] {
    cudaMemcpyAsync(there.data(), in.data(), bytes, cudaMemcpyDefault, up.native());
    cudaMemcpyAsync(out.data(), back.data(), bytes, cudaMemcpyDefault, down.native());
  });
}

}  // namespace

int main(int argc, char** argv) {
  require_gpu();
  const index_t chunks = count_argument(argc, argv, 2, 32);
  const index_t length = std::max(1L, count_argument(argc, argv, 1, 512) * (1L << 18) / chunks);
  const index_t n = chunks * length;

  host_array<float, 1> in = pinned<float>(n);
  host_array<float, 1> out = pinned<float>(n);
  float* const values = in.data();
  for (index_t i = 0; i < n; ++i) values[i] = static_cast<float>(i % 1001);
  const double ceiling = both_ways(in, out);

  const stream upload;
  const stream compute;
  const stream download;
  device_array<float, 2> ring(4, length);
  const double piped = best_seconds(5, [&] {
    for (index_t k = 0; k < chunks; ++k) {
      const slice chunk(k * length, (k + 1) * length);
      const device_view<float, 1> x = ring(k % ring.extent(0));
      {
        const stream_guard use(upload);
        copy(x, in(chunk));
      }
      {
        const stream_guard use(compute);
        x(ellipsis) = x * x + 1;
      }
      const stream_guard use(download);
      copy(out(chunk), x);
    }
  });

  const double gigabytes = 2e-9 * static_cast<double>(n) * sizeof(float);
  std::printf("Copies both ways: %.1f GB/s. Pipeline of %ld chunks: %.1f GB/s, or %.0f%% (target: 85%%).\n",
              gigabytes / ceiling, chunks, gigabytes / piped, 100 * ceiling / piped);
  return std::equal(values, values + n, out.data(), [](float x, float y) { return y == x * x + 1; }) ? 0 : 1;
}
