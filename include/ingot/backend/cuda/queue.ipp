// Loading kernels, asking the device what they may take, and queuing them.
#pragma once

#include "../../runtime/submission.hpp"
#include "kernel_entry.hpp"
#include "kernels/map.hpp"
#include "kernels/team_arguments.hpp"
#include "plan/choose.hpp"
#include "plan/rounds.hpp"
#include "queue.hpp"

namespace ingot::inline INGOT_ABI::detail {

// A shared library that links the static CUDA runtime is the only one that can load and launch its kernels.
#pragma GCC visibility push(hidden)

/// A statement's kernels on the current device.
class loaded_kernels final : public launch_target {
 public:
  loaded_kernels(int device, int share)
      : launch_target(share, share == state_of(device).multiprocessors), device_(device) {}

  kernel_entry& entry_of(kernel_kind kernel) const { return static_cast<kernel_entry*>(kernels->entries())[kernel]; }

  bool is_hopper(kernel_kind kernel) override { return facts_of(kernel).ptx_version >= 90; }

  int resident_blocks(kernel_kind kernel, int threads, int shared_bytes) override {
    const bool usual = threads == gpu_tuning.block_threads && shared_bytes == usual_shared_bytes();
    return usual ? facts_of(kernel).resident_blocks : ask_occupancy(kernel, threads, shared_bytes);
  }

  int most_shared_on_request() override { return device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device_); }

 private:
  int usual_shared_bytes() const { return shared_bytes_of_buffers(gpu_tuning.block_threads, kernels->family); }

  INGOT_COMPACT int ask_occupancy(kernel_kind kernel, int threads, int shared_bytes) {
    const outside_capture allowed;
    if (shared_bytes > most_shared_bytes) {
      check(cudaFuncSetAttribute(entry_of(kernel).function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 most_shared_on_request()),
            "loading a kernel");
    }
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, entry_of(kernel).function, threads,
                                                        static_cast<std::size_t>(shared_bytes)),
          "loading a kernel");
    return blocks;
  }

  kernel_entry::facts facts_of(kernel_kind kernel) {
    kernel_entry& entry = entry_of(kernel);
    kernel_entry::facts found = entry.known[device_].load(std::memory_order_relaxed);
    if (found.resident_blocks != 0) return found;
    const outside_capture allowed;
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, entry.function), "loading a kernel");
    found = {static_cast<std::int16_t>(ask_occupancy(kernel, gpu_tuning.block_threads, usual_shared_bytes())),
             static_cast<std::int16_t>(attributes.ptxVersion)};
    entry.known[device_].store(found, std::memory_order_relaxed);
    return found;
  }

  int device_;
};

[[gnu::noinline]] INGOT_BODY void launch_kernel(const void* function, const launch_shape& shape, bool dependent,
                                                void** arguments, cudaStream_t stream) {
  if (shape.grid > std::numeric_limits<int>::max())
    fail<shape_error>("a kernel needs more than 2^31 blocks; work on the arrays in pieces");
  cudaLaunchAttribute attributes[2]{};
  unsigned count = 0;
  if (dependent) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (shape.cluster > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(shape.cluster), 1, 1};
  }
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(shape.grid)),
                                  dim3(static_cast<unsigned>(shape.threads)),
                                  static_cast<std::size_t>(shape.shared_bytes),
                                  stream,
                                  attributes,
                                  count};
  check(cudaLaunchKernelExC(&config, function, arguments), "launching a kernel");
}

INGOT_BODY bool can_start_early(kernel_entry& kernel, int device) {
  kernel_entry::facts found = kernel.known[device].load(std::memory_order_relaxed);
  if (found.ptx_version == 0) {
    const outside_capture allowed;
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel.function), "loading a kernel");
    found.ptx_version = static_cast<std::int16_t>(attributes.ptxVersion);
    kernel.known[device].store(found, std::memory_order_relaxed);
  }
  return found.ptx_version >= 90;
}

/// A map's blocks are independent, so it fits any part of the device.
[[gnu::cold]] [[gnu::noinline]] INGOT_BODY index_t multiprocessors_for(int device, bool staged) {
  return staged ? multiprocessors_on(device) : state_of(device).multiprocessors;
}

