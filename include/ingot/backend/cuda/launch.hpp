// The GPU back end: picks one of a program's kernels, plans it for the device, and queues it.
#pragma once

#include <atomic>

#include "../../schedule/compiled.hpp"
#include "kernels/kernels.hpp"
#include "plan/choose.hpp"

namespace ingot::inline INGOT_ABI::detail {

// A shared library that links the static CUDA runtime is the only one that can load and launch its kernels.
#pragma GCC visibility push(hidden)

/// A kernel, and what each device has said about it.
struct kernel_entry {
  struct alignas(4) facts {        // Less aligned, Clang would call libatomic for it.
    std::int16_t resident_blocks;  // Of the usual size, on one multiprocessor; 0 until the device has been asked.
    std::int16_t ptx_version;      // Of the code that was loaded, which may be older than the GPU.
  };

  const void* function;
  std::atomic<facts> known[max_devices]{};
};

/// A statement's kernels on the current device.
class loaded_kernels final : public launch_target {
 public:
  loaded_kernels(int device, int share)
      : launch_target(share, share == state_of(device).multiprocessors, state_of(device).cooperative),
        device_(device) {}

  kernel_entry& entry_of(variant kernel) const { return static_cast<kernel_entry*>(kernels->entries())[kernel]; }

  bool is_hopper(variant kernel) override { return facts_of(kernel).ptx_version >= 90; }

  int resident_blocks(variant kernel, int threads, int shared_bytes) override {
    const bool usual = threads == gpu_tuning.block_threads && shared_bytes == usual_shared_bytes();
    return usual ? facts_of(kernel).resident_blocks : ask_occupancy(kernel, threads, shared_bytes);
  }

 private:
  int usual_shared_bytes() const { return shared_bytes_of_rooms(gpu_tuning.block_threads, kernels->family); }

  INGOT_COMPACT int ask_occupancy(variant kernel, int threads, int shared_bytes) const {
    const outside_capture allowed;
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, entry_of(kernel).function, threads,
                                                        static_cast<std::size_t>(shared_bytes)),
          "loading a kernel");
    return blocks;
  }

  kernel_entry::facts facts_of(variant kernel) const {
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

inline void launch_kernel(const void* function, const launch_shape& shape, bool dependent, void** arguments,
                          cudaStream_t stream) {
  if (shape.grid > std::numeric_limits<int>::max())
    fail<shape_error>("a statement needs more than 2^31 blocks; evaluate it in pieces");
  cudaLaunchAttribute attributes[2]{};
  unsigned count = 0;
  if (shape.cooperative) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  } else if (dependent) {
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

/// Gives teams of several blocks their counters and room for partial results. They are held until the launch is queued.
INGOT_COMPACT inline void lend_scratch(team_arguments& team, std::size_t bytes, int device, submission& queue,
                                       statement_tables& tables, std::shared_ptr<buffer> (&held)[2]) {
  held[0] = queue.scratch();
  team.counters = static_cast<unsigned*>(held[0]->data);
  team.partials = static_cast<char*>(held[0]->data) + submission::counter_bytes;
  if (bytes > submission::scratch_bytes - submission::counter_bytes) {
    held[1] = allocate_device(bytes, device, purpose::internal);
    team.partials = static_cast<char*>(held[1]->data);
  }
  for (const std::shared_ptr<buffer>& used : held) {
    if (used) tables.accesses.add() = {used.get(), used->whole(), true};
  }
}

inline void launch_on_gpu(statement& run, const compiled_statement& code, statement_tables& tables, launch_plan& plan,
                          const char* reason) {
  submission queue(run.device);
  // A map's blocks are independent, so it fits any part of the device.
  loaded_kernels target(
      run.device, code.staged ? multiprocessors_of(queue.stream(), run.device) : state_of(run.device).multiprocessors);
  constexpr scratch_limits scratch{submission::counter_bytes / (2 * sizeof(unsigned)),
                                   submission::scratch_bytes - submission::counter_bytes};
  binding matched;
  const fitted_launch fitted =
      choose_kernel(plan, tables, matched, *static_cast<const statement_kernels*>(code.kernels), target, scratch);
  if (run.dry != nullptr) return run.dry->note_launch(tables, plan, code.staged, true, reason);
  argument_buffer own;
  argument_writer(run, code, tables, plan).write(own.bytes, matched);
  list_accesses(tables);

  const auto enqueue = [&](void* skeleton) {
    void* arguments[] = {own.bytes, skeleton};
    queue.run({tables.accesses.begin(), tables.accesses.end()}, [&](cudaStream_t stream) {
      launch_kernel(target.entry_of(plan.kernel).function, fitted.shape, target.is_hopper(plan.kernel), arguments,
                    stream);
    });
  };
  if (!code.staged) {
    map_arguments map = map_arguments::of(plan, fitted.ahead);
    return enqueue(&map);
  }
  const unsigned lanes = plan.team.lane_mask();
  const launch_shape& shape = fitted.shape;
  team_arguments team{
      plan.team,          lanes & 31U, lanes & ~31U, shape.room_bytes, shape.table_bytes, shape.transpose_buffer,
      plan.partial_bytes, nullptr,     nullptr,      fitted.ahead};
  std::shared_ptr<buffer> held[2];
  if (const std::size_t bytes = plan.exchange_bytes(); bytes != 0)
    lend_scratch(team, bytes, run.device, queue, tables, held);
  enqueue(&team);
}

#pragma GCC visibility pop

#ifdef INGOT_QUICK_BUILD
constexpr bool quick_build = true;
#else
constexpr bool quick_build = false;
#endif

/// With `Quick`, a statement has only its general kernel.
template <bool Quick>
struct INGOT_LIBRARY_LOCAL cuda_backend {
  static constexpr bool on_device = true;
  using space = device_space;
  /// Four single elements of four bytes move as fast as a pack.
  template <class T>
  using copier = cuda_backend<Quick || sizeof(T) >= 4>;

  static constexpr auto launch = launch_on_gpu;

  template <class Kernels, variant... V>
  static void* entries() {
    static kernel_entry all[] = {{kernel<Kernels, V>()}...};
    return all;
  }

  template <class Statement>
  static constexpr statement_kernels kernels = detail::kernels_of<cuda_backend, Statement, Quick>();

 private:
  template <class Kernels, variant V>
  static const void* kernel() {
    if constexpr (Kernels::template is_compiled<V>()) {
      using program = typename Kernels::template program<V>;
      constexpr kernel_family::member own = Kernels::family.members[V];
      constexpr int bytes = program::facts.bytes, alignment = program::facts.alignment;
      if constexpr (Kernels::family.staged) {
        return reinterpret_cast<const void*>(
            &staged_kernel<style_of<Kernels, V>, own.threads, own.least_blocks, program, bytes, alignment>);
      } else {
        return reinterpret_cast<const void*>(&map_kernel<style_of<Kernels, V>, program, bytes, alignment>);
      }
    } else {
      return nullptr;
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
