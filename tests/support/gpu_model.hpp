// GPUs as the CUDA Programming Guide's table of compute capabilities describes them.
#pragma once

#include <algorithm>
#include <ingot/backend/cuda/plan/choose.hpp>
#include <ingot/backend/cuda/plan/rounds.hpp>

namespace test {

struct gpu_model {
  struct capability {
    int number;
    int threads, blocks, shared_kib;  // On one multiprocessor.
    int reserved_bytes;               // Of shared memory, for each block.
  };
  static constexpr capability capabilities[] = {
      {75, 1024, 16, 64, 0},     {80, 2048, 32, 164, 1024},  {86, 1536, 16, 100, 1024},  {89, 1536, 24, 100, 1024},
      {90, 2048, 32, 228, 1024}, {100, 2048, 32, 228, 1024}, {120, 1536, 24, 100, 1024},
  };

  capability kind = capabilities[4];
  int multiprocessors = 132;
  bool whole = true;   // Otherwise they are a green context's.
  int registers = 64;  // What a thread would take, if its kernel's largest block let it.

  /// Different for each model.
  ingot::index_t number() const {
    return ((ingot::index_t{kind.number} * 256 + multiprocessors) * 256 + registers) * 2 + int{whole};
  }

  int most_shared_on_request() const { return kind.shared_kib * 1024 - kind.reserved_bytes; }
  bool has_clusters() const { return kind.number >= 90 && whole; }

  int resident_blocks(int most_threads, int threads, int shared_bytes) const {
    const int granted = (shared_bytes + kind.reserved_bytes + 255) / 256 * 256;
    const int by_registers = 65536 / (std::min(registers, 65536 / most_threads) * threads);
    return std::min({kind.blocks, kind.threads / threads, by_registers, kind.shared_kib * 1024 / std::max(granted, 1)});
  }
};

/// A statement's kernels on such a GPU.
class modelled_target final : public ingot::detail::launch_target {
 public:
  explicit modelled_target(const gpu_model& gpu) : launch_target(gpu.multiprocessors, gpu.whole), gpu_(gpu) {}

  bool is_hopper(ingot::detail::kernel_kind) override { return gpu_.kind.number >= 90; }
  int resident_blocks(ingot::detail::kernel_kind kernel, int threads, int shared_bytes) override {
    return gpu_.resident_blocks(kernels->family.members[kernel].threads, threads, shared_bytes);
  }
  int most_shared_on_request() override { return gpu_.most_shared_on_request(); }

 private:
  const gpu_model& gpu_;
};

}  // namespace test