[[gnu::cold]] [[gnu::noinline]] INGOT_BODY launch_plan plan_for_gpu(const launch_plan& blank,
                                                                    const statement_tables& tables, const void* kernels,
                                                                    int device, binding& matched) {
  const on_device here(device);
  loaded_kernels target(device, static_cast<int>(multiprocessors_for(device, blank.staged)));
  constexpr scratch_limits scratch{submission::counter_bytes / (2 * sizeof(unsigned)),
                                   submission::scratch_bytes - submission::counter_bytes};
  launch_plan plan =
      choose_kernel(blank, tables, matched, *static_cast<const statement_kernels*>(kernels), target, scratch);
  plan.function = target.entry_of(plan.kernel).function;
  plan.dependent = target.is_hopper(plan.kernel);
  return plan;
}

/// The memory through which the blocks of a launch's teams exchange results.
struct exchange_buffers {
  std::shared_ptr<buffer> held[2];

  INGOT_COMPACT void allocate(std::size_t bytes, int device, submission& queue) {
    held[0] = queue.scratch();
    if (bytes > submission::scratch_bytes - submission::counter_bytes)
      held[1] = allocate_device(bytes, device, purpose::internal);
  }
};

INGOT_COMPACT INGOT_BODY void reserve_on_gpu(launch_config& config, operation_context& run) {
  if (!config.staged || config.exchange_bytes() == 0) return;
  submission queue(run.device);
  exchange_buffers made;
  made.allocate(config.exchange_bytes(), run.device, queue);
  for (int k = 0; k < 2 && made.held[k]; ++k)
    config.exchange_memory[k] = run.temporaries.emplace_back(made.held[k]).get();
}

/// Gives teams of several blocks their counters and room for partial results. `own` holds any that were not reserved.
INGOT_COMPACT inline void lend_scratch(team_arguments& team, const launch_config& config, int device, submission& queue,
                                       access_list& accesses, exchange_buffers& own) {
  buffer *scratch = config.exchange_memory[0], *further = config.exchange_memory[1];
  if (scratch == nullptr) {
    own.allocate(config.exchange_bytes(), device, queue);
    scratch = own.held[0].get();
    further = own.held[1].get();
  }
  team.counters = static_cast<unsigned*>(scratch->data);
  team.partials = further != nullptr ? static_cast<char*>(further->data)
                                     : static_cast<char*>(scratch->data) + submission::counter_bytes;
  team.totals = reinterpret_cast<std::uint64_t*>(team.partials + config.partials_end());
  for (buffer* used : {scratch, further}) {
    if (used != nullptr) accesses.add() = {used, used->whole(), true};
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUDA takes it so.
[[gnu::noinline]] INGOT_BODY void start_on_gpu(const launch_config& config, char* program, access_list& accesses,
                                               int device) {
  submission queue(device);
  const launch_shape& shape = config.shape;
  const auto enqueue = [&](void* skeleton) {
    void* arguments[] = {program, skeleton};
    queue.run({accesses.begin(), accesses.end()},
              [&](cudaStream_t stream) { launch_kernel(config.function, shape, config.dependent, arguments, stream); });
  };
  if (!config.staged) {
    map_arguments map = map_arguments::of(config);
    return enqueue(&map);
  }
  const unsigned members = config.team.member_mask();
  team_arguments team{{members & 31U, members & ~31U, config.team.member_shift, shape.buffer_bytes},
                      config.team,
                      shape.table_bytes,
                      shape.transpose_buffer,
                      config.partial_bytes,
                      config.scan_count,
                      static_cast<unsigned>(config.teams()),
                      static_cast<unsigned>(config.word_step),
                      static_cast<unsigned>(config.message_words()),
                      nullptr,
                      nullptr,
                      nullptr,
                      config.ahead,
                      config.rounds};
  exchange_buffers own;
  if (config.exchange_bytes() != 0) lend_scratch(team, config, device, queue, accesses, own);
  enqueue(&team);
}

#pragma GCC visibility pop

}  // namespace ingot::inline INGOT_ABI::detail
