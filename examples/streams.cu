// What streams gain when a kernel is too small to fill the GPU. Each array is uploaded, doubled and halved fifty times
// by a kernel of one block, and downloaded: on one stream and on a stream each, in plain CUDA and through Ingot.
//
// Usage: streams [arrays = 200] [floats in each = 1048576]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ingot/ingot.hpp>
#include <span>
#include <vector>

#include "support.hpp"

using namespace ingot;

namespace {

struct double_and_halve {
  INGOT_FN float operator()(float x) const {
    for (int k = 0; k < 50; ++k) x = x * 2 / 2;
    return x;
  }
};

__global__ void one_block(float* x, index_t n) {
  for (index_t i = threadIdx.x; i < n; i += blockDim.x) x[i] = double_and_halve{}(x[i]);
}

struct job {
  host_array<float, 1> in, out;
  device_array<float, 1> x;
};

// All uploads come first, then all kernels: streams share a few hardware queues, where a waiting download would hold up
// the kernels behind it.
template <class Work>
void through_ingot(std::vector<job>& jobs, std::span<const stream> streams, const Work& work) {
  const auto for_each_job = [&](const auto& action) {
    for (std::size_t k = 0; k < jobs.size(); ++k) {
      const stream_guard use(streams[k % streams.size()]);
      action(jobs[k]);
    }
  };
  for_each_job([](job& j) { copy(j.x, j.in); });
  for_each_job([&](job& j) { work(j.x); });
  for_each_job([](job& j) { copy(j.out, j.x); });
}

struct plain_job {
  const float* in;
  float *out, *x;
};

void in_plain_cuda(const std::vector<plain_job>& jobs, std::span<const stream> streams, index_t n) {
  const std::size_t bytes = static_cast<std::size_t>(n) * sizeof(float);
  const auto lane = [&](std::size_t k) { return streams[k % streams.size()].native(); };
  for (std::size_t k = 0; k < jobs.size(); ++k)
    cudaMemcpyAsync(jobs[k].x, jobs[k].in, bytes, cudaMemcpyDefault, lane(k));
  for (std::size_t k = 0; k < jobs.size(); ++k) one_block<<<1, 64, 0, lane(k)>>>(jobs[k].x, n);
  for (std::size_t k = 0; k < jobs.size(); ++k)
    cudaMemcpyAsync(jobs[k].out, jobs[k].x, bytes, cudaMemcpyDefault, lane(k));
}

/// The best time of some runs, in seconds. Ends the program if an array does not come back as it went.
template <class Run>
double seconds(std::vector<job>& jobs, int runs, const Run& run) {
  for (job& j : jobs) j.out.at(0) = j.out.at(-1) = -1;
  const double best = best_seconds(runs, run);
  for (const job& j : jobs) {
    if (std::equal(j.in.data(), j.in.data() + j.in.size(), j.out.data())) continue;
    std::puts("An array came back changed.");
    std::exit(1);
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  require_gpu();
  const auto count = static_cast<std::size_t>(count_argument(argc, argv, 1, 200));
  const index_t n = count_argument(argc, argv, 2, 1 << 20);

  std::vector<job> jobs;
  std::vector<plain_job> plain;
  for (std::size_t k = 0; k < count; ++k) {
    job& j = jobs.emplace_back(job{pinned<float>(n), pinned<float>(n), device_array<float, 1>(n)});
    float* in = j.in.data();
    for (index_t i = 0; i < n; ++i) in[i] = static_cast<float>(k) + static_cast<float>(i);
    plain.push_back({in, j.out.data(), j.x.data()});
  }
  const std::vector<stream> many(count);
  const auto own_kernel = [](device_array<float, 1>& x) {
    one_block<<<1, 64, 0, current_stream()>>>(x.data(), x.size());
  };
  const auto statement = [](device_array<float, 1>& x) { x = elementwise(double_and_halve{}, x); };

  std::printf("%zu arrays of %ld floats, in seconds. The target for the ratio is at most 1.15.\n", count, n);
  std::puts("               plain CUDA  Ingot's arrays  ratio  Ingot statements");
  for (const bool each : {true, false}) {
    const std::span<const stream> streams(many.data(), each ? count : 1);
    const int runs = each ? 5 : 1;
    const double cuda = seconds(jobs, runs, [&] { in_plain_cuda(plain, streams, n); });
    const double arrays = seconds(jobs, runs, [&] { through_ingot(jobs, streams, own_kernel); });
    const double fused = seconds(jobs, 5, [&] { through_ingot(jobs, streams, statement); });
    std::printf("%-14s %10.4f %15.4f %6.2f %17.4f\n", each ? "a stream each" : "one stream", cuda, arrays,
                arrays / cuda, fused);
  }
}
