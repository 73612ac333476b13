// The GPU back end: picks one of a program's kernels, plans it for the device, and queues it.
#pragma once

#include <atomic>

#include "../../fusion/statement.hpp"
#include "kernels.hpp"
#include "plan_launch.hpp"

namespace ingot::inline INGOT_ABI::detail {

// A shared library that links the static CUDA runtime is the only one that can load and launch its kernels.
#pragma GCC visibility push(hidden)

/// A kernel, and what each device has said about it.
struct kernel_entry {
  struct alignas(4) facts {  // Less aligned, Clang would call libatomic for it.
    std::int16_t resident_blocks;  // Of the usual size, on one multiprocessor; 0 until the device has been asked.
    std::int16_t ptx_version;      // Of the code that was loaded, which may be older than the GPU.
  };

  const void* function;
  std::atomic<facts> known[max_devices]{};
};

/// All that the launch of a program needs from its type.
struct compiled_program {
  const kernel_family& family;
  kernel_entry* kernels;
  void* program;
  void (*bind)(void* program, const ledger&, const launch_plan&);
};

/// A program's kernels on the current device.
class loaded_program final : public launch_target {
 public:
  loaded_program(const compiled_program& code, int device, int share)
      : launch_target(share, share == state_of(device).multiprocessors, state_of(device).cooperative),
        code_(code),
        device_(device) {}

  bool is_hopper(variant kernel) override { return facts_of(kernel).ptx_version >= 90; }

  int resident_blocks(variant kernel, int threads, int shared_bytes) override {
    const bool usual = threads == gpu_tuning.block_threads && shared_bytes == usual_shared_bytes();
    return usual ? facts_of(kernel).resident_blocks : ask_occupancy(kernel, threads, shared_bytes);
  }

 private:
  int usual_shared_bytes() const { return shared_bytes_of_rooms(gpu_tuning.block_threads, code_.family); }

  int ask_occupancy(variant kernel, int threads, int shared_bytes) const {
    const outside_capture allowed;
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, code_.kernels[kernel].function, threads,
                                                        static_cast<std::size_t>(shared_bytes)),
          "loading a kernel");
    return blocks;
  }

  kernel_entry::facts facts_of(variant kernel) const {
    kernel_entry& entry = code_.kernels[kernel];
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

  const compiled_program& code_;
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

[[gnu::noinline]] inline void launch_map(const compiled_program& code, statement& run, ledger& book, launch_plan& plan,
                                         const char* reason) {
  submission queue(run.device);
  plan_map(plan, book, code.family, gpu_tuning);
  if (run.dry != nullptr) return run.dry->note_launch(book, plan, false, true, reason);
  // A map's blocks are independent, so it fits any part of the device.
  loaded_program target(code, run.device, state_of(run.device).multiprocessors);
  const fitted_launch fitted = fit_map(plan, book, code.family, target, gpu_tuning);
  code.bind(code.program, book, plan);

  map_arguments map{plan.tiles, divider::by(plan.turns), static_cast<unsigned>(plan.grid / plan.turns), fitted.ahead};
  void* arguments[] = {code.program, &map};
  queue.run({book.accesses, list_accesses(book)}, [&](cudaStream_t stream) {
    launch_kernel(code.kernels[plan.kernel].function, fitted.shape, target.is_hopper(plan.kernel), arguments, stream);
  });
}

[[gnu::noinline]] inline void launch_staged(const compiled_program& code, statement& run, ledger& book,
                                            launch_plan& plan, const char* reason) {
  submission queue(run.device);
  loaded_program target(code, run.device, multiprocessors_of(queue.stream(), run.device));
  constexpr int partial_bytes = submission::scratch_bytes - submission::counter_bytes;
  constexpr int counters = submission::counter_bytes / (2 * sizeof(unsigned));
  const fitted_launch fitted = fit_staged(plan, book, code.family, target, {counters, partial_bytes}, gpu_tuning);
  if (run.dry != nullptr) return run.dry->note_launch(book, plan, true, true, reason);
  code.bind(code.program, book, plan);

  const unsigned lanes = plan.team.lane_mask();
  team_arguments team{plan.team,
                      lanes & 31U,
                      lanes & ~31U,
                      fitted.shape.room_bytes,
                      fitted.shape.table_bytes,
                      fitted.shape.turn_room,
                      plan.partial_bytes,
                      nullptr,
                      nullptr,
                      fitted.ahead};
  std::size_t accesses = list_accesses(book);
  std::shared_ptr<buffer> scratch;
  std::shared_ptr<buffer> partials;
  if (const std::size_t bytes = plan.exchange_bytes(); bytes != 0) {
    scratch = queue.scratch();
    if (bytes > partial_bytes) partials = allocate_device(bytes, run.device, purpose::internal);
    team.counters = static_cast<unsigned*>(scratch->data);
    team.partials =
        partials ? static_cast<char*>(partials->data) : static_cast<char*>(scratch->data) + submission::counter_bytes;
    for (buffer* used : {scratch.get(), partials.get()}) {
      if (used != nullptr) book.accesses[accesses++] = {used, used->whole(), true};
    }
  }

  void* arguments[] = {code.program, &team};
  queue.run({book.accesses, accesses}, [&](cudaStream_t stream) {
    launch_kernel(code.kernels[plan.kernel].function, fitted.shape, target.is_hopper(plan.kernel), arguments, stream);
  });
}

#pragma GCC visibility pop

struct INGOT_LIBRARY_LOCAL cuda_backend {
  static constexpr bool on_device = true;
  using space = device_space;

  template <class Program>
  static void launch(void* program, statement& run, ledger& book, launch_plan& plan, const char* reason) {
    static_assert(sizeof(Program) <= max_program_bytes,
                  "Ingot: this expression is too large for a kernel's arguments; move part of it into elementwise, or "
                  "store a term with eval");
    if constexpr (sizeof(Program) <= max_program_bytes) {
      constexpr auto start = Program::stages::staged ? &launch_staged : &launch_map;
      start({kernel_styles<Program>::family, kernels<Program>(indices_below<variant_count>{}), program, &bind<Program>},
            run, book, plan, reason);
    }
  }

 private:
  template <class Program>
  static void bind(void* program, const ledger& book, const launch_plan& plan) {
    static_cast<Program*>(program)->bind(book, plan);
  }

  template <class Program, int... V>
  static kernel_entry* kernels(indices<V...>) {
    static kernel_entry all[] = {{kernel<static_cast<variant>(V), Program>()}...};
    return all;
  }

  template <variant V, class Program>
  static const void* kernel() {
    using styles = kernel_styles<Program>;
    if constexpr (styles::lanes(V) == 0) {
      return nullptr;
    } else if constexpr (styles::staged) {
      return reinterpret_cast<const void*>(
          &staged_kernel<typename styles::template style_of<V>, styles::threads(V), styles::least_blocks(V), Program>);
    } else {
      return reinterpret_cast<const void*>(&map_kernel<typename styles::template style_of<V>, Program>);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
